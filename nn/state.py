"""A model's state as plain data, and the checks before it goes back into a model."""

import sys
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import copy
from math import isfinite
from typing import Any

from autograd import Value
from autograd.operation import is_number
from autograd.structure import attributes, contents, flatten, is_array, maker
from nn.data import as_list, fits_a_float, is_sequence

Modules = Iterable[tuple[str, Any]]


class State(dict[str, Any]):
    """Weights by name. They may come with their inputs' `columns` and with `plain_numbers`."""

    def __init__(self, weights: Any = (), columns: Any = None, numbers: Any = None) -> None:
        super().__init__(weights)
        self.columns: list[str] | None = columns
        self.numbers: dict[str, Any] = numbers or {}


def match_weights(own: dict[str, Any], given: Mapping[str, Any]) -> dict[Value, float]:
    """The number in `given` for each parameter in `own`."""
    missing, extra = [n for n in own if n not in given], [n for n in given if n not in own]
    if missing or extra:
        raise ValueError(
            f"These are the weights of another kind of model. Missing: {missing!r:.200}. "
            f"Unexpected: {extra!r:.200}. If those are running state, such as an RNN's, which "
            "counts as weights only while it is leaves, start it as plain numbers, self.h = "
            "[0.0] * size, and carry it over as plain numbers too: [v.data for v in h]."
        )
    numbers: dict[Value, float] = {}
    for name, entry in own.items():
        _match(entry, given[name], name, numbers)
    return numbers


def plain_numbers(modules: Modules) -> dict[str, Any]:
    """A copy of each attribute that holds only finite numbers, such as a running mean."""
    found = {}
    for path, module in modules:
        for name, attribute in attributes(module).items():
            if name not in ("training", "nonlin"):  # the mode, and part of a neuron's kind
                with suppress(TypeError, RecursionError):
                    found[f"{path}.{name}" if path else name] = _as_data(attribute)
    return found


def set_numbers(modules: Modules, numbers: dict[str, Any]) -> None:
    """Put `plain_numbers` back: all of them, or none."""
    by_path, changes = dict(modules), []
    for place, data in numbers.items():
        path, _, name = place.rpartition(".")
        present = getattr(by_path.get(path), name, None)
        with suppress(TypeError):
            if _as_data(present) == data:
                continue
        try:
            if path not in by_path or not all(map(_may_be_replaced, flatten(present)[0])):
                raise TypeError("the model keeps no plain numbers there")
            changes.append((by_path[path], name, _like(present, _as_data(data))))
        except (TypeError, ValueError, LookupError) as error:
            raise ValueError(f"{place} does not suit this model: {error}.") from None
    for module, name, content in changes:
        object.__setattr__(module, name, content)


def _may_be_replaced(x: Any) -> bool:
    return not x.is_leaf if isinstance(x, Value) else x is None or is_number(x)


def _as_data(x: Any) -> Any:
    """`x` as numbers, lists and dicts by name. Anything else is a TypeError."""
    if hasattr(x, "dtype") and type(x).__module__ == "numpy":
        x = x.tolist()
    if type(x) in (int, float, bool) and fits_a_float(x):
        return x
    if isinstance(x, (list, tuple, deque)):
        return [*map(_as_data, x)]
    if (pairs := contents(x)) is not None:
        data = {key: _as_data(item) for key, item in pairs}
        if all(type(key) is str for key in data):
            return data
    raise TypeError(f"it holds a {type(x).__name__} that is not a finite number")


def _like(present: Any, data: Any) -> Any:
    """`data` in the kinds of container that `present` has: an array stays an array."""
    if is_array(present) and isinstance(data, list):
        return sys.modules["numpy"].array(data)
    if is_number(data) or (pairs := contents(present)) is None:
        return data
    old = dict(pairs)
    if isinstance(present, dict):
        new = copy(present)  # a Counter stays a Counter
        new.clear()
        for key, item in dict(data).items():
            new[key] = _like(old.get(key), item)
        return new
    keys = range(len(data)) if isinstance(present, (list, tuple, deque)) else old
    return maker(present)([_like(old.get(key), data[key]) for key in keys])


def _is_leaf(x: Any) -> bool:
    return isinstance(x, Value) and x.is_leaf


def _match(entry: Any, given: Any, name: str, numbers: dict[Value, float]) -> None:
    """Pair each parameter in `entry` with its number in `given`."""
    if type(entry) is list:
        items = as_list(given) if is_sequence(given) else None
        if items is None or len(items) != len(entry):
            found = f"{given!r:.40}" if items is None else len(items)
            raise ValueError(f"The shape of {name} is wrong: it needs {len(entry)}, not {found}.")
        for index, (part, item) in enumerate(zip(entry, items)):
            if type(item) is float and isfinite(item) and _is_leaf(part) and part not in numbers:
                numbers[part] = item  # the usual case, the short way
            else:
                _match(part, item, f"{name}[{index}]", numbers)
        return
    number = given.tolist() if hasattr(given, "tolist") else given
    if isinstance(number, Value | bool) or not is_number(number) or not fits_a_float(number):
        raise ValueError(f"{name} must be a finite number, not {given!r:.40}.")
    if not _is_leaf(entry):
        raise ValueError(f"{name} is not a parameter of this model, so it cannot be set.")
    if numbers.setdefault(entry, float(number)) != float(number):
        raise ValueError(f"{name} is a shared weight, but is given two different numbers.")
