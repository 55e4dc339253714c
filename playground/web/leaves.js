// A field for each leaf of the graph: its name to click, and its number to type or drag.

import { byId, element } from "./dom.js";

const PIXELS_PER_NOTCH = 4;
const SLACK = 4; // pixels that a click may move before it is a drag

export function showLeaves(leaves, { onChoose, onNumber }) {
  const list = byId("leaves");
  // A field stays for as long as its leaf does: someone may be holding it.
  const old = new Map([...list.children].map((field) => [field.dataset.name, field]));
  leaves.forEach(({ name, number, exact, place }, index) => {
    const field = old.get(name) ?? newField(name, onChoose, onNumber);
    const input = field.querySelector("input");
    old.delete(name);
    if (!field.isConnected) list.insertBefore(field, list.children[index] ?? null);
    input.exact = Number(exact);
    if (input !== document.activeElement && !input.held) input.value = number;
    if (!input.held) input.style.minWidth = `${number.length + 0.5}ch`;
    input.disabled = !place;
    input.title = place ? "Drag sideways, type, or press ↑ ↓" : "The program computes this number";
  });
  for (const field of old.values()) field.remove();
}

export function markChosen(name) {
  for (const field of byId("leaves").children) {
    field.querySelector("button").ariaPressed = field.dataset.name === name;
  }
}

// A comma is a decimal point, except in 1,000, which may mean either.
const numberIn = ({ value }) =>
  /^\D*[1-9]\d{0,2},\d{3}\s*$/.test(value)
    ? Number.NaN
    : Number(value.replace("−", "-").replace(",", ".").trim() || Number.NaN);

// Between a hundredth and a tenth of the number, so that a drag of any number feels the same.
function notch(number) {
  const size = Math.abs(number);
  return size > 10 || (size && size < 0.01) ? 10 ** (Math.floor(Math.log10(size)) - 1) : 0.05;
}

function newField(name, onChoose, onNumber) {
  const input = element("input", { ariaLabel: `The number of ${name}`, autocomplete: "off" });
  const button = element("button", { title: "Show its chain rule" }, name);
  const field = element("li", {}, button, input);
  field.dataset.name = name;
  button.onclick = () => onChoose(name);

  // Text that is no number takes back what its first characters wrote.
  let before, written;
  input.onfocus = () => {
    before = written = input.exact;
  };
  input.oninput = () => {
    const typed = numberIn(input);
    const number = Number.isFinite(typed) ? typed : before;
    input.ariaInvalid = !Number.isFinite(typed) && !/^[-−+.]*$/.test(input.value);
    if (Number.isFinite(typed) || number !== written) onNumber(name, number);
    written = number;
  };
  input.onblur = () => {
    if (!Number.isFinite(numberIn(input))) input.value = Number(before.toPrecision(6));
    input.ariaInvalid = false;
  };
  const turn = (start, notches) => {
    const text = String(Number((start + notches * notch(start)).toFixed(12)));
    if (text === input.value) return;
    input.value = text;
    input.oninput();
  };
  input.onkeydown = (event) => {
    const notches = { ArrowUp: 2, ArrowDown: -2, PageUp: 20, PageDown: -20 }[event.key];
    if (!notches) return;
    event.preventDefault();
    turn(numberIn(input) || 0, notches);
  };

  input.onpointerdown = (event) => {
    if (event.button || input.disabled) return;
    event.preventDefault();
    input.setPointerCapture(event.pointerId);
    input.held = { x: event.clientX, start: numberIn(input) || 0, dragged: false };
  };
  input.onmousedown = (event) => event.preventDefault(); // or a drag would select the text
  input.onpointermove = ({ clientX }) => {
    const { held } = input;
    if (!held) return;
    held.dragged ||= Math.abs(clientX - held.x) > SLACK;
    if (held.dragged) turn(held.start, Math.round((clientX - held.x) / PIXELS_PER_NOTCH));
  };
  input.onpointerup = () => {
    if (!input.held || input.held.dragged) return;
    input.focus();
    input.select();
  };
  input.onlostpointercapture = () => {
    input.held = null;
  };
  return field;
}
