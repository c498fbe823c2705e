// The key: each colour's name and size. Choosing one selects its documents.
import { clearSelection, select } from "./actions.js";
import { everyDocument } from "./documents.js";
import { byId, grouped, quiet, setPressed } from "./dom.js";
import { pagedRows, row } from "./rows.js";
import { state, watch } from "./state.js";

function sizesAmong(positions, { groups, groupOf }) {
  const sizes = new Int32Array(groups.length);
  for (const position of positions) sizes[groupOf[position]]++;
  return sizes;
}

function showLegend() {
  const { colouring, selection } = state;
  const sizes = sizesAmong(everyDocument, colouring);
  const isOwnGroup = colouring.groups.includes(selection?.group);
  const selected = selection && !isOwnGroup ? sizesAmong(selection.positions, colouring) : null;

  function groupRow(number) {
    const group = colouring.groups[number];
    const chosen = selection?.group === group;
    const members = () => everyDocument.filter((position) => colouring.groupOf[position] === number);
    const toggle = () => {
      if (chosen) clearSelection();
      else select(`in “${group.name}”`, members(), { group, panel: "legend" });
      byId("legend").querySelector(`[value="${number}"]`)?.focus(); // this button has been made anew
    };
    const figure = `${selected ? `${grouped(selected[number])} of ` : ""}${grouped(sizes[number])}`;
    const button = Object.assign(row(group.mark, group.name, figure, toggle), { value: number });
    setPressed(button, chosen);
    return button;
  }

  const filled = [...sizes.keys()].filter((number) => sizes[number]);
  const hint =
    "Each dot is a document, and similar ones lie together. Choose a dot to read it, or a row to select its group.";
  byId("legend").replaceChildren(...pagedRows(filled, groupRow), quiet(hint));
}

export const startLegend = () => watch(["colouring", "selection"], showLegend);
