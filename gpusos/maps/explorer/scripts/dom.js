// Making elements. Strings only ever become text nodes, so a document's markup stays text.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const quiet = (text, tag = "p") => element(tag, { className: "quiet" }, text);
export const setPressed = (button, pressed) => button.setAttribute("aria-pressed", pressed);
export const grouped = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
export const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1).trimEnd()}…` : text);

export function factTable(facts) {
  const cells = ([name, value]) => [element("dt", {}, name), element("dd", { dir: "auto" }, value)];
  return element("dl", {}, ...facts.flatMap(cells));
}
