"""The form of arguments and results: what is left of them when their numbers are taken out."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from autograd.compiler.trace.symbols import is_condition
from autograd.compiler.trace.tape import CannotCompile
from autograd.operation import Number, is_number, plain

FIXED = object  # the kind of a thing that is compiled in, such as a string or a function


class HasValues(Exception):
    """The arguments hold Values, or are being traced: the caller wants a graph, not floats."""


class Form(NamedTuple):
    """`kind` is float, bool, ndarray, `FIXED` or the type of a container that holds `items`.

    `detail` is an array's shape, a dict's keys, or the fixed thing itself.
    """

    kind: type
    detail: Any = None
    items: tuple[Form, ...] = ()

    @property
    def size(self) -> int:
        """How many numbers it holds."""
        if self.kind is np.ndarray:
            return math.prod(self.detail)
        return 1 if self.kind in (float, bool) else sum(item.size for item in self.items)

    def join(self, parts: Iterator[Any]) -> Any:
        """A thing of this form, with the next of `parts` for each number and each array."""
        if self.kind in (float, bool, np.ndarray):
            return next(parts)
        if self.kind is FIXED:
            return self.detail
        items = [item.join(parts) for item in self.items]
        if self.kind is dict:
            return dict(zip(self.detail, items))
        return self.kind(items) if self.kind in (list, tuple) else self.kind(*items)


NUMBER = Form(float)


def split_arguments(tree: Any) -> tuple[Form, list[Any]]:
    """Their form, and their parts: a float for each number, and each array as one of floats."""

    def leaf(x: Any) -> Form:
        if x is None or type(x) in (bool, str, bytes) or (callable(x) and x.__hash__):
            return Form(FIXED, x)
        if isinstance(x, Number) or (type(x) is np.ndarray and x.dtype == object):
            raise HasValues
        if type(x) is np.ndarray and x.dtype.kind in "biuf":
            parts.append(np.array(x, float, order="C").view(float))
            return Form(np.ndarray, x.shape)
        if is_number(x):
            parts.append(x if type(x) is int and abs(x) < 2**53 else float(x))
            return NUMBER
        raise CannotCompile(
            f"An argument is a {type(x).__name__}. Pass numbers and NumPy arrays, or lists, "
            "tuples and dicts of them."
        )

    parts: list[Any] = []
    return _walk(tree, leaf), parts


def split_result(tree: Any, rows: bool) -> tuple[Form, list[Any]]:
    """The same for what a traced function returned. The parts are left as they are.

    A traced function's ints are constants, and stay ints unless they must be stacked into `rows`.
    """

    def leaf(x: Any) -> Form:
        if x is None or (type(x) in (bool, int) and not rows):
            return Form(FIXED, x)
        parts.append(x)
        if type(x) is np.ndarray and x.dtype.kind in "fO" and all(map(is_number, x.flat)):
            return Form(np.ndarray, x.shape)
        if is_number(x):
            return Form(bool) if is_condition(x) else NUMBER
        raise CannotCompile(
            f"The result holds a {type(x).__name__}. Return numbers and NumPy arrays of floats, "
            "or lists, tuples and dicts of them."
        )

    parts: list[Any] = []
    return _walk(tree, leaf), parts


def _walk(tree: Any, leaf: Callable[[Any], Form]) -> Form:
    kind = type(tree)
    if kind is dict:
        return Form(dict, tuple(tree), tuple([_walk(item, leaf) for item in tree.values()]))
    if kind in (list, tuple) or (isinstance(tree, tuple) and hasattr(tree, "_fields")):
        return Form(kind, None, tuple([_walk(item, leaf) for item in tree]))
    return leaf(tree)


def numbers_in(parts: Iterable[Any]) -> list[Any]:
    """Each number of `parts`, in one list."""
    return [x for part in parts for x in (part.flat if type(part) is np.ndarray else [part])]


def each_number(function: Callable[[float], Any], part: Any) -> Any:
    """`part`, with what `function` makes of each number in its place."""
    if type(part) is not np.ndarray:
        return function(part)
    return np.fromiter(map(function, part.ravel().tolist()), object, part.size).reshape(part.shape)


def without_values(tree: Any) -> Any:
    """`tree`, with its data in place of each Value."""

    def leaf(x: Any) -> Form:
        if type(x) is np.ndarray and x.dtype == object and all(map(is_number, x.flat)):
            x = np.array([plain(item) for item in x.flat], float).reshape(x.shape)
        return Form(FIXED, plain(x))

    return _walk(tree, leaf).join(iter(()))
