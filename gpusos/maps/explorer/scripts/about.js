// What made the map, and a paragraph for a paper's methods.
import { outline } from "./documents.js";
import { byId, element, factTable } from "./dom.js";

function methodsView() {
  const paragraph = element("p", { id: "methods" }, outline.methods);
  const copy = element("button", {}, "Copy");
  copy.onclick = () => {
    getSelection().selectAllChildren(paragraph);
    if (document.execCommand("copy")) copy.textContent = "Copied"; // `navigator.clipboard` is not there over HTTP
  };
  return [element("h2", {}, "Methods"), paragraph, copy];
}

export function startAbout() {
  byId("about").append(...(outline.methods ? methodsView() : []), factTable(Object.entries(outline.facts)));
}
