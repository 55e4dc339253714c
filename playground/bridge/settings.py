"""The settings of Train, and the program that they stand for."""

import re
from dataclasses import dataclass

from nn.layers import ACTIVATIONS

MOST_LAYERS, MOST_UNITS, MOST_POINTS = 8, 16, 200
_RATE = r"\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"

DATA = {
    "xor": """\
noisy = random.Random(0).gauss
X, y = [], []
for a, b in [(-1, -1), (-1, 1), (1, -1), (1, 1)] * 10:
    X.append([noisy(0.7 * a, 0.2), noisy(0.7 * b, 0.2)])
    y.append(-a * b)""",
    "moons": """\
X, y = nn.classics.moons.cases(40)
X = [[a - 0.5, 1.4 * b - 0.35] for a, b in X]""",
    "circles": """\
noisy = random.Random(0).gauss
X, y = [], [-1, 1] * 20
for n, label in enumerate(y):
    r = noisy(0.4 if label > 0 else 1.1, 0.1)
    X.append([r * math.cos(n), r * math.sin(n)])""",
}
INITS = {
    "xavier": '"xavier"',
    "he": '"he"',
    "uniform": '"uniform"',
    "small": "lambda nin, nout, rng: rng.gauss(0, 0.1)",
    "large": "lambda nin, nout, rng: rng.gauss(0, 3)",
    "equal": "lambda nin, nout, rng: 0.5",
    "zero": "lambda nin, nout, rng: 0.0",
}


@dataclass(frozen=True)
class Settings:
    """As the page's fields and its address have them: all text, and not yet checked."""

    data: str
    points: str
    layers: str
    activation: str
    init: str
    rate: str
    seed: str

    def code(self) -> str:
        """The program, up to the training."""
        sizes = re.findall(r"[^\s,]+", self.layers)
        if len(sizes) > MOST_LAYERS or not all(
            size.isdecimal() and 1 <= int(size) <= MOST_UNITS for size in sizes
        ):
            raise ValueError(
                f"Give the size of each hidden layer, as in 4 4: at most {MOST_LAYERS} layers, "
                f"of 1 to {MOST_UNITS} units each."
            )
        if self.activation not in ACTIVATIONS or self.init not in INITS:
            raise ValueError("Choose an activation and the initial weights from their menus.")
        if not re.fullmatch(_RATE, self.rate) or not self.seed.isdecimal():
            raise ValueError("Give a rate such as 0.1, and a seed such as 0. Neither is negative.")
        data = DATA.get(self.data) or self._placed()
        modules = [name for name in ("math", "random", "nn.classics.moons") if f"{name}." in data]
        return "\n".join(
            [
                *(f"import {name}" for name in modules),
                *["import nn"] * ("nn." not in data),
                "from autograd import explain",
                f"\n{data}\n",
                f'model = nn.MLP(2, {[*map(int, sizes), 1]}, activation="{self.activation}",',
                f"    seed={int(self.seed)}, init={INITS[self.init]})",
                f"sgd = nn.SGD(model.parameters(), lr={float(self.rate)})",
            ]
        )

    def _placed(self) -> str:
        points = [[*map(float, point.split(","))] for point in self.points.split(";") if point]
        if len(points) > MOST_POINTS:
            raise ValueError(f"The playground takes at most {MOST_POINTS} points.")
        X, y = [[a, b] for a, b, _ in points], [1 if label > 0 else -1 for *_, label in points]
        return f"X = {X}\ny = {y}"
