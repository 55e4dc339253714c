"""Formulas. A `Term` is a kind of number, so the table's own rules give slopes in symbols."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import Any, NoReturn

from autograd.arithmetic import Arithmetic
from autograd.operation import TABLE, Function, Op, is_number
from autograd.ops import exp, log, logsumexp, sigmoid
from autograd.viz.text import legible, subscript

LOG_LOSSES = TABLE["cross_entropy"], TABLE["binary_cross_entropy"]
_OF_MANY = {TABLE["greatest"]: "maximum", TABLE["least"]: "minimum"}


def name_of(op: Op) -> str:
    """What users call it. A maximum has a row of its own for more than two numbers."""
    return _OF_MANY.get(op) or legible(op.name)


class Term(Arithmetic):
    """Either `op` applied to Terms and floats, or a `name` that stands for a `value`."""

    __slots__ = ("name", "op", "operands", "value")
    _rank = 1

    def __init__(
        self, op: Op | None, operands: Sequence[Any] = (), name: str = "", value: float = 0.0
    ) -> None:
        self.op, self.operands, self.name, self.value = op, operands, name, value

    def _apply(self, op: Op, operands: Sequence[Any]) -> Any:
        if op is TABLE["multiply"] or op is TABLE["power"]:
            for kept, factor in (operands, operands[::-1])[: 2 if op.symbol == "*" else 1]:
                if type(factor) is float and factor == 1:
                    return kept
                if type(factor) is float and factor == -1 and op.symbol == "*":
                    return -kept
        return Term(op, operands)

    def _compare(self, op: Op, other: Any) -> NoReturn:
        raise TypeError("A rule that compares has no one formula.")

    def __bool__(self) -> NoReturn:
        raise TypeError("A rule that branches has no one formula.")


class CrossEntropy:
    """The textbook's symbols for one: it is −log(p), with the slopes p − y.

    The `numbers` are those of the `logits` and then the target. One logit is that of a yes or no.
    """

    def __init__(self, logits: Sequence[Any], numbers: Sequence[float], taken: Container[str]):
        def named(letter: str, values: list[float]) -> list[Term]:
            indices = [subscript(n + 1) for n in range(len(values))] if values[1:] else [""]
            while any(letter + index in taken for index in indices):
                letter += "′"
            return [Term(None, name=letter + i, value=x) for i, x in zip(indices, values)]

        *xs, target = numbers
        self.logits, self.true_class, whole = logits, int(target) if xs[1:] else 0, logsumexp(xs)
        self.p = named("p", [exp(x - whole) for x in xs] if xs[1:] else [sigmoid(xs[0])])
        self.y = named("y", [float(k == target) for k in range(len(xs))] if xs[1:] else [target])
        p, y = self.p[self.true_class], self.y[self.true_class]
        self.formula = Term(TABLE["negative"], [log(p if y.value else 1 - p)])
        self.slopes = [p - y for p, y in zip(self.p, self.y)]
        self._denominator = Term(TABLE["total"], [Term(TABLE["exp"], [x]) for x in logits])

    def probability(self, place: int) -> Any:
        if len(self.logits) == 1:
            return sigmoid(self.logits[0])
        return self._denominator.operands[place] / self._denominator


def slope_terms(formula: Term, out: Term) -> list[Any]:
    """The slope for each operand: a Term, a float, or None where the rule is no one formula."""
    op, operands = formula.op, formula.operands
    if op is TABLE["logsumexp"]:
        return [exp(x - out) for x in operands]
    if op in (TABLE["dot"], TABLE["total"]):
        return [*op.slopes(operands, out, operands)]
    rules = op.textbook if op else ()
    return [_attempt(rule, *operands, out) for rule in rules] or [None] * len(operands)


def _attempt(rule: Function, *terms: Any) -> Any:
    try:
        slope = rule(*terms)
    except Exception:  # a user's rule may do anything with what it takes for a float
        return None
    return slope if isinstance(slope, Term) else float(slope) if is_number(slope) else None
