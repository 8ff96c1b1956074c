// Can the router take over from the one that routes today?

import { card, faint, fill, h, number, percent, table } from "./elements.js";
import { api } from "./frame.js";
import { labelName } from "./members.js";
import { cards } from "./review.js";
import { t } from "./translations.js";

const points = (share) => `${share > 0 ? "+" : ""}${(100 * share).toFixed(1)}`;

export async function canWeSwitch(overview) {
  let found = await api("switch");
  if (!found) return card(null, t("no_incumbent"));
  const [summary, options] = [h("div", { class: "columns" }), h("div", { id: "options" })];
  const price = h("input", { type: "number", min: 0, step: "any", value: localStorage.getItem("price") ?? "" });
  price.oninput = () => {
    localStorage.setItem("price", price.value);
    draw();
  };

  function draw() {
    const { calls, disagreements, labelled, alone, at_goal, advised, goal } = found;
    const [low, high] = alone.interval;
    const verdict = !labelled ? "unlabelled" : low > 0 ? "router" : high < 0 ? "incumbent" : "open";
    fill(
      summary,
      card(
        t("agreement"),
        h("p", { id: "agreement" }, h("strong", { class: "headline" }, percent(1 - disagreements / calls)), t("agreement_is", { calls: number(calls), count: number(disagreements) })),
        disagreements > 0 && table([t("router"), t("incumbent"), ""], found.pairs.map(([ours, theirs, count]) => [labelName(ours), labelName(theirs), number(count)])),
      ),
      card(
        t("who_is_right"),
        labelled > 0 && h("p", { id: "difference" }, h("strong", { class: "headline" }, points(alone.difference)), t("difference_is", { low: points(low), high: points(high) })),
        h("p", { id: "verdict", class: { router: "good", incumbent: "warn" }[verdict] ?? "" }, t(`switch_${verdict}`)),
        labelled > 0 && h("p", { class: "faint" }, t("tally", found)),
      ),
    );
    const row = (name, one) => [
      name, one.threshold.toFixed(2), percent(one.share),
      labelled ? `${points(one.difference)} (${one.interval.map(points).join(", ")})` : "–",
      price.value > 0 ? number(Math.round(1e6 * one.share * price.value)) : "–",
    ];
    fill(
      options,
      table(["", t("threshold"), t("share_taken"), t("accuracy_change"), t("saving")], [
        row(goal ? t("at_goal", { goal: percent(goal) }) : t("at_threshold"), at_goal),
        ...(advised ? [row(h("strong", {}, t("advised")), advised)] : []),
      ]),
      h("p", { id: "advice" }, advised ? t("advice", { threshold: advised.threshold }) : t("no_advice")),
    );
  }

  draw();
  const takeover = card(t("takeover"), options, h("label", { class: "row" }, t("price"), price));
  takeover.id = "takeover";
  const onChange = async () => {
    found = (await api("switch")) ?? found;
    draw();
  };
  const labelling = await cards(overview, { path: "disagreements", heading: h("h2", { class: "spread" }, t("label_disagreements")), empty: "no_disagreements", onChange });
  return Object.assign(h("div", {}, summary, takeover, labelling), { onkey: labelling.onkey });
}
