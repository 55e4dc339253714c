"""Python's operators and NumPy's ufuncs, spelled out in terms of the table."""

from __future__ import annotations

import operator
import sys
from types import FunctionType
from typing import Any

from autograd import ops
from autograd.operation import TABLE, Function, Number, Op, is_number

# Comparisons are not in the table: they have no derivative and make no node.
COMPARISONS = {
    name: Op(name, test, jump=operator.eq, symbol=symbol)
    for name, symbol, test in [
        ("less", "<", operator.lt),
        ("less_equal", "<=", operator.le),
        ("greater", ">", operator.gt),
        ("greater_equal", ">=", operator.ge),
        ("equal", "==", operator.eq),
        ("not_equal", "!=", operator.ne),
    ]
}

# The functions of the table by name, with NumPy's and SciPy's spellings beside ours.
FUNCTIONS: dict[str, Function] = {name: f for name in TABLE if (f := getattr(ops, name, None))}
_INVERSES = ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")
_ALIASES: dict[str, Function] = {f"arc{name}": FUNCTIONS[f"a{name}"] for name in _INVERSES} | {
    "fabs": ops.absolute,
    "conjugate": ops.positive,
    "expit": ops.sigmoid,
    "exp2": lambda x: 2.0**x,
    "logaddexp": lambda x, y: ops.logsumexp((x, y)),
}


_OPERATORS = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "pow": "power",
    "mod": "remainder",
    "floordiv": "floor_divide",
}
_PREFIXES = {
    "neg": "negative",
    "pos": "positive",
    "abs": "absolute",
    "floor": "floor",
    "ceil": "ceil",
}


def _with_defaults(method: Any, *defaults: Any) -> Function:
    """A copy of `method` with its last arguments filled in. A wrapper would cost a call more."""
    code = method.__code__
    if len(defaults) == 1:  # made keyword-only, so that x.log(2) is refused
        code = code.replace(co_argcount=1, co_kwonlyargcount=1)
    copy = FunctionType(
        code, method.__globals__, None, defaults if defaults[1:] else None, method.__closure__
    )
    copy.__kwdefaults__ = {"op": defaults[0]}
    copy.__name__ = defaults[0].name
    copy.__qualname__ = method.__qualname__.replace(method.__name__, copy.__name__)  # for pickle
    return copy


def _comparison(op: Op) -> Function:
    return lambda self, other: self._compare(op, other)


def _array_ufunc(self: Any, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
    function = FUNCTIONS.get(ufunc.__name__) or _ALIASES.get(ufunc.__name__)
    if function and method == "__call__" and not options and all(map(is_number, inputs)):
        return function(*inputs)
    numpy = sys.modules["numpy"]
    if function:
        ufunc = numpy.frompyfunc(function, ufunc.nin, 1)
    # Inside an array of objects, a Value does not bring NumPy back to this method.
    arrays = [numpy.array(x, dtype=object) if isinstance(x, Number) else x for x in inputs]
    return getattr(ufunc, method)(*arrays, **options)


def give_operators(kind: type[Number]) -> None:
    """Give a kind of number each operator, and each function of one operand, that it lacks."""
    # NumPy applies a ufunc to an array of objects by calling the method of the same name.
    methods = _ALIASES | {name: FUNCTIONS[name] for name in ("leaky_relu", "hypot")}
    methods["__array_ufunc__"] = _array_ufunc
    for name in FUNCTIONS:
        if TABLE[name].arity == 1:
            methods[name] = _with_defaults(kind._unary, TABLE[name])
    for dunder, name in _PREFIXES.items():
        methods[f"__{dunder}__"] = methods[name]
    for dunder, name in _OPERATORS.items():
        methods[f"__{dunder}__"] = _with_defaults(kind._binary, TABLE[name], False)
        methods[f"__r{dunder}__"] = _with_defaults(kind._binary, TABLE[name], True)
    for op in COMPARISONS.values():
        methods[f"__{op.forward.__name__}__"] = _comparison(op)
    for name in methods.keys() - vars(kind).keys():
        setattr(kind, name, methods[name])


class Arithmetic(Number):
    """The base of the kinds of number that may sit in a Value's data."""

    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]

    def __init_subclass__(cls) -> None:
        if Arithmetic in cls.__bases__:  # their own subclasses inherit, replaced methods too
            give_operators(cls)

    def _compare(self, op: Op, other: Any) -> Any:
        if isinstance(other, Number) and other._rank > self._rank:
            return NotImplemented
        return self._binary(other, op)

    def __deepcopy__(self, memo: Any = None) -> Any:
        return self  # as for a float

    __copy__ = __deepcopy__
