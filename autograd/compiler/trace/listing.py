"""A tape in words."""

from collections.abc import Sequence

from autograd.compiler.trace.lines import CODES, OPS, SOURCES, Line, arity
from autograd.compiler.trace.tape import Tape


class Listing(str):
    __repr__ = str.__str__  # so that a notebook shows the lines


def listing(tape: Tape, outputs: Sequence[Line]) -> Listing:
    """``x0`` is a number that each call reads, and ``t1`` a result."""
    ops, names, lines = [*CODES], {line: f"{x:.15g}" for line, x in tape.numbers.items()}, []
    for line, (code, *operands) in enumerate(tape.array().tolist()):
        op = ops[code]
        xs = [names[x] for x in operands[: arity(op)]]
        name = names.setdefault(
            line, f"{'x' if op in SOURCES else 't'}{len(names) - len(tape.numbers)}"
        )
        if op not in SOURCES:
            lines.append(f"{name} = {OPS[op].spell(xs)}" if op in OPS else f"{op} {xs[0]}")
    return Listing("\n".join([*lines, f"give {', '.join(map(names.__getitem__, outputs))}"]))
