// The state, which lives in the address after its #. Each field is text, and has a default.

const SCREENS = {
  explore: { code: BUILT.examples[0], chosen: "", step: "-1", random: "0" },
  train: {
    data: "xor",
    points: "",
    layers: "4",
    activation: "tanh",
    init: "xavier",
    rate: "0.1",
    seed: "0",
    epochs: "0",
    case: "0",
    weight: "",
  },
  check: { engine: BUILT.engine },
};
export const DEFAULTS = Object.assign({}, ...Object.values(SCREENS), {
  screen: "explore",
  theme: "",
});
const GAP = 350; // milliseconds between writes: Safari refuses more of them

export const state = {};
let resting = false;
let mark;

// The entries of the browser's history that grew from one link share a mark. Between those, Back
// undoes one thing: it returns to the other screen, or else to this screen's earlier work.
export function read() {
  const found = fields();
  const isOurs = mark && history.state === mark;
  const undone = found.screen === state.screen ? Object.keys(SCREENS[found.screen]) : ["screen"];
  mark = history.state ?? Math.random();
  history.replaceState(mark, "");
  for (const name of isOurs ? undone : Object.keys(found)) state[name] = found[name];
  if (isOurs) update({});
}

function fields() {
  const found = { ...DEFAULTS };
  // A link typed by hand may leave an & or a % of Python's as it is.
  const boundary = new RegExp(`&(?=(?:${Object.keys(DEFAULTS).join("|")})=)`);
  for (const field of location.hash.slice(1).split(boundary)) {
    const [, name, text] = field.match(/^(\w+)=(.*)/s) ?? [];
    if (Object.hasOwn(DEFAULTS, name)) found[name] = decode(text).replace(/\r\n?/g, "\n");
  }
  if (!Object.hasOwn(SCREENS, found.screen)) found.screen = DEFAULTS.screen;
  return found;
}

function decode(text) {
  const byte = (digits) => Number.parseInt(digits, 16);
  return text.replace(/(%[\da-f]{2})+/gi, (run) =>
    new TextDecoder().decode(Uint8Array.from(run.slice(1).split("%"), byte)),
  );
}

export function update(changes) {
  for (const [name, value] of Object.entries(changes)) state[name] = String(value);
  if (!resting) write();
}

// As update, but the browser's Back button undoes it.
export function visit(changes) {
  history.replaceState(mark, "", address());
  history.pushState(mark, "", address());
  update(changes);
}

// For others: it holds only the screen on show.
export const link = () => address([...Object.keys(SCREENS[state.screen]), "screen"]);

function write() {
  resting = address() !== location.href;
  if (!resting) return;
  history.replaceState(mark, "", address());
  setTimeout(write, GAP);
}

function address(names = Object.keys(DEFAULTS)) {
  const url = new URL(location.href);
  url.hash = names
    .filter((name) => state[name] !== DEFAULTS[name])
    .map((name) => `${name}=${encode(state[name])}`)
    .join("&");
  return url.href;
}

// Chat programs end a link at a bracket or a quote.
const encode = (text) =>
  encodeURIComponent(text.toWellFormed()).replace(
    /[()'*]/g,
    (mark) => `%${mark.charCodeAt(0).toString(16)}`,
  );
