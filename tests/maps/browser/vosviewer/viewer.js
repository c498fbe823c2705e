// Shows the map.json that is served beside the page.
import { createElement } from "react";
import { createRoot } from "react-dom/client";
import { VOSviewerOnline } from "vosviewer-online";

fetch("map.json")
  .then((response) => response.json())
  .then((data) => createRoot(document.querySelector("main")).render(createElement(VOSviewerOnline, { data })));
