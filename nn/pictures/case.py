"""`trace`: every number of one case's way through a network, and of the gradient's way back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, NamedTuple

from autograd import graph
from autograd.engine import Value, one_at_a_time, propagate, topological_order
from autograd.ops import dot, sigmoid
from autograd.viz.text import columns, figure, legible, subscript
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


@dataclass(frozen=True)
class LayerTrace:
    """One layer's `units`, and their numbers as plain lists. A row is a receiving unit."""

    name: str
    activation: str
    units: list[Unit]

    @property
    def weights(self) -> list[list[float]]:
        return [_values(unit.weights) for unit in self.units]

    @property
    def weight_grads(self) -> list[list[float]]:
        return [_grads(unit.weights) for unit in self.units]

    @property
    def biases(self) -> list[float]:
        return _values([unit.bias for unit in self.units])

    @property
    def bias_grads(self) -> list[float]:
        return _grads([unit.bias for unit in self.units])

    @property
    def sums(self) -> list[float]:
        return _values([unit.sum or unit.output for unit in self.units])

    @property
    def sum_grads(self) -> list[float]:
        return _grads([unit.sum or unit.output for unit in self.units])

    @property
    def outputs(self) -> list[float]:
        return _values([unit.output for unit in self.units])

    @property
    def output_grads(self) -> list[float]:
        return _grads([unit.output for unit in self.units])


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
        return columns([*rows, ("loss", "E", figure(self.loss.data), "1")])


def trace(model: MLP | Layer | Neuron, x: Any, target: Any, loss: Loss = sse) -> Trace:
    """Run the case `x` forward and its error backward, and return every number. Changes no grad.

    >>> model = MLP.from_weights([[[2.0, -1.0]], [[3.0]]])
    >>> found = trace(model, [1.0, 0.5], 4.0)
    >>> found.layers[0].outputs, found.loss.data, found.layers[0].weight_grads
    ([1.5], 0.25, [[3.0, 1.5]])
    """
    forward = ForwardPass(model, named_inputs(x))
    error = forward.loss(target, loss)
    return Trace(*forward.read(gradients(error)), error, forward.probabilities(loss))


class Fired(NamedTuple):
    """The nodes of one neuron."""

    weights: list[Value]
    bias: Value | None
    sum: Value
    output: Value


class ForwardPass:
    """A forward pass that keeps each neuron's sum and output. Without `x`, only the weights."""

    def __init__(self, model: Any, x: list[Value] | None) -> None:
        self.layers = neurons_by_layer(model)
        width = len(self.layers[0][0].w)
        self.x = named_inputs([0.0] * width) if x is None else x
        check_width(width, len(self.x))
        self.fired: list[list[Fired]] = []
        for depth, neurons in enumerate(self.layers, 1):
            names = letters(depth, len(self.layers))
            self.fired.append([_fire(neuron, x, names, row) for row, neuron in enumerate(neurons)])
            self.outputs = [fired.output for fired in self.fired[-1]]
            x = None if x is None else self.outputs

    def loss(self, target: Any, loss: Loss) -> Value:
        error = loss_of(self.outputs, target, loss)
        if error.label or any(error is output for output in self.outputs):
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
        grad, new = grads.get, tuple.__new__  # which takes half the time of calling Reading

        def reading(node: Value, letter: str, place: int) -> Reading:
            return new(Reading, (node.label or _name(letter, place), node.data, grad(node)))

        layers = []
        for depth, (neurons, fired) in enumerate(zip(self.layers, self.fired), 1):
            weight, bias, before, after = letters(depth, len(self.layers))
            units = [
                Unit(
                    [
                        new(Reading, (w.label or _name(weight, row, column), w.data, grad(w)))
                        for column, w in enumerate(weights)
                    ],
                    None if b is None else reading(b, bias, row),
                    None if total is output else reading(total, before, row),
                    reading(output, after, row),
                )
                for row, (weights, b, total, output) in enumerate(fired)
            ]
            layers.append(LayerTrace(layer_name(depth, self.layers), _activation(neurons), units))
        return [reading(x, "x", place) for place, x in enumerate(self.x)], layers


def neurons_by_layer(model: Any) -> list[list[Neuron]]:
    if _are_plain([model], MLP) and _are_plain(model.layers, Layer):
        layers = [layer.neurons for layer in model.layers]
    else:
        layers = [model.neurons if _are_plain([model], Layer) else [model]]
    if not _are_plain(chain(*layers), Neuron):
        raise TypeError(
            "This needs an MLP, a Layer or a Neuron with the usual forward pass, which this "
            f"{type(model).__name__} is not. autograd.draw(loss) draws any calculation."
        )
    return layers


def layer_name(depth: int, layers: Sequence[Any]) -> str:
    return "output" if depth == len(layers) else f"hidden {depth}" if len(layers) > 2 else "hidden"


def named_inputs(x: Any) -> list[Value]:
    return [_as_value(number, "x", place) for place, number in enumerate(as_list(x))]


def check_width(needed: int, given: int) -> None:
    if given != needed:
        raise ValueError(
            f"This network takes {needed} inputs, but was given {given}. Pass one case."
        )


def activated(neuron: Neuron, total: Value) -> Value:
    function = neuron.function
    output = function(total) if function else total
    return output if isinstance(output, Value) else Value(output)


def loss_of(outputs: list[Value], target: Any, loss: Loss) -> Value:
    error = loss(outputs[0] if len(outputs) == 1 else [*outputs], target)
    if not isinstance(error, Value):
        raise TypeError(
            f"The loss gave a {type(error).__name__}, not a Value. It must compute one number "
            "from the prediction itself, not from its data."
        )
    return error


def gradients(error: Value) -> dict[Value, float]:
    """By the engine's own pass, after which every grad is put back."""
    with one_at_a_time:
        nodes, leaves = topological_order(error)
        before = [(node, node.grad) for node in nodes + leaves]
        try:
            if not propagate(error, nodes, leaves):
                graph.propagate_with_care(error, nodes, leaves)
            return {node: node.grad for node, _ in before}
        finally:
            for node, grad in before:
                node.grad = grad


def _are_plain(parts: Iterable[Any], kind: type) -> bool:
    return all(issubclass(t, kind) and t.__call__ is kind.__call__ for t in {*map(type, parts)})


def _fire(neuron: Neuron, x: list[Value] | None, names: Sequence[str], row: int) -> Fired:
    weights = neuron.w
    if {*map(type, weights)} != {Value}:  # a frozen weight is a plain number
        weights = [_as_value(w, names[0], row, column) for column, w in enumerate(weights)]
    bias = None if neuron.b is None else _as_value(neuron.b, names[1], row)
    if x is None:
        total = Value(0.0)
        return Fired(weights, bias, total, Value(0.0) if neuron.function else total)
    total = dot(weights, x, 0.0 if bias is None else bias)
    output = activated(neuron, total)
    total.label, output.label = neuron.sum_label, neuron.output_label
    return Fired(weights, bias, total, output)


def _as_value(number: Any, letter: str, *place: int) -> Value:
    return number if isinstance(number, Value) else Value(number, label=_name(letter, *place))


@lru_cache(4096)
def _name(letter: str, *place: int) -> str:
    return letter + ("," * (max(place) > 8)).join(subscript(n + 1) for n in place)


def _activation(neurons: list[Neuron]) -> str:
    kinds = [n.activation if n.nonlin else "linear" for n in neurons]
    names = [kind if type(kind) is str else str(getattr(kind, "__name__", kind)) for kind in kinds]
    return legible(", ".join(dict.fromkeys(names)))


def _values(readings: Sequence[Reading | None]) -> list[float]:
    return [reading.value for reading in readings if reading]


def _grads(readings: Sequence[Reading | None]) -> list[float]:
    return [reading.grad or 0.0 for reading in readings if reading]
