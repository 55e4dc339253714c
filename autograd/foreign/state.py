"""What the user's code could change, as it was at one moment: to see an effect, and to undo it."""

import sys
from collections import deque
from collections.abc import Callable, Sized
from functools import partial
from threading import get_ident
from traceback import walk_stack
from types import ModuleType
from typing import Any

from autograd.engine import Value
from autograd.errors import in_a_library, is_installed, is_ours
from autograd.foreign.rebinding import Place

PLAIN = {float, int, bool, str, bytes, complex, type(None)}
MOST_COPIED = 10_000  # items of one container or array


class State:
    """`slots` has what stood in each variable, attribute or item that was met, by address."""

    def __init__(self) -> None:
        self.slots: dict[Any, tuple[Any, Any, Any]] = {}
        # For each object by id: itself, something that changes when it does, and how to reset it.
        self._insides: dict[int, tuple[Any, Any, Callable[[], Any] | None]] = {}
        self._theirs: set[int] = set()  # a library's parts may mirror what no reset would reach

    def note_slot(self, holder: Any, key: Any, thing: Any) -> None:
        self.slots[id(holder), key] = holder, key, thing
        is_module = type(holder) is dict and "__spec__" in holder
        if id(holder) in self._theirs or (is_module and in_a_library(holder.get("__file__") or "")):
            self._theirs |= {id(holder), id(thing)}

    def note_attributes(self, thing: Any, attributes: dict[str, Any]) -> None:
        self.note_container(attributes, False)
        code = getattr(type(thing).__init__, "__code__", None)
        if id(thing) in self._theirs or (code and is_installed(code)):
            self._theirs.add(id(attributes))

    def note_container(self, items: Any, is_data: bool) -> None:
        is_small = len(items) <= MOST_COPIED
        is_usual = type(items).__module__ in ("builtins", "collections") and hasattr(items, "clear")
        # A set that is filled again may give its items in another order.
        copy = items.copy() if is_small and is_usual and not isinstance(items, set) else None
        reset = None if copy is None else partial(_refill, items, copy)
        self._insides[id(items)] = items, (len(items), is_data and items[-MOST_COPIED:]), reset

    def note_object(self, thing: Any) -> None:
        """What changes in it, besides its attributes."""
        kind, mark, reset = type(thing), None, None
        if issubclass(kind, Value):
            mark = [_mark(thing.data), _mark(thing.grad)]
        elif kind.__module__.startswith("numpy"):
            if bits := getattr(thing, "bit_generator", getattr(thing, "_bit_generator", None)):
                mark, reset = [repr(bits.state)], partial(setattr, bits, "state", bits.state)
            elif kind.__name__ == "ndarray":
                mark = [hash(thing.flat[:MOST_COPIED].tobytes())]
        elif hasattr(kind, "getrandbits") and kind.__name__ != "SystemRandom":
            mark, reset = thing.getstate(), partial(thing.setstate, thing.getstate())
        elif hasattr(kind, "__next__"):
            mark = [object()]  # an iterator or a file does not tell
        self._insides[id(thing)] = thing, mark, reset

    def changes(self, now: "State") -> list[Callable[[], Any] | None]:
        """For each difference, what would undo it, or None if nothing can."""
        found: dict[Any, Any] = {}
        for at, (thing, mark, reset) in self._insides.items():
            if at in now._insides and now._insides[at][1] != mark:
                found[at] = None if at in self._theirs and isinstance(thing, Sized) else reset
        for address, (holder, key, old) in self.slots.items():
            new = now.slots[address][2] if address in now.slots else old
            if _mark(new) == _mark(old) or type(new) is ModuleType:  # an import is no effect
                continue
            if id(holder) in self._theirs:
                found[address] = None
            elif isinstance(holder, (dict, list, deque)) and id(holder) in self._insides:
                found[id(holder)] = self._insides[id(holder)][2]
            else:
                found[address] = partial(Place(holder, key, old, new).swap, new, old)
        return list(found.values())


def undo(changes: list[Any]) -> bool:
    """Tell whether that can be done: another thread of the user's may have made some of them."""
    stacks = [walk_stack(top) for who, top in sys._current_frames().items() if who != get_ident()]
    running = [frame.f_code for stack in stacks for frame, _ in stack]
    if None in changes or not all(is_installed(code) or is_ours(code) for code in running):
        return False
    for reset in changes:
        reset()
    return True


def _mark(thing: Any) -> Any:
    return [thing] if type(thing) in PLAIN else id(thing)  # in a list, a NaN equals itself


def _refill(items: Any, copy: Any) -> None:
    items.clear()
    (getattr(items, "extend", None) or items.update)(copy)
