// Explore: a program, its graph, its leaves and their chain rules.

import { state, update, visit } from "./address.js";
import { byId, element, say, sayError, showWorking } from "./dom.js";
import { Editor } from "./editor.js";
import { markChosen, showLeaves } from "./leaves.js";
import { download, pictureIn, showPicture } from "./pictures.js";
import { call } from "./python.js";
import { listen, showGraph, tell } from "./stepper.js";

const PAUSE = 400; // milliseconds without typing, after which the program runs

const editor = new Editor(byId("code"), "The program", { onType, onRun: run });
let good = null; // the last program that ended well: {program, leaves, version}
let edits = []; // those made for leaves since the text was last typed
let place = {}; // for the stepper to take with the next graph, instead of keeping its own
let step = 0;
let opened = false;
let timer;

export function restore() {
  opened = false;
  place = { step: Number(state.step), view: { held: false, zoomed: false } };
  editor.text = state.code;
  retyped();
}

export function open() {
  if (!opened) run();
  opened = true;
}

function onType() {
  update({ code: editor.text });
  retyped();
  timer = setTimeout(run, PAUSE);
}

// Until the new text has run, nobody knows where its numbers are.
function retyped() {
  clearTimeout(timer);
  edits = [];
  byId("numbers").disabled = true;
  byId("examples").value = BUILT.examples.indexOf(editor.text);
}

async function run() {
  clearTimeout(timer);
  const program = { code: editor.text, seed: state.random };
  const [log, version] = [edits, edits.length];
  let printed = "";
  // A quick run replaces the last one's words at its end, with no flicker. A slow one clears them.
  const slow = setInterval(() => log === edits && report(printed), 200);
  const onPrint = (text) => {
    printed += text;
  };
  const found = await call("explore.run", { ...program, chosen: state.chosen }, { onPrint });
  clearInterval(slow);
  if (!found || log !== edits) return; // other text was typed meanwhile, and runs next
  report(printed + (found.text ?? ""), found.error);
  byId("explore").classList.toggle("outdated", Boolean(found.error));
  if (found.error) return;
  good = { program, leaves: found.leaves, version };
  byId("numbers").disabled = false;
  show(found);
}

function report(text, error) {
  const output = byId("output");
  sayError("error", error);
  editor.blame(error?.line);
  say("output", text);
  // A message is read from its start, and a long log from its end.
  output.scrollTop = output.scrollHeight > 2 * output.clientHeight ? output.scrollHeight : 0;
}

function show({ stepper, picture, working, leaves, chain, remark, hasRoot, isRandom, ownEngine }) {
  byId("stepper").hidden = !stepper;
  if (stepper) {
    showGraph(stepper, place);
    place = {};
  }
  showPicture(byId("picture"), picture);
  byId("derivation").hidden = !working;
  if (working) showWorking(byId("derivation"), working);
  byId("nothing").hidden = Boolean(stepper || picture || working || hasRoot || ownEngine);
  byId("save").disabled = !stepper && !picture;
  say("remark", remark);
  byId("own-engine").hidden = !ownEngine;
  byId("random").hidden = !isRandom;
  byId("random-seed").textContent = good.program.seed;
  byId("numbers").hidden = byId("chain-card").hidden = !chain;
  showLeaves(leaves, { onChoose: choose, onNumber: setNumber });
  if (chain) showChain(chain);
}

function showChain(chain) {
  byId("chosen").textContent = chain.name;
  const [left, sides] = chain.paragraphs.at(-1)?.at(-1) ?? [];
  byId("answer").textContent = left ? `${left} = ${sides.at(-1)}` : "";
  showWorking(byId("chain"), chain);
  markChosen(chain.name);
  tell("chosen", { chosen: chain.name });
}

async function choose(chosen) {
  update({ chosen });
  const found = await call("explore.chain", { ...good.program, chosen }, { patient: true });
  if (found?.error) sayError("error", found.error);
  else if (found) showChain(found);
}

function setNumber(name, number) {
  let { start, end, before, after } = good.leaves.find((leaf) => leaf.name === name).place;
  for (const changes of edits.slice(good.version)) {
    [start, end] = [changes.mapPos(start, -1), changes.mapPos(end, 1)];
  }
  const literal = /[.e]/.test(number) ? number : `${number}.0`;
  edits.push(editor.rewrite(start, end, `${before}${literal}${after}`));
  update({ code: editor.text, chosen: name });
  run();
}

listen("node", ({ name }) => choose(name));
listen("state", (now) => {
  step = now.step;
  if (good && !("step" in place)) update({ step: step === now.last ? -1 : step });
});

const title = (code) => code.slice(2, code.indexOf("\n"));
byId("examples").append(
  ...BUILT.examples.map((code, value) => element("option", { value }, title(code))),
);
byId("examples").onchange = ({ target }) => {
  visit({ code: BUILT.examples[target.value], chosen: "", step: -1, random: 0 });
  restore();
  open();
};
byId("run").onclick = run;
byId("redraw").onclick = () => {
  visit({ random: Number(state.random) + 1 });
  run();
};
byId("enlarge").onclick = ({ target }) => {
  target.ariaPressed = byId("explore").classList.toggle("enlarged");
};
byId("save").onclick = async () => {
  const found = byId("stepper").hidden
    ? { picture: pictureIn(byId("picture")) }
    : await call("explore.still", { ...good.program, step }, { patient: true });
  if (found?.error) sayError("error", found.error);
  else if (found) download(found.picture, "graph");
};
