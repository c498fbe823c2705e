// What is drawn over the dots: the open document with lines to its neighbours, the hovered one, and the lasso.
import { placeOf } from "./camera.js";
import { groupAt } from "./colourings.js";
import { dotRadius } from "./dots.js";
import { paintMark } from "./palette.js";

const INK = "#1d2330";

export function drawOverlay(context, { opened, hovered, lasso, colouring }) {
  const ring = (position, extra, lineWidth) => {
    const radius = Math.max(dotRadius(), 2.5) + extra;
    Object.assign(context, { strokeStyle: INK, fillStyle: "white", lineWidth });
    context.beginPath();
    context.arc(...placeOf(position), radius + 2, 0, 2 * Math.PI);
    context.fill();
    context.stroke();
    paintMark(context, groupAt(position, colouring).mark, ...placeOf(position), radius);
  };
  const trace = (places) => {
    context.beginPath();
    for (const place of places) context.lineTo(...place);
  };

  if (opened) {
    Object.assign(context, { strokeStyle: `${INK}88`, lineWidth: 1 });
    for (const { neighbor } of opened.links) {
      trace([placeOf(opened.position), placeOf(neighbor)]);
      context.stroke();
    }
    for (const { neighbor } of opened.links) ring(neighbor, 0, 1);
    ring(opened.position, 2.5, 2.5);
  }
  if (hovered !== null) ring(hovered, 1.5, 1.5);
  if (lasso) {
    Object.assign(context, { strokeStyle: INK, fillStyle: `${INK}14`, lineWidth: 1.5 });
    trace([...lasso, lasso[0]]);
    context.fill("evenodd");
    context.stroke();
  }
}
