// Ways to colour the map. A colouring has `groups`, each with a name and a mark, and `groupOf` each document.
import { loadColumn } from "./documents.js";
import { MARKS, MISSING, OTHER, RAMP, dot } from "./palette.js";
import { remembered } from "./parts.js";

const NO_VALUE = { name: "No value", mark: MISSING };
const isMissing = (value) => /^(\s*|nan)$/i.test(value);
export const isNumber = (value) => /^-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(value);

export const byCluster = remembered((view) => {
  const groups = view.clusterNames.map((name, cluster) => ({
    name,
    mark: dot(view.clusterColours[cluster]),
    summary: view.summaries[cluster],
  }));
  return {
    column: null,
    groups: [...groups, { name: "Unclustered", mark: MISSING }],
    groupOf: view.clusters.map((cluster) => (cluster < 0 ? groups.length : cluster)),
  };
});

export const byColumn = remembered(async (number) => {
  const values = await loadColumn(number);
  const counts = new Map();
  for (const value of values) if (!isMissing(value)) counts.set(value, (counts.get(value) ?? 0) + 1);
  const { groups, find } = ([...counts.keys()].every(isNumber) ? ranges : categories)(counts);
  return {
    column: number,
    groups: [...groups, NO_VALUE],
    groupOf: Int32Array.from(values, (value) => (counts.has(value) ? find(value) : groups.length)),
  };
});

function categories(counts) {
  const commonest = [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a)).slice(0, MARKS.length);
  const ranks = new Map(commonest.map((value, rank) => [value, rank]));
  return {
    groups: [...commonest.map((name, rank) => ({ name, mark: MARKS[rank] })), { name: "Other values", mark: OTHER }],
    find: (value) => ranks.get(value) ?? commonest.length,
  };
}

/** Ranges with about equally many documents, so that a few extreme values do not use up the ramp. */
function ranges(counts) {
  const values = [...counts.keys()].sort((a, b) => a - b);
  const spans = [];
  const spanOf = new Map();
  let left = values.reduce((sum, value) => sum + counts.get(value), 0);
  let room = 0;
  for (const value of values) {
    if (room <= 0 || values.length <= RAMP.length) {
      room = left / (RAMP.length - spans.length);
      spans.push({ low: value });
    }
    spans.at(-1).high = value;
    spanOf.set(value, spans.length - 1);
    room -= counts.get(value);
    left -= counts.get(value);
  }
  const brief = (value) => (/\.\d{4}/.test(value) ? String(Number(Number(value).toPrecision(4))) : value);
  const groups = spans.map(({ low, high }, step) => ({
    name: low === high ? brief(low) : `${brief(low)} to ${brief(high)}`,
    mark: dot(RAMP[Math.round((step * (RAMP.length - 1)) / Math.max(spans.length - 1, 1))]),
  }));
  return { groups, find: (value) => spanOf.get(value) };
}

export const groupAt = (position, colouring) => colouring.groups[colouring.groupOf[position]];
