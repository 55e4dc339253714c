"""Stand-ins for Values. All that the compiler knows of how a Value lies in memory is here."""

from collections.abc import Iterator
from itertools import chain, repeat
from math import isfinite
from typing import Any

from autograd import graph
from autograd.compiler.trace.layouts import word_of
from autograd.compiler.trace.lines import refuse
from autograd.compiler.trace.script import FIELD, Action, Register
from autograd.compiler.trace.stand_ins import ABSENT, Change, Dict
from autograd.engine import Value
from autograd.operation import Op
from autograd.storage.node import Node, leave_to_counts

new_value = Value.__new__  # it runs no Python, so machine code may call it
WORDS = {x: word_of(new_value(Value), x) for x in ("data", "grad", "_rule")}
EMPTY_WORDS = [word_of(new_value(Value), x, Value(1)) for x in ("_left", "_right", "_mark")]
dict_of_value = vars(Node)["__dict__"].__get__


def _made(kind: Any, data: Any, grad: Any, rule: Any = None) -> Value:
    new: Any = new_value(kind)
    new.data, new.grad, new._rule = data, grad, rule
    new._left = new._right = new._mark = None
    return new  # type: ignore[no-any-return]


def _cut(*_: Any) -> Any:
    refuse(
        "backward() reaches a Value that was computed outside the function. Compute it inside, "
        "or detach() it."
    )


_FROM_OUTSIDE = Op("outside", _cut, gradient=_cut)


def _is_ordinary(grad: Any) -> bool:
    return isfinite(grad) if type(grad) is float else type(grad) is int and grad == 0


class Values:
    """The part of a mirror that deals with them."""

    def __init__(self, mirror: Any) -> None:
        self.mirror, self.kind = mirror, self._class()
        self.copies: list[Value] = []
        self.data: list[Any] = []  # what each had at first
        self.grads: list[Any] = []
        mirror.holders.append(self)

    def one(self, kind: Any, register: Register, x: Any) -> Value:
        mirror, script = self.mirror, self.mirror.script
        data_place, grad_place, rule_place = ((FIELD, register, word) for word in WORDS.values())
        data = mirror.adopt(data_place, x.data, None)
        if _is_ordinary(x.grad):
            grad = mirror.tape.symbol(mirror.source_of_grads, float(x.grad))
            script.read(Action.GRAD, grad_place, 0, grad.line)
        else:
            grad = mirror.adopt(grad_place, x.grad, None)
        for rule in [x._rule] if x.is_leaf else graph.RULES_OF_LEAVES:
            script.add(
                Action.SAME if x.is_leaf else Action.OTHER, rule_place, script.constant(rule)
            )
        rule = x._rule if x.is_leaf else graph.Many(_FROM_OUTSIDE, (), (), data)
        self.copies.append(copy := mirror.keep(x, _made(kind, data, grad, rule), register))
        self.data.append(data)
        self.grads.append(grad)
        return copy  # type: ignore[no-any-return]

    def leaves(self, holder: Register, first: int, values: list[Any]) -> list[Any] | None:
        """The stand-ins for new Values in a list, from `first` on, if they are ordinary leaves.

        A network has many thousands, so these are made together, with one row for each.
        """
        mirror, script, count = self.mirror, self.mirror.script, len(values)
        data, grads = [x.data for x in values], [x.grad for x in values]
        if {*map(type, data)} != {float} or not isfinite(sum(data)):
            return None
        if not all(map(_is_ordinary, grads)) or any(x._rule for x in values):
            return None
        data = mirror.tape.symbols(mirror.source, data)
        if mirror.source_of_grads == mirror.source:
            grads = mirror.tape.symbols(mirror.source, map(float, grads))
        else:  # no program will read them, so one symbol can tell whether anything tried to
            grads = [mirror.tape.symbol(mirror.source_of_grads, 0.0)] * count
        copies = [*map(_made, repeat(self.kind), data, grads)]
        for copy in copies:
            leave_to_counts(copy)  # or the collector would watch all that is computed from it
        registers = [*range(script.size, script.size + count)]
        inputs = range(len(script.inputs), len(script.inputs) + 2 * count, 2)
        script.add_items(Action.LEAF, holder, first, registers, inputs)
        script.inputs += [x.line for x in chain.from_iterable(zip(data, grads))]
        script.size += count
        self.copies += copies
        self.data += data
        self.grads += grads
        mirror.keep_all(values, copies, registers)
        return copies

    def _class(self) -> type:
        """Its fields are read at full speed. Other attributes are fetched when asked for."""

        def get(copy: Any, name: str) -> Any:
            found = ABSENT if name[:2] == "__" else self._attributes(copy).get(name, ABSENT)
            if found is ABSENT and name != "label":
                raise AttributeError(f"'Value' object has no attribute {name!r}")
            return "" if found is ABSENT else found

        label = property(
            lambda v: get(v, "label"), lambda v, x: dict.update(dict_of_value(v), label=x)
        )
        own = {"__getattr__": get, "__dict__": property(self._attributes), "__slots__": ()}
        return type("Value", (Value,), own | {"label": label, "stands_for": Value})

    def _attributes(self, copy: Any) -> Any:
        """Its dict. That holds only what was read, so that Python asks for the rest."""
        mirror = self.mirror
        register = mirror and mirror.registers.get(id(copy))
        if register and type(dict_of_value(copy)) is not Dict:
            real = mirror.originals[id(copy)]
            mirror.classes.lend_attributes(copy, real, register, register).forget_unread()
        return dict_of_value(copy)

    def forget(self) -> None:
        """The class of the stand-ins leads here, so nothing may lead on to them."""
        for copy in self.copies:
            vars(Node)["__dict__"].__set__(copy, {})
        self.copies.clear()
        self.mirror = None

    def changes(self) -> Iterator[Change]:
        registers, originals = self.mirror.registers, self.mirror.originals
        for copy, data, grad in zip(self.copies, self.data, self.grads):
            register, real = registers[id(copy)], originals[id(copy)]
            if copy.data is not data:
                yield (FIELD, register, WORDS["data"]), real, "data", copy.data
            if copy.grad is not grad:
                yield (FIELD, register, WORDS["grad"]), real, "grad", copy.grad
            if copy.requires_grad != real.requires_grad:
                refuse("It freezes or thaws a weight. Do that outside the function.")
            if type(own := dict_of_value(copy)) is dict and own:
                self._attributes(copy)  # which then tell their own changes
