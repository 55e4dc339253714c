"""Tracing a model on one row, for code that runs on many; and keeping that for models like it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd import Value
from autograd.compiler import BadExample, Disproved, Line, Mirror, Proof, Reader, Tape, machine
from autograd.structure import flatten
from nn.data import Table

CASES_IN_PROOF = 4
MOST_KEPT = 200_000  # numbers; a larger model's plan would hold on to too much memory

kept: deque[tuple[Any, RowTrace]] = deque(maxlen=8)


class RowTrace:
    """``function(*state, a row of each table)``. What it reads besides the rows is shared by all.

    ``reader(*state)`` gives those numbers afresh, or None if the trace does not hold for them.
    Until its proof, ``unproved`` has all that it reached.
    """

    reader: Reader
    unproved: list[Any] | None
    fault: Exception | None = None  # how it failed its proof

    def __init__(self, whole_numbers: dict[Any, Any]) -> None:
        self.tape = Tape(rows=True)
        self.mirror = Mirror(self.tape, "shared", whole_numbers)
        self.mirror.source_of_grads = "input"  # so they take no room, and a plan cannot read them
        self.draws = self.mirror.draws
        self.rows: list[list[Line]] = []

    def call(self, function: Callable[..., Any], state: Any, tables: Sequence[Table]) -> Any:
        own, rows = self.mirror.arguments(state, {})[0], []
        for table in tables:
            numbers, rebuild = flatten(table.row(0))
            rows.append(rebuild(symbols := self.tape.symbols("input", map(_exact, numbers))))
            self.rows.append(self.tape.lines_of(symbols))
        return function(*own, *rows)

    def finish(self, outputs: list[Line]) -> bool:
        """Tell whether a plan can stand for it: it writes nothing, and reads no ``grad``."""
        mirror = vars(self).pop("mirror")
        grads = {x.line for x in mirror.values.grads if hasattr(x, "line")}
        is_plain = not (mirror.changes() or self.tape.read([*grads], outputs).any())
        self.reader, self.unproved = Reader(mirror, outputs), mirror.reached()
        return is_plain

    def prove(self, foretold: Any, on_engine: Callable[[], Any]) -> bool:
        """Did it foretell the numbers that the engine gives, and does that change nothing else?"""
        proof = Proof(x for x in self.unproved or () if not isinstance(x, Value))
        real = on_engine()
        try:
            proof.check(np.array(foretold, float), np.array(real, float))
        except BadExample:
            return False
        except Disproved as error:
            self.fault = error
        self.unproved = None
        return self.fault is None

    def suits(self, arrays: Sequence[Any]) -> bool:
        """Where the first row's ints were used as ints, are all the rows' numbers whole?"""
        whole = self.tape.whole_uses
        parts = (x[:, [line in whole for line in lines]] for x, lines in zip(arrays, self.rows))
        return all(np.all((part % 1 == 0) & (abs(part) < 2**53)) for part in parts)


def _exact(number: Any) -> Any:
    return int(number) if isinstance(number, int) else number


def key_of(tables: Sequence[Table], *rest: Any) -> Any:
    forms = [(table.shape[1:], *map(type, flatten(table.row(0))[0])) for table in tables]
    return forms, machine.target, *rest


def find(key: Any, state: Any) -> tuple[Any, Any]:
    """A kept trace that holds for `state`, and what it reads there; or None twice."""
    for other, trace in [*kept]:
        if other == key and (numbers := trace.reader(*state)) is not None:
            return trace, numbers
    return None, None


def keep(key: Any, trace: RowTrace) -> None:
    if len(trace.reader.lines) <= MOST_KEPT:
        kept.appendleft((key, trace))


def drop(trace: RowTrace) -> None:
    for entry in [*kept]:
        if entry[1] is trace:
            kept.remove(entry)
