"""Stand-ins for NumPy's arrays from outside."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from autograd.compiler.trace.dtypes import array_of
from autograd.compiler.trace.layouts import BASE, DATA, DTYPE
from autograd.compiler.trace.lines import refuse
from autograd.compiler.trace.script import FIELD, ITEM, Action, Register, held
from autograd.compiler.trace.stand_ins import Change

MOST_READ = 2**18  # numbers
_ALIGNED, _WRITEABLE = 0x100, 0x400
_TOO_LARGE = (
    "It reads an array of {:,} numbers. Pass in just the rows that it needs; or if it needs all, "
    "take jit off, since NumPy does that well as it is."
)
_SHARED = "It writes to an array, and also uses a view of it. Use just one."


class Elements:
    """The array `real`, which is in `register`. ``stand_in`` is what the function is given."""

    def __init__(self, mirror: Any, real: Any, register: Register) -> None:
        if real.size > MOST_READ:
            refuse(_TOO_LARGE.format(real.size))
        self.mirror, self.real, self.register = mirror, real, register
        script, flags = mirror.script, real.flags.num & (_ALIGNED | _WRITEABLE)
        layout = np.array([flags, *np.ravel([real.shape, real.strides], "F")], np.int64)
        script.add(Action.LAYOUT, held(register), script.constant(layout), real.ndim)
        script.add(Action.EQUAL, (FIELD, register, DTYPE), script.constant(real.dtype))
        self._holds_floats = real.dtype == float and real.flags.aligned
        self._before, objects = self._read(), np.empty_like(real, object)
        objects[...] = np.fromiter(self._before, object, real.size).reshape(real.shape)
        self.stand_in = array_of(objects)
        self.stand_in.flags.writeable = real.flags.writeable
        mirror.holders.append(self)

    def _read(self) -> list[Any]:
        mirror, script, real = self.mirror, self.mirror.script, self.real
        if not self._holds_floats:
            items = script.call(list, script.call(getattr, self.register, script.constant("flat")))
            return [mirror.adopt((ITEM, items, n), x, None) for n, x in enumerate(real.flat)]
        self._start = script.fill(Action.KEEP, (FIELD, self.register, DATA))
        found: list[Any] = mirror.tape.symbols(mirror.source, real.flat)
        runs = [(0, real.size)] if real.flags.c_contiguous else [(n, 1) for n in self._words()]
        for first, (word, count) in enumerate(runs, len(script.inputs)):
            script.add(Action.FLOATS, (FIELD, self._start, word), count, first)
        script.inputs += [x.line for x in found]
        return found

    def _words(self) -> list[int]:
        """How far from the start each number is."""
        steps = [np.arange(n) * step // 8 for n, step in zip(self.real.shape, self.real.strides)]
        return [*map(int, np.ravel(sum(np.ix_(*steps))))]

    def changes(self) -> Iterator[Change]:
        if self.stand_in.shape != self.real.shape:
            refuse("It changes the shape of an array from outside. Use reshape().")
        now = [*np.asarray(self.stand_in).flat]
        if written := [n for n, x in enumerate(now) if x is not self._before[n]]:
            if not self._holds_floats:
                refuse(
                    f"It writes to an array of {self.real.dtype} outside. Use float64, or a list."
                )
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
        for other in (x for x in self.mirror.holders if type(x) is Elements and x is not self):
            if other.real is owner or other.real.base is owner:
                refuse(_SHARED)
            script.add(Action.OTHER, held(other.register), register)
            script.add(Action.OTHER, (FIELD, other.register, BASE), register)
