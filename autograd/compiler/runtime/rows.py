"""Running a plan over the rows of arrays, a tile at a time, on all cores if there are many rows."""

from collections.abc import Sequence
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from autograd.compiler.codegen import kernels, machine
from autograd.compiler.codegen.emit import emit
from autograd.compiler.codegen.ir import FOREVER, Index, Module, Writer
from autograd.compiler.codegen.machine import Array
from autograd.compiler.plan.planner import FAULTS, Plan
from autograd.compiler.plan.steps import Map
from autograd.compiler.runtime import threads

CACHE = 4096  # floats that fit into the processor's nearest cache
# In operations: what a thread takes at a time, what is worth waking another for, and how much
# may pass before Python gets to hear of a Ctrl-C.
PIECE, WORK_PER_THREAD, WORK_PER_CALL = 10**5, 10**6, 10**9
# A job: how many rows are taken in all, from the front, and from the back; how many are done;
# whether any failed; how long the caller waited for helpers; and then the arrays' addresses.
TAKEN, FRONT, BACK, DONE, FAILED, WAITED, ARRAYS = range(7)
MOST_WAITED = 10**6  # looks; a helper that has a core to itself finishes its piece well before
SMALL = 200  # operations and slots


class RowProgram:
    """The machine code of a plan that has rows. With `keep`, an equal plan may reuse it."""

    def __init__(self, plan: Plan, keep: bool = False) -> None:
        self.plan, width = plan, plan.layout.width
        # A small plan becomes one loop that takes a tile of rows from start to end in registers.
        self.is_small = plan.cost + plan.slots <= SMALL and not plan.layout.layers
        if self.is_small:
            has_maps = any(isinstance(step, Map) for step in plan.steps)
            self.tile = machine.target.widest if has_maps else width
        else:
            self.tile = width * max(2, min(8, CACHE // width // plan.slots))
        module = Module("rows")
        emit(module, plan, self.tile)
        self._emit_rows(module)
        make = machine.kept if keep else machine.Code
        self._code = make(str(module), machine.target, self.is_small)

    def run(self, shared: Array, arrays: Sequence[Array]) -> tuple[list[Array], Any]:
        """An array for each run of outputs; and the rows whose checks or guards failed."""
        plan, rows = self.plan, len(arrays[0])
        if 0 < rows < self.tile:  # the last row is repeated to fill the tile
            filled = np.minimum(np.arange(self.tile), rows - 1)
            results, failures = self.run(shared, [array[filled] for array in arrays])
            return [result[:rows] for result in results], failures[failures < rows]

        shared = machine.checked(shared, (plan.layout.size,))
        shapes = [(rows, count) for _, count in plan.inputs]
        sources = [machine.checked(x, shape) for x, shape in zip(arrays, shapes, strict=True)]
        results = [machine.aligned(rows * n, np.empty).reshape(rows, n) for _, n in plan.outputs]
        failed, at_a_time = np.zeros(rows, bool), self._rows_for(WORK_PER_CALL)
        arrays, starts = [shared, *sources, *results, failed], range(0, rows, at_a_time)
        any_failed = sum(self._run(arrays, start, min(rows, start + at_a_time)) for start in starts)
        return results, np.flatnonzero(failed) if any_failed else np.empty(0, np.intp)

    def _run(self, arrays: Sequence[Any], start: int, stop: int) -> bool:
        """Do these rows, with any help that comes. Tell whether any failed."""

        def task(end: int, keep_alive: object = None) -> None:
            work = 0 if self.is_small else machine.aligned(self.plan.slots * self.tile)
            self._code.run("rows", work, job, end, start, stop, self._rows_for(PIECE))

        in_use = [*arrays]  # if Ctrl-C takes this thread away, the helpers go on
        job, began = np.array([*[0] * ARRAYS, *map(machine.data, in_use)], np.int64), perf_counter()
        helpers = (stop - start) // self._rows_for(WORK_PER_THREAD) - 1
        threads.offer(partial(task, BACK, in_use), helpers)
        task(FRONT)
        in_use.clear()  # all is done, so a helper that comes late will touch nothing
        if job[BACK]:
            threads.report(began, job[WAITED] > MOST_WAITED + self.plan.cost * self.tile)
        return bool(job[FAILED])

    def _rows_for(self, operations: int) -> int:
        return self.tile * (operations // self.plan.cost // self.tile + 1)

    def _emit_rows(self, module: Module) -> None:
        """Each thread takes the next `piece` from its `end` of the rows, until all are done."""
        parameters = "ptr %work, ptr %job, i64 %end, i64 %start, i64 %stop, i64 %piece"
        with module.function("rows", parameters, self.plan.layout.width) as w:
            count = len(self.plan.inputs) + len(self.plan.outputs) + 2
            shared, *arrays = [w.load("%job", ARRAYS + index, "ptr") for index in range(count)]
            rows = w.add("%stop", "%start", -1)
            last = w.add(0, w.let(f"sdiv i64 {w.add(rows, -1)}, %piece"), "%piece")
            with w.loop(FOREVER):
                taken = _count(w, TAKEN, "%piece")
                is_front = w.let(f"icmp eq i64 %end, {FRONT}")
                with w.when(w.let(f"icmp sge i64 {taken}, {rows}")):
                    with w.when(is_front), w.loop(FOREVER) as look:
                        done = w.get(f"load atomic i64, ptr {w.at('%job', DONE)} acquire, align 8")
                        with w.when(w.let(f"icmp sge i64 {done}, {rows}")):
                            w.store(look.index, "%job", WAITED, "i64")
                            w.do("ret void")
                    w.do("ret void")
                inwards = _count(w, "%end", "%piece")
                offset = w.let(
                    f"select i1 {is_front}, i64 {inwards}, i64 {w.add(last, inwards, -1)}"
                )
                start, size = w.add("%start", offset), w.least("%piece", w.add(rows, offset, -1))
                with w.loop(size, self.tile) as tile:
                    # The last tile steps back to fit, and so does some rows again.
                    first = w.least(w.add(start, tile.index), w.add("%stop", -self.tile))
                    self._emit_tile(w, shared, arrays, first)
                _count(w, DONE, size)

    def _emit_tile(self, w: Writer, shared: str, arrays: Sequence[str], first: str) -> None:
        plan, tile = self.plan, self.tile
        slots = w.local(plan.slots * tile) if self.is_small else "%work"
        with w.loop(tile, w.width) as lane:
            row, work = w.add(first, lane.index), w.at(slots, lane.index)
            w.store(w.constant(0.0), work, FAULTS * tile)
            for array, (slot, size) in zip(arrays, plan.inputs):
                self._move(w, w.at(array, row, size), w.at(work, slot * tile), size, inwards=True)
        w.call("steps", f"ptr {slots}", f"ptr {shared}", "ptr null", f"i64 {tile}")
        with w.loop(tile, w.width) as lane:
            row, work = w.add(first, lane.index), w.at(slots, lane.index)
            for array, (slot, size) in zip(arrays[len(plan.inputs) :], plan.outputs):
                self._move(w, w.at(array, row, size), w.at(work, slot * tile), size, inwards=False)
            faults = w.load(work, FAULTS * tile)
            bits = w.let(f"fcmp uno {w.floats} {faults}, {faults}")
            with w.seldom(w.any(bits)):
                flags = w.get(f"zext {w.bits} {bits} to {w.vector('i8')}")
                place = w.get(f"getelementptr i8, ptr {arrays[-1]}, i64 {row}")
                w.do(f"store {w.vector('i8')} {flags}, ptr {place}, align 1")
                with w.seldom(w.get(f"icmp eq i64 {w.load('%job', FAILED, 'i64')}, 0")):
                    _count(w, FAILED, 1)

    def _move(self, w: Writer, row: str, slots: str, size: int, inwards: bool) -> None:
        """A vector's worth of rows of `size` numbers, into their slots or out of them."""
        rows = [w.at(row, lane * size) for lane in range(w.width)]
        if 0 < size <= 4:  # they are side by side: one long vector, dealt out like cards
            kernels.deal(w, row, size, slots, self.tile, inwards)
        elif inwards:
            kernels.rows_to_slots(w, rows, size, slots, self.tile)
        else:
            kernels.slots_to_rows(w, slots, self.tile, size, rows)


def _count(w: Writer, counter: Index, more: Index) -> str:
    """Add to one of the job's counters, and give what it was."""
    return w.get(f"atomicrmw add ptr {w.at('%job', counter)}, i64 {more} release")
