"""`gradient_flow`: how much gradient reaches each part of a model, over many cases."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, takewhile
from operator import mul
from typing import Any, NamedTuple

from autograd import graph
from autograd.engine import Value
from autograd.operation import TABLE, Number, plain
from autograd.ops import total
from autograd.viz.parts import parts, weight_in
from autograd.viz.text import columns, figure, for_stdout, legible, root_mean_square
from nn.data import as_list, cases, is_sequence
from nn.losses import Loss, sse
from nn.module import Module, in_mode
from nn.pictures.case import Network, Watched, gradients, is_layered, layer_name, loss_of

MOST_WEIGHTS, MOST_EDGES = 600_000, 100_000  # in one batch, counting each use
DOT, SUMS = TABLE["dot"], (TABLE["add"], TABLE["total"])


class LayerFlow(NamedTuple):
    """The gradient in one layer, or in one part of a model of your own.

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
        rows: list[Any] = [("layer", "units", "weight rms", "weight max", "signal rms", "dead")]
        for name, units, rms, most, signal, dead in self:
            of_units = (str(units), figure(signal), str(dead)) if units else "---"
            rows.append((legible(name), of_units[0], figure(rms), figure(most), *of_units[1:]))
        return for_stdout(columns(rows))


def gradient_flow(model: Module, X: Any, y: Any, loss: Loss = sse) -> GradientFlow:
    """The size of the gradient in each layer or named part, and its dead units. Changes no grad.

    >>> from nn import MLP
    >>> model = MLP.from_weights([[[1.0], [-1.0]], [[2.0, 2.0]]])
    >>> gradient_flow(model, [[1.0], [2.0]], [0.0, 0.0])
    layer    units   weight rms   weight max   signal rms   dead
    hidden   2       14.1         20           8.94         1
    output   1       7.07         10           6.32         0
    """
    if not isinstance(model, Module):
        raise TypeError(f"gradient_flow() needs a Module, not {type(model).__name__}.")
    layered = is_layered(model)
    inputs, targets = cases(X, y, model, ragged=not layered)
    if layered and len(inputs.shape) > 2:
        raise ValueError(f"X has the shape {inputs.shape}. Flatten each case into one row.")
    survey = _Layers(model) if layered else _Parts(model)
    done = 0
    while rows := range(done, min(done + survey.batch, len(inputs))):
        outputs = survey.run([*map(inputs.row, rows)])
        losses = [loss_of(o, targets.row(case), loss) for o, case in zip(outputs, rows)]
        grads, done = gradients(total(losses)), rows.stop
        for weight in survey.totals.keys() & grads.keys():
            survey.totals[weight] += grads[weight]
        survey.count(grads, outputs)
    return GradientFlow(tally.flow(survey.totals, len(inputs)) for tally in survey.tallies)


@dataclass
class _Tally:
    """One layer or part, over the cases so far."""

    name: str
    weights: list[Value]
    signals: list[float] = field(default_factory=list)
    alive: dict[object, bool] = field(default_factory=dict)  # by unit

    def count(self, unit: object, signals: list[float], passing: Iterator[bool]) -> None:
        self.signals += signals
        self.alive[unit] = self.alive.get(unit) or any(signals) or any(passing)

    def flow(self, totals: dict[Value, float], cases: int) -> LayerFlow:
        grads = [*map(totals.__getitem__, self.weights)]
        sizes = root_mean_square(grads) / cases, max(map(abs, grads)) / cases
        signal, dead = root_mean_square(self.signals or [0.0]), [*self.alive.values()].count(False)
        return LayerFlow(self.name, len(self.alive), *sizes, signal, dead)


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

    def passes(self, start: Value) -> bool:
        """Would a gradient get back through the activation to this sum, if one came?"""
        return bool(gradients(self.neuron.function(probe := start.detach())).get(probe))


class _Layers:
    """The survey of an MLP, a Layer or a Neuron."""

    def __init__(self, model: Module) -> None:
        self.network = Network(model)
        self.layers = [[*map(_Row, layer)] for layer in self.network.layers]
        self.tallies = [
            _Tally(layer_name(depth, self.layers), [*chain(*(row.weights for row in rows))])
            for depth, rows in enumerate(self.layers, 1)
        ]
        self.totals = dict.fromkeys(chain(*(tally.weights for tally in self.tallies)), 0.0)
        self.batch = 1 + MOST_WEIGHTS // sum(len(tally.weights) for tally in self.tallies)

    def run(self, X: list[Any]) -> list[Any]:
        return [*map(self.network, X)]

    def count(self, grads: dict[Value, float], outputs: list[Any]) -> None:
        totals = self.totals
        for tally, rows in zip(self.tallies, self.layers):
            # Each weight's slope in each case, which is the same for all units of a layer.
            slopes = [*zip(*(_weights_slopes(rows[0].numbers, xs) for xs, _ in rows[0].cases))]
            for row in rows:
                sums, row.cases = [node for _, node in row.cases], []
                signals = [grads.get(node, 0.0) for node in sums]
                tally.count(row, signals, map(row.passes, sums))
                for weight, by_case in zip(row.weights, slopes) if any(signals) else ():
                    totals[weight] += sum(map(mul, signals, by_case))


def _weights_slopes(weights: list[float], xs: Sequence[Any]) -> Sequence[float]:
    numbers = [x.data for x in xs] if isinstance(xs[0], Value) else xs
    return DOT.slopes([*weights, *numbers, 0.0], None, ())[: len(weights)]


class _Parts:
    """The survey of any other Module. Its units are found in its graph."""

    def __init__(self, model: Any) -> None:
        named = model.named_parameters()
        biases = {parameter for path, parameter in named if path.endswith(".b")}
        self.tallies = [
            _Tally(name, [w for w in weights if w not in biases] or weights)
            for name, weights in parts(named).items()
        ]
        self.tally_of = {w: tally for tally in self.tallies for w in tally.weights}
        self.model, self.totals, self.batch = model, dict.fromkeys(self.tally_of, 0.0), 1

    def run(self, X: list[Any]) -> list[Any]:
        with in_mode(self.model, training=False):
            return [*map(self.model, X)]

    def count(self, grads: dict[Value, float], outputs: list[Any]) -> None:
        batch = _Batch(grads, outputs)
        for weight, sums in batch.sums(self.tally_of).items():
            signals = [grads[node] for node in sums]
            self.tally_of[weight].count(weight, signals, map(batch.passes, sums))
        edges = sum(len(record.operands) for record in batch.records.values())
        self.batch = 1 + MOST_EDGES * len(outputs) // edges


class _Batch:
    """The graph of some cases' losses."""

    def __init__(self, nodes: dict[Value, float], outputs: list[Any]) -> None:
        self.outputs = {*_flattened(outputs)}
        self.records = {v: graph.record(v) for v in takewhile(lambda v: not v.is_leaf, nodes)}
        self.users: dict[Value, list[Value]] = {node: [] for node in self.records}
        for node, record in self.records.items():
            for operand in self.users.keys() & record.operands:
                self.users[operand].append(node)

    def sums(self, tally_of: dict[Value, _Tally]) -> dict[Value, list[Value]]:
        """The weighted sums of each unit. A unit goes by its first weight."""
        wholes: dict[Value, Value] = {}
        for node in reversed(self.records):
            user, *others = self.users[node] or [node]
            summand = user is not node and not others and self.records[user].op in SUMS
            wholes[node] = wholes[user] if summand and node not in self.outputs else node
        units: dict[tuple[str, Value], Value] = {}
        for node, record in self.records.items():
            if (weight := weight_in(record, tally_of)) is not None:
                units.setdefault((tally_of[weight].name, wholes[node]), weight)
        found = defaultdict(list)
        for (_, whole), weight in units.items():
            found[weight].append(whole)
        return found

    def passes(self, start: Value) -> bool:
        """Would a gradient get back through the activation of this sum, if one came?

        The activation ends where it meets other Values. To lose a contest there is not to be dead.
        """
        waiting, seen = [start], {start}
        while waiting:
            node = waiting.pop()
            if node in self.outputs or not self.users.get(node):
                return True
            for user in self.users[node]:
                if {*self.records[user].operands} - seen - {None}:
                    return True
                if user not in seen and any(e.slope for e in graph.edges(user)):
                    waiting.append(user)
                    seen.add(user)
        return False


def _flattened(outputs: Any) -> Iterator[Any]:
    for item in as_list(outputs):
        yield from _flattened(item) if is_sequence(item) else [item]
