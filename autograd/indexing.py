"""Indexing by a number that changes from call to call."""

from collections.abc import Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")


def take(items: Sequence[Item], index: Any) -> Item:
    """``items[index]``, in a form that `jit`, `vmap` and `fit` compile once for every index.

    An item may be a number, or a list of them such as a row of an embedding table. The index may
    also be a whole float, as in a row of `fit`'s X.

    >>> take([[1, 2], [3, 4]], 1)
    [3, 4]
    """
    index = getattr(index, "data", index) if hasattr(index, "_plain") else index
    if hasattr(type(index), "_take"):  # a traced number
        return index._take(items)  # type: ignore[no-any-return]
    if not hasattr(index, "__index__") and hasattr(index, "__float__"):
        if index % 1 != 0:
            raise TypeError(f"take() needs a whole number as its index, not {index}.")
        index = int(index)
    return items[int(index) if type(index) is bool else index]
