"""The errors that chalkgrad raises besides Python's own, and the wording of its refusals.

Frames and the paths of files are read here only to word a message.
"""

import math
import os
import re
import sys
from collections.abc import Iterable
from itertools import islice
from types import FrameType

from autograd.context import current_pretence

OWN_RULE = "Write that step in plain arithmetic, or give it a rule with autograd.primitive()."
IS_REAL = "A Value is real: write the real and the imaginary part as two numbers."
BY_A_ROOT = "For a minimum, find the root of the derivative: autograd.find_root(grad(f), start)."
_LOSES = "would turn this Value into a float and lose its gradient."
_ENGINE = {"autograd.engine", "autograd.operation", "autograd.floats", __name__}

# grad lends no name in these packages. They take Values, or are replaced whole, or never could.
SEALED = {*"autograd nn numpy pandas matplotlib mpmath sympy torch jax tqdm IPython".split()}
SEALED |= sys.stdlib_module_names - {"colorsys", "random", "statistics"}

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


def calling_frame() -> FrameType:
    """That of the engine's caller. The compiled engine has no frames, so they cannot be counted."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__") in _ENGINE:
        frame = frame.f_back
    return frame


def package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def stack() -> Iterable[Line]:
    """From the innermost frame outward, without our own."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if package_of(frame) != "autograd":
            yield frame, frame.f_lineno
        frame = frame.f_back


def _is_installed(frame: FrameType) -> bool:
    return "-packages" in frame.f_code.co_filename or package_of(frame) in sys.stdlib_module_names


def spell_line(path: str, number: int) -> str:
    from linecache import getline  # slow to import

    file = "a cell" if "ipykernel_" in path else os.path.basename(path)
    source = getline(path, number).strip()
    return f"{file}, line {number}" + (f": `{source[:100]}`" if source else "")


def refusal(what: str, remedy: str, lines: Iterable[Line] = ()) -> CannotFollow:
    """The error, with the line at fault and the user's own. Under grad, catching it is no use."""
    theirs = [line for line in lines or stack() if package_of(line[0]) not in ("autograd", "nn")]
    own = [line for line in theirs if not _is_installed(line[0])]
    places = [spell_line(f.f_code.co_filename, n) for f, n in dict.fromkeys(theirs[:1] + own[:1])]
    words = [f"{start} {place}" for start, place in zip(("In", "Called from"), places)]
    error = CannotFollow("\n".join([f"{what} {remedy}", *words]))
    if (pretence := current_pretence.get()) and pretence.refusal is None:
        pretence.refusal = error
    return error


def remedy_for(lines: Iterable[Line]) -> str:
    """What to do in place of a call that came through these lines, and cannot be followed."""
    modules = " ".join(str(frame.f_globals.get("__name__")) for frame, _ in lines)
    if "scipy.optimize" in modules:
        return BY_A_ROOT
    if "mpmath" in modules or "sympy" in modules:
        return "Use math or scipy.special; for SymPy, lambdify the expression first."
    return IS_REAL if ".fft" in modules else OWN_RULE


def _expression(frame: FrameType) -> str:
    """The source of what the frame is doing, as far as the end of its first line."""
    from linecache import getline

    code = frame.f_code
    line, last, start, end = next(islice(code.co_positions(), frame.f_lasti // 2, None))
    text = getline(code.co_filename, line or 0).encode()
    return text[start : end if last == line else None].decode(errors="replace")


def lost_gradient() -> CannotFollow:
    """For a Value that is asked for a bare number."""
    frame, under_grad = calling_frame(), current_pretence.get()
    text = _expression(frame)
    while re.search(r"\([^()]*\).", text):  # leave only the brackets of the last call
        text = re.sub(r"\([^()]*\)(?=.)", "", text)
    call = re.match(r"([\w.]*\.)?(\w+)\(", text)
    name = call[2] if call and package_of(frame) != "autograd" else ""
    is_maths = bool(call and hasattr(math, name) and call[1] in (None, "math."))
    what = f"{'math.' * is_maths}{name}()" if name else "This"
    if name == "complex" or text.startswith("cmath."):
        what, remedy = f"{name}()", IS_REAL
    elif text.endswith("]") or name in ("array", "asarray", "astype", "full", "fromiter"):
        what = "An array of floats"
        remedy = f"Make it with {'np.array() in the function' if under_grad else 'dtype=object'}."
    elif under_grad:
        remedy = remedy_for(stack())
        package = package_of(frame).replace("__main__", "its_module")
        if remedy is OWN_RULE and package in SEALED:
            remedy = "Where no slope is needed, as for a plot or a grid, pass x.data."
        elif remedy is OWN_RULE and (is_maths or name == "float"):
            remedy = f"No name in the function leads here. Pass through=[{package}] to grad."
    elif _is_installed(frame):
        remedy = "Call that function through autograd.grad, which follows it."
    elif is_maths:
        remedy = "Use `from autograd import math`."
    else:
        remedy = "For a number to print or keep, use x.data. For math, `from autograd import math`."
    return refusal(f"{what} {_LOSES}", remedy)
