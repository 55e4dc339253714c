"""`Exercise`: an operation that a teacher sets, and the calls by which it is tried."""

import random
import runpy
from collections.abc import Callable
from contextlib import suppress
from keyword import iskeyword
from pathlib import Path
from typing import Any

from autograd.engine import Value
from autograd.tutor.operations import Operation
from autograd.tutor.probes import describe_error, truth

MOST_NUMBERS = 30
_LETTERS = "xyuvwpqr"  # for the arguments; the checks use z and h themselves


class Exercise(Operation):
    """An operation for students to add to their engines. It goes in the `ops` of `check_engine`.

    `reference` computes it with chalkgrad's Values, and gives one or a list. `example` is the
    arguments of one call, as numbers and lists of them. Each number becomes a Value, and numbers
    near them are tried too. A student's version is a method, a static method or a function beside
    the class.

    >>> Exercise("norm", lambda xs: sum(x * x for x in xs).sqrt(), [3, 4]).name
    'norm([x1, x2])'
    """

    def __init__(self, name: str, reference: Callable[..., Any], *example: Any) -> None:
        if not (isinstance(name, str) and name.isidentifier()) or iskeyword(name):
            raise ValueError(f"An exercise's name is that of a function, and {name!r} cannot be.")
        leaves: dict[str, float] = {}
        call = f"{name}({', '.join(_written(x, n, leaves) for x, n in zip(example, _LETTERS))})"
        if not 0 < len(leaves) <= MOST_NUMBERS or len(example) > len(_LETTERS):
            raise ValueError(
                f"After its reference, {name} needs the arguments of one call: at most "
                f"{len(_LETTERS)}, with 1 to {MOST_NUMBERS} numbers in all."
            )
        try:
            result = eval(call, {name: reference}, {n: Value(x) for n, x in leaves.items()})
            calls = tuple(call + index for index in _indices(result))
            super().__init__(name, name, calls, (), "exercise", (*leaves,), reference=reference)
            self._add_point((*leaves.values(),))
        except Exception as error:
            raise ValueError(f"On its example, {name} {describe_error(error)}.") from error
        chance = random.Random(0)
        for scale in (1, -1, 0.3, -0.3, 2, -2):  # round numbers hide mistakes, and so does one sign
            point = [round(scale * (x + chance.uniform(-0.4, 0.4)), 3) for x in leaves.values()]
            with suppress(ValueError, ArithmeticError, AssertionError):  # outside the domain
                self._add_point((*point,))

    def _add_point(self, point: tuple[float, ...]) -> None:
        for expression in self.expressions:
            truth(self.probe(expression, **dict(zip(self.leaves, point))))
        self.points += (point,)


def _written(argument: Any, name: str, leaves: dict[str, float]) -> str:
    """The argument as code, such as ``[x1, x2]``. Its numbers are added to `leaves`."""
    if isinstance(argument, list | tuple):
        stem = name + "_" * name[-1].isdigit()
        parts = [_written(x, f"{stem}{n}", leaves) for n, x in enumerate(argument, 1)]
        return f"[{', '.join(parts)}]"
    if not isinstance(argument, int | float):
        raise TypeError(f"An exercise's example holds numbers and lists, but not {argument!r}.")
    leaves[name] = float(argument)
    return name


def _indices(result: Any) -> list[str]:
    if isinstance(result, list | tuple) and result:
        return [f"[{n}]{rest}" for n, part in enumerate(result) for rest in _indices(part)]
    if not isinstance(result, Value):
        raise TypeError(f"a reference must return a Value or a list of them, not {result!r}")
    return [""]


def exercises_in(file: Path) -> list[Exercise]:
    """Those that a script keeps under a name, alone or in a list."""
    try:
        kept = runpy.run_path(str(file)).values()
    except Exception as error:
        raise ValueError(f"{file.name} {describe_error(error, placed=False)}.") from error
    found = [x for one in kept for x in (one if isinstance(one, list | tuple) else [one])]
    if exercises := [x for x in found if isinstance(x, Exercise)]:
        return exercises
    raise ValueError(f'{file.name} has no exercise. Write: cube = Exercise("cube", reference, 2).')
