"""`check`, and the record of which exercises are right.

A check is a function of the student's answers. It raises `Wrong` with a hint, or returns what
there is to learn from the right answer.
"""

import ast
import inspect
import sys
import textwrap
import traceback
from collections.abc import Callable
from importlib import import_module
from itertools import groupby
from typing import Any

from course.hints import Wrong, require

EXERCISES: dict[str, Callable[..., str]] = {}
results: dict[str, str] = {}  # the latest verdict on each exercise

_needs: dict[str, tuple[str, ...]] = {}
_classes: dict[str, tuple[type, dict[str, Any]]] = {}  # a checked class, and its notebook's names

_HEADINGS = {"right": "\033[32m✓ {} Right.", "wrong": "\033[31m✗ {} Not yet.", "blank": "○ {}"}


def exercise(name: str, *needs: str) -> Callable[[Callable[..., str]], Callable[..., str]]:
    """Register a check. `needs` are the exercises whose code this one runs."""
    _needs[name] = needs
    return lambda function: EXERCISES.setdefault(name, function)


def check(name: str, *answers: Any) -> None:
    """Print the verdict on an exercise, with a hint if the answer is wrong."""
    import_module(f"course.lesson{name.partition('.')[0]}")
    examine = EXERCISES[name]
    if answers and inspect.isclass(answers[0]):
        _classes[name] = answers[0], sys._getframe(1).f_globals
    try:
        if _has_blank(answers):
            verdict, text = "blank", "Replace each ... with your answer, and run the cell again."
        else:
            for needed in _needs[name]:
                require(passed(needed), f"This one builds on {needed}. {_what_is_left(needed)}")
            verdict, text = "right", examine(*answers)
    except Wrong as hint:
        verdict, text = "wrong", f"{hint}{_own_line(hint.__cause__)}"
    except Exception as error:
        text = f"Trying your answer raised {type(error).__name__}: {error}{_own_line(error)}"
        verdict = "wrong"
    results[name] = verdict
    print(f"{_HEADINGS[verdict].format(name)}\033[0m")
    _show(text)


def passed(name: str) -> bool:
    """Was the latest answer to this exercise right, and does all that it rests on still stand?"""
    return results.get(name) == "right" and not _is_lost(name) and all(map(passed, _needs[name]))


def ready(*names: str) -> bool:
    """Have these exercises been passed? If not, say so."""
    for name in names:
        if not passed(name):
            _show(f"This cell needs exercise {name}. {_what_is_left(name)}")
            return False
    return True


def progress() -> None:
    """Print which exercises are still open."""
    if not results:
        _show("No check has run since the kernel started. Run all the cells, from the top.")
        return
    lessons = {name.partition(".")[0] for name in results}
    names = [name for name in EXERCISES if name.partition(".")[0] in lessons]
    still_open = [name for name in names if not passed(name)]
    rest = f" Still open: {', '.join(still_open)}." if still_open else ""
    print(f"{len(names) - len(still_open)} of {len(names)} right.{rest}")
    if lost := [name for name in names if _is_lost(name)]:
        _show(_what_is_left(lost[0]))


def _is_lost(name: str) -> bool:
    """Has a new class taken the place of the one that this exercise added to?"""
    if name not in _classes:
        return False
    cls, names = _classes[name]
    return names.get(cls.__name__, cls) is not cls


def _what_is_left(name: str) -> str:
    for needed in _needs.get(name, ()):
        if not passed(needed):
            return _what_is_left(needed)
    if _is_lost(name):
        return f"Running the class's cell again made a new, bare class. Run on from {name} again."
    return f"Get {name} right first." if name in results else f"Run the cell of {name} first."


def _show(text: str) -> None:
    """Prose is wrapped. Indented lines are code, which is set at the margin, fit to be pasted."""
    for is_code, lines in groupby(text.splitlines(), lambda line: line.startswith("    ")):
        if is_code:
            print("", textwrap.dedent("\n".join(lines)), "", sep="\n")
        else:
            for line in lines:
                print(textwrap.indent(textwrap.fill(line, 90, break_on_hyphens=False), "  "))


def _has_blank(answer: Any) -> bool:
    if isinstance(answer, dict | list | tuple | set):
        return any(map(_has_blank, answer.values() if isinstance(answer, dict) else answer))
    function = inspect.unwrap(answer)
    if not inspect.isfunction(function):
        return answer is ...
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, SyntaxError):
        return False
    return any(isinstance(node, ast.Constant) and node.value is ... for node in ast.walk(tree))


def _own_line(error: BaseException | None) -> str:
    """The last line of the student's own that led to an exception."""
    trace = error and error.__traceback__
    lines = [
        f"\n    {place.line}"
        for (frame, _), place in zip(traceback.walk_tb(trace), traceback.extract_tb(trace))
        if frame.f_globals.get("__name__") == "__main__"
    ]
    return "".join(lines[-1:])
