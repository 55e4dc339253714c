"""Noticing that a call hit a kink, a jump, the edge of a domain or an equal comparison."""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from autograd import graph
from autograd.calculus.evaluation import Evaluation
from autograd.context import Scope, current_scope, tie_listener
from autograd.engine import Value
from autograd.errors import package_of, spell_line, stack
from autograd.operation import TABLE, Number, Op, plain
from autograd.ops import POWER


class Tie(NamedTuple):
    op: Op
    operands: Sequence[Any]
    file: str
    line: int
    scope: Scope | None  # the call of grad that it was met in

    @property
    def is_bend(self) -> bool:
        """Is it a kink between straight pieces?"""
        return bool(self.op.kink) and (self.op.piecewise or self.op is TABLE["absolute"])

    def __str__(self) -> str:
        call = self.op.spell([plain(x) for x in self.operands])
        return f"{call} in {spell_line(self.file, self.line)}"


class Ties:
    """The listener that collects the ties of one call, for it and for the calls around it."""

    everywhere = False  # an inner derivative was settled at a tie: any input may upset that

    def __init__(self) -> None:
        self.found: list[Tie] = []
        self.comparisons: dict[Scope | None, list[Any]] = defaultdict(list)  # tied or not
        self.enclosing: Any = tie_listener.get()

    def __call__(self, op: Op, operands: Sequence[Any], condition: Any) -> None:
        if not op.arity and not op.gradient:
            self.comparisons[current_scope.get()].append((op, operands[0], operands[1]))
            if condition is False or operands[0] is operands[1]:
                return
        elif op.kink is operator.eq and operands[0] is operands[1]:
            return  # as in maximum(x, x)
        elif op is POWER and not isinstance(n := operands[1], Value):
            if type(n) is float and n % 1 == 0:
                return  # a whole power has no edge
            condition = operands[0].data == 0  # below 0, the edge is in the exponent
        if isinstance(condition, Number):
            condition = condition._rarely()
        if condition:
            frame, line = next(line for line in stack() if package_of(line[0]) != "numpy")
            self.found.append(
                Tie(op, operands, frame.f_code.co_filename, line, current_scope.get())
            )

    def settle(self, run: Evaluation) -> None:
        """Keep the ties that can matter, and tell them to the call around this one.

        A kink outside the graph of the result feeds only comparisons. It is continuous, so it
        cannot overturn one that does not tie itself.
        """
        kinks = {tie.op for tie in self.found if tie.op.kink is tie.op.corner}
        used = {op: {*map(id, run.operands_of(op))} for op in kinks}
        self.found = [
            tie
            for tie in self.found
            if tie.op not in kinks
            or tie.scope is not run.scope
            or not used[tie.op].isdisjoint(map(id, tie.operands))
        ]
        if isinstance(self.enclosing, Ties):
            self.enclosing.found += self.found

    def warn_enclosing(self) -> None:
        """Tell the calls around this one that its result rests on a tie."""
        outer = self.enclosing
        while isinstance(outer, Ties):
            outer.everywhere, outer = True, outer.enclosing

    def by_input(self, run: Evaluation) -> dict[int, list[Tie]]:
        """For each input that can move a tie, by its index, those ties."""
        if self.everywhere:
            return dict.fromkeys(range(len(run.inputs)), self.found)
        sources = {value: 1 << index for index, value in enumerate(run.inputs)}  # sets, as bits
        tied = [[x for x in tie.operands if isinstance(x, Value)] for tie in self.found]
        for node in run.order(value for values in tied for value in values)[0]:
            op, operands, *_ = graph.record(node)
            if op.piecewise:
                operands = [edge.operand for edge in graph.edges(node) if not edge.dead]
            sources[node] = _union(sources, operands)
        reached: dict[int, list[Tie]] = {}
        for tie, values in zip(self.found, tied):
            bits = _union(sources, values)
            while bits:
                index = bits.bit_length() - 1
                reached.setdefault(index, []).append(tie)
                bits ^= 1 << index
        return dict(sorted(reached.items()))

    def groups(self, reached: dict[int, list[Tie]]) -> list[list[int]]:
        """The tied inputs, in groups that can be moved at once.

        At a bend the function is continuous, so moving one input off its bend leaves the slopes
        of the inputs that have no share in that bend as they were. Any other tie needs a call
        for each input.
        """
        alone: list[list[int]] = []
        shared: list[tuple[list[int], set[int]]] = []
        for index, ties in reached.items():
            if self.everywhere or not ties or not all(tie.is_bend for tie in ties):
                alone.append([index])
                continue
            own = set(map(id, ties))
            group = next((group for group in shared if group[1].isdisjoint(own)), None)
            if group is None:
                shared.append(group := ([], set()))
            group[0].append(index)
            group[1].update(own)
        return [indices for indices, _ in shared] + alone


def _union(sources: dict[Value, int], values: Sequence[Any]) -> int:
    bits = 0
    for value in values:
        bits |= sources.get(value, 0)
    return bits
