"""Substitutes for NumPy's and SciPy's functions that need floats, composed from the table."""

import sys
from bisect import bisect_right
from functools import cache, partial, update_wrapper
from math import inf, nan, prod
from typing import Any

import numpy as np

from autograd import formulas, ops
from autograd.caller import is_installed, is_ours
from autograd.context import current_scope
from autograd.engine import Value
from autograd.errors import DomainError
from autograd.foreign import bytecode, matrices
from autograd.foreign.passing import passing_for
from autograd.operation import Function, Number, plain
from autograd.ufuncs import (
    BY_OPERATORS,
    apply_ufunc,
    each_item,
    holds_numbers,
    is_of_objects,
    settled,
)

_CONVERTERS = set("array asarray asanyarray ascontiguousarray asarray_chkfinite fromiter".split())
_MAKERS = set("array zeros ones empty full eye identity zeros_like ones_like empty_like".split())
_MAKERS |= {"full_like"}
# NumPy's own are right and quicker, but on objects they branch, and lose a NaN.
_ONLY_CHOOSE = {"max", "amax", "min", "amin", "maximum", "minimum", "clip", "where"}


def substitute(thing: Any, bold: bool) -> Any:
    name = getattr(thing, "__name__", "")
    if isinstance(thing, np.ufunc):
        return _ufunc(thing) if name in formulas.UFUNCS and name not in BY_OPERATORS else thing
    if thing is np.float64:
        return _FLOAT64 if bold else thing
    if name in _CONVERTERS | _MAKERS and getattr(np, name) is thing:
        return _maker(thing, bold)
    return _function(thing) if _rule_for(thing) else thing


def _rule_for(function: Any) -> Function | None:
    name, home = getattr(function, "__name__", ""), getattr(function, "__module__", None) or ""
    return _RULES.get(".".join(home.split(".")[:2]), {}).get(name)


def _are_ordinary(arguments: Any) -> bool:
    """Are they numbers and plain arrays, with no NaN and nothing traced?"""
    whole = 0.0
    for x in arguments:
        if type(x) is np.ndarray and x.dtype == object:
            items = [v.data if type(v) is Value else v for v in x.ravel().tolist()]
            if not {*map(type, items)} <= {float, int}:
                return False
            whole += sum(items)
        elif type(x) is float or type(x) is int:
            whole += x
        elif type(x) is not np.ndarray or x.dtype != bool:
            return False
    return whole == whole


class _Ufunc:
    def __init__(self, ufunc: np.ufunc) -> None:
        self._ufunc = ufunc
        is_smooth = ufunc.nin == 1 and ufunc.__name__ not in ("floor", "ceil", "trunc", "sign")
        self._by_method = getattr(Value, ufunc.__name__, None) if is_smooth else None

    def _apply(self, method: str, *inputs: Any, **options: Any) -> Any:
        for x in inputs:
            if type(x) is not float and (holds_numbers(x) or settled(x) is not x):
                if method == "__call__" and len(inputs) > self._ufunc.nin:
                    inputs, options["out"] = inputs[: self._ufunc.nin], inputs[self._ufunc.nin :]
                return _keeping_kind(apply_ufunc, self._ufunc, method, *inputs, **options)
        return getattr(self._ufunc, method)(*inputs, **options)

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        if self._by_method and len(inputs) == 1 and not options:
            if type(x := inputs[0]) is Value:
                return self._by_method(x)
            if type(x) is np.ndarray or type(x) is float:
                try:
                    return self._ufunc(x)  # NumPy's own loop is the quickest, if all are Values
                except (TypeError, DomainError):
                    pass
        if self._ufunc.__name__ in _ONLY_CHOOSE and not options and _are_ordinary(inputs):
            return self._ufunc(*inputs)
        return self._apply("__call__", *inputs, **options)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._ufunc, name)
        return partial(self._apply, name) if name in ("reduce", "accumulate", "outer") else found

    def __eq__(self, other: object) -> bool:
        return other is self or other is self._ufunc

    def __hash__(self) -> int:
        return hash(self._ufunc)

    def __reduce__(self) -> Any:
        return _Ufunc, (self._ufunc,)


_ufunc = cache(_Ufunc)


def _float64(x: Any = 0.0) -> Any:
    return _objects(x)[()] if holds_numbers(x) else np.float64(x)


_FLOAT64 = passing_for(np.float64, _float64)


@cache
def _maker(original: Function, bold: bool) -> Function:
    """It leaves Values as they are where floats are asked for. If `bold`, it expects some later."""
    roomy = bold and original.__name__ in _MAKERS
    position = 2 if original.__name__.startswith("full") else 1

    def make(*args: Any, **options: Any) -> Any:
        if original is np.fromiter and args:
            args = list(args[0]), *args[1:]
        if holds_numbers(args[:position]) or holds_numbers(options.get("fill_value")):
            if len(args) > position and _is_floats(args[position]):
                args = *args[:position], object, *args[position + 1 :]
            elif len(args) <= position and _is_floats(options.get("dtype")):
                options["dtype"] = object
        array = (np.asarray if original is np.asarray_chkfinite else original)(*args, **options)
        if not (bold and current_scope.get()):
            return array
        return _wrapped(array.astype(object) if roomy and array.dtype == float else array)

    return update_wrapper(make, original)


def _is_floats(dtype: Any) -> bool:
    return dtype is None or np.dtype(dtype).kind == "f"


@cache
def _function(original: Function) -> Function:
    rule: Any = _rule_for(original)
    names = rule.__code__.co_varnames[: rule.__code__.co_argcount + rule.__code__.co_kwonlyargcount]

    only_chooses = original.__name__ in _ONLY_CHOOSE

    def function(*args: Any, **options: Any) -> Any:
        if only_chooses and not options and _are_ordinary(args):
            return original(*args)
        if not holds_numbers([*args, *options.values()]):
            return original(*map(settled, args), **options)
        if len(args) <= rule.__code__.co_argcount and all(name in names for name in options):
            return _keeping_kind(rule, *args, **options)
        return original(*map(_unwrapped, args), **options)  # with options that we lack

    return update_wrapper(function, original)


class NumberArray(np.ndarray[Any, Any]):
    """An array of objects whose ufuncs, functions and methods are our substitutes."""

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        is_total = method in ("reduce", "accumulate") and ufunc.__name__ in ("add", "multiply")
        if is_total and any(getattr(x, "kind", None) is np.bool_ for x in self.flat):
            inputs = (_unwrapped(self) + 0,)  # traced conditions are counted, as NumPy's are
        if "where" in options:
            options["where"] = _as_index(options["where"])
        if "out" in options:
            options["out"] = tuple(map(_unwrapped, options["out"]))
        return _keeping_kind(apply_ufunc, ufunc, method, *inputs, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if _rule_for(function):
            result = _function(function)(*map(_unwrapped, args), **options)
        else:
            result = super().__array_function__(function, types, args, options)
        return _wrapped(result)

    @property
    def dtype(self) -> Any:
        code = sys._getframe(1).f_code
        passes = not (is_ours(code) or is_installed(code)) and bytecode.tests_a_dtype(code)
        return np.dtype(float) if passes and holds_numbers(self) else super().dtype

    def __getitem__(self, index: Any) -> Any:
        return super().__getitem__(_as_index(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        """In a trace, what is stored takes on the type of the array's numbers, as in NumPy."""
        first = next(self.flat, None)
        kind: Any = first.kind if hasattr(type(first), "as_kind") else type(first)  # type: ignore[union-attr]
        if issubclass(kind, np.number) and getattr(current_scope.get(), "is_traced", False):
            value = np.frompyfunc(partial(_as_kind, kind), 1, 1)(np.asarray(value, object))
        super().__setitem__(_as_index(index), value)

    def tolist(self) -> Any:
        return np.frompyfunc(_as_python, 1, 1)(_unwrapped(self)[None]).tolist()[0]

    def astype(self, dtype: Any, *args: Any, **options: Any) -> Any:
        keeps = _is_floats(dtype) and holds_numbers(self)
        return _wrapped(_unwrapped(self).astype(object if keeps else dtype, *args, **options))


def _as_kind(kind: type, x: Any) -> Any:
    if hasattr(type(x), "as_kind"):
        return (x.as_kind(int) if issubclass(kind, np.integer) else x).as_kind(kind)
    return x if isinstance(x, Number) else kind(x)


def _as_python(x: Any) -> Any:
    is_numpys = hasattr(type(x), "as_kind") and issubclass(x.kind, np.generic)
    return x.as_kind(type(x.kind(0).item())) if is_numpys else x


def _as_index(index: Any) -> Any:
    """An array of traced conditions is a mask, and one of traced ints holds indices."""
    if type(index) is tuple:
        return tuple(map(_as_index, index))
    if not is_of_objects(index):
        return index
    kinds = {getattr(x, "kind", type(x)) for x in index.flat}
    return _unwrapped(index).astype(bool if kinds <= {bool, np.bool_} else np.result_type(*kinds))


def _unwrapped(x: Any) -> Any:
    return x.view(np.ndarray) if type(x) is NumberArray else x


def _wrapped(x: Any) -> Any:
    return x.view(NumberArray) if type(x) is np.ndarray and x.dtype == object else x


def _keeping_kind(function: Function, *args: Any, **options: Any) -> Any:
    result = function(*map(_unwrapped, args), **options)
    return _wrapped(result) if NumberArray in map(type, args) else result


# The rules. Each takes the first arguments of its original, by the same names.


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
    return _each(lambda x, low, high: ops.minimum(ops.maximum(x, low), high), a, low, high)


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


def _extreme(function: Function) -> Function:
    return lambda a, axis=None, *, keepdims=False: _along(function, a, axis, keepdims)


_MATRICES: list[Any] = [matrices.det, matrices.slogdet, matrices.solve, matrices.inv]
_BY_OWN_NAME: list[Any] = [_clip, _where, _interp, _quantile, _percentile, _isclose, _sinc]
_BY_OWN_NAME += [_nan_to_num, _linspace, _average, _cov, _corrcoef]
_RULES: dict[str, dict[str, Function]] = {
    "numpy": {
        **{rule.__name__[1:]: rule for rule in _BY_OWN_NAME},
        **dict.fromkeys(["round", "around"], _round),
        **dict.fromkeys(["max", "amax"], _extreme(ops.maximum)),
        **dict.fromkeys(["min", "amin"], _extreme(ops.minimum)),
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
        "factorial": lambda n: _each(lambda n: ops.gamma(n + 1), n),
        "log_softmax": _log_softmax,
        "softmax": lambda x, axis=None: _each(ops.exp, _log_softmax(x, axis)),
    },
}
