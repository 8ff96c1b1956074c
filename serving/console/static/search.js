import { answers, shortcuts, suggestions } from "./choices.js";
import { desk } from "./desk.js";
import { card, fill, h } from "./elements.js";
import { api } from "./frame.js";
import { memberList, moreLikeThese } from "./members.js";
import { t } from "./translations.js";

export function searchForm(query, onsearch, ...more) {
  const input = h("input", { type: "search", value: query, maxlength: 200, placeholder: t("search_words"), "aria-label": t("search") });
  const onsubmit = (event) => {
    event.preventDefault();
    input.blur();
    onsearch(input.value.trim());
  };
  return { node: h("form", { class: "search spread", onsubmit }, input, more, h("button", {}, t("search"))), input };
}

export async function search(overview, query) {
  const results = h("div");
  let [found, list] = [];

  const own = await desk(overview, {
    async choose(labelOf) {
      if (!found || !labelOf(found)) return;
      await own.save(list, labelOf(found), found);
      // What was left unticked stays so. If nothing was, the search goes on.
      found = { ...found, members: found.members.filter((member) => !member.ticked) };
      draw();
      if (!found.members.length && found.has_more) await load();
    },
    afterUndo(before) {
      found = before;
      draw();
    },
  });

  async function load() {
    found = await api("search", { query });
    found.members.forEach((member) => (member.ticked = true));
    found.note = t(found.has_more ? "first_matches" : "matches", { count: found.members.length });
    if (!found.members.length) Object.assign(found, await api("similar", { query }), { note: t("no_matches"), candidates: [], proposal: null });
    draw();
  }

  function draw() {
    list = memberList(found.members);
    fill(results, card(
      null,
      h("p", { class: "faint hint" }, found.note),
      list.node,
      answers(suggestions(found, own.pick), [own.field.node, moreLikeThese(list, query)]),
    ));
  }

  const form = searchForm(query, own.queued(async (typed) => {
    if (!(query = typed)) return;
    history.replaceState(null, "", `#search/${encodeURIComponent(query)}`);
    await load();
  }));
  form.input.autofocus = !query;
  await own.index();
  if (query) await load();
  fill(own.body, h("div", { class: "toolbar" }, form.node, own.status), h("p", { class: "faint hint" }, t("search_hint")), results);
  return Object.assign(own.node, { onkey: shortcuts(own.pick, own.field, { u: own.undo }) });
}
