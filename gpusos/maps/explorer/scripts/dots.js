// Stamping the documents into an image. A canvas call for each is far too slow for 100,000 of them.
import { camera, onScreen, pixelsPerUnit } from "./camera.js";
import { everyDocument, outline } from "./documents.js";
import { FADED, SHAPE_REACH, paintMark } from "./palette.js";
import { remembered } from "./parts.js";

const OPACITY = 0.85;
const WHITE = 0xffffffff;

// Files are often sorted by a column, whose last value would then cover the others.
const stampingOrder = Int32Array.from(everyDocument);
for (let i = outline.count - 1, seed = 1; i > 0; i--) {
  seed = (seed * 48271) % 2147483647;
  const other = seed % (i + 1);
  [stampingOrder[i], stampingOrder[other]] = [stampingOrder[other], stampingOrder[i]];
}

/** In CSS pixels: smaller in a crowd, and larger as the reader zooms in. */
export function dotRadius(count = outline.count) {
  const spacing = pixelsPerUnit(1) / Math.sqrt(count);
  return Math.min(Math.max(0.62 * Math.sqrt(spacing), 0.9) * camera.zoom ** 0.35, 6);
}

const scratch = new OffscreenCanvas(64, 64).getContext("2d", { willReadFrequently: true });

/** The pixels that a mark covers, as offsets from its middle, with how much it covers each, out of 256. */
const stampFor = remembered((key) => {
  const [colour, shape, radius] = JSON.parse(key);
  const reach = Math.ceil(radius * SHAPE_REACH);
  const side = 2 * reach + 1;
  scratch.clearRect(0, 0, side, side);
  paintMark(scratch, { colour, shape }, side / 2, side / 2, radius);
  const { data } = scratch.getImageData(0, 0, side, side);
  const cells = [];
  for (let i = 0; i < side * side; i++) {
    const cover = Math.round(data[4 * i + 3] * OPACITY);
    if (cover > 8) cells.push((i % side) - reach, Math.floor(i / side) - reach, cover);
  }
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return { cells: Int32Array.from(cells), reach, redBlue: red | (blue << 16), green: green << 8 };
});

export function stampDots(image, ratio, { groups, groupOf }, selection) {
  const pixels = new Uint32Array(image.data.buffer).fill(WHITE);
  const sized = ({ colour, shape }, radius) =>
    stampFor(JSON.stringify([colour, shape, Math.round(radius * ratio * 8) / 8]));
  const stampAll = (wanted, stampOf) => {
    for (let i = 0; i < stampingOrder.length; i++) {
      const p = stampingOrder[i];
      if (selection && selection.has[p] !== wanted) continue;
      stamp(pixels, image.width, image.height, onScreen[2 * p] * ratio, onScreen[2 * p + 1] * ratio, stampOf(p));
    }
  };
  if (selection) {
    const faded = sized(FADED, dotRadius());
    stampAll(0, () => faded);
  }
  // A few matches among many documents must be larger to be seen at all.
  const radius = selection ? Math.min(dotRadius(selection.positions.length), dotRadius() + 1.25) : dotRadius();
  const stamps = groups.map(({ mark }) => sized(mark, radius));
  stampAll(1, (p) => stamps[groupOf[p]]);
}

function stamp(pixels, width, height, exactX, exactY, { cells, reach, redBlue, green }) {
  if (exactX < -reach || exactY < -reach || exactX > width + reach || exactY > height + reach) return;
  for (let i = 0; i < cells.length; i += 3) {
    const x = (exactX | 0) + cells[i];
    const y = (exactY | 0) + cells[i + 1];
    if (x < 0 || y < 0 || x >= width || y >= height) continue;
    const cover = cells[i + 2];
    const under = pixels[y * width + x];
    // Red and blue lie a byte apart, so one multiplication blends both.
    const outer = (Math.imul(under & 0xff00ff, 256 - cover) + Math.imul(redBlue, cover)) >>> 8;
    const middle = ((under & 0xff00) * (256 - cover) + green * cover) >>> 8;
    pixels[y * width + x] = 0xff000000 | (outer & 0xff00ff) | (middle & 0xff00);
  }
}
