"""A script: how one compiled call reads Python's objects, checks them, and writes them.

It is a table, which one routine of machine code follows (in boundary/). Each row finds an
object at a *place*, and applies an *action* to it. Objects wait in numbered *registers*.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

from autograd.compiler.trace import layouts
from autograd.compiler.trace.lines import CannotCompile, Line

Register = int
Place = tuple[int, Register, int]  # how to look, in which object, and where
Row = tuple[int, int, Register, int, int, int]  # the action, the place, x and y

# Registers that every script has: no object, the registers themselves, and what was passed.
NOTHING, REGISTERS, ARGS, KEYWORDS = range(4)

FIELD = 0  # a word of the object: a slot, or an item of a tuple
ITEM = 1  # of a list
ENTRY = 2  # of a dict; the key is in a register
ATTRIBUTES = 3  # an instance's dict
NOWHERE = FIELD, REGISTERS, NOTHING


class Action(IntEnum):
    """Each takes up to two numbers, x and y. Until RUN has passed, any may miss."""

    SAME = 0  # it is the object in register x
    OTHER = 1  # it is not
    EQUAL = 2  # it has that object's type, and equals it
    LENGTH = 3  # it has y items
    LAYOUT = 4  # an array's flags, shape and strides are as the array x lists them
    KEEP = 5  # put it in register y
    BIND = 6  # the same, if its type is x
    FLOAT = 7  # a float of the type x is input y
    NUMBER = 8  # so is any other number
    GRAD = 9  # so is a float, or the int 0
    FLOATS = 10  # the x floats at this place are the inputs from y on
    DISTINCT = 11  # the registers that the array x lists hold different objects
    LEAF = 12  # a leaf goes in register x; its data and its grad are the inputs from y on
    MANY = 13  # the array x lists y rows; the key says which kind of the `COMMON` ones they all are
    RUN = 14  # run the program
    NEW_FLOAT = 15  # register y gets output x, as the type at this place
    NEW_ARRAY = 16  # the same for the outputs from x on, in the shape at this place
    NEW_LIST = 17  # register y gets one of x items, which the next rows put
    NEW_TUPLE = 18
    CALL = 19  # register y gets its result for the tuple x
    PUT = 20  # store the object x here
    PUT_FLOAT = 21  # store output x here, as an object
    PUT_DOUBLE = 22  # or as an array's element
    RETURN = 23


# A large state is nearly all rows of these actions and ways to look. Each has a loop of its own.
COMMON = [(Action.LEAF, ITEM), (Action.SAME, ITEM), (Action.FLOAT, ITEM)]
COMMON += [(Action.PUT_FLOAT, FIELD), (Action.PUT, FIELD), (Action.PUT_FLOAT, ITEM)]


def held(register: Register) -> Place:
    return FIELD, REGISTERS, register


class Script:
    """`inputs` and `outputs` are the lines of the tape that its numbers go to and come from."""

    def __init__(self) -> None:
        if not layouts.HOLD:
            raise CannotCompile(
                "This Python or NumPy may keep its objects in an unknown way. Use an earlier one, "
                "with the global lock, or upgrade chalkgrad."
            )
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

    def tuple_of(self, items: Sequence[Register]) -> Register:
        made = self.fill(Action.NEW_TUPLE, x=len(items))
        for word, item in enumerate(items, layouts.TUPLE_ITEMS):
            self.add(Action.PUT, (FIELD, made, word), item)
        return made

    def calling(self, function: Any, *arguments: Register) -> Row:
        """`function` must be written in C, call no Python, and keep Python's lock."""
        return Action.CALL, *held(self.constant(function)), self.tuple_of(arguments), self.new()

    def call(self, function: Any, *arguments: Register) -> Register:
        self.rows.extend(row := self.calling(function, *arguments))
        return row[-1]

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
