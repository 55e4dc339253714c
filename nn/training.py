"""`fit` and `predict`: they check the data, and choose between the engine and the compiler."""

import operator
import random
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from math import isfinite
from time import perf_counter
from typing import Any

from autograd import DomainError, Value
from autograd.engine import topological_order
from autograd.operation import is_number
from nn import checks
from nn import compiled as compiler
from nn.data import Table, as_floats, cases, columns_of
from nn.layers import is_built_in, on_floats, whole_number
from nn.losses import LOSSES, Loss
from nn.module import Module, in_mode
from nn.optimizers import Optimizer, clip_grad_norm
from nn.progress import Progress
from nn.shuffling import Shuffler
from nn.trainer import Job, evaluate, suits_every_case, train_epoch
from nn.validation import Validation

SECONDS_PER_CALL = 0.1  # machine code returns this often, for the progress bar and Ctrl-C
RUNAWAY = 1e6  # a loss that ends this many times larger than it began has diverged
RISE = 10  # and one that ends this many times larger, and at its highest, earns a warning
CASES_PER_SHUFFLE = 2**16  # the orders made at one time stay in the processor's cache


@dataclass
class History:
    """The losses have a figure for each epoch; ``compiled`` tells whether it ran compiled."""

    loss: list[float] = field(default_factory=list)
    compiled: bool = False
    validation_loss: Sequence[float] = ()

    @property
    def best_epoch(self) -> int | None:
        """The first with the lowest validation loss, counting from 1."""
        losses = self.validation_loss
        return losses.index(min(losses)) + 1 if losses else None

    def __repr__(self) -> str:
        curves = {"loss": self.loss, "validation loss": self.validation_loss}
        course = "".join(
            f", {name} {xs[0]:.4g} to {xs[-1]:.4g}" for name, xs in curves.items() if xs
        )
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
    validation: tuple[Any, Any] | None = None,
    keep_best: bool = False,
    patience: int | None = None,
    clip_norm: float | None = None,
) -> History:
    """Train `model` on the rows of `X`, towards the targets `y`.

    A step lowers the "mean" or the "sum" of ``loss(model(x), target)`` over one batch: all the
    cases, or `batch_size` of them, shuffled by `seed`. An epoch's figure in the history is the
    same reduction over all the cases, each as it was met before its step.

    ``callback(epoch, loss)`` runs after each epoch, counting from 1. It may change the optimiser's
    settings, and it stops the training by returning True. `compiled` and `progress` are True,
    False, or None for "where it helps".

    `validation` is an X and a y whose loss is found after each epoch, in evaluation mode. With
    `keep_best` the model ends as it was where that was lowest, and `patience` stops the training
    that many epochs later. `clip_norm` limits the norm of each step's gradient.

    Bad data is a ValueError that leaves the weights as they were, and divergence an
    ArithmeticError. After that, or Ctrl-C, the model holds the weights of a completed step.

    >>> from nn import MLP, SGD, mse
    >>> line = MLP(1, [1], seed=0)
    >>> sgd = SGD(line.parameters(), lr=0.2)
    >>> history = fit(line, [[0], [1], [2]], [1, 3, 5], loss=mse, optimizer=sgd, epochs=200)
    >>> [round(output, 3) for output in predict(line, [[3], [4]])]
    [7.0, 9.0]
    """
    built_in = is_built_in(model)
    inputs, targets = cases(X, y, model, ragged=not built_in)
    if reduction not in ("mean", "sum"):
        raise ValueError(f'reduction must be "mean" or "sum", not {reduction!r}.')
    if not callable(loss):
        raise TypeError(f"loss must be a function, such as nn.mse, not {loss!r}.")
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be one function of (epoch, loss), not {callback!r}.")
    epochs = whole_number(epochs, "epochs", least=0)
    size = len(inputs) if batch_size is None else whole_number(batch_size, "batch_size")
    size, mean = min(size, len(inputs)), reduction == "mean"
    if clip_norm is not None:
        clip_grad_norm([], clip_norm)  # refuses a bad limit
        if not hasattr(optimizer, "params"):
            raise TypeError("clip_norm needs an optimiser that lists its Values in .params.")
    if validation is None and (keep_best or patience is not None):
        raise ValueError(
            "keep_best and patience go by the validation loss. Pass validation=(X, y)."
        )
    pauses = callback is not None or validation is not None
    job = Job(model, loss, optimizer, inputs, targets, epochs, size, mean, pauses, clip_norm)
    known, stored = checks.check_weights(model, optimizer)
    gained: set[Value] = set()
    checks.check_optimizer(optimizer, model)
    checks.check_inputs(model, inputs)
    losses: list[float] = []
    mode = nullcontext() if built_in else in_mode(model, training=True)
    with mode, _knowing_columns(model, inputs, losses):
        # Foreign code may count its calls or draw random numbers, so it gets no trial run. Its
        # first epoch is the trial: see _Epochs.by_steps.
        if loss in LOSSES and built_in:
            checks.check_outputs(model, loss, inputs, targets)
        held_out = None if validation is None else Validation(job, validation, keep_best, patience)
        eager = compiled is False or not epochs
        trainer = None if eager else compiler.trainer(job, bool(compiled))
        with closing(Progress(epochs, progress)) as bar:
            training = _Epochs(job, seed, bar, losses, stored)
            try:
                while len(losses) < epochs:
                    if trainer is None or not training.natively(trainer):
                        training.by_steps(trainer if trainer and trainer.takes_steps else None)
                        if len(losses) <= 2 and isinstance(model, Module) and not built_in:
                            gained = checks.late_weights(model, known, gained)
                    is_enough = held_out is not None and held_out.take_stock(trainer)
                    bar.reach(losses)
                    if (callback and _is_true(callback(len(losses), losses[-1]))) or is_enough:
                        break
            finally:
                if held_out:
                    held_out.restore_the_best()
                if training.touched_gradients:
                    getattr(model, "zero_grad", optimizer.zero_grad)()
                    optimizer.zero_grad()
    training.refuse_a_runaway()
    is_compiled = trainer is not None and trainer.is_compiled
    return History(losses, is_compiled, held_out.losses if held_out else [])


def predict(model: Any, X: Any, *, compiled: bool | None = None) -> list[Any]:
    """The model's output for each row of `X`: a float, or a list of them.

    It runs in evaluation mode. A DataFrame's columns go by the names that `fit` saw.

    >>> from nn import MLP
    >>> predict(MLP.from_weights([[[1, 2]]]), [[1, 0], [1, 1]])
    [1.0, 3.0]
    """
    built_in = is_built_in(model)
    inputs = Table(X, "X", not built_in, columns_of(model))
    checks.check_inputs(model, inputs)
    with nullcontext() if built_in else in_mode(model, training=False):
        outputs = None if compiled is False else compiler.predictions(model, inputs, bool(compiled))
        if outputs is None:
            forward = on_floats(model) if built_in else lambda x: as_floats(model(x))
            outputs = [forward(inputs.row(row)) for row in range(len(inputs))]
    return outputs


@contextmanager
def _knowing_columns(model: Any, inputs: Table, losses: list[float]) -> Iterator[None]:
    """The model remembers a DataFrame's columns, unless no epoch was completed."""
    model, known = getattr(model, "__self__", model), columns_of(model)
    if inputs.columns is None or inputs.columns == known or not hasattr(model, "__dict__"):
        yield
        return
    vars(model)["_fit_columns"] = inputs.columns
    try:
        yield
    finally:
        if not losses:
            vars(model)["_fit_columns"] = known


class _Epochs:
    """The epochs of one `fit`. Each method takes some, and adds their figures to ``losses``."""

    def __init__(
        self,
        job: Job,
        seed: int | None,
        progress: Progress,
        losses: list[float],
        stored: set[Value],
    ) -> None:
        self.job, self.progress, self.rows = job, progress, len(job.inputs)
        self.losses, self.stored = losses, stored
        self.touched_gradients = False
        self.unreached = isinstance(job.optimizer, Optimizer)  # has no loss met a parameter yet?
        self.start = job.optimizer.checkpoint() if isinstance(job.optimizer, Optimizer) else None
        self.epochs_per_call = 1
        self.shuffler = None
        if job.batch_size < self.rows:
            seed = random.getrandbits(64) if seed is None else operator.index(seed)
            self.shuffler = Shuffler(seed, self.rows)
        # A second fit carries on with new orders, so two halves of a training equal the whole.
        self.earlier = getattr(job.optimizer, "steps", 0) // -(-self.rows // job.batch_size)

    def natively(self, trainer: Any) -> bool:
        """Run as many epochs as fit into one call. False if the next must go step by step."""
        if self.stored:
            return False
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
        return bool(losses)

    def by_steps(self, trainer: Any) -> None:
        """Run one epoch. If the first fails on a row, it is undone: the data was at fault."""
        optimizer, epoch = self.job.optimizer, len(self.losses) + 1
        order = self.shuffler.order(self.earlier + epoch - 1) if self.shuffler else range(self.rows)
        start = self.start if epoch == 1 else None
        self.touched_gradients = True
        try:
            loss = train_epoch(self.job, order, self._on_piece, trainer)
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
        self.stored.clear()

    def refuse_a_runaway(self) -> None:
        """The epochs may run out before a loss that has run away overflows."""
        if not self.losses:
            return
        first = self._first_loss()
        start, growth = max(abs(first), 1.0), f"from {first:g} to {self.losses[-1]:g}"
        if self.losses[-1] > RUNAWAY * start:
            epoch = next(n for n, loss in enumerate(self.losses, 1) if loss > RUNAWAY * start)
            error = OverflowError(f"The loss grew {growth}.")
            raise ArithmeticError(_divergence(self.job.optimizer, epoch, error))
        if RISE * start < self.losses[-1] == max(self.losses):
            message = f"Training has diverged: the loss grew {growth}. Lower the learning rate."
            warnings.warn(message, RuntimeWarning, stacklevel=3)

    def _first_loss(self) -> float:
        """The first epoch's figure, unless the loss had already run away within that epoch."""
        job, enough = self.job, self.losses[-1] / RUNAWAY
        if self.start and self.shuffler and enough > 1:
            reached = job.optimizer.checkpoint()
            try:
                job.optimizer.commit(*self.start)
                with in_mode(job.model, training=False):
                    if abs(before := evaluate(job, enough=enough)) < enough:
                        return before
            finally:
                job.optimizer.commit(*reached)
        return self.losses[0]

    def _on_piece(self, loss: Any, cases: int) -> bool:
        """Tell whether there is more to check in the graphs that follow."""
        self.progress.advance(cases / self.rows)
        if (self.unreached or self.stored) and isinstance(loss, Value):
            nodes, leaves = topological_order(loss)
            if self.unreached:
                self.unreached = set(leaves).isdisjoint(self.job.optimizer.params)
            if used := self.stored.intersection(nodes):
                checks.check_stored_results(self.job.model, self.job.optimizer, used)
                self.stored -= used
        return self.unreached or bool(self.stored)


def _divergence(optimizer: Any, epoch: int, error: Exception) -> str:
    rate = f"the learning rate ({optimizer.lr:g})" if hasattr(optimizer, "lr") else "the rate"
    if getattr(optimizer, "steps", None) == 0:
        cause = f"No step was taken yet, so check the loss, the scale of the data, and {rate}."
    elif isinstance(error, DomainError | ZeroDivisionError):
        cause = f"The model or the loss left its domain: guard it there, or lower {rate}."
    else:
        cause = f"Most likely {rate} is too high: lower it, or scale the data to about ±1."
    return (
        f"Training diverged in epoch {epoch}. {cause} The model keeps the weights of a "
        f"completed step.\nWhat failed: {error}"
    )


def _is_true(answer: Any) -> bool:
    """True itself, or NumPy's. Whatever else a callback happens to return does not stop it."""
    return is_number(answer) and str(answer) == "True"
