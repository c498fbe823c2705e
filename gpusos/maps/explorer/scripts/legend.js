// The key: each colour's name and size. Choosing one selects its documents.
import { clearSelection, select } from "./actions.js";
import { everyDocument, outline } from "./documents.js";
import { byId, grouped, quiet, setPressed } from "./dom.js";
import { refill, row } from "./rows.js";
import { state, watch } from "./state.js";
import { summaryView } from "./summary.js";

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
      const anew = byId("legend").querySelector(`[value="${number}"]`);
      anew?.focus();
      anew?.parentNode.scrollIntoView({ block: "nearest" });
    };
    const figure = `${selected ? `${grouped(selected[number])} of ` : ""}${grouped(sizes[number])}`;
    const button = Object.assign(row(group.mark, group.name, figure, toggle), { value: number });
    setPressed(button, chosen);
    return [button, chosen && group.summary && summaryView(group)];
  }

  const filled = [...sizes.keys()].filter((number) => sizes[number]);
  const hint =
    `Each dot is a ${outline.unit}, and similar ones lie together. ` +
    "Choose a dot to read it, or a row to select its group.";
  const naming = colouring.column === null && state.view.number === 0 ? outline.naming : "";
  refill(byId("legend"), filled, groupRow, quiet(`${hint} ${naming}`));
}

export const startLegend = () => watch(["colouring", "selection"], showLegend);
