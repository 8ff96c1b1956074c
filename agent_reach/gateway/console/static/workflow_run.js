// Runs the workflow that is in the editor, saved or not, and follows its task.

import { json, lines, traceLink } from "./cells.js";
import { card, fill, h } from "./elements.js";
import { api, parseVerbatim } from "./json.js";
import { taskCauses, taskState } from "./lists.js";
import { t } from "./words.js";

const POLL_MS = 700;

// `crypto.randomUUID` is missing on a page that is served over plain HTTP.
const newTaskId = () => `run-${crypto.getRandomValues(new BigUint64Array(1))[0].toString(16)}`;

export function runner(definition, guarded) {
  const data = h("textarea", { rows: 4, class: "code", spellcheck: "false", "aria-label": t("initial_data") }, "{}");
  const user = h("input", { class: "spread", placeholder: t("run_as"), "aria-label": t("run_as") });
  const result = h("div", { id: "run", role: "status" });
  let [suggested, unanswered] = [data.value, null];

  async function start() {
    const run = { workflow: parseVerbatim(definition()), input: parseVerbatim(data.value), user_id: user.value.trim() || null };
    // If no answer came, the run may have begun. Sent again under the same id, it runs only once.
    if (unanswered?.text !== JSON.stringify(run)) unanswered = { text: JSON.stringify(run), id: newTaskId() };
    const task = await api("v1/workflow-runs", { ...run, task_id: unanswered.id });
    unanswered = null;
    follow(task);
  }

  function follow(task, failure) {
    const link = traceLink(task.trace_id, t("trace"));
    const output = task.output !== null && json(task.output);
    fill(result, lines([h("span", {}, taskState(task), " ", link), output, ...taskCauses(task), failure?.message]));
    button.disabled = !task.ended_at && !failure?.status;
    if (!button.disabled) return;
    const poll = () => api(`v1/tasks/${task.task_id}`).then(follow, (error) => follow(task, error));
    setTimeout(() => result.isConnected && poll(), POLL_MS);
  }

  // The initial data follows the workflow's inputs until someone types in it.
  function suggest(inputs) {
    if (data.value === suggested) data.value = suggested = JSON.stringify(Object.fromEntries(inputs.map((name) => [name, ""])), null, 2);
  }

  const button = h("button", { onclick: guarded(start) }, t("run"));
  return { node: card(t("initial_data"), data, h("div", { class: "row" }, user, button), result), suggest };
}
