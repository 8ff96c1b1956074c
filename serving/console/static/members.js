// Requests that are labelled together. One that does not belong can be unticked.

import { faint, fill, h, number, request } from "./elements.js";
import { api, once, notify } from "./frame.js";
import { t } from "./translations.js";

const ONE_COLUMN = 12; // requests
const EXCERPT = 600; // characters
const TURN_EXCERPT = 160;

export const labelName = (label) => (label === "out_of_scope" ? t(label) : label);

const isLong = (member) => member.text.length > EXCERPT;
const excerpt = (text, length) => (text.length > length ? `${text.slice(0, length / 2)} … ${text.slice(-length / 2)}` : text);

// Each line of the ask is a stretch of the message, and they come in the message's order.
export function withAskMarked(message, ask, longestGap = Infinity) {
  const nodes = [];
  let end = 0;
  for (const stretch of ask.split("\n").filter((line) => line.trim())) {
    const start = message.indexOf(stretch, end);
    if (start < 0) continue;
    nodes.push(excerpt(message.slice(end, start), longestGap), h("mark", {}, stretch));
    end = start + stretch.length;
  }
  return [...nodes, excerpt(message.slice(end), longestGap)];
}

// A long request shows its ask, and a conversation its last turns, until the reviewer asks for all.
export function conversation(member) {
  const node = h("span", { class: "conversation" });
  const files = (names) => names.map((name) => h("span", { class: "tag" }, t("attachment", { name })));
  const toggle = once(async (event) => {
    event.preventDefault();
    if (!member.read) [member.read] = await api("read", { decision_ids: [member.decision_id] });
    member.isOpen = !member.isOpen;
    member.draw();
  });
  member.draw = () => {
    const { isOpen, read, text, turns } = member;
    const earlier = isOpen ? read.turns.slice(0, -1) : member.earlier;
    const isCut = isLong(member) || turns > 1 + member.earlier.length || member.earlier.some((turn) => turn.text.length > TURN_EXCERPT);
    const ask = read && read.ask.length < 0.9 * text.length ? read.ask : "";
    const shown = isOpen ? withAskMarked(text, ask) : isLong(member) && ask ? ["… ", h("mark", {}, excerpt(ask, EXCERPT)), " …"] : excerpt(text, EXCERPT);
    fill(
      node,
      member.current_agent && h("span", { class: "turn" }, t("current_agent", { agent: member.current_agent })),
      earlier.map((turn) => h("span", { class: "turn" }, t(turn.by_user ? "user" : "assistant"), request(isOpen ? turn.text : excerpt(turn.text.replace(/\s+/g, " "), TURN_EXCERPT)), files(turn.attachments))),
      request(shown), " ", files(member.attachments),
      Object.entries(member.fields).map(([field, value]) => h("span", { class: "tag field" }, `${field}: ${value}`)),
      member.showsContext && member.context && h("span", { class: "turn code" }, member.context),
      isCut && h("button", { type: "button", class: "quiet expand", onclick: toggle }, t(isOpen ? "show_less" : turns > 1 ? "show_turns" : "show_all", { turns, count: number(text.length) })),
    );
  };
  member.draw();
  return node;
}

// Without the ask, the start and the end of a long request stay in its place.
export async function readLong(members) {
  const long = members.filter((member) => isLong(member) && !member.read);
  if (!long.length) return;
  const found = await api("read", { decision_ids: long.map((member) => member.decision_id) }).catch(() => []);
  found.forEach((read, index) => Object.assign(long[index], { read }).draw());
}

export function givenLabel({ label, by_model, by_caller, given_by }) {
  const text = by_model ? t("model_said", { agent: labelName(label) }) : by_caller ? `${given_by ?? t("origin_caller")}: ${labelName(label)}` : labelName(label);
  return label && h("span", { class: `tag ${by_model || by_caller ? "by-model" : ""}`, title: given_by ?? false }, text);
}

// A member's `ticked` is kept on it, so that a list can be drawn again.
export function memberList(members, { isCard = false } = {}) {
  const [list, count] = [h("div", { class: "members" }), h("span")];
  const all = h("input", { type: "checkbox", onchange: () => tick(members, all.checked) });
  const header = h("label", { class: "all" }, all, count);
  const ticked = () => members.filter((member) => member.ticked);
  let lastClicked;

  function showTicks() {
    [...list.querySelectorAll("input")].forEach((box, index) => (box.checked = Boolean(members[index].ticked)));
    all.checked = ticked().length === members.length;
    all.indeterminate = !all.checked && ticked().length > 0;
    fill(count, t("ticked", { count: ticked().length, total: members.length }));
  }

  function tick(some, value) {
    some.forEach((member) => (member.ticked = value));
    showTicks();
  }

  function line(member, index) {
    const onclick = (event) => {
      const other = event.shiftKey ? lastClicked ?? index : index;
      tick(members.slice(Math.min(index, other), Math.max(index, other) + 1), event.target.checked);
      lastClicked = index;
    };
    const box = h("input", { type: "checkbox", onclick, hidden: header.hidden && "" });
    return h("label", {}, box, conversation(member), member.seen > 1 && faint(`×${number(member.seen)}`), givenLabel(member));
  }

  function draw() {
    header.hidden = members.length < (isCard ? 2 : 1);
    fill(list, members.map(line));
    list.classList.toggle("large", isCard && members.length === 1 && !isLong(members[0]));
    list.classList.toggle("group", isCard && members.length > ONE_COLUMN && !members.some(isLong));
    readLong(members);
    showTicks();
  }

  function add(more) {
    const first = members.length;
    members.push(...more);
    draw();
    list.children[first]?.scrollIntoView({ block: "center" });
  }

  draw();
  return { node: h("div", {}, header, list), members, ticked, add };
}

// What it finds comes unticked, since a wrong label does more harm than a missing one.
export function moreLikeThese(list, query = "") {
  const shapes = (members) => members.map((member) => member.shape);
  const onclick = once(async () => {
    const found = await api("similar", { like: shapes(list.ticked()), skipped: shapes(list.members), query });
    if (!found.members.length) return notify(t("nothing_similar"));
    list.add(found.members);
  });
  return h("button", { type: "button", onclick }, t("more_like_these"));
}
