// The pages that are one table each.

import { card, faint, h, request, table, tags } from "./elements.js";
import { api, redraw, withErrorNotice } from "./frame.js";
import { language, t } from "./words.js";

const GOOD = ["online", "succeeded"];
const BAD = ["offline", "unreachable", "failing", "partly_failed", "breaker_open", "suspended", "failed", "denied", "interrupted"];

const state = (name) => h("span", { class: `state ${GOOD.includes(name) ? "good" : BAD.includes(name) ? "warn" : ""}` }, t(name));
const localTime = (time) => new Date(typeof time === "number" ? 1000 * time : time).toLocaleString(language(), { hour12: false });
const json = (value) => h("span", { class: "code request" }, JSON.stringify(value));
const traceLink = (id, text) => (id ? h("a", { href: `#trace/${encodeURIComponent(id)}`, class: "code" }, text) : text);

function action(name, ...call) {
  const onclick = withErrorNotice(async () => {
    await api(...call);
    redraw();
  });
  return h("button", { onclick }, t(name));
}

const list = (name, path, columns, cells) => async () => {
  const [rows] = Object.values(await api(path));
  const shown = rows.length ? table(columns.map((column) => t(column)), rows.map(cells)) : faint(t(`no_${name}`));
  return Object.assign(card(null, shown), { live: true });
};

export const agents = list("agents", "v1/agents", ["agent", "status", "capabilities", "load", "queued", ""], (row) => [
  request(row.id),
  [state(row.suspended ? "suspended" : row.status), row.seen_at && faint(" ", localTime(row.seen_at))],
  [tags(row.capabilities ?? []), faint(Object.entries(row.tags ?? {}).map((pair) => pair.join("=")).join(" "))],
  "running" in row && `${row.running} / ${row.max_concurrency}`,
  row.queued,
  action(row.suspended ? "put_back" : "take_out", `v1/suspensions/${encodeURIComponent(row.id)}`, undefined, row.suspended ? "DELETE" : "PUT"),
]);

export const tasks = list("tasks", "v1/tasks", ["time", "task", "status", "agent", "input", "outcome", "ms"], (row) => [
  localTime(row.created_at),
  traceLink(row.trace_id, row.task_id),
  state(row.metrics?.failed_parts ? "partly_failed" : row.status),
  row.routing?.agent,
  request(row.input_summary),
  row.ended_at
    ? request(row.error ? `${row.error.code}: ${row.error.message}` : row.output_summary)
    : action("cancel", `v1/tasks/${encodeURIComponent(row.task_id)}`, undefined, "DELETE"),
  row.metrics && Math.round(row.metrics.total_ms),
]);

export const alerts = list("alerts", "v1/alerts", ["last_time", "what"], (row) => [
  localTime(row.at),
  request(t(`alert_${row.kind}`, row)),
]);

export const approvals = list("approvals", "v1/approvals", ["time", "user", "agent", "tool", "arguments", ""], (row) => {
  const answer = (name, approve) => action(name, `v1/approvals/${row.id}`, { user_id: row.user_id, approve });
  return [localTime(row.at), row.user_id, row.agent, traceLink(row.trace_id, row.tool), json(row.arguments), [answer("approve", true), " ", answer("refuse", false)]];
});

export const audit = list("audit", "v1/audit", ["time", "user", "agent", "tool", "arguments", "status", "outcome"], (row) => [
  localTime(row.at),
  row.user_id,
  row.agent,
  traceLink(row.trace_id, row.tool),
  json(row.arguments),
  state(row.outcome),
  json(row.result),
]);
