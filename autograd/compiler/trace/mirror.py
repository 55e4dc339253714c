"""A private copy of all that a function reaches, with a symbol in place of each number.

The function is traced on the copy, so nothing real changes and no other thread sees a symbol. As
each thing is copied, the script gains the rows that find it again at a later call: numbers become
inputs, and all else is checked. Containers are checked by their form, not by their identity, so a
call may bring new ones.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from math import isfinite
from typing import Any

import numpy as np

from autograd.compiler.trace import arrays, draws, trust
from autograd.compiler.trace.classes import Classes, has_slots
from autograd.compiler.trace.functions import Functions, is_method
from autograd.compiler.trace.kinds import EXACT
from autograd.compiler.trace.layouts import TUPLE_ITEMS
from autograd.compiler.trace.lines import refuse
from autograd.compiler.trace.script import (
    ARGS,
    FIELD,
    KEYWORDS,
    REGISTERS,
    Action,
    Place,
    Register,
    Script,
    held,
)
from autograd.compiler.trace.stand_ins import Change, Dict, Entries, List, is_plain
from autograd.compiler.trace.symbols import Symbol
from autograd.compiler.trace.tape import Tape
from autograd.compiler.trace.uncopied import Uncopied
from autograd.compiler.trace.values import Values
from autograd.context import Scope, current_scope
from autograd.engine import Value

LONG = 256  # items; a tuple that has a name and more plain items than this is a constant
CHANGING = object()  # in `Mirror.whole_numbers`: this one has been seen to change


class Mirror:
    """`source` is "input" or "shared", for the symbols that it makes.

    An int with a name, such as a size, is a constant until it is seen to change. `whole_numbers`
    remembers those from trace to trace, by the path that leads to each.
    """

    def __init__(self, tape: Tape, source: str, whole_numbers: dict[Any, Any]) -> None:
        self.tape, self.source, self.whole_numbers = tape, source, whole_numbers
        self.script, self.draws = Script(), draws.Draws()
        self.registers: dict[int, Register] = {}  # by the id of a stand-in: where the original is
        self.holders: list[Any] = []  # each tells its `changes`
        self.source_of_grads = source
        self.originals: dict[int, Any] = {}  # by the id of a stand-in
        self._copies: dict[int, Any] = {}  # by the id of an original
        self._homes: dict[int, Register] = {}  # the same
        self._alive: list[Any] = []  # so that their ids stay their own
        self._bound: dict[Register, type] = {}  # the objects that a later call may replace
        self.values, self.functions, self.uncopied = Values(self), Functions(self), Uncopied()
        self.classes = Classes(self)

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Afterwards only its script and its draws are of use."""
        with closing(self), self.tape.record(), Scope(is_traced=True), closing(self.uncopied):
            self.uncopied.meet(Value)
            yield

    def arguments(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, Any]:
        """Stand-ins for what the script's function is called with."""
        copies = self._items(ARGS, args, "args", False)
        (named := Entries(self, keywords, KEYWORDS, "keywords", {})).load_all(named=False)
        return copies, dict(named.store)

    def pinned(self, x: Any) -> Any:
        """The stand-in for this very object, at each call."""
        return self.adopt(held(self.script.constant(x)), x, id(x), True)

    def adopt(self, place: Place, x: Any, path: Any, named: bool = False) -> Any:
        """The stand-in for `x`, which is at `place`."""
        kind, script = type(x), self.script
        if kind is float or kind is np.float64:
            if isfinite(x):
                return self._number(Action.FLOAT, place, x)
        elif kind is int:
            if abs(x) < EXACT and (not named or self._changes(path, x)):
                return self._number(Action.NUMBER, place, x)
        elif (known := self._copies.get(id(x))) is not None:
            if place != held(register := self._homes[id(x)]):
                script.add(Action.SAME, place, register)
            return known
        elif issubclass(kind, np.integer | np.floating | np.bool_):
            return self._number(Action.NUMBER, place, x)
        if kind in trust.EQUATABLE or (named and kind is tuple and len(x) > LONG and is_plain(x)):
            script.add(Action.EQUAL, place, script.constant(x))
            return x
        if issubclass(kind, tuple) and (kind is tuple or hasattr(kind, "_fields")):
            return self._tuple(self.bind(place, x), x, path, named)
        if kind in (list, dict):
            register = self.bind(place, x)
            return self.keep(x, (List if kind is list else Dict)(self, x, register, path), register)
        if kind is np.ndarray and x.dtype.kind in "biufO":
            register = self.bind(place, x)
            return self.keep(x, arrays.Elements(self, x, register).stand_in, register)
        if kind in (set, frozenset):
            return self._set(place, x)
        if not trust.is_unchanging(x) and self.classes.can_follow(kind) and not has_slots(kind):
            return self.classes.instance(self.bind(place, x), x, path)
        if place != held(register := script.constant(x)):
            script.add(Action.EQUAL if is_method(x) else Action.SAME, place, register)
        if not trust.is_unchanging(x):
            return self.keep(x, self.functions.copy(x, register), register)
        self.uncopied.meet(x)
        return x

    def bind(self, place: Place, x: Any) -> Register:
        if place[:2] == (FIELD, REGISTERS):
            register = place[2]
        else:
            register = self.script.fill(Action.BIND, place, self.script.constant(type(x)))
        if not isinstance(x, tuple):
            self._bound[register] = type(x)
        return register

    def keep(self, x: Any, stand_in: Any, register: Register) -> Any:
        self._copies[id(x)], self._homes[id(x)] = stand_in, register
        self._alive.append(x)
        self.registers[id(stand_in)], self.originals[id(stand_in)] = register, x
        return stand_in

    def keep_all(self, values: list[Value], stand_ins: list[Value], registers: list[int]) -> None:
        """`bind` and `keep`, for many."""
        ids, own_ids = [*map(id, values)], [*map(id, stand_ins)]
        self._copies.update(zip(ids, stand_ins))
        self._homes.update(zip(ids, registers))
        self.registers.update(zip(own_ids, registers))
        self.originals.update(zip(own_ids, values))
        self._bound.update(dict.fromkeys(registers, Value))

    def adopt_values(self, holder: Register, first: int, items: list[Any]) -> list[Any] | None:
        """`adopt` for a list's items from `first` on, if they are Values: all new, or all known."""
        if {*map(type, items)} != {Value}:
            return None
        if self._copies.keys().isdisjoint(ids := [*map(id, items)]):
            return self.values.leaves(holder, first, items) if len({*ids}) == len(ids) else None
        if not all(map(self._copies.__contains__, ids)):
            return None
        self.script.add_items(
            Action.SAME, holder, first, [*map(self._homes.get, ids)], [0] * len(ids)
        )
        return [*map(self._copies.get, ids)]

    def copy_of(self, x: Any) -> Any:
        return self._copies.get(id(x))

    def _number(self, action: Action, place: Place, x: Any) -> Symbol:
        new = self.tape.symbol(self.source, x)
        self.script.read(action, place, self.script.constant(type(x)), new.line)
        return new

    def _changes(self, path: Any, x: int) -> bool:
        if self.whole_numbers.setdefault(path, x) != x:
            self.whole_numbers[path] = CHANGING
        return self.whole_numbers[path] is CHANGING

    def _items(self, register: Register, x: tuple[Any, ...], path: Any, named: bool) -> Any:
        self.script.add(Action.LENGTH, held(register), 0, len(x))
        return tuple(
            self.adopt((FIELD, register, TUPLE_ITEMS + index), item, (path, index), named)
            for index, item in enumerate(x)
        )

    def _tuple(self, register: Register, x: Any, path: Any, named: bool) -> Any:
        """Unlike a list, it need not be the same tuple wherever it was in the trace."""
        copy = self._items(register, x, path, named)
        if type(x) is not tuple:
            copy = tuple.__new__(self.pinned(type(x)), copy)
        if copy:
            self.registers[id(copy)] = register
            self._alive.append(copy)
        return copy

    def _set(self, place: Place, x: Any) -> Any:
        self.script.add(Action.EQUAL, place, self.script.constant(x.copy()))
        copy = type(x)(item if is_plain(item) else self.pinned(item) for item in x)
        self.tape.promises.append(partial(_refuse_change, copy, copy.copy()))
        return self.keep(x, copy, self.script.fill(Action.KEEP, place))

    # Afterwards

    def changes(self) -> list[Change]:
        """What the function wrote outside itself."""
        return [change for holder in self.holders for change in holder.changes()]

    def reached(self) -> list[Any]:
        """The real things that it copied."""
        owners = [holder.owner for holder in self.holders if isinstance(holder, Entries)]
        return [*self.originals.values(), *owners]

    def finish(self, row: int) -> None:
        """Put in, at `row`, the checks that can be made only when all has been reached."""
        script, constants = self.script, [*self.script.constants.values()]
        later, script.rows[row:] = script.rows[row:], []
        if any(
            type(x) is set or (type(x) is int and x in self.functions.identities) for x in constants
        ):
            for key in self.functions.identities.keys() & self._copies.keys():
                register, original = self._homes[key], self.functions.identities[key]
                script.add(Action.SAME, held(register), script.constant(original))
        # What was two objects in the trace must be two objects in each call.
        counts = Counter(self._bound.values())
        listed = [register for register, kind in self._bound.items() if counts[kind] > 1]
        if listed:
            table = script.constant(np.zeros(2 << len(listed).bit_length(), np.int64))
            script.add(Action.DISTINCT, held(table), script.constant(np.array(listed, np.int64)))
        if self.values.copies:  # under grad, the engine must see each operation on them
            script.add(Action.SAME, held(script.call(current_scope.get)), script.constant(None))
        script.rows += later

    def close(self) -> None:
        """Let go of the real things, which a graph of stand-ins would otherwise keep alive."""
        self.values.forget()
        for kept in self.holders, self.originals, self._copies:
            kept.clear()
        self.functions.identities.clear()
        self._alive.clear()


def _refuse_change(copy: Any, before: Any) -> None:
    if copy != before:
        refuse("It changes a set from outside. Use a dict, or return the item.")
