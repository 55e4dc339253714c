"""Whether `fit` and `predict` should compile. Deciding against it imports nothing.

The choice goes by counts, and not by a clock, so that a seed always gives the same result.
"""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from autograd.lazy import require
from nn.data import Table
from nn.layers import is_built_in
from nn.trainer import Job

# Rough costs in seconds: once, and for each weight. Only their ratios matter.
# They are those of the compiled engine in both forms, so that both give the same result.
IMPORTING = 0.15
COMPILING = 0.04, 1.5e-5
TRAINING = 1.5e-5, 1.6e-7  # one case, on the engine
TRAINING_ONES_OWN = 1.5e-5, 3e-7  # its sums are often written out, and its weights used again
PREDICTING = 5e-6, 1.3e-7
PREDICTING_ON_FLOATS = 1.5e-6, 2e-8

# For each model, its weights and its rows so far.
_predicted: WeakKeyDictionary[Any, tuple[int, int]] = WeakKeyDictionary()


def trainer(job: Job, forced: bool) -> Any:
    """What runs the epochs of `job` in machine code, or None if the engine is to run them."""
    weights = len(getattr(job.optimizer, "params", ()))
    cost = TRAINING if is_built_in(job.model) else TRAINING_ONES_OWN
    module = _load("training", forced, weights, len(job.inputs) * job.epochs, cost)
    return module and module.Trainer(job)


def predictions(model: Any, inputs: Table, forced: bool) -> list[Any] | None:
    """The model's outputs by machine code, or None if Python is to compute them.

    Earlier calls count too, so a model that is asked after each epoch is soon compiled.
    """
    owner, weights, rows = getattr(model, "__self__", model), 0, len(inputs)
    with suppress(TypeError):  # it may be unfit to be a key
        weights, earlier = _predicted.get(owner) or (len(getattr(owner, "parameters", list)()), 0)
        _predicted[owner] = weights, (rows := rows + earlier)
    cost = PREDICTING_ON_FLOATS if is_built_in(model) else PREDICTING
    module = _load("predicting", forced, weights, rows, cost)
    return module and module.predictions(model, inputs)  # type: ignore[no-any-return]


def _load(name: str, forced: bool, weights: int, cases: int, cost: tuple[float, float]) -> Any:
    """That module, if it is asked for; or if it is quicker than so many cases, and can be had."""
    saved = cases * (cost[0] + weights * cost[1]) - COMPILING[0] - weights * COMPILING[1]
    if forced or saved > IMPORTING * ("llvmlite" not in sys.modules):
        with suppress(*() if forced else (ImportError,)):
            return require(f"{__name__}.{name}", "fast")
    return None
