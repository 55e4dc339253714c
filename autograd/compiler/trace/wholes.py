"""Traced ints and bools. Machine code holds them as floats, with guards that those are exact."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd.arithmetic import COMPARISONS
from autograd.compiler.trace.kinds import BOOLEANS, EXACT, TOO_GREAT, limits, result_kind
from autograd.compiler.trace.lines import BOTH, EITHER, refuse
from autograd.compiler.trace.symbols import Symbol, Unusual, is_condition, kind_of
from autograd.operation import TABLE, Op, is_number


def _bitwise(function: Callable[[Any, Any], Any], op: Op | None = None) -> Any:
    """The operator and its reflection. On ints, the code is good for these very numbers only."""

    def method(x: Any, y: Any) -> Any:
        if not (is_number(x) and is_number(y)):
            return NotImplemented
        own = x if isinstance(x, Whole) else y
        if op and is_condition(x) and is_condition(y):
            return own._record(op, (x, y), result_kind("equal", kind_of(x), kind_of(y)))
        return function(*[z._leave() if isinstance(z, Whole) else z for z in (x, y)])

    return method, lambda self, other: method(other, self)


class Whole(Unusual):
    """Its size is at most ``bound``."""

    __slots__ = ("bound",)
    precedence = 1

    def __init__(self, kind: type) -> None:
        self.bound: float = limits(kind)[1]

    __and__, __rand__ = _bitwise(operator.and_, BOTH)
    __or__, __ror__ = _bitwise(operator.or_, EITHER)
    __xor__, __rxor__ = _bitwise(operator.xor, COMPARISONS["not_equal"])

    def __invert__(self) -> Any:
        return self == 0 if self.kind is np.bool_ else -1 - self

    def _operate(self, op: Op, operands: Sequence[Any]) -> Any:
        """It is slow, and ``step + 1`` may be written once for each weight: so it is remembered."""
        key = op, *[(x.line, x.kind) if isinstance(x, Symbol) else repr(x) for x in operands]
        if key not in self.tape.results:
            self.tape.results[key] = self._work_out(op, operands)
        return self.tape.results[key]

    def _work_out(self, op: Op, operands: Sequence[Any]) -> Any:
        if any(isinstance(x, int | np.integer) and abs(int(x)) >= EXACT for x in operands):
            refuse(TOO_GREAT)
        kind = result_kind(op.name, *map(kind_of, operands))
        if issubclass(kind, float | np.floating) or op.name in COMPARISONS:
            return super()._operate(op, operands)
        self.tape.whole_uses.update(x.line for x in operands if isinstance(x, Whole))
        if kind in BOOLEANS:  # NumPy adds and multiplies truths as "or" and "and"
            return self._record(EITHER if op.name == "add" else BOTH, [*operands, True][:2], kind)
        if op.name == "power" and operands[1] < 0:
            return self._record(op, operands, float)
        result = self._record(op, operands, kind)
        if op.name == "power":
            if not (type(operands[1]) is int and operands[1] <= 16):  # more than a few products
                result = self._record(TABLE["floor"], (result,), kind)  # ahead of it, all is exact
            return result.within(math.inf)
        if op.name not in ("add", "subtract"):
            result = self._record(TABLE["add"], (result, 0.0), kind)  # an int is never -0
        bounds = [x.bound if isinstance(x, Whole) else abs(int(x)) for x in operands]
        return result.within(math.prod(bounds) if op.name == "multiply" else sum(bounds))

    def within(self, bound: float) -> Symbol:
        """Itself, whose size is at most `bound`, with any guard that it needs to be exact."""
        low, high = limits(self.kind)
        if not (low <= self.number <= high or self.tape.spoiled):
            refuse(TOO_GREAT)
        if bound > high:
            (abs(self._real()) > float(high))._rarely()
        if low == 0:
            (self._real() < 0)._rarely()
        self.bound = min(bound, high)
        return self

    def __trunc__(self) -> Any:
        whole = self._like(int)
        whole.bound = self.bound
        self.tape.whole_uses.add(self.line)
        return whole

    def _leave(self, what: str = "") -> Any:
        self.tape.whole_uses.add(self.line)
        return self.pin()

    def __index__(self) -> int:
        return operator.index(self._leave())

    def __int__(self) -> int:
        return int(self._leave())
