"""Problems in backpropagation to work by hand, each with its key."""

from __future__ import annotations

import os
import random
import zlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import autograd
from autograd.viz.explanation import as_text
from autograd.viz.notation import PRODUCT, Notation
from autograd.viz.text import columns, figure
from nn.layers import MLP, whole_number
from nn.pictures.case import Reading, trace
from nn.pictures.drawing import draw
from nn.pictures.page import Page, Section
from nn.pictures.working import forward_pass

if TYPE_CHECKING:
    from autograd.tutor import StepReport

MOST_UNITS, MOST_LAYERS = 5, 4  # more would not fit a page, nor a lesson
DIGITS = 4
TENTHS = [tenth / 10 for tenth in range(1, 10)]
SMALLEST_ANSWER = 0.01  # a gradient that is asked for should not drown in the rounding
ATTEMPTS = 30


def worksheet(seed: int, sizes: Sequence[int] = (2, 2, 2)) -> Worksheet:
    """One step of backpropagation in a sigmoid network, whose `sizes` run from inputs to outputs.

    The same seed gives the same problem.

    >>> sheet = worksheet(7)
    >>> bool(sheet.check(sheet.values, sheet.grads)), sheet.check({"E": 5.0}).slips
    (True, ['E'])
    """
    seed = whole_number(seed, "The seed", 0)
    sizes = [whole_number(size, "A size") for size in sizes] if hasattr(sizes, "__iter__") else []
    if not 2 <= len(sizes) <= MOST_LAYERS or max(sizes) > MOST_UNITS:
        raise ValueError(
            f"sizes needs 2 to {MOST_LAYERS} numbers, from the inputs to the outputs, each at most "
            f"{MOST_UNITS}: (2, 3, 1), say. A larger network is no work for a calculator."
        )
    rng, drafts = random.Random(seed), []
    for _ in range(ATTEMPTS):
        drafts.append(Worksheet(seed, sizes, rng))
        if _smallest_answer(drafts[-1]) >= SMALLEST_ANSWER:
            break
    return max(drafts, key=_smallest_answer)


class Worksheet:
    """The `problem` and its `key`, as pages. A notebook shows the problem.

    It is set on `model`, `x`, `target` and `rate`. `root` is the error, `values` and `grads` are
    the exact answers by label, and `asked` names the weights whose gradients are to be derived.
    Both pages bear its `code`. Only the key tells the `seed`, from which it can be printed again.
    """

    def __init__(self, seed: int, sizes: Sequence[int], rng: random.Random) -> None:
        def weight() -> float:
            return rng.choice((-1, 1, 1)) * rng.choice(TENTHS[1:])

        matrices = [[[weight() for _ in range(m)] for _ in range(n)] for m, n in pairwise(sizes)]
        self.seed, self.rate = seed, rng.choice((0.2, 0.5, 1.0))
        self.model = MLP.from_weights(matrices, activation="sigmoid", output="sigmoid")
        self.x = rng.sample(TENTHS, sizes[0])
        self.target = [rng.choice((0.0, 1.0)) for _ in range(sizes[-1])]
        self._trace = found = trace(self.model, self.x, self.target)
        units = [unit for layer in found.layers for unit in layer.units]
        signals = [reading for unit in units for reading in (unit.sum, unit.output) if reading]
        self._weights = [weight for unit in units for weight in unit.weights]
        self.root = found.loss
        self.values = {reading.name: reading.value for reading in signals} | {"E": self.root.data}
        self.grads = {r.name: r.grad or 0.0 for r in (*reversed(signals), *self._weights)}
        ends = [found.layers[-1], found.layers[0]][: len(matrices)]
        self._asked = [rng.choice(rng.choice(layer.units).weights) for layer in ends]
        self.asked = [weight.name for weight in self._asked]
        self.code = f"{zlib.crc32(repr((matrices, self.x, self.target)).encode()):08X}"

    def check(
        self,
        values: Mapping[str, Any] | None = None,
        grads: Mapping[str, Any] | None = None,
        digits: int = 3,
    ) -> StepReport:
        """Mark answers keyed by label, as `autograd.tutor.check_steps` does.

        The score is out of all of `values` and `grads`: an answer that is left out is a blank.
        """
        from autograd.tutor import check_steps

        return check_steps(self.root, values, grads, digits, asked=(self.values, self.grads))

    def save(self, folder: str | os.PathLike[str]) -> tuple[Path, Path]:
        """Write the problem and the key to two HTML files in `folder`, and return their paths."""
        stem = Path(folder) / f"worksheet-{self.code}"
        return self.problem.save(f"{stem}.html"), self.key.save(f"{stem}-key.html")

    @cached_property
    def problem(self) -> Page:
        outputs = [unit.output.name for unit in self._trace.layers[-1].units]
        error = " + ".join(f"({name} − {t:g})²" for name, t in zip(outputs, self.target))
        rules = (
            "Each unit adds up its inputs, each times the weight on its wire, and puts out the "
            "sigmoid of that sum: sigmoid(s) = 1/(1 + exp(−s)). The slope of the sigmoid is its "
            f"output times (1 − its output). The error is E = {error}. Keep four decimals."
        )
        rows = [unit.weights for layer in self._trace.layers for unit in layer.units]
        givens = "\n".join("   ".join(map(_stated, row)) for row in [self._trace.inputs, *rows])
        names = " and ".join(self.asked)
        sections = [
            Section("", rules, draw(self.model, self.x, self.target, blank=True), givens),
            Section("1. Forward", "Fill in each unit's sum and output, and then E."),
            Section(
                "2. Backward", "Fill in each ∂: the derivative of E with respect to that number."
            ),
            Section(
                "3. The chain rule",
                f"For {names}, write the derivative of E out as products of local slopes, first "
                "in symbols and then in numbers. Where paths meet, add them.",
                room=18,
            ),
            Section(
                "4. The update",
                f"Take a step of gradient descent at the rate {self.rate:g}. Give the new {names}.",
                room=2,
            ),
        ]
        return Page(f"Backpropagation by hand: sheet {self.code}", sections, landscape=True)

    @cached_property
    def key(self) -> Page:
        number = Notation(DIGITS)
        derivations = [
            Section(
                f"3. The chain rule for {name}",
                working=str(autograd.explain(self.root, name, DIGITS)),
            )
            for name in self.asked
        ]
        updates = [
            f"{name} ← {number(value)} − {self.rate:g} × {number(grad, PRODUCT)} = "
            + number(value - self.rate * (grad or 0.0))
            for name, value, grad in self._asked
        ]
        grads = [f"∂E/∂{name} = {number(grad)}" for name, grad in self.grads.items()]
        sections = [
            Section(picture=draw(self.model, self.x, self.target, digits=DIGITS)),
            Section("1. Forward", working=as_text(forward_pass(self._trace, DIGITS, DIGITS))),
            Section("2. Backward", working=columns(zip_longest(*[iter(grads)] * 3, fillvalue=""))),
            *derivations,
            Section("4. The update", working="\n".join(updates)),
        ]
        return Page(f"Key to sheet {self.code} (seed {self.seed})", sections)

    def __repr__(self) -> str:
        return repr(self.problem)

    def _repr_html_(self) -> str:
        return self.problem._repr_html_()


def _smallest_answer(sheet: Worksheet) -> float:
    return min(abs(sheet.grads[name]) for name in sheet.asked)


def _stated(reading: Reading) -> str:
    return f"{reading.name:>3} = {figure(reading.value):>4}"
