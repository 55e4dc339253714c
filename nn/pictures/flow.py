"""`gradient_flow`: how much gradient reaches each part of a model, over many cases."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

from autograd import graph
from autograd.engine import Value
from autograd.operation import TABLE
from autograd.ops import total
from autograd.viz.folding import PRODUCTS
from autograd.viz.parts import parts
from autograd.viz.text import columns, figure, for_stdout, legible, root_mean_square
from nn.data import as_list, cases, is_sequence
from nn.losses import Loss, sse
from nn.module import Module, in_mode
from nn.pictures.case import Network, gradients, is_layered, layer_name, loss_of

MOST_WEIGHTS, MOST_EDGES = 600_000, 100_000  # in the graph of one batch, counting each use
SUMS = TABLE["add"], TABLE["total"]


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
    forward: Any = Network(model) if layered else model
    tallies = _by_layer(forward) if layered else _by_part(model)
    weights = sum(len(tally.weights) for tally in tallies)
    done, size = 0, 1 + MOST_WEIGHTS // weights if layered else 1
    with nullcontext() if layered else in_mode(model, training=False):
        while rows := range(done, min(done + size, len(inputs))):
            outputs = [forward(inputs.row(case)) for case in rows]
            losses = [loss_of(o, targets.row(case), loss) for o, case in zip(outputs, rows)]
            batch, done = _Batch(total(losses), outputs), rows.stop
            found = forward.take_sums() if layered else batch.sums_of(tallies)
            for tally, sums in zip(tallies, found):
                tally.count(batch, sums)
            if not layered:  # only its graph tells how often a model uses its weights
                edges = sum(len(record.operands) for record in batch.records.values())
                size = 1 + MOST_EDGES * len(rows) // edges
    return GradientFlow(tally.flow(len(inputs)) for tally in tallies)


def _by_layer(network: Network) -> list[_Tally]:
    return [
        _Tally(layer_name(depth, network.layers), [w for neuron in layer for w in neuron.w])
        for depth, layer in enumerate(network.layers, 1)
    ]


def _by_part(model: Module) -> list[_Tally]:
    named = model.named_parameters()
    biases = {parameter for path, parameter in named if path.endswith(".b")}
    return [
        _Tally(name, [w for w in weights if w not in biases] or weights)
        for name, weights in parts(named).items()
    ]


@dataclass
class _Tally:
    """One part, over the cases so far."""

    name: str
    weights: list[Value]
    grads: list[float] = field(default_factory=list)
    signals: list[float] = field(default_factory=list)
    alive: dict[Hashable, bool] = field(default_factory=dict)  # by unit

    def count(self, batch: _Batch, sums: dict[Hashable, list[Value]]) -> None:
        grad, before = batch.grads.get, self.grads or [0.0] * len(self.weights)
        self.grads = [so_far + grad(w, 0.0) for so_far, w in zip(before, self.weights)]
        for unit, nodes in sums.items():
            self.signals += (signals := [grad(node, 0.0) for node in nodes])
            self.alive[unit] = self.alive.get(unit) or any(signals) or any(map(batch.passes, nodes))

    def flow(self, cases: int) -> LayerFlow:
        sizes = root_mean_square(self.grads) / cases, max(map(abs, self.grads)) / cases
        signal, dead = root_mean_square(self.signals or [0.0]), [*self.alive.values()].count(False)
        return LayerFlow(self.name, len(self.alive), *sizes, signal, dead)


class _Batch:
    """The graph of some cases' losses."""

    def __init__(self, root: Value, outputs: list[Any]) -> None:
        self.grads, self.outputs = gradients(root), {*_flattened(outputs)}

    @cached_property
    def records(self) -> dict[Value, graph.Record]:
        return {v: graph.record(v) for v in takewhile(lambda v: not v.is_leaf, self.grads)}

    @cached_property
    def users(self) -> dict[Value, list[Value]]:
        users: dict[Value, list[Value]] = {node: [] for node in self.records}
        for node, record in self.records.items():
            for operand in users.keys() & record.operands:
                users[operand].append(node)
        return users

    def sums_of(self, tallies: list[_Tally]) -> list[dict[Hashable, list[Value]]]:
        """For each part, the weighted sums of each unit. A unit goes by its first weight."""
        place = {w: number for number, tally in enumerate(tallies) for w in tally.weights}
        wholes: dict[Value, Value] = {}
        for node in reversed(self.records):
            user, *others = self.users[node] or [node]
            summand = user is not node and not others and self.records[user].op in SUMS
            wholes[node] = wholes[user] if summand and node not in self.outputs else node
        units: dict[tuple[int, Value], Value] = {}
        for node, (op, operands, _, _) in self.records.items():
            weight = next((v for v in operands if v in place), None) if op in PRODUCTS else None
            if weight is not None:
                units.setdefault((place[weight], wholes[node]), weight)
        found: list[dict[Hashable, list[Value]]] = [defaultdict(list) for _ in tallies]
        for (number, whole), weight in units.items():
            found[number][weight].append(whole)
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
