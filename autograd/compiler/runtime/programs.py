"""The machine code of a tape, for one call.

LLVM takes about 100 µs to compile an operation, so it gets only short tapes. A long one runs in the
interpreter. One of medium length starts there, and goes to LLVM as soon as it is hot, since the
wait is then too short to notice.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from autograd.compiler.codegen import machine
from autograd.compiler.codegen.emit import emit
from autograd.compiler.codegen.ir import Module
from autograd.compiler.interpreter.program import context, loop
from autograd.compiler.interpreter.schedule import Schedule
from autograd.compiler.plan.planner import Plan
from autograd.compiler.trace.lines import Line
from autograd.compiler.trace.tape import Tape

SHORT, MEDIUM = 1500, 10_000  # operations and outputs
HOT = 1000  # calls; Python would have taken ten times as long for them as LLVM takes


class Program:
    """Computes `outputs` from `inputs`, which must hold every input that the tape reads.

    ``code`` is the address of ``void run(ptr work, ptr context)``. In an array of ``size`` floats,
    the slots from ``inputs`` and from ``outputs`` on hold those numbers, in order. ``patience``
    is how many calls should pass before it is `promoted`, or -1.
    """

    def __init__(
        self, tape: Tape, inputs: Sequence[Line], outputs: Sequence[Line], short: bool = False
    ) -> None:
        width, length = machine.target.width, len(tape) + len(outputs)
        self.is_interpreted, self.patience = not short and length > SHORT, -1
        if self.is_interpreted:
            self._schedule = own = Schedule(tape, inputs, outputs, width)
            self.size, self.inputs, self.outputs = own.slots, own.inputs, own.outputs
            self.code, self.context = loop(machine.target).address("interpret"), context(own)
            if length <= MEDIUM:
                self._source, self.patience = (tape, inputs, outputs), HOT
        else:
            plan = Plan(tape, [inputs], [outputs], width)
            self.size, self.inputs, self.outputs = plan.slots, plan.inputs[0][0], plan.outputs[0][0]
            emit(module := Module("run"), plan, tile=1)
            with module.function("run", "ptr %work, ptr %context", 1) as w:
                w.call("steps", "ptr %work", "ptr null", "ptr null", "i64 1")
            self._code = machine.Code(str(module), machine.target)
            self.code, self.context = self._code.address("run"), np.zeros(0, np.int64)
        self.size += width  # a kernel may reach a vector past the end

    def promoted(self) -> Program:
        return Program(*self._source, short=True)
