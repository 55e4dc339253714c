"""A forward pass, written out in numbers."""

from autograd.engine import Value
from autograd.viz.explanation import Equation
from autograd.viz.notation import Notation
from autograd.viz.scene import Scene
from autograd.viz.text import figure
from nn.pictures.case import Trace


def forward_pass(trace: Trace, digits: int, result_digits: int) -> list[list[Equation]]:
    """A paragraph for each layer's sums, one for its outputs, and a last one for the loss."""
    scene = Scene(trace.loss, concise=True)
    return [
        [worked_out(scene, scene.named(name), digits, result_digits) for name in names]
        for names in [*signal_names(trace), ["E"]]
    ]


def signal_names(trace: Trace) -> list[list[str]]:
    """Those of each layer's sums, and then of its outputs."""
    groups = (zip(*((unit.sum, unit.output) for unit in layer.units)) for layer in trace.layers)
    return [
        [r.name for r in readings if r] for pair in groups for readings in pair if any(readings)
    ]


def worked_out(scene: Scene, node: Value, digits: int, result_digits: int) -> Equation:
    value, formula, numbers = scene.values[node], scene.formula(node), Notation(digits, True)
    exact = numbers.enough((formula, value, result_digits)) or numbers
    sides = [[exact(formula)], [figure(value, result_digits)]]
    return Equation(scene.names[node], sides, value=value)
