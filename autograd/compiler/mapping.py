"""`vmap`: trace a function on one row, and run its machine code over all of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from autograd.compiler.batch import Batch, Example, Stack, stack
from autograd.compiler.calls import MAX_VARIANTS
from autograd.compiler.codegen import machine
from autograd.compiler.fallback import Eager, is_watched
from autograd.compiler.plan.listing import listing
from autograd.compiler.plan.nodes import Graph
from autograd.compiler.plan.planner import Plan
from autograd.compiler.plan.rounding import add_margins, close_calls
from autograd.compiler.runtime.rows import RowProgram
from autograd.compiler.trace.capture import Trace, trace_call
from autograd.compiler.trace.forms import Form, HasValues, numbers_in, split_result
from autograd.compiler.trace.tape import BadExample, TooLarge
from autograd.engine import Value
from autograd.operation import Function

MOST_ON_ENGINE = 300  # for more rows than this, compiling a second, exact variant is quicker


class Variant(NamedTuple):
    """`places` is where the shared arguments, and then the data of `leaves`, go in the layout."""

    program: RowProgram
    places: Any
    leaves: list[Value]
    stack: Stack
    has_margins: bool


class Vmap:
    """The variants of one function: one for each form of a row, and each path through branches."""

    def __init__(self, f: Function, in_axes: Any) -> None:
        self.f, self.in_axes, self.eager = f, in_axes, Eager(f, "vmap")
        self.variants: dict[tuple[Form, bool, tuple[int, ...]], Variant] = {}

    def function(self) -> Function:
        return lambda *args, **keywords: self.call(Batch(args, keywords, self.in_axes))

    def plan(self, *args: Any, **keywords: Any) -> str:
        """What the machine code does for these arguments. Print it."""
        example = Batch(args, keywords, self.in_axes).example()
        return listing(self._variant(example, exact=False).program.plan)

    def call(self, batch: Batch) -> Any:
        rows = map(batch.row, range(batch.rows))
        variant: Variant | Exception
        try:
            if is_watched():
                raise HasValues
            variant = self._variant(example := batch.example(), exact=False)
        except TooLarge:
            raise
        except Exception as error:
            variant = error
        if isinstance(variant, HasValues):
            return stack([self.f(*args, **keywords) for args, keywords in rows])
        if isinstance(variant, BadExample):
            return stack([self.eager(*row) for row in rows])
        if isinstance(variant, Exception):
            result = stack([self.eager.instead(variant, *row) for row in rows])
            self.eager.warn(variant)
            return result

        tables, failed = _run(variant, example, batch.tables())
        if variant.has_margins and len(failed) > MOST_ON_ENGINE:
            exact = self._variant(example, exact=True)
            again, failed_again = _run(exact, example, [x[failed] for x in batch.tables()])
            for table, part in zip(tables, again):
                table[failed] = part
            failed = failed[failed_again]
        for row in failed:
            numbers = numbers_in(split_result(self.eager(*batch.row(row)), rows=True)[1])
            for table, (start, stop) in zip(tables, variant.stack.spans):
                table[row] = numbers[start:stop]
        return variant.stack.join(tables)

    def _variant(self, example: Example, exact: bool) -> Variant:
        """If the function branches, it is traced each time, to see which way it goes."""
        if variant := self.variants.get((example.form, exact, ())):
            return variant
        trace = trace_call(self.f, *example)
        if not (variant := self.variants.get(key := (example.form, exact, tuple(trace.tape.path)))):
            if len(self.variants) >= MAX_VARIANTS:
                self.variants.clear()
            variant = self.variants[key] = _compile(trace, example, exact)
        return variant


def _compile(trace: Trace, example: Example, exact: bool) -> Variant:
    tape, stacked = trace.tape, Stack(trace.result)
    has_margins = not exact and add_margins(tape, close_calls(Graph(tape, trace.outputs)))
    outputs = [trace.outputs[start:stop] for start, stop in stacked.spans]
    inputs = example.only("input", trace.inputs)
    plan = Plan(tape, inputs, outputs, machine.target.width, exact=not has_margins)
    shared = [node for run in example.only("shared", trace.inputs) for node in run]
    places = plan.places([*shared, *trace.leaves.values()])
    return Variant(RowProgram(plan), places, [*trace.leaves], stacked, has_margins)


def _run(variant: Variant, example: Example, tables: Sequence[Any]) -> tuple[list[Any], Any]:
    shared = np.zeros(variant.program.plan.layout.size)
    if len(variant.places):
        data = [float(leaf.data) for leaf in variant.leaves]
        parts = example.only("shared", example.parts)
        shared[variant.places] = np.concatenate([*parts, data], axis=None)
    return variant.program.run(shared, tables)
