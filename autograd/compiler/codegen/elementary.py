"""exp, log, sin and their kin on whole vectors, from arithmetic and a few tricks with bits.

Each reduces its operand to a short interval and evaluates a polynomial there. It returns its
result, good to a few units in the last place, and the condition under which that holds. For any
other operand C's library is called, so huge, tiny and invalid operands need no care here.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from autograd.ops import where

# Adding this rounds a float to a whole number, and leaves that number in the lowest bits.
_ROUNDER = 1.5 * 2.0**52
# In parts short enough that multiplying them by a whole number is exact.
_LN2 = (0.6931471803691238, 1.9082149292705877e-10)
_HALF_PI = (1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21)


def _series(term: Callable[[int], float], low: float, high: float, terms: int) -> list[float]:
    """A power series, in few `terms`: in Chebyshev's basis the rest are negligible here."""
    series = Polynomial([term(n) for n in range(2 * terms)]).convert((low, high), Chebyshev)
    return [float(c) for c in series.truncate(terms).convert(kind=Polynomial).coef]


# What follows the first term or two of each series, in x or in x**2.
_EXP = _series(lambda n: 1 / math.factorial(n + 2), -0.347, 0.347, 10)
_ATANH = _series(lambda n: 2 / (2 * n + 3), 0, 0.0295, 7)
_ATAN = _series(lambda n: -((-1) ** n) / (2 * n + 3), 0, 0.172, 11)
_SIN = _series(lambda n: -((-1) ** n) / math.factorial(2 * n + 3), 0, 0.617, 6)
_COS = _series(lambda n: -((-1) ** n) / math.factorial(2 * n + 2), 0, 0.617, 7)
_ERF = [(-1) ** n / math.factorial(n) / (n + 0.5) / math.sqrt(math.pi) for n in range(12)]


def _polynomial(x: Any, coefficients: Sequence[float]) -> Any:
    """Horner's rule on the even and the odd terms apart, so that the two chains overlap."""
    square = x * x
    even, odd = (_horner(square, coefficients[first::2]) for first in (0, 1))
    return x.times_plus(odd, even)


def _horner(x: Any, coefficients: Sequence[float]) -> Any:
    result: Any = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        result = x.times_plus(result, coefficient)
    return result


def _reduce(x: Any, parts: Sequence[float]) -> tuple[Any, Any]:
    """k and r with ``x = k * sum(parts) + r``, and r small. k is in the low bits of a float."""
    shifted = x.times_plus(1 / sum(parts), _ROUNDER)
    k = shifted - _ROUNDER
    for part in parts:
        x = k.times_plus(-part, x)
    return shifted, x


def _exponential(x: Any) -> tuple[Any, Any, Any]:
    """``2**k`` and ``exp(r) - 1``, where ``x = k * log(2) + r``."""
    k, r = _reduce(x, _LN2)
    scale = k.bitwise("shl", 52).bitwise("add", 1023 << 52)
    tail = _polynomial(r, _EXP)
    return scale, (r * r).times_plus(tail, r), abs(x) < 700


def _exp(x: Any) -> tuple[Any, Any]:
    scale, rest, ordinary = _exponential(x)
    return scale.times_plus(rest, scale), ordinary


def _expm1(x: Any) -> tuple[Any, Any]:
    scale, rest, ordinary = _exponential(x)
    return scale.times_plus(rest, scale - 1.0).with_sign_of(x), ordinary


def _tanh(x: Any) -> tuple[Any, Any]:
    # The table's slope of tanh takes exp(-2 * abs(x)) too, so the two share most of their work.
    scale, rest, ordinary = _exponential(-2.0 * abs(x))
    e = scale.times_plus(rest, scale - 1.0)
    return (e / (2.0 + e)).with_sign_of(x), ordinary


def _log(x: Any) -> tuple[Any, Any]:
    """With ``x = 2**k * m`` and m near 1, ``log(m) = 2 * atanh((m - 1) / (m + 1))``."""
    exponent = x.bitwise("sub", 0x3FE6A09E667F3BCD).bitwise("ashr", 52)  # the bits of sqrt(1/2)
    k = exponent.bitwise("add", 0x4338000000000000) - _ROUNDER  # the bits of _ROUNDER
    f = x.bitwise("sub", exponent.bitwise("shl", 52)) - 1.0
    s = f / (2.0 + f)
    tail = s * s * _polynomial(s * s, _ATANH)
    near_one = s.times_plus(tail - f, f)
    return k.times_plus(_LN2[0], k.times_plus(_LN2[1], near_one)), (x > 1e-300) & (x < 1e300)


def _log1p(x: Any) -> tuple[Any, Any]:
    u = 1.0 + x
    logarithm, ordinary = _log(u)
    return (logarithm + (x - (u - 1.0)) / u).with_sign_of(x), ordinary  # what the sum rounded off


def _power(x: Any, y: Any) -> tuple[Any, Any]:
    logarithm, ordinary = _log(x)
    exponent = y * logarithm
    return _exp(exponent)[0], ordinary & (abs(exponent) < 32)  # exp magnifies its operand's error


def _hypot(x: Any, y: Any) -> tuple[Any, Any]:
    square = x.times_plus(x, y * y)
    return square.sqrt(), (square > 1e-280) & (square < 1e300)


def _sine(x: Any, quarter_turns: int) -> tuple[Any, Any]:
    k, r = _reduce(x, _HALF_PI)
    k, square = k + float(quarter_turns), r * r
    sine = (r * square).times_plus(_polynomial(square, _SIN), r).with_sign_of(r)
    cosine = square.times_plus(_polynomial(square, _COS), 1.0)
    odd = k.bitwise("and", 1).bitwise("shl", 62)  # 2.0 or 0.0
    result = where(odd, cosine, sine).bitwise("xor", k.bitwise("and", 2).bitwise("shl", 62))
    # Very near a multiple of pi/2, r has lost too many of its digits.
    return result, (abs(x) < 1e6) & (abs(r) >= 1e-14 * abs(x))


def _tan(x: Any) -> tuple[Any, Any]:
    sine, ordinary = _sine(x, 0)
    return sine / _sine(x, 1)[0], ordinary


def _atan2(y: Any, x: Any) -> tuple[Any, Any]:
    """Mirror the point, and turn it by 45 degrees if need be, to within 22.5 of the x axis."""
    steep = abs(y) > abs(x)
    low, high = where(steep, abs(x), abs(y)), where(steep, abs(y), abs(x))
    turned = low > math.tan(math.pi / 8) * high
    t = where(turned, low - high, low) / where(turned, low + high, high)
    tail = _polynomial(t * t, _ATAN)
    angle = (t * (t * t)).times_plus(tail, t) + turned * (math.pi / 4)
    angle = where(steep, math.pi / 2 - angle, angle)
    return where(x < 0, math.pi - angle, angle).with_sign_of(y), (high > 0) & (low + high < 1e300)


def _sinh(x: Any) -> tuple[Any, Any]:
    e, ordinary = _expm1(abs(x))
    return (0.5 * (e + e / (e + 1.0))).with_sign_of(x), ordinary


def _cosh(x: Any) -> tuple[Any, Any]:
    e, ordinary = _exp(abs(x))
    return 0.5 * (e + 1.0 / e), ordinary


def _times(factor: Any, result: tuple[Any, Any]) -> tuple[Any, Any]:
    return factor * result[0], result[1]


@cache
def _erfc_coefficients() -> list[float]:
    """A fit of ``erfc(x) * exp(x**2) * (x + 3)``, which is nearly flat in ``(x - 3) / (x + 3)``."""
    t = 0.896 * np.cos(np.linspace(0, np.pi, 400)) - 0.104  # x from 0 to 26
    xs = np.float32(3 * (1 + t) / (1 - t)).astype(float)  # few digits, so that x * x is exact
    ys = np.array([math.erfc(x) * math.exp(x * x) * (x + 3) for x in xs])
    t = (xs - 3) / (xs + 3)
    fit = Chebyshev.fit(t, ys, 23, domain=(-1, 1))
    fit += Chebyshev.fit(t, ys - fit(t), 23, domain=(-1, 1))  # refine it once
    return [float(c) for c in fit.convert(kind=Polynomial).coef]


def _erfc(x: Any) -> tuple[Any, Any]:
    size, square = abs(x), x * x
    inverse = 1.0 / (size + 3.0)
    gauss = _exp(-square)[0] * (1.0 - x.times_plus(x, -square))  # mends the rounding of the square
    tail = gauss * inverse * _polynomial((size - 3.0) * inverse, _erfc_coefficients())
    return where(x < 0, 2.0 - tail, tail), size < 25


def _erf(x: Any) -> tuple[Any, Any]:
    tail, ordinary = _erfc(abs(x))
    small = x * _polynomial(x * x, _ERF)
    return where(abs(x) < 0.5, small, (1.0 - tail).with_sign_of(x)), ordinary


FUNCTIONS: dict[str, Callable[..., tuple[Any, Any]]] = {
    "exp": _exp,
    "expm1": _expm1,
    "tanh": _tanh,
    "log": _log,
    "log1p": _log1p,
    "power": _power,
    "hypot": _hypot,
    "sin": lambda x: _sine(x, 0),
    "cos": lambda x: _sine(x, 1),
    "tan": _tan,
    "atan2": _atan2,
    "atan": lambda x: _atan2(x, x.constant(1.0)),
    "asin": lambda x: _atan2(x, ((1.0 - x) * (1.0 + x)).sqrt()),
    "acos": lambda x: _atan2(((1.0 - x) * (1.0 + x)).sqrt(), x),
    "sinh": _sinh,
    "cosh": _cosh,
    "log2": lambda x: _times(1 / math.log(2), _log(x)),
    "log10": lambda x: _times(1 / math.log(10), _log(x)),
    "erf": _erf,
    "erfc": _erfc,
}
