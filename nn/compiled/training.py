"""Compiled `fit`. It runs whole epochs in machine code where it can, and else `jit`s the steps."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from autograd import Value, sqrt, where
from autograd.compiler import (
    STATE,
    TRAINED,
    WEIGHTS,
    Descent,
    Jit,
    Plan,
    Rule,
    gradients,
    machine,
    warn,
)
from nn.compiled import predicting, rows
from nn.optimizers import Optimizer, clipping
from nn.trainer import Job, loss_of, take_step, train_epoch

WORK_PER_CALL = 2e8  # operations; a longer epoch is run in parts, so that Ctrl-C is heard
WORK_OF_A_DRAW = 200
MOST_TRACES = 16  # for one training, whose callback or whose weights may keep changing the path
FEWEST_STEPS = 200  # for fewer, the optimiser's step is not worth compiling on its own


class Trainer:
    """The epochs of one job. The model and the optimiser are read anew at each `run`."""

    def __init__(self, job: Job) -> None:
        self.job, self.tables = job, [job.inputs, job.targets]
        self.traces_left = 0 if job.inputs.ragged or job.targets.ragged else MOST_TRACES
        self.trace: _Gradient | None = None
        self.whole_numbers: dict[Any, Any] = {}
        self.has_run = False
        if self.traces_left:
            self.arrays = [table.array() for table in self.tables]
            self.key = rows.key_of(self.tables, job.batch_size, job.mean)
        # For an epoch that `run` leaves: a case's forward and backward pass, and a step.
        self._learning = Jit(_learn, "fit")
        self.learn, self.step = self._learning.function(), take_step
        if job.epochs * len(job.inputs) >= FEWEST_STEPS * job.batch_size:
            self.step = Jit(take_step, "fit").function()

    @property
    def is_compiled(self) -> bool:
        return self.has_run or self._learning.count > 0

    @property
    def takes_steps(self) -> bool:
        """Is it to take the steps of an epoch that `run` left? If not, that epoch has a fault."""
        return self.trace is None

    total_loss = staticmethod(predicting.total_loss)

    def run(self, epochs: int, orders: Any) -> list[float]:
        """The losses of `epochs` more epochs, or of fewer if the next one must go step by step."""
        job = self.job
        is_ours = isinstance(job.optimizer, Optimizer) and job.optimizer.is_built_in()
        if not is_ours:
            self.trace = None
            return []
        state = job.model, job.loss, job.optimizer.params
        numbers = self.trace and self.trace.reader(*state)
        is_old = numbers is not None
        if not is_old and self.traces_left:
            self.trace, numbers = rows.find(self.key, state)
            if not (is_old := self.trace is not None):
                numbers = self._trace(state)
            if self.trace and not self.trace.suits(self.arrays):
                self.traces_left, numbers = 0, None
        if self.trace is None or numbers is None:
            self.trace = None
            return []
        is_proved = self.trace.unproved is None or self._prove(self.trace, numbers)
        if self.trace.fault:
            warn("fit()", self.trace.fault, job.loss)
            self.trace, self.traces_left, self.learn = None, 0, _learn
            return []
        losses = self._descend(self.trace, numbers, epochs, orders) if is_proved else []
        self.has_run |= bool(losses)
        if not losses and is_old and self.trace.tape.path:  # a weight may have tipped a branch
            rows.drop(self.trace)
            self.trace = None
            return self.run(epochs, orders)
        return losses

    def _trace(self, state: Any) -> Any:
        traces_left, self.traces_left = self.traces_left, 0
        with suppress(Exception):  # then it goes step by step, and that reports any trouble
            rows.keep(self.key, trace := _Gradient(self.job, state, self.whole_numbers))
            self.trace, self.traces_left = trace, traces_left - 1
            return trace.reader(*state)

    def _prove(self, trace: _Gradient, numbers: Any) -> bool:
        """Train on the first few cases both ways, and take both back."""
        job, optimizer = self.job, self.job.optimizer
        cases = np.arange(min(len(job.inputs), rows.CASES_IN_PROOF))
        start, undo_draws = optimizer.checkpoint(), trace.draws.undoing()
        grads = [(x, x.grad) for x in trace.unproved or () if isinstance(x, Value)]

        def progress(loss: float, weights: Any, state: Any) -> Any:
            return np.concatenate([[loss], np.subtract(weights, start[0]), *state])

        def on_engine() -> Any:
            loss = train_epoch(job, cases.tolist(), lambda *_: False)
            return progress(loss * len(cases) if job.mean else loss, *optimizer.checkpoint()[:2])

        try:
            loss = (descent := _Descending(job, trace, numbers)).in_parts(self.arrays, [cases])
            undo_draws()
            return loss is not None and trace.prove(progress(loss, *descent.outcome()), on_engine)
        except Exception:  # the epoch will meet it too, and say where
            return False
        finally:
            optimizer.commit(*start)
            undo_draws()
            for value, grad in grads:
                value.grad = grad

    def _descend(self, trace: _Gradient, numbers: Any, epochs: int, orders: Any) -> list[float]:
        job, count = self.job, len(self.job.inputs)
        descent = _Descending(job, trace, numbers)
        case = trace.plan.cost + WORK_OF_A_DRAW * len(trace.draws.lines)
        batches = max(1, int(WORK_PER_CALL / (job.batch_size * case + descent.table.size)))
        sums: Any = []
        try:
            if count <= batches * job.batch_size and not trace.draws.lines:
                sums = descent.run(self.arrays, orders, epochs)
            else:
                for order in [np.arange(count)] * epochs if orders is None else orders:
                    parts = np.split(order, range(0, count, batches * job.batch_size)[1:])
                    if (loss := descent.in_parts(self.arrays, parts)) is None:
                        break
                    sums.append(loss)
        finally:
            descent.commit()
        return np.divide(sums, count if job.mean else 1).tolist()  # type: ignore[no-any-return]


class _Descending:
    """The weights and the optimiser's state in a table, until they are committed."""

    def __init__(self, job: Job, trace: _Gradient, numbers: Any) -> None:
        self.job, self.trace, optimizer = job, trace, job.optimizer
        self.settings, moving = optimizer.settings(), [p.requires_grad for p in optimizer.params]
        if job.clip_norm is not None:
            self.settings |= {"clip_norm": job.clip_norm, "squared_norm": 1.0}
        self.descent = trace.descent(job, self.settings, all(moving))
        self.table, self.steps = self.descent.table(), optimizer.steps
        self.table[WEIGHTS, trace.places], self.table[TRAINED, trace.trained] = numbers, moving
        for row, column in zip(self.table[STATE:], optimizer.state):
            row[trace.trained] = column

    def run(self, arrays: Any, orders: Any, epochs: int) -> Any:
        """The table and the count of steps move on together, so Ctrl-C finds whole steps."""
        settings, batches = [*self.settings.values()], -(-len(arrays[0]) // self.job.batch_size)
        table, sums = self.descent.run(self.table, *arrays, orders, epochs, self.steps, settings)
        self.table, self.steps = table, self.steps + len(sums) * batches
        return sums

    def in_parts(self, arrays: Any, parts: list[Any]) -> float | None:
        """One epoch's summed loss. Each case gets its draws as more inputs. A fault undoes all."""
        draws, start, total = self.trace.draws, (self.table, self.steps), 0.0
        undo_draws = draws.undoing()
        for cases in parts:
            X, y = (array[cases] for array in arrays)
            if draws.lines:
                X = np.hstack([X, draws.table(len(X))])
            if not len(sums := self.run((X, y), None, 1)):
                self.table, self.steps = start
                undo_draws()
                return None
            total += sums[0]
        return total

    def outcome(self) -> tuple[Any, Any]:
        """The weights, and the optimiser's state."""
        columns = self.table[: self.descent.rule.columns].take(self.trace.trained, axis=1)
        return columns[WEIGHTS].tolist(), columns[STATE:].tolist()

    def commit(self) -> None:
        if self.steps != self.job.optimizer.steps:
            self.job.optimizer.commit(*self.outcome(), self.steps)


def _learn(model: Any, loss: Any, x: Any, y: Any, share: float) -> Any:
    found = loss_of(model, loss, x, y)
    if not isinstance(found, Value):
        return found
    (found * share).backward()
    return found.data


class _Gradient(rows.RowTrace):
    """A job's plan. It holds none of the job's numbers, so it can serve others of its kind.

    ``places`` is where the numbers that it reads go in the plan, and ``trained`` the parameters.
    """

    def __init__(self, job: Job, state: Any, whole_numbers: dict[Any, Any]) -> None:
        super().__init__(whole_numbers)
        tape, mirror, optimizer = self.tape, self.mirror, job.optimizer

        def forward(model: Any, loss: Any, params: Any, x: Any, y: Any) -> Any:
            return loss_of(model, loss, x, y), {p: p.data.line for p in params}

        with mirror.recording():
            loss, weights = self.call(forward, state, [job.inputs, job.targets])
            share, score = tape.symbol("input", 1.0), tape.symbol("shared", 0.0).line
            grads = gradients(tape, loss * share).items()
            tape.gradients += [(weights[p], tape.line_of(x)) for p, x in grads if p in weights]
            can_learn = bool(tape.gradients)
            tape.gradients.append((score, tape.line_of(share * loss.data)))
            moving = [*map(mirror.copy_of, (optimizer, optimizer.state, *optimizer.state))]
            is_plain = self.finish([*weights.values()]) and all(x is None for x in moving)
        if not (is_plain and can_learn):
            raise ValueError("A step changes more than the weights, or reads more than them.")
        inputs = [self.rows[0] + self.draws.lines, self.rows[1], [share.line]]
        one_row = job.batch_size == 1
        self.plan = Plan(tape, inputs, [], machine.target.width, exact=False, one_row=one_row)
        self.places = self.plan.places(self.reader.lines)
        self.trained = self.plan.places([*weights.values()])
        self.score = score
        self._descents: dict[Any, Descent] = {}

    def descent(self, job: Job, settings: dict[str, float], all_move: bool) -> Descent:
        """A setting of 0 is compiled in, since the rule then leaves its term out."""
        optimizer, all_move = job.optimizer, all_move and len(self.places) == len(self.trained)
        clips = job.clip_norm is not None

        def rule(step: Any, *numbers: Any) -> Any:
            given = {name: x if settings[name] else 0.0 for name, x in zip(settings, numbers)}
            scale = 1.0
            if clips:
                scale = clipping(sqrt(given.pop("squared_norm")), given.pop("clip_norm"))
            update = optimizer.rule(step, **given)

            def update_columns(grad: Any, old: Any, trained: Any, *state: Any) -> Any:
                new = update(old, grad * scale, *state)
                if not all_move:
                    new = [where(trained, a, b) for a, b in zip(new, (old, *state))]
                return new[0], trained, *new[1:]

            return update_columns

        if (key := (optimizer.rule, all_move, *map(bool, settings.values()))) not in self._descents:
            written = Rule(rule, len(settings), STATE + len(optimizer.state), clips)
            self._descents[key] = Descent(self.plan, self.score, written, job.batch_size, job.mean)
        return self._descents[key]
