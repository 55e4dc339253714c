"""Ordering a long tape into steps, each of which applies one instruction many times.

An operation's *level* is the length of the longest way to it. Those of one kind on one level do
not depend on each other, so they make one step, and a vector takes several of them at once. Its
operands must then lie side by side. Where they do not, they are gathered first, once for all uses.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from autograd.compiler.interpreter.instructions import Instruction, relax
from autograd.compiler.plan.columns import DOT, Columns
from autograd.compiler.plan.safety import CONTAGIOUS
from autograd.compiler.plan.steps import is_same_as_python, is_small_power
from autograd.compiler.trace.lines import CODES, OPS, SOURCES, Line, arity
from autograd.compiler.trace.tape import Tape

FEWEST_IN_VECTOR = 5  # fewer are quicker one by one
_HASH = np.random.default_rng(0).integers(2**62, size=16) * 2 + 1


class Schedule:
    """The steps that compute `outputs` from the runs of `inputs`, with vectors of `width` floats.

    ``steps`` has a row for each: the index of one of the ``instructions``, its place in the
    ``stream`` of operands, the slot of its first result, how many it computes, and the terms of a
    dot. The ``slots`` hold in turn: a vector for the faults, the ``constants``, the ``inputs``,
    the results (a range, which is ``checked``), gathered vectors, and the ``outputs``.
    """

    def __init__(
        self, tape: Tape, inputs: Sequence[Line], outputs: Sequence[Line], width: int
    ) -> None:
        self.width = width
        self.instructions: list[Instruction] = []
        self._parts: list[tuple[Any, Any]] = []  # steps, and when each is due
        self._streams: list[Any] = []
        columns = Columns(tape, outputs)
        columns.fold()
        lines = self._link(columns)
        lines, groups = self._group(tape, columns, lines)

        self.constants = np.array([*tape.numbers.values()])
        self.slots, self._homes = width, np.zeros(len(tape), np.int32)
        self._place([*tape.numbers])
        self.inputs = self._place(inputs, aligned=True)
        is_wide = (np.bincount(groups) >= FEWEST_IN_VECTOR)[groups]
        # An input that is not finite shows in any sum or product of it. Others are copied.
        unseen = np.zeros(len(tape), bool)
        unseen[self._sources] = unseen[[*outputs]] = True
        unseen[self._sources[columns.having(*CONTAGIOUS).repeat(self._counts)]] = False
        first = self._place([], aligned=True)
        self._copy(self._homes[unseen & columns.having("input")])
        self._place(lines[~is_wide])
        self.gap = self.slots  # zeros from here on leave no slot unwritten
        lanes = _lanes(lines[is_wide], groups[is_wide], width)
        self._place(lanes.ravel(), aligned=True)
        self.checked = range(first, self.slots)

        singles = lines[~is_wide]
        self._add(singles, self._homes[self._sources[self._edges(singles)]], 1)
        if len(lanes):
            self._add_vectors(lanes)
        self.outputs = self._copy(self._homes[[*outputs]])
        steps, due = map(np.concatenate, zip(*self._parts))
        self.steps = steps[due.argsort(kind="stable")].astype(np.int32)
        self.stream = np.concatenate(self._streams).astype(np.int32)
        for name in [name for name in vars(self) if name.startswith("_")]:
            delattr(self, name)  # the program lives long, and these are large

    def _link(self, columns: Columns) -> Any:
        """List the operands of the lines that compute something, and give those lines."""
        lines = np.flatnonzero(columns.alive & ~columns.having(*SOURCES))
        fixed = np.zeros(len(columns.codes), np.intp)
        fixed[lines] = np.array([*map(arity, [*CODES])])[columns.codes[lines]]
        self._counts = fixed + 2 * columns.counts
        self._firsts = self._counts.cumsum() - self._counts
        self._sources = np.empty(self._counts.sum(), np.int32)
        is_factor = np.ones(len(self._sources), bool)
        for index in range(3):
            places = self._firsts[has := np.flatnonzero(fixed > index)] + index
            self._sources[places], is_factor[places] = columns.operands[has, index], False
        self._sources[is_factor] = columns.factors.ravel()
        return lines

    def _edges(self, lines: Any) -> Any:
        """Where the operands of `lines` are listed."""
        counts = self._counts[lines]
        return (self._firsts[lines] - counts.cumsum() + counts).repeat(counts) + np.arange(
            counts.sum()
        )

    def _group(self, tape: Tape, columns: Columns, lines: Any) -> tuple[Any, Any]:
        """`lines` by level and by kind, and a number for each that is the same within a group."""
        size = len(tape)
        targets = np.arange(size, dtype=np.int32).repeat(self._counts)
        self._levels = np.zeros(size, np.int64)
        relax(self._levels, self._sources, targets, 1)

        halves = np.zeros(size, np.int64)  # twice a small exponent
        for line, number in tape.numbers.items():
            if is_small_power(number):
                halves[line] = 2 * number
        halves = halves[columns.operands[:, 1]] * columns.having("power")
        exact = _close_calls(tape, columns, is_polynomial=(halves > 0) & (halves % 2 == 0))
        relax(exact, targets[::-1], self._sources[::-1], 0)
        exact[np.array([*map(is_same_as_python, [*CODES])])[columns.codes]] = 0
        halves[exact == 1] = 0
        self._kinds = (columns.codes.astype(np.int64) << 8) + (exact << 7) + halves + 64
        keys = (self._levels << 40 | self._kinds << 24 | self._counts)[lines]
        order = keys.argsort(kind="stable")
        return lines[order], _starts(keys[order]).cumsum()

    def _place(self, lines: Any, aligned: bool = False) -> int:
        """Give `lines` the next slots. A line that is repeated lives in the first that it gets."""
        start = self.slots + (-self.slots % self.width if aligned else 0)
        self.slots = start + len(lines)
        self._homes[np.asarray(lines, np.intp)[::-1]] = np.arange(start, self.slots)[::-1]
        return start

    def _add(self, lines: Any, stream: Any, width: int, scales: Any = False) -> None:
        """Steps for `lines`, which are the first lanes of vectors of `width`."""
        levels, counts = self._levels[lines], self._counts[lines]
        kinds = self._kinds[lines] * 2 + scales
        starts = np.flatnonzero(_starts(levels) | _starts(kinds) | _starts(counts))
        found, indices = np.unique(kinds[starts], return_inverse=True)
        self._add_steps(
            [_instruction(kind, width) for kind in found.tolist()],
            stream,
            2 * levels[starts] + 1,
            indices,
            (counts.cumsum() - counts)[starts],
            self._homes[lines[starts]],
            np.diff(starts, append=len(lines)),
            counts[starts] // 2,
        )

    def _add_steps(
        self, instructions: list[Instruction], stream: Any, due: Any, *fields: Any
    ) -> None:
        steps = np.column_stack(np.broadcast_arrays(*fields))
        steps[:, :2] += len(self.instructions), sum(map(len, self._streams))
        self._parts.append((steps, due))
        self.instructions += instructions
        self._streams.append(stream)

    def _add_vectors(self, lanes: Any) -> None:
        width, lines = self.width, lanes[:, 0]
        counts = self._counts[lines]
        owners = np.arange(len(lines)).repeat(counts)
        ranks = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
        # For each operand of each vector, the slots of its lanes
        slots = self._homes[self._sources][self._firsts[lanes][owners] + ranks[:, None]]
        is_even = (slots == slots[:, :1]).all(axis=1)

        # A dot reads a factor that is the same in all lanes straight from its slot, if all its
        # products have one. It must be the second.
        is_dot = self._kinds[lines] >> 8 == DOT
        lefts = np.flatnonzero(is_dot[owners] & (ranks % 2 == 1))
        turned = lefts[is_even[lefts]]
        for array in slots, is_even:
            array[turned], array[turned + 1] = array[turned + 1], array[turned]
        scales = is_dot.copy()
        scales[owners[lefts[~is_even[lefts + 1]]]] = False
        is_ready = (slots == slots[:, :1] + np.arange(width, dtype=np.int32)).all(axis=1)
        is_ready[lefts[scales[owners[lefts]]] + 1] = True

        stream, levels = slots[:, 0].copy(), self._levels[lines][owners]
        for op, chosen in ("spread", is_even & ~is_ready), ("gather", ~is_even & ~is_ready):
            stream[chosen] = self._fill(op, slots[chosen], levels[chosen])
        self._add(lines, stream, width, scales)

    def _fill(self, op: str, slots: Any, levels: Any) -> Any:
        """Steps that make a vector of each row of `slots` before its level; and where those are."""
        slots = slots[:, :1] if op == "spread" else slots
        hashes = slots @ _HASH[: slots.shape[1]]
        _, firsts, same = np.unique(hashes, return_index=True, return_inverse=True)
        firsts = firsts[same]
        clashes = np.flatnonzero((slots != slots[firsts]).any(axis=1))
        firsts[clashes] = clashes
        is_new = firsts == np.arange(len(firsts))
        homes = self.slots + self.width * (is_new.cumsum() - 1)
        slots, levels = slots[is_new], levels[is_new]
        starts = np.flatnonzero(_starts(levels))
        fields = starts * slots.shape[1], self.slots + starts * self.width
        counts = np.diff(starts, append=len(levels))
        instructions = [Instruction(op, self.width)] * bool(len(slots))
        self._add_steps(instructions, slots.ravel(), 2 * levels[starts], 0, *fields, counts, 0)
        self.slots += self.width * len(slots)
        return homes[firsts]

    def _copy(self, slots: Any) -> int:
        """A last step, which copies `slots` to the next free ones. It gives the first of those."""
        start, due = self._place([], aligned=True), np.array([2**62])
        self.slots += len(slots) + -len(slots) % self.width
        if len(slots):
            padded = np.pad(slots, (0, -len(slots) % self.width), "edge")
            instruction, count = Instruction("gather", self.width), len(padded) // self.width
            self._add_steps([instruction], padded, due, 0, 0, start, count, 0)
        return start


def _close_calls(tape: Tape, columns: Columns, is_polynomial: Any) -> Any:
    """1 for the lines that the quicker forms of exp and its kin must not tip: each comparison and
    jump, and each difference that goes straight to the end of a domain."""
    has_end = columns.having(*[name for name, op in OPS.items() if op.edge or op.ends])
    marks = np.zeros(len(tape), np.int64)
    marks[columns.operands[has_end & ~is_polynomial, 0]] = 1
    marks[columns.operands[columns.having("divide"), 1]] = 1
    marks &= columns.having("subtract")
    marks |= columns.having(*[name for name, op in OPS.items() if op.jump])
    marks[[*tape.inner]] = 0
    return marks


def _starts(keys: Any) -> Any:
    """For each key, whether it differs from the one before."""
    return np.diff(keys, prepend=-1) != 0


def _lanes(lines: Any, groups: Any, width: int) -> Any:
    """A row of lines for each vector. The last line of a group is repeated to fill its vector."""
    starts = np.flatnonzero(_starts(groups))
    repeats = np.ones(len(lines), np.intp)
    sizes = np.diff(starts, append=len(lines))
    repeats[starts + sizes - 1] += -sizes % width
    return lines.repeat(repeats).reshape(-1, width)


def _instruction(kind: int, width: int) -> Instruction:
    kind, scales = divmod(kind, 2)
    op = "scale" if scales else [*CODES][kind >> 8]
    return Instruction(op, width, bool(kind & 128), (kind % 128 - 64) / 2)
