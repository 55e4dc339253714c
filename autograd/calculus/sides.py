"""At a tie: call the function again just left and just right of the point, and compare."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from autograd import graph, ops
from autograd.calculus import chain
from autograd.calculus.evaluation import Evaluation, FlatFunction
from autograd.calculus.expansions import expand
from autograd.calculus.series import Epsilon, Series, Unsettled
from autograd.context import tie_listener
from autograd.engine import Value
from autograd.errors import UndefinedDerivative
from autograd.operation import TABLE, Op, plain

TERMS = (2, 4, 8)  # a value and a slope nearly always do; more terms are tried when they do not
SLACK = 32 * sys.float_info.epsilon  # per unit of the numbers that a result was rounded from
SAME_SLOPES = 1e-11 / SLACK  # past a comparison, a solver's steps may differ, and its last figures
NOT_REPRODUCED = (
    "it had to be called again, and then gave another result. Draw its random numbers outside it, "
    "and keep no state in it"
)


class Limit(NamedTuple):
    """A number found on one side, and the size of the numbers that it was rounded from."""

    number: Any
    scale: float


class Side:
    """The outputs and their slopes, with the inputs in `group` moved by ε in `direction`.

    If they could not be found, `failure` says why, and `undecided` whether that proves nothing.
    """

    def __init__(
        self,
        function: FlatFunction,
        point: list[Any],
        group: list[int],
        direction: float,
        size: int,
    ) -> None:
        self.name = "left" if direction < 0 else "right"
        self.failure, self.undecided = "", False
        self.values: list[Limit] = []
        self.slopes: list[dict[int, Limit]] = []
        for terms in TERMS:
            self.step = step = Epsilon(terms, terms == TERMS[-1], 20_000 + 100 * size, expand)
            moved = list(point)
            for index in group:
                moved[index] = point[index] + step.series([(1, direction)])
            try:
                self._measure(Evaluation(function, moved, None), group)
            except Unsettled as doubt:
                if doubt.step is not step:
                    raise
                if doubt.more_terms_may_help and not step.last_try:
                    continue
                self.failure, self.undecided = doubt.reason, True
            except UndefinedDerivative as error:
                self.failure = "the inner derivative " + (
                    "cannot be decided" if error.undecided else "does not exist"
                )
                self.undecided = error.undecided
            except Exception as error:
                self.failure = f"it raises {type(error).__name__}"
                refusals = ZeroDivisionError, ValueError, AssertionError  # DomainError is one
                self.undecided = not isinstance(error, refusals)
            return

    def _measure(self, run: Evaluation, group: list[int]) -> None:
        self.run, self.cone = run, chain.Cone(run.nodes, [run.inputs[index] for index in group])
        self.values, self.slopes = [], []
        edges = cache(self._edges)
        for output in run.outputs:
            if math.isnan(plain(output)):
                raise ValueError  # as NumPy marks the end of a domain
            grads = graph.gradients(output, self.cone.nodes, lambda node, _: edges(node))
            sizes = graph.gradients(  # the gradients as they would be if no terms cancelled
                output, self.cone.nodes, lambda node, _: [(v, _size(x)) for v, x in edges(node)]
            )
            scale = sum(_size(grad) * _size(value.data) for value, grad in grads.items())
            self.values.append(Limit(self.step.lift(output.data).limit(), scale))
            self.slopes.append({})
            for index in group:
                value = run.inputs[index]
                slope = self.step.lift(grads.get(value, 0.0))
                if not all(math.isfinite(plain(c)) for p, c in slope.terms if p <= 0):
                    raise Unsettled(self.step, "a slope overflows, or comes to 0 times infinity")
                # The point itself is rounded (π/2 is no float), which tilts a curved function.
                scale = sizes.get(value, 0.0) + _size(value.data) * _size(slope.coefficient(1))
                self.slopes[-1][index] = Limit(slope.limit(), scale)

    def _edges(self, node: Value) -> list[tuple[Value, Any]]:
        return [  # in sqrt(x - x) the operand never moves, so its slope does not count
            (operand, slope)
            for operand, slope in chain.slopes(node, self.cone.moving, on_values=False)
            if not (_is_infinite(slope) and self.step.lift(operand.data).is_constant)
        ]

    def slopes_of(self, row: int, point: list[Any]) -> dict[int, Any]:
        """Those of one output. As Values, they are of the piece on this side, with ε gone."""
        if not self.run.open:
            return {index: slope.number for index, slope in self.slopes[row].items()}
        self.step.last_try, self.step.budget = True, -1
        token = tie_listener.set(None)
        try:
            grads = self.cone.gradients(self.run.outputs[row], on_values=True)
            wanted = {index: grads.get(self.run.inputs[index], 0.0) for index in self.slopes[row]}
            nodes, leaves = self.run.order(x for x in wanted.values() if isinstance(x, Value))
            settled = {
                value: x if isinstance(x, Value) else Value(x)
                for value, x in zip(self.run.inputs, point)
            }
            try:
                for node in (*leaves, *nodes):
                    settled[node] = self._without_step(node, settled)
                found = {i: settled[x] if isinstance(x, Value) else x for i, x in wanted.items()}
            except (ArithmeticError, ValueError):  # a part has no limit, though the whole has one
                outside = [v for v in (*leaves, *point) if isinstance(v, Value)]
                outside = [v for v in outside if not self._holds_step(v.data)]
                found = dict.fromkeys(wanted, _NO_FURTHER(*outside))
            return {i: _with_data(x, self.slopes[row][i].number) for i, x in found.items()}
        finally:
            tie_listener.reset(token)

    def _holds_step(self, x: Any) -> bool:
        return isinstance(x, Series) and x.step is self.step

    def _without_step(self, node: Value, settled: dict[Value, Value]) -> Any:
        def limit(x: Any) -> Any:
            x = self.step.lift(x)
            if x.lowest_power < 0 or x.order <= 0:
                raise ArithmeticError
            return x.limit()

        if not self._holds_step(node.data):
            return node
        if node.is_leaf:
            return Value(limit(node.data))
        op, operands, numbers, result = graph.record(node)
        xs = [limit(x) if v is None else settled[v] for v, x in zip(operands, numbers)]
        if op.piecewise or op is TABLE["absolute"]:  # stay on this side's straight piece
            slopes = [limit(slope) for slope in op.lenient_slopes(numbers, result, operands)]
            return _with_data(ops.dot(slopes, xs), limit(result))
        return _with_data(op(*xs), limit(result))


_NO_FURTHER = Op("limit", lambda *xs: 0.0, gradient=lambda xs, out: [math.nan] * len(xs))


def _with_data(x: Any, data: Any) -> Value:
    """A Value with the graph of `x`, and this data."""
    if not isinstance(x, Value):
        return Value(data)
    x = x + 0.0
    x.data = data
    return x  # type: ignore[no-any-return]


def _is_infinite(x: Any) -> bool:
    return type(x) is float and math.isinf(x)


def _size(x: Any) -> float:
    size: float = abs(plain(x))
    return size if math.isfinite(size) else 0.0


def _agree(a: Any, b: Any, scale: float) -> bool:
    """Equal but for rounding. In a nested derivative, they must stay so as its input moves."""
    if not math.isfinite(plain(a)) or not math.isfinite(plain(b)):
        return bool(isinstance(a, Series) and a == b)
    gap = a - b
    most = 1e-9 * max(1.0, _size(a), _size(b))  # a long program's bound can be far too generous
    return abs(plain(gap)) <= min(SLACK * scale, most) and bool(gap - plain(gap) == 0)


class Verdict(NamedTuple):
    """Why an output has no derivative with respect to input number `index`."""

    index: int  # type: ignore[assignment]
    row: int
    reason: str
    left: float | None
    right: float | None
    undecided: bool


def judge(
    centre: Sequence[Any], left: Side, right: Side, group: list[int], has_kink: bool
) -> Verdict | None:
    """The first derivative that is missing, given the outputs at the point and on both sides."""
    for side in left, right:
        if not side.failure and len(side.values) != len(centre):
            side.failure = "it returns another number of results"
    known = [side for side in (left, right) if not side.failure]
    # If the ties hold on both sides too, as in x - x == 0, it is all one smooth piece.
    is_smooth = len(known) == 2 and not any(s.step.decisive or s.step.singular for s in known)
    for row, value in enumerate(centre):
        scale = _size(value) + sum(side.values[row].scale for side in known)
        if is_smooth:
            if all(_agree(plain(side.values[row].number), plain(value), scale) for side in known):
                continue
            return Verdict(group[0], row, NOT_REPRODUCED, None, None, True)
        joined = [side for side in known if _agree(side.values[row].number, value, scale)]
        for index in group:
            limits = {side: side.slopes[row][index] for side in joined}
            slopes = {side: plain(limit.number) + 0.0 for side, limit in limits.items()}
            reasons = [
                f"its domain ends there (just to the {side.name}, {side.failure})"
                for side in (left, right)
                if side.failure and not side.undecided
            ]
            if landings := [
                f"{plain(side.values[row].number) + 0.0:.15g} just to the {side.name}"
                for side in known
                if side not in joined
            ]:
                reasons.append(
                    f"it jumps, from {plain(value) + 0.0:.15g} to {' and '.join(landings)}"
                )
            if any(_is_infinite(limit.number) for limit in limits.values()):
                reasons.append("its tangent is vertical")
            if not reasons and len(limits) == 2:
                (a, a_scale), (b, b_scale) = limits.values()
                if _agree(a, b, a_scale + b_scale + (0 if has_kink else SAME_SLOPES * _size(a))):
                    continue
                reasons.append("it has a kink")
            doubts = [f"just to the {s.name}, {s.failure}" for s in (left, right) if s.undecided]
            reason = " and ".join(reasons) or doubts[0]
            return Verdict(index, row, reason, slopes.get(left), slopes.get(right), not reasons)
    return None
