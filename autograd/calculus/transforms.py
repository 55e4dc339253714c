"""`grad`, `value_and_grad`, `jacobian` and `hessian`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from autograd import foreign
from autograd.calculus import refusals, sweep
from autograd.calculus.call import Argnums, Call
from autograd.calculus.chain import Cone
from autograd.calculus.evaluation import Evaluation, as_value
from autograd.calculus.iterations import RealSteps, suspects
from autograd.calculus.sides import Side, judge
from autograd.calculus.ties import Ties
from autograd.context import Scope, tie_listener
from autograd.engine import Value, topological_order
from autograd.errors import UndefinedDerivative
from autograd.graph import Flow
from autograd.operation import Function, is_finite
from autograd.transformed import Transformed

Packages = Sequence[Any]  # modules, or their names

# The outputs; for each, its derivatives with respect to all inputs; and whether those are Values.
Derivatives = tuple[list[Value], list[list[Any]], bool]

# Each group of tied inputs takes calls of its own. Past this many nodes in all, which take about
# ten seconds, they are refused. A node counts for more where an inner derivative is tied too.
MOST_WORK, NESTED_COST = 2_500_000, 50


def value_and_grad(
    f: Function, argnums: Argnums = 0, strict: bool = True, through: Packages = ()
) -> Function:
    """Like `grad`, but the function that it returns gives ``(f's result, the gradient)``.

    >>> value_and_grad(lambda x: x**3)(2.0)
    (8.0, 12.0)
    """

    def both(*args: Any, **keywords: Any) -> Any:
        call = Call(f, argnums, args, keywords, scalar=True, through=through)
        outputs, rows, are_values = call.apart(_differentiate, call, strict)
        return outputs[0] if are_values else outputs[0].data, call.like_input(rows[0])

    return _named(both, value_and_grad, f, argnums, strict, through)


def grad(
    f: Function, argnums: Argnums = 0, strict: bool = True, through: Packages = ()
) -> Function:
    """The derivative of `f`, which returns one number, with respect to argument `argnums`.

    That argument is a number, a Value, a NumPy array, or nested lists, tuples and dicts of them,
    and the result has its shape. A tuple of `argnums` gives a tuple of results. They are floats,
    unless `f` depends on Values from outside the call: then they are Values too.

    Where no two-sided derivative exists, or none can be shown to, the function raises
    `UndefinedDerivative`. With ``strict=False`` it gives what `backward()` gives.

    `f` may use math, NumPy and SciPy. `through` lists packages that it reaches by no name.

    >>> grad(lambda x: x**3)(2.0), grad(grad(lambda x: x**3))(2.0)
    (12.0, 12.0)
    >>> grad(lambda x: x.relu() - (-x).relu())(0.0)
    1.0
    """

    def gradient(*args: Any, **keywords: Any) -> Any:
        call = Call(f, argnums, args, keywords, scalar=True, through=through)
        return call.like_input(call.apart(_differentiate, call, strict)[1][0])

    return _named(gradient, grad, f, argnums, strict, through)


def jacobian(
    f: Function, argnums: Argnums = 0, strict: bool = True, through: Packages = ()
) -> Function:
    """Like `grad`, for an `f` with several results: each is replaced by its gradient.

    >>> jacobian(lambda v: [v[0] * v[1], v[0] + v[1]])([2.0, 3.0])
    [[3.0, 2.0], [1.0, 1.0]]
    """

    def gradients(*args: Any, **keywords: Any) -> Any:
        call = Call(f, argnums, args, keywords, scalar=False, through=through)
        rows = call.apart(_differentiate, call, strict)[1]
        shape = None if call.several else getattr(args[argnums], "shape", None)  # type: ignore[index]

        def shaped(row: Any) -> Any:
            if type(row) is list:
                return call.like_input(row)
            return row.reshape(shape) if shape else call.like_input(row.tolist())

        return call.like_output([*map(shaped, rows)])

    return _named(gradients, jacobian, f, argnums, strict, through)


def hessian(
    f: Function, argnums: Argnums = 0, strict: bool = True, through: Packages = ()
) -> Function:
    """The second derivatives of `f`: the `jacobian` of its `grad`.

    >>> hessian(lambda v: v[0] ** 2 * v[1])([2.0, 3.0])
    [[6.0, 4.0], [4.0, 0.0]]
    """
    second = jacobian(grad(f, argnums, strict, through), argnums, strict)
    return _named(second, hessian, f, argnums, strict, through)


def _named(
    function: Function,
    transform: Function,
    f: Function,
    argnums: Any,
    strict: bool,
    through: Packages,
) -> Function:
    if not isinstance(through, list | tuple) or not all(map(_is_module, through)):
        raise TypeError(f"through is a list of imported packages, not {through!r}.")
    names = [getattr(package, "__name__", package) for package in through]  # those pickle
    made: Function = Transformed.of(function, transform, f, argnums, strict, names)
    numbers = argnums if isinstance(argnums, (tuple, list, range)) else [argnums]
    if not numbers or not all(hasattr(number, "__index__") for number in numbers):
        raise TypeError(f"argnums must be a position or a tuple of them, not {argnums!r}.")
    name = getattr(f, "__name__", "f").replace("<lambda>", "f")
    made.__name__ = f"{transform.__name__}({name})"
    return made


def _is_module(package: Any) -> bool:
    return getattr(package, "__name__", str(package)) in sys.modules


def _differentiate(call: Call, strict: bool) -> Derivatives:
    ties = Ties() if strict else None
    run = Evaluation(call, call.point, ties or tie_listener.get())
    found = _derivatives(call, run, ties)
    run.spend()
    if call.arrays:
        foreign.release(call.arrays)
    return found


def _derivatives(call: Call, run: Evaluation, ties: Ties | None) -> Derivatives:
    if run.open and run.leaves:
        _check_use_of_arguments(call, run)
    compared = ties and (ties.comparisons or run.signs)
    if not (ties and compared and (groups := suspects(ties.comparisons[run.scope], run.signs))):
        return _by_the_graph(call, run, ties)
    steps = RealSteps(call, run, groups)
    try:
        found = _by_the_graph(call, run, ties)
    except UndefinedDerivative as error:
        if steps.directions and not error.undecided:  # an iteration may end on a tie
            _check_iterations(call, steps, _by_the_graph(call, run, None)[1])
        raise
    _check_iterations(call, steps, found[1])
    return found


def _check_use_of_arguments(call: Call, run: Evaluation) -> None:
    """Given a model's weights, f may call the model and so go round the inputs that stand for them.

    One Value may well be both an argument and a constant of f, and so may an outer grad's input.
    """
    outer, reached = run.scope.outer, set(run.leaves)
    for index, x in enumerate(call.point):
        if isinstance(x, Value) and x in reached and not (outer and outer.varies(x)):
            if len(call.point) > 1 or not Cone(run.nodes, run.inputs).nodes:
                raise refusals.bypassed(call, index)
            return


def _check_iterations(call: Call, steps: RealSteps, rows: list[list[Any]]) -> None:
    if trend := steps.contradict(rows):
        raise refusals.unfinished(call, trend, rows[trend.row]) from None


def _by_the_graph(call: Call, run: Evaluation, ties: Ties | None) -> Derivatives:
    if ties and ties.found:
        ties.settle(run)
    if not (run.open or (ties and ties.found)) and (rows := run.quick_gradients()):
        return run.outputs, rows, False
    with Scope():  # the comparisons that rules make on Values are not those of an outer function
        return _with_care(call, run, ties)


def _with_care(call: Call, run: Evaluation, ties: Ties | None) -> Derivatives:
    for output in run.outputs:
        if not _is_finite(output):
            raise UndefinedDerivative(_problem(output, []))
    tied = ties.by_input(run) if ties and ties.found else {}
    cone = Cone(run.nodes, [value for index, value in enumerate(run.inputs) if index not in tied])
    if not tied and sweep.pays(run.outputs, run.inputs):
        rows = sweep.gradients(run.outputs, cone.nodes, run.inputs, on_values=run.open)
    else:
        each = (cone.gradients(output, run.open) for output in run.outputs)
        rows = [[grads.get(value, 0.0) for value in run.inputs] for grads in each]
    is_open, problems = run.open, {}
    for output, row in zip(run.outputs, rows):
        for index, slope in enumerate(row):
            if index not in tied and not _is_finite(slope):
                problems[index], tied[index] = _problem(output, [run.inputs[index]]), []
                if not ties:
                    raise UndefinedDerivative(problems[index])
    centre = [output.data for output in run.outputs]
    groups = ties.groups(tied) if ties and tied else []
    work = len(groups) * (len(run.nodes) + len(run.inputs))
    if ties and len(groups) > 1 and work * (NESTED_COST if ties.everywhere else 1) > MOST_WORK:
        raise refusals.too_many_ties(call, len(tied), ties.found)
    for group in groups:
        assert ties is not None
        left, right = (Side(call, call.point, group, way, len(run.nodes)) for way in (-1.0, 1.0))
        try:
            has_kink = any(tie.op.corner is tie.op.kink for n in group for tie in tied[n])
            if verdict := judge(centre, left, right, group, has_kink):
                problem = problems.get(verdict.index)
                raise refusals.at_a_tie(call, verdict, tied[verdict.index], problem)
            for number, row in enumerate(rows):
                for index, slope in right.slopes_of(number, call.point).items():
                    row[index] = slope
        finally:
            left.step.is_over = right.step.is_over = True
        ties.warn_enclosing()
        is_open |= right.run.open
    return run.outputs, [[*map(as_value, row)] for row in rows] if is_open else rows, is_open


def _is_finite(x: Any) -> bool:
    return is_finite(x.data if isinstance(x, Value) else x)


def _problem(output: Value, inputs: Sequence[Value]) -> str:
    flow = Flow(output, topological_order(output)[0], inputs)
    return "A slope is not finite." if flow.fault is None else flow.problem()
