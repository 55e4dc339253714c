"""Which numbers compiled code must check, so that no infinity or NaN passes unseen."""

from __future__ import annotations

from collections.abc import Sequence
from math import isfinite

from autograd.compiler.plan.nodes import EFFECTS, Node, words
from autograd.compiler.trace.lines import CONDITIONS

# If an operand of one of these is inf or NaN, so is the result; or the gradient, which is checked.
CONTAGIOUS = words("add subtract multiply negative positive absolute sqrt dot outer accumulate")
# From finite operands, these give a finite result.
_HARMLESS = CONDITIONS.keys() | words(
    """relu maximum minimum where sign floor ceil tanh sigmoid softplus gelu erf sin cos atan atan2
    sech_squared logistic_density normal_cdf normal_density"""
)


def to_check(nodes: Sequence[Node]) -> set[Node]:
    """Nodes that are all finite only if every number along the way is.

    A sum passes an infinity on, so only the end of a chain of sums needs a look; but
    ``tanh(exp(1000))`` is 1, so exp's result needs one.
    """
    covered: set[Node] = set()
    for node in nodes:
        if node.op in CONTAGIOUS:
            covered.update(node.operands)
        elif node.op == "divide" or (node.op == "power" and node.exponent > 0):
            covered.add(node.operands[0])
    harmless = EFFECTS | {"constant"}
    if all(isfinite(node.number) for node in nodes if node.op == "constant"):
        harmless |= _HARMLESS
    return {node for node in nodes if not (node.op in harmless or node in covered)}
