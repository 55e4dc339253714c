"""A traced number's *kind* is the type that it has in an eager call: Python's or one of NumPy's."""

import operator
from functools import cache
from typing import Any

import numpy as np

from autograd.arithmetic import COMPARISONS
from autograd.operation import TABLE

EXACT = 2**53  # from here on, floats skip whole numbers
FLOATS = float, np.float64
BOOLEANS = bool, np.bool_

OPERATORS: dict[str, Any] = {name: op.forward for name, op in COMPARISONS.items()} | {
    name: operator.pow if name == "power" else op.forward
    for name, op in TABLE.items()
    if op.symbol or name == "absolute"
}

TOO_GREAT = (
    "A whole number is too large for machine code to hold exactly. If it need not be exact, make "
    "it a float; or else do that outside the function."
)
TOO_SHORT = (
    "It computes in float32 or the like, but machine code has only float64. Convert first, "
    "with astype(float)."
)


def standard(kind: type) -> type:
    """The kind of the symbol that stands for a number of this type."""
    if issubclass(kind, np.generic):
        return kind if issubclass(kind, np.integer | np.floating | np.bool_) else np.float64
    return bool if kind is bool else int if issubclass(kind, int) else float


def is_short(kind: type) -> bool:
    return issubclass(kind, np.floating) and kind is not np.float64


@cache
def result_kind(name: str, *kinds: type) -> type:
    with np.errstate(all="ignore"):
        return standard(type(OPERATORS[name](*[kind(1) for kind in kinds])))


@cache
def limits(kind: Any) -> tuple[int, int]:
    """NumPy's short integers wrap round beyond these."""
    if kind in BOOLEANS:
        return 0, 1
    low, high = (-EXACT, EXACT) if kind is int else (np.iinfo(kind).min, np.iinfo(kind).max)
    return max(low, 1 - EXACT), min(high, EXACT - 1)
