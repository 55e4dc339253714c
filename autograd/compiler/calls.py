"""`jit`: a variant for each form of what a function reads, and each path through its branches."""

import operator
import warnings
from time import perf_counter
from typing import Any

import numpy as np

from autograd.compiler.boundary.entry import built_in
from autograd.compiler.boundary.python import ASKS, REST
from autograd.compiler.budget import Budget
from autograd.compiler.proof import Disproved, Proof
from autograd.compiler.runtime.programs import Program
from autograd.compiler.runtime.routines import MISS
from autograd.compiler.runtime.slopes import Compiled
from autograd.compiler.runtime.variants import Variant
from autograd.compiler.trace import blame
from autograd.compiler.trace.lines import BadExample, CannotCompile, OutOfTime
from autograd.compiler.trace.listing import listing
from autograd.compiler.trace.mirror import Mirror
from autograd.compiler.trace.outcome import Outcome
from autograd.compiler.trace.tape import Tape
from autograd.context import current_scope
from autograd.operation import Function

MAX_VARIANTS = 64
MAX_LARGE_VARIANTS, LARGE = 32, 50_000  # operations
MAX_SCATTERED = 8  # new paths in a row, none met again, each unlike the last at several branches
LONGEST_REST = 1024  # eager calls, before a function that keeps failing is traced again
PATIENCE = 20  # eager calls and no other, before it warns that it lacks the time to compile
# A variant that may be no quicker than `f` is timed against it, once it has run for a while.
TRIALS, SECONDS_TO_TRIAL, MOST_SLOWER = 3, 0.02, 1.15

_WAYS = "This goes another way at each call. "
_FORMS = (
    "What it reads keeps changing in form. Pass numbers in place of text, floats in place of "
    "a mixture with ints, and lists of few lengths."
)
_NEVER_FINITE = (
    "Each call meets a number that is not finite, or a tie under strict grad. Use a large number "
    "in place of inf, or pass strict=False to grad."
)
_NO_TIME = (
    "To trace it would take longer than its calls have so far. If it works on large arrays, take "
    "jit off. If it will be called often, jit(f, strict=True) compiles it at once."
)
_SLOWER = "Compiled, it is no quicker. Call the function as it is, or compile one that does more."


def is_watched() -> bool:
    """Is a trace or a derivative under way? It must see each operation, so nothing may compile."""
    return current_scope.get() is not None


def warn(name: str, error: Exception, f: Any = None, strict: bool = False) -> None:
    """Say that `error` keeps the function from being compiled."""
    place, reason = getattr(error, "place", "") or blame.place_of_error(error, f), str(error)
    if not isinstance(error, CannotCompile):
        reason = f"That cannot be traced ({error!r}). Do it outside the function."
    reason = f"{place}. {reason}" if place else reason
    if strict:
        raise CannotCompile(f"{name} is not compiled. {reason}") from None
    warnings.warn(f"{name} runs eagerly. {reason}", RuntimeWarning, blame.levels_to_user())


class Jit:
    """The variants of one function, and the choice between tracing another and running it."""

    def __init__(self, f: Function, transform: str = "jit", strict: bool = False) -> None:
        is_ours = transform in ("fit", "predict")  # those go by no clock, so that seeds repeat
        name = "" if is_ours else getattr(f, "__name__", type(f).__name__)
        self.f, self.name, self.strict = f, f"{transform}({name})", strict
        self.budget = Budget(binds=not (strict or is_ours))
        self.variants: list[Variant] = []
        self.routines: list[Any] = []  # those of the variants that the boundary can call by itself
        self.rest = np.zeros(2, np.int64)
        self.whole_numbers: dict[Any, Any] = {}
        self.path: list[float] = []  # that of the latest variant
        self.parting = "", ""  # where a trace last left that path, and the advice for it
        self.last_word: Exception | None = None  # why nothing more is traced
        self.has_warned = False
        self.count = self.large = self.scattered = 0  # variants that were made
        self.failures = 0  # traces in a row that came to nothing
        self.hits = self.misses = 0  # calls of variants up to the latest miss; eager calls

    def function(self) -> Function:
        return built_in(self.routines, self.miss, self.f, self.rest)

    def plan(self, *args: Any, **keywords: Any) -> str:
        """The operations and the guards of the variant for these arguments."""
        return listing(tape := Tape(rows=False), self._trace(tape, args, keywords)[0].outputs)

    def miss(self, args: Any, keywords: Any) -> Any:
        """A call that no routine took."""
        if is_watched():
            return self.f(*args, **keywords)
        self.rest[ASKS] = len(self.routines) < len(self.variants)
        for variant in [*self.variants]:
            if variant.draws.calls and (result := variant.call_drawing(args, keywords)) is not MISS:
                return result
            if variant.is_due and not variant.trials:
                variant.promote()
                return self.function()(*args, **keywords)
            if variant.is_due and variant.foretell(args, keywords) is not MISS:
                return self._trial(variant, args, keywords)
        if self.rest[REST] > 0:
            self.rest[REST] -= 1
            return self.f(*args, **keywords)
        return self._new_case(args, keywords)

    def _new_case(self, args: Any, keywords: Any) -> Any:
        if (hits := sum(variant.calls for variant in self.variants)) > self.hits:
            self.scattered = 0
        self.hits, tape = hits, Tape(rows=False)
        is_full = self.count >= MAX_VARIANTS or self.large >= MAX_LARGE_VARIANTS
        if not self.last_word and (is_full or self.scattered >= MAX_SCATTERED):
            self.last_word = self._no_repeats(_FORMS)
        if (obstacle := self.last_word) is None:
            try:
                with self.budget.spending(tape, self.variants):
                    variant, writes, reached = self._trace(tape, args, keywords)
                    if (foretold := variant.foretell(args, keywords)) is MISS:
                        raise BadExample
                    (proof := Proof(reached)).expect(writes, foretold[1])
            except Exception as error:
                obstacle = error
            else:
                return self._prove(variant, proof, foretold, tape, args, keywords)
            finally:
                self.parting = tape.parting or self.parting
        return self._fall_back(obstacle, args, keywords)

    def _trace(self, tape: Tape, args: Any, keywords: Any) -> tuple[Variant, Any, list[Any]]:
        """A variant, what it writes to, and all that it reaches."""
        mirror, tape.earlier_path = Mirror(tape, "input", self.whole_numbers), self.path
        with mirror.recording():
            own_args, own_keywords = mirror.arguments(args, keywords)
            result = mirror.pinned(self.f)(*own_args, **own_keywords)
            outcome, reached = Outcome(mirror, result, Compiled(self.name)), mirror.reached()
        program = Program(tape, mirror.script.inputs, mirror.script.outputs)
        return Variant(mirror, outcome, program), outcome.writes, reached

    def _prove(
        self, variant: Variant, proof: Proof, foretold: Any, tape: Tape, args: Any, keywords: Any
    ) -> Any:
        """Give the result of `f` itself, and keep the variant if that is what it foretold."""
        try:
            result, variant.eager_seconds = self._timed(args, keywords)
        except Exception:
            self.distrust(Disproved("error"))
            raise
        try:
            proof.check((foretold[0], foretold[2]), (result, variant.draws.states()))
        except BadExample:
            self._back_off()
        except Exception as error:
            self.distrust(error)
            self.warn(error)
        else:
            self._keep(variant, tape)
        return result

    def _keep(self, variant: Variant, tape: Tape) -> None:
        if self.budget.binds and variant.saving < variant.seconds:
            variant.trials, patience = TRIALS, variant.program.patience
            calls = SECONDS_TO_TRIAL / variant.seconds
            variant.allow(min(calls, np.inf if patience < 0 else patience))
        else:
            variant.settle()
        self._hold([variant, *self.variants])
        self.count, self.large = self.count + 1, self.large + (len(tape) > LARGE)
        self.scattered += sum(map(operator.ne, tape.path, self.path)) > 2
        self.failures, self.path = 0, tape.path

    def _hold(self, variants: list[Variant]) -> None:
        self.variants = variants
        self.routines[:] = [variant.routine for variant in variants if not variant.draws.calls]
        self.rest[ASKS] = len(self.routines) < len(variants)

    def distrust(self, error: Exception) -> None:
        """To try again would be to look for a point at which the fault does not show."""
        self.last_word = error.with_traceback(None)
        self._hold([])

    def _trial(self, variant: Variant, args: Any, keywords: Any) -> Any:
        result, seconds = self._timed(args, keywords)
        variant.eager_seconds = min(variant.eager_seconds, seconds)
        variant.trials -= 1
        if variant.trials <= 0 and variant.seconds > MOST_SLOWER * variant.eager_seconds:
            self.last_word = CannotCompile(_SLOWER)
            self._hold([other for other in self.variants if other is not variant])
        elif variant.trials <= 0:
            variant.settle()
        return result

    def _fall_back(self, obstacle: Exception, args: Any, keywords: Any) -> Any:
        if type(obstacle) is not OutOfTime:
            self._back_off()
        result, seconds = self._timed(args, keywords)  # an error here is not the compiler's fault
        self.misses += 1 + int(self.rest[REST])
        if self.last_word or self.misses > LONGEST_REST:  # each miss tries every variant first
            share = self.misses / seconds * self.budget.binds
            self._hold([x for x in self.variants if x.calls > share * x.seconds])
        if type(obstacle) is OutOfTime:
            self.rest[REST] = 1e-4 / seconds  # so that to ask again costs a quick `f` little
            if (self.misses >= PATIENCE and not self.hits) or not self.count:
                self.warn(self._no_repeats(_NO_TIME))
        elif type(obstacle) is not BadExample:
            self.warn(obstacle)
        elif self.failures > 6 and not self.count:
            self.warn(CannotCompile(_NEVER_FINITE))
        return result

    def _back_off(self) -> None:
        """A path may be rare, such as one that prints. So try again, but ever less often."""
        self.rest[REST] = min(2**self.failures // 4, LONGEST_REST)
        self.failures = min(self.failures + 1, LONGEST_REST)

    def _timed(self, args: Any, keywords: Any) -> tuple[Any, float]:
        began = perf_counter()
        result = self.f(*args, **keywords)
        self.budget.earn(seconds := perf_counter() - began + 1e-9)
        return result, seconds

    def _no_repeats(self, otherwise: str) -> Exception:
        """The error names the first branch at which a trace parted from the one before."""
        place, advice = self.parting
        error = CannotCompile(_WAYS + advice if advice else otherwise)
        vars(error)["place"] = place
        return error

    def warn(self, error: Exception) -> None:
        if self.strict:
            self.rest[REST] = 0
        if not self.has_warned:
            self.has_warned = not self.strict
            warn(self.name, error, self.f, self.strict)
