import { bar, card, faint, fill, h, number, percent, table, tags } from "./elements.js";
import { api, withErrorNotice } from "./frame.js";
import { language, t } from "./translations.js";

const HOURS = {
  last_hour: () => 1,
  today: () => (Date.now() - new Date().setHours(0, 0, 0, 0)) / 3_600_000,
  last_day: () => 24,
  last_week: () => 7 * 24,
  last_month: () => 30 * 24,
};

export async function traffic() {
  const options = Object.keys(HOURS).map((value) => h("option", { value, selected: value === "last_day" && "" }, t(value)));
  const period = h("select", { "aria-label": t("period") }, options);
  const [measured, body] = [h("div"), h("div")];
  async function load() {
    const chosen = period.value;
    const summary = await api(`traffic?hours=${HOURS[chosen]()}`);
    if (chosen !== period.value) return;
    fill(measured, precision(summary.sample));
    fill(body, render(summary));
  }
  period.onchange = withErrorNotice(load);
  await load();
  return h("div", {}, measured, h("div", { class: "row" }, period), body);
}

function precision({ precision, verdict, goal, routed, right, rows, out_of_scope, unanswered, as_of }) {
  const more = h("a", { href: "#review/sample" }, t("label_the_sample"));
  const outside = rows > 0 && t("sample_holds", { count: number(rows), share: percent(out_of_scope / rows) });
  if (!precision) return card(t("precision"), h("p", { id: "precision" }, t("no_precision")), h("p", {}, outside && faint(outside, " "), more));
  const [share, low, high] = precision;
  const [range, dot] = [bar(high - low, goal ?? undefined), h("u")];
  range.classList.add("interval");
  range.firstChild.style.left = percent(low);
  range.appendChild(dot).style.left = percent(share);
  return card(
    t("precision"),
    h("p", { id: "precision" }, h("strong", { class: "headline" }, percent(share)), t("precision_is", { low: percent(low), high: percent(high), right, routed })),
    range,
    verdict && h("p", { id: "verdict", class: verdict === "met" ? "good" : verdict.endsWith("under") ? "warn" : "" }, t(`target_${verdict}`, { goal: percent(goal) })),
    unanswered > 0 && h("p", {}, t("unanswered", { count: unanswered })),
    h("p", {}, faint(t("as_of", { time: new Date(1000 * as_of).toLocaleString(language()) }), " ", outside, " "), more),
  );
}

function render(summary) {
  if (!summary.decisions) return card(null, t("no_traffic"));
  const share = (name, count) => [name, bar(count / summary.decisions), number(count), percent(count / summary.decisions)];
  const shares = (counts) => table(null, Object.entries(counts).map(([name, count]) => share(t(name), count)));
  const totals = { count: number(summary.decisions), rate: percent(summary.fallbacks / summary.decisions) };
  return [
    card(t("fallback_rate"), h("p", { id: "totals" }, t("totals", totals)), chart(summary)),
    h(
      "div", { class: "columns" },
      card(t("by_agent"), h("div", { class: "scrolls" }, table(null, summary.agents.map((row) => share(row.agent ?? t("none"), row.decisions))))),
      h("div", {}, card(t("by_source"), shares(summary.sources)), card(t("by_reason"), shares(summary.reasons))),
    ),
    drift(summary.drift),
  ];
}

function chart({ periods, step }) {
  const [left, width, top, height] = [44, Math.min(1040, innerWidth - 50) - 50, 10, 150];
  const [first, end] = [periods[0].start, periods.at(-1).start + step];
  const slot = (width * step) / (end - first);
  const x = (period) => left + ((period.start - first) / step + 0.5) * slot;
  const y = (share) => top + height * (1 - share);
  const rate = (period) => period.fallbacks / period.decisions;
  const most = Math.max(...periods.map((period) => period.decisions));
  const when = (seconds) => new Date(1000 * seconds).toLocaleString(language(), { dateStyle: "short", timeStyle: "short" });
  const tip = (period) => h("title", {}, `${when(period.start)}: ${number(period.decisions)}, ${percent(rate(period))}`);
  const barWidth = Math.min(40, 0.8 * slot);
  return h(
    "svg", { viewBox: `0 0 ${left + width + 6} 186`, role: "img", "aria-label": t("fallback_rate") },
    [0, 0.5, 1].map((share) => [
      h("line", { class: "grid", x1: left, x2: left + width, y1: y(share), y2: y(share) }),
      h("text", { x: left - 6, y: y(share) + 4, "text-anchor": "end" }, `${100 * share}%`),
    ]),
    periods.map((period) => h("rect", {
      class: "volume", x: x(period) - barWidth / 2, y: y(period.decisions / most), width: barWidth, height: (height * period.decisions) / most,
    }, tip(period))),
    h("polyline", { class: "rate", points: periods.map((period) => `${x(period)},${y(rate(period))}`).join(" ") }),
    periods.map((period) => h("circle", { cx: x(period), cy: y(rate(period)), r: 3 }, tip(period))),
    h("text", { x: left, y: 180 }, when(first)),
    h("text", { x: left + width, y: 180, "text-anchor": "end" }, when(end)),
  );
}

function drift({ verdict, signals, moved, shifts, new_words }) {
  const compared = (name, figure) => [name, percent(figure.expected), h("span", { class: figure.worse ? "warn" : "" }, percent(figure.now))];
  const header = (name) => [name, t("in_training"), t("now")];
  return card(
    t("drift"),
    h("p", { id: "drift", class: verdict === "drifted" ? "warn" : "" }, t(`drift_${verdict}`)),
    h(
      "div", { class: "columns" },
      h(
        "div", {},
        signals.length > 0 && table(header(""), signals.map((signal) => compared(t(`signal_${signal.name}`), signal))),
        new_words.length > 0 && [h("p", {}, faint(t("new_words"))), tags(new_words.map((item) => `${item.word} ×${item.requests}`))],
      ),
      shifts.length > 0 && h(
        "div", {},
        table(header(t("agent")), shifts.map((shift) => compared(shift.agent, shift))),
        h("p", {}, faint(t("moved", { share: percent(moved) }))),
      ),
    ),
  );
}
