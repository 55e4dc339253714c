"""A tape: the operations of one run of Python on symbols."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat
from typing import Any

import numpy as np

from autograd.compiler.trace import dtypes, symbols, taking, wholes
from autograd.compiler.trace.kinds import EXACT, TOO_GREAT, TOO_SHORT, standard
from autograd.compiler.trace.lines import CODES, ONE, Line, Lines, recording, refuse
from autograd.compiler.trace.symbols import Symbol, symbol

MOST_PINNED = 3


class Tape(Lines):
    # A symbol reaches these through its tape, since they are built on symbols.
    take, by_ufunc = staticmethod(taking.take), staticmethod(dtypes.by_ufunc)
    whole = wholes.Whole
    line_of, lines_of = symbols.line_of, symbols.lines_of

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
            # These lead to symbols, and so back here: a cycle that the collector would not see.
            for kept in self.results, self.choices, self.promises:
                kept.clear()
            refusal, self.refusal = self.refusal, None
        if refusal:  # even if the traced code caught it
            raise refusal

    def symbol(self, source: str, example: Any) -> Symbol:
        """A new "input" or "shared" number, of the type of `example`."""
        if type(example) is float:
            return symbol(self, self.append(source), example)
        kind = standard(type(example))
        if kind is np.longdouble:
            refuse(TOO_SHORT)
        if issubclass(kind, int | np.integer) and abs(int(example)) >= EXACT:
            refuse(TOO_GREAT)
        return symbol(self, self.append(source), float(example), kind)

    def symbols(self, source: str, examples: Iterable[Any]) -> list[Symbol]:
        if (kinds := {*map(type, examples := [*examples])}) not in ({float}, {np.float64}):
            return [self.symbol(source, example) for example in examples]
        lines = self.extend(np.tile([CODES[source], ONE, ONE, ONE], (len(examples), 1)))
        return [*map(symbol, repeat(self), lines, map(float, examples), repeat(*kinds))]

    def pin_unused_truths(self, outputs: Sequence[Line]) -> None:
        """``(x > 1) is True`` leaves no trace but an unused truth, and may agree with Python at
        the point of the proof. Among many truths, some will not."""
        lines = np.array([*self.truths], np.intp)
        unused = lines[~self.read(lines, outputs) & ~self.are_optional()[lines]].tolist()
        for line in unused if len(unused) <= MOST_PINNED else ():
            self.branch(line, bool(self.truths[line]), "Take out the test that is not used.")

    def are_optional(self) -> Any:
        """For each line, whether it need run only if its result is used."""
        starts, ends = (np.bincount(self.optional[n::2], minlength=len(self) + 1) for n in (0, 1))
        return (starts - ends).cumsum()[:-1] > 0

    def array(self) -> Any:
        """A row for each line: its code and its operands."""
        return np.frombuffer(bytes(self.flat), np.int32).reshape(-1, 4)

    def read(self, inputs: Any, outputs: Sequence[Line]) -> Any:
        """For each of `inputs`, whether an operation, a guard or an output uses it."""
        used = np.zeros(len(self), bool)
        used[self.array()[:, 1:]] = used[[*outputs]] = True
        return used[[*inputs]]
