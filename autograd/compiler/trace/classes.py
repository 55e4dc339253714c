"""Copies of the user's classes, whose methods see the copied globals; and of their instances."""

from __future__ import annotations

from abc import ABCMeta
from collections.abc import Callable, Iterator
from ctypes import PYFUNCTYPE, c_int, c_void_p, py_object, pythonapi
from itertools import chain, repeat
from math import isfinite
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType, SimpleNamespace
from typing import Any

from autograd import graph
from autograd.compiler.trace import trust
from autograd.compiler.trace.script import (
    ATTRIBUTES,
    DATA_WORD,
    FIELD,
    GRAD_WORD,
    RULE_WORD,
    Action,
    Place,
    Register,
    held,
    word_of,
)
from autograd.compiler.trace.stand_ins import (
    ABSENT,
    Change,
    Dict,
    Entries,
    lazy_attributes,
    refuse,
)
from autograd.compiler.trace.symbols import EXACT, symbol
from autograd.compiler.trace.uncopied import members_of
from autograd.engine import Value
from autograd.operation import Op

_NOT_COPIED = {"__init_subclass__", "_abc_impl", "__getattribute__", "__slotnames__"}


def _cut(*_: Any) -> Any:
    refuse(
        "backward() reaches a Value that was computed outside the function. Compute it inside, "
        "or detach() it."
    )


_FROM_OUTSIDE = Op("outside", _cut, gradient=_cut)


def _dict_reader(kind: type) -> Callable[[Any], Any]:
    """A function that gives an instance's dict, whatever its class does with attributes."""
    for base in reversed(kind.__mro__):
        if "__dict__" in vars(base):
            return vars(base)["__dict__"].__get__  # type: ignore[no-any-return]
    return lambda _: None


dict_of_value = _dict_reader(Value)
set_dict = PYFUNCTYPE(c_int, py_object, py_object, c_void_p)(("PyObject_GenericSetDict", pythonapi))


class Slot:
    """The attribute `name` of the stand-in `owner`, whose original keeps it at a fixed word."""

    def __init__(self, owner: Any, name: str) -> None:
        self.owner, self.name = owner, name

    def fill(self, mirror: Any, place: Place, original: Any, path: Any) -> None:
        self.place, self.before = place, self._of(original)
        if self.before is ABSENT:
            mirror.script.add(Action.SAME, place)
        else:
            self.before = mirror.adopt(place, self.before, path, True)
            object.__setattr__(self.owner, self.name, self.before)
        mirror.holders.append(self)

    def _of(self, owner: Any) -> Any:
        try:
            return object.__getattribute__(owner, self.name)
        except (AttributeError, ValueError):
            return ABSENT

    def changes(self) -> Iterator[Change]:
        if (now := self._of(self.owner)) is not self.before:
            if now is ABSENT:
                refuse("It deletes a name outside itself. Set that to None instead.")
            yield self.place, now


class Members(Entries):
    """Those of a class. They are all copied at once, since Python finds them without asking."""

    def items(self) -> Any:
        return [(k, x) for k, x in vars(self.store).items() if k in self.loaded or k[:2] != "__"]


class Classes:
    """The part of a mirror that deals with classes and instances, Values among them."""

    def __init__(self, mirror: Any) -> None:
        self.mirror = mirror
        self.originals: dict[type, type] = {}  # by their copies
        self._data: list[Any] = []  # what each Value had at first
        self.grads: list[Any] = []
        self._followed: dict[type, bool] = {Value: True, SimpleNamespace: True}
        self._value_class, self._namespace_class = self._for_values(), self._for_namespaces()
        self.originals |= {self._value_class: Value, self._namespace_class: SimpleNamespace}
        mirror.holders.append(self)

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
        copy.__getattribute__ = lazy_attributes(_dict_reader(copy))
        real = members_of(kind)
        members = Members(mirror, real, script.constant(real), id(kind), copy)
        mirror.owners[members.register] = kind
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
        script.add(Action.LENGTH, held(members.register), 0, len(real))
        return copy  # type: ignore[no-any-return]

    def instance(self, register: Register, x: Any, path: Any) -> Any:
        mirror, kind = self.mirror, type(x)
        if kind is Value:
            return self._value(self._value_class, register, x, path)
        copied = self._namespace_class if kind is SimpleNamespace else mirror.pinned(kind)
        if isinstance(x, Value):
            copy = self._value(copied, register, x, path)
        else:
            base = SimpleNamespace if isinstance(x, SimpleNamespace) else object
            copy = mirror.keep(x, base.__new__(copied), register)
        if kind.__dictoffset__:
            self._lend_attributes(copy, x, register, path)
        for name, slot in slots_of(kind):
            Slot(copy, name).fill(mirror, (FIELD, register, word_of(slot)), x, (path, name))
        return copy

    def _lend_attributes(self, copy: Any, x: Any, register: Register, path: Any) -> None:
        mirror, real = self.mirror, _dict_reader(type(x))(x)
        place = ATTRIBUTES, register, max(0, type(x).__dictoffset__ // 8)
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

    def _for_namespaces(self) -> type:
        kind: Any = type("SimpleNamespace", (SimpleNamespace,), {"stands_for": SimpleNamespace})
        kind.__getattribute__ = lazy_attributes(_dict_reader(kind))
        return kind  # type: ignore[no-any-return]

    def _value(self, kind: Any, register: Register, x: Any, path: Any) -> Any:
        mirror = self.mirror
        tape, script, copy = mirror.tape, mirror.script, Value.__new__(kind)
        mirror.keep(x, copy, register)
        numbers = []
        sources = mirror.source, mirror.source_of_grads
        for word, number, source in zip((DATA_WORD, GRAD_WORD), (x.data, x.grad), sources):
            if (isinstance(number, float) and isfinite(number)) or (
                type(number) is int and abs(number) < EXACT
            ):
                numbers.append(symbol(tape, line := tape.append(source), float(number)))
                script.read(Action.EITHER, (FIELD, register, word), 0, line)
            else:
                numbers.append(mirror.adopt((FIELD, register, word), number, path, True))
        copy.data, copy.grad = numbers
        copy._left = copy._right = copy._mark = None
        copy._rule = x._rule if x.is_leaf else graph.Many(_FROM_OUTSIDE, (), (), copy.data)
        for rule in [x._rule] if x.is_leaf else graph.RULES_OF_LEAVES:
            action = Action.SAME if x.is_leaf else Action.OTHER
            script.add(action, (FIELD, register, RULE_WORD), script.constant(rule))
        mirror.values.append(copy)
        self._data.append(copy.data)
        self.grads.append(copy.grad)
        return copy

    def leaves(self, holder: Register, first: int, values: list[Any]) -> list[Any] | None:
        """The stand-ins for new Values in a list, from `first` on, if they are ordinary leaves.

        A network has many thousands, so these are made together, with one row for each.
        """
        mirror, script, count = self.mirror, self.mirror.script, len(values)
        numbers = [x.data for x in values], [x.grad for x in values]
        if not {*map(type, chain(*numbers))} <= {float, int} or any(x._rule for x in values):
            return None
        if not sum(map(abs, chain(*numbers))) < EXACT:
            return None
        data = mirror.tape.symbols(mirror.source, map(float, numbers[0]))
        if mirror.source_of_grads == mirror.source:
            grads = mirror.tape.symbols(mirror.source, map(float, numbers[1]))
        else:  # no program will read them, so one symbol can tell whether anything tried to
            grads = [mirror.tape.symbol(mirror.source_of_grads, 0.0)] * count
        copies: list[Any] = [*map(Value.__new__, repeat(self._value_class, count))]
        for copy, number, grad in zip(copies, data, grads):
            copy.data, copy.grad = number, grad
            copy._left = copy._right = copy._mark = copy._rule = None
        registers = [*range(script.size, script.size + count)]
        inputs = range(len(script.inputs), len(script.inputs) + 2 * count, 2)
        script.add_items(Action.LEAF, holder, first, registers, inputs)
        script.inputs += [x.line for x in chain.from_iterable(zip(data, grads))]
        script.size += count
        self._data += data
        self.grads += grads
        mirror.keep_all(values, copies, registers)
        return copies

    def _for_values(self) -> type:
        """Slots are read at full speed. The few other attributes are fetched when asked for."""
        mirror = self.mirror

        def attributes(copy: Any) -> Any:
            if type(found := dict_of_value(copy)) is not Dict and id(copy) in mirror.registers:
                register = mirror.registers[id(copy)]
                self._lend_attributes(copy, mirror.originals[id(copy)], register, register)
                return dict_of_value(copy)
            return found

        def get(copy: Any, name: str) -> Any:
            found = ABSENT if name[:2] == "__" else attributes(copy).get(name, ABSENT)
            if (found := vars(Value).get(name, ABSENT) if found is ABSENT else found) is ABSENT:
                raise AttributeError(f"'Value' object has no attribute {name!r}")
            return found

        def lazily(name: str) -> property:
            return property(
                lambda v: get(v, name), lambda v, x: dict.update(dict_of_value(v), {name: x})
            )

        members = {"label": lazily("label")}
        whole = property(attributes)
        own = {"__getattr__": get, "__dict__": whole, "__slots__": ()}
        self._attributes = attributes
        return type("Value", (Value,), members | own | {"stands_for": Value})

    def changes(self) -> Iterator[Change]:
        registers = self.mirror.registers
        for copy, data, grad in zip(self.mirror.values, self._data, self.grads):
            if copy.data is not data:
                yield (FIELD, registers[id(copy)], DATA_WORD), copy.data
            if copy.grad is not grad:
                yield (FIELD, registers[id(copy)], GRAD_WORD), copy.grad
            if copy.is_leaf and copy._rule is not self.mirror.originals[id(copy)]._rule:
                yield (FIELD, registers[id(copy)], RULE_WORD), copy._rule  # frozen, or thawed
            if type(own := dict_of_value(copy)) is dict and own:
                self._attributes(copy)  # which then tell their own changes


def slots_of(kind: type) -> list[tuple[str, Any]]:
    """Those that the user's classes add."""
    bases = [base for base in kind.__mro__ if trust.can_copy(base)]
    found = [member for base in bases for member in vars(base).items()]
    return [(name, slot) for name, slot in found if type(slot) is MemberDescriptorType]
