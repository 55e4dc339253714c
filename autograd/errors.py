"""The errors that chalkgrad raises besides Python's own."""

import os
import sys
from collections.abc import Sequence
from types import CodeType, FrameType

from autograd.context import current_attempt

_ROOT = os.path.dirname(os.path.dirname(__file__))
_OURS = tuple(os.path.join(_ROOT, package, "") for package in ("autograd", "nn"))
_DEMONSTRATIONS = os.path.join(_ROOT, "nn", "classics", "")  # written as users write
_STANDARD_LIBRARY = os.path.join(os.path.dirname(os.__file__), ""), "<frozen "

_ENGINE = {"autograd.engine", "autograd.operation", "autograd.floats"}

OWN_RULE = "Write that step in plain arithmetic, or give it a rule with autograd.primitive()."

Line = tuple[FrameType, int]


class DomainError(ValueError):
    """An operation was given a number outside its domain, as in ``log(-1)``."""


class CannotFollow(TypeError):
    """Some code needs a bare float, so the gradient cannot be followed through it."""


class UndefinedDerivative(ArithmeticError):
    """There is no derivative here, or the evidence cannot settle whether there is one.

    ``left`` and ``right`` are the one-sided slopes, or None where there is none. ``undecided``
    is true when a derivative may exist after all.
    """

    def __init__(
        self,
        message: str,
        left: float | None = None,
        right: float | None = None,
        undecided: bool = False,
    ) -> None:
        super().__init__(message)
        self.left, self.right, self.undecided = left, right, undecided


def is_ours(code: CodeType) -> bool:
    return code.co_filename.startswith(_OURS) and not code.co_filename.startswith(_DEMONSTRATIONS)


def is_standard(path: str) -> bool:
    return path.startswith(_STANDARD_LIBRARY) and "-packages" not in path


def in_a_library(path: str) -> bool:
    """Is this a file that the user cannot edit?"""
    return "-packages" in path or path.startswith(_STANDARD_LIBRARY)


def is_installed(code: CodeType) -> bool:
    return in_a_library(code.co_filename)


def calling_frame() -> FrameType:
    """The compiled engine has no frames, so they cannot be counted."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__") in _ENGINE:
        frame = frame.f_back
    return frame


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
