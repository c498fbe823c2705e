// Marks that colour-blind readers can tell apart: Paul Tol's "muted" colours, four shapes, and viridis for numbers.
import { outline } from "./documents.js";

export const RAMP = ["#440154", "#46327e", "#365c8d", "#277f8e", "#1fa187", "#4ac16d", "#a0da39", "#ecd51b"];

// Paths of about equal area around the origin.
const SHAPES = [
  "M-1 0A1 1 0 0 0 1 0A1 1 0 0 0-1 0",
  "M0-1.35L1.25 .95H-1.25Z",
  "M-.88-.88H.88V.88H-.88Z",
  "M-.4-1.2H.4V-.4H1.2V.4H.4V1.2H-.4V.4H-1.2V-.4H-.4Z",
];
export const SHAPE_REACH = 1.35;

export const dot = (colour) => ({ colour, shape: SHAPES[0] });
export const MARKS = SHAPES.flatMap((shape) => outline.palette.map((colour) => ({ colour, shape })));
export const OTHER = dot("#8d93a0");
export const MISSING = dot("#c4c8d0");
export const FADED = dot("#e3e5ea");

export function paintMark(context, mark, x, y, radius) {
  context.save();
  context.translate(x, y);
  context.scale(radius, radius);
  context.fillStyle = mark.colour;
  context.fill(new Path2D(mark.shape));
  context.restore();
}
