// A table that refreshes without moving anything that someone may be aiming at or reading.

import { fill, h } from "./elements.js";
import { t } from "./words.js";

// Longer than a person takes to hold back a click, once they see that its target has changed.
const SETTLING_MS = 600;

// `columns` maps each heading to a function from a row to its cell. `gone` gives what to show of a
// row that has left the list, for as long as it must stay in its place.
export function steadyTable({ columns, key, gone = (row) => row }, reload) {
  const names = Object.keys(columns);
  const body = h("tbody");
  const head = h("tr", {}, names.map((name) => h("th", { class: `column-${name}` }, t(name))));
  const node = h("table", { class: "steady" }, h("thead", {}, head), body);
  let shown = new Map();

  function newLine() {
    const cells = names.map(() => h("div", { class: "cell" }));
    const tr = h("tr", {}, cells.map((cell, index) => h("td", { "data-label": t(names[index]) }, cell)));
    return { tr, cells, drawn: [] };
  }

  // Only the cells that differ are replaced, so the others keep their focus and scroll position.
  function draw(line, row) {
    line.row = row;
    line.cells.forEach((cell, index) => {
      const content = h("div", {}, columns[names[index]](row, reload));
      if (line.drawn[index] === content.innerHTML) return;
      line.drawn[index] = content.innerHTML;
      settle(fill(cell, content));
    });
  }

  function updateInPlace(latest) {
    const cells = [...shown.values()].flatMap((line) => line.cells);
    const heights = cells.map((cell) => cell.style.height || `${contentHeight(cell.parentNode)}px`);
    cells.forEach((cell, index) => (cell.style.height = heights[index]));
    for (const [id, line] of shown) draw(line, latest.get(id) ?? gone(line.row));
  }

  function rearrange(latest) {
    const top = (line) => line.tr.getBoundingClientRect().top;
    const before = new Map([...shown.values()].map((line) => [line, top(line)]));
    for (const [id, line] of shown) if (!latest.has(id)) line.tr.remove();
    shown = new Map([...latest.keys()].map((id) => [id, shown.get(id) ?? newLine()]));
    [...shown].forEach(([id, line], index) => {
      for (const cell of line.cells) cell.style.height = "";
      draw(line, latest.get(id));
      if (body.children[index] !== line.tr) body.insertBefore(line.tr, body.children[index] ?? null);
    });
    node.hidden = !shown.size;
    const moved = [...shown.values()].filter((line) => top(line) !== before.get(line));
    for (const line of moved) line.cells.forEach(settle);
  }

  const hasSelection = () => !getSelection().isCollapsed && node.contains(getSelection().anchorNode);
  const isInUse = () => node.matches(":hover, :has(:focus-visible)") || hasSelection() || node.getBoundingClientRect().top < 0;

  // Returns the number of rows that are yet to come or go, since the table is in use.
  function update(rows, force = false) {
    const latest = new Map(rows.map((row) => [key(row), row]));
    if (!force && shown.size && isInUse()) updateInPlace(latest);
    else rearrange(latest);
    return new Set(latest.keys()).symmetricDifference(shown).size;
  }

  return { node, update };
}

function contentHeight(td) {
  const border = parseFloat(getComputedStyle(td).borderBottomWidth);
  return td.getBoundingClientRect().height - border;
}

// Buttons that have just appeared or moved take no click. A finger gives no warning by hovering.
function settle(cell) {
  if (!cell.querySelector("button.acts")) return;
  cell.inert = true;
  clearTimeout(cell.timer);
  cell.timer = setTimeout(() => (cell.inert = false), SETTLING_MS);
}
