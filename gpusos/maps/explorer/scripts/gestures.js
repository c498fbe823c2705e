// The map under a mouse, a pen or fingers.
import { closeDocument, openDocument, select } from "./actions.js";
import { panBy, zoomBy } from "./camera.js";
import { byId } from "./dom.js";
import { enclosedBy, nearestTo } from "./picking.js";
import { state, update, watch } from "./state.js";

const CLICK_SLACK = 5; // a press that moves less than this is a click

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const placeOfEvent = (event) => [event.offsetX, event.offsetY];

/** Selected documents come first, since they are drawn on top. */
function documentUnder(event) {
  const [place, reach] = [placeOfEvent(event), event.pointerType === "touch" ? 22 : 10];
  return (state.selection && nearestTo(place, reach, state.selection.positions)) ?? nearestTo(place, reach);
}

export function startGestures() {
  const canvas = byId("map");
  const pressed = new Map(); // where each pointer was last
  let [origin, dragged] = [null, false];

  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    origin = placeOfEvent(event);
    pressed.set(event.pointerId, origin);
    dragged = pressed.size > 1;
    update({ lasso: !dragged && (state.selecting || event.shiftKey) ? [origin] : null });
  };

  canvas.onpointermove = (event) => {
    const [last, place] = [pressed.get(event.pointerId), placeOfEvent(event)];
    if (!last) return update({ hovered: documentUnder(event) });
    dragged ||= distance(origin, place) > CLICK_SLACK;
    if (!dragged) return;
    pressed.set(event.pointerId, place);
    update({ hovered: null });
    const other = [...pressed.values()].find((held) => held !== place);
    if (state.lasso) update({ lasso: [...state.lasso, place] });
    else if (other) zoomBy(distance(other, place) / (distance(other, last) || 1), other);
    else panBy(place[0] - last[0], place[1] - last[1]);
  };

  canvas.onpointerup = (event) => {
    if (!pressed.delete(event.pointerId)) return;
    if (!dragged) {
      const position = documentUnder(event);
      if (position === null) closeDocument();
      else openDocument(position);
    } else if (state.lasso) select("in the region", enclosedBy(state.lasso));
    update({ lasso: null });
  };

  canvas.onpointercancel = (event) => {
    pressed.delete(event.pointerId);
    update({ lasso: null });
  };
  canvas.onpointerleave = () => update({ hovered: null });
  canvas.ondblclick = (event) => zoomBy(2, placeOfEvent(event));

  const onWheel = (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    // A pinch on a touchpad arrives as small steps with Ctrl held.
    zoomBy(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), placeOfEvent(event));
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });

  watch(["hovered", "selecting"], () => {
    canvas.classList.toggle("pointing", state.hovered !== null);
    canvas.classList.toggle("selecting", state.selecting);
  });
}
