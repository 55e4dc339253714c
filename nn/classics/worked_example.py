"""One step of backpropagation through a 3-3-2 sigmoid network, beside an article's own numbers.

The article is "Neural network and deep learning: error inverse propagation algorithm". Its network
comes from Tariq Rashid's *Make Your Own Neural Network*.
"""

from pathlib import Path

from autograd import dot
from nn.classics.walkthrough import Walkthrough
from nn.layers import MLP
from nn.losses import sse
from nn.optimizers import SGD

INPUT, TARGET, RATE = (0.9, 0.1, 0.8), (0.01, 0.99), 0.5
loss = sse

# What the article prints, slips and all.
PRINTED_VALUES = {
    **{"a₁": 1.16, "a₂": 0.42, "a₃": 0.62, "h₁": 0.761, "h₂": 0.603, "h₃": 0.650},
    **{"z₁": 0.975, "z₂": 0.888, "o₁": 0.726, "o₂": 0.708, "E": 0.59218},
}
PRINTED_GRADS = {
    **{"o₁": 1.432, "z₁": 0.285853788, "z₂": -0.116599104, "V₁₁": 0.216777826848},
    **{"h₁": 0.0624363156, "W₁₁": 0.010220269181},
}
_PRINTED_OTHERS = {
    **{"∂o₁/∂z₁": 0.198924, "∂z₁/∂V₁₁": 0.761, "∂z₁/∂h₁": 0.3, "∂z₂/∂h₁": 0.2},
    **{"∂h₁/∂a₁": 0.181879, "∂a₁/∂W₁₁": 0.9, "new V₁₁": 0.191611086576, "new W₁₁": 0.89488986541},
}
_PRINTED_THIRD_ROW = (0.8, 0.1, 0.9)
_SLIPS = {"∂E/∂z₁": 2, "∂z₂/∂h₁": 3, "∂E/∂h₁": 3, "∂E/∂W₁₁": 3, "new W₁₁": 3}


def network() -> MLP:
    """The network before its first step. It has no biases.

    >>> round(loss(network()(INPUT), TARGET).data, 4)
    0.5923
    """
    hidden = [[0.9, 0.3, 0.4], [0.2, 0.8, 0.2], [0.1, 0.5, 0.6]]
    output = [[0.3, 0.7, 0.5], [0.6, 0.5, 0.2]]
    return MLP.from_weights([hidden, output], activation="sigmoid", output="sigmoid")


def replay(out: Path) -> None:
    """Print the example, and write its pictures to the folder `out`."""
    model = network()
    printed = PRINTED_VALUES | _PRINTED_OTHERS | {f"∂E/∂{k}": g for k, g in PRINTED_GRADS.items()}
    walk = Walkthrough(model, INPUT, TARGET, loss, "article", printed, _SLIPS, tolerance=0.005)
    walk.introduce(
        "One step of backpropagation",
        "A network of 3 inputs, 3 hidden units and 2 outputs learns one case. The engine computes "
        "each number on the left. On the right is what a published article gets by hand, with "
        "three decimals. They do not always agree.",
    )
    walk.both_passes("V₁₁", "W₁₁", Path(out) / "worked-example")
    optimizer = SGD(model.parameters(), lr=RATE)
    walk.update(optimizer, ["V₁₁", "W₁₁"])
    walk.finish(optimizer, "The article's slips", *_slips(walk.trace.values, walk.trace.grads))


def _slips(values: dict[str, float], grads: dict[str, float]) -> list[str]:
    row = tuple(values[name] for name in ("W₃₁", "W₃₂", "W₃₃"))
    return [
        f"It prints the third hidden row as {_PRINTED_THIRD_ROW}, which would make a₃ = "
        f"{dot(_PRINTED_THIRD_ROW, INPUT):g}. Its own {values['a₃']:g}, and all that follows, "
        f"come from {row}.",
        f"It finds ∂E/∂o₁ = {PRINTED_GRADS['o₁']}, then copies that as 1.437 into ∂E/∂z₁.",
        f"It takes {_PRINTED_OTHERS['∂z₂/∂h₁']} for the weight from h₁ to z₂, which is V₂₁ = "
        f"{values['V₂₁']:g}. The two paths should nearly cancel; now they do not, and ∂E/∂W₁₁ "
        f"comes out {PRINTED_GRADS['W₁₁'] / grads['W₁₁']:.0f} times too large.",
        "Two misprints do no harm: 0.706 for 0.708 in the second error, and a stray 0.191611086576 "
        "in the last update.",
    ]
