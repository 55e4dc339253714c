"""Lending names to substitutes for the length of a call, which may overlap with others."""

import os
from collections.abc import Iterable
from threading import RLock
from typing import Any

UNSET = object()  # the original of a global that only hides a builtin

_IN_MODULES = {"__builtins__", "__spec__"}

_lock = RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_lock._at_fork_reinit)  # type: ignore[attr-defined]


class Place:
    """An item of a dict or a list, or an attribute, where `replacement` is to stand."""

    __slots__ = ("address", "bold", "holder", "key", "original", "replacement")

    def __init__(self, holder: Any, key: Any, original: Any, replacement: Any, bold: bool) -> None:
        self.holder, self.key, self.address = holder, key, (id(holder), key)
        self.original, self.replacement, self.bold = original, replacement, bold

    @property
    def is_shared(self) -> bool:
        """Is it in a module or a class?"""
        holder = self.holder
        return isinstance(holder, type) or (
            type(holder) is dict and bool(_IN_MODULES & holder.keys())
        )

    def swap(self, old: Any, new: Any) -> bool:
        """Put `new` there, unless somebody has put something other than `old` there since."""
        holder, key = self.holder, self.key
        if isinstance(holder, dict):
            if holder.get(key, UNSET) is not old:
                return False
            if new is UNSET:
                del holder[key]
            else:
                holder[key] = new
        elif isinstance(holder, list):
            if key >= len(holder) or holder[key] is not old:
                return False
            holder[key] = new
        elif (vars(holder).get(key) if isinstance(holder, type) else getattr(holder, key)) is old:
            setattr(holder, key, new)
        else:
            return False
        return True


_loans: dict[tuple[int, Any], list[Any]] = {}  # by address: the Place in force, and who needs it


def original_at(holder: Any, key: Any, found: Any) -> Any:
    """What stands there when no call is running, given what was `found` there just now."""
    loan = _loans.get((id(holder), key))
    return loan[0].original if loan and found is loan[0].replacement else found


def lend(places: Iterable[Place], taken: list[Place]) -> None:
    """Rebind the `places`. Each is listed in `taken`, so that an interruption loses none."""
    with _lock:
        for place in places:
            taken.append(place)
            if (loan := _loans.get(place.address)) is None:
                _loans[place.address] = [place, 1]
                place.swap(place.original, place.replacement)
            else:
                loan[1] += 1
                if place.bold > loan[0].bold and place.swap(loan[0].replacement, place.replacement):
                    loan[0] = place


def give_back(taken: list[Place]) -> None:
    with _lock:
        for place in taken:
            if loan := _loans.get(place.address):
                loan[1] -= 1
                if not loan[1]:
                    loan[0].swap(loan[0].replacement, loan[0].original)
                    del _loans[place.address]
