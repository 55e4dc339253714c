"""An item of a data set, by an index that changes from call to call: ``X[i % len(X)]``.

Each call works the index out and fetches the item before its program runs. So the cost does not
grow with the data set, as that of `take` would.
"""

import operator
from typing import Any

import numpy as np

from autograd.compiler.trace.kinds import OPERATORS
from autograd.compiler.trace.lines import CODES, FORMAT, Line, refuse
from autograd.compiler.trace.script import Action, Register, held
from autograd.compiler.trace.symbols import is_condition
from autograd.compiler.trace.wholes import Whole

FEWEST_PICKED = 65  # an index into fewer items is a branch, which costs less to trace
MOST_STEPS = 8  # of arithmetic, from the inputs to an index
WRITTEN = "It writes to data that it also picks from by an index. Pass in the row instead."
_STEPS = {
    CODES[name]: OPERATORS[name] for name in "add subtract multiply remainder floor_divide".split()
}


def may_pick(mirror: Any, count: int) -> bool:
    """Among few items a branch is cheaper; but random indices would make too many of those."""
    return not mirror.tape.rows and (count >= FEWEST_PICKED or bool(mirror.draws.calls))


def is_traced(index: Any) -> bool:
    if type(index) is slice:
        index = index.start, index.stop, index.step
    return any(map(is_traced, index)) if type(index) is tuple else type(index) is Whole


def pick(mirror: Any, real: Any, register: Register, index: Any) -> Any:
    """The stand-in for ``real[index]``, or NotImplemented."""
    try:
        example, source = _index(mirror, index)
        item = real[example]
    except LookupError:
        return NotImplemented
    if not _is_data(mirror, item):
        return NotImplemented
    place = held(mirror.script.call(operator.getitem, register, source))
    with mirror.apart() as holders:
        _read_through(stand_in := mirror.adopt(place, item, None))
    mirror.tape.promises.append(lambda: _refuse_changes(holders))
    return stand_in


def _index(mirror: Any, index: Any) -> tuple[Any, Register]:
    """Its example, and the register in which each call has its own."""
    script = mirror.script
    if type(index) in (slice, tuple):
        parts = index if type(index) is tuple else (index.start, index.stop, index.step)
        examples, sources = zip(*[_index(mirror, part) for part in parts])
        if type(index) is tuple:
            return examples, script.tuple_of(sources)
        return slice(*examples), script.call(slice, *sources)
    if type(index) is Whole and not is_condition(index):
        return int(index.number), _worked_out(mirror, index.line, MOST_STEPS)
    if index is None or index is ... or type(index) is int or isinstance(index, np.integer):
        return index, script.constant(index)
    raise LookupError


def _worked_out(mirror: Any, line: Line, steps: int) -> Register:
    tape, script = mirror.tape, mirror.script
    code, *operands, _ = FORMAT.unpack_from(tape.flat, line << 4)
    if code == CODES["input"]:
        return script.fill(Action.INDEX, x=script.inputs.index(line))  # type: ignore[no-any-return]
    if code == CODES["constant"]:
        return script.constant(int(tape.numbers[line]))  # type: ignore[no-any-return]
    if not steps:
        raise LookupError
    step, sources = _STEPS[code], [_worked_out(mirror, x, steps - 1) for x in operands]
    return script.call(step, *sources)  # type: ignore[no-any-return]


def _is_data(mirror: Any, x: Any) -> bool:
    if type(x) in (list, tuple):
        return mirror.copy_of(x) is None and all(_is_data(mirror, item) for item in x)
    if type(x) is np.ndarray:
        return mirror.copy_of(x) is None and x.dtype != object
    return type(x) in (float, int) or isinstance(x, np.number)


def _read_through(x: Any) -> None:
    if isinstance(x, list | tuple):
        for item in x:
            _read_through(item)


def _refuse_changes(holders: list[Any]) -> None:
    if any(any(holder.changes()) for holder in holders):
        refuse(WRITTEN)
