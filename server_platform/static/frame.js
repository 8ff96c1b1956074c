// What every page shares: the tabs, the language, signing in, and errors.

import { api, storedKey, storeKey } from "./client.js";
import { card, fill, h } from "./elements.js";
import { language, switchLanguage, t } from "./i18n.js";

export { api, call } from "./client.js";

const REFRESH_MS = 3000;
const SILENCE_MS = 6000;

const find = (selector) => document.querySelector(selector);
const isKeyRefused = (error) => [401, 403].includes(error.status);
const isInUse = () => !getSelection().isCollapsed || document.activeElement.matches("input, textarea, select");
const warn = (message) => (fill(find("#banner"), message).hidden = !message);

// The notice floats over the page, and stays until it is closed or the next action starts.
export function notify(message) {
  find("#notice span").textContent = message ?? "";
  find("#notice").hidden = !message;
}

// Wraps an event handler, so that its failure is shown on the page and not lost in the browser's log.
export const withErrorNotice = (handler) => async (...args) => {
  try {
    notify();
    await handler(...args);
  } catch (error) {
    notify(error.message);
    if (isKeyRefused(error)) redraw();
  }
};

// For a handler that changes something. The second click of a double click does nothing, even if
// another button has taken the place of the first, and neither does a call while one is under way.
export function once(handler) {
  const guarded = withErrorNotice(handler);
  let running = false;
  return async (event, ...rest) => {
    if (event?.type === "submit") event.preventDefault();
    if (running || event?.detail > 1) return;
    running = true;
    await guarded(event, ...rest);
    running = false;
  };
}

export const redraw = () => dispatchEvent(new Event("redraw"));

function keyForm(error, retry) {
  const key = h("input", { type: "password", "aria-label": t("admin_key"), pattern: "[ -~]+", required: "", autofocus: "" });
  const onsubmit = (event) => {
    event.preventDefault();
    storeKey(key.value.trim());
    retry();
  };
  const form = h("form", { class: "row", onsubmit }, key, h("button", { class: "primary" }, t("enter")));
  return h("div", { class: "narrow" }, card(t("admin_key"), h("p", { class: "faint" }, error.message), form));
}

// A list that is drawn again has the same parts in the same order, and each keeps its scroll position.
function replaceInPlace(main, content) {
  const scrollers = () => [...main.querySelectorAll("section, .scrolls")];
  const positions = scrollers().map((node) => [node.scrollLeft, node.scrollTop]);
  fill(main, content);
  scrollers().forEach((node, index) => positions[index] && node.scrollTo(...positions[index]));
}

function drawHeader(names, current) {
  const link = (page) => h("a", { href: `#${page}`, "aria-current": page === current && "page" }, t(page));
  const nav = fill(find("nav"), names.map(link));
  const tab = nav.querySelector("[aria-current]");
  nav.scrollLeft = tab.offsetLeft - (nav.clientWidth - tab.offsetWidth) / 2;
  document.documentElement.lang = language();
  fill(find("#language"), t("other_language"));
  fill(find("#sign-out"), t("sign_out"));
  find("#notice button").setAttribute("aria-label", t("close"));
}

// A page is an async function from the overview, and what follows "#page/", to a node. The node may
// have `onkey` for shortcuts, `live` to be redrawn every few seconds, and `isDirty`, a function that
// tells whether leaving it would lose what was typed. A live page may update its node itself and
// return it again. One that returns a new node is not replaced while someone selects or types.
export function start(pages, describe) {
  const main = find("main");
  let [latest, pending, shownHash] = [0, 0, location.hash];
  const isDirty = () => main.firstChild?.isDirty?.();
  const mayLeave = () => !isDirty() || confirm(t("unsaved"));

  async function show(quietly = false, isPeriodic = false) {
    const generation = ++latest;
    const [requested, ...rest] = (shownHash = location.hash).slice(1).split("/");
    const name = Object.hasOwn(pages, requested) ? requested : Object.keys(pages)[0];
    if (!quietly) {
      notify();
      drawHeader(Object.keys(pages), name);
      fill(main, h("p", { class: "faint" }, t("loading")));
    }
    let [content, warning, failure] = [];
    pending++;
    const silence = setTimeout(() => generation === latest && warn(t("no_answer")), SILENCE_MS); // a frozen server refuses nothing
    try {
      const overview = await api("overview");
      fill(find("#version"), describe(overview));
      warning = overview.reload_error && `${t("reload_failed")} ${overview.reload_error}`;
      content = await pages[name](overview, decodeURIComponent(rest.join("/")));
    } catch (error) {
      failure = error;
    }
    pending--;
    clearTimeout(silence);
    if (generation !== latest) return;
    if (failure && isKeyRefused(failure)) {
      notify(storedKey() && t("key_refused"));
      storeKey(null);
      content = keyForm(failure, () => show());
    } else if (failure && quietly) warning = failure.message;
    else if (failure) content = card(null, h("p", { class: "warn" }, failure.message), h("button", { onclick: () => show() }, t("try_again")));
    find("#sign-out").hidden = !storedKey();
    warn(warning);
    const wouldDisturb = isPeriodic && !failure && isInUse();
    if (content && content !== main.firstChild && !wouldDisturb) replaceInPlace(main, content);
    if (!quietly || failure) content?.querySelector("[autofocus]")?.focus();
  }

  const leaveAfter = (change) => () => {
    if (!mayLeave()) return;
    change();
    show();
  };
  find("#language").onclick = leaveAfter(switchLanguage);
  find("#sign-out").onclick = leaveAfter(() => storeKey(null));
  find("#notice button").onclick = () => notify();
  addEventListener("keydown", (event) => main.firstChild?.onkey?.(event));
  addEventListener("hashchange", () => (mayLeave() ? show() : history.replaceState(null, "", shownHash || "#")));
  addEventListener("beforeunload", (event) => isDirty() && event.preventDefault());
  addEventListener("redraw", () => show(true));
  setInterval(() => main.firstChild?.live && !pending && !document.hidden && show(true, true), REFRESH_MS);
  show();
}
