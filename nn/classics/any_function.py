"""A tour of the claim that backpropagation differentiates any function, or says why it cannot."""

from collections.abc import Callable
from inspect import getsource
from math import isclose
from pathlib import Path
from statistics import NormalDist
from textwrap import dedent, indent
from typing import Any

from autograd import UndefinedDerivative, cos, find_root, grad, relu, sin, sqrt, tanh


def root(x: Any) -> Any:
    guess = x
    while (better := (guess + x / guess) / 2) != guess:
        guess = better
    return guess


def swing(length: Any, seconds: float = 2.0, steps: int = 2000) -> Any:
    angle, speed, tick = 1.0, 0.0, seconds / steps
    for _ in range(steps):
        speed -= 9.81 / length * sin(angle) * tick
        angle += speed * tick
    return angle


def kepler(eccentricity: Any) -> Any:
    return find_root(lambda angle: angle - eccentricity * sin(angle) - 1, bracket=(0, 3))


def bisection(eccentricity: Any) -> Any:
    low, high = 0.0, 3.0
    while high - low > 1e-12:
        angle = (low + high) / 2
        low, high = (angle, high) if angle - eccentricity * sin(angle) < 1 else (low, angle)
    return low


def chebyshev(x: Any, n: int = 7) -> Any:
    if n < 2:
        return x**n
    return 2 * x * chebyshev(x, n - 1) - chebyshev(x, n - 2)


def squash(x: Any) -> Any:
    return tanh(x)


def two_ramps(x: Any) -> Any:
    return relu(x) - relu(-x)


def distance(x: Any) -> Any:
    return x if x > 0 else -x


def replay(out: Path) -> None:
    """Print the tour. It draws nothing, so `out` is not used."""
    print("Backpropagation needs no formula for a function: it differentiates what the code did.")

    _show("A loop: Newton's square root, run until it stops changing", root)
    _check("grad(root)(2)", grad(root)(2), "1 / (2√2)", 1 / (2 * sqrt(2)))

    _show("A simulation: the angle of a pendulum after two seconds", swing)
    slope = (_quotient(swing, 1, 1e-5) + _quotient(swing, 1, -1e-5)) / 2
    _check("grad(swing)(1)", grad(swing)(1), "by nudging the length", slope)

    _show(
        "Somebody else's code: this is from Python's statistics module, unchanged", NormalDist.cdf
    )
    heights = NormalDist(170, 10)
    _check("grad(heights.cdf)(180)", grad(heights.cdf)(180), "heights.pdf(180)", heights.pdf(180))

    _show("A solver: where a planet is, by Kepler's equation, which has no formula", kepler)
    slope = sin(angle := bisection(0.5)) / (1 - 0.5 * cos(angle))
    _check("grad(kepler)(0.5)", grad(kepler)(0.5), "sin E / (1 − e cos E)", slope)

    _show("The same by halving: a staircase, whose flat steps would give a slope of 0", bisection)
    _refusal("grad(bisection)(0.5)", lambda: grad(bisection)(0.5))

    _show("A recursion: a Chebyshev polynomial, for which T(cos t) = cos 7t", chebyshev)
    slope = 7 * sin(7) / sin(1)
    _check("grad(chebyshev)(cos(1))", grad(chebyshev)(cos(1)), "7 sin 7 / sin 1", slope)

    _show("A fourth derivative: a gradient is more graph, so it has a gradient too", squash)
    t, fourth = tanh(0.5), grad(grad(grad(grad(squash))))(0.5)
    slope = 8 * t * (1 - t * t) * (2 - 3 * t * t)
    _check("grad(grad(grad(grad(squash))))(0.5)", fourth, "8t(1 − t²)(2 − 3t²), t = tanh", slope)

    _show("Kinks that cancel: each ramp bends at 0, but together they are just x", two_ramps)
    _check("grad(two_ramps)(0)", grad(two_ramps)(0), "by nudging x", _quotient(two_ramps, 0, 1e-9))
    usual = grad(two_ramps, strict=False)(0)
    print(f"  backward() gives {usual:g} here, since by convention relu has slope 0 at its kink.")

    _show("A kink that does not cancel: the right answer is that there is none", distance)
    error = _refusal("grad(distance)(0)", lambda: grad(distance)(0))
    _check("its .left", error.left, "by nudging x down", _quotient(distance, 0, -1e-9))
    _check("its .right", error.right, "by nudging x up", _quotient(distance, 0, 1e-9))


def _refusal(call: str, attempt: Callable[[], float]) -> UndefinedDerivative:
    try:
        slope = attempt()
    except UndefinedDerivative as error:
        print(indent(f"{call} raises UndefinedDerivative:\n{error}\n", "  "))
        return error
    raise ArithmeticError(f"{call} gave {slope}, but it should have been refused.")


def _show(title: str, function: Callable[..., Any]) -> None:
    source = dedent(getsource(function))
    for annotation in ": Any", " -> Any":
        source = source.replace(annotation, "")
    print(f"\n{title}\n{'─' * len(title)}\n{indent(source, '    ')}")


def _quotient(function: Callable[[float], float], x: float, step: float) -> float:
    return (function(x + step) - function(x)) / step


def _check(call: str, found: Any, method: str, expected: float) -> None:
    if not isclose(found, expected, rel_tol=1e-7):
        raise ArithmeticError(f"{call} gave {found}, which differs from {expected} ({method}).")
    print(f"  {call:36}{found:14.8f}\n  {method:36}{expected:14.8f}  ✓")
