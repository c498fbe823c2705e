// Drawing the map, at most once a frame, and the dots only when they have changed.
import { camera, moveCamera, onCameraMove, project } from "./camera.js";
import { byId } from "./dom.js";
import { stampDots } from "./dots.js";
import { placeLabels } from "./labels.js";
import { morphTo } from "./morph.js";
import { drawOverlay } from "./overlay.js";
import { state, watch } from "./state.js";
import { placeTip } from "./tip.js";

export function startScene() {
  const canvas = byId("map");
  const context = canvas.getContext("2d", { alpha: false });
  let [image, stale, requested] = [null, true, false];

  function draw() {
    requested = false;
    if (!state.view) return;
    const ratio = Math.min(devicePixelRatio, 2);
    const [width, height] = [camera.width, camera.height].map((side) => Math.max(Math.round(side * ratio), 1));
    if (image?.width !== width || image?.height !== height) {
      Object.assign(canvas, { width, height });
      [image, stale] = [new ImageData(width, height), true];
    }
    if (stale) {
      project();
      stampDots(image, ratio, state.colouring, state.selection);
      stale = false;
    }
    context.putImageData(image, 0, 0);
    context.setTransform(ratio, 0, 0, ratio, 0, 0);
    drawOverlay(context, state);
    placeLabels(state);
    placeTip(state);
    document.body.removeAttribute("aria-busy");
  }

  function redraw() {
    if (!requested) requestAnimationFrame(draw);
    requested = true;
  }

  function restamp() {
    stale = true;
    redraw();
  }

  onCameraMove(restamp);
  const measure = () => moveCamera({ width: canvas.clientWidth, height: canvas.clientHeight });
  measure();
  new ResizeObserver(measure).observe(canvas);
  watch(["view"], () => morphTo(state.view));
  watch(["colouring", "selection"], restamp);
  watch(["opened", "hovered", "lasso"], redraw);
}
