"""The interpreter's instructions. Each is a short loop in machine code, made on first use.

An instruction reads the slots of its operands from a stream of numbers, and writes its results
side by side. Apart from a dot and the two that fill vectors, each is a row of the table.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count
from typing import Any, NamedTuple

from autograd.compiler.codegen import machine
from autograd.compiler.codegen.ir import Module, Writer
from autograd.compiler.codegen.kernels import add_product
from autograd.compiler.codegen.lowering import Lanes, lower
from autograd.compiler.trace.lines import GUARDS, arity

PARAMETERS = "ptr %work, ptr %stream, ptr %results, i64 %count, i64 %terms"


class Instruction(NamedTuple):
    """`op` on vectors of `width` floats. Beside the table's operations and the guards, it may be:

    dot      a start, plus `terms` products
    scale    the same, where the second factor of each product is one number for all lanes
    gather   a vector from any slots
    spread   a vector from one slot
    """

    op: str
    width: int
    exact: bool = False
    exponent: float = 0.0  # that of a small power


@cache
def _made(target: machine.Target) -> dict[Instruction, tuple[int, machine.Code]]:
    return {}


def addresses(instructions: Sequence[Instruction]) -> list[int]:
    """Where their code is. It stays for as long as the process does."""
    made = _made(machine.target)
    if missing := {f"instruction.{n}": x for n, x in enumerate(instructions) if x not in made}:
        module = Module(*missing)
        for name, instruction in missing.items():
            with module.function(name, PARAMETERS, instruction.width) as w:
                _write(w, instruction)
        code = machine.Code(str(module), machine.target)
        for name, instruction in missing.items():
            made.setdefault(instruction, (code.address(name), code))
    return [made[instruction][0] for instruction in instructions]


def _write(w: Writer, instruction: Instruction) -> None:
    op, width, exact, exponent = instruction
    size: Any = {"gather": width, "spread": 1}.get(op) or arity(op)
    if op in ("dot", "scale"):
        size = w.add(1, "%terms", 2)
    with w.loop("%count") as loop:
        stream = _at(w, "%stream", w.add(0, loop.index, size))
        operands = _operands(w, stream)
        if op in ("dot", "scale"):
            result = _dot(w, stream, op == "scale")
        elif op == "spread":
            result = w.spread(w.load(next(operands), kind="double"))
        elif op == "gather":
            result = "poison"
            for lane in range(width):
                number = w.load(next(operands), kind="double")
                result = w.get(f"insertelement {w.floats} {result}, double {number}, i32 {lane}")
        else:
            xs: list[Any] = [Lanes(w, w.load(next(operands))) for _ in range(size)]
            if op in GUARDS:
                op, xs = "where", xs + ([0.0, math.nan] if op == "require" else [math.nan, 0.0])
            result = lower(w, op, [xs[0], exponent] if exponent else xs, exact).name
        w.store(result, w.at("%results", loop.index, width))


def _dot(w: Writer, stream: str, spreads: bool) -> str:
    """It rounds as Python does: after each product, and after each sum."""
    with w.loop("%terms", carry=[w.load(next(_operands(w, stream)))]) as term:
        factors = _operands(w, _at(w, stream, w.add(1, term.index, 2)))
        a, b = w.load(next(factors)), next(factors)
        b = w.spread(w.load(b, kind="double")) if spreads else w.load(b)
        term.values = [add_product(w, term.values[0], a, b, exact=True)]
    return term.values[0]


def _operands(w: Writer, stream: str) -> Iterator[str]:
    """The addresses of the slots that `stream` lists."""
    for index in count():
        yield w.at("%work", w.small(stream, index))


def _at(w: Writer, stream: str, index: object) -> str:
    return w.let(f"getelementptr i32, ptr {stream}, i64 {index}")


@cache
def _relaxer() -> machine.Code:
    module = Module("relax")
    parameters = "ptr %marks, ptr %sources, ptr %targets, i64 %count, i64 %step"
    with module.function("relax", parameters, 1) as w, w.loop("%count") as edge:
        source, target = (
            w.at("%marks", w.small(ends, edge.index)) for ends in ("%sources", "%targets")
        )
        marks = w.add(w.load(source, kind="i64"), "%step"), w.load(target, kind="i64")
        larger = w.get(w.declare("i64", "llvm.smax.i64", *[("i64", mark) for mark in marks]))
        w.store(larger, target, kind="i64")
    return machine.Code(str(module), machine.target)


def relax(marks: Any, sources: Any, targets: Any, step: int) -> None:
    """Along each edge in turn, raise its target's mark to `step` above its source's.

    Of all the planning, this alone cannot be done on whole arrays.
    """
    if len(sources):
        edges = (machine.checked(ends, sources.shape, "int32") for ends in (sources, targets))
        _relaxer().run("relax", marks, *edges, len(sources), step)
