"""Running a program as a notebook runs a cell, and saying what went wrong."""

import ast
import io
import linecache
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from types import ModuleType
from typing import Any

import autograd

FILE = "<program>"
MOST_PRINTED = 50_000  # characters


def run(code: str, tree: ast.Module | None = None, **given: Any) -> dict[str, Any]:
    """The names that `code` defines. Its last expression is among them, as ``__shown__``."""
    tree = tree or ast.parse(code, FILE)
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        keep = ast.Assign([ast.Name("__shown__", ast.Store())], last.value)
        tree.body[-1] = ast.copy_location(keep, last)
    linecache.cache[FILE] = len(code), None, code.splitlines(keepends=True), FILE
    module, outer = ModuleType("__main__"), sys.modules["__main__"]
    vars(module).update(given, __shown__=None)
    sys.modules["__main__"] = module  # dataclasses and pickle look there
    try:
        exec(compile(ast.fix_missing_locations(tree), FILE, "exec"), vars(module))
    except SystemExit as stop:
        if stop.code:
            raise
    finally:
        sys.modules["__main__"] = outer
    return vars(module)


def describe(error: BaseException) -> dict[str, Any]:
    """The `message`, and the program's own `line` that was last reached, if any."""
    frames = traceback.walk_tb(error.__traceback__)
    lines: list[int | None] = [line for frame, line in frames if frame.f_code.co_filename == FILE]
    if isinstance(error, SyntaxError) and error.filename == FILE:
        return {"line": error.lineno, "message": f"{type(error).__name__}: {error.msg}"}
    words = "".join(traceback.TracebackException.from_exception(error).format_exception_only())
    message = words.removeprefix(f"{type(error).__module__}.").rstrip()
    message = message.partition(f"\nIn {FILE}, line")[0]  # the page marks that line
    return {
        "line": lines[-1] if lines else None,
        "message": _advised(error, message)[:MOST_PRINTED],
    }


def _advised(error: BaseException, message: str) -> str:
    """Advice that can be followed here, where nothing can be installed."""
    name, cause = str(getattr(error, "name", "")), re.split(r"\.\s|\n", message)[0]
    if isinstance(error, NameError) and (name == "nn" or callable(getattr(autograd, name, None))):
        return f"{cause}. Begin with: {'from autograd ' * (name != 'nn')}import {name}"
    if isinstance(error, ModuleNotFoundError) and name.startswith("micrograd"):
        return f"{cause}. Here its Value is in autograd, and its MLP in nn."
    if isinstance(error, ModuleNotFoundError) or "pip install" in message:
        return (
            f"{cause}.\nThe playground has autograd, nn and the standard library. "
            "Anything else needs chalkgrad on your own computer."
        )
    return message


@contextmanager
def printing_to(show: Callable[[str], object]) -> Iterator[None]:
    stream = _Stream(show)
    with redirect_stdout(stream), redirect_stderr(stream):
        yield


class _Stream(io.StringIO):
    """Passes text on at once, so that it is seen even if the program never ends."""

    def __init__(self, show: Callable[[str], object]) -> None:
        super().__init__()
        self.show, self.room = show, MOST_PRINTED

    def write(self, text: str) -> int:
        if text and self.room >= 0:
            self.show(text[: self.room])
            self.room -= len(text)
            if self.room < 0:
                self.show(f"\n… only the first {MOST_PRINTED:,} characters are shown.")
        return len(text)
