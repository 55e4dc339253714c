"""The chain rule for training, traced from the table, with dense layers kept in one piece."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from autograd import dot, graph
from autograd.compiler.trace.tape import Node, Tape
from autograd.engine import Value, topological_order
from autograd.operation import TABLE


def trace_backward(tape: Tape, root: Value, seed: Any, weights: Mapping[Any, Node]) -> None:
    """Record adding `seed` times the gradient of `root` to the gradients of `weights`.

    A neuron's input gets a term from each neuron of its layer. Those terms are collected and
    then added as one `dot`, so the way back through a dense layer is a dense layer too.
    """
    grads: dict[Value, Any] = {root: seed}
    layers: dict[tuple[Any, ...], list[tuple[Any, Any]]] = {}  # by inputs: (weights, gradient)
    feeds: dict[Value, list[tuple[int, list[tuple[Any, Any]]]]] = defaultdict(list)

    def add(value: Value | None, term: Any) -> None:
        if value is not None:
            grads[value] = grads[value] + term if value in grads else term

    def finish(value: Value) -> Any:
        for place, neurons in feeds.pop(value, ()):
            column, deltas = [row[place] for row, _ in neurons], [grad for _, grad in neurons]
            add(value, dot(column, deltas, -0.0))  # unlike 0.0, this takes no instruction to add
        return grads.pop(value, None)

    for node in reversed(topological_order(root)[0]):
        if (grad := finish(node)) is None:
            continue
        op, operands, numbers, result = graph.record(node)
        if op is not TABLE["dot"] or not (sides := _neuron(operands, weights)):
            for operand, slope in zip(operands, op.slopes(numbers, result, operands)):
                if not (op.piecewise and type(slope) is float and slope == 0):
                    add(operand, None if operand is None else grad * slope)
            continue
        own, inputs = sides
        add(operands[-1], grad)
        factors = tape.nodes_of((grad, *numbers[inputs]))
        tape.append("outer", factors, 0.0, tuple(map(weights.__getitem__, operands[own])))
        if (key := tuple(map(id, operands[inputs]))) not in layers:
            layers[key] = []
            for place, operand in enumerate(operands[inputs]):
                if operand is not None:
                    feeds[operand].append((place, layers[key]))
        layers[key].append((numbers[own], grad))
    for leaf in dict.fromkeys([*grads, *feeds]):  # only leaves are left
        if leaf in weights:
            tape.append("accumulate", (tape.node_of(finish(leaf)),), 0.0, (weights[leaf],))


def _neuron(operands: Any, weights: Mapping[Value, Node]) -> tuple[slice, slice] | None:
    """Where a `dot` has its weights and its inputs, if one of its sides is all weights."""
    size = len(operands) // 2
    left, right = slice(size), slice(size, -1)
    for own, inputs in (left, right), (right, left):
        if size and all(map(weights.__contains__, operands[own])):
            return own, inputs
    return None
