// What the reader has chosen. Controls update it, and everything on the screen follows it.

export const state = {
  view: null,
  colouring: null,
  selection: null, // { name, positions, has, group, query }; everything else on the map is faded
  opened: null, // { position, links }
  hovered: null, // a position
  selecting: false, // whether a drag draws a region
  lasso: null, // the corners of the region being drawn
  panel: "legend",
  origin: null, // { panel, position } of the row from which the reader was entered
};

const watchers = [];

export function watch(keys, react) {
  watchers.push({ keys, react });
}

export function update(changes) {
  const changed = Object.keys(changes).filter((key) => changes[key] !== state[key]);
  Object.assign(state, changes);
  for (const { keys, react } of watchers) if (keys.some((key) => changed.includes(key))) react();
}
