"""Why a slope is what it is, in words: where an operation gates or chooses, and where paths add."""

from collections.abc import Sequence

from autograd.graph import Record
from autograd.operation import TABLE
from autograd.viz.notation import Notation
from autograd.viz.terms import name_of
from autograd.viz.text import digits_apart, figure

SQUASHING, NEARLY_FLAT = (TABLE["tanh"], TABLE["sigmoid"]), 0.01  # below this slope, they saturate
BLOCKED = ", so nothing passes"
UNDERFLOW = "the gradient has become too small for a float"


def reason(record: Record, place: int, slope: float, write: Notation) -> str:
    """For the operand at `place`, whose `slope` it is. Empty if the formula says it all."""
    op, _, numbers, result = record
    kind = name_of(op) if TABLE.get(op.name) is op else ""
    saturated = op in SQUASHING and slope < NEARLY_FLAT
    if slope and not (op.piecewise or op.kink or op.jump or saturated):
        return ""
    digits = digits_apart([*numbers, result], write.digits)
    name, figures = write.mention(name_of(op)), [figure(x, digits) for x in numbers]
    x, own, side = figures[0], figures[place], "positive" if numbers[0] > 0 else "negative"
    if kind in ("maximum", "minimum") and not slope:
        return f"{name} chose {figure(result, digits)} over this operand, {own}{BLOCKED}"
    if corner := corner_of(record):
        call = f"{name}({', '.join(figures[:6])}{', …' * (len(figures) > 6)})"
        return f"{call} is at a {corner}: this slope is a convention"
    match kind, place:
        case "maximum" | "minimum", _:
            return f"{name} chose this operand, {own}, so it gets the whole gradient"
        case "where", 1 | 2:
            branch, truth = "this" if slope else "the other", "true" if numbers[0] else "false"
            chose = f"{name} chose {branch} branch because its condition is {truth}"
            return chose if slope else chose + BLOCKED
        case "clip", 0:
            bounds = f"{figures[1]} and {figures[2]}"
            if slope:
                return f"{name} lets the gradient through because {x} lies between {bounds}"
            return f"{name} is flat because {x} does not lie between {bounds}{BLOCKED}"
        case ("clip", _) if slope:
            return f"{name} holds {x} at this bound, so the bound gets the gradient"
        case "clip", _:
            return f"{x} does not reach this bound{BLOCKED}"
        case ("relu" | "leaky_relu" | "absolute", 0) if numbers[0] > 0:
            return f"{name} lets the gradient through because its input, {x}, is positive"
        case "absolute", 0:
            return f"{name} turns the gradient's sign because its input, {x}, is negative"
        case "leaky_relu", _:
            leaks = "does not leak" if numbers[0] > 0 else "leaks"
            return f"{name} {leaks} because its input, {x}, is {side}"
    if saturated:
        return f"{name} is nearly flat because its input, {x}, is far from 0"
    if slope:
        return ""
    if not op.piecewise:
        return f"{name} has a slope of 0 where this operand is {own}{BLOCKED}"
    if op.jump:
        return f"{name} is flat between its jumps, and {own} is not at one{BLOCKED}"
    return f"{name} is flat because its input is {own}{BLOCKED}"


def paths_add(name: str, users: Sequence[str]) -> str:
    """For a node that is used more than once. `users` has a name for each use."""
    *first, last = dict.fromkeys(users)
    times = "twice" if len(users) == 2 else f"{len(users):,} times"
    where = f", in {', '.join(first)} and {last}" if first else f" in {last}"
    return f"{name} is used {times}{where * (len(first) < 3)}, so its paths add"


def corner_of(record: Record) -> str:
    """The "kink" or "jump" that an operation met, if any."""
    op, _, numbers, _ = record
    if op.jump and op.jump(*numbers):
        return "jump"
    return "kink" if op.kink and op.kink(*numbers) else ""
