"""Compiled `predict`: trace the model on one row, and run it over all of them."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd.compiler import BadExample, Plan, RowProgram, Tape, machine, trace_with_leaves
from autograd.structure import flatten
from nn.compiled.blueprints import blueprint, refuse_unless_faulty, shelf, symbolic_row
from nn.data import Table, as_floats


def predictions(model: Any, inputs: Table, forced: bool) -> list[Any] | None:
    form, weights = blueprint(model)
    kept = shelf(form, inputs.shape[1:]) if form else {}
    try:
        if not kept:
            known = weights or getattr(model, "parameters", list)()
            weights, kept["predict"] = _compile(model, inputs, known)
    except BadExample:
        return None
    except Exception as error:
        if forced:
            refuse_unless_faulty(error, lambda: as_floats(model(inputs.row(0))))
        return None
    program, places, shape = kept["predict"]
    shared = np.zeros(program.plan.layout.size)
    shared[places] = [weight.data for weight in weights]
    (table,), failed = program.run(shared, [inputs.array()])
    rows: list[Any] = table.reshape(len(inputs), *shape).tolist()
    for row in failed:
        rows[row] = as_floats(model(inputs.row(row)))
    return rows


def _compile(model: Any, inputs: Table, known: list[Any]) -> tuple[list[Any], Any]:
    """The weights; and the program, their places in its layout, and the shape of its output."""

    def forward(tape: Tape) -> Any:
        x, xs = symbolic_row(tape, inputs)
        results = flatten(result := model(x))[0]
        return results, (result, xs, tape.lines_of(results))

    tape, (result, xs, outputs), weights = trace_with_leaves(forward, True, known)
    shape = np.shape(as_floats(result))
    plan = Plan(tape, [xs], [outputs], machine.target.width)
    return [*weights], (
        RowProgram(plan, keep=True),
        plan.places([*weights.values()]),
        shape,
    )
