"""Python's operators and NumPy's ufuncs, spelled out in terms of the table."""

from __future__ import annotations

import operator
from types import FunctionType
from typing import Any

from autograd import ops
from autograd.formulas import UFUNCS, round_to
from autograd.operation import TABLE, Function, Number, Op
from autograd.ufuncs import apply_ufunc

# Comparisons are not in the table: they have no derivative and make no node.
COMPARISONS = {
    name: Op(name, test, jump=operator.eq, symbol=symbol, bounds=(0, 1))
    for name, symbol, test in [
        ("less", "<", operator.lt),
        ("less_equal", "<=", operator.le),
        ("greater", ">", operator.gt),
        ("greater_equal", ">=", operator.ge),
        ("equal", "==", operator.eq),
        ("not_equal", "!=", operator.ne),
    ]
}

FUNCTIONS: dict[str, Function] = {name: f for name in TABLE if (f := getattr(ops, name, None))}

# NumPy applies these ufuncs to an array of objects by calling the method of the same name.
_UFUNC_METHODS = """arcsin arccos arctan arctan2 arcsinh arccosh arctanh fabs conjugate exp2 hypot
fmod degrees radians deg2rad rad2deg expit logaddexp"""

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
    "trunc": "trunc",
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


def give_operators(kind: type[Number]) -> None:
    """Give a kind of number each operator, and each function of one operand, that it lacks."""
    methods: dict[str, Any] = {name: UFUNCS[name] for name in _UFUNC_METHODS.split()} | {
        "leaky_relu": ops.leaky_relu,
        "round": round_to,
        "real": property(lambda x: x),
        "imag": 0.0,
        "is_integer": lambda x: x % 1 == 0,
        "__divmod__": UFUNCS["divmod"],
        "__rdivmod__": lambda x, y: (y // x, y % x),
        "__array_ufunc__": lambda x, *call, **options: apply_ufunc(*call, **options),
    }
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
    __class__ = vars(object)["__class__"]  # only a Value passes for a float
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
