"""What a trace calls in place of some functions. Each answers for a symbol or a stand-in as its
original would for the real thing."""

import math
import random
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from autograd.compiler.trace import choosing, trust
from autograd.compiler.trace.draws import Generator
from autograd.compiler.trace.dtypes import as_traced, follow
from autograd.compiler.trace.lines import refuse
from autograd.compiler.trace.mixed import Mixed, chosen, highest
from autograd.compiler.trace.stand_ins import Opaque
from autograd.compiler.trace.symbols import Symbol
from autograd.compiler.trace.wholes import Whole
from autograd.context import current_scope
from autograd.engine import Value
from autograd.foreign import passing_for, substitute
from autograd.math import fsum
from autograd.operation import TABLE, Function, Number


def _example(x: Any) -> Any:
    if type(x) is Whole:
        x.tape.whole_uses.add(x.line)
    return x.kind(x.number) if issubclass(type(x), Symbol) else x


def _passes_for_a_float(x: Any) -> bool:
    """As a Value does under grad."""
    scope = current_scope.get()
    return issubclass(type(x), Value) and scope is not None and scope.outer is not None


def _real_type(x: Any) -> type:
    if _passes_for_a_float(x):
        return float
    if issubclass(type(x), np.ndarray):
        return np.ndarray
    if type(x) is Generator:
        return x.stands_for
    return vars(kind := type(_example(x))).get("stands_for", kind)  # type: ignore[no-any-return]


def _type(x: Any, *rest: Any) -> Any:
    if rest or type(x) is Opaque:
        refuse("It makes a class, or asks for that of something foreign. Do that outside.")
    return _REPLACEMENTS.get(id(kind := _real_type(x)), kind)


def _is_instance(x: Any, kinds: Any) -> bool:
    kinds = type if kinds is _type else kinds
    if kinds is Number:  # only chalkgrad's own code asks this, and it means to know
        return isinstance(x, kinds)
    return isinstance(_example(x), kinds) or issubclass(_real_type(x), kinds)


def _get_attribute(x: Any, name: str, *default: Any) -> Any:
    return default[0] if default and not hasattr(_example(x), name) else getattr(x, name)


def _converter(kind: Any) -> Any:
    """A class that passes for `kind`, but in which a symbol stays one."""

    def convert(*args: Any, **keywords: Any) -> Any:
        if len(args) == 1 and isinstance(args[0], Symbol):
            return args[0].as_kind(kind)
        if kind is float and args and _passes_for_a_float(args[0]):
            return args[0]
        if len(args) == 1 and isinstance(args[0], np.ndarray) and not args[0].ndim:
            return convert(args[0][()])
        return (
            follow(kind, substitute(kind), *args) if kind is np.float64 else kind(*args, **keywords)
        )

    return passing_for(kind, convert)


class _Followed:
    """A function of NumPy's or of its kin. A ufunc has others as its attributes."""

    def __init__(self, real: Function, ours: Function) -> None:
        self._real, self._ours = real, ours

    def __call__(self, /, *args: Any, **options: Any) -> Any:
        return follow(self._real, self._ours, *args, **options)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._real, name)
        return _Followed(found, getattr(self._ours, name)) if callable(found) else found


def _compensated_sum(items: Any, /, start: Any = 0) -> Any:
    """From Python 3.12 on, the sum of floats is corrected for its rounding."""
    numbers = [start, *items]
    whole = sum(numbers[1:], start)
    may_be_floats = (
        whole.low <= 1 <= whole.high if type(whole) is Mixed else getattr(whole, "kind", 0) is float
    )
    if not may_be_floats or len(numbers) < 3:
        return whole
    exact = fsum([x._real() if isinstance(x, Symbol) else x for x in numbers])
    return chosen(exact, [whole], highest)


def _seeded(make: Callable[..., Any]) -> Callable[..., Any]:
    """A generator that is made anew at each call draws the same numbers, if it has a seed."""

    def generator(seed: Any = None) -> Any:
        if seed is None:
            refuse("It makes a random generator with no seed. Make that outside the function.")
        return make(seed.pin() if isinstance(seed, Symbol) else seed)

    return generator


@cache
def _keeping_dtypes(transform: Function) -> Function:
    """`grad` and its kin make arrays of objects, both for their function and as their result."""

    def make(f: Function, *options: Any, **more: Any) -> Function:
        made = transform(
            lambda *args, **keywords: f(*as_traced(args), **keywords), *options, **more
        )
        return lambda *args, **keywords: as_traced(made(*args, **keywords))

    return make


_REPLACEMENTS: dict[int, Any] = {
    id(type): _type,
    id(isinstance): _is_instance,
    id(getattr): _get_attribute,
    id(hasattr): lambda x, name: hasattr(_example(x), name),
    id(max): choosing.largest,
    id(min): choosing.smallest,
    id(sum): _compensated_sum if sys.version_info >= (3, 12) else sum,
    id(np.isscalar): lambda x: np.isscalar(_example(x)),
    **{id(f): _Followed(f, choosing.place_of_extreme(f)) for f in (np.argmax, np.argmin)},
    **{id(kind): _converter(kind) for kind in (float, int, bool, np.float64)},
}


def replacement(x: Any) -> Any:
    """What a trace calls in place of `x`, or `x` itself."""
    modern: Any = getattr(sys.modules.get("numpy.random"), "default_rng", random.Random)
    if x is random.Random or x is modern:
        return _seeded(x)
    if id(x) in _REPLACEMENTS or not callable(x) or isinstance(x, type | partial):
        return _REPLACEMENTS.get(id(x), x)
    home, name, ours = trust.home_of(x), getattr(x, "__name__", ""), substitute(x)
    if home == "autograd.calculus.transforms":
        return _keeping_dtypes(x)
    if getattr(math, name, None) is x and name in TABLE:  # it gives a float as it is
        return ours
    if home.startswith(("scipy.optimize", "scipy.integrate")):  # they would call back from C
        return trust.opaque(x)
    is_numpys = home.startswith("numpy") and trust.is_pure(x)
    is_known = is_numpys or (ours is not x and not hasattr(x, "cache_info"))
    return _Followed(x, ours) if is_known else x
