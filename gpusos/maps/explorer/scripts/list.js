// The selected documents, or all of them.
import { everyDocument, outline } from "./documents.js";
import { byId, quiet } from "./dom.js";
import { documentRow, refill } from "./rows.js";
import { state, watch } from "./state.js";

let listed = null;

function showList() {
  const positions = state.selection?.positions ?? everyDocument;
  if (positions !== listed) Object.assign(byId("list"), { textContent: "", scrollTop: 0 });
  listed = positions;
  if (positions.length) refill(byId("list"), positions, (position) => [documentRow(position)]);
  else byId("list").replaceChildren(quiet(`No ${outline.unit}s ${state.selection.name}.`));
}

export const startList = () => watch(["colouring", "selection"], showList);
