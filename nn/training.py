"""`fit` and `predict`: they check the data, and choose between the engine and the compiler."""

import operator
import random
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from math import isfinite
from time import perf_counter
from typing import Any

from autograd import DomainError, Value
from autograd.engine import topological_order
from autograd.operation import is_number
from nn import checks
from nn import compiled as compiler
from nn.data import Table, as_floats, cases
from nn.layers import is_built_in, on_floats, whole_number
from nn.losses import LOSSES, Loss
from nn.optimizers import Optimizer
from nn.progress import Progress
from nn.shuffling import Shuffler
from nn.trainer import Job, suits_every_case, train_epoch

SECONDS_PER_CALL = 0.1  # machine code returns this often, for the progress bar and Ctrl-C
RUNAWAY = 1e12  # a loss that ends this many times larger than it began has diverged
CASES_PER_SHUFFLE = 2**16  # the orders made at one time stay in the processor's cache


@dataclass
class History:
    """``loss`` has a figure for each epoch; ``compiled`` tells whether it ran compiled."""

    loss: list[float] = field(default_factory=list)
    compiled: bool = False

    def __repr__(self) -> str:
        course = f", loss {self.loss[0]:.4g} to {self.loss[-1]:.4g}" if self.loss else ""
        return f"History({len(self.loss)} epochs{course}, compiled={self.compiled})"


def fit(
    model: Any,
    X: Any,
    y: Any,
    *,
    loss: Loss,
    optimizer: Any,
    epochs: int,
    batch_size: int | None = None,
    reduction: str = "mean",
    seed: int | None = None,
    compiled: bool | None = None,
    progress: bool | None = None,
    callback: Callable[[int, float], Any] | None = None,
) -> History:
    """Train `model` on the rows of `X`, towards the targets `y`.

    A step lowers the "mean" or the "sum" of ``loss(model(x), target)`` over one batch: all the
    cases, or `batch_size` of them, shuffled by `seed`. An epoch's figure in the history is the
    same reduction over all the cases, each as it was met before its step.

    ``callback(epoch, loss)`` runs after each epoch, counting from 1. It may change the optimiser's
    settings, and it stops the training by returning True. `compiled` and `progress` are True,
    False, or None for "where it helps".

    Bad data is a ValueError that leaves the weights as they were, and divergence an
    ArithmeticError. After that, or Ctrl-C, the model holds the weights of a completed step.

    >>> from nn import MLP, SGD, mse
    >>> line = MLP(1, [1], seed=0)
    >>> sgd = SGD(line.parameters(), lr=0.2)
    >>> history = fit(line, [[0], [1], [2]], [1, 3, 5], loss=mse, optimizer=sgd, epochs=200)
    >>> [round(output, 3) for output in predict(line, [[3], [4]])]
    [7.0, 9.0]
    """
    inputs, targets = cases(X, y)
    if reduction not in ("mean", "sum"):
        raise ValueError(f'reduction must be "mean" or "sum", not {reduction!r}.')
    if not callable(loss):
        raise TypeError(f"loss must be a function, such as nn.mse, not {loss!r}.")
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be one function of (epoch, loss), not {callback!r}.")
    epochs = whole_number(epochs, "epochs", least=0)
    size = len(inputs) if batch_size is None else whole_number(batch_size, "batch_size")
    size, mean = min(size, len(inputs)), reduction == "mean"
    job = Job(model, loss, optimizer, inputs, targets, epochs, size, mean, callback is not None)
    checks.check_weights(model)
    checks.check_optimizer(optimizer, model)
    checks.check_inputs(model, inputs)
    # Foreign code may count its calls or draw random numbers, so it gets no trial run unless it
    # was declared pure. Its first epoch is the trial: see _Epochs.eagerly.
    if loss in LOSSES and (compiled or is_built_in(model)):
        checks.check_outputs(model, loss, inputs, targets)

    trainer = None if compiled is False or not epochs else compiler.trainer(job, bool(compiled))
    with closing(Progress(epochs, progress)) as bar:
        training = _Epochs(job, seed, bar)
        try:
            while len(training.losses) < epochs:
                if trainer is None or not training.natively(trainer):
                    training.eagerly()
                bar.reach(training.losses)
                if callback and _is_true(callback(len(training.losses), training.losses[-1])):
                    break
        finally:
            if training.touched_gradients:
                getattr(model, "zero_grad", optimizer.zero_grad)()
                optimizer.zero_grad()
    training.refuse_a_runaway()
    return History(training.losses, trainer is not None)


def predict(model: Any, X: Any, *, compiled: bool | None = None) -> list[Any]:
    """The model's output for each row of `X`: a float, or a list of them.

    >>> from nn import MLP
    >>> predict(MLP.from_weights([[[1, 2]]]), [[1, 0], [1, 1]])
    [1.0, 3.0]
    """
    inputs = Table(X, "X")
    checks.check_inputs(model, inputs)
    outputs = None if compiled is False else compiler.predictions(model, inputs, bool(compiled))
    if outputs is None:
        forward = on_floats(model) if is_built_in(model) else lambda x: as_floats(model(x))
        outputs = [forward(inputs.row(row)) for row in range(len(inputs))]
    return outputs


class _Epochs:
    """The epochs of one `fit`. Each method takes some, and adds their figures to ``losses``."""

    def __init__(self, job: Job, seed: int | None, progress: Progress) -> None:
        self.job, self.progress, self.rows = job, progress, len(job.inputs)
        self.losses: list[float] = []
        self.touched_gradients = False
        self.unreached = isinstance(job.optimizer, Optimizer)  # has no loss met a parameter yet?
        self.epochs_per_call = 1
        self.shuffler = None
        if job.batch_size < self.rows:
            seed = random.getrandbits(64) if seed is None else operator.index(seed)
            self.shuffler = Shuffler(seed, self.rows)
        # A second fit carries on with new orders, so two halves of a training equal the whole.
        self.earlier = getattr(job.optimizer, "steps", 0) // -(-self.rows // job.batch_size)

    def natively(self, trainer: Any) -> bool:
        """Run as many epochs as fit into one call. False if the next one needs the engine."""
        count = min(self.epochs_per_call, self.job.epochs - len(self.losses))
        orders = None
        if self.shuffler:
            count = min(count, max(1, CASES_PER_SHUFFLE // self.rows))
            orders = self.shuffler.orders(self.earlier + len(self.losses), count)
        started = perf_counter()
        losses = trainer.run(count, orders)
        if not self.job.has_callback:
            seconds = perf_counter() - started + 1e-6
            self.epochs_per_call = max(1, int(len(losses) * SECONDS_PER_CALL / seconds))
        self.losses += losses
        return len(losses) == count

    def eagerly(self) -> None:
        """Run one epoch. If the first fails on a row, it is undone: the data was at fault."""
        optimizer, epoch = self.job.optimizer, len(self.losses) + 1
        order = self.shuffler.order(self.earlier + epoch - 1) if self.shuffler else range(self.rows)
        start = optimizer.checkpoint() if epoch == 1 and isinstance(optimizer, Optimizer) else None
        self.touched_gradients = True
        try:
            loss = train_epoch(self.job, order, self._on_piece)
            if not isfinite(loss):
                raise OverflowError(f"The loss is {loss}.")
            if loss and self.unreached:
                raise ValueError(
                    "The loss depends on none of the optimiser's parameters, so nothing can learn. "
                    "Compute it from the model's Values: .data and detach() cut the graph."
                )
        except Exception as error:
            if start and not isinstance(error, ArithmeticError):
                reached = optimizer.checkpoint()
                optimizer.commit(*start)
                if not isinstance(error, DomainError) or not suits_every_case(self.job):
                    raise
                optimizer.commit(*reached)  # the first weights were fine: the steps are at fault
            if isinstance(error, ArithmeticError | DomainError):
                raise ArithmeticError(_divergence(optimizer, epoch, error)) from error
            raise
        self.losses.append(loss)

    def refuse_a_runaway(self) -> None:
        """The epochs may run out before a loss that has run away overflows."""
        if self.losses and self.losses[-1] > (limit := RUNAWAY * max(abs(self.losses[0]), 1.0)):
            epoch = next(n for n, loss in enumerate(self.losses, 1) if loss > limit)
            error = OverflowError(f"The loss grew from {self.losses[0]:g} to {self.losses[-1]:g}.")
            raise ArithmeticError(_divergence(self.job.optimizer, epoch, error))

    def _on_piece(self, loss: Any, cases: int) -> None:
        self.progress.advance(cases / self.rows)
        if self.unreached and isinstance(loss, Value):
            leaves = topological_order(loss)[1]
            self.unreached = set(leaves).isdisjoint(self.job.optimizer.params)


def _divergence(optimizer: Any, epoch: int, error: Exception) -> str:
    rate = f"the learning rate ({optimizer.lr:g})" if hasattr(optimizer, "lr") else "the rate"
    if getattr(optimizer, "steps", None) == 0:
        cause = f"No step was taken yet, so check the loss, the scale of the data, and {rate}."
    elif isinstance(error, DomainError | ZeroDivisionError):
        cause = f"The model or the loss left its domain: guard it there, or lower {rate}."
    else:
        cause = f"Most likely {rate} is too high: lower it, or scale the data to about ±1."
    return (
        f"Training diverged in epoch {epoch}. {cause} The model keeps the weights of the last "
        f"completed step.\nWhat failed: {error}"
    )


def _is_true(answer: Any) -> bool:
    """True itself, or NumPy's. Whatever else a callback happens to return does not stop it."""
    return is_number(answer) and str(answer) == "True"
