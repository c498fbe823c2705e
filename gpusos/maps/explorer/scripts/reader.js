// The open document: its text, its columns, its neighbours and why they are its neighbours.
import { loadColumns, loadIds, outline, textOf, titles } from "./documents.js";
import { byId, element, factTable, quiet } from "./dom.js";
import { documentRow, leadingTo } from "./rows.js";
import { patternsOf, splitAtMatches } from "./search.js";
import { state, watch } from "./state.js";
import { clusterNameOf } from "./views.js";

const FACTS_IN_SIGHT = 5;
const FIRST_FACTS = ["authors", "journal", "year", "citations", "doi"];

/** Text and <mark> elements for what the search found. */
function highlighted(text) {
  const query = state.selection?.query;
  if (!query) return [text];
  return splitAtMatches(text, patternsOf(query)).map((piece, i) => (i % 2 ? element("mark", {}, piece) : piece));
}

function withoutTitle(text, title) {
  const repeats = text === title || (outline.textsRepeatTitles && text.startsWith(`${title} `));
  return (repeats ? text.slice(title.length) : text).trim();
}

function textView(text) {
  const body = element("p", { className: "text folded", dir: "auto" }, ...highlighted(text));
  const toggle = element("button", { className: "link" }, "Read all");
  toggle.onclick = () => (toggle.textContent = body.classList.toggle("folded") ? "Read all" : "Read less");
  return { body, toggle };
}

function linked([name, value]) {
  const isDoi = /^10\.\d{4,}\/\S+$/.test(value);
  const link = () => ({
    href: `https://doi.org/${encodeURIComponent(value).replaceAll("%2F", "/")}`,
    target: "_blank",
    rel: "noreferrer",
  });
  return [name, isDoi ? element("a", link(), value) : value];
}

/** An export has dozens of columns, which would push the neighbours out of sight. */
function factsView(facts) {
  const table = (some) => factTable(some.map(linked));
  if (facts.length <= FACTS_IN_SIGHT + 2) return [table(facts)];
  const summary = element("summary", {}, `${facts.length - FACTS_IN_SIGHT} more columns`);
  return [table(facts.slice(0, FACTS_IN_SIGHT)), element("details", {}, summary, table(facts.slice(FACTS_IN_SIGHT)))];
}

function reason(name, parts) {
  const content = element("div", { dir: "auto" }, ...parts);
  return parts.length > 0 && element("div", { className: "reason" }, quiet(name, "span"), content);
}

function neighborView({ neighbor, score, terms, shared }) {
  const sharedLink = (position) =>
    leadingTo(position, element("button", { className: "link", dir: "auto" }, titles[position]));
  return element(
    "li",
    { className: "neighbor" },
    documentRow(neighbor, score.toFixed(2)),
    reason("Both mention", terms.length ? [terms.join(", ")] : []),
    reason("Both resemble", shared.map(sharedLink)),
  );
}

let shownPosition = null;

async function showDocument() {
  const { opened, view } = state;
  const reader = byId("reader");
  if (!opened) {
    shownPosition = null;
    return reader.replaceChildren();
  }
  const { position, links } = opened;
  const [ids, columns, text] = await Promise.all([loadIds(), loadColumns(), textOf(position)]);
  if (opened !== state.opened) return;

  const title = titles[position];
  const { body, toggle } = textView(withoutTitle(text, title));
  const rank = ([name]) => FIRST_FACTS.indexOf(name.toLowerCase()) + 1 || FIRST_FACTS.length + 1;
  const facts = [
    ["cluster", clusterNameOf(position, view)],
    ...outline.columns.map((name, number) => [name, columns[number][position]]).sort((a, b) => rank(a) - rank(b)),
    ["id", ids[position]],
  ];
  // The button that led here is gone or hidden, and the focus must not fall back to the top of the page.
  const takesFocus = document.activeElement.matches("body, aside *");
  // Another order or colouring shows the same document anew, at the same place.
  const isSame = position === shownPosition;
  const { scrollTop } = reader;
  const [isUnfolded, isOpen] = [".text:not(.folded)", "details[open]"].map((part) => reader.querySelector(part));
  shownPosition = position;
  reader.replaceChildren(
    element("h2", { dir: "auto" }, ...highlighted(title)),
    body,
    toggle,
    ...factsView(facts.filter(([, value]) => value)),
    element("h3", {}, `Most similar, by ${view.name}`),
    links.length
      ? element("ol", {}, ...links.map(neighborView))
      : quiet(`No other ${outline.unit} resembles this one.`),
  );
  toggle.hidden = body.clientHeight === body.scrollHeight && !reader.hidden;
  if (isSame && isUnfolded) toggle.click();
  if (isSame && isOpen) reader.querySelector("details")?.toggleAttribute("open");
  reader.scrollTop = isSame ? scrollTop : 0;
  if (takesFocus) reader.focus();
}

export const startReader = () => watch(["opened", "colouring", "selection"], showDocument);
