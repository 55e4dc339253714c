"""Compiled `fit`: trace the model, the loss and the optimiser's rule once, and run whole epochs."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from autograd import Value, where
from autograd.compiler import (
    WEIGHTS,
    BadExample,
    CannotCompile,
    Descent,
    Line,
    Plan,
    Rule,
    Tape,
    machine,
    trace_backward,
    trace_with_leaves,
)
from autograd.operation import is_number
from nn.compiled import is_our_own
from nn.compiled.blueprints import blueprint, refuse_unless_faulty, shelf, symbolic_row
from nn.layers import is_built_in, neurons_of
from nn.optimizers import Optimizer
from nn.trainer import Job

TRAINED, STATE = WEIGHTS + 1, WEIGHTS + 2  # rows of the table: is it not frozen? what is remembered


def trainer(job: Job, forced: bool) -> Trainer | None:
    optimizer = job.optimizer
    if not isinstance(optimizer, Optimizer) or any(
        getattr(getattr(optimizer, name), "__func__", None) is not getattr(Optimizer, name)
        for name in ("step", "zero_grad")
    ):
        raise CannotCompile(
            "This optimiser cannot be compiled: only the `rule` of an nn.optimizers.Optimizer can "
            "be, not a step() of your own. Write it as a rule, or leave out compiled=True."
        )
    try:
        return Trainer(job, forced)
    except Exception as error:
        if forced:
            X, y = job.inputs, job.targets
            refuse_unless_faulty(error, lambda: job.loss(job.model(X.row(0)), y.row(0)) + 0.0)
        elif not isinstance(error, ValueError):
            raise
        return None


class Traced(NamedTuple):
    """A job's plan. It holds none of the job's numbers, so it can serve others of its kind."""

    plan: Plan
    score: Line
    places: Any  # where the leaves are in the plan's layout
    branches: bool  # does the model or the loss branch on a weight?
    descents: dict[object, Descent]


class Trainer:
    """The epochs of one job. The weights and the optimiser are read anew at each `run`."""

    # Set by each trace
    stale: bool  # is there no plan for the job as it is now?
    traced: Traced
    parts: list[Any]
    params: list[Value]
    leaves: list[Value]  # the parameters, and then the frozen weights

    def __init__(self, job: Job, forced: bool = True) -> None:
        self.forced = forced
        self.job, self.X, self.y = job, job.inputs.array(), job.targets.array()
        self.descent: Descent | None = None  # the one that ``table`` was made for
        self._trace()
        if not self.stale:
            self._descent(job.optimizer.settings())  # so that a refusal comes before any training

    def run(self, epochs: int, orders: Any) -> list[float]:
        """The losses of `epochs` more epochs, or of fewer if the next one needs the engine."""
        optimizer = self.job.optimizer
        if self.job.has_callback and not _same(self.parts, self._parts()):
            self.stale = True
        if self.stale and (self.forced or is_our_own(self.job)):
            self._trace()
        if self.stale:
            return []
        settings = optimizer.settings()
        descent, places = self._descent(settings), self.traced.places
        if descent is not self.descent:
            self.descent, self.table = descent, descent.table()
        table, trained = self.table, places[: len(self.params)]
        table[WEIGHTS, places] = [leaf.data for leaf in self.leaves]
        table[TRAINED, trained] = 1.0
        for row, column in zip(table[STATE:], optimizer.state):
            row[trained] = column
        numbers = [*settings.values()]
        losses: list[float] = descent.run(
            table, self.X, self.y, orders, epochs, optimizer.steps, numbers
        )
        losses = [loss / (len(self.X) if self.job.mean else 1) for loss in losses]
        if losses:
            steps = optimizer.steps + len(losses) * -(-len(self.X) // self.job.batch_size)
            columns = table[: descent.rule.columns].take(trained, axis=1)
            optimizer.commit(columns[WEIGHTS].tolist(), columns[STATE:].tolist(), steps)
        self.stale = len(losses) < epochs and self.traced.branches  # a weight may have tipped one
        return losses

    def _parts(self) -> list[Any]:
        """What a callback could replace, as far as we know the model."""
        parts = [*self.job.optimizer.params, *filter(callable, vars(self.job.optimizer).values())]
        for neuron in neurons_of(self.job.model) if is_built_in(self.job.model) else ():
            parts += neuron.w
            parts += neuron.b, neuron.function
        return parts

    def _trace(self) -> None:
        """If this leaves the trainer stale, the engine takes the next epoch."""
        job, self.stale = self.job, True
        self.params, self.parts = list(job.optimizer.params), self._parts()
        form, self.leaves = blueprint(job.model)
        kept = {}
        if form and is_our_own(job) and _same(self.leaves, self.params):
            shapes = job.inputs.shape[1:], job.targets.shape[1:]
            kept = shelf(form, *shapes, job.loss, job.optimizer.rule, job.batch_size, job.mean)
        if not kept:
            known = [*self.params, *(self.leaves or getattr(job.model, "parameters", list)())]
            self.leaves, traced = _trace(job, known)
            if not traced:
                return
            kept["fit"] = traced
        self.traced, self.stale = kept["fit"], False

    def _descent(self, settings: dict[str, float]) -> Descent:
        """A setting of 0 is compiled in, since the rule then leaves its term out."""
        optimizer, frozen = self.job.optimizer, len(self.leaves) > len(self.params)

        def rule(step: Any, *numbers: Any) -> Any:
            given = {name: x if settings[name] else 0.0 for name, x in zip(settings, numbers)}
            update = optimizer.rule(step, **given)

            def update_columns(grad: Any, old: Any, trained: Any, *state: Any) -> Any:
                new, *state_after = update(old, grad, *state)
                return where(trained, new, old) if frozen else new, trained, *state_after

            return update_columns

        plan, score, _, _, descents = self.traced
        if (key := tuple(map(bool, settings.values()))) not in descents:
            traced = Rule(rule, [*settings.values()], STATE + len(optimizer.state))
            descents[key] = Descent(plan, score, traced, self.job.batch_size, self.job.mean)
        return descents[key]


def _trace(job: Job, known: list[Value]) -> tuple[list[Value], Traced | None]:
    """The leaves, which begin with those `known`; and no plan, if the engine must find a fault."""

    def forward(tape: Tape) -> Any:
        (x, xs), (y, ys) = symbolic_row(tape, job.inputs), symbolic_row(tape, job.targets)
        loss = job.loss(job.model(x), y)
        if not is_number(loss):
            raise TypeError(f"A loss must return one number, not {type(loss).__name__}.")
        return [loss], (loss, xs, ys)

    try:
        tape, (loss, xs, ys), weights = trace_with_leaves(forward, True, known)
    except BadExample:
        return [], None
    with tape.record():
        share, score = tape.symbol("input", 1.0), tape.symbol("shared", 0.0).line
        if isinstance(loss, Value):
            trace_backward(tape, loss, share, weights)
            loss = loss.data
        tape.gradients.append((score, tape.line_of(share * loss)))
    trained = {weights[parameter] for parameter in job.optimizer.params}
    if trained.isdisjoint(weight for weight, _ in tape.gradients):
        return [], None  # nothing can learn
    inputs, width = [xs, ys, [share.line]], machine.target.width
    plan = Plan(tape, inputs, [], width, exact=False, one_row=job.batch_size == 1)
    places = plan.places([*weights.values()])
    return [*weights], Traced(plan, score, places, bool(tape.path), {})


def _same(these: Sequence[Any], those: Sequence[Any]) -> bool:
    return len(these) == len(those) and all(map(operator.is_, these, those))
