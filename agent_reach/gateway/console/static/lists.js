// The pages that are one table each.

import { card, faint, h, request, table, tags } from "./elements.js";
import { api, redraw, withErrorNotice } from "./frame.js";
import { language, t } from "./words.js";

const GOOD = ["online", "succeeded"];
const BAD = ["offline", "breaker_open", "suspended", "failed", "denied", "interrupted"];

const state = (name) => h("span", { class: `state ${GOOD.includes(name) ? "good" : BAD.includes(name) ? "warn" : ""}` }, t(name));
const moment = (at) => new Date(typeof at === "number" ? 1000 * at : at).toLocaleString(language(), { hour12: false });
const json = (value) => h("span", { class: "code request" }, JSON.stringify(value));
const traced = (id, text) => (id ? h("a", { href: `#trace/${encodeURIComponent(id)}`, class: "code" }, text) : text);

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

export const agents = list("agents", "v1/agents", ["agent", "status", "capabilities", "load", "queued", ""], (one) => [
  request(one.id),
  [state(one.suspended ? "suspended" : one.status), one.seen_at && faint(" ", moment(one.seen_at))],
  [tags(one.capabilities ?? []), faint(Object.entries(one.tags ?? {}).map((pair) => pair.join("=")).join(" "))],
  "running" in one && `${one.running} / ${one.max_concurrency}`,
  one.queued,
  action(one.suspended ? "put_back" : "take_out", `v1/suspensions/${encodeURIComponent(one.id)}`, undefined, one.suspended ? "DELETE" : "PUT"),
]);

export const tasks = list("tasks", "v1/tasks", ["time", "task", "status", "agent", "input", "outcome", "ms"], (one) => [
  moment(one.created_at),
  traced(one.trace_id, one.task_id),
  state(one.status),
  one.routing?.agent,
  request(one.input_summary),
  one.ended_at
    ? request(one.error ? `${one.error.code}: ${one.error.message}` : one.output_summary)
    : action("cancel", `v1/tasks/${encodeURIComponent(one.task_id)}`, undefined, "DELETE"),
  one.metrics && Math.round(one.metrics.total_ms),
]);

export const alerts = list("alerts", "v1/alerts", ["last_time", "what"], (one) => [
  moment(one.at),
  request(t(`alert_${one.kind}`, one)),
]);

export const approvals = list("approvals", "v1/approvals", ["time", "user", "agent", "tool", "arguments", ""], (one) => {
  const answer = (name, approve) => action(name, `v1/approvals/${one.id}`, { user_id: one.user_id, approve });
  return [moment(one.at), one.user_id, one.agent, traced(one.trace_id, one.tool), json(one.arguments), [answer("approve", true), " ", answer("refuse", false)]];
});

export const audit = list("audit", "v1/audit", ["time", "user", "agent", "tool", "arguments", "status", "outcome"], (one) => [
  moment(one.at),
  one.user_id,
  one.agent,
  traced(one.trace_id, one.tool),
  json(one.arguments),
  state(one.outcome),
  json(one.result),
]);
