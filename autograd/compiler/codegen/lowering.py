"""The table's operations as instructions on vectors.

`Lanes` is one more kind of number: applying an operation to it writes the instruction. A row of
the table that has no entry here, such as sigmoid, is lowered by running its `forward` on `Lanes`.
Where Python raises an error, the result is inf or NaN, for the plan's checks to find.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from autograd import ops
from autograd.arithmetic import Arithmetic
from autograd.compiler.codegen import elementary
from autograd.compiler.codegen.ir import Writer
from autograd.compiler.plan.steps import is_small_power
from autograd.operation import TABLE, Function, Op

_INSTRUCTIONS = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_INTRINSICS = {"absolute": "fabs", "sqrt": "sqrt"}
_TESTS = {"less": "olt", "less_equal": "ole", "greater": "ogt", "greater_equal": "oge"}
_TESTS |= {"equal": "oeq", "not_equal": "une"}
_LOGIC = {"both": "and", "either": "or"}
_ROUNDINGS = {"floor", "ceil", "trunc", "rint"}
_IN_C = {"power": "pow", "gamma": "tgamma", "fmod": "fmod", "erfc": "erfc"}


class Lanes(Arithmetic):
    """The register `name`. If `exact`, each result is what Python would give, to the bit."""

    __slots__ = ("exact", "name", "writer")

    def __init__(self, writer: Writer, name: str, exact: bool = False) -> None:
        self.writer, self.name, self.exact = writer, name, exact

    def _apply(self, op: Op, operands: Sequence[Any]) -> Any:
        widest = max((x.writer for x in operands if isinstance(x, Lanes)), key=lambda w: w.width)
        return lower(widest, op.name, operands, self.exact)

    def __and__(self, other: Lanes) -> Lanes:
        return lower(self.writer, "both", (self, other), self.exact)

    def __bool__(self) -> bool:
        raise TypeError("A rule that is compiled cannot branch: use where().")

    # What `elementary` needs besides the table

    def times_plus(self, factor: Any, term: Any) -> Lanes:
        """``self * factor + term``, in one step with one rounding where the processor can."""
        names = [register(self.writer, x) for x in (self, factor, term)]
        return self._like(self.writer.intrinsic("fmuladd", *names))

    def with_sign_of(self, other: Any) -> Lanes:
        return self._like(
            self.writer.intrinsic("copysign", self.name, register(self.writer, other))
        )

    def bitwise(self, instruction: str, other: Lanes | int) -> Lanes:
        """Apply an instruction for whole numbers to the 64 bits of each float."""
        w = self.writer
        a, b = (
            w.whole(x) if isinstance(x, int) else w.let(f"bitcast {w.floats} {x.name} to {w.ints}")
            for x in (self, other)
        )
        result = w.let(f"{instruction} {w.ints} {a}, {b}")
        return self._like(w.let(f"bitcast {w.ints} {result} to {w.floats}"))

    def constant(self, number: float) -> Lanes:
        return self._like(self.writer.constant(number))

    def _like(self, name: str) -> Lanes:
        return Lanes(self.writer, name, self.exact)


def register(w: Writer, x: Lanes | float) -> str:
    if not isinstance(x, Lanes):
        return w.constant(x)
    return x.name if x.writer.width == w.width else w.spread(x.name)


def truth(w: Writer, x: Lanes | float) -> str:
    """A number as bits: true where it is not 0."""
    return w.let(f"fcmp une {w.floats} {register(w, x)}, {w.constant(0.0)}")


def choose(w: Writer, bits: str, a: str, b: str) -> str:
    return w.let(f"select {w.bits} {bits}, {w.floats} {a}, {w.floats} {b}")


def lower(w: Writer, op: str, xs: Sequence[Any], exact: bool) -> Lanes:
    """Write the operation named `op`, on `Lanes` and floats."""
    if op in _INSTRUCTIONS:
        a, b = register(w, xs[0]), register(w, xs[1])
        return Lanes(w, w.let(f"{_INSTRUCTIONS[op]} {w.floats} {a}, {b}"), exact)
    if op == "power" and not exact and isinstance(xs[1], float) and is_small_power(xs[1]):
        return _small_power(Lanes(w, register(w, xs[0])), xs[1])
    names = [register(w, x) for x in xs]
    xs = [Lanes(w, name, exact) for name in names]
    if op in _TESTS or op in _LOGIC:
        if op in _TESTS:
            bits = w.let(f"fcmp {_TESTS[op]} {w.floats} {names[0]}, {names[1]}")
        else:
            bits = w.let(f"{_LOGIC[op]} {w.bits} {truth(w, xs[0])}, {truth(w, xs[1])}")
        name = choose(w, bits, w.constant(1.0), w.constant(0.0))
        w.known[f"fcmp une {w.floats} {name}, {w.constant(0.0)}"] = bits  # its `truth` is at hand
    elif op == "where":
        name = choose(w, truth(w, xs[0]), names[1], names[2])
    elif op == "negative":
        name = w.let(f"fneg {w.floats} {names[0]}")
    elif op in _INTRINSICS:
        name = w.intrinsic(_INTRINSICS[op], *names)
    elif op in _ROUNDINGS:
        return Lanes(w, w.intrinsic(op, *names), exact) + 0.0  # Python's never give -0.0
    elif op in elementary.FUNCTIONS and not exact and w.width > 1:
        name = _quickly(w, op, xs)
    elif _c_name(op):
        name = _lane_by_lane(w, op, names)
    else:
        return (_SPELLED_OUT.get(op) or TABLE[op].forward)(*xs)  # type: ignore[no-any-return]
    return Lanes(w, name, exact)


def call(w: Writer, op: str, names: Sequence[str], exact: bool) -> str:
    """The same for a costly operation outside a loop: it is written once, as a function."""

    def define(name: str) -> None:
        xs = [f"%x{index}" for index in range(len(names))]
        with w.module.function(name, w.typed(xs), w.width, w.floats) as inner:
            result = lower(inner, op, [Lanes(inner, x) for x in xs], exact)
            inner.do(f"ret {w.floats} {result.name}")

    helper = w.module.helper((op, w.width, exact), define)
    return w.let(f"call {w.floats} @{helper}({w.typed(names)})")


def _c_name(op: str) -> str:
    """C's library has a function for each row that is one of `math`'s."""
    if op not in _IN_C and getattr(forward := TABLE[op].forward, "__self__", None) is math:
        return forward.__name__
    return _IN_C.get(op, "")


def _quickly(w: Writer, op: str, xs: Sequence[Lanes]) -> str:
    """By the vector form, but for any lanes that are outside the range where that is good."""
    result, ordinary = elementary.FUNCTIONS[op](*xs)
    unusual = w.any(w.let(f"icmp eq {w.bits} {truth(w, ordinary)}, zeroinitializer"))
    before = w.label
    with w.seldom(unusual):
        known = choose(w, truth(w, ordinary), result.name, w.constant(math.nan))
        careful, inside = _lane_by_lane(w, op, [x.name for x in xs], known), w.label
    return w.get(f"phi {w.floats} [{result.name}, %{before}], [{careful}, %{inside}]")


def _lane_by_lane(w: Writer, op: str, names: Sequence[str], known: str = "") -> str:
    """By C's library: in each lane, or only in those where the `known` result is NaN."""

    def in_c(w: Writer, scalars: Sequence[str]) -> str:
        return w.let(w.declare("double", _c_name(op), *[("double", x) for x in scalars]))

    def define(name: str) -> None:
        parameters = "ptr %lanes, i64 %width"  # the results, and then each operand
        with w.module.function(name, parameters, 1) as inner, inner.loop("%width") as lane:
            y = inner.at("%lanes", lane.index)
            with inner.when(inner.let(f"fcmp uno double {inner.load(y)}, 0.0")):
                xs = [inner.load(y, inner.add(0, n + 1, "%width")) for n in range(len(names))]
                inner.store(in_c(inner, xs), y)

    if w.width == 1:
        return in_c(w, names)
    lanes = w.local((1 + len(names)) * w.width)
    for index, vector in enumerate([known or w.constant(math.nan), *names]):
        w.store(vector, lanes, index * w.width)
    w.call(w.module.helper((f"{op}.by_lane",), define), f"ptr {lanes}", f"i64 {w.width}")
    return w.load(lanes)


def _small_power(x: Lanes, exponent: float) -> Lanes:
    if exponent % 1:
        x, exponent = ops.sqrt(x), 2 * exponent
    if exponent < 0:
        return _small_power(1.0 / x, -exponent)
    if exponent == 1:
        return x
    half = _small_power(x, exponent // 2)
    return half * half * x if exponent % 2 else half * half


def _divmod(x: Lanes, y: Lanes) -> tuple[Any, Any]:
    """As Python's floats do it: the remainder takes the sign of the divisor."""
    rest = lower(x.writer, "fmod", (x, y), True)
    wraps = (rest != 0) & ((y < 0) != (rest < 0))
    quotient = (x - rest) / y - wraps
    whole = ops.floor(quotient)
    whole = ops.where(
        quotient == 0, abs(whole).with_sign_of(x / y), whole + (quotient - whole > 0.5)
    )
    return whole, ops.where(wraps, rest + y, rest.with_sign_of(y))


# The rows whose `forward` branches in Python, or calls what cannot be traced.
_SPELLED_OUT: dict[str, Function] = {
    "positive": lambda x: x,
    "relu": lambda x: ops.where(x > 0, x, 0.0),
    "leaky_relu": lambda x, slope: ops.where(x > 0, x, slope * x),
    "maximum": lambda x, y: ops.where(x >= y, x, y),
    "minimum": lambda x, y: ops.where(x <= y, x, y),
    "clip": lambda x, low, high: ops.where(
        low <= high, ops.where(x < low, low, ops.where(x > high, high, x)), math.nan
    ),
    "sign": lambda x: (x > 0) - (x < 0),
    "floor_divide": lambda x, y: _divmod(x, y)[0],
    "remainder": lambda x, y: _divmod(x, y)[1],
    "normal_cdf": lambda x: 0.5 * lower(x.writer, "erfc", (-x / math.sqrt(2),), x.exact),
}
