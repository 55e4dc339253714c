"""`vmap`: trace a function on one row, and run its machine code over all of them.

Rows that go another way at a branch fail its guard. The first of them is traced in its turn, and
so on. A function that has effects, or whose results are Values, goes row by row through `jit`.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from math import inf
from typing import Any

import numpy as np

from autograd.compiler.batch import Batch, Stack, split, table_of
from autograd.compiler.calls import MAX_VARIANTS, Jit, is_watched
from autograd.compiler.plan.nodes import Graph
from autograd.compiler.plan.rounding import add_margins
from autograd.compiler.proof import Disproved, Proof
from autograd.compiler.runtime.programs import SHORT
from autograd.compiler.runtime.routines import Reader
from autograd.compiler.runtime.rows import RowProgram
from autograd.compiler.trace.dtypes import array_of
from autograd.compiler.trace.kinds import EXACT
from autograd.compiler.trace.lines import BadExample, CannotCompile
from autograd.compiler.trace.mirror import Mirror
from autograd.compiler.trace.mixed import Mixed, highest
from autograd.compiler.trace.symbols import kind_of
from autograd.compiler.trace.tape import Tape
from autograd.compiler.trace.wholes import Whole
from autograd.engine import Value
from autograd.operation import Function, is_number

# Rough costs in nanoseconds: to compile an operation; to interpret it; and a row's call of `jit`.
COMPILING, OPERATION, CALL = 100_000, 0.4, 20_000

_TOO_MANY = (
    f"Its rows take more than {MAX_VARIANTS} paths through its branches and subscripts. In place "
    "of `if`, write where(); in place of table[t], take(table, t)."
)


class _OneByOne(Exception):
    """The rows cannot be run side by side."""


class Variant:
    """The path through `f` of one row. While it has ``patience``, rows go one by one."""

    def __init__(self, f: Function, batch: Batch, row: int, whole_numbers: dict[Any, Any]) -> None:
        mirror = Mirror(tape := Tape(rows=True, forks=True), "shared", whole_numbers)
        with mirror.recording():
            shared, keywords = mirror.arguments(tuple(batch.shared), batch.keywords)
            given = [_symbols(tape, part) for part in batch.parts(row)]
            inputs = [tape.lines_of(numbers) for _, numbers in given]
            arguments = batch.arguments([part for part, _ in given], shared)
            result = mirror.pinned(f)(*arguments, **keywords)
            self.form, columns = split(result, lambda x: mirror.classes.originals.get(x, x))
            items = [item for column in columns for item in column]
            if not all(is_number(x) and not isinstance(x, Value) for x in items):
                raise _OneByOne
            outputs, self.dtypes = [*map(tape.lines_of, columns)], [*map(_dtype, columns)]
            has_effects = mirror.draws.calls or mirror.changes() or _are_changed(given)
            tape.pin_unused_truths(lines := [line for run in outputs for line in run])
            self.reader, self.unproved = Reader(mirror, lines), [mirror.reached()]
        self.path, self.patience, self._row = tape.path, inf, len(tape) * OPERATION + CALL
        if not has_effects:
            with suppress(CannotCompile):  # it is too large
                exact = not add_margins(tape, graph := Graph(tape, lines))
                runs, size = (self.reader.lines, inputs, outputs), len(graph.nodes) + len(lines)
                self._program = cache(lambda: RowProgram(tape, *runs, exact))
                self.patience = COMPILING * size * (size > SHORT)

    def program(self, rows: int) -> RowProgram:
        """It is compiled once these rows and the earlier ones would take as long one by one."""
        self.patience -= rows * self._row
        try:
            if self.patience <= 0:
                return self._program()
        except (TypeError, CannotCompile):  # it has no form in machine code, as jit will say
            self.patience = inf
        raise _OneByOne

    def check(self, proof: Proof, foretold: list[Any], result: Any) -> None:
        form, columns = split(result)
        if form != self.form:
            raise Disproved("result")
        proof.check(foretold, [table_of([column]) for column in columns])
        self.unproved.clear()


def _symbols(tape: Tape, part: Any) -> tuple[Any, list[Any]]:
    """What stands for one row of an array, and the symbols in it."""
    numbers = tape.symbols("input", part.flat if isinstance(part, np.ndarray) else [part])
    for number in numbers:
        if type(number) is Whole and number.bound >= EXACT - 1:
            (abs(number._real()) >= float(EXACT))._rarely()
    if isinstance(part, np.ndarray):
        return array_of(np.fromiter(numbers, object).reshape(part.shape)), numbers
    return numbers[0], numbers


def _are_changed(given: Sequence[tuple[Any, list[Any]]]) -> bool:
    """Has the function written to a row?"""
    pairs = (zip(part.flat, numbers) for part, numbers in given if isinstance(part, np.ndarray))
    return any(a is not b for x in pairs for a, b in x)


def _dtype(numbers: Sequence[Any]) -> Any:
    kinds = {int if type(x) is Mixed else kind_of(x) for x in numbers}
    if any(type(x) is int and abs(x) >= EXACT for x in numbers):
        raise _OneByOne
    rungs = [x.rung for x in numbers if type(x) is Mixed]
    is_whole = kinds and (dtype := np.result_type(*kinds)).kind != "f"
    return np.dtype(float) if not kinds or (is_whole and rungs and highest(rungs)) else dtype


class Vmap:
    """The variants of one function, by the form of a row."""

    def __init__(self, f: Function, in_axes: Any) -> None:
        self.f, self.in_axes, self.jit = f, in_axes, Jit(f, "vmap")
        self.variants: dict[Any, list[Variant]] = defaultdict(list)
        self._one = self.jit.function()

    def function(self) -> Function:
        return lambda *args, **keywords: self.call(Batch(args, keywords, self.in_axes))

    def plan(self, *args: Any, **keywords: Any) -> Any:
        batch = Batch(args, keywords, self.in_axes)
        return self.jit.plan(*batch.arguments(batch.parts(0), batch.shared), **keywords)

    def call(self, batch: Batch) -> Any:
        stack, first = Stack(batch.rows), 0
        are_numbers = all(array.dtype.kind in "biuf" for array in batch.arrays)
        if are_numbers and not is_watched() and not isinstance(self.jit.last_word, Disproved):
            try:
                sweep = _Sweep(batch)
                self._sweep(sweep)
            except _OneByOne:
                pass
            else:
                first, stack = sweep.finish(self.jit), sweep.stack
        if first < batch.rows:
            f = self.f if is_watched() else self._one
            stack.put_results(slice(first, None), [*batch.each(f, range(first, batch.rows))])
        return stack.join()

    def _sweep(self, sweep: _Sweep) -> None:
        """Run all the rows that machine code can. Nothing outside changes meanwhile."""
        variants = self.variants[sweep.batch.key]
        for variant in [*variants]:
            sweep.run(variant)
        start, stride = 0, 1
        while len(rows := sweep.left_from(start)[:stride]):
            if len(sweep.used) >= MAX_VARIANTS:
                return self.jit.warn(CannotCompile(_TOO_MANY))
            # If the first fails on its own path, others may too: look less and less often.
            start, stride = rows[-1] + 1, 2 * stride
            try:
                new = Variant(self.f, sweep.batch, int(rows[0]), self.jit.whole_numbers)
            except BadExample:
                continue
            except Exception:
                raise _OneByOne from None  # jit will say what is in the way
            if all(new.path != other.path for other, _ in sweep.used):
                variants[:] = [*variants[1 - 2 * MAX_VARIANTS :], new]
                if not sweep.run(new):
                    raise _OneByOne  # another thread has changed what it reads
                start, stride = rows[0] + 1, 1


class _Sweep:
    """One call. ``left`` holds the rows that have no result yet: a range, and later an array."""

    def __init__(self, batch: Batch) -> None:
        self.batch, self.tables, self.stack = batch, batch.tables(), Stack(batch.rows)
        self.used: list[tuple[Variant, Any]] = []  # and the shared numbers that each read
        self.left: Any = range(max(batch.rows, 1))  # it takes one for a form
        self.foretold: dict[int, Any] = {}  # by the first row of a new variant

    def run(self, variant: Variant) -> bool:
        """Tell whether it still holds."""
        if not len(self.left) or (shared := self._read(variant)) is None:
            return False
        self.used.append((variant, shared))
        rows = None if type(self.left) is range else self.left
        given = [x if rows is None else x.take(rows, 0) for x in self.tables]
        tables, failed = variant.program(self.batch.rows).run(shared, given)
        for index, dtype in enumerate(variant.dtypes):
            if dtype != np.float64:
                tables[index][failed] = 0  # it may be a NaN
                tables[index] = tables[index].astype(dtype)
        if variant.unproved and len(failed) < len(given[0]):
            first = np.count_nonzero(failed == np.arange(len(failed)))
            foretold = [table[first : first + 1].copy() for table in tables]
            self.foretold[int(self.left[first])] = variant, foretold
        if len(failed) < len(self.left):
            self.stack.put(rows, variant.form, tables)
        self.left = failed if rows is None else rows[failed]
        return True

    def _read(self, variant: Variant) -> Any:
        return variant.reader(*self.batch.shared, **self.batch.keywords)

    def left_from(self, start: int) -> Any:
        """Those that may be on a path of their own."""
        has_branches = all(variant.path for variant, _ in self.used)
        return self.left[bisect_left(self.left, start) :] if has_branches else ()

    def finish(self, jit: Jit) -> int:
        """Do in Python the rows that are left, and those that prove a variant. Give the first row
        that must be done again, if any."""
        results, rows = [], sorted([*map(int, self.left[: self.batch.rows]), *self.foretold])
        calls, first = self.batch.each(jit.f, rows), self.batch.rows
        for row in rows:
            variant, foretold = self.foretold.get(row, (None, None))
            proof = Proof(chain(*variant.unproved)) if variant else None
            results.append(next(calls))
            # On a path that was never traced, the function may change what later rows read.
            holds = all(np.array_equal(self._read(x), shared) for x, shared in self.used)
            try:
                if variant and proof:
                    variant.check(proof, foretold, results[-1])
            except BadExample:
                holds = False
            except Disproved as error:
                jit.distrust(error)
                jit.warn(error)
            if not holds or isinstance(jit.last_word, Disproved):
                first = row + 1
                self.stack = self.stack if row else Stack(self.batch.rows)  # keep no wrong dtype
                break
        if results:
            self.stack.put_results(np.array(rows[: len(results)]), results)
        return first
