"""The classes that a trace cannot copy, since they are known by identity: Value, enums and errors.

So it cannot follow what the user has put on them, nor keep a write from reaching them.
"""

import gc
from collections.abc import Iterable
from enum import Enum
from types import FunctionType
from typing import Any

from autograd.compiler.trace import trust
from autograd.compiler.trace.lines import refuse
from autograd.compiler.trace.stand_ins import ABSENT, is_plain
from autograd.engine import Value
from autograd.operation import is_number

_OURS = "label", "imag"
_RUN_ONCE = "__init__", "__new__", "__new_member__", "_new_member_"


class Uncopied:
    """The part of a mirror that deals with them. An attribute matters once some code names it."""

    def __init__(self) -> None:
        self.named: set[str] = set()
        self._added: dict[str, str] = {}  # the owner of each name that the user has added
        self._before: dict[int, tuple[Any, dict[str, Any]]] = {}  # by the id of each owner

    def meet(self, x: Any) -> None:
        """The trace has reached `x`, which may be such a class, or a member of an enum."""
        kind = type(x) if isinstance(x, Enum) else x
        if not (isinstance(kind, type) and issubclass(kind, Value | Enum | BaseException)):
            return
        bases = [base for base in kind.__mro__ if base is Value or trust.can_copy(base)]
        for owner in *bases, *(kind.__members__.values() if issubclass(kind, Enum) else ()):
            entries = self._before.setdefault(id(owner), (owner, {**members_of(owner)}))[1]
            for name in (name for name, entry in entries.items() if _is_added(kind, name, entry)):
                self._added[name := "value" if name == "_value_" else name] = kind.__name__
                if name[0] == name[-1] == "_":  # Python calls it, though nothing names it
                    self.named.add(name)
        self.vet(())

    def vet(self, names: Iterable[str]) -> None:
        """Code that uses these names may be about to run."""
        self.named.update(names)
        for name in self._added.keys() & self.named:
            refuse(f"It uses {self._added[name]}.{name}. Make that a global, or a plain function.")

    def close(self) -> None:
        """Undo the writes, which went to the real thing."""
        written = ""
        for owner, before in self._before.values():
            for key, new in [*members_of(owner).items()]:
                if (old := before.get(key, ABSENT)) is not new and (
                    key in self.named or is_number(new)
                ):
                    delattr(owner, key) if old is ABSENT else setattr(owner, key, old)
                    written = f"{getattr(owner, '__name__', owner)}.{key}"
        if written:
            refuse(f"It writes {written}. Make that a global.")


def _is_added(kind: type, name: str, entry: Any) -> bool:
    f = getattr(entry, "fget", getattr(entry, "__func__", entry))
    if type(f) is FunctionType:
        return trust.can_copy(f) and name not in _RUN_ONCE
    if name == "_value_":
        return not is_plain(entry)
    is_data = name[0] != "_" and not hasattr(type(entry), "__get__")
    return is_data and not isinstance(entry, kind) and not (kind is Value and name in _OURS)


def members_of(owner: Any) -> Any:
    """Its dict, which for a class `vars` gives a mere view of."""
    return gc.get_referents(vars(owner))[0] if isinstance(owner, type) else vars(owner)
