import { card, faint, fill, h, number, percent, request } from "./elements.js";
import { api, call, notify, withErrorNotice } from "./frame.js";
import { memberList } from "./members.js";
import { t } from "./translations.js";

const PAGE = 50;
const LONGEST_PAGE = 200;

export async function review(overview) {
  const view = h("div");
  const history = []; // what undo takes back: a group, and its labels unless it was skipped
  const skipped = new Set();
  const agents = new Set(overview.agents);
  // It outlives each drawing, so what is typed while an answer is on its way is not lost.
  const agentInput = h("input", { list: "agents", placeholder: t("other_agent"), "aria-label": t("other_agent") });
  let [groups, labelled, members] = [];
  let previous = Promise.resolve();

  // Keys that are pressed quickly each wait for the one before, so none lands on the wrong request.
  const queued = (action) => (...args) => (previous = previous.then(withErrorNotice(async () => {
    if ((await action(...args)) === false) return;
    if (!groups.length) await load();
    draw();
  })));

  async function load() {
    const page = await api(`queue?limit=${Math.min(LONGEST_PAGE, PAGE + skipped.size)}`);
    groups = page.groups.filter((group) => !skipped.has(group.members[0].text));
    labelled = page.labelled;
  }

  async function submit(agent) {
    const decision_ids = members.checkedIds();
    if (!groups.length || !agent || !decision_ids.length) return false;
    const { label_ids } = await api("label", { decision_ids, agent });
    if (agent !== "out_of_scope") agents.add(agent);
    labelled += label_ids.length;
    history.push({ group: groups.shift(), label_ids, agent });
  }

  const label = queued(submit);
  const choose = queued((rank) => submit(groups[0]?.candidates[rank]?.agent));
  const skip = queued(() => {
    if (!groups.length) return false;
    skipped.add(groups[0].members[0].text);
    history.push({ group: groups.shift(), label_ids: [] });
  });
  const undo = queued(async () => {
    if (!history.length) return false;
    const { group, label_ids } = history.at(-1);
    await api("undo", { label_ids });
    history.pop();
    skipped.delete(group.members[0].text);
    labelled -= label_ids.length;
    groups.unshift(group);
  });

  function labelTyped(event) {
    event.preventDefault();
    const typed = agentInput.value.trim();
    const matches = [...agents].filter((agent) => agent.toLowerCase().includes(typed.toLowerCase()));
    if (!typed) return;
    const known = agents.has(typed) ? typed : matches.length === 1 && matches[0];
    if (!known && !confirm(t("confirm_new", { agent: typed }))) return notify(matches.join(", "));
    agentInput.value = "";
    agentInput.blur();
    label(known || typed);
  }

  const key = (name, text, onclick, disabled = false) =>
    h("button", { type: "button", onclick, disabled }, h("kbd", {}, name), text);

  function current(group) {
    members = memberList(group.members, "large");
    const renderTurn = (turn) => h("p", { class: "faint" }, t(turn.by_user ? "user" : "assistant"), request(turn.text));
    const choice = (candidate, rank) => key(rank + 1, [candidate.agent, " ", faint(percent(candidate.confidence))], () => choose(rank));
    return card(
      null,
      group.current_agent && h("p", { class: "faint" }, t("current_agent", { agent: group.current_agent })),
      group.earlier.slice(-4).map(renderTurn),
      members.node,
      h("p", { class: "faint" }, t("went_to", { agent: group.agent ?? t("none"), reason: t(group.reason) })),
      h("div", { class: "row" }, group.candidates.map(choice)),
      h(
        "form", { class: "row", onsubmit: labelTyped },
        key("0", t("out_of_scope"), () => label("out_of_scope")),
        key("S", t("skip"), skip),
        h("span", {}, h("kbd", {}, "/"), agentInput),
        h("datalist", { id: "agents" }, [...agents].map((value) => h("option", { value }))),
      ),
    );
  }

  function draw() {
    const [last, typing] = [history.at(-1), document.activeElement === agentInput];
    const download = (form) => h("button", { onclick: withErrorNotice(() => save(form)) }, t("download", { form: form.toUpperCase() }));
    fill(
      view,
      h(
        "div", { class: "row" },
        h("span", { class: "spread", id: "labelled" }, t("labelled", { count: number(labelled) })),
        last && faint(last.agent ? `→ ${last.agent}` : t("skipped")),
        key("U", t("undo"), undo, !last), download("jsonl"), download("csv"),
      ),
      groups.length ? current(groups[0]) : card(null, t("queue_empty")),
      groups.length > 1 && card(t("up_next"), groups.slice(1, 6).map((group) => h("p", { class: "faint" }, group.members[0].text.slice(0, 140)))),
    );
    if (typing) agentInput.focus();
  }

  view.onkey = (event) => {
    if (event.target === agentInput) return event.key === "Escape" && agentInput.blur();
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    const action = {
      1: () => choose(0), 2: () => choose(1), 3: () => choose(2), 0: () => label("out_of_scope"),
      s: skip, u: undo, "/": () => agentInput.focus(),
    }[event.key.toLowerCase()];
    if (action) event.preventDefault();
    action?.();
  };

  await load();
  draw();
  return view;
}

async function save(form) {
  const href = URL.createObjectURL(await (await call(`export?form=${form}`)).blob());
  h("a", { href, download: `labels.${form}` }).click();
  URL.revokeObjectURL(href);
}
