"""Draw the pictures in this folder again: ``python docs/images/regenerate.py``."""

import random
from pathlib import Path

import autograd
import nn
from autograd import Value
from nn.classics import worked_example as example


class Recurrent(nn.Module):
    def __init__(self):
        self.embed = nn.Embedding(5, 3, seed=0)
        self.cell = nn.Layer(3 + 8, 8, activation="tanh", init="xavier", seed=1)
        self.head = nn.Layer(8, 5, activation="linear", init="xavier", seed=2)

    def __call__(self, word):
        h = [0.0] * 8
        for vector in self.embed(word):
            h = self.cell(vector + h)
        return self.head(h)


def pictures():
    case = example.network(), example.INPUT, example.TARGET
    yield "network", nn.draw(*case)
    yield "one-weight", autograd.draw(nn.trace(*case).loss, wrt="W11")

    classifier = nn.MLP(2, [2, 3], activation="tanh", seed=3)
    yield "classes", nn.draw(classifier, [1, 0.5], 1, nn.cross_entropy)

    a, b = Value(2, label="a"), Value(-3, label="b")
    f = (a * b + 7).tanh() * a + b.relu()
    yield "graph", autograd.draw(f)
    yield "step", autograd.stepper(f).frames()[-3]

    model, rng = nn.MLP(2, [16, 16, 1], seed=0), random.Random(0)
    loss = autograd.total(nn.sse(model([rng.random(), rng.random()]), 1) for _ in range(100))
    yield "folded", autograd.draw(loss)
    yield "parts", nn.draw(Recurrent(), [0, 3, 1, 1], 2, nn.cross_entropy)


if __name__ == "__main__":
    for name, picture in pictures():
        print(picture.write(Path(__file__).with_name(f"{name}.svg")))
