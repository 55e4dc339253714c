"""`find_root`: solve on plain numbers, then give the solution its derivatives."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from operator import mul, sub
from typing import Any

from autograd import graph
from autograd.calculus.call import Call
from autograd.calculus.chain import Cone
from autograd.calculus.evaluation import FlatFunction
from autograd.calculus.series import Series
from autograd.context import Scope, current_scope, one_at_a_time, tie_listener
from autograd.engine import Value, topological_order
from autograd.errors import UndefinedDerivative
from autograd.foreign.elimination import Rows, eliminate
from autograd.operation import Function, is_finite, is_number, plain
from autograd.ops import dot, hypot
from autograd.structure import flatten

ROUNDING = sys.float_info.epsilon
MOST_STEPS = 200

# Sorts at one depth of nesting share a mark, so that each passes over what earlier ones listed.
# Otherwise every solve in a simulation would walk back to its first step.
_marks: dict[int, object] = defaultdict(object)


def find_root(f: Function, start: Any = None, *, bracket: Sequence[Any] | None = None) -> Any:
    """The x at which ``f(x)`` is 0: a number, or a list or an array of them, like `start`.

    It uses Newton's method from `start`. For one number, `bracket` may give two points at which
    `f` has opposite signs; then it stays between them. If `f` uses Values, the result is a Value
    too, with the derivatives of the exact root, to any order.

    >>> from autograd import grad
    >>> cube_root = lambda a: find_root(lambda x: x**3 - a, bracket=(0, 10))
    >>> cube_root(8), round(grad(cube_root)(8), 6)
    (2.0, 0.083333)
    """
    if bracket is not None:
        if len(bracket) != 2 or not all(map(is_number, (*bracket, 0 if start is None else start))):
            raise ValueError("A bracket is two numbers, (low, high), for an f of one number.")
        bracket = sorted(plain(x) * 1.0 for x in bracket)
        start = (bracket[0] + bracket[1]) / 2 if start is None else start
    if start is None or not callable(f):
        raise TypeError("Write find_root(f, start), or find_root(f, bracket=(low, high)).")
    call = Call(f, 0, [start], {}, scalar=False)
    try:
        root = Guess(call, [*map(plain, call.point)])
    except TypeError as error:
        if len(call.point) == 2:
            error.add_note("f was given both numbers of start. For a range, write bracket=(a, b).")
        raise
    if any(type(x).__name__ == "bool" for x in flatten(call.result)[0]):
        raise TypeError("f must give a number that is 0 at the root: for a == b, write a - b.")
    root = _newton(root) if bracket is None else _within(root, *bracket)
    inverse = root.checked_inverse()
    if not root.uses_values:
        return call.like_input(root.x)
    # Each step of x - J⁻¹ f(x), with J held as it is, makes one more order of derivative exact:
    # the first is the implicit function theorem. No more can be asked for than there are calls of
    # grad around this one, and then backward().
    xs = [Value(x, label="root") for x in root.x]
    for _ in range(_depth() + 1 + root.series_terms):
        residuals = call(xs)
        xs = [x - dot(row, residuals) for x, row in zip(xs, inverse)]
    return call.like_input(xs)


class Guess:
    """The `residuals` and `jacobian` of `function` at `x`, and the `noise` of their rounding."""

    def __init__(self, function: FlatFunction, x: list[Any]) -> None:
        self.function, self.x = function, x
        inputs, mark = [*map(Value, x)], _marks[_depth()]
        token = tie_listener.set(None)  # only the root's own ties matter
        try:
            with Scope(inputs) as scope:
                outputs = function(inputs)
        finally:
            tie_listener.reset(token)
        if len(outputs) != len(x):
            raise ValueError(
                f"find_root needs as many equations as unknowns, but f takes {len(x)} numbers and "
                f"returns {len(outputs)}."
            )
        with one_at_a_time:
            nodes = [node for output in outputs for node in topological_order(output, mark)[0]]
        own = {*inputs, *nodes}
        used = (v for node in nodes for v in graph.operands(node))
        self.uses_values = any(v not in own and id(v) not in scope.leaves for v in used)
        kinds = [output.data for output in outputs if isinstance(output.data, Series)]
        self.series_terms = max([series.step.terms for series in kinds], default=0)
        cone = Cone(nodes, inputs)
        gradients = [cone.gradients(output, on_values=False) for output in outputs]
        self.residuals = [plain(output.data) for output in outputs]
        self.jacobian = [[plain(grads.get(v, 0.0)) for v in inputs] for grads in gradients]
        self.noise = [
            ROUNDING * sum(abs(plain(grad) * plain(v.data)) for v, grad in grads.items())
            for grads in gradients
        ]
        self.size = reduce(hypot, self.residuals, 0.0)

    def __str__(self) -> str:
        def spell(xs: list[Any]) -> str:
            text = ", ".join(f"{x:.6g}" for x in xs[:6]) + ", ..." * (len(xs) > 6)
            return f"[{text}]" if len(xs) > 1 else text

        return f"x = {spell(self.x)}, where f is {spell(self.residuals)}"

    @property
    def is_root(self) -> bool:
        pairs = zip(self.residuals, self.noise)
        return all(r == 0 or (is_finite(noise) and abs(r) <= noise) for r, noise in pairs)

    def moved(self, step: Sequence[Any], share: float = 1.0) -> Guess | None:
        """None where the function is not defined."""
        try:
            return Guess(self.function, [x + share * s for x, s in zip(self.x, step)])
        except (ValueError, ArithmeticError):
            return None

    def checked_inverse(self) -> Rows:
        """J⁻¹. A singular J is seldom hit exactly, but it changes within the root's own error."""
        if inverse := _inverse(self.jacobian):
            blur = [abs(r) + noise for r, noise in zip(self.residuals, self.noise)]
            error = [sum(map(mul, map(abs, row), blur)) for row in inverse]
            beside = self.moved(error, 4.0) or self.moved(error, -4.0) or self
            changes = [[*map(sub, *rows)] for rows in zip(beside.jacobian, self.jacobian)]
            drift = _times(inverse, _times(changes, error))
            if all(abs(d) <= 0.1 * e for d, e in zip(drift, error)):
                return inverse
        raise UndefinedDerivative(
            f"The Jacobian of f is singular or not finite at the root {self}. So the root is not "
            "simple, and has no derivative. Divide out a repeated factor, or drop an equation "
            "that the others imply."
        )


def _newton(guess: Guess) -> Guess:
    """Newton's method, with each step halved until it lessens the residuals."""
    for _ in range(MOST_STEPS):
        if guess.is_root:
            return guess
        if not (inverse := _inverse(guess.jacobian)):
            raise _no_root(guess, "its Jacobian is singular or not finite at")
        step = _times(inverse, guess.residuals)
        trials = (guess.moved(step, -(0.5**halvings)) for halvings in range(60))
        if not (better := next((t for t in trials if t and t.size < guess.size), None)):
            if all(abs(s) <= 1e-9 * max(map(abs, guess.x)) for s in step):
                return guess  # f is noisier than its rounding alone would make it
            raise _no_root(guess, "no step gets closer from")
        guess = better
    raise _no_root(guess, f"after {MOST_STEPS} steps, as toward a multiple root, it is at")


def _within(guess: Guess, low: Any, high: Any) -> Guess:
    """Newton's method where it stays in the bracket and gains fast, and otherwise bisection."""
    ends = [Guess(guess.function, [x]) for x in (low, high)]
    if root := next((end for end in ends if end.is_root), None):
        return root
    rises = ends[0].residuals[0] < 0
    if rises == (ends[1].residuals[0] < 0):
        raise ValueError(
            f"f must have opposite signs at the ends of the bracket: {ends[0]}, and {ends[1]}. "
            "Widen it, or give a start in its place."
        )
    if not low <= guess.x[0] <= high:
        raise ValueError(f"The start, {guess.x[0]:g}, is outside the bracket. Leave it out.")
    last, largest = high - low, max(end.size for end in ends)
    for _ in range(25 * MOST_STEPS):  # enough to halve the whole range of floats
        [x], [residual], [[slope]] = guess.x, guess.residuals, guess.jacobian
        if guess.is_root and guess.size < largest:
            return guess
        low, high = (x, high) if (residual < 0) == rises else (low, x)
        step = residual / slope if slope else last
        target = x - step if low < x - step < high and abs(step) < last / 2 else (low + high) / 2
        if not low < target < high:
            if abs(step) <= 1e-9 * abs(x) and guess.size < largest:
                return guess
            break
        guess, last = Guess(guess.function, [target]), abs(target - x)
    raise _no_root(guess, "f changes sign by a jump or a pole at")


def _no_root(guess: Guess, reason: str) -> ArithmeticError:
    return ArithmeticError(
        f"find_root did not converge: {reason} {guess}. Check that there is a simple root, and "
        "give a start nearer to it, or a bracket around it."
    )


def _depth() -> int:
    depth, scope = 0, current_scope.get()
    while scope:
        depth, scope = depth + 1, scope.outer
    return depth


def _times(matrix: Rows, vector: Sequence[Any]) -> list[Any]:
    return [sum(map(mul, row, vector)) for row in matrix]


def _inverse(matrix: Rows) -> Rows | None:
    """None if it is singular but for rounding, or not finite."""
    unit = [[1.0 * (row is other) for other in matrix] for row in matrix]
    if not (inverse := eliminate(matrix, unit, lambda ws, xs, bias: sum(map(mul, ws, xs), bias))):
        return None
    # The diagonal of |J⁻¹||J| is the same in any units of the unknowns and the equations.
    columns = zip(inverse, zip(*matrix))
    condition = sum(abs(a * b) for row, column in columns for a, b in zip(row, column))
    return inverse if condition * ROUNDING < 0.01 else None
