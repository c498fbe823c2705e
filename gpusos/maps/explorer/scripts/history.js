// The reader's steps in the browser's history, so that Back retraces them and a reload loses nothing.
import { selectionOf, showView } from "./actions.js";
import { camera, moveCamera, onCameraMove } from "./camera.js";
import { byCluster, byColumn } from "./colourings.js";
import { linksOf, outline } from "./documents.js";
import { state, update, watch } from "./state.js";
import { loadView } from "./views.js";

const REST_MILLISECONDS = 200; // browsers limit how often an entry may be written

function snapshot() {
  const { view, colouring, selection, opened, panel, origin } = state;
  return {
    edition: outline.edition,
    view: view.number,
    column: colouring.column,
    selection: selection && {
      name: selection.name,
      positions: selection.positions,
      query: selection.query,
      group: colouring.groups.indexOf(selection.group),
    },
    position: opened?.position ?? null,
    panel,
    origin,
    place: { x: camera.x, y: camera.y, zoom: camera.zoom },
  };
}

async function stateOf({ view: number, column, selection: chosen, position, panel, origin }) {
  const view = await loadView(number);
  const colouring = column === null ? byCluster(view) : await byColumn(column);
  const { name, positions, query, group } = chosen ?? {};
  const isHeld = name === state.selection?.name && `${positions}` === `${state.selection?.positions}`;
  const made = () => chosen && selectionOf(name, positions, { query, group: colouring.groups[group] });
  const opened = position === null ? null : { position, links: await linksOf(position, view) };
  return { view, colouring, selection: isHeld ? state.selection : made(), opened, panel, origin };
}

/** The file may have been written anew since the entry was made. */
const fits = (entry) =>
  entry?.edition === outline.edition && (entry.column === null || entry.column < outline.columns.length);

export async function startHistory() {
  let [last, timer, restoring] = [null, 0, null];

  async function restore(entry) {
    clearTimeout(timer);
    restoring = entry;
    const changes = await stateOf(entry);
    if (restoring !== entry) return;
    update(changes);
    moveCamera(entry.place);
    [last, restoring] = [{ ...state }, null];
  }

  /** Another document or selection is a step. Typing on in a search is not, and neither is any other change. */
  function record() {
    if (restoring) return;
    const isTyping = state.selection?.query && last.selection?.query;
    const selects = state.selection !== last.selection && !isTyping;
    const isStep = selects || state.opened?.position !== last.opened?.position;
    history[isStep ? "pushState" : "replaceState"](snapshot(), "");
    last = { ...state };
  }

  await (fits(history.state) ? restore(history.state) : showView(0));
  last = { ...state };
  record();
  watch(["view", "colouring", "selection", "opened", "panel"], record);
  onCameraMove(() => {
    clearTimeout(timer);
    timer = setTimeout(record, REST_MILLISECONDS);
  });
  addEventListener("popstate", (event) => fits(event.state) && restore(event.state));
}
