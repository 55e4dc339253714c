"""NumPy has the last word: a call on Values must give what that call gives on their numbers."""

from typing import Any

import numpy as np

from autograd import floats
from autograd.errors import IS_REAL, OWN_RULE, refusal
from autograd.foreign.rooms import Room, with_room
from autograd.foreign.ufuncs import holds_numbers, is_of_objects
from autograd.graph import SPENT
from autograd.operation import Number, plain
from autograd.storage.node import Node

_REALS = {float, int, bool, np.float64, np.int64, np.bool_}


class NoNumbers(Exception):
    """The call cannot be made on bare numbers, or must not be made twice."""


class Bare:
    """The `args` and `options` of a call, with floats in place of Values.

    Beside a tie the Values hold series, and then NumPy's answer `is_exact` no longer.
    """

    def __init__(self, args: Any, options: Any, pretence: Any, is_ours: bool = False) -> None:
        self.pretence, self.is_ours = pretence, is_ours
        self.has_values, self.is_exact = False, True
        self.copies: list[Any] = []
        self.args = [*map(self._bare, args)]
        self.options = {name: self._bare(x) for name, x in options.items()}

    def _bare(self, x: Any) -> Any:
        if isinstance(x, Number):
            return self._numbers([x])[0]
        if type(x) in (list, tuple):
            return type(x)(map(self._bare, x))
        if hasattr(type(x), "to_numpy") or isinstance(x, np.ma.MaskedArray | np.matrix):
            if not self.pretence:
                raise NoNumbers
            if hasattr(type(x), "to_numpy"):
                raise floats.refuse_pandas()
            raise _refuse_kind(x)
        if is_of_objects(x):
            items = np.asarray(x).ravel().tolist()
            self.copies.append(np.array(self._numbers(items), float).reshape(x.shape))
            return self.copies[-1]
        if callable(x) and not isinstance(x, type):
            raise NoNumbers
        return np.array(x) if type(x) is Room else x

    def _numbers(self, items: list[Any]) -> list[Any]:
        values = [x for x in items if isinstance(x, Node)]
        if self.pretence:
            self.has_values |= any(x._rule is not SPENT for x in values)
        elif not all(floats.is_spent(x) if self.is_ours else x._rule is SPENT for x in values):
            raise NoNumbers  # backward() has the engine's own conventions, and its errors
        numbers = [x.data if isinstance(x, Node) else x for x in items]
        if _REALS.issuperset(map(type, numbers)):
            return numbers
        self.is_exact, self.has_values, numbers = False, True, [*map(plain, numbers)]
        if not (self.pretence and _REALS.issuperset(map(type, numbers))):
            raise NoNumbers  # they are traced, or are no numbers at all
        return numbers

    def is_needed_for(self, expected: Any) -> bool:
        """Must the call be made on the objects too? A view of our copies would be no use."""
        parts = expected if isinstance(expected, list | tuple) else [expected]
        arrays = [x for x in parts if isinstance(x, np.ndarray)]
        return self.has_values or any(
            np.may_share_memory(x, y) for x in arrays for y in self.copies
        )

    def reconciled(self, real: Any, expected: Any, result: Any, in_place: bool = False) -> Any:
        """Our `result`, with NumPy's very numbers. If those differ beyond rounding, a refusal."""
        if isinstance(expected, list | tuple):
            parts = [self.reconciled(real, *pair) for pair in zip(expected, result, strict=True)]
            return parts if isinstance(expected, list) else tuple.__new__(type(expected), parts)
        if not isinstance(expected, np.ndarray | np.number | np.bool_ | float | int | bytes):
            return result  # an object of SciPy's, each of whose numbers was checked on the way
        if isinstance(expected, np.ma.MaskedArray):
            raise _refuse_kind(expected)
        name, wanted = real.__name__, np.asarray(expected)
        if (
            wanted.dtype.kind == "c"
            and holds_numbers(result)
            and name not in ("lambertw", "_lambertw")
        ):
            raise refusal(f"{name}() gives a complex number.", IS_REAL)
        if wanted.dtype.hasobject:  # it was asked for objects, so there is nothing to convert
            return result
        if wanted.dtype.kind not in "fc":
            if self.is_exact and not np.array_equal(np.asarray(result), wanted):
                raise _differs(name)
            return expected if self.is_exact else np.asarray(result).astype(wanted.dtype)[()]
        objects, wanted = np.asarray(result, object), wanted.real
        items = objects.ravel().tolist()
        if objects.shape != wanted.shape:
            raise _differs(name)
        found = np.array([plain(x.data) if isinstance(x, Node) else x for x in items], float)
        wanted = wanted.ravel()
        if (
            others := np.flatnonzero((found != wanted) & ((found == found) | (wanted == wanted)))
        ).size:
            with np.errstate(all="ignore"):
                near = abs(found[others] - wanted[others]) <= self._rounding(real, wanted)[others]
            if self.is_exact and not near.all():
                raise _differs(name)
            for index in others[near]:
                items[index] = _with_number(items[index], float(wanted[index]))
            objects = np.fromiter(items, object, len(items)).reshape(objects.shape)
        if in_place:
            return None
        if not isinstance(expected, np.ndarray):
            is_value, numpys = isinstance(items[0], Node), isinstance(expected, np.generic)
            if is_value and self.pretence and floats.passes(items[0]):
                return self.pretence.as_kind(items[0], numpys)
            return items[0] if is_value else type(expected)(items[0])
        if objects.flags.owndata and not holds_numbers(objects):
            return with_room(objects.astype(expected.dtype), ())
        return objects

    def _rounding(self, real: Any, wanted: Any) -> Any:
        """How far each number may be out. Where terms cancel, that goes by the size of those."""
        given = [x for x in self.args if isinstance(x, float | np.ndarray | list)]
        size = max((_largest(x) for x in given), default=0.0)
        if isinstance(real, np.ufunc) and not real.signature:
            return 1e-7 * abs(wanted) + 1e-13 * max(1.0, size)
        return np.full(wanted.shape, 1e-7 * _largest(wanted) + 1e-12 * size * max(1.0, size))


def _largest(numbers: Any) -> float:
    if isinstance(numbers, list):
        return max(map(_largest, numbers), default=0.0)
    sizes = abs(np.asarray(numbers, float))
    return float(sizes.max(initial=0.0, where=np.isfinite(sizes)))


def _with_number(x: Any, number: float) -> Any:
    if not isinstance(x, Node):
        return number
    moved: Any = x + 0.0  # type: ignore[operator]
    moved.data = moved.data - plain(moved) + number  # a series keeps its other terms
    return moved


def _refuse_kind(array: Any) -> Exception:
    return refusal(f"A {type(array).__name__} cannot be followed.", "Use a plain array.")


def _differs(name: str) -> Exception:
    return refusal(
        f"{name}() gives another result when it is followed than it does for floats, as it may "
        "where there is a NaN.",
        OWN_RULE,
    )
