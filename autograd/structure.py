"""Nested containers: what they hold, and the same shapes around other contents.

The containers are lists, tuples, deques, dicts, NumPy arrays, dataclasses and namespaces.
"""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import product
from operator import itemgetter
from types import SimpleNamespace
from typing import Any

from autograd.operation import Number

Rebuild = Callable[[Sequence[Any]], Any]
Contents = Iterable[tuple[Any, Any]] | None
_only = itemgetter(0)


def contents(tree: Any) -> Contents:
    """Each item of a container, after its index, key or name. None if `tree` is no container."""
    if isinstance(tree, (list, tuple, deque)):
        return enumerate(tree)
    if isinstance(tree, dict):
        return tree.items()
    if is_array(tree):
        return zip(product(*map(range, tree.shape)), map(tree.item, range(tree.size)))  # lazily
    return _fields(tree).items() if _is_record(tree) else None


def attributes(thing: Any) -> dict[str, Any]:
    """Those of any object, in slots too."""
    state: Any = object.__getstate__(thing) or {}
    return (state[0] or {}) | state[1] if type(state) is tuple else state  # type: ignore[no-any-return]


def maker(tree: Any) -> Rebuild:
    """A function that makes a container like `tree`, from items in the order of its `contents`."""
    if isinstance(tree, list):
        return list
    if isinstance(tree, tuple):
        return getattr(tree, "_make", tuple)  # a named tuple keeps its names
    if isinstance(tree, dict):
        return lambda items: dict(zip(tree, items))
    if isinstance(tree, deque):
        return lambda items: deque(items, tree.maxlen)
    if is_array(tree):
        return lambda items: _array(items, tree.shape)

    def record(items: Sequence[Any]) -> Any:
        new = tree.__new__(type(tree))  # a constructor might refuse a gradient, or convert it
        for name, item in zip(_fields(tree), items):
            object.__setattr__(new, name, item)
        return new

    return record


def flatten(tree: Any) -> tuple[list[Any], Rebuild]:
    """The leaves of `tree`, and a function that builds the same shape around other leaves.

    >>> leaves, rebuild = flatten({"a": 1, "b": [2, 3]})
    >>> rebuild([10 * leaf for leaf in leaves])
    {'a': 10, 'b': [20, 30]}
    """
    if isinstance(tree, (float, Number)):
        return [tree], _only
    if type(tree) is not list and is_array(tree):
        return tree.ravel().tolist(), maker(tree)
    if (pairs := contents(tree)) is None:
        return [tree], _only
    items, like = [*tree] if type(pairs) is enumerate else [x for _, x in pairs], maker(tree)
    for item in items:
        if not isinstance(item, (float, int, Number)):
            break
    else:
        return items, like
    leaves: list[Any] = []
    parts = []
    for item in items:
        more, rebuild = flatten(item)
        parts.append((rebuild, slice(len(leaves), len(leaves) + len(more))))
        leaves += more
    return leaves, lambda leaves: like([rebuild(leaves[place]) for rebuild, place in parts])


def paths(tree: Any, name: str) -> Iterator[str]:
    """How each leaf is reached from `name`, as in ``x['b'][0]``, in the order of `flatten`."""
    if (pairs := contents(tree)) is None:
        yield name
    for key, item in pairs or ():
        if is_array(tree):
            yield f"{name}{list(key) or ''}"
        else:
            yield from paths(item, f"{name}.{key}" if _is_record(tree) else f"{name}[{key!r}]")


def take(items: Any, index: Any) -> Any:
    """``items[index]``, in a form that `jit`, `vmap` and `fit` compile once for every index.

    An item may be a number, or a list of them such as a row of an embedding table. The index may
    also be a whole float, as in a row of `fit`'s X. Several indices give a list of items, or an
    array if `items` is one.

    >>> take([[1, 2], [3, 4]], 1)
    [3, 4]
    """
    if isinstance(index, list) or (is_array(index) and index.ndim):
        taken = [take(items, each) for each in index]
        return sys.modules["numpy"].array(taken) if is_array(items) else taken
    index = getattr(index, "data", index) if hasattr(index, "_plain") else index
    if hasattr(type(index), "_take"):  # a traced number
        return index._take(items)
    if not hasattr(index, "__index__") and hasattr(index, "__float__"):
        if index % 1 != 0:
            raise TypeError(f"take() needs a whole number as its index, not {index}.")
        index = int(index)
    return items[int(index) if type(index) is bool else index]


def is_array(tree: Any) -> bool:
    return isinstance(tree, getattr(sys.modules.get("numpy"), "ndarray", ()))


def _is_record(tree: Any) -> bool:
    namespace = getattr(sys.modules.get("argparse"), "Namespace", ())
    is_dataclass = hasattr(type(tree), "__dataclass_fields__")  # dataclasses is slow to import
    return is_dataclass or isinstance(tree, (SimpleNamespace, namespace))


def _fields(record: Any) -> dict[str, Any]:
    """A cached property is left out: it would not follow the fields that it was computed from."""
    found, kind = attributes(record).items(), type(record)
    return {k: x for k, x in found if type(getattr(kind, k, None)) is not cached_property}


def _keeps_its_places(tree: Any) -> bool:
    """Numbers, arrays and lists of numbers can be stacked into an array. Other trees cannot."""
    if isinstance(tree, list):
        return not all(isinstance(item, (float, Number)) for item in tree)
    return type(tree) is not float and not is_array(tree) and contents(tree) is not None


def _array(leaves: Sequence[Any], shape: tuple[int, ...]) -> Any:
    numpy = sys.modules["numpy"]
    if leaves and isinstance(leaves[0], Number):  # numpy.array would inspect each one, slowly
        return numpy.fromiter(leaves, object, len(leaves)).reshape(shape)
    if leaves and _keeps_its_places(leaves[0]):  # a Jacobian's rows, by several arguments
        rows = ([item for _, item in contents(leaf) or ()] for leaf in leaves)
        return maker(leaves[0])([_array(column, shape) for column in zip(*rows)])
    array = numpy.array(leaves)
    return array.reshape(shape + array.shape[1:])
