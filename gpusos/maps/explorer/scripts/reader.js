// The open document: its text, its columns, its neighbours and why they are its neighbours.
import { loadColumns, loadIds, outline, textOf, titles } from "./documents.js";
import { byId, element, quiet } from "./dom.js";
import { documentRow, leadingTo } from "./rows.js";
import { state, watch } from "./state.js";
import { clusterNameOf } from "./views.js";

const FACTS_IN_SIGHT = 4;
const MOST_MARKS = 1000;

/** Text and <mark> elements for what the search found. */
function highlighted(text) {
  const patterns = state.selection?.patterns;
  if (!patterns) return [text];
  const anyPattern = new RegExp(`(${patterns.map((pattern) => pattern.source).join("|")})`, "i");
  const pieces = text.split(anyPattern, 2 * MOST_MARKS);
  const rest = text.slice(pieces.join("").length);
  return [...pieces.map((piece, i) => (i % 2 ? element("mark", {}, piece) : piece)), rest];
}

function textView(text) {
  const body = element("p", { className: "text folded", dir: "auto" }, ...highlighted(text));
  const toggle = element("button", { className: "link" }, "Read all");
  toggle.onclick = () => (toggle.textContent = body.classList.toggle("folded") ? "Read all" : "Read less");
  return { body, toggle };
}

function fact([name, value]) {
  const isDoi = /^10\.\d{4,}\/\S+$/.test(value);
  const link = () => ({
    href: `https://doi.org/${encodeURIComponent(value).replaceAll("%2F", "/")}`,
    target: "_blank",
    rel: "noreferrer",
  });
  return [element("dt", {}, name), element("dd", {}, isDoi ? element("a", link(), value) : value)];
}

/** An export has dozens of columns, which would push the neighbours out of sight. */
function factsView(facts) {
  const table = (some) => element("dl", {}, ...some.flatMap(fact));
  if (facts.length <= FACTS_IN_SIGHT + 2) return [table(facts)];
  const summary = element("summary", {}, `${facts.length - FACTS_IN_SIGHT} more columns`);
  return [table(facts.slice(0, FACTS_IN_SIGHT)), element("details", {}, summary, table(facts.slice(FACTS_IN_SIGHT)))];
}

function reason(name, parts) {
  return parts.length > 0 && element("div", { className: "reason" }, quiet(name, "span"), element("div", {}, ...parts));
}

function neighborView({ neighbor, score, terms, shared }) {
  const sharedLink = (position) => leadingTo(position, element("button", { className: "link" }, titles[position]));
  return element(
    "li",
    { className: "neighbor" },
    documentRow(neighbor, score.toFixed(2)),
    reason("Both mention", terms.length ? [terms.join(", ")] : []),
    reason("Both resemble", shared.map(sharedLink)),
  );
}

async function showDocument() {
  const { opened, view } = state;
  const reader = byId("reader");
  if (!opened) return reader.replaceChildren();
  const { position, links } = opened;
  const [ids, columns, text] = await Promise.all([loadIds(), loadColumns(), textOf(position)]);
  if (opened !== state.opened) return;

  const title = titles[position];
  const { body, toggle } = textView((text.startsWith(title) ? text.slice(title.length) : text).trim());
  const facts = [
    ["cluster", clusterNameOf(position, view)],
    ...outline.columns.map((name, number) => [name, columns[number][position]]),
    ["id", ids[position]],
  ];
  // The button that led here is gone or hidden, and the focus must not fall back to the top of the page.
  const takesFocus = document.activeElement.matches("body, aside *");
  reader.replaceChildren(
    element("h2", { dir: "auto" }, ...highlighted(title)),
    body,
    toggle,
    ...factsView(facts.filter(([, value]) => value)),
    element("h3", {}, `Most similar, by ${view.name}`),
    links.length ? element("ol", {}, ...links.map(neighborView)) : quiet("No other document resembles this one."),
  );
  toggle.hidden = body.clientHeight === body.scrollHeight && !reader.hidden;
  reader.scrollTop = 0;
  if (takesFocus) reader.focus();
}

export const startReader = () => watch(["opened", "colouring", "selection"], showDocument);
