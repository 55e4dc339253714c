// Check: a student's Value class, and the tutor's report on it.

import { state, update } from "./address.js";
import { byId, element, sayError } from "./dom.js";
import { Editor } from "./editor.js";
import { call } from "./python.js";

const PAUSE = 800; // milliseconds without typing, after which the class is examined

const editor = new Editor(byId("engine"), "Your Value class", { onType, onRun: run });
let opened = false;
let timer;

export function restore() {
  opened = false;
  editor.text = state.engine;
}

export function open() {
  if (!opened) run();
  opened = true;
}

function onType() {
  update({ engine: editor.text });
  clearTimeout(timer);
  timer = setTimeout(run, PAUSE);
}

async function run() {
  clearTimeout(timer);
  const found = await call("check.examine", { code: editor.text });
  if (!found) return;
  sayError("fault", found.error);
  editor.blame(found.error?.blamed);
  byId("check").classList.toggle("outdated", Boolean(found.error));
  if (found.error) return;
  const finding = ({ message, example, hint }) =>
    element(
      "li",
      {},
      element("p", {}, ...withCode(message)),
      element("pre", {}, example),
      element("p", {}, element("b", {}, "Hint: "), ...withCode(hint)),
    );
  byId("report").replaceChildren(
    element("h3", { className: found.findings.length ? "wrong" : "right" }, found.verdict),
    element("ol", {}, ...found.findings.map(finding)),
    ...found.notes.map((note) => element("p", { className: "quiet" }, ...withCode(note))),
  );
}

const withCode = (text) =>
  text.split("`").map((part, place) => (place % 2 ? element("code", {}, part) : part));

byId("examine").onclick = run;
