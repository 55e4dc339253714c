"""What an operation is, and how it is applied to any kind of number.

The rules in ops.py are written once and run on floats, on Values (higher derivatives), on
one-sided series (strict derivatives) and on traced symbols (the compiler). Every kind but float
is a `Number`, which decides for itself what applying an operation means.
"""

from __future__ import annotations

import numbers
import operator
import sys
from collections.abc import Callable, Sequence
from functools import partial, reduce
from math import inf, nan
from typing import TYPE_CHECKING, Any, Self

from autograd.context import current_attempt, tie_listener
from autograd.errors import DomainError, calling_frame

Function = Callable[..., Any]

TABLE: dict[str, Op] = {}

# add_up(terms, start) adds from left to right, as compiled code does. From 3.12 on, sum() does not.
add_up: Function = sum if sys.version_info < (3, 12) else partial(reduce, operator.add)


class Op:
    """One row of the table.

    forward    the result, from floats
    partials   a slope for each operand, from the operands and then the result
    gradient   in place of partials, for any number of operands: all slopes from (operands, result)
    textbook   the partials as a textbook writes them, if those above differ so as to keep digits
    saturates  the textbook's form is quicker, and loses digits only where the result nears -1 or 1
    kink       true of the operands where the slope changes abruptly
    jump       true where the value does
    edge       true where the domain ends
    piecewise  a slope of zero means that the operand has no influence, as on relu's flat side
    domain     what the operands must be, in words
    symbol     the operator that stands for it

    These may be left out. They let the compiler take quicker forms and make fewer checks:

    ends       all the points at which an operand meets a jump or the end of the domain
    bounds     of the result
    keeps_sign the signs of the operands settle that of the result
    """

    def __init__(
        self,
        name: str,
        forward: Function,
        *partials: Function,
        gradient: Function | None = None,
        textbook: Sequence[Function] = (),
        saturates: bool = False,
        kink: Function | None = None,
        jump: Function | None = None,
        edge: Function | None = None,
        piecewise: bool = False,
        domain: str = "finite operands",
        symbol: str = "",
        ends: Sequence[float] = (),
        bounds: tuple[float, float] = (-inf, inf),
        keeps_sign: bool = False,
    ) -> None:
        self.name, self.symbol, self.domain = name, symbol, domain
        self.forward, self.partials, self.gradient = forward, partials, gradient
        self.kink, self.jump, self.edge, self.piecewise = kink, jump, edge, piecewise
        self.ends, self.bounds, self.keeps_sign = ends, bounds, keeps_sign
        self.arity = len(partials)
        tests = [test for test in (kink, jump, edge) if test]
        self.corner: Function | None = tests[0] if tests else None
        if len(tests) > 1:
            self.corner = lambda *xs: sum(test(*xs) for test in tests) > 0
        self.textbook, self.saturates = textbook or partials, saturates
        self.evaluate: Function = (_evaluate_one if self.arity == 1 else _evaluate_two)(self)

    def __call__(self, *operands: Any) -> Any:
        """Apply it. The operand of highest rank decides how; plain numbers give a float."""
        if operands and isinstance(first := operands[0], Number) and first._rank == Number.TOP:
            return first._apply(self, operands)
        if {*map(type, operands)} != {float}:
            operands = tuple([x if type(x) is float else as_number(x, self) for x in operands])
            if kinds := [x for x in operands if type(x) is not float]:
                return max(kinds, key=lambda x: x._rank)._apply(self, operands)
        try:
            return self.forward(*operands)
        except (ValueError, ZeroDivisionError, OverflowError) as error:
            raise self.failure(error, operands) from None

    def counted(self, operands: Sequence[Any]) -> Sequence[Any]:
        if self.arity and len(operands) != self.arity:
            raise TypeError(f"{self.name}() takes {self.arity} numbers, but got {len(operands)}.")
        return operands

    def slopes(self, xs: Sequence[Any], out: Any, operands: Sequence[object]) -> Sequence[Any]:
        """The partial derivatives at `xs`. Those whose operand is None need not be right."""
        if self.gradient:
            return self.gradient(xs, out)  # type: ignore[no-any-return]
        return [0.0 if v is None else rule(*xs, out) for rule, v in zip(self.partials, operands)]

    def lenient_slopes(self, xs: Sequence[Any], out: Any, operands: Sequence[Any]) -> Sequence[Any]:
        """`slopes`, where one that does not exist is inf or NaN, and no error."""
        if self.gradient:
            return self.slopes(xs, out, operands)
        pairs = zip(self.partials, operands)
        return [0.0 if v is None else _attempt(rule, *xs, out) for rule, v in pairs]

    def report_corner(self, operands: Sequence[Any], xs: Sequence[Any]) -> None:
        """Tell the listener, if any, that `xs` may be a corner. A constant's operand is None."""
        if self.corner and (listen := tie_listener.get()) and (at := self.corner(*xs)) is not False:
            listen(self, [x if v is None else v for v, x in zip(operands, xs)], at)

    def spell(self, operands: Sequence[Any]) -> str:
        """The call as one would type it: ``log(-2)``, ``(-8) ** 0.5``."""
        texts = [x if isinstance(x, str) else f"{x:.15g}" for x in operands[:6]]
        if self.symbol and len(texts) == 2:
            return f" {self.symbol} ".join(f"({t})" if t[0] == "-" else t for t in texts)
        return f"{self.name}({', '.join(texts)}{', ...' if len(operands) > 6 else ''})"

    def failure(self, error: Exception, xs: Sequence[Any]) -> Exception:
        """Python's terse error, told again with the operation and its operands."""
        call = self.spell(xs)
        if isinstance(error, ZeroDivisionError):
            return ZeroDivisionError(f"{call} divides by zero. Keep the divisor away from 0.")
        if isinstance(error, OverflowError):
            return OverflowError(
                f"{call} is too large for a float. Scale the operand down, or use a stable form "
                "such as sigmoid, softplus or logsumexp."
            )
        needs = f"{self.name} needs {self.domain}" if self.domain else error
        return DomainError(f"{call} is undefined: {needs}.")

    def __reduce_ex__(self, protocol: Any) -> Any:
        built_in = TABLE.get(self.name) is self
        return (_look_up, (self.name,)) if built_in else super().__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return f"Op({self.name!r})"


def _attempt(rule: Function, *numbers: Any) -> Any:
    try:
        return rule(*numbers)
    except (ZeroDivisionError, OverflowError):
        return inf
    except ValueError:
        return nan


# `Op.evaluate(operand, number, ...)` gives the engine a result and its slopes. A slope that fails
# must not fail the forward pass: it is inf or NaN, and the careful pass says why if it matters.


def _evaluate_one(op: Op) -> Function:
    forward, (slope,), (quick,), saturates = op.forward, op.partials, op.textbook, op.saturates
    corner = op.corner

    def evaluate(operand: Any, x: Any) -> Sequence[Any]:
        if type(x) is float:
            try:
                out = forward(x)
                if not (corner and tie_listener.get() and corner(x)):
                    return out, quick(x, out) if saturates and -0.99 < out < 0.99 else slope(x, out)
            except Exception:
                pass
        return _evaluate_any(op, (operand,), (x,))

    return evaluate


def _evaluate_two(op: Op) -> Function:
    forward, partials, corner = op.forward, op.partials, op.corner

    def evaluate(left: Any, x: Any, right: Any, y: Any) -> Sequence[Any]:
        if type(x) is float is type(y):
            try:
                out = forward(x, y)
                left_slope = 0.0 if left is None else partials[0](x, y, out)
                right_slope = 0.0 if right is None else partials[1](x, y, out)
            except Exception:
                pass
            else:
                if corner and tie_listener.get() and corner(x, y):
                    op.report_corner((left, right), (x, y))
                return out, left_slope, right_slope
        return _evaluate_any(op, (left, right), (x, y))

    return evaluate


def _evaluate_any(op: Op, operands: Sequence[Any], xs: Sequence[Any]) -> Sequence[Any]:
    for x in xs:
        if isinstance(x, Number):
            return x._evaluate(op, operands, xs)
    out = op(*xs)  # if this fails, it says why
    op.report_corner(operands, xs)
    try:
        return out, *op.lenient_slopes(xs, out, operands)  # one that fails spares the other
    except Exception:
        return out, *[nan] * len(xs)


def _look_up(name: str) -> Op:
    return TABLE[name]


class Number:
    """A kind of number other than float. A kind may hold kinds of lower `_rank` inside it."""

    __slots__ = ()
    TOP = float("inf")  # the rank of Value
    _rank: float = 0

    if not TYPE_CHECKING:

        @property
        def __class__(self):
            """What isinstance asks last. To the code that grad calls, a Value is a float."""
            attempt = current_attempt.get()
            return attempt.seen_as(self, calling_frame()) if attempt else type(self)

        @__class__.setter
        def __class__(self, kind):
            vars(object)["__class__"].__set__(self, kind)

    def _apply(self, op: Op, operands: Sequence[Any]) -> Any:
        """`op` applied to `operands`, of which this is one."""
        raise NotImplementedError

    def _unary(self, op: Op) -> Any:
        return self._apply(op, (self,))

    def _binary(self, other: Any, op: Op, reflected: bool = False) -> Any:
        if not is_number(other):
            return NotImplemented  # let the other side try: it may be an array
        return op(other, self) if reflected else op(self, other)

    def _dot(self, ws: Sequence[Any], xs: Sequence[Any], bias: Any) -> Any:
        return TABLE["dot"](*ws, *xs, bias)

    def _evaluate(self, op: Op, operands: Sequence[Any], xs: Sequence[Any]) -> Sequence[Any]:
        """A node's result and slopes, when this is one of its `xs`. NaN means: ask later."""
        out = op(*xs)
        op.report_corner(operands, xs)
        return out, *[nan] * len(xs)

    def _real(self) -> Any:
        """What ``float()`` is to a plain number."""
        return self

    def _rarely(self) -> bool:
        """The truth of a condition that is expected to be false."""
        return bool(self)

    def _plain(self) -> Any:
        """The number that this one wraps, or itself."""
        return self

    if TYPE_CHECKING:  # what arithmetic.py gives to each kind

        def _operator(self, other: Any) -> Self: ...
        def _prefix(self) -> Self: ...
        def _test(self, other: Any) -> Any: ...
        def __getattr__(self, name: str) -> Any: ...

        __add__ = __sub__ = __mul__ = __truediv__ = __pow__ = __mod__ = __floordiv__ = _operator
        __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rpow__ = __rmod__ = _operator
        __rfloordiv__ = _operator
        __neg__ = __pos__ = __abs__ = _prefix
        __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = _test


def is_number(x: object) -> bool:
    """Is it one real number, of any type or kind?"""
    if isinstance(x, (Number, float, int)):
        return True
    if hasattr(x, "dtype"):  # NumPy's scalars and its arrays of no dimensions
        return getattr(x, "shape", None) == () and getattr(x.dtype, "kind", "O") in "biuf"
    return isinstance(x, numbers.Number) and not isinstance(x, complex)


def as_number(x: Any, user: Op | str) -> Any:
    """`x` as a float, unless it is a `Number`; `user` names who asks, for the error."""
    if isinstance(x, Number):
        return x._real()
    if is_number(x):
        return float(x)
    if isinstance(x, str | bytes):
        remedy = "Convert text with float() first."
    elif hasattr(x, "__len__"):
        remedy = "It works on one number at a time: loop over the items."
    else:
        remedy = "Pass an int or a float."
    name = user if isinstance(user, str) else user.name
    raise TypeError(f"{name}() needs a real number, not {type(x).__name__} ({x!r:.40}). {remedy}")


def is_finite(x: Any) -> bool:
    """A float is not, if it is inf or NaN. A traced symbol is checked when its code runs."""
    return not isinstance(x, float) or -inf < x < inf


def plain(x: Any) -> Any:
    """The float inside any wrapping. A traced symbol has none, and comes back as it is."""
    return x._plain() if isinstance(x, Number) else x


def as_function(op: Op) -> Function:
    """The function that users call to apply `op`."""
    forward, binary = op.forward, op.arity == 2

    def of_one(x: Any) -> Any:
        if type(x) is float:
            try:
                return forward(x)
            except (ValueError, ArithmeticError):
                pass  # the general way below explains the failure
        elif isinstance(x, Number):
            return x._unary(op)
        return op(x)

    def of_several(*operands: Any) -> Any:
        if binary and len(operands) == 2:
            x, y = operands
            if type(x) is float is type(y):
                try:
                    return forward(x, y)
                except (ValueError, ArithmeticError):
                    pass
            elif isinstance(x, Number) and (result := x._binary(y, op)) is not NotImplemented:
                return result
        return op(*op.counted(operands))

    function: Function = of_one if op.arity == 1 else of_several
    function.__name__ = function.__qualname__ = op.name
    function.__module__ = "autograd.ops"
    function.__doc__ = f"{op.name}: gives a Value if any operand is one, and otherwise a float."
    return function


def define(name: str, forward: Function, *partials: Function, **traits: Any) -> Function:
    """Enter an operation in the table, and return its function."""
    TABLE[name] = Op(name, forward, *partials, **traits)
    return as_function(TABLE[name])
