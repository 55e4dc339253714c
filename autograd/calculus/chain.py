"""The slopes of a graph on any kind of number, Values included."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import nan
from typing import Any

from autograd import graph
from autograd.engine import Value
from autograd.ops import ADD, MULTIPLY


def slopes(node: Any, wanted: set[int], on_values: bool) -> Sequence[tuple[Value, Any]]:
    """(operand, slope) for the operands that have influence on `node`, if their ids are `wanted`.

    With `on_values` the table is read on the Values themselves, so each slope is more graph.
    """
    op, left, right = node._rule, node._left, node._right
    left_slope: Any
    right_slope: Any
    # Sums and products are written out for speed, as in the engine. Tests tie them to the table.
    if op is ADD:
        left_slope = right_slope = 1.0
    elif op is MULTIPLY:
        left_slope = right if on_values and right is not None else node._right_data
        right_slope = left if on_values and left is not None else node._left_data
    elif left is None is right or op.piecewise:
        return _from_the_record(node, wanted, on_values)
    elif not on_values and (type(node.data) is float or node._left_slope is not nan):
        left_slope, right_slope = node._left_slope, right is not None and node._right_slope
    else:
        out = node if on_values else node.data
        xs = [left if on_values and left is not None else node._left_data]
        if op.arity == 2:
            xs.append(right if on_values and right is not None else node._right_data)
        try:
            left_slope = id(left) in wanted and op.partials[0](*xs, out)
            right_slope = id(right) in wanted and op.partials[1](*xs, out)
        except (ValueError, ArithmeticError):  # the long way makes that slope inf or NaN
            return _from_the_record(node, wanted, on_values)
    if id(left) not in wanted:
        return ((right, right_slope),) if id(right) in wanted else ()
    return (
        ((left, left_slope), (right, right_slope)) if id(right) in wanted else ((left, left_slope),)
    )


def _from_the_record(node: Any, wanted: set[int], on_values: bool) -> list[Any]:
    op, operands, numbers, result = graph.record(node, as_computed=False)
    if on_values:
        numbers, result = [x if v is None else v for v, x in zip(operands, numbers)], node
    if op.gradient:
        return [
            pair for pair in zip(operands, op.gradient(numbers, result)) if id(pair[0]) in wanted
        ]
    edges = graph.edges_of(op, [v if id(v) in wanted else None for v in operands], numbers, result)
    return [(operand, slope) for operand, slope, dead in edges if not dead]


class Cone:
    """Those of the `nodes` that depend on the `inputs`."""

    def __init__(self, nodes: Iterable[Any], inputs: Iterable[Value]) -> None:
        self.moving = moving = set(map(id, inputs))
        self.nodes: list[Value] = []
        for node in nodes:
            left, right = node._left, node._right
            if left is None is right:
                moves = not moving.isdisjoint(map(id, node._rule.operands))
            else:
                moves = id(left) in moving or id(right) in moving
            if moves:
                moving.add(id(node))
                self.nodes.append(node)

    def gradients(self, output: Value, on_values: bool) -> dict[Value, Any]:
        """The derivative of `output` with respect to each Value that has influence on it."""
        moving = self.moving
        return graph.gradients(output, self.nodes, lambda node, _: slopes(node, moving, on_values))
