// The package's own stepper page, in a frame. It is given each new graph, and keeps its place.

import { byId } from "./dom.js";
import { shapesOnly } from "./pictures.js";

const frame = byId("stepper");
const loaded = new Promise((resolve) => frame.addEventListener("load", resolve));
frame.src = "stepper.html";

export async function tell(chalkgrad, message) {
  await loaded;
  frame.contentWindow.postMessage({ ...message, chalkgrad }, "*");
}

export function showGraph({ root, picture, data }, place) {
  tell("load", { root, picture: shapesOnly(picture), data, ...place });
}

export function listen(kind, action) {
  addEventListener("message", ({ source, data }) => {
    if (source === frame.contentWindow && data?.chalkgrad === kind) action(data);
  });
}
