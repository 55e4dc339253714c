"""Finding the units of any model in its graph, and the state of their activations."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from enum import Enum
from itertools import takewhile

from autograd import graph
from autograd.engine import Value
from autograd.operation import TABLE
from autograd.viz.parts import weight_in
from autograd.viz.reasons import NEARLY_FLAT, SQUASHING

SUMS = TABLE["add"], TABLE["total"]

# Of an activation, in one case. A tanh or a sigmoid is either STEEP or SATURATED.
State = Enum("State", "PASSING STEEP SATURATED DEAD UNCLEAR")
Unit = tuple[str, frozenset[Value]]  # the name of a part, and those of its weights that it sums


class Units:
    """`nodes` are in the engine's order, leaves last. The model ends at `outputs`, if known."""

    def __init__(self, nodes: Iterable[Value], outputs: Container[Value] = ()) -> None:
        self.outputs = outputs
        self.records = {v: graph.record(v) for v in takewhile(lambda v: not v.is_leaf, nodes)}
        self.users: dict[Value, list[Value]] = {node: [] for node in self.records}
        for node, record in self.records.items():
            for operand in self.users.keys() & record.operands:
                self.users[operand].append(node)

    def sums(self, part_of: Mapping[Value, str]) -> dict[Unit, list[Value]]:
        """The weighted sums of each unit: one for each case, or for each step in time."""
        wholes: dict[Value, Value] = {}
        for node in reversed(self.records):
            user, *others = self.users[node] or [node]
            summand = user is not node and not others and self.records[user].op in SUMS
            wholes[node] = wholes[user] if summand and node not in self.outputs else node
        terms: dict[tuple[str, Value], list[Value]] = defaultdict(list)
        for node, record in self.records.items():
            weight, operands = weight_in(record, part_of), record.operands
            if weight is not None and operands[0] is not operands[len(operands) // 2]:  # no square
                terms[part_of[weight], wholes[node]] += part_of.keys() & operands
        for node, record in self.records.items():
            for bias in part_of.keys() & record.operands if record.op in SUMS else ():
                terms.get((part_of[bias], wholes[node]), []).append(bias)
        found = defaultdict(list)
        for (name, whole), weights in terms.items():
            found[name, frozenset([w for w in weights if part_of[w] == name])].append(whole)
        return found

    def state(self, start: Value) -> State:
        """Would a gradient get back through the activation of this sum, if one came?

        The activation ends where it meets other Values. To lose a contest there is not to be dead.
        """
        waiting, seen, one_way = [start], {start}, True
        while waiting:
            node = waiting.pop()
            if node in self.outputs or not self.users[node]:
                return State.PASSING
            one_way &= len(self.users[node]) == 1  # x * sigmoid(x) does not saturate
            for user in self.users[node]:
                op, others = self.records[user].op, {*graph.operands(user)} - seen
                if others and not (op.piecewise and others.isdisjoint(self.records)):
                    return State.PASSING
                if graph.is_by_hand(user):
                    return State.UNCLEAR
                slope = max(abs(edge.slope) for edge in graph.edges(user) if edge.operand in seen)
                if one_way and op in SQUASHING:
                    return State.SATURATED if slope < NEARLY_FLAT else State.STEEP
                if slope and user not in seen:
                    waiting.append(user)
                    seen.add(user)
        # A flat step further on may belong to the loss, as a hinge does.
        return State.DEAD if self.outputs or len(seen) == 1 else State.UNCLEAR
