"""The engine has two forms: its Python as it stands, and the same files compiled by Cython.

setup.py compiles them where there is a C compiler, with the types in the .pxd files here. Only
node.py, which says how a node is stored, is replaced by a twin.
"""

import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, ModuleSpec
from importlib.util import spec_from_file_location
from types import ModuleType
from zlib import crc32

HERE = os.path.dirname(__file__)

# The modules in which a program spends time for each node.
COMPILED = """storage.node engine operation ops graph floats calculus.evaluation calculus.chain
calculus.sweep calculus.ties calculus.iterations calculus.sensitivities
compiler.trace.symbols compiler.trace.lines""".split()


def source_of(module: str) -> str:
    return os.path.join(os.path.dirname(HERE), *module.split(".")) + ".py"


def build_folder() -> str:
    """It is named after all that goes into a build, so that no edit is hidden by an older one."""
    twins = [os.path.join(HERE, name) for name in os.listdir(HERE) if name[-4:] in (".pxd", ".pyx")]
    checksum = 0
    for path in [*map(source_of, COMPILED), *sorted(twins)]:
        with open(path, "rb") as file:
            checksum = crc32(file.read(), checksum)
    return f"built_{checksum:08x}"


class _Finder:
    """Has Python import each of the `files` in place of its source."""

    def __init__(self, files: dict[str, str]) -> None:
        self.files = files

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        file = self.files.get(name)
        return spec_from_file_location(name, file, loader=_Loader(name, file)) if file else None


class _Loader(ExtensionFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        """Let tracebacks, messages and `Value??` show what they would in plain Python."""
        super().exec_module(module)
        module.__file__ = source_of(self.name.removeprefix("autograd."))
        for number, line in enumerate(self.get_source(self.name).split("\n"), 1):
            if line.startswith("class "):
                kind = getattr(module, line[6:].replace(":", "(").partition("(")[0])
                kind.__name__, kind.__firstlineno__ = kind.__name__, number

    def get_source(self, name: str) -> str:  # type: ignore[override]
        with open(source_of(name.removeprefix("autograd.")), encoding="utf-8") as file:
            return file.read()


def _choose_form() -> str:
    if os.environ.get("CHALKGRAD_PURE", "") not in ("", "0"):
        return "plain Python: CHALKGRAD_PURE is set"
    folder = os.path.join(HERE, build_folder())
    files = {
        f"autograd.{module}": os.path.join(folder, module.split(".")[-1] + EXTENSION_SUFFIXES[0])
        for module in COMPILED
    }
    if not all(map(os.path.exists, files.values())):
        return "plain Python: to compile, reinstall with a C compiler"
    sys.meta_path.insert(0, _Finder(files))
    return "compiled"


if __name__ == "autograd.storage":  # and not read by setup.py
    FORM = _choose_form()
