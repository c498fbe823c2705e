// The map by keyboard. A cross in its middle stands in for the pointer.
import { clearSelection, closeDocument, openDocument, select } from "./actions.js";
import { centre, isVisible, panBy, project, showAll, zoomBy } from "./camera.js";
import { everyDocument } from "./documents.js";
import { byId } from "./dom.js";
import { nearestTo } from "./picking.js";
import { state, update } from "./state.js";

export const ZOOM_STEP = 1.5;

const MAP_KEYS = {
  arrowleft: (step) => panBy(step, 0),
  arrowright: (step) => panBy(-step, 0),
  arrowup: (step) => panBy(0, step),
  arrowdown: (step) => panBy(0, -step),
  "+": () => zoomBy(ZOOM_STEP),
  "=": () => zoomBy(ZOOM_STEP),
  "-": () => zoomBy(1 / ZOOM_STEP),
  0: showAll,
  enter: () => openDocument(nearestTo(centre(), Infinity)),
  s: () => select("in the region", everyDocument.filter(isVisible)),
};

const isShortcut = (event) => event.ctrlKey || event.metaKey || event.altKey;

export function startKeys() {
  const canvas = byId("map");

  function aim() {
    canvas.classList.add("steered");
    project(); // the next key may come before the next frame
    update({ hovered: nearestTo(centre(), Infinity) });
  }

  canvas.onkeydown = (event) => {
    const act = MAP_KEYS[event.key.toLowerCase()];
    if (!act || isShortcut(event)) return;
    event.preventDefault();
    act(event.shiftKey ? 8 : 48);
    aim();
  };
  canvas.onkeyup = (event) => event.key === "Tab" && aim();
  canvas.onblur = () => update({ hovered: null });
  canvas.addEventListener("pointerdown", () => canvas.classList.remove("steered"));

  addEventListener("keydown", (event) => {
    if (event.target === byId("search") || isShortcut(event)) return;
    if (event.key === "Escape") (state.opened ? closeDocument : clearSelection)();
    if (event.key === "/") {
      event.preventDefault();
      byId("search").focus();
    }
  });
}
