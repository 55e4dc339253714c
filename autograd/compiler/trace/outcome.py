"""What a traced call left behind, as rows of its script: its result, and its writes."""

import operator
from types import SimpleNamespace
from typing import Any

import numpy as np

from autograd import graph
from autograd.compiler.trace import trust, values
from autograd.compiler.trace.backward import gradients
from autograd.compiler.trace.choosing import expect_a_value
from autograd.compiler.trace.classes import has_slots
from autograd.compiler.trace.layouts import TUPLE_ITEMS
from autograd.compiler.trace.lines import refuse
from autograd.compiler.trace.mirror import Mirror
from autograd.compiler.trace.mixed import LADDER, Mixed
from autograd.compiler.trace.script import (
    ATTRIBUTES,
    ENTRY,
    FIELD,
    ITEM,
    Action,
    Place,
    Register,
    Row,
    held,
)
from autograd.compiler.trace.stand_ins import APPENDED
from autograd.compiler.trace.symbols import Symbol, kind_of
from autograd.engine import Value, topological_order
from autograd.operation import is_number


class Outcome:
    """Ends the script of `mirror`. Each new Value becomes one node, whose operands are the Values
    outside that it depends on. `op` is the operation of that node.

    The script has two endings. Its ``stores`` make the ``writes``, which are (owner, key) pairs.
    Its ``notes`` change nothing: they put what would be written on the ``sheet``.
    """

    def __init__(self, mirror: Mirror, result: Any, op: Any) -> None:
        self.mirror, self.script = mirror, mirror.script
        self.made: dict[int, tuple[Register, Any]] = {}  # by id
        self.values: dict[Value, Register] = {}  # new ones, which outlive the call
        changes, script = mirror.changes(), self.script
        checks_end = len(script.rows)
        script.add(Action.RUN)

        # Everything is made before anything is stored, so that a failure would change nothing.
        self.sheet: list[Any] = [None] * len(changes)
        self.writes = [(owner, mirror.originals.get(id(key), key)) for _, owner, key, _ in changes]
        self.stores: list[int] = []
        self.notes: list[int] = []
        sheet = script.constant(self.sheet)
        for index, (place, owner, key, x) in enumerate(changes):
            self.notes += (note := self._putting((ITEM, sheet, index), x, owner))
            self.stores += self._store(place, owner, key, note)
        returned = self.make(result)
        self._connect(op)
        for ending in self.stores, self.notes:
            ending += Action.RETURN, *held(returned), 0, 0
        mirror.tape.pin_unused_truths(script.outputs)
        mirror.finish(checks_end)

    def _store(self, place: Place, owner: Any, key: Any, note: Row) -> Row:
        script, (how, holder, _), (action, *_, x, _) = self.script, place, note
        if type(owner) is np.ndarray:
            return Action.PUT_DOUBLE, *place, x, 0
        if key is not APPENDED and not isinstance(owner, type):
            return action, *((how, holder, self.make(key)) if how == ENTRY else place), x, 0
        if action == Action.PUT_FLOAT:
            x = script.fill(Action.NEW_FLOAT, held(script.constant(float)), x)
        if key is APPENDED:
            return script.calling(list.append, holder, x)
        # Python must be told of a change to a class.
        return script.calling(setattr, script.constant(owner), self.make(key), x)

    def _putting(self, place: Place, x: Any, owner: Any = None) -> Row:
        if (type(x) is Symbol and x.kind is float) or type(owner) is np.ndarray:
            if isinstance(x, Value):
                refuse("It stores a Value in an array of floats. Store its .data.")
            return Action.PUT_FLOAT, *place, self._output(x), 0
        return Action.PUT, *place, self.make(x), 0

    def _put(self, place: Place, x: Any) -> None:
        self.script.rows.extend(self._putting(place, x))

    def _output(self, *numbers: Any) -> int:
        return self.script.output(*self.mirror.tape.lines_of(numbers))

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
        if issubclass(kind, Value) and not has_slots(real):
            return self._value(x, Value if real is kind else real)
        if issubclass(kind, np.ndarray):
            return self._remember(x, self._array(x))
        if kind in (list, tuple) or (issubclass(kind, tuple) and hasattr(kind, "_fields")):
            return self._sequence(x, real)
        if kind is dict:
            return self._fill(self._remember(x, script.call(dict)), x)
        if (real is kind and kind is not SimpleNamespace) or has_slots(real):
            refuse(f"It returns or keeps a new {kind.__name__}. Use numbers, lists and dicts.")
        base = SimpleNamespace if isinstance(x, SimpleNamespace) else object
        return self._attributes(x, script.call(base.__new__, script.constant(real)), real)

    def _remember(self, x: Any, register: Register) -> Register:
        self.made[id(x)] = register, x
        return register

    def _number(self, x: Symbol) -> Register:
        script = self.script
        if type(x) is Mixed:
            rung = self._number(x.rung._like(int))
            kind = script.call(operator.getitem, script.constant(LADDER), rung)
            return script.call(operator.call, kind, self._number(x._real()))
        if issubclass(x.kind, float):
            return script.fill(Action.NEW_FLOAT, held(script.constant(x.kind)), self._output(x))
        return script.call(x.kind, self._number(x._real()))

    def _sequence(self, x: Any, kind: type) -> Register:
        action, how, first = Action.NEW_TUPLE, FIELD, TUPLE_ITEMS
        if kind is list:
            action, how, first = Action.NEW_LIST, ITEM, 0
        made = self._remember(x, self.script.fill(action, x=len(x)))
        for index, item in enumerate(x, first):
            self._put((how, made, index), item)
        return made if kind in (list, tuple) else self._remember(x, self._named(kind, made))

    def _named(self, kind: type, items: Register) -> Register:
        return self.script.call(tuple.__new__, self.script.constant(kind), items)

    def _fill(self, register: Register, entries: Any) -> Register:
        for key, item in entries.items():
            self._put((ENTRY, register, self.make(key)), item)
        return register

    def _attributes(self, x: Any, register: Register, kind: type) -> Register:
        self._remember(x, register)
        if kind.__dictoffset__ and vars(x):
            self._fill(self.script.fill(Action.KEEP, (ATTRIBUTES, register, 0)), vars(x))
        return register

    def _array(self, x: Any) -> Register:
        """NumPy's own `copy` and `astype` would let other threads in, half way through a call."""
        script, items = self.script, [*x.flat]
        are_numbers = all(is_number(item) and not isinstance(item, Value) for item in items)
        dtype = x.dtype
        if are_numbers and dtype.kind == "O":
            dtype = np.result_type(*({*map(kind_of, items)} or {float}))
        if dtype.type is np.float64:
            return self._floats(self._output(*items), x.shape)
        parts = self.make(items), script.constant(dtype), script.constant(len(items))
        return script.call(
            np.ndarray.reshape, script.call(np.fromiter, *parts), script.constant(x.shape)
        )

    def _floats(self, first: int, shape: tuple[int, ...]) -> Register:
        layout = np.array([np.prod(shape), len(shape), *shape], np.int64)
        return self.script.fill(Action.NEW_ARRAY, held(self.script.constant(layout)), first)

    def _value(self, x: Value, kind: type) -> Register:
        expect_a_value(x)
        made = self.values[x] = self.script.call(values.new_value, self.script.constant(kind))
        self._put((FIELD, made, values.WORDS["data"]), x.data)
        self._put((FIELD, made, values.WORDS["grad"]), x.grad)
        self._put((FIELD, made, values.WORDS["_rule"]), None if x.requires_grad else graph.FROZEN)
        for word in values.EMPTY_WORDS:
            self._put((FIELD, made, word), None)
        return self._attributes(x, made, kind)

    def _connect(self, op: Any) -> None:
        """Give each new node its slopes. To those that follow it is then a leaf, since the engine
        will take their gradients on from there. So is any Value from outside."""
        script, outside, mark = self.script, self.mirror.registers, object()
        nodes = [node for value in self.values for node in topological_order(value, mark)[0]]
        if any(map(graph.is_by_hand, nodes)):
            refuse("It gives a Value with a `_backward` closure. Use autograd.primitive.")
        for node in nodes:
            if node in self.values:
                slopes = gradients(self.mirror.tape, node)
                operands = [x for x in slopes if id(x) in outside or x in self.values]
                numbers = self._floats(self._output(*map(slopes.get, operands)), (len(operands),))
                own = script.tuple_of([*map(self.make, operands)])
                listed = script.constant(np.ndarray.tolist)
                recorded = self._named(op.recorded, script.tuple_of([listed, numbers, own]))
                parts = script.constant(op), own, recorded, self.make(node.data)
                rule = self._named(graph.Many, script.tuple_of(parts))
                script.add(Action.PUT, (FIELD, self.values[node], values.WORDS["_rule"]), rule)
            if node in self.values or id(node) in outside:
                graph.spend([node])
