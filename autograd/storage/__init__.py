"""The engine has two forms: its Python as it stands, and the same files compiled by Cython.

setup.py compiles them where there is a C compiler, with the types in the .pxd files here. Only
node.py, which says how a node is stored, is replaced by a twin.
"""

import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from zlib import crc32

HERE = os.path.dirname(__file__)
PACKAGE = os.path.dirname(HERE)

# The modules of `autograd` that are compiled, each after those that it imports.
COMPILED = ("storage.node", "operation", "ops", "graph", "engine")


def source_of(module: str) -> str:
    return os.path.join(PACKAGE, *module.split(".")) + ".py"


def build_folder() -> str:
    """It is named after all that goes into a build, so that no edit is hidden by an older one."""
    twins = [os.path.join(HERE, name) for name in os.listdir(HERE) if name[-4:] in (".pxd", ".pyx")]
    checksum = 0
    for path in [*map(source_of, COMPILED), *sorted(twins)]:
        with open(path, "rb") as file:
            checksum = crc32(file.read(), checksum)
    return f"built_{checksum:08x}"


def load_compiled() -> str:
    """Import the compiled modules, if they can be. Tell which form runs, and why."""
    if os.environ.get("CHALKGRAD_PURE", "") not in ("", "0"):
        return "plain Python: CHALKGRAD_PURE is set"
    folder = os.path.join(HERE, build_folder())
    files = [os.path.join(folder, x.rpartition(".")[2] + EXTENSION_SUFFIXES[0]) for x in COMPILED]
    if not all(map(os.path.exists, files)):
        return "plain Python: to compile, reinstall with a C compiler"
    for module, file in zip(COMPILED, files):
        _load(f"autograd.{module}", file, source_of(module))
    return "compiled"


def _load(name: str, file: str, source: str) -> None:
    spec = spec_from_file_location(name, file)
    assert spec and spec.loader
    module = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    # Let tracebacks, messages and `Value??` show what they would in plain Python.
    module.__file__, module.__loader__ = source, SourceFileLoader(name, source)
    module.__spec__ = spec_from_file_location(name, source)
    with open(source, encoding="utf-8") as lines:
        for number, line in enumerate(lines, 1):
            if line.startswith("class "):
                kind = getattr(module, line[6:].replace(":", "(").partition("(")[0])
                kind.__name__, kind.__firstlineno__ = kind.__name__, number
    package, _, own_name = name.rpartition(".")
    setattr(sys.modules[package], own_name, module)


if __name__ == "autograd.storage":  # and not read by setup.py
    FORM = load_compiled()
