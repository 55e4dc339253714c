"""Tracing a model on one row of a table, and keeping what came of it for models like it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any

from autograd import Value
from autograd.compiler import CannotCompile, Line, Tape, culprit, machine
from autograd.structure import flatten
from nn.data import Table
from nn.layers import MLP, Neuron, is_built_in, neurons_of

MOST_KEPT = 200_000  # weights; a larger model's plan would hold on to too much memory


def blueprint(model: Any) -> tuple[Hashable, list[Any]]:
    """All that a trace of `model` depends on, and its weights; or None, if we cannot know that."""
    if is_built_in(model):
        weights = [
            w for neuron in neurons_of(model) for w in (*neuron.w, neuron.b) if w is not None
        ]
        distinct = {w for w in weights if type(w) is Value and w.is_leaf}
        if len(distinct) == len(weights) <= MOST_KEPT:
            return (_shape(model), machine.target), weights
    return None, []


def _shape(model: Any) -> Hashable:
    if type(model) is Neuron:
        return len(model.w), model.b is None, model.function
    return type(model), *map(_shape, model.layers if type(model) is MLP else model.neurons)


@lru_cache(maxsize=8)
def shelf(*key: Hashable) -> dict[Any, Any]:
    """A place for what was traced and compiled from a `blueprint` and the rest of `key`."""
    return {}


def symbolic_row(tape: Tape, table: Table) -> tuple[Any, list[Line]]:
    """The first row with a symbol in place of each number, and their lines."""
    numbers, rebuild = flatten(table.row(0))
    symbols = [tape.symbol("input", float(number)) for number in numbers]
    return rebuild(symbols), [symbol.line for symbol in symbols]


def refuse_unless_faulty(error: Exception, eagerly: Callable[[], Any]) -> None:
    """Tracing raised `error`. Say so, unless the code fails anyway: the engine will report that."""
    try:
        eagerly()
    except Exception:
        return
    raise CannotCompile(
        f"This cannot be compiled. {culprit(error)} Or leave out compiled=True."
    ) from error
