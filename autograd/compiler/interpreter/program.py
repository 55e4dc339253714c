"""The interpreter's loop: it calls the instruction of each step, and then checks every result."""

from functools import cache
from typing import Any

import numpy as np

from autograd.compiler.codegen import machine
from autograd.compiler.codegen.ir import Module
from autograd.compiler.interpreter.instructions import addresses
from autograd.compiler.interpreter.schedule import Schedule
from autograd.compiler.plan.planner import FAULTS


def context(schedule: Schedule) -> Any:
    """The array from which the loop learns of `schedule`, for as long as that lives."""
    arrays = map(machine.data, (schedule.steps, schedule.stream, schedule.constants))
    checked, sizes = schedule.checked, (schedule.steps.size, len(schedule.constants))
    fields = *arrays, *sizes, schedule.gap, checked.start, len(checked)
    return np.array([*fields, *addresses(schedule.instructions)], np.int64)


@cache
def loop(target: machine.Target) -> machine.Code:
    module = Module("interpret")
    with module.function("interpret", "ptr %work, ptr %context", target.width) as w:
        steps, stream, constants = (w.load("%context", n, "ptr") for n in range(3))
        size, count, gap, first, checked = (w.load("%context", n, "i64") for n in range(3, 8))
        codes = w.at("%context", 8)
        with w.loop(count) as each:  # another program may have used these slots since
            number = w.load(constants, each.index, "double")
            w.store(number, "%work", w.add(w.width, each.index), "double")
        w.store(w.constant(0.0), "%work", gap)
        with w.when(w.get(f"icmp sgt i64 {size}, 0")), w.loop(size, 5) as step:
            kind, operands, slot, count, terms = (
                w.small(steps, w.add(step.index, field)) for field in range(5)
            )
            operands = w.get(f"getelementptr i32, ptr {stream}, i64 {operands}")
            pointers = f"ptr %work, ptr {operands}, ptr {w.at('%work', slot)}"
            w.do(f"call void {w.load(codes, kind, 'ptr')}({pointers}, i64 {count}, i64 {terms})")
        with w.when(w.get(f"icmp sgt i64 {checked}, 0")):
            with w.loop(checked, w.width, [zero := w.constant(0.0)]) as loop:
                numbers = w.load("%work", w.add(first, loop.index))
                faults = w.let(f"fmul {w.floats} {numbers}, {zero}")  # 0, or NaN if not finite
                loop.values = [w.total([*loop.values, faults])]
            w.increase(w.at("%work", FAULTS), w.sum_of_lanes(loop.values[0]))
    return machine.Code(str(module), target)
