// Requests that are labelled together. One that does not belong can be unticked.

import { faint, h, number, request } from "./elements.js";

export function memberList(members, style = "") {
  const boxes = members.map(() => h("input", { type: "checkbox", checked: "", hidden: members.length === 1 && "" }));
  const line = (member, index) =>
    h("label", {}, boxes[index], request(member.text), member.seen > 1 && faint(`×${number(member.seen)}`));
  const node = h("div", { class: `members ${style}` }, members.map(line));
  return { node, checkedIds: () => members.filter((_, index) => boxes[index].checked).map((member) => member.decision_id) };
}
