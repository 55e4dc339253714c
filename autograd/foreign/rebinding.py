"""Lending names to substitutes for the length of a call, which may overlap with others."""

import os
from collections import deque
from threading import RLock
from typing import Any

UNSET = object()  # the original of a global that only hides a builtin

lending = RLock()  # held while names are lent, given back or searched
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lending._at_fork_reinit)  # type: ignore[attr-defined]


class Place:
    """An item of a dict or a list, or an attribute, where `replacement` is to stand."""

    __slots__ = ("address", "bold", "holder", "key", "original", "replacement")

    def __init__(
        self, holder: Any, key: Any, original: Any, replacement: Any, bold: bool = False
    ) -> None:
        self.holder, self.key, self.address = holder, key, (id(holder), key)
        self.original, self.replacement, self.bold = original, replacement, bold

    @property
    def is_shared(self) -> bool:
        """Is it in a module or a class?"""
        if type(self.holder) is dict:
            return "__builtins__" in self.holder or "__spec__" in self.holder
        return isinstance(self.holder, type)

    def swap(self, old: Any, new: Any) -> None:
        """Put `new` there, unless somebody has put something other than `old` there since."""
        holder, key = self.holder, self.key
        if isinstance(holder, dict):
            if holder.get(key, UNSET) is old:
                if new is UNSET:
                    del holder[key]
                else:
                    holder[key] = new
        elif isinstance(holder, (list, deque)):
            if key < len(holder) and holder[key] is old:
                holder[key] = new
        elif isinstance(holder, type):
            if vars(holder).get(key) is old:
                type.__setattr__(holder, key, new)
        elif getattr(holder, key, UNSET) is old:
            object.__setattr__(holder, key, new)  # which a frozen dataclass allows


Places = dict[tuple[int, Any], Place]  # by address

_loans: dict[object, Places] = {}  # by borrower, the earliest first


def original_at(holder: Any, key: Any, found: Any) -> Any:
    """What stands there when no call is running, given what was `found` there just now."""
    for places in list(_loans.values()) if _loans else ():
        if (place := places.get((id(holder), key))) and found is place.replacement:
            return place.original
    return found


def lend(places: Places, borrower: object) -> None:
    """Rebind the `places`. Where loans overlap, the boldest and then the earliest is in force."""
    with lending:
        _loans[borrower] = places
        for place in places.values():
            place.swap(place.original, place.replacement)
            if place.bold and (rival := _rival(place, borrower)) and not rival.bold:
                place.swap(rival.replacement, place.replacement)


def give_back(borrower: object) -> None:
    """This may be called again, or after a `lend` that was cut short, as by Ctrl-C."""
    with lending:
        if borrower in _loans:
            for place in _loans[borrower].values():
                rival = len(_loans) > 1 and _rival(place, borrower)
                place.swap(place.replacement, rival.replacement if rival else place.original)
            del _loans[borrower]


def _rival(place: Place, borrower: object) -> Place | None:
    """What would be in force there without this borrower."""
    others = [places.get(place.address) for who, places in _loans.items() if who is not borrower]
    rivals = [other for other in others if other and other.original is place.original]
    return max(rivals, key=lambda rival: rival.bold, default=None)
