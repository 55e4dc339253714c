"""What `math`, NumPy and SciPy offer beyond the table, composed from its rows.

Like the table's own rules these never branch on a number, so they compile.
"""

import math
import operator
import sys
from functools import cache, partial, reduce
from typing import Any

from autograd import ops
from autograd.errors import OWN_RULE, refusal
from autograd.floats import step
from autograd.math import FORMULAS as MATH
from autograd.math import passing_over_nan
from autograd.operation import TABLE, Function, Number, Op, as_function, plain
from autograd.ops import exp, lgamma, log, log1p, where

isnan, isfinite, isclose, fsum = (MATH[x] for x in ("isnan", "isfinite", "isclose", "fsum"))
normal_cdf, normal_density = (as_function(TABLE[f"normal_{name}"]) for name in ("cdf", "density"))


def _first_at_a_tie(extreme: Function, beats: Function) -> Function:
    """NumPy's own loops for objects choose so, and do not share the gradient."""

    def choose(x: Any, y: Any) -> Any:
        if Number.TOP not in (getattr(x, "_rank", 0), getattr(y, "_rank", 0)):
            return extreme(x, y)
        return where(beats(y, x) | isnan(y), y, x)

    return choose


first_maximum = _first_at_a_tie(ops.maximum, operator.gt)
first_minimum = _first_at_a_tie(ops.minimum, operator.lt)


def xlogy(x: Any, y: Any) -> Any:
    if not isinstance(x, Number) and x == 0:
        return 0.0 * y
    return x * log(where((x == 0) & (y <= 0), 1.0, y))


def betaln(a: Any, b: Any) -> Any:
    return lgamma(a) + lgamma(b) - lgamma(a + b)


def _beta_density(x: Any, a: Any, b: Any) -> Any:
    return exp(xlogy(a - 1, x) + xlogy(b - 1, 1 - x) - betaln(a, b))


def _gammas(above: list[Any], below: list[Any]) -> Any:
    """A quotient of gamma functions, none of which need fit in a float."""
    signs = [where((plain(x) < 0) & (plain(x) % 2 > 1), -1.0, 1.0) for x in above + below]
    return math.prod(signs) * exp(ops.total(map(lgamma, above)) - ops.total(map(lgamma, below)))


def log_ndtr(x: Any) -> Any:
    """Far to the left the probability underflows, and its asymptotic series takes over."""
    left, right = plain(x) < -20, plain(x) > 5  # seams between forms, and no kinks
    far, near = where(left, x, -20.0), where(left, 0.0, x)
    series = reduce(lambda rest, k: 1.0 - k * rest / (far * far), range(21, 0, -2), 1.0)
    tail = log(series / -far) - 0.5 * (far * far + math.log(math.tau))
    beyond = normal_cdf(where(right, -near, near))
    return where(left, tail, where(right, log1p(-beyond * right), log(beyond + right)))


def _inverse_normal_cdf(p: float) -> float:
    from statistics import NormalDist  # slow to import

    return NormalDist().inv_cdf(float(p))


ndtri = as_function(
    Op("ndtri", _inverse_normal_cdf, lambda p, out: 1.0 / normal_density(out), domain="0 < p < 1")
)

_ROWS = "absolute add subtract multiply divide power negative positive sign maximum minimum clip"
_SHARED = MATH | {name: getattr(ops, name) for name in _ROWS.split()}


def _as_step(function: Function, *xs: Any) -> Any:
    return step(function(*xs))


_STEPS = "floor ceil trunc rint floor_divide"
_ARCS = "sin cos tan tan2 sinh cosh tanh"

# By the name of NumPy's or SciPy's ufunc.
UFUNCS: dict[str, Function] = _SHARED | {
    **{f"arc{name}": _SHARED[f"a{name}"] for name in _ARCS.split()},
    **{name: partial(_as_step, getattr(ops, name)) for name in _STEPS.split()},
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
    "heaviside": lambda x, at_zero: where(x == 0, at_zero, 0.5 + 0.5 * ops.sign(x)),
    "spacing": lambda x: math.copysign(math.ulp(plain(x)), plain(x)),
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
    "_beta_pdf": _beta_density,
    "_binom_pmf": lambda k, n, p: _beta_density(p, k + 1, n - k + 1) / (n + 1),
    "huber": lambda delta, r: (held := ops.clip(r, -delta, delta)) * (r - 0.5 * held),
}

# In place of those, where NumPy would have used its own loop: no operand is a bare Value.
ON_ARRAYS: dict[str, Function] = {
    "maximum": first_maximum,
    "minimum": first_minimum,
    "fmax": passing_over_nan(first_maximum),
    "fmin": passing_over_nan(first_minimum),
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
    "betainc": [None, None, lambda s, a, b, x, out: _beta_density(x, a, b)],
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
