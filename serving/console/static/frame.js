// What every page shares: the tabs, the language, the key and the way to the service.

import { card, fill, h } from "./elements.js";
import { language, switchLanguage, t } from "./words.js";

class NeedsKey extends Error {}

export async function call(path, body) {
  const headers = { "Content-Type": "application/json" };
  if (sessionStorage.key) headers.Authorization = `Bearer ${sessionStorage.key}`;
  const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const response = await fetch(`console/api/${path}`, { headers, ...options }).catch(() => {
    throw new Error(t("unreachable"));
  });
  if (response.ok) return response;
  const { error } = await response.json();
  throw new ([401, 403].includes(response.status) ? NeedsKey : Error)(t(error.code, {}, error.message));
}

export const api = async (path, body) => (await call(path, body)).json();

export function notify(message) {
  const notice = document.querySelector("#notice");
  notice.textContent = message ?? "";
  notice.hidden = !message;
}

// For a handler: a failure is shown, and not lost in the browser's log.
export const reporting = (work) => async (...given) => {
  try {
    notify();
    await work(...given);
  } catch (error) {
    notify(error.message);
  }
};

function keyForm(retry) {
  const key = h("input", { type: "password", "aria-label": t("admin_key"), pattern: "[ -~]+", autofocus: "" });
  const onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.key = key.value.trim();
    retry();
  };
  return card(t("admin_key"), h("form", { class: "row", onsubmit }, key, h("button", {}, t("enter"))));
}

// A page is an async function from the overview to a node, which may have `onkey` for shortcuts.
export function start(pages) {
  const main = document.querySelector("main");
  let latest = 0;

  async function show() {
    const turn = ++latest;
    const name = Object.keys(pages).find((page) => location.hash === `#${page}`) ?? Object.keys(pages)[0];
    const link = (page) => h("a", { href: `#${page}`, "aria-current": page === name && "page" }, t(page));
    document.documentElement.lang = language();
    fill(document.querySelector("nav"), Object.keys(pages).map(link));
    fill(document.querySelector("#language"), t("other_language"));
    fill(main, h("p", { class: "faint" }, t("loading")));
    let [content, message] = [];
    try {
      const overview = await api("overview");
      fill(document.querySelector("#version"), t("model_is", { version: overview.model_version }));
      message = overview.reload_error && `${t("reload_failed")} ${overview.reload_error}`;
      content = await pages[name](overview);
    } catch (error) {
      content = error instanceof NeedsKey && keyForm(show);
      message = error.message;
    }
    if (turn !== latest) return;
    notify(message);
    fill(main, content).querySelector("[autofocus]")?.focus();
  }

  document.querySelector("#language").onclick = () => {
    switchLanguage();
    show();
  };
  document.addEventListener("keydown", (event) => main.firstChild?.onkey?.(event));
  window.onhashchange = show;
  show();
}
