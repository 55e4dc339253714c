"""A script and its program, ready to be called."""

from __future__ import annotations

from collections.abc import Callable
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from autograd.compiler.codegen import boundary, machine
from autograd.compiler.runtime.programs import Program
from autograd.compiler.trace.lines import Line
from autograd.compiler.trace.mirror import Mirror
from autograd.compiler.trace.script import COMMON, FIELD, REGISTERS, Action, Script, held

MISS: Any = object()
_works: WeakValueDictionary[int, Any] = WeakValueDictionary()  # by their size
FEWEST_GATHERED = 8  # rows


def variant(script: Script, rows: list[int], program: Program | None = None) -> tuple[Any, ...]:
    """What `boundary` needs to follow these `rows`. The tuple keeps all that they refer to alive.

    Without a program they only check and read, and give None.
    """
    if program is None:
        rows = [*rows, Action.RUN, *held(0), 0, 0]
        rows += Action.RETURN, *held(script.constant(None)), 0, 0
    table = np.fromiter(rows, np.int32, len(rows)).reshape(-1, 6)
    made = np.count_nonzero(table[:, 0] > Action.RUN)
    table = _gathered(script, table) if len(table) > 4 * FEWEST_GATHERED else table
    registers = np.zeros(script.size, np.int64)
    registers[[*script.constants]] = [*map(id, script.constants.values())]
    registers[REGISTERS] = machine.data(registers)
    work = _work_for(program) if program else np.zeros(len(script.inputs) + 1)
    header = np.zeros(boundary.MOVED + 1, np.int64)
    header[[boundary.ROWS, boundary.REGISTERS]] = machine.data(table), machine.data(registers)
    header[[boundary.WORK, boundary.INPUTS]] = machine.data(work)
    header[[boundary.MADE, boundary.MOVED]] = made, 1
    if program:
        header[boundary.INPUTS] += 8 * program.inputs
        header[boundary.OUTPUTS] = machine.data(work) + 8 * program.outputs
        header[boundary.CELL] = machine.data(program.cell)
    return header, program, work, table, registers, [*script.constants.values()]


def _work_for(program: Program) -> Any:
    """Long programs share their slots, so that these stay in the cache while variants take turns.

    A call holds Python's lock for as long as it needs them.
    """
    if not program.is_interpreted:
        return program.work()
    size = 1 << program.size.bit_length()
    for larger in size << 2, size << 1, size:
        if (work := _works.get(larger)) is not None:
            return work
    return _works.setdefault(size, machine.aligned(size))


def _gathered(script: Script, table: Any) -> Any:
    """The same rows, with each run of one common kind as a single row that lists them.

    No row waits for a common check, bar LEAF, nor for a store to an object that was there before.
    So those are put off, until just before the program runs or the call returns, to make long runs.
    """
    actions, hows, holders, *_, filled = table.T
    kinds = np.full(len(table), -1)
    for kind, (action, how) in enumerate(COMMON):
        kinds[(actions == action) & (hows == how)] = kind
    phases = np.cumsum((actions == Action.RUN) | (actions == Action.RETURN))
    is_made = np.isin(holders, filled[phases > 0]) & (phases > 0)
    may_wait = (kinds >= 0) & (actions != Action.LEAF) & ~is_made & (holders != REGISTERS)
    order = np.lexsort([np.where(may_wait, kinds, -1), phases])
    table, kinds = table[order], kinds[order]
    starts = np.flatnonzero(np.diff(kinds, prepend=-2, append=-2))
    is_kept = np.ones(len(table), bool)
    for run in np.flatnonzero((np.diff(starts) >= FEWEST_GATHERED) & (kinds[starts[:-1]] >= 0)):
        start, stop = starts[run : run + 2]
        listed = script.constant(table[start:stop, 2:].copy())
        table[start] = Action.MANY, FIELD, REGISTERS, kinds[start], listed, stop - start
        is_kept[start + 1 : stop] = False
    return table[is_kept]


def caller(variants: list[tuple[Any, ...]]) -> Callable[..., Any]:
    """A function that gives the result of the first of them to fit, or `MISS`."""
    return boundary.built_in(variants, lambda args, keywords: MISS)


def drawing(mirror: Mirror, own: tuple[Any, ...]) -> Callable[..., Any]:
    """The `caller` of a variant that draws random numbers. If it misses, they are taken back."""
    script, draws, lock = mirror.script, mirror.draws, Lock()
    may_fit, run = caller([variant(script, script.rows[: draws.first_row])]), caller([own])

    def call(*args: Any, **keywords: Any) -> Any:
        if may_fit(*args, **keywords) is MISS:
            return MISS
        with lock:
            undo = draws.undoing()
            draws.draw()
            if (result := run(*args, **keywords)) is MISS:
                undo()
        return result

    return call


class Reader:
    """Reads what a trace read from outside, afresh: for code that runs on many rows.

    Call it as `Mirror.arguments` was called. It gives the numbers of ``lines``, which are those
    that the tape or the `outputs` use; or None, if the trace no longer holds.
    """

    def __init__(self, mirror: Mirror, outputs: list[Line]) -> None:
        script = mirror.script
        mirror.finish(len(script.rows))
        is_drawn = np.isin(script.inputs, mirror.draws.lines)
        self._used = np.flatnonzero(mirror.tape.read(script.inputs, outputs) & ~is_drawn)
        self.lines: list[Line] = [script.inputs[index] for index in self._used.tolist()]
        own = variant(script, script.rows)
        self._read, self._numbers, self._lock = caller([own]), own[2], Lock()

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        with self._lock:
            return None if self._read(*args, **keywords) is MISS else self._numbers[self._used]
