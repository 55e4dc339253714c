"""`gradcheck`: derivatives by the rules, set against finite differences."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from autograd.calculus.call import Call
from autograd.calculus.transforms import jacobian
from autograd.engine import Value
from autograd.errors import UndefinedDerivative
from autograd.operation import Function, plain
from autograd.structure import flatten, paths

AGREEMENT = 1e-6


class Comparison(NamedTuple):
    """One derivative: by the `rules`, and by differences from the `left` and the `right`.

    `verdict` is "ok", "mismatch" (a rule is wrong) or "kink" (there is no derivative to check).
    """

    name: str
    rules: float
    left: float
    right: float
    verdict: str

    def __str__(self) -> str:
        if self.verdict == "kink":
            return (
                f"kink: {self.name} does not exist here. Differences give {self.left:.7g} from the "
                f"left and {self.right:.7g} from the right. Check at another point."
            )
        return (
            f"{self.verdict}: {self.name} is {self.rules:.9g} by the rules, "
            f"and {(self.left + self.right) / 2:.9g} by differences."
        )


class Report:
    """Truthy when all `comparisons` agree. `mismatches` and `kinks` list those that do not."""

    def __init__(self, comparisons: list[Comparison]) -> None:
        self.comparisons = comparisons
        self.mismatches = [c for c in comparisons if c.verdict == "mismatch"]
        self.kinks = [c for c in comparisons if c.verdict == "kink"]

    def __bool__(self) -> bool:
        return not self.mismatches and not self.kinks

    def __repr__(self) -> str:
        if self:
            return f"ok: all {len(self.comparisons)} derivatives agree with finite differences."
        faults = self.mismatches + self.kinks
        more = [f"... and {len(faults) - 10} more."] if len(faults) > 10 else []
        return "\n".join([*map(str, faults[:10]), *more])


def gradcheck(f: Function, *args: Any, order: int = 1) -> Report:
    """Compare the derivatives of `f` up to `order`, in all of `args`, with finite differences.

    >>> gradcheck(lambda x, y: x * y.sin(), 2.0, 1.0, order=2)
    ok: all 6 derivatives agree with finite differences.
    >>> [kink.name for kink in gradcheck(lambda x: abs(x), 0.0).kinks]
    ['∂f/∂x']
    """
    if not isinstance(order, int) or order < 1 or not args:
        raise ValueError("gradcheck() needs a point and an order of 1 or more: gradcheck(f, 2.0).")
    call = Call(f, range(len(args)), args, {}, scalar=False)
    return call.apart(_check, call, order)  # type: ignore[no-any-return]


def _check(call: Call, order: int) -> Report:
    point, inputs = [plain(x) for x in call.point], call.input_names()
    call([Value(x) for x in point])
    names = list(paths(call.result, "f"))
    function: Function = call
    comparisons: list[Comparison] = []
    for _ in range(order):
        names = [f"∂{f'({top})' if '/' in top else top}/∂{x}" for top in names for x in inputs]
        for index in range(len(point)):
            comparisons += _compare(function, point, index, names[index :: len(point)])
        if not Report(comparisons):
            break  # the next order would be measured against a wrong one
        function = _flat_jacobian(function)
    return Report(comparisons)


def _flat_jacobian(function: Function) -> Function:
    return lambda point: flatten(jacobian(function)(point))[0]


def _compare(
    function: Function, point: list[float], index: int, names: list[str]
) -> Iterator[Comparison]:
    """The slope of each output along input `index`."""

    def along(x: Value) -> Any:
        return function([x if i == index else Value(c) for i, c in enumerate(point)])

    def values(x: float) -> list[float]:
        return [plain(y) for y in along(Value(x))]

    x = point[index]
    slopes: Sequence[float | None] | None = _by_rules(along, x)
    if slopes is None:  # find out which outputs are at fault
        each = [_by_rules(lambda x, row=row: [along(x)[row]], x) for row in range(len(names))]
        slopes = [found[0] if found else None for found in each]
    sides = zip(names, slopes, _differences(values, x, -1), _differences(values, x, 1))
    for name, slope, (left, left_error), (right, right_error) in sides:
        best, error = (left, left_error) if left_error < right_error else (right, right_error)
        if slope is None or not _close(left, right, left_error + right_error):
            verdict = "kink"
        else:
            verdict = "ok" if _close(slope, best, error) else "mismatch"
        yield Comparison(name, math.nan if slope is None else slope, left, right, verdict)


def _by_rules(function: Function, x: float, strict: bool = True) -> list[float] | None:
    """None if there is provably no derivative; NaN if the rules give no finite one."""
    try:
        return [plain(slope) for slope in jacobian(function, strict=strict)(x)]
    except UndefinedDerivative as error:
        if not strict:
            return [math.nan] * len(function(Value(x)))
        return _by_rules(function, x, strict=False) if error.undecided else None


def _close(a: float, b: float, error: float) -> bool:
    return abs(a - b) <= AGREEMENT * max(abs(a), abs(b)) + 10 * error


def _differences(
    values: Callable[[float], list[float]], x: float, side: int
) -> list[tuple[float, float]]:
    """Each output's slope from one side and its likely error, by Richardson's extrapolation.

    No one step suits every function, so the steps shrink, and the steadiest estimate is kept.
    """
    centre = values(x)
    best = [(math.nan, math.inf)] * len(centre)
    tables: list[list[float]] = [[] for _ in centre]
    step = 2.0 ** math.floor(math.log2(max(abs(x), 1.0)) - 3)
    while step > max(1e-10 * (abs(x) or 1.0), sys.float_info.min):
        step /= 4
        try:
            beside = values(x + side * step)
        except (ValueError, ArithmeticError):
            tables = [[] for _ in centre]
            continue
        settled = True
        for row, (here, there) in enumerate(zip(centre, beside)):
            earlier, table = tables[row], [(there - here) / (side * step)]
            for level, old in enumerate(earlier[:4], 1):
                table.append(table[-1] + (table[-1] - old) / (4**level - 1))
            tables[row] = table
            noise = 4 * sys.float_info.epsilon * (abs(here) + abs(there) + abs(x * table[0])) / step
            if len(earlier) > 1 and (error := abs(table[-1] - earlier[-1]) + noise) < best[row][1]:
                best[row] = table[-1], error
            settled &= noise > best[row][1]
        if settled:
            break
    return best
