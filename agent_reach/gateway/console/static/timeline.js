// One trace, with the broker's time apart from the agents'.

import { card, faint, h, percent, table } from "./elements.js";
import { api } from "./frame.js";
import { t } from "./words.js";

const ms = (value) => `${value.toFixed(1)} ms`;
const end = (span) => span.start_ms + span.duration_ms;
const category = (span) => (["agent", "tool"].includes(span.name) ? span.name : "broker");

export async function trace(_, id) {
  const input = h("input", { class: "spread", value: id, "aria-label": t("trace_id"), placeholder: t("trace_id") });
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = `#trace/${encodeURIComponent(input.value.trim())}`;
  };
  const form = h("form", { class: "row", onsubmit }, input, h("button", {}, t("show")));
  const { spans } = id ? await api(`v1/traces/${encodeURIComponent(id)}`) : { spans: [] };
  return card(null, form, spans.length ? timeline(spans) : faint(t(id ? "no_trace" : "pick_a_trace")));
}

function timeline(spans) {
  const length = Math.max(...spans.map(end));
  const agents = covered(spans.filter((span) => span.name === "agent"));
  const key = (kind, time) => [h("i", { class: `key ${kind}-time` }), h("span", {}, `${t(`${kind}_time`)} ${ms(time)}`)];
  const tools = covered(spans.filter((span) => span.name === "tool"));
  const line = (span) => {
    const bar = h("i", { class: `${category(span)}-time` });
    Object.assign(bar.style, { left: percent(span.start_ms / length), width: percent(span.duration_ms / length) });
    const attributes = Object.entries(span.attributes).map(([name, value]) => `${name}=${typeof value === "number" ? +value.toFixed(2) : value}`);
    const name = h("div", {}, t(`span_${span.name}`), " ", span.error && h("span", { class: "warn" }, span.error), " ", h("span", { class: "code faint" }, attributes.join(" ")));
    name.style.paddingLeft = `${16 * span.depth}px`;
    return [name, ms(span.duration_ms).replace(" ", "\u00a0"), h("div", { class: "track" }, bar)];
  };
  return [
    h("div", { class: "row", id: "summary" }, key("broker", covered(spans) - agents), key("agent", agents - tools), key("tool", tools)),
    table(null, spans.map(line)),
  ];
}

// Returns the time during which at least one of the spans ran.
function covered(spans) {
  let [total, reached] = [0, 0];
  for (const span of spans.toSorted((a, b) => a.start_ms - b.start_ms)) {
    total += Math.max(0, end(span) - Math.max(reached, span.start_ms));
    reached = Math.max(reached, end(span));
  }
  return total;
}
