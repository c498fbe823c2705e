// What the page knows about each document. A document is its position.
import { bytesPart, jsonPart } from "./parts.js";

export const outline = await jsonPart("outline");
export const everyDocument = Array.from({ length: outline.count }, (_, position) => position);
export const titles = await jsonPart("titles");

export const blockOf = (position) => Math.floor(position / outline.block);
export const loadIds = () => jsonPart("ids");
export const loadColumn = (number) => jsonPart(`column-${number}`);
export const loadColumns = () => Promise.all(outline.columns.map((_, number) => loadColumn(number)));
export const loadTexts = async (block) => (outline.hasTexts ? jsonPart(`texts-${block}`) : []);

export async function textOf(position) {
  return (await loadTexts(blockOf(position)))[position % outline.block] ?? "";
}

/** A document's neighbours, best first, each with the terms and the other neighbours that the two share. */
export async function linksOf(position, view) {
  const [bytes, terms] = await Promise.all([bytesPart(`links-${view.number}-${blockOf(position)}`), jsonPart("terms")]);
  const width = 2 + view.termsEach + view.sharedEach;
  const first = (position % outline.block) * view.linksEach;
  const present = (found) => found >= 0;
  return Array.from({ length: view.linksEach }, (_, rank) => {
    const [neighbor, score, ...reasons] = new Int32Array(bytes).subarray((first + rank) * width).subarray(0, width);
    return {
      neighbor,
      score: score / outline.scoreUnits,
      terms: reasons
        .slice(0, view.termsEach)
        .filter(present)
        .map((term) => terms[term]),
      shared: reasons.slice(view.termsEach).filter(present),
    };
  }).filter((link) => present(link.neighbor));
}
