"""Reading and checking the cases that `fit` and `predict` are given."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import chain
from math import isfinite, prod
from numbers import Integral
from typing import Any
from unicodedata import normalize

from autograd import Value
from autograd.lazy import require
from autograd.operation import is_number, plain
from autograd.structure import flatten

MOST_CELLS = 10**8  # of a sparse matrix: 800 MB once it is dense


def as_list(x: Any, columns: list[str] | None = None) -> list[Any]:
    """The numbers of one case. A bare number is a list of one; a frame's row goes by `columns`."""
    if type(x) is list:
        return x
    if is_number(x):
        return [x]
    if hasattr(x, "toarray") and (x.ndim == 1 or x.shape[0] == 1):  # a row of a sparse matrix
        x = x.toarray().ravel()
    if columns and hasattr(x, "iloc") and x.ndim == 1:
        x = x.iloc[column_order(x.index, columns, "The row")]
    if hasattr(x, "tolist"):
        return x.tolist()  # type: ignore[no-any-return]
    if type(x) is not tuple and (
        hasattr(x, "columns") or hasattr(x, "toarray") or not is_sequence(x)
    ):
        raise TypeError(  # a dict or a DataFrame would pass its keys off as numbers
            f"This takes the numbers of one case, in a list or an array, not {type(x).__name__}. "
            "Of a DataFrame pass one row, frame.iloc[0]; for many cases, use nn.predict."
        )
    return list(x)


def as_floats(x: Any) -> Any:
    """A number or a Value as a float, and nested lists of them as lists of floats."""
    if is_number(x):
        return float(plain(x))
    return [item.data if type(item) is Value else as_floats(item) for item in as_list(x)]


def fits_a_float(number: Any) -> bool:
    """Unlike `math.isfinite`, this is simply false for an int too large for a float."""
    return bool(abs(number) <= sys.float_info.max)


class Table:
    """Rows of finite numbers, from lists, an array, a sparse matrix or a pandas object.

    Anything else is a ValueError that gives the place. ``shape`` is the number of rows and then
    the shape of the first, which all must have unless they may be `ragged`; ``ragged`` then tells
    whether they are. A DataFrame's ``columns`` are put in the order of `columns`, if given.
    An array stays an array, so that a compiled `fit` never loops over it in Python.

    >>> Table([[1, 2], [3, 4], [5, 6]], "X").shape
    (3, 2)
    """

    shape: tuple[int, ...]

    def __init__(
        self, source: Any, name: str, ragged: bool = False, columns: list[str] | None = None
    ) -> None:
        self.name, self.ragged, self.columns = name, False, None
        self._may_be_ragged = ragged
        self._array: Any = None
        self._rows: list[Any] = []
        if hasattr(source, "columns") and hasattr(source, "to_numpy"):
            names = _names(source.columns)
            order = column_order(names, columns, name)
            self.columns, source = [names[index] for index in order], source.to_numpy()
            if self.columns != names:
                source = source[:, order]
        elif hasattr(source, "to_numpy"):
            source = source.to_numpy()
        elif hasattr(source, "toarray"):
            source = _dense(source, name)
        if _is_clean_array(source):
            self._array, self.shape = source, source.shape
            return
        if not is_sequence(source):
            raise ValueError(
                f"{name} must be a list, an array or a DataFrame with a row for each case, not "
                f"{type(source).__name__}."
            )
        self._rows = as_list(source)
        if not self._rows:
            raise ValueError(f"{name} has no rows. Give at least one case.")
        # An iterator, such as map(float, cells), reads only once. A frame's row has names.
        if isinstance(self._rows[0], Iterator) or hasattr(self._rows[0], "iloc"):
            self._rows = [as_list(row, columns) if is_sequence(row) else row for row in self._rows]
        shapes = map(_shape, self._rows if ragged else self._rows[:1])
        self.shape = (len(self._rows), *next((shape for shape in shapes if 0 not in shape), (0,)))
        if 0 in self.shape:
            raise ValueError(f"{self.place(0)} is empty. A case needs at least one number.")
        if not _are_clean_lists(self._rows, self.shape):
            self._rows = [self._clean(row, (index,)) for index, row in enumerate(self._rows)]

    def __len__(self) -> int:
        return self.shape[0]

    def row(self, index: int) -> Any:
        """One case, as a number or a list of its own. Whole numbers stay ints."""
        if self._array is not None:
            return self._array[index].tolist()
        return self._rows[index] if len(self.shape) == 1 else list(self._rows[index])

    def rows(self) -> list[Any]:
        return [self.row(index) for index in range(len(self))]

    def array(self) -> Any:
        """A C-contiguous array of float64, each case flattened into a row. Do not write to it."""
        source = self._rows if self._array is None else self._array
        return require("numpy", "fast").ascontiguousarray(source, float).reshape(len(self), -1)

    def distinct(self) -> list[Any]:
        """Each number that occurs, once."""
        if self._array is not None:
            return as_list(sys.modules["numpy"].unique(self._array))
        return list(dict.fromkeys(_flatten(self._rows, len(self.shape))))

    def find(self, number: Any) -> str:
        """The place where `number` first occurs."""
        rows = enumerate(flatten(row)[0] for row in self.rows())
        row, column = next((row, xs.index(number)) for row, xs in rows if number in xs)
        return self.place(row, column) if len(self.shape) == 2 else self.place(row)

    def place(self, row: int, *within: int) -> str:
        """A place in words: ``X, row 3, column 1``."""
        words = [self.name, f"row {row}", *(f"column {index}" for index in within)]
        if self.columns and within:
            words[2] += f" ({self.columns[within[0]]!r})"
        return f"{', '.join(words)} (counting from 0)"

    def _clean(self, item: Any, path: tuple[int, ...]) -> Any:
        """The slow way, number by number: it converts what it can, and finds the fault."""
        if len(path) < len(self.shape):
            needed = self.shape[len(path)]
            items = as_list(item) if is_sequence(item) else None
            if items is not None and self._may_be_ragged:
                self.ragged |= len(items) != needed
            elif items is None or len(items) != needed:
                found = f"is {item!r:.40}" if items is None else f"has {len(items)} numbers"
                raise ValueError(
                    f"{self.place(*path)} {found}, but the first has {needed} numbers. "
                    "All rows must be equally long."
                )
            return [self._clean(x, (*path, index)) for index, x in enumerate(items)]
        if is_number(number := plain(item)):
            number = int(number) if isinstance(number, Integral) else float(number)
            if fits_a_float(number):
                return number
        if isinstance(item, str):
            fault = "text. Convert numerals with float(), and encode categories as numbers"
        elif is_sequence(item):
            fault = "a list, where the first row has one number. All rows must be equally long"
        else:
            fault = "not a finite number. Fill it in, or leave that row out"
        raise ValueError(f"{self.place(*path)} is {item!r:.40}: {fault}.")


def cases(
    X: Any, y: Any, model: Any = None, ragged: bool = False, like: Table | None = None
) -> tuple[Table, Table]:
    """The inputs and the targets, checked. The columns of X come in the order that `model` learned.

    With `like`, these are validation cases, and the columns of y come in the order of that table.
    """
    of = "" if like is None else "validation "
    inputs = Table(X, f"{of}X", ragged, columns_of(model))
    targets = Table(y, f"{of}y", ragged, None if like is None else like.columns)
    if len(inputs) != len(targets):
        raise ValueError(
            f"{of}X has {len(inputs)} rows, but y has {len(targets)}. They must match."
        )
    labelled = hasattr(X, "iloc") and hasattr(y, "iloc")
    if labelled and not X.index.equals(y.index) and {*X.index} == {*y.index}:
        raise ValueError(
            f"{of}X and y have the same pandas index, but in different orders. To pair the rows by "
            "label, pass y.loc[X.index]; to pair them by position, y.to_numpy()."
        )
    return inputs, targets


def columns_of(model: Any) -> list[str] | None:
    return getattr(getattr(model, "__self__", model), "_fit_columns", None)


def column_order(given: Iterable[Any], wanted: list[str] | None, name: str) -> list[int]:
    """Where each of the `wanted` columns is. Those that are merely numbered go by position."""
    names, wanted = _names(given), _names(wanted or ())
    if wanted and wanted != names:
        places, counts = {column: index for index, column in enumerate(names)}, Counter(names)
        if all(counts[column] == 1 for column in wanted) and len({*wanted}) == len(wanted):
            return [places[column] for column in wanted]
        if not any(each == [*map(str, range(len(each)))] for each in (names, wanted)):
            raise ValueError(
                f"{name} has the columns {names!r:.200}, but the training had {wanted!r:.200}. "
                "Give each of those once, or pass .to_numpy() to go by position."
            )
    return [*range(len(names))]


def is_sequence(x: Any) -> bool:
    """Does it hold items in an order, as a list, an array or a generator does?"""
    unordered_or_text = isinstance(x, str | bytes | Mapping | Set)
    return hasattr(x, "__iter__") and not unordered_or_text and getattr(x, "ndim", 1) > 0


def _names(columns: Iterable[Any]) -> list[str]:
    return [normalize("NFC", str(column)) for column in columns]


def _dense(sparse: Any, name: str) -> Any:
    if prod(sparse.shape) > MOST_CELLS:
        raise ValueError(
            f"{name} is a sparse matrix of shape {sparse.shape}, too large to make dense. Keep "
            "fewer rows or columns, or give the positions of its entries to an nn.Embedding."
        )
    return sparse.toarray()


def _shape(case: Any) -> tuple[int, ...]:
    if not is_sequence(case):
        return ()
    items = as_list(case)
    return (len(items), *(_shape(items[0]) if items else ()))


def _flatten(rows: list[Any], depth: int) -> list[Any]:
    return rows if depth == 1 else _flatten(list(chain.from_iterable(rows)), depth - 1)


def _is_clean_array(x: Any) -> bool:
    numpy = sys.modules.get("numpy")
    if numpy is None or type(x) is not numpy.ndarray:  # a subclass may mask some numbers
        return False
    return x.dtype.kind in "biuf" and x.ndim > 0 and x.size > 0 and bool(numpy.isfinite(x).all())


def _are_clean_lists(items: list[Any], shape: tuple[int, ...]) -> bool:
    """The quick way: every loop here runs in C."""
    for size in shape[1:]:
        if not {*map(type, items)} <= {list, tuple} or {*map(len, items)} != {size}:
            return False
        items = _flatten(items, 2)
    try:
        return {*map(type, items)} <= {float, int, bool} and isfinite(sum(items))
    except OverflowError:  # an int too large for a float
        return False
