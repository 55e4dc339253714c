"""Compiled `predict` and validation: many rows at once where that can be, and else one by one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from autograd.compiler import Jit, RowProgram, warn
from autograd.operation import plain
from autograd.structure import flatten
from nn.compiled import rows
from nn.data import Table, as_floats
from nn.trainer import Job, loss_of, on_case


def predictions(model: Any, inputs: Table) -> list[Any]:
    return _each(_outputs, (model,), [inputs], lambda f, row: f(model, inputs.row(row)))


def total_loss(job: Job) -> float:
    state, tables = (job.model, job.loss), [job.inputs, job.targets]
    return float(sum(_each(_loss, state, tables, lambda f, row: on_case(f, job, row))))


def _each(function: Any, state: Any, tables: Sequence[Table], on_row: Any) -> list[Any]:
    """``on_row(function, row)`` for each row, by machine code as far as that goes."""
    trace, found, failed = _all_at_once(function, state, tables)
    done: dict[int, Any] = {}
    if len(failed) < len(found) and trace.unproved is not None:
        first = np.setdiff1d(range(len(failed) + rows.CASES_IN_PROOF), failed)
        first = first[first < len(found)][: rows.CASES_IN_PROOF].tolist()

        def on_engine() -> list[Any]:
            done.update((row, on_row(function, row)) for row in first)
            return [*done.values()]

        if not trace.prove([found[row] for row in first], on_engine):
            failed = range(len(found))
    if trace and trace.fault:
        warn("predict()", trace.fault, state[0])
    elif len(failed) == len(found):
        function = _one_by_one(function, id(state[0]))
    for row in failed:
        found[row] = done[row] if row in done else on_row(function, row)
    return found


def _outputs(model: Any, x: Any) -> Any:
    return as_floats(model(x))


def _loss(model: Any, loss: Any, x: Any, y: Any) -> Any:
    return plain(loss_of(model, loss, x, y))


@lru_cache(maxsize=8)
def _one_by_one(function: Callable[..., Any], _: int) -> Callable[..., Any]:
    return Jit(function, "predict").function()  # type: ignore[no-any-return]


class _Forward(rows.RowTrace):
    def __init__(self, function: Callable[..., Any], state: Any, tables: Sequence[Table]) -> None:
        super().__init__(_whole_numbers)
        with self.mirror.recording():
            result = self.call(self.mirror.pinned(function), state, tables)
            outputs = self.tape.lines_of(flatten(result)[0])
            self.shape = np.shape(np.array(result, object))
            is_pure = self.finish(outputs) and not self.draws.calls
        self.program = None
        if is_pure and np.prod(self.shape) == len(outputs):
            self.program = RowProgram(self.tape, self.reader.lines, self.rows, [outputs], True)


_whole_numbers: dict[Any, Any] = {}


def _all_at_once(function: Any, state: Any, tables: Sequence[Table]) -> tuple[Any, list[Any], Any]:
    """The trace, the result for each row, and the rows that are still to be done."""
    count = len(tables[0])
    trace: Any = None
    if not any(table.ragged for table in tables):
        trace, numbers = rows.find(key := rows.key_of(tables, function), state)
        if trace is None:
            with suppress(Exception):  # then the rows go one by one, and that reports any trouble
                rows.keep(key, trace := _Forward(function, state, tables))
                numbers = trace.reader(*state)
        arrays = [table.array() for table in tables]
        if numbers is not None and trace.program and not trace.fault and trace.suits(arrays):
            (found,), failed = trace.program.run(numbers, arrays)
            if len(failed) == count:  # a branch on a weight may have gone the other way
                rows.drop(trace)
            return trace, found.reshape(count, *trace.shape).tolist(), failed
    return trace, [None] * count, range(count)
