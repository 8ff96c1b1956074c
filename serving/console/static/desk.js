// What the pages for labelling share: saving in order, undo, and the counts at the side.

import { agentField, keyButton } from "./choices.js";
import { card, faint, fill, h, number } from "./elements.js";
import { api, withErrorNotice } from "./frame.js";
import { labelName } from "./members.js";
import { t } from "./translations.js";

const REACTION_MS = 700; // a key this soon after a failure was pressed before the error was seen

// Keys that are pressed quickly each wait for the one before. Each was meant for the request that
// would come next, so after a failure those that wait are dropped.
function inOrder() {
  let [previous, pending, failures, failedAt] = [Promise.resolve(), 0, 0, -Infinity];
  return (action, { mayWait = true } = {}) => (...args) => {
    const before = failures;
    if (performance.now() - failedAt < REACTION_MS || (pending && !mayWait)) return;
    pending++;
    previous = previous.then(() => before === failures && withErrorNotice(async () => {
      try {
        await action(...args);
      } catch (error) {
        [failures, failedAt] = [failures + 1, performance.now()];
        throw error;
      }
    })()).then(() => pending--);
  };
}

export const token = () => [...crypto.getRandomValues(new Uint32Array(3))].map((part) => part.toString(36)).join("");

// A save whose reply was lost may have been stored, so the next answer to the same `list` replaces it.
export function saver() {
  let open;
  return async (members, list, agent, sampled = 0) => {
    if (!members.length) throw new Error(t("none_ticked"));
    if (open?.list !== list) open = { list, save_id: token(), attempt: 0 };
    const decision_ids = members.map((member) => member.decision_id);
    const { label_ids, replaced, conflicts } = await api("label", { decision_ids, agent, sampled, save_id: open.save_id, attempt: open.attempt++ });
    open = undefined;
    const unseen = replaced.filter((old) => members[decision_ids.indexOf(old.decision_id)].label !== old.agent);
    const clash = unseen.length > 0 && t("replaced", { count: unseen.length, agent: labelName(unseen[0].agent), by: unseen[0].given_by ?? t("someone") });
    return { label_ids, warning: clash || (conflicts > 0 && t("conflicts")) };
  };
}

// `page` is where an agent's count links to, and `chosen` the agent that it shows now.
function counts(progress, page, chosen) {
  const total = (one) => one.by_person + one.by_model;
  const most = Math.max(1, ...progress.agents.filter((one) => one.agent !== "out_of_scope").map(total));
  const line = (one) => {
    const filled = h("i");
    filled.style.width = `${Math.min(100, (100 * total(one)) / most)}%`;
    const href = one.agent === chosen ? `#${page}` : `#${page}/${encodeURIComponent(one.agent)}`;
    return h(
      "a", { href, "aria-current": one.agent === chosen && "true" }, filled,
      h("span", { class: "spread", title: one.agent }, labelName(one.agent)), number(one.by_person), one.by_model > 0 && faint(`+${number(one.by_model)}`),
    );
  };
  const figure = (name) => h("p", { id: `count-${name}` }, faint(t(`count_${name}`)), h("strong", {}, number(progress[name])));
  return card(
    null,
    h("div", { class: "figures" }, ["labelled", "waiting", "sample"].map(figure), ["by_model", "split"].filter((name) => progress[name]).map(figure)),
    h("div", { class: "counts" }, progress.agents.map(line)),
  );
}

// `choose` labels what is ticked, and `afterUndo` gets what was given to `save` or `remember`.
// Without `typeAhead`, an answer is ignored during a save, since it would label a list unseen.
export async function desk(overview, { page = "groups", chosen, typeAhead = false, choose, afterUndo, onChange }) {
  const [body, side, status, reading] = [h("div"), h("aside"), h("div", { class: "status" }), h("p", { class: "faint", hidden: "" })];
  const warnings = h("div", { class: "warnings" });
  const node = h("div", { class: "desk" }, h("div", {}, warnings, body, reading), side);
  const history = [];
  const [queued, send] = [inOrder(), saver()];
  let [progress, counted] = [undefined, 0];

  async function count() {
    const generation = ++counted;
    const latest = await api("progress");
    if (generation !== counted) return;
    const scrolled = side.querySelector(".counts")?.scrollTop ?? 0;
    fill(side, counts((progress = latest), page, chosen)).querySelector(".counts").scrollTop = scrolled;
  }

  const undo = queued(async () => {
    if (!history.length) return;
    if (history.at(-1).label_ids) await api("undo", { label_ids: history.at(-1).label_ids });
    const { subject } = history.pop();
    changed();
    await afterUndo(subject);
  });

  function showStatus() {
    fill(status, h("span", { id: "last" }, history.at(-1)?.text), keyButton("U", t("undo"), undo, { disabled: !history.length }));
  }

  function changed() {
    showStatus();
    Promise.all([count(), onChange?.()]).catch(() => {}); // the next action reports a service that fails
  }

  function remember(text, subject, label_ids) {
    history.push({ text, subject, label_ids });
    changed();
  }

  async function save(list, agent, subject, sampled, members = list.ticked()) {
    const { label_ids, warning } = await send(members, list.members, agent, sampled);
    // It has a place of its own, since a key that was pressed ahead would clear the notice.
    if (warning) warnings.append(h("p", { role: "status" }, warning, " ", h("button", { class: "quiet", onclick: (event) => event.target.parentNode.remove() }, t("close"))));
    remember(t("labelled_as", { count: members.length, agent: labelName(agent) }), subject, label_ids);
  }

  // Live requests are embedded while a page is open. `onStep` may show what has become ready.
  let indexing = false;
  async function index(onStep = () => {}) {
    if (indexing) return;
    const step = async () => {
      const { left } = await api("index", {}).catch(() => ({ left: 0 })); // a locked store can still be read
      fill(reading, t("reading", { count: number(left) })).hidden = !left;
      indexing = left > 0;
      // The page is not shown yet after the first step, and is gone if it still is not a second later.
      if (indexing) setTimeout(() => node.isConnected && step().then(onStep), node.isConnected ? 0 : 1000);
    };
    await step();
  }

  const agents = () => [...new Set([...progress.agents.map((one) => one.agent), ...overview.rule_agents])];
  const pick = queued(choose, { mayWait: typeAhead });
  await count();
  showStatus();
  return { node, body, status, queued, pick, save, remember, undo, index, count, field: agentField(agents, (name) => pick(() => name)) };
}
