// Finding documents that hold every word of a query, in their title, text, id or columns.
import { blockOf, loadColumns, loadIds, loadTexts, outline, titles } from "./documents.js";
import { remembered } from "./parts.js";

const ACCENTS = /[\u0300-\u036f\u0591-\u05c7\u064b-\u0652\u00ad]/g; // with vowel points and the soft hyphen
const PLAIN_FORMS = { ss: "ß", l: "ł", o: "ø", d: "đð", h: "ħ", i: "ı", ae: "æ", oe: "œ", th: "þ", σ: "ς" };
const PLAIN_MARKS = { "'": "‘’‚ʼ′", '"': "“”„«»", "-": "‐‒–—−" };
const plainOf = new Map(
  Object.entries({ ...PLAIN_FORMS, ...PLAIN_MARKS }).flatMap(([plain, all]) => [...all].map((one) => [one, plain])),
);
const UNPLAIN = new RegExp(`[${[...plainOf.keys()].join("")}]`, "g");
const MOST_MARKS = 1000;

/** As it would be typed on any keyboard. A text folds as its characters do one by one. */
function folded(text) {
  if (!/[^\0-\x7f]/.test(text)) return text;
  const bare = text.normalize("NFKD").toLowerCase().replace(ACCENTS, "");
  return bare.replace(UNPLAIN, (character) => plainOf.get(character));
}

/** A pattern for each word, or "quoted phrase", that matches where a word begins: "art" finds artists but no party. */
export function patternsOf(query) {
  const phrases = (folded(query).match(/"[^"]*"?|[^\s"]+/g) ?? []).map((found) => found.replaceAll('"', "").trim());
  return phrases.filter(Boolean).map((phrase) => {
    const literal = phrase.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+");
    return new RegExp(/^\w/.test(phrase) ? `\\b${literal}` : literal, "i");
  });
}

/** A text in pieces, of which every second one is a match. */
export function splitAtMatches(text, patterns) {
  const origins = []; // for each place in the folded text, its place in the text
  let [plain, at] = ["", 0];
  for (const character of text) {
    plain += folded(character);
    while (origins.length < plain.length) origins.push(at);
    at += character.length;
  }
  const anyPattern = new RegExp(patterns.map((pattern) => pattern.source).join("|"), "gi");
  const cuts = [0];
  for (const { index, 0: match } of [...plain.matchAll(anyPattern)].slice(0, MOST_MARKS)) {
    let end = index + match.length;
    while (origins[end] === origins[end - 1]) end++; // a match may end within ß
    cuts.push(Math.max(origins[index], cuts.at(-1)), origins[end] ?? text.length);
  }
  return cuts.map((cut, number) => text.slice(cut, cuts[number + 1]));
}

const searchable = remembered(async (block) => {
  const [ids, columns, texts] = await Promise.all([loadIds(), loadColumns(), loadTexts(block)]);
  const first = block * outline.block;
  return titles.slice(first, first + outline.block).map((title, offset) => {
    const others = [ids, ...columns].map((values) => values[first + offset]);
    return [title, others.join("\n"), texts[offset] ?? ""].map(folded);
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
