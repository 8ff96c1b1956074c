// What every page shares: the tabs, the language, the API key and the HTTP client.

import { card, fill, h } from "./elements.js";
import { language, switchLanguage, t } from "./i18n.js";

const REFRESH_MS = 3000;
const KEY_ITEM = "apiKey";

class AuthError extends Error {}

export async function call(path, body, method = body ? "POST" : "GET") {
  const headers = { "Content-Type": "application/json" };
  const key = sessionStorage.getItem(KEY_ITEM);
  if (key) headers.Authorization = `Bearer ${key}`;
  const address = path.startsWith("v1/") ? path : `console/api/${path}`;
  const response = await fetch(address, { headers, method, body: body && JSON.stringify(body) }).catch(() => {
    throw new Error(t("unreachable"));
  });
  if (response.ok) return response;
  const { error } = await response.json();
  throw new ([401, 403].includes(response.status) ? AuthError : Error)(t(error.code.toLowerCase(), {}, error.message));
}

export const api = async (...args) => (await call(...args)).json();

export function notify(message) {
  const notice = document.querySelector("#notice");
  notice.textContent = message ?? "";
  notice.hidden = !message;
}

// Wraps an event handler, so that its failure is shown on the page and not lost in the browser's log.
export const withErrorNotice = (handler) => async (...args) => {
  try {
    notify();
    await handler(...args);
  } catch (error) {
    notify(error.message);
  }
};

export const redraw = () => dispatchEvent(new Event("hashchange"));

function keyForm(retry) {
  const key = h("input", { type: "password", "aria-label": t("admin_key"), pattern: "[ -~]+", autofocus: "" });
  const onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.setItem(KEY_ITEM, key.value.trim());
    retry();
  };
  return card(t("admin_key"), h("form", { class: "row", onsubmit }, key, h("button", {}, t("enter"))));
}

// A page is an async function from the overview, and what follows "#page/", to a node. The node may
// have `onkey` for shortcuts, and `live` to be redrawn every few seconds.
export function start(pages, describe) {
  const main = document.querySelector("main");
  let latest = 0;

  async function show(quietly) {
    const generation = ++latest;
    const [requested, ...rest] = location.hash.slice(1).split("/");
    const name = Object.hasOwn(pages, requested) ? requested : Object.keys(pages)[0];
    const link = (page) => h("a", { href: `#${page}`, "aria-current": page === name && "page" }, t(page));
    document.documentElement.lang = language();
    fill(document.querySelector("nav"), Object.keys(pages).map(link));
    fill(document.querySelector("#language"), t("other_language"));
    if (!quietly) fill(main, h("p", { class: "faint" }, t("loading")));
    let [content, message] = [];
    try {
      const overview = await api("overview");
      fill(document.querySelector("#version"), describe(overview));
      message = overview.reload_error && `${t("reload_failed")} ${overview.reload_error}`;
      content = await pages[name](overview, decodeURIComponent(rest.join("/")));
    } catch (error) {
      content = error instanceof AuthError && keyForm(show);
      if (quietly && !content) content = main.firstChild;
      message = error.message;
    }
    if (generation !== latest) return;
    notify(message);
    fill(main, content).querySelector("[autofocus]")?.focus();
  }

  document.querySelector("#language").onclick = () => {
    switchLanguage();
    show();
  };
  document.addEventListener("keydown", (event) => main.firstChild?.onkey?.(event));
  window.onhashchange = (event) => show(!event.isTrusted);
  const isInUse = () => !getSelection().isCollapsed || main.contains(document.activeElement);
  setInterval(() => main.firstChild?.live && !document.hidden && !isInUse() && show(true), REFRESH_MS);
  show();
}
