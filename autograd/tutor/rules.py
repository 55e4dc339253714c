"""The checks of one operation. Each looks at one thing, and leans only on what has passed.

A check returns a finding, or None if it found nothing. Its graphs are trees, or nearly, so that
the order in which an engine keeps its operands cannot change the numbers.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from autograd.tutor.findings import Finding
from autograd.tutor.operations import CHOICES, Operation
from autograd.tutor.probes import Engine, Outcome, Probe, close, truth
from autograd.tutor.slopes import name_wrong_slope


def check_value(engine: Engine, operation: Operation, probes: Iterable[Probe]) -> Finding | None:
    """Does it give a Value with the right data, and leave its operands alone?"""
    outcome = next((o for o in map(engine.forward, probes) if o.broken), None)
    if outcome is None:
        return _check_choice(engine, operation)
    if _tripped_on_a_number(operation, outcome):
        return outcome.finding("unwrapped_constant")
    if outcome.result is None:
        return outcome.diagnosis("no_result")
    if not outcome.is_node:
        return outcome.diagnosis("graph_cut")
    if operation.form == "reflected" or operation.method == "__rpow__":
        reverse = outcome.probe._replace(code=" ".join(reversed(outcome.probe.code.split())))
        if close(outcome.value, truth(reverse)[0]):
            return outcome.diagnosis("reversed_reflected")
    return outcome.diagnosis("wrong_value")


def _check_choice(engine: Engine, operation: Operation) -> Finding | None:
    """An activation may have a constant of its own, but must have the shape that its name says."""
    if not operation.own_definition or operation.family not in CHOICES:
        return None
    form, constants = CHOICES[operation.family]
    for outcome in map(engine.forward, operation.probes()):
        usual, *others = (form(outcome.probe.point[0][1], c) for c in constants)
        nearest = min(max(outcome.value, min([usual, *others])), max([usual, *others]))
        if not close(outcome.value, nearest):
            outcome.true_value = usual
            return outcome.finding("wrong_value")
    return None


def _tripped_on_a_number(operation: Operation, outcome: Outcome) -> bool:
    error = outcome.error
    if operation.form == "constant" and isinstance(error, TypeError | AssertionError):
        return not outcome.went_backward
    has_no_constant = len(operation.operands) == 2 or operation.name.endswith("()")
    if operation.form == "plain" and has_no_constant and outcome.went_backward:
        return False
    return isinstance(error, AttributeError) and bool(re.match("'(int|float)' object", str(error)))


def check_slope(
    engine: Engine, operation: Operation, probes: Sequence[Probe], has_own_rule: bool
) -> Finding | None:
    """Are the gradients right when the operation is the whole graph?"""
    outcomes = [engine.run(probe) for probe in probes]
    if has_own_rule and operation.name in ("x * y", "x - y", "x / y", "x ** 2"):
        # Slopes in a tuple may be paired with operands in a set, and so be swapped now and then.
        first = engine.run_in_every_order(probes[0])
        if first.varies:
            return first.diagnosis("operands_unordered")
        outcomes[0] = first
    failures = [outcome for outcome in outcomes if outcome.failed]
    if not failures:
        # A rule that is kept on an operand does run, until a later use of that operand replaces it.
        code = probes[0].code
        again = engine.run(probes[0]._replace(code=f"h = {code}; unused = {code}; h"))
        return again.finding("rule_on_operand") if has_own_rule and again.silent else None
    first = next((outcome for outcome in failures if outcome.broken), failures[0])
    spied = engine.run(first.probe, spies=True)
    if spied.written_early and spied.depths:
        return first.finding("rule_called")
    if _tripped_on_a_number(operation, first):
        return first.finding("unwrapped_constant")
    if first.broken:
        return first.diagnosis("wrong_value")
    if not any(grad for outcome in outcomes for grad in outcome.grads.values()):
        if not spied.depths:
            return first.finding("rule_called" if spied.written_early else "graph_cut")
        # The rule ran and added nothing: it looked at some gradient other than the result's.
        return first.finding("wrong_gate" if operation.family == "relu" else "missing_upstream")
    alike = [outcome for outcome in outcomes if outcome.probe.code == first.probe.code]
    for leaf in first.lost_leaves:
        if leaf not in spied.written and not any(outcome.grads[leaf] for outcome in alike):
            return first.finding("operand_left_out", leaf)
    return first.finding(name_wrong_slope(operation, outcomes))


def chains(engine: Engine, outer: Operation, inner: Operation) -> Iterator[tuple[Outcome, str]]:
    """`outer` with the result of `inner` for each operand in turn, and the leaf at the bottom."""
    for leaf in outer.operands:
        if outer.reference:  # its domain is unknown, so stay near the example
            point = dict(
                zip(outer.leaves, outer.points[0]), z=1.01 if inner.family == "*" else 0.01
            )
            steps = inner.on(leaf, "z"), re.sub(rf"\b{leaf}\b", "h", outer.name)
        else:
            point = {"x": 0.5, "y": 0.25, "z": 3.0}
            steps = inner.name, outer.on(*("hz" if leaf == "x" else "zh"))
        with suppress(ValueError, ArithmeticError):  # h is outside the domain of outer
            probe = outer.probe("h = {}; {}".format(*steps), **point)
            yield engine.run(probe), leaf if outer.reference else "x"


def check_link(engine: Engine, operation: Operation, inner: Operation) -> Finding | None:
    """Does backward() go on through each operand, to the operation that made it?"""
    for outcome, leaf in chains(engine, operation, inner):
        if outcome.broken:
            return outcome.diagnosis("wrong_value")
        if leaf in outcome.lost_leaves:
            return outcome.finding("operand_left_out", leaf)
    return None


def check_upstream(
    engine: Engine, operation: Operation, probes: Sequence[Probe], outer: str, slope_is_right: bool
) -> Finding | None:
    """Does the rule scale with the gradient from above? `outer` is an expression of h and z."""
    for probe, z in zip([probes[0], *probes[:3]], (7.0, -4.0, -0.6, 250.0)):
        chain = operation.probe(f"h = {probe.code}; {outer}", **dict(probe.point), z=z)
        with suppress(ValueError, ArithmeticError):  # h is outside the domain of outer
            outcome = engine.run(chain)
            if outcome.broken:
                return outcome.diagnosis("wrong_value")
            if not outcome.wrong_leaves:
                continue
            alone = engine.run(probe)
            for leaf in (leaf for leaf in outcome.wrong_leaves if leaf in alone.grads):
                grad, local = outcome.grads[leaf], alone.grads[leaf]
                matters = not close(outcome.true_grads[leaf], alone.true_grads[leaf])
                if matters and local and close(grad, local):
                    return outcome.finding("missing_upstream", leaf)
                # h + h shares a node, so there the fault may lie in the order.
                if slope_is_right and outer != "h + h":
                    gate = operation.family == "relu" and not (grad and local)
                    return outcome.finding("wrong_gate" if gate else "missing_upstream", leaf)
    return None


def check_accumulation(
    engine: Engine, operation: Operation, probe: Probe, outer: Operation | None, trusted: bool
) -> Finding | None:
    """Does the rule add to a gradient that is there already? The root's rule puts one there."""
    point = dict(probe.point)
    overwritten = None
    for leaf in point if outer else ():
        assert outer
        shared, apart = (
            engine.run(operation.probe(f"h = {probe.code}; {outer.on('h', last)}", **point, z=z))
            for last, z in [(leaf, 0.0), ("z", point[leaf])]
        )
        if shared.broken:
            return shared.diagnosis("wrong_value")
        if leaf in shared.wrong_leaves and not apart.broken:
            as_if_used_once = close(shared.grads[leaf], apart.grads[leaf])
            if as_if_used_once or (trusted and not apart.failed):
                overwritten = overwritten or shared.finding("overwritten_gradient", leaf)
    if trusted and len(point) == 2 and not operation.reference:
        twice = engine.run(Probe.of(operation.on("x", "x"), x=3.0))
        if twice.failed:
            plain = overwritten or not outer
            return twice.diagnosis("overwritten_gradient" if plain else "repeated_operand")
    return overwritten


def check_together(engine: Engine, operation: Operation, outer: Operation) -> Finding | None:
    """Of a list of results, can two be used at once? Each has a rule, and each must run once."""
    call = operation.name[: operation.name.rindex(")") + 1]
    first, last = (operation.expressions[n].replace(call, "h") for n in (0, -1))
    code = f"h = {call}; {outer.on(outer.on(first, last), last)}"
    outcome = engine.run(operation.probes()[0]._replace(code=code))
    return outcome.diagnosis("wrong_in_combination") if outcome.failed else None
