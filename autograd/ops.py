"""The table: each operation's value, its partial derivatives, and its corners.

A row reads ``define(name, forward, partial, ...)``. Each partial takes the operands and then the
result, ``out``. Partials are written with the table's own functions, so they can be
differentiated again and compiled. For the same reason they never branch on a number: a
comparison counts as 0 or 1, and `where` chooses. (But `==` of two operands would, in the compiled
engine, be taken for a search of a list.) At a kink a partial gives the smallest
subgradient, and at a jump 0.

Some forms differ from the textbook's so as to keep all digits in the tails: ``1 - tanh(x)**2``
is 0 at x = 20, where ``sech(x)**2`` is 1.7e-17. Then `textbook` holds the form that pictures show.
"""

import math
import operator
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

from autograd.operation import TABLE, Function, Number, add_up, as_number, define, plain


def _flat(*_: Any) -> float:
    return 0.0


def _at_zero(x: Any, *_: Any) -> Any:
    return x == 0


def _at_whole(x: Any) -> Any:
    return x % 1 == 0


def _at_either_one(x: Any) -> Any:
    return abs(x) == 1


def _at_origin(x: Any, y: Any) -> Any:
    return (x == 0) & (y == 0)


def _nonzero(x: Any) -> Any:
    """x, or 1 in place of 0: a safe divisor where the numerator is 0 as well."""
    return x + (x == 0)


def _power(x: float, y: float) -> Any:
    return x**y if x >= 0 else math.pow(x, y)  # ** would give a complex number


def _power_rule(x: Any, y: Any, out: Any) -> Any:
    # Only a constant 0 may be dropped: an exponent that varies matters to the next derivative.
    if type(y) is float and y in (0.0, 2.0):
        return y and y * x
    return y * x ** (y - 1.0)


def _clip(x: float, low: float, high: float) -> float:
    if not low <= high:
        raise ValueError
    return low if x < low else high if x > high else x


_NOT_NEGATIVE, _POSITIVE, _SHARE = (0, math.inf), (math.ulp(0), math.inf), (math.ulp(0), 1)

# fmt: off
# Arithmetic
add: Function = define("add", operator.add, lambda x, y, out: 1.0, lambda x, y, out: 1.0,
                       symbol="+")
subtract = define("subtract", operator.sub, lambda x, y, out: 1.0, lambda x, y, out: -1.0,
                  symbol="-")
multiply = define("multiply", operator.mul, lambda x, y, out: y, lambda x, y, out: x, symbol="*",
                  keeps_sign=True)
divide = define("divide", operator.truediv, lambda x, y, out: 1.0 / y, lambda x, y, out: -out / y,
                symbol="/", keeps_sign=True)
power: Function = define("power", _power, _power_rule, lambda x, y, out: out * log(_nonzero(x)),
                         textbook=[_power_rule, lambda x, y, out: out * log(x)],
                         edge=lambda x, y: x <= 0, symbol="**",
                         domain="a whole exponent when the base is negative")
remainder = define("remainder", operator.mod, lambda x, y, out: 1.0, lambda x, y, out: -(x // y),
                   jump=lambda x, y: x % y == 0, symbol="%")
floor_divide = define("floor_divide", operator.floordiv, _flat, _flat,
                      jump=lambda x, y: x % y == 0, piecewise=True, symbol="//")
negative = define("negative", operator.neg, lambda x, out: -1.0, symbol="-", keeps_sign=True)
positive = define("positive", operator.pos, lambda x, out: 1.0, symbol="+", keeps_sign=True)

# Exponentials, logarithms and roots
exp: Function = define("exp", math.exp, lambda x, out: out, bounds=_POSITIVE)
expm1 = define("expm1", math.expm1, lambda x, out: exp(x), keeps_sign=True)
log: Function = define("log", math.log, lambda x, out: 1.0 / x, domain="x > 0", ends=[0])
log1p = define("log1p", math.log1p, lambda x, out: 1.0 / (1.0 + x), domain="x > -1", ends=[-1])
log2 = define("log2", math.log2, lambda x, out: math.log2(math.e) / x, domain="x > 0", ends=[0])
log10 = define("log10", math.log10, lambda x, out: math.log10(math.e) / x, domain="x > 0", ends=[0])
sqrt = define("sqrt", math.sqrt, lambda x, out: 0.5 / out, edge=_at_zero, domain="x >= 0",
              ends=[0], bounds=_NOT_NEGATIVE, keeps_sign=True)
cbrt = define("cbrt", math.cbrt, lambda x, out: 1.0 / (3.0 * out * out), edge=_at_zero,
              ends=[0], keeps_sign=True)
hypot: Function = define("hypot", math.hypot, lambda x, y, out: _cosine(x, y),
                         lambda x, y, out: _cosine(y, x), kink=_at_origin,
                         textbook=[lambda x, y, out: x / out, lambda x, y, out: y / out],
                         bounds=_NOT_NEGATIVE, keeps_sign=True)

# Circular functions
sin: Function = define("sin", math.sin, lambda x, out: cos(x), bounds=(-1, 1))
cos: Function = define("cos", math.cos, lambda x, out: -sin(x), bounds=(-1, 1))
tan = define("tan", math.tan, lambda x, out: 1.0 + out * out)
asin = define("asin", math.asin, lambda x, out: 1.0 / sqrt(_one_minus_square(x)),
              textbook=[lambda x, out: 1 / sqrt(1 - x**2)],
              edge=_at_either_one, domain="-1 <= x <= 1", ends=[-1, 1])
acos = define("acos", math.acos, lambda x, out: -1.0 / sqrt(_one_minus_square(x)),
              textbook=[lambda x, out: -1 / sqrt(1 - x**2)],
              edge=_at_either_one, domain="-1 <= x <= 1", ends=[-1, 1])
atan = define("atan", math.atan, lambda x, out: hypot(x, 1.0) ** -2.0,
              textbook=[lambda x, out: 1 / (1 + x**2)])
atan2 = define("atan2", math.atan2,
               lambda y, x, out: _cosine(x, y) / _nonzero(hypot(x, y)),
               lambda y, x, out: -_cosine(y, x) / _nonzero(hypot(x, y)),
               textbook=[lambda y, x, out: x / (x**2 + y**2), lambda y, x, out: -y / (x**2 + y**2)],
               jump=lambda y, x: (y == 0) & (x <= 0), ends=[0])

# Hyperbolic functions
sinh: Function = define("sinh", math.sinh, lambda x, out: cosh(x))
cosh: Function = define("cosh", math.cosh, lambda x, out: sinh(x), bounds=_POSITIVE)
tanh: Function = define("tanh", math.tanh, lambda x, out: _sech_squared(x),
                        textbook=[lambda x, out: 1 - out**2], saturates=True,
                        bounds=(-1, 1), keeps_sign=True)
asinh = define("asinh", math.asinh, lambda x, out: 1.0 / hypot(x, 1.0))
acosh = define("acosh", math.acosh, lambda x, out: 1.0 / (sqrt(x - 1.0) * sqrt(x + 1.0)),
               edge=lambda x: x == 1, domain="x >= 1", ends=[1])
atanh = define("atanh", math.atanh, lambda x, out: 1.0 / _one_minus_square(x),
               textbook=[lambda x, out: 1 / (1 - x**2)], domain="-1 < x < 1", ends=[-1, 1])

# Smooth activations
erf = define("erf", math.erf, lambda x, out: 2 / math.sqrt(math.pi) * exp(-x * x),
             bounds=(-1, 1), keeps_sign=True)
sigmoid = define("sigmoid", lambda x: ((e := exp(-abs(x))) * (x < 0) + (x >= 0)) / (1.0 + e),
                 lambda x, out: _logistic_density(x),
                 textbook=[lambda x, out: out * (1 - out)], saturates=True, bounds=_SHARE)
softplus = define("softplus", lambda x: relu(x) + log1p(exp(-abs(x))), lambda x, out: sigmoid(x),
                  bounds=_POSITIVE)
gelu = define("gelu", lambda x: x * _normal_cdf(x),
              lambda x, out: _normal_cdf(x) + x * _normal_density(x), keeps_sign=True)

# Special functions, as likelihoods need them
_NO_POLE = "an x other than 0, -1, -2, ..."
erfc = define("erfc", math.erfc, lambda x, out: -2 / math.sqrt(math.pi) * exp(-x * x))
gamma = define("gamma", math.gamma, lambda x, out: out * digamma(x), domain=_NO_POLE)
lgamma = define("lgamma", math.lgamma, lambda x, out: digamma(x), domain=_NO_POLE)
digamma: Function = define("digamma", lambda x: polygamma(0, x), lambda x, out: _trigamma(x),
                           domain=_NO_POLE)
_trigamma: Function = define("trigamma", lambda x: polygamma(1, x),
                             lambda x, out: polygamma(2, x), domain=_NO_POLE)

# Minus the log of the probability that a logit gives to a target of 0 or 1
define("binary_cross_entropy", lambda x, y: softplus(x * (1.0 - 2.0 * y)),
       lambda x, y, out: (s := 1.0 - 2.0 * y) * sigmoid(x * s),
       lambda x, y, out: -2.0 * x * sigmoid(x * (1.0 - 2.0 * y)))

# Functions with kinks. Each forward lets a NaN through.
absolute = define("absolute", abs, lambda x, out: sign(x), kink=_at_zero,
                  bounds=_NOT_NEGATIVE, keeps_sign=True)
relu: Function = define("relu", lambda x: 0.0 if x <= 0 else x, lambda x, out: 1.0 * (x > 0),
                        kink=_at_zero, piecewise=True, bounds=_NOT_NEGATIVE, keeps_sign=True)
_leaky_relu = define("leaky_relu", lambda x, slope: x if x > 0 else slope * x,
                     lambda x, slope, out: (x > 0) + (x <= 0) * slope,
                     lambda x, slope, out: (x <= 0) * x, kink=_at_zero, piecewise=True)
_maximum = define("maximum", lambda x, y: x if x >= y or x != x else y,
                  lambda x, y, out: 0.5 * (x > y) + 0.5 * (x >= y),
                  lambda x, y, out: 0.5 * (y > x) + 0.5 * (y >= x),
                  kink=operator.eq, piecewise=True)
_minimum = define("minimum", lambda x, y: x if x <= y or x != x else y,
                  lambda x, y, out: 0.5 * (x < y) + 0.5 * (x <= y),
                  lambda x, y, out: 0.5 * (y < x) + 0.5 * (y <= x),
                  kink=operator.eq, piecewise=True)
_clipped = define("clip", _clip, lambda x, low, high, out: 1.0 * (low < x) * (x < high),
                  lambda x, low, high, out: 1.0 * (x < low),
                  lambda x, low, high, out: 1.0 * (x > high),
                  kink=lambda x, low, high: (x == low) | (x == high), piecewise=True,
                  domain="low <= high")

# Functions with jumps
_where = define("where", lambda test, x, y: x if test else y, _flat,
                lambda test, x, y, out: 1.0 * (test != 0),
                lambda test, x, y, out: 1.0 * (test == 0), piecewise=True)
floor = define("floor", lambda x: float(math.floor(x)), _flat, jump=_at_whole, piecewise=True)
ceil = define("ceil", lambda x: float(math.ceil(x)), _flat, jump=_at_whole, piecewise=True)
trunc = define("trunc", lambda x: float(math.trunc(x)), _flat,
               jump=lambda x: _at_whole(x) & (x != 0), piecewise=True)
rint = define("rint", lambda x: float(round(x)), _flat, jump=lambda x: x % 1 == 0.5, piecewise=True)
sign: Function = define("sign", lambda x: 1.0 if x > 0 else -1.0 if x < 0 else abs(x), _flat,
                        jump=_at_zero, piecewise=True, ends=[0], bounds=(-1, 1))

# Pieces of the rules above. Each is a row of its own so that its derivative keeps its digits too.
_one_minus_square: Function = define("one_minus_square", lambda x: (1.0 - x) * (1.0 + x),
                                     lambda x, out: -2.0 * x)
_sech_squared: Function = define("sech_squared",
                                 lambda x: 4.0 * (e := exp(-2.0 * abs(x))) / (1.0 + e * (2.0 + e)),
                                 lambda x, out: -2.0 * tanh(x) * out, bounds=_SHARE)
_logistic_density: Function = define("logistic_density",
                                     lambda x: (e := exp(-abs(x))) / ((1.0 + e) * (1.0 + e)),
                                     lambda x, out: -tanh(0.5 * x) * out, bounds=_SHARE)
_cosine: Function = define("cosine", lambda x, y: x / _nonzero(hypot(x, y)),
                           lambda x, y, out: (s := _cosine(y, x)) * (s / _nonzero(hypot(x, y))),
                           lambda x, y, out: -out * (_cosine(y, x) / _nonzero(hypot(x, y))),
                           jump=_at_origin, ends=[0])
_normal_density: Function = define("normal_density",
                                   lambda x: exp(-0.5 * x * x) / math.sqrt(math.tau),
                                   lambda x, out: -x * out, bounds=_SHARE)
_normal_cdf: Function = define("normal_cdf", lambda x: 0.5 * math.erfc(-x / math.sqrt(2)),
                               lambda x, out: _normal_density(x), bounds=_SHARE)
# fmt: on


def leaky_relu(x: Any, slope: Any = 0.01) -> Any:
    """x where it is positive, and ``slope * x`` elsewhere."""
    return _leaky_relu(x, slope)


def clip(x: Any, low: Any, high: Any) -> Any:
    """x, held between `low` and `high`."""
    return _clipped(x, low, high)


def where(condition: Any, x: Any, y: Any) -> Any:
    """x if the condition holds, else y. Both are evaluated; Python's ``if`` is the lazy form."""
    return _where(as_number(condition, "where") != 0, x, y)


_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)


def polygamma(n: int, x: Any) -> Any:
    """Derivative n + 1 of lgamma, which C's library lacks: ten steps up, then Stirling's series."""
    negative, factorial = x < 0, math.factorial
    mirrored = x if negative is False else where(negative, 1.0 - x, x)
    far = mirrored + 10.0
    series, small = 0.0, 1.0 / (far * far)
    for k in range(2 * len(_BERNOULLI), 0, -2):
        series = (series + _BERNOULLI[k // 2 - 1] * factorial(k + n - 1) / factorial(k)) * small
    start = factorial(n - 1) if n else -log(far)
    steps = sum([(1.0 / (mirrored + k)) ** (n + 1) for k in range(10)])
    result = (start + 0.5 * factorial(n) / far + series) * far**-n + factorial(n) * steps
    if negative is False:
        return result if n % 2 else -result
    # The reflection formula. Each derivative of the cotangent is a polynomial in it.
    cotangent, powers = 1.0 / tan(math.pi * where(negative, x - rint(x), 0.25)), [0, 1]
    for _ in range(n):
        slope = [k * c for k, c in enumerate(powers)][1:]
        powers = [-a - b for a, b in zip([*slope, 0, 0], [0, 0, *slope])]
    poles = math.pi ** (n + 1) * reduce(lambda y, c: y * cotangent + c, reversed(powers))
    return where(negative, -result - poles, result if n % 2 else -result)


# One node for many operands


def maximum(*xs: Any) -> Any:
    """The largest of several numbers, or of one iterable. Those that tie share the gradient.

    >>> maximum(1, 5), maximum([1, 5, 2])
    (5.0, 5.0)
    """
    return _maximum(*xs) if len(xs) == 2 else _greatest(*_several(xs, "maximum"))


def minimum(*xs: Any) -> Any:
    """The smallest of several numbers, or of one iterable. Those that tie share the gradient."""
    return _minimum(*xs) if len(xs) == 2 else _least(*_several(xs, "minimum"))


def _several(xs: Sequence[Any], name: str) -> Sequence[Any]:
    if len(xs) == 1 and not isinstance(xs[0], Iterable):
        raise TypeError(f"{name}() takes 2 or more numbers, or one iterable of them.")
    if not (xs := tuple(xs[0]) if len(xs) == 1 else xs):
        raise ValueError(f"{name}() needs at least one number.")
    return xs


def dot(ws: Iterable[Any], xs: Iterable[Any], bias: Any = 0.0) -> Any:
    """``bias + ws[0]*xs[0] + ws[1]*xs[1] + ...`` as one node.

    >>> dot([1, 2], [3, 4], bias=0.5)
    11.5
    """
    if type(ws) is not list or type(xs) is not list:
        ws, xs = list(ws), list(xs)
    if len(ws) != len(xs):
        raise ValueError(f"dot() needs as many weights as inputs, not {len(ws)} and {len(xs)}.")
    if ws and isinstance(ws[0], Number):
        return ws[0]._dot(ws, xs, bias)
    return _dot(*ws, *xs, bias)


def total(xs: Iterable[Any]) -> Any:
    """The sum of `xs`, as one node."""
    return _total(*xs)


def logsumexp(xs: Iterable[Any]) -> Any:
    """``log(exp(xs[0]) + exp(xs[1]) + ...)`` as one node, without overflow.

    >>> logsumexp([1000, 0])
    1000.0
    """
    if not (xs := tuple(xs)):
        raise ValueError("logsumexp() needs at least one number.")
    return _logsumexp(*xs)


def _dot_forward(*operands: float) -> Any:
    size = len(operands) // 2  # the weights, the inputs, the bias
    return add_up(map(operator.mul, operands[:size], operands[size:]), operands[-1])


def _dot_gradient(operands: Sequence[Any], out: Any) -> list[Any]:
    size = len(operands) // 2
    return [*operands[size:-1], *operands[:size], 1.0]


def _largest(xs: Sequence[Any]) -> Any:
    known = all(type(plain(x)) is float for x in xs)
    return max(xs, key=plain) if known else reduce(_maximum, xs)


def _extreme(name: str, of_two: Function, of_floats: Function) -> Function:
    def reach(xs: Sequence[Any], out: Any) -> list[Any]:
        """Which reach it. Comparing the Values themselves would count as a tie every time."""
        return [1.0 * (getattr(x, "data", x) == getattr(out, "data", out)) for x in xs]

    def shares(xs: Sequence[Any], out: Any) -> list[Any]:
        count = _nonzero(sum(winners := reach(xs, out)))
        return [wins / count for wins in winners]

    def forward(*xs: Any) -> Any:
        is_plain = {*map(type, xs)} == {float} and not math.isnan(sum(xs))
        return of_floats(xs) if is_plain else reduce(of_two, xs)

    def tie(*xs: Any) -> Any:
        out = forward(*xs)
        return xs.count(out) > 1 if {*map(type, xs)} == {float} else sum(reach(xs, out)) > 1

    return define(name, forward, gradient=shares, kink=tie, piecewise=True)


def _logsumexp_forward(*xs: Any) -> Any:
    top = _largest(xs)
    # The largest term is exactly 1. Leaving it to log1p keeps the digits of the others.
    others = sum([exp(x - top) * (x != top) for x in xs]) + (sum([x == top for x in xs]) - 1)
    return top + log1p(others)


def _softmax(xs: Sequence[Any], out: Any) -> list[Any]:
    top = _largest(xs)
    terms = [1.0 if x is top else exp(x - top) for x in xs]
    whole = total(terms)
    return [term / whole for term in terms]


def _margins(xs: Sequence[Any]) -> list[Any]:
    """The logits less that of the class, which comes last. So a small loss keeps its digits."""
    *logits, index = xs
    if type(index := plain(index)) is float:
        if index not in range(len(logits)):
            raise ValueError
        return [0.0 if index == k else x - logits[int(index)] for k, x in enumerate(logits)]
    chosen = total([where(index == k, x, 0.0) for k, x in enumerate(logits)])
    chosen /= total([index == k for k in range(len(logits))])  # compiled, no such class fails here
    return [where(index == k, 0.0, x - chosen) for k, x in enumerate(logits)]


def _cross_entropy_gradient(xs: Sequence[Any], out: Any) -> list[Any]:
    """p - y. For the true class, p - 1 would lose the digits: it is minus the other classes' p."""
    index = plain(xs[-1])
    wrong = [p * (index != k) for k, p in enumerate(_softmax(_margins(xs), out))]
    missing = total(wrong)
    return [*(p - missing * (index == k) for k, p in enumerate(wrong)), 0.0]


_dot = define("dot", _dot_forward, gradient=_dot_gradient)
_total = define("total", lambda *xs: add_up(xs, 0.0), gradient=lambda xs, out: [1.0] * len(xs))
_greatest, _least = _extreme("greatest", _maximum, max), _extreme("least", _minimum, min)
_logsumexp = define("logsumexp", _logsumexp_forward, gradient=_softmax)
define(
    "cross_entropy",
    lambda *xs: logsumexp(_margins(xs)),
    gradient=_cross_entropy_gradient,
    domain="the index of a class as its last operand",
)

# The rows that other files name.
ADD, SUBTRACT, MULTIPLY = TABLE["add"], TABLE["subtract"], TABLE["multiply"]
DIVIDE, POWER, NEGATIVE, DOT = TABLE["divide"], TABLE["power"], TABLE["negative"], TABLE["dot"]
