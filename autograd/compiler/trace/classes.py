"""Copies of the user's classes, whose methods see the copied globals; and of their instances."""

from abc import ABCMeta
from collections.abc import Callable
from ctypes import PYFUNCTYPE, c_int, c_void_p, py_object, pythonapi
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType, SimpleNamespace
from typing import Any

from autograd.compiler.trace import trust
from autograd.compiler.trace.script import ATTRIBUTES, Action, Register, held
from autograd.compiler.trace.stand_ins import Dict, Entries, fetch_lazily
from autograd.compiler.trace.uncopied import members_of
from autograd.engine import Value

_NOT_COPIED = {"__init_subclass__", "_abc_impl", "__getattribute__", "__slotnames__"}


def _dict_reader(kind: type) -> Callable[[Any], Any]:
    """A function that gives an instance's dict, whatever its class does with attributes."""
    for base in reversed(kind.__mro__):
        if "__dict__" in vars(base):
            return vars(base)["__dict__"].__get__  # type: ignore[no-any-return]
    return lambda _: None


set_dict = PYFUNCTYPE(c_int, py_object, py_object, c_void_p)(("PyObject_GenericSetDict", pythonapi))


class Members(Entries):
    """Those of a class. They are all copied at once, since Python finds them without asking."""

    def items(self) -> Any:
        return [(k, x) for k, x in vars(self.store).items() if k in self.loaded or k[:2] != "__"]


class Classes:
    """The part of a mirror that deals with classes and their instances."""

    def __init__(self, mirror: Any) -> None:
        self.mirror = mirror
        self.originals: dict[type, type] = {}  # by their copies
        self._followed: dict[type, bool] = {Value: True, SimpleNamespace: True}
        self._namespace = type(
            "SimpleNamespace", (SimpleNamespace,), {"stands_for": SimpleNamespace}
        )
        fetch_lazily(self._namespace, _dict_reader(self._namespace))
        self.originals |= {mirror.values.kind: Value, self._namespace: SimpleNamespace}

    def can_follow(self, kind: type) -> bool:
        """Is all the state of its instances in attributes, and is its own code copied or pure?"""
        if kind not in self._followed:
            self._followed[kind] = (
                trust.can_copy(kind)
                and type(kind) in (type, ABCMeta)
                and not hasattr(kind, "__del__")
                and all(map(self._is_fit_base, kind.__bases__))
                and "__getattribute__" not in vars(kind)
            )
        return self._followed[kind]

    def _is_fit_base(self, base: Any) -> bool:
        has_no_state = trust.is_pure(base) and base.__new__ is object.__new__
        return base is tuple or has_no_state or self.can_follow(base)

    def copy(self, kind: Any, register: Register) -> type:
        mirror, script = self.mirror, self.mirror.script
        bases = tuple(map(mirror.pinned, kind.__bases__))
        if (known := mirror.copy_of(kind)) is not None:  # the methods of a base led here
            return known  # type: ignore[no-any-return]
        start = {k: x for k, x in vars(kind).items() if k in ("__slots__", "__orig_bases__")}
        copy: Any = mirror.keep(kind, type(kind)(kind.__name__, bases, start), register)
        self.originals[copy] = kind
        real = members_of(kind)
        members = Members(mirror, real, script.constant(real), id(kind), copy)
        members.owner = kind
        members.loaded.update((k, x) for k, x in vars(copy).items() if k[:2] != "__")
        for name, x in [*real.items()]:
            if name in _NOT_COPIED or type(x) in (MemberDescriptorType, GetSetDescriptorType):
                continue
            if name[:2] != "__" or callable(x) or hasattr(type(x), "__get__"):
                binds, x = hasattr(type(x), "__get__"), members.fetch(name)
                if type(x) is FunctionType and not binds:  # it replaces one such as math.exp
                    x = staticmethod(x)
                members.loaded[name] = x
            setattr(copy, name, x)
        fetch_lazily(copy, _dict_reader(copy))
        members.loaded["__delattr__"] = copy.__delattr__
        script.add(Action.LENGTH, held(members.register), 0, len(real))
        return copy  # type: ignore[no-any-return]

    def instance(self, register: Register, x: Any, path: Any) -> Any:
        mirror, kind = self.mirror, type(x)
        if kind is Value:
            return mirror.values.one(mirror.values.kind, register, x)
        copied = self._namespace if kind is SimpleNamespace else mirror.pinned(kind)
        if isinstance(x, Value):
            copy = mirror.values.one(copied, register, x)
        else:
            base = SimpleNamespace if isinstance(x, SimpleNamespace) else object
            copy = mirror.keep(x, base.__new__(copied), register)
        if kind.__dictoffset__:
            self.lend_attributes(copy, x, register, path)
        return copy

    def lend_attributes(self, copy: Any, x: Any, register: Register, path: Any) -> Any:
        mirror, real = self.mirror, _dict_reader(type(x))(x)
        place = ATTRIBUTES, register, 0
        if mirror.copy_of(real) is not None:
            attributes = mirror.adopt(place, real, path)
        else:
            own = mirror.script.fill(Action.KEEP, place)
            attributes = mirror.keep(real, Dict(mirror, real, own, path), own)
        dict.update(attributes, _dict_reader(type(copy))(copy))  # written before any was read
        if type(copy).__dictoffset__ < 0:  # Python manages it, and may keep the values elsewhere
            _dict_reader(type(copy)).__self__.__set__(copy, attributes)  # type: ignore[attr-defined]
        else:
            set_dict(copy, attributes, None)
        return attributes


def has_slots(kind: type) -> bool:
    """Do the user's classes add any? Such an instance cannot enter a trace, or leave it."""
    return any(vars(base).get("__slots__") for base in kind.__mro__ if trust.can_copy(base))
