import { bar, card, faint, fill, h, number, percent, table, tags } from "./elements.js";
import { api, withErrorNotice } from "./frame.js";
import { language, t } from "./translations.js";

const PERIODS = { 1: "last_hour", 24: "last_day", 168: "last_week", 720: "last_month" };

export async function traffic() {
  const options = Object.entries(PERIODS).map(([value, name]) => h("option", { value, selected: value === "24" && "" }, t(name)));
  const period = h("select", { "aria-label": t("period") }, options);
  const body = h("div");
  const load = async () => fill(body, shown(await api(`traffic?hours=${period.value}`)));
  period.onchange = withErrorNotice(load);
  await load();
  return h("div", {}, h("div", { class: "row" }, period), body);
}

function shown(seen) {
  if (!seen.decisions) return card(null, t("no_traffic"));
  const share = (name, count) => [name, bar(count / seen.decisions), number(count), percent(count / seen.decisions)];
  const shares = (counts) => table(null, Object.entries(counts).map(([name, count]) => share(t(name), count)));
  const totals = { count: number(seen.decisions), rate: percent(seen.fallbacks / seen.decisions) };
  return [
    card(t("fallback_rate"), h("p", { id: "totals" }, t("totals", totals)), chart(seen)),
    h(
      "div", { class: "columns" },
      card(t("by_agent"), h("div", { class: "members" }, table(null, seen.agents.map((at) => share(at.agent ?? t("none"), at.decisions))))),
      h("div", {}, card(t("by_source"), shares(seen.sources)), card(t("by_reason"), shares(seen.reasons))),
    ),
    drift(seen.drift),
  ];
}

function chart({ periods, step }) {
  const [left, width, top, height] = [44, 940, 10, 150];
  const [first, end] = [periods[0].start, periods.at(-1).start + step];
  const slot = (width * step) / (end - first);
  const x = (period) => left + ((period.start - first) / step + 0.5) * slot;
  const y = (share) => top + height * (1 - share);
  const rate = (period) => period.fallbacks / period.decisions;
  const most = Math.max(...periods.map((period) => period.decisions));
  const when = (seconds) => new Date(1000 * seconds).toLocaleString(language(), { dateStyle: "short", timeStyle: "short" });
  const tip = (at) => h("title", {}, `${when(at.start)}: ${number(at.decisions)}, ${percent(rate(at))}`);
  const thick = Math.min(40, 0.8 * slot);
  return h(
    "svg", { viewBox: "0 0 990 186", role: "img", "aria-label": t("fallback_rate") },
    [0, 0.5, 1].map((share) => [
      h("line", { class: "grid", x1: left, x2: left + width, y1: y(share), y2: y(share) }),
      h("text", { x: left - 6, y: y(share) + 4, "text-anchor": "end" }, `${100 * share}%`),
    ]),
    periods.map((at) => h("rect", {
      class: "volume", x: x(at) - thick / 2, y: y(at.decisions / most), width: thick, height: (height * at.decisions) / most,
    }, tip(at))),
    h("polyline", { class: "rate", points: periods.map((at) => `${x(at)},${y(rate(at))}`).join(" ") }),
    periods.map((at) => h("circle", { cx: x(at), cy: y(rate(at)), r: 3 }, tip(at))),
    h("text", { x: left, y: 180 }, when(first)),
    h("text", { x: left + width, y: 180, "text-anchor": "end" }, when(end)),
  );
}

function drift({ verdict, signals, moved, shifts, new_words }) {
  const compared = (name, at) => [name, percent(at.expected), h("span", { class: at.worse ? "warn" : "" }, percent(at.now))];
  const header = (name) => [name, t("in_training"), t("now")];
  return card(
    t("drift"),
    h("p", { id: "drift", class: verdict === "drifted" ? "warn" : "" }, t(`drift_${verdict}`)),
    h(
      "div", { class: "columns" },
      h(
        "div", {},
        signals.length > 0 && table(header(""), signals.map((at) => compared(t(`signal_${at.name}`), at))),
        new_words.length > 0 && [h("p", {}, faint(t("new_words"))), tags(new_words.map((at) => `${at.word} ×${at.requests}`))],
      ),
      shifts.length > 0 && h(
        "div", {},
        table(header(t("agent")), shifts.map((at) => compared(at.agent, at))),
        h("p", {}, faint(t("moved", { share: percent(moved) }))),
      ),
    ),
  );
}
