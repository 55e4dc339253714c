"""Whole programs, with nothing changed but the class of their numbers, beside the lean baseline."""

import math
import operator
import random
import sys
from pathlib import Path
from statistics import geometric_mean

from autograd import Value
from autograd.storage import FORM
from benchmarks import learners
from benchmarks.lean import Lean
from benchmarks.timing import duration, race, table

SCRIPT = Path(__file__).with_name("word_model.py").read_text("utf-8")


def transformer(V):
    """The whole script: reading, 30 steps of training, and sampling."""
    line = "from benchmarks.lean import Lean as Value"
    source = SCRIPT if V is Lean else SCRIPT.replace(line, "from autograd import Value")
    exec(source, names := {})
    assert names["Value"] is V
    results = [*names["losses"], *map(ord, "".join(names["samples"]))]
    names.clear()
    return results


def trained(learner, steps):
    def program(V):
        step, _, arguments = learner(V, operator.getitem)
        return [step(*arguments(t)) for t in range(steps)]

    return program


def simulation(V):
    """Aim a satellite: descend on the miss of its orbit, through 300 steps of leapfrog."""
    launch, misses = [V(0.1), V(1.1)], []
    for _ in range(15):
        (vx, vy), x, y = launch, 1.0, 0.0
        for _ in range(300):
            x, y = x + 0.005 * vx, y + 0.005 * vy
            pull = 0.01 * (x * x + y * y) ** -1.5
            vx, vy = vx - pull * x, vy - pull * y
            x, y = x + 0.005 * vx, y + 0.005 * vy
        miss = (x + 1.2) ** 2 + (y - 0.4) ** 2
        miss.backward()
        for v in launch:
            v.data, v.grad = v.data - 0.005 * v.grad, 0
        misses.append(miss.data)
    return misses


def small_expressions(V):
    """Logistic regression, with a graph and a step for each of 3,000 cases."""
    rng, (a, b, c), losses = random.Random(0), (V(0.0), V(0.0), V(0.0)), []
    for _ in range(3000):
        x, y = rng.gauss(0, 1), rng.gauss(0, 1)
        p = 1 / (1 + (-(a * x + b * y + c)).exp())
        loss = -(p if x > y else 1 - p).log() + 0.001 * (a * a + b * b)
        loss.backward()
        for w in a, b, c:
            w.data, w.grad = w.data - 0.1 * w.grad, 0
        losses.append(loss.data)
    return losses


PROGRAMS = {
    "transformer, on real text": transformer,
    "character RNN": trained(learners.recurrent, 20),
    "tiny CNN": trained(learners.convolutional, 30),
    "an orbit": simulation,
    "small expressions": small_expressions,
}


def main():
    sys.setrecursionlimit(100_000)  # the baseline sorts recursively
    rows, ratios = [], []
    for name, program in PROGRAMS.items():
        pairs = zip(program(Value), program(Lean), strict=True)
        assert all(math.isclose(ours, theirs, rel_tol=1e-7) for ours, theirs in pairs)
        t = race({V: lambda V=V: program(V) for V in (Value, Lean)}, rounds=3)
        ratios.append(t[Lean] / t[Value])
        rows.append([name, duration(t[Value]), duration(t[Lean]), f"{ratios[-1]:.1f}x"])
    rows.append(["geometric mean", "", "", f"{geometric_mean(ratios):.1f}x"])
    table(f"Whole programs ({FORM})", ["program", "chalkgrad", "lean", "speed"], rows)


if __name__ == "__main__":
    main()
