// Moving from one view to another slowly enough that the eye can follow a document.
import { camera, moveCamera, showAll } from "./camera.js";

const MORPH_MILLISECONDS = 600;
let morphFrame = 0;

export function morphTo({ points, extent }) {
  cancelAnimationFrame(morphFrame);
  showAll();
  const from = { ...camera };
  const atOnce = !from.points || matchMedia("(prefers-reduced-motion)").matches;
  const start = performance.now();
  const step = () => {
    const time = atOnce ? 1 : (performance.now() - start) / MORPH_MILLISECONDS;
    if (time >= 1) return moveCamera({ points, extent });
    const eased = time * time * (3 - 2 * time);
    const between = (old, next) => old.map((value, i) => value + (next[i] - value) * eased);
    moveCamera({ points: between(from.points, points), extent: between(from.extent, extent) });
    morphFrame = requestAnimationFrame(step);
  };
  step();
}
