// The picture of a workflow.

import { h } from "./elements.js";
import { t } from "./words.js";

const BOX = { width: 170, height: 50, across: 200, down: 90 };

// Steps in one row run at the same time.
export function diagram(steps, needs) {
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
