// The explorer. Controls call actions.js, which changes state.js, which the scene and the panels watch.
import { hideNotice } from "./notice.js";
import { startAbout } from "./about.js";
import { startControls } from "./controls.js";
import { startGestures } from "./gestures.js";
import { startHistory } from "./history.js";
import { startKeys } from "./keys.js";
import { startLegend } from "./legend.js";
import { startList } from "./list.js";
import { startPanel } from "./panel.js";
import { startReader } from "./reader.js";
import { startScene } from "./scene.js";

startScene();
startGestures();
startKeys();
startControls();
startPanel();
startLegend();
startList();
startReader();
startAbout();
await startHistory();
hideNotice();
