"""The derivatives of an integral, or of the solution of a differential equation.

If dy/dt = f(t, y, p), then S = ∂y/∂p obeys dS/dt = ∂f/∂y · S + ∂f/∂p. The *parameters* p are the
Values that f uses and did not make. SciPy integrates S beside y, on floats.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from math import isfinite
from typing import Any

import numpy as np

from autograd import graph, ops
from autograd.calculus.chain import Cone
from autograd.calculus.evaluation import order_between
from autograd.context import Scope, current_pretence, current_scope, tie_listener
from autograd.engine import Value, propagate, topological_order
from autograd.errors import UndefinedDerivative
from autograd.operation import Function, plain

Rates = Callable[[Any, list[Any]], list[Any]]  # dy/dt, from t and y
# From rates on floats and the state at the start, an array with the state at each time.
Integrate = Callable[[Function, list[float]], Any]

MOST_ORDERS, STEP = 4, 1e-4
NOISE = 1e-6  # of a difference of two solutions, STEP apart, as a share of their size


class System:
    """The user's `rates`, from the state `start`. Calling it gives them on floats."""

    def __init__(self, rates: Rates, start: Sequence[Any]) -> None:
        self.rates, self.start = rates, start
        self.pretence, self.scope = current_pretence.get(), Scope([self])
        self._context = copy_context()  # only while the user's function runs is there any pretence
        self._context.run(current_scope.set, self.scope)
        self._context.run(tie_listener.set, self._listen)
        current_pretence.set(None)
        self.parameters = dict.fromkeys(x for x in start if isinstance(x, Value))
        self._inputs_around = [*_inputs_around(self.scope.outer)]  # a slope is wanted in these
        self.branches = False  # then the rates may jump, of which S knows nothing
        self._compared: list[Value] = []
        self._made: list[Value] = []  # the nodes of the latest call
        self._scales: list[float] = []

    def run(self, t: Any, ys: list[Any]) -> list[Any]:
        """The rates, as the user's function gives them. Its ties are not those of the result."""
        self.scope.inputs = [self, *ys, *self.parameters]
        if not (pretence := self.pretence):
            return self._context.run(self.rates, t, ys)
        numpys, pythons, arrays = len(pretence.numpys), len(pretence.pythons), len(pretence.arrays)
        rates = self._context.run(self.rates, t, ys)
        for kinds, size in (pretence.numpys, numpys), (pretence.pythons, pythons):
            while len(kinds) > size:  # or it would keep the graph of each step
                kinds.popitem()
        del pretence.arrays[arrays:]
        pretence.keys.clear()
        return rates

    def _listen(self, op: Any, operands: Sequence[Any], condition: Any) -> None:
        self.branches = True
        self._compared += [x for x in operands if isinstance(x, Value)]

    def __call__(self, t: float, ys: list[Any]) -> list[Any]:
        """A node that the call before has used was not made by this one: it is a parameter."""
        rates = self.run(t, ys)
        roots = [x for x in rates if isinstance(x, Value)] + self._compared
        earlier = [*self._made, *self.parameters, *self._inputs_around]
        self._made = made = order_between(earlier, roots)[0]
        own, leaves = {*map(id, made)}, self.scope.leaves
        for x in [*roots, *[x for node in made for x in graph.operands(node)]]:
            if id(x) not in own and not (id(x) in leaves and x.is_leaf):
                self.parameters[x] = None
        self._compared.clear()
        return [*map(plain, rates)]

    def results(self, found: Any, integrate: Integrate, others: Sequence[Any] = ()) -> Any:
        """`found`, the array of states that SciPy gave, as Values. `others` may be Values too."""
        self.order = order = _order([*self.parameters, *others])
        if not order or not self.parameters:
            return found
        count = -1
        while count < len(self.parameters):  # a path not taken before may use another
            count, parameters = len(self.parameters), [*self.parameters]
            self._scales = [*map(_scale, parameters)]
            with _on_floats(parameters):
                states = self._with_sensitivities(parameters, order, integrate)
        _check_states(found, states[(slice(None), *[0] * order)])
        if self.branches:
            with _on_floats(parameters):
                self._check_jumps(parameters, states, integrate)
        gaps = [(p - plain(p)) / _scale(p) for p in parameters]
        results = found.astype(object)
        for row, state in zip(results, states):
            row[:] = [_taylor(y, state[..., n], gaps) for n, y in enumerate(row)]
        return results

    def _with_sensitivities(self, parameters: list[Value], order: int, integrate: Integrate) -> Any:
        """By time; then for each order by parameter, where 0 is none; then by part of the state."""
        shape = (*[1 + len(parameters)] * order, len(self.start))
        start = np.zeros(shape)
        start[(0,) * order] = [*map(plain, self.start)]
        for place, y in enumerate(self.start):
            for axis in range(order) if isinstance(y, Value) else ():
                at = [0] * order
                at[axis] = 1 + (index := [*map(id, parameters)].index(id(y)))
                start[(*at, place)] = self._scales[index]
        rates: Rates = self.run
        if not order:
            return integrate(lambda t, y: self._numbers(t, y.tolist()), start.tolist())
        for _ in range(order - 1):
            rates = self._extended(rates, parameters)
        # With S beside them, each row of these weights makes one row of rates out of the table.
        size = start[0].size
        weights = np.zeros((len(start), size + len(start)))
        weights[:, size:] = np.diag([1.0, *self._scales])
        sensitivities = weights[1:, :size]

        def on_floats(t: float, state: Any) -> Any:
            sensitivities.flat[:] = state[size:]
            table = self._jacobian(rates, t, state[:size].tolist(), parameters)
            return weights.dot(np.array(table).T).ravel()

        return integrate(on_floats, start.ravel().tolist()).reshape(-1, *shape)

    def _on_leaves(self, rates: Rates, t: float, state: list[float]) -> tuple[Any, Any]:
        """Leaves for the `state`, and the rates from them."""
        ys = [*map(Value, state)]
        for y in ys:
            y._rule = graph.INPUT
        outputs = [*map(_as_node, rates(t, ys))]
        graph.spend(ys, self.scope.outer)
        return ys, outputs

    def _numbers(self, t: float, state: list[float]) -> list[float]:
        return [*map(plain, self._on_leaves(self.run, t, state)[1])]

    def _jacobian(self, rates: Rates, t: float, state: list[float], parameters: list[Value]) -> Any:
        """A row for each rate: its slopes in the state, itself, its slopes in the parameters."""
        ys, outputs = self._on_leaves(rates, t, state)
        nodes, leaves = self._order(outputs, inputs := ys + parameters)
        rows = []
        for output in outputs:
            propagate(output, nodes, inputs + leaves)
            if not isfinite(sum(row := [x.grad for x in inputs])):  # 0 times infinity, perhaps
                grads = Cone(nodes, inputs).gradients(output, on_values=False)
                row = [grads.get(x, 0.0) for x in inputs]
            row.insert(len(ys), output.data)
            rows.append(row)
        return rows

    def _extended(self, rates: Rates, parameters: list[Value]) -> Rates:
        """The rates of the state and of its sensitivities, as Values, for one more order."""

        def extended(t: Any, state: list[Any]) -> list[Any]:
            size = len(state) // (1 + len(parameters))
            outputs = [*map(_as_node, rates(t, ys := [+y for y in state[:size]]))]
            cone = Cone(self._order(outputs, ys + parameters)[0], ys + parameters)
            rows = [cone.gradients(output, on_values=True) for output in outputs]
            return outputs + [
                ops.dot(
                    [row.get(y, 0.0) for y in ys],
                    state[n * size : (n + 1) * size],
                    row.get(p, 0.0) * self._scales[n - 1],
                )
                for n, p in enumerate(parameters, 1)
                for row in rows
            ]

        return extended

    def _order(self, outputs: list[Value], inputs: list[Value]) -> tuple[list[Value], list[Value]]:
        """The nodes down to the `inputs`, and the leaves that the function made itself."""
        nodes, leaves = order_between(inputs, outputs)
        self._compared.clear()
        self.branches = self.branches or any(graph.may_jump(x, self.order > 1) for x in nodes)
        for leaf in leaves:
            if id(leaf) not in self.scope.leaves and leaf.requires_grad:
                self.parameters[leaf] = None
        return nodes, leaves

    def _check_jumps(self, parameters: list[Value], states: Any, integrate: Integrate) -> None:
        """Where the rates jump, the moment of the jump has a slope too. A real step shows that.

        At a kink of the rates, those of the sensitivities jump.
        """
        for n, (p, scale) in enumerate(zip(parameters, self._scales), 1):
            x, sides = p.data, []
            for p.data in x + STEP * scale, x - STEP * scale:
                sides.append(self._with_sensitivities(parameters, self.order - 1, integrate))
            p.data, slopes = x, states[:, n]
            errors = abs((sides[0] - sides[1]) / (2 * STEP) - slopes).max(axis=0)
            sizes = np.maximum(abs(states[:, 0]).max(axis=0), 1e-3 * abs(states).max())
            if (errors > 1e-3 * abs(slopes).max(axis=0) + NOISE * sizes).any():
                raise UndefinedDerivative(
                    f"The function that is integrated {'bends or ' * (self.order > 1)}jumps, at a "
                    "place that moves with the inputs. Integrate up to that place and on from it "
                    "in two calls, or make it smooth there.",
                    undecided=True,
                )


def advanced(rates: Rates, t: float, ys: list[Any], end: Any, order: int) -> list[Any]:
    """The state at `end`, a Value whose number is `t`. A step of no length has the right slopes."""
    if not isinstance(end, Value) or not order:
        return ys
    step, slopes = end - t, [rates(t, ys)]
    if order == 1:
        return [y + step * plain(k) for y, k in zip(ys, slopes[0])]
    for share in 0.5, 0.5, 1.0:  # Runge and Kutta's, which is exact to the fourth order
        slopes.append(
            rates(t + share * step, [y + share * step * k for y, k in zip(ys, slopes[-1])])
        )
    return [y + step * ops.dot(ks, [1 / 6, 1 / 3, 1 / 3, 1 / 6]) for y, *ks in zip(ys, *slopes)]


def _order(things: Sequence[Any]) -> int:
    """How many derivatives can be asked for: one by each grad around this, and by backward()."""
    mark, scope, order = object(), current_scope.get(), 0
    values = [x for x in things if isinstance(x, Value)]
    leaves = [leaf for x in values for leaf in topological_order(x, mark)[1] if leaf.requires_grad]
    outside = [leaf for leaf in leaves if leaf._rule is not graph.INPUT]
    while scope:
        outside = [leaf for leaf in outside if id(leaf) not in scope.leaves]
        order, scope = order + bool(scope.inputs), scope.outer
    order += bool(outside)
    if order > MOST_ORDERS:
        raise UndefinedDerivative(
            f"SciPy's integrals have derivatives up to order {MOST_ORDERS}. For more, write the "
            "steps in Python.",
            undecided=True,
        )
    return max(order, 1) if leaves else 0


def _inputs_around(scope: Scope | None) -> Iterator[Value]:
    while scope:
        inputs = scope.inputs.values() if isinstance(scope.inputs, dict) else scope.inputs
        yield from (x for x in inputs if isinstance(x, Value) and not x.is_leaf)
        scope = scope.outer


def _as_node(x: Any) -> Value:
    if not isinstance(x, Value):
        graph.spend([x := Value(x)])  # so that it is not taken for a parameter
    return x  # type: ignore[no-any-return]


def _scale(parameter: Value) -> float:
    """Sensitivities are per share of a parameter, so that the tolerances of the state suit them."""
    return abs(plain(parameter)) or 1.0


@contextmanager
def _on_floats(parameters: list[Value]) -> Iterator[None]:
    before, listening = [(p, p.data, p.grad) for p in parameters], tie_listener.set(None)
    try:
        for p in parameters:
            p.data = plain(p)
        yield
    finally:
        for p, data, grad in before:
            p.data, p.grad = data, grad
        tie_listener.reset(listening)


def _check_states(found: Any, again: Any) -> None:
    """The sensitivities must belong to the solution that was found."""
    if not (
        abs(again - found) <= 0.5 * abs(found).max(axis=0) + 1e-3 * abs(found).max() + 1e-8
    ).all():
        raise UndefinedDerivative(
            "Solved again with its sensitivities, the equation has another solution. Ask for a "
            "smaller rtol and atol, or a limit on the step.",
            undecided=True,
        )


def _taylor(number: float, derivatives: Any, gaps: list[Any], taken: tuple[int, ...] = ()) -> Any:
    """The polynomial with these `derivatives`, by Horner's rule. Each of the `gaps` is 0."""
    if len(taken) == derivatives.ndim:
        return number
    rest = (0,) * (derivatives.ndim - len(taken) - 1)
    slopes = [
        _taylor(float(derivatives[(*rest, *taken, n)]), derivatives, gaps, (*taken, n))
        for n in range(1, len(gaps) + 1)
    ]
    return ops.dot(gaps, [slope / (len(taken) + 1) for slope in slopes], number)
