"""Problems in backpropagation to work by hand, each with its key."""

from __future__ import annotations

import math
import os
import random
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autograd import UndefinedDerivative, Value, graph
from autograd.viz.explanation import Explanation, as_text, explain
from autograd.viz.notation import Notation
from autograd.viz.painter import Painter
from autograd.viz.scene import Scene
from autograd.viz.terms import Term
from autograd.viz.text import figure
from nn.layers import MLP, whole_number
from nn.pictures.case import trace
from nn.pictures.page import MOST_COLUMNS, Entry, Page, Section
from nn.pictures.sketch import sketch
from nn.pictures.working import forward_pass, signal_names, worked_out

if TYPE_CHECKING:
    from autograd.tutor import StepReport

MOST_UNITS, MOST_LAYERS = 5, 4  # more would not fit a page, nor a lesson
DIGITS = 4  # significant figures: four decimals would leave one or two of a small gradient
GIVEN_DIGITS = 6
MOST_NUMBERS, MOST_DRAWN = 50, 10  # of a teacher's graph; and columns that a page can show
TENTHS = [tenth / 10 for tenth in range(1, 10)]
SMALLEST_ANSWER = 0.01  # a gradient that is asked for should not drown in the rounding
ATTEMPTS = 30


def worksheet(seed: int | Value, sizes: Sequence[int] = (2, 2, 2)) -> Worksheet:
    """One step of backpropagation in a sigmoid network, whose `sizes` run from inputs to outputs.

    The same seed gives the same problem. For a problem on your own graph, pass its root instead.

    >>> sheet = worksheet(7)
    >>> bool(sheet.check(sheet.values, sheet.grads)), sheet.check({"E": 5.0}).slips
    (True, ['E'])
    >>> worksheet(Value(3.0, label="x") ** 2).grads
    {'x': 6.0}
    """
    if isinstance(seed, Value):
        return GraphSheet(seed)
    seed = whole_number(seed, "The seed", 0)
    sizes = [whole_number(size, "A size") for size in sizes] if hasattr(sizes, "__iter__") else []
    if not 2 <= len(sizes) <= MOST_LAYERS or max(sizes) > MOST_UNITS:
        raise ValueError(
            f"sizes needs 2 to {MOST_LAYERS} numbers, from the inputs to the outputs, each at most "
            f"{MOST_UNITS}: (2, 3, 1), say. A larger network is no work for a calculator."
        )
    rng, drafts = random.Random(seed), []
    for _ in range(ATTEMPTS):
        drafts.append(NetworkSheet(seed, sizes, rng))
        if drafts[-1].smallest_answer >= SMALLEST_ANSWER:
            break
    return max(drafts, key=lambda sheet: sheet.smallest_answer)


class Worksheet:
    """The `problem` and its `key`, as pages. A notebook shows the problem.

    Both bear its `code`. `values` and `grads` are the exact answers under `root`, by label.
    """

    root: Value
    values: dict[str, float]
    grads: dict[str, float]
    code: str
    seed: int | None = None  # only the key tells it
    _value_names: list[list[str]]  # in groups that stay together in a row
    _grad_names: list[list[list[str]]]  # and those in sections that each fit a page
    _tasks: Callable[[], list[Section]]
    _answers: Callable[[], list[Section]]

    @cached_property
    def problem(self) -> Page:
        title = f"Backpropagation by hand: sheet {self.code}"
        return Page(title, self._tasks(), f"Sheet {self.code}", to_hand_in=True)

    @cached_property
    def key(self) -> Page:
        seed = "" if self.seed is None else f" (seed {self.seed})"
        return Page(f"Key to sheet {self.code}{seed}", self._answers(), f"Key to {self.code}")

    def check(
        self,
        values: Mapping[str, Any] | None = None,
        grads: Mapping[str, Any] | None = None,
        digits: int | None = None,
    ) -> StepReport:
        """Mark answers keyed by label, as `autograd.tutor.check_steps` does.

        The score is out of all of `values` and `grads`: an answer that is left out is a blank.
        Four figures or four decimals are expected, unless most answers have only three decimals.
        """
        from autograd.tutor import check_steps

        asked = self.values, self.grads
        report = check_steps(self.root, values, grads, 3 if digits is None else digits, asked=asked)
        written = [step.given for step in report.steps if step.given is not None]
        if digits is None and 2 * sum(round(x, 3) != x for x in written) > len(written):
            return check_steps(self.root, values, grads, DIGITS, asked=asked, figures=DIGITS)
        return report

    def save(self, folder: str | os.PathLike[str]) -> tuple[Path, Path]:
        """Write the problem and the key to two HTML files in `folder`, and return their paths."""
        stem = Path(folder) / f"worksheet-{self.code}"
        return self.problem.save(f"{stem}.html"), self.key.save(f"{stem}-key.html")

    def __repr__(self) -> str:
        return repr(self.problem)

    def _repr_html_(self) -> str:
        return self.problem._repr_html_()

    def _forward(self, task: str = "") -> Section:
        """With a task it has blanks, and without one the answers."""
        entries = _rows(self._value_names, "", {} if task else self.values)
        return Section("1. Forward", task, entries=entries)

    def _backward(self, answered: bool) -> list[Section]:
        root, grads = self.root.label, self.grads if answered else {}
        task = "" if answered else f"Work out the derivative of {root} with respect to each number."
        first, *rest = (_rows(groups, f"∂{root}/∂", grads) for groups in self._grad_names)
        return [Section("2. Backward", task, entries=first), *(Section(entries=e) for e in rest)]


class GraphSheet(Worksheet):
    """Both passes through a teacher's graph. Its `root` is a copy, with a label on each box."""

    def __init__(self, root: Value) -> None:
        scene = _SheetScene(root, concise=True)
        _refuse_what_cannot_be_worked(scene)
        copies = deepcopy(scene.nodes)
        for node, copy in zip(scene.nodes, copies):
            copy.label = scene.names[node]
        self.root, self._scene = copies[-1], scene
        self._results = [node for node in scene.nodes if node in scene.records]
        leaves = scene.in_order(node for node in scene.nodes if node not in scene.records)
        backward = [*self._results[-2::-1], *leaves]
        self.values = {scene.names[node]: scene.values[node] for node in self._results}
        self.grads = {scene.names[node]: scene.grads.get(node, 0.0) for node in backward}
        self._value_names, self._grad_names = _chunks([*self.values]), [_chunks([*self.grads])]
        givens = [(scene.names[v], figure(scene.values[v], GIVEN_DIGITS)) for v in leaves]
        formulas = [scene.definition(node, _InFull(GIVEN_DIGITS)) for node in self._results]
        self._givens = Section(entries=_chunks(givens), working="\n".join(formulas))
        self.code = _code((givens, formulas))

    def _tasks(self) -> list[Section]:
        root, painter = self.root.label, Painter(self._scene, DIGITS, show="")
        picture = painter.whole()
        picture.graph_attr.update(size="6.8,4.5")  # inches
        lead = f"These numbers and formulas give {root}. Keep four significant figures."
        return [
            Section("", lead, picture if painter.size.columns <= MOST_DRAWN else None),
            self._givens,
            self._forward("Work out each result."),
            *self._backward(answered=False),
        ]

    def _answers(self) -> list[Section]:
        working = [worked_out(self._scene, node, DIGITS, DIGITS) for node in self._results]
        return [
            self._givens,
            self._forward(),
            Section(working=as_text([working])),
            *self._backward(answered=True),
            Section(working=as_text(Explanation(self._scene, DIGITS, several=True).equations())),
        ]


class _SheetScene(Scene):
    inlines_first_steps = True


class _InFull(Notation):
    most_terms = 1000  # a student cannot work from "a + b + … + z"


def _refuse_what_cannot_be_worked(scene: Scene) -> None:
    if not 1 < len(scene.nodes) <= MOST_NUMBERS:
        raise ValueError(
            f"A worksheet takes 2 to {MOST_NUMBERS} numbers, and this graph has "
            f"{len(scene.nodes):,}. If you label the results to ask for, short steps between them "
            "are not counted."
        )
    if scene.problem:
        raise UndefinedDerivative(scene.problem)
    for node, record in scene.records.items():
        if corner := scene.corner(node):
            raise ValueError(
                f"{graph.describe(node)} is at a {corner}, where no slope is the right answer. "
                "Change one of the numbers."
            )
        if record.op.forward is graph.refuse_closure:
            raise ValueError(f"{record.op.name} has no formula to print. Write out its steps.")


class NetworkSheet(Worksheet):
    """One step of training on `model`, `x`, `target` and `rate`, with the error E as its root.

    `asked` names the weights whose gradients are to be derived.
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
        weights = [weight for unit in units for weight in unit.weights]
        self.root = found.loss
        self.values = {reading.name: reading.value for reading in signals} | {"E": self.root.data}
        self.grads = {r.name: r.grad or 0.0 for r in (*reversed(signals), *weights)}
        names = signal_names(found)
        self._value_names, self._grad_names = [*names, ["E"]], [names[::-1]]
        for layer in reversed(found.layers):
            self._grad_names.append([[w.name for w in unit.weights] for unit in layer.units])
        rows = [found.inputs, *(unit.weights for unit in units)]
        self._givens = Section(entries=[[(r.name, figure(r.value)) for r in row] for row in rows])
        ends = [found.layers[-1], found.layers[0]][: len(matrices)]
        self._asked = [rng.choice(rng.choice(layer.units).weights) for layer in ends]
        self.asked = [weight.name for weight in self._asked]
        self.smallest_answer = min(abs(self.grads[name]) for name in self.asked)
        self.code = _code((matrices, self.x, self.target))

    def _tasks(self) -> list[Section]:
        outputs = [unit.output.name for unit in self._trace.layers[-1].units]
        error = " + ".join(f"({name} − {t:g})²" for name, t in zip(outputs, self.target))
        first = self._trace.layers[0].units[0]
        weight, source, end = first.weights[-1], self._trace.inputs[-1], first.sum or first.output
        rules = (
            "Each unit adds up its inputs, each times the weight on its wire, and puts out the "
            "sigmoid of that sum: sigmoid(s) = 1/(1 + exp(−s)). Its box shows the sum and then the "
            f"output. {weight.name} is the weight on the wire from {source.name} to {end.name}, "
            "and so on. The slope of the sigmoid is its output times (1 − its output). The error "
            f"is the sum of squared errors, E = {error}. Keep four significant figures."
        )
        sections = [
            Section("", rules, sketch(self._trace)),
            self._givens,
            self._forward("Work out each unit's sum and output, and then E."),
            *self._backward(answered=False),
        ]
        most_paths = math.prod(len(layer.units) for layer in self._trace.layers[1:])
        for part, name, paths in zip("ab", self.asked, [1, most_paths]):
            shape = "a product" if paths == 1 else "a sum over its paths, each a product"
            task = f"Write ∂E/∂{name} as {shape} of local slopes: in symbols, and then in numbers."
            room = min(3 + 3 * paths, 15)
            sections.append(Section(f"3{part}. The chain rule for {name}", task, room=room))
        task = f"Take a step of gradient descent at the rate {self.rate:g}. Give the new "
        blanks = [[(f"new {name}", "") for name in self.asked]]
        update = Section("4. The update", f"{task}{' and '.join(self.asked)}.", None, blanks)
        return [*sections, update]

    def _answers(self) -> list[Section]:
        derivations, updates = [], []
        for part, (name, value, _) in zip("ab", self._asked):
            working = as_text(explain(self.root, name, DIGITS).equations())
            derivations.append(Section(f"3{part}. The chain rule for {name}", working=working))
            grad = self.grads[name]
            step = self.rate * Term(None, name=f"∂E/∂{name}", value=grad)
            new = Term(None, name=name, value=value) - step
            sides = Notation(DIGITS).sides(new, value - self.rate * grad)
            updates.append(f"{name} ← {' = '.join(sides[1:])}")
        return [
            Section(picture=sketch(self._trace)),
            self._givens,
            self._forward(),
            Section(working=as_text(forward_pass(self._trace, DIGITS, DIGITS))),
            *self._backward(answered=True),
            *derivations,
            Section("4. The update", working="\n".join(updates)),
        ]


def _code(problem: object) -> str:
    return f"{zlib.crc32(repr(problem).encode()):08X}"


def _chunks(items: list[Any]) -> list[list[Any]]:
    return [items[start : start + MOST_COLUMNS] for start in range(0, len(items), MOST_COLUMNS)]


def _rows(
    groups: Iterable[list[str]], prefix: str, answers: Mapping[str, float]
) -> list[list[Entry]]:
    """As many whole groups to a row as fit. A name that has no answer gets a blank."""
    rows: list[list[Entry]] = []
    for names in groups:
        if not rows or len(rows[-1]) + len(names) > MOST_COLUMNS:
            rows.append([])
        rows[-1] += [(prefix + n, figure(answers[n], DIGITS) if answers else "") for n in names]
    return rows
