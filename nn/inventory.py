"""Finding the Values and the objects that a model holds, at any depth."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

from autograd import Value, graph
from autograd.bytecode import attributes_set_by, names_in
from autograd.structure import Contents, attributes, contents, is_array

Place = tuple[str, Any]  # the path to a holder, with its final dot, and a key in that holder

_EMPTY = {float, int, bool, str, type(None)}
# A class that exec() makes in a bare namespace counts as one of "builtins".
_NO_MODELS = sys.stdlib_module_names - {"collections", "builtins"} | {
    "autograd",
    "nn",
    "numpy",
    "pandas",
}


class Inventory:
    """Where `model` holds each of its ``leaves``, stored ``results`` and ``holders``, first.

    `look_into` gives the contents of an item, or None to pass it by.
    """

    def __init__(self, model: Any, look_into: Callable[[Any], Contents]) -> None:
        self.leaves: dict[Value, Place] = {}
        self.results: dict[Value, Place] = {}
        self.holders: dict[int, tuple[str, Any]] = {id(model): ("", model)}
        sets, stack = [], [("", iter(look_into(model) or ()))]
        while stack:
            path, pairs = stack[-1]
            for key, item in pairs:
                if isinstance(item, Value):
                    found = self.leaves if item.is_leaf else self.results
                    if item not in found:
                        found[item] = path, key
                elif type(item) in _EMPTY or id(item) in self.holders:
                    pass
                elif (inside := look_into(item)) is not None:
                    self.holders[id(item)] = f"{path}{key}", item
                    stack.append((f"{path}{key}.", iter(inside)))
                    break
                elif isinstance(item, (set, frozenset)):
                    sets.append((f"{path}{key}", item))
            else:
                stack.pop()
        self.unordered = [name for name, items in sets if any(map(self._is_missed, items))]

    def refuse_what_cannot_learn(self) -> None:
        """A weight in a set, or one that became a result, as in ``Value(1.0) * 0.1``.

        Any but a scaled or shifted leaf may be a mere record of the last call: `fit` can tell.
        """
        if self.unordered:
            raise TypeError(
                f"{self.unordered[0]} is a set, whose weights would have no order and no names. "
                "Keep them in a list or a dict."
            )
        for result, place in self.results.items():
            while _is_arithmetic(result) and len(operands := graph.operands(result)) == 1:
                (result,) = operands
            is_lost = result.is_leaf and result.requires_grad and result not in self.leaves
            if is_lost and self._set_by_calls().isdisjoint("{}{}".format(*place).split(".")):
                raise cannot_learn(place)

    def _set_by_calls(self) -> set[str]:
        """The attributes that a forward pass assigns. They hold inputs or state, not weights."""
        kinds = {type(holder) for _, holder in self.holders.values()}
        calls = [getattr(kind, name, None) for kind in kinds for name in ("__call__", "forward")]
        codes = [f.__code__ for f in calls if isinstance(f, FunctionType)]
        return {name for code in codes for name in attributes_set_by(code)}

    def _is_missed(self, item: Any) -> bool:
        if isinstance(item, Value):
            return item.is_leaf and item not in self.leaves
        return hasattr(item, "parameters") and id(item) not in self.holders


def _is_arithmetic(node: Value) -> bool:
    return not node.is_leaf and graph.record(node).op.symbol in ("+", "-", "*", "/")


def cannot_learn(place: Place) -> ValueError:
    return ValueError(
        "{}{} is the result of an operation, so it cannot learn. ".format(*place)
        + "Make a weight from a number, Value(r * 0.1), not Value(r) * 0.1, and change it by its "
        "data: w.data -= 0.5, not w -= 0.5. Compute what depends on weights in __call__, and keep "
        "constants and running state as plain numbers."
    )


def held_by(item: Any) -> Contents:
    """The contents of a container, or the attributes of an object that may be part of a model."""
    if type(item) is list:  # the usual case, the short way; it may be a row of a large data set
        is_data = item and type(item[0]) in _EMPTY and _EMPTY.issuperset(map(type, item))
        return None if is_data else enumerate(item)
    if is_array(item):
        pairs = contents(item) if item.dtype == object else None
        return pairs and [(".".join(map(str, at)), x) for at, x in pairs]
    if (pairs := contents(item)) is not None:
        return pairs
    library = str(type(item).__module__).partition(".")[0]
    if library in _NO_MODELS or isinstance(
        item, (type, ModuleType, FunctionType, MethodType, set, frozenset)
    ):
        return None
    return attributes(item).items()


def used_by(function: Any) -> Contents:
    """What a function closes over, is bound to, or names among its globals."""
    if isinstance(function, MethodType):
        return enumerate([function.__self__])
    if isinstance(function, partial):
        return enumerate([function.func, function.args, function.keywords])
    if not isinstance(function, FunctionType):
        return None
    used = [*map(function.__globals__.get, names_in(function.__code__)), function.__defaults__]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a variable that has no value yet
            used.append(cell.cell_contents)
    return enumerate(used)
