"""A tape: the operations of one run of Python on symbols."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from threading import RLock
from typing import Any

import numpy as np

from autograd.compiler.trace.lines import (
    BadExample,
    CannotCompile,
    Line,
    Lines,
    TooLarge,
    recording,
)
from autograd.compiler.trace.symbols import EXACT, Symbol, line_of, standard, symbol, too_great
from autograd.compiler.trace.taking import take
from autograd.engine import Value

__all__ = ["BadExample", "CannotCompile", "Line", "Tape", "TooLarge", "recording"]

_one_tape_at_a_time = RLock()  # two traces could lend symbols to the same leaves


class Tape(Lines):
    take = staticmethod(take)

    def __init__(self, rows: bool, forks: bool = False) -> None:
        super().__init__(rows, forks)
        self._loans: list[tuple[list[Any], list[Any], list[Symbol]]] = []  # leaves, data, symbols

    @contextmanager
    def record(self) -> Iterator[None]:
        with _one_tape_at_a_time:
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
                for loan in self._loans:
                    for leaf, data, lent in zip(*loan):
                        if leaf.data is lent:
                            leaf.data = data
                self._loans = []
        if self.refusal:  # even if the traced code caught it
            raise self.refusal

    def symbol(self, source: str, example: Any) -> Symbol:
        """A new "input" or "shared" number, of the type of `example`."""
        if type(example) is float:
            return symbol(self, self.append(source), example)
        kind = standard(type(example))
        if not issubclass(kind, float) and abs(int(example)) >= EXACT:
            self.refuse(too_great())
        return symbol(self, self.append(source), float(example), kind)

    def symbols(self, source: str, examples: Iterable[Any]) -> list[Symbol]:
        return [self.symbol(source, example) for example in examples]

    def lend(self, leaves: list[Any], source: str) -> dict[Value, Line]:
        """Make the data of each leaf a new symbol, until the recording ends."""
        data = [leaf.data for leaf in leaves]
        symbols = self.symbols(source, map(float, data))
        self._loans.append((leaves, data, symbols))
        for leaf, lent in zip(leaves, symbols):
            leaf.data = lent
        return dict(zip(leaves, self.lines_of(symbols)))

    def line_of(self, x: Any) -> Line:
        """The line of a symbol, of a Value's data, or of a constant."""
        return line_of(self, x)

    def lines_of(self, xs: Iterable[Any]) -> list[Line]:
        return [x.line if type(x) is Symbol and x.tape is self else line_of(self, x) for x in xs]

    def frozen(self) -> Tape:
        """A copy that does not grow when this one is recorded on again."""
        tape = Tape(self.rows, self.forks)
        for name in "flat", "numbers", "inner", "optional":
            setattr(tape, name, getattr(self, name).copy())
        return tape

    def array(self) -> Any:
        """A row for each line: its code and its operands."""
        return np.frombuffer(bytes(self.flat), np.int32).reshape(-1, 4)

    def read(self, inputs: Sequence[Line], outputs: Sequence[Line]) -> list[bool]:
        """For each of `inputs`, whether an operation, a guard or an output uses it."""
        used = np.zeros(len(self), bool)
        used[self.array()[:, 1:]] = used[[*outputs]] = True
        return used[[*inputs]].tolist()  # type: ignore[no-any-return]
