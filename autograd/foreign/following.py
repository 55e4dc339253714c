"""Calling a function on Values, with substitutes in place of whatever needs bare floats."""

import sys
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

from autograd.context import current_scope
from autograd.errors import CannotFollow
from autograd.foreign.afterwards import compare_with_floats, tidy
from autograd.foreign.attempt import Attempt, TracedAttempt
from autograd.foreign.reach import Reach
from autograd.foreign.state import State, undo
from autograd.operation import Function
from autograd.structure import flatten
from autograd.transformed import Transformed

MOST_ATTEMPTS, MOST_REMEMBERED = 40, 512
_HAS_EFFECTS = (
    "Starting the function again would mend this, but it changes something outside itself, such as "
    "a file or an iterator. Move that out of it; or call it again, since each call gets further."
)
_REPEATS_OUTPUT = (
    "The function is started again to follow a call, so what it printed before this line "
    "is repeated. Later calls run it once."
)
_remembered: dict[Any, Reach] = {}


def follow(
    f: Function,
    given: Sequence[Any],
    keywords: dict[str, Any],
    arguments: Callable[[], list[Any]],
) -> Any:
    """``f(*arguments(), **keywords)``, where `arguments` makes those `given` anew, with Values.

    What `f` can reach is looked up before its first call, so as a rule it runs once. If it runs
    into something more, it is started again, provided that its effects can be undone.
    """
    if (scope := current_scope.get()) and scope.is_traced:
        result = (traced := TracedAttempt(given)).run(f, arguments(), keywords)
        if traced.miss:
            raise traced.miss
        return result
    key, before = _identity(f), None
    for x in (*given, *keywords.values()) if keywords else given:
        if callable(x):
            key = key, _identity(x)
    reach = _remembered.get(key)
    if reach is None or ((reach.links or reach.only_for) and not reach.holds_for(f)):
        if len(_remembered) >= MOST_REMEMBERED:
            _remembered.clear()
        before = (reach := Reach([f, *given, *keywords.values()])).hand_over()
        _remembered[key] = reach
    attempt = Attempt(reach, given)
    if before or reach.has_effects:
        attempt.floated = {}
    result = attempt.run(f, arguments(), keywords)
    if attempt.miss or attempt.floated is not None:
        result = _see_through(attempt, before, result, f, keywords, arguments)
    if reach.can_tell and not (reach.has_effects or reach.may_change or attempt.outer):
        compare_with_floats(f, given, keywords, arguments, result)
    return result


def _see_through(
    attempt: Attempt,
    before: State | None,
    result: Any,
    f: Function,
    keywords: Any,
    arguments: Function,
) -> Any:
    """Note the attempt's effects, if the state `before` it is known; after a miss, start again."""
    reach, given = attempt.reach, attempt.given
    roots = [f, *given, *keywords.values()]
    unchecked = None if before else attempt.miss  # only the next attempt can show if it had effects
    for _ in range(MOST_ATTEMPTS):
        if not (before or attempt.miss or attempt.floated or reach.needs_methods):
            return result
        now = Reach(roots, only_own=not attempt.miss, most_items=len(attempt.floated or ()))
        state = now.hand_over()
        changes = before.changes(state) if before else []
        reach.has_effects |= bool(changes)
        if attempt.miss and not _learn(reach, now, attempt):
            raise attempt.miss
        if unchecked and reach.has_effects:
            undo(changes)
            raise CannotFollow(f"{unchecked}\n{_HAS_EFFECTS}")
        if attempt.miss is None:
            if reach.has_effects and not attempt.outer:
                leaves, rebuild = flatten(result)  # the result may be one of the things to tidy
                result = rebuild(leaves)
                tidy(state, attempt.floated or {})
            return result
        if now.writes_files or (changes and not undo(changes)):
            raise CannotFollow(f"{attempt.miss}\n{_HAS_EFFECTS}")
        if now.prints:
            place = str(attempt.miss).splitlines()[-1]
            warnings.warn(f"{_REPEATS_OUTPUT}\n{place}", RuntimeWarning, stacklevel=2)
        before, attempt = before or state, Attempt(reach, given)
        attempt.floated = {}
        result = attempt.run(f, arguments(), keywords)
    raise CannotFollow(f"{attempt.miss}\nIt was started {MOST_ATTEMPTS} times.")


def _identity(f: Any, depth: int = 3) -> Any:
    """What decides the code that `f` runs. A lambda that is made afresh keeps its identity."""
    kind = type(f)
    if kind is FunctionType:
        identity: tuple[Any, ...] = id(f.__code__), id(f.__globals__)  # the Reach keeps the code
        for cell in (depth and f.__closure__) or ():
            try:
                if callable(inner := cell.cell_contents) or type(inner) is ModuleType:
                    identity += (_identity(inner, depth - 1),)
            except ValueError:  # not yet assigned
                continue
        return identity
    if kind is MethodType:
        return _identity(f.__func__, depth), type(f.__self__)
    if kind is partial:
        return tuple([_identity(x, depth) for x in (f.func, *f.args) if callable(x)])
    if kind is Transformed:
        return kind, _identity(f.recipe[1][0], depth)
    if kind is BuiltinFunctionType or kind.__module__ == "numpy":
        return kind, getattr(f, "__name__", None)
    return f if kind is type or kind is ModuleType else kind


def _learn(reach: Reach, now: Reach, attempt: Attempt) -> bool:
    """Add what the miss shows, by the mildest means first. Tell whether there was anything."""
    for bold in False, True:
        now.add(attempt.frames, bold)
        now.needs_methods |= bold and "numpy" in sys.modules
        if reach.absorb(now):
            return True
    return False
