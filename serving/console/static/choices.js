// The answers that a reviewer can give: a suggested agent, out of scope, or a typed name.

import { faint, fill, h } from "./elements.js";
import { t } from "./translations.js";

const RANKS = ["1", "2", "3"];
const OUT_OF_SCOPE = /^(out[ _-]of[ _-]scope|超出[范範][围圍])$/i;

// A double click is one click, even if the first has already brought the next request.
export const keyButton = (key, text, action, attributes = {}) => h(
  "button", { type: "button", onclick: (event) => event.detail > 1 || action(), ...attributes },
  h("kbd", {}, key), text,
);

// `agents` gives the known names. The field outlives each drawing, so that nothing typed is lost.
export function agentField(agents, choose) {
  const input = h("input", { list: "agents", placeholder: t("other_agent"), "aria-label": t("other_agent"), maxlength: 256, autocomplete: "off", autocapitalize: "off" });
  const options = h("datalist", { id: "agents" });
  input.onfocus = () => fill(options, agents().map((value) => h("option", { value })));
  input.addEventListener("keydown", (event) => event.key === "Escape" && input.blur());
  const onsubmit = (event) => {
    event.preventDefault();
    const typed = OUT_OF_SCOPE.test(input.value.trim()) ? "out_of_scope" : input.value.trim();
    const known = agents().includes(typed);
    if (!typed || !(known || confirm(question(typed, agents())))) return;
    input.value = "";
    input.blur();
    choose(typed);
  };
  const node = h("form", { class: "typed", onsubmit }, h("kbd", {}, "/"), input, options, h("button", {}, t("save")));
  return { node, input };
}

function question(typed, agents) {
  const holds = (whole, part) => whole.toLowerCase().includes(part.toLowerCase());
  const near = agents.filter((agent) => holds(agent, typed) || holds(typed, agent));
  return [t("confirm_new", { agent: typed }), near.length > 0 && t("similar_names", { names: near.slice(0, 5).join(", ") })].filter(Boolean).join("\n");
}

// `choose` gets a function from the card to a label, since keys may wait for the next card.
const byRank = (rank) => (card) => card.candidates[rank]?.agent;
const outOfScope = () => "out_of_scope";

export const answers = (...rows) => h("div", { class: "answers" }, rows.map((row) => h("div", { class: "row" }, row)));

export function suggestions(card, choose) {
  const style = (label) => ({ class: label === card.proposal ? "primary" : "" });
  const button = ({ agent, confidence }, rank) =>
    keyButton(RANKS[rank], [agent, " ", confidence >= 0 && faint(`${Math.round(100 * confidence)}%`)], () => choose(byRank(rank)), style(agent));
  return [card.candidates.map(button), keyButton("0", t("out_of_scope"), () => choose(outOfScope), style("out_of_scope"))];
}

export function shortcuts(choose, field, more) {
  const ranks = Object.fromEntries(RANKS.map((key, rank) => [key, () => choose(byRank(rank))]));
  const actions = { ...ranks, 0: () => choose(outOfScope), "/": () => field.input.focus(), ...more };
  return (event) => {
    if (event.target.matches("input:not([type=checkbox]), select")) return;
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    const action = actions[event.key.toLowerCase()];
    if (action) event.preventDefault();
    action?.();
  };
}
