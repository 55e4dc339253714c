"""Matt Mazur's "A Step by Step Backpropagation Example": a 2-2-2 sigmoid network."""

from pathlib import Path

from autograd import Value, dot
from autograd.viz.text import figure, subscript
from nn.classics import paper
from nn.classics.walkthrough import Walkthrough
from nn.layers import MLP
from nn.optimizers import SGD
from nn.pictures.case import trace

INPUT, TARGET, RATE = (0.05, 0.10), (0.01, 0.99), 0.5
loss = paper.error  # half the sum of the squared errors

# What the post prints.
PRINTED_VALUES = {"o₁": 0.75136507, "o₂": 0.772928465, "E": 0.298371109}
PRINTED_GRADS = {"w₅": 0.082167041, "w₁": 0.000438568}
_PRINTED_AFTER = {
    **{"w₁": 0.149780716, "w₂": 0.19956143, "w₃": 0.24975114, "w₄": 0.29950229},
    **{"w₅": 0.35891648, "w₆": 0.408666186, "w₇": 0.511301270, "w₈": 0.561370121},
    "E": 0.291027924,
}


def network() -> MLP:
    """The network before its first step, its weights labelled w₁ to w₈ as in the post.

    >>> round(loss(network()(INPUT), TARGET).data, 9)
    0.298371109
    """
    matrices = [[[0.15, 0.20], [0.25, 0.30]], [[0.40, 0.45], [0.50, 0.55]]]
    model = MLP.from_weights(matrices, [[0.35, 0.35], [0.60, 0.60]], "sigmoid", "sigmoid")
    for number, weight in enumerate(weights(model), 1):
        weight.label = "w" + subscript(number)
    return model


def weights(model: MLP) -> list[Value]:
    """The parameters that learn. The post never updates its biases."""
    return [w for layer in model.layers for neuron in layer.neurons for w in neuron.w]


def hasty_error() -> float:
    """The error after a faulty step, which goes back through output weights already updated."""
    model = network()
    hidden, output = model.layers
    found = trace(model, INPUT, TARGET, loss).layers[1]
    for neuron, grads in zip(output.neurons, found.weight_grads):
        for weight, grad in zip(neuron.w, grads):
            weight.data -= RATE * grad
    signals = hidden(INPUT)
    dot(found.sum_grads, [dot(neuron.w, signals) for neuron in output.neurons]).backward()
    SGD([w for neuron in hidden.neurons for w in neuron.w], lr=RATE).step()
    return float(loss(model(INPUT), TARGET).data)


def replay(out: Path) -> None:
    """Print the example, and write its pictures to the folder `out`."""
    model = network()
    printed = PRINTED_VALUES | {f"∂E/∂{name}": grad for name, grad in PRINTED_GRADS.items()}
    printed |= {f"new {name}": number for name, number in _PRINTED_AFTER.items()}
    walk = Walkthrough(model, INPUT, TARGET, loss, "Mazur", printed, {"new E": 1}, tolerance=1e-6)
    walk.introduce(
        "Matt Mazur's step-by-step example",
        "A network of 2 inputs, 2 hidden units and 2 outputs learns one case. Its biases stay as "
        "they are. The engine computes each number on the left; on the right are the post's.",
    )
    walk.both_passes("w₅", "w₁", Path(out) / "mazur")
    optimizer = SGD(weights(model), lr=RATE)
    walk.update(optimizer, [weight.label for weight in weights(model)])
    walk.finish(
        optimizer,
        "The post's slip",
        "Its new weights are right, but its new error does not come from them. Update w₅ to w₈ "
        f"first and send the gradient back through their new values, and E = "
        f"{figure(hasty_error(), 9)}, as printed. Find every gradient before you move any weight.",
    )
