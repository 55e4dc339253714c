"""In a trace, an array of objects stands for one of ints, truths or floats, and must act as that.

Its dtype is the type that all its numbers stand for. What an operation makes of that is NumPy's to
say: it runs on the examples first, and our result then takes on the types of that one.
"""

from collections.abc import Iterator
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np

from autograd.context import current_scope
from autograd.foreign.substitutes import number_array
from autograd.foreign.ufuncs import is_of_objects
from autograd.operation import Function, Number

_SETTINGS = (
    *(float, int, np.generic, str, type, np.dtype),
    *(slice, range, type(None), type(...), type(np._NoValue)),
)
_SHORT_FLOATS = np.float32, np.float16, "float32", "float16", "f4", "f2"
_is_inner = ContextVar("_is_inner", default=False)  # NumPy's own steps expect objects to stay so


class _NoExample(Exception):
    """It is a Value, a true array of objects, or a function that must not be called twice."""


def is_tracing() -> bool:
    return getattr(current_scope.get(), "is_traced", False)


def keeping_dtypes(real: Function, ours: Function, /, *args: Any, **options: Any) -> Any:
    """What `ours` gives, with the types and the errors of `real`."""
    if not is_tracing() or _is_inner.get():
        return ours(*args, **options)
    given = [*_parts([args, [*options.values()]])]
    if not any(map(_is_traced, given)) or not any(map(_is_unusual, given)):
        return ours(*args, **options)
    try:
        examples, named = _example(args), {name: _example(x) for name, x in options.items()}
    except _NoExample:
        return ours(*args, **options)
    with np.errstate(all="ignore"):
        expected = real(*examples, **named)
    arrays = [(x, kind_in(x)) for x in given if is_of_objects(x)]
    token = _is_inner.set(True)
    try:
        result = ours(*args, **options)
    finally:
        _is_inner.reset(token)
    for array, kind in arrays:  # it may have written to one
        if not _holds_only(kind, array):
            array[...] = as_kind(kind, array)
    return _like(expected, result)


def kind_in(x: Any) -> Any:
    """The type that a number stands for, or the first of an array of objects."""
    x = next(x.flat, 0.0) if isinstance(x, np.ndarray) else x
    return x.kind if _is_symbol(x) else type(x)


def as_kind(kind: type, x: Any) -> Any:
    """A number or an array, as it would be in an array of that type. A Value stays as it is."""
    if isinstance(x, np.ndarray | list | tuple):
        return np.frompyfunc(partial(as_kind, kind), 1, 1)(np.asarray(x, object))
    return x.as_kind(kind) if _is_symbol(x) else x if isinstance(x, Number) else kind(x)


def _is_symbol(x: Any) -> bool:
    return hasattr(type(x), "as_kind")


def _is_traced(x: Any) -> bool:
    return _is_symbol(x) or is_of_objects(x)


def _parts(x: Any) -> Iterator[Any]:
    if isinstance(x, list | tuple):
        for item in x:
            yield from _parts(item)
    else:
        yield x


def _is_unusual(x: Any) -> bool:
    """Could it make the result other than floats of 64 bits?"""
    if _is_traced(x):
        return kind_in(x) not in (float, np.float64)
    x = x.dtype if isinstance(x, np.ndarray | np.generic) else x
    return isinstance(x, type | str | np.dtype) and x in _SHORT_FLOATS


def _holds_only(kind: type, array: Any) -> bool:
    alike = {float, np.float64} if issubclass(kind, float) else {kind}
    return alike.issuperset(map(kind_in, array.flat))


def _example(x: Any) -> Any:
    if _is_symbol(x):
        return x.kind(x.number)
    if isinstance(x, list | tuple):
        return (list if isinstance(x, list) else tuple)(map(_example, x))
    if not isinstance(x, np.ndarray):
        if not isinstance(x, _SETTINGS):
            raise _NoExample
        return x
    if not is_of_objects(x):
        return x.copy()
    if not (issubclass(kind := kind_in(x), float | np.number | np.bool_) and _holds_only(kind, x)):
        raise _NoExample
    return np.array([*map(_example, x.flat)], kind).reshape(x.shape)


def _like(expected: Any, x: Any) -> Any:
    if type(x) in (list, tuple) and type(expected) is type(x):
        return type(x)(map(_like, expected, x))
    if not isinstance(expected, np.ndarray | np.generic) or expected.dtype.kind not in "biuf":
        return x
    kind = expected.dtype.type
    if not isinstance(x, np.ndarray):
        return x if kind_in(x) is kind else as_kind(kind, x)
    if not is_of_objects(x):
        return x.astype(kind, copy=False)
    if not _holds_only(kind, x):
        x = np.asarray(as_kind(kind, x), object)
    return number_array(x) if type(x) is np.ndarray else x
