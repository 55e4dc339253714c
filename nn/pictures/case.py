"""`trace`: every number of one case's way through a network, and of the gradient's way back."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from autograd import graph
from autograd.context import one_at_a_time
from autograd.engine import Value, propagate, topological_order
from autograd.ops import sigmoid
from autograd.viz.text import columns, figure, for_stdout, legible, subscript
from nn.data import as_floats, as_list
from nn.labels import letters
from nn.layers import MLP, Layer, Neuron
from nn.losses import Loss, binary_cross_entropy, cross_entropy, softmax, sse


class Reading(NamedTuple):
    """One number of a network. In a diagram, its `grad` is None if it has no influence."""

    name: str
    value: float
    grad: float | None


class Unit(NamedTuple):
    """The readings of one neuron. A linear one has no `sum` apart from its `output`."""

    weights: list[Reading]
    bias: Reading | None
    sum: Reading | None
    output: Reading


def _numbers(part: Callable[[Unit], Any]) -> tuple[property, property]:
    """The values and the gradients of one `part` of each unit that has it."""

    def listed(layer: LayerTrace, number: Callable[[Reading], float]) -> list[Any]:
        parts = filter(None, map(part, layer.units))
        return [[*map(number, p)] if type(p) is list else number(p) for p in parts]

    return (
        property(lambda layer: listed(layer, lambda reading: reading.value)),
        property(lambda layer: listed(layer, lambda reading: reading.grad or 0.0)),
    )


@dataclass(frozen=True)
class LayerTrace:
    """One layer's `units`, and their numbers as plain lists. A row is a receiving unit."""

    name: str
    activation: str
    units: list[Unit]

    weights, weight_grads = _numbers(lambda unit: unit.weights)
    biases, bias_grads = _numbers(lambda unit: unit.bias)
    sums, sum_grads = _numbers(lambda unit: unit.sum or unit.output)
    outputs, output_grads = _numbers(lambda unit: unit.output)


@dataclass(frozen=True, repr=False)
class Trace:
    """One case in a network: its `inputs`, its `layers`, and the `loss`, a Value labelled E.

    Under a cross-entropy, `probabilities` has one for each output. Otherwise it is empty.
    """

    inputs: list[Reading]
    layers: list[LayerTrace]
    loss: Value
    probabilities: list[float]

    @cached_property
    def values(self) -> dict[str, float]:
        """Every number by its label."""
        return {reading.name: reading.value for reading in self._readings()}

    @cached_property
    def grads(self) -> dict[str, float]:
        """Every gradient by its label."""
        return {reading.name: reading.grad or 0.0 for reading in self._readings()}

    def _readings(self) -> Iterator[Reading]:
        yield from self.inputs
        for layer in self.layers:
            for unit in layer.units:
                yield from filter(None, (*unit.weights, unit.bias, unit.sum, unit.output))
        yield Reading("E", self.loss.data, 1.0)

    def __repr__(self) -> str:
        rows = [("layer", "node", "value", "gradient")]
        for layer in self.layers:
            signals = [r for unit in layer.units for r in (unit.sum, unit.output) if r]
            for place, (name, value, grad) in enumerate(signals):
                rows.append(("" if place else layer.name, name, figure(value), figure(grad or 0.0)))
        for place, p in enumerate(self.probabilities, 1):
            rows.append(("probability" * (place == 1), "p" + subscript(place), figure(p), ""))
        return for_stdout(columns([*rows, ("loss", "E", figure(self.loss.data), "1")]))


def trace(model: MLP | Layer | Neuron, x: Any, target: Any, loss: Loss = sse) -> Trace:
    """Run the case `x` forward and its error backward, and return every number. Changes no grad.

    >>> model = MLP.from_weights([[[2.0, -1.0]], [[3.0]]])
    >>> found = trace(model, [1.0, 0.5], 4.0)
    >>> found.layers[0].outputs, found.loss.data, found.layers[0].weight_grads
    ([1.5], 0.25, [[3.0, 1.5]])
    """
    network = Network(model)
    error = network.error(network(named_inputs(x)), target, loss)
    return Trace(*network.read(gradients(error)), error, network.probabilities(loss))


class Watched(Neuron):
    """A neuron's stand-in. It keeps its `sum`, and has a Value for each plain-number weight."""

    sum = output = Value(0.0)  # until there is a case

    def __init__(self, neuron: Neuron, names: Sequence[str], row: int) -> None:
        vars(self).update(vars(neuron))
        self.w = [_as_value(w, names[0], row, column) for column, w in enumerate(self.w)]
        self.b = None if neuron.b is None else _as_value(neuron.b, names[1], row)
        self.own_function = neuron.function

    def function(self, total: Value) -> Value:
        output = self.own_function(total) if self.own_function else total
        self.sum, self.output = total, output if isinstance(output, Value) else Value(output)
        return self.output


class Network:
    """An MLP, a Layer or a Neuron as `layers` of `Watched` neurons, which hold the last case."""

    def __init__(self, model: Any) -> None:
        if not is_layered(model):
            raise TypeError(
                "This needs an MLP, a Layer or a Neuron with the usual forward pass, which this "
                f"{type(model).__name__} is not. nn.draw(model, x, target) and "
                "autograd.draw(loss) draw any model's loss."
            )
        layers = _neurons_by_layer(model)
        self.by_name = {
            _layer_name(depth, len(layers)): [Watched(n, names, row) for row, n in enumerate(layer)]
            for depth, layer in enumerate(layers, 1)
            for names in [letters(depth, len(layers))]
        }
        self.layers = [*self.by_name.values()]
        self.x: list[Any] = []
        self.outputs: list[Value] = []

    def __call__(self, x: Any) -> Any:
        x = self.x = as_list(x)
        if len(x) != (width := len(self.layers[0][0].w)):
            raise ValueError(
                f"This network takes {width} inputs, but was given {len(x)}. Pass one case."
            )
        for layer in self.layers:
            x = [neuron.__call__(x) for neuron in layer]  # quicker than neuron(x)
        self.outputs = x
        return x[0] if len(x) == 1 else x

    def error(self, prediction: Any, target: Any, loss: Loss) -> Value:
        error = loss_of(prediction, target, loss)
        if error.label or error in {*self.outputs}:
            error = +error  # a node of its own, so that no other loses its name
        error.label = "E"
        return error

    def probabilities(self, loss: Loss) -> list[float]:
        """What a cross-entropy makes of the outputs."""
        if loss is binary_cross_entropy:
            return [*map(sigmoid, as_floats(self.outputs))]
        return softmax(as_floats(self.outputs)) if loss is cross_entropy else []

    def read(self, grads: dict[Value, float]) -> tuple[list[Reading], list[LayerTrace]]:
        """The inputs and the layers, under the user's labels or else the usual ones."""

        def reading(node: Value, letter: str, *place: int) -> Reading:
            return Reading(node.label or _name(letter, *place), node.data, grads.get(node))

        layers = []
        for depth, (name, neurons) in enumerate(self.by_name.items(), 1):
            weight, bias, before, after = letters(depth, len(self.layers))
            units = [
                Unit(
                    [reading(w, weight, row, column) for column, w in enumerate(neuron.w)],
                    None if neuron.b is None else reading(neuron.b, bias, row),
                    None if neuron.sum is neuron.output else reading(neuron.sum, before, row),
                    reading(neuron.output, after, row),
                )
                for row, neuron in enumerate(neurons)
            ]
            layers.append(LayerTrace(name, _activation(neurons), units))
        inputs = self.x or named_inputs([0.0] * len(self.layers[0][0].w))
        return [reading(x, "x", place) for place, x in enumerate(inputs)], layers


def is_layered(model: Any) -> bool:
    """Is it an MLP, a Layer or a Neuron with the usual forward pass?"""
    return _are_plain(chain(*_neurons_by_layer(model)), Neuron)


def _neurons_by_layer(model: Any) -> list[list[Neuron]]:
    if _are_plain([model], MLP) and _are_plain(model.layers, Layer):
        return [layer.neurons for layer in model.layers]
    return [model.neurons if _are_plain([model], Layer) else [model]]


def _layer_name(depth: int, layers: int) -> str:
    return "output" if depth == layers else f"hidden {depth}" if layers > 2 else "hidden"


def named_inputs(x: Any) -> list[Value]:
    return [_as_value(number, "x", place) for place, number in enumerate(as_list(x))]


def loss_of(prediction: Any, target: Any, loss: Loss) -> Value:
    error = loss(prediction, target)
    if not isinstance(error, Value):
        raise TypeError(
            f"The loss gave a {type(error).__name__}, not a Value. It must compute one number "
            "from the prediction itself, not from its data."
        )
    return error


def gradients(error: Value) -> dict[Value, float]:
    """By the engine's own pass, after which every grad is put back. The leaves come last."""
    with one_at_a_time:
        nodes, leaves = topological_order(error)
        before = [(node, node.grad) for node in nodes + leaves]
        try:
            propagate(error, nodes, leaves)
            if not graph.all_finite(error, leaves):
                graph.propagate_carefully(error, nodes, leaves)
            return {node: node.grad for node, _ in before}
        finally:
            for node, grad in before:
                node.grad = grad


def _are_plain(parts: Iterable[Any], kind: type) -> bool:
    return all(issubclass(t, kind) and t.__call__ is kind.__call__ for t in {*map(type, parts)})


def _as_value(number: Any, letter: str, *place: int) -> Value:
    return number if isinstance(number, Value) else Value(number, label=_name(letter, *place))


def _name(letter: str, *place: int) -> str:
    return letter + ("," * (max(place) > 8)).join(subscript(n + 1) for n in place)


def _activation(neurons: list[Watched]) -> str:
    kinds = [n.activation if n.nonlin else "linear" for n in neurons]
    names = [kind if type(kind) is str else str(getattr(kind, "__name__", kind)) for kind in kinds]
    return legible(", ".join(dict.fromkeys(names)))
