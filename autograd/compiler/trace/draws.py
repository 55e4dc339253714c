"""Random numbers. Each draw is an input, and each call makes the same draws in the same order."""

from __future__ import annotations

import operator
import random
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from autograd.compiler.trace.arrays import array_of
from autograd.compiler.trace.script import ITEM, Action, Script
from autograd.compiler.trace.stand_ins import is_plain, refuse
from autograd.compiler.trace.symbols import Symbol
from autograd.compiler.trace.tape import Line, Tape
from autograd.operation import is_number

_NORMAL = "gauss", "normalvariate", "normal"
_CHOICES = "choice", "choices", "sample"


def is_generator(x: object) -> bool:
    own = type(x).__module__.startswith("numpy.random")  # which is slow to import
    return type(x) is random.Random or (own and type(x).__name__ in ("Generator", "RandomState"))


class Draws:
    """Those of one trace. Its script reads them from ``numbers``, from the row `first_row` on."""

    def __init__(self) -> None:
        self.calls: list[Callable[[], Any]] = []
        self.numbers: list[Any] = []
        self.lines: list[Line] = []
        self.generators: list[Any] = []
        self.first_row, self.are_single = 0, True

    def draw(self) -> None:
        drawn = [call() for call in self.calls]
        self.numbers[:] = drawn if self.are_single else np.concatenate(drawn, axis=None).tolist()

    def table(self, rows: int) -> Any:
        """A row of fresh draws for each of so many calls."""
        drawn: Any = map(operator.call, self.calls * rows)
        numbers = np.fromiter(drawn, float) if self.are_single else np.concatenate([*drawn], None)
        return numbers.reshape(rows, len(self.lines))

    def undoing(self) -> Callable[[], Any]:
        """A function that takes back all that is drawn from now on."""
        undoings = [*map(_undoing, self.generators)]
        return lambda: [undoing() for undoing in undoings]


def _undoing(generator: Any) -> Callable[[], None]:
    if type(generator) is random.Random:
        return partial(generator.setstate, generator.getstate())
    if hasattr(generator, "get_state"):
        return partial(generator.set_state, generator.get_state(legacy=False))
    return partial(setattr, generator.bit_generator, "state", generator.bit_generator.state)


class Generator:
    """Stands in for `real`. Its examples come from a copy, so tracing uses no draw up."""

    def __init__(self, real: Any, draws: Draws, tape: Tape, script: Script, memo: Any) -> None:
        self._real, self._copy = real, deepcopy(real, memo)
        self._draws, self._tape, self._script = draws, tape, script
        self.stands_for = type(real)

    def __getattr__(self, name: str) -> Any:
        if not callable(getattr(self._real, name)) or name.startswith(("_", "shuffle")):
            refuse(f"A generator's {name} is no draw of numbers. Use it outside the function.")
        return partial(self._call, name)

    def _call(self, name: str, *args: Any, **keywords: Any) -> Any:
        if name in _CHOICES and type(self._real) is random.Random and args:
            items, chosen = args[0], self._draw(name, range(len(args[0])), *args[1:], **keywords)
            return items[chosen] if name == "choice" else [items[index] for index in chosen]
        if name in (*_NORMAL, "uniform") and len(args) > 1 and Symbol in map(type, args[:2]):
            low, scale = args[0], args[1] - args[0] if name == "uniform" else args[1]
            if is_number(low) and is_number(scale) and scale >= 0:
                return low + scale * self._draw(name, 0.0, 1.0, *args[2:], **keywords)
        return self._draw(name, *args, **keywords)

    def _draw(self, name: str, *args: Any, **keywords: Any) -> Any:
        draws, script = self._draws, self._script
        args, keywords = _pinned(args), dict(zip(keywords, _pinned((*keywords.values(),))))
        example = getattr(self._copy, name)(*args, **keywords)
        numbers = [example] if is_number(example) else example
        if type(example) is np.ndarray:
            numbers = [*example.flat]
        if type(numbers) is not list or not all(map(is_number, numbers)):
            refuse(f"A generator's {name}() is no draw of numbers. Call it outside the function.")
        if not draws.calls:
            draws.first_row = len(script.rows)
        if not any(self._real is generator for generator in draws.generators):
            draws.generators.append(self._real)
        draws.calls.append(partial(getattr(self._real, name), *args, **keywords))
        draws.are_single &= type(example) in (float, int)
        symbols = self._tape.symbols("input", numbers)
        for symbol in symbols:
            place = ITEM, script.constant(draws.numbers), len(draws.numbers)
            script.read(Action.EITHER, place, 0, symbol.line)
            draws.numbers.append(0.0)
            draws.lines.append(symbol.line)
        if type(example) is np.ndarray:
            return array_of(symbols, example.shape)
        return symbols if type(example) is list else symbols[0]


def _pinned(x: Any) -> Any:
    if isinstance(x, list | tuple | np.ndarray):
        return tuple(map(_pinned, x))
    if not (isinstance(x, Symbol | range | np.number) or is_plain(x)):
        refuse("A random draw takes something other than numbers. Draw an index, and use take().")
    return x.pin() if isinstance(x, Symbol) else x
