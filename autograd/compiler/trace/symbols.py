"""The numbers that are traced.

A `Symbol` is one more kind of number, so the engine, the table and the user's function run on it
unchanged. It carries an example, the number it stands for in this call, which decides any branch.
Machine code holds every number as a float. A `Whole` stands for an int or a bool, and leaves
guards that its float is exact.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from autograd import ops
from autograd.arithmetic import COMPARISONS, Arithmetic
from autograd.compiler.trace.dtypes import keeping_dtypes
from autograd.compiler.trace.lines import (
    BOTH,
    CODES,
    CONDITIONS,
    EITHER,
    FORMAT,
    ONE,
    ZERO,
    CannotCompile,
    Line,
    Lines,
    recording,
)
from autograd.engine import Value
from autograd.operation import TABLE, Number, Op, is_number
from autograd.structure import take

EXACT = 2**53  # from here on, floats skip whole numbers
FEWEST_AT_ONCE = 24  # operands of a dot
BOOLEANS = bool, np.bool_

_OPERATORS = {name: op.forward for name, op in COMPARISONS.items()} | {
    name: operator.pow if name == "power" else op.forward
    for name, op in TABLE.items()
    if op.symbol or name == "absolute"
}
_BRANCH = (
    "Python branches on a number that differs from row to row. In place of if, and and or, use "
    "autograd.where(condition, a, b), & and |."
)
_INDEX = "An index or a count differs from row to row. In place of table[t], write take(table, t)."


def symbol(tape: Lines, line: Line, number: float, kind: type = float) -> Symbol:
    """One that stands for a number of the type `kind`."""
    new: Symbol
    if kind is float or kind is np.float64:
        new = Symbol()
    elif _is_short(kind):
        new = Short()
    else:
        new = Whole()
        new.bound = 1 if kind in BOOLEANS else _limits(kind)[1]
    new.tape, new.line, new.number, new.kind = tape, line, number, kind
    return new


def line_of(tape: Lines, x: Any) -> Line:
    """The line of a symbol, of a Value's data, or of a constant."""
    if isinstance(x, Value):
        x = x.data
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
    op, code, pack, current = TABLE[name], CODES[name], FORMAT.pack, recording.get
    forward, is_cheap = (
        op.forward,
        name in ("add", "multiply") or (name, reflected) == ("subtract", False),
    )

    def method(self: Symbol, other: Any) -> Any:
        tape, kind = self.tape, self.kind
        if type(other) is float or type(other) is int:
            if other == neutral:
                return self
            if tape is not current():
                return self._binary(other, op, reflected)
            y = float(other)
            b = tape.known.get(y) or tape.constant(y)
        elif type(other) is Symbol and other.tape is tape is current():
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
        if is_cheap:  # to look for an earlier line like it would cost more than it could save
            new.number = forward(x, y)
            new.line = line = len(flat := tape.flat) >> 4
            flat += pack(code, a, b, ONE)
            if line > tape.limit:
                tape.overflow()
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


class Symbol(Arithmetic):
    """A float that is being traced. Outside its own recording it acts as its example.

    ``kind`` is the type that the number has in an eager call: Python's or one of NumPy's.
    """

    __slots__ = ("kind", "label", "line", "number", "tape")  # a label may be set, as on a Value
    tape: Lines
    line: Line
    number: float
    kind: type

    __add__ = _quick("add", False)
    __radd__ = _quick("add", True, 0.0)  # each gradient starts so; a -0.0 keeps its sign here
    __sub__, __rsub__ = _quick("subtract", False), _quick("subtract", True)
    __mul__, __rmul__ = _quick("multiply", False, 1.0), _quick("multiply", True, 1.0)
    __truediv__, __rtruediv__ = _quick("divide", False, 1.0), _quick("divide", True)
    __pow__ = _quick("power", False, 1.0)

    def _apply(self, op: Op, operands: Sequence[Any]) -> Any:
        """A function of the table, which gives a float whatever it is given."""
        tape = self.tape
        if tape is not recording.get():
            return op(*[x._plain() if isinstance(x, Symbol) else x for x in operands])
        if op is TABLE["dot"] and len(operands) > FEWEST_AT_ONCE:
            return _dot(tape, operands)
        if op.gradient or TABLE.get(op.name, CONDITIONS.get(op.name)) is not op:
            # One of many operands, or a user's primitive, is traced like any other function.
            first, result = len(tape), op.forward(*map(as_float, operands))
            if op.gradient and op.name not in ("dot", "total"):
                tape.inner.update(range(first, len(tape)))
            return result
        return self._record(op, operands, bool if op.name in CONDITIONS else float)

    def _record(self, op: Op, operands: Sequence[Any], kind: type) -> Symbol:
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
        number = _example(tape, op.forward, *numbers)
        return symbol(tape, tape.operation(op.name, lines), number, kind)

    def _unary(self, op: Op) -> Any:
        if self.tape is recording.get() and TABLE.get(op.name) is op:  # the usual case, directly
            line = self.tape.operation(op.name, (self.line,))
            return symbol(self.tape, line, _example(self.tape, op.forward, self.number))
        return self._apply(op, (self,))

    def _binary(self, other: Any, op: Op, reflected: bool = False) -> Any:
        if not is_number(other):
            return NotImplemented
        operands = (other, self) if reflected else (self, other)
        if not op.symbol or (isinstance(other, Number) and not isinstance(other, Symbol)):
            return op(*operands)
        if type(other) not in (float, int, Whole) or self.tape is not recording.get():
            return self._operate(op, operands)
        # Whole numbers are slow to trace, and `step + 1` may be written once for each weight.
        operand = (other.tape, other.line, other.kind) if type(other) is Whole else repr(other)
        if (key := (op, reflected, self.line, self.kind, operand)) not in self.tape.results:
            self.tape.results[key] = self._operate(op, operands)
        return self.tape.results[key]

    def _operate(self, op: Op, operands: Sequence[Any]) -> Any:
        """One of Python's operators, whose result has the type that it has in Python."""
        if self.tape is not recording.get():
            return _OPERATORS[op.name](*[_outside(x) for x in operands])
        kind = _result_kind(op.name, *[kind_of(x) for x in operands])
        for x in operands:
            if type(x) is float and x == 1 and op.name == "multiply":
                return symbol(self.tape, self.line, self.number, kind)
            if isinstance(x, int | np.integer) and abs(int(x)) >= EXACT and type(self) is Whole:
                self.tape.refuse(too_great())
        if not _is_exact(op, operands):
            self.tape.refuse(too_short())
        if issubclass(kind, float | np.floating) or op.name in COMPARISONS:
            return self._record(op, operands, kind)
        return _whole_result(self, op, operands, kind)

    def __neg__(self) -> Any:
        return self._operate(TABLE["negative"], (self,))

    def __pos__(self) -> Any:
        return self._operate(TABLE["positive"], (self,))

    def __abs__(self) -> Any:
        return self._operate(TABLE["absolute"], (self,))

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        """NumPy's scalars bring their operators here."""
        name = ufunc.__name__
        is_plain = all(isinstance(x, np.generic | int | float | Symbol) for x in inputs)
        if name in _OPERATORS and method == "__call__" and is_plain and not options:
            return self._operate(TABLE.get(name) or COMPARISONS[name], inputs)
        ours = partial(Value.__array_ufunc__, self, ufunc, method)  # type: ignore[attr-defined]
        return keeping_dtypes(getattr(ufunc, method), ours, *inputs, **options)

    def _evaluate(self, op: Op, operands: Sequence[Any], xs: Sequence[Any]) -> Sequence[Any]:
        """A node stores its slopes whether or not anything will ask for them."""
        tape = self.tape
        if tape is not recording.get():
            return [*op.evaluate(*[x for pair in zip(operands, map(_outside, xs)) for x in pair])]
        if not _OURS.issuperset(map(type, xs)):
            return super()._evaluate(op, operands, xs)
        xs = [*map(as_float, xs)] if self.kind is not float or type(xs[-1]) is Whole else xs
        if op.symbol and op.arity == 2:
            out = _OPERATORS[op.name](*xs)
        else:
            out = self._unary(op) if op.arity == 1 else self._apply(op, xs)
        if op.corner:
            op.report_corner(operands, xs)
        first, spoiled = len(tape.flat), tape.spoiled
        try:
            slopes = op.slopes(xs, out, operands)
        except (ValueError, ArithmeticError):  # in a part that is all constants
            slopes = op.lenient_slopes(xs, out, operands)
        if len(tape.flat) > first:
            tape.optional += first >> 4, len(tape.flat) >> 4
            tape.spoiled = spoiled
        return out, *slopes

    def _take(self, items: Any) -> Any:
        is_traced = self.tape is recording.get()
        return recording.get().take(items, self) if is_traced else take(items, self._plain())

    def _real(self) -> Symbol:
        return self if self.kind is float else symbol(self.tape, self.line, self.number)

    def _plain(self) -> Any:
        return self if self.tape is recording.get() else self.kind(self.number)

    def _rarely(self) -> bool:
        if self.tape is not recording.get():
            return self.number != 0
        self.tape.operation("forbid", (self.line,))
        return False

    def __bool__(self) -> bool:
        if self.tape is recording.get():
            self.tape.branch((self != 0).line, self.number != 0, _BRANCH)
        return self.number != 0

    def _whole(self, rounded: Any) -> Any:
        """`rounded`, which is a whole float, as an int."""
        if not isinstance(rounded, Symbol):
            return int(rounded)
        return _in_range(symbol(self.tape, rounded.line, rounded.number, int), math.inf)

    def __floor__(self) -> Any:
        return self._whole(ops.floor(self))

    def __ceil__(self) -> Any:
        return self._whole(ops.ceil(self))

    def __trunc__(self) -> Any:
        return self._whole(ops.trunc(self))

    def __round__(self, digits: Any = None) -> Any:
        if digits is not None:
            if type(self) is Whole or digits not in range(16):
                return round(self._leave("is rounded to too many digits. Round it outside"), digits)
            scaled = self * 10.0**digits
            # Python rounds the exact number. Only near a half could that go another way.
            (abs(scaled % 1 - 0.5) <= abs(scaled) * 1e-15)._rarely()
            return ops.rint(scaled) / 10.0**digits
        return self._whole(ops.rint(self))

    def __int__(self) -> int:
        return operator.index(self.__trunc__())

    def as_kind(self, kind: type) -> Any:
        """What ``float(x)``, ``int(x)`` or ``bool(x)`` gives, but still a symbol."""
        if self.tape is not recording.get():
            return kind(self.number)
        if issubclass(kind, np.integer):
            whole = self if type(self) is Whole else self.__trunc__()
            return _in_range(symbol(self.tape, whole.line, whole.number, kind), whole.bound)
        if kind is not self.kind and _is_short(kind):
            self.tape.refuse(too_short())
        same = self != 0 if kind in BOOLEANS else self.__trunc__() if kind is int else self
        return symbol(self.tape, same.line, same.number, kind)

    def item(self) -> Any:
        """As NumPy's numbers have it."""
        return self.as_kind(type(self.kind(0).item()))

    def pin(self) -> Any:
        """Its example. This is a branch too: the code is good for that one number only."""
        if self.tape is recording.get():
            self.tape.branch((self == self.number).line, True, _INDEX)
            self.tape.path.append(hash(self.number))
        return self.kind(self.number)

    def _leave(self, what: str) -> Any:
        """Its example, for a use that no tape can follow."""
        if self.tape is recording.get():
            self.tape.refuse(CannotCompile(f"A traced float {what}."))
        return self.kind(self.number)

    def __float__(self) -> float:
        return float(self._leave("goes to code that needs a bare float. Do that outside"))

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self._leave("is a key in a dict, a set or a cache. Make the key an int"))

    def __format__(self, spec: str) -> str:
        return format(self._leave("is turned into text. Return it, and format that"), spec)

    def __repr__(self) -> str:
        return format(self)

    # An argument is a symbol itself, so it answers to these as a Value would.

    def detach(self) -> Symbol:
        return self

    @property
    def data(self) -> Symbol:
        return self


def _lacking(name: str) -> property:
    return property(lambda self: getattr(self._leave(f"has no .{name}. Leave that out"), name))


for _name in {*dir(float), *dir(int)}.difference(dir(Symbol)):
    if not _name.startswith("_"):
        setattr(Symbol, _name, _lacking(_name))


def _slow(name: str, reflected: bool) -> Callable[..., Any]:
    return lambda self, other: self._binary(other, TABLE[name], reflected)


def _bitwise(function: Callable[[Any, Any], Any], op: Op | None = None) -> Any:
    """The operator and its reflection. On ints, the code is good for these very numbers only."""

    def method(x: Any, y: Any) -> Any:
        if not (is_number(x) and is_number(y)):
            return NotImplemented
        own = x if isinstance(x, Whole) else y
        if op and is_condition(x) and is_condition(y) and own.tape is recording.get():
            return own._record(op, (x, y), _result_kind("equal", kind_of(x), kind_of(y)))
        return function(*[z._leave() if isinstance(z, Whole) else z for z in (x, y)])

    return method, lambda self, other: method(other, self)


class _Unusual(Symbol):
    """Its operators must work out the type of each result."""

    __slots__ = ()

    __add__, __radd__ = _slow("add", False), _slow("add", True)
    __sub__, __rsub__ = _slow("subtract", False), _slow("subtract", True)
    __mul__, __rmul__ = _slow("multiply", False), _slow("multiply", True)
    __truediv__, __rtruediv__ = _slow("divide", False), _slow("divide", True)
    __pow__ = _slow("power", False)


class Short(_Unusual):
    """A float32 or its like. It may be moved, or widened; but to compute with it would round."""

    __slots__ = ()


class Whole(_Unusual):
    """An int or a bool that is being traced. Its size is at most ``bound``."""

    __slots__ = ("bound",)
    bound: float

    __and__, __rand__ = _bitwise(operator.and_, BOTH)
    __or__, __ror__ = _bitwise(operator.or_, EITHER)
    __xor__, __rxor__ = _bitwise(operator.xor, COMPARISONS["not_equal"])
    __lshift__, __rlshift__ = _bitwise(operator.lshift)
    __rshift__, __rrshift__ = _bitwise(operator.rshift)

    def __invert__(self) -> Any:
        return self == 0 if self.kind is np.bool_ else -1 - self

    def _leave(self, what: str = "") -> Any:
        self.tape.whole_uses.add(self.line)
        return self.pin()

    def __index__(self) -> int:
        return operator.index(self._leave())

    def __int__(self) -> int:
        return int(self.pin())


_OURS = {float, Symbol, Whole}


def _whole_result(own: Symbol, op: Op, operands: Sequence[Any], kind: type) -> Any:
    """An operator on whole numbers."""
    own.tape.whole_uses.update(x.line for x in operands if isinstance(x, Whole))
    if kind in BOOLEANS:  # NumPy adds and multiplies truths as "or" and "and"
        return own._record(EITHER if op.name == "add" else BOTH, [*operands, True][:2], kind)
    if op.name == "power" and operands[1] < 0:
        if kind is not int:
            raise ValueError("Integers to negative integer powers are not allowed.")
        return own._record(op, operands, float)
    result = own._record(op, operands, kind)
    bounds = [x.bound if isinstance(x, Whole) else abs(int(x)) for x in operands]
    if op.name == "power":
        if not (type(operands[1]) is int and operands[1] <= 16):  # it is more than a few products
            result = own._record(TABLE["floor"], (result,), kind)  # ahead of a jump, all is exact
        return _in_range(result, math.inf)
    if op.name not in ("add", "subtract"):
        result = own._record(TABLE["add"], (result, 0.0), kind)  # an int is never -0
    return _in_range(result, math.prod(bounds) if op.name == "multiply" else sum(bounds))


def _in_range(x: Any, bound: float) -> Symbol:
    """`x`, whose size is at most `bound`, with any guard that it needs to be exact."""
    low, high = _limits(x.kind)
    if not (low <= x.number <= high or x.tape.spoiled):
        x.tape.refuse(too_great())
    if bound > high:
        (abs(x._real()) > float(high))._rarely()
    if low == 0:
        (x < 0)._rarely()
    x.bound = min(bound, high)
    return x  # type: ignore[no-any-return]


@cache
def _limits(kind: Any) -> tuple[int, int]:
    """NumPy's short integers wrap round beyond these."""
    low, high = (-EXACT, EXACT) if kind is int else (np.iinfo(kind).min, np.iinfo(kind).max)
    return max(low, 1 - EXACT), min(high, EXACT - 1)


def too_great() -> CannotCompile:
    return CannotCompile(
        "A whole number is too large for machine code to hold exactly. If rounding does no harm, "
        "make it a float."
    )


def too_short() -> CannotCompile:
    return CannotCompile(
        "It computes in float32 or the like, but machine code has only float64. Convert first, "
        "with astype(float) or float()."
    )


def _is_short(kind: type) -> bool:
    return issubclass(kind, np.floating) and kind is not np.float64


def _is_exact(op: Op, operands: Sequence[Any]) -> bool:
    """Does NumPy get what 64 bits give? Even to compare, it rounds a float to the shorter type."""
    kinds = [*map(kind_of, operands)]
    if op.arity == 1 or not any(map(_is_short, kinds)):
        return True
    if not _is_short(common := _result_kind("add", *kinds)):
        return True
    return op.name in COMPARISONS and all(
        x.kind is common if isinstance(x, Symbol) else float(common(x)) == x for x in operands
    )


@cache
def _result_kind(name: str, *kinds: type) -> type:
    with np.errstate(all="ignore"):
        return standard(type(_OPERATORS[name](*[kind(1) for kind in kinds])))


def standard(kind: type) -> type:
    """The kind of the symbol that stands for a number of this type."""
    if issubclass(kind, np.generic):
        return kind if issubclass(kind, np.integer | np.floating | np.bool_) else np.float64
    return bool if kind is bool else int if issubclass(kind, int) else float


def kind_of(x: Any) -> type:
    return x.kind if isinstance(x, Symbol) else float if type(x) is float else standard(type(x))


def as_float(x: Any) -> Any:
    return x._real() if isinstance(x, Symbol) else x


def is_condition(x: Any) -> bool:
    return kind_of(x) in BOOLEANS


def _outside(x: Any) -> Any:
    return x._plain() if isinstance(x, Symbol) else x
