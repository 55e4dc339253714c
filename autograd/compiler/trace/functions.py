"""Copies of functions, modules and their like. Each call must meet the very same originals.

A function's copy has the same code, but copies of its closure and of its globals.
"""

import builtins
from collections.abc import Iterator
from functools import WRAPPER_ASSIGNMENTS, partial
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

from autograd.compiler.trace import draws, trust
from autograd.compiler.trace.layouts import CONTENT, word_of
from autograd.compiler.trace.lines import refuse
from autograd.compiler.trace.replacements import replacement
from autograd.compiler.trace.script import FIELD, Action, Register, held
from autograd.compiler.trace.stand_ins import ABSENT, Change, Entries, Module, is_plain
from autograd.operation import TABLE, Op
from autograd.structure import names_in
from autograd.transformed import Transformed

_MARKERS = {"__code__": (lambda: 1).__code__, "__defaults__": (1,), "__kwdefaults__": {"": 1}}
_PARTS = {name: word_of(lambda: 0, name, marker) for name, marker in _MARKERS.items()}


class Functions:
    """The part of a mirror that deals with them."""

    def __init__(self, mirror: Any) -> None:
        self.mirror = mirror
        self.identities: dict[int, Any] = {}  # the originals whose id was asked for

    def copy(self, x: Any, register: Register) -> Any:
        kind = type(x)
        if x is id:
            return self._identity
        if (other := replacement(x)) is not x:
            return other
        if kind is FunctionType and (trust.is_pure(x) or trust.can_copy(x)):
            return self._function(x, register)
        if kind is MethodType and not draws.is_generator(x.__self__):
            return MethodType(self.mirror.pinned(x.__func__), self.mirror.pinned(x.__self__))
        if is_method(x):
            return getattr(self.mirror.pinned(x.__self__), x.__name__)
        if trust.is_pure(x):
            return x
        if kind is ModuleType:
            return Module(x, self._globals(vars(x)).entries)
        if draws.is_generator(x):
            return draws.Generator(x, self.mirror)
        if isinstance(x, type) and self.mirror.classes.can_follow(x):
            return self.mirror.classes.copy(x, register)
        return self._rebuilt(x)

    def _rebuilt(self, x: Any) -> Any:
        """Something that is made of functions, made again of their copies."""
        kind, pinned = type(x), self.mirror.pinned
        if kind is partial:
            return partial(pinned(x.func), *map(pinned, x.args), **pinned(x.keywords))
        if kind in (staticmethod, classmethod):
            return kind(pinned(x.__func__))
        if kind is property:
            return property(*map(pinned, (x.fget, x.fset, x.fdel)))
        if kind is Op and TABLE.get(x.name) is not x:
            traits = {
                name: pinned(getattr(x, name)) for name in ("kink", "jump", "edge", "gradient")
            }
            return Op(x.name, *map(pinned, (x.forward, *x.partials)), domain=x.domain, **traits)
        if kind is Op:
            return x
        if kind is Transformed:  # grad(f), jit(f) and their kin
            make, args = x.recipe
            copy = replacement(make)(*[arg if is_plain(arg) else pinned(arg) for arg in args])
            names = self.mirror.script.constant(vars(x))
            entries = Entries(self.mirror, vars(x), names, id(x), vars(copy))
            entries.loaded.update(vars(copy))
            for name in vars(x).keys() - {"recipe", "plan", "__wrapped__", *WRAPPER_ASSIGNMENTS}:
                entries.load(name)  # the user has added it
            self.mirror.script.add(Action.LENGTH, held(names), 0, len(vars(x)))
            return copy
        return trust.opaque(x)

    def _function(self, f: Any, register: Register) -> Any:
        """A library's function keeps its globals, but its closure may hold the user's things."""
        mirror, script = self.mirror, self.mirror.script
        is_pure = trust.is_pure(f)
        if is_pure and (not f.__closure__ or f.__globals__.get(f.__name__) is f):
            return f
        if not is_pure:
            mirror.uncopied.vet(names_in(f.__code__))
        originals = f.__closure__ or ()
        # They are known before anything is copied, since that may lead back to them.
        unfilled = [Cell(mirror, cell) for cell in originals if mirror.copy_of(cell) is None]
        cells = tuple(mirror.copy_of(cell) for cell in originals)
        names = f.__globals__ if is_pure else self._globals(f.__globals__)
        copy = mirror.keep(f, FunctionType(f.__code__, names, f.__name__, None, cells), register)
        for cell in unfilled:
            cell.fill(mirror)
        for name, word in _PARTS.items():
            if name == "__code__":
                script.add(Action.SAME, (FIELD, register, word), script.constant(f.__code__))
            elif (part := getattr(f, name)) is not None:
                part = mirror.adopt((FIELD, register, word), part, (id(f), name), True)
                setattr(copy, name, part if type(part) is tuple else dict(part.items()))
        if not is_pure:
            Entries(mirror, vars(f), script.constant(vars(f)), id(f), vars(copy)).load_all()
        return copy

    def _globals(self, real: dict[str, Any]) -> "Globals":
        if self.mirror.copy_of(real) is None:
            self.mirror.keep(real, Globals(self, real), self.mirror.script.constant(real))
        return self.mirror.copy_of(real)  # type: ignore[no-any-return]

    def load(self, name: str, names: Any = None, *rest: Any) -> Any:
        names = names.entries.real if type(names) is Globals else names
        return self.mirror.pinned(__import__(name, names, *rest))

    def _identity(self, x: Any) -> int:
        """That of the original. It is pinned only if the number turns out to matter."""
        original = self.mirror.originals.get(id(x), x)
        self.identities[id(original)] = original
        return id(original)


class Cell:
    """A variable of a closure, and its ``copy``."""

    def __init__(self, mirror: Any, real: CellType) -> None:
        self.real, self.before, register = real, ABSENT, mirror.script.constant(real)
        self.copy, self.place = mirror.keep(real, CellType(), register), (FIELD, register, CONTENT)
        mirror.holders.append(self)

    def fill(self, mirror: Any) -> None:
        if (found := content(self.real)) is ABSENT:
            mirror.script.add(Action.SAME, self.place)
        else:
            self.copy.cell_contents = mirror.adopt(self.place, found, id(self.real), True)
            self.before = self.copy.cell_contents

    def changes(self) -> Iterator[Change]:
        if (now := content(self.copy)) is not self.before:
            if now is ABSENT:
                refuse("It deletes a name outside itself. Set that to None instead.")
            yield self.place, self.real, "cell_contents", now


def content(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return ABSENT


class Globals(dict[str, Any]):
    """Python asks for each global when the function first uses it."""

    def __init__(self, functions: Functions, real: dict[str, Any]) -> None:
        mirror = functions.mirror
        self.entries = Entries(mirror, real, mirror.script.constant(real), id(real), self)
        own = {"__import__": functions.load, "__build_class__": trust.opaque(type)}
        self.update({"__name__": real.get("__name__"), "__builtins__": own})
        self.entries.loaded.update(self)
        self.built_in: dict[str, Any] = {}

    def __missing__(self, name: str) -> Any:
        if name not in self.built_in:
            self.entries.load(name)
            if name in self:
                return self[name]
            self.built_in[name] = self.entries.mirror.pinned(vars(builtins)[name])
        return self.built_in[name]


def is_method(x: Any) -> bool:
    owner = getattr(x, "__self__", None) if callable(x) and not isinstance(x, type) else None
    return not isinstance(owner, ModuleType | type | None) or type(x) is MethodType
