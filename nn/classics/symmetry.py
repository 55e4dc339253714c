"""Mirror symmetry: Figure 1 of Rumelhart, Hinton and Williams, Nature 323 (1986).

>>> score(paper_network(), *cases())
64
"""

from itertools import product
from pathlib import Path
from typing import Any

import nn
from autograd.viz.digraph import Digraph
from nn import MLP, SGD
from nn.classics import paper, report
from nn.classics.paper import score as score
from nn.plot import charts
from nn.training import History

SWEEPS, MOMENTUM, SPREAD = 1425, 0.9, 0.3
RATES = {"working": 0.03, "printed": 0.1}  # all that the two recipes differ in


def cases() -> paper.Cases:
    """All 64 rows of six bits. The target is 1 for the eight that read the same backwards."""
    X = [list(bits) for bits in product((0, 1), repeat=6)]
    return X, [int(bits == bits[::-1]) for bits in X]


def network(seed: int = 0) -> MLP:
    """An untrained network: six inputs, two hidden units and one output, all logistic."""
    return paper.randomized(MLP(6, [2, 1], activation=["sigmoid"] * 2, seed=0), SPREAD, seed)


def paper_network() -> MLP:
    """The network with the weights that the paper prints."""
    hidden = [[14.2, -3.6, 7.2, -7.2, 3.6, -14.2], [-14.2, 3.6, -7.1, 7.1, -3.6, 14.2]]
    return MLP.from_weights([hidden, [[-8.8, -8.8]]], [[-1.1, -1.1], [6.4]], "sigmoid", "sigmoid")


def train(model: MLP, recipe: str = "working", *, epochs: int = SWEEPS, **options: Any) -> History:
    """Train `model` by the "working" or the "printed" recipe. `options` go to `fit`."""
    sgd = SGD(model.parameters(), lr=paper.choose(RATES, recipe), momentum=MOMENTUM)
    return paper.train(model, cases(), sgd, epochs=epochs, **options)


def ratio(model: MLP) -> list[float]:
    """The sizes of the three mirrored pairs of weights, sorted, as multiples of the smallest.

    >>> [round(size, 1) for size in ratio(paper_network())]
    [1.0, 2.0, 3.9]
    """
    sizes = sorted(sum(abs(w[i]) + abs(w[-1 - i]) for w in _hidden(model)) for i in range(3))
    return [size / sizes[0] for size in sizes]


def mismatch(model: MLP) -> float:
    """How far mirrored weights are from equal and opposite: 0 if exactly, 1 if of the same sign."""
    pairs = [pair for weights in _hidden(model) for pair in zip(weights, weights[::-1])]
    return sum(abs(a + b) for a, b in pairs) / sum(abs(a) + abs(b) for a, b in pairs)


def figure(model: MLP, history: History | None = None) -> Digraph:
    """A Hinton diagram of the weights from the inputs to the hidden units."""
    units = [f"hidden unit {number}" for number, _ in enumerate(_hidden(model), 1)]
    inputs = [f"x{index}" for index in "₁₂₃₄₅₆"]
    return report.picture([charts.hinton(model.layers[0], units, inputs)], history)


def replay(out: Path, seed: int = 0, recipe: str = "working") -> None:
    """Train a network, print it beside the paper's, and draw it in the folder `out`."""
    report.say(
        "Mirror symmetry (Rumelhart, Hinton and Williams, 1986, Figure 1)",
        "Do six bits read the same backwards? No bit tells anything by itself, so the two hidden "
        "units must find features of their own.",
        f"Seed {seed}, the {recipe} recipe: {SWEEPS:,} sweeps at rate "
        f"{paper.choose(RATES, recipe)}, with momentum {MOMENTUM}. The printed recipe has the rate "
        f"{RATES['printed']}, which leaves most seeds unsolved by then; the working one has "
        f"{RATES['working']}. Choose with --recipe.",
    )
    model = network(seed)
    history = train(model, recipe, progress=True)
    names = ["cases right", "hidden unit 1", "hidden unit 2", "hidden biases", "output weights"]
    names += ["output bias", "mirror mismatch", "ratio of the pairs"]
    columns = zip(names, _column(model), _column(paper_network()))
    # Six weights twice over are too wide for one line, so the paper's go under ours.
    report.table(
        row
        for name, ours, theirs in columns
        for row in [(name, "ours", ours), ("", "paper", theirs)]
    )
    if score(model, *cases()) == 64:
        report.say(
            "Where mirrored weights are equal and opposite, a symmetric row sums to 0 and leaves "
            "both hidden units at rest. The three sizes keep any other row from cancelling: it "
            "flips one unit, which turns the output off. Both 1 : 2 : 4 and 2 : 3 : 4 do that."
        )
    else:
        report.say("This run has not solved the task. Answering no to every row gets 56 right.")
    report.write(figure(model, history), out, "symmetry")
    report.write(nn.draw(model), out, "symmetry-network")


def _hidden(model: MLP) -> list[list[float]]:
    return [[weight.data for weight in neuron.w] for neuron in model.layers[0].neurons]


def _column(model: MLP) -> list[str]:
    hidden, biases, (output,), bias = model.state_dict().values()
    return [
        f"{score(model, *cases())} of 64",
        *map(report.signed, [*hidden, biases, output, bias]),
        f"{mismatch(model):.1%}",
        " : ".join(f"{size:.1f}" for size in ratio(model)),
    ]
