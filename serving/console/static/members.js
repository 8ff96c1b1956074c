// Requests that are labelled together. One that does not belong can be unticked.

import { faint, fill, h, number, request } from "./elements.js";
import { api, once, notify } from "./frame.js";
import { t } from "./translations.js";

const ONE_COLUMN = 12; // requests

export const labelName = (label) => (label === "out_of_scope" ? t(label) : label);

export const conversation = (member) => h(
  "span", { class: "conversation" },
  member.current_agent && h("span", { class: "turn" }, t("current_agent", { agent: member.current_agent })),
  member.earlier.map((turn) => h("span", { class: "turn" }, t(turn.by_user ? "user" : "assistant"), request(turn.text))),
  request(member.text),
);

const givenLabel = (member) => member.label && h(
  "span", { class: `tag ${member.by_model ? "by-model" : ""}` },
  member.by_model ? t("model_said", { agent: labelName(member.label) }) : labelName(member.label),
);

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
    list.classList.toggle("large", isCard && members.length === 1);
    list.classList.toggle("group", isCard && members.length > ONE_COLUMN);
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
