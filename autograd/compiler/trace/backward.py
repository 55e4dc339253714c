"""A training's gradient: the engine's own backward pass, run on symbols."""

from collections.abc import Iterable, Mapping
from typing import Any

from autograd.compiler.trace.lines import Line
from autograd.compiler.trace.symbols import Symbol
from autograd.compiler.trace.tape import Tape
from autograd.engine import Value, propagate, topological_order


def trace_backward(tape: Tape, root: Value, seed: Any, weights: Mapping[Value, Line]) -> None:
    """Record adding `seed` times the gradient of `root` to the gradients of `weights`."""
    root = root * seed
    nodes, leaves = topological_order(root)
    before = [leaf.grad for leaf in leaves]
    tape.optional.append(len(tape))  # other leaves than the weights need no gradient
    try:
        propagate(root, nodes, leaves)
        grads: Iterable[tuple[Value, Any]] = ((x, x.grad) for x in leaves if x in weights)
        tape.gradients += [(weights[leaf], x.line) for leaf, x in grads if isinstance(x, Symbol)]
    finally:
        tape.optional.append(len(tape))
        for leaf, grad in zip(leaves, before):
            leaf.grad = grad
