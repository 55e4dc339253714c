"""One way in which a sheet may have been worked: each node's possible values and gradients."""

import math
import operator
from collections.abc import Iterable, Sequence
from functools import reduce

from autograd.engine import Value
from autograd.graph import Record
from autograd.tutor import spreads
from autograd.tutor.spreads import Precision, Spread, apply, exactly, union

# By hand these take several steps, and the exponential in the middle is rounded too.
_SEVERAL_STEPS = {"sigmoid", "tanh", "softplus", "gelu", "logsumexp"}
_SEVERAL_STEPS |= {"cross_entropy", "binary_cross_entropy"}

Use = tuple[Value, Record, int]  # a node, its record, and which of its operands is meant


class Working:
    """Takes one step from what `values` and `grads` hold. With None, it rounds nothing.

    A node is `astray` if the value written for it does not follow from its operands. A slope such
    as o(1 - o) is then worked from that value, or else `by_input`, but never from both.
    """

    def __init__(self, precision: Precision | None, by_input: bool = False) -> None:
        self.precision, self.by_input = precision, by_input
        self.astray: set[Value] = set()
        self.values: dict[Value, Spread] = {}
        self.grads: dict[Value, Spread] = {}

    def carried(self, spread: Spread) -> Spread:
        return spread if self.precision is None else spreads.carried(spread, self.precision)

    def value(self, record: Record) -> Spread:
        operands, name = self._operands(record), record.op.name
        if name == "dot":
            size = len(operands) // 2
            terms = [apply(operator.mul, *pair) for pair in zip(operands[:size], operands[size:])]
            return _sum([*map(self.carried, terms), operands[-1]])
        if name == "total":
            return _sum(operands)
        result = apply(record.op, *operands)
        if self.precision is not None and name in _SEVERAL_STEPS:
            return spreads.widen(result, 0.5 * 10.0**-self.precision.decimals)
        return result

    def grad(self, uses: Sequence[Use]) -> Spread:
        """The chain rule: over each use of a node, the user's gradient times the local slope."""
        terms = [
            apply(operator.mul, self.grads[use[0]], self.carried(self.slope(*use)))
            for use in uses
            if self.grads[use[0]] != exactly(0.0)  # then the slope need not even exist
        ]
        return _sum(map(self.carried, terms) if len(terms) > 1 else terms)

    def slope(self, node: Value, record: Record, index: int) -> Spread:
        op, out = record.op, self.values[node]
        if op.name == "dot":
            size = len(record.numbers) // 2
            partner = (index + size) % (2 * size) if index < 2 * size else None
            return exactly(1.0) if partner is None else self._operand(record, partner)
        if op.name == "total":
            return exactly(1.0)
        if op.name == "logsumexp":
            return apply(lambda x, out: math.exp(x - out), self._operand(record, index), out)
        operands = self._operands(record)
        wanted = [node if place == index else None for place in range(len(operands))]
        from_input = apply(lambda *xs: op.slopes(xs, op(*xs), wanted)[index], *operands)
        if op.gradient or (self.by_input and node in self.astray):
            return from_input
        from_output = apply(op.textbook[index], *operands, out)
        is_either = self.precision is not None and node not in self.astray
        return union(from_input + from_output) if is_either else from_output

    def _operands(self, record: Record) -> list[Spread]:
        return [self._operand(record, index) for index in range(len(record.numbers))]

    def _operand(self, record: Record, index: int) -> Spread:
        node = record.operands[index]
        return self.carried(exactly(record.numbers[index])) if node is None else self.values[node]


def _sum(terms: Iterable[Spread]) -> Spread:
    return reduce(lambda a, b: apply(operator.add, a, b), terms, exactly(0.0))
