"""Run Python on symbols, and write down each operation that it applies.

A `Symbol` is one more kind of number, so the engine, the table and the user's function run on it
unchanged. It carries an example, the number it stands for in this call, which decides any branch.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from threading import RLock
from typing import Any, NoReturn

from autograd import ops
from autograd.arithmetic import COMPARISONS, Arithmetic
from autograd.engine import Value
from autograd.operation import TABLE, Op

MAX_OPERATIONS = 200_000
WEIGHTS_PER_OPERATION = 25  # a weight in a dense layer costs this much less to compile

BOTH = Op("both", lambda x, y: x and y, symbol="&")
EITHER = Op("either", lambda x, y: x or y, symbol="|")
CONDITIONS = {*COMPARISONS, "both", "either"}  # their results are 0 or 1
EFFECTS = {"outer", "accumulate", "require", "forbid"}  # these have no result

recording: ContextVar[Tape | None] = ContextVar("recording", default=None)
_one_tape_at_a_time = RLock()  # two traces could lend symbols to the same leaves


def words(text: str) -> set[str]:
    return set(text.split())


class CannotCompile(ValueError):
    """The code does something that has no counterpart in machine code."""


class TooLarge(CannotCompile):
    """The trace grew past `MAX_OPERATIONS`."""


class BadExample(ArithmeticError):
    """The example failed, so it cannot decide a branch. An eager call will tell why."""


class Node:
    """One line of a tape: `op` applied to `operands`, which gave `number` in the example.

    Besides the table's operations and the comparisons, `op` may be:

    constant     `number` itself
    input        a number of one row, or an argument of a call
    shared       a number that is the same for all rows, such as a weight
    dot          ``operands[0] + weights[0] * operands[1] + ...``, with shared `weights`
    outer        add ``operands[0] * operands[1 + i]`` to the gradient of each ``weights[i]``
    accumulate   add ``operands[0]`` to the gradient of ``weights[0]``
    require, forbid   a guard: the code's result is good only if the operand is true, or false
    """

    __slots__ = ("index", "number", "op", "operands", "varies", "weights")
    index: int
    number: float
    op: str
    operands: tuple[Node, ...]
    varies: bool  # does it depend on an input?
    weights: tuple[Node, ...]

    @property
    def exponent(self) -> float:
        """That of a power, if it is a constant; otherwise 0."""
        is_known = self.op == "power" and self.operands[1].op == "constant"
        return self.operands[1].number if is_known else 0.0


class Tape:
    """The operations of one run, in order. With `rows`, it may not branch on an input."""

    def __init__(self, rows: bool) -> None:
        self.rows = rows
        self.nodes: list[Node] = []
        self.path: list[int] = []  # which way each branch went
        self.inner: set[Node] = set()  # the steps inside a smooth operation that was spelled out
        self.size = 0.0
        self.spoiled = False  # has the example failed?
        self.refusal: Exception | None = None
        self._known: dict[Any, Node] = {}
        self._loans: list[tuple[list[Any], list[Any], list[Symbol]]] = []  # leaves, data, symbols

    @contextmanager
    def record(self) -> Iterator[None]:
        with _one_tape_at_a_time:
            token = recording.set(self)
            try:
                yield
            except Exception:
                if self.refusal is None:
                    raise
            finally:
                recording.reset(token)
                for loan in self._loans:
                    for leaf, data, symbol in zip(*loan):
                        if leaf.data is symbol:
                            leaf.data = data
                self._loans = []
        if self.refusal:  # even if the traced code caught it
            raise self.refusal

    def refuse(self, error: Exception) -> NoReturn:
        self.refusal = self.refusal or error
        raise error

    def symbol(self, kind: str, example: float) -> Symbol:
        """A new "input" or "shared" number."""
        node = self.append(kind, (), example)
        node.varies = kind == "input"
        return Symbol(self, node)

    def lend(self, leaves: list[Any], kind: str) -> dict[Value, Node]:
        """Make the data of each leaf a new symbol, until the recording ends."""
        data = [leaf.data for leaf in leaves]
        symbols = [self.symbol(kind, float(number)) for number in data]
        self._loans.append((leaves, data, symbols))
        for leaf, symbol in zip(leaves, symbols):
            leaf.data = symbol
        return dict(zip(leaves, self.nodes_of(symbols)))

    def nodes_of(self, xs: Iterable[Any]) -> tuple[Node, ...]:
        """`node_of` each, with the usual case taken the short way."""
        node_of = self.node_of
        return tuple([x.node if type(x) is Symbol and x.tape is self else node_of(x) for x in xs])

    def node_of(self, x: Any) -> Node:
        """The node of a symbol, of a Value's data, or of a constant."""
        if isinstance(x, Value):
            x = x.data
        if type(x) is Symbol and x.tape is self:
            return x.node
        x = float(x)
        if (key := x.hex()) not in self._known:  # 0.0 and -0.0 are equal, but not the same
            self._known[key] = self.append("constant", (), x)
        return self._known[key]

    def append(
        self, op: str, operands: tuple[Node, ...], number: float, weights: tuple[Node, ...] = ()
    ) -> Node:
        self.size += 1 / WEIGHTS_PER_OPERATION if op == "shared" else 1
        if self.size > MAX_OPERATIONS:
            self.refuse(too_large())
        node = Node()
        node.op, node.operands, node.number, node.weights = op, operands, number, weights
        node.index, node.varies = len(self.nodes), False
        for operand in operands:
            if operand.varies:
                node.varies = True
                break
        self.nodes.append(node)
        return node

    def apply(self, op: Op, operands: Sequence[Any]) -> Any:
        if op is TABLE["dot"]:
            return self._dot(operands)
        if op is TABLE["total"]:
            return op.forward(*operands)
        if op.gradient:
            first = len(self.nodes)
            result = op.forward(*operands)
            self.inner.update(self.nodes[first:])
            return result
        if TABLE.get(op.name) is not op and op not in _CONDITION_OPS:
            return op.forward(*operands)  # a user's primitive is traced like any other function
        return Symbol(self, self._operation(op, self.nodes_of(operands)))

    def _operation(self, op: Op, operands: tuple[Node, ...]) -> Node:
        name, first, last = op.name, operands[0], operands[-1]
        if name == "not_equal" and first.op in CONDITIONS and last is self.node_of(0.0):
            return first
        if node := self._known.get(key := (name, operands)):  # the same work is done only once
            self.inner.discard(node)
            return node
        try:
            number = float(op.forward(*[operand.number for operand in operands]))
        except (ValueError, ArithmeticError):
            number = math.nan
        self.spoiled |= not math.isfinite(number)
        node = self._known[key] = self.append(name, operands, number)
        return node

    def _dot(self, operands: Sequence[Any]) -> Any:
        """It stays one node if one side is shared: it may then be a row of a dense layer."""
        nodes, size = self.nodes_of(operands), len(operands) // 2
        left, right, bias = nodes[:size], nodes[size:-1], nodes[-1]
        for weights, inputs in (left, right), (right, left):
            if {weight.op for weight in weights} == {"shared"}:
                self.size += size / WEIGHTS_PER_OPERATION
                number = TABLE["dot"].forward(*[node.number for node in nodes])
                return Symbol(self, self.append("dot", (bias, *inputs), number, weights))
        return TABLE["dot"].forward(*operands)

    def live(self, outputs: Iterable[Node]) -> list[Node]:
        """The nodes, less conditions and shared numbers that are no operand and no output.

        Any other unused one stays: it may be what fails.
        """
        used, kept, idle = set(outputs), [], CONDITIONS | {"shared"}
        for node in reversed(self.nodes):
            if node in used or node.op not in idle:
                used.update(node.operands)
                kept.append(node)
        return kept[::-1]

    def branch(self, condition: Node) -> bool:
        """Go the example's way, and leave a guard that later calls go the same way."""
        if self.rows and condition.varies:
            self.refuse(CannotCompile(_BRANCH))
        if self.spoiled:
            self.refuse(BadExample())
        self.path.append(taken := condition.number != 0)
        self.append("require" if taken else "forbid", (condition,), 0.0)
        return taken


_CONDITION_OPS = {*COMPARISONS.values(), BOTH, EITHER}
_BRANCH = (
    "Python branches on a number that differs from row to row. In place of if, and, or, max and "
    "min, use autograd.where(condition, a, b), &, |, maximum and minimum."
)
_INDEX = (
    "An index or a count differs from row to row. In place of table[t], write "
    "dot(table, [where(t == i, 1, 0) for i in range(len(table))])."
)


def too_large() -> TooLarge:
    return TooLarge(
        f"This takes more than {MAX_OPERATIONS:,} operations, which is too many to compile. "
        "Compile one step of a loop and call that, or vmap one case in place of looping over many."
    )


class Symbol(Arithmetic):
    """A number that is being traced. Outside its own recording it acts as its example.

    That covers a symbol that the traced code stored, and another thread that reads a lent leaf.
    """

    __slots__ = ("label", "node", "tape")  # a label may be set, as on a Value
    __hash__ = None  # a cache would hand back a stale result

    def __init__(self, tape: Tape, node: Node) -> None:
        self.tape, self.node = tape, node

    def _apply(self, op: Op, operands: Sequence[Any]) -> Any:
        if self.tape is recording.get():
            return self.tape.apply(op, operands)
        return op(*[x._plain() if type(x) is Symbol else x for x in operands])

    def _binary(self, other: Any, op: Op, reflected: bool = False) -> Any:
        if type(other) is float and other == 1 and self.tape is recording.get():
            is_neutral = op.name == "multiply" or (op.name in ("divide", "power") and not reflected)
            if is_neutral and not is_condition(self):  # 1.0 * True is no longer True
                return self
        if type(other) is Symbol or type(other) is float:  # the usual case, the short way
            return self._apply(op, (other, self) if reflected else (self, other))
        return super()._binary(other, op, reflected)

    def _plain(self) -> Any:
        return self if self.tape is recording.get() else self.node.number

    def _rarely(self) -> bool:
        if self.tape is not recording.get():
            return self.node.number != 0
        self.tape.append("forbid", (self.node,), 0.0)
        return False

    def __bool__(self) -> bool:
        if self.tape is not recording.get():
            return self.node.number != 0
        return self.tape.branch((self != 0).node)

    def __and__(self, other: Any) -> Any:
        return BOTH(self, other) if is_condition(self) and is_condition(other) else NotImplemented

    def __or__(self, other: Any) -> Any:
        both = is_condition(self) and is_condition(other)
        return EITHER(self, other) if both else NotImplemented

    __rand__, __ror__ = __and__, __or__

    def __index__(self) -> int:
        """A count or an index is a branch too: the code is good for this whole number only."""
        number = self.node.number
        if self.tape is recording.get() and self.tape.rows and self.node.varies:
            self.tape.refuse(CannotCompile(_INDEX))
        if not number.is_integer() or not self == number:
            raise TypeError("'float' object cannot be interpreted as an integer")
        if self.tape is recording.get():  # calls with other numbers are on other paths
            self.tape.path.append(int(number))
        return int(number)

    def __int__(self) -> int:
        whole = ops.where(self < 0, ops.ceil(self), ops.floor(self))
        return whole.__index__() if type(whole) is Symbol else int(whole)

    def __float__(self) -> float:
        if self.tape is not recording.get():
            return self.node.number
        self.tape.refuse(
            CannotCompile(
                "A traced number is turned into a float, as math's functions and backward() do. "
                "Use autograd's functions, such as autograd.exp(x), and autograd.grad."
            )
        )

    # An argument is a symbol itself, so it answers to these as a Value would.

    @property
    def data(self) -> Symbol:
        return self

    def detach(self) -> Symbol:
        return self

    def __repr__(self) -> str:
        return f"traced({self.node.number!r})"

    def __format__(self, spec: str) -> str:
        return format(self.node.number, spec)


def is_condition(x: Any) -> bool:
    return x.node.op in CONDITIONS if type(x) is Symbol else x is True or x is False
