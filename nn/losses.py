"""Losses. Each takes one case's prediction and its target, as numbers, Values or lists of them.

None branches on a prediction or a target, so the compiler can trace them. A traced target has no
number to check: `fit` checks all targets beforehand.
"""

from collections.abc import Callable
from typing import Any

from autograd import Value, exp, logsumexp, relu, total
from autograd.operation import TABLE, Number, as_number, plain
from nn.data import as_list

Loss = Callable[[Any, Any], Any]


def sse(prediction: Any, target: Any) -> Any:
    """The sum of squared errors, with no factor of 1/2.

    >>> sse([1, 2], [0, 0])
    5.0
    """
    return total([(output - wanted) ** 2 for output, wanted in _pairs(prediction, target)])


def mse(prediction: Any, target: Any) -> Any:
    """The mean of the squared errors, over this case's outputs.

    >>> mse([1, 2], [0, 0])
    2.5
    """
    outputs = as_list(prediction)
    return sse(outputs, target) / len(outputs)


def hinge(prediction: Any, target: Any) -> Any:
    """``max(0, 1 - target * prediction)`` for a target of -1 or 1. Several outputs add up.

    >>> hinge(0.25, -1)
    1.25
    """
    pairs = _pairs(prediction, target)
    return total([relu(1.0 - score * _sign(label)) for score, label in pairs])


def binary_cross_entropy(prediction: Any, target: Any) -> Any:
    """Minus the log of the probability of a target of 0 or 1. Several outputs add up.

    The prediction is a logit: the probability of 1 is its sigmoid, which this applies itself.

    >>> round(binary_cross_entropy(0.0, 1), 4)
    0.6931
    """
    pairs = _pairs(prediction, target)
    losses = [TABLE["binary_cross_entropy"](logit, _bit(label)) for logit, label in pairs]
    return losses[0] if len(losses) == 1 else total(losses)


def cross_entropy(prediction: Any, target: Any) -> Any:
    """Minus the log of the probability of the class whose index is `target`.

    The prediction is a logit for each class: this applies the softmax itself.

    >>> cross_entropy([0, 1000], 0)
    1000.0
    """
    logits, targets = as_list(prediction), as_list(target)
    if len(logits) < 2:
        raise ValueError(
            f"cross_entropy needs an output for each class, but there is {len(logits)}. "
            "The outputs come first, then the class. For one output and the targets 0 and 1, use "
            "binary_cross_entropy."
        )
    if len(targets) != 1:
        raise ValueError(
            f"cross_entropy takes one class index as its target, not {len(targets)} numbers. "
            "In place of a one-hot row, give the position of its 1."
        )
    index: Any = plain(as_number(targets[0], "cross_entropy"))
    if not isinstance(index, Number) and index not in range(len(logits)):
        raise ValueError(
            f"There is no class {index:g}. With {len(logits)} outputs, cross_entropy takes the "
            f"whole numbers from 0 to {len(logits) - 1} as targets."
        )
    return TABLE["cross_entropy"](*logits, index)


def softmax(logits: Any) -> list[Any]:
    """Probabilities in proportion to the exponentials of `logits`, without overflow.

    >>> softmax([1000, 1000])
    [0.5, 0.5]
    """
    logits = as_list(logits)
    shift = logsumexp([plain(logit) for logit in logits])  # any constant gives the same result
    terms = [exp(logit - shift) for logit in logits]
    whole = total(terms)
    return [term / whole for term in terms]


LABEL_LOSSES: tuple[Loss, ...] = (hinge, binary_cross_entropy, cross_entropy)
LOSSES: tuple[Loss, ...] = (sse, mse, *LABEL_LOSSES)


def _pairs(prediction: Any, target: Any) -> list[tuple[Any, Any]]:
    outputs, targets = as_list(prediction), as_list(target)
    if len(outputs) != len(targets):
        raise ValueError(
            f"There are {len(outputs)} outputs, but {len(targets)} targets. This loss needs a "
            "target for each output; cross_entropy is the one that takes a class index."
        )
    return list(zip(outputs, targets))


def _sign(label: Any) -> Any:
    return _either(label, -1, "hinge", "2 * y - 1 turns 0 and 1 into those")


def _bit(label: Any) -> Any:
    return _either(label, 0, "binary_cross_entropy", "(y + 1) / 2 turns -1 and 1 into those")


def _either(label: Any, negative: int, loss: str, remedy: str) -> Any:
    number = plain(as_number(label, loss))
    if isinstance(number, Number):  # compiled code leaves a wrong target to the engine
        ((number != negative) & (number != 1))._rarely()
    elif number not in (negative, 1):
        if isinstance(label, Value):
            remedy = "the prediction comes first, and then the target"
        raise ValueError(f"{loss} takes the targets {negative} and 1, not {number:g}: {remedy}.")
    return number
