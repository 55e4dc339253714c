"""How long `jit` may spend on a function: a little at first, and then what it has earned."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import inf
from time import thread_time

from autograd.compiler.runtime.variants import Variant
from autograd.compiler.trace.lines import OutOfTime
from autograd.compiler.trace.tape import Tape

GRACE = 1.5  # seconds
SHARE = 0.15  # of the time that `f` itself takes
TRACING = 0.7  # the part of a new variant's cost that can be cut short
COLD = 1e-3  # seconds; so much of a first call may not be there in later ones


class Budget:
    """Unless it `binds`, there is always time."""

    def __init__(self, binds: bool) -> None:
        self.binds, self.left = binds, GRACE if binds else inf
        self._needed = 0.0  # for the next trace, going by the last

    def earn(self, eager_seconds: float) -> None:
        self.left += SHARE * eager_seconds

    @contextmanager
    def spending(self, tape: Tape, variants: Sequence[Variant]) -> Iterator[None]:
        """Raises `OutOfTime`, at once or when `tape` has used up all that there is."""
        left = self.left + sum(x.calls * max(0, saving(x)) for x in variants)
        if left < self._needed:
            raise OutOfTime
        began, factor = thread_time(), 2  # the next may be larger
        tape.deadline = began + TRACING * left
        try:
            yield
        except OutOfTime:
            factor = 4
            raise
        finally:
            spent, tape.deadline = thread_time() - began, inf
            self.left, self._needed = self.left - spent, factor * spent


def saving(variant: Variant) -> float:
    """The least that a call of it saves, in seconds."""
    return variant.eager_seconds - COLD - variant.seconds
