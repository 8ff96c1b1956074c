// Finds a decision, shows what was read and why, and corrects it.

import { agentField } from "./choices.js";
import { saver } from "./desk.js";
import { bar, card, faint, fill, h, percent, table } from "./elements.js";
import { api, notify, once, withErrorNotice } from "./frame.js";
import { conversation, givenLabel, labelName, readLong } from "./members.js";
import { explanation } from "./playground.js";
import { searchForm } from "./search.js";
import { language, t } from "./translations.js";

const when = (seconds) => new Date(1000 * seconds).toLocaleString(language());
const link = (query, text = query) => h("a", { href: `#decisions/${encodeURIComponent(query)}` }, text);

export async function decisions(overview, query) {
  const form = searchForm(query, (typed) => (location.hash = `#decisions/${encodeURIComponent(typed)}`));
  Object.assign(form.input, { placeholder: t("find_decision"), autofocus: !query, maxLength: 1000 });
  const found = await api("decisions", { query });
  const [only] = found.decisions;
  const body = found.decisions.length === 1 && query ? await details(overview, only) : list(query, found);
  const node = h("div", {}, h("div", { class: "toolbar" }, form.node), body);
  node.querySelector(".typed kbd")?.remove(); // this page has no shortcuts
  return node;
}

function list(query, first) {
  const [rows, more] = [h("div", { class: "decisions" }), h("button", {}, t("show_more"))];
  function add({ decisions, has_more }) {
    rows.append(...decisions.map((one) => h(
      "div", {}, link(one.decision_id, when(one.at)), conversation(one),
      h("span", {}, one.agent ?? t("none"), " ", faint(t(one.source))), h("span", {}, givenLabel(one)),
    )));
    readLong(decisions);
    more.hidden = !has_more;
    more.onclick = once(async () => add(await api("decisions", { query, before: decisions.at(-1).id })));
  }
  add(first);
  return card(null, first.decisions.length ? [rows, more] : t("no_decision"));
}

async function details(overview, decision) {
  const [label, now, save] = [h("div", { id: "label", class: "row" }), h("div", { id: "result" }), saver()];
  const decision_ids = [decision.decision_id];
  let shownLabel;
  const { agents } = await api("progress");

  async function refresh() {
    const [{ decisions: [latest] }, replayed] = await Promise.all([api("decisions", { query: decision.decision_id }), api("replay", { decision_ids })]);
    shownLabel = latest.label;
    const undo = once(() => api("undo", { label_ids: [latest.label_id] }).then(refresh));
    const acts = (replayed.reason === "out_of_scope" && latest.label === "out_of_scope") || replayed.agent === latest.label;
    fill(label, latest.label && [givenLabel(latest), faint(t(acts ? "label_acts" : "label_waits")), h("button", { onclick: undo }, t("undo"))]);
    fill(now, h("h2", {}, t("routed_again")), explanation(decision.text, replayed));
  }

  const correct = once(async (_, agent) => {
    const { warning } = await save([{ ...decision, label: shownLabel }], decision, agent);
    await refresh();
    notify(warning || undefined);
  });
  const field = agentField(() => [...new Set([...agents.map((one) => one.agent), ...overview.rule_agents])], (agent) => correct(null, agent));
  const choices = [...decision.candidates.map(([agent]) => agent), "out_of_scope"];
  const facts = [
    [t("time"), when(decision.at)],
    ...["decision_id", "trace_id", "session_id", "user_id"].map((name) => [name, decision[name] && link(decision[name])]),
    [t("model"), decision.model_version], [t("incumbent"), decision.incumbent], ["context", decision.context && h("span", { class: "code" }, decision.context)],
  ];
  const read = conversation(decision);
  readLong([decision]);
  if (decision.shape) await withErrorNotice(refresh)();
  return [
    h(
      "div", { class: "columns" },
      card(t("request"), read, h("div", { class: "facts" }, table(null, facts.filter(([, value]) => value)))),
      card(
        t("decided_then"),
        h("p", { class: "large" }, h("strong", {}, decision.agent ?? t("none")), " ", faint(t(decision.source), decision.rule && ` · ${decision.rule}`)),
        h("p", {}, t(`why_${decision.reason}`, {}, t(decision.reason))),
        table(null, decision.candidates.map(([agent, confidence]) => [agent, bar(confidence), percent(confidence)])),
        decision.shape && [
          h("p", {}, faint(t("should_go_to"))),
          h("div", { class: "row" }, choices.map((agent) => h("button", { onclick: (event) => correct(event, agent) }, labelName(agent))), field.node),
          label,
        ],
      ),
    ),
    now,
  ];
}
