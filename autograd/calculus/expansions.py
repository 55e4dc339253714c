"""The table's operations on one-sided series.

A smooth operation needs nothing but its row in the table: its series is its value plus the
integral of its slopes. Only corners, where that fails, are spelled out here.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

from autograd import ops
from autograd.arithmetic import COMPARISONS
from autograd.calculus.series import Series, Unsettled
from autograd.errors import DomainError
from autograd.operation import TABLE, Function, Op, plain

_BARELY = Fraction(1, 10**9)  # the order of a rest of which we know only that it vanishes
_UTTERLY = 1000  # the order of exp(-1/ε), which vanishes faster than any power


def expand(op: Op, xs: list[Series]) -> Any:
    """`op` applied to series of one step."""
    step = xs[0].step
    if COMPARISONS.get(op.name) is op:
        x, y = xs
        if x.order > 0 < y.order and math.isinf(plain(x.coefficient(0)) + plain(y.coefficient(0))):
            return op.forward(plain(x), plain(y))  # as in `best = inf`, whose difference is NaN
        return op.forward(x.minus(y).sign(), 0.0)
    built_in = TABLE.get(op.name) is op
    if built_in and op.name in _SPECIAL:
        return step.lift(_SPECIAL[op.name](*xs))
    if op.piecewise:  # its forward only compares and chooses
        return step.lift(op.forward(*xs))
    return _by_slopes(op, xs)


def _by_slopes(op: Op, xs: list[Series]) -> Series:
    """Each round of integration gives one more term, from slopes that have one term fewer."""
    step = xs[0].step
    depth = step.depth
    key = (op, depth, *[x.key() for x in xs])
    if key in step.expansions:
        return step.expansions[key]
    start, at_corner = _limit(op, xs)
    moving = [None if x.is_constant else x for x in xs]
    if depth == 0 or all(x is None for x in moving):
        order = min(x.rest.lowest_power for x in xs)
        return step.series([(0, start)], _BARELY if at_corner and order < math.inf else order)
    step.depth -= 1
    try:
        change = step.lift(0.0)
        for x, slope in zip(moving, op.slopes(xs, _by_slopes(op, xs), moving)):
            if x is not None:
                change = change.plus(x.derivative().times(step.lift(slope)))
    except (ZeroDivisionError, OverflowError):
        raise Unsettled(step, f"{op.name} has no finite slope there") from None
    finally:
        step.depth = depth
    result = step.expansions[key] = step.lift(start).plus(change.integral())
    if depth == step.terms - 1:
        step.expansions.clear()
    return result


def _limit(op: Op, xs: list[Series]) -> tuple[Any, bool]:
    """What the result tends to, and whether the operands tend to a corner of `op`."""
    limits = [x.limit() for x in xs]
    if any(x.lowest_power < 0 for x in xs):
        raise Unsettled(xs[0].step, f"{op.name} is given an operand that grows without bound")
    if op is TABLE["power"] or not (op.corner and op.corner(*limits)):  # _power minds its own
        try:
            return op(*limits), False
        except (DomainError, ZeroDivisionError):
            op(*[x.nudged() for x in xs])  # fails too, unless this is a pole such as log(ε)
            raise Unsettled(xs[0].step, f"{op.name} grows without bound") from None
    beside = op(*[x.nudged() for x in xs])  # fails if this side is outside the domain
    return beside if op.jump and op.jump(*limits) else op(*limits), True


def _power(x: Series, y: Series) -> Any:
    step, op = x.step, TABLE["power"]
    if not y.is_constant and x < 0:
        raise DomainError("A negative base has no power with an exponent that varies.")
    if x.lowest_power == 0 and x.limit() != 0:
        return _by_slopes(op, [x, y])
    exponent = y.limit()
    whole = type(exponent) is float and exponent >= 0 and exponent % 1 == 0
    if whole and y.is_constant and not x.terms:
        return step.series([], x.order * int(exponent)) if exponent else 1.0
    if (leading := x.leading()) is None:
        if x.order < math.inf:
            raise step.too_few_terms()
        return op(0.0, y.nudged())
    if not y.is_constant or isinstance(exponent, Series):
        raise Unsettled(step, "both the base and the exponent of a power vary, with the base at 0")
    power, coefficient = leading
    if coefficient < 0 and exponent % 1:
        raise DomainError(f"A negative number has no power {exponent:g}.")
    shift = power * (int(exponent) if exponent % 1 == 0 else _fraction(exponent))
    return _by_slopes(op, [x.scaled(1.0, -power), y]).scaled(1.0, shift)


def _fraction(exponent: float) -> Fraction:
    near = Fraction(exponent).limit_denominator(1000)  # 1/3 is meant as a third
    return near if math.isclose(near, exponent, rel_tol=1e-14) else Fraction(exponent)


def _sqrt(x: Series) -> Any:
    if x.lowest_power == 0 and x.limit() != 0:
        return _by_slopes(TABLE["sqrt"], [x])
    return _power(x, x.step.lift(0.5))


def _cbrt(x: Series) -> Any:
    if x.lowest_power == 0 and x.limit() != 0:
        return _by_slopes(TABLE["cbrt"], [x])
    return x.sign() * _power(abs(x), x.step.lift(1 / 3))


def _rint(x: Series) -> Any:
    limit = x.limit()
    return limit + 0.5 * side if limit % 1 == 0.5 and (side := x.rest.sign()) else ops.rint(limit)


def _exp(x: Series) -> Series:
    if x.lowest_power < 0 and x < 0:
        return x.step.series([], _UTTERLY)
    return _by_slopes(TABLE["exp"], [x])


def _homogeneous(name: str, degree: int) -> Function:
    """A function of a direction: magnify its operands until they are clear of the origin."""

    def expansion(x: Series, y: Series) -> Series:
        power = min(x.lowest_power, y.lowest_power)
        if power == math.inf:
            power = 0
        magnified = [x.scaled(1.0, -power), y.scaled(1.0, -power)]
        return _by_slopes(TABLE[name], magnified).scaled(1.0, degree * power)

    return expansion


def _floor_divide(x: Series, y: Series) -> Any:
    top, bottom = x.limit(), y.limit()
    if bottom == 0 or min(x.lowest_power, y.lowest_power) < 0:
        raise Unsettled(x.step, "it jumps ever more often toward the point")
    return top // bottom - (top % bottom == 0 and (x / y).rest < 0)


def _remainder(x: Series, y: Series) -> Any:
    times, top, bottom = _floor_divide(x, y), x.limit(), y.limit()
    return x.rest - times * y.rest + (top % bottom + (top // bottom - times) * bottom)


def _linear(name: str) -> Function:
    def expansion(*xs: Series) -> Any:
        result = xs[0].step.lift(TABLE[name].forward(*xs))
        if any(x.lowest_power < 0 or x.order <= 0 for x in xs):
            return result
        return result.rest + TABLE[name](*[x.limit() for x in xs])  # rounded as floats are

    return expansion


_SPECIAL: dict[str, Function] = {
    "add": Series.plus,
    "subtract": Series.minus,
    "multiply": Series.times,
    "divide": Series.over,
    "negative": lambda x: x.scaled(-1.0),
    "positive": lambda x: x,
    "absolute": lambda x: x.scaled(-1.0) if x.sign() < 0 else x,
    "sign": Series.sign,
    "power": _power,
    "sqrt": _sqrt,
    "cbrt": _cbrt,
    "exp": _exp,
    "one_minus_square": TABLE["one_minus_square"].forward,
    "hypot": _homogeneous("hypot", 1),
    "cosine": _homogeneous("cosine", 0),
    "atan2": _homogeneous("atan2", 0),
    "floor_divide": _floor_divide,
    "remainder": _remainder,
    "floor": lambda x: x // 1.0,
    "ceil": lambda x: -(-x // 1.0),
    "trunc": lambda x: ops.ceil(x) if x < 0 else ops.floor(x),
    "rint": _rint,
    "dot": _linear("dot"),
    "total": _linear("total"),
}
