// A page that is one list, with its filters and its older rows. Both are in the page's address.

import { card, faint, fill, h } from "./elements.js";
import { withErrorNotice } from "./frame.js";
import { api } from "./json.js";
import { steadyTable } from "./steady_table.js";
import { t } from "./words.js";

const PAGE_ROWS = 50;
const SEARCH_PAUSE = 10; // a search may read a whole table, so it waits this many times as long as it took

// `filters` maps each parameter of the route to its choices, or to the type of its input. `matches`
// searches a list that comes whole.
export const listPage = (list) => async () => {
  const page = document.getElementById(`${list.name}-list`) ?? build(list);
  await page.reload();
  return page;
};

function build(list) {
  const chosen = new URLSearchParams(location.hash.replace(/^[^/]*\/?/, ""));
  const address = (changes) => `#${list.name}/${withoutEmpty({ ...Object.fromEntries(chosen), ...changes })}`;
  const table = steadyTable(list, reload);
  const empty = faint(t(chosen.size ? "no_match" : `no_${list.name}`));
  const held = h("button", { class: "quiet held", onclick: () => show(true) });
  const pager = h("div", { class: "row" });
  let [rows, next, asked, answered, pauseUntil] = [[], null, 0, 0, 0];

  function show(force) {
    const waiting = table.update(rows, force);
    fill(held, t("show_changes", { count: waiting })).style.visibility = waiting ? "" : "hidden";
    empty.hidden = !table.node.hidden;
    if (waiting) return; // the older rows go on from the last one that is shown
    const links = [chosen.has("cursor") && ["newest", ""], next && ["older", next]].filter(Boolean);
    const drawn = h("div", {}, links.map(([name, cursor]) => h("a", { href: address({ cursor }) }, t(name))));
    if (drawn.innerHTML !== pager.innerHTML) fill(pager, ...drawn.children);
  }

  async function reload() {
    const [turn, started] = [++asked, performance.now()];
    const answer = await api(list.matches ? list.path : `${list.path}?${parameters(chosen)}`);
    if (turn < answered) return; // a slow answer must not bring back what a later one has changed
    [answered, [rows], next] = [turn, Object.values(answer), answer.next];
    if (list.matches) rows = rows.filter((row) => list.matches(row, (chosen.get("q") ?? "").toLowerCase()));
    if (chosen.size) pauseUntil = started + SEARCH_PAUSE * (performance.now() - started);
    show();
  }

  const apply = (values) => {
    const target = address({ ...values, cursor: "" });
    target === location.hash ? withErrorNotice(reload)() : (location.hash = target);
  };
  const bar = h("div", { class: "toolbar" }, filterForm(list, chosen, apply), held);
  const page = Object.assign(card(null, bar, table.node, empty, pager), { id: `${list.name}-list`, reload });
  return Object.defineProperty(page, "live", { get: () => performance.now() > pauseUntil });
}

const withoutEmpty = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));

function parameters(chosen) {
  const { until, ...values } = Object.fromEntries(chosen);
  const before = until && new Date(until) / 1000 + 60; // the minute that is named counts
  return withoutEmpty({ ...values, before, limit: PAGE_ROWS });
}

function filterForm({ name: listName, filters = {} }, chosen, apply) {
  const field = ([name, kind]) => {
    const label = t(name === "q" ? `search_${listName}` : `filter_${name}`);
    const value = chosen.get(name) ?? "";
    if (kind === "datetime-local") return h("label", {}, faint(label), " ", h("input", { name, value, type: kind }));
    if (!Array.isArray(kind)) return h("input", { name, value, type: kind, placeholder: label, "aria-label": label, maxlength: 256 });
    const option = (choice) => h("option", { value: choice, selected: choice === value }, choice ? t(choice) : label);
    return h("select", { name, "aria-label": label, onchange: () => form.requestSubmit() }, ["", ...kind].map(option));
  };
  const onsubmit = (event) => {
    event.preventDefault();
    apply(Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.trim()])));
  };
  const fields = Object.entries({ q: "search", ...filters }).map(field);
  const form = h("form", { class: "row", role: "search", onsubmit }, fields, h("button", {}, t("search")));
  return form;
}
