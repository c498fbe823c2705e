// Saying what went wrong, where the reader will see it.
import { byId } from "./dom.js";

function showFailure(error) {
  Object.assign(byId("notice"), { hidden: false, textContent: `This map cannot be shown: ${error.message}.` });
}

export const hideNotice = () => (byId("notice").hidden = true);

addEventListener("unhandledrejection", (event) => showFailure(event.reason));
addEventListener("error", (event) => event.error && showFailure(event.error));
