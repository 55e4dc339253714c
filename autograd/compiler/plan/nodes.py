"""A tape as a graph of nodes, with the pieces of dense layers kept whole."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from autograd.compiler.plan.columns import Columns
from autograd.compiler.trace.lines import CODES, GUARDS, SOURCES, Line, arity, too_large
from autograd.compiler.trace.tape import Tape

MOST_NODES = 200_000  # LLVM takes about 100 µs for each
FEWEST_FOLDED = 8  # weights; outside a training, fewer are left to round as they do in Python
EFFECTS = {"outer", *GUARDS}  # these have no result


class Node:
    """`op` applied to `operands`. Besides what a tape has, `op` may be:

    dot      ``operands[0] + weights[0] * operands[1] + ...``, with shared `weights`
    outer    add ``operands[0] * operands[1 + i]`` to the gradient of each ``weights[i]``
    """

    __slots__ = ("index", "line", "number", "op", "operands", "weights")

    def __init__(
        self, line: Line, op: str, operands: tuple[Node, ...] = (), weights: tuple[Node, ...] = ()
    ) -> None:
        self.line, self.op, self.operands, self.weights = line, op, operands, weights
        self.index, self.number = 0, 0.0  # its place among the nodes; a constant's number

    @property
    def exponent(self) -> float:
        """That of a power, if it is a constant; otherwise 0."""
        is_known = self.op == "power" and self.operands[1].op == "constant"
        return self.operands[1].number if is_known else 0.0


class Graph:
    """``nodes`` are in order, and lack the ``shared`` numbers that serve only as weights."""

    def __init__(self, tape: Tape, outputs: Sequence[Line]) -> None:
        columns = Columns(tape, outputs)
        terms = columns.terms(tape.gradients)
        if (shared := columns.having("shared")).any():
            columns.fold(layers_of=1 if tape.gradients else FEWEST_FOLDED)
        lines = np.flatnonzero(columns.alive & ~shared)
        if len(lines) > MOST_NODES:
            raise too_large(MOST_NODES)
        self.shared = [Node(line, "shared") for line in np.flatnonzero(shared).tolist()]
        self._at: Any = np.empty(len(tape), object)
        self._at[shared] = self.shared
        self._known: dict[object, Node] = {}
        self._add_lines(tape, columns, lines)
        self._add_gradients(terms)
        nodes = sorted(self._known.values(), key=lambda node: node.line)
        used = {x for node in nodes for x in node.operands}.union(self.nodes_of(outputs))
        self.nodes = [node for node in self.shared if node in used] + nodes
        self.unread = {node for node in nodes if node.op == "input" and node not in used}
        for index, node in enumerate(self.nodes):
            node.index = index
        outer = [line for line in lines.tolist() if line not in tape.inner] if tape.inner else None
        self.inner = set(nodes).difference(self.nodes_of(outer)) if outer else set()

    def __getitem__(self, line: Line) -> Node:
        return self._at[line]  # type: ignore[no-any-return]

    def nodes_of(self, lines: Any) -> list[Node]:
        return self._at[np.asarray(lines, np.intp)].tolist()  # type: ignore[no-any-return]

    def _add(
        self, line: Line, op: str, operands: Sequence[Node], weights: Sequence[Node] = ()
    ) -> Node:
        """The same work is done only once."""
        node = Node(line, op, tuple(operands), tuple(weights))
        is_unique = op in SOURCES or op == "outer"
        return self._known.setdefault(node if is_unique else (op, node.operands, *weights), node)

    def _add_lines(self, tape: Tape, columns: Columns, lines: Any) -> None:
        names, at, factors = [*CODES], self._at, columns.factors
        arities = [*map(arity, names)]
        is_weight = columns.having("shared")[factors[:, 0]]
        weights, inputs = np.where(is_weight[:, None], factors, factors[:, ::-1]).T
        rows = zip(lines.tolist(), columns.codes[lines].tolist(), columns.operands[lines].tolist())
        for line, code, operands in rows:
            op, xs = names[code], [at[x] for x in operands[: arities[code]]]
            if op == "dot":
                span = slice(first := columns.firsts[line], first + columns.counts[line])
                xs, ws = xs + at[inputs[span]].tolist(), at[weights[span]].tolist()
                at[line] = self._add(line, op, xs, ws)
            else:
                at[line] = node = self._add(line, op, xs)
                node.number = tape.numbers.get(line, 0.0)

    def _add_gradients(self, terms: Any) -> None:
        """The weights of a dot all get one number, its gradient, times their inputs."""
        rows: dict[Node, dict[tuple[Node, ...], None]] = defaultdict(dict)
        for node in self._known.values():
            if node.op == "dot":
                rows[node.weights[0]][node.weights] = None

        def add(operands: Sequence[Node], weights: Sequence[Node]) -> None:
            """As early as can be, while the operands are still in registers."""
            self._add(max([node.line for node in operands]), "outer", operands, weights)

        for delta, inputs in self._by_delta(terms):
            for first in [*filter(rows.__contains__, inputs)]:
                for row in rows[first]:
                    if len(set(row)) == len(row) and all(map(inputs.__contains__, row)):
                        add((delta, *map(inputs.pop, row)), row)
            for weight, x in inputs.items():
                add((delta, x), (weight,))

    def _by_delta(self, terms: Any) -> Iterator[tuple[Node, dict[Node, Node]]]:
        """Terms with the same first factor, as a dict from their weights to their other factors."""
        terms = terms[terms[:, 1].argsort(kind="stable")]
        for part in np.split(terms, np.flatnonzero(np.diff(terms[:, 1])) + 1) if len(terms) else ():
            weights, (delta, *_), inputs = self._at[part.T].tolist()
            if len(found := dict(zip(weights, inputs))) == len(weights):
                yield delta, found
            else:
                yield from ((delta, {weight: x}) for weight, x in zip(weights, inputs))
