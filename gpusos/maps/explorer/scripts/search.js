// Finding documents that hold every word of a query, in their title, text, id or columns.
import { blockOf, loadColumns, loadIds, loadTexts, outline, titles } from "./documents.js";
import { remembered } from "./parts.js";

const unaccented = (text) => (/[^\0-\x7f]/.test(text) ? text.normalize("NFD").replace(/[\u0300-\u036f]/g, "") : text);

/** A pattern for each word, or "quoted phrase", that matches where a word begins: "art" finds artists but no party. */
export function patternsOf(query) {
  const phrases = (unaccented(query).match(/"[^"]*"?|[^\s"]+/g) ?? []).map((found) => found.replaceAll('"', "").trim());
  return phrases.filter(Boolean).map((phrase) => {
    const literal = phrase.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+");
    return new RegExp(/^\w/.test(phrase) ? `\\b${literal}` : literal, "i");
  });
}

const searchable = remembered(async (block) => {
  const [ids, columns, texts] = await Promise.all([loadIds(), loadColumns(), loadTexts(block)]);
  const first = block * outline.block;
  return titles.slice(first, first + outline.block).map((title, offset) => {
    const others = [ids, ...columns].map((values) => values[first + offset]);
    return [title, others.join("\n"), texts[offset] ?? ""].map(unaccented);
  });
});

/** Positions, those that match by title alone first; or null once `isWanted` says no. */
export async function findMatches(patterns, isWanted) {
  const [byTitle, others] = [[], []];
  for (let block = 0; block <= blockOf(outline.count - 1); block++) {
    const records = await searchable(block);
    if (!isWanted()) return null;
    records.forEach((fields, offset) => {
      if (!patterns.every((pattern) => fields.some((field) => pattern.test(field)))) return;
      (patterns.every((pattern) => pattern.test(fields[0])) ? byTitle : others).push(block * outline.block + offset);
    });
  }
  return byTitle.concat(others);
}
