"""The end of a training step: the loops that apply the optimiser's rule to all the weights.

With few cases to a batch, most of a large layer's time would go into writing its gradient down and
reading it back. So such a layer is updated *directly*: each gradient is used as it is computed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from autograd.compiler.codegen import kernels, machine
from autograd.compiler.codegen.emit import turned_deltas
from autograd.compiler.codegen.ir import Writer
from autograd.compiler.codegen.lowering import Lanes
from autograd.compiler.plan.planner import FAULTS, Plan
from autograd.compiler.plan.steps import Outer

FEWEST_DIRECT = 1000  # weights; a smaller layer's gradient stays in the nearest cache anyway
MOST_CASES_DIRECT = 8
WEIGHTS, TRAINED, STATE = range(3)  # columns: a weight, 0 if it is frozen, and what is remembered


class Rule(NamedTuple):
    """``function(step, *settings)`` gives a function from a weight's gradient and its `columns`
    to new columns. Both run on `Lanes`. A fault must leave a new column that is not finite.

    Its code reads the step's number and the `settings` from an array. If it `measures`, each step
    first replaces the last setting by the gradient's squared norm.
    """

    function: Callable[..., Any]
    settings: int
    columns: int
    measures: bool


def _stretch(layer: Outer) -> tuple[int, int]:
    return layer.matrix.start, layer.matrix.start + layer.inputs * layer.matrix.input_step


@dataclass
class Updates:
    """The table's rows are `stride` apart: the rule's columns, and then the gradients."""

    plan: Plan
    rule: Rule
    batch_size: int
    tile: int
    stride: int

    def direct_layers(self) -> list[Outer]:
        """Those that have a stretch of the table to themselves, and no other source of gradient."""
        if self.rule.measures or self.batch_size > min(self.tile, MOST_CASES_DIRECT):
            return []
        plan, layout = self.plan, self.plan.layout
        outers = sorted([step for step in plan.steps if isinstance(step, Outer)], key=_stretch)
        places: list[Any] = [[*layout.places.values()], layout.indices([*plan.sums])]
        for (start, _, step), units, inputs in [(x.matrix, x.units, x.inputs) for x in outers]:
            places.append(np.add.outer(start + step * np.arange(inputs), np.arange(units)))
        uses = np.bincount(np.concatenate(places, axis=None))

        def is_direct(layer: Outer) -> bool:
            (start, stop), size = _stretch(layer), layer.units * layer.inputs
            is_aligned = start % layout.width == layer.matrix.input_step % layout.width == 0
            is_alone = uses[start:stop].sum() == 2 * size  # a place and a gradient for each
            return size >= FEWEST_DIRECT and is_aligned and start < stop <= layout.size and is_alone

        return [*filter(is_direct, outers)]

    def write_update(self, w: Writer, direct: Sequence[Outer]) -> None:
        scalar, size = w.scalar(), self.plan.layout.size
        numbers = [scalar.load("%numbers", index) for index in range(1 + self.rule.settings)]
        if self.rule.measures:
            numbers[-1] = self._squared_norm(w)
        self._update = self.rule.function(*[Lanes(scalar, name) for name in numbers])
        edges = [0, *[edge for layer in direct for edge in _stretch(layer)], size]
        for start, stop in zip(edges[::2], edges[1::2]):
            if start < stop:
                self._stored(w, w.at("%table", start), stop - start)
        for layer in direct:
            self._direct(w, layer)

    def _apply(self, w: Writer, grad: str, weights: str) -> str:
        """Update a vector of `weights`, in the table's first row. It gives 0, or NaN at a fault."""
        olds = [Lanes(w, w.load(weights, n * self.stride)) for n in range(self.rule.columns)]
        faults = w.constant(-0.0)
        for column, (old, new) in enumerate(zip(olds, self._update(Lanes(w, grad), *olds))):
            if new is not old:
                w.store(new.name, weights, column * self.stride)
                faults = kernels.add_product(w, faults, new.name, w.constant(0.0))
        return faults

    def _squared_norm(self, w: Writer) -> str:
        """That of the trained weights' gradient. If it overflows, that is a fault."""
        with w.loop(self.plan.layout.size, w.width, [w.constant(0.0)]) as loop:
            grad = w.load(weights := w.at("%table", loop.index), self.rule.columns * self.stride)
            counted = w.get(f"fmul {w.floats} {grad}, {w.load(weights, TRAINED * self.stride)}")
            loop.values = [kernels.add_product(w, loop.values[0], counted, grad)]
        norm = w.sum_of_lanes(loop.values[0])
        w.increase(w.at("%work", FAULTS), w.let(f"fmul double {norm}, 0.0"))
        return norm

    def _stored(self, w: Writer, first: str, count: int) -> None:
        """Each gradient then starts again from 0."""
        with w.loop(count, w.width, [w.constant(0.0)]) as loop:
            grads = w.at(weights := w.at(first, loop.index), self.rule.columns * self.stride)
            loop.values = [w.total([*loop.values, self._apply(w, w.load(grads), weights)])]
            w.store(w.constant(0.0), grads)
        w.increase(w.at("%work", FAULTS), w.sum_of_lanes(loop.values[0]))

    def _direct(self, w: Writer, layer: Outer) -> None:
        """Cases that a short batch lacks add nothing, since their deltas are 0."""
        tile, cases, length = self.tile, self.batch_size, self.plan.layout.padded(layer.units)
        turned, most = turned_deltas(w, layer, tile, w.width), machine.target.widest // w.width
        sources, matrix = w.at("%work", layer.sources * tile), w.at("%table", layer.matrix.start)
        for first, vectors in kernels.even_pieces(w, length // w.width, most):
            start = w.at(turned, first, w.width)
            deltas = {
                unit: [w.load(start, n * length + unit) for n in range(cases)]
                for unit in range(0, vectors * w.width, w.width)
            }
            with w.loop(layer.inputs, carry=[w.constant(0.0)]) as row:
                source = w.at(sources, row.index, tile)
                xs = [w.spread(w.load(source, n, "double")) for n in range(cases)]
                weights = w.at(w.at(matrix, first, w.width), row.index, layer.matrix.input_step)
                faults = []
                for unit, factors in deltas.items():
                    grad = w.constant(-0.0)
                    for x, delta in zip(xs, factors):
                        grad = kernels.add_product(w, grad, x, delta)
                    faults.append(self._apply(w, grad, w.at(weights, unit)))
                row.values = [w.total([*row.values, w.total(faults)])]
            w.increase(w.at("%work", FAULTS), w.sum_of_lanes(row.values[0]))
