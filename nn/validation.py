"""The loss on cases that are held out of the training, and the weights that did best on them."""

from contextlib import nullcontext
from dataclasses import replace
from math import inf, isfinite
from typing import Any

from nn import checks
from nn.data import cases
from nn.layers import is_built_in, whole_number
from nn.losses import LOSSES
from nn.module import in_mode, modules_of
from nn.optimizers import Optimizer
from nn.state import plain_numbers, set_numbers
from nn.trainer import Job, evaluate


class Validation:
    """``losses`` gains a figure each time that it takes stock."""

    def __init__(self, job: Job, pair: Any, keep_best: bool, patience: int | None) -> None:
        if not isinstance(pair, (tuple, list)) or len(pair) != 2:
            raise TypeError("validation takes the inputs and the targets: validation=(X, y).")
        self.built_in = is_built_in(job.model)
        inputs, targets = cases(pair[0], pair[1], job.model, not self.built_in, like=job.targets)
        checks.check_inputs(job.model, inputs)
        if self.built_in and job.loss in LOSSES:
            checks.check_outputs(job.model, job.loss, inputs, targets)
        self.job, self.keep_best = replace(job, inputs=inputs, targets=targets), keep_best
        self.patience = inf if patience is None else whole_number(patience, "patience")
        self.losses: list[float] = []
        self.best = 0  # its index
        self.weights = (
            [*getattr(job.model, "parameters", list)(), *getattr(job.optimizer, "params", ())]
            if keep_best
            else []
        )
        self.modules = modules_of(job.model) if keep_best and not self.built_in else []
        self.best_data: list[float] = []
        self.best_numbers: dict[str, Any] = {}  # running statistics belong with their weights
        self.start = job.optimizer.checkpoint() if isinstance(job.optimizer, Optimizer) else None

    def take_stock(self, compiled: Any) -> bool:
        """Find the loss after an epoch. Tell whether the patience has run out."""
        try:
            with nullcontext() if self.built_in else in_mode(self.job.model, training=False):
                loss = evaluate(self.job, compiled)
        except Exception as error:
            if self.start and not self.losses and not isinstance(error, ArithmeticError):
                self.job.optimizer.commit(*self.start)  # the data was at fault
            raise
        if not isfinite(loss):
            raise ArithmeticError(
                f"The validation loss is {loss} after epoch {len(self.losses) + 1}. Lower the "
                "learning rate, or scale the validation data as the training data is."
            )
        self.losses.append(loss)
        if len(self.losses) == 1 or loss < self.losses[self.best]:
            self.best = len(self.losses) - 1
            if self.keep_best:
                self.best_data = [weight.data for weight in self.weights]
                self.best_numbers = plain_numbers(self.modules)
        return len(self.losses) - 1 - self.best >= self.patience

    def restore_the_best(self) -> None:
        """Does nothing unless `keep_best` was asked for."""
        for weight, data in zip(self.weights, self.best_data):
            weight.data = data
        set_numbers(self.modules, self.best_numbers)
