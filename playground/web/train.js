// Train: a small network, live.

import { DEFAULTS, state, update, visit } from "./address.js";
import { byId, copy, element, say, sayError, showWorking } from "./dom.js";
import { Editor } from "./editor.js";
import { download, pictureIn, showPicture } from "./pictures.js";
import { call } from "./python.js";

const FIELDS = ["data", "layers", "activation", "init", "rate", "seed"];
const FRAME = 50; // the fewest milliseconds for a frame, so that a fast machine can be followed
const NEAR = 0.08; // a click this close to a point picks it

const python = new Editor(byId("python"), "The Python that does the same");
const failures = [...byId("failures").querySelectorAll("button")];
let latest = null; // the frame on show
let playing = false;
let turn = 0; // counts the user's actions, so that an answer to an older one is dropped
let rewind = true; // false while Python, if it is a frame ahead of the page, may stay so
let cursor = [0, 0];

const picked = () => ({ case: whole(state.case), weight: state.weight });
const settings = () => Object.fromEntries([...FIELDS, "points"].map((name) => [name, state[name]]));
const settingsOf = (button) =>
  Object.fromEntries(FIELDS.map((name) => [name, button.dataset[name] ?? DEFAULTS[name]]));
const whole = (text) => Math.max(0, Number.parseInt(text, 10) || 0);

export function restore() {
  for (const name of FIELDS) byId(name).value = state[name];
  byId("placing").hidden = state.data !== "points";
  const failure = failures.find((button) =>
    Object.entries(settingsOf(button)).every(([name, value]) => state[name] === value),
  );
  for (const button of failures) button.ariaPressed = button === failure;
  say("lesson", failure?.title);
  rewind = true;
}

export const open = () => go(whole(state.epochs));

export function close() {
  turn += 1;
  setPlaying(false);
}

// Show the network after so many epochs, and then play on, or else look inside it.
async function go(epochs) {
  const mine = ++turn;
  let hurry = true;
  byId("weight-chain").ariaBusy = true;
  while (true) {
    const rest = new Promise((resolve) => setTimeout(resolve, FRAME));
    const wanted = { settings: settings(), epochs, ...picked(), hurry, rewind };
    const found = await call("train.frame", wanted);
    if (mine !== turn) return;
    sayError("trouble", found.error ?? (found.failure && { message: found.failure }));
    if (!found.error) show(found);
    if (found.error || !found.cases.length) return setPlaying(false);
    if (found.failure) setPlaying(false);
    else if (hurry && found.epochs < epochs) continue;
    if (playing) await rest;
    if (mine !== turn) return;
    if (!playing) return inspect();
    // The first epochs change the most, so they are shown one by one.
    [epochs, hurry] = [found.epochs + 1 + Math.floor(found.epochs / 25), false];
  }
}

function show(frame) {
  [latest, rewind] = [frame, false];
  say("uninspected");
  update({ epochs: frame.epochs });
  byId("epoch").textContent = frame.epochs;
  byId("summary").textContent = frame.summary;
  byId("summary").dataset.loss = frame.loss;
  for (const [name, chart] of Object.entries(frame.charts)) showPicture(byId(name), chart.picture);
  const [left, top, width, height] = frame.charts.boundary.frame.map((part) => `${100 * part}%`);
  Object.assign(byId("plane").style, { left, top, width, height });
  python.text = frame.code;
  say("stuck", frame.remark);
  // While paused, the menus stay where they are: the keyboard may be in one.
  if (playing || !frame.cases.length) byId("train").classList.remove("inspected");
}

async function inspect() {
  const mine = turn;
  const wanted = { settings: settings(), epochs: latest.epochs, ...picked() };
  const found = await call("train.inspect", wanted);
  if (!found || mine !== turn) return;
  sayError("uninspected", found.error);
  byId("train").classList.toggle("inspected", !found.error);
  if (found.error) return;
  const option = (text, value) => element("option", { value }, text);
  byId("case").replaceChildren(...found.cases.map(option));
  byId("weight").replaceChildren(...found.weights.map((name) => option(name, name)));
  byId("case").value = found.case;
  byId("weight").value = found.weight;
  showWorking(byId("weight-chain"), found.chain);
  for (const name of ["network", "paths"]) showPicture(byId(name), found[name]);
  if (!byId("plane").matches(":focus-visible")) point(latest.cases[found.case]);
  byId("weight-chain").ariaBusy = false;
}

function setPlaying(wanted) {
  playing = wanted;
  byId("play").textContent = playing ? "Pause" : "Play";
}

// New settings start afresh, so that the program on show always does the same.
function change(changes, record = update) {
  record({ ...changes, epochs: 0 });
  restore();
  go(0);
}

function pick(changes) {
  update(changes);
  setPlaying(false);
  open();
}

// The plane: a click or Enter picks the nearest case, or places a point.

function point([x, y]) {
  const [[left, right], [bottom, top]] = latest.plane;
  cursor = [Math.min(Math.max(x, left), right), Math.min(Math.max(y, bottom), top)];
  byId("cursor").style.left = `${(100 * (cursor[0] - left)) / (right - left)}%`;
  byId("cursor").style.top = `${(100 * (top - cursor[1])) / (top - bottom)}%`;
}

function press() {
  const distances = latest.cases.map(([x, y]) => Math.hypot(x - cursor[0], y - cursor[1]));
  const nearest = Math.min(...distances);
  if (state.data !== "points" || nearest < NEAR) {
    const card = byId("weight-card"); // on a phone, two charts lie between
    if (card.getBoundingClientRect().top > innerHeight) card.scrollIntoView({ behavior: "smooth" });
    return pick({ case: distances.indexOf(nearest) });
  }
  const label = document.querySelector("[name=label]:checked").value;
  change({ points: `${state.points}${cursor.map((at) => at.toFixed(2))},${label};` });
}

byId("plane").onclick = ({ offsetX, offsetY, target }) => {
  if (!latest) return;
  const [[left, right], [bottom, top]] = latest.plane;
  const [across, down] = [offsetX / target.clientWidth, offsetY / target.clientHeight];
  point([left + across * (right - left), top - down * (top - bottom)]);
  press();
};
byId("plane").onkeydown = (event) => {
  const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[
    event.key
  ];
  if (!latest || !(move || event.key === "Enter" || event.key === " ")) return;
  event.preventDefault();
  if (move) point(cursor.map((at, axis) => at + 0.1 * move[axis]));
  else press();
};

for (const name of FIELDS) {
  byId(name).onchange = ({ target }) => change({ [name]: target.value });
}
for (const name of ["case", "weight"])
  byId(name).onchange = ({ target }) => pick({ [name]: target.value });
for (const button of failures) {
  button.onclick = () => {
    setPlaying(true);
    change(settingsOf(button), visit);
  };
}
byId("play").onclick = () => {
  setPlaying(!playing);
  if (latest?.failure) change({});
  else open();
};
byId("step").onclick = () => pick({ epochs: whole(state.epochs) + 1 });
byId("reset").onclick = () => {
  setPlaying(false);
  change({});
};
byId("undo").onclick = () => change({ points: state.points.replace(/[^;]*;$/, "") });
byId("clear").onclick = () => change({ points: "" }, visit);
byId("copy-python").onclick = ({ target }) => copy(python.text, target);
for (const button of byId("train").querySelectorAll("[data-save]")) {
  const { save } = button.dataset;
  button.onclick = () => pictureIn(byId(save)) && download(pictureIn(byId(save)), save);
}
