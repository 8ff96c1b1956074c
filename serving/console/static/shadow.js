import { saver } from "./desk.js";
import { card, faint, fill, h, number, percent } from "./elements.js";
import { api, notify, once } from "./frame.js";
import { conversation, labelName, readLong } from "./members.js";
import { t } from "./translations.js";

export async function shadow() {
  const found = await api("shadow");
  if (!found) return card(null, t("no_shadow"));
  const counts = { ...found, compared: number(found.compared), differed: number(found.differed) };
  const [list, footer] = [h("div", { class: "disagreements" }), h("div", { class: "row" })];

  function add({ requests }) {
    list.append(...requests.map(renderRow));
    readLong(requests);
    const [shown, total] = [list.children.length, found.different_requests];
    const onclick = once(async () => add(await api(`shadow?before=${requests.at(-1).position}`)));
    fill(footer, faint(t("showing", { count: number(shown), total: number(total) })), requests.length > 0 && shown < total && h("button", { onclick }, t("show_more")));
  }

  add(found);
  return card(
    null,
    h("p", { id: "summary" }, t("shadow_summary", counts)),
    found.requests.length > 0 && [h("p", { class: "faint" }, t("pick_the_right")), list, footer],
  );
}

function renderRow(row) {
  const label = h("span", { class: "given" });
  const [history, save] = [[], saver()];
  const undo = once(async () => {
    await api("undo", { label_ids: history.at(-1).label_ids });
    history.pop();
    showLabel();
  });

  function showLabel() {
    const agent = history.at(-1)?.agent ?? row.label;
    fill(label, agent && h("span", { class: "tag" }, labelName(agent)), history.length > 0 && h("button", { class: "quiet", onclick: undo }, t("undo")));
  }

  function choice(name, { agent, source, confidence }) {
    const onclick = once(async () => {
      const answer = agent ?? "out_of_scope";
      if (history.at(-1)?.agent === answer) return;
      const { label_ids, warning } = await save([{ ...row, label: history.at(-1)?.agent ?? row.label }], row, answer);
      history.push({ agent: answer, label_ids });
      notify(warning || undefined);
      showLabel();
    });
    const why = confidence === null ? agent && source && t(source) : percent(confidence);
    return h("button", { onclick }, h("small", {}, t(name)), agent ?? t("none"), " ", faint(why));
  }

  showLabel();
  return h("div", {}, conversation(row), choice("in_service", row.live), choice("shadow", row.shadow), label);
}
