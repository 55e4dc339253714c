"""The classes that a trace cannot copy, since they are known by identity: Value, enums and errors.

What the user has put on them is used as it is. So it may be only what can be pinned, and its
methods, which see their real globals, may read only that.
"""

from __future__ import annotations

import builtins
import gc
from collections import defaultdict
from collections.abc import Iterable
from enum import Enum
from types import FunctionType
from typing import Any

from autograd import bytecode
from autograd.compiler.trace import trust
from autograd.compiler.trace.script import ENTRY, Action, Script
from autograd.compiler.trace.stand_ins import ABSENT, is_plain, refuse
from autograd.engine import Value
from autograd.operation import is_number

_MAKE_MEMBERS = "__init__", "__new__", "__new_member__", "_new_member_"  # of an enum, only once


class Uncopied:
    """The part of a mirror that deals with them. An attribute matters once some code names it."""

    def __init__(self, script: Script) -> None:
        self._script = script
        self._named: set[str] = set()
        self._unnamed: dict[str, list[tuple[Any, str]]] = defaultdict(list)  # owners and keys
        self._before: dict[int, tuple[Any, dict[str, Any]]] = {}  # by the id of each owner

    def meet(self, x: Any) -> None:
        """The trace has reached `x`, which may be such a class, or a member of an enum."""
        kind = type(x) if isinstance(x, Enum) else x
        if not (isinstance(kind, type) and issubclass(kind, Value | Enum | BaseException)):
            return
        bases = [base for base in kind.__mro__ if base is Value or trust.can_copy(base)]
        for owner in *bases, *(kind.__members__.values() if issubclass(kind, Enum) else ()):
            if id(owner) not in self._before:
                self._before[id(owner)] = owner, (entries := {**members_of(owner)})
                for key, entry in entries.items():
                    if not (issubclass(kind, Enum) and key in _MAKE_MEMBERS):
                        self._note(owner, key, entry)

    def _note(self, owner: Any, key: str, entry: Any) -> None:
        name = "value" if key == "_value_" else key
        if _users_function(entry):
            is_implied = key[0] == key[-1] == "_"  # Python calls it, though nothing names it
        elif key[:2] == "__" or hasattr(type(entry), "__get__"):
            return
        else:
            is_implied = False
        if is_implied or name in self._named:
            self._pin_member(owner, key)
        else:
            self._unnamed[name].append((owner, key))

    def vet(self, names: Iterable[str]) -> None:
        """Code that uses these names may be about to run."""
        self._named.update(names := [*names])
        for name in names:
            for owner, key in self._unnamed.pop(name, ()):
                self._pin_member(owner, key)

    def _pin_member(self, owner: Any, key: str) -> None:
        entries, what = members_of(owner), f"{_name_of(owner)}.{key}"
        if not (f := _users_function(entries.get(key))):
            if not self._is_fixed(entries.get(key)):
                refuse(f"{what} holds something that may change. Keep that in a global.")
            return self._pin(entries, key)
        self._pin(entries, key)
        if {*f.__code__.co_freevars} - {"__class__"} or bytecode.has(f.__code__, "STORE_GLOBAL"):
            refuse(f"{what} is a closure, or sets a global. Make it a plain function.")
        for name in (used := bytecode.names_in(f.__code__)):
            if not self._is_fixed(f.__globals__.get(name, vars(builtins).get(name))):
                refuse(f"{what}, which was added, uses {name}. Make it a plain function.")
            self._pin(f.__globals__, name)
        self.vet(used)

    def _is_fixed(self, x: Any) -> bool:
        self.meet(x if trust.is_unchanging(x) else None)
        return is_plain(x) or trust.is_unchanging(x) or trust.is_pure(x) or trust.is_pure_module(x)

    def _pin(self, entries: dict[str, Any], key: str) -> None:
        if key in entries:
            constant = self._script.constant
            place = ENTRY, constant(entries), constant(key)
            self._script.add(Action.EQUAL, place, constant(entries[key]))

    def undo_writes(self) -> str:
        """They went to the real thing. Give the name of one, if there were any."""
        written = ""
        for owner, before in self._before.values():
            now = members_of(owner)
            for key in {*before, *now}:
                old, new = before.get(key, ABSENT), now.get(key, ABSENT)
                if old is not new and (key in self._named or is_number(new)):
                    delattr(owner, key) if old is ABSENT else setattr(owner, key, old)
                    written = f"{_name_of(owner)}.{key}"
        return written


def members_of(owner: Any) -> Any:
    """Its dict, which for a class `vars` gives a mere view of."""
    return gc.get_referents(vars(owner))[0] if isinstance(owner, type) else vars(owner)


def _name_of(owner: Any) -> str:
    return (owner if isinstance(owner, type) else type(owner)).__name__


def _users_function(member: Any) -> Any:
    """The function of a method or a property, if the user wrote it."""
    if isinstance(member, staticmethod | classmethod):
        member = member.__func__
    f = member.fget if type(member).__name__ == "property" else member
    return f if type(f) is FunctionType and trust.can_copy(f) else None
