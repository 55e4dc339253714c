"""A Value that is asked for a bare number: float() would cut the graph, and int() is a step."""

import math
import sys
from typing import Any

from autograd import ops
from autograd.bytecode import called_name, is_storing
from autograd.caller import OWN_RULE, calling_lines, is_installed, refusal
from autograd.context import current_scope
from autograd.formulas import MATH, round_to
from autograd.operation import TABLE, plain
from autograd.operators import extend_value

_THROUGH_GRAD = "Call that function through autograd.grad, which follows it."
_LOSES = "would turn this Value into a float and lose its gradient."


def remedy_for(modules: list[str], complaint: str = "") -> str:
    """What to do in place of a call that went through these modules, and cannot be followed."""
    if any(name.startswith("scipy.optimize") for name in modules):
        return "Use autograd.find_root(f, bracket=(a, b)); for a minimum, the root of grad(f)."
    if any(name.startswith("scipy.integrate") for name in modules):
        return "Write the steps in Python, or use scipy.integrate's fixed_quad or simpson."
    if "complex" in complaint or "scipy.fft" in modules or "numpy.fft._pocketfft" in modules:
        return "A Value is real: write the real and the imaginary part as two numbers."
    return OWN_RULE


def _cut() -> Exception:
    frame = sys._getframe(2)
    name, inside = called_name(frame), current_scope.get()
    home = getattr(frame.f_globals.get(name), "__module__", None)
    modules = {"math", "cmath"}.intersection(frame.f_code.co_names)
    if name == "complex" or home == "cmath" or modules == {"cmath"}:
        return refusal(f"{name}() {_LOSES}", remedy_for([], "complex"))
    if name in MATH and hasattr(math, name):
        if is_installed(frame.f_code) and not inside:
            return refusal(f"math.{name}() {_LOSES}", _THROUGH_GRAD)
        method = f"x.{name}(), or " if name in TABLE and TABLE[name].arity == 1 else ""
        return refusal(f"math.{name}() {_LOSES}", f"Use {method}`from autograd import math`.")
    if is_installed(frame.f_code):
        through = [line[0].f_globals.get("__name__", "") for line in calling_lines()]
        remedy = remedy_for(through) if inside else _THROUGH_GRAD
    elif is_storing(frame) or name in ("array", "asarray", "astype", "full", "fromiter"):
        return refusal(f"An array of floats {_LOSES}", "Make the array with dtype=object.")
    elif name in ("float", "int", "round"):
        remedy = "Leave it out." if inside else "For a number to print or keep, use x.data."
    else:
        remedy = OWN_RULE if inside else "Use `from autograd import math`, or autograd.grad."
    return refusal(f"{name + '()' if name.isidentifier() else 'This'} {_LOSES}", remedy)


def _whole(step: Any) -> Any:
    """Under grad a step gives an int, as for a float. A traced one stays what it is."""
    number = plain(step)
    return int(number) if type(number) is float and current_scope.get() else step


@extend_value
class _Conversions:
    def __float__(self: Any) -> Any:
        frame = sys._getframe(1)
        if "%" in called_name(frame) or frame.f_globals.get("__name__") == "logging":
            return float(plain(self))  # "%.2f" % x makes only text
        raise _cut()

    def __int__(self) -> int:
        if not current_scope.get():
            raise _cut()
        return int(plain(ops.trunc(self)))

    def __round__(self: Any, digits: int | None = None) -> Any:
        if not current_scope.get():
            raise _cut()
        if digits is None:
            return _whole(ops.rint(self))
        rounded = round_to(self, digits)  # at a jump, this tells strict grad
        return round(plain(self), digits) if type(rounded.data) is float else rounded

    def __floor__(self) -> Any:
        return _whole(ops.floor(self))

    def __ceil__(self) -> Any:
        return _whole(ops.ceil(self))

    def __trunc__(self) -> Any:
        return _whole(ops.trunc(self))
