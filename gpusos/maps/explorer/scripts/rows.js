// The rows that the panels are made of.
import { openDocument } from "./actions.js";
import { groupAt } from "./colourings.js";
import { titles } from "./documents.js";
import { element, shortened } from "./dom.js";
import { paintMark } from "./palette.js";
import { state, update } from "./state.js";

const PAGE_OF_ROWS = 100;

export function row(mark, name, figure, onclick) {
  const swatch = element("canvas", { className: "swatch", width: 24, height: 24 });
  paintMark(swatch.getContext("2d"), mark, 12, 12, 9.5);
  return element(
    "button",
    { className: "row", onclick },
    swatch,
    element("span", { className: "name", dir: "auto" }, shortened(name, 200)),
    figure && element("span", { className: "figure" }, figure),
  );
}

/** Makes a button open a document, and point it out on the map while it is hovered or has the focus. */
export function leadingTo(position, button) {
  button.dataset.position = position;
  button.onclick = () => openDocument(position);
  button.onpointerenter = button.onfocus = () => update({ hovered: position });
  button.onpointerleave = button.onblur = () => update({ hovered: null });
  return button;
}

export function documentRow(position, figure) {
  return leadingTo(position, row(groupAt(position, state.colouring).mark, titles[position], figure));
}

/** Fills a panel with `partsOf` each item, a page at a time. It keeps its length and its place, if it has rows. */
export function refill(panel, items, partsOf, ...after) {
  const [before, { scrollTop }] = [panel.querySelector("ul")?.childElementCount ?? 0, panel];
  const list = element("ul");
  const more = element("button", { onclick: () => grow(PAGE_OF_ROWS)[0].firstChild.focus() }, "Show more");
  function grow(count) {
    const shown = list.childElementCount;
    const added = items.slice(shown, shown + count).map((item) => element("li", {}, ...partsOf(item)));
    list.append(...added);
    more.hidden = list.childElementCount === items.length;
    return added;
  }
  grow(Math.max(before, PAGE_OF_ROWS));
  panel.replaceChildren(list, more, ...after);
  panel.scrollTop = scrollTop;
}
