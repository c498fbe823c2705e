// The collection under each order of similarity: where its documents lie, and its clusters.
import { outline } from "./documents.js";
import { bytesPart, jsonPart, remembered } from "./parts.js";

export const loadView = remembered(async (number) => {
  const coordinates = new Float32Array(await bytesPart(`coordinates-${number}`));
  const clusters = new Int32Array(await bytesPart(`clusters-${number}`));
  const described = outline.views[number];
  const { points, extent } = centred(coordinates);
  const clusterNames = described.clusterNames.map((name, cluster) => name || `Cluster ${cluster}`);
  const summaries = await jsonPart(`summaries-${number}`);
  return { ...described, number, coordinates, points, extent, clusters, clusterNames, summaries };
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
  const sides = [0, 1].map((axis) => Math.max(high[axis] - low[axis], outline.leastExtent));
  const longer = Math.max(...sides);
  return {
    points: coordinates.map((value, i) => ((value - (low[i % 2] + high[i % 2]) / 2) / longer) * (i % 2 ? -1 : 1)),
    extent: sides.map((side) => Math.max(side / longer, 0.1)),
  };
}
