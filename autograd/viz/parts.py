"""The named parts of a user's own model, found from the paths to its parameters."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

from autograd.engine import Value
from autograd.graph import Record
from autograd.operation import TABLE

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


def as_subscripted(path: str) -> str:
    """``W[0][1]`` for ``W.0.1``, which in a formula would look like a number."""
    return re.sub(r"\.(\d+)(?![^.])", r"[\1]", path)


def weight_in(record: Record, weights: Container[Value | None]) -> Value | None:
    """The first of `weights` that is a factor of this node, if it is a product."""
    factors = record.operands if record.op in PRODUCTS else ()
    return next(filter(weights.__contains__, factors), None)


def parts(paths: Iterable[tuple[str, Value]]) -> dict[str, list[Value]]:
    """The parameters by part: their path without the place in a layer, a neuron or an array.

    >>> shapes = "cell.neurons.0.w.1 cell.neurons.1.b table.weight.3.0 W.0.0.0 W.0.0.1 W.1.0.0 gain"
    >>> [*parts((path, Value(0)) for path in shapes.split())]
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
