"""A traced number whose type differs from call to call, such as ``max(0, x)``.

To branch on the type would double the paths at each one. So the type is traced too, as a number,
and there is a branch only where it shows. Mostly it never does: one product with a float ends it.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd import ops
from autograd.arithmetic import COMPARISONS
from autograd.compiler.trace.kinds import EXACT
from autograd.compiler.trace.symbols import Symbol, Unusual, as_float, kind_of, symbol
from autograd.operation import Op

LADDER = int, float, np.float64  # an operator gives the higher of its operands' types
_ADVICE = "This is an int in some calls and a float in others. Write 0.0 in place of 0."


class Mixed(Unusual):
    """Its type is that on the ``rung`` of the ladder, which is from ``low`` to ``high``."""

    __slots__ = ("high", "low", "rung")
    precedence = 2

    def __init__(self, number: Symbol, rung: Symbol, low: int, high: int) -> None:
        self.tape, self.line, self.number = number.tape, number.line, number.number
        self.rung, self.low, self.high = rung, low, high

    @property
    def kind(self) -> type:  # type: ignore[override]
        return LADDER[int(self.rung.pin(_ADVICE))]

    def _real(self) -> Symbol:
        return symbol(self.tape, self.line, self.number)

    def _operate(self, op: Op, operands: Sequence[Any]) -> Any:
        if not on_the_ladder(operands) or (op.name == "power" and operands[1] is self):
            own = [x._like(x.kind) if type(x) is Mixed else x for x in operands]
            return max(own, key=lambda x: getattr(x, "precedence", -1))._operate(op, own)
        if op.name == "divide" or (op.name == "power" and operands[1] < 0):
            kinds = [*operands, 0.0]
        else:
            kinds = [*operands]
        lows, highs = zip(*map(_span, kinds))
        result = typed(self._record(op, operands, float), kinds, highest, max(lows), max(highs))
        if op.name in COMPARISONS:
            return result._like(np.bool_ if max(highs) == 2 and result.kind is np.float64 else bool)
        if max(lows) == 0:  # it may be an int
            (abs(result._real()) >= EXACT)._rarely()
        return result

    def _leave(self, what: str = "") -> Any:
        return self._like(self.kind)._leave(what)

    def __index__(self) -> int:
        return self._like(self.kind).__index__()  # type: ignore[no-any-return]


def _span(x: Any) -> tuple[int, int]:
    return (x.low, x.high) if type(x) is Mixed else (LADDER.index(kind_of(x)),) * 2


def highest(rungs: Sequence[Any]) -> Any:
    return ops.maximum(*rungs) if len(rungs) > 1 else rungs[0]


def on_the_ladder(numbers: Sequence[Any]) -> bool:
    return all(type(x) is Mixed or kind_of(x) in LADDER for x in numbers)


def can_choose(numbers: Sequence[Any]) -> bool:
    """Can one symbol stand for any of them?"""
    return on_the_ladder(numbers) or len({*map(kind_of, numbers)}) == 1


def chosen(number: Any, among: Sequence[Any], choose: Callable[[list[Any]], Any]) -> Any:
    """`number`, which `choose` took from `among` these, with the type that it had there."""
    if not on_the_ladder(among):
        return as_float(number)._like(kind_of(among[0]))
    lows, highs = zip(*map(_span, among))
    return typed(number, among, choose, min(lows), max(highs))


def typed(number: Any, sources: Sequence[Any], rule: Any, low: int, high: int) -> Any:
    """`number`, on the rung that `rule` makes of those of the `sources`."""
    if low == high:
        return number._like(LADDER[low])
    tape, first = number.tape, len(number.tape)
    rung = rule([x.rung if type(x) is Mixed else float(_span(x)[0]) for x in sources])
    tape.optional += first, len(tape)
    return Mixed(number, rung, low, high)
