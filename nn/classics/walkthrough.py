"""Printing one step of backpropagation, each number beside the one that its source prints."""

import math
import os
import sys
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import autograd
from autograd.viz.explanation import Equation
from autograd.viz.notation import PRODUCT, Notation
from autograd.viz.text import figure
from nn.classics import report
from nn.layers import MLP
from nn.losses import Loss
from nn.optimizers import SGD
from nn.pictures.case import trace
from nn.pictures.drawing import draw
from nn.pictures.working import forward_pass

WIDTH, MARGIN, OURS = 80, 9, 59  # of the page, of the names on its left, and of our side of it
BOLD, FAINT, RED, GREEN = 1, 2, 31, 32


@dataclass
class Walkthrough:
    """The case `x` in `model`, as it stands now.

    `printed` has the figures of the `source`, and `slips` the number of the slip that spoils any
    of them, each under the name that a derivation gives it. A figure counts as right if it is
    within the relative `tolerance` of ours.
    """

    model: MLP
    x: Sequence[float]
    target: Sequence[float]
    loss: Loss
    source: str
    printed: Mapping[str, float]
    slips: Mapping[str, int]
    tolerance: float

    def __post_init__(self) -> None:
        self.trace = trace(self.model, self.x, self.target, self.loss)
        self._said: set[str] = set()

    def heading(self, title: str, compared: bool = True) -> None:
        side = f" {self.source} " if compared else ""
        rule = "─" * (OURS - len(title) - 2) + side.ljust(WIDTH - OURS + 1, "─")
        print(f"\n{_styled(title, BOLD)} {_styled(rule, FAINT)}\n")

    def say(self, text: str, lead: str = "") -> None:
        first, rest = f"  {lead}", " " * (2 + len(lead))
        print(textwrap.fill(text, WIDTH, initial_indent=first, subsequent_indent=rest))

    def line(self, name: str, right: str, exact: float | None = None, key: str = "") -> None:
        """A line of ours, and beside it the source's figure for `key` (by default, `name`)."""
        ours, key = f"{name:>{MARGIN}} {right}", key or name
        if exact is None or key not in self.printed:
            print(ours)
            return
        if key in self.slips:
            verdict = _styled(f"✗ slip {self.slips[key]}", RED)
        elif math.isclose(self.printed[key], exact, rel_tol=self.tolerance):
            verdict = _styled("✓", GREEN)
        else:
            verdict = _styled("✗", RED)
        print(f"{ours:{OURS - 1}} {figure(self.printed[key], 9):12} {verdict}")

    def introduce(self, title: str, text: str) -> None:
        """The inputs, the targets and each layer's matrix."""
        self.heading(title, compared=False)
        self.say(text)
        print()
        for name, numbers in {"inputs": self.x, "targets": self.target}.items():
            self.line(name, "  " + "  ".join(f"{number:g}" for number in numbers))
        for layer in self.trace.layers:
            print()
            for place, unit in enumerate(layer.units):
                cells = (f"{w.name} = {w.value:g}" for w in (*unit.weights, unit.bias) if w)
                row = "".join(f"{cell:13}" for cell in cells).rstrip()
                self.line("" if place else layer.name, "  " + row)

    def both_passes(self, output: str, hidden: str, stem: Path) -> None:
        """Forward, and back to an `output` weight and to a `hidden` weight of the first unit.

        Their pictures go to files whose names start with `stem`.
        """
        root, network = self.trace.loss, draw(self.model, self.x, self.target, self.loss)
        self._written = {network.write(f"{stem}-network.svg"): "every value and gradient"}
        for name in output, hidden:
            path = f"{stem}-{unicodedata.normalize('NFKC', name)}.svg"
            self._written[autograd.draw(root, name).write(path)] = f"the paths from E to {name}"
        steps = autograd.stepper(root, self.model.parameters())
        self._written[steps.save(f"{stem}-steps.html")] = "both passes, step by step"
        self.heading("1. Forward: from the inputs to the error")
        for place, paragraph in enumerate(forward_pass(self.trace, 4, 6)):
            print(end="\n" if place else "")
            for equation in paragraph:
                self._equation(equation)
        self.heading(f"2. Backward: the output weight {output}")
        self.derive(output)
        self.heading(f"3. Backward: the hidden weight {hidden}")
        self.say(f"{hidden} acts through h₁, which feeds both outputs. So two paths add up.")
        print()
        self.derive(hidden)

    def derive(self, weight: str) -> None:
        """The chain rule for `weight`, less the steps that an earlier derivation took."""
        *steps, (product,) = autograd.explain(self.trace.loss, weight, digits=4).equations()
        for paragraph in steps:
            if paragraph[-1].left not in self._said:
                self._said.add(paragraph[-1].left)
                for equation in paragraph:
                    self._equation(equation)
                print()
        factors = product.sides[0][0]
        self.say("All the factors together:")
        self.line(product.left, f"= {factors}")
        grad = self.trace.grads[weight]
        self.line("", f"= {_styled(figure(grad, 9), BOLD)}")

    def update(self, optimizer: SGD, shown: Iterable[str]) -> None:
        """Take the first step, and show what it does to the weights named in `shown`."""
        self.heading("4. The update: each weight moves against its gradient")
        self._step(optimizer)
        after = trace(self.model, self.x, self.target, self.loss).values
        for name in shown:
            old, grad = self.trace.values[name], Notation(6)(self.trace.grads[name], PRODUCT)
            right = f"← {old:g} − {optimizer.lr:g} × {grad} = {figure(after[name], 9)}"
            self.line(name, right, after[name], f"new {name}")
        print()
        right = f"falls from {figure(self.trace.loss.data, 9)} to {figure(after['E'], 9)}"
        self.line("E", right, after["E"], "new E")

    def train(self, optimizer: SGD) -> None:
        """Go on from the first step, and report at each power of ten."""
        self.heading("6. Training: the same step, until the error is near 0", compared=False)
        self.line("step", f"  {'E':13}outputs")
        for step in range(1, 10_001):
            if math.log10(step).is_integer():
                outputs = self.model(list(self.x))
                error = self.loss(outputs, self.target).data
                numbers = "  ".join(f"{output:.4f}" for output in outputs)
                self.line(f"{step:,}", f"  {figure(error, 6):13}{numbers}")
            self._step(optimizer)
        self.line("target", " " * 15 + "  ".join(f"{t:.4f}" for t in self.target))

    def finish(self, optimizer: SGD, title: str, *slips: str) -> None:
        """Tell the source's `slips`, train, and name the pictures."""
        self.heading(f"5. {title}", compared=False)
        for number, slip in enumerate(slips, 1):
            self.say(slip, f"{number}. ")
        self.train(optimizer)
        self.heading("Pictures: open them in a browser", compared=False)
        report.table(self._written.items())

    def _equation(self, equation: Equation) -> None:
        *rows, (name, right, _) = equation.rows(OURS - MARGIN - 5)
        for row in rows:
            self.line(*row[:2])
        self.line(name, right, equation.value, equation.left)

    def _step(self, optimizer: SGD) -> None:
        self.model.zero_grad()
        self.loss(self.model(list(self.x)), self.target).backward()
        optimizer.step()


def _styled(text: str, code: int) -> str:
    # Windows' older console shows these codes as they are; its Terminal sets WT_SESSION.
    able = sys.stdout.isatty() and (os.name != "nt" or "WT_SESSION" in os.environ)
    return f"\033[{code}m{text}\033[0m" if able and not os.environ.get("NO_COLOR") else text
