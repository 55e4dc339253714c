"""The forward pass of a labelled network, written out in numbers."""

from autograd.viz.explanation import Equation
from autograd.viz.notation import Notation
from autograd.viz.scene import Scene
from autograd.viz.text import figure
from nn.pictures.case import Trace


def forward_pass(trace: Trace, digits: int, result_digits: int) -> list[list[Equation]]:
    """A paragraph for each layer's sums, one for its outputs, and a last one for the loss."""
    scene, numbers = Scene(trace.loss, concise=True), Notation(digits, numbers=True)
    nodes = {name: node for node, name in scene.names.items()}
    groups = [
        [reading.name for reading in readings if reading]
        for layer in trace.layers
        for readings in zip(*((unit.sum, unit.output) for unit in layer.units))
    ]

    def equation(name: str) -> Equation:
        value, formula = trace.values[name], scene.formula(nodes[name])
        exact = numbers.enough((formula, value, result_digits)) or numbers
        return Equation(name, [[exact(formula)], [figure(value, result_digits)]], value=value)

    return [[*map(equation, names)] for names in [*groups, ["E"]] if names]
