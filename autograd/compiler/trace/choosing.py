"""`max`, `min` and `argmax` of traced numbers, with no branch: one variant serves all calls."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd import ops
from autograd.compiler.trace.lines import recording
from autograd.compiler.trace.mixed import can_choose, chosen
from autograd.compiler.trace.symbols import Symbol, as_float
from autograd.compiler.trace.taking import take
from autograd.engine import Value, topological_order
from autograd.graph import operands
from autograd.operation import is_number, plain


def _without_a_branch(original: Callable[..., Any], beats: Callable[[Any, Any], Any]) -> Any:
    def extreme(*args: Any, key: Any = None, **options: Any) -> Any:
        items = [*args[0]] if len(args) == 1 else [*args]
        keys = items if key is None else [*map(key, items)]
        if len(items) < 2:
            return original(items, **options)
        if not _can_follow(items, keys):
            return items[original(range(len(items)), key=keys.__getitem__)]
        best, place = keys[0], 0.0
        for n, x in enumerate(keys[1:], 1):
            wins = beats(*[as_float(y) for y in (x, best)])
            best = _choose(wins, x, best)
            place = ops.where(wins, n, place) if key else 0.0
        return take(items, place) if key else best

    return extreme


def _can_follow(items: Sequence[Any], keys: Sequence[Any]) -> bool:
    """A Value from outside must come back as itself, since it may then be written."""
    if not all(map(is_number, keys)) or not any(isinstance(plain(x), Symbol) for x in keys):
        return False
    if any(isinstance(x, Value) and type(x) is not Value and x.is_leaf for x in items):
        return False
    return any(isinstance(x, Value) for x in keys) or can_choose(keys)


def _choose(wins: Any, x: Any, y: Any) -> Any:
    if not isinstance(wins, Symbol):
        return x if wins else y
    if not isinstance(number := ops.where(wins, x, y), Value):
        return chosen(number, (x, y), lambda rungs: ops.where(wins, *rungs))
    wins.tape.choices[id(number)] = number, wins, x, y
    return number


def expect_a_value(root: Value) -> None:
    """``max(0, w * x)`` is traced as a Value. Leave to Python the calls in which it is none."""
    choices = recording.get().choices
    if all(isinstance(x, Value) for _, _, *sides in choices.values() for x in sides):
        return
    in_doubt: dict[int, Any] = {}  # by the id of a node: is it a plain number this time?

    def is_plain(x: Any) -> Any:
        return in_doubt.get(id(x), False) if isinstance(x, Value) else True

    for node in topological_order(root)[0]:
        if id(node) in choices:
            _, wins, *sides = choices[id(node)]
            if any(doubt is not False for doubt in map(is_plain, sides)):
                in_doubt[id(node)] = ops.where(wins, *map(is_plain, sides))
        elif (parts := operands(node)) and all(id(x) in in_doubt for x in parts):
            in_doubt[id(node)] = ops.minimum(1.0, *map(is_plain, parts))
    if id(root) in in_doubt:
        in_doubt[id(root)]._rarely()


largest, smallest = _without_a_branch(max, operator.gt), _without_a_branch(min, operator.lt)


def place_of_extreme(original: Callable[..., Any]) -> Callable[..., Any]:
    """NumPy's `argmax` or `argmin`."""
    extreme = largest if original is np.argmax else smallest

    def place(a: Any, *args: Any, **options: Any) -> Any:
        if args or options:
            return original(a, *args, **options)
        numbers = [*map(plain, np.array(a, object).flat)]
        return extreme(range(len(numbers)), key=numbers.__getitem__)

    return place
