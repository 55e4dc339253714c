"""Family trees: Figures 2 to 4 of Rumelhart, Hinton and Williams, Nature 323 (1986).

>>> FACTS[0]
Fact(person='Christopher', relation='wife', answers=('Penelope',))
>>> training, held_out = split(seed=0)
>>> len(training), len(held_out)
(100, 4)
"""

import random
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean, pvariance
from typing import Any, NamedTuple

from autograd import dot, relu
from autograd.viz.digraph import Digraph
from nn import SGD, Adam, Layer, Module, fit, predict
from nn.classics import paper, report
from nn.classics.families import FACTS as FACTS
from nn.classics.families import GENERATION, NATIONALITY, PEOPLE, RELATIONS, Fact
from nn.classics.paper import score as score
from nn.plot import charts
from nn.training import History


class Recipe(NamedTuple):
    spread: float
    sweeps: int
    words: str


FEATURES: dict[str, Mapping[str, object]] = {"nationality": NATIONALITY, "generation": GENERATION}
RECIPES = {
    "working": Recipe(
        1.0,
        500,
        "Adam at rate 0.15 on batches of 10, with every weight shrunk by 4% after each sweep; the "
        "last 100 sweeps at a quarter of the rate, with no shrinking",
    ),
    "printed": Recipe(
        0.3,
        1500,
        "one step a sweep at rate 0.01 and momentum 0.9 (0.005 and 0.5 for the first 20), with "
        "every weight shrunk by 0.2% after each",
    ),
}


class Network(Module):
    """A person and a relation each pass through six units of their own before they meet."""

    def __init__(self) -> None:
        self.person, self.relation, self.central, self.answer, self.output = (
            Layer(nin, nout, activation="sigmoid", seed=0)
            for nin, nout in [(24, 6), (12, 6), (12, 12), (12, 6), (6, 24)]
        )

    def __call__(self, x: Any) -> Any:
        codes = self.person(x[:24]) + self.relation(x[24:])
        return self.output(self.answer(self.central(codes)))


class Feature(NamedTuple):
    """The person `unit` (from 1) that shows a feature best, and the `share` that it explains."""

    unit: int
    share: float


def split(seed: int = 0) -> tuple[list[Fact], list[Fact]]:
    """100 facts to train on, and four that are held out."""
    held_out = random.Random(f"held out {seed}").sample(FACTS, 4)  # apart from the weights' draws
    return [fact for fact in FACTS if fact not in held_out], held_out


def cases(facts: Sequence[Fact] = FACTS) -> paper.Cases:
    """An input for each of 24 people and 12 relations, and a target for each person."""
    X = [[float(name in fact[:2]) for name in PEOPLE + RELATIONS] for fact in facts]
    return X, [[float(name in fact.answers) for name in PEOPLE] for fact in facts]


def network(seed: int = 0, recipe: str = "working") -> Network:
    """An untrained network, with first weights of the size that `recipe` asks for."""
    return paper.randomized(Network(), paper.choose(RECIPES, recipe).spread, seed)


def error(outputs: Any, targets: Any) -> Any:
    """Half the sum of the squares by which outputs fall short of 0.8 (on) or exceed 0.2 (off)."""
    misses = [relu(output * (1 - 2 * on) + (on - 0.2)) for output, on in zip(outputs, targets)]
    return 0.5 * dot(misses, misses)


def train(
    model: Module,
    facts: Sequence[Fact],
    recipe: str = "working",
    *,
    epochs: int | None = None,
    seed: int = 0,
    **options: Any,
) -> History:
    """Train `model` on `facts` by the "working" or the "printed" recipe. `options` go to `fit`."""
    usual = paper.choose(RECIPES, recipe).sweeps
    sweeps, weights = usual if epochs is None else epochs, model.parameters()
    adam, sgd = Adam(weights, lr=0.15, betas=(0.9, 0.9)), SGD(weights, lr=0.005, momentum=0.5)

    def shrink(share: float) -> None:
        for weight in weights:
            weight.data *= 1 - share

    def after_working_sweep(sweep: int, loss: float) -> None:
        # Shrinking wears away all that serves just one fact. The last fifth lets the rest settle.
        if sweep <= 0.8 * sweeps:
            shrink(0.04)
        else:
            adam.lr = 0.15 / 4

    def after_printed_sweep(sweep: int, loss: float) -> None:
        shrink(0.002)
        if sweep == 20:
            sgd.lr, sgd.momentum = 0.01, 0.9
            # The paper remembers the last step, and SGD that step over the rate, now doubled.
            sgd.state = [[velocity / 2 for velocity in sgd.state[0]]]

    if recipe == "working":
        options |= {"optimizer": adam, "callback": after_working_sweep, "batch_size": 10}
    else:
        options |= {"optimizer": sgd, "callback": after_printed_sweep, "reduction": "sum"}
    X, y = cases(facts)
    return fit(model, X, y, loss=error, epochs=sweeps, seed=seed, **options)


def answers(model: Module, fact: Fact) -> tuple[str, ...]:
    """The people whose outputs come on when `model` is asked about `fact`."""
    (outputs,) = predict(model, cases([fact])[0])
    return tuple(name for name, output in zip(PEOPLE, outputs) if output > 0.5)


def shares(model: Network, feature: str) -> list[float]:
    """How far the "nationality" or the "generation" appears in the weights of each person unit.

    A share is the part of the variance of a unit's 24 weights that lies between the groups: 1 if
    the weight depends on nothing else. An untrained network shows what chance gives.
    """
    groups = [FEATURES[feature][person] for person in PEOPLE]
    found = []
    for unit in model.person.neurons:
        weights = [w.data for w in unit.w]
        means = [fmean(w for w, its in zip(weights, groups) if its == group) for group in groups]
        found.append(pvariance(means) / (pvariance(weights) or 1.0))
    return found


def features(model: Network) -> dict[str, Feature]:
    """For "nationality" and "generation", the person unit with the largest of the `shares`."""
    every = {name: shares(model, name) for name in FEATURES}
    return {name: Feature(xs.index(max(xs)) + 1, max(xs)) for name, xs in every.items()}


def figure(model: Network, history: History | None = None) -> Digraph:
    """Hinton diagrams of the six person units, for each family, with generations in brackets."""
    matrix = [*zip(*([w.data for w in unit.w] for unit in model.person.neurons))]
    largest = max(abs(weight) for row in matrix for weight in row)
    names = [f"{name} ({GENERATION[name]})" for name in PEOPLE]
    halves = slice(12), slice(12, None)
    shown = [charts.hinton(matrix[half], names[half], range(1, 7), largest) for half in halves]
    for chart in shown:
        chart.x = chart.x._replace(label="person unit")
    shown[0].title = "weights from each person (generation)"
    return report.picture(shown, history)


def replay(out: Path, seed: int = 0, recipe: str = "working") -> None:
    """Train a network, print its results beside the paper's, and draw it in the folder `out`."""
    settings = paper.choose(RECIPES, recipe)
    report.say(
        "Family trees (Rumelhart, Hinton and Williams, 1986, Figures 2 to 4)",
        "Given a person and a relation, name the relative. Each person is an input of its own, so "
        "any likeness between people is something that the six person units have to learn.",
        f"Seed {seed}, the {recipe} recipe, for {settings.sweeps:,} sweeps: {settings.words}.",
        "Both recipes have the paper's network and its error. The printed one has learned nothing "
        "in our runs; the working one is ours. Choose with --recipe.",
    )
    model, (training, held_out) = network(seed, recipe), split(seed)
    by_chance = features(model)
    fast = all(map(find_spec, ("numpy", "llvmlite")))
    if not fast:
        report.say('This runs on the engine. After pip install ".[fast]" it takes only seconds.')
    history = train(model, training, recipe, seed=seed, progress=True, compiled=fast)
    rows = [
        ("", "this run", "in 1986"),
        ("training cases right", f"{score(model, *cases(training))} of 100", "learned"),
        ("held-out cases right", f"{score(model, *cases(held_out))} of 4", "4 and 3, in two runs"),
    ]
    for name, (unit, share) in features(model).items():
        ours = f"{share:.0%} of unit {unit} (untrained: {by_chance[name].share:.0%})"
        rows.append((name, ours, "found"))
    report.table(rows)
    report.say(
        "The last two rows take the person unit that shows the feature best, and give the share of "
        "the variance in its weights that the feature explains. One run proves little: even "
        "rounding changes its course. docs/classics.md has the rates over 30 seeds."
    )
    rows = [("held out", "the network says", "the truth")]
    for fact in held_out:
        said = ", ".join(answers(model, fact)) or "nobody"
        rows.append((f"{fact.person}'s {fact.relation}", said, ", ".join(fact.answers)))
    report.table(rows)
    report.write(figure(model, history), out, "family-trees")
