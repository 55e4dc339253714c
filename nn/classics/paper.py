"""What the experiments of Rumelhart, Hinton and Williams (1986) share."""

import random
from collections.abc import Mapping
from typing import Any, TypeVar

from nn.data import as_list
from nn.losses import sse
from nn.module import Module
from nn.optimizers import Optimizer
from nn.training import History, fit, predict

Cases = tuple[list[Any], list[Any]]  # X and y
Model = TypeVar("Model", bound=Module)
Recipe = TypeVar("Recipe")


def error(prediction: Any, target: Any) -> Any:
    """The paper's E for one case: half the sum of squares."""
    return 0.5 * sse(prediction, target)


def train(model: Module, cases: Cases, optimizer: Optimizer, **options: Any) -> History:
    """A step for each sweep through all the cases, on the sum of their errors."""
    return fit(model, *cases, loss=error, optimizer=optimizer, reduction="sum", **options)


def randomized(model: Model, spread: float, seed: int) -> Model:
    """`model`, with each weight uniform in ±`spread`. To the paper, a bias is a weight too."""
    rng = random.Random(seed)
    for parameter in model.parameters():
        parameter.data = rng.uniform(-spread, spread)
    return model


def score(model: Module, X: Any, y: Any) -> int:
    """The number of cases in which every output is on its target's side of 0.5."""
    return sum(
        [output > 0.5 for output in as_list(outputs)]
        == [wanted > 0.5 for wanted in as_list(target)]
        for outputs, target in zip(predict(model, X), y, strict=True)
    )


def choose(recipes: Mapping[str, Recipe], name: str) -> Recipe:
    if name not in recipes:
        raise ValueError(f"There is no recipe {name!r}. Choose from: {', '.join(recipes)}.")
    return recipes[name]
