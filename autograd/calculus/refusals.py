"""The errors in which strict `grad` says why it gives no derivative."""

from collections.abc import Sequence
from typing import Any

from autograd.calculus.call import Call
from autograd.calculus.iterations import Trend
from autograd.calculus.sides import Verdict
from autograd.calculus.ties import Tie
from autograd.errors import UndefinedDerivative
from autograd.operation import plain
from autograd.structure import paths

_WAY_OUT = "pass strict=False to get what backward() gives."


def at_a_tie(
    call: Call, verdict: Verdict, ties: Sequence[Tie], problem: str | None
) -> UndefinedDerivative:
    subject = _subject(call, verdict.row, verdict.index)
    if verdict.undecided:
        lines = [f"The evidence cannot decide the {subject}: {verdict.reason}."]
    else:
        lines = [f"The {subject} does not exist: {verdict.reason}."]
    slopes = [("left", verdict.left), ("right", verdict.right)]
    if known := [f"{x:.15g} from the {side}" for side, x in slopes if x is not None]:
        lines.append(f"The slope is {' and '.join(known)}.")
    lines += [*_places(ties), *filter(None, [problem]), f"Move the point, or {_WAY_OUT}"]
    return UndefinedDerivative("\n".join(lines), verdict.left, verdict.right, verdict.undecided)


def too_many_ties(call: Call, count: int, ties: Sequence[Tie]) -> UndefinedDerivative:
    reason = (
        f"The evidence cannot decide the derivative of {call.name} in good time: {count:,} inputs "
        "sit exactly on a branch or a kink, and each would take calls of its own."
    )
    lines = [reason, *_places(ties), f"Move the point a little, or {_WAY_OUT}"]
    return UndefinedDerivative("\n".join(lines), undecided=True)


def unfinished(call: Call, trend: Trend, gradient: Sequence[Any]) -> UndefinedDerivative:
    index, *others = trend.direction
    scale = trend.direction[index]
    slope = sum(plain(gradient[n]) * share for n, share in trend.direction.items()) / scale
    together = f" and {len(others)} other inputs together" if others else ""
    return UndefinedDerivative(
        f"The evidence cannot decide the {_subject(call, trend.row, index, together)}: it looks "
        "like an unfinished iteration, or a result that was rounded.\n"
        f"The program as written has the slope {slope:.3g}, but it jumps on both sides of the "
        f"point, and real steps of {trend.step * scale:.2g} give {trend.slope / scale:.3g}.\n"
        "If it solves an equation, as bisection or Newton's method does, let autograd.find_root "
        f"solve it: that has the derivative of the exact root. Or {_WAY_OUT}",
        undecided=True,
    )


def bypassed(call: Call, index: int) -> ValueError:
    return ValueError(
        f"{call.name} uses the Value passed as {call.input_names()[index]} directly, as a model "
        "uses its weights, and not through its argument. The derivative would miss that. For a "
        "model, call backward() on the loss and read each .grad; to hold that use constant, pass "
        "the Values' data."
    )


def _subject(call: Call, row: int, index: int, together: str = "") -> str:
    names = call.input_names()
    shown = range(len(names)) if len(names) <= 4 else [index]
    point = ", ".join(f"{names[i]} = {plain(call.point[i]):.15g}" for i in shown)
    what = call.name if call.scalar else list(paths(call.result, call.name))[row]
    return f"derivative of {what} with respect to {names[index]}{together} at {point}"


def _places(ties: Sequence[Tie]) -> list[str]:
    places = {(tie.op, tie.file, tie.line): tie for tie in ties}
    return [f"It meets {tie}" for tie in [*places.values()][:3]]
