"""The end of a training step: the loops that apply the optimiser's rule to all the weights.

With few cases to a batch, most of a large layer's time would go into writing its gradient down and
reading it back. So such a layer is updated *directly*: each gradient is used as it is computed.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from autograd.compiler.codegen import kernels, machine
from autograd.compiler.codegen.emit import turned_deltas
from autograd.compiler.codegen.ir import Module, Writer
from autograd.compiler.codegen.rule import TRAINED, Rule
from autograd.compiler.plan.planner import FAULTS, Plan
from autograd.compiler.plan.steps import Outer

FEWEST_DIRECT = 1000  # weights; a smaller layer's gradient stays in the nearest cache anyway
MOST_CASES_DIRECT = 8


def direct_layers(plan: Plan, cases: int, tile: int) -> list[Outer]:
    """Those that have a stretch of the table to themselves, and no other source of gradient."""
    if cases > min(tile, MOST_CASES_DIRECT):
        return []
    layout = plan.layout
    outers = sorted([step for step in plan.steps if isinstance(step, Outer)], key=_stretch)
    places: list[Any] = [[*layout.places.values()], layout.indices([*plan.sums])]
    for (start, _, step), units, inputs in [(x.matrix, x.units, x.inputs) for x in outers]:
        places.append(np.add.outer(start + step * np.arange(inputs), np.arange(units)))
    uses = np.bincount(np.concatenate(places, axis=None))

    def is_direct(layer: Outer) -> bool:
        (start, stop), weights = _stretch(layer), layer.units * layer.inputs
        is_aligned = start % layout.width == layer.matrix.input_step % layout.width == 0
        is_alone = uses[start:stop].sum() == 2 * weights  # a place and a gradient for each
        return weights >= FEWEST_DIRECT and is_aligned and start < stop <= layout.size and is_alone

    return [*filter(is_direct, outers)]


def _stretch(layer: Outer) -> tuple[int, int]:
    return layer.matrix.start, layer.matrix.start + layer.inputs * layer.matrix.input_step


class Updates:
    """The table's rows are `stride` apart: the rule's columns, and then the gradients."""

    def __init__(self, plan: Plan, rule: Rule, stride: int) -> None:
        self.plan, self.rule, self.stride, self.grads = plan, rule, stride, rule.columns * stride

    def emit(self, module: Module, direct: Sequence[Outer], cases: int, tile: int) -> None:
        """Define ``@update``."""
        layout, parameters = (
            self.plan.layout,
            "ptr noalias %work, ptr noalias %table, ptr noalias %numbers",
        )
        with module.function("settings", "ptr %numbers", 1) as w:
            self.rule.prepare(w)
        with module.function("stored", f"{parameters}, i64 %count", layout.width) as w:
            self._stored(w)
        with module.function("update", parameters, layout.width) as w:
            if self.rule.norm_place:
                self._measure(w, self.rule.norm_place)
            w.call("settings", "ptr %numbers")
            edges = [0, *[edge for layer in direct for edge in _stretch(layer)], layout.size]
            for start, stop in zip(edges[::2], edges[1::2]):
                if start < stop:
                    table, count = w.at("%table", start), stop - start
                    w.call("stored", "ptr %work", f"ptr {table}", "ptr %numbers", f"i64 {count}")
            for layer in direct:
                self._direct(w, layer, cases, tile)

    def _measure(self, w: Writer, place: int) -> None:
        """Write the squared norm of the trained weights' gradient where the rule reads it."""
        with w.loop(self.plan.layout.size, w.width, [w.constant(0.0)]) as loop:
            grad = w.load(weights := w.at("%table", loop.index), self.grads)
            counted = w.get(f"fmul {w.floats} {grad}, {w.load(weights, TRAINED * self.stride)}")
            loop.values = [kernels.add_product(w, loop.values[0], counted, grad)]
        w.store(w.sum_of_lanes(loop.values[0]), "%numbers", place, "double")

    def _stored(self, w: Writer) -> None:
        """Each gradient then starts again from 0."""
        with w.loop("%count", w.width, [w.constant(0.0)]) as loop:
            grad = w.load(weights := w.at("%table", loop.index), self.grads)
            w.store(w.constant(0.0), weights, self.grads)
            loop.values = [w.total([*loop.values, self.rule.apply(w, grad, weights, self.stride)])]
        w.increase(w.at("%work", FAULTS), w.sum_of_lanes(loop.values[0]))

    def _direct(self, w: Writer, layer: Outer, cases: int, tile: int) -> None:
        """Cases that a short batch lacks add nothing, since their deltas are 0."""
        turned, length = (
            turned_deltas(w, layer, tile, w.width),
            self.plan.layout.padded(layer.units),
        )
        sources, matrix = w.at("%work", layer.sources * tile), w.at("%table", layer.matrix.start)
        for first, vectors in kernels.pieces(
            w, length // w.width, machine.target.widest // w.width
        ):
            deltas = {
                unit: [
                    w.load(w.at(turned, first, w.width), n * length + unit) for n in range(cases)
                ]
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
                    faults.append(self.rule.apply(w, grad, w.at(weights, unit), self.stride))
                row.values = [w.total([*row.values, w.total(faults)])]
            w.increase(w.at("%work", FAULTS), w.sum_of_lanes(row.values[0]))
