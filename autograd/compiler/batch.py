"""The arguments of `vmap`, cut into rows; and its results, stacked."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from autograd.compiler.trace.forms import (
    FIXED,
    NUMBER,
    Form,
    HasValues,
    numbers_in,
    split_arguments,
    split_result,
)
from autograd.compiler.trace.tape import CannotCompile
from autograd.operation import Number


class Example(NamedTuple):
    """One row's (args, keywords). `kinds` tells whether each part is an "input" or "shared"."""

    form: Form
    parts: list[Any]
    kinds: list[str]

    def only(self, kind: str, for_each_part: Sequence[Any]) -> list[Any]:
        return [x for x, its_kind in zip(for_each_part, self.kinds) if its_kind == kind]


class Batch:
    """A call's arguments. ``arrays`` are the mapped ones, each with its ``rows`` first."""

    def __init__(self, args: Sequence[Any], keywords: dict[str, Any], in_axes: Any) -> None:
        axes = in_axes if isinstance(in_axes, tuple | list) else [in_axes] * len(args)
        if len(axes) != len(args):
            raise ValueError(
                f"in_axes has {len(axes)} entries, but the call has {len(args)} positional "
                "arguments. Give one for each: 0 to map over its rows, None to share it."
            )
        self.args, self.keywords = args, keywords
        self.arrays: list[Any] = []
        self._forms = [None if axis is None else self._map(x, axis) for x, axis in zip(args, axes)]
        lengths = [len(array) for array in self.arrays]
        if len(set(lengths)) != 1:
            raise ValueError(
                "vmap needs one or more arguments to map over, with equally many rows, but their "
                f"numbers of rows are {lengths}. in_axes=(0, None) shares a second argument."
            )
        self.rows = lengths[0]

    def _map(self, x: Any, axis: int) -> Form:
        """The form of one row of `x`. A dict or a tuple may hold several arrays."""
        if type(x) is dict:
            return Form(dict, tuple(x), tuple([self._map(item, axis) for item in x.values()]))
        if isinstance(x, tuple) and (hasattr(x, "_fields") or any(map(_is_table, x))):
            return Form(type(x), None, tuple([self._map(item, axis) for item in x]))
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
        return NUMBER  # a place for the next part, be that a number or an array

    def row(self, index: int) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The (args, keywords) of one row."""
        parts = iter([x.item(index) if x.ndim == 1 else x[index] for x in self.arrays])
        args = [x if form is None else form.join(parts) for x, form in zip(self.args, self._forms)]
        return tuple(args), self.keywords

    def example(self) -> Example:
        for array in self.arrays:
            if array.dtype == object and any(isinstance(x, Number) for x in array.flat):
                raise HasValues
            if array.dtype.kind not in "biuf":
                raise CannotCompile(f"An array holds {array.dtype}. Convert it with astype(float).")
        firsts = (
            x[0].astype(float) if self.rows else np.ones(x.shape[1:])[()] for x in self.arrays
        )
        forms, parts, kinds = [], [], []
        for x, mapped in zip([*self.args, self.keywords], [*self._forms, None]):
            form, found = split_arguments(x if mapped is None else mapped.join(firsts))
            forms.append(form)
            parts += found
            kinds += ["shared" if mapped is None else "input"] * len(found)
        args = Form(tuple, None, tuple(forms[:-1]))
        return Example(Form(tuple, None, (args, forms[-1])), parts, kinds)

    def tables(self) -> list[Any]:
        return [x.reshape(self.rows, math.prod(x.shape[1:])) for x in self.arrays]


class Stack:
    """How results of one `form` are stacked: a number, an array or a list of them becomes an
    array with a row for each result. Tuples and dicts keep their places."""

    def __init__(self, form: Form) -> None:
        self.form = _with_lists_as_arrays(form)
        self._columns = [*_leaves(self.form)]
        self.spans = [*pairwise(accumulate([form.size for form in self._columns], initial=0))]

    def join(self, tables: Sequence[Any]) -> Any:
        """The stacked results, from a table for each of the ``spans`` of a result's numbers."""
        return self.form.join(
            table.reshape(len(table), *form.detail or ()).astype(
                bool if form.kind is bool else table.dtype, copy=False
            )
            for table, form in zip(tables, self._columns)
        )


def stack(results: Sequence[Any]) -> Any:
    """Results that were computed one at a time, stacked as the compiled ones are."""
    if not results:
        return np.empty(0)
    splits = [split_result(result, rows=True) for result in results]
    if len({_with_lists_as_arrays(form) for form, _ in splits}) > 1:
        raise ValueError("vmap cannot stack these results: their shapes differ from row to row.")
    rows = [numbers_in(parts) for _, parts in splits]
    has_values = any(isinstance(x, Number) for row in rows for x in row)
    table, stacked = np.array(rows, object if has_values else float), Stack(splits[0][0])
    return stacked.join([table[:, start:stop].copy() for start, stop in stacked.spans])


def _is_table(x: Any) -> bool:
    return type(x) is dict or getattr(x, "ndim", 0) > 0


def _with_lists_as_arrays(form: Form) -> Form:
    items = tuple(map(_with_lists_as_arrays, form.items))
    shapes = {item.detail if item.kind in (float, bool, np.ndarray) else False for item in items}
    if form.kind is list and len(shapes) == 1 and False not in shapes:
        return Form(np.ndarray, (len(items), *(items[0].detail or ())))
    return form._replace(items=items)


def _leaves(form: Form) -> Iterator[Form]:
    if form.kind in (float, bool, np.ndarray):
        yield form
    elif form.kind is not FIXED:
        for item in form.items:
            yield from _leaves(item)
