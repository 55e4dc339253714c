"""`take` on a traced index: each number is a dot of its column of the table with a one-hot row.

So it is a dense layer like any other, and the engine finds its gradient.
"""

import sys
from collections.abc import Sequence
from functools import partial
from operator import attrgetter, is_
from typing import Any

import numpy as np

from autograd import ops, structure
from autograd.compiler.trace.dtypes import array_of
from autograd.compiler.trace.lines import recording, refuse
from autograd.compiler.trace.mixed import can_choose, chosen
from autograd.compiler.trace.symbols import Symbol, as_float
from autograd.engine import Value
from autograd.operation import is_finite, is_number
from autograd.storage.node import holds, leave_to_counts

PICK_OUTSIDE = (
    "Pick the item outside the function, and pass in its numbers. Or use take() on a short table "
    "of numbers or of autograd's Values."
)
_COPY = (
    "Compiled, what take() gives is a copy. To change it or its original while it is in use, or to "
    "read its grad, write a plain subscript."
)
_data = attrgetter("data")


def take(items: Any, index: Any) -> Any:
    if not isinstance(index, Symbol):
        return structure.take(items, index)
    if not isinstance(items, list | tuple | np.ndarray) or not are_alike(rows := [*items]):
        return structure.take(items, index.pin(PICK_OUTSIDE))
    place, tape = index._real(), index.tape
    place = ops.where(place < 0, place + len(rows), place)
    tests = [place == position for position in range(len(rows))]
    if not any(test.number for test in tests):
        tape.spoiled = True
    hot = [*map(as_float, tests)]
    (ops.total(hot) == 0)._rarely()  # out of range, or not whole: an eager call says which
    return _choose(tape, rows, hot)


def are_alike(items: Sequence[Any]) -> bool:
    """Can one trace stand for any of them?"""
    if items and all(map(is_number, items)):
        values = sum(isinstance(x, Value) for x in items)
        return values == len(items) or (not values and can_choose(items))
    for kind in list, tuple, np.ndarray:
        if items and all(isinstance(item, kind) and len(item) == len(items[0]) for item in items):
            return not hasattr(items[0], "_fields") and all(map(are_alike, zip(*items)))
    return False


def _choose(tape: Any, items: Sequence[Any], hot: list[Any]) -> Any:
    first = items[0]
    if not is_number(first):
        row = [_choose(tape, column, hot) for column in zip(*items)]
        if isinstance(first, tuple):
            return tuple(row)
        copy = array_of(np.array(row, object)) if isinstance(first, np.ndarray) else row
        for each in copy, *items:
            tape.promises.append(partial(_refuse_change, each, _held(each)))
        return copy
    if all(map(is_finite, items)):
        number = ops.dot(items, hot)
    else:  # 0 times an infinity is no 0
        number = ops.total([ops.where(test, x, 0.0) for test, x in zip(hot, items)])
    if not isinstance(number, Value):
        return chosen(number, items, lambda rungs: ops.dot(rungs, hot))
    tape.results[id(number)] = number, items, [*map(_data, items)]
    number.__class__ = _Taken
    leave_to_counts(number)  # its class leads nowhere, but its items may
    holds(number, items)
    return number


def _held(row: Any) -> list[Any]:
    if isinstance(row, np.ndarray):
        return [*row.flat] if row.dtype == object else []
    return [*row]


def _refuse_change(row: Any, before: list[Any]) -> None:
    if len(now := _held(row)) != len(before) or not all(map(is_, now, before)):
        refuse(_COPY)


def _guarded(name: str) -> property:
    slot = getattr(Value, name)

    def check(node: Value, may_use: bool) -> None:
        if (tape := recording.get()) is not None and (taken := tape.results.get(id(node))):
            if may_use:
                _refuse_change(map(_data, taken[1]), taken[2])
            elif not sys._getframe(2).f_globals.get("__name__", "").startswith("autograd."):
                refuse(_COPY)

    def read(node: Value) -> Any:
        check(node, name == "data")
        return slot.__get__(node)

    def write(node: Value, number: Any) -> None:
        check(node, False)
        slot.__set__(node, number)

    return property(read, write)


class _Taken(Value):
    """Eagerly, `take` gives the very Value in the table. This one must not be mistaken for it."""

    __slots__ = ()
    data: Any = _guarded("data")
    grad: Any = _guarded("grad")
