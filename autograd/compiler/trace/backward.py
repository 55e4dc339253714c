"""Gradients on a tape: the engine's own backward pass, run on symbols."""

from typing import Any

from autograd.compiler.trace.tape import Tape
from autograd.engine import Value, propagate, topological_order


def gradients(tape: Tape, root: Value) -> dict[Value, Any]:
    """That of `root`, for each of its leaves. Only the lines of those that are used will run."""
    tape.take_stock()
    nodes, leaves = topological_order(root)
    first, before = len(tape), [leaf.grad for leaf in leaves]
    propagate(root, nodes, leaves)
    tape.optional += first, len(tape)
    found = {leaf: leaf.grad for leaf in leaves}
    for leaf, grad in zip(leaves, before):
        leaf.grad = grad
    return found
