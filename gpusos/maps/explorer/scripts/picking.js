// Finding documents by their place on the screen.
import { onScreen } from "./camera.js";
import { everyDocument } from "./documents.js";

/** The document nearest to [x, y], or null if none is within reach. */
export function nearestTo([x, y], reach, among = everyDocument) {
  let [nearest, least] = [null, reach * reach];
  for (const position of among) {
    const squared = (onScreen[2 * position] - x) ** 2 + (onScreen[2 * position + 1] - y) ** 2;
    if (squared < least) [nearest, least] = [position, squared];
  }
  return nearest;
}

/** The documents inside a polygon: those from which a ray to the left crosses it an odd number of times. */
export function enclosedBy(corners) {
  const [xs, ys] = [0, 1].map((axis) => Float32Array.from(corners, (corner) => corner[axis]));
  return everyDocument.filter((position) => {
    const x = onScreen[2 * position];
    const y = onScreen[2 * position + 1];
    let inside = false;
    for (let i = 0, j = xs.length - 1; i < xs.length; j = i++) {
      if (ys[i] > y !== ys[j] > y && x > xs[i] + ((y - ys[i]) * (xs[j] - xs[i])) / (ys[j] - ys[i])) inside = !inside;
    }
    return inside;
  });
}
