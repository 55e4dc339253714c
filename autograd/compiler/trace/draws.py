"""Random numbers. Each draw is an input, and each call makes the same draws in the same order."""

import operator
import random
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from autograd.compiler.trace.dtypes import array_of
from autograd.compiler.trace.lines import Line, refuse
from autograd.compiler.trace.script import ITEM, Action
from autograd.compiler.trace.stand_ins import is_plain
from autograd.compiler.trace.symbols import Symbol, as_float
from autograd.operation import is_number
from autograd.structure import take

_NORMAL = "gauss", "normalvariate", "normal"
_CHOICES = "choice", "choices", "sample"
_DRAW_OUTSIDE = "Return the numbers that this draw takes, and draw outside the function."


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
        self.copies: dict[int, Any] = {}  # two generators may have one source of bits
        self.first_row, self.are_single = 0, True

    def draw(self) -> None:
        drawn = [call() for call in self.calls]
        self.numbers[:] = map(float, drawn if self.are_single else np.concatenate(drawn, None))

    def table(self, rows: int) -> Any:
        """A row of fresh draws for each of so many calls."""
        drawn: Any = map(operator.call, self.calls * rows)
        numbers = np.fromiter(drawn, float) if self.are_single else np.concatenate([*drawn], None)
        return numbers.reshape(rows, len(self.lines))

    def states(self) -> list[Any]:
        return [*map(_state, self.generators)]

    def undoing(self) -> Callable[[], Any]:
        """A function that takes back all that is drawn from now on."""
        states = self.states()
        return lambda: [*map(_restore, self.generators, states)]


def _state(generator: Any) -> Any:
    if type(generator) is random.Random:
        return generator.getstate()
    is_legacy = hasattr(generator, "get_state")
    return generator.get_state(legacy=False) if is_legacy else generator.bit_generator.state


def _restore(generator: Any, state: Any) -> None:
    if restore := getattr(generator, "setstate", getattr(generator, "set_state", None)):
        restore(state)
    else:
        generator.bit_generator.state = state


class Generator:
    """Stands in for `real`. Its examples come from a copy, so tracing uses no draw up."""

    def __init__(self, real: Any, mirror: Any) -> None:
        self._real, self._copy = real, deepcopy(real, mirror.draws.copies)
        self._draws, self._tape, self._script = mirror.draws, mirror.tape, mirror.script
        self.stands_for = type(real)

    def __getattr__(self, name: str) -> Any:
        if not callable(getattr(self._real, name)) or name.startswith(("_", "shuffle")):
            refuse(f"A generator's {name} is no draw of numbers. Use it outside the function.")
        return partial(self._call, name)

    def _call(self, name: str, *args: Any, **keywords: Any) -> Any:
        if name in _CHOICES and type(self._real) is random.Random and args:
            items, chosen = args[0], self._draw(name, range(len(args[0])), *args[1:], **keywords)
            return take(items, chosen) if name == "choice" else take(items, [*chosen])
        if name in (*_NORMAL, "uniform") and len(args) > 1 and Symbol in map(type, args[:2]):
            low, scale = args[0], args[1] - args[0] if name == "uniform" else args[1]
            if type(self._real) is not random.Random:  # NumPy draws Python's floats
                low, scale = as_float(low), as_float(scale)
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
            script.read(Action.NUMBER, place, script.constant(float), symbol.line)
            draws.numbers.append(0.0)
            draws.lines.append(symbol.line)
        if type(example) is np.ndarray:
            return array_of(np.fromiter(symbols, object).reshape(example.shape))
        return symbols if type(example) is list else symbols[0]


def _pinned(x: Any) -> Any:
    if isinstance(x, list | tuple | np.ndarray):
        return tuple(map(_pinned, x))
    if not (isinstance(x, Symbol | range | np.number) or is_plain(x)):
        refuse("A random draw takes something other than numbers. Draw outside the function.")
    return x.pin(_DRAW_OUTSIDE) if isinstance(x, Symbol) else x
