"""A script and its program, as the tables that the boundary follows."""

from collections.abc import Callable
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from autograd.compiler.boundary import entry, python
from autograd.compiler.codegen import machine
from autograd.compiler.runtime.programs import Program
from autograd.compiler.trace.lines import Line
from autograd.compiler.trace.mirror import Mirror
from autograd.compiler.trace.script import COMMON, FIELD, REGISTERS, Action, Script, held

MISS: Any = object()
_works: WeakValueDictionary[int, Any] = WeakValueDictionary()  # by their size
FEWEST_GATHERED = 8  # rows


def table_of(rows: list[int]) -> Any:
    return np.fromiter(rows, np.int32, len(rows)).reshape(-1, 6)


def routine(script: Script, table: Any, program: Program | None = None) -> tuple[Any, ...]:
    """What the boundary needs to follow `table`. The tuple keeps all that it refers to alive."""
    header = np.zeros(python.MOVED + 1, np.int64)
    header[[python.MADE, python.MOVED, python.FUEL]] = np.sum(table[:, 0] > Action.RUN), 1, -1
    table = _gathered(script, table) if len(table) > 4 * FEWEST_GATHERED else table
    registers = np.zeros(script.size, np.int64)
    registers[[*script.constants]] = [*map(id, script.constants.values())]
    registers[REGISTERS] = machine.data(registers)
    header[[python.ROWS, python.REGISTERS]] = machine.data(table), machine.data(registers)
    own: tuple[Any, ...] = header, [], table, registers, [*script.constants.values()]
    if program:
        attach(own, program)
    return own


def attach(own: tuple[Any, ...], program: Program) -> None:
    """Have that routine run `program` from now on."""
    header, kept, work = *own[:2], _work_for(program)
    slots = [machine.data(work) + 8 * slot for slot in (0, program.inputs, program.outputs)]
    kept += program, work
    header[python.WORK : python.CONTEXT + 1] = *slots, program.code, machine.data(program.context)


def _work_for(program: Program) -> Any:
    """Long programs share their slots, so that these stay in the cache while variants take turns.

    A call holds Python's lock for as long as it needs them.
    """
    if not program.is_interpreted:
        return machine.aligned(program.size)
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
    is_made = np.isin(holders, filled[(actions > Action.RUN) & (actions <= Action.CALL)])
    is_made |= np.isin(holders, filled[(actions == Action.KEEP) & (phases > 0)])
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


def caller(own: tuple[Any, ...]) -> Callable[..., Any]:
    """A function that gives that routine's result, or `MISS`."""
    return entry.built_in([own], lambda args, keywords: MISS, None, np.zeros(2, np.int64))


def checker(script: Script, rows: list[int]) -> tuple[Callable[..., Any], Any]:
    """The `caller` of rows that only check and read; and the array that gets their numbers."""
    end = Action.RUN, *held(0), 0, 0, Action.RETURN, *held(script.constant(None)), 0, 0
    own, numbers = routine(script, table_of([*rows, *end])), np.zeros(len(script.inputs))
    own[0][python.INPUTS] = machine.data(numbers)
    own[1].append(numbers)
    return caller(own), numbers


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
        self._lock, (self._read, self._numbers) = Lock(), checker(script, script.rows)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        with self._lock:
            return None if self._read(*args, **keywords) is MISS else self._numbers[self._used]
