"""NumPy's and SciPy's ufuncs, on Values and on arrays that hold some."""

import sys
from functools import partial
from itertools import repeat, starmap
from math import isnan, nan
from typing import Any

from autograd.context import current_attempt
from autograd.errors import OWN_RULE, DomainError, refusal
from autograd.foreign.formulas import ON_ARRAYS, UFUNCS
from autograd.operation import Function, Number, is_number, plain

# NumPy's own loops for objects do these well, by Python's operators.
BY_OPERATORS = {"add", "subtract", "multiply", "negative", "positive", "square", "absolute"}
BY_OPERATORS |= {"divide", "power", "matmul", "matvec", "vecmat", "vecdot"}


def holds_numbers(x: Any) -> bool:
    """Is it a `Number`, or a list, tuple or array with one inside?"""
    if isinstance(x, Number):
        return True
    if isinstance(x, (list, tuple)):
        return not {*map(type, x)} <= {float, int} and any(map(holds_numbers, x))
    return is_of_objects(x) and any(map(isinstance, _items(x), repeat(Number)))


def is_of_objects(x: Any) -> bool:
    return getattr(getattr(x, "dtype", None), "kind", "") == "O"


def _are_arrays(xs: list[Any]) -> bool:
    """Plain ones, which unlike a pandas Series need nothing kept but their shape."""
    return {*map(type, xs)} <= {sys.modules["numpy"].ndarray, list, tuple, float, int}


def _items(array: Any) -> Any:
    return sys.modules["numpy"].asarray(array).flat


def settled(x: Any) -> Any:
    """An array of objects as NumPy's own floats or booleans, if it holds nothing else."""
    if not is_of_objects(x) or holds_numbers(x) or not all(map(is_number, _items(x))):
        return x
    truths = {bool, sys.modules["numpy"].bool_}
    return x.astype(bool if x.size and {*map(type, _items(x))} <= truths else float)


def each_item(function: Function, *arrays: Any) -> Any:
    """`function` of the items of arrays of objects, which are broadcast together."""
    numpy = sys.modules["numpy"]
    together = numpy.broadcast(*arrays)
    items = starmap(function, together)
    return numpy.fromiter(items, object, together.size).reshape(together.shape)[()]


def _or_nan(ufunc: Any, function: Function, *xs: Any) -> Any:
    """NumPy's own answer for plain numbers, and a NaN that np.where may discard for others."""
    if not holds_numbers(xs):
        return float(ufunc(*xs))
    try:
        return function(*xs)
    except DomainError:
        attempt = current_attempt.get()
        if attempt and attempt.reach.discards and isnan(ufunc(*map(plain, xs))):
            return nan
        raise


def apply_ufunc(ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
    """What ``ufunc.method(*inputs, **options)`` gives for floats."""
    name, numpy = ufunc.__name__, sys.modules["numpy"]
    function = UFUNCS.get(name)
    if function and method == "__call__" and not options and len(inputs) == ufunc.nin:
        for x in inputs:
            if not is_number(x):
                break
        else:
            xs = [x if isinstance(x, Number) else float(x) for x in inputs]
            try:
                result = function(*xs)
            except DomainError:
                result = _or_nan(ufunc, function, *xs)
            return numpy.bool_(result) if type(result) is bool else result
    if name in ON_ARRAYS and not any(getattr(x, "_rank", 0) == Number.TOP for x in inputs):
        function = ON_ARRAYS[name]
    # Inside an array of objects, a Value does not bring NumPy back here.
    arrays = [numpy.array(x, dtype=object) if isinstance(x, Number) else x for x in inputs]
    if options.get("dtype") is not None and numpy.dtype(options["dtype"]).kind == "f":
        del options["dtype"]
    if name in BY_OPERATORS or not (function or any(map(holds_numbers, inputs))):
        arrays = arrays if name in BY_OPERATORS else [*map(settled, arrays)]
        return getattr(ufunc, method)(*arrays, **options)
    if function is None:
        # A user's frompyfunc, & and | on traced conditions, or a new kind that lists no types.
        if not ufunc.types or "O" in ufunc.types[-1]:
            return getattr(ufunc, method)(*arrays, **options)
        raise refusal(f"{name}() has no rule for its slope.", OWN_RULE)
    if method == "__call__" and ufunc.nout == 1 and not options and _are_arrays(arrays):
        arrays = [numpy.asarray(x, object) for x in arrays]
        try:
            return settled(each_item(function, *arrays))
        except DomainError:
            return settled(each_item(partial(_or_nan, ufunc, function), *arrays))
    loop = numpy.frompyfunc(function, ufunc.nin, ufunc.nout, identity=ufunc.identity)
    out = options.pop("out", None) if method == "__call__" and "where" not in options else None
    options.pop("casting", None)
    with numpy.errstate(all="ignore"):  # Python reports its own errors
        result = getattr(loop, method)(*arrays, **options)
    result = tuple(map(settled, result)) if type(result) is tuple else settled(result)
    if out is None:
        return numpy.bool_(result) if type(result) is bool else result
    (target,) = out if type(out) is tuple else (out,)
    target[...] = result
    return target
