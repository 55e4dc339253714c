"""What `math`, NumPy and SciPy offer beyond the table, composed from its rows.

Like the table's own rules these never branch on a number, so they compile.
"""

import math
import operator
import sys
from collections.abc import Iterable
from functools import cache, partial, reduce
from typing import Any

from autograd import ops
from autograd.caller import OWN_RULE, refusal
from autograd.context import tie_listener
from autograd.operation import TABLE, Function, Number, Op, as_function, as_number, plain
from autograd.ops import exp, lgamma, log, log1p, where

normal_cdf, normal_density = (as_function(TABLE[f"normal_{name}"]) for name in ("cdf", "density"))


def isnan(x: Any) -> Any:
    x = plain(x)  # no step leads from a number to NaN or infinity, so these are never ties
    return x != x


def isinf(x: Any) -> Any:
    return abs(plain(x)) == math.inf


def isfinite(x: Any) -> Any:
    return abs(plain(x)) < math.inf


def signbit(x: Any) -> Any:
    if isinstance(plain(x), Number):  # traced: its angle tells even the sign of a zero
        return (x < 0) | (ops.atan2(plain(x), -1.0) < 0)
    return (x < 0) | (type(plain(x)) is float and x == 0 and math.copysign(1, plain(x)) < 0)


def copysign(x: Any, y: Any) -> Any:
    return where(signbit(y), -1.0, 1.0) * abs(x)


def fmod(x: Any, y: Any) -> Any:
    return where(x < 0, -1.0, 1.0) * ops.remainder(abs(x), abs(y))


def round_to(x: Any, decimals: int = 0, out: None = None) -> Any:
    scale = 10.0 ** abs(decimals)
    whole = ops.rint(scaled := x * scale if decimals >= 0 else x / scale)
    if tie_listener.get():
        # Rounding to six figures or more only tidies a result, and is a staircase like that of a
        # bisection. Comparing shows strict grad how near the next steps are.
        reach = where(abs(middle := plain(whole)) > 1e5, 0.5, 1e9)
        _ = scaled >= middle - reach, scaled <= middle + reach
    return whole / scale if decimals >= 0 else whole * scale


def frexp(x: Any) -> tuple[Any, int]:
    exponent = math.frexp(plain(x))[1]
    if x != 0 and abs(ldexp(x, -exponent)) < 0.5:  # asking tells strict grad of a jump
        exponent -= 1
    return ldexp(x, -exponent), exponent


def ldexp(x: Any, exponent: Any) -> Any:
    return x * 2.0 ** (exponent // 2) * 2.0 ** (exponent - exponent // 2)


def nextafter(x: Any, y: Any, **steps: int) -> Any:
    return x + (math.nextafter(plain(x), plain(y), **steps) - plain(x))


def isclose(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    if isinf(a) is True or isinf(b) is True:
        return a == b
    most = ops.maximum(rel_tol * abs(plain(a)), rel_tol * abs(plain(b)), abs_tol)
    return (-most <= a - b) & (a - b <= most)


def _first_at_a_tie(extreme: Function, beats: Function) -> Function:
    """NumPy's own loops for objects choose so, and do not share the gradient."""

    def choose(x: Any, y: Any) -> Any:
        if Number.TOP not in (getattr(x, "_rank", 0), getattr(y, "_rank", 0)):
            return extreme(x, y)
        return where(beats(y, x) | isnan(y), y, x)

    return choose


first_maximum = _first_at_a_tie(ops.maximum, operator.gt)
first_minimum = _first_at_a_tie(ops.minimum, operator.lt)


def _passing_over_nan(extreme: Function) -> Function:
    return lambda x, y: y if isnan(x) is True else x if isnan(y) is True else extreme(x, y)


def hypot(*xs: Any) -> Any:
    return reduce(ops.hypot, xs) if len(xs) > 1 else abs(*xs)


def dist(p: Iterable[Any], q: Iterable[Any]) -> Any:
    return hypot(*[a - b for a, b in zip(p, q, strict=True)])


def fsum(xs: Iterable[Any]) -> Any:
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


def xlogy(x: Any, y: Any) -> Any:
    if not isinstance(x, Number) and x == 0:
        return 0.0 * y
    return x * log(where((x == 0) & (y <= 0), 1.0, y))


def betaln(a: Any, b: Any) -> Any:
    return lgamma(a) + lgamma(b) - lgamma(a + b)


def _gammas(above: list[Any], below: list[Any]) -> Any:
    """A quotient of gamma functions, none of which need fit in a float."""
    signs = [where((plain(x) < 0) & (plain(x) % 2 > 1), -1.0, 1.0) for x in above + below]
    return math.prod(signs) * exp(ops.total(map(lgamma, above)) - ops.total(map(lgamma, below)))


def log_ndtr(x: Any) -> Any:
    """Far to the left the probability underflows, and its asymptotic series takes over."""
    left, right = plain(x) < -35, plain(x) > 5  # seams between forms, and no kinks
    far, near = where(left, x, -35.0), where(left, 0.0, x)
    series = reduce(lambda rest, k: 1.0 - k * rest / (far * far), range(13, 0, -2), 1.0)
    tail = log(series / -far) - 0.5 * (far * far + math.log(math.tau))
    beyond = normal_cdf(where(right, -near, near))
    return where(left, tail, where(right, log1p(-beyond * right), log(beyond + right)))


def _inverse_normal_cdf(p: float) -> float:
    from statistics import NormalDist  # slow to import

    return NormalDist().inv_cdf(float(p))


ndtri = as_function(
    Op("ndtri", _inverse_normal_cdf, lambda p, out: 1.0 / normal_density(out), domain="0 < p < 1")
)

_ROWS = """absolute add subtract multiply divide power floor_divide negative positive exp expm1 log
log1p log2 log10 sqrt cbrt sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf
erfc gamma lgamma floor ceil trunc rint sign maximum minimum clip"""

_SHARED: dict[str, Function] = {name: getattr(ops, name) for name in _ROWS.split()} | {
    "fabs": ops.absolute,
    "exp2": lambda x: 2.0**x,
    "degrees": lambda x: x * (180 / math.pi),
    "radians": lambda x: x * (math.pi / 180),
    "modf": lambda x: (x - ops.trunc(x), ops.trunc(x)),
    **{f.__name__: f for f in (isnan, isinf, isfinite, copysign, fmod, frexp, ldexp, nextafter)},
}

# By the name in `math`. Its floor, ceil, trunc, prod and sumprod take any kind of number as it is.
MATH = {name: f for name, f in _SHARED.items() if name not in ("floor", "ceil", "trunc")} | {
    "log": lambda x, base=None: log(x) if base is None else log(x) / log(base),
    "pow": lambda x, y: ops.power(as_number(x, "pow"), y),
    "remainder": lambda x, y: x - y * ops.rint(x / y),
    "fma": lambda x, y, z: x * y + z,
    "ulp": lambda x: math.ulp(plain(x)),
    **{f.__name__: f for f in (isclose, hypot, dist, fsum)},
}

_ARCS = "sin cos tan tan2 sinh cosh tanh"

# By the name of NumPy's or SciPy's ufunc.
UFUNCS: dict[str, Function] = _SHARED | {
    **{f"arc{name}": _SHARED[f"a{name}"] for name in _ARCS.split()},
    "remainder": ops.remainder,
    "divmod": lambda x, y: (x // y, x % y),
    "float_power": ops.power,
    "conjugate": ops.positive,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1.0 / x,
    "hypot": ops.hypot,
    "deg2rad": _SHARED["radians"],
    "rad2deg": _SHARED["degrees"],
    "logaddexp": lambda x, y: ops.logsumexp((x, y)),
    "logaddexp2": lambda x, y: ops.logsumexp((x * math.log(2), y * math.log(2))) / math.log(2),
    "fmax": _passing_over_nan(ops.maximum),
    "fmin": _passing_over_nan(ops.minimum),
    "heaviside": lambda x, at_zero: where(x == 0, at_zero, 0.5 + 0.5 * ops.sign(x)),
    "spacing": lambda x: math.copysign(math.ulp(plain(x)), plain(x)),
    "signbit": signbit,
    "logical_not": lambda x: x == 0,
    "logical_and": lambda x, y: (x != 0) & (y != 0),
    "logical_or": lambda x, y: (x != 0) | (y != 0),
    "logical_xor": lambda x, y: (x != 0) != (y != 0),
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": operator.eq,
    "not_equal": operator.ne,
    # scipy.special
    "expit": ops.sigmoid,
    "log_expit": lambda x: -ops.softplus(-x),
    "logit": lambda p: log(p) - log1p(-p),
    "xlogy": xlogy,
    "xlog1py": lambda x, y: x * log1p(where((x == 0) & (y <= -1), 0.0, y)),
    "entr": lambda x: -xlogy(x, x),
    "rel_entr": lambda x, y: xlogy(x, x) - xlogy(x, y),
    "kl_div": lambda x, y: xlogy(x, x) - xlogy(x, y) - x + y,
    "ndtr": normal_cdf,
    "log_ndtr": log_ndtr,
    "ndtri": ndtri,
    "gammaln": lgamma,
    "loggamma": lgamma,
    "psi": ops.digamma,
    "betaln": betaln,
    "beta": lambda a, b: _gammas([a, b], [a + b]),
    "poch": lambda x, n: _gammas([x + n], [x]),
    "binom": lambda n, k: _gammas([n + 1], [k + 1, n - k + 1]),
    "huber": lambda delta, r: (held := ops.clip(r, -delta, delta)) * (r - 0.5 * held),
}

# In place of those, where NumPy would have used its own loop: no operand is a bare Value.
ON_ARRAYS: dict[str, Function] = {
    "maximum": first_maximum,
    "minimum": first_minimum,
    "fmax": _passing_over_nan(first_maximum),
    "fmin": _passing_over_nan(first_minimum),
    "clip": lambda x, low, high: first_minimum(first_maximum(x, low), high),
}

# SciPy computes these. Their slopes are more of its functions, taken from the module `s`.
_SLOPES: dict[str, list[Function | None]] = {
    "erfinv": [lambda s, x, out: math.sqrt(math.pi) / 2 * exp(out * out)],
    "erfcinv": [lambda s, x, out: -math.sqrt(math.pi) / 2 * exp(out * out)],
    "erfcx": [lambda s, x, out: 2 * x * out - 2 / math.sqrt(math.pi)],
    "exp1": [lambda s, x, out: -exp(-x) / x],
    "expi": [lambda s, x, out: exp(x) / x],
    "j0": [lambda s, x, out: -s.j1(x)],
    "y0": [lambda s, x, out: -s.y1(x)],
    "i0": [lambda s, x, out: s.i1(x)],
    "k0": [lambda s, x, out: -s.k1(x)],
    "j1": [lambda s, x, out: (s.j0(x) - s.jv(2, x)) / 2],
    "y1": [lambda s, x, out: (s.y0(x) - s.yv(2, x)) / 2],
    "i1": [lambda s, x, out: (s.i0(x) + s.iv(2, x)) / 2],
    "k1": [lambda s, x, out: -(s.k0(x) + s.kv(2, x)) / 2],
    "jv": [None, lambda s, n, x, out: (s.jv(n - 1, x) - s.jv(n + 1, x)) / 2],
    "yv": [None, lambda s, n, x, out: (s.yv(n - 1, x) - s.yv(n + 1, x)) / 2],
    "iv": [None, lambda s, n, x, out: (s.iv(n - 1, x) + s.iv(n + 1, x)) / 2],
    "kv": [None, lambda s, n, x, out: -(s.kv(n - 1, x) + s.kv(n + 1, x)) / 2],
    "stdtr": [
        None,
        lambda s, n, t, out: (1 + t * t / n) ** (-(n + 1) / 2) / n**0.5 / s.beta(0.5, n / 2),
    ],
    "gammainc": [None, lambda s, a, x, out: exp(xlogy(a - 1, x) - x - lgamma(a))],
    "gammaincc": [None, lambda s, a, x, out: -exp(xlogy(a - 1, x) - x - lgamma(a))],
    "betainc": [
        None,
        None,
        lambda s, a, b, x, out: exp(xlogy(a - 1, x) + xlogy(b - 1, 1 - x) - betaln(a, b)),
    ],
}


def _from_scipy(name: str, slopes: list[Function | None]) -> Function:
    @cache
    def row() -> Op:
        special = sys.modules["scipy.special"]
        rules = [partial(rule or (lambda *_: math.nan), special) for rule in slopes]
        return Op(name, lambda *xs: float(getattr(special, name)(*map(float, xs))), *rules)

    def function(*xs: Any) -> Any:
        if any(rule is None and isinstance(x, Number) for rule, x in zip(slopes, xs)):
            raise refusal(f"{name}() can be followed only in its last operand.", OWN_RULE)
        return row()(*xs)

    return function


def _lambert(x: float, branch: float) -> float:
    if (w := sys.modules["scipy.special"].lambertw(float(x), int(branch))).imag:
        raise ValueError
    return float(w.real)


_LAMBERT = Op(
    "lambertw",
    _lambert,
    lambda x, branch, out: exp(-out) / (1 + out),
    lambda x, branch, out: 0.0,
    domain="operands at which it is real",
)
UFUNCS["_lambertw"] = lambda x, branch, tolerance: _LAMBERT(x, branch)
UFUNCS |= {name: _from_scipy(name, slopes) for name, slopes in _SLOPES.items()}
