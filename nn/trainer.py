"""One epoch of training, on the engine: forward, backward, update."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any

from autograd import Value, total
from autograd.operation import is_number, plain
from nn.data import Table
from nn.layers import NoSuchRow, is_built_in, on_floats
from nn.losses import LOSSES, Loss
from nn.optimizers import clip_distinct

# A batch goes through backward() this many cases at a time. The gradients add up all the same,
# and the graph stays small however large the batch is.
CASES_PER_GRAPH = 8


@dataclass
class Job:
    """What `fit` was asked to do, checked. `mean` tells whether a batch's loss is averaged."""

    model: Any
    loss: Loss
    optimizer: Any
    inputs: Table
    targets: Table
    epochs: int
    batch_size: int
    mean: bool
    has_callback: bool
    clip_norm: float | None = None


def train_epoch(
    job: Job, order: Sequence[int], on_piece: Callable[[Any, int], bool], compiled: Any = None
) -> float:
    """Take a step for each batch of the cases in `order`, and return the epoch's loss.

    A `compiled` trainer does the work, once `on_piece` says that it needs to see no more graphs.
    """
    epoch_loss, needs_graphs = 0.0, on_piece(None, 0)
    for batch in _pieces(order, job.batch_size):
        job.optimizer.zero_grad()
        for rows in _pieces(batch, CASES_PER_GRAPH):
            if compiled and not needs_graphs:
                share = 1 / len(batch) if job.mean else 1.0
                loss = sum([on_case(compiled.learn, job, row, share) for row in rows])
            else:
                loss = total([on_case(loss_of, job, row) for row in rows])
            needs_graphs = on_piece(loss, len(rows))
            if isinstance(loss, Value):  # a loss may give a plain 0 for a case that is right
                (loss / len(batch) if job.mean else loss).backward()
                loss = loss.data
            epoch_loss += loss
        (compiled.step if compiled else take_step)(job.optimizer, job.clip_norm)
    return epoch_loss / len(order) if job.mean else epoch_loss


def take_step(optimizer: Any, clip_norm: float | None) -> None:
    """All that follows once a batch's gradients are in."""
    if clip_norm is not None:
        clip_distinct(optimizer.params, clip_norm)
    optimizer.step()


def evaluate(job: Job, compiled: Any = None, enough: float = inf) -> float:
    """The loss over all the cases, with the weights as they are; or as far as makes `enough`."""
    loss, count = 0.0, len(job.inputs) if job.mean else 1
    if compiled:
        loss = compiled.total_loss(job)
    else:
        if job.loss in LOSSES and is_built_in(job.model):
            job = replace(job, model=on_floats(job.model))
        for row in range(len(job.inputs)):
            loss += plain(on_case(loss_of, job, row))
            if loss > enough * count:
                break
    return loss / count


def suits_every_case(job: Job) -> bool:
    """Can the loss of each case be computed, with the weights as they are?"""
    try:
        evaluate(job)
    except (ValueError, ArithmeticError):
        return False
    return True


def loss_of(model: Any, loss: Loss, x: Any, y: Any) -> Any:
    if not is_number(found := loss(model(x), y)):
        raise TypeError(f"A loss must return one number, not {type(found).__name__}.")
    return found


def on_case(function: Callable[..., Any], job: Job, row: int, *rest: Any) -> Any:
    """``function(model, loss, x, y, *rest)``. An error names the row."""
    try:
        return function(job.model, job.loss, job.inputs.row(row), job.targets.row(row), *rest)
    except Exception as error:
        place = f"That was in {job.inputs.place(row)}."
        if job.inputs.ragged:
            place += " Its rows are not equally long: does the model allow for that?"
        if type(error) in (ValueError, NoSuchRow):
            raise type(error)(f"{error} {place}") from error
        error.add_note(place)
        raise


def _pieces(items: Sequence[int], size: int) -> Iterator[Sequence[int]]:
    return (items[start : start + size] for start in range(0, len(items), size))
