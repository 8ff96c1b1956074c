import { card, faint, fill, h, number, percent, request, table } from "./elements.js";
import { api, withErrorNotice } from "./frame.js";
import { t } from "./translations.js";

export async function shadow() {
  const found = await api("shadow");
  if (!found) return card(null, t("no_shadow"));
  const counts = { ...found, compared: number(found.compared), differed: number(found.differed) };
  const header = [t("request"), t("in_service"), t("shadow"), t("label")];
  return card(
    null,
    h("p", { id: "summary" }, t("shadow_summary", counts)),
    found.requests.length > 0 && [h("p", {}, faint(t("pick_the_right"))), table(header, found.requests.map(renderRow))],
  );
}

function renderRow(row) {
  const label = h("span", {}, row.label);
  const choice = (agent, confidence) => {
    const onclick = withErrorNotice(async () => {
      const answer = agent ?? "out_of_scope";
      await api("label", { decision_ids: [row.decision_id], agent: answer });
      fill(label, answer);
    });
    return h("button", { onclick }, agent ?? t("none"), " ", faint(percent(confidence)));
  };
  return [request(row.text), choice(row.agent, row.confidence), choice(row.shadow_agent, row.shadow_confidence), label];
}
