"""What `backward()` does about numbers that are not finite, and about gradients that were there."""

from collections.abc import Sequence
from math import inf
from typing import Any

from autograd import graph
from autograd.errors import UndefinedDerivative
from autograd.graph import Edge, Node
from autograd.operation import is_finite


def all_finite(root: Node, leaves: Sequence[Node]) -> bool:
    """The result and the leaves' gradients. Traced ones are checked when their code runs."""
    whole = root.data
    if type(whole) is not float:
        if hasattr(type(whole), "backward"):
            raise value_in_data(leaves)
        return is_finite(whole)
    for leaf in leaves:
        whole += leaf.grad
    return is_finite(whole)


def value_in_data(leaves: Sequence[Node]) -> TypeError:
    holder = next((leaf for leaf in leaves if hasattr(type(leaf.data), "backward")), None)
    return TypeError(
        f"A Value was stored in the .data of {getattr(holder, 'label', '') or 'another'}, where a "
        "plain number belongs. In an update such as `w.data -= rate * w.grad`, every part must "
        "be a plain number: write rate.data if rate is a Value."
    )


def propagate(root: Node, nodes: list[Node], leaves: list[Node]) -> None:
    """As the engine's `propagate`, but pass nothing along dead edges; or say what is at fault."""
    flow = graph.Flow(root, nodes, [leaf for leaf in leaves if leaf.requires_grad], _read)
    for node in nodes + leaves:
        node.grad = flow.grads.get(node, 0.0)
    if flow.fault is not None:
        raise UndefinedDerivative(flow.problem())


def _read(node: Node, grad: float) -> list[Edge]:
    if not graph.is_by_hand(node):
        return graph.edges(node)
    # A closure shows its slopes only by running.
    node.grad = scale = grad if is_finite(grad) and grad else 1.0
    children = dict.fromkeys(graph.operands(node))
    for child in children:
        child.grad = 0.0
    graph.run_closure(node)
    return [Edge(child, child.grad / scale, False) for child in children]


def add_earlier_gradients(leaves: Sequence[Node], before: Sequence[Any]) -> None:
    """A frozen leaf keeps its earlier gradient alone, so that no update by hand moves it."""
    for leaf, earlier in zip(leaves, before):
        if not leaf.requires_grad:
            leaf.grad = earlier
        elif earlier is not None:  # PyTorch's users clear a grad with None
            leaf.grad = grad = leaf.grad + earlier
            if isinstance(grad, float) and not -inf < grad < inf:
                raise UndefinedDerivative(
                    f"Added to the earlier {earlier:g}, the gradient of "
                    f"{graph.describe(leaf)} is not finite. Set its grad to 0 first."
                )
