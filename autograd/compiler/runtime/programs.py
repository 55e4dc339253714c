"""The machine code of a tape: for one call, or for many rows.

LLVM takes about 100 µs to compile an operation, so it gets only short tapes. A long one starts in
the interpreter, and goes to LLVM once it has lost about as much time there as compiling takes.
One of medium length goes as soon as it is hot, since the wait is then too short to notice.
"""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from time import perf_counter
from typing import Any

import numpy as np

from autograd.compiler.codegen import machine
from autograd.compiler.codegen.emit import emit
from autograd.compiler.codegen.ir import Module
from autograd.compiler.interpreter.program import Interpreter
from autograd.compiler.interpreter.schedule import Schedule
from autograd.compiler.plan.columns import Columns
from autograd.compiler.plan.nodes import FEWEST_FOLDED, MOST_NODES
from autograd.compiler.plan.planner import Plan
from autograd.compiler.plan.rounding import add_margins
from autograd.compiler.runtime.rows import RowProgram
from autograd.compiler.trace.lines import Line
from autograd.compiler.trace.tape import Tape

SHORT, MEDIUM, LONGEST_PROMOTED = 1500, 10_000, 100_000  # operations
HOT = 1000  # calls; Python would have taken ten times as long for them as LLVM takes
WEIGHTS_PER_OPERATION = 50  # a line in a dense layer costs LLVM this much less
# Rough costs in nanoseconds. Only their ratios matter, and those differ little between machines.
COMPILING, COMPILED, STEP, OPERAND = 100_000, 0.2, 3, 0.4
CALL = 20_000  # a row that goes through `jit`, and is stacked
_RUN = ctypes.PYFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)


class Program:
    """Computes `outputs` from `inputs`, which must hold every input that the tape reads.

    ``code`` is the address of ``void run(ptr work, ptr context)``. In an array of ``size`` floats,
    the slots from ``inputs`` and from ``outputs`` on hold those numbers, in order. ``patience``
    is how many calls should pass before it is `promoted`, or -1.
    """

    def __init__(
        self, tape: Tape, inputs: Sequence[Line], outputs: Sequence[Line], short: bool = False
    ) -> None:
        width = machine.target.width  # a kernel may reach a vector past the end
        self.is_interpreted, self.patience = not short and len(tape) > SHORT, -1
        if not self.is_interpreted:
            plan = Plan(tape, [inputs], [outputs], width)
            self.size, self.inputs = plan.slots + width, plan.inputs[0][0]
            self.outputs = plan.outputs[0][0]
            emit(module := Module("run"), plan, tile=1)
            with module.function("run", "ptr %work, ptr %context", 1) as w:
                w.call("steps", "ptr %work", "ptr null", "ptr null", "i64 1")
            self._code = machine.Code(str(module), machine.target)
            self.code, self.context = self._code.address("run"), 0
            return
        schedule = Schedule(tape, inputs, outputs, width)
        self.size, self.inputs, self.outputs = (
            schedule.slots + width,
            schedule.inputs,
            schedule.outputs,
        )
        self._interpreter = Interpreter(schedule)
        self.code, self.context = self._interpreter.address, self._interpreter.context
        saved = STEP * len(schedule.steps) + OPERAND * len(schedule.stream) - COMPILED * len(tape)
        if len(tape) <= MEDIUM or (saved > 0 and len(tape) <= LONGEST_PROMOTED):
            self._source = tape.frozen(), [*inputs], [*outputs]
            self.patience = HOT if len(tape) <= MEDIUM else int(COMPILING * len(tape) / saved)

    def promoted(self) -> Program:
        return Program(*self._source, short=True)

    def run(self, inputs: Any, times: int = 1) -> tuple[Any, float]:
        """The slots afterwards, and the least time that it took."""
        work, run, least = machine.aligned(self.size), _RUN(self.code), math.inf
        work[self.inputs :][: len(inputs)] = inputs
        for _ in range(times):
            began = perf_counter()
            run(machine.data(work), self.context)
            least = min(least, perf_counter() - began)
        return work, least


class RowRunner:
    """The same for rows. `inputs` and `outputs` are runs of lines, with an array for each."""

    def __init__(
        self,
        tape: Tape,
        shared: Sequence[Line],
        inputs: Sequence[Sequence[Line]],
        outputs: Sequence[Sequence[Line]],
    ) -> None:
        self._tape, self._shared, self._lines = tape, shared, (inputs, outputs)
        self._programs: dict[bool, tuple[RowProgram, Any]] = {}
        self.has_margins = False  # if so, a row also fails where it is too close to call
        size = len(tape) - (1 - 1 / WEIGHTS_PER_OPERATION) * _weighted(tape)
        self._patience = math.inf if size > MOST_NODES else COMPILING * size * (size > SHORT)

    def pays(self, rows: int) -> bool:
        """Would these rows and the earlier ones take longer one by one than it takes to compile?"""
        self._patience -= rows * (len(self._tape) * OPERAND + CALL)
        return self._patience <= 0

    def run(self, shared: Any, arrays: Sequence[Any], exact: bool) -> tuple[list[Any], Any]:
        """An array for each run of outputs; and the rows whose checks or guards failed."""
        program, places = self._program(exact)
        laid_out = np.zeros(program.plan.layout.size)
        laid_out[places] = shared
        return program.run(laid_out, arrays)

    def _program(self, exact: bool) -> tuple[RowProgram, Any]:
        if exact not in self._programs:
            tape, (inputs, outputs) = self._tape.frozen(), self._lines
            if not exact:
                self.has_margins = add_margins(tape, [line for run in outputs for line in run])
            plan = Plan(tape, inputs, outputs, machine.target.width, exact or not self.has_margins)
            self._programs[exact] = RowProgram(plan), plan.places(self._shared)
        return self._programs[exact]


def _weighted(tape: Tape) -> int:
    """How many lines are shared numbers, or would become part of a dense layer."""
    columns = Columns(tape, [])
    shared = columns.having("shared").sum()
    if shared > FEWEST_FOLDED:
        columns.fold(FEWEST_FOLDED)
    return int(shared + 2 * len(columns.factors))
