"use strict";

// Every number was worked out in Python. This script only chooses which of them to show.

const PAUSE = 1100; // milliseconds between moves in play
const READABLE = 0.78; // pixels to a point, below which the text is hard to read
const CLOSE = 0.95; // at which a graph that does not fit is followed
const LARGEST = 1.8; // above which a small graph looks blown up
const MARGIN = 8; // points kept clear around what must be in view
const SLACK = 5; // pixels that a click may move before it is a drag

const byId = (id) => document.getElementById(id);
const stage = byId("stage");
const framed = window.parent !== window;
let svg, width, height, nodes, moves, last, boxes, wires; // of the graph on show: see `adopt`
let step = 0;
let timer = null;

// The picture

const corners = (shape, attribute) =>
  shape.getAttribute(attribute).match(/-?[\d.]+,-?[\d.]+/g).map((p) => p.split(",").map(Number));
const middle = (numbers) => (Math.min(...numbers) + Math.max(...numbers)) / 2;

function readBox([id, node]) {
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
}

// The head of an edge that is yet to be followed. The one that Graphviz drew points back.
const FORWARD_HEAD = `<marker id="head" markerUnits="userSpaceOnUse" refX="7" orient="auto"
  overflow="visible"><path d="M0,-2.5L7,0L0,2.5"/></marker>`;

// An edge comes in two halves with its label between them. They become one group.
function readWire(user, number) {
  const [group, label, half] = ["e", "s", "f"].map((part) => byId(part + number));
  const line = group.querySelector("path");
  const [near, far] = [line, half.querySelector("path")].map((path) => path.getAttribute("d").slice(1));
  const [, tip] = corners(group.querySelector("polygon"), "points");
  group.append(...label.querySelectorAll("text"));
  for (const emptied of [label, half]) emptied.remove();
  return { user, group, line, forward: `M${tip}L${near}L${far}`, back: `M${near}M${far}` };
}

function adopt(data) {
  svg = stage.querySelector("svg");
  svg.insertAdjacentHTML("beforeend", FORWARD_HEAD);
  ({ width, height } = svg.viewBox.baseVal);
  ({ nodes, moves } = data);
  last = byId("slider").max = moves.length - 1;
  boxes = Object.entries(nodes).map(readBox);
  wires = data.users.map(readWire);
}

// A narrow screen breaks a line at its wide gaps first.
function paragraph(line) {
  const element = document.createElement("p");
  for (const piece of line.match(/.+?( {3}|$)/g) ?? []) {
    element.appendChild(document.createElement("span")).textContent = piece;
  }
  return element;
}

function show(wanted) {
  step = Math.max(0, Math.min(last, Math.trunc(wanted) || 0));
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
  byId("lines").replaceChildren(...move.lines.map(paragraph));
  byId("counter").textContent = `${step} / ${last}`;
  byId("slider").value = step;
  // A pan, or a view too small to read, lasts for one step. A closer zoom stays.
  Object.assign(view, { held: false, zoomed: view.zoomed && view.scale >= READABLE });
  reframe();
  if (!framed && step !== stepInAddress()) location.replace(`#step=${step}`);
}

const stepInAddress = () => Number(location.hash.match(/step=(\d+)/)?.[1] ?? 0);

// The view: the point of the picture that is in the middle of the stage, and pixels to a point

const view = { x: 0, y: 0, scale: 1, held: false, zoomed: false };
const whole = () => ({
  x: width / 2,
  y: height / 2,
  scale: Math.min(LARGEST, stage.clientWidth / width, stage.clientHeight / height),
});

function look(change) {
  Object.assign(view, change);
  const [w, h] = [stage.clientWidth / view.scale, stage.clientHeight / view.scale];
  if (w && h) svg.setAttribute("viewBox", `${view.x - w / 2} ${view.y - h / 2} ${w} ${h}`);
}

function hold(change) {
  look({ ...change, held: true });
  report();
}

function fromMiddle({ clientX, clientY }) {
  const frame = stage.getBoundingClientRect();
  return [clientX - frame.left - frame.width / 2, clientY - frame.top - frame.height / 2];
}

// What was under `from` comes to lie under `to`.
function zoom(factor, from = [0, 0], to = from) {
  const scale = Math.max(whole().scale / 2, Math.min(8, view.scale * factor));
  const [x, y] = [view.x, view.y].map((at, axis) => at + from[axis] / view.scale - to[axis] / scale);
  hold({ x, y, scale, zoomed: view.zoomed || factor !== 1 });
}

// The part of the picture that some elements cover: from `low` to `high`, with a margin.
function extent(ids) {
  const toPicture = svg.getScreenCTM().inverse();
  const points = ids
    .map((id) => byId(id).getBoundingClientRect())
    .flatMap((box) => [new DOMPoint(box.left, box.top), new DOMPoint(box.right, box.bottom)])
    .map((point) => point.matrixTransform(toPicture));
  const along = (all) => ({ low: Math.min(...all) - MARGIN, high: Math.max(...all) + MARGIN });
  return [along(points.map(({ x }) => x)), along(points.map(({ y }) => y))];
}

// The middle nearest to `at`, for a view of so much `room` that takes in a span.
const takingIn = ({ low, high }, at, room) => Math.min(Math.max(at, high - room / 2), low + room / 2);

// A graph too large to read whole is followed closely, as far as that leaves both ends of the
// current edge in view. It starts and ends at its inputs.
function reframe() {
  if (!stage.clientWidth || !stage.clientHeight) return;
  if (view.held) {
    look({});
  } else if (!view.zoomed && whole().scale >= READABLE) {
    look(whole());
  } else {
    const { node, target, edge } = moves[step];
    const [across, down] = extent(edge === null ? [node ?? boxes[0].id] : [node, target, `e${edge}`]);
    const fitting = Math.min(
      stage.clientWidth / (across.high - across.low),
      stage.clientHeight / (down.high - down.low),
    );
    const scale = view.zoomed ? view.scale : Math.min(CLOSE, fitting);
    const within = (at, size, room) => Math.min(Math.max(at, room / 2), size - Math.min(room, size) / 2);
    const place = (span, at, size, room) => takingIn(span, within(at, size, room), room);
    const [x, y] = node || view.zoomed ? [view.x, view.y] : [0, 0];
    look({
      x: place(across, x, width, stage.clientWidth / scale),
      y: place(down, y, height, stage.clientHeight / scale),
      scale,
    });
  }
  report();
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
  fit: () => hold({ ...whole(), zoomed: false }),
};
const keys = {
  Home: "first", ArrowLeft: "back", ArrowRight: "next", End: "last", " ": "play",
  PageUp: "back", PageDown: "next", // what a presenter's remote sends
  "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", 0: "fit",
};

for (const [id, action] of Object.entries(actions)) {
  byId(id).addEventListener("click", (event) => {
    if (event.detail) stage.focus({ preventScroll: true }); // or space would press this button again
    action();
  });
}
byId("slider").addEventListener("input", (event) => go(Number(event.target.value)));

document.addEventListener("keydown", (event) => {
  const pressesButton = event.key === " " && event.target.matches("button");
  if (!(event.key in keys) || pressesButton || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  actions[keys[event.key]]();
});

stage.addEventListener("wheel", (event) => {
  // In a notebook the wheel scrolls the page, until the reader has clicked on the graph.
  if (framed && !document.hasFocus()) return;
  event.preventDefault();
  zoom(Math.exp(-event.deltaY / 400), fromMiddle(event));
}, { passive: false });

// One pointer pans, two pinch, and one that stays where it is clicks.
const pointers = new Map();
let clicked = null;

function grip() {
  const [one, other = one] = pointers.values();
  const gap = Math.hypot(one[0] - other[0], one[1] - other[1]);
  return { centre: one.map((at, axis) => (at + other[axis]) / 2), gap };
}

stage.addEventListener("pointerdown", (event) => {
  if (event.button) return;
  stage.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, fromMiddle(event));
  clicked = pointers.size === 1 ? event.target : null;
});
stage.addEventListener("pointermove", (event) => {
  if (!pointers.has(event.pointerId)) return;
  const [before, place] = [grip(), fromMiddle(event)];
  if (clicked && Math.hypot(...place.map((at, axis) => at - before.centre[axis])) < SLACK) return;
  clicked = null;
  pointers.set(event.pointerId, place);
  const after = grip();
  zoom(before.gap && after.gap ? after.gap / before.gap : 1, before.centre, after.centre);
});
stage.addEventListener("pointerup", () => {
  const node = nodes[clicked?.closest(".node")?.id];
  if (node) tell({ chalkgrad: "node", name: node.name, given: node.given });
  clicked = null;
});
stage.addEventListener("lostpointercapture", (event) => pointers.delete(event.pointerId));

// A page that frames this one hears of each change, and may restore a state, set the theme,
// mark a node as chosen, or load another graph.

function tell(message) {
  if (framed) window.parent.postMessage(message, "*");
}

function report() {
  tell({ chalkgrad: "state", step, last, view: { ...view } });
}

function restore(state) {
  if ("dark" in state) document.documentElement.classList.toggle("dark", Boolean(state.dark));
  if (state.view) look(state.view);
  if ("step" in state) go(state.step < 0 ? last : state.step);
  if (state.view?.held) hold(state.view);
  for (const { group, name } of "chosen" in state ? boxes : []) {
    group.classList.toggle("chosen", name === state.chosen);
  }
}

function load({ root, picture, data }) {
  const [ended, before] = [step === last, { ...view }];
  byId("root").textContent = root;
  stage.innerHTML = picture;
  adopt(data);
  show(ended ? last : step);
  if (before.held) hold(before);
}

window.addEventListener("message", ({ source, origin, data }) => {
  if (!framed || source !== window.parent || !data?.chalkgrad) return;
  // Another site may not put its markup into a page that has an origin to lose.
  if (data.chalkgrad === "load" && ["null", origin].includes(window.origin)) load(data);
  restore(data);
});
window.addEventListener("hashchange", () => stepInAddress() === step || go(stepInAddress()));

adopt(JSON.parse(byId("data").textContent));
new ResizeObserver(reframe).observe(stage);
restore({ step: stepInAddress(), ...window.chalkgrad });
