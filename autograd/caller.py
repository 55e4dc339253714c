"""Whose code is calling, what it is doing just now, and how to tell it what cannot be followed."""

import os
import sys
from collections.abc import Sequence
from contextvars import ContextVar
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any

from autograd.errors import CannotFollow

_ROOT = os.path.dirname(os.path.dirname(__file__))
_OURS = tuple(os.path.join(_ROOT, package, "") for package in ("autograd", "nn"))
_DEMONSTRATIONS = os.path.join(_ROOT, "nn", "classics", "")  # written as users write
_STANDARD_LIBRARY = os.path.join(os.path.dirname(os.__file__), ""), "<frozen "

OWN_RULE = "Write that step in plain arithmetic, or give it a rule with autograd.primitive()."

# While grad calls a function, the `Attempt` of autograd.foreign that watches the call.
current_attempt: ContextVar[Any] = ContextVar("current_attempt", default=None)

Line = tuple[FrameType, int]

SEARCHES = {"index", "remove", "count", "contains", "__contains__", "indexOf", "countOf"}


def is_ours(code: CodeType) -> bool:
    return code.co_filename.startswith(_OURS) and not code.co_filename.startswith(_DEMONSTRATIONS)


def is_standard(code: CodeType) -> bool:
    return code.co_filename.startswith(_STANDARD_LIBRARY) and "-packages" not in code.co_filename


def is_installed(code: CodeType) -> bool:
    """Is it in a library, which the user cannot edit?"""
    return is_standard(code) or "-packages" in code.co_filename


def calling_lines() -> list[Line]:
    """The stack from the innermost frame outward, as far as the call that grad made."""
    attempt, lines = current_attempt.get(), []
    frame: FrameType | None = sys._getframe(1)
    while frame and not (attempt and frame.f_code is attempt.run.__code__):
        lines.append((frame, frame.f_lineno))
        frame = frame.f_back
    return lines


def refusal(what: str, remedy: str, lines: Sequence[Line] = ()) -> CannotFollow:
    """The error, with the user's line. The attempt hears of it, even if the code catches it."""
    from linecache import getline  # slow to import

    theirs = [line for line in lines or calling_lines() if not is_ours(line[0].f_code)]
    own = [line for line in theirs if not is_installed(line[0].f_code)]
    text = [f"{what} {remedy}"]
    for frame, number in dict.fromkeys(theirs[:1] + own[:1]):
        path = frame.f_code.co_filename
        file = "a cell" if "ipykernel_" in path else os.path.basename(path)
        source = getline(path, number).strip()
        where = f"{'Called from' if text[1:] else 'In'} {file}, line {number}"
        text.append(f"{where}: `{source[:100]}`" if source else where)
    error = CannotFollow("\n".join(text))
    if attempt := current_attempt.get():
        attempt.missed(error, [frame for frame, _ in theirs])
    return error


def is_storing(frame: FrameType) -> bool:
    """Is it in ``items[i] = x``?"""
    return _instruction(frame.f_code, frame.f_lasti)[0] in ("STORE_SUBSCR", "STORE_SLICE")


def called_name(frame: FrameType) -> str:
    """``"exp"`` while `frame` is in the call ``math.exp(x)``."""
    return _instruction(frame.f_code, frame.f_lasti)[1]


def is_searching(frame: FrameType) -> bool:
    """Is it in ``x in items``, or in a call of ``items.index`` or its kin?"""
    kind, called, attributes = _instruction(frame.f_code, frame.f_lasti)
    if kind in ("COMPARE_OP", "CONTAINS_OP"):
        return kind == "CONTAINS_OP"
    alias = frame.f_locals.get(called, frame.f_globals.get(called))  # find = items.index
    return not SEARCHES.isdisjoint([getattr(alias, "__name__", called), *attributes])


@lru_cache(maxsize=1024)
def _instruction(code: CodeType, offset: int) -> tuple[str, str, list[str]]:
    """Its kind, the name that it calls, and the attributes that its expression reads."""
    import dis  # slow to import, and seldom needed

    def span(step: dis.Instruction) -> tuple[tuple[int, int], tuple[int, int]]:
        line, end_line, column, end_column = (n or 0 for n in step.positions or (0, 0, 0, 0))
        return (line, column), (end_line, end_column)

    *steps, last = [step for step in dis.get_instructions(code) if step.offset <= offset]
    start, end = span(last)
    loads = [s for s in steps if "LOAD" in s.opname and start <= span(s)[0] and span(s)[1] <= end]
    # The name of a function starts where its call does.
    names = [s.argval for s in loads if span(s)[0] == start and isinstance(s.argval, str)]
    attributes = [s.argval for s in loads if s.opname in ("LOAD_ATTR", "LOAD_METHOD")]
    return last.opname, names[-1] if names else "", attributes
