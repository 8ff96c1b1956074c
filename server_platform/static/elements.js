// Pages are built from nodes alone. A string is always text, and never markup.

const SVG = new Set(["svg", "line", "rect", "polyline", "circle", "text", "title"]);

export function h(tag, attributes = {}, ...children) {
  const node = SVG.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== false) node.setAttribute(name, value);
  }
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const number = (count) => count.toLocaleString("en");
export const faint = (...children) => h("span", { class: "faint" }, children);
export const request = (text) => h("span", { class: "request" }, text);
export const tags = (words) => words.map((word) => h("span", { class: "tag" }, word));
export const card = (title, ...children) => h("section", {}, title && h("h2", {}, title), children);

export function table(header, rows) {
  const line = (tag, cells) => h("tr", {}, cells.map((cell) => h(tag, {}, cell)));
  return h("table", {}, header && line("th", header), rows.map((cells) => line("td", cells)));
}

export function bar(share, mark) {
  const [filled, line] = [h("i"), h("b")];
  filled.style.width = percent(share);
  line.style.left = percent(mark ?? 0);
  return h("div", { class: "bar" }, filled, mark !== undefined && line);
}
