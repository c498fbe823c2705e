// The header's search box, colour menu and order switch, and the buttons on the map.
import { clearSelection, colourBy, select, showView } from "./actions.js";
import { showAll, zoomBy } from "./camera.js";
import { outline } from "./documents.js";
import { byId, counted, element, setPressed } from "./dom.js";
import { ZOOM_STEP } from "./keys.js";
import { showStatus } from "./panel.js";
import { pause } from "./parts.js";
import { findMatches, patternsOf } from "./search.js";
import { state, update, watch } from "./state.js";

const TYPING_MILLISECONDS = 150;
const ORDER_HINTS = {
  "first order": "Documents are similar if they hold the same things",
  "second order": "Documents are similar if they resemble the same other documents",
};

function startSearch() {
  const box = byId("search");
  let searching = null;
  async function search(query) {
    const isWanted = () => box.value === query;
    await pause(TYPING_MILLISECONDS);
    if (!isWanted()) return;
    const patterns = patternsOf(query);
    if (!patterns.length) {
      if (state.selection?.query) clearSelection();
      return showStatus();
    }
    byId("status").textContent = "Searching…";
    const positions = await findMatches(patterns, isWanted);
    if (positions) select(`with “${query.trim()}”`, positions, { query });
  }
  box.oninput = () => (searching = search(box.value));
  box.onkeydown = async (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault(); // or the same key would go on to open the row that takes the focus
    await searching;
    if (document.activeElement !== box) return;
    update({ panel: "list" });
    byId("list").querySelector(".row")?.focus();
  };
  watch(["selection"], () => {
    const query = state.selection?.query ?? "";
    if (box.value !== query && (query || patternsOf(box.value).length)) box.value = query;
  });
}

function startColourMenu() {
  const menu = byId("colouring");
  menu.append(...["cluster", ...outline.columns].map((name) => element("option", {}, name)));
  menu.onchange = () => colourBy(menu.selectedIndex ? menu.selectedIndex - 1 : null);
  watch(["colouring"], () => (menu.selectedIndex = (state.colouring.column ?? -1) + 1));
}

function startOrderSwitch() {
  const buttons = outline.views.map(({ name }, number) =>
    element("button", { title: ORDER_HINTS[name] ?? "", onclick: () => showView(number) }, name),
  );
  byId("orders").append(...buttons.toSorted((a, b) => a.textContent.localeCompare(b.textContent)));
  byId("orders").hidden = buttons.length < 2;
  watch(["view"], () => buttons.forEach((button, number) => setPressed(button, number === state.view.number)));
}

export function startControls() {
  byId("count").textContent = counted(outline.count, outline.unit);
  startSearch();
  startColourMenu();
  startOrderSwitch();
  byId("zoom-in").onclick = () => zoomBy(ZOOM_STEP);
  byId("zoom-out").onclick = () => zoomBy(1 / ZOOM_STEP);
  byId("zoom-all").onclick = showAll;
  byId("lasso").onclick = () => update({ selecting: !state.selecting });
  watch(["selecting"], () => setPressed(byId("lasso"), state.selecting));
}
