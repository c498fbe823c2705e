// Names on the map: of the largest clusters, and of documents once few are in view. None covers another,
// and a name covers dots only in a crowd that leaves it no room nearby.
import { camera, isVisible, placeOf } from "./camera.js";
import { outline, titles } from "./documents.js";
import { byId, element, shortened } from "./dom.js";
import { dotRadius } from "./dots.js";
import { remembered } from "./parts.js";
import { coverCounter } from "./room.js";

const MOST_TITLES = 60;
const FEWEST_IN_A_CROWD = 400; // dots in view
const AREA_PER_NAME = 8000; // more names than this allows would hide the dots
const LINE_HEIGHT = 15;
const LINE_LENGTH = 22; // characters
const LABEL_GAP = 4;
const DIRECTIONS = Array.from({ length: 16 }, (_, turn) => [Math.sin, Math.cos].map((f) => f((turn * Math.PI) / 8)));
const STEPS = 12;
const ELBOW_ROOM = 30; // a name goes this much farther to keep so far from the middle of another cluster
const ruler = new OffscreenCanvas(1, 1).getContext("2d");

function label(kind, lines, font) {
  ruler.font = font = `${font}/${LINE_HEIGHT}px system-ui, sans-serif`;
  const width = Math.ceil(Math.max(...lines.map((line) => ruler.measureText(line).width))) + 8;
  const node = element("div", { className: `label ${kind}`, dir: "auto" }, lines.join("\n"));
  Object.assign(node.style, { font, width: `${width}px` });
  return { node, width, height: lines.length * LINE_HEIGHT };
}

/** As many of a name's terms as two lines hold. A name of one long term is broken between its words. */
function wrapped(name) {
  const hasTerms = name.includes(", ");
  const lines = [];
  for (const part of name.replace(/\s+/g, " ").split(hasTerms ? /(?<=,) / : " ")) {
    if (lines.length && `${lines.at(-1)} ${part}`.length <= LINE_LENGTH) lines.push(`${lines.pop()} ${part}`);
    else lines.push(part);
  }
  if (lines.length > 2) lines[1] = hasTerms ? lines[1].slice(0, -1) : lines.slice(1).join(" ");
  return lines.slice(0, 2).map((line) => shortened(line, 30));
}

const clusterLabels = remembered((view) =>
  view.clusterNames.map((name) => label("cluster", wrapped(name), "600 12px")),
);
const titleLabel = remembered((p) => label("document", [shortened(titles[p].replace(/\s+/g, " "), 36)], "11px"));

/** The documents in view; null if they are more than `most`. */
function fewInView(most, selection) {
  const few = [];
  for (let position = 0; position < outline.count && few.length <= most; position++) {
    if (isVisible(position) && (!selection || selection.has[position])) few.push(position);
  }
  return few.length <= most ? few : null;
}

function boxOf(node) {
  return { left: node.offsetLeft, top: node.offsetTop, width: node.offsetWidth, height: node.offsetHeight };
}

const overlap = (a, b) =>
  a.left < b.left + b.width + LABEL_GAP &&
  b.left < a.left + a.width + LABEL_GAP &&
  a.top < b.top + b.height + LABEL_GAP &&
  b.top < a.top + a.height + LABEL_GAP;

function boxAround(position, reach) {
  const [x, y] = placeOf(position);
  return { left: x - reach, top: y - reach, width: 2 * reach, height: 2 * reach };
}

/** A label's box at a distance from a document, moved sideways if it would leave the map. */
function boxBeside({ width, height }, position, [right, down], distance) {
  const [x, y] = placeOf(position);
  const longer = Math.max(Math.abs(right), Math.abs(down)) || 1;
  const left = x + right * distance + ((right / longer - 1) * width) / 2;
  const top = y + down * distance + ((down / longer - 1) * height) / 2;
  return { left: Math.max(Math.min(left, camera.width - width - 2), 2), top, width, height, distance };
}

/** Places for a cluster's name. Farther than these, it would seem to name something else. */
function boxesNear(name, [middle, halfwayOut]) {
  const [[x, y], [outX, outY]] = [placeOf(middle), placeOf(halfwayOut)];
  const farthest = 2.4 * Math.hypot(x - outX, y - outY) + ELBOW_ROOM;
  const distances = Array.from({ length: STEPS }, (_, step) => (farthest * (step + 1)) / STEPS);
  return distances.flatMap((distance) => DIRECTIONS.map((way) => boxBeside(name, middle, way, distance)));
}

export function placeLabels({ view, colouring, selection, opened }) {
  const ringed = opened ? [opened.position, ...opened.links.map((link) => link.neighbor)] : [];
  const taken = [boxOf(byId("tools")), ...ringed.map((position) => boxAround(position, 4))];
  const [covered, shown] = [coverCounter(), new Set()];
  const fits = (box) =>
    box.top >= 0 && box.top + box.height <= camera.height && !taken.some((other) => overlap(box, other));
  const isClear = (box) => !covered(box) && fits(box);

  function show({ node }, box) {
    if (!box) return;
    taken.push(box);
    shown.add(node);
    node.style.transform = `translate(${Math.round(box.left)}px, ${Math.round(box.top)}px)`;
  }

  const isCrowded = !fewInView(FEWEST_IN_A_CROWD);
  const mostNames = (camera.width * camera.height) / AREA_PER_NAME;
  const spans = view.spans.filter(([middle]) => isVisible(middle)).slice(0, mostNames);
  const middles = spans.map(([middle]) => boxAround(middle, ELBOW_ROOM));
  for (const [own, span] of spans.entries()) {
    const cluster = view.clusters[span[0]];
    const name = clusterLabels(view)[cluster];
    const [x, y] = placeOf(span[0]);
    const cost = (box) =>
      box.distance +
      Math.hypot(box.left + box.width / 2 - x, box.top + box.height / 2 - y) / 3 +
      ELBOW_ROOM * middles.some((middle, other) => other !== own && overlap(box, middle));
    const [nearest] = boxesNear(name, span).filter(isClear).sort((a, b) => cost(a) - cost(b));
    const overDots = isCrowded ? [0, -1, 1].map((down) => boxBeside(name, span[0], [0, down], LINE_HEIGHT)) : [];
    show(name, nearest ?? overDots.find(fits));
    const hue = `color-mix(in srgb, ${view.clusterColours[cluster]} 55%, black)`;
    name.node.style.color = colouring.column === null ? hue : "";
  }
  for (const position of fewInView(MOST_TITLES, selection) ?? []) {
    const title = titleLabel(position);
    const boxes = [1, -1].map((down) => boxBeside(title, position, [0, down], dotRadius() + 5));
    show(title, boxes.find(isCrowded ? fits : isClear));
  }

  const layer = byId("labels");
  for (const node of [...layer.children]) if (!shown.delete(node)) node.remove();
  layer.append(...shown);
}
