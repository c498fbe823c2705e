// Where on the screen there are no dots.
import { camera, onScreen } from "./camera.js";
import { dotRadius } from "./dots.js";

const CELL = 3;

/** A function that counts the cells with a dot which a box touches, by a summed-area table. */
export function coverCounter() {
  // The grid moves with the map, or a name would jump about while the map is dragged.
  const [originX, originY] = [0, 1].map((axis) => (onScreen[axis] % CELL) - 2.5 * CELL);
  const [columns, rows] = [camera.width, camera.height].map((side) => Math.ceil(side / CELL) + 8);
  const columnOf = (x) => Math.floor((x - originX) / CELL) + 1;
  const rowOf = (y) => Math.floor((y - originY) / CELL) + 1;
  const sums = new Int32Array(columns * rows);
  for (let i = 0; i < onScreen.length; i += 2) {
    const column = columnOf(onScreen[i]);
    const row = rowOf(onScreen[i + 1]);
    if (column > 0 && row > 0 && column < columns && row < rows) sums[row * columns + column] = 1;
  }
  for (let row = 1; row < rows; row++) {
    for (let at = row * columns + 1; at < (row + 1) * columns; at++) {
      sums[at] += sums[at - 1] + sums[at - columns] - sums[at - columns - 1];
    }
  }
  const within = (index, count) => Math.min(Math.max(index, 0), count - 1);
  const sum = (column, row) => sums[within(row, rows) * columns + within(column, columns)];
  const reach = dotRadius() + 1;
  return ({ left, top, width, height }) => {
    const [first, last] = [columnOf(left - reach) - 1, columnOf(left + width + reach)];
    const [upper, lower] = [rowOf(top - reach) - 1, rowOf(top + height + reach)];
    return sum(last, lower) - sum(first, lower) - sum(last, upper) + sum(first, upper);
  };
}
