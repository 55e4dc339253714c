"""Running a plan over the rows of arrays, a tile at a time, on all cores if there are many rows."""

import os
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from autograd.compiler.codegen import kernels, machine
from autograd.compiler.codegen.emit import emit
from autograd.compiler.codegen.ir import Module, Writer
from autograd.compiler.codegen.machine import Array
from autograd.compiler.plan.planner import FAULTS, Plan
from autograd.compiler.plan.steps import Map
from autograd.compiler.trace.lines import Line
from autograd.compiler.trace.tape import Tape
from autograd.context import cores

CACHE = 4096  # floats that fit into the processor's nearest cache
# In operations: what is worth waking a thread for, and what may pass before a Ctrl-C is heard
LEAST_IN_PIECE, MOST_IN_PIECE = 10**6, 10**9
SMALL = 200  # operations and slots


class RowProgram:
    """The machine code of a tape that has rows. `inputs` and `outputs` are runs of its lines, with
    an array for each."""

    def __init__(
        self, tape: Tape, shared: Sequence[Line], inputs: Any, outputs: Any, exact: bool
    ) -> None:
        self.plan = plan = Plan(tape, inputs, outputs, width := machine.target.width, exact)
        self._places = plan.places(shared)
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
        self._code = machine.Code(str(module), machine.target, self.is_small)

    def run(self, numbers: Array, arrays: Sequence[Array]) -> tuple[list[Array], Any]:
        """From the shared `numbers`: the outputs, and the rows whose checks or guards failed."""
        plan, rows = self.plan, len(arrays[0])
        if 0 < rows < self.tile:  # the last row is repeated to fill the tile
            filled = np.minimum(np.arange(self.tile), rows - 1)
            results, failures = self.run(numbers, [array[filled] for array in arrays])
            return [result[:rows] for result in results], failures[failures < rows]

        shared = np.zeros(plan.layout.size)
        shared[self._places] = numbers
        shapes = [(rows, count) for _, count in plan.inputs]
        sources = [machine.checked(x, shape) for x, shape in zip(arrays, shapes, strict=True)]
        results = [machine.aligned(rows * n, np.empty).reshape(rows, n) for _, n in plan.outputs]
        arrays = [shared, *sources, *results, failed := np.zeros(rows, bool)]
        work = min(max(rows * plan.cost // (2 * cores()), LEAST_IN_PIECE), MOST_IN_PIECE)
        size = self.tile * (work // plan.cost // self.tile + 1)
        pieces = deque(range(0, rows, size))

        def take_pieces() -> None:
            slots = machine.aligned(plan.slots * self.tile)
            addresses = np.array([*map(machine.data, arrays)], np.int64)
            with suppress(IndexError):
                while True:
                    start = pieces.popleft()
                    self._code.run("rows", slots, addresses, start, min(start + size, rows))

        helpers = [
            _pool(os.getpid()).submit(take_pieces) for _ in range(1, min(len(pieces), cores()))
        ]
        try:
            take_pieces()
        finally:
            pieces.clear()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return results, np.flatnonzero(failed) if failed.any() else np.empty(0, np.intp)

    def _emit_rows(self, module: Module) -> None:
        parameters = "ptr %work, ptr %addresses, i64 %start, i64 %stop"
        with module.function("rows", parameters, self.plan.layout.width) as w:
            count = len(self.plan.inputs) + len(self.plan.outputs) + 2
            shared, *arrays = [w.load("%addresses", index, "ptr") for index in range(count)]
            with w.loop(w.add("%stop", "%start", -1), self.tile) as tile:
                # The last tile steps back to fit, and so does some rows again.
                first = w.least(w.add("%start", tile.index), w.add("%stop", -self.tile))
                self._emit_tile(w, shared, arrays, first)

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

    def _move(self, w: Writer, row: str, slots: str, size: int, inwards: bool) -> None:
        """A vector's worth of rows of `size` numbers, into their slots or out of them."""
        rows = [w.at(row, lane * size) for lane in range(w.width)]
        if size == 1:  # they are a vector as they lie
            w.copy(*((row, slots) if inwards else (slots, row)), w.width)
        elif inwards:
            kernels.rows_to_slots(w, rows, size, slots, self.tile)
        else:
            kernels.slots_to_rows(w, slots, self.tile, size, rows)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Threads serve, since machine code lets go of Python's lock. None survives a fork."""
    return ThreadPoolExecutor(cores(), "chalkgrad")
