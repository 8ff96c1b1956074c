// The workflow editor: JSON on one side and, as soon as the gateway accepts it, its picture on the other.

import { byWhom } from "./cells.js";
import { diagram } from "./diagram.js";
import { card, faint, fill, h } from "./elements.js";
import { call, once } from "./frame.js";
import { api, parseVerbatim } from "./json.js";
import { t } from "./words.js";
import { runner } from "./workflow_run.js";

const TYPING_MS = 250;
const STARTER = {
  name: "my-workflow",
  inputs: ["text"],
  steps: [
    { step_id: "first", capability: "summarize", input_map: { text: "$.text" } },
    { step_id: "second", capability: "translate", input_map: { text: "$.first.summary" } },
  ],
};

const pathOf = (name) => `v1/workflows/${encodeURIComponent(name)}`;
const hashOf = (name) => `#workflows/${encodeURIComponent(name)}`;
const unlessMissing = (error) => (error.status === 404 ? null : Promise.reject(error));
const ifUnchanged = (stored) => (stored ? { "If-Match": stored.etag } : { "If-None-Match": "*" });

async function read(response) {
  const { version, ...definition } = parseVerbatim(await response.text());
  return { version, text: JSON.stringify(definition, null, 2), etag: response.headers.get("ETag") };
}

const load = (name) => call(pathOf(name)).then(read, unlessMissing);

// The editor that a refused key or a new name took off the screen. It comes back with all that was typed.
let interrupted;

export async function workflows(_, name) {
  const [{ workflows: all }, stored] = await Promise.all([api("v1/workflows"), name ? load(name) : null]);
  const link = (chosen, label) => h("a", { href: hashOf(chosen), class: "tag", "aria-current": chosen === name && "page" }, label);
  const choices = h("div", { class: "row" }, all.map((saved) => link(saved.name, saved.name)), link("", t("new_workflow")));
  const editing = interrupted?.name === name ? interrupted : editor(name, stored);
  interrupted = null;
  return Object.assign(h("div", {}, choices, editing.node), { isDirty: editing.isDirty });
}

// `base` is the stored workflow that the text began as, or null for a new one.
function editor(name, base) {
  const text = h("textarea", { rows: 24, class: "code", spellcheck: "false", "aria-label": t("definition") });
  const [picture, verdict] = [h("div", { id: "picture" }), h("p", { id: "verdict", class: "warn", role: "status" })];
  const [status, conflict] = [h("span", { id: "saved", class: "faint" }), h("div", { id: "conflict" })];
  let clean = (text.value = base?.text ?? JSON.stringify({ ...STARTER, name: name || STARTER.name }, null, 2));
  const isDirty = () => text.value !== clean;

  const guarded = (handler) =>
    once(async () => {
      text.readOnly = true; // what is typed during a slow save would pass for saved
      try {
        await handler();
      } catch (error) {
        if ([401, 403].includes(error.status)) interrupted = { name, node, isDirty };
        throw error;
      } finally {
        text.readOnly = false;
      }
    });

  function describe() {
    fill(status, [base && t("version", base), (isDirty() || !base) && t("not_saved")].filter(Boolean).join(" · "));
    remove.hidden = !base;
  }

  async function check() {
    const checked = text.value;
    const outcome = await api("v1/workflow-checks", checked, "POST").catch((error) => ({ error }));
    if (checked !== text.value) return;
    fill(verdict, outcome.error?.message);
    picture.style.opacity = outcome.error ? 0.3 : 1;
    if (outcome.error) return;
    const { steps, inputs = [] } = JSON.parse(checked);
    fill(picture, diagram(steps, outcome.needs));
    run.suggest(inputs);
  }

  // The text is now that of a stored workflow, whose page this may not be.
  function adopt(storedName, stored) {
    [base, clean] = [stored, text.value];
    fill(conflict);
    describe();
    if (storedName === name || !node.isConnected) return;
    if (stored) interrupted = { name: (name = storedName), node, isDirty };
    location.hash = hashOf(storedName);
  }

  async function save(replacing) {
    const target = String(JSON.parse(text.value).name ?? "");
    const expected = replacing?.name === target ? replacing.stored : target === name ? base : null;
    try {
      adopt(target, await read(await call(pathOf(target), text.value, "PUT", ifUnchanged(expected))));
    } catch (error) {
      if (error.status !== 412) throw error;
      await showConflict(target);
      throw new Error(t("conflict", { name: target }));
    }
  }

  async function showConflict(target) {
    const history = new URLSearchParams({ subject: target, action: "save_workflow", limit: 1 });
    const [stored, { actions }] = await Promise.all([load(target), api(`v1/actions?${history}`)]);
    const takeTheirs = guarded(() => {
      text.value = stored.text;
      adopt(target, stored);
      return check();
    });
    const theirs = stored && h("pre", { class: "code scrolls" }, stored.text);
    const heading = [t(stored ? "stored_now" : "deleted_since", stored ?? {}), " ", stored && actions.map((last) => byWhom(last.operator, last.at))];
    const keepMine = h("button", { onclick: guarded(() => save({ name: target, stored })) }, t("keep_mine"));
    fill(conflict, h("p", { class: "warn" }, heading), h("div", { class: "row" }, keepMine, stored && h("button", { onclick: takeTheirs }, t("take_theirs"))), theirs);
    conflict.scrollIntoView({ block: "nearest" });
  }

  async function discard() {
    if (!confirm(t("really_delete", { name }))) return;
    await call(pathOf(name), undefined, "DELETE", ifUnchanged(base)).catch((error) => {
      if (error.status === 412) throw new Error(t("not_deleted", { name }));
      return unlessMissing(error);
    });
    adopt("", null);
  }

  let timer;
  text.oninput = () => {
    describe();
    clearTimeout(timer);
    timer = setTimeout(check, TYPING_MS);
  };
  const remove = h("button", { onclick: guarded(discard) }, t("delete"));
  const buttons = h("div", { class: "row" }, h("button", { class: "primary", onclick: guarded(() => save()) }, t("save")), remove, status);
  const run = runner(() => text.value, guarded);
  const node = h("div", { class: "columns" }, card(t("definition"), text, buttons, conflict), h("div", {}, run.node, card(t("steps"), verdict, picture)));
  describe();
  check();
  return { node, isDirty };
}
