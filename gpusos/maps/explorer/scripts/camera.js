// Which part of the map is on the screen, and where each document is there. Screen units are CSS pixels.
import { outline } from "./documents.js";

const ZOOM_LIMITS = [0.5, 2000];
const MARGIN = 54;

export const camera = { x: 0, y: 0, zoom: 1, width: 1, height: 1, extent: [1, 1], points: null };

const followers = [];
export const onCameraMove = (follow) => followers.push(follow);

/** x and y of each document in turn. */
export const onScreen = new Float32Array(2 * outline.count);
export const placeOf = (position) => [onScreen[2 * position], onScreen[2 * position + 1]];
export const centre = () => [camera.width / 2, camera.height / 2];

export function isVisible(position) {
  const x = onScreen[2 * position];
  const y = onScreen[2 * position + 1];
  return x >= 0 && y >= 0 && x <= camera.width && y <= camera.height;
}

export function pixelsPerUnit(zoom = camera.zoom) {
  const inside = (side) => Math.max(side - 2 * Math.min(MARGIN, side / 12), 1);
  return zoom * Math.min(inside(camera.width) / camera.extent[0], inside(camera.height) / camera.extent[1]);
}

export function project() {
  const { x, y, points } = camera;
  const [middleX, middleY] = centre();
  const scale = pixelsPerUnit();
  for (let i = 0; i < points.length; i += 2) {
    onScreen[i] = (points[i] - x) * scale + middleX;
    onScreen[i + 1] = (points[i + 1] - y) * scale + middleY;
  }
}

export function moveCamera(changes) {
  Object.assign(camera, changes);
  for (const follow of followers) follow();
}

export function panBy(right, down) {
  moveCamera({ x: camera.x - right / pixelsPerUnit(), y: camera.y - down / pixelsPerUnit() });
}

/** Zooms, and keeps in place what is at [x, y]. */
export function zoomBy(factor, [x, y] = centre()) {
  const zoom = Math.min(Math.max(camera.zoom * factor, ZOOM_LIMITS[0]), ZOOM_LIMITS[1]);
  const shift = 1 / pixelsPerUnit() - 1 / pixelsPerUnit(zoom);
  moveCamera({ zoom, x: camera.x + (x - camera.width / 2) * shift, y: camera.y + (y - camera.height / 2) * shift });
}

export const showAll = () => moveCamera({ x: 0, y: 0, zoom: 1 });

export function bringIntoView(position) {
  if (!isVisible(position)) moveCamera({ x: camera.points[2 * position], y: camera.points[2 * position + 1] });
}
