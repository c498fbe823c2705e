// The selected documents, or all of them.
import { everyDocument } from "./documents.js";
import { byId, quiet } from "./dom.js";
import { documentRow, pagedRows } from "./rows.js";
import { state, watch } from "./state.js";

function showList() {
  const positions = state.selection?.positions ?? everyDocument;
  const rows = pagedRows(positions, (position) => documentRow(position));
  byId("list").replaceChildren(...(positions.length ? rows : [quiet(`No documents ${state.selection.name}.`)]));
  byId("list").scrollTop = 0;
}

export const startList = () => watch(["colouring", "selection"], showList);
