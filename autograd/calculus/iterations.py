"""Noticing that a slope is that of an unfinished iteration, and not that of its limit.

Bisection gives a staircase of tiny steps, and the slope of a step is not that of the stairs. Its
mark is comparisons that only just went their way. If the graph has those on both sides of the
point, real steps are taken across them, to see whether the function jumps onto another line.
"""

from __future__ import annotations

import math
from bisect import bisect
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import count, pairwise, repeat
from operator import and_, call, ne, or_, sub
from typing import Any, NamedTuple

from autograd import graph
from autograd.arithmetic import COMPARISONS
from autograd.calculus.evaluation import Evaluation, FlatFunction
from autograd.calculus.series import Series
from autograd.context import Scope, one_at_a_time, tie_listener
from autograd.engine import Value, topological_order
from autograd.errors import UndefinedDerivative
from autograd.operation import Number, Op, plain
from autograd.ops import total

# Steps, as shares of each input. A comparison is *near* if a step of NEAR would overturn it.
FINEST, FINE, NEAR, WIDE = 1e-10, 1e-4, 1e-2, 0.16
LADDERS = (FINE, 3e-4, 1e-3, 3e-3, NEAR), (NEAR, 0.025, 0.06, WIDE)
ALONE = 8  # up to this many inputs are also stepped one by one, so that the message names one
_NOT_REPRODUCED = (
    "The function may hold an unfinished iteration, but cannot be probed: called again, it gave "
    "another result. Draw its random numbers outside it and keep no state in it, or pass "
    "strict=False."
)

Test = tuple[Op, Value, Any]  # a comparison that the function made
Overturned = Callable[[float], list[Any]]  # for a step to one side, a truth for each of a group


def _margin(x: Any, y: Any) -> float:
    """A quick guess at the step that would overturn a comparison; 0 if there is no telling."""
    a, b = x.data, y.data if isinstance(y, Value) else y
    if type(a) is not float or type(b) is not float:
        return 0.0
    if b == 0:
        return abs(a) / size if (size := graph.size_of_terms(x)) else 0.0
    ratio = a / b  # far from 1, it may be a residual and its tolerance; at -1, two signs
    return abs(ratio - 1) if 0.02 < abs(ratio) < 50 and ratio != -1 and abs(b) > 0.02 else 0.0


def suspects(tests: list[Test], signs: Sequence[Value]) -> list[list[Test]]:
    """The groups of comparisons that are worth replaying.

    One is those that may be near, unless their margins are spread as evenly as in a network. The
    other is the last two, which may have ended a search in equal steps, as in ``while y > 0``.
    """
    if signs:
        tests = [(COMPARISONS["greater"], x, 0.0) for x in signs] + tests
    close, margins, groups = [], [], []
    for test in tests:
        if (margin := _margin(test[1], test[2])) < WIDE:
            close.append(test)
            margins.append(margin)
    if margins:
        margins.sort()
        bunched = (bisect(margins, x) - 1 > len(margins) * 2 * x / WIDE for x in (1e-3, 0.02))
        if margins[0] == 0 or any(bunched):
            groups.append(close)
    if len(tests) > 50 and tests[-1][0] is tests[-2][0]:
        groups.append(tests[-2:])
    return groups


class Trend(NamedTuple):
    """Moving the inputs by `direction` gave output number `row` this `slope`, in real steps."""

    direction: dict[int, float]
    row: int
    slope: float
    step: float


class _Endless(BaseException):
    """Stops a loop that ends on an equality, past any `except Exception` of the user's."""


class RealSteps:
    """Real steps from `run`, a call of `function` that made these `groups` of comparisons.

    Their `directions` are those of the inputs behind a group that has near ones on both sides.
    """

    def __init__(self, function: FlatFunction, run: Evaluation, groups: list[list[Test]]) -> None:
        self.function, self.run = function, run
        self.directions: list[dict[int, float]] = []
        tests = [test for group in groups for test in group]
        nodes, leaves = run.order([x for test in tests for x in test[1:] if isinstance(x, Value)])
        self.patience = 10_000 + 10 * (len(run.nodes) + len(tests) + len(nodes))  # comparisons
        if any(isinstance(x.data, Series) for x in run.inputs + leaves):
            return  # this is a call beside a tie, and the call at the tie itself was examined
        # Uneven shares, lest a ratio of two inputs stay as it is.
        point = [x.data for x in run.inputs]
        shares = [(1 - 0.31 * n % 0.5) * (abs(x) + (x == 0)) for n, x in enumerate(point)]
        sides = []
        for way in NEAR, -NEAR:
            moved = [x + way * share for x, share in zip(point, shares)]
            with one_at_a_time:
                graph.replay(nodes, run.inputs + leaves, moved + [x.data for x in leaves])
                sides.append([*map(_overturned, groups)])
            if all(x is False for group in sides[-1] for x in group(NEAR)):
                return
        for group, right, left in zip(groups, *sides):
            if not self.directions and _is_suspect(left, right):
                near = [test for test, a, b in zip(group, left(NEAR), right(NEAR)) if a or b]
                found = {n: plain(shares[n]) for n in _behind(run.inputs, near)}
                each = [{n: share} for n, share in found.items()]
                self.directions = each if len(each) <= ALONE else [found]

    def contradict(self, rows: Sequence[Sequence[Any]]) -> Trend | None:
        """A trend that belies the gradients in `rows`, if there is one."""
        for direction in self.directions:
            quotients = cache(partial(self._quotients, direction))
            for number, row in enumerate(rows):
                slope = sum(plain(row[index]) * share for index, share in direction.items())
                if step := self._telling_step(quotients, number, slope):
                    mean = (quotients(step)[number] + quotients(-step)[number]) / 2
                    return Trend(direction, number, mean, step)
        return None

    def _telling_step(self, quotients: Any, row: int, slope: float) -> float | None:
        """A step at which, as at the one before it, both sides agree on another slope."""

        def error(step: float) -> float:
            return float(quotients(step)[row] - slope)

        noise = 1e-13 * abs(plain(self.run.outputs[row].data))
        for steps in LADDERS:
            for earlier, step in pairwise(steps):
                least = 1e-3 * abs(slope) + noise / earlier
                if abs(error(earlier)) <= least or abs(error(-earlier)) <= least:
                    break  # one side confirms the slope, at this scale
                if step == LADDERS[0][1] and any(self._quotients({}, 1.0)):  # with no step at all
                    raise UndefinedDerivative(_NOT_REPRODUCED, undecided=True)
                if abs(error(earlier) + error(-earlier)) <= 2 * least:
                    break  # or both do together, on a curve
                mean = (error(step) + error(-step)) / 2
                errors = map(error, (earlier, -earlier, step, -step))
                if all(abs(e - mean) < 0.3 * abs(mean) for e in errors):
                    return step if _jumps(error, mean, step) else None
        return None

    def _quotients(self, direction: dict[int, float], step: float) -> list[float]:
        """The difference quotient of each output; NaN if the function fails there."""
        centre = [plain(output.data) for output in self.run.outputs]
        point = [plain(x.data) + step * direction.get(n, 0) for n, x in enumerate(self.run.inputs)]
        patience = count(self.patience, -1)

        def listen(*_: object) -> None:
            if next(patience) < 0:
                raise _Endless

        token = tie_listener.set(listen)
        try:
            with Scope(inputs := [*map(Value, point)]):
                moved = zip(self.function(inputs), centre, strict=True)
                return [(plain(output.data) - old) / step for output, old in moved]
        except (Exception, _Endless):
            return [math.nan] * len(centre)
        finally:
            tie_listener.reset(token)


def _is_suspect(left: Overturned, right: Overturned) -> bool:
    suspect = (_count(left(NEAR)) > 0) & (_count(right(NEAR)) > 0)
    if suspect is not False and len(left(NEAR)) > 2:
        suspect &= _stand_out(left, right)
    return suspect._rarely() if isinstance(suspect, Number) else bool(suspect)


def _stand_out(left: Overturned, right: Overturned) -> Any:
    """Are they too many to be chance? Kinks that lie about at random are no denser near a point."""
    found = _count([*map(and_, left(FINE), right(FINE))]) > 0  # a tolerance
    crowd = _count([*map(or_, left(WIDE), right(WIDE))])
    for step in FINE, NEAR:
        on_left, on_right = _count(left(step)), _count(right(step))
        dense = (on_left + on_right) * (WIDE / step) > 4 * crowd
        found |= (on_left > 0) & (on_right > 0) & dense
    return found


def _count(truths: list[Any]) -> Any:
    return sum(truths) if {*map(type, truths)} == {bool} else total(truths)  # those are traced


def _overturned(tests: Sequence[Test]) -> Overturned:
    """Which of them a step would overturn, given the marks of a replay with a step of NEAR."""
    forwards, xs, ys = [test[0].forward for test in tests], [], []
    new_xs, new_ys = [], []
    for _, x, y in tests:
        xs.append(x.data)
        ys.append(y.data if isinstance(y, Value) else y)
        new_xs.append(x._mark)
        new_ys.append(y._mark if isinstance(y, Value) else y)
    before = [*map(call, forwards, xs, ys)]

    @cache
    def by(step: float) -> list[Any]:
        if step == NEAR:
            return [*map(ne, before, map(call, forwards, new_xs, new_ys))]
        share, gaps = step / NEAR, zip(map(sub, xs, ys), map(sub, new_xs, new_ys))
        after = [gap + (new - gap) * share for gap, new in gaps]
        return [*map(ne, before, map(call, forwards, after, repeat(0.0)))]

    return by


def _behind(inputs: Sequence[Value], tests: Sequence[Test]) -> list[int]:
    """The places of the inputs that feed these comparisons."""
    mark = object()
    with one_at_a_time:
        for x in [x for test in tests for x in test[1:] if isinstance(x, Value)]:
            topological_order(x, mark)
        return [place for place, x in enumerate(inputs) if x._mark is mark]


def _jumps(error: Callable[[float], float], whole: float, step: float) -> bool:
    """Does the error get from 0 to `whole` by a jump? A kink, as of a dead zone, is honest."""
    low, high = FINEST, step
    while high > 1.02 * low:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if error(middle) / whole > 0.5 else (middle, high)
    return low == FINEST or (error(high) - error(low)) / whole > 0.1
