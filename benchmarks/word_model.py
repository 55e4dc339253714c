"""A script in the manner of microgpt: a small transformer learns to spell, and then invents words.

Its text is the documentation that comes with Python. `programs.py` runs it as it stands, and again
with the import of Value changed.
"""

import math
import random
import re
from pydoc_data.topics import topics

from benchmarks.lean import Lean as Value

STEPS, WIDTH, HEADS, LONGEST = 30, 16, 2, 10

random.seed(7)
words = sorted({*re.findall(r"\b[a-z]{3,9}\b", " ".join(topics.values()))})
random.shuffle(words)
letters = sorted({*"".join(words)})
EDGE = len(letters)  # the token before and after a word


def table(rows, columns):
    return [[Value(random.gauss(0, 0.1)) for _ in range(columns)] for _ in range(rows)]


weights = {"token": table(EDGE + 1, WIDTH), "place": table(LONGEST, WIDTH)}
weights |= {name: table(WIDTH, WIDTH) for name in ("query", "key", "value", "mix")}
weights |= {"up": table(3 * WIDTH, WIDTH), "down": table(WIDTH, 3 * WIDTH)}
weights["out"] = table(EDGE + 1, WIDTH)
parameters = [w for rows in weights.values() for row in rows for w in row]


def silu(x):
    """An operation of the script's own, by its result, its operands and its slopes."""
    gate = 1 / (1 + math.exp(-x.data))
    return Value(x.data * gate, (x,), (gate * (1 + x.data * (1 - gate)),))


def through(name, xs):
    return [sum(w * x for w, x in zip(row, xs)) for row in weights[name]]


def normal(xs):
    factor = (sum(x * x for x in xs) / len(xs) + 1e-5) ** -0.5
    return [x * factor for x in xs]


def shares(scores):
    top = max(score.data for score in scores)
    exps = [(score - top).exp() for score in scores]
    whole = sum(exps)
    return [e / whole for e in exps]


def next_letter(token, memory):
    """The chance of each token after this one. `memory` has the keys and values so far."""
    xs = [a + b for a, b in zip(weights["token"][token], weights["place"][len(memory)])]
    query, key, value = (through(name, normal(xs)) for name in ("query", "key", "value"))
    memory.append((key, value))
    size, heard = WIDTH // HEADS, []
    for head in (range(start, start + size) for start in range(0, WIDTH, size)):
        attention = shares([sum(query[i] * k[i] for i in head) / size**0.5 for k, _ in memory])
        heard += [sum(a * v[i] for a, (_, v) in zip(attention, memory)) for i in head]
    xs = [a + b for a, b in zip(xs, through("mix", heard))]
    xs = [a + b for a, b in zip(xs, through("down", [*map(silu, through("up", normal(xs)))]))]
    return shares(through("out", xs))


means, squares, losses = [0.0] * len(parameters), [0.0] * len(parameters), []
for step in range(1, STEPS + 1):
    tokens, memory = [EDGE, *map(letters.index, words[step]), EDGE], []
    terms = [-next_letter(a, memory)[b].log() for a, b in zip(tokens, tokens[1:])]  # noqa: RUF007
    loss = sum(terms) / len(terms)
    loss.backward()
    for i, p in enumerate(parameters):
        means[i] = 0.9 * means[i] + 0.1 * p.grad
        squares[i] = 0.99 * squares[i] + 0.01 * p.grad**2
        p.data -= (
            0.01 * means[i] / (1 - 0.9**step) / ((squares[i] / (1 - 0.99**step)) ** 0.5 + 1e-8)
        )
        p.grad = 0
    losses.append(loss.data)

samples = []
for _ in range(3):
    token, memory, word = EDGE, [], ""
    while len(memory) < LONGEST:
        chances = [p.data for p in next_letter(token, memory)]
        if (token := random.choices(range(EDGE + 1), chances)[0]) == EDGE:
            break
        word += letters[token]
    samples.append(word)
