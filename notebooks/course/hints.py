"""The parts from which each lesson's checks are made.

A hint must never mislead. So a check goes through an answer in the order in which it was worked,
and stops at the first slip. It names a cause only where one cause fits, and otherwise says
something that holds whatever went wrong.
"""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

from autograd import Value

Slips = Mapping[float, str]  # the results of likely mistakes, and the hint for each


class Wrong(Exception):
    """Carries a hint."""


def require(condition: Any, hint: str) -> None:
    if not condition:
        raise Wrong(hint)


def as_float(given: Any) -> float:
    given = given.data if isinstance(given, Value) else given
    require(given is not None, "I got None where a number should be.")
    require(not isinstance(given, str), f"I need a number, with no quotes, and got {given!r}.")
    if isinstance(given, tuple) and all(isinstance(part, int) for part in given):
        raise Wrong("I need one number, with no comma in it. Write as in 0.5 or 12000.")
    require(isinstance(given, Real), f"I need one number, and got {given!r}.")
    return float(given)


def number(
    given: Any, right: float, slips: Slips, otherwise: str, tolerance: float = 1e-6, about: str = ""
) -> None:
    """`tolerance` is relative. `about` opens the hint, to say which of several numbers is meant."""
    given = as_float(given)
    if not math.isclose(given, right, rel_tol=tolerance, abs_tol=1e-12):
        fitting = {hint for x, hint in slips.items() if math.isclose(given, x, rel_tol=tolerance)}
        raise Wrong(f"{about} {fitting.pop() if len(fitting) == 1 else otherwise}".lstrip())


def by_hand(
    name: str, given: Any, right: float, slips: Slips, otherwise: str, tolerance: float = 0.002
) -> float:
    """One line of a working, perhaps rounded. Returns it, for the slips of the next line."""

    def fits(x: float, tolerance: float) -> bool:
        return math.isclose(given, x, rel_tol=tolerance) or given in (round(x, 3), round(x, 4))

    given = as_float(given)
    # Rounding may blur the right answer with a slip's. Then it must lie nearer to the right one.
    if fits(right, tolerance) and all(abs(given - right) <= abs(given - x) for x in slips):
        return given
    fitting = {hint for x, hint in slips.items() if fits(x, min(tolerance, 0.005))}
    if given in (round(right, 1), round(right, 2), round(right, 3)):
        fitting.add("It is rounded too far: keep three figures.")
    opening = f"The first slip is in {name}. " if name else ""
    raise Wrong(opening + (fitting.pop() if len(fitting) == 1 and given else otherwise))


def choice(given: Any, right: str, hints: Mapping[str, str]) -> None:
    """`hints` has an entry for each wrong option."""
    spellings = {name.replace("_", " "): name for name in [right, *hints]}
    option = spellings.get(str(given).strip(" ().").lower().replace("_", " "), "")
    options = ", ".join(f'"{name}"' for name in sorted([right, *hints]))
    unknown = f"I got {given!r}. Answer with one of {options}, in quotes."
    require(option == right, hints.get(option, unknown))


def entries(given: Any, *keys: str) -> list[Any]:
    """The values of a dictionary that must have just these keys."""
    fits = isinstance(given, dict) and given.keys() == set(keys)
    require(fits, f"Keep the dictionary, with its keys: {', '.join(keys)}.")
    return [given[key] for key in keys]


def returned(result: Any) -> Any:
    require(result is not None, "Your function gives None. Is a `return` missing?")
    return result
