"""The named parts of a user's own model: as given, or found from the paths to its parameters."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable, Iterator
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

from autograd.engine import Value
from autograd.graph import Record
from autograd.operation import TABLE, is_number
from autograd.structure import contents, is_array

# A Value does not know its model. So models enlist here, by id, and a picture looks for its own.
models: WeakValueDictionary[int, Any] = WeakValueDictionary()

PRODUCTS = TABLE["multiply"], TABLE["dot"]
_PLACE = re.compile(r"(?:\.neurons)?(?:\.\d+)*\.(?:w\.\d+|b)$|(\.\d+)(?:\.\d+)*$|$")


def paths_to(leaves: Collection[Value]) -> dict[Value, str]:
    """The path to each parameter of the models that have some of these `leaves`."""
    found: list[dict[Value, str]] = []
    for model in [*models.values()]:
        with suppress(Exception):  # a faulty model must not spoil the picture of something else
            found.append({parameter: path for path, parameter in model.named_parameters()})
    paths: dict[Value, str] = {}
    for own in sorted(found, key=len, reverse=True):  # a model comes before the models inside it
        if not own.keys().isdisjoint(leaves):
            paths |= {parameter: path for parameter, path in own.items() if parameter not in paths}
    return paths


def groups(given: Any, graph: Container[Value]) -> dict[str, dict[Value, str]]:
    """The Values in each item of a dict or a list, with their paths. Some must be in `graph`."""
    if hasattr(given, "named_parameters"):
        given = parts_of(given.named_parameters())
    found = {str(key): dict(_values_in(item, str(key))) for key, item in _inside(given, "parts")}
    if not any(node in graph for group in found.values() for node in group):
        raise ValueError(
            "The result was not computed from any Value in parts. Are they from another run of "
            "the forward pass, or only their .data?"
        )
    return found


def _values_in(item: Any, path: str) -> Iterator[tuple[Value, str]]:
    if isinstance(item, Value):
        yield item, path
    elif not (item is None or is_number(item)):  # such as a first state of zeros
        for key, inner in _inside(item, f"The part {as_subscripted(path)}"):
            yield from _values_in(inner, f"{path}.{key}")


def _inside(holder: Any, name: str) -> Iterable[tuple[Any, Any]]:
    holder = holder.parameters() if hasattr(holder, "parameters") else holder
    if (items := enumerate(holder) if is_array(holder) else contents(holder)) is None:
        raise TypeError(f"{name} must be a dict or a list of Values, not {type(holder).__name__}.")
    return items


def as_subscripted(path: str) -> str:
    """``W[0][1]`` for ``W.0.1``, which in a formula would look like a number."""
    return re.sub(r"\.(\d+)(?![^.])", r"[\1]", path)


def weight_in(record: Record, weights: Container[Value | None]) -> Value | None:
    """The first of `weights` that is a factor of this node, if it is a product."""
    factors = record.operands if record.op in PRODUCTS else ()
    return next(filter(weights.__contains__, factors), None)


def parts_of(paths: Iterable[tuple[str, Value]]) -> dict[str, list[Value]]:
    """The parameters by part: their path without the place in a layer, a neuron or an array.

    >>> shapes = "cell.neurons.0.w.1 cell.neurons.1.b table.weight.3.0 W.0.0.0 W.0.0.1 W.1.0.0 gain"
    >>> [*parts_of((path, Value(0)) for path in shapes.split())]
    ['cell', 'table', 'W.0', 'W.1', 'gain']
    """
    arrays: dict[str, list[tuple[str, Value]]] = defaultdict(list)
    for path, parameter in paths:
        place = _PLACE.search(path)
        assert place
        arrays[path[: place.start()].removesuffix(".weight")].append((place[1] or "", parameter))
    found = defaultdict(list)
    for name, items in arrays.items():
        # Items of different sizes are no array's rows, but a matrix for each layer, say.
        ragged = len({*Counter(index for index, _ in items).values()}) > 1
        for index, parameter in items:
            found[name + index * ragged].append(parameter)
    return dict(found)
