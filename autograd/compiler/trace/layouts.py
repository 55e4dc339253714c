"""Where Python and NumPy keep the parts of their objects, in words from the start of each.

Machine code reads and writes there. So nothing is compiled unless all of it was checked here.
"""

import ctypes
import struct
import sys
import sysconfig
from types import CellType
from typing import Any

import numpy as np

REFERENCES, TYPE = 0, 1
DATA, DIMENSIONS, SHAPE, STRIDES, BASE, DTYPE, FLAGS = range(2, 9)  # of an array
CONTENT = SIZE = 2  # of a float or a cell; of a list, a tuple or a dict
LIST_ITEMS, TUPLE_ITEMS = 3, tuple.__basicsize__ // 8

# Not all can be seen from Python: when a float may be overwritten, say. That goes by the version.
NEWEST_PYTHON, NEWEST_NUMPY = (3, 15), 2


def peek(address: int, word: int = 0, size: Any = ctypes.c_int64) -> int:
    return size.from_address(address + 8 * word).value  # type: ignore[no-any-return]


def are_as_expected() -> bool:
    build = sys.implementation.name, sys.byteorder, object.__basicsize__
    if build != ("cpython", "little", 16) or sysconfig.get_config_var("Py_GIL_DISABLED"):
        return False
    if sys.version_info[:2] > NEWEST_PYTHON or int(np.__version__.split(".")[0]) > NEWEST_NUMPY:
        return False
    number, array = float("0.3"), np.zeros((3, 5))[1:]
    items, (bits,) = [number], struct.unpack("q", struct.pack("d", number))
    words = [
        (number, {TYPE: id(float), CONTENT: bits}),
        (np.float64(number), {CONTENT: bits}),
        (CellType(number), {CONTENT: id(number)}),
        ((number,), {SIZE: 1, TUPLE_ITEMS: id(number)}),
        ({1: 2}, {SIZE: 1}),
        (items, {SIZE: 1}),
        (array, {DATA: array.ctypes.data, BASE: id(array.base), DTYPE: id(array.dtype)}),
    ]
    return (  # a pointer is followed only once the words around it were right
        all(peek(id(x), word) == wanted for x, parts in words for word, wanted in parts.items())
        and peek(id(number), REFERENCES, ctypes.c_int32) == sys.getrefcount(items[0]) - 1
        and peek(id(array), DIMENSIONS, ctypes.c_int32) == array.ndim
        and peek(id(array), FLAGS, ctypes.c_int32) == array.flags.num
        and [peek(peek(id(array), word), 1) for word in (SHAPE, STRIDES)] == [5, 8]
        and peek(peek(id(items), LIST_ITEMS)) == id(number)
    )


HOLD = are_as_expected()


def word_of(sample: Any, name: str, marker: Any = None) -> int:
    """Where objects like `sample` keep that attribute. It is set to a marker, to be looked for."""
    object.__setattr__(sample, name, marker := marker or object())
    words = range(type(sample).__basicsize__ // 8)
    return [peek(id(sample), word) for word in words].index(id(marker)) if HOLD else 0
