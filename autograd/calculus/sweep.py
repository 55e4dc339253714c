"""The gradients of many outputs in one sweep.

A backward pass for each output would walk the parts that they share again and again. So one pass
goes down for all, and starts anew at each *junction*, a node that serves several others. Then the
gradients of the junctions are put together from the bottom up, each once.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from autograd.calculus.chain import slopes
from autograd.engine import Value

# By a Value's id, the slope of each nearest *top* above it: a junction's id, or an output's number.
Above = dict[int, dict[Any, Any]]

FEW = 3
LONG = 40  # from this length on, NumPy adds rows faster than Python, and to the same bits


def pays(outputs: Sequence[Value], inputs: Sequence[Value]) -> bool:
    """With few outputs, or far more inputs, a pass for each output is quicker."""
    return len(outputs) > FEW and 8 * len(outputs) > len(inputs)


def gradients(
    outputs: Sequence[Value],
    nodes: Sequence[Value],
    inputs: Sequence[Value],
    on_values: bool = False,
    all_floats: bool = False,
) -> list[Any]:
    """A row for each output: a list, or an array if `all_floats` allows it.

    The `nodes` and `inputs` must be the caller's own, to write on.
    """
    junctions, above = _descend(outputs, nodes, inputs, on_values)
    size = len(inputs)
    # A gradient is a dict, by the index of the input, until it is dense enough for a list.
    found: dict[Any, Any] = {top: {} for top in (*junctions, *range(len(outputs)))}
    for index, value in enumerate(inputs):
        for top, slope in above[id(value)].items():
            found[top][index] = slope
    for junction in reversed(junctions):
        gradient = found.pop(junction)
        if all_floats and 3 * len(gradient) > size:  # on other numbers, each 0 would cost a node
            gradient = _dense(gradient, size)
            if size >= LONG and (numpy := sys.modules.get("numpy")):
                gradient = numpy.asarray(gradient)
        for top, slope in above[junction].items():
            found[top] = _plus(found[top], slope, gradient)
    return [_dense(found[row], size) for row in range(len(outputs))]


def _descend(
    outputs: Sequence[Value], nodes: Sequence[Value], inputs: Sequence[Value], on_values: bool
) -> tuple[list[int], Above]:
    """The junctions, and the tops above each of them and each input.

    Most nodes serve just one top. For speed, their mark holds it and their grad its slope.
    """
    values = [*inputs, *nodes]
    wanted = set(map(id, values))
    for value in values:
        value._mark = None
    above: Above = defaultdict(dict)
    for row, output in enumerate(outputs):
        above[id(output)][row] = 1.0
    junctions = []
    for node in reversed(nodes):
        top, upstream = node._mark, node.grad
        if id(node) in above:
            tops = _with_own_top(above, node)
            if len(tops) == 1:
                ((top, upstream),) = tops.items()
            else:
                junctions.append(top := id(node))
                upstream = 1.0
        elif top is None:
            continue
        for operand, slope in slopes(node, wanted, on_values):
            if operand._mark is None:
                operand._mark, operand.grad = top, upstream * slope
            elif operand._mark is top:
                operand.grad += upstream * slope
            else:
                tops = above[id(operand)]
                tops[top] = tops.get(top, 0.0) + upstream * slope
    for value in inputs:
        _with_own_top(above, value)
    for value in values:
        value.grad = 0.0  # a Value there could make a reference cycle
    return junctions, above


def _with_own_top(above: Above, value: Value) -> dict[Any, Any]:
    if value._mark is not None:
        above[id(value)][value._mark] = value.grad
    return above[id(value)]


def _plus(sums: Any, factor: Any, gradient: Any) -> Any:
    if type(gradient) is dict:
        for index, slope in gradient.items():
            old = sums.get(index, 0.0) if type(sums) is dict else sums[index]
            sums[index] = old + factor * slope
        return sums
    if type(gradient) is not list:
        scaled = factor * gradient
    elif type(sums) is list:
        return [old + factor * slope for old, slope in zip(sums, gradient)]
    else:
        scaled = gradient[:] if factor == 1.0 else [factor * slope for slope in gradient]
    return _plus(scaled, 1.0, sums) if type(sums) is dict else sums + scaled


def _dense(gradient: Any, size: int) -> Any:
    if type(gradient) is not dict:
        return gradient
    row = [0.0] * size
    for index, slope in gradient.items():
        row[index] = slope
    return row
