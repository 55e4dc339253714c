"""`take` on a traced index: each number is a dot of its column of the table with a one-hot row.

So it is a dense layer like any other, and the engine finds its gradient.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import partial
from operator import attrgetter, is_
from typing import Any

import numpy as np

from autograd import ops, structure
from autograd.compiler.trace.lines import CannotCompile, Lines, recording
from autograd.compiler.trace.symbols import (
    BOOLEANS,
    Symbol,
    as_float,
    is_condition,
    kind_of,
    symbol,
)
from autograd.engine import Value
from autograd.operation import is_finite, is_number
from autograd.storage.node import Node

_COPY = (
    "Compiled, what take() gives is a copy. To change it or its original while it is in use, or to "
    "read its grad, write a plain subscript."
)
_data = attrgetter("data")


def take(items: Any, index: Symbol) -> Any:
    if (lazy := getattr(items, "take_lazily", None)) and (x := lazy(index)) is not NotImplemented:
        return x
    if not isinstance(items, list | tuple | np.ndarray) or not _are_alike(rows := [*items]):
        return structure.take(items, index.pin())
    place, tape = index._real(), index.tape
    place = ops.where(place < 0, place + len(rows), place)
    tests = [place == position for position in range(len(rows))]
    if not any(test.number for test in tests):
        tape.spoiled = True
    hot = [*map(as_float, tests)]
    (ops.total(hot) == 0)._rarely()  # out of range, or not whole: an eager call says which
    return _choose(tape, rows, hot)


def _are_alike(items: Sequence[Any]) -> bool:
    """Can one trace stand for any of them?"""
    if not items or is_number(items[0]):
        kinds = {Value if isinstance(x, Value) else is_number(x) and kind_of(x) for x in items}
        return len(kinds) == 1 or (kinds.isdisjoint({False, *BOOLEANS}) and len(kinds) > 1)
    for kind in list, tuple, np.ndarray:
        if all(isinstance(item, kind) and len(item) == len(items[0]) for item in items):
            return not hasattr(items[0], "_fields") and all(map(_are_alike, zip(*items)))
    return False


def _choose(tape: Lines, items: Sequence[Any], hot: list[Any]) -> Any:
    first = items[0]
    if not is_number(first):
        row = [_choose(tape, column, hot) for column in zip(*items)]
        if isinstance(first, tuple):
            return tuple(row)
        copy = np.array(row, object) if isinstance(first, np.ndarray) else row
        for each in copy, *items:
            tape.promises.append(partial(_refuse_change, tape, each, _held(each)))
        return copy
    if all(map(is_finite, items)):
        chosen = ops.dot(items, hot)
    else:  # 0 times an infinity is no 0
        chosen = ops.total([ops.where(test, x, 0.0) for test, x in zip(hot, items)])
    if isinstance(chosen, Value):
        sources = [x for x in items if isinstance(x, Value)]
        tape.results[id(chosen)] = chosen, sources, [*map(_data, sources)]
        chosen.__class__ = _Taken
        return chosen
    kinds = {*map(kind_of, items)}
    are_whole = all(issubclass(kind, int | np.integer) for kind in kinds)
    kind = kinds.pop() if len(kinds) == 1 else int if are_whole else float
    return (
        (chosen != 0) if is_condition(kind(0)) else symbol(tape, chosen.line, chosen.number, kind)
    )


def _held(row: Any) -> list[Any]:
    if isinstance(row, np.ndarray):
        return [*row.flat] if row.dtype == object else []
    return [*row]


def _refuse_change(tape: Lines, row: Any, before: list[Any]) -> None:
    if len(now := _held(row)) != len(before) or not all(map(is_, now, before)):
        tape.refuse(CannotCompile(_COPY))


def _guarded(name: str, may_read: bool) -> property:
    slot = getattr(Value, name)

    def check(node: Value) -> None:
        if not sys._getframe(2).f_globals.get("__name__", "").startswith("autograd."):
            tape = getattr(vars(Node)["data"].__get__(node), "tape", None)
            if tape is recording.get():
                tape.refuse(CannotCompile(_COPY))

    def read(node: Value) -> Any:
        if not may_read:
            check(node)
        elif (tape := recording.get()) is not None and (taken := tape.results.get(id(node))):
            _refuse_change(tape, map(_data, taken[1]), taken[2])
        return slot.__get__(node)

    def write(node: Value, number: Any) -> None:
        check(node)
        slot.__set__(node, number)

    return property(read, write)


class _Taken(Value):
    """Eagerly, `take` gives the very Value in the table. This one must not be mistaken for it."""

    __slots__ = ()
    data: Any = _guarded("data", may_read=True)
    grad: Any = _guarded("grad", may_read=False)
