"""Importing: names that load on first use, optional packages, and PyPI's other `autograd`."""

import os
import sys
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any

# Both of our packages import this file, since the other's `__init__.py` may have replaced ours.
if os.path.exists(os.path.join(os.path.dirname(__file__), "tracer.py")):
    warnings.warn(
        "This folder holds both chalkgrad and PyPI's unrelated `autograd`, which have the same "
        "import name and overwrite each other. Run `pip uninstall chalkgrad autograd` and "
        "`pip install autograd`, then install chalkgrad in a virtual environment of its own: "
        "`python -m venv .venv` and `.venv/bin/pip install .` in its folder.",
        stacklevel=1,
    )


def lazy_names(package: str, modules: dict[str, str]) -> Callable[[str], Any]:
    """A `__getattr__` for `package`. `modules` maps each submodule to the names taken from it."""
    homes = {name: module for module, names in modules.items() for name in names.split()}

    def load(name: str) -> Any:
        if name in homes:
            found = getattr(import_module(f"{package}.{homes[name]}"), name)
            setattr(sys.modules[package], name, found)
            return found
        if name in modules:
            return import_module(f"{package}.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return load


def require(module: str, extra: str) -> Any:
    """Import an optional dependency, or say in one line how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        gaps = " (it has no wheel for Intel Macs after Python 3.13, or Windows on ARM before 3.12)"
        what = f"{error.name}{gaps * (error.name == 'llvmlite')}"
        raise ImportError(
            f'This needs {what}. In the chalkgrad folder, run: pip install ".[{extra}]"'
        ) from None
