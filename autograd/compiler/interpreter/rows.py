"""The interpreter over the rows of arrays: each lane of its vectors takes one row."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np

from autograd.compiler.codegen import machine
from autograd.compiler.codegen.ir import Module
from autograd.compiler.interpreter.program import Interpreter
from autograd.compiler.interpreter.schedule import Schedule
from autograd.compiler.trace.lines import Line
from autograd.compiler.trace.tape import Tape

WORK_PER_CALL = 10**8  # operands; so much may pass before Python gets to hear of a Ctrl-C


class InterpretedRows:
    """`inputs` and `outputs` are runs of lines, with an array for each."""

    def __init__(
        self,
        tape: Tape,
        shared: Sequence[Line],
        inputs: Sequence[Sequence[Line]],
        outputs: Sequence[Sequence[Line]],
        exact: bool,
    ) -> None:
        given, wanted = ([line for run in runs for line in run] for runs in (inputs, outputs))
        schedule = Schedule(tape, [*given, *shared], wanted, 1, exact)
        schedule.widen(machine.target.width)
        self._interpreter, self._ends = Interpreter(schedule), [*accumulate(map(len, outputs))]
        self._sizes = len(given), len(wanted)

    def run(self, shared: Any, arrays: Sequence[Any]) -> tuple[list[Any], Any]:
        """An array for each run of outputs; and the rows whose checks or guards failed."""
        interpreter, (size, wanted), rows = self._interpreter, self._sizes, len(arrays[0])
        schedule, width = interpreter.schedule, interpreter.schedule.width
        work = machine.aligned(schedule.slots + width)
        work[schedule.inputs + size * width :][: len(shared) * width] = np.repeat(shared, width)
        table = machine.checked(np.hstack(arrays), (rows, size))
        results, faults = np.empty((rows, wanted)), np.empty((rows, 1))
        places = work[schedule.inputs :], work[schedule.outputs :]
        at_a_time = WORK_PER_CALL // (1 + len(schedule.stream)) * width + width
        for start in range(0, rows, at_a_time):
            parts = [array[start : start + at_a_time] for array in (table, results, faults)]
            arguments = interpreter.address, interpreter.context, len(parts[0]), size, wanted
            _loop(machine.target).run("rows", work, *places, *parts, *arguments)
        return np.hsplit(results, self._ends)[:-1], np.flatnonzero(np.isnan(faults))


@cache
def _loop(target: machine.Target) -> machine.Code:
    module, width = Module("rows"), target.width
    parameters = """ptr %work, ptr %inputs, ptr %outputs, ptr %table, ptr %results, ptr %faults,
    ptr %code, ptr %context, i64 %rows, i64 %size, i64 %wanted"""
    with module.function("rows", parameters, 1) as w, w.loop("%rows", width) as first:

        def move(array: str, slots: str, size: str, inwards: bool) -> None:
            with w.when(w.get(f"icmp sgt i64 {size}, 0")), w.loop(width) as lane, w.loop(size) as n:
                row = w.least(w.add(first.index, lane.index), w.add("%rows", -1))  # or the last
                item = w.at(array, w.add(n.index, row, size))
                slot = w.at(slots, w.add(lane.index, n.index, width))
                w.store(*((w.load(item), slot) if inwards else (w.load(slot), item)))

        move("%table", "%inputs", "%size", inwards=True)
        w.do("call void %code(ptr %work, ptr %context)")
        move("%results", "%outputs", "%wanted", inwards=False)
        move("%faults", w.at("%work", width), "1", inwards=False)
    return machine.Code(str(module), target)
