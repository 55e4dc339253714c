"""What stands in for each function that needs bare floats. On plain numbers it is the original."""

import math
import sys
from collections.abc import Iterable
from functools import cache, partial, update_wrapper
from importlib import import_module
from types import BuiltinFunctionType, ModuleType
from typing import Any

import autograd.math
from autograd import ops
from autograd.context import current_scope
from autograd.errors import is_ours
from autograd.foreign import formulas
from autograd.foreign.ufuncs import holds_numbers
from autograd.operation import Function, Number

_HOMES = {"statistics", "numpy", "scipy"}  # we know functions of these packages, besides math's


def substitute(thing: Any, bold: bool = True) -> Any:
    """What takes any kind of number in place of `thing`; `thing` itself if we know nothing better.

    `bold` substitutes also change what code that works does: ``np.zeros`` makes room for Values.
    """
    kind = type(thing)
    if kind is BuiltinFunctionType and (known := _BUILT_IN.get(thing)):
        return known
    if kind is ModuleType:
        if thing is math:
            return autograd.math
        is_home = thing.__name__.partition(".")[0] in _HOMES and thing.__name__ != "numpy.random"
        return _module(thing, bold) if is_home else thing
    if kind is partial and (inner := substitute(thing.func, bold)) is not thing.func:
        return partial(inner, *thing.args, **thing.keywords)
    if not callable(thing) or isinstance(thing, Number):
        return thing
    is_ufunc = kind.__name__ == "ufunc"
    home = "numpy" if is_ufunc else str(getattr(thing, "__module__", "")).partition(".")[0]
    if home in ("statistics", "_statistics"):
        return _statistic(thing) if getattr(thing, "__name__", "") in _STATISTICS else thing
    if home in _HOMES and kind.__name__ != "method":
        return import_module("autograd.foreign.arrays").substitute(thing, bold)
    return thing


def number_array(array: Any) -> Any:
    """A view of an array of objects, whose methods and comparisons are those for floats."""
    return array.view(import_module("autograd.foreign.arrays").NumberArray)


class _Module(ModuleType):
    """A module as it would be with its functions replaced. The real one is left alone."""

    __wrapped__: ModuleType
    _bold: bool

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.__wrapped__, name)
        replacement = substitute(found, self._bold)
        if str(getattr(found, "__module__", "numpy")).partition(".")[0] in _HOMES:
            vars(self)[name] = replacement  # not so a mock, which goes away again
        return replacement

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.__wrapped__, name, value)


@cache
def _module(module: ModuleType, bold: bool) -> ModuleType:
    replacement = _Module(module.__name__, module.__doc__)
    vars(replacement).update(__wrapped__=module, _bold=bold)
    return replacement


@cache
def importer(original: Function) -> Function:
    """`__import__`, for statements inside functions, which pass no `locals`."""

    def load(name: str, globals: Any = None, locals: Any = None, *rest: Any, **more: Any) -> Any:
        module = original(name, globals, locals, *rest, **more)
        is_statement = globals is not None and locals is None
        if is_statement and current_scope.get() and not is_ours(sys._getframe(1).f_code):
            return substitute(module, False)
        return module

    return load


_BUILT_IN: dict[Any, Function] = {
    getattr(math, name): getattr(autograd.math, name)
    for name in autograd.math.FORMULAS.keys() & dir(math)
}


# The module `statistics` sums exact fractions, and has one function in C.


def _mean(xs: list[Any]) -> Any:
    return formulas.fsum(xs) / len(xs)


def _variance(xs: list[Any], centre: Any, lost: int) -> Any:
    centre = _mean(xs) if centre is None else centre
    gaps = [x - centre for x in xs]
    return ops.dot(gaps, gaps) / (len(xs) - lost)


def _harmonic_mean(xs: list[Any], weights: Iterable[Any] | None = None) -> Any:
    weights = [1.0] * len(xs) if weights is None else list(weights)
    return ops.total(weights) / ops.dot(weights, [1.0 / x for x in xs])


_STATISTICS: dict[str, Function] = {
    "mean": _mean,
    "harmonic_mean": _harmonic_mean,
    "variance": lambda xs, xbar=None: _variance(xs, xbar, 1),
    "pvariance": lambda xs, mu=None: _variance(xs, mu, 0),
    "stdev": lambda xs, xbar=None: ops.sqrt(_variance(xs, xbar, 1)),
    "pstdev": lambda xs, mu=None: ops.sqrt(_variance(xs, mu, 0)),
    "_mean_stdev": lambda xs: (_mean(xs), ops.sqrt(_variance(xs, None, 1))),
    "_normal_dist_inv_cdf": lambda p, mu, sigma: mu + sigma * formulas.ndtri(p),
}


@cache
def _statistic(original: Function) -> Function:
    def statistic(data: Any, *args: Any, **options: Any) -> Any:
        data = list(data) if isinstance(data, Iterable) else data
        ours = holds_numbers([data, *args, *options.values()])
        return (_STATISTICS[original.__name__] if ours else original)(data, *args, **options)

    return update_wrapper(statistic, original)
