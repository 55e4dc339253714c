"""NumPy's and SciPy's ufuncs, on Values and on arrays of objects that hold some."""

import sys
from functools import cache, partial
from itertools import repeat, starmap
from math import nan
from typing import Any

from autograd.context import current_pretence
from autograd.errors import OWN_RULE, refusal
from autograd.foreign.formulas import ON_ARRAYS, UFUNCS
from autograd.operation import Function, Number, Op, is_number, plain
from autograd.storage.node import Node

# NumPy's own loops for objects do these well, by Python's operators.
_BY_OPERATORS = {"add", "subtract", "multiply", "negative", "positive", "square", "absolute"}
_BY_OPERATORS |= {"matmul", "matvec", "vecmat", "vecdot"}


def holds_numbers(x: Any) -> bool:
    """Is it a `Number`, or a list, tuple or array with one inside?"""
    if isinstance(x, Number):
        return True
    if isinstance(x, (list, tuple)):
        return not {*map(type, x)} <= {float, int} and any(map(holds_numbers, x))
    return is_of_objects(x) and any(map(isinstance, _items(x), repeat(Number)))


def is_of_objects(x: Any) -> bool:
    """By its true dtype, whatever it passes for."""
    array = getattr(sys.modules.get("numpy"), "ndarray", None)
    return bool(array and issubclass(type(x), array) and array.dtype.__get__(x).kind == "O")


def _items(array: Any) -> Any:
    return sys.modules["numpy"].asarray(array).flat


def settled(x: Any) -> Any:
    """An array of objects as NumPy's own floats or booleans, if it holds nothing else."""
    if not is_of_objects(x) or holds_numbers(x) or not all(map(is_number, _items(x))):
        return x
    numpy = sys.modules["numpy"]
    are_truths = x.size and {*map(type, _items(x))} <= {bool, numpy.bool_}
    return numpy.asarray(x).astype(bool if are_truths else float)


def each_item(function: Function, *arrays: Any) -> Any:
    """`function` of the items of arrays of objects, which are broadcast together."""
    numpy = sys.modules["numpy"]
    together = numpy.broadcast(*arrays)
    items = starmap(function, together)
    return numpy.fromiter(items, object, together.size).reshape(together.shape)[()]


def leniently(ufunc: Any, function: Function, *xs: Any) -> Any:
    """Under grad, NumPy's infinity or NaN in place of an error: np.where may yet discard it."""
    try:
        return function(*xs)
    except (ValueError, ArithmeticError) as error:
        if holds_numbers(xs) and not current_pretence.get():
            raise
        if not all(type(x.data) is float for x in xs if isinstance(x, Node)):
            return nan
        return _undefined(ufunc)(*map(plain, xs) if isinstance(error, OverflowError) else xs)


@cache
def _undefined(ufunc: Any) -> Op:
    def forward(*xs: float) -> float:
        with sys.modules["numpy"].errstate(all="ignore"):
            return float(ufunc(*xs))

    return Op(ufunc.__name__, forward, gradient=lambda xs, out: [nan] * len(xs))


def apply_ufunc(ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
    """What ``ufunc.method(*inputs, **options)`` gives for floats."""
    name, numpy = ufunc.__name__, sys.modules["numpy"]
    function = UFUNCS.get(name)
    if name in ON_ARRAYS and not any(isinstance(x, Node) for x in inputs):
        function = ON_ARRAYS[name]
    if method == "__call__":
        options.pop("dtype", None)
        if function and not options and all(map(is_number, inputs)):
            xs = [x if isinstance(x, Number) else float(x) for x in inputs]
            result = leniently(ufunc, function, *xs)
            return numpy.bool_(result) if type(result) is bool else result
    elif "where" in options and ufunc.identity is not None:
        options.setdefault("initial", float(ufunc.identity))
    # Inside an array of objects, a Value does not bring NumPy back here.
    arrays = [numpy.array(x, dtype=object) if isinstance(x, Number) else x for x in inputs]
    may_fail = name in ("divide", "power") and current_pretence.get()
    if name in _BY_OPERATORS or (name in ("divide", "power") and not may_fail):
        return getattr(ufunc, method)(*arrays, **options)
    if function is None:
        if not any(map(holds_numbers, inputs)):
            return getattr(ufunc, method)(*map(settled, arrays), **options)
        # A user's frompyfunc, & and | on traced conditions, or a new kind that lists no types.
        if not ufunc.types or "O" in ufunc.types[-1]:
            return getattr(ufunc, method)(*arrays, **options)
        raise refusal(f"{name}() has no rule for its slope.", OWN_RULE)
    loop = numpy.frompyfunc(
        partial(leniently, ufunc, function), ufunc.nin, ufunc.nout, identity=ufunc.identity
    )
    with numpy.errstate(all="ignore"):  # Python reports its own errors
        result = getattr(loop, method)(*arrays, **options)
    result = tuple(map(settled, result)) if type(result) is tuple else settled(result)
    return numpy.bool_(result) if type(result) is bool else result
