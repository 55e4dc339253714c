"""Cross-entropy as the textbook writes it: −log(p), with the slopes p − y.

A loss computes it in a form that keeps its digits, in which no probability appears. That form is
recognised here, and shown as one step.
"""

from __future__ import annotations

import math
from collections.abc import Container, Mapping, Sequence
from typing import Any, NamedTuple

from autograd.engine import Value
from autograd.graph import Record
from autograd.operation import TABLE, Op
from autograd.ops import exp, log, sigmoid
from autograd.viz.terms import Term
from autograd.viz.text import subscript

STABLE_FORMS = TABLE["logsumexp"], TABLE["softplus"], TABLE["total"]


class LogLoss(Op):
    """The cross-entropy of one case, at one point. A single logit is that of a yes or no."""

    def __init__(
        self, result: float, slopes: list[float], probabilities: list[float], targets: list[float]
    ) -> None:
        super().__init__("cross_entropy", lambda *_: result, gradient=lambda *_: slopes)
        self.probabilities, self.targets = probabilities, targets


class Textbook(NamedTuple):
    """The symbols for a `LogLoss` of `logits`."""

    logits: Sequence[Any]
    p: list[Term]
    y: list[Term]
    denominator: Term

    @classmethod
    def of(cls, op: LogLoss, logits: Sequence[Any], taken: Container[str]) -> Textbook:
        def named(letter: str, numbers: list[float]) -> list[Term]:
            indices = [subscript(n + 1) for n in range(len(numbers))] if numbers[1:] else [""]
            while any(letter + index in taken for index in indices):
                letter += "′"
            return [Term(None, name=letter + i, value=x) for i, x in zip(indices, numbers)]

        denominator = Term(TABLE["total"], [*map(exp, logits)])
        return cls(logits, named("p", op.probabilities), named("y", op.targets), denominator)

    @property
    def true_class(self) -> int:
        return max(range(len(self.y)), key=lambda place: self.y[place].value)

    @property
    def formula(self) -> Term:
        p, y = self.p[self.true_class], self.y[self.true_class]
        return Term(TABLE["negative"], [log(p if y.value else 1 - p)])

    @property
    def slopes(self) -> list[Any]:
        return [p - y for p, y in zip(self.p, self.y)]

    def probability(self, place: int) -> Any:
        if len(self.logits) == 1:
            return sigmoid(self.logits[0])
        return exp(self.logits[place]) / self.denominator


def recognise(node: Value, records: Mapping[Any, Record]) -> tuple[Record, list[Any]] | None:
    """If `node` is a cross-entropy: its record as one step, and the nodes that this step hides."""
    op, operands, numbers, result = records[node]
    if op not in STABLE_FORMS or not all(map(math.isfinite, numbers)):
        return None
    inner = [operand for operand in operands if operand is not None]
    if not all(operand in records for operand in inner):
        return None
    steps = [records[operand] for operand in inner]
    if op is TABLE["total"]:  # of one binary loss
        found = (
            len(operands) == 1 and steps[0].op is TABLE["softplus"] and recognise(inner[0], records)
        )
        return (found[0], found[1] + inner) if found else None
    weights = [*op.lenient_slopes(numbers, result, operands)]
    if op is TABLE["softplus"]:  # softplus(logit × ±1)
        kind, (logit, *others), (x, *factors), _ = steps[0]
        if kind is not TABLE["multiply"] or others[0] is not None or abs(factors[0]) != 1:
            return None
        loss = LogLoss(result, [factors[0] * weights[0]], [sigmoid(x)], [float(factors[0] < 0)])
        return Record(loss, [logit], [x], result), inner
    # logsumexp of each logit less the true class's, which leaves a plain 0 in its place
    if len(inner) != len(operands) - 1 or any(s.op is not TABLE["subtract"] for s in steps):
        return None
    chosen = [operand is None for operand in operands].index(True)
    if numbers[chosen] != 0 or len({step.operands[1] for step in steps}) != 1:
        return None
    pairs = [(step.operands[0], step.numbers[0]) for step in steps]
    pairs.insert(chosen, (steps[0].operands[1], steps[0].numbers[1]))
    logits, values = zip(*pairs)
    if any(logit is None for logit in logits):
        return None
    slopes = weights[:chosen] + weights[chosen + 1 :]
    slopes.insert(chosen, -sum(slopes))  # p − 1 would lose the digits
    targets = [float(place == chosen) for place in range(len(logits))]
    return Record(LogLoss(result, slopes, weights, targets), logits, values, result), inner
