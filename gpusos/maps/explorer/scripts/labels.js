// Names on the map: of clusters, the largest first, and of documents once few are in view. None covers another,
// and none covers a dot where those can be told apart.
import { camera, isVisible, pixelsPerUnit, placeOf } from "./camera.js";
import { outline, titles } from "./documents.js";
import { byId, element, shortened } from "./dom.js";
import { dotRadius } from "./dots.js";
import { remembered } from "./parts.js";

const MOST_TITLES = 60;
const MOST_AVOIDED = 400; // dots in view; among more, a name lies over its cluster
const AREA_PER_NAME = 8000; // more names than this allows would hide the dots
const LINE_HEIGHT = 15;
const LABEL_GAP = 4;
const ruler = new OffscreenCanvas(1, 1).getContext("2d");

function label(kind, lines, font) {
  ruler.font = font = `${font}/${LINE_HEIGHT}px system-ui, sans-serif`;
  const width = Math.ceil(Math.max(...lines.map((line) => ruler.measureText(line).width))) + 8;
  const node = element("div", { className: `label ${kind}`, dir: "auto" }, lines.join("\n"));
  Object.assign(node.style, { font, width: `${width}px` });
  return { node, width, height: lines.length * LINE_HEIGHT };
}

/** On two lines if it is long, broken at the space nearest to its middle. */
function wrapped(name) {
  const text = shortened(name.replace(/\s+/g, " "), 48);
  const offCentre = (at) => Math.abs(at - text.length / 2);
  const [cut] = [...text.matchAll(/ /g)].map((space) => space.index).sort((a, b) => offCentre(a) - offCentre(b));
  return text.length > 16 && cut ? [text.slice(0, cut), text.slice(cut + 1)] : [text];
}

const clusterLabels = remembered((view) =>
  view.clusterNames.map((name) => label("cluster", wrapped(name), "600 12px")),
);
const titleLabel = remembered((p) => label("document", [shortened(titles[p].replace(/\s+/g, " "), 36)], "11px"));

function fewInView(most, selection) {
  const few = [];
  for (let position = 0; position < outline.count && few.length <= most; position++) {
    if (isVisible(position) && (!selection || selection.has[position])) few.push(position);
  }
  return few.length <= most ? few : [];
}

/** How far below its anchor a cluster's name may go, best first: clear of a cluster that it would hide. */
function dropsFor(view, cluster, height) {
  const anchorY = view.points[2 * view.anchors[cluster] + 1];
  const [top, bottom] = view.rims[cluster].map((rim) => (rim - anchorY) * pixelsPerUnit());
  const clearance = height / 2 + dotRadius() + LABEL_GAP + 2;
  const outside = [top - clearance, bottom + clearance];
  const inside = [0, -height - LABEL_GAP, height + LABEL_GAP];
  const farther = [1, 2, 3, 4, 5, 6, 7, 8].flatMap((step) => [outside[0] - 8 * step, outside[1] + 8 * step]);
  return [...(bottom - top < 1.5 * height ? [...outside, ...inside] : [...inside, ...outside]), ...farther];
}

function boxOf(node) {
  return { left: node.offsetLeft, top: node.offsetTop, width: node.offsetWidth, height: node.offsetHeight };
}

const overlap = (a, b) =>
  a.left < b.left + b.width + LABEL_GAP &&
  b.left < a.left + a.width + LABEL_GAP &&
  a.top < b.top + b.height + LABEL_GAP &&
  b.top < a.top + a.height + LABEL_GAP;

function boxAround(position) {
  const [x, y] = placeOf(position);
  const reach = Math.max(dotRadius() + 1 - LABEL_GAP, 1);
  return { position, left: x - reach, top: y - reach, width: 2 * reach, height: 2 * reach };
}

export function placeLabels({ view, selection, opened }) {
  const ringed = opened ? [opened.position, ...opened.links.map((link) => link.neighbor)] : [];
  const taken = [boxOf(byId("tools")), ...[...ringed, ...fewInView(MOST_AVOIDED)].map(boxAround)];
  const shown = new Set();

  // A label that was moved onto one of its `rivals` would seem to name that instead.
  function place({ node, width, height }, position, drops, rivals) {
    const [x, y] = placeOf(position);
    const left = Math.max(Math.min(x - width / 2, camera.width - width - 2), 2);
    for (const drop of drops) {
      const box = { left, top: y + drop - height / 2, width, height };
      if (box.top < 0 || box.top + height > camera.height || taken.some((other) => overlap(box, other))) continue;
      if (drop && rivals.some((rival) => rival.position !== position && overlap(box, rival))) continue;
      taken.push(box);
      shown.add(node);
      node.style.transform = `translate(${Math.round(left)}px, ${Math.round(box.top)}px)`;
      return;
    }
  }

  const mostNames = (camera.width * camera.height) / AREA_PER_NAME;
  const anchors = view.anchors.filter(isVisible).slice(0, mostNames).map(boxAround);
  for (const { position } of anchors) {
    const cluster = view.clusters[position];
    const name = clusterLabels(view)[cluster];
    place(name, position, dropsFor(view, cluster, name.height), anchors);
  }
  const beside = Math.max(dotRadius(), LABEL_GAP) + LINE_HEIGHT / 2 + 2;
  const dots = fewInView(MOST_TITLES, selection).map(boxAround);
  for (const { position } of dots) place(titleLabel(position), position, [beside, -beside], dots);

  const layer = byId("labels");
  for (const node of [...layer.children]) if (!shown.delete(node)) node.remove();
  layer.append(...shown);
}
