"""What a function can get at: by its globals, closure and arguments, and on from there.

Code is read only for the names that it mentions, so this finds more than a call will use. It can
also find less, as behind `getattr` or past its limits; then the call runs into what it missed.
"""

import builtins
import sys
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from types import CodeType, FrameType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from autograd import bytecode
from autograd.errors import in_a_library, is_installed, is_ours, is_standard
from autograd.foreign.passing import HASH, SHADOWS
from autograd.foreign.rebinding import UNSET, Place, Places, lending, original_at
from autograd.foreign.state import PLAIN, State
from autograd.foreign.substitutes import importer, substitute
from autograd.operation import Function, Number

MOST_STEPS = 4000  # a few milliseconds, once for each function
MOST_ITEMS = 256  # of one container: the rest are taken to be alike
_PRINTS = {"print", "debug", "info", "warning"}
_WRITES = set("write writelines write_text write_bytes writerow writerows dump execute".split())
_WRITES |= {"save", "savetxt", "savez", "tofile", "to_csv"}
_CONTAINERS = dict, list, tuple, deque, set, frozenset
_ONLY_CALCULATE = set(
    """autograd builtins cmath collections dataclasses functools itertools math nn numbers numpy
    operator scipy statistics types typing""".split()
)
_SEALED = {"autograd", "numpy", "builtins", "typing", "abc"}
_NEVER_REBOUND = ("numpy", "numpy.linalg", "scipy.special", "scipy.linalg")


class Reach:
    """What was found from the `roots`, and from any frames that are added later.

    places   where substitutes should stand
    links    the functions that the user's globals named: if one is redefined, look again
    state    what the user's code could change, as it was
    keys     numbers that some code may look up in a set or a dict
    masking  the ids of the code that keeps the result of a comparison; `inverting` has a ~ too
    """

    uses_numpy = False
    makes_floats = False  # some code turns NumPy's floats into Python's
    needs_methods = False  # it calls a method that only arrays of floats, or NumPy's scalars, have
    loses_nan = False  # it calls one that an array of objects gets wrong if it holds a NaN
    discards = False  # it may compute a NaN in an array, and then choose other items
    can_tell = False  # the user's code has some way to tell a Value from a float
    prints = writes_files = False  # it may do so, which no `state` shows
    may_change = False  # it may do that, or have any other effect on some path
    has_effects = False  # a call was seen to change the `state`

    def __init__(self, roots: list[Any], only_own: bool = False, most_items: int = 0) -> None:
        self.replaces_roots = any(substitute(root, False) is not root for root in roots)
        self.places: Places = {}
        self.links: list[tuple[dict[str, Any], str, Any]] = []
        self.state = State()
        self.keys: set[float] = set()
        self.masking: set[int] = set()
        self.inverting: set[int] = set()
        self._codes: dict[int, CodeType] = {}  # so that their ids stay theirs
        self._only_own, self._most_items = only_own, max(most_items, MOST_ITEMS)
        self._on_the_way = False  # a library's use of NumPy is left alone until a call fails in it
        self._keys: set[float] = set()
        self._searches = False  # a subscript that finds no key is an error, and shows itself
        self._seen: dict[Any, Any] = {}
        self._waiting: deque[tuple[Any, bool]] = deque((root, True) for root in roots)
        self._walk()
        # What was found in a cell or an instance is no good for another function with this code.
        self.only_for = None if all(p.is_shared for p in self.places.values()) else roots[:1]

    def holds_for(self, f: Any) -> bool:
        """Is this still what `f`, which has the same code, can reach?"""
        for namespace, name, function in self.links:
            if namespace.get(name) is not function:
                return False
        return self.only_for is None or self.only_for[0] is f

    def add(self, frames: Iterable[FrameType], bold: bool) -> None:
        """Go on from code that a call did come through."""
        self._on_the_way = True
        for frame in frames:
            self._code(frame.f_code, frame.f_globals, bold)
            for thing in list(frame.f_locals.values()):
                if type(thing) is ModuleType and "." in thing.__name__:  # such as SciPy's `xp`
                    self._names(vars(thing), frame.f_code.co_names, False, bold)
                else:
                    self._waiting.append((thing, False))
        self._on_the_way = False
        self._walk()

    def _walk(self) -> None:
        for _ in range(MOST_STEPS):
            if not self._waiting:
                break
            thing, own = self._waiting.popleft()
            if type(thing) not in PLAIN and id(thing) not in self._seen:
                self._seen[id(thing)] = thing
                with lending, suppress(Exception):  # an odd object is passed over
                    self._visit(thing, own)
        self._waiting.clear()
        if self._searches and self._keys:
            self.keys = self._keys
            self._place(HASH)

    def absorb(self, other: "Reach") -> bool:
        """Take over what `other` found. Tell whether any of it is new."""
        places = {
            address: place
            for address, place in other.places.items()
            if (old := self.places.get(address)) is None
            or place.bold > old.bold
            or place.original is not old.original
        }
        is_new = bool(places or other.keys - self.keys or other.needs_methods > self.needs_methods)
        for address, place in self.places.items():
            if place.is_shared or address in other.places:
                places.setdefault(address, place)
        self.places, self.keys = places, self.keys | other.keys
        self._codes = self._codes | other._codes
        self.inverting = self.inverting | other.inverting
        self.masking = self.masking | other.masking
        self.needs_methods |= other.needs_methods
        self.replaces_roots |= other.replaces_roots
        return is_new

    def hand_over(self) -> State:
        """The `state`, so that this no longer keeps the user's objects alive."""
        state, self._seen, self.state = self.state, {}, State()
        return state

    def _visit(self, thing: Any, own: bool) -> None:
        """`own`: the way here led through no library's code."""
        kind = type(thing)
        self.may_change |= own and _is_of_an_active_library(thing)
        if issubclass(kind, Number):
            if own:
                self.state.note_object(thing)
        elif kind is FunctionType:
            self._function(thing)
        elif issubclass(kind, _CONTAINERS):
            self._container(thing, own)
        elif issubclass(kind, type):
            for base in thing.__mro__:
                is_mutable = not base.__flags__ & 1 << 8
                if is_mutable and base.__module__.partition(".")[0] not in _SEALED:
                    for name, member in list(vars(base).items()):
                        self._found(base, name, member, own and name[:2] != "__")
        elif kind is MethodType or kind is type(len):
            self._next([getattr(thing, "__func__", None), thing.__self__], own)
        elif kind is partial:
            self._next([thing.func, thing.args, thing.keywords], own)
        elif kind in (staticmethod, classmethod, property):
            self._next([thing.fget if kind is property else thing.__func__], own)
        elif not issubclass(kind, ModuleType):
            self._instance(thing, kind, own)

    def _function(self, function: FunctionType) -> None:
        code = function.__code__
        if is_ours(code) or str(function.__globals__.get("__name__")).startswith("numpy."):
            return
        if not (own := not is_installed(code)) and self._only_own:
            return
        self._code(code, function.__globals__, False)
        for cell in function.__closure__ or ():
            try:
                self._found(cell, "cell_contents", cell.cell_contents, own, bytecode.names_in(code))
            except ValueError:  # not yet assigned
                continue
        self._found(function, "__defaults__", function.__defaults__, own, bytecode.names_in(code))
        self._next([function.__kwdefaults__, function.__dict__], own)

    def _code(self, code: CodeType, namespace: dict[str, Any], bold: bool) -> None:
        own = not is_installed(code)
        self._names(namespace, bytecode.names_in(code), own, bold)
        for part in bytecode.parts(code):
            self._builtins(part, namespace, own, bold)
            self._habits(part, own, bold)

    def _builtins(self, code: CodeType, namespace: dict[str, Any], own: bool, bold: bool) -> None:
        names = code.co_names
        tests_type = "type" in names and not {"float", "float64"}.isdisjoint(names)
        tests_type &= not is_standard(code.co_filename)
        converts = bytecode.converts(code) or {"map", "float"} <= {*names}
        if tests_type or ((own or bold) and converts):
            for name, shadow in SHADOWS.items():
                self._place(Place(namespace, name, UNSET, shadow))
        if (own or bold or "math" in names) and bytecode.has(code, "IMPORT_NAME"):
            modules = [*filter(None, map(sys.modules.get, names))]
            if sum([self._inside(module, names, own, bold) for module in modules]):
                current = original_at(vars(builtins), "__import__", builtins.__import__)
                self._place(Place(vars(builtins), "__import__", current, importer(current)))

    def _habits(self, code: CodeType, own: bool, bold: bool) -> None:
        self._codes[id(code)], names = code, {*code.co_names}
        self.makes_floats |= bytecode.leaves_numpy(code)
        self.discards |= bool(names & {"where", "select"})
        self.loses_nan |= bool(names & {"clip", "max", "min"})
        if bytecode.has(code, "UNARY_INVERT"):
            self.inverting.add(id(code))
        if id(code) in self.inverting or bytecode.keeps_a_comparison(code):
            self.masking.add(id(code))
        if own:
            self.needs_methods |= bool(names & {"astype", "item"}) or bytecode.tests_a_dtype(code)
            self.can_tell |= "Value" not in names and bytecode.can_tell_a_float(code)
            self.can_tell |= "Value" not in names and bytecode.makes_a_set(code)
            self.prints |= bool(names & _PRINTS)
            self.writes_files |= bool(names & _WRITES)
            self.may_change |= bool(names & (_PRINTS | _WRITES)) or bytecode.may_have_effects(code)
        if own or bold:
            self._searches |= bold or bytecode.searches(code)
            self._next([x for x in code.co_consts if type(x) is frozenset], True)
            if bold or (bytecode.searches(code) and bytecode.makes_a_table(code)):
                self._keep_keys(chain(*[x if type(x) is tuple else [x] for x in code.co_consts]))

    def _names(self, space: dict[str, Any], names: Iterable[str], own: bool, bold: bool) -> None:
        for name in names:
            if name not in space and own:
                self.state.note_slot(space, name, UNSET)
            elif name in space:
                self._found(space, name, space[name], own, names, bold)
                if own and type(space[name]) in (FunctionType, type):
                    self.links.append((space, name, original_at(space, name, space[name])))

    def _found(
        self, holder: Any, key: Any, thing: Any, own: bool, names: Any = None, bold: bool = False
    ) -> None:
        """`thing` stands in `holder` under `key`, for code that mentions these `names`."""
        thing = original_at(holder, key, thing)
        if own:
            self.state.note_slot(holder, key, thing)
        if type(thing) in PLAIN or thing is UNSET or thing is max or thing is min:
            return
        if type(thing) is ModuleType:
            self.may_change |= own and _is_of_an_active_library(thing)
            if names and not self._inside(thing, names, own, bold):
                return
        replacement = mapped(partial(_substitute, bold), thing)
        if replacement is thing or _is_tuple(thing):
            self._waiting.append((thing, own))
        if replacement is not thing and (own or self._on_the_way or not _is_for_arrays(thing)):
            self.makes_floats |= getattr(thing, "__module__", None) == "math"
            if isinstance(holder, type) and type(replacement) is FunctionType:
                replacement = staticmethod(replacement)
            self._place(Place(holder, key, thing, replacement, bold))

    def _inside(self, module: ModuleType, names: Any, own: bool, bold: bool) -> bool:
        """Go through a module's members. Tell whether the module as a whole needs replacing."""
        visit = id(module), id(names), bold
        if visit in self._seen or module.__name__.partition(".")[0] == "autograd":
            return False
        self._seen[visit] = names
        self.uses_numpy |= module.__name__ == "numpy"
        self.makes_floats |= module.__name__ == "math"
        if substitute(module) is module:
            self._names(vars(module), names, own, bold)
            return False
        needed = False
        for name in names:
            member = vars(module).get(name, sys.modules.get(f"{module.__name__}.{name}"))
            if type(member) is ModuleType:
                needed |= self._inside(member, names, own, bold)
            elif substitute(member, bold) is member:
                self._waiting.append((member, own))
            else:
                needed = True
        del self._seen[visit]
        return needed

    def _container(self, items: Any, own: bool) -> None:
        if type(items) is dict and ("__spec__" in items or items is sys.modules):
            return  # a module's names are for its own code to mention
        if own and isinstance(items, (dict, set, frozenset)):
            self._keep_keys(list(islice(items, MOST_ITEMS)))
        most = self._most_items  # the last ones, since those are what a call has added
        is_data = type(items) is list and {*map(type, items[-most:])} <= PLAIN
        if own:
            self.state.note_container(items, is_data)
        if is_data:
            return
        if isinstance(items, dict):
            for key, item in list(islice(reversed(dict.items(items)), most)):
                self._found(items, key, item, own)
        elif isinstance(items, (list, deque)):
            for index in range(len(items))[-most:]:
                self._found(items, index, items[index], own)
        else:
            self._next(list(islice(items, MOST_ITEMS)), own)
        if type(items).__module__ != "builtins":
            self._instance(items, type(items), own)

    def _instance(self, thing: Any, kind: type, own: bool) -> None:
        self.uses_numpy |= kind.__module__ == "numpy"
        if own and not issubclass(kind, _CONTAINERS):
            self.state.note_object(thing)
        if kind.__module__.startswith("numpy"):
            return
        self._waiting.append((kind, own))
        if kind.__dictoffset__:
            attributes = object.__getattribute__(thing, "__dict__")
            if own:
                self.state.note_attributes(thing, attributes)
            for name, attribute in list(attributes.items()):
                self._found(attributes, name, attribute, own)
        for name in getattr(kind, "__slots__", ()):
            if type(getattr(kind, name, None)) is MemberDescriptorType:
                self._found(thing, name, getattr(thing, name, None), own)

    def _next(self, things: Iterable[Any], own: bool) -> None:
        self._waiting += [(thing, own) for thing in things if type(thing) not in PLAIN]

    def _keep_keys(self, keys: Iterable[Any]) -> None:
        self._keys.update(key for key in keys if type(key) in (int, float))

    def _place(self, place: Place) -> None:
        if isinstance(place.holder, dict) and place.holder.get("__name__") in _NEVER_REBOUND:
            return
        if place.address not in self.places or place.bold > self.places[place.address].bold:
            self.places[place.address] = place


def _is_of_an_active_library(thing: Any) -> bool:
    """Such a one may send, draw or store something, of which no `state` tells."""
    kind = type(thing)
    if kind is ModuleType:
        home = thing.__name__
    else:
        home = str((thing if kind is FunctionType or issubclass(kind, type) else kind).__module__)
    if home.partition(".")[0] in _ONLY_CALCULATE:
        return False
    path = getattr(sys.modules.get(home), "__file__", None) or ""
    return home.partition(".")[0] in sys.stdlib_module_names or in_a_library(path)


def _is_for_arrays(thing: Any) -> bool:
    home = thing.__name__ if type(thing) is ModuleType else getattr(thing, "__module__", "numpy")
    return str(home).startswith(("numpy", "scipy")) and not _is_tuple(thing)


def _substitute(bold: bool, thing: Any) -> Any:
    inner = thing.__func__ if type(thing) is staticmethod else thing
    return thing if (new := substitute(inner, bold)) is inner else new


def mapped(function: Function, thing: Any) -> Any:
    """`function` of `thing`, or of each of its items if it is a tuple, which cannot be changed."""
    if not _is_tuple(thing):
        return function(thing)
    items = [item if type(item) in PLAIN else mapped(function, item) for item in thing]
    same = all(new is old for new, old in zip(items, thing))
    return thing if same else tuple.__new__(type(thing), items)


def _is_tuple(thing: Any) -> bool:
    named = issubclass(type(thing), tuple) and hasattr(type(thing), "_make")
    return (named or type(thing) is tuple) and len(thing) <= MOST_ITEMS
