"""One epoch of training, on the engine: forward, backward, update."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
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


def train_epoch(job: Job, order: Sequence[int], on_piece: Callable[[Any, int], None]) -> float:
    """Take a step for each batch of the cases in `order`, and return the epoch's loss."""
    epoch_loss = 0.0
    for batch in _pieces(order, job.batch_size):
        job.optimizer.zero_grad()
        for rows in _pieces(batch, CASES_PER_GRAPH):
            loss = total([_loss_of_case(job, row) for row in rows])
            on_piece(loss, len(rows))
            if isinstance(loss, Value):  # a loss may give a plain 0 for a case that is right
                (loss / len(batch) if job.mean else loss).backward()
                loss = loss.data
            epoch_loss += loss
        take_step(job.optimizer, job.clip_norm)
    return epoch_loss / len(order) if job.mean else epoch_loss


def take_step(optimizer: Any, clip_norm: float | None) -> None:
    """All that follows once a batch's gradients are in."""
    if clip_norm is not None:
        clip_distinct(optimizer.params, clip_norm)
    optimizer.step()


def evaluate(job: Job) -> float:
    """The loss over all the cases, with the weights as they are."""
    if job.loss in LOSSES and is_built_in(job.model):
        job = replace(job, model=on_floats(job.model))
    loss: float = sum(plain(_loss_of_case(job, row)) for row in range(len(job.inputs)))
    return loss / len(job.inputs) if job.mean else loss


def suits_every_case(job: Job) -> bool:
    """Can the loss of each case be computed, with the weights as they are?"""
    try:
        evaluate(job)
    except (ValueError, ArithmeticError):
        return False
    return True


def _loss_of_case(job: Job, row: int) -> Any:
    try:
        loss = job.loss(job.model(job.inputs.row(row)), job.targets.row(row))
        if not is_number(loss):
            raise TypeError(f"A loss must return one number, not {type(loss).__name__}.")
        return loss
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
