// One trace: its tasks, its timeline with the broker's time apart from the agents', and its tool calls.

import { cause, code, lines } from "./cells.js";
import { card, faint, h, percent, table } from "./elements.js";
import { redraw } from "./frame.js";
import { api } from "./json.js";
import { actions, audit, tasks } from "./lists.js";
import { steadyTable } from "./steady_table.js";
import { t } from "./words.js";

const ms = (value) => `${Math.max(0, value).toFixed(1)}\u00a0ms`;
const end = (span) => span.start_ms + span.duration_ms;
const category = (span) => (["agent", "tool"].includes(span.name) ? span.name : "broker");

export async function trace(_, id) {
  const found = id ? await api(`trace?${new URLSearchParams({ id })}`) : { spans: [], tasks: [], calls: [], actions: [] };
  const input = h("input", { class: "spread", value: found.trace_id ?? id, "aria-label": t("trace_id"), placeholder: t("trace_id") });
  const onsubmit = (event) => {
    event.preventDefault();
    const hash = `#trace/${encodeURIComponent(input.value.trim())}`;
    location.hash === hash ? redraw() : (location.hash = hash);
  };
  const form = h("form", { class: "row", onsubmit }, input, h("button", {}, t("show")));
  const isRunning = found.tasks.some((task) => !task.ended_at);
  const note = isRunning ? "trace_running" : !found.spans.length && (id ? "no_trace" : "pick_a_trace");
  const page = h(
    "div",
    {},
    card(null, form, note && faint(t(note))),
    section(tasks, found.tasks),
    found.spans.length > 0 && card(t("timeline"), timeline(found.spans)),
    section(audit, found.calls),
    section(actions, found.actions),
  );
  return Object.assign(page, { live: isRunning });
}

function section(list, rows) {
  const { node, update } = steadyTable(list, redraw);
  update(rows);
  return rows.length > 0 && card(t(list.name), node);
}

function timeline(spans) {
  const length = Math.max(...spans.map(end));
  const [agents, tools] = ["agent", "tool"].map((name) => covered(spans.filter((span) => span.name === name)));
  const key = (kind, time) => [h("i", { class: `key ${kind}-time` }), h("span", {}, `${t(`${kind}_time`)} ${ms(time)}`)];
  const line = (span) => {
    const bar = h("i", { class: `${category(span)}-time` });
    Object.assign(bar.style, { left: percent(span.start_ms / length), width: percent(span.duration_ms / length) });
    return [describe(span), ms(span.duration_ms), h("div", { class: "track" }, bar)];
  };
  return [
    h("div", { class: "row", id: "summary" }, key("broker", covered(spans) - agents), key("agent", agents - tools), key("tool", tools)),
    h("div", { id: "timeline" }, table(null, spans.map(line))),
  ];
}

function describe(span) {
  const { cause: why, failed_parts: count, ...attributes } = span.attributes;
  const subject = attributes.agent ?? attributes.tool ?? attributes.step;
  const details = Object.entries(attributes)
    .filter(([name]) => !["agent", "tool", "step"].includes(name))
    .map(([name, value]) => `${name}=${typeof value === "number" ? +value.toFixed(2) : value}`);
  const title = h("span", {}, t(`span_${span.name}`), " ", subject && h("b", {}, subject), " ", faint(code(details.join(" "))));
  const message = why?.replace(/^[A-Z_]+: /, "") ?? (span.error === "STOPPED" ? t("span_stopped") : span.error);
  const trouble = span.error ? cause({ code: span.error, message }) : message && faint(message);
  const node = h("div", {}, lines([title, trouble, count && h("span", { class: "warn" }, t("failed_parts", { count }))]));
  node.style.paddingLeft = `${16 * span.depth}px`;
  return node;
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
