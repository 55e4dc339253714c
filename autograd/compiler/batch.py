"""The arguments of `vmap`, cut into rows; and its results, stacked."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from autograd.operation import Number
from autograd.structure import flatten

_UNEVEN = "vmap cannot stack these results: their shapes differ from row to row."


class Form(NamedTuple):
    """A dict, a tuple or a list of `items`; or None; or else one column, whose rows have the shape
    `detail`. A dict's `detail` is its keys."""

    kind: type
    detail: tuple[Any, ...] = ()
    items: tuple[Form, ...] = ()

    def join(self, columns: Iterator[Any]) -> Any:
        """A thing of this form, with the next of `columns` in the place of each."""
        if self.kind is np.ndarray:
            return next(columns)
        items = [item.join(columns) for item in self.items]
        if self.kind is dict:
            return dict(zip(self.detail, items))
        return self.kind(items) if self.kind in (list, tuple) else self.kind(*items)

    def shapes(self) -> list[tuple[int, ...]]:
        """Those of its columns."""
        own = [self.detail] if self.kind is np.ndarray else []
        return own + [shape for item in self.items for shape in item.shapes()]


class Batch:
    """A call's arguments. ``arrays`` are the mapped ones, each with its ``rows`` first.

    The rows of a list of numbers are Python's numbers, and those of an array NumPy's. ``key`` is
    the same for calls whose rows look alike.
    """

    def __init__(self, args: Sequence[Any], keywords: dict[str, Any], in_axes: Any) -> None:
        axes = in_axes if isinstance(in_axes, tuple | list) else [in_axes] * len(args)
        if len(axes) != len(args):
            raise ValueError(
                f"in_axes has {len(axes)} entries, but the call has {len(args)} positional "
                "arguments. Give one for each: 0 to map over its rows, None to share it."
            )
        self.shared, self.keywords = [x for x, axis in zip(args, axes) if axis is None], keywords
        self.arrays: list[Any] = []
        self._are_lists: list[bool] = []
        self._forms = [None if axis is None else self._map(x, axis) for x, axis in zip(args, axes)]
        lengths = [len(array) for array in self.arrays]
        if len(set(lengths)) != 1:
            raise ValueError(
                "vmap needs one or more arguments to map over, with equally many rows, but their "
                f"numbers of rows are {lengths}. in_axes=(0, None) shares a second argument."
            )
        self.rows = lengths[0]
        self.key = *self._forms, *self._are_lists, *[array.dtype for array in self.arrays]

    def _map(self, x: Any, axis: int) -> Form:
        """The form of one row of `x`. A dict or a tuple may hold several arrays."""
        if type(x) is dict:
            return Form(dict, tuple(x), tuple([self._map(item, axis) for item in x.values()]))
        if isinstance(x, tuple) and (hasattr(x, "_fields") or any(map(_is_table, x))):
            return Form(type(x), (), tuple([self._map(item, axis) for item in x]))
        if type(x) is not np.ndarray and np.ma.is_masked(x):
            raise ValueError("vmap cannot map over masked numbers. Fill them in, or drop the rows.")
        try:
            array = np.asarray(x)
        except ValueError:
            raise ValueError("vmap needs rows that are all equally long.") from None
        if not hasattr(axis, "__index__") or not -array.ndim <= axis < array.ndim:
            raise ValueError(
                f"vmap cannot map over axis {axis!r} of an argument of shape {array.shape}. To "
                "give all rows the whole of it, put None in its place, as in in_axes=(0, None)."
            )
        self.arrays.append(np.moveaxis(array, axis, 0) if axis else array)
        self._are_lists.append(array.ndim == 1 and isinstance(x, list | tuple | range))
        return Form(np.ndarray, self.arrays[-1].shape[1:])

    def parts(self, index: int) -> list[Any]:
        """That row of each array; or one of ones, if there are no rows."""
        arrays = (
            self.arrays if self.rows else [np.ones((1, *x.shape[1:]), x.dtype) for x in self.arrays]
        )
        return [
            x.item(index) if is_list else x[index] for x, is_list in zip(arrays, self._are_lists)
        ]

    def arguments(self, parts: Sequence[Any], shared: Sequence[Any]) -> list[Any]:
        own, common = iter(parts), iter(shared)
        return [next(common) if form is None else form.join(own) for form in self._forms]

    def each(self, f: Callable[..., Any], rows: Sequence[int]) -> Iterator[Any]:
        """What `f` gives for these rows."""
        for row in rows:
            yield f(*self.arguments(self.parts(row), self.shared), **self.keywords)

    def tables(self) -> list[Any]:
        return [x.reshape(self.rows, math.prod(x.shape[1:])) for x in self.arrays]


def _is_table(x: Any) -> bool:
    return type(x) is dict or getattr(x, "ndim", 0) > 0


def split(result: Any, real: Callable[[type], type] = lambda kind: kind) -> tuple[Form, list[Any]]:
    """Its form, and the items of each column. A number, an array or a list of them is one column;
    tuples and dicts keep their places."""
    if result is None:
        return Form(type(None)), []
    if isinstance(result, np.ndarray):
        return Form(np.ndarray, result.shape), [flatten(result)[0]]
    if not isinstance(result, list | tuple | dict):
        return Form(np.ndarray), [[result]]
    parts = [split(x, real) for x in (result.values() if isinstance(result, dict) else result)]
    forms, columns = tuple(form for form, _ in parts), [x for _, xs in parts for x in xs]
    if isinstance(result, dict):
        return Form(dict, tuple(result), forms), columns
    if isinstance(result, tuple):
        return Form(real(type(result)) if hasattr(result, "_fields") else tuple, (), forms), columns
    if len(set(forms)) == 1 and forms[0].kind is np.ndarray:
        items = [item for column in columns for item in column]
        return Form(np.ndarray, (len(forms), *forms[0].detail)), [items]
    return Form(list, (), forms), columns


class Stack:
    """The results of `rows` rows, which come in parts: a table for each column."""

    def __init__(self, rows: int) -> None:
        self.rows, self.form = rows, Form(np.ndarray)
        self.tables: list[Any] | None = None

    def put(self, rows: Any, form: Form, tables: list[Any]) -> None:
        """`rows` is None for all of them."""
        if self.tables is None:
            self.form = form
            if rows is None:
                self.tables = tables
                return
            self.tables = [np.zeros((self.rows, x.shape[1]), x.dtype) for x in tables]
        if form != self.form:
            raise ValueError(_UNEVEN)
        for index, (table, part) in enumerate(zip(self.tables, tables)):
            table = self.tables[index] = table.astype(np.result_type(table, part), copy=False)
            if table.shape[1] == 1:  # NumPy is several times quicker without the second axis
                table, part = table[:, 0], part[:, 0]
            table[rows] = part

    def put_results(self, rows: Any, results: Sequence[Any]) -> None:
        """Those of calls on one row each."""
        if {*map(type, results)} == {float}:
            return self.put(rows, Form(np.ndarray), [np.array(results)[:, None]])
        forms, columns = zip(*map(split, results))
        if len(set(forms)) > 1:
            raise ValueError(_UNEVEN)
        self.put(rows, forms[0], [*map(table_of, zip(*columns))])

    def join(self) -> Any:
        tables = zip([np.empty(0)] if self.tables is None else self.tables, self.form.shapes())
        return self.form.join(table.reshape(self.rows, *shape) for table, shape in tables)


def table_of(rows: Sequence[Sequence[Any]]) -> Any:
    items = [item for row in rows for item in row]
    has_values = any(isinstance(item, Number) for item in items)
    array = np.fromiter(items, object, len(items)) if has_values else np.array(items)
    return array.reshape(len(rows), len(rows[0]))
