"""A Value where Python expects a float: float() would cut the graph, and int() is a step."""

import math
import re
from itertools import islice
from opcode import opmap
from types import FrameType
from typing import Any

from autograd import ops
from autograd.context import current_attempt, current_scope
from autograd.errors import OWN_RULE, calling_frame, calling_lines, is_installed, refusal
from autograd.graph import Value
from autograd.math import round_to
from autograd.operation import TABLE, as_number, plain
from autograd.storage.node import Node, holds

_THROUGH_GRAD = "Call that function through autograd.grad, which follows it."
_LOSES = "would turn this Value into a float and lose its gradient."


def as_data(leaf: Value, number: Any) -> Any:
    if isinstance(number, Node):
        raise TypeError("That is a Value already. Use it as it is, or call its detach().")
    holds(leaf, [data := as_number(number, "Value")])
    return data


def is_search(one: Value, other: Value) -> bool:
    """Is it a list that asks whether they are equal, and not the operator ``==``?

    A search among weights is for a node, as in a set. This is the one place where it matters
    who is calling. Under grad, what was computed from the inputs is sought as a number.
    """
    if one is other or (one.data == other.data) is False:
        return False
    scope = current_attempt.get() and current_scope.get()
    if scope and any(not v.is_leaf or scope.varies(v) for v in (one, other)):
        return False
    frame = calling_frame()
    return frame.f_code.co_code[frame.f_lasti] != opmap["COMPARE_OP"]


def remedy_for(modules: list[str], complaint: str = "") -> str:
    """What to do in place of a call that went through these modules, and cannot be followed."""
    if any(name.startswith("scipy.optimize") for name in modules):
        return "Use autograd.find_root(f, bracket=(a, b)); for a minimum, the root of grad(f)."
    if any(name.startswith("scipy.integrate") for name in modules):
        return "Write the steps in Python, or use scipy.integrate's fixed_quad or simpson."
    if "complex" in complaint or "scipy.fft" in modules or "numpy.fft._pocketfft" in modules:
        return "A Value is real: write the real and the imaginary part as two numbers."
    return OWN_RULE


def _expression(frame: FrameType) -> str:
    """The source of what the frame is doing, as far as the end of its first line."""
    from linecache import getline  # slow to import

    code = frame.f_code
    line, last, start, end = next(islice(code.co_positions(), frame.f_lasti // 2, None))
    text = getline(code.co_filename, line or 0).encode()
    return text[start : end if last == line else None].decode(errors="replace")


def _cut() -> Exception:
    frame, inside = calling_frame(), current_scope.get()
    text = _expression(frame)
    call = re.match(r"([\w.]*\.)?(\w+)\(", text)
    name = call[2] if call else ""
    if name == "complex" or text.startswith("cmath."):
        return refusal(f"{name}() {_LOSES}", remedy_for([], "complex"))
    if hasattr(math, name):
        if is_installed(frame.f_code) and not inside:
            return refusal(f"math.{name}() {_LOSES}", _THROUGH_GRAD)
        method = f"x.{name}(), or " if name in TABLE and TABLE[name].arity == 1 else ""
        return refusal(f"math.{name}() {_LOSES}", f"Use {method}`from autograd import math`.")
    if is_installed(frame.f_code):
        through = [line[0].f_globals.get("__name__", "") for line in calling_lines()]
        remedy = remedy_for(through) if inside else _THROUGH_GRAD
    elif text.endswith("]") or name in ("array", "asarray", "astype", "full", "fromiter"):
        return refusal(f"An array of floats {_LOSES}", "Make the array with dtype=object.")
    elif name in ("float", "int", "round") or "%" in text:
        remedy = "For a number to print or keep, use x.data."
    else:
        remedy = (
            OWN_RULE if inside else "Use `from autograd import math`, or x.data for the number."
        )
    return refusal(f"{name + '()' if name else 'This'} {_LOSES}", remedy)


def to_float(value: Value) -> float:
    raise _cut()


def to_int(value: Value) -> int:
    if not current_scope.get():
        raise _cut()
    return int(plain(ops.trunc(value)))


def _whole(step: Any) -> Any:
    """Under grad a step gives an int, as for a float. A traced one stays what it is."""
    number = plain(step)
    return int(number) if type(number) is float and current_scope.get() else step


def rounded(value: Value, digits: int | None = None) -> Any:
    if not current_scope.get():
        raise _cut()
    if digits is None:
        return _whole(ops.rint(value))
    result = round_to(value, digits)  # at a jump, this tells strict grad
    return round(plain(value), digits) if type(result.data) is float else result


def floor(value: Value) -> Any:
    return _whole(ops.floor(value))


def ceil(value: Value) -> Any:
    return _whole(ops.ceil(value))


def trunc(value: Value) -> Any:
    return _whole(ops.trunc(value))


def formatted(value: Value, spec: str) -> str:
    return format(value.data, spec) if spec else str(value)
