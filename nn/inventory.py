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

    `look_into` gives the contents of an item, or None to list it among the ``others``.
    """

    def __init__(self, model: Any, look_into: Callable[[Any], Contents]) -> None:
        self.leaves: dict[Value, Place] = {}
        self.results: dict[Value, Place] = {}
        self.holders: dict[int, tuple[str, Any]] = {id(model): ("", model)}
        self.others: dict[int, tuple[str, Any]] = {}
        stack, leaves = [("", iter(look_into(model) or ()))], self.leaves
        while stack:
            path, pairs = stack[-1]
            for key, item in pairs:
                if isinstance(item, Value):
                    found = leaves if graph.is_leaf(item) else self.results
                    if item not in found:
                        found[item] = path, key
                elif type(item) in _EMPTY or id(item) in self.holders or id(item) in self.others:
                    pass
                elif (inside := look_into(item)) is not None:
                    self.holders[id(item)] = f"{path}{key}", item
                    stack.append((f"{path}{key}.", iter(inside)))
                    break
                else:
                    self.others[id(item)] = f"{path}{key}", item
            else:
                stack.pop()

    def refuse_what_cannot_learn(self) -> None:
        """A weight in a set, or one that became a result, as in ``Value(1.0) * 0.1``.

        Any but a scaled or shifted leaf may be a mere record of the last call: `fit` can tell.
        """
        for name, item in self.others.values():
            if isinstance(item, (set, frozenset)) and any(map(self._is_missed, item)):
                raise TypeError(
                    f"{name} is a set, whose weights would have no order and no names. "
                    "Keep them in a list or a dict."
                )
        for result, place in self.results.items():
            while _is_arithmetic(result) and len(operands := graph.operands(result)) == 1:
                (result,) = operands
            is_lost = result.is_leaf and result.requires_grad and result not in self.leaves
            if is_lost and self._set_by_calls().isdisjoint("{}{}".format(*place).split(".")):
                raise cannot_learn(place)

    def hidden(self) -> dict[Value, Place]:
        """The leaves that only a function, a class or a pandas object holds for the model."""

        def look_into(item: Any) -> Contents:
            if id(item) in self.holders:
                return None
            if type(item) is getattr(sys.modules.get("pandas"), "Series", None):
                return item.items() if item.dtype == object else None
            return _enclosed_in(item) or held_by(item)

        shared = {
            f"{kind.__name__}.{name}": item
            for own in dict.fromkeys(type(holder) for _, holder in self.holders.values())
            for kind in own.__mro__
            if hasattr(kind, "parameters")
            for name, item in vars(kind).items()
            if not isinstance(item, FunctionType) and not name.startswith("__")
        }
        found = Inventory(dict(self.others.values()) | shared, look_into).leaves
        return {leaf: place for leaf, place in found.items() if leaf not in self.leaves}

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
    if not isinstance(function, FunctionType):
        return _enclosed_in(function)
    named = [(name, function.__globals__.get(name)) for name in names_in(function.__code__)]
    return [*named, *(_enclosed_in(function) or ())]


def _enclosed_in(function: Any) -> Contents:
    if isinstance(function, MethodType):
        return [("__self__", function.__self__)]
    if isinstance(function, partial):
        return [(name, getattr(function, name)) for name in ("func", "args", "keywords")]
    if not isinstance(function, FunctionType):
        return None
    used = [("__defaults__", function.__defaults__)]
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with suppress(ValueError):  # a variable that has no value yet
            used.append((name, cell.cell_contents))
    return used
