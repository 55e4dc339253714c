"""Made the pickles beside it, when run on release 0.1.0. They must open in every later one."""

import pickle
from pathlib import Path

import autograd
import nn
from autograd import Value


def graph():
    a, b = Value(0.7, label="a"), Value(-1.3, label="b")
    a.unit = "metres"
    c = (a * b + 2 * a - 1 / b).tanh()
    c.label = "c"
    d = autograd.dot([a, b], [c, 0.5], b) + autograd.logsumexp([a, c, 1.0]) + (3 - a) ** 2
    e = autograd.clip(d, -9, 9) * autograd.maximum(a, b) + autograd.relu(autograd.sqrt(a - a) - 1)
    for _ in range(1100):
        e = e * 0.999
    e.backward()
    return {"a": a, "b": b, "c": c, "e": e}


def train(model, optimizer):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    return nn.fit(model, X, y, loss=nn.mse, optimizer=optimizer, epochs=5, compiled=False).loss


def training(make_optimizer, activation):
    """A model and its optimiser in mid-training, and the losses that come next."""
    model = nn.MLP(2, [3, 1], activation=activation, seed=0)
    optimizer = make_optimizer(model.parameters())
    train(model, optimizer)
    copies = pickle.loads(pickle.dumps((model, optimizer)))
    return model, optimizer, train(*copies)


if __name__ == "__main__":
    stored = {
        "graph": graph(),
        "adam": training(lambda ps: nn.Adam(ps, lr=0.05), "tanh"),
        "sgd": training(lambda ps: nn.SGD(ps, 0.1, momentum=0.9), Value.tanh),
        "function": training(lambda ps: nn.SGD(ps, 0.1), autograd.gelu),
    }
    for name, thing in stored.items():
        Path(__file__).with_name(f"{name}.pickle").write_bytes(pickle.dumps(thing))
    as_text = pickle.dumps(stored["adam"], protocol=0)
    Path(__file__).with_name("adam-protocol-0.pickle").write_bytes(as_text)
