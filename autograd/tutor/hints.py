"""Guessing how a number worked by hand went wrong: which usual slip would give it?"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from autograd.operation import TABLE
from autograd.tutor.spreads import last_place


class Path(NamedTuple):
    """One term of a gradient: `upstream` times `slope`, through the operation `op` named `user`."""

    user: str
    op: str
    upstream: float
    slope: float


def hint(
    given: float, expected: float, digits: int, paths: list[Path], value: float, leaves: list[float]
) -> str:
    """Only a gradient has `paths`. `value` is the node's, and `leaves` are the graph's numbers."""
    if any(given == round(expected, fewer) for fewer in range(1, digits)) and given:
        return f"It is rounded too far: keep {digits} decimals."
    tolerance = min(last_place(given, digits), 0.1 * abs(given)) + 0.01 * abs(given)
    if abs(given - expected) > tolerance:  # or else many slips would fit
        for number, text in _slips(expected, paths, value, leaves):
            if abs(given - number) <= tolerance:
                return text
    return "Work this step again from the numbers that lead into it."


def _slips(
    expected: float, paths: Sequence[Path], value: float, leaves: Sequence[float]
) -> Iterator[tuple[float, str]]:
    yield -expected, "Check the sign."
    for path in paths:
        others = expected - path.upstream * path.slope
        if len(paths) > 1:
            yield others, f"The path through {path.user} seems to be left out."
            yield others - path.upstream * path.slope, f"Check the sign through {path.user}."
        yield others + path.upstream, f"The local slope of {path.user} seems to be left out."
        yield others + path.slope, f"The gradient of {path.user} seems to be left out."
        if path.op in ("sigmoid", "tanh"):
            slipped = others + path.upstream * TABLE[path.op].textbook[0](value, value)
            yield slipped, f"The slope of {path.op} seems to be taken from its input."
    yield 2 * expected, "It is twice too large."
    yield expected / 2, "A factor of 2 seems to be missing."
    for path in (path for path in paths if path.op in ("dot", "multiply")):
        for number in leaves:
            yield (
                expected + path.upstream * (number - path.slope),
                f"It would fit if the path through {path.user} used {number:.6g} for "
                f"{path.slope:.6g}.",
            )
