"""A variant: one trace of a function, ready to be called, or to foretell what a call would do."""

from collections.abc import Callable
from threading import Lock
from time import perf_counter
from typing import Any

import numpy as np

from autograd.compiler.boundary.python import CALLS, FUEL
from autograd.compiler.runtime import routines
from autograd.compiler.runtime.programs import Program
from autograd.compiler.runtime.routines import MISS, table_of
from autograd.compiler.trace.mirror import Mirror
from autograd.compiler.trace.outcome import Outcome

COLD = 1e-3  # seconds; so much of a first call of `f` may not be there in later ones


class Variant:
    """``seconds`` is the least time that it has taken, and ``eager_seconds`` that of `f`."""

    def __init__(self, mirror: Mirror, outcome: Outcome, program: Program) -> None:
        script, self.draws, self.program = mirror.script, mirror.draws, program
        start, self._sheet, self.outputs = table_of(script.rows), outcome.sheet, script.outputs
        self.routine, rehearsal = (
            routines.routine(script, np.concatenate([start, table_of(ending)]), program)
            for ending in (outcome.stores, outcome.notes)
        )
        self._run, self._rehearse = routines.caller(self.routine), routines.caller(rehearsal)
        if self.draws.calls:
            self._may_fit, _ = routines.checker(script, script.rows[: self.draws.first_row])
        self._lock, self.trials = Lock(), 0
        self.seconds = self.eager_seconds = np.inf

    @property
    def calls(self) -> int:
        return int(self.routine[0][CALLS])

    @property
    def saving(self) -> float:
        """The least that a call of it saves, in seconds."""
        return self.eager_seconds - COLD - self.seconds

    @property
    def is_due(self) -> bool:
        """Has it taken all the calls that `allow` let it?"""
        return bool(self.routine[0][FUEL] == 0)

    def allow(self, calls: float) -> None:
        self.routine[0][FUEL] = calls

    def settle(self) -> None:
        """Its trials are over. Let it run until its program is due to be promoted."""
        self.trials, self._rehearse = 0, lambda *args, **keywords: MISS
        self.allow(self.program.patience)

    def promote(self) -> None:
        """Go on with LLVM's code."""
        self.allow(-1)
        if self.program.patience >= 0:
            routines.attach(self.routine, self.program.promoted())

    def call_drawing(self, args: Any, keywords: Any) -> Any:
        """The call of one that draws random numbers. If it misses, they are taken back."""
        if self._may_fit(*args, **keywords) is MISS:
            return MISS
        with self._lock:
            undo = self._draw()
            if (result := self._run(*args, **keywords)) is MISS:
                undo()
        return result

    def foretell(self, args: Any, keywords: Any) -> Any:
        """The result, what would be written, and the generators' states; or `MISS`."""
        with self._lock:
            began = perf_counter()
            undo = self._draw() if self.draws.calls else list
            try:
                result = self._rehearse(*args, **keywords)
                self.seconds = min(self.seconds, perf_counter() - began)
                return result if result is MISS else (result, [*self._sheet], self.draws.states())
            finally:
                undo()
                self._sheet[:] = [None] * len(self._sheet)

    def _draw(self) -> Callable[[], Any]:
        undo = self.draws.undoing()
        self.draws.draw()
        return undo
