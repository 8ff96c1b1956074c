// What the cells of a list show.

import { faint, h, number } from "./elements.js";
import { once } from "./frame.js";
import { t } from "./words.js";

const GOOD = ["online", "succeeded", "approved"];
const NEUTRAL = ["listed", "pending", "running", "cancelled", "started", "awaiting_approval", "not_waiting"];
const MAX_CHARS = 4000;

export const state = (name) => h("span", { class: GOOD.includes(name) ? "good" : NEUTRAL.includes(name) ? false : "warn" }, t(name));
export const lines = (...parts) => parts.flat().map((part) => part && h("div", {}, part));
export const code = (text) => h("span", { class: "code" }, text);
export const traceLink = (id, text) => (id ? h("a", { href: `#trace/${encodeURIComponent(id)}`, class: "code" }, text) : code(text));
export const operator = (name) => name ?? t(name === null ? "no_key" : "unknown_key");

export function localTime(time) {
  const date = new Date(typeof time === "number" ? 1000 * time : time);
  return date.toLocaleString("sv"); // Sweden writes ISO 8601, which is short and the same in both languages
}

export const byWhom = (name, at) => faint(t("by_whom", { name: operator(name) }), " ", h("time", {}, localTime(at)));

// One code stands for several causes, and would mislead beside the message.
export const cause = (error, subject) => h("span", { class: "request warn", title: error.code }, subject && `${subject}: `, error.message);

// Characters that are invisible or reorder the text are spelt out, so that what is approved is what was read.
export function json(value) {
  const escape = (found) => found.split("").map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`).join("");
  const text = JSON.stringify(value).replace(/\p{Cf}/gu, escape);
  const shown = h("span", { class: "code request" }, text.slice(0, MAX_CHARS));
  if (text.length <= MAX_CHARS) return shown;
  const onclick = ({ target }) => {
    shown.textContent = text;
    target.disabled = true;
  };
  return lines(shown, h("button", { class: "quiet warn", onclick }, t("show_all", { count: number(text.length) })));
}

// A row takes one action at a time, and shows what came of it even if it failed.
export function action(name, act, reload, attributes = {}) {
  const onclick = once(async ({ target }) => {
    const cell = target.closest(".cell");
    if (cell.hasAttribute("aria-busy")) return;
    cell.setAttribute("aria-busy", "true");
    try {
      await act();
    } finally {
      await Promise.allSettled([reload()]); // the next refresh reports a failure of this one
      cell.removeAttribute("aria-busy");
    }
  });
  return h("button", { class: "acts", ...attributes, onclick }, t(name));
}
