"""Write the site: python -m playground.build FOLDER, after `npm ci` in this folder."""

import base64
import hashlib
import json
import re
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from autograd import Value, stepper
from autograd.viz.lettering import FOLDER as FONTS
from autograd.viz.lettering import font_faces

HERE = Path(__file__).parent
WEB, MODULES = HERE / "web", HERE / "node_modules"
OUR_PACKAGES, THEIR_PACKAGES = ("autograd", "nn", "playground/bridge"), ("graphviz", "tqdm")
PACKED = ".py", ".html", ".css", ".js", ".json", ".woff2"  # nothing compiled, and no source for it
PYODIDE = "pyodide.asm.js", "pyodide.asm.wasm", "python_stdlib.zip", "pyodide-lock.json"


def build(site: Path) -> None:
    site.mkdir(parents=True, exist_ok=True)
    for name in PYODIDE:
        shutil.copyfile(MODULES / "pyodide" / name, site / name)
    _zip_packages(site / "packages.zip")
    _bundle("worker.js", site, "--external:node:*", "--external:ws")
    fetched = [*PYODIDE, "packages.zip", "worker.js"]
    examples = [path.read_text("utf-8") for path in sorted(HERE.glob("examples/[0-9]*.py"))]
    built = {
        "sizes": {name: (site / name).stat().st_size for name in fetched},
        "examples": examples,
        "engine": (HERE / "examples/to_check.py").read_text("utf-8"),
    }
    _bundle("main.js", site, f"--define:BUILT={json.dumps(built)}")
    _bundle("style.css", site)
    shutil.copyfile(WEB / "index.html", site / "index.html")
    (site / "fonts.css").write_text(font_faces(), "utf-8")
    sandbox = (WEB / "sandbox.html").read_text("utf-8")
    # The worker inherits this policy, and so can load nothing but what it is handed.
    _write_sealed(site / "sandbox.html", sandbox, "blob: 'wasm-unsafe-eval'; worker-src blob:")
    page = stepper(Value(0.0)).html
    _write_sealed(site / "stepper.html", page, "; style-src 'unsafe-inline'; font-src data:")
    # A host seldom names the encoding of a .txt, so the file does.
    (site / "licences.txt").write_text(_licences(), "utf-8-sig")


@contextmanager
def served() -> Iterator[str]:
    """The address of a fresh build, in a subfolder of a server on this machine."""

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_: object) -> None:
            pass

    with TemporaryDirectory() as root:
        build(Path(root, "some/folder"))
        with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=root)) as server:
            Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}/some/folder/index.html"
            finally:
                server.shutdown()


def _bundle(entry: str, site: Path, *options: str) -> None:
    files = [str(WEB / entry), f"--outfile={site / entry}"]
    settings = "--bundle --minify --log-level=error".split()
    subprocess.run([str(MODULES / ".bin/esbuild"), *files, *settings, *options], check=True)


def _zip_packages(path: Path) -> None:
    folders = {name: HERE.parent / name for name in OUR_PACKAGES}
    folders |= {name: Path(str(distribution(name).locate_file(name))) for name in THEIR_PACKAGES}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, folder in folders.items():
            for file in sorted(folder.rglob("*")):
                if file.suffix in PACKED:
                    archive.write(file, Path(name, file.relative_to(folder)))


def _write_sealed(path: Path, page: str, allowed: str) -> None:
    """Write a page that runs no script but its own, and can reach no address."""
    (script,) = re.findall("<script>(.*?)</script>", page, re.S)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; img-src data:; script-src 'sha256-{digest}' {allowed}"
    meta = f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
    path.write_text(page.replace("<head>", f"<head>\n{meta}", 1), "utf-8", newline="\n")


def _licences() -> str:
    """Of all that the site carries of others' work."""
    texts = {"The font": (FONTS / "OFL.txt").read_text("utf-8")}
    for name in THEIR_PACKAGES:
        files = [f for f in distribution(name).files or () if f.name.startswith("LICEN")]
        texts[name] = "\n".join(file.read_text("utf-8") for file in files)
    lock = json.loads((HERE / "package-lock.json").read_bytes())
    for folder, package in lock["packages"].items():
        if folder and not package.get("dev") and not package.get("optional"):
            name = folder.rpartition("node_modules/")[2]
            # Ours is for a package that ships no text, and has those of all that is built into it.
            paths = sorted((HERE / folder).glob("LICEN*")) or [
                HERE / "licences" / f"{Path(name).name}-{package['version']}.txt"
            ]
            texts[f"{name} {package['version']}"] = "\n".join(p.read_text("utf-8") for p in paths)
    return "\n\n".join(f"{name}\n{'=' * len(name)}\n\n{text}" for name, text in texts.items())


if __name__ == "__main__":
    build(Path(sys.argv[1]))
