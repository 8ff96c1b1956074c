import { card, faint, fill, h, number, tags } from "./elements.js";
import { api, withErrorNotice } from "./frame.js";
import { memberList } from "./members.js";
import { t } from "./translations.js";

export async function clusters() {
  const found = await api("clusters");
  const summary = t(found.clusters.length ? "clusters_found" : "no_clusters", { count: number(found.refused) });
  return h("div", {}, h("p", { class: "faint" }, summary), found.clusters.map(render));
}

function render(cluster) {
  const members = memberList(cluster.members);
  const name = h("input", { placeholder: t("new_agent"), "aria-label": t("new_agent"), required: "" });
  const form = h("form", { class: "row" });
  const showForm = () => fill(
    form, name, h("button", {}, t("label_ticked")),
    h("button", { type: "button", onclick: () => label("out_of_scope") }, t("out_of_scope")),
  );
  const label = withErrorNotice(async (agent) => {
    if (!members.checkedIds().length) return;
    const { label_ids } = await api("label", { decision_ids: members.checkedIds(), agent });
    const onclick = withErrorNotice(async () => {
      await api("undo", { label_ids });
      showForm();
    });
    fill(form, t("labelled_as", { count: label_ids.length, agent }), h("button", { type: "button", onclick }, t("undo")));
  });
  form.onsubmit = (event) => {
    event.preventDefault();
    label(name.value);
  };
  return card([tags(cluster.keywords), faint(t("requests", { count: number(cluster.seen) }))], members.node, showForm());
}
