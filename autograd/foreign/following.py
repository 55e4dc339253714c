"""Calling a function on Values, with substitutes in place of whatever needs bare floats."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

from autograd.engine import Value
from autograd.errors import CannotFollow
from autograd.foreign.attempt import Attempt
from autograd.foreign.passing import hash_as_number
from autograd.foreign.reach import Reach
from autograd.foreign.substitutes import number_array, substitute
from autograd.operation import Function
from autograd.ufuncs import is_of_objects

MOST_ATTEMPTS, MOST_REMEMBERED = 40, 512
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
    key, state = _identity(f), None
    for x in (*given, *keywords.values()) if keywords else given:
        if callable(x):
            key = key, _identity(x)
    if (reach := _remembered.get(key)) is None or not _holds(reach, f):
        reach = _look(key, [f, *given, *keywords.values()])
        state = reach.state
        reach.forget()
    unchecked = None
    for _ in range(MOST_ATTEMPTS):
        attempt, args = Attempt(reach, given), arguments()
        if reach.needs_methods:
            args = [number_array(x) if is_of_objects(x) else x for x in args]
        if reach.replaces_roots:
            options = {name: substitute(x, False) for name, x in keywords.items()}
            result = attempt.run(
                substitute(f, False), [substitute(x, False) for x in args], options
            )
        else:
            result = attempt.run(f, args, keywords)
        if attempt.miss is None and unchecked is None:
            return result
        now = Reach([f, *given, *keywords.values()])
        later = {**now.state}
        if attempt.miss and not _learn(reach, now, attempt):
            raise attempt.miss
        if state and any(later.get(address, old) != old for address, old in state.items()):
            raise _with_effects(attempt.miss or unchecked)
        if attempt.miss is None:
            return result
        # Unless the state before the call is known, only the next call can show an effect.
        unchecked, state = unchecked or (attempt.miss if state is None else None), later
    raise attempt.miss  # type: ignore[misc]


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
    return (
        f
        if kind is type or kind is ModuleType
        else (kind, getattr(f, "__name__", None) if _is_named(kind) else None)
    )


def _is_named(kind: type) -> bool:
    return kind is BuiltinFunctionType or kind.__module__ == "numpy"


def _holds(reach: Reach, f: Function) -> bool:
    for namespace, name, function in reach.links:
        if namespace.get(name) is not function:
            return False
    return reach.only_for is None or reach.only_for is f


def _look(key: Any, roots: list[Any]) -> Reach:
    if len(_remembered) >= MOST_REMEMBERED:
        _remembered.clear()
    reach = _remembered[key] = Reach(roots)
    _heed_keys(reach)
    return reach


def _heed_keys(reach: Reach) -> None:
    if reach.keys and Value.__hash__ is not hash_as_number:  # slower, so not until it is needed
        Value.__hash__ = hash_as_number  # type: ignore[assignment,method-assign]


def _learn(reach: Reach, now: Reach, attempt: Attempt) -> bool:
    """Add what the miss shows, by the mildest means first. Tell whether there was anything."""
    for bold in False, True:
        now.add(attempt.frames, bold)
        now.needs_methods |= bold and "numpy" in sys.modules
        if reach.absorb(now):
            _heed_keys(reach)
            return True
    return False


def _with_effects(miss: Any) -> CannotFollow:
    return CannotFollow(
        f"{miss}\nThat could be mended by starting the function again, but it changes something "
        "outside itself, such as a list, a counter or a random generator."
    )
