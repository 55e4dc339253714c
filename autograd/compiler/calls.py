"""`jit`: a variant for each form of what a function reads, and each path through its branches."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from autograd.compiler.codegen import boundary
from autograd.compiler.fallback import Eager, is_watched, place_of_call
from autograd.compiler.runtime import variants
from autograd.compiler.runtime.programs import Program
from autograd.compiler.runtime.slopes import Slopes
from autograd.compiler.runtime.variants import MISS
from autograd.compiler.trace.lines import Line
from autograd.compiler.trace.mirror import Mirror
from autograd.compiler.trace.outcome import Outcome
from autograd.compiler.trace.stand_ins import PickedAndWritten
from autograd.compiler.trace.tape import BadExample, CannotCompile, Tape, TooLarge
from autograd.operation import Function

MAX_VARIANTS = 64
MAX_LARGE_VARIANTS, LARGE = 32, 50_000  # operations
MAX_SCATTERED = 8  # new paths in a row, none met again, each unlike the last at several branches
LONGEST_WAIT = 1024  # eager calls, before a function that keeps failing is traced again

_TOO_MANY = "It has been compiled {} times, and still meets new cases. {}"
_BRANCHES = (
    "A branch or a subscript goes another way at each call. In place of table[t], write "
    "take(table, t); and in place of `if`, where()."
)
_FORMS = (
    "What it reads keeps changing in form. Give it numbers in place of text, floats in place of "
    "a mixture with ints, and lists of few lengths."
)
_NEVER_FINITE = (
    "Each call meets a number that is not finite, or a tie under strict grad. Use a large number "
    "in place of inf, or pass strict=False."
)


class Jit:
    """The variants of one function, and the choice between tracing another and running it."""

    def __init__(self, f: Function, transform: str = "jit") -> None:
        self.f, self.transform, self.eager = f, transform, Eager(f, transform)
        self.variants: list[tuple[Any, ...]] = []
        self.drawing: list[tuple[Any, Callable[..., Any]]] = []  # those with random numbers
        self.whole_numbers: dict[Any, Any] = {}
        self.picks = True  # may a call fetch an item of data by its own index?
        self.path: list[int] = []  # that of the latest trace
        self.failures = self.wait = 0  # traces in a row that came to nothing; calls until the next
        self.count = self.large = self.scattered = 0  # variants that were made
        self.calls_at_trace, self._had_run = 0, False

    def function(self) -> Function:
        return boundary.built_in(self.variants, self.miss)

    def plan(self, *args: Any, **keywords: Any) -> Program:
        """What the machine code does for these arguments. Print it."""
        return self._trace(Tape(rows=False), args, keywords)[1]

    def miss(self, args: Any, keywords: Any) -> Any:
        """A call that no variant took."""
        if is_watched():
            return self.f(*args, **keywords)
        if (result := self._again(args, keywords)) is not MISS:
            return result
        if self.wait:
            self.wait -= 1
            return self.eager(args, keywords)
        obstacle = None
        try:
            if (result := self._new_variant(args, keywords)) is not MISS:
                return result
        except BadExample:
            pass
        except Exception as error:
            if type(error) is TooLarge and self.transform in ("jit", "vmap"):
                raise
            obstacle = error
        # A path may be rare, such as one that prints. So try again, but ever less often.
        self.wait = min(2**self.failures // 4, LONGEST_WAIT)
        self.failures = min(self.failures + 1, LONGEST_WAIT)
        if self.wait > 8 and not self.has_run:
            obstacle = obstacle or CannotCompile(_NEVER_FINITE)
        result = self.eager(args, keywords)  # if this fails too, the fault is not the compiler's
        if obstacle:
            self.eager.warn(obstacle)
        return result

    @property
    def has_run(self) -> bool:
        """Has machine code taken any call?"""
        return self._had_run or self._calls() > 0

    def _calls(self) -> int:
        return sum(int(own[0][boundary.CALLS]) for own in self._all())

    def _all(self) -> list[tuple[Any, ...]]:
        return self.variants + [own for own, _ in self.drawing]

    def _again(self, args: Any, keywords: Any) -> Any:
        """By a variant that first needs some Python: to be promoted, or to draw."""
        calls = [call for _, call in self.drawing]
        for _, program, *_ in self._all():
            if program.cell[2] == 0:
                program.promote()
                calls.append(variants.caller(self.variants))
        for call in calls:
            if (result := call(*args, **keywords)) is not MISS:
                return result
        return MISS

    def _new_variant(self, args: Any, keywords: Any) -> Any:
        """Trace this call, and keep its variant if that can take it, or is the first."""
        if self._calls() > self.calls_at_trace:
            self.scattered = 0
        is_full = self.count >= MAX_VARIANTS or self.large >= MAX_LARGE_VARIANTS
        if is_full or self.scattered >= MAX_SCATTERED:
            self._drop_the_idle()
            raise self._too_many(args, keywords)
        mirror, program = self._trace(Tape(rows=False), args, keywords)
        own, path = variants.variant(mirror.script, mirror.script.rows, program), mirror.tape.path
        call = variants.drawing(mirror, own) if mirror.draws.calls else variants.caller([own])
        if (result := call(*args, **keywords)) is not MISS or not self.count:
            if mirror.draws.calls:
                self.drawing.insert(0, (own, call))
            else:
                self.variants.insert(0, own)
            self.count, self.large = self.count + 1, self.large + (len(mirror.tape) > LARGE)
        if result is not MISS:
            self.scattered += sum(map(operator.ne, path, self.path)) > 2
            self.failures, self.path, self.calls_at_trace = 0, path, self._calls()
        return result

    def _drop_the_idle(self) -> None:
        """Each call tries every variant, and that could come to cost more than to run eagerly."""
        self._had_run = self.has_run
        self.variants[:] = [own for own in self.variants if own[0][boundary.CALLS] > 1]
        self.drawing = [pair for pair in self.drawing if pair[0][0][boundary.CALLS] > 1]

    def _trace(self, tape: Tape, args: Any, keywords: Any) -> tuple[Mirror, Program]:
        mirror = Mirror(tape, "input", self.whole_numbers)
        mirror.picks = self.picks
        slopes = Slopes(self.eager.name, tape, mirror.script.inputs)
        try:
            with mirror.recording():
                own_args, own_keywords = mirror.arguments(args, keywords)
                Outcome(mirror, mirror.pinned(self.f)(*own_args, **own_keywords), slopes)
        except PickedAndWritten:
            self.picks = False
            return self._trace(type(tape)(rows=False), args, keywords)
        finally:
            self.eager.may_have_effects |= mirror.has_effects
            mirror.forget()
        return mirror, Program(tape, mirror.script.inputs, mirror.script.outputs)

    def _too_many(self, args: Any, keywords: Any) -> CannotCompile:
        """The error names the first branch at which this call parts from the latest variant."""
        place, parting = "", []
        if not self.eager.has_warned:
            self._trace(tape := _Watchful(rows=False), args, keywords)
            parting = [n for n, (a, b) in enumerate(zip(tape.path, self.path)) if a != b]
            place = next((x for n, x in tape.places[::-1] if parting and n <= parting[0]), "")
        error = CannotCompile(_TOO_MANY.format(self.count, _BRANCHES if parting else _FORMS))
        error.add_note(place)
        return error


class _Watchful(Tape):
    """A tape that notes the user's line at each branch."""

    def __init__(self, rows: bool) -> None:
        super().__init__(rows)
        self.places: list[tuple[int, str]] = []

    def branch(self, condition: Line, taken: bool, advice: str) -> None:
        self.places.append((len(self.path), place_of_call()))
        super().branch(condition, taken, advice)
