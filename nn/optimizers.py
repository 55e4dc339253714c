"""Optimisers: they turn gradients into changes of the weights.

Each has one `rule`, a pure function that never branches on a number, so the same lines serve
`step()` and the compiler.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from math import hypot, inf, isfinite
from operator import mul
from typing import Any, ClassVar

from autograd import Value, minimum, sqrt
from autograd.operation import add_up, is_number

Update = Callable[..., tuple[Any, ...]]  # (weight, grad, *state) -> (weight, *state)


class Optimizer:
    """What `SGD` and `Adam` share. They move the ``params`` that are not frozen.

    ``state`` holds a list for each quantity that the rule remembers, with a number for each
    parameter, and ``steps`` counts the steps taken. Any setting may be changed between steps.
    """

    rule: ClassVar[Callable[..., Update]]

    def __init__(self, params: Iterable[Value], remembered: int) -> None:
        self.params = _distinct(params)
        if not self.params:
            raise ValueError(
                "There are no parameters to train. Pass model.parameters(): those are the Values "
                "in its attributes that were made from a number, not by an operation."
            )
        self.state = [[0.0] * len(self.params) for _ in range(remembered)]
        self.steps = 0
        self.settings()

    def settings(self) -> dict[str, float]:
        """The keywords of `rule`, checked."""
        raise NotImplementedError

    def step(self) -> None:
        """Move every parameter, or none: a result that is not finite is an OverflowError."""
        update = self.rule(self.steps + 1, **self.settings())
        weights = [parameter.data for parameter in self.params]
        grads = _gradients(self.params)
        rows: Iterable[tuple[Any, ...]] = map(update, weights, grads, *self.state)
        if None in grads:
            olds = zip(weights, grads, *self.state)
            rows = ((w, *s) if grad is None else update(w, grad, *s) for w, grad, *s in olds)
        numbers, width = [*chain.from_iterable(rows)], 1 + len(self.state)
        # A sum is the quick test, but it may overflow where none of its terms does.
        if not isfinite(sum(numbers)) and not all(map(isfinite, numbers)):
            raise OverflowError("This step would overflow a weight. Lower the learning rate.")
        weights, *state = (numbers[column::width] for column in range(width))
        self.commit(weights, state, self.steps + 1)

    def zero_grad(self) -> None:
        for parameter in self.params:
            parameter.grad = 0.0

    def checkpoint(self) -> tuple[list[float], list[list[float]], int]:
        """What `commit` needs to come back to this step."""
        return [parameter.data for parameter in self.params], self.state, self.steps

    def commit(self, weights: Sequence[float], state: list[list[float]], steps: int) -> None:
        """Take on the outcome of `steps` steps, whole, even if Ctrl-C comes meanwhile."""
        try:
            self.state, self.steps = state, steps
            for parameter, weight in zip(self.params, weights):
                parameter.data = weight
        except KeyboardInterrupt:
            self.commit(weights, state, steps)
            raise

    def is_built_in(self) -> bool:
        """Is it `SGD` or `Adam`, with no method replaced?"""
        return type(self) in (SGD, Adam) and not any(map(callable, vars(self).values()))


class SGD(Optimizer):
    """Gradient descent, with momentum and weight decay as in PyTorch.

    >>> w = Value(1.0)
    >>> (w * w).backward()
    >>> SGD([w], lr=0.1).step()
    >>> w.data
    0.8
    """

    def __init__(
        self, params: Iterable[Value], lr: float, momentum: float = 0, weight_decay: float = 0
    ) -> None:
        self.lr, self.momentum, self.weight_decay = lr, momentum, weight_decay
        super().__init__(params, remembered=1)

    def settings(self) -> dict[str, float]:
        return _checked(lr=self.lr, momentum=self.momentum, weight_decay=self.weight_decay)

    @staticmethod
    def rule(step: Any, lr: Any, momentum: Any, weight_decay: Any) -> Update:
        decays, remembers = _in_use(weight_decay), _in_use(momentum)

        def update(weight: Any, grad: Any, velocity: Any) -> tuple[Any, ...]:
            if decays:
                grad = grad + weight_decay * weight
            if remembers:
                grad = velocity = momentum * velocity + grad
            return weight - lr * grad, velocity

        return update


class Adam(Optimizer):
    """Adam, as in PyTorch: each step is a running mean of the gradient over its running size.

    >>> w = Value(1.0)
    >>> (w * w).backward()
    >>> Adam([w], lr=0.1).step()
    >>> round(w.data, 6)
    0.9
    """

    def __init__(
        self,
        params: Iterable[Value],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
    ) -> None:
        self.lr, self.betas, self.eps, self.weight_decay = lr, betas, eps, weight_decay
        super().__init__(params, remembered=2)

    def settings(self) -> dict[str, float]:
        beta1, beta2 = self.betas
        betas = _checked(below=1, beta1=beta1, beta2=beta2)
        return betas | _checked(lr=self.lr, eps=self.eps, weight_decay=self.weight_decay)

    @staticmethod
    def rule(step: Any, lr: Any, beta1: Any, beta2: Any, eps: Any, weight_decay: Any) -> Update:
        decays = _in_use(weight_decay)
        # The running means start at 0, which makes them too small at first: these correct that.
        step_size, size_correction = lr / (1.0 - beta1**step), 1.0 / sqrt(1.0 - beta2**step)

        def update(weight: Any, grad: Any, mean: Any, square: Any) -> tuple[Any, ...]:
            if decays:
                grad = grad + weight_decay * weight
            mean = beta1 * mean + (1.0 - beta1) * grad
            square = beta2 * square + (1.0 - beta2) * grad * grad
            return weight - step_size * mean / (sqrt(square) * size_correction + eps), mean, square

        return update


def clip_grad_norm(params: Iterable[Value], max_norm: float) -> float:
    """Scale the gradients down together, if their norm is over `max_norm`. Returns that norm.

    >>> a, b = Value(0.0), Value(0.0)
    >>> (3 * a + 4 * b).backward()
    >>> clip_grad_norm([a, b], 1), round(a.grad, 3), round(b.grad, 3)
    (5.0, 0.6, 0.8)
    """
    if not is_number(max_norm) or not max_norm > 0:
        raise ValueError(f"The largest norm must be a number above 0, not {max_norm!r}.")
    return clip_distinct(_distinct(params), max_norm)


def clip_distinct(params: list[Value], max_norm: float) -> float:
    """`clip_grad_norm`, unchecked, for a list in which no parameter comes twice."""
    moving = [p for p, grad in zip(params, _gradients(params)) if grad is not None]
    grads = [parameter.grad for parameter in moving]
    norm: float = sqrt(add_up(map(mul, grads, grads), 0.0))
    if norm == inf:  # the squares overflowed
        norm = hypot(*grads)
    scale = clipping(norm, max_norm)
    for parameter, grad in zip(moving, grads):
        parameter.grad = grad * scale
    return norm


def clipping(norm: Any, max_norm: Any) -> Any:
    """What gradients of this `norm` are multiplied by, as in PyTorch."""
    return minimum(1.0, max_norm / (norm + 1e-6))


def _distinct(params: Iterable[Value]) -> list[Value]:
    if not isinstance(params, Iterable) or hasattr(params, "parameters"):
        raise TypeError(
            "This first takes model.parameters(), with the parentheses, or a list of Values; not "
            f"{type(params).__name__}."
        )
    params = list(params)
    for parameter in params:
        if not isinstance(parameter, Value) or not parameter.is_leaf:
            raise TypeError(
                f"{parameter!r:.60} cannot be trained. A parameter is a Value made from a "
                "number, not a plain number or the result of an operation."
            )
    return list(dict.fromkeys(params))  # a shared weight takes one step, not two


def _gradients(params: list[Value]) -> list[Any]:
    """None for each that is to stay where it is."""
    return [parameter.grad if parameter.requires_grad else None for parameter in params]


def _in_use(setting: Any) -> bool:
    """False for a plain 0, whose term can be left out. A traced setting may hold anything."""
    return type(setting) is not float or setting != 0


def _checked(below: float = inf, **settings: Any) -> dict[str, float]:
    for name, setting in settings.items():
        if not is_number(setting) or isinstance(setting, Value) or not 0 <= setting < below:
            limits = "0 or more" if below == inf else f"at least 0 and below {below}"
            raise ValueError(f"{name} must be a finite number, {limits}, not {setting!r}.")
    return {name: float(setting) for name, setting in settings.items()}
