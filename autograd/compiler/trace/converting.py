"""What a symbol gives where Python wants another type: a symbol, a branch, or a refusal."""

import math
import operator
from typing import Any

import numpy as np

from autograd import ops
from autograd.compiler.trace.kinds import BOOLEANS, TOO_SHORT, is_short
from autograd.compiler.trace.lines import Line, recording, refuse
from autograd.operation import Number

_BRANCH = "In place of `if`, `and` and `or`, write where(condition, a, b), & and |."
_INDEX = (
    "In place of table[t], write take(table, t). If this is a count, loop outside the function."
)


class Converting(Number):
    """A part of `Symbol`, which is the result of ``line`` on ``tape``, and ``number`` this time."""

    __slots__ = ()
    tape: Any
    line: Line
    number: float
    kind: type

    def __bool__(self) -> bool:
        self.tape.branch((self._real() != 0).line, self.number != 0, _BRANCH)
        return self.number != 0

    def pin(self, advice: str = _INDEX) -> Any:
        """Its example. This is a branch too: the code is good for that one number only."""
        if self.tape is recording.get():  # and not in the words of an error, afterwards
            self.tape.branch((self._real() == self.number).line, True, advice, self.number)
        return self.kind(self.number)

    def as_kind(self, kind: type) -> Any:
        """What ``kind(x)`` gives, but still a symbol."""
        if kind in BOOLEANS:
            return (self._real() != 0)._like(kind)
        if issubclass(kind, int | np.integer):
            whole = self.__trunc__()
            return whole._like(kind).within(whole.bound)
        if is_short(kind) and kind is not self.kind:
            refuse(TOO_SHORT)
        return self._like(kind)

    def item(self) -> Any:
        """As NumPy's numbers have it."""
        return self.as_kind(type(self.kind(0).item()))

    def _rounded(self, step: Any) -> Any:
        return step(self)._like(int).within(math.inf)

    def __floor__(self) -> Any:
        return self._rounded(ops.floor)

    def __ceil__(self) -> Any:
        return self._rounded(ops.ceil)

    def __trunc__(self) -> Any:
        return self._rounded(ops.trunc)

    def __round__(self, digits: Any = None) -> Any:
        if digits is None:
            return self._rounded(ops.rint)
        if not issubclass(self.kind, float) or digits not in range(16):
            return round(self._leave("is rounded to too many digits. Round it outside"), digits)
        scaled = self * 10.0**digits
        # Python rounds the exact number. Only near a half could that go another way.
        (abs(scaled % 1 - 0.5) <= abs(scaled) * 1e-15)._rarely()
        return (ops.rint(scaled) / 10.0**digits).as_kind(self.kind)

    def __int__(self) -> int:
        return operator.index(self.__trunc__())

    def _leave(self, what: str) -> Any:
        """Its example, for a use that no tape can follow."""
        if self.tape is recording.get():
            refuse(f"A traced float {what}.")
        return self.kind(self.number)

    def __float__(self) -> float:
        return float(self._leave("goes to code that needs a bare float. Do that outside"))

    def __hash__(self) -> int:
        return hash(self._leave("is a key in a dict, a set or a cache. Make the key an int"))

    def __format__(self, spec: str) -> str:
        return format(self._leave("is turned into text. Return it, and format that"), spec)

    def __repr__(self) -> str:
        return format(self)
