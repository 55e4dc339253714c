"""Arithmetic on all the numbers that honest rounding could have left on a sheet of paper.

One interval would not do. 0.0029 may be carried as it is, or as 0.003 or 0.002, but not as 0.0024.
So a spread is a few intervals.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import pairwise, product
from typing import NamedTuple

Spread = tuple[tuple[float, float], ...]

MOST_INTERVALS = 8
NOISE = 1e-9  # of floating point, relative


def exactly(x: float) -> Spread:
    return ((x, x),)


def union(intervals: Iterable[tuple[float, float]], most: int = MOST_INTERVALS) -> Spread:
    """Past `most` intervals the narrowest gaps are closed, which only ever admits more."""
    apart: list[tuple[float, float]] = []
    for low, high in sorted(intervals):
        if apart and low <= apart[-1][1]:
            apart[-1] = (apart[-1][0], max(high, apart[-1][1]))
        else:
            apart.append((low, high))
    if len(apart) <= most:
        return tuple(apart)
    widest = sorted(range(1, len(apart)), key=lambda i: apart[i - 1][1] - apart[i][0])
    cuts = [0, *sorted(widest[: most - 1]), len(apart)]
    return tuple((apart[start][0], apart[end - 1][1]) for start, end in pairwise(cuts))


def apply(function: Callable[..., float], *spreads: Spread) -> Spread:
    """The function's results. Intervals are narrow, so their ends, and 0, stand for them."""
    if len(spreads) > 4:
        return _between_extremes(function, spreads) if all(spreads) else ()
    if len(spreads) > 2:
        spreads = tuple(union(spread, 3) for spread in spreads)
    samples = [[{low, high, min(max(0.0, low), high)} for low, high in s] for s in spreads]
    results = []
    for box in product(*samples):
        found = []
        for numbers in product(*box):
            try:
                if math.isfinite(result := function(*numbers)):
                    found.append(result)
            except (ValueError, ArithmeticError):
                continue  # no one carried on from there
        if found:
            results.append((min(found), max(found)))
    return union(results)


def _between_extremes(function: Callable[..., float], spreads: Sequence[Spread]) -> Spread:
    """Many operands have too many corners to try. But the result moves one way with each."""
    lows, highs = [spread[0][0] for spread in spreads], [spread[-1][1] for spread in spreads]
    start, least, most = function(*lows), lows.copy(), highs.copy()
    for index, high in enumerate(highs):
        if high > lows[index] and function(*lows[:index], high, *lows[index + 1 :]) < start:
            least[index], most[index] = high, lows[index]
    ends = function(*least), function(*most)
    return ((min(ends), max(ends)),)


def widen(spread: Spread, margin: float) -> Spread:
    return union((low - margin, high + margin) for low, high in spread)


class Precision(NamedTuple):
    """What a number must keep: so many `decimals`, or else so many significant `figures`."""

    decimals: int
    figures: int | None = None

    def at(self, x: float) -> int:
        """The fewest decimals that a number of this size may have."""
        if self.figures is None or abs(x) < 1:
            return self.decimals
        return min(self.decimals, self.figures - 1 - math.floor(math.log10(abs(x))))


def carried(spread: Spread, precision: Precision) -> Spread:
    """The numbers as they are, or rounded or cut off, but no further than `precision`."""
    forms = list(spread)
    for low, high in spread:
        size = max(abs(low), abs(high))
        digits = precision.at(size)
        # From `digits` significant figures on, the roundings are too fine to be worth listing.
        finest = max(digits + 1, digits - 1 - math.floor(math.log10(size))) if size else digits
        for decimals in {digits, digits + 1, finest}:
            with suppress(OverflowError):
                scale = 10.0**decimals
                first, last = min(_shortened(low * scale)), max(_shortened(high * scale))
                if decimals == finest or last - first > 3:
                    forms.append((first / scale, last / scale))
                else:
                    forms += [(n / scale, n / scale) for n in range(first, last + 1)]
    return union(forms)


def _shortened(x: float) -> tuple[int, int, int]:
    """Cut off, and rounded. A half may go either way, and 716 may be stored as 715.99999."""
    larger, smaller = x * (1 + 1e-12), x * (1 - 1e-12)
    return math.trunc(larger), round(larger), round(smaller)


def last_place(written: float, digits: int) -> float:
    """The unit of a written number's last decimal. 0.65 stands for 0.650 if `digits` is 3."""
    return 10.0 ** min(-digits, int(Decimal(repr(written)).normalize().as_tuple().exponent))


def written_as(spread: Spread, written: float, digits: int) -> Spread:
    """The part of the spread that gives `written` when rounded or cut off. It may be empty."""
    unit, noise = last_place(written, digits), NOISE * abs(written) + 1e-15
    # Cutting off takes up to a whole unit off the size, but never quite that much.
    cut, rounded = max(unit - noise, noise), unit / 2 + noise
    low = written - max(rounded, cut * (written <= 0))
    high = written + max(rounded, cut * (written >= 0))
    return tuple((max(a, low), min(b, high)) for a, b in spread if a <= high and b >= low)
