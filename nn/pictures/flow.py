"""`gradient_flow`: how much gradient reaches each layer, over many cases."""

from collections import defaultdict
from operator import add, mul
from typing import Any, NamedTuple

from autograd.engine import Value
from autograd.operation import add_up, plain
from autograd.ops import dot
from autograd.viz.text import columns, figure, root_mean_square
from nn.data import as_floats, as_list, cases
from nn.layers import MLP, Layer, Neuron
from nn.losses import Loss, sse
from nn.pictures.case import (
    activated,
    check_width,
    gradients,
    layer_name,
    loss_of,
    neurons_by_layer,
)

BATCH = 256  # cases whose signals are kept at one time


class LayerFlow(NamedTuple):
    """The gradient in one layer.

    `weight_rms` and `weight_max` are the root mean square and the largest size of its weights'
    gradients, for the mean loss. `signal_rms` is the root mean square of the gradient at its
    units' sums, case by case. `dead` counts the units whose activation is flat for every case.
    """

    name: str
    units: int
    weight_rms: float
    weight_max: float
    signal_rms: float
    dead: int


class GradientFlow(tuple[LayerFlow, ...]):
    """A `LayerFlow` for each layer, from the first to the output. It prints as a table."""

    def __repr__(self) -> str:
        header = ("layer", "units", "weight rms", "weight max", "signal rms", "dead")
        rows = [(f.name, str(f.units), *map(figure, f[2:5]), str(f.dead)) for f in self]
        return columns([header, *rows])


def gradient_flow(model: MLP | Layer | Neuron, X: Any, y: Any, loss: Loss = sse) -> GradientFlow:
    """The size of the gradient in each layer, and its dead units. Changes no grad.

    >>> model = MLP.from_weights([[[1.0], [-1.0]], [[2.0, 2.0]]])
    >>> gradient_flow(model, [[1.0], [2.0]], [0.0, 0.0])
    layer    units   weight rms   weight max   signal rms   dead
    hidden   2       14.1         20           8.94         1
    output   1       7.07         10           6.32         0
    """
    layers = neurons_by_layer(model)
    inputs, targets = cases(X, y)
    if len(inputs.shape) > 2:
        raise ValueError(f"X has the shape {inputs.shape}. Flatten each case into one row.")
    check_width(len(layers[0][0].w), len(as_list(inputs.row(0))))
    tallies = [_Tally(neurons) for neurons in layers]
    shared: dict[Value, float] = defaultdict(float)  # a weight may be in the loss, or used twice
    weights = {w for neurons in layers for n in neurons for w in n.w if isinstance(w, Value)}
    for case in range(len(inputs)):
        signals = as_list(inputs.row(case))
        for tally in tallies:
            signals = tally.forward(signals)
        grads = gradients(loss_of(signals, targets.row(case), loss))
        for tally in tallies:
            tally.count(grads)
        for weight in weights.intersection(grads):
            shared[weight] += grads[weight]
    found = [tally.weight_grads() for tally in tallies]
    for pairs in found:
        for weight, grad in pairs:
            shared[weight] += grad
    flows = []
    for depth, (tally, pairs) in enumerate(zip(tallies, found), 1):
        totals = [shared[w] if isinstance(w, Value) else grad for w, grad in pairs]
        sizes = root_mean_square(totals) / len(inputs), max(map(abs, totals)) / len(inputs)
        name, signal = layer_name(depth, layers), root_mean_square(tally.sizes)
        flows.append(LayerFlow(name, len(tally.neurons), *sizes, signal, len(tally.dead)))
    return GradientFlow(flows)


class _Tally:
    """One layer over many cases.

    Its weights stay out of the graph, of which they would be nearly all. A weight's gradient is
    its input times the gradient at its unit's sum, and that is added up for many cases at once.
    """

    def __init__(self, neurons: list[Neuron]) -> None:
        self.neurons, self.dead = neurons, set(range(len(neurons)))
        self.rows = [(as_floats(n.w), 0.0 if n.b is None else plain(n.b)) for n in neurons]
        self.totals = [0.0] * sum(len(n.w) for n in neurons)
        self.sizes: list[float] = []
        self.inputs: list[list[float]] = []
        self.deltas: list[list[float]] = []

    def forward(self, x: list[Any]) -> list[Value]:
        if isinstance(x[0], Value):
            self.inputs.append([signal.data for signal in x])
            self.sums = [dot(x, weights, bias) for weights, bias in self.rows]
        else:
            self.inputs.append(x)
            self.sums = [Value(add_up(map(mul, ws, x), bias)) for ws, bias in self.rows]
        self.outputs = [*map(activated, self.neurons, self.sums)]
        return self.outputs

    def count(self, grads: dict[Value, float]) -> None:
        deltas = [grads.get(total, 0.0) for total in self.sums]
        self.deltas.append(deltas)
        self.sizes.append(root_mean_square(deltas))
        if self.dead:
            self.dead = {
                unit for unit in self.dead if not deltas[unit] and self._is_flat(unit, grads)
            }
        if len(self.deltas) == BATCH:
            self._add_up()

    def weight_grads(self) -> list[tuple[Any, float]]:
        self._add_up()
        return [*zip([w for neuron in self.neurons for w in neuron.w], self.totals)]

    def _add_up(self) -> None:
        if self.deltas:
            inputs = [*zip(*self.inputs)]
            grads = [sum(map(mul, deltas, xs)) for deltas in zip(*self.deltas) for xs in inputs]
            self.totals, self.inputs, self.deltas = [*map(add, self.totals, grads)], [], []

    def _is_flat(self, unit: int, grads: dict[Value, float]) -> bool:
        """Would the activation pass no gradient here, even if one came?"""
        if grads.get(self.outputs[unit]):
            return True  # one did
        probe = self.sums[unit].detach()
        return not gradients(activated(self.neurons[unit], probe)).get(probe)
