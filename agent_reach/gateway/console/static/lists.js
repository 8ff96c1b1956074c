// The lists: their routes, filters and columns.

import { action, byWhom, cause, code, json, lines, localTime, operator, state, traceLink } from "./cells.js";
import { faint, h, request, tags } from "./elements.js";
import { api } from "./json.js";
import { t } from "./words.js";

const UNTIL = { until: "datetime-local" };

const byId = (row) => row.id;
const hasText = (row, text) => text.split(/\s+/).every((word) => JSON.stringify(Object.values(row)).toLowerCase().includes(word));

export const agents = {
  name: "agents",
  path: "v1/agents",
  key: byId,
  matches: hasText,
  columns: {
    agent: (row) => h("a", { href: `#tasks/${new URLSearchParams({ agent: row.id })}` }, request(row.id)),
    health: (row) =>
      row.suspension
        ? lines([state("suspended"), byWhom(row.suspension.by, row.suspension.at)])
        : lines([state(row.status), faint(row.seen_at ? t("last_seen", { time: localTime(row.seen_at) }) : t(`about_${row.status}`, {}, ""))]),
    capabilities: (row) => [tags(row.capabilities ?? []), faint(Object.entries(row.tags ?? {}).map(tag).join(" "))],
    load: (row) => "running" in row && `${row.running} / ${row.max_concurrency}`,
    queued: (row) => row.queued,
    // Each button has its own place, so that a second click on one spot never undoes the first.
    controls(row, reload) {
      const send = (method) => () => api(`v1/suspensions/${encodeURIComponent(row.id)}`, undefined, method);
      return [action("take_out", send("PUT"), reload, { disabled: row.suspended }), action("put_back", send("DELETE"), reload, { disabled: !row.suspended })];
    },
  },
};

const tag = ([name, value]) => `${name}=${typeof value === "string" ? value : JSON.stringify(value)}`;

export const taskState = (row) => state(row.status === "succeeded" && row.metrics?.failed_parts ? "partly_failed" : row.status);

// What went wrong on the way, which a task that ends well would otherwise hide.
export function taskCauses({ routing, error }) {
  const failures = (routing?.attempts ?? []).filter((attempt) => attempt.error).map((attempt) => cause(attempt.error, attempt.agent));
  const skips = (routing?.skipped ?? []).map((skip) => cause(skip.error, t("was_skipped", skip)));
  const all = [...skips, ...failures];
  const isRepeat = error && all.some((node) => node.textContent.includes(error.message.replace(/^"(.*?)": /, "")));
  const distinct = new Map(all.map((node) => [node.textContent, node]));
  return [error && !isRepeat && cause(error), ...distinct.values()];
}

async function cancel(row) {
  const { status } = await api(`v1/tasks/${encodeURIComponent(row.task_id)}`, undefined, "DELETE");
  if (status !== "cancelled") throw new Error(t("not_cancelled", { status: t(status) }));
}

export const tasks = {
  name: "tasks",
  path: "v1/tasks",
  key: (row) => row.task_id,
  filters: { status: ["pending", "running", "succeeded", "partly_failed", "failed", "cancelled"], agent: "text", ...UNTIL },
  columns: {
    time: (row) => localTime(row.created_at),
    task: (row) => traceLink(row.trace_id, row.task_id),
    status: taskState,
    agent: ({ routing }) => lines(routing?.agent ?? [...new Set(routing?.attempts.map((attempt) => attempt.agent))]),
    input: (row) => request(row.input_summary),
    outcome: (row, reload) =>
      row.ended_at ? lines([row.output_summary && request(row.output_summary), ...taskCauses(row)]) : action("cancel", () => cancel(row), reload),
    ms: (row) => row.metrics && Math.round(row.metrics.total_ms),
  },
};

export const alerts = {
  name: "alerts",
  path: "v1/alerts",
  key: (row) => `${row.kind} ${row.subject}`,
  columns: { last_time: (row) => localTime(row.at), what: (row) => request(t(`alert_${row.kind}`, row)) },
};

const callColumns = {
  time: (row) => localTime(row.at),
  user: (row) => row.user_id,
  agent: (row) => row.agent ?? faint(t("no_token")),
  tool: (row) => traceLink(row.trace_id, row.tool),
  arguments: (row) => (row.kept_since === null ? faint(t("erased")) : json(row.arguments)),
};

const ownDecisions = new Map();

async function decide(row, approve) {
  await api(`v1/approvals/${row.id}`, { user_id: row.user_id, approve }).catch((error) => {
    throw error.status === 404 ? new Error(t("too_late")) : error;
  });
  ownDecisions.set(row.id, approve ? "approved" : "refused");
}

export const approvals = {
  name: "approvals",
  path: "v1/approvals",
  key: byId,
  matches: hasText,
  gone: (row) => ({ ...row, isGone: true }),
  columns: {
    ...callColumns,
    decision(row, reload) {
      if (row.isGone || ownDecisions.has(row.id)) return state(ownDecisions.get(row.id) ?? "not_waiting");
      const repeat = row.sent_before && h("div", { class: "warn" }, t("sent_before", { time: localTime(row.sent_before.at), outcome: t(row.sent_before.outcome) }));
      return [repeat, action("approve", () => decide(row, true), reload), action("refuse", () => decide(row, false), reload)];
    },
  },
};

function approval({ decision, by, at }) {
  const isPersons = ["approved", "refused"].includes(decision);
  return [t(`approval_${decision}`), isPersons ? byWhom(by, at) : faint(localTime(at))];
}

export const audit = {
  name: "audit",
  path: "v1/audit",
  key: byId,
  filters: {
    outcome: ["awaiting_approval", "started", "succeeded", "failed", "denied", "timed_out", "cancelled", "interrupted"],
    user_id: "text",
    ...UNTIL,
  },
  columns: {
    ...callColumns,
    call_status: (row) => lines([state(row.outcome), ...(row.approval ? approval(row.approval) : [])]),
    outcome({ outcome, result, kept_since }) {
      if (kept_since === null) return null;
      if (outcome === "succeeded") return json(result);
      return result && lines([cause(result), result.unrecorded && t("unrecorded", result)]);
    },
  },
};

export const actions = {
  name: "actions",
  path: "v1/actions",
  key: byId,
  filters: { operator: "text", ...UNTIL },
  columns: {
    time: (row) => localTime(row.at),
    operator: (row) => operator(row.operator),
    action: (row) => t(`did_${row.action}`),
    subject: (row) => traceLink(row.trace_id, row.subject),
    details: (row) => code(Object.entries(row.details).filter(([, value]) => value !== null).map(tag).join(" ")),
  },
};
