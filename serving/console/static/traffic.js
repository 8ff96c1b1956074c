import { bar, card, faint, fill, h, number, percent, table, tags } from "./elements.js";
import { api, withErrorNotice } from "./frame.js";
import { language, t } from "./translations.js";

const PERIODS = { 1: "last_hour", 24: "last_day", 168: "last_week", 720: "last_month" };

export async function traffic() {
  const options = Object.entries(PERIODS).map(([value, name]) => h("option", { value, selected: value === "24" && "" }, t(name)));
  const period = h("select", { "aria-label": t("period") }, options);
  const body = h("div");
  const load = async () => fill(body, render(await api(`traffic?hours=${period.value}`)));
  period.onchange = withErrorNotice(load);
  await load();
  return h("div", {}, h("div", { class: "row" }, period), body);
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
      card(t("by_agent"), h("div", { class: "members" }, table(null, summary.agents.map((row) => share(row.agent ?? t("none"), row.decisions))))),
      h("div", {}, card(t("by_source"), shares(summary.sources)), card(t("by_reason"), shares(summary.reasons))),
    ),
    drift(summary.drift),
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
  const tip = (period) => h("title", {}, `${when(period.start)}: ${number(period.decisions)}, ${percent(rate(period))}`);
  const barWidth = Math.min(40, 0.8 * slot);
  return h(
    "svg", { viewBox: "0 0 990 186", role: "img", "aria-label": t("fallback_rate") },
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
