"""How long `jit` may spend on a function: a little at first, and then what it has earned."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import inf
from time import thread_time

from autograd.compiler.runtime.variants import Variant
from autograd.compiler.trace.lines import OutOfTime
from autograd.compiler.trace.tape import Tape

GRACE = 1.2  # seconds; to load LLVM takes a few tenths more
SHARE = 0.1  # of the time that `f` itself takes
HOPE, LOAN = 30, 3.0  # a path that has come again will come so often more; in seconds at most
TRACING = 0.7  # the part of a new variant's cost that can be cut short


class Budget:
    """Unless it `binds`, there is always time."""

    def __init__(self, binds: bool) -> None:
        self.binds, self.left = binds, GRACE if binds else inf
        self._most = 0.0  # that a trace has needed

    def earn(self, eager_seconds: float) -> None:
        self.left += SHARE * eager_seconds

    @contextmanager
    def spending(self, tape: Tape, variants: Sequence[Variant]) -> Iterator[None]:
        """Raises `OutOfTime`, at once or when `tape` has used up all that there is."""
        saved = sum(variant.calls * max(0, variant.saving) for variant in variants)
        if (left := TRACING * (self.left + saved + min(HOPE * saved, LOAN))) < self._most:
            raise OutOfTime
        began = thread_time()
        tape.deadline = began + left + self._most * bool(saved)
        try:
            yield
        except OutOfTime:
            self._most = 2 * (thread_time() - began)
            raise
        finally:
            spent, tape.deadline = thread_time() - began, inf
            self.left -= spent
            self._most = max(self._most, spent)
