"""Tracing a function that reads Values from outside, and telling the user where a trace failed."""

from __future__ import annotations

import os
import pickle
import random
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

import autograd
from autograd.compiler.trace.forms import Form, each_number, numbers_in, split_result
from autograd.compiler.trace.lines import MAX_OPERATIONS, too_large
from autograd.compiler.trace.tape import CannotCompile, Line, Tape
from autograd.context import Scope, graph_listener, tie_listener
from autograd.engine import Value, topological_order
from autograd.operation import Function

_ROOT = os.path.dirname(os.path.dirname(autograd.__file__))
OUR_FILES = tuple(os.path.join(_ROOT, package, "") for package in ("autograd", "nn"))


class Trace(NamedTuple):
    """A traced call. `inputs` has the nodes of each part of the arguments."""

    tape: Tape
    inputs: list[list[Line]]
    leaves: dict[Value, Line]
    result: Form
    outputs: list[Line]


def trace_call(f: Function, form: Form, parts: Sequence[Any], kinds: Sequence[str] = ()) -> Trace:
    """Trace `f` on the (args, keywords) that `form` and `parts` make.

    To trace it for many rows at once, give the `kinds` of the parts: "input" or "shared".
    """

    def run(tape: Tape) -> Any:
        symbols = [
            each_number(partial(tape.symbol, kind), part)
            for part, kind in zip(parts, kinds or repeat("input"))
        ]
        inputs = [[symbol.line for symbol in numbers_in([part])] for part in symbols]
        args, keywords = form.join(iter(symbols))
        result, found = split_result(f(*args, **keywords), tape.rows)
        numbers = numbers_in(found)
        return numbers, (inputs, result, [*tape.lines_of(numbers)])

    if form.size > MAX_OPERATIONS:
        raise too_large()
    tape, (inputs, result, outputs), leaves = trace_with_leaves(run, rows=bool(kinds))
    return Trace(tape, inputs, leaves, result, outputs)


def trace_with_leaves(
    run: Callable[[Tape], Any], rows: bool, known: Iterable[Value] = ()
) -> tuple[Tape, Any, dict[Value, Line]]:
    """Trace `run`, which returns its results and anything else that the caller wants back.

    This gives the tape, that other thing, and a node for each older leaf that matters.
    Those leaves may change between calls, so they must be symbols and not constants. Any that
    are not `known` show up in the graph of the result; `run` is then traced again.
    """
    leaves = dict.fromkeys(known)
    while True:
        before = _random_state()
        with Scope() as scope:
            tape, extra, lent, roots = _trace(run, rows, leaves)
        mark = object()
        for root in roots:
            if isinstance(root, Value):
                found = topological_order(root, mark)[1]
                leaves.update({v: None for v in found if id(v) not in scope.leaves})
        if len(leaves) == len(lent):
            break
    # Another thread may have drawn those random numbers, so see whether they change the tape.
    if _random_state() != before:
        for _ in range(5):
            if _outline(_trace(run, rows, leaves)[0]) != _outline(tape):
                raise CannotCompile(
                    "It draws random numbers, and a trace would keep the same ones for ever. "
                    "Draw them outside, and pass them in with the other inputs."
                )
    return tape, extra, lent


def _trace(
    run: Callable[[Tape], Any], rows: bool, leaves: Iterable[Value]
) -> tuple[Tape, Any, dict[Value, Line], list[Any]]:
    tape = Tape(rows)
    # A comparison leaves no node, and a gradient may have no path to what it depends on.
    roots: list[Any] = []
    ties = tie_listener.set(lambda op, operands, condition: roots.extend(operands))
    graphs = graph_listener.set(roots.extend)
    try:
        with tape.record():
            lent = tape.lend([*leaves], "shared" if rows else "input")
            results, extra = run(tape)
    finally:
        tie_listener.reset(ties)
        graph_listener.reset(graphs)
    return tape, extra, lent, [*results, *roots]


def _random_state() -> object:
    """That of Python's global generator, and of NumPy's if it is in use."""
    numpy_random = sys.modules.get("numpy.random")
    return random.getstate(), numpy_random and pickle.dumps(numpy_random.get_state(legacy=False))


def _outline(tape: Tape) -> list[Any]:
    return [tape.flat, [number.hex() for number in tape.numbers.values()]]


def culprit(error: BaseException) -> str:
    """`error` in words, with the last line outside chalkgrad that it came through."""
    reason = str(error) if isinstance(error, CannotCompile) else f"{type(error).__name__}: {error}"
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not frame.filename.startswith(OUR_FILES):
            line = f" (`{frame.line[:100]}`)" if frame.line else ""
            return f"In {os.path.basename(frame.filename)}, line {frame.lineno}{line}: {reason}"
    return reason
