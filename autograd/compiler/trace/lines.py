"""The lines of a tape: one for each operation, with the guards on the branches that were taken.

A trace may have millions of lines, so a line is no object. It is four whole numbers in an array of
bytes: the code of its operation, and the lines of up to three operands.
"""

import struct
from collections import ChainMap
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from math import inf
from time import thread_time
from typing import Any, NoReturn

from autograd.arithmetic import COMPARISONS
from autograd.compiler.trace.blame import place_of_call
from autograd.operation import TABLE, Op

MAX_OPERATIONS = 8_000_000
TAKEN = range(65, 4097)  # rows; a subscript into fewer is a branch, and into more is too slow
LOOK_EVERY = 10_000  # operations, at the clock

Line = int
FORMAT = struct.Struct("4i")  # of 2**4 bytes
ONE, ZERO, MINUS_ZERO = range(3)  # every tape starts with these; ONE stands in for no operand
_PADDING = [(ONE,) * (3 - operands) for operands in range(4)]

BOTH = Op("both", lambda x, y: x and y, symbol="&", bounds=(0, 1))
EITHER = Op("either", lambda x, y: x or y, symbol="|", bounds=(0, 1))
CONDITIONS = COMPARISONS | {"both": BOTH, "either": EITHER}  # their results are 0 or 1
OPS = ChainMap(TABLE, CONDITIONS)
SOURCES = (
    "constant",
    "input",  # a number of one row, or an argument of a call
    "shared",  # a number that is the same for all rows, such as a weight
)
GUARDS = ("require", "forbid")  # the code's result is good only if the operand is true, or false


class _Codes(dict[str, int]):
    def __missing__(self, name: str) -> int:
        return self.setdefault(name, len(self))


CODES = _Codes({name: code for code, name in enumerate(SOURCES)})
_CONDITION_CODES = {CODES[name] for name in CONDITIONS}

recording: ContextVar[Any] = ContextVar("recording", default=None)


class CannotCompile(ValueError):
    """The code does something that has no counterpart in machine code."""


class OutOfTime(CannotCompile):
    """The trace has taken as long as it may for now."""


class BadExample(ArithmeticError):
    """This call is no ordinary one, so it cannot decide a branch or a proof. Another may."""


def refuse(reason: str | Exception) -> NoReturn:
    """End the trace, even if the traced code catches the error."""
    tape, error = recording.get(), CannotCompile(reason) if isinstance(reason, str) else reason
    if tape is not None:
        tape.refusal = tape.refusal or error
    raise error


def arity(op: str) -> int:
    """How many of a line's operands count. A dot has one, beside its factors."""
    if op in TABLE:
        return TABLE[op].arity or 1
    return 2 if op in CONDITIONS else int(op in GUARDS)


def too_large(limit: int) -> CannotCompile:
    return CannotCompile(
        f"This takes more than {limit:,} operations, which is too many to compile. Compile one "
        "step of its loop and call that."
    )


class Lines:
    """With `rows`, its code will run on many rows at once. Unless it `forks`, they must then all
    take the same path."""

    def __init__(self, rows: bool, forks: bool = False) -> None:
        self.rows, self.forks = rows, forks
        self.flat = bytearray()
        self.limit = min(LOOK_EVERY, MAX_OPERATIONS)  # past this line it takes stock
        self.deadline = inf  # by `thread_time`
        self.numbers: dict[Line, float] = {}  # those of the constants
        self.truths: dict[Line, float] = {}  # the examples of the conditions that give a bool
        self.known: dict[Any, Line] = {}  # so that the same work is done only once
        self.results: dict[Any, Any] = {}  # the same for symbols that are slow to make
        self.choices: dict[Any, Any] = {}  # what `max` and `min` chose each Value from
        self.path: list[float] = []  # which way each branch went
        self.earlier_path: list[float] = []  # that of another trace
        self.parting: tuple[str, str] | None = None  # where they first differ, and the advice
        self.inner: set[Line] = set()  # the steps inside a smooth operation that was spelled out
        self.optional: list[Line] = []  # the starts and ends of stretches that need not be run
        self.gradients: list[tuple[Line, Line]] = []  # shared numbers, and what each row adds
        self.whole_uses: set[Line] = set()  # the ints that floats could not stand in for
        self.promises: list[Callable[[], None]] = []  # checks for the end of the recording
        self.spoiled = False  # has the example failed?
        self.refusal: Exception | None = None
        self._varies: list[bool] = []
        for number in 1.0, 0.0, -0.0:
            self.constant(number)

    def __len__(self) -> int:
        return len(self.flat) >> 4

    def take_stock(self, coming: int = 0) -> None:
        if len(self) + coming > MAX_OPERATIONS:
            refuse(too_large(MAX_OPERATIONS))
        if thread_time() > self.deadline:
            refuse(OutOfTime())
        self.limit = min(len(self) + LOOK_EVERY, MAX_OPERATIONS)

    def append(self, op: str, a: Line = ONE, b: Line = ONE, c: Line = ONE) -> Line:
        if (line := len(self.flat) >> 4) > self.limit:
            self.take_stock()
        self.flat += FORMAT.pack(CODES[op], a, b, c)
        return line

    def extend(self, rows: Any) -> range:
        """Append many lines, from an array with a row for each."""
        if (first := len(self)) + len(rows) > self.limit:
            self.take_stock(len(rows))
        self.flat += rows.astype("i").tobytes()
        return range(first, len(self))

    def constant(self, number: float) -> Line:
        key = number or str(number)  # 0.0 and -0.0 are equal, but not the same
        if (line := self.known.get(key)) is None:
            line = self.known[key] = self.append("constant")
            self.numbers[line] = number
        return line

    def operation(self, op: str, operands: Sequence[Line]) -> Line:
        key = FORMAT.pack(CODES[op], *operands, *_PADDING[len(operands)])  # a tuple costs more
        if (line := self.known.get(key)) is None:
            if (line := len(self.flat) >> 4) > self.limit:
                self.take_stock()
            self.known[key] = line
            self.flat += key
        elif self.inner:
            self.inner.discard(line)
        return line

    def branch(self, condition: Line, taken: bool, advice: str, way: float | None = None) -> None:
        """Leave a guard that later calls go the way that the example did."""
        if self.rows and not self.forks and self.varies(condition):
            refuse(advice)
        if self.spoiled:
            refuse(BadExample())
        way, turn = taken if way is None else way, len(self.path)
        if not self.parting and self.earlier_path[turn : turn + 1] not in ([], [way]):
            self.parting = place_of_call(), advice
        self.path.append(way)
        self.operation("require" if taken else "forbid", (condition,))

    def is_condition(self, line: Line) -> bool:
        return FORMAT.unpack_from(self.flat, line << 4)[0] in _CONDITION_CODES

    def varies(self, line: Line) -> bool:
        """Does it depend on an input?"""
        known = self._varies
        for code, a, b, c in FORMAT.iter_unpack(self.flat[len(known) << 4 : line + 1 << 4]):
            is_source = code < len(SOURCES)
            known.append(code == CODES["input"] if is_source else known[a] or known[b] or known[c])
        return known[line]
