"""Stand-ins for NumPy's arrays: arrays of symbols. A large one reads only the part that is used."""

from __future__ import annotations

from collections.abc import Iterator
from math import gcd
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from autograd.compiler.trace.script import BYTES, DATA, DTYPE, FIELD, Action, Place, Register, held
from autograd.compiler.trace.stand_ins import (
    FEWEST_PICKED,
    UNREAD,
    Change,
    PickedAndWritten,
    indices_in,
    refuse,
)
from autograd.compiler.trace.symbols import Symbol, Whole, kind_of
from autograd.foreign import number_array

MOST_READ_WHOLE, MOST_IN_PLACE = 4096, 2**20  # numbers
_ALIGNED, _WRITEABLE = 0x100, 0x400


def can_follow(array: Any) -> bool:
    return array.dtype.kind in "biufO"


class Elements:
    """The array `real`, which is in `register`. ``stand_in`` is what the function is given."""

    def __init__(self, mirror: Any, real: Any, register: Register, path: Any) -> None:
        self.mirror, self.real, self.register, self.path = mirror, real, register, path
        script, flags = mirror.script, real.flags.num & (_ALIGNED | _WRITEABLE)
        layout = np.array([flags, *np.ravel([real.shape, real.strides], "F")], np.int64)
        script.add(Action.LAYOUT, held(register), script.constant(layout), real.ndim)
        script.add(Action.EQUAL, (FIELD, register, DTYPE), script.constant(real.dtype))
        self.start = script.fill(Action.KEEP, (FIELD, register, DATA))
        self.lent_a_part = False  # which a later write would not reach
        self._steps = [np.arange(n) * step for n, step in zip(real.shape, real.strides)]
        self._before: Any = None  # its stand-ins, once all are read
        self._whole: Any = None  # the array of those, once the function may have written to it
        mirror.holders.append(self)
        mirror.arrays.append(self)
        if real.dtype != object:
            mirror.owners[self.start] = self
        if real.dtype.kind in "bO" or not real.ndim:
            self.stand_in = self._whole = self._read_all()
            return
        (one := np.empty((), object))[()] = UNREAD
        unread = np.broadcast_to(one, real.shape)
        unread = laid_out(unread.copy(), real) if real.size <= MOST_IN_PLACE else unread
        self.stand_in = unread.view(LazyArray)
        self.stand_in.elements = self
        if real.size <= MOST_READ_WHOLE and len(real) < FEWEST_PICKED:
            self._fill()  # now, so that code in C can read it too

    def _read_all(self) -> Any:
        whole = laid_out(self._read(self.start, self._offsets(...), self.real), self.real)
        self._before, whole.flags.writeable = [*whole.flat], self.real.flags.writeable
        return whole

    def _fill(self) -> None:
        if self._before is None:
            np.asarray(self.stand_in)[...] = self._read_all()

    def whole(self) -> Any:
        """From now on the stand-in is an ordinary array of symbols."""
        if self._whole is None and self.real.size > MOST_IN_PLACE:
            self._whole = self._read_all()
            self.mirror.registers[id(self._whole)] = self.register
        elif self._whole is None:
            self._fill()
            self._whole = self.stand_in
            del self._whole.elements
            self._whole.__class__ = type(array_of([], (0,)))
            self._whole.flags.writeable = self.real.flags.writeable
        return self._whole

    def part(self, index: Any) -> Any:
        first, rest = (index[0], index[1:]) if type(index) is tuple and index else (index, ())
        if (picked := self.picked(first, rest)) is not NotImplemented:
            return picked
        if self._whole is not None or self.real.size <= MOST_READ_WHOLE:
            return self.whole()[index]
        numbers = self.real[index]
        part = self._read(self.start, self._offsets(index), numbers)
        return self._lend(part) if np.may_share_memory(numbers, self.real) else part[()]

    def picked(self, first: Any, rest: tuple[Any, ...] = ()) -> Any:
        """``array[first, *rest]``, where each call has its own `first`: an index, or several."""
        if self._whole is not None or not self.mirror.may_pick(len(self.real)):
            return NotImplemented
        is_simple = all(type(part) in (int, slice) for part in rest)
        if is_simple and (several := indices_in(first, len(self.real))):
            was_lent, rows = self.lent_a_part, [self.picked(index, rest) for index in several]
            if any(row is NotImplemented for row in rows):
                return NotImplemented
            self.lent_a_part, part = was_lent, number_array(np.array(rows, object))
            return self._lend(part) if type(first) is slice else part
        if type(first) is not Whole or issubclass(first.kind, bool | np.bool_):
            return NotImplemented
        if (source := self.mirror.input_for(first)) is None:
            return NotImplemented
        numbers = self.real[int(first.number), *rest]
        start = self.mirror.script.fill(Action.ROW, held(self.register), source)
        return self._lend(self._read(start, self._offsets((0, *rest)), numbers))

    def _lend(self, part: Any) -> Any:
        if not part.ndim:
            return part[()]
        self.lent_a_part, part.flags.writeable = True, False
        return part

    def _offsets(self, index: Any) -> Any:
        """How many bytes from the start each number of ``real[index]`` is."""
        grids = (np.broadcast_to(steps, self.real.shape) for steps in np.ix_(*self._steps))
        return np.asarray(sum(grid[index] for grid in grids), np.int64)

    def _read(self, start: Register, offsets: Any, numbers: Any) -> Any:
        mirror, script, real = self.mirror, self.mirror.script, self.real
        places, numbers = offsets.ravel().tolist(), np.ravel(numbers)
        if real.dtype == object:
            found = [
                mirror.adopt((FIELD, start, place // 8), x, (self.path, place))
                for place, x in zip(places, numbers)
            ]
            return np.fromiter(found, object, len(found)).reshape(offsets.shape)
        found = mirror.tape.symbols(mirror.source, numbers)
        if not self._holds_floats():
            for place, x in zip(places, found):
                script.read(
                    Action.SCALAR, (BYTES, start, place), script.constant(real.dtype), x.line
                )
        elif places and np.all(np.diff(places) == 8):
            script.add(
                Action.FLOATS, (FIELD, start, places[0] // 8), len(found), len(script.inputs)
            )
            script.inputs += [x.line for x in found]
        else:
            for place, x in zip(places, found):
                script.read(Action.FLOATS, (FIELD, start, place // 8), 1, x.line)
        return array_of(found, offsets.shape)

    def view_in(self, x: Any) -> tuple[Any, ...] | None:
        """If `x` is a view of the stand-in, its offset and its strides in the real array."""
        if self._whole is None or not np.may_share_memory(x, self._whole):
            return None
        if x.__array_interface__ == self._whole.__array_interface__:  # as `v += 1` leaves it
            return 0, *self.real.strides
        if not self.real.flags.c_contiguous or self.real.dtype == object:
            refuse("It gives a view of an array from outside. Give a copy().")
        steps = x.ctypes.data - self._whole.ctypes.data, *x.strides
        return tuple(step // x.itemsize * self.real.itemsize for step in steps)

    def _holds_floats(self) -> bool:
        return bool(self.real.dtype == float and self.real.flags.aligned)

    def changes(self) -> Iterator[Change]:
        if self._whole is None:
            return
        if self._whole.shape != self.real.shape:
            refuse("It changes the shape of an array from outside. Use reshape().")
        for offset, before, x in zip(self._offsets(...).flat, self._before, self._whole.flat):
            if (x is not before and self.real.dtype != bool) or (x is not before and x != before):
                yield self._written(int(offset) // 8, x), x

    def _written(self, word: int, x: Any) -> Place:
        if self.real.dtype != object and not (
            self._holds_floats() and isinstance(x, Symbol | float)
        ):
            refuse(f"It writes to an array of {self.real.dtype} outside. Use float64, or a list.")
        if self.lent_a_part and self.real.size <= MOST_READ_WHOLE and self.mirror.picks:
            raise PickedAndWritten
        base = self.real.base
        if self.lent_a_part or not (
            base is None or (type(base) is np.ndarray and base.base is None)
        ):
            refuse("It writes to an array, and also uses a view of it. Use just one.")
        return FIELD, self.start, word


def array_of(numbers: list[Any], shape: tuple[int, ...]) -> Any:
    """Truths are pinned: as objects they would not count, index or negate as NumPy's do."""
    if numbers and all(kind_of(x) in (bool, np.bool_) for x in numbers):
        return np.array([bool(x) for x in numbers]).reshape(shape)
    return number_array(np.fromiter(numbers, object, len(numbers)).reshape(shape))


def laid_out(array: Any, model: Any) -> Any:
    """`array`, lying in memory as `model` does. That decides whether a `ravel` is a view."""
    if model.flags.c_contiguous:
        return array
    unit = gcd(model.itemsize, *model.strides)
    steps = [stride // unit for stride in model.strides]
    reaches = [(size - 1) * step for size, step in zip(model.shape, steps)]
    room = np.empty(1 + sum(map(abs, reaches)), array.dtype)
    start = room[-sum(reach for reach in reaches if reach < 0) :]
    copy = as_strided(start, model.shape, [step * room.itemsize for step in steps])
    copy[...] = array
    return copy.view(type(array))


def in_full(tree: Any) -> Any:
    """The arguments of one of NumPy's functions, with each lazy array read."""
    if type(tree) in (list, tuple):
        return type(tree)(map(in_full, tree))
    if type(tree) is dict:
        return {key: in_full(x) for key, x in tree.items()}
    return tree.elements.whole() if type(tree) is LazyArray else tree


class LazyArray(np.ndarray):
    """It has the shape of the array that it stands for, but may not yet hold its numbers."""

    elements: Elements

    def __getattribute__(self, name: str) -> Any:
        if name in ("elements", "shape", "ndim", "size", "__class__") or name in vars(LazyArray):
            return super().__getattribute__(name)
        return getattr(self.elements.whole(), name)

    def __getitem__(self, index: Any) -> Any:
        return self.elements.part(index)

    def __setitem__(self, index: Any, item: Any) -> None:
        self.elements.whole()[index] = in_full(item)

    def __iter__(self) -> Any:
        return iter(self.elements.whole())

    def take_lazily(self, index: Any) -> Any:
        return self.elements.picked(index)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return getattr(ufunc, method)(*in_full(inputs), **in_full(options))

    def __array_function__(self, function: Any, _: Any, args: Any, keywords: Any) -> Any:
        return function(*in_full(args), **in_full(keywords))
