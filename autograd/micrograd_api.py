"""`_prev`, `_op` and `_backward`, which programs written for micrograd read and assign."""

from collections.abc import Callable, Iterable
from typing import Any

from autograd import graph
from autograd.engine import Value
from autograd.operation import TABLE
from autograd.operators import extend_value


@extend_value
class _MicrogradAPI:
    """A Value stores none of the three. They are worked out when asked for."""

    @property
    def _op(self: Any) -> str:
        if "_op_name" in vars(self) or self.is_leaf or graph.is_by_hand(self):
            return str(vars(self).get("_op_name", ""))
        op, _, numbers, _ = record = graph.record(self)
        if _has_constant_exponent(record):
            return f"**{numbers[1]:.15g}"
        return "ReLU" if op.name == "relu" else op.symbol or op.name

    @_op.setter
    def _op(self, name: str) -> None:
        vars(self)["_op_name"] = name

    @property
    def _prev(self: Any) -> set[Value]:
        return {*graph.operands(self), *_constants(self)}

    @_prev.setter
    def _prev(self: Any, children: Iterable[Value]) -> None:
        if not (children := list(children)):
            return
        if not all(isinstance(child, Value) for child in children):
            raise TypeError(
                "The second argument of Value() is its children, which must be Values. "
                'To name a Value, write Value(2.0, label="a").'
            )
        if self.is_leaf or set(children) != self._prev:
            _make_by_hand(self, children)

    @property
    def _backward(self: Any) -> Callable[[], None]:
        def by_the_table() -> None:
            if not graph.is_by_hand(self):
                for operand, slope, _ in graph.edges(self):
                    operand.grad += self.grad * slope
                _constants(self)

        return vars(self).get("_closure", by_the_table)  # type: ignore[no-any-return]

    @_backward.setter
    def _backward(self: Any, closure: Callable[[], None]) -> None:
        if not self.is_leaf and not graph.is_by_hand(self):  # it replaces a built-in rule
            self._op = self._op  # its name outlives its rule
            _make_by_hand(self, [*graph.operands(self)])
        vars(self)["_closure"] = closure


def _make_by_hand(node: Any, children: list[Value]) -> None:
    node._rule = graph.Many(graph.CUSTOM, children, [child.data for child in children], node.data)
    node._left = node._right = None


def _has_constant_exponent(record: graph.Record) -> bool:
    return record.op is TABLE["power"] and record.operands[1] is None


def _constants(node: Value) -> list[Value]:
    """A leaf for each constant operand, the same one every time, with its gradient up to date."""
    if node.is_leaf or _has_constant_exponent(record := graph.record(node)):
        return []
    op, operands, numbers, result = record
    places = [place for place, operand in enumerate(operands) if operand is None]
    if not places:
        return []
    leaves: list[Value] = vars(node).setdefault(
        "_constant_leaves", [Value(numbers[place]) for place in places]
    )
    slopes = op.lenient_slopes(numbers, result, numbers)
    for place, leaf in zip(places, leaves):
        leaf.grad = node.grad * slopes[place]
    return leaves
