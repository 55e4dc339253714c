"""Finding the dense layers of a tape, and giving each shared number its place in memory."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from autograd.compiler.plan.nodes import Node
from autograd.compiler.trace.lines import ONE

FEWEST_WEIGHTS = 24  # a smaller layer is quicker when it is written out
FEWEST_UNITS = 4  # a narrower one would leave most of a vector empty


class Matrix(NamedTuple):
    """The weight of `unit` for `input` is at ``start + unit * unit_step + input * input_step``."""

    start: int
    unit_step: int
    input_step: int


class Layout:
    """``places`` says where each shared number is, in an array of ``size`` numbers.

    ``layers`` holds the groups of "dot" nodes, and of "outer" nodes, that have the same inputs
    and whose weights form a `Matrix`. A matrix is stored input by input, padded to whole vectors;
    a narrow one, unit by unit.
    """

    def __init__(self, nodes: Sequence[Node], depths: dict[Node, int], width: int) -> None:
        self.places: dict[Node, int] = {}
        self.size, self.width = 0, width
        self.layers: list[tuple[list[Node], Matrix]] = []
        groups: dict[object, list[Node]] = defaultdict(list)
        for node in nodes:
            if node.weights and node.operands[1].line != ONE:  # that is the gradient of a bias
                depth = depths[node] if node.op == "dot" else None  # one may be another's bias
                groups[depth, node.operands[1:]].append(node)
        for rows in groups.values():
            if len(rows) * len(rows[0].weights) >= FEWEST_WEIGHTS:
                self._claim([row.weights for row in rows])
                rows.sort(key=lambda row: self.places.get(row.weights[0], 0))
                if matrix := self.matrix([row.weights for row in rows]):
                    self.layers.append((rows, matrix))
                    self._append([row.operands[0] for row in rows])
        self._append(nodes)
        self.size = self.padded(self.size)

    def indices(self, nodes: Sequence[Node]) -> NDArray[np.intp]:
        return np.fromiter(map(self.places.__getitem__, nodes), np.intp)

    def padded(self, count: int) -> int:
        return -(-count // self.width) * self.width

    def matrix(self, rows: Sequence[Sequence[Node]]) -> Matrix | None:
        """The matrix that these weights form, if their places are evenly spaced."""
        try:
            found = [[*map(self.places.__getitem__, row)] for row in rows]
        except KeyError:
            return None
        start, count = found[0][0], len(found[0])
        # A step that is never taken is given as if it led to a next padded row or column.
        unit_step = found[1][0] - start if len(found) > 1 else self.padded(count)
        input_step = found[0][1] - start if count > 1 else self.padded(len(found))
        for unit, row in enumerate(found):
            first = start + unit * unit_step
            if not input_step or row != [*range(first, first + count * input_step, input_step)]:
                return None
        return Matrix(start, unit_step, input_step)

    def _claim(self, rows: Sequence[Sequence[Node]]) -> None:
        """Lay the weights out as a matrix, unless any of them has a place already."""
        weights = set().union(*rows)
        if len(weights) < len(rows) * len(rows[0]) or not self.places.keys().isdisjoint(weights):
            return
        if len(rows) < FEWEST_UNITS:
            rows = [*zip(*rows)]
        start, step = self.padded(self.size), self.padded(len(rows))
        if step % 64 == 0:  # steps of a large power of two fight over the same lines of the cache
            step += self.width
        self.size = start + step * len(rows[0])
        for unit, row in enumerate(rows):
            self.places.update(zip(row, range(start + unit, self.size, step)))

    def _append(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            if node.op == "shared" and node not in self.places:
                self.places[node] = self.size
                self.size += 1
