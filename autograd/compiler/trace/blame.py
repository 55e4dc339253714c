"""Finding the user's line, to word a warning."""

import inspect
import sys
from collections.abc import Iterable
from traceback import walk_stack, walk_tb
from types import FrameType
from typing import Any

from autograd.errors import package_of, spell_line

_LIBRARIES = {"autograd", "nn", "numpy", *sys.stdlib_module_names}


def place_of_call() -> str:
    """The line that the user's code has reached."""
    return _first_of_users(walk_stack(sys._getframe()))


def place_of_error(error: BaseException, f: Any) -> str:
    """The user's last line that `error` came through; or else the first of `f`."""
    if place := _first_of_users([*walk_tb(error.__traceback__)][::-1]):
        return place
    code = getattr(inspect.unwrap(f), "__code__", None)
    is_users = str(getattr(f, "__module__", "")).partition(".")[0] not in _LIBRARIES
    return f"In {spell_line(code.co_filename, code.co_firstlineno)}" if code and is_users else ""


def levels_to_user() -> int:
    """The `stacklevel` for a warning that the caller gives."""
    frames = (frame for frame, _ in walk_stack(sys._getframe(1)))
    return next((n for n, frame in enumerate(frames, 1) if _is_users(frame)), 1)


def _first_of_users(frames: Iterable[tuple[FrameType, int]]) -> str:
    places = (spell_line(x.f_code.co_filename, line) for x, line in frames if _is_users(x))
    return next((f"In {place}" for place in places), "")


def _is_users(frame: FrameType) -> bool:
    return package_of(frame) not in _LIBRARIES
