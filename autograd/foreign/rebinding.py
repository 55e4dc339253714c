"""Lending names to substitutes for the length of a call, which may overlap with others."""

import os
from threading import RLock
from typing import Any

UNSET = object()  # the original of a global that only hides a builtin

lending = RLock()  # held while names are lent, given back or searched
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lending._at_fork_reinit)  # type: ignore[attr-defined]


class Place:
    """An item of a dict or a list, or an attribute, where `replacement` is to stand."""

    __slots__ = ("address", "holder", "key", "original", "replacement")

    def __init__(self, holder: Any, key: Any, original: Any, replacement: Any) -> None:
        self.holder, self.key, self.address = holder, key, (id(holder), key)
        self.original, self.replacement = original, replacement

    def swap(self, old: Any, new: Any) -> None:
        """Put `new` there, unless somebody has put something other than `old` there since."""
        holder, key = self.holder, self.key
        if isinstance(holder, dict):
            if holder.get(key, UNSET) is old:
                if new is UNSET:
                    del holder[key]
                else:
                    holder[key] = new
        elif isinstance(holder, list):
            if key < len(holder) and holder[key] is old:
                holder[key] = new
        elif isinstance(holder, type):
            if vars(holder).get(key) is old:
                type.__setattr__(holder, key, new)
        elif getattr(holder, key, UNSET) is old:
            object.__setattr__(holder, key, new)  # which a frozen dataclass allows


_lent: dict[Any, Place] = {}  # by address
_loans: dict[int, list[Place]] = {}  # by id


def original_at(holder: Any, key: Any, found: Any) -> Any:
    """What stands there when no call is running, given what was `found` there just now."""
    place = _lent and _lent.get((id(holder), key))
    return place.original if place and found is place.replacement else found


def lend(loan: list[Place]) -> None:
    if loan:
        with lending:
            _loans[id(loan)] = loan
            for place in loan:
                if _lent.setdefault(place.address, place) is place:
                    place.swap(place.original, place.replacement)


def give_back(loan: list[Place]) -> None:
    """This may be called again, or after a `lend` that was cut short, as by Ctrl-C."""
    if loan:
        with lending:
            _loans.pop(id(loan), None)
            wanted = {place.address for other in _loans.values() for place in other}
            for place in [place for address, place in _lent.items() if address not in wanted]:
                place.swap(place.replacement, place.original)
                del _lent[place.address]
