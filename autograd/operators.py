"""Gives Value the table's operations by name, and makes it behave like a number in Python."""

import sys
from collections.abc import Sequence
from operator import mul
from types import FrameType
from typing import Any

from autograd.arithmetic import COMPARISONS, give_operators
from autograd.bytecode import is_searching
from autograd.caller import current_attempt
from autograd.context import current_scope, printable, tie_listener
from autograd.engine import Value
from autograd.graph import Many
from autograd.operation import TABLE, Number, Op, add_up, as_number, is_number, plain

DOT, EQUAL = TABLE["dot"], COMPARISONS["equal"]
node_of_many, new_tuple = Value._of_many, tuple.__new__


def extend_value(members: type) -> type:
    """A class decorator that puts the members of its class on Value itself."""
    for name, member in vars(members).items():
        if name == "_rank" or callable(member) or isinstance(member, property):
            setattr(Value, name, member)
    return members


def _seeks_a_node(frame: FrameType, *values: Value) -> bool:
    """Under grad, code that was written for floats seeks a number, unless it is among weights."""
    if not is_searching(frame):
        return False
    scope = current_scope.get()
    if not (scope and current_attempt.get()) or {"Value", "_prev"} & {*frame.f_code.co_names}:
        return True
    return all(v.is_leaf and not scope.varies(v) for v in values)


@extend_value
class _Operators:
    _rank = Number.TOP

    def _apply(self: Any, op: Op, operands: Sequence[Any]) -> Any:
        if op.arity == 1:
            return self._unary(op)
        if op.arity == 2:
            reflected = self is not operands[0]
            return self._binary(as_number(operands[not reflected], op), op, reflected)
        values = [v if isinstance(v, Value) else None for v in operands]
        xs = [as_number(x, op) if v is None else v.data for v, x in zip(values, operands)]
        out = op(*xs)
        op.report_corner(values, xs)
        return node_of_many(new_tuple(Many, (op, values, xs, out)))

    def _dot(self: Any, ws: Sequence[Any], xs: Sequence[Any], bias: Any) -> Any:
        """A network is made of these, so the usual case goes round `_apply`, for speed."""
        b, offset = (bias, bias.data) if type(bias) is Value else (None, bias)
        try:
            weights = [w.data for w in ws]
            if type(weights[0]) is float:
                if type(xs[0]) is Value:
                    inputs, operands = [x.data for x in xs], (*ws, *xs, b)
                else:
                    inputs, operands = [x * 1.0 for x in xs], (*ws, *[None] * len(xs), b)
                if type(inputs[0]) is float:
                    out = add_up(map(mul, weights, inputs), offset)
                    if type(out) is float:
                        numbers = (*weights, *inputs, offset)
                        return node_of_many(new_tuple(Many, (DOT, operands, numbers, out)))
        except (AttributeError, TypeError):
            pass  # Values and plain numbers are mixed
        return self._apply(DOT, (*ws, *xs, bias))

    # Comparisons go by data and make no node, so `if` and `while` work as on floats: the graph
    # records only the branch that was taken. Sets and dicts go by identity.

    def _compare(self: Any, op: Op, other: Any) -> Any:
        if type(other) is float or type(other) is int:
            other = y = float(other)
        elif isinstance(other, Value):
            y = other.data
        elif is_number(other):
            other = y = as_number(other, op)
        else:
            return NotImplemented
        x = self.data
        if listen := tie_listener.get():
            listen(op, (self, other), x == y)
        if (attempt := current_attempt.get()) and attempt.masking:
            return attempt.as_mask(op.forward(x, y), sys._getframe(2))
        return op.forward(x, y)

    def __eq__(self: Any, other: Any) -> Any:
        """A search of a list also asks this, but it is looking for a node, as in a set."""
        twins = isinstance(other, Value) and (self.data == other.data) is not False
        if twins and other is not self and _seeks_a_node(sys._getframe(1), self, other):
            return False
        return self._compare(EQUAL, other)

    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __repr__(self: Any) -> str:
        label = printable(f", label={self.label!r}") if self.label else ""
        return f"Value(data={self.data}, grad={self.grad}{label})"

    def __format__(self: Any, spec: str) -> str:
        return format(self.data, spec) if spec else str(self)

    def _plain(self: Any) -> Any:
        return plain(as_number(self.data, "Value"))


give_operators(Value)
