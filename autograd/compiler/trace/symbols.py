"""The numbers that are traced.

A `Symbol` is one more kind of number, so the engine, the table and the user's function run on it
unchanged. It carries an example, the number it stands for in this call, which decides any branch.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from autograd.arithmetic import COMPARISONS, Arithmetic
from autograd.compiler.trace.converting import Converting
from autograd.compiler.trace.kinds import (
    BOOLEANS,
    FLOATS,
    OPERATORS,
    TOO_SHORT,
    is_short,
    result_kind,
    standard,
)
from autograd.compiler.trace.lines import (
    CODES,
    CONDITIONS,
    FORMAT,
    ONE,
    ZERO,
    Line,
    Lines,
    refuse,
)
from autograd.operation import TABLE, Number, Op, is_number
from autograd.storage import node as storage

FEWEST_AT_ONCE = 24  # operands of a dot


def symbol(tape: Any, line: Line, number: float, kind: type = float) -> Symbol:
    """One that stands for a number of the type `kind`."""
    new: Symbol = Symbol() if kind in FLOATS else Unusual() if is_short(kind) else tape.whole(kind)
    new.tape, new.line, new.number, new.kind = tape, line, number, kind
    storage.leave_to_counts(new)  # when a recording ends, its tape lets go of all symbols
    return new


def line_of(tape: Lines, x: Any) -> Line:
    """The line of a symbol, or of a constant."""
    return x.line if isinstance(x, Symbol) and x.tape is tape else tape.constant(float(x))


def lines_of(tape: Lines, xs: Iterable[Any]) -> list[Line]:
    return [x.line if type(x) is Symbol and x.tape is tape else line_of(tape, x) for x in xs]


def _dot(tape: Lines, operands: Sequence[Any]) -> Symbol:
    """The lines that a loop of products and sums would leave, all at once."""
    lines, size = lines_of(tape, operands), len(operands) // 2
    rows = np.full((size, 2, 4), ONE)
    rows[:, :, 0] = CODES["multiply"], CODES["add"]
    rows[:, 0, 1], rows[:, 0, 2] = lines[:size], lines[size:-1]
    rows[:, 1, 2] = products = len(tape) + 2 * np.arange(size)
    rows[:, 1, 1], rows[0, 1, 1] = products - 1, lines[-1]
    numbers = [x if type(x) is float else x.number for x in operands]
    return symbol(tape, tape.extend(rows.reshape(-1, 4))[-1], TABLE["dot"].forward(*numbers))


def _quick(name: str, reflected: bool, neutral: float | None = None) -> Callable[..., Any]:
    """An operator. Most of a trace is these, on floats, so that case is written out for speed."""
    op, code, pack = TABLE[name], CODES[name], FORMAT.pack
    forward = op.forward
    is_cheap = name in ("add", "multiply") or (name, reflected) == ("subtract", False)

    def method(self: Symbol, other: Any) -> Any:
        if type(self) is not Symbol:
            return self._binary(other, op, reflected)
        tape, kind = self.tape, self.kind
        if type(other) is float or type(other) is int:
            if other == neutral:
                return self
            y = float(other)
            b = tape.known.get(y) or tape.constant(y)
        elif type(other) is Symbol and other.tape is tape:
            b, y = other.line, other.number
            if kind is float:
                kind = other.kind
        else:
            return self._binary(other, op, reflected)
        a, x = self.line, self.number
        if reflected:
            a, b, x, y = b, a, y, x
        new = Symbol()
        new.tape, new.kind = tape, kind
        storage.leave_to_counts(new)
        if is_cheap:  # to look for an earlier line like it would cost more than it could save
            new.number = forward(x, y)
            new.line = line = len(flat := tape.flat) >> 4
            flat += pack(code, a, b, ONE)
            if line > tape.limit:
                tape.take_stock()
        else:
            new.line, new.number = tape.operation(name, (a, b)), _example(tape, forward, x, y)
        return new

    return method


def _example(tape: Lines, forward: Callable[..., Any], *numbers: float) -> float:
    try:
        return float(forward(*numbers))
    except (ValueError, ArithmeticError):
        tape.spoiled = True
        return math.nan


class Symbol(Converting, Arithmetic):  # type: ignore[misc]
    """A float that is being traced."""

    __slots__ = ("kind", "line", "number", "tape")
    precedence = 0  # of two operands, the one with more works out what an operator gives

    __add__ = _quick("add", False)
    __radd__ = _quick("add", True, 0.0)  # each gradient starts so; a -0.0 keeps its sign here
    __sub__, __rsub__ = _quick("subtract", False), _quick("subtract", True)
    __mul__, __rmul__ = _quick("multiply", False, 1.0), _quick("multiply", True, 1.0)
    __truediv__, __rtruediv__ = _quick("divide", False, 1.0), _quick("divide", True)
    __pow__ = _quick("power", False, 1.0)
    __floor__, __ceil__, __trunc__ = Converting.__floor__, Converting.__ceil__, Converting.__trunc__

    def _apply(self, op: Op, operands: Sequence[Any]) -> Any:
        """A function of the table, which gives a float whatever it is given."""
        tape = self.tape
        if op is TABLE["dot"] and len(operands) > FEWEST_AT_ONCE:
            return _dot(tape, operands)
        if op.gradient or TABLE.get(op.name, CONDITIONS.get(op.name)) is not op:
            # One of many operands, or a user's primitive, is traced like any other function.
            first, result = len(tape), op.forward(*map(as_float, operands))
            if op.gradient and op.name not in ("dot", "total"):
                tape.inner.update(range(first, len(tape)))
            return result
        return self._record(op, operands, bool if op.name in CONDITIONS else float)

    def _record(self, op: Op, operands: Sequence[Any], kind: type) -> Any:
        tape, lines, numbers = self.tape, [], []
        for x in operands:
            if isinstance(x, Symbol) and x.tape is tape:
                lines.append(x.line)
                numbers.append(x.number)
            else:
                lines.append(tape.constant(x := float(x)))
                numbers.append(x)
                if x != x and op.kink:  # the instructions of maximum and its kin would drop a NaN
                    tape.operation("forbid", (ONE,))
        if op.name == "not_equal" and lines[1] == ZERO and tape.is_condition(lines[0]):
            return symbol(tape, lines[0], numbers[0], kind)
        line, number = tape.operation(op.name, lines), _example(tape, op.forward, *numbers)
        if kind is bool:
            tape.truths[line] = number
        return symbol(tape, line, number, kind)

    def _unary(self, op: Op) -> Any:
        if TABLE.get(op.name) is op:  # the usual case, directly
            line = self.tape.operation(op.name, (self.line,))
            return symbol(self.tape, line, _example(self.tape, op.forward, self.number))
        return self._apply(op, (self,))

    def _binary(self, other: Any, op: Op, reflected: bool = False) -> Any:
        if not is_number(other):
            return NotImplemented
        operands = (other, self) if reflected else (self, other)
        if not op.symbol or (isinstance(other, Number) and not isinstance(other, Symbol)):
            return op(*operands)
        leads = isinstance(other, Symbol) and other.precedence > self.precedence
        return (other if leads else self)._operate(op, operands)

    def _operate(self, op: Op, operands: Sequence[Any]) -> Any:
        """One of Python's operators, whose result has the type that it has in Python."""
        kinds = [*map(kind_of, operands)]
        if op.arity != 1 and is_short(result_kind("add", *kinds)):  # even to compare would round
            refuse(TOO_SHORT)
        kind = result_kind(op.name, *kinds)
        if op.name == "multiply" and any(type(x) is float and x == 1 for x in operands):
            return self._like(kind)
        return self._record(op, operands, kind)

    def __neg__(self) -> Any:
        return self._operate(TABLE["negative"], (self,))

    def __pos__(self) -> Any:
        return self._operate(TABLE["positive"], (self,))

    def __abs__(self) -> Any:
        return self._operate(TABLE["absolute"], (self,))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        """NumPy's scalars bring their operators here."""
        op = TABLE.get(ufunc.__name__) or COMPARISONS.get(ufunc.__name__)
        is_operator = op and op.symbol and method == "__call__" and not options
        if op and is_operator and isinstance(inputs[0], np.generic):
            return self._binary(inputs[0], op, reflected=True)
        return self.tape.by_ufunc(ufunc, method, *inputs, **options)

    def _evaluate(self, op: Op, operands: Sequence[Any], xs: Sequence[Any]) -> Sequence[Any]:
        """A node stores its slopes whether or not anything will ask for them."""
        tape = self.tape
        for x in xs:
            if type(x) is not float and type(x) is not Symbol:
                if any(isinstance(x, Number) and not isinstance(x, Symbol) for x in xs):
                    return super()._evaluate(op, operands, xs)
                xs = [x._real() if isinstance(x, Symbol) else float(x) for x in xs]
                break
        if op.symbol and op.arity == 2:
            out = as_float(OPERATORS[op.name](*xs))
        else:
            out = self._unary(op) if op.arity == 1 else self._apply(op, xs)
        first, spoiled = len(tape.flat), tape.spoiled
        if op.corner:
            op.report_corner(operands, xs)
        try:
            slopes = op.slopes(xs, out, operands)
        except (ValueError, ArithmeticError):  # in a part that is all constants
            slopes = op.lenient_slopes(xs, out, operands)
        if len(tape.flat) > first:
            tape.optional += first >> 4, len(tape.flat) >> 4
            tape.spoiled = spoiled
        return out, *slopes

    def _take(self, items: Any) -> Any:
        return self.tape.take(items, self)

    def _like(self, kind: type) -> Any:
        """The same number, with another type."""
        return symbol(self.tape, self.line, self.number, kind)

    def _real(self) -> Symbol:
        return self if self.kind is float else symbol(self.tape, self.line, self.number)

    def _rarely(self) -> bool:
        self.tape.operation("forbid", (self.line,))
        return False


class Unusual(Symbol):
    """Its operators must work out the type of each result. As it stands, it is a float32."""

    __slots__ = ()


def kind_of(x: Any) -> type:
    return x.kind if isinstance(x, Symbol) else float if type(x) is float else standard(type(x))


def as_float(x: Any) -> Any:
    return x._real() if isinstance(x, Symbol) else x


def is_condition(x: Any) -> bool:
    return kind_of(x) in BOOLEANS
