"""One call of a function on fresh inputs, and the graph that it leaves."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from itertools import repeat
from math import isfinite
from typing import Any

from autograd import graph
from autograd.calculus import sweep
from autograd.context import Scope, one_at_a_time, tie_listener
from autograd.engine import Value, propagate, topological_order
from autograd.errors import refusal
from autograd.operation import TABLE, Function, Op

FlatFunction = Callable[[list[Value]], list[Any]]
_SIGN = TABLE["sign"]


class Evaluation:
    """`function` called at `point`, whose items are numbers or Values, while `listener` listens."""

    def __init__(
        self, function: FlatFunction, point: Sequence[Any], listener: Function | None
    ) -> None:
        inputs: list[Value] = []
        self.inputs = inputs
        self.open = False  # does it depend on outside Values? Then its derivatives must be Values
        for x in point:
            if isinstance(x, Value):
                self.open = True
                inputs.append(x.positive())  # so that other uses of x are not taken for this input
            else:
                inputs.append(Value(x))
        token = tie_listener.set(listener)
        try:
            with Scope(inputs) as self.scope:
                self.outputs: list[Value] = function(inputs)
        finally:
            tie_listener.reset(token)
        self.nodes, self.leaves = self.order(self.outputs)
        self.signs: list[Any] = []  # the operands of sign(), which is a comparison in all but name
        for node in self.nodes:
            if (rule := node._rule) is _SIGN:
                self.signs.append(node._left)
            elif type(rule) is graph.Many and graph.is_by_hand(node):
                graph.refuse_closure()
        if any(map(graph.is_barred, self.leaves, repeat(self.scope))):
            raise refusal(
                "The result uses a number that was kept from inside a solver's steps.",
                "Compute it again from the solver's answer.",
            )
        self.live = [leaf for leaf in self.leaves if leaf._rule is not graph.SPENT]
        if self.live and not self.scope.leaves.issuperset(map(id, self.live)):
            self.open = True
            if any(isinstance(output.data, Value) for output in self.outputs):
                raise graph.value_in_data(self.leaves)

    def spend(self) -> None:
        """Let what the function has kept be plain numbers, unless it depends on other Values."""
        if not (self.open or self.live or self.scope.is_traced):
            graph.spend(self.nodes)
            graph.spend(self.inputs)

    def order(self, roots: Iterable[Value]) -> tuple[list[Value], list[Value]]:
        """The nodes and the other leaves between the inputs and `roots`."""
        return order_between(self.inputs, roots)

    def operands_of(self, op: Op) -> set[Value]:
        """All that went into the nodes which `op` made."""
        rules = [(node, node._rule) for node in self.nodes]
        made = [node for node, r in rules if r is op or (type(r) is graph.Many and r.op is op)]
        return {operand for node in made for operand in graph.operands(node)}

    def quick_gradients(self) -> list[Any] | None:
        """A row for each output, where the graph is all ours and everything is a finite float."""
        outputs, inputs = self.outputs, self.inputs
        for output in outputs:
            if type(output.data) is not float:
                return None
        if sweep.pays(outputs, inputs):
            numpy = sys.modules.get("numpy")
            with numpy.errstate(all="ignore") if numpy else nullcontext():  # it is checked below
                rows = sweep.gradients(outputs, self.nodes, inputs, all_floats=True)
                whole = sum([sum(row) if type(row) is list else row.sum() for row in rows])
            whole += sum([output.data for output in outputs])
            return rows if isinstance(whole, float) and isfinite(whole) else None
        rows, many = [], len(outputs) > sweep.FEW
        for output in outputs:  # the engine's own pass for each; if many, over its own part only
            nodes, leaves = self.order([output]) if many else (self.nodes, self.leaves)
            propagate(output, nodes, inputs + leaves)
            if not graph.all_finite(output, inputs):
                return None
            rows.append([value.grad for value in inputs])
        return rows


def order_between(
    inputs: Iterable[Value], roots: Iterable[Value]
) -> tuple[list[Value], list[Value]]:
    mark = object()
    nodes: list[Value] = []
    leaves: list[Value] = []
    with one_at_a_time:
        for value in inputs:
            value._mark = mark
        for root in roots:
            if root._mark is not mark:
                more_nodes, more_leaves = topological_order(root, mark)
                nodes += more_nodes
                leaves += more_leaves
    return nodes, leaves


def as_value(x: Any) -> Value:
    return x if isinstance(x, Value) else Value(x)
