"""A tape: the operations of one run of Python on symbols."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat
from typing import Any

import numpy as np

from autograd.compiler.trace.lines import (
    CODES,
    ONE,
    BadExample,
    CannotCompile,
    Line,
    Lines,
    TooLarge,
    recording,
)
from autograd.compiler.trace.symbols import (
    EXACT,
    Symbol,
    line_of,
    lines_of,
    standard,
    symbol,
    too_great,
    too_short,
)
from autograd.compiler.trace.taking import take

__all__ = ["BadExample", "CannotCompile", "Line", "Tape", "TooLarge", "recording"]


class Tape(Lines):
    take = staticmethod(take)

    @contextmanager
    def record(self) -> Iterator[None]:
        token = recording.set(self)
        try:
            yield
            while self.promises:
                self.promises.pop()()
        except Exception:
            if self.refusal is None:
                raise
        finally:
            recording.reset(token)
            self.results.clear()  # they refer to this tape, which should need no collector
        if self.refusal:  # even if the traced code caught it
            raise self.refusal

    def symbol(self, source: str, example: Any) -> Symbol:
        """A new "input" or "shared" number, of the type of `example`."""
        if type(example) is float:
            return symbol(self, self.append(source), example)
        kind = standard(type(example))
        if kind is np.longdouble:
            self.refuse(too_short())
        if issubclass(kind, int | np.integer) and abs(int(example)) >= EXACT:
            self.refuse(too_great())
        return symbol(self, self.append(source), float(example), kind)

    def symbols(self, source: str, examples: Iterable[Any]) -> list[Symbol]:
        if {*map(type, examples := [*examples])} != {float}:
            return [self.symbol(source, example) for example in examples]
        lines = self.extend(np.tile([CODES[source], ONE, ONE, ONE], (len(examples), 1)))
        return [*map(symbol, repeat(self), lines, examples)]

    def line_of(self, x: Any) -> Line:
        """The line of a symbol, of a Value's data, or of a constant."""
        return line_of(self, x)

    def lines_of(self, xs: Iterable[Any]) -> list[Line]:
        return lines_of(self, xs)

    def frozen(self) -> Tape:
        """A copy that does not grow when this one is recorded on again."""
        tape = Tape(self.rows, self.forks)
        for name in "flat", "numbers", "inner", "optional":
            setattr(tape, name, getattr(self, name).copy())
        return tape

    def array(self) -> Any:
        """A row for each line: its code and its operands."""
        return np.frombuffer(bytes(self.flat), np.int32).reshape(-1, 4)

    def read(self, inputs: Sequence[Line], outputs: Sequence[Line]) -> Any:
        """For each of `inputs`, whether an operation, a guard or an output uses it."""
        used = np.zeros(len(self), bool)
        used[self.array()[:, 1:]] = used[[*outputs]] = True
        return used[[*inputs]]
