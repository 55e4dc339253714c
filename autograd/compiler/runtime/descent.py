"""Gradient descent in machine code: the memory that it works on, and the calls that start it."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from autograd.compiler.codegen import epochs, machine
from autograd.compiler.codegen.machine import Array
from autograd.compiler.codegen.rule import Rule
from autograd.compiler.plan.planner import Plan
from autograd.compiler.runtime import threads
from autograd.compiler.trace.tape import Node

# Two threads share a batch if it has this many operations, and this many cases.
WORK_FOR_TWO, CASES_FOR_TWO = 3e5, 32


class Descent:
    """Trains by `plan`, whose inputs are a case, its target, and its share of the batch's loss.

    The plan adds up the gradients, and the loss as the gradient of `score`.
    """

    def __init__(self, plan: Plan, score: Node, rule: Rule, batch_size: int, mean: bool) -> None:
        self.plan, self.rule, self.batch_size, self.mean = plan, rule, batch_size, mean
        is_large = batch_size * plan.cost >= WORK_FOR_TWO and batch_size >= CASES_FOR_TWO
        self.threads = min(2, threads.cores()) if is_large and hasattr(os, "sched_yield") else 1
        self.tile = _tile(-(-batch_size // self.threads)) if plan.rows else 1
        stride = plan.layout.size + plan.layout.width  # a kernel may reach a vector past the end
        self._shape = rule.columns + self.threads, stride
        self._summed = plan.layout.indices([*plan.sums])
        loops = epochs.Epochs(plan, score, rule, batch_size, self.tile, stride, self.threads, mean)
        self._code = machine.kept(loops.write(), machine.target)

    def table(self) -> Array:
        """Zeros in the plan's layout: a row for each column of the rule, to be filled in before
        `run`, and then a row for each thread's gradients."""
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
    ) -> list[float]:
        """Go on from step number `steps` for `count` epochs, and return the loss of each.

        It stops before an epoch in which a check or a guard fails: `table` is as it was then.
        """
        table = machine.checked(table, self._shape)
        rows, order_step = len(X), 0 if orders is None else len(X)
        X, y = (machine.checked(x, (rows, size)) for x, (_, size) in zip((X, y), self.plan.inputs))
        order = (
            np.arange(rows) if orders is None else machine.checked(orders, (count, rows), np.int64)
        )
        if not (rows and count > 0 and order.view(np.uint64).max() < rows):
            raise ValueError("Training needs rows, epochs, and orders that are made of those rows.")

        def run_thread(thread: int) -> None:
            work, numbers = (
                machine.aligned(self.plan.slots * self.tile),
                np.zeros(self.rule.numbers),
            )
            numbers[: 1 + len(settings)] = steps, *settings
            arrays = work, table, self._summed, numbers, X, y, order, losses[thread], signals
            self._code.run("epochs", *arrays, thread, order_step, rows, self.batch_size, count)

        before = table.copy()
        while count:
            losses, signals = (
                np.full((self.threads, count), np.nan),
                np.zeros(epochs.SIGNALS, np.int64),
            )
            if self.threads == 1:
                run_thread(0)
            else:
                threads.pair(run_thread, partial(signals.put, epochs.STOP, 1))
            with np.errstate(over="ignore"):
                totals = losses.sum(axis=0)
            if (good := np.isfinite(totals)).all():
                return (totals / (rows if self.mean else 1)).tolist()  # type: ignore[no-any-return]
            table[:], count = before, int(good.argmin())  # go again, up to the bad epoch
        return []


def _tile(cases: int) -> int:
    """A wide tile uses each weight more often while it is at hand, but may be left part empty."""
    width = machine.target.width
    sizes = range(width, machine.target.widest + 1, width)
    return min(sizes, key=lambda size: -(-cases // size) * (size + 0.3 * width))
