"""Stand-ins for NumPy's arrays from outside. A large one reads only the parts that are used."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from autograd.compiler.trace import picks
from autograd.compiler.trace.dtypes import TracedArray, array_of
from autograd.compiler.trace.layouts import BASE, DATA, DTYPE
from autograd.compiler.trace.lines import refuse
from autograd.compiler.trace.script import FIELD, ITEM, Action, Register, held
from autograd.compiler.trace.stand_ins import UNREAD, Change

SMALL, MOST_READ = 4096, 2**19  # numbers
_ALIGNED, _WRITEABLE = 0x100, 0x400
_TOO_LARGE = (
    "It computes on a whole array of {:,} numbers, which NumPy does well as it is. Take jit off, "
    "or put it on a function of one row."
)
_SHARED = "It writes to an array, and also uses a view of it. Use just one."


class Elements:
    """The array `real`, which is in `register`. ``stand_in`` is what the function is given."""

    def __init__(self, mirror: Any, real: Any, register: Register) -> None:
        self.mirror, self.real, self.register = mirror, real, register
        script, flags = mirror.script, real.flags.num & (_ALIGNED | _WRITEABLE)
        layout = np.array([flags, *np.ravel([real.shape, real.strides], "F")], np.int64)
        script.add(Action.LAYOUT, held(register), script.constant(layout), real.ndim)
        script.add(Action.EQUAL, (FIELD, register, DTYPE), script.constant(real.dtype))
        self._holds_floats, self._picks = real.dtype == float and real.flags.aligned, 0
        self._before: list[Any] | None = None  # its stand-ins, once all are read
        (one := np.empty((), object))[()] = UNREAD
        unread = np.broadcast_to(one, real.shape)
        unread = np.full_like(real, one, object) if real.size <= MOST_READ else unread
        self.stand_in = unread.view(LazyArray)
        self.stand_in.elements = self
        mirror.holders.append(self)
        mirror.arrays.append(self)
        if real.size <= SMALL and (not real.ndim or len(real) < picks.FEWEST_PICKED):
            self._read()  # now, so that code in C can read it too

    def _read(self) -> None:
        mirror, script, real = self.mirror, self.mirror.script, self.real
        if real.size > MOST_READ:
            refuse(_TOO_LARGE.format(real.size))
        if self._holds_floats:
            self._start = start = script.fill(Action.KEEP, (FIELD, self.register, DATA))
            found = mirror.tape.symbols(mirror.source, real.flat)
            runs = [(0, real.size)] if real.flags.c_contiguous else [(n, 1) for n in self._words()]
            for first, (word, count) in enumerate(runs, len(script.inputs)):
                script.add(Action.FLOATS, (FIELD, start, word), count, first)
            script.inputs += [x.line for x in found]
        else:
            items = script.call(list, script.call(getattr, self.register, script.constant("flat")))
            found = [mirror.adopt((ITEM, items, n), x, None) for n, x in enumerate(real.flat)]
        self._before = found
        np.asarray(self.stand_in)[...] = np.fromiter(found, object, real.size).reshape(real.shape)

    def _words(self) -> list[int]:
        """How far from the start each number is."""
        steps = [np.arange(n) * step // 8 for n, step in zip(self.real.shape, self.real.strides)]
        return [*map(int, np.ravel(sum(np.ix_(*steps))))]

    def opened(self) -> Any:
        """From now on the stand-in is an ordinary array of symbols."""
        if self._before is None:
            self._read()
        del self.stand_in.elements
        self.stand_in.__class__ = TracedArray
        self.stand_in.flags.writeable = self.real.flags.writeable
        return self.stand_in

    def pick(self, index: Any) -> Any:
        """``array[index]`` with nothing else read, or NotImplemented."""
        mirror, real = self.mirror, self.real
        first, *rest = index if type(index) is tuple and index else (index,)
        is_list = isinstance(first, list | np.ndarray) and np.ndim(first) == 1
        if is_list and len(first) and all(type(x) in (int, slice) for x in rest):
            rows = [self.pick((each, *rest)) for each in first]
            if any(row is NotImplemented for row in rows):
                return NotImplemented
            return array_of(np.array([getattr(x, "opened", lambda x=x: x)() for x in rows], object))
        if picks.is_traced(index):
            pays = real.ndim and picks.may_pick(mirror, len(real))
        else:
            pays = real.size > MOST_READ or (
                real.size > SMALL and self._picks < picks.FEWEST_PICKED
            )
        if pays and (item := picks.pick(mirror, real, self.register, index)) is not NotImplemented:
            self._picks += 1
            return item
        return NotImplemented

    def changes(self) -> Iterator[Change]:
        if type(self.stand_in) is LazyArray or self._before is None:
            return
        if self.stand_in.shape != self.real.shape:
            refuse("It changes the shape of an array from outside. Use reshape().")
        now = [*np.asarray(self.stand_in).flat]
        if written := [n for n, x in enumerate(now) if x is not self._before[n]]:
            if not self._holds_floats:
                refuse(
                    f"It writes to an array of {self.real.dtype} outside. Use float64, or a list."
                )
            if self._picks:
                refuse(picks.WRITTEN)
            self._keep_apart()
            words = self._words()
            yield from (((FIELD, self._start, words[n]), self.real, n, now[n]) for n in written)

    def _keep_apart(self) -> None:
        """No other array may have the memory of this one."""
        script, owner, register = self.mirror.script, self.real, self.register
        if owner.base is not None:
            owner, kind = owner.base, script.constant(np.ndarray)
            register = script.fill(Action.BIND, (FIELD, register, BASE), kind)
        if type(owner) is not np.ndarray or owner.base is not None:
            refuse(_SHARED)
        script.add(Action.SAME, (FIELD, register, BASE))
        for other in (other for other in self.mirror.arrays if other is not self):
            if other.real is owner or other.real.base is owner:
                refuse(_SHARED)
            script.add(Action.OTHER, held(other.register), register)
            script.add(Action.OTHER, (FIELD, other.register, BASE), register)


class LazyArray(TracedArray):
    """It has the shape of the array that it stands for, but may not yet hold its numbers."""

    elements: Elements

    def __getattribute__(self, name: str) -> Any:
        if name in ("elements", "shape", "ndim", "size", "__class__") or name in vars(LazyArray):
            return super().__getattribute__(name)
        return getattr(self.opened(), name)

    def opened(self) -> Any:
        return self.elements.opened()

    def pick(self, index: Any) -> Any:
        return self.elements.pick(index)

    def __getitem__(self, index: Any) -> Any:
        return self.opened()[index] if (item := self.pick(index)) is NotImplemented else item

    def __setitem__(self, index: Any, item: Any) -> None:
        self.opened()[index] = item

    def __iter__(self) -> Any:
        return iter(self.opened())
