"""NumPy's and SciPy's functions that need floats, composed from the table.

Each rule takes the first arguments of its original, by the same names.
"""

from bisect import bisect_right
from functools import partial, reduce
from math import inf, nan, prod
from typing import Any

import numpy as np

from autograd import ops
from autograd.engine import Value
from autograd.foreign import formulas, matrices
from autograd.foreign.ufuncs import each_item, holds_numbers, settled
from autograd.operation import Function, plain


def _objects(x: Any) -> Any:
    return np.array(x, dtype=object)


def _each(function: Function, *arrays: Any) -> Any:
    return settled(each_item(function, *map(_objects, arrays)))


def _along(function: Function, a: Any, axis: Any, keepdims: bool) -> Any:
    """`function` of the list of numbers along `axis`, which is None, one or several."""
    a = _objects(a)
    if axis is None and not keepdims:
        return function(a.ravel().tolist())
    axes = range(a.ndim) if axis is None else [n % a.ndim for n in np.atleast_1d(axis)]
    moved = np.moveaxis(a, axes, range(-len(axes), 0))
    rows = moved.reshape(prod(moved.shape[: a.ndim - len(axes)]), -1).tolist()
    shape = [
        1 if n in axes else size for n, size in enumerate(a.shape) if keepdims or n not in axes
    ]
    return _objects([*map(function, rows)]).reshape(shape)[()]


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low = next(x for x in (a_min, min, -inf) if x is not None)
    high = next(x for x in (a_max, max, inf) if x is not None)
    return _each(formulas.ON_ARRAYS["clip"], a, low, high)


def _where(condition: Any, x: Any = None, y: Any = None) -> Any:
    if x is not None and holds_numbers(condition):
        return _each(ops.where, condition, x, y)
    return np.where(_objects(condition), *[] if x is None else [_objects(x), _objects(y)])


def _interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    xs, ys = _objects(xp).tolist(), _objects(fp).tolist()
    if len(xs) != len(ys) or not xs:
        raise ValueError("interp() needs as many fp as xp, and at least one.")

    def at(x: Any) -> Any:
        if (i := bisect_right(xs, x)) == 0:
            return ys[0] if left is None else left
        if i == len(xs):
            return x if formulas.isnan(x) else ys[-1] if right is None or x == xs[-1] else right
        return (ys[i] - ys[i - 1]) / (xs[i] - xs[i - 1]) * (x - xs[i - 1]) + ys[i - 1]

    return _each(at, x)


def _quantile(a: Any, q: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    def one(share: Any, xs: list[Any]) -> Any:
        if not 0 <= share <= 1:
            raise ValueError("Quantiles must be from 0 to 1, and percentiles from 0 to 100.")
        if any(formulas.isnan(x) is True for x in xs):
            return nan
        return _interp(share * (len(xs) - 1), range(len(xs)), sorted(xs))

    found = [_along(partial(one, share), a, axis, keepdims) for share in _objects(q).flat]
    return _objects(found).reshape(np.shape(q) + np.shape(found[0]))[()]


def _percentile(a: Any, q: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return _quantile(a, _objects(q) / 100, axis, keepdims=keepdims)


def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    def one(a: Any, b: Any) -> Any:
        return formulas.isclose(a, b, rel_tol=0.0, abs_tol=atol + rtol * abs(plain(b)))

    return np.asarray(_each(one, a, b), bool)[()]


def _sinc(x: Any) -> Any:
    def one(x: Any) -> Any:
        near = abs(plain(x)) < 1e-3  # where the quotient's slopes would lose their digits
        y, square = np.pi * ops.where(near, 1.0, x), (np.pi * x) ** 2
        return ops.where(
            near, 1 - square / 6 * (1 - square / 20 * (1 - square / 42)), ops.sin(y) / y
        )

    return _each(one, x)


def _nan_to_num(x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    def one(x: Any) -> Any:
        known = formulas.isfinite(x) is not False
        return x if known else float(np.nan_to_num(plain(x), True, nan, posinf, neginf))

    return _each(one, x)


def _linspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True) -> Any:
    shares = np.linspace(0, 1, num, endpoint).tolist()
    return _objects([start * (1 - share) + stop * share for share in shares])


def _average(a: Any, axis: Any = None, weights: Any = None) -> Any:
    a = _objects(a)
    weights = np.ones(a.shape) if weights is None else _objects(weights)
    if weights.shape != a.shape:
        weights = weights.reshape([-1 if n == axis % a.ndim else 1 for n in range(a.ndim)])
    return (a * weights).sum(axis) / np.broadcast_to(weights, a.shape).sum(axis)


def _cov(m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: Any = None) -> Any:
    parts = [_objects(x) for x in (m, y) if x is not None]
    rows = np.vstack([part if rowvar else part.T for part in parts])
    gaps = rows - rows.mean(axis=1, keepdims=True)
    return (gaps @ gaps.T / (rows.shape[1] - (1 - bias if ddof is None else ddof))).squeeze()[()]


def _corrcoef(x: Any, y: Any = None, rowvar: bool = True) -> Any:
    spreads = _each(ops.sqrt, np.diag(covariance := np.atleast_2d(_cov(x, y, rowvar))))
    return (covariance / np.outer(spreads, spreads)).squeeze()[()]


def _logsumexp(a: Any, axis: Any = None, b: Any = None, keepdims: bool = False) -> Any:
    if b is None:
        return _along(ops.logsumexp, a, axis, keepdims)
    top = _along(ops.logsumexp, a, axis, True)
    share = _along(ops.total, _objects(b) * _each(ops.exp, _objects(a) - top), axis, keepdims)
    return _each(ops.log, share) + np.reshape(top, np.shape(share))[()]


def _log_softmax(x: Any, axis: Any = None) -> Any:
    return _objects(x) - _logsumexp(x, axis, keepdims=True)


def _round(a: Any, decimals: int = 0) -> Any:
    return _each(formulas.round_to, a, decimals)


def _extreme(of_floats: Function, of_many: Function, of_two: Function) -> Function:
    def of_list(xs: list[Any]) -> Any:
        """One node serves, unless there may be a tie."""
        numbers = [x.data if type(x) is Value else x for x in xs]
        if {*map(type, numbers)} == {float}:
            may_tie = numbers.count(of_floats(numbers)) > 1
        else:
            may_tie = any(isinstance(x, Value) for x in xs)
        return reduce(of_two, xs) if may_tie else of_many(xs)

    return lambda a, axis=None, *, keepdims=False: _along(of_list, a, axis, keepdims)


_MATRICES: list[Any] = [matrices.det, matrices.slogdet, matrices.solve, matrices.inv]
_BY_OWN_NAME: list[Any] = [_clip, _where, _interp, _quantile, _percentile, _isclose, _sinc]
_BY_OWN_NAME += [_nan_to_num, _linspace, _average, _cov, _corrcoef]
RULES: dict[str, dict[str, Function]] = {
    "numpy": {
        **{rule.__name__[1:]: rule for rule in _BY_OWN_NAME},
        **dict.fromkeys(["round", "around"], _round),
        **dict.fromkeys(["max", "amax"], _extreme(max, ops.maximum, formulas.first_maximum)),
        **dict.fromkeys(["min", "amin"], _extreme(min, ops.minimum, formulas.first_minimum)),
        "median": lambda a, axis=None, *, keepdims=False: _quantile(
            a, 0.5, axis, keepdims=keepdims
        ),
        "allclose": lambda a, b, rtol=1e-5, atol=1e-8: bool(_isclose(a, b, rtol, atol).all()),
    },
    "numpy.linalg": {f.__name__: f for f in (*_MATRICES, matrices.cholesky, matrices.lstsq)},
    "scipy.linalg": {f.__name__: f for f in _MATRICES},
    "scipy.special": {
        "logsumexp": _logsumexp,
        "polygamma": lambda n, x: _each(lambda n, x: ops.polygamma(int(n), x), n, x),
        "factorial": lambda n: _each(lambda n: 0.0 if n < 0 else ops.gamma(n + 1), n),
        "log_softmax": _log_softmax,
        "softmax": lambda x, axis=None: _each(ops.exp, _log_softmax(x, axis)),
    },
}
