"""Indexing by a number that changes from call to call."""

import sys
from typing import Any

from autograd.structure import is_array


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
