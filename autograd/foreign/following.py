"""Calling a function on Values, with substitutes in place of whatever needs bare floats."""

import sys
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from math import isnan
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

from autograd.context import current_scope
from autograd.errors import CannotFollow
from autograd.foreign.attempt import Attempt, TracedAttempt
from autograd.foreign.reach import Reach
from autograd.foreign.substitutes import number_array, substitute
from autograd.operation import Function
from autograd.transformed import Transformed

MOST_ATTEMPTS, MOST_REMEMBERED = 40, 512
_HAS_EFFECTS = (
    "Starting the function again would mend this, but it changes something outside itself, such as "
    "a list, a counter or a random generator. A further call needs no second start."
)
_REPEATS_OUTPUT = (
    "The function is started again to follow a call, so what it printed or wrote before this line "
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
    into something more, it is started again, provided that it is seen to have changed nothing.
    """
    if getattr(current_scope.get(), "is_traced", False):
        result = _call(traced := TracedAttempt(given), f, given, keywords, arguments())
        if traced.miss:
            raise traced.miss
        return result
    key, state = _identity(f), None
    for x in (*given, *keywords.values()) if keywords else given:
        if callable(x):
            key = key, _identity(x)
    if (reach := _remembered.get(key)) is None or not _holds(reach, f):
        if len(_remembered) >= MOST_REMEMBERED:
            _remembered.clear()
        state = (reach := Reach([f, *given, *keywords.values()])).hand_over()
        _remembered[key] = reach
    unchecked = None
    for _ in range(MOST_ATTEMPTS):
        result = _call(attempt := Attempt(reach, given), f, given, keywords, arguments())
        if attempt.miss is None and unchecked is None:
            return result
        now = Reach([f, *given, *keywords.values()])
        later = {**now.state}
        if attempt.miss and not _learn(reach, now, attempt):
            raise attempt.miss
        if state and any(later.get(address, old) != old for address, old in state.items()):
            raise CannotFollow(f"{attempt.miss or unchecked}\n{_HAS_EFFECTS}")
        if attempt.miss is None:
            return result
        if now.writes:
            place = str(attempt.miss).splitlines()[-1]
            warnings.warn(f"{_REPEATS_OUTPUT}\n{place}", RuntimeWarning, stacklevel=2)
        # Unless the state before the call is known, only the next attempt can show an effect.
        unchecked, state = unchecked or (attempt.miss if state is None else None), later
    raise attempt.miss  # type: ignore[misc]


def _call(attempt: Attempt, f: Any, given: Sequence[Any], keywords: Any, args: list[Any]) -> Any:
    reach = attempt.reach
    if reach.needs_methods or (reach.loses_nan and any(map(_has_nan, given))):
        args = [number_array(x) if _is_array(x, "O") else x for x in args]
    if reach.replaces_roots:
        f, *args = (substitute(x, False) for x in (f, *args))
        keywords = {name: substitute(x, False) for name, x in keywords.items()}
    return attempt.run(f, args, keywords)


def _is_array(x: Any, kind: str) -> bool:
    return type(x) is getattr(sys.modules.get("numpy"), "ndarray", None) and x.dtype.kind == kind


def _has_nan(x: Any) -> bool:
    return _is_array(x, "f") and x.size > 0 and isnan(x.flat[x.argmax()])  # which finds a NaN first


def _identity(f: Any, depth: int = 3) -> Any:
    """What decides the code that `f` runs. A lambda that is made afresh keeps its identity."""
    kind = type(f)
    if kind is FunctionType:
        identity: tuple[Any, ...] = f.__code__, id(f.__globals__)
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


def _holds(reach: Reach, f: Function) -> bool:
    for namespace, name, function in reach.links:
        if namespace.get(name) is not function:
            return False
    return reach.only_for is None or reach.only_for is f


def _learn(reach: Reach, now: Reach, attempt: Attempt) -> bool:
    """Add what the miss shows, by the mildest means first. Tell whether there was anything."""
    for bold in False, True:
        now.add(attempt.frames, bold)
        now.needs_methods |= bold and "numpy" in sys.modules
        if reach.absorb(now):
            return True
    return False
