"""What PyTorch computes for the problems below. The tests read it from stored/pytorch.json.

To write that file again, install the bench extra and run: python -m tests.nn.pytorch_oracle
"""

import json
import math
import re
from pathlib import Path

PATH = Path(__file__).parent / "stored" / "pytorch.json"

OPTIMIZERS = {
    "plain": ("SGD", {"lr": 0.05}),
    "momentum": ("SGD", {"lr": 0.02, "momentum": 0.9}),
    "decay": ("SGD", {"lr": 0.05, "weight_decay": 0.1}),
    "momentum and decay": ("SGD", {"lr": 0.02, "momentum": 0.8, "weight_decay": 0.1}),
    "adam": ("Adam", {}),
    "adam, all set": ("Adam", {"lr": 0.1, "betas": (0.7, 0.9), "eps": 1e-3, "weight_decay": 0.1}),
}
START, STEPS, SLOWER_AFTER = [1.5, -0.7, 0.2], 30, 10

X = [[math.sin(3 * row + column * column) for column in range(3)] for row in range(11)]
PAIRS = [[math.cos(row), row / 5] for row in range(11)]
# For each loss: the activation to train it with, and the targets of two outputs.
PROBLEMS = {
    "sse": ("tanh", PAIRS),
    "mse": ("gelu", PAIRS),
    "hinge": ("leaky_relu", [[1 - 2 * (row % 2), 1 - 2 * (row % 3 > 0)] for row in range(11)]),
    "binary_cross_entropy": ("sigmoid", [[row % 2, int(row % 3 > 0)] for row in range(11)]),
    "cross_entropy": ("relu", [row % 2 for row in range(11)]),
}
EPOCHS = 6


def valley(a, b, c):
    return (a - b * b) ** 2 + (1 - b) ** 2 + (a * c).tanh() ** 2


def stored():
    return json.loads(PATH.read_text(encoding="utf-8"))


def examples():
    """The models of docs/models.md, untrained, each with a few of its cases and its loss."""
    page = (Path(__file__).parents[2] / "docs/models.md").read_text(encoding="utf-8")
    names = {"__name__": "models"}
    for block in re.findall(r"^```python\n(.*?)^```", page, re.M | re.S):
        if "nn.fit(" not in block:
            exec(block, names)
    nn, few = names["nn"], lambda X, y: (names[X][:6], names[y][:6])
    return {
        "bigram": (names["bigram"], *few("before", "after"), nn.cross_entropy),
        "embeddings": (names["Speller"]().eval(), *few("contexts", "after"), nn.cross_entropy),
        "rnn": (names["RNN"](), *few("prefixes", "suffixes"), names["per_letter"]),
        "cnn": (names["CNN"](), *few("images", "upright"), nn.binary_cross_entropy),
    }


def example_gradients(torch):
    """The mean loss and its gradient, by PyTorch's own layers. A neuron is a row, its bias last."""
    functional = torch.nn.functional

    def linear(x, rows):
        return functional.linear(x, rows[:, :-1], rows[:, -1])

    def bigram(x, y, table):
        return functional.cross_entropy(functional.embedding(x, table), y)

    def embeddings(x, y, table, hidden, output):
        h = linear(functional.embedding(x, table).flatten(), hidden).tanh()
        return functional.cross_entropy(linear(h, output), y)

    def rnn(x, y, table, cell, output):
        width, size = table.shape[1], len(cell)
        weights = {"weight_ih_l0": cell[:, :width], "weight_hh_l0": cell[:, width:-1]}
        weights |= {"bias_ih_l0": cell[:, -1], "bias_hh_l0": torch.zeros(size)}
        states, _ = torch.func.functional_call(torch.nn.RNN(width, size), weights, table[x])
        return functional.cross_entropy(linear(states, output), y)

    def cnn(x, y, filters, output):
        maps = functional.conv2d(x[None], filters[:, :-1].reshape(-1, 1, 3, 3), filters[:, -1])
        logit = linear(functional.max_pool2d(maps.relu(), 2).flatten(), output)[0]
        return functional.binary_cross_entropy_with_logits(logit, y.double())

    found = {}
    for loss, (name, (model, X, y, _)) in zip((bigram, embeddings, rnn, cnn), examples().items()):
        tensors = []
        for _, part in model.named_modules():
            if hasattr(part, "weight") or hasattr(part, "neurons"):
                rows = getattr(part, "weight", None) or [[*n.w, n.b] for n in part.neurons]
                tensors.append(torch.tensor([[w.data for w in row] for row in rows]))
                tensors[-1].requires_grad_()
        mean = sum(loss(torch.tensor(a), torch.tensor(b), *tensors) for a, b in zip(X, y)) / len(X)
        mean.backward()
        grads = [x for tensor in tensors for x in tensor.grad.flatten().tolist()]
        found[name] = {"loss": mean.item(), "grads": " ".join(f"{x:.12g}" for x in grads)}
    return found


def clipped_descent(torch):
    """Steps down the valley with the norm held to 0.5. The last weight rests from step 3 to 5."""
    point = [torch.tensor(x, requires_grad=True) for x in START]
    optimizer, norms = torch.optim.SGD(point, lr=0.2, momentum=0.5, weight_decay=0.1), []
    for step in range(STEPS):
        point[2].requires_grad = step not in (3, 4, 5)
        optimizer.zero_grad()
        valley(*point).backward()
        norms.append(torch.nn.utils.clip_grad_norm_(point, 0.5).item())
        optimizer.step()
    return {"norms": norms, "end": [x.item() for x in point]}


def main():
    import torch
    from torch.nn import functional

    torch.set_default_dtype(torch.float64)
    torch.manual_seed(0)
    found = {"version": torch.__version__, "optimizers": {}, "fits": {}}
    for name, (kind, settings) in OPTIMIZERS.items():
        point = torch.tensor(START, requires_grad=True)
        optimizer = getattr(torch.optim, kind)([point], **settings)
        for step in range(STEPS):
            if step == SLOWER_AFTER:
                optimizer.param_groups[0]["lr"] /= 2
            optimizer.zero_grad()
            valley(*point).backward()
            optimizer.step()
        found["optimizers"][name] = point.tolist()

    mean_losses = {
        "sse": lambda out, y: functional.mse_loss(out, y, reduction="sum") / len(y),
        "mse": functional.mse_loss,
        "hinge": lambda out, y: (1 - out * y).relu().sum() / len(y),
        "binary_cross_entropy": lambda *a: 2 * functional.binary_cross_entropy_with_logits(*a),
        "cross_entropy": lambda out, y: functional.cross_entropy(out, y.long()),
    }
    spelled = {"gelu": "GELU", "leaky_relu": "LeakyReLU", "relu": "ReLU"}
    for loss, (activation, y) in PROBLEMS.items():
        between = getattr(torch.nn, spelled.get(activation, activation.title()))()
        model = torch.nn.Sequential(torch.nn.Linear(3, 2), between, torch.nn.Linear(2, 2))
        start = {key: tensor.tolist() for key, tensor in model.state_dict().items()}
        optimizer, history = torch.optim.SGD(model.parameters(), lr=0.2, momentum=0.5), []
        for _ in range(EPOCHS):
            optimizer.zero_grad()
            mean = mean_losses[loss](model(torch.tensor(X)), torch.tensor(y, dtype=torch.float64))
            mean.backward()
            optimizer.step()
            history.append(mean.item())
        end = [x for tensor in model.parameters() for x in tensor.flatten().tolist()]
        found["fits"][loss] = {"start": start, "loss": history, "end": end}
    found["examples"] = example_gradients(torch)
    found["clipped"] = clipped_descent(torch)
    PATH.write_text(json.dumps(found, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
