"""`gradient_flow`: how much gradient reaches each part of a model, or each step in time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import mul
from typing import Any, NamedTuple

from autograd.engine import Value
from autograd.operation import Number, plain
from autograd.ops import DOT, total
from autograd.structure import flatten
from autograd.viz.parts import groups, parts_of
from autograd.viz.text import columns, figure, for_stdout, legible, root_mean_square
from nn.data import cases
from nn.losses import Loss, sse
from nn.module import Module, in_mode
from nn.pictures.case import Network, Watched, gradients, is_layered, loss_of
from nn.pictures.units import State, Units

MOST_WEIGHTS, MOST_EDGES = 600_000, 100_000  # in one batch, counting each use
UNCOUNTED = "(No units: the graph lacks whole weighted sums, as for an embedding or max(v, 0).)"


class LayerFlow(NamedTuple):
    """The gradient in one layer or part. A figure that it lacks, or that is uncertain, is None.

    `weight_rms` and `weight_max` are the root mean square and the largest size of its weights'
    gradients. `signal_rms` is that of the gradient at its results, or at its units' sums. Of its
    `units`, the `dead` are flat in every case, and the `saturated` tanh or sigmoid nearly so.
    """

    name: str
    units: int | Any = None
    weight_rms: float | Any = None
    weight_max: float | Any = None
    signal_rms: float | Any = None
    dead: int | Any = None
    saturated: int | Any = None


class GradientFlow(tuple[LayerFlow, ...]):
    """A `LayerFlow` for each layer or part, in order. It prints as a table."""

    def __repr__(self) -> str:
        weighted = [part for part in self if part.weight_rms is not None]
        table = [["part", *(legible(part.name) for part in self)]]
        for field, numbers in zip(LayerFlow._fields[1:], [*zip(*self)][1:]):
            if {*numbers} != {None} or (weighted and field in ("units", "dead")):
                table.append([field.replace("_", " "), *map(_cell, numbers)])
        notes = [UNCOUNTED] * any(part.units is None for part in weighted)
        return for_stdout("\n".join([columns(zip(*table)), *notes]))


def gradient_flow(
    model: Module | Value, X: Any = None, y: Any = None, loss: Loss = sse, *, parts: Any = None
) -> GradientFlow:
    """The size of the gradient in each part, and its dead and saturated units. Changes no grad.

    ``gradient_flow(model, X, y)`` runs a Module on the cases, and goes by their mean loss.

    >>> from nn import MLP
    >>> model = MLP.from_weights([[[1.0], [-1.0]], [[2.0, 2.0]]])
    >>> gradient_flow(model, [[1.0], [2.0]], [0.0, 0.0])
    part     units   weight rms   weight max   signal rms   dead
    hidden   2       14.1         20           8.94         1
    output   1       7.07         10           6.32         0

    ``gradient_flow(loss, parts)`` has a row for each item of a dict or a list. An item holds
    Values at any depth: weights, or results such as the state at one step in time.

    >>> states = [Value(1.0) * 0.1]
    >>> states.append(states[0] * 0.1)
    >>> gradient_flow(states[1], states)
    part   signal rms
    0      0.1
    1      1
    """
    if isinstance(model, Value) and y is None:
        return _of_loss(model, X if parts is None else parts)
    if not isinstance(model, Module) or X is None or y is None:
        raise TypeError(
            "Call gradient_flow(model, X, y) for a Module, or gradient_flow(loss, parts) for a "
            "Value and a dict or a list of groups of Values."
        )
    layered = is_layered(model)
    inputs, targets = cases(X, y, model, ragged=not layered)
    if layered and len(inputs.shape) > 2:
        raise ValueError(f"X has the shape {inputs.shape}. Flatten each case into one row.")
    survey = _Layers(model) if layered else _Parts(model)
    done = 0
    while rows := range(done, min(done + survey.batch, len(inputs))):
        with in_mode(model, training=False):
            outputs = [survey.model(inputs.row(case)) for case in rows]
        losses = [loss_of(o, targets.row(case), loss) for o, case in zip(outputs, rows)]
        grads, done = gradients(total(losses)), rows.stop
        for weight in survey.totals.keys() & grads.keys():
            survey.totals[weight] += grads[weight]
        survey.count(grads, outputs)
    return GradientFlow(tally.flow(survey.totals, len(inputs)) for tally in survey.tallies)


def _of_loss(loss: Value, parts: Any) -> GradientFlow:
    grads = defaultdict(float, gradients(loss))
    given = groups(parts, grads)
    tallies = [_Tally(name, [v for v in group if v.is_leaf]) for name, group in given.items()]
    _count(tallies, Units(grads), grads)
    signals = [[grads[v] for v in group if not v.is_leaf] for group in given.values()]
    return GradientFlow(
        tally.flow(grads, 1)._replace(signal_rms=root_mean_square(own) if own else None)
        for tally, own in zip(tallies, signals)
    )


def _cell(number: float | None) -> str:
    return "-" if number is None else str(number) if type(number) is int else figure(number)


class _Tally:
    """One layer or part, over the cases so far. A unit goes by its weights."""

    def __init__(self, name: str, weights: list[Value]) -> None:
        self.name, self.weights = name, weights
        self.signals: dict[Any, list[float]] = defaultdict(list)
        self.states: dict[Any, State] = {}

    def count(self, unit: Iterable[Value], signals: list[float], states: Iterator[State]) -> None:
        self.signals[unit] += signals
        while self.states.get(unit) not in (State.PASSING, State.STEEP):  # one such case settles it
            if (state := next(states, None)) is None:
                break
            self.states[unit] = state

    def flow(self, totals: dict[Value, float], cases: int) -> LayerFlow:
        if not (grads := [*map(totals.__getitem__, self.weights)]):
            return LayerFlow(self.name)
        sizes = root_mean_square(grads) / cases, max(map(abs, grads)) / cases
        # The check on all that was found: each weight is in just one unit.
        if sorted(map(id, chain(*self.states))) != sorted(map(id, self.weights)):
            return LayerFlow(self.name, None, *sizes)
        # Where max(v, 0) left a sum out of the graph, its gradient is 0.
        uses = max(cases, *map(len, self.signals.values()))
        signals = [x for own in self.signals.values() for x in own + [0.0] * (uses - len(own))]
        states = [*self.states.values()]
        dead = None if State.UNCLEAR in states else states.count(State.DEAD)
        saturated = states.count(State.SATURATED)
        flat = dead, saturated if saturated or State.STEEP in states else None
        return LayerFlow(self.name, len(states), *sizes, root_mean_square(signals), *flat)


def _count(tallies: list[_Tally], units: Units, grads: dict[Value, float]) -> None:
    named = {tally.name: tally for tally in tallies}
    part_of = {weight: tally.name for tally in tallies for weight in tally.weights}
    for (name, unit), sums in units.sums(part_of).items():
        named[name].count(unit, [grads[node] for node in sums], map(units.state, sums))


class _Row(Number):
    """Stands in for a neuron's weights, to keep them out of a graph that they would swamp."""

    def __init__(self, neuron: Watched) -> None:
        self.neuron, self.weights, self.numbers = neuron, neuron.w, [w.data for w in neuron.w]
        self.cases: list[tuple[Sequence[Any], Value]] = []  # the inputs and the sum
        neuron.w, neuron.b = [self] * len(neuron.w), plain(neuron.b)  # type: ignore[list-item]
        neuron.sum_label = neuron.output_label = ""

    def _dot(self, ws: Sequence[Any], xs: Sequence[Any], bias: Any) -> Value:
        if isinstance(xs[0], Value):
            node: Value = xs[0]._dot(xs, self.numbers, bias)
        else:
            node = Value(DOT.forward(*self.numbers, *xs, bias))
        self.cases.append((xs, node))
        return node

    def __iter__(self) -> Iterator[Value]:
        return iter(self.weights)

    def state(self, start: Value) -> State:
        """That of the activation at this sum, tried on its own."""
        output = self.neuron.function(probe := +start.detach())
        nodes = gradients(output)
        return Units(nodes, {output}).state(probe) if probe in nodes else State.DEAD


class _Layers:
    """The survey of an MLP, a Layer or a Neuron."""

    def __init__(self, model: Module) -> None:
        self.model = Network(model)
        self.layers = [[*map(_Row, layer)] for layer in self.model.layers]
        self.tallies = [
            _Tally(name, [*chain(*rows)]) for name, rows in zip(self.model.by_name, self.layers)
        ]
        self.totals = dict.fromkeys(chain(*(tally.weights for tally in self.tallies)), 0.0)
        self.batch = 1 + MOST_WEIGHTS // sum(len(tally.weights) for tally in self.tallies)

    def count(self, grads: dict[Value, float], outputs: list[Any]) -> None:
        totals = self.totals
        for tally, rows in zip(self.tallies, self.layers):
            # A weight's slope is its input, which is the same for all units of a layer.
            inputs = [map(plain, xs) if isinstance(xs[0], Value) else xs for xs, _ in rows[0].cases]
            slopes = [*zip(*inputs)]
            for row in rows:
                sums, row.cases = [node for _, node in row.cases], []
                signals = [grads.get(node, 0.0) for node in sums]
                tally.count(row, signals, map(row.state, sums))
                for weight, by_case in zip(row.weights, slopes) if any(signals) else ():
                    totals[weight] += sum(map(mul, signals, by_case))


class _Parts:
    """The survey of any other Module. Its units are found in its graph."""

    def __init__(self, model: Any) -> None:
        named = model.named_parameters()
        biases = {parameter for path, parameter in named if path.endswith(".b")}
        self.tallies = [
            _Tally(name, [w for w in weights if w not in biases] or weights)
            for name, weights in parts_of(named).items()
        ]
        self.totals = dict.fromkeys(chain(*(tally.weights for tally in self.tallies)), 0.0)
        self.model, self.batch = model, 1

    def count(self, grads: dict[Value, float], outputs: list[Any]) -> None:
        units = Units(grads, {*flatten(outputs)[0]})
        _count(self.tallies, units, grads)
        edges = sum(len(record.operands) for record in units.records.values())
        self.batch = 1 + MOST_EDGES * len(outputs) // edges
