// The collection under each order of similarity: where its documents lie, and its clusters.
import { outline } from "./documents.js";
import { bytesPart, remembered } from "./parts.js";

export const loadView = remembered(async (number) => {
  const coordinates = new Float32Array(await bytesPart(`coordinates-${number}`));
  const clusters = new Int32Array(await bytesPart(`clusters-${number}`));
  const described = outline.views[number];
  const { points, extent } = centred(coordinates);
  const members = described.clusterNames.map(() => []);
  clusters.forEach((cluster, position) => members[cluster]?.push(position));
  const clusterNames = described.clusterNames.map((name, cluster) => name || `Cluster ${cluster}`);
  const anchors = members.map((positions) => middleOf(positions, points));
  const rims = members.map((positions) => rimsOf(positions, points));
  return { ...described, number, coordinates, points, extent, clusters, clusterNames, anchors, rims };
});

export const clusterNameOf = (position, view) => view.clusterNames[view.clusters[position]] ?? "Unclustered";

/** Points around the origin, with y pointing down as on a screen, and the longer side of length 1. */
function centred(coordinates) {
  const [low, high] = [
    [Infinity, Infinity],
    [-Infinity, -Infinity],
  ];
  coordinates.forEach((value, i) => {
    low[i % 2] = Math.min(low[i % 2], value);
    high[i % 2] = Math.max(high[i % 2], value);
  });
  const sides = [high[0] - low[0], high[1] - low[1]];
  const longer = Math.max(...sides) || 1;
  return {
    points: coordinates.map((value, i) => ((value - (low[i % 2] + high[i % 2]) / 2) / longer) * (i % 2 ? -1 : 1)),
    extent: sides.map((side) => Math.max(side / longer, 0.1)),
  };
}

const sortedAlong = (axis, positions, points) => new Float32Array(positions.map((p) => points[2 * p + axis])).sort();

/** A cluster's top and bottom, not counting strays. */
function rimsOf(positions, points) {
  const heights = sortedAlong(1, positions, points);
  const strays = Math.floor(heights.length / 8);
  return [heights[strays], heights.at(-1 - strays)];
}

/** The member nearest to the median, which lies on the cluster even when that is curved or in pieces. */
function middleOf(positions, points) {
  const [x, y] = [0, 1].map((axis) => sortedAlong(axis, positions, points)[positions.length >> 1]);
  const away = (p) => (points[2 * p] - x) ** 2 + (points[2 * p + 1] - y) ** 2;
  return positions.reduce((best, p) => (away(p) < away(best) ? p : best), positions[0]);
}
