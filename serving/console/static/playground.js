import { bar, card, faint, fill, h, percent, request, table, tags } from "./elements.js";
import { api, withErrorNotice } from "./frame.js";
import { withAskMarked } from "./members.js";
import { t } from "./translations.js";

export async function playground(overview) {
  const fields = overview.context_fields.map((name) => h("input", { name, placeholder: name, "aria-label": name }));
  const text = h("textarea", { rows: 3, placeholder: t("type_a_request"), "aria-label": t("request"), autofocus: "" });
  const result = h("div", { id: "result" });
  const route = withErrorNotice(async () => {
    const message = text.value; // it may be edited while the answer is on its way
    const context = Object.fromEntries(fields.filter((field) => field.value).map((field) => [field.name, field.value]));
    fill(result, explanation(message, await api("try", { text: message, context })));
  });
  text.onkeydown = (event) => {
    // An input method for Chinese takes Enter to choose a word.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    route();
  };
  const controls = h("div", { class: "row" }, fields, h("button", { onclick: route }, t("route")), faint(t("not_recorded")));
  return h("div", {}, card(null, text, controls), result);
}

export function explanation(message, decision) {
  const { agent, source, reason, rule, threshold, candidates, parts, explanation } = decision;
  const ranking = candidates.map((candidate) => [candidate.agent, bar(candidate.confidence, threshold), percent(candidate.confidence)]);
  const nearest = explanation.nearest.map((example) => [
    example.text === null ? faint(t("private_text")) : request(example.text), example.agent, example.similarity.toFixed(2),
  ]);
  const tried = explanation.rules.map((check) => [check.rule, check.agent, t(check.matched ? "matched" : "unmatched")]);
  const pieces = parts.map((part) => [request(part.text), part.agent ?? t("none"), percent(part.confidence)]);
  return [
    card(
      null,
      h("p", { class: "large" }, h("strong", {}, agent ?? t("none")), " ", faint(t(source), rule && ` · ${rule}`)),
      h("p", {}, t(`why_${reason}`)),
      explanation.context && h("p", { id: "context" }, t("context_effect", {
        fields: Object.entries(explanation.context.fields).map((pair) => pair.join(": ")).join(", "),
        agent: explanation.context.agent,
        confidence: percent(explanation.context.confidence),
      })),
      table(null, ranking),
      h("p", { class: "faint" }, t("threshold_is", { threshold: percent(threshold) })),
    ),
    reason !== "no_text" && card(
      t("ask"),
      h("div", { id: "ask", class: "message" }, withAskMarked(message, explanation.ask, 400)),
      h("p", { class: "faint" }, t(explanation.ask ? "ask_marked" : "no_ask")),
    ),
    parts.length > 1 && card(t("parts"), table(null, pieces)),
    explanation.words.length > 0 && card(t("words_that_mattered"), tags(explanation.words.map((item) => item.word))),
    h(
      "div", { class: "columns" },
      nearest.length > 0 && card(t("nearest"), table([t("request"), t("agent"), t("similarity")], nearest)),
      tried.length > 0 && card(t("rules_tried"), table([t("rule"), t("agent"), ""], tried)),
    ),
  ];
}
