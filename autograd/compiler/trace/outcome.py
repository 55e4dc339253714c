"""What a traced call left behind, as rows of its script: its result, and its writes."""

from __future__ import annotations

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from autograd import graph
from autograd.compiler.trace import trust
from autograd.compiler.trace.classes import slots_of
from autograd.compiler.trace.mirror import Mirror
from autograd.compiler.trace.script import (
    ATTRIBUTES,
    BASE,
    ENTRY,
    FIELD,
    ITEM,
    TUPLE_ITEMS,
    Action,
    Place,
    Register,
    Row,
    held,
    word_of,
    word_of_field,
)
from autograd.compiler.trace.stand_ins import refuse
from autograd.compiler.trace.symbols import Symbol, kind_of
from autograd.engine import Value, topological_order
from autograd.operation import is_number
from autograd.structure import contents

MOST_VISITS = 10_000_000  # of nodes, to find which Values each result depends on
_WORDS = {x: word_of_field(x) for x in ("data", "grad", "_rule", "_left", "_right", "_mark")}


class Outcome:
    """Ends the script of `mirror`. Each result that is a Value becomes one node, whose operands are
    the Values outside that it depends on. `slopes` gives the rule of that node."""

    def __init__(self, mirror: Mirror, result: Any, slopes: Any) -> None:
        self.mirror, self.script, self.slopes = mirror, mirror.script, slopes
        self.made: dict[int, tuple[Register, Any]] = {}  # by id
        self.values: dict[Value, Register] = {}  # new ones, which outlive the call
        self.reached: dict[Value, list[Value]] = {}
        self.visits, self.is_result = 0, False
        changes, appended = mirror.changes()
        self._keep_arrays_apart({place[1] for place, _ in changes})
        self.checks_end = len(self.script.rows)
        self.script.add(Action.RUN)

        # Everything is made before anything is stored, so that a failure would change nothing.
        stores: list[int] = []
        for place, x in changes:
            stores += self._store(place, x)
        for register, items in appended:
            for item in items:
                stores += self._calling(list.append, register, self.make(item))
        self.is_result = True
        returned = self.make(result)
        self._connect()
        self.script.rows += stores
        self.script.add(Action.RETURN, held(returned))
        mirror.finish(self.checks_end)

    def _keep_arrays_apart(self, written: set[Register]) -> None:
        """No other array may have the memory of one that is written."""
        script, arrays = self.script, self.mirror.arrays
        for array in (array for array in arrays if array.start in written):
            owner, register = array.real, array.register
            if owner.base is not None:
                owner, kind = owner.base, script.constant(np.ndarray)
                register = script.fill(Action.BIND, (FIELD, register, BASE), kind)
            script.add(Action.SAME, (FIELD, register, BASE))
            for other in (other for other in arrays if other is not array):
                if other.real is owner or other.real.base is owner:
                    refuse("It writes to an array, and also uses a view of it. Use just one.")
                script.add(Action.OTHER, held(other.register), register)
                script.add(Action.OTHER, (FIELD, other.register, BASE), register)

    def _store(self, place: tuple[int, Register, Any], x: Any) -> Row:
        how, holder, key = place
        if how == ENTRY:
            place = how, holder, self.make(key)
        if (owner := self.mirror.owners.get(holder)) is None:
            return self._putting(place, x)
        if isinstance(owner, type):  # Python must be told when a class changes
            return self._calling(setattr, self.script.constant(owner), place[2], self.make(x))
        return Action.PUT_DOUBLE, *place, self._output(x), 0

    def _putting(self, place: Place, x: Any) -> Row:
        if type(x) is Symbol and x.kind is float:
            return Action.PUT_FLOAT, *place, self.script.output(x.line), 0
        return Action.PUT, *place, self.make(x), 0

    def _put(self, place: Place, x: Any) -> None:
        self.script.rows.extend(self._putting(place, x))

    def _output(self, *numbers: Any) -> int:
        return self.script.output(*self.mirror.tape.lines_of(numbers))

    def _calling(self, function: Any, *arguments: Register) -> Row:
        """`function` must be written in C, and call no Python."""
        script = self.script
        return Action.CALL, *held(script.constant(function)), self._tuple(arguments), script.new()

    def call(self, function: Any, *arguments: Register) -> Register:
        self.script.rows.extend(row := self._calling(function, *arguments))
        return row[-1]

    def _tuple(self, items: Sequence[Register]) -> Register:
        made = self.script.fill(Action.NEW_TUPLE, x=len(items))
        for word, item in enumerate(items, TUPLE_ITEMS):
            self.script.add(Action.PUT, (FIELD, made, word), item)
        return made

    def make(self, x: Any) -> Register:
        """The register of the real thing that `x` stands for."""
        kind, script = type(x), self.script
        if (register := self.mirror.registers.get(id(x))) is not None:
            return register
        if id(x) in self.made:
            return self.made[id(x)][0]
        if issubclass(kind, Symbol):
            return self._number(x)
        if kind in trust.EQUATABLE or issubclass(kind, np.generic) or trust.is_unchanging(x):
            return script.constant(x)
        real = self.mirror.classes.originals.get(kind, kind)
        if issubclass(kind, Value):
            return self._value(x, Value if real is kind else real)
        if issubclass(kind, np.ndarray):
            return self._remember(x, self._array(x))
        if kind in (list, tuple) or (issubclass(kind, tuple) and hasattr(kind, "_fields")):
            return self._sequence(x, real)
        if kind is dict:
            return self._fill(self._remember(x, self.call(dict)), x)
        if real is kind and kind is not SimpleNamespace:
            refuse(f"It returns or keeps a new {kind.__name__}. Use numbers, lists and dicts.")
        base = SimpleNamespace if isinstance(x, SimpleNamespace) else object
        was_result = self.is_result
        self.is_result &= contents(x) is not None  # a new model keeps its Values
        made = self._attributes(x, self.call(base.__new__, script.constant(real)), real)
        self.is_result = was_result
        return made

    def _remember(self, x: Any, register: Register) -> Register:
        self.made[id(x)] = register, x
        return register

    def _number(self, x: Symbol) -> Register:
        script, kind = self.script, x.kind
        if issubclass(kind, float):
            return script.fill(Action.NEW_FLOAT, held(script.constant(kind)), self._output(x))
        if issubclass(kind, np.floating):
            return self.call(kind, self._number(x._real()))
        made = script.fill(Action.NEW_INT, held(script.constant(kind)), self._output(x))
        return made if kind in (int, bool) else self.call(kind, made)

    def _sequence(self, x: Any, kind: type) -> Register:
        action, how, first = Action.NEW_TUPLE, FIELD, TUPLE_ITEMS
        if kind is list:
            action, how, first = Action.NEW_LIST, ITEM, 0
        made = self._remember(x, self.script.fill(action, x=len(x)))
        for index, item in enumerate(x, first):
            self._put((how, made, index), self._plain(item))
        if kind in (list, tuple):
            return made
        return self._remember(x, self.call(tuple.__new__, self.script.constant(kind), made))

    def _fill(self, register: Register, entries: Any) -> Register:
        for key, item in entries.items():
            self._put((ENTRY, register, self.make(key)), item)
        return register

    def _attributes(self, x: Any, register: Register, kind: type) -> Register:
        self._remember(x, register)
        if kind.__dictoffset__ and vars(x):
            self._fill(self.script.fill(Action.KEEP, (ATTRIBUTES, register, 0)), vars(x))
        for name, slot in slots_of(kind):
            if hasattr(x, name):
                self._put((FIELD, register, word_of(slot)), getattr(x, name))
        return register

    def _array(self, x: Any) -> Register:
        constant = self.script.constant
        for array in self.mirror.arrays:
            if view := array.view_in(x):
                if (x.shape, view) == (array.real.shape, (0, *array.real.strides)):
                    return array.register
                parts = *map(constant, (x.shape, array.real.dtype)), array.register
                return self.call(np.ndarray, *parts, constant(view[0]), constant(view[1:]))
        if not x.flags.writeable and any(array.lent_a_part for array in self.mirror.arrays):
            refuse("It gives a view of an array from outside. Give a copy().")
        if x.dtype != object:
            return self.call(np.ndarray.copy, constant(np.asarray(x)))
        items = [*map(self._plain, x.flat)]
        if not all(is_number(item) and not isinstance(item, Value) for item in items):
            flat = self.call(np.fromiter, self.make(items), constant(object), constant(len(items)))
            return self.call(np.ndarray.reshape, flat, constant(x.shape))
        made = self._floats(self._output(*items), x.shape)
        dtype = np.result_type(*({*map(kind_of, items)} or {float}))
        return (
            made
            if dtype.type is np.float64
            else self.call(np.ndarray.astype, made, constant(dtype))
        )

    def _floats(self, first: int, shape: tuple[int, ...]) -> Register:
        layout = np.array([np.prod(shape), len(shape), *shape], np.int64)
        return self.script.fill(Action.NEW_ARRAY, held(self.script.constant(layout)), first)

    # Values

    def _plain(self, x: Any) -> Any:
        """In a result, a Value that depends on none outside is just its number."""
        if not (self.is_result and isinstance(x, Value)) or self._is_outside(x):
            return x
        has_any = self.mirror.values or self.values
        return x if has_any and any(map(self._is_outside, self._reach(x))) else x.data

    def _is_outside(self, x: Value) -> bool:
        return id(x) in self.mirror.registers or x in self.values

    def _reach(self, x: Value) -> list[Value]:
        if x not in self.reached:
            nodes, leaves = topological_order(x)
            self.reached[x] = leaves + nodes[:-1] if nodes else []
            self.visits += len(self.reached[x])
            if self.visits > MOST_VISITS:
                refuse("It gives too many Values of a large graph. Return their .data instead.")
        return self.reached[x]

    def _value(self, x: Value, kind: type) -> Register:
        if (plain := self._plain(x)) is not x:
            return self.make(plain)
        made = self.values[x] = self.call(Value.__new__, self.script.constant(kind))
        for name, word in _WORDS.items():
            self._put((FIELD, made, word), None if name[0] == "_" else getattr(x, name))
        if not x.requires_grad:
            self._put((FIELD, made, _WORDS["_rule"]), x._rule)
        return self._attributes(x, made, kind)

    def _connect(self) -> None:
        """Give each new node its rule. For its numbers it gets all the inputs of the call."""
        script, tuples = self.script, {}
        if nodes := [node for node in self.values if not node.is_leaf]:
            numbers = self._floats(script.output(*script.inputs), (len(script.inputs),))
        for node in nodes:
            if any(map(graph.is_by_hand, [node, *self._reach(node)])):
                refuse("It gives a Value with a `_backward` closure. Use autograd.primitive.")
            operands = [*filter(self._is_outside, self._reach(node))]
            if (key := (*map(self.make, operands),)) not in tuples:
                tuples[key] = self._tuple(key)
            find = script.constant(self.slopes.finder(node, operands))
            recorded = (
                script.constant(self.slopes.recorded),
                self._tuple([find, numbers, tuples[key]]),
            )
            parts = (
                script.constant(self.slopes.op),
                tuples[key],
                self.call(tuple.__new__, *recorded),
            )
            many = self._tuple([*parts, self.make(node.data)])
            rule = self.call(tuple.__new__, script.constant(graph.Many), many)
            script.add(Action.PUT, (FIELD, self.values[node], _WORDS["_rule"]), rule)
