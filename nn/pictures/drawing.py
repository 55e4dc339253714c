"""`nn.draw`: the diagram of a network, and of one case in it."""

from typing import Any

from autograd.engine import Value, topological_order
from autograd.graph import Flow, edges, record
from autograd.viz import drawing
from autograd.viz.digraph import Digraph
from autograd.viz.parts import models
from autograd.viz.reasons import corner_of
from nn.data import as_floats, as_list
from nn.layers import whole_number
from nn.losses import Loss, cross_entropy, sse
from nn.module import Module
from nn.pictures.case import Network, Reading, is_layered, loss_of, named_inputs
from nn.pictures.diagram import Classes, Diagram


def draw(
    model: Module,
    x: Any = None,
    target: Any = None,
    loss: Loss = sse,
    *,
    digits: int = 3,
    max_units: int = 6,
    blank: bool = False,
) -> Digraph:
    """The network's diagram: its weights; with `x`, its signals; with `target`, its gradients.

    A layer of more than `max_units` shows its first and last units and sums up the rest. `blank`
    leaves a gap for each number that has to be worked out. Changes no grad. A model of your own
    needs both `x` and `target`, and is drawn as the graph of its loss, folded by its named parts.

    >>> from nn import MLP
    >>> picture = draw(MLP.from_weights([[[2.0]]]), x=[3.0], target=5.0)
    >>> "∂ 6" in picture.pipe(format="svg", encoding="utf-8")
    True
    """
    if x is None and target is not None:
        raise ValueError("A target needs the input that it belongs to. Pass x as well.")
    if isinstance(model, Module) and not is_layered(model) and target is not None and not blank:
        own: Any = models.setdefault(id(model), model)  # an Embedding has not enlisted itself
        return drawing.draw(loss_of(own(x), target, loss), digits=digits)
    network = Network(model)
    prediction = None if x is None else network(named_inputs(x))
    diagram = Diagram(digits, x is not None, target is not None, blank)
    grads, root, problem = {}, None, ""
    if target is not None:
        root = network.error(prediction, target, loss)
        flow = Flow(root, *topological_order(root))
        grads, problem = flow.grads, "" if flow.fault is None else flow.problem()
    inputs, layers = network.read(grads)
    corners = [[_corner(unit.output, {unit.sum}) for unit in layer] for layer in network.layers]
    classes = None
    if root is not None and not problem and (probabilities := network.probabilities(loss)):
        targets = as_floats(as_list(target))
        if loss is cross_entropy:
            targets = [float(place == targets[0]) for place in range(len(probabilities))]
        classes = Classes(probabilities, targets, exclusive=loss is cross_entropy)
    diagram.add_network(inputs, layers, whole_number(max_units, "max_units", 2), corners, classes)
    if root is not None:
        error, name = Reading("E", root.data, 1.0), getattr(loss, "__name__", "loss")
        diagram.add_loss(error, name, target, _corner(root, {*network.outputs}))
    return diagram.finish(problem)


def _corner(result: Value, starts: set[Value]) -> str:
    """The kink or jump, if any, that was met on the way from `starts` to `result`."""
    waiting, seen = [result], set(starts)
    while waiting:
        node = waiting.pop()
        if node not in seen and (operands := [edge.operand for edge in edges(node)]):
            if found := corner_of(record(node)):
                return found
            waiting += operands
        seen.add(node)
    return ""
