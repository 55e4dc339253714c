"""Stand-ins for lists, dicts, modules and instances. Each fetches an item only when it is used.

So a trace costs nothing for what the function ignores, and neither does a later call.
"""

from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, NoReturn

from autograd.compiler.trace.layouts import TUPLE_ITEMS
from autograd.compiler.trace.lines import TAKEN, recording, refuse
from autograd.compiler.trace.script import ENTRY, FIELD, ITEM, Action, Place, Register, held
from autograd.compiler.trace.taking import PICK_OUTSIDE, are_alike, take
from autograd.compiler.trace.wholes import Whole

Change = tuple[Place, Any, Any, Any]  # a place outside, its owner, its key there, and what was left
ABSENT: Any = object()
APPENDED: Any = object()  # the key of an item that is added to a list


class Opaque:
    """Stands in for what machine code cannot follow, such as a file. Any use ends the trace."""

    def __init__(self, name: str) -> None:
        vars(self)["name"] = name

    def __getattribute__(self, name: str) -> Any:
        is_used = name != "__dict__" and recording.get() is not None
        return _used(self) if is_used else object.__getattribute__(self, name)


def _used(opaque: Opaque, *_: Any, **__: Any) -> NoReturn:
    refuse(vars(opaque)["name"])


for _name in """call setattr get bool len iter next getitem setitem contains enter exit eq ne lt le
gt ge hash repr str format float int index neg abs add radd sub rsub mul rmul truediv rtruediv pow
rpow matmul rmatmul or ror""".split():
    setattr(Opaque, f"__{_name}__", _used)

UNREAD: Any = Opaque("Code in C reads a list or a dict from outside. Give it a copy.")


def is_plain(x: Any) -> bool:
    """Is it a key that holds nothing which has a stand-in?"""
    if type(x) in (tuple, frozenset):
        return all(map(is_plain, x))
    return x is None or type(x) in (str, int, float, bool, bytes)


class Entries:
    """The dict `real`, which is in `register`, as far as it has been copied into `store`."""

    def __init__(self, mirror: Any, real: Any, register: Register, path: Any, store: Any) -> None:
        self.mirror, self.real, self.register, self.path = mirror, real, register, path
        self.owner, self.store, self.is_complete = real, store, False
        self.loaded: dict[Any, Any] = {}
        mirror.holders.append(self)

    def fetch(self, key: Any, named: bool = True) -> Any:
        place = ENTRY, self.register, self.mirror.script.constant(key)
        if (found := self.real.get(key, ABSENT)) is not ABSENT:
            return self.mirror.adopt(place, found, (self.path, key), named)
        self.mirror.script.add(Action.SAME, place)
        return ABSENT

    def load(self, key: Any) -> None:
        if self.is_complete or key in self.loaded:
            return
        if not is_plain(key):
            self.load_all()
        elif dict.get(self.store, key, UNREAD) is UNREAD:  # else it was written before it was read
            self.loaded[key] = found = self.fetch(key)
            if found is not ABSENT:
                dict.__setitem__(self.store, key, found)

    def load_all(self, named: bool = True) -> None:
        if self.is_complete:
            return
        self.is_complete, script, keys = True, self.mirror.script, tuple(self.real)
        script.add(Action.LENGTH, held(self.register), 0, len(keys))
        if keys and is_plain(keys):
            listed = script.call(tuple, self.register)
            for word, key in enumerate(keys, TUPLE_ITEMS):
                script.add(Action.EQUAL, (FIELD, listed, word), script.constant(key))
        for key in keys:
            own = key if is_plain(key) else self.mirror.pinned(key)
            if dict.get(self.store, own, UNREAD) is UNREAD:
                self.loaded[own] = found = self.fetch(key, named)
                dict.__setitem__(self.store, own, found)

    def items(self) -> Any:
        return dict.items(self.store)

    def changes(self) -> Iterator[Change]:
        now = dict(self.items())
        if any(x is not ABSENT and key not in now for key, x in self.loaded.items()):
            refuse("It deletes a name or an entry outside itself. Set that to None instead.")
        for key, x in now.items():
            if x is not UNREAD and x is not self.loaded.get(key, ABSENT):
                yield (ENTRY, self.register, 0), self.owner, key, x


def _loading(kind: type, name: str) -> Callable[..., Any]:
    """A method that needs all the items, of its other operands too."""

    def method(*operands: Any, **keywords: Any) -> Any:
        for x in operands:
            if type(x) is List or type(x) is Dict:
                x.load_all()
        own = getattr(kind, name, None)
        return own(*operands, **keywords) if own else NotImplemented

    return method


def _keyed(name: str) -> Callable[..., Any]:
    def method(self: "Dict", key: Any, *rest: Any) -> Any:
        self.entries.load(key := key.__index__() if type(key) is Whole else key)
        return getattr(dict, name)(self, key, *rest)

    return method


class Dict(dict[Any, Any]):
    __slots__ = ("entries",)
    stands_for = dict

    def __init__(self, mirror: Any, real: Any, register: Register, path: Any) -> None:
        self.entries = Entries(mirror, real, register, path, self)
        if is_plain(tuple(real)):
            dict.update(self, dict.fromkeys(real, UNREAD))

    def load_all(self) -> None:
        self.entries.load_all()

    def forget_unread(self) -> None:
        for key in [key for key, x in dict.items(self) if x is UNREAD]:
            dict.__delitem__(self, key)

    def __reduce_ex__(self, _: Any) -> Any:
        return dict, (), None, None, iter(self.items())


for _name in "__getitem__ __setitem__ __contains__ get setdefault".split():
    setattr(Dict, _name, _keyed(_name))
for _name in """__iter__ __reversed__ __eq__ __ne__ __or__ __ror__ __ior__ __repr__ __delitem__ keys
values items copy update pop popitem clear __len__""".split():
    setattr(Dict, _name, _loading(dict, _name))


class List(list[Any]):
    """``appended`` is what the function added to its end without looking at the rest."""

    stands_for = list

    def __init__(self, mirror: Any, real: list[Any], register: Register, path: Any) -> None:
        list.__init__(self, [UNREAD] * len(real))
        self.mirror, self.real, self.register, self.path = mirror, real, register, path
        self.loaded: dict[int, Any] = {}
        self.appended: list[Any] = []
        self.is_complete = False
        mirror.holders.append(self)

    def __len__(self) -> int:
        if self.appended:
            refuse("It adds to a list from outside, and reads that list. Return the item instead.")
        if not self.is_complete and -1 not in self.loaded:
            self.loaded[-1] = None
            self.mirror.script.add(Action.LENGTH, held(self.register), 0, len(self.real))
        return list.__len__(self)

    def load(self, indices: Any) -> None:
        loaded, adopt, real, register = self.loaded, self.mirror.adopt, self.real, self.register
        if len(indices) > 1 and indices.step == 1 and loaded.keys().isdisjoint(indices):
            span = slice(indices.start, indices.stop)
            if values := self.mirror.adopt_values(register, span.start, real[span]):
                loaded.update(zip(indices, values))
                return list.__setitem__(self, span, values)
        for index in indices:
            if index not in loaded:
                loaded[index] = x = adopt((ITEM, register, index), real[index], (self.path, index))
                list.__setitem__(self, index, x)

    def load_all(self) -> None:
        if not self.is_complete:
            self.load(range(len(self)))
            self.is_complete = True

    def _reach(self, index: Any) -> None:
        if type(index) is int and 0 <= index < len(self.real):
            if index not in self.loaded:
                self.load((index,))
        else:
            places = range(len(self))[index]
            self.load(places if type(places) is range else (places,))

    def __getitem__(self, index: Any) -> Any:
        if type(index) is Whole:
            if len(self.real) >= TAKEN.stop or not are_alike(self.real[: TAKEN.start]):
                index.pin(PICK_OUTSIDE)  # `take` would not help
            elif len(self.real) in TAKEN:
                return take(self, index)
        if not self.is_complete:
            self._reach(index)
        return list.__getitem__(self, index)

    def __setitem__(self, index: Any, item: Any) -> None:
        if type(index) is slice:
            _loading(list, "__setitem__")(self, index, item)
            return
        if not self.is_complete:
            self._reach(index)
        list.__setitem__(self, index, item)

    def append(self, item: Any) -> None:
        self.appended.append(item)
        if self.is_complete:
            len(self)

    def changes(self) -> Iterator[Change]:
        if list.__len__(self) != len(self.real):
            refuse("It changes the length of a list from outside. Make a new list instead.")
        now = [*list.__iter__(self)]
        for index, before in self.loaded.items():
            if index >= 0 and (x := now[index]) is not before:
                yield (ITEM, self.register, index), self.real, index, x
        yield from (((ITEM, self.register, 0), self.real, APPENDED, x) for x in self.appended)

    def __reduce_ex__(self, _: Any) -> Any:
        return list, (), None, iter(self)


for _name in """__iter__ __reversed__ __contains__ __eq__ __ne__ __lt__ __le__ __gt__ __ge__ __add__
__radd__ __mul__ __rmul__ __imul__ __repr__ __delitem__ copy count index sort reverse
insert pop remove clear extend __iadd__""".split():
    setattr(List, _name, _loading(list, _name))


class Module(ModuleType):
    """Its attributes are the globals that its functions' copies see."""

    __slots__ = ("entries", "real")
    stands_for = ModuleType

    def __init__(self, real: ModuleType, entries: Entries) -> None:
        ModuleType.__setattr__(self, "real", real)
        ModuleType.__setattr__(self, "entries", entries)

    def __getattribute__(self, name: str) -> Any:
        entries, real = (ModuleType.__getattribute__(self, own) for own in Module.__slots__)
        if name not in entries.real and hasattr(real, name) and name not in entries.real:
            return entries.mirror.pinned(getattr(real, name))  # made afresh each time
        entries.load(name)
        if (found := entries.store.get(name, ABSENT)) is ABSENT:
            raise AttributeError(name)
        return found

    def __setattr__(self, name: str, value: Any) -> None:
        ModuleType.__getattribute__(self, "entries").store[name] = value


def fetch_lazily(kind: Any, own_dict: Callable[[Any], Any]) -> None:
    """For a class of stand-ins, whose dict is a `Dict`. A new instance's is plain."""

    def get(self: Any, name: str) -> Any:
        if type(found := own_dict(self)) is Dict:  # a copy reads them all, and in C
            found.load_all() if name == "__reduce_ex__" else found.entries.load(name)
        return object.__getattribute__(self, name)

    def delete(self: Any, name: str) -> None:
        if type(found := own_dict(self)) is Dict:
            found.entries.load(name)
        inherited(self, name)

    inherited = kind.__delattr__
    kind.__getattribute__, kind.__delattr__ = get, delete
