"""The last net: special numbers and mixed programs, for an engine whose parts all look right."""

import random
from collections.abc import Iterator, Sequence

from autograd.tutor.findings import Finding
from autograd.tutor.operations import Operation
from autograd.tutor.probes import Engine, Probe, truth

_SPECIAL = {
    "x + y": [Probe.of("x + y", x=0.0, y=3.0), Probe.of("x + y", x=-3.0, y=3.0)],
    "x * y": [Probe.of("x * y", x=0.0, y=3.0), Probe.of("x * y", x=2.0, y=0.0)],
    "x * 2": [Probe.of("x * 0", x=3.0), Probe.of("x * 1", x=3.0), Probe.of("x * -2", x=3.0)],
    "x - y": [Probe.of("x - y", x=3.0, y=3.0)],
    "x / y": [Probe.of("x / y", x=0.0, y=3.0)],
    "x ** 2": [Probe.of("x ** 2", x=0.0), Probe.of("x ** 1", x=3.0)],
}
_POINT = {"x": 0.7, "y": -1.2, "z": 1.9}


def check_combinations(engine: Engine, operations: Sequence[Operation]) -> Finding | None:
    """Try zeros and ones, ``+=``, a long chain, and seeded random programs, short ones first."""
    engine.zero_is_one = False
    names = [operation.name for operation in operations]
    for probe in (probe for name in names for probe in _SPECIAL.get(name, [])):
        if (outcome := engine.run(probe)).failed:
            return outcome.diagnosis("wrong_slope" if outcome.went_backward else "wrong_value")
    for symbol in (symbol for symbol in "+*" if f"x {symbol} y" in names):
        outcome = engine.run(Probe.of(f"h = x {symbol} y; h {symbol}= z; h", **_POINT))
        if outcome.failed:
            return outcome.diagnosis("mutated_operand")
    for probe in _programs([op for op in operations if not op.own_definition and not op.reference]):
        if (outcome := engine.run(probe._replace(rough=True))).failed:
            return outcome.diagnosis("wrong_in_combination")
    return None


def _programs(operations: Sequence[Operation]) -> Iterator[Probe]:
    chance = random.Random(0)
    joins = [operation for operation in operations if len(operation.operands) == 2]
    for size in (2, 2, 2, 3, 3, 3, 4, 4, 5, 5, 6, 6, 7, 8, 9, 10) if operations else ():
        names, steps = [*_POINT], list[str]()
        for _ in range(10 * size):
            operation = chance.choice(joins if joins and chance.random() < 0.5 else operations)
            step = operation.on(*chance.sample([names[-1], chance.choice(names)], 2))
            if _is_tame(probe := Probe.of("; ".join([*steps, step]), **_POINT)):
                if len(steps) + 1 == size:
                    yield probe
                    break
                names.append(f"h{len(steps) + 1}")
                steps.append(f"{names[-1]} = {step}")
    if any(operation.name == "x + y" for operation in operations):
        yield Probe.of("x" + " + y" * 40, **_POINT)


def _is_tame(probe: Probe) -> bool:
    """Is the newest step far from kinks, poles and the edges of domains?"""
    try:
        value, grads = truth(probe)
    except (ValueError, ArithmeticError):
        return False
    clear_of_edges = all(abs(abs(value) - edge) > 0.01 for edge in (0, 1))
    return clear_of_edges and max(map(abs, [value, *grads.values()])) < 30
