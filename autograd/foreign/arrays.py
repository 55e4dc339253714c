"""Substitutes for NumPy's and SciPy's ufuncs, functions and arrays. Plain numbers pass through."""

import sys
from functools import cache, partial, update_wrapper
from typing import Any

import numpy as np

from autograd import bytecode
from autograd.context import current_scope
from autograd.engine import Value
from autograd.errors import DomainError, is_installed, is_ours
from autograd.foreign import formulas
from autograd.foreign.array_rules import RULES
from autograd.foreign.passing import passing_for
from autograd.foreign.ufuncs import (
    BY_OPERATORS,
    apply_ufunc,
    holds_numbers,
    is_of_objects,
    settled,
)
from autograd.operation import Function

_CONVERTERS = set("array asarray asanyarray ascontiguousarray asarray_chkfinite fromiter".split())
_MAKERS = set("array zeros ones empty full eye identity zeros_like ones_like empty_like".split())
_MAKERS |= {"full_like"}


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
    return RULES.get(".".join(home.split(".")[:2]), {}).get(name)


def _numbers_in(x: Any) -> Any:
    """The floats in a plain array, or a plain number. For anything else, NaN."""
    if type(x) is not np.ndarray:
        return x if type(x) is float or type(x) is int else np.nan
    if x.dtype != object:
        return x
    numbers = [v.data if type(v) is Value else v for v in x.ravel().tolist()]
    return np.array(numbers).reshape(x.shape) if {*map(type, numbers)} <= {float, int} else np.nan


def _chosen(x: Any, low: Any = None, high: Any = None) -> Any:
    """`x` clipped by its bare numbers, which is quick. None at a tie or a NaN, or for floats."""
    if not any(map(is_of_objects, (x, low, high))):
        return None
    numbers, result = _numbers_in(x), x
    for bound, beats in (low, np.greater), (high, np.less):
        if bound is not None:
            wins = beats(limit := _numbers_in(bound), numbers)
            if np.count_nonzero(wins | beats(numbers, limit)) < wins.size:
                return None
            result = np.where(wins, bound, result)
    return result[()]


class _Ufunc:
    def __init__(self, ufunc: np.ufunc) -> None:
        self._ufunc = ufunc
        is_smooth = ufunc.nin == 1 and ufunc.__name__ not in ("floor", "ceil", "trunc", "sign")
        self._by_method = getattr(Value, ufunc.__name__, None) if is_smooth else None
        self._bound = {"maximum": "low", "minimum": "high"}.get(ufunc.__name__, "")

    def _apply(self, method: str, *inputs: Any, **options: Any) -> Any:
        for x in inputs:
            if type(x) is not float and (holds_numbers(x) or settled(x) is not x):
                if method == "__call__" and len(inputs) > self._ufunc.nin:
                    inputs, options["out"] = inputs[: self._ufunc.nin], inputs[self._ufunc.nin :]
                return _keeping_kind(apply_ufunc, self._ufunc, method, *inputs, **options)
        return getattr(self._ufunc, method)(*inputs, **options)

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        if self._by_method and len(inputs) == 1 and not options:
            try:
                if type(x := inputs[0]) is Value:
                    return self._by_method(x)
                if type(x) is np.ndarray or type(x) is float:
                    return self._ufunc(x)  # NumPy's own loop is the quickest, if all are Values
            except (TypeError, DomainError):
                pass
        chooses = self._bound and len(inputs) == 2 and not options
        if chooses and (result := _chosen(inputs[0], **{self._bound: inputs[1]})) is not None:
            return result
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
    return np.array(x, object)[()] if holds_numbers(x) else np.float64(x)


_FLOAT64 = passing_for(np.float64, _float64)


@cache
def _maker(original: Function, bold: bool) -> Function:
    """It leaves Values as they are where floats are asked for. If `bold`, it expects some later."""
    roomy = bold and original.__name__ in _MAKERS
    position = 2 if original.__name__.startswith("full") else 1

    def make(*args: Any, **options: Any) -> Any:
        if len(args) == 1 and not (options or bold) and original is not np.asarray_chkfinite:
            return original(*args)  # with no dtype, NumPy keeps Values by itself
        if original is np.fromiter and args:
            args = list(args[0]), *args[1:]
        is_whole = original is np.full_like and args and np.asarray(args[0]).dtype.kind in "iub"
        given = [*args[:position], options.get("fill_value")]
        if not is_whole and (holds_numbers(given) or _is_only_room(given[0])):
            if len(args) > position and _is_floats(args[position]):
                args = *args[:position], object, *args[position + 1 :]
            elif len(args) <= position and _is_floats(options.get("dtype")):
                options["dtype"] = object
        array = (np.asarray if original is np.asarray_chkfinite else original)(*args, **options)
        if not (bold and current_scope.get()):
            return array
        return _with_room(array) if roomy else _wrapped(array)

    return update_wrapper(make, original)


def _are_bounds(low: Any, high: Any) -> bool:
    return {type(low), type(high)} <= {float, int} and low < high


def _is_mask(x: Any) -> bool:
    return type(x) is np.ndarray and x.dtype == bool


def _is_floats(dtype: Any) -> bool:
    return dtype is None or np.dtype(dtype).kind == "f"


@cache
def _function(original: Function) -> Function:
    rule: Any = _rule_for(original)
    names = rule.__code__.co_varnames[: rule.__code__.co_argcount + rule.__code__.co_kwonlyargcount]

    def function(*args: Any, **options: Any) -> Any:
        if original is np.where and args and _is_mask(args[0]):
            return original(*args, **options)
        chooses = original is np.clip and len(args) == 3 and not options and _are_bounds(*args[1:])
        if chooses and (result := _chosen(*args)) is not None:
            return result
        if not holds_numbers([*args, *options.values()]):
            return original(*map(settled, args), **options)
        if is_of_objects(options.get("out")):
            out = options.pop("out")
            out[...] = function(*args, **options)
            return out
        if len(args) <= rule.__code__.co_argcount and all(name in names for name in options):
            return _keeping_kind(rule, *args, **options)
        return original(*map(_unwrapped, args), **options)  # with options that we lack

    return update_wrapper(function, original)


class NumberArray(np.ndarray[Any, Any]):
    """An array of objects whose ufuncs, functions and methods are our substitutes."""

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        is_total = method in ("reduce", "accumulate") and ufunc.__name__ in ("add", "multiply")
        if "where" in options:
            options["where"] = settled(options["where"])
            if is_total and options["where"] is not True:
                options.setdefault("initial", float(ufunc.identity))
        if "out" in options:
            options["out"] = tuple(map(_unwrapped, options["out"]))
        elif method != "at" and (floats := _as_floats(inputs)):
            return _with_room(getattr(ufunc, method)(*floats, **options))
        return _keeping_kind(apply_ufunc, ufunc, method, *inputs, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if "out" not in options and (floats := _as_floats(args)):
            result = function(*floats, **options)
            if result is not None and not _is_a_view(result, floats):  # those were copies
                return _with_room(result)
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

    def __setitem__(self, index: Any, value: Any) -> None:
        is_whole = type(value) is int and type(next(self.flat, None)) in (float, Value)
        super().__setitem__(index, float(value) if is_whole else value)

    def fill(self, value: Any) -> None:
        self[...] = value

    def astype(self, dtype: Any, *args: Any, **options: Any) -> Any:
        return _astype(self, np.dtype(dtype), *args, **options)


def _astype(array: Any, dtype: Any, *args: Any, **options: Any) -> Any:
    keeps = _is_floats(dtype) and holds_numbers(array)
    return _wrapped(_unwrapped(array).astype(object if keeps else dtype, *args, **options))


def _is_only_room(x: Any) -> bool:
    """Is it an array that was made ready for Values, and so far holds only floats?"""
    is_ready = type(x) is NumberArray and type(next(x.flat, None)) is float
    return is_ready and {*map(type, x.flat)} <= {float, np.float64}


def _as_floats(args: Any) -> list[Any] | None:
    """The arguments with such arrays as NumPy's own, if there are some, and no Values."""
    if not any(map(_is_only_room, args)) or holds_numbers(args):
        return None
    return [_unwrapped(x).astype(float) if _is_only_room(x) else _unwrapped(x) for x in args]


def _is_a_view(result: Any, args: list[Any]) -> bool:
    if isinstance(result, (list, tuple)):
        return any(_is_a_view(part, args) for part in result)
    return any(np.may_share_memory(x, result) for x in args if type(x) is np.ndarray)


def _with_room(x: Any) -> Any:
    return _wrapped(x.astype(object) if type(x) is np.ndarray and x.dtype == float else x)


def _unwrapped(x: Any) -> Any:
    return x.view(np.ndarray) if type(x) is NumberArray else x


def _wrapped(x: Any) -> Any:
    return x.view(NumberArray) if type(x) is np.ndarray and x.dtype == object else x


def _keeping_kind(function: Function, *args: Any, **options: Any) -> Any:
    result = function(*map(_unwrapped, args), **options)
    return _wrapped(result) if NumberArray in map(type, args) else result
