"""A script: how one compiled call reads Python's objects, checks them, and writes them.

It is a table, which one routine of machine code follows (codegen/boundary.py). Each row finds an
object at a *place*, and applies an *action* to it. Objects wait in numbered *registers*.
"""

from __future__ import annotations

import ctypes
import struct
import sys
from enum import IntEnum
from types import CellType
from typing import Any

import numpy as np

from autograd.compiler.trace.lines import CannotCompile, Line
from autograd.engine import Value

Register = int
Place = tuple[int, Register, int]  # how to look, in which object, and where
Row = tuple[int, int, Register, int, int, int]  # the action, the place, x and y

# Registers that every script has: no object, the registers themselves, and what was passed.
NOTHING, REGISTERS, ARGS, KEYWORDS = range(4)

FIELD = 0  # a word of the object: a slot, or an item of a tuple
ITEM = 1  # of a list
ENTRY = 2  # of a dict; the key is in a register
ATTRIBUTES = 3  # an instance's dict, which may be at this word
PICKED = 4  # the item of a list whose index is this input
BYTES = 5  # no object, but the address this many bytes on
NOWHERE = FIELD, REGISTERS, NOTHING

INDEXING = "add", "subtract", "multiply", "remainder", "floor_divide"  # what INDEX can do

# Places in an object, in words, as the C interfaces of Python and NumPy have them.
TYPE = object.__basicsize__ // 8 - 1
DATA, DIMENSIONS, SHAPE, STRIDES, BASE, DTYPE, FLAGS = range(TYPE + 1, TYPE + 8)
CONTENT = SIZE = TYPE + 1  # of a float or a cell; of a list, a tuple or a dict
LIST_ITEMS, TUPLE_ITEMS = TYPE + 2, tuple.__basicsize__ // 8


def _layouts_hold() -> bool:
    """They do in the usual builds of CPython, but not in one that has no global lock."""
    if (sys.implementation.name, sys.byteorder, TYPE) != ("cpython", "little", 1):
        return False
    number, array = 0.5, np.zeros((3, 5))
    items, peek = [number], ctypes.c_int64.from_address
    expected = [
        (number, CONTENT, struct.unpack("q", struct.pack("d", number))[0]),
        (CellType(number), CONTENT, id(number)),
        ((number,), TUPLE_ITEMS, id(number)),
        ({1: 2}, SIZE, 1),
        (items, SIZE, 1),
        (array, DATA, array.ctypes.data),
        (array, DTYPE, id(array.dtype)),
    ]
    if any(peek(id(x) + 8 * word).value != wanted for x, word, wanted in expected):
        return False
    return peek(peek(id(items) + 8 * LIST_ITEMS).value).value == id(number)


LAYOUTS_HOLD = _layouts_hold()


class Action(IntEnum):
    """Each takes up to two numbers, x and y. Before RUN they only read, and any may miss."""

    SAME = 0  # it is the object in register x
    OTHER = 1  # it is not
    EQUAL = 2  # it has that object's type, and equals it
    LENGTH = 3  # it has y items
    KEYS = 4  # its keys are those of the tuple x, in order
    LAYOUT = 5  # an array's flags, shape and strides are as the array x lists them
    KEEP = 6  # put it in register y
    BIND = 7  # the same, if its type is x
    FLOAT = 8  # a float of the type x is input y
    NUMBER = 9  # so is any other number
    EITHER = 10  # so is a float or an int
    FLOATS = 11  # the x floats at this place are the inputs from y on
    SCALAR = 12  # the number at this address, whose dtype is x, is input y
    ROW = 13  # register y gets the address of a row of this array: that which input x picks
    INDEX = 14  # input y is worked out from two others, as the array x says
    DISTINCT = 15  # the first y registers that the array x lists differ from all that it lists
    UNSET = 16  # this context variable holds None
    LACKS = 17  # there is no dict here, or one without the key x
    LEAF = 18  # a leaf goes in register x; its data and its grad are the inputs from y on
    MANY = 19  # the array x lists y rows; the key says which kind of the `COMMON` ones they all are
    RUN = 20  # run the program
    NEW_FLOAT = 21  # register y gets output x, as the type at this place
    NEW_INT = 22
    NEW_ARRAY = 23  # the same for the outputs from x on, in the shape at this place
    NEW_LIST = 24  # register y gets one of x items, which the next rows put
    NEW_TUPLE = 25
    CALL = 26  # register y gets its result for the tuple x
    PUT = 27  # store the object x here
    PUT_FLOAT = 28  # store output x here, as an object
    PUT_DOUBLE = 29  # or as an array's element
    RETURN = 30


# A large state is nearly all rows of these actions and ways to look. Each has a loop of its own.
COMMON = [(Action.LEAF, ITEM), (Action.SAME, ITEM), (Action.FLOAT, ITEM), (Action.LACKS, FIELD)]
COMMON += [(Action.PUT_FLOAT, FIELD), (Action.PUT, FIELD), (Action.PUT_FLOAT, ITEM)]


def held(register: Register) -> Place:
    return FIELD, REGISTERS, register


def word_of(slot: Any) -> int:
    """Where instances keep the slot that this descriptor reads."""
    member = ctypes.c_int64.from_address(id(slot) + 8 * (TYPE + 4)).value
    return ctypes.c_int64.from_address(member + 16).value // 8


def word_holding(holder: Any, x: Any) -> int:
    """The same for a part that has no such descriptor: where `holder` keeps `x`."""
    words = (ctypes.c_int64 * (type(holder).__basicsize__ // 8)).from_address(id(holder))
    return [*words].index(id(x))


def word_of_field(name: str) -> int:
    """The same for a field of a Value, in either form of the engine."""
    setattr(sample := Value(0.0), name, marker := Value(0.0))
    return word_holding(sample, marker)


DATA_WORD, GRAD_WORD, RULE_WORD = map(word_of_field, ("data", "grad", "_rule"))


class Script:
    """`inputs` and `outputs` are the lines of the tape that its numbers go to and come from."""

    def __init__(self) -> None:
        if not LAYOUTS_HOLD:
            raise CannotCompile("This build of Python keeps its objects in an unknown way.")
        self.rows: list[int] = []  # each `Row` in turn
        self.size = KEYWORDS + 1
        self.constants: dict[Register, Any] = {}
        self.inputs: list[Line] = []
        self.outputs: list[Line] = []
        self._registers: dict[int, Register] = {}

    def add(self, action: Action, place: Place = NOWHERE, x: int = 0, y: int = 0) -> None:
        self.rows += action, *place, x, y

    def add_items(self, action: Action, holder: Register, first: int, xs: Any, ys: Any) -> None:
        """A row for each item of the list in `holder` from `first` on, with an x and a y each."""
        rows = [int(action), ITEM, holder, 0, 0, 0] * len(xs)
        rows[3::6], rows[4::6], rows[5::6] = range(first, first + len(xs)), xs, ys
        self.rows += rows

    def fill(self, action: Action, place: Place = NOWHERE, x: int = 0) -> Register:
        """A new register, and the row that fills it."""
        self.rows += action, *place, x, (register := self.new())
        return register

    def new(self) -> Register:
        self.size += 1
        return self.size - 1

    def constant(self, x: Any) -> Register:
        if (register := self._registers.get(id(x))) is None:
            register = self._registers[id(x)] = self.new()
            self.constants[register] = x
        return register

    def read(self, action: Action, place: Place, x: int, line: Line) -> None:
        self.rows += action, *place, x, len(self.inputs)
        self.inputs.append(line)

    def output(self, *lines: Line) -> int:
        self.outputs += lines
        return len(self.outputs) - len(lines)
