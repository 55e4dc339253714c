"""The table's rows as methods and operators, for each kind of number."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from autograd import ops
from autograd.math import FORMULAS, round_to
from autograd.operation import TABLE, Function, Number, Op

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


def _apply_ufunc(x: Any, *call: Any, **options: Any) -> Any:
    from autograd.foreign.ufuncs import apply_ufunc  # only NumPy's users need it

    return apply_ufunc(*call, **options)


def named_members(method_for: Callable[[Op], Function]) -> dict[str, Any]:
    """A method for each function of one operand, and what else floats and NumPy call by name."""
    members = {name: method_for(TABLE[name]) for name in FUNCTIONS if TABLE[name].arity == 1}
    return members | {
        "leaky_relu": ops.leaky_relu,
        "round": round_to,
        "real": property(lambda x: x),
        "imag": 0.0,
        "is_integer": lambda x: x % 1 == 0,
        "__array_ufunc__": _apply_ufunc,
        # NumPy applies a ufunc to an array of objects by calling the method of the same name.
        **{f"arc{x}": FORMULAS[f"a{x}"] for x in "sin cos tan tan2 sinh cosh tanh".split()},
        **{name: FORMULAS[name] for name in "fabs exp2 hypot fmod degrees radians".split()},
        "deg2rad": FORMULAS["radians"],
        "rad2deg": FORMULAS["degrees"],
        "conjugate": ops.positive,
        "expit": ops.sigmoid,
        "logaddexp": lambda x, y: ops.logsumexp((x, y)),
    }


def give_operators(kind: type[Number]) -> None:
    """Give a kind of number each operator, and each function of one operand, that it lacks."""

    def of_one(op: Op) -> Function:
        return lambda self: self._unary(op)

    def of_two(op: Op, reflected: bool) -> Function:
        return lambda self, other: self._binary(other, op, reflected)

    def comparison(op: Op) -> Function:
        return lambda self, other: self._compare(op, other)

    members = named_members(of_one)
    members["__divmod__"] = lambda x, y: (x // y, x % y)
    members["__rdivmod__"] = lambda x, y: (y // x, y % x)
    for dunder, name in _PREFIXES.items():
        members[f"__{dunder}__"] = members[name]
    for dunder, name in _OPERATORS.items():
        members[f"__{dunder}__"] = of_two(TABLE[name], False)
        members[f"__r{dunder}__"] = of_two(TABLE[name], True)
    for op in COMPARISONS.values():
        members[f"__{op.forward.__name__}__"] = comparison(op)
    for name in members.keys() - vars(kind).keys():
        setattr(kind, name, members[name])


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
