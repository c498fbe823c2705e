// What the reader can do, by pointer or by key.
import { bringIntoView } from "./camera.js";
import { byCluster, byColumn } from "./colourings.js";
import { linksOf, outline } from "./documents.js";
import { state, update } from "./state.js";
import { loadView } from "./views.js";

/** An action that first loads something, and is dropped if it is asked for again in the meantime. */
function latestOnly(load) {
  let calls = 0;
  return async (...given) => {
    const call = ++calls;
    const changes = await load(...given);
    if (call === calls) update(changes);
  };
}

export const showView = latestOnly(async (number) => {
  const view = await loadView(number);
  const position = state.opened?.position;
  const opened = state.opened && { position, links: await linksOf(position, view) };
  return { view, opened, colouring: typeof state.colouring?.column === "number" ? state.colouring : byCluster(view) };
});

/** By the column with this number, or by cluster for null. */
export const colourBy = latestOnly(async (column) => ({
  colouring: column === null ? byCluster(state.view) : await byColumn(column),
  panel: "legend",
}));

export const openDocument = latestOnly(async (position) => {
  bringIntoView(position);
  const origin = state.panel === "reader" ? state.origin : { panel: state.panel, position };
  return { opened: { position, links: await linksOf(position, state.view) }, panel: "reader", origin };
});

export function closeDocument() {
  if (state.opened) update({ opened: null, panel: state.panel === "reader" ? state.origin.panel : state.panel });
}

export function selectionOf(name, positions, source) {
  const has = new Uint8Array(outline.count);
  for (const position of positions) has[position] = 1;
  return { name, positions, has, ...source };
}

export function select(name, positions, { panel = "list", ...source } = {}) {
  update({ selection: selectionOf(name, positions, source), opened: null, selecting: false, panel });
}

export function clearSelection() {
  update({ selection: null, selecting: false, panel: state.opened ? "reader" : "legend" });
}
