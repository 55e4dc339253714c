"""Training loops as a learner writes them: lists of Values, `sum(w * x ...)`, updates by hand.

Each takes the class of its numbers and a `take`, and gives its step, its weights, and a function
from the number of a step to that step's arguments. Nothing in them is written for the compiler.
"""

import math
import random

import nn

LETTERS = 27  # the last one starts and ends a word


def words():
    """Made-up words of 2 to 11 letters, in which each letter depends on the one before."""
    rng, found = random.Random(0), []
    for _ in range(1000):
        word = [rng.randrange(26)]
        for _ in range(rng.choice([1, 2, 3, 4, 4, 4, 5, 5, 5, 6, 6, 7, 8, 9, 10])):
            word.append((3 * word[-1] + rng.randrange(4)) % 26)
        found.append([26, *word, 26])
    return found


def matrix(Value, rng, rows, columns, spread):
    return [[Value(rng.gauss(0, spread)) for _ in range(columns)] for _ in range(rows)]


def linear(x, w):
    return [sum(wi * xi for wi, xi in zip(row, x)) for row in w]


def softmax(logits):
    top = max(v.data for v in logits)
    exps = [(v - top).exp() for v in logits]
    whole = sum(exps)
    return [e / whole for e in exps]


def rmsnorm(x):
    scale = (sum(v * v for v in x) / len(x) + 1e-5) ** -0.5
    return [v * scale for v in x]


def transformer(Value, take):
    return microgpt(Value, take)[:3]


def whole_script(Value, take, decorate, steps=1000, samples=20):
    """Training and then sampling, by the recipe in docs/compiling.md. It gives the new words."""
    step, _, arguments, chances = microgpt(Value, take)
    step, chances, rng, found = decorate(step), decorate(chances), random.Random(0), []
    for t in range(steps):
        step(*arguments(t))
    for _ in range(samples):
        word, keys, values = [LETTERS - 1], [], []
        while len(word) == 1 or (word[-1] != LETTERS - 1 and len(word) <= 16):
            weights, keys, values = chances(word[-1], keys, values)
            word += rng.choices(range(LETTERS), weights)
        found.append(word)
    return found


def microgpt(Value, take):
    """In its manner: one layer, width 16, 4 heads, 4,192 weights, a word a step."""
    rng, data = random.Random(0), words()
    shapes = {"letter": (LETTERS, 16), "place": (16, 16), "out": (LETTERS, 16)}
    shapes |= dict.fromkeys("qkvo", (16, 16)) | {"up": (64, 16), "down": (16, 64)}
    w = {name: matrix(Value, rng, *shape, 0.08) for name, shape in shapes.items()}
    params = [p for rows in w.values() for row in rows for p in row]
    m, v = [0.0] * len(params), [0.0] * len(params)
    rate, beta1, beta2 = 0.01, 0.85, 0.99

    def gpt(token, place, keys, values):
        x = rmsnorm([a + b for a, b in zip(take(w["letter"], token), w["place"][place])])
        y = rmsnorm(x)
        q = linear(y, w["q"])
        keys.append(linear(y, w["k"]))
        values.append(linear(y, w["v"]))
        heads = []
        for h in range(0, 16, 4):
            scores = [sum(q[h + j] * key[h + j] for j in range(4)) / 4**0.5 for key in keys]
            weights = softmax(scores)
            heads += [sum(a * value[h + j] for a, value in zip(weights, values)) for j in range(4)]
        x = [a + b for a, b in zip(linear(heads, w["o"]), x)]
        hidden = [a.relu() for a in linear(rmsnorm(x), w["up"])]
        x = [a + b for a, b in zip(linear(hidden, w["down"]), x)]
        return linear(x, w["out"])

    def step(tokens, t):
        keys, values, losses = [], [], []
        for place in range(len(tokens) - 1):
            probabilities = softmax(gpt(tokens[place], place, keys, values))
            losses.append(-take(probabilities, tokens[place + 1]).log())
        loss = (1 / len(losses)) * sum(losses)
        loss.backward()
        for i, p in enumerate(params):
            m[i] = beta1 * m[i] + (1 - beta1) * p.grad
            v[i] = beta2 * v[i] + (1 - beta2) * p.grad**2
            m_hat = m[i] / (1 - beta1 ** (t + 1))
            v_hat = v[i] / (1 - beta2 ** (t + 1))
            p.data -= rate * m_hat / (v_hat**0.5 + 1e-8)
            p.grad = 0
        return loss.data

    def chances(token, keys, values):
        new_keys, new_values = [*keys], [*values]
        probabilities = softmax(gpt(token, len(keys), new_keys, new_values))
        weights, key, value = (
            [v.data for v in x] for x in (probabilities, new_keys[-1], new_values[-1])
        )
        return weights, [*keys, key], [*values, value]

    return step, params, lambda t: (data[t % len(data)], t), chances


def moons():
    rng, X, y = random.Random(0), [], []
    for case in range(100):
        angle, side = rng.uniform(0, math.pi), 1 if case % 2 else -1
        point = side * (0.5 - math.cos(angle)), side * (0.25 - math.sin(angle))
        X.append([x + rng.gauss(0, 0.1) for x in point])
        y.append(side)
    return X, y


def demo_loop(Value, model, params):
    """The loop of micrograd's demonstration: a hinge loss on all 100 cases, and plain SGD."""
    X, y = moons()

    def step(t):
        scores = [model([Value(x) for x in row]) for row in X]
        losses = [(1 + -label * score).relu() for label, score in zip(y, scores)]
        loss = sum(losses) * (1.0 / len(losses)) + 1e-4 * sum(p * p for p in params)
        for p in params:
            p.grad = 0
        loss.backward()
        rate = 0.1 - 0.09 * (t % 1000) / 1000
        for p in params:
            p.data -= rate * p.grad
        return loss.data

    return step, params, lambda t: (t,)


def perceptron(Value, take):
    """2-16-16-1, from classes of the learner's own."""
    start = iter(nn.MLP(2, [16, 16, 1], seed=0).parameters())

    class Neuron:
        def __init__(self, nin, nonlin):
            self.w = [Value(next(start).data) for _ in range(nin)]
            self.b, self.nonlin = Value(next(start).data), nonlin

        def __call__(self, x):
            out = sum((wi * xi for wi, xi in zip(self.w, x)), self.b)
            return out.relu() if self.nonlin else out

    layers = [[Neuron(m, n > 1) for _ in range(n)] for m, n in [(2, 16), (16, 16), (16, 1)]]

    def model(x):
        for layer in layers:
            x = [neuron(x) for neuron in layer]
        return x[0]

    return demo_loop(Value, model, [p for layer in layers for n in layer for p in (*n.w, n.b)])


def library_perceptron(Value, take):
    """The same on nn.MLP, which holds only chalkgrad's Values."""
    model = nn.MLP(2, [16, 16, 1], seed=0)
    return demo_loop(Value, model, model.parameters())


def recurrent(Value, take):
    """A character RNN of 24 units, a word a step, with clipped gradients and Adagrad."""
    rng, data = random.Random(0), words()
    letter, loop, out = (
        matrix(Value, rng, *shape, 0.1) for shape in [(LETTERS, 24), (24, 24), (LETTERS, 24)]
    )
    params = [p for rows in (letter, loop, out) for row in rows for p in row]
    squares = [0.0] * len(params)

    def step(tokens):
        state, loss = [0.0] * 24, 0
        for token, target in zip(tokens, tokens[1:]):  # noqa: RUF007
            state = [(a + b).tanh() for a, b in zip(take(letter, token), linear(state, loop))]
            loss = loss - take(softmax(linear(state, out)), target).log()
        loss.backward()
        for i, p in enumerate(params):
            grad = max(-1.0, min(1.0, p.grad))
            squares[i] += grad * grad
            p.data -= 0.05 * grad / (squares[i] + 1e-8) ** 0.5
            p.grad = 0
        return loss.data

    return step, params, lambda t: (data[t % len(data)],)


def pictures():
    """Noisy pictures of 10 by 10, each with a bar in one of four directions."""
    rng, found = random.Random(0), []
    for case in range(200):
        image = [[rng.gauss(0, 0.2) for _ in range(10)] for _ in range(10)]
        row, column = rng.randrange(3, 7), rng.randrange(3, 7)
        down, across = [(0, 1), (1, 0), (1, 1), (1, -1)][case % 4]
        for k in range(-3, 4):
            image[row + k * down][column + k * across] += 1
        found.append((image, case % 4))
    return found


def convolutional(Value, take):
    """Six filters of 3 by 3, relu, the largest of each 2 by 2, and a layer. A picture a step."""
    rng, data = random.Random(0), pictures()
    filters, out = matrix(Value, rng, 6, 9, 0.3), matrix(Value, rng, 4, 96, 0.1)
    params = [p for row in filters + out for p in row]

    def step(image, label):
        features = []
        for f in filters:
            seen = [
                [
                    sum(f[3 * i + j] * image[r + i][c + j] for i in range(3) for j in range(3))
                    for c in range(8)
                ]
                for r in range(8)
            ]
            for r in range(0, 8, 2):
                for c in range(0, 8, 2):
                    square = seen[r][c : c + 2] + seen[r + 1][c : c + 2]
                    features.append(max(square, key=lambda v: v.data).relu())
        loss = -take(softmax(linear(features, out)), label).log()
        loss.backward()
        for p in params:
            p.data -= 0.02 * p.grad
            p.grad = 0
        return loss.data

    return step, params, lambda t: data[t % len(data)]
