"""Which numbers compiled code must check, so that no infinity or NaN passes unseen."""

from collections.abc import Sequence

from autograd.compiler.plan.nodes import EFFECTS, Node
from autograd.compiler.trace.lines import CONDITIONS

# If an operand of one of these is inf or NaN, so is the result; or the gradient, which is checked.
CONTAGIOUS = {*"add subtract multiply negative positive absolute sqrt dot outer".split()}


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
    harmless = EFFECTS | {"constant", *CONDITIONS}
    return {node for node in nodes if not (node.op in harmless or node in covered)}
