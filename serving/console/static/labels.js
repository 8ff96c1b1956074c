// The labels that stand. Any of them can be corrected or removed.

import { answers, keyButton, shortcuts } from "./choices.js";
import { desk } from "./desk.js";
import { card, fill, h } from "./elements.js";
import { api, call, once } from "./frame.js";
import { labelName, memberList } from "./members.js";
import { searchForm } from "./search.js";
import { t } from "./translations.js";

const ORIGINS = ["any", "person", "model", "caller", "sample"];

export async function labels(overview, agent) {
  const results = h("div");
  const origin = h("select", { "aria-label": t("given_by") }, ORIGINS.map((value) => h("option", { value }, t(`origin_${value}`))));
  let [query, list] = [""];

  const own = await desk(overview, {
    page: "labels",
    chosen: agent,
    async choose(labelOf) {
      const label = labelOf({ candidates: [] });
      if (!label) return;
      await own.save(list, label);
      await load();
    },
    afterUndo: () => load(),
  });

  const fetchPage = (more) => api("labels", { agent: agent || null, origin: origin.value, query, ...more });

  const remove = own.queued(async () => {
    const label_ids = list.ticked().map((member) => member.label_id);
    if (!label_ids.length) throw new Error(t("none_ticked"));
    if (!confirm(t("confirm_remove", { count: label_ids.length }))) return;
    await api("undo", { label_ids });
    await Promise.all([load(), own.count()]);
  });

  async function load() {
    const first = await fetchPage();
    list = memberList(first.members);
    const more = h("button", { hidden: !first.has_more && "" }, t("show_more"));
    more.onclick = once(async () => {
      const page = await fetchPage({ before: list.members.at(-1).label_id });
      list.add(page.members);
      more.hidden = !page.has_more;
    });
    const actions = answers([
      own.field.node, keyButton("0", t("out_of_scope"), () => own.pick(() => "out_of_scope")),
      h("button", { onclick: (event) => event.detail > 1 || remove() }, t("remove")), more,
    ]);
    fill(results, card(null, first.members.length ? [list.node, actions] : t("no_labels")));
  }

  const reload = own.queued((typed = query) => {
    query = typed;
    return load();
  });
  origin.onchange = () => reload();
  await load();
  const downloads = ["jsonl", "csv"].map((form) => h("button", { class: "quiet", onclick: once(() => download(form)) }, t("download", { form: form.toUpperCase() })));
  fill(
    own.body,
    h("div", { class: "toolbar" }, searchForm("", reload, origin).node, own.status),
    h(
      "div", { class: "toolbar" },
      agent && h("a", { class: "tag", href: "#labels" }, labelName(agent), " ×"), h("span", { class: "faint hint-text spread" }, t("labels_hint")), downloads,
    ),
    results,
  );
  return Object.assign(own.node, { onkey: shortcuts(own.pick, own.field, { u: own.undo }) });
}

async function download(form) {
  const href = URL.createObjectURL(await (await call(`export?form=${form}`)).blob());
  h("a", { href, download: `labels.${form}` }).click();
  URL.revokeObjectURL(href);
}
