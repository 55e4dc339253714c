"""Gradient descent in machine code: the memory that it works on, and the calls that start it."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from autograd.compiler.codegen import epochs, machine
from autograd.compiler.codegen.machine import Array
from autograd.compiler.codegen.updates import Rule
from autograd.compiler.plan.planner import Plan
from autograd.compiler.trace.lines import Line


class Descent:
    """Trains by `plan`, whose inputs are a case, its target, and its share of the batch's loss.

    The plan adds up the gradients, and the loss as the gradient of `score`.
    """

    def __init__(self, plan: Plan, score: Line, rule: Rule, batch_size: int, mean: bool) -> None:
        self.plan, self.rule, self.batch_size = plan, rule, batch_size
        self.tile = _tile(batch_size) if plan.rows else 1
        stride = plan.layout.size + plan.layout.width  # a kernel may reach a vector past the end
        self._shape = rule.columns + 1, stride
        self._summed = plan.layout.indices([*plan.sums])
        loops = epochs.Epochs(plan, rule, batch_size, self.tile, stride, score, mean)
        self._code = machine.kept(loops.write(), machine.target)

    def table(self) -> Array:
        """Zeros in the plan's layout: a row for each column of the rule, to be filled in before
        `run`, and then a row for the gradients."""
        return machine.aligned(math.prod(self._shape)).reshape(self._shape)

    def run(
        self,
        table: Array,
        X: Array,
        y: Array,
        orders: NDArray[np.int64] | None,
        count: int,
        steps: int,
        settings: Sequence[float],
    ) -> tuple[Array, Array]:
        """Go on from step number `steps` for `count` epochs: a new table, and their summed losses.

        An epoch takes the cases in its row of `orders`, or else all in turn. This stops before one
        in which a check or a guard fails.
        """
        rows = len(X)
        X, y = (machine.checked(x, (rows, size)) for x, (_, size) in zip((X, y), self.plan.inputs))
        order = np.arange(rows)
        if orders is not None:
            order = machine.checked(orders, (count, np.shape(orders)[-1]), np.int64)
        if not (order.size and count > 0 and order.view(np.uint64).max() < rows):
            raise ValueError("Training needs rows, epochs, and orders that are made of those rows.")
        sizes = (orders is not None) * order.shape[-1], order.shape[-1], self.batch_size
        while count:
            work, losses = machine.aligned(self.plan.slots * self.tile), np.full(count, np.nan)
            numbers = machine.checked([steps, *settings], (1 + self.rule.settings,))
            (new := self.table())[:] = table
            arrays = work, new, self._summed, numbers, X, y, order, losses
            self._code.run("epochs", *arrays, *sizes, count)
            if (good := np.isfinite(losses)).all():
                return new, losses
            count = int(good.argmin())  # go again, up to the bad epoch
        return table, np.zeros(0)


def _tile(cases: int) -> int:
    """A wide tile uses each weight more often while it is at hand, but may be left part empty."""
    width = machine.target.width
    sizes = range(width, machine.target.widest + 1, width)
    return min(sizes, key=lambda size: -(-cases // size) * (size + 0.3 * width))
