// Calls to Python, one at a time. What comes back may have been made up by a stranger's program.

import { byId, element } from "./dom.js";

const NOTICEABLE = 500; // milliseconds, after which a call shows as running, and can be stopped
const STUCK = 3000; // and after which it gives way to a newer one

const sandbox = element("iframe", { hidden: true, src: "sandbox.html" });
sandbox.setAttribute("sandbox", "allow-scripts");
const framed = new Promise((resolve) => sandbox.addEventListener("load", resolve));
const waiting = new Map();
let files, port, running, timer;
let ready = false;

// Resolves to the answer or to {error}; or to null, if a newer call of that name came instead.
// A `patient` call waits for a long one to end.
export function call(name, parameters, { onPrint, patient } = {}) {
  return new Promise((resolve) => {
    waiting.get(name)?.resolve(null);
    waiting.set(name, { name, parameters, resolve, onPrint, patient });
    advance();
  });
}

export async function load() {
  document.body.append(sandbox);
  byId("stop").onclick = () => restart({ error: { message: "Stopped." } });
  // An error while the worker starts. Later ones come through the port.
  addEventListener("message", ({ source, data }) => {
    if (source === sandbox.contentWindow && !ready) fail(data.crashed);
  });
  try {
    [files] = await Promise.all([download(), framed]);
    restart();
  } catch (error) {
    fail(error);
  }
}

async function download() {
  const total = Object.values(BUILT.sizes).reduce((a, b) => a + b);
  let received = 0;
  const transform = (chunk, stream) => {
    if (document.body.dataset.python === "failed") return stream.terminate();
    received += chunk.length;
    status("loading", `Loading Python: ${Math.floor((100 * received) / total)}%`, received / total);
    stream.enqueue(chunk);
  };
  const entries = Object.keys(BUILT.sizes).map(async (name) => {
    const response = await fetch(name);
    if (!response.ok) throw new Error(`${name}: ${response.status} ${response.statusText}`);
    const counted = response.body.pipeThrough(new TransformStream({ transform }));
    return [name, await new Response(counted).blob()];
  });
  return Object.fromEntries(await Promise.all(entries));
}

function restart(outcome) {
  ready = false;
  finish(outcome);
  status("loading", port ? "Restarting Python…" : "Starting Python…");
  port?.close();
  const channel = new MessageChannel();
  port = channel.port1;
  port.onmessage = ({ data }) => hear(data);
  sandbox.contentWindow.postMessage(files, "*", [channel.port2]);
}

function hear(message) {
  if ("printed" in message) running?.onPrint?.(String(message.printed));
  else if ("answer" in message) finish(JSON.parse(message.answer));
  else if (!ready && message.crashed) fail(message.crashed);
  else if (message.crashed) {
    restart({ error: { message: `Python crashed, and is started afresh. ${message.crashed}` } });
  } else {
    ready = true;
    finish();
  }
}

function finish(outcome) {
  running?.resolve(outcome);
  running = null;
  clearInterval(timer);
  if (ready) status("ready", "");
  advance();
}

function advance() {
  if (!ready || running || !waiting.size) return;
  [running] = waiting.values();
  waiting.delete(running.name);
  port.postMessage(JSON.stringify([running.name, running.parameters]));
  const started = performance.now();
  timer = setInterval(() => {
    status("running", "Running…");
    const wanted = [...waiting.values()].some(({ patient }) => !patient);
    if (wanted && performance.now() - started > STUCK) {
      restart(waiting.has(running.name) ? null : { error: { message: "Stopped." } });
    }
  }, NOTICEABLE);
}

function fail(cause) {
  status("failed", `Python did not load. Check the connection, and reload. (${cause})`);
}

function status(state, words, fraction) {
  document.body.dataset.python = state;
  if (byId("status").textContent !== words) byId("status").textContent = words;
  if (fraction) byId("progress").value = fraction;
  else byId("progress").removeAttribute("value");
}
