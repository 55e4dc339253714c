"use strict";

// Every number was worked out in Python. This script only chooses which of them to show.

const PAUSE = 1100; // milliseconds between moves in play
const SMALLEST = 0.8; // pixels to a point, below which the text is hard to read
const LARGEST = 1.8; // and above which a small graph looks blown up

const byId = (id) => document.getElementById(id);
const { nodes, users, moves } = JSON.parse(byId("data").textContent);
const stage = byId("stage");
const svg = stage.querySelector("svg");
const last = moves.length - 1;
let step = 0;
let timer = null;

// The picture

const corners = (shape, attribute) =>
  shape.getAttribute(attribute).match(/-?[\d.]+,-?[\d.]+/g).map((p) => p.split(",").map(Number));
const middle = (numbers) => (Math.min(...numbers) + Math.max(...numbers)) / 2;

const boxes = Object.entries(nodes).map(([id, node]) => {
  const group = byId(id);
  const texts = group.querySelectorAll("text");
  const [value, grad] = [texts[1], texts[texts.length - 1]];
  if (grad.getAttribute("y") - value.getAttribute("y") > 5) { // on a line of its own
    grad.setAttribute("text-anchor", "middle");
    grad.setAttribute("x", middle(corners(group.querySelector("path"), "d").map(([x]) => x)));
  }
  for (const text of [value, grad]) text.removeAttribute("textLength"); // their words change
  group.dataset.name = node.name;
  return { ...node, id, group, value, grad, result: value.textContent };
});

// An edge has a head at each end, of which one is hidden. There the line runs on, under the box.
const beyondTip = (head) => {
  const [left, tip, right] = corners(head, "points");
  return tip.map((t, axis) => t + 1.2 * (t - middle([left[axis], right[axis]])));
};
const wires = users.map((user, number) => {
  const group = byId(`e${number}`);
  const line = group.querySelector("path");
  const curve = line.getAttribute("d");
  const [tail, head] = [...group.querySelectorAll("polygon")].map(beyondTip);
  return { user, group, line, forward: `M${tail}L${curve.slice(1)}`, back: `${curve}L${head}` };
});

function show(wanted) {
  step = Math.max(0, Math.min(last, wanted));
  const move = moves[step];
  const past = moves.slice(0, step + 1);
  const computed = new Set(past.map((m) => m.node));
  const followed = new Set(past.map((m) => m.edge));
  const latest = new Map(past.filter((m) => m.target).map((m) => [m.target, m]));
  for (const { id, group, value, grad, given, dead, fault, result } of boxes) {
    const known = given || computed.has(id);
    const update = latest.get(id) ?? { grad: "0.0", text: "∂ 0", colour: "var(--quiet)" };
    value.textContent = known ? result : " = ?";
    grad.textContent = latest.size ? update.text : "";
    grad.style.fill = update.colour;
    group.dataset.grad = update.grad;
    group.classList.toggle("waiting", !known);
    group.classList.toggle("lit", id === move.node && step < last);
    group.classList.toggle("target", id === move.target);
    group.classList.toggle("dead", dead && latest.has(id));
    group.classList.toggle("fault", fault && step === last);
  }
  wires.forEach(({ user, group, line, forward, back }, number) => {
    const feeding = move.phase === "forward" && user === move.node;
    line.setAttribute("d", followed.has(number) ? back : forward);
    group.classList.toggle("followed", followed.has(number));
    group.classList.toggle("lit", feeding || number === move.edge);
  });
  byId("phase").textContent = byId("phase").className = move.phase;
  byId("title").textContent = move.title;
  byId("lines").textContent = move.lines.join("\n");
  byId("counter").textContent = `${step} / ${last}`;
  byId("slider").value = step;
  reframe();
}

// The view: the point of the picture that is in the middle of the stage, and pixels to a point

const { width, height } = svg.viewBox.baseVal;
const view = { x: width / 2, y: height / 2, scale: 1, chosen: false };
const fitting = () => Math.min(LARGEST, stage.clientWidth / width, stage.clientHeight / height);

function look(change) {
  Object.assign(view, change);
  const [w, h] = [stage.clientWidth / view.scale, stage.clientHeight / view.scale];
  if (w && h) svg.setAttribute("viewBox", `${view.x - w / 2} ${view.y - h / 2} ${w} ${h}`);
}

function fromMiddle(x, y) {
  const frame = stage.getBoundingClientRect();
  return [x - frame.left - frame.width / 2, y - frame.top - frame.height / 2];
}

function zoom(factor, [dx, dy] = [0, 0]) {
  const scale = Math.max(fitting() / 2, Math.min(8, view.scale * factor));
  const shift = 1 / view.scale - 1 / scale;
  look({ x: view.x + dx * shift, y: view.y + dy * shift, scale, chosen: true });
}

function keepInSight(ids) {
  for (const id of ids) {
    const box = byId(id).getBoundingClientRect();
    const frame = stage.getBoundingClientRect();
    const beyond = (low, high) => (low < 0 ? low - 30 : high > 0 ? high + 30 : 0) / view.scale;
    look({
      x: view.x + beyond(box.left - frame.left, box.right - frame.right),
      y: view.y + beyond(box.top - frame.top, box.bottom - frame.bottom),
    });
  }
}

// A graph too large to read whole is shown whole at the ends, and followed closely in between.
function reframe() {
  if (!stage.clientWidth || !stage.clientHeight) return;
  const whole = { x: width / 2, y: height / 2, scale: fitting() };
  if (view.chosen) look({});
  else look(step % last === 0 || whole.scale >= SMALLEST ? whole : { scale: SMALLEST });
  keepInSight([moves[step].node, moves[step].target].filter(Boolean));
}

// The controls

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function go(wanted) {
  pause();
  show(wanted);
}

function play() {
  if (timer) return pause();
  show(step < last ? step + 1 : 0);
  byId("play").textContent = "Pause";
  timer = setInterval(() => (step + 1 < last ? show(step + 1) : go(last)), PAUSE);
}

const actions = {
  first: () => go(0),
  back: () => go(step - 1),
  next: () => go(step + 1),
  last: () => go(last),
  play,
  "zoom-in": () => zoom(1.25),
  "zoom-out": () => zoom(0.8),
  fit: () => look({ x: width / 2, y: height / 2, scale: fitting(), chosen: true }),
};
const keys = {
  Home: "first", ArrowLeft: "back", ArrowRight: "next", End: "last", " ": "play",
  PageUp: "back", PageDown: "next", // what a presenter's remote sends
  "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", 0: "fit",
};

for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
byId("slider").max = last;
byId("slider").addEventListener("input", (event) => go(Number(event.target.value)));

document.addEventListener("keydown", (event) => {
  const pressesButton = event.key === " " && event.target.matches("button:focus-visible");
  if (!(event.key in keys) || pressesButton || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  actions[keys[event.key]]();
});

stage.addEventListener("wheel", (event) => {
  // In a notebook the wheel scrolls the page, until the reader has clicked on the graph.
  if (window.parent !== window && !document.hasFocus()) return;
  event.preventDefault();
  zoom(Math.exp(-event.deltaY / 400), fromMiddle(event.clientX, event.clientY));
}, { passive: false });

let grip = null;
stage.addEventListener("pointerdown", (event) => {
  stage.setPointerCapture(event.pointerId);
  grip = { x: view.x + event.clientX / view.scale, y: view.y + event.clientY / view.scale };
});
stage.addEventListener("lostpointercapture", () => (grip = null));
stage.addEventListener("pointermove", ({ clientX, clientY }) => {
  if (grip) look({ x: grip.x - clientX / view.scale, y: grip.y - clientY / view.scale, chosen: true });
});

new ResizeObserver(reframe).observe(stage);
show(0);
