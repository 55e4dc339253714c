"""The machine code for one call of a tape.

LLVM takes about 100 µs to compile an operation, so it gets only short tapes. A long one starts in
the interpreter, and goes to LLVM once it has lost about as much time there as compiling takes.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from autograd.compiler.codegen import machine
from autograd.compiler.codegen.emit import emit
from autograd.compiler.codegen.ir import Module
from autograd.compiler.interpreter.program import Interpreter
from autograd.compiler.interpreter.schedule import Schedule
from autograd.compiler.plan.listing import listing
from autograd.compiler.plan.planner import FAULTS, Plan
from autograd.compiler.trace.tape import Line, Tape

SHORT, LONGEST_PROMOTED = 1500, 100_000  # operations
# Rough costs in nanoseconds. Only their ratios matter, and those differ little between machines.
COMPILING, COMPILED, STEP, OPERAND = 100_000, 0.3, 3, 0.4


class Program:
    """Computes `outputs` from `inputs`, which must hold every input that the tape reads.

    ``cell`` holds the address of ``void run(ptr work, ptr context)``, that context, and how many
    calls should pass before `promote`, or -1. In the array that `work` makes, the slots from
    ``inputs`` and from ``outputs`` on hold those numbers, in order.
    """

    def __init__(self, tape: Tape, inputs: Sequence[Line], outputs: Sequence[Line]) -> None:
        self.cell = np.array([0, 0, -1], np.int64)
        self._way: Plan | Interpreter
        if len(tape) <= SHORT:
            self._way = plan = Plan(tape, [inputs], [outputs], machine.target.width)
            self.slots, self.inputs, self.outputs = (
                plan.slots,
                plan.inputs[0][0],
                plan.outputs[0][0],
            )
            self._constants = np.zeros(0)
            self._compile(plan, in_place=True)
            return
        schedule = Schedule(tape, inputs, outputs, machine.target.width)
        self.slots, self.inputs, self.outputs = schedule.slots, schedule.inputs, schedule.outputs
        self._constants = schedule.constants
        self._way = self._interpreter = Interpreter(schedule)
        self.cell[:2] = self._way.address, self._way.context
        saved = STEP * len(schedule.steps) + OPERAND * len(schedule.stream) - COMPILED * len(tape)
        if saved > 0 and len(tape) <= LONGEST_PROMOTED:
            self._source = tape.frozen(), [[*inputs]], [[*outputs]]
            self.cell[2] = COMPILING * len(tape) / saved

    def work(self) -> machine.Array:
        width = machine.target.width
        work = machine.aligned(self.slots + width)  # a kernel may reach a vector past the end
        work[width : width + len(self._constants)] = self._constants
        return work

    def promote(self) -> None:
        """Go on with LLVM's code. The slots stay as they are."""
        self.cell[2] = -1
        if source := vars(self).pop("_source", None):
            tape, inputs, outputs = source
            self._compile(plan := Plan(tape, inputs, outputs, machine.target.width), in_place=False)
            self._way = plan

    def _compile(self, plan: Plan, in_place: bool) -> None:
        module = Module("run")
        emit(module, plan, tile=1)
        with module.function("run", "ptr %work, ptr %own", 1) as w:
            work = "%work" if in_place else "%own"
            (first_input, inputs), (first_output, outputs) = *plan.inputs, *plan.outputs
            if not in_place:
                w.store("0.0", work, FAULTS)
                w.copy(w.at("%work", self.inputs), w.at(work, first_input), inputs)
            w.call("steps", f"ptr {work}", "ptr null", "ptr null", "i64 1")
            if not in_place:
                w.store(w.load(work, FAULTS), "%work", FAULTS)
                w.copy(w.at(work, first_output), w.at("%work", self.outputs), outputs)
        self._code = machine.Code(str(module), machine.target)
        self._own = machine.aligned(0 if in_place else plan.slots + plan.layout.width)
        self.cell[:2] = self._code.address("run"), machine.data(self._own)

    def __repr__(self) -> str:
        return listing(self._way) if isinstance(self._way, Plan) else repr(self._way)


compile_tape = Program
