// Pyodide and Graphviz, inside the sandbox. The page hands over their files, and a port.

import { instance } from "@viz-js/viz";
import { loadPyodide } from "pyodide";

self.onmessage = async ({ data: files, ports: [port] }) => {
  const crashed = (error) => port.postMessage({ crashed: String(error) });
  try {
    const answer = await start(files);
    const show = (printed) => port.postMessage({ printed });
    port.onmessage = ({ data }) => {
      try {
        port.postMessage({ answer: answer(data, show) });
      } catch (error) {
        crashed(error);
      }
    };
    port.postMessage({ ready: true });
  } catch (error) {
    crashed(error);
  }
};

async function start(files) {
  // Pyodide fetches its files, and here there is no network.
  const { fetch } = self;
  self.fetch = async (address) =>
    new Response(files[String(address).split("/").pop()], {
      headers: { "Content-Type": "application/wasm" },
    });
  const [pyodide, viz] = await Promise.all([loadPyodide({ indexURL: "file:///" }), instance()]);
  self.fetch = fetch;

  // WebKit ends a worker only when it runs JavaScript. Polling this makes an endless loop do so.
  pyodide.setInterruptBuffer(new Int32Array(1));
  pyodide.setStdin({ stdin: () => null });
  pyodide.unpackArchive(await files["packages.zip"].arrayBuffer(), "zip", {
    extractDir: pyodide.runPython("import site; site.getsitepackages()[0]"),
  });
  const bridge = pyodide.pyimport("playground.bridge");
  bridge.lay_out_with((source, engine, format) => viz.renderString(source, { engine, format }));
  return bridge.answer;
}
