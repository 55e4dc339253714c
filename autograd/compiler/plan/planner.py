"""Turn a tape into a few large steps, and give their numbers slots in memory.

Cheap operations are written out one by one, in `Block`s. Costly ones that do not depend on each
other are gathered into loops: a `Map` for a function such as tanh, a `Dense` for a layer. So the
steps alternate: a block, the loops that it makes possible, the next block.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from autograd.compiler.plan import rounding, safety
from autograd.compiler.plan.layout import Layout, Matrix
from autograd.compiler.plan.nodes import MOST_NODES, Graph, Node
from autograd.compiler.plan.steps import Block, Dense, Map, Outer, PlanStep, is_cheap
from autograd.compiler.trace.lines import SOURCES, ZERO, Line, too_large
from autograd.compiler.trace.tape import Tape

BLOCK_SIZE = 500  # LLVM's time grows faster than the length of a function
FEWEST_IN_MAP = 4  # fewer are called one by one, unless there are rows to loop over,
MOST_SMALL_MAPS = 60  # and the loops are not so many that they would take long to compile
FAULTS = 0  # this slot becomes NaN when a check or a guard fails


class Plan:
    """How to compute `outputs` from `inputs`, with vectors of `width` numbers.

    Each of those is a list of runs of lines; ``inputs`` and ``outputs`` give the first slot and
    the length of each run. A slot holds a number for each row of a tile; or just one, for a tape
    without rows or with `one_row`. Unless `exact`, rounding may differ even at a close call.
    """

    def __init__(
        self,
        tape: Tape,
        inputs: Sequence[Sequence[Line]],
        outputs: Sequence[Sequence[Line]],
        width: int,
        exact: bool = True,
        one_row: bool = False,
    ) -> None:
        self.graph = graph = Graph(tape, [line for run in outputs for line in run])
        nodes = graph.nodes
        self.rows = tape.rows and not one_row
        self.cost = 1 + sum(1 + len(node.weights) for node in nodes if node.operands)
        self.checked = safety.to_check(nodes) - graph.unread
        self.exact = rounding.ahead_of(rounding.close_calls(graph)) if exact else set()
        self.slots = FAULTS + 1
        self.homes: dict[Node, list[int]] = defaultdict(list)  # the slots that hold a node
        self._runs: dict[tuple[Node, ...], int] = {}
        self._looped: set[Node] = set()  # computed by a loop, not by a block

        self._costly = {node for node in nodes if node.operands and not is_cheap(node)}
        # A node's depth is the number of costly operations on the longest way to it.
        self._depths = depths = dict.fromkeys(nodes, 0)
        for node in nodes:
            if node.operands:
                depths[node] = max(map(depths.__getitem__, node.operands)) + (node in self._costly)
        self.layout = Layout([*graph.shared, *nodes], self._depths, width)

        self.inputs = [(self._run(graph.nodes_of(run)), len(run)) for run in inputs]
        loops = self._loops(nodes)
        self.outputs = [(self._run(graph.nodes_of(run)), len(run)) for run in outputs]
        self.steps = [*self._weave(nodes, loops)]

        # Each weight outside a layer adds its gradient up in a slot, over all the rows.
        written_out = [node for node in nodes if node.weights and node not in self._looped]
        if sum(len(node.weights) for node in written_out) > MOST_NODES:
            raise too_large(MOST_NODES)
        summed = {w: None for node in written_out if node.op != "dot" for w in node.weights}
        self.sums = dict(zip(summed, range(self._reserve(len(summed)), self.slots)))

    def places(self, lines: Sequence[Line]) -> Any:
        """Where these shared numbers are in the layout."""
        return self.layout.indices(self.graph.nodes_of(lines))

    def is_computed_in_block(self, node: Node) -> bool:
        return node.op not in SOURCES and node not in self._looped

    def _reserve(self, count: int) -> int:
        self.slots += count
        return self.slots - count

    def _run(self, nodes: Sequence[Node]) -> int:
        """The first of consecutive slots that hold `nodes`."""
        if (key := tuple(nodes)) not in self._runs:
            self._runs[key] = self._reserve(len(nodes))
            for slot, node in enumerate(nodes, self._runs[key]):
                self.homes[node].append(slot)
        return self._runs[key]

    def _spare(self, nodes: Sequence[Node]) -> int:
        return 0 if self.rows else -len(nodes) % self.layout.width

    def _loops(self, nodes: Sequence[Node]) -> dict[int, list[PlanStep]]:
        """The steps other than blocks, by depth."""
        depths = self._depths
        together: dict[object, list[Node]] = defaultdict(list)  # tanh and its slope, say
        for node in nodes:
            if node in self._costly and node.op != "dot":
                together[depths[node], node.operands].append(node)
        maps: dict[object, list[list[Node]]] = defaultdict(list)
        for row in together.values():
            exact = not self.exact.isdisjoint(row)
            if self.rows or not exact:
                maps[depths[row[0]], exact, *[node.op for node in row]].append(row)

        found: list[tuple[int, list[list[Node]], Matrix | None]] = []
        for rows in maps.values():
            if len(rows) >= FEWEST_IN_MAP or (self.rows and len(maps) <= MOST_SMALL_MAPS):
                found.append((depths[rows[0][0]], rows, None))
        for layer, matrix in self.layout.layers:
            if layer[0].op == "dot":
                found.append((depths[layer[0]], [layer], matrix))
            elif self._has_whole_vectors(matrix, len(layer), len(layer[0].weights)):
                found.append((1 + max(depths[node] for node in layer), [layer], matrix))
        steps: dict[int, list[PlanStep]] = defaultdict(list)
        for depth, rows, weights in sorted(found, key=lambda loop: loop[0]):
            steps[depth].append(self._layer(rows[0], weights) if weights else self._map(rows))
            members = [node for row in rows for node in row]
            self._looped.update(members)
            depths.update(dict.fromkeys(members, depth))
        return steps

    def _has_whole_vectors(self, matrix: Matrix, units: int, inputs: int) -> bool:
        """Do its weights lie side by side one way, with room for the padding?"""
        if matrix.unit_step == 1:
            return abs(matrix.input_step) >= self.layout.padded(units)
        return matrix.input_step == 1 and abs(matrix.unit_step) >= self.layout.padded(inputs)

    def _map(self, rows: list[list[Node]]) -> Map:
        sources = [self._run(column) for column in zip(*[row[0].operands for row in rows])]
        results = [self._run(column) for column in zip(*rows)]
        ops, exact = tuple(node.op for node in rows[0]), not self.exact.isdisjoint(rows[0])
        return Map(ops, exact, len(rows), sources, results)

    def _layer(self, rows: list[Node], matrix: Matrix) -> Dense | Outer:
        firsts, inputs = [row.operands[0] for row in rows], rows[0].operands[1:]
        if rows[0].op == "outer":
            if matrix.unit_step != 1:  # the kernel's vectors run along the units: swap the roles
                matrix = Matrix(matrix.start, matrix.input_step, matrix.unit_step)
                firsts, inputs = list(inputs), tuple(firsts)
            scratch = self._reserve(self.layout.padded(len(firsts)))
            zeros = [self.graph[ZERO]] * self._spare(firsts)  # to fill up the last vector
            deltas, sources = self._run([*firsts, *zeros]), self._run(inputs)
            return Outer(matrix, len(firsts), len(inputs), deltas, sources, scratch)
        biases: Matrix | int | None = None
        if not all(bias.op == "constant" and bias.number == 0 for bias in firsts):
            biases = self.layout.matrix([[bias] for bias in firsts]) or self._run(firsts)
        exact = not self.exact.isdisjoint(rows)
        sources, results = self._run(inputs), self._run(rows)
        self._reserve(self._spare(rows))  # the last vector may spill over the end
        return Dense(matrix, len(rows), len(inputs), exact, sources, results, biases)

    def _weave(self, nodes: Sequence[Node], loops: dict[int, list[PlanStep]]) -> Iterator[PlanStep]:
        """At each depth come its loops, and then a block of the other nodes."""
        stages: dict[int, list[Node]] = defaultdict(list)
        for node in nodes:
            if self.is_computed_in_block(node) or node in self.checked or self.copies(node):
                stages[self._depths[node]].append(node)
        waiting: list[Node] = []
        for stage in range(max(self._depths.values(), default=0) + 1):
            if stage in loops:
                yield from self._blocks(waiting)
                yield from loops[stage]
                waiting = []
            waiting += stages[stage]
        yield from self._blocks(waiting)

    def copies(self, node: Node) -> list[int]:
        """The slots that a block must write `node` to."""
        homes = self.homes.get(node, [])
        return homes[1:] if node.op == "input" or node in self._looped else homes

    def _blocks(self, nodes: list[Node]) -> Iterator[Block]:
        """Short blocks. What one computes and another needs gets a slot."""
        block: dict[Node, None] = {}
        size = 0
        for node in sorted(nodes, key=lambda node: node.index):
            if size > BLOCK_SIZE:
                yield Block([*block])
                block, size = {}, 0
            if self.is_computed_in_block(node):
                for operand in node.operands:
                    if not (operand in block or operand in self.homes or operand.op in SOURCES):
                        self.homes[operand].append(self._reserve(1))
                size += len(node.weights)
            block[node] = None
            size += 1
        if block:
            yield Block([*block])
