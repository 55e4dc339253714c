"""Noticing that a slope is that of an unfinished iteration, and not that of its limit.

Bisection gives a staircase of tiny steps, and the slope of a step is not that of the stairs. Its
mark is comparisons that only just went their way. If the graph has those on both sides of the
point, real steps are taken across them, to see whether the function jumps onto another line.
"""

from __future__ import annotations

import math
from bisect import bisect
from collections.abc import Callable, Sequence
from functools import cache, partial, reduce
from itertools import count, pairwise
from operator import or_
from typing import Any, NamedTuple

from autograd import graph
from autograd.arithmetic import COMPARISONS
from autograd.calculus.evaluation import Evaluation, FlatFunction
from autograd.calculus.series import Series
from autograd.context import Scope, tie_listener
from autograd.engine import Value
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
Pairs = list[tuple[Any, Any]]  # the two numbers of each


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
    """Real steps from `run`, a call of `function` that made these `groups` of comparisons."""

    def __init__(self, function: FlatFunction, run: Evaluation, groups: list[list[Test]]) -> None:
        self.function, self.run = function, run
        self.patience = 10_000 + 10 * len(run.nodes)  # comparisons, in a real step
        self.directions: list[dict[int, float]] = []
        for tests in groups:
            if not self.directions:
                self._find_directions(tests)

    def _find_directions(self, tests: Sequence[Test]) -> None:
        """Those of the inputs behind the near comparisons, if there are such on both sides."""
        nodes, leaves = self.run.order(x for t in tests for x in t[1:] if isinstance(x, Value))
        self.patience += 10 * (len(tests) + len(nodes))
        if any(isinstance(x.data, Series) for x in self.run.inputs + leaves):
            return  # this is a call beside a tie, and the call at the tie itself was examined
        # Uneven shares, lest a ratio of two inputs stay as it is.
        point = [x.data for x in self.run.inputs]
        shares = [(1 - 0.31 * n % 0.5) * (abs(x) + (x == 0)) for n, x in enumerate(point)]
        before = _compared(tests, {})
        sides = []
        for way in NEAR, -NEAR:
            moved = {x: x.data + way * share for x, share in zip(self.run.inputs, shares)}
            after = _compared(tests, graph.replay(nodes, moved))
            sides.append(cache(partial(_overturned, tests, before, after)))
            if all(x is False for x in sides[-1](NEAR)):
                return
        right, left = sides
        suspect = reduce(or_, left(NEAR)) & reduce(or_, right(NEAR))
        if len(tests) > 2:
            suspect &= _stand_out(left, right)
        if suspect._rarely() if isinstance(suspect, Number) else suspect:
            near = [test for test, a, b in zip(tests, left(NEAR), right(NEAR)) if a or b]
            behind = _ancestors(self.run, near)
            found = {n: plain(shares[n]) for n, x in enumerate(self.run.inputs) if x in behind}
            each = [{n: share} for n, share in found.items()]
            self.directions = each if len(each) <= ALONE else [found]

    def contradict(self, rows: Sequence[Sequence[Any]]) -> Trend | None:
        """A trend that belies the gradients in `rows`, if there is one."""
        if self.directions and any(self._quotients({}, 1.0)):  # a step of no length
            raise UndefinedDerivative(_NOT_REPRODUCED, undecided=True)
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


def _stand_out(left: Callable[[float], Any], right: Callable[[float], Any]) -> Any:
    """Are they too many to be chance? Kinks that lie about at random are no denser near a point."""
    found = total([a & b for a, b in zip(left(FINE), right(FINE))]) > 0  # a tolerance
    crowd = total([a | b for a, b in zip(left(WIDE), right(WIDE))])
    for step in FINE, NEAR:
        on_left, on_right = total(left(step)), total(right(step))
        dense = (on_left + on_right) * (WIDE / step) > 4 * crowd
        found |= (on_left > 0) & (on_right > 0) & dense
    return found


def _overturned(tests: Sequence[Test], before: Pairs, after: Pairs, step: float) -> list[Any]:
    """Which of them `step` would overturn, given what they compare before and after one of NEAR."""
    if step != NEAR:
        gaps = [(a - b, x - y) for (a, b), (x, y) in zip(before, after)]
        after = [(gap + (new - gap) * (step / NEAR), 0.0) for gap, new in gaps]
    return [op.forward(*a) != op.forward(*b) for (op, _, _), a, b in zip(tests, before, after)]


def _compared(tests: Sequence[Test], numbers: dict[Value, Any]) -> Pairs:
    return [
        (numbers.get(x, x.data), numbers.get(y, y.data) if isinstance(y, Value) else y)
        for _, x, y in tests
    ]


def _ancestors(run: Evaluation, tests: Sequence[Test]) -> set[Value]:
    compared = [x for test in tests for x in test[1:] if isinstance(x, Value)]
    return {*compared, *(x for node in run.order(compared)[0] for x in graph.operands(node))}


def _jumps(error: Callable[[float], float], whole: float, step: float) -> bool:
    """Does the error get from 0 to `whole` by a jump? A kink, as of a dead zone, is honest."""
    low, high = FINEST, step
    while high > 1.02 * low:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if error(middle) / whole > 0.5 else (middle, high)
    return low == FINEST or (error(high) - error(low)) / whole > 0.1
