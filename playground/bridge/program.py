"""Running a program as a notebook runs a cell, and saying what went wrong."""

import ast
import io
import linecache
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from types import ModuleType
from typing import Any

from playground.bridge.pasted import advised, lenient

FILE = "<program>"
MOST_PRINTED = 50_000  # characters


def run(tree: ast.Module, code: str, **given: Any) -> dict[str, Any]:
    """The names that `code` defines. Its last expression is among them, as ``__shown__``."""
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        keep = ast.Assign([ast.Name("__shown__", ast.Store())], last.value)
        tree.body[-1] = ast.copy_location(keep, last)
    tree.body = [part for statement in tree.body for part in lenient(statement)]
    linecache.cache[FILE] = len(code), None, code.splitlines(keepends=True), FILE
    module = sys.modules["__main__"] = ModuleType("__main__")  # dataclasses and pickle look there
    vars(module).update(given, __shown__=None, __lacking__={})
    try:
        exec(compile(ast.fix_missing_locations(tree), FILE, "exec"), vars(module))
    except SystemExit as stop:
        if stop.code:
            raise
    return vars(module)


def describe(error: BaseException) -> dict[str, Any]:
    """The `message`, and the program's own `line` that was last reached, if any."""
    line, lacking = None, {}
    for frame, number in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_filename == FILE:
            line, lacking = number, frame.f_globals.get("__lacking__", {})
    if isinstance(error, SyntaxError) and error.filename == FILE:
        return {"line": error.lineno, "message": f"{type(error).__name__}: {error.msg}"}
    words = "".join(traceback.TracebackException.from_exception(error).format_exception_only())
    message = words.removeprefix(f"{type(error).__module__}.").rstrip()
    message = message.partition(f"\nIn {FILE}, line")[0]  # the page marks that line
    return {"line": line, "message": advised(error, message, lacking)[:MOST_PRINTED]}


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
