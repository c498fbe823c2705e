// The side panel's tabs, and its footer, which says what is selected and downloads it.
import { clearSelection } from "./actions.js";
import { downloadCsv } from "./csv.js";
import { everyDocument, outline } from "./documents.js";
import { byId, counted, setPressed, shortened } from "./dom.js";
import { state, update, watch } from "./state.js";

const tabs = document.querySelectorAll("[data-panel]");
let leftRow = null; // the row that led to the reader, which gets the focus back

function showTab() {
  const wasReading = !byId("reader").hidden && document.activeElement.matches("body, #reader, #reader *");
  for (const tab of tabs) {
    const { panel } = tab.dataset;
    setPressed(tab, panel === state.panel);
    tab.disabled = panel === "reader" && !state.opened;
    byId(panel).hidden = panel !== state.panel;
  }
  if (wasReading && !state.opened) byId(state.panel).querySelector(`[data-position="${leftRow?.position}"]`)?.focus();
  leftRow = state.origin;
}

export function showStatus() {
  const { selection } = state;
  const count = selection?.positions.length ?? outline.count;
  byId("status").textContent = selection
    ? shortened(`${counted(count, outline.unit)} ${selection.name}`, 60)
    : `All ${outline.unit}s`;
  byId("clear").hidden = !selection;
  byId("download").disabled = count === 0;
}

export function startPanel() {
  for (const tab of tabs) tab.onclick = () => update({ panel: tab.dataset.panel });
  byId("expand").onclick = ({ target }) => setPressed(target, target.getAttribute("aria-pressed") === "false");
  byId("clear").onclick = clearSelection;
  byId("download").onclick = () => downloadCsv(state.selection?.positions ?? everyDocument, state.view);
  watch(["panel", "opened"], showTab);
  watch(["selection"], showStatus);
  showTab();
  showStatus();
}
