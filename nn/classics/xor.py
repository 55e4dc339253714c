"""Exclusive or, with one hidden unit (Parallel Distributed Processing, volume 1, chapter 8).

>>> score(paper_network(), *cases())
4
"""

from pathlib import Path
from typing import Any

from autograd.viz.digraph import Digraph
from nn import SGD, Module, Neuron, predict
from nn.classics import paper, report
from nn.classics.paper import score as score
from nn.plot import charts
from nn.training import History

SWEEPS = 558  # as printed
RATES = {"working": 2.0, "printed": 0.5}
MOMENTUM, SPREAD = 0.9, 1.0  # our choice, for both recipes


class Network(Module):
    """The output unit sees both inputs directly, and the hidden unit as a third."""

    def __init__(self) -> None:
        self.hidden = Neuron(2, activation="sigmoid", seed=0)
        self.output = Neuron(3, activation="sigmoid", seed=0)

    def __call__(self, x: Any) -> Any:
        return self.output([*x, self.hidden(x)])


def cases() -> paper.Cases:
    """The targets are 0.1 and 0.9, since a sigmoid never reaches 0 or 1."""
    return [[0, 0], [0, 1], [1, 0], [1, 1]], [0.1, 0.9, 0.9, 0.1]


def network(seed: int = 0) -> Network:
    """An untrained network."""
    return paper.randomized(Network(), SPREAD, seed)


def paper_network() -> Network:
    """The network with the weights that the book prints."""
    model = Network()
    for parameter, weight in zip(model.parameters(), [-6.4, -6.4, 2.2, -4.2, -4.2, -9.4, 6.3]):
        parameter.data = weight
    return model


def train(
    model: Module, recipe: str = "working", *, epochs: int = SWEEPS, **options: Any
) -> History:
    """Train `model` by the "working" or the "printed" recipe. `options` go to `fit`."""
    sgd = SGD(model.parameters(), lr=paper.choose(RATES, recipe), momentum=MOMENTUM)
    return paper.train(model, cases(), sgd, epochs=epochs, **options)


def figure(model: Module, history: History | None = None) -> Digraph:
    """The regions where the output is on and off."""
    return report.picture([charts.boundary(model, *cases())], history)


def replay(out: Path, seed: int = 0, recipe: str = "working") -> None:
    """Train a network, print it beside the book's, and draw it in the folder `out`."""
    report.say(
        "Exclusive or (Parallel Distributed Processing, 1986, chapter 8, Figure 3)",
        "No single unit can compute it: no line parts 01 and 10 from 00 and 11. One hidden unit "
        "is enough, if the output also sees the inputs.",
        f"Seed {seed}, the {recipe} recipe: {SWEEPS} sweeps at rate {paper.choose(RATES, recipe)}. "
        f"The printed recipe has the rate {RATES['printed']}; the working one has "
        f"{RATES['working']}, and is stuck less often. Choose with --recipe. The momentum of "
        f"{MOMENTUM} and the first weights, within ±{SPREAD:g}, are our choice in both.",
    )
    model, book, (X, y) = network(seed), paper_network(), cases()
    history = train(model, recipe, progress=True)

    def column(model: Network) -> list[object]:
        weights = [parameter.data for parameter in model.parameters()]
        parts = weights[:2], weights[2:3], weights[3:5], weights[5:6], weights[6:]
        outputs = [f"{output:.2f}" for output in predict(model, X)]
        return [*outputs, f"{score(model, X, y)} of 4", *map(report.signed, parts)]

    names = [f"output for {a} {b} (target {target})" for (a, b), target in zip(X, y)]
    names += ["cases right", "inputs to hidden", "hidden bias", "inputs to output"]
    names += ["hidden to output", "output bias"]
    report.table([("", "this run", "the book"), *zip(names, column(model), column(book))])
    if score(model, X, y) < 4:
        report.say(
            "This run has not solved the task: it needs more sweeps, or other first weights."
        )
    report.say(
        "The book's hidden unit comes on only for 00. Other first weights lead to other solutions, "
        "such as a unit that detects 11."
    )
    report.write(figure(model, history), out, "xor")
