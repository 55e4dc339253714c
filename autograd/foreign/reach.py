"""What a function can get at: by its globals, closure and arguments, and on from there.

Code is read only for the names that it mentions, so this finds more than a call will use. It can
also find less, as behind `getattr`. Then the call runs into a refusal, and never a wrong number.
"""

import builtins
import sys
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from autograd.errors import SEALED
from autograd.foreign.rebinding import UNSET, Place, lending, original_at
from autograd.foreign.substitutes import (
    SHADOWS,
    SOLVERS,
    guards_for,
    home_of,
    importer,
    is_proxy,
    substitute,
)
from autograd.operation import Number, Op
from autograd.structure import is_array, names_in
from autograd.transformed import Transformed

MOST_STEPS, MOST_STEPS_A_CALL = 20_000, 300  # from a function's globals; from its own objects
MOST_ITEMS, MOST_LINKS, MOST_REMEMBERED = 256, 48, 2048
_PLAIN = {float, int, bool, str, bytes, complex, type(None)}
# Their objects hold none of the user's functions.
_OPAQUE = SEALED - {"argparse", "functools", "nn", "numpy", "types"}
_ARRAY_API = "scipy._lib.array_api_compat"  # SciPy finds NumPy there, by the type of an array

_remembered: dict[Any, "Search"] = {}
forget = _remembered.clear


def places_for(f: Any, args: list[Any], through: Sequence[Any]) -> list[Place]:
    """Where substitutes should stand for a call."""
    others = args and [x for x in args if type(x) is not ModuleType]
    is_alone = type(f) is FunctionType and not (others or through or f.__dict__)
    if is_alone and not (f.__closure__ or f.__defaults__ or f.__kwdefaults__):
        return _search_from(f).found
    search = Search(None)
    search.waiting += f, *others
    for package in through:
        search.include(_search_from(sys.modules[package] if type(package) is str else package))
    return search.run(MOST_STEPS_A_CALL).found


def _search_from(start: Any) -> "Search":
    """What the code of a function, a class or a whole package can get at by global names."""
    is_function = type(start) is FunctionType
    key = (id(start.__code__), id(start.__globals__)) if is_function else id(start)
    if (search := _remembered.get(key)) is not None:
        for space, name, thing in search.links:
            if (
                space.get(name) is not thing
                and original_at(space, name, space.get(name)) is not thing
            ):
                break
        else:
            return search
    if len(_remembered) >= MOST_REMEMBERED:
        forget()
    with lending:
        search = _remembered[key] = Search(_package_of(start))
        try:
            search.start_at(start)
            return search.run(MOST_STEPS)
        except BaseException:  # Ctrl-C must not leave half a search
            forget()
            raise


class Search:
    """It reads the code of one `package` itself, and includes the searches of all other code.

    `links` has the first global names that it met. If one of those is bound anew, it is outdated.
    """

    def __init__(self, package: str | None) -> None:
        self.package = package
        self.places: dict[Any, Place] = {}
        self.barred: set[Any] = set()  # addresses
        self.links: list[tuple[dict[str, Any], str, Any]] = []
        self.waiting: deque[Any] = deque()
        self.seen: dict[int, Any] = {}
        self.found: list[Place] = []

    def start_at(self, start: Any) -> None:
        if type(start) is FunctionType:
            self.kept: Any = start.__code__, start.__globals__  # so that their ids stay theirs
            self._code(*self.kept)
        elif isinstance(start, type):
            self.kept = start
            self._class(start)
        else:
            self._whole(start.__name__)

    def run(self, most_steps: int) -> "Search":
        while self.waiting and len(self.seen) < most_steps:
            if id(thing := self.waiting.popleft()) not in self.seen:
                self.seen[id(thing)] = thing
                try:
                    self._visit(thing)
                except Exception:
                    continue  # an odd object is passed over
        self.found = [place for at, place in self.places.items() if at not in self.barred]
        self.seen, self.waiting = {}, deque()
        return self

    def include(self, other: "Search") -> None:
        self.places.update(other.places)
        self.barred |= other.barred

    def _whole(self, package: str) -> None:
        for name, module in [*sys.modules.items()]:
            if f"{name}.".startswith(f"{package}.") and type(module) is ModuleType:
                self._names(vars(module), [*vars(module), *SHADOWS])

    def _visit(self, thing: Any) -> None:
        kind = type(thing)
        if kind is FunctionType and (home_of(thing), thing.__name__) in SOLVERS:
            return  # it runs as it is, on floats
        if kind is FunctionType or isinstance(thing, type):
            if _package_of(thing) != self.package:
                self.include(_search_from(thing))
            elif kind is FunctionType:
                self._code(thing.__code__, thing.__globals__)
            else:
                self._class(thing)
            if kind is FunctionType:
                self._own_objects(thing)
        elif kind is MethodType or kind is type(len):
            self.waiting += getattr(thing, "__func__", None), thing.__self__
        elif kind is Transformed:  # the rules of its primitives run on our Values
            self.waiting.append(thing.recipe[1][0])
        elif kind is partial:
            self.waiting += thing.func, thing.args, thing.keywords
        elif kind in (staticmethod, classmethod, property):
            self.waiting.append(thing.fget if kind is property else thing.__func__)
        elif kind is not ModuleType and not is_data(thing):
            self._holder(thing, kind)

    def _own_objects(self, function: FunctionType) -> None:
        code, is_sealed = function.__code__, _package_of(function) in SEALED
        if is_sealed and not hasattr(function, "__wrapped__"):
            return
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # not yet assigned
                if is_sealed:  # a decorator, or a primitive
                    self.waiting.append(cell.cell_contents)
                else:
                    self._meet(cell, "cell_contents", cell.cell_contents, code)
        if not is_sealed:
            self._meet(function, "__defaults__", function.__defaults__, code)
            self.waiting += filter(None, [function.__kwdefaults__, function.__dict__])

    def _code(self, code: CodeType, space: dict[str, Any]) -> None:
        if self.package in SEALED:
            return
        if self.package == "scipy" and not self.seen and _ARRAY_API in sys.modules:
            self._whole(_ARRAY_API)
        self._names(space, names := names_in(code))
        if "__class__" in names and "float" in names:  # `x.__class__ is float` needs the real one
            self.barred |= {(id(space), name) for name in SHADOWS}
        for name in names:  # perhaps it is imported inside the function
            for full in (name, f"{space.get('__package__')}.{name}") if name not in space else ():
                if type(module := sys.modules.get(full)) is ModuleType:
                    self._inside(module, names)
                    if substitute(module) is not module:
                        self._place(vars(builtins), "__import__", importer)

    def _names(self, space: dict[str, Any], names: Sequence[str]) -> None:
        for name in names:
            thing = original_at(space, name, space.get(name, UNSET))
            if thing is not UNSET and not is_data(thing):
                if len(self.links) < MOST_LINKS and self.package is not None:
                    self.links.append((space, name, thing))
                self._meet(space, name, thing, names)
            elif thing is UNSET and name in SHADOWS and "__builtins__" in space:
                # They hide the builtins together, so that `type(x) is float` stays true of a float.
                for shadow in SHADOWS.items():
                    self.places[id(space), shadow[0]] = Place(space, shadow[0], UNSET, shadow[1])

    def _inside(self, module: ModuleType, names: Sequence[str]) -> None:
        """Go through those members of a module that some code may be naming."""
        if (visit := hash((id(module), id(names)))) in self.seen:
            return
        self.seen[visit], members = names, vars(module)
        self._guard(package := _package_of(module))
        if package in SEALED:
            return
        for name in names if module.__name__ == package else ():
            if name in members.get("__all__", ()):
                getattr(module, name, None)  # a subpackage may load only on first use
        if not is_proxy(substitute(module)):
            self._names(members, [name for name in names if name in members])
            return
        for member in filter(None, map(members.get, filter(members.__contains__, names))):
            if type(member) is ModuleType:
                self._inside(member, names)
            else:
                self.waiting.append(member)

    def _class(self, kind: type) -> None:
        self._guard(_package_of(kind))
        if self.package not in SEALED:
            self.waiting += kind.__bases__
            for name, member in [*vars(kind).items()]:
                self._meet(kind, name, member)

    def _holder(self, thing: Any, kind: type) -> None:
        if isinstance(thing, dict):
            if not ("__builtins__" in thing or "__spec__" in thing or thing is sys.modules):
                for key, item in [*islice(dict.items(thing), MOST_ITEMS)]:
                    self._meet(thing, key, item)
        elif isinstance(thing, list):
            for index, item in enumerate(thing[:MOST_ITEMS]):
                self._meet(thing, index, item)
        elif isinstance(thing, tuple):
            self.waiting += thing[:MOST_ITEMS]
        if kind in (dict, list, tuple):
            return
        self.waiting.append(kind)
        if _package_of(kind) not in _OPAQUE or kind is Op:
            if kind.__dictoffset__:
                self.waiting.append(object.__getattribute__(thing, "__dict__"))
            for name in getattr(kind, "__slots__", ()):
                if type(getattr(kind, name, None)) is MemberDescriptorType:
                    self._meet(thing, name, getattr(thing, name, None))

    def _meet(self, holder: Any, key: Any, thing: Any, names: Any = None) -> None:
        """`thing` stands in `holder` under `key`, for code that mentions these `names`."""
        if is_data(thing := original_at(holder, key, thing)):
            return
        if type(thing) is ModuleType and names:
            self._inside(thing, names_in(names) if type(names) is CodeType else names)
        self.waiting.append(thing)
        self._place(holder, key, _substituted, thing)

    def _place(self, holder: Any, key: Any, replace: Any, thing: Any = UNSET) -> None:
        if thing is UNSET:
            thing = original_at(
                holder, key, (holder if type(holder) is dict else vars(holder))[key]
            )
        if (replacement := replace(thing)) is not thing:
            self.places[id(holder), key] = Place(holder, key, thing, replacement)

    def _guard(self, package: str) -> None:
        for kind, name, replace in guards_for(package):
            self._place(kind, name, replace)


def is_data(thing: Any) -> bool:
    """Is it a number, or as it seems a list or an array of them? Those lead to no code."""
    if type(thing) is list and thing:
        thing = thing[0]
    return type(thing) in _PLAIN or isinstance(thing, Number) or is_array(thing)


def _package_of(thing: Any) -> str:
    if type(thing) is FunctionType:
        return str(thing.__globals__.get("__name__")).partition(".")[0]
    return str(thing.__name__ if type(thing) is ModuleType else thing.__module__).partition(".")[0]


def _substituted(thing: Any) -> Any:
    """A tuple cannot be changed, so it is replaced whole."""
    if isinstance(thing, tuple) and len(thing) <= MOST_ITEMS:
        items: Iterable[Any] = [x if type(x) in _PLAIN else _substituted(x) for x in thing]
        is_same = all(new is old for new, old in zip(items, thing))
        return thing if is_same else tuple.__new__(type(thing), items)
    inner = thing.__func__ if type(thing) is staticmethod else thing
    return thing if (new := substitute(inner)) is inner else new
