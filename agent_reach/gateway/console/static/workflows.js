// The workflow editor: JSON on one side and, as soon as the gateway accepts it, its picture on the other.

import { card, faint, fill, h } from "./elements.js";
import { api, redraw, withErrorNotice } from "./frame.js";
import { t } from "./words.js";

const BOX = { width: 170, height: 50, across: 200, down: 90 };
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

export async function workflows(_, name) {
  const { workflows: stored } = await api("v1/workflows");
  const { version, ...current } = stored.find((saved) => saved.name === name) ?? STARTER;
  const text = h("textarea", { rows: 26, class: "code", spellcheck: "false", "aria-label": t("definition") }, JSON.stringify(current, null, 2));
  const [picture, verdict] = [h("div", { id: "picture" }), h("p", { id: "verdict", class: "warn", role: "status" })];
  const open = (chosen) => {
    const hash = `#workflows/${encodeURIComponent(chosen)}`;
    location.hash === hash ? redraw() : (location.hash = hash);
  };

  async function check() {
    const checked = text.value;
    const outcome = await (async () => api("v1/workflow-checks", JSON.parse(checked)))().catch((error) => ({ error }));
    if (checked !== text.value) return;
    fill(verdict, outcome.error?.message);
    if (outcome.needs) fill(picture, diagram(JSON.parse(checked).steps, outcome.needs));
    picture.style.opacity = outcome.error ? 0.3 : 1;
  }

  let timer;
  text.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(check, TYPING_MS);
  };
  const save = withErrorNotice(async () => {
    const definition = JSON.parse(text.value);
    const replacesAnother = stored.some((saved) => saved.name === definition.name && saved.name !== name);
    if (replacesAnother && !confirm(t("really_replace", definition))) return;
    open((await api(pathOf(definition.name ?? ""), definition, "PUT")).name);
  });
  const remove = withErrorNotice(async () => {
    if (!confirm(t("really_delete", { name }))) return;
    await api(pathOf(name), undefined, "DELETE");
    open("");
  });
  await check();
  const choices = stored.map((saved) => h("button", { "aria-pressed": saved.name === name && "true", onclick: () => open(saved.name) }, saved.name));
  const buttons = [h("button", { onclick: save }, t("save")), version && [h("button", { onclick: remove }, t("delete")), faint(t("version", { version }))]];
  return h(
    "div",
    {},
    h("div", { class: "row" }, choices, h("button", { onclick: () => open("") }, t("new_workflow"))),
    h("div", { class: "columns" }, card(t("definition"), text, h("div", { class: "row" }, buttons)), card(t("steps"), verdict, picture)),
  );
}

// Steps in one row run at the same time.
function diagram(steps, needs) {
  const depths = new Map();
  const depthOf = (id) => depths.get(id) ?? depths.set(id, Math.max(-1, ...needs[id].map(depthOf)) + 1).get(id);
  const rows = [];
  for (const step of steps) (rows[depthOf(step.step_id)] ??= []).push(step);
  const width = Math.max(2, ...rows.map((row) => row.length)) * BOX.across + 60;
  const places = new Map(
    rows.flatMap((row, y) => row.map((step, x) => [step.step_id, { x: width / 2 + (x - (row.length - 1) / 2) * BOX.across, y: y * BOX.down + 2 }])),
  );
  const arrow = (from, to) => {
    const line = (...points) => h("polyline", { class: "arrow", points: points.join(" ") });
    const [start, aside] = [from.y + BOX.height, from.x + BOX.across / 2];
    // One that skips a row goes between the boxes.
    const detour = to.y - from.y > BOX.down ? [[aside, start + 20], [aside, to.y - 28]] : [];
    return [line([from.x, start], ...detour, [to.x, to.y - 10], [to.x, to.y]), line([to.x - 4, to.y - 7], [to.x, to.y], [to.x + 4, to.y - 7])];
  };
  const box = ({ step_id: id, capability }) => {
    const { x, y } = places.get(id);
    const label = (words, down, kind) => h("text", { x, y: y + down, "text-anchor": "middle", class: kind }, words.length > 22 ? `${words.slice(0, 21)}…` : words);
    return [h("rect", { class: "step", x: x - BOX.width / 2, y, width: BOX.width, height: BOX.height, rx: 6 }), label(id, 21, "step-name"), label(capability, 39, false)];
  };
  const arrows = steps.map(({ step_id: id }) => needs[id].map((before) => arrow(places.get(before), places.get(id))));
  return h("svg", { viewBox: `0 0 ${width} ${rows.length * BOX.down - 30}`, role: "img", "aria-label": t("steps") }, arrows, steps.map(box));
}
