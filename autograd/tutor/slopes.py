"""Naming a wrong local slope: which known slip would give exactly these numbers?"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress

from autograd.operation import TABLE
from autograd.tutor.operations import Operation
from autograd.tutor.probes import Outcome, truth


def name_wrong_slope(operation: Operation, outcomes: Sequence[Outcome]) -> str:
    """The first slip that explains every wrong gradient, each of one operation on leaves."""
    wrong = [(outcome, leaf) for outcome in outcomes for leaf in outcome.wrong_leaves]
    both_wrong = len({leaf for _, leaf in wrong}) == 2
    for slip in zip(*(_slips(operation, outcome, leaf, both_wrong) for outcome, leaf in wrong)):
        # A slip may have no number, as log has no slope at a negative output.
        fits = [o.agree(o.grads[x], n) for (o, x), (_, n) in zip(wrong, slip) if not math.isnan(n)]
        if fits and all(fits):
            return str(slip[0][0])
    return "wrong_gate" if operation.family == "relu" else "wrong_slope"


def _slips(
    operation: Operation, outcome: Outcome, leaf: str, both_wrong: bool
) -> Iterator[tuple[str, float]]:
    """Each mistake, and the gradient that it would give to the leaf."""
    family, point, other = operation.family, dict(outcome.probe.point), "y" if leaf == "x" else "x"
    x, right, out = point[leaf], outcome.true_grads[leaf], outcome.value
    if both_wrong:  # in x - y, one wrong partial is better called a wrong sign
        yield "swapped_partials", outcome.true_grads.get(other, math.nan)
    yield "wrong_sign", -right
    yield "doubled_gradient", 2 * right
    yield "doubled_gradient", 3 * right  # the root's rule ran once for each of three nodes
    if family == "relu":
        return
    yield "swapped_partials", outcome.true_grads.get(other, math.nan)
    if family in ("**", "/"):
        yield "exponent_not_lowered", right * x
        yield "exponent_not_lowered", right * x**2
    if family in ("exp", "sigmoid", "sqrt", "tan", "tanh"):  # their slopes are written with out
        yield "input_for_output", TABLE[family].textbook[0](x, x)
    if family in ("sigmoid", "tan", "tanh"):  # 1 + out**2 for 1 - out**2, and the like
        yield "wrong_sign", 2 * (out if family == "sigmoid" else 1) - right
    for replaced in sorted(point, key=leaf.__ne__) if not operation.own_definition else ():
        slope, moved = math.nan, point | {replaced: out}
        with suppress(ValueError, ArithmeticError):
            slope = truth(operation.probe(outcome.probe.code, **moved))[1][leaf]
        yield "output_for_input", slope
    yield "missing_local_slope", 1.0
    # The result's data where its gradient was meant; a sum where a product was.
    yield "missing_upstream", right * out
    yield "missing_upstream", right + 1
