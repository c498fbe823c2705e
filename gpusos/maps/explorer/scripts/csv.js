// Documents as a CSV file, guarded against formulas as gpusos/io/writers.py guards its own.
import { isNumber } from "./colourings.js";
import { loadColumns, loadIds, outline, textOf, titles } from "./documents.js";
import { element, shortened } from "./dom.js";
import { clusterNameOf } from "./views.js";

const FORMULA = /^\s*[=+\-@]/;
const ACTIVE_FORMULA = /^\s*(=|[+\-@].*[(|!])/s; // without "=", it takes a call or a link to do anything
const LONGEST_CELL = 32000; // Excel spills what is beyond 32,767 characters into new, unguarded cells

function cell(value, formula = FORMULA) {
  const text = shortened(String(value), LONGEST_CELL);
  const inert = formula.test(text) && !isNumber(text) ? `'${text}` : text;
  return /["\r\n\t;,]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

async function csvLines(positions, view) {
  const [ids, columns] = await Promise.all([loadIds(), loadColumns()]);
  const coordinate = (at) => Number(view.coordinates[at].toPrecision(7));
  const fields = new Map([
    ["id", (p) => ids[p]],
    ["title", (p) => titles[p]],
    ["x", (p) => coordinate(2 * p)],
    ["y", (p) => coordinate(2 * p + 1)],
    ["cluster", (p) => view.clusters[p]],
    ["cluster_name", (p) => clusterNameOf(p, view)],
  ]);
  const unused = (name) => (fields.has(name) || name === "text" ? unused(`input_${name}`) : name);
  outline.columns.forEach((name, number) => fields.set(unused(name), (p) => columns[number][p]));

  const line = (id, ...others) => `${[cell(id, ACTIVE_FORMULA), ...others.map((value) => cell(value))].join(",")}\r\n`;
  const lines = [line(...fields.keys(), ...(outline.hasTexts ? ["text"] : []))];
  for (const position of positions) {
    const values = [...fields.values()].map((valueOf) => valueOf(position));
    lines.push(line(...values, ...(outline.hasTexts ? [await textOf(position)] : [])));
  }
  return lines;
}

export async function downloadCsv(positions, view) {
  // Without the byte order mark, Excel does not take the file for UTF-8.
  const file = new Blob(["\ufeff", ...(await csvLines(positions, view))], { type: "text/csv" });
  const href = URL.createObjectURL(file);
  element("a", { href, download: `${outline.name} selection.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
