"""Python's `math`, for Values too. On plain numbers each function is the original.

>>> from autograd import Value, math
>>> x = Value(8.0)
>>> math.log(x, 2).backward()
>>> round(x.grad, 4), math.log(8, 2)
(0.1803, 3.0)

What the table lacks is composed from its rows. These never branch on a number, so they compile.
"""

import math
from collections.abc import Iterable
from functools import reduce
from typing import TYPE_CHECKING, Any

from autograd import ops
from autograd.operation import TABLE, Function, Number, as_number, plain
from autograd.ops import where


def _isnan(x: Any) -> Any:
    x = plain(x)  # no step leads from a number to NaN or infinity, so these are never ties
    return x != x


def _isinf(x: Any) -> Any:
    return abs(plain(x)) == math.inf


def _isfinite(x: Any) -> Any:
    return abs(plain(x)) < math.inf


def _signbit(x: Any) -> Any:
    if isinstance(plain(x), Number):  # traced: its angle tells even the sign of a zero
        return (x < 0) | (ops.atan2(plain(x), -1.0) < 0)
    return (x < 0) | (type(plain(x)) is float and x == 0 and math.copysign(1, plain(x)) < 0)


def _copysign(x: Any, y: Any) -> Any:
    return where(_signbit(y), -1.0, 1.0) * abs(x)


def _fmod(x: Any, y: Any) -> Any:
    return where(x < 0, -1.0, 1.0) * ops.remainder(abs(x), abs(y))


def _frexp(x: Any) -> tuple[Any, int]:
    exponent = math.frexp(plain(x))[1]
    if x != 0 and abs(_ldexp(x, -exponent)) < 0.5:  # asking tells strict grad of a jump
        exponent -= 1
    return _ldexp(x, -exponent), exponent


def _ldexp(x: Any, exponent: Any) -> Any:
    return x * 2.0 ** (exponent // 2) * 2.0 ** (exponent - exponent // 2)


def _nextafter(x: Any, y: Any, **steps: int) -> Any:
    return x + (math.nextafter(plain(x), plain(y), **steps) - plain(x))


def _isclose(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    if _isinf(a) is True or _isinf(b) is True:
        return a == b
    most = ops.maximum(rel_tol * abs(plain(a)), rel_tol * abs(plain(b)), abs_tol)
    return (-most <= a - b) & (a - b <= most)


def _hypot(*xs: Any) -> Any:
    return reduce(ops.hypot, xs) if len(xs) > 1 else abs(*xs)


def _dist(p: Iterable[Any], q: Iterable[Any]) -> Any:
    return _hypot(*[a - b for a, b in zip(p, q, strict=True)])


def _fsum(xs: Iterable[Any]) -> Any:
    whole, numbers = ops.total(xs := list(xs)), [*map(plain, xs)]
    is_traced = type(plain(whole)) is not float
    exact = _corrected_sum(numbers) if is_traced else math.fsum(numbers)
    if is_traced or exact != plain(whole):
        return whole - plain(whole) + exact  # the same slopes, without the rounding errors
    return whole


def _corrected_sum(numbers: list[Any]) -> Any:
    """Knuth's two-sum finds the error of each addition. If those cancel too, Python takes over."""
    whole, *rest = [as_number(x, "fsum") for x in numbers]
    errors = []
    for x in rest:
        before, whole = whole, whole + x
        added = whole - before
        errors.append((before - (whole - added)) + (x - added))
    whole += sum(errors)
    if isinstance(in_doubt := sum(map(abs, errors)) > 16 * abs(whole), Number):
        in_doubt._rarely()
    return whole


def passing_over_nan(extreme: Function) -> Function:
    return lambda x, y: y if _isnan(x) is True else x if _isnan(y) is True else extreme(x, y)


_ROWS = """exp expm1 log1p log2 log10 sqrt cbrt sin cos tan asin acos atan atan2 sinh cosh tanh
asinh acosh atanh erf erfc gamma lgamma"""
_COMPOSED: list[Function] = [_isnan, _isinf, _isfinite, _signbit, _isclose, _copysign, _fmod]
_COMPOSED += [_frexp, _ldexp, _nextafter, _hypot, _dist, _fsum]

# Math's floor, ceil, trunc, prod and sumprod take any kind of number as it is. A function that a
# later Python adds is the original, and refuses a Value, until it has a line here.
FORMULAS: dict[str, Function] = {
    **{name: getattr(ops, name) for name in _ROWS.split()},
    **{function.__name__[1:]: function for function in _COMPOSED},
    "log": lambda x, base=None: ops.log(x) if base is None else ops.log(x) / ops.log(base),
    "pow": lambda x, y: ops.power(as_number(x, "pow"), y),
    "fabs": ops.absolute,
    "exp2": lambda x: 2.0**x,
    "degrees": lambda x: x * (180 / math.pi),
    "radians": lambda x: x * (math.pi / 180),
    "modf": lambda x: (x - ops.trunc(x), ops.trunc(x)),
    "remainder": lambda x, y: x - y * ops.rint(x / y),
    "fma": lambda x, y, z: x * y + z,
    "fmax": passing_over_nan(ops.maximum),
    "fmin": passing_over_nan(ops.minimum),
    "ulp": lambda x: math.ulp(plain(x)),
    "isnormal": lambda x: _isfinite(x) & (abs(plain(x)) >= 2.0**-1022),
    "issubnormal": lambda x: (plain(x) != 0) & (abs(plain(x)) < 2.0**-1022),
}


def _extended(name: str) -> Function:
    original, ours, row = getattr(math, name), FORMULAS[name], TABLE.get(name)

    def of_one(x: Any, /) -> Any:
        if type(x) is not float and isinstance(x, Number):
            return x._unary(row)  # type: ignore[arg-type]
        return original(x)

    def logarithm(x: Any, /, *base: Any) -> Any:
        if base:
            return of_any(x, *base)
        return x._unary(row) if isinstance(x, Number) else original(x)  # type: ignore[arg-type]

    def of_any(*xs: Any, **options: Any) -> Any:
        for x in xs:
            if isinstance(x, Number):
                return ours(*xs, **options)
        return original(*xs, **options)

    def of_iterables(*iterables: Any) -> Any:
        lists = [*map(list, iterables)]
        return (ours if any(isinstance(x, Number) for xs in lists for x in xs) else original)(
            *lists
        )

    special: dict[str, Function] = {"log": logarithm, "fsum": of_iterables, "dist": of_iterables}
    function = special.get(name, of_one if row and row.arity == 1 else of_any)
    function.__name__ = function.__qualname__ = name
    function.__doc__ = original.__doc__
    return function


__all__ = [name for name in vars(math) if name[0] != "_"]
globals().update({n: _extended(n) if n in FORMULAS else getattr(math, n) for n in __all__})

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
