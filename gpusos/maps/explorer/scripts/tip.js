// The title of the document under the pointer.
import { camera, isVisible, placeOf } from "./camera.js";
import { groupAt } from "./colourings.js";
import { titles } from "./documents.js";
import { byId, element, shortened } from "./dom.js";

export function placeTip({ hovered, colouring }) {
  const tip = byId("tip");
  tip.hidden = hovered === null || !isVisible(hovered);
  if (tip.hidden) return;
  tip.replaceChildren(shortened(titles[hovered], 240), element("small", {}, groupAt(hovered, colouring).name));
  const [x, y] = placeOf(hovered);
  const left = Math.max(Math.min(x + 12, camera.width - tip.offsetWidth - 4), 4);
  const top = y + 14 + tip.offsetHeight < camera.height ? y + 14 : y - 14 - tip.offsetHeight;
  tip.style.transform = `translate(${Math.round(left)}px, ${Math.round(top)}px)`;
}
