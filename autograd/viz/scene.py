"""What every picture and derivation starts from: a graph's names, values, edges and gradients."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from copy import copy
from functools import cached_property
from itertools import chain, count
from typing import Any, NamedTuple

from autograd import graph
from autograd.engine import Value, topological_order
from autograd.graph import Edge
from autograd.operation import TABLE, Op
from autograd.viz.notation import Notation
from autograd.viz.parts import PRODUCTS, as_subscripted, paths_to
from autograd.viz.reasons import BLOCKED, UNDERFLOW, corner_of, paths_add, reason
from autograd.viz.terms import LOG_LOSSES, CrossEntropy, Term, slope_terms
from autograd.viz.text import count as counted
from autograd.viz.text import legible, subscript

Wanted = Value | str | Iterable[Value | str]

DEEPEST_FORMULA = 4  # unlabelled operations nested in one formula
FEW_PATHS, MOST_PATHS = 20, 50  # more are abridged: to a model's parameter, and to any Value
MOST_ABRIDGED = 4  # Values in wrt: whoever lists more wants the whole picture
LONGEST_APPROACH = 8  # the nodes that an abridged scene keeps before the paths fork
MOST_BRANCHES = 24  # and at the fork. The shares of the others are added up in one edge


class Slope(NamedTuple):
    """An `edge`, its `rule` as a Term if it has a formula and else as a float, and words on why."""

    edge: Edge
    rule: Any
    reason: str


class Scene:
    """The graph of `root` as it was computed, cut down to the paths to `wrt`. Changes no grad.

    ``nodes`` lists the Values that remain, leaves first and each after its operands. With
    `concise`, unlabelled steps between labelled results are written into the formula that uses
    them, and have no node of their own.
    """

    inlines_first_steps = False  # those that take only leaves, such as a weight times its input

    def __init__(self, root: Value, wrt: Wanted | None = None, concise: bool = False) -> None:
        if not isinstance(root, Value):
            raise TypeError(
                f"This needs one Value, not {type(root).__name__}. Pass the loss, or one output; "
                "for a whole network, use nn.draw(model)."
            )
        self.root = root
        results, self._leaves = topological_order(root)
        self.records = {node: _record(node) for node in results}
        items = [] if wrt is None else _items(wrt)
        self.wanted = [self.named(item) if isinstance(item, str) else item for item in items]
        kept, edges = set(self.wanted or self._leaves), {}
        for node, (op, operands, numbers, result) in self.records.items():
            if wrt is None or not kept.isdisjoint(operands):
                kept.add(node)
                on_path = operands if wrt is None else [v if v in kept else None for v in operands]
                edges[node] = graph.edges_of(op, on_path, numbers, result)
        self._edges = edges
        flow = graph.Flow(root, list(edges), self.wanted or self._leaves, lambda v, _: edges[v])
        self.grads, self.fault = flow.grads, flow.fault
        self.problem = "" if flow.fault is None else flow.problem()
        self.leaps: dict[Value, Slope] = {}  # from the root, over the nodes that are `left_out`
        self.left_out, self.near = 0, set[Value]()
        self._inlined = self._steps_to_inline() if concise else set()
        self.nodes = [v for v in (*self._leaves, *results) if v in kept and v not in self._inlined]

    def named(self, name: str) -> Value:
        if name in self._by_name:
            return self._by_name[name]
        if parameters := [
            node for node, path in self.paths.items() if name in (path, as_subscripted(path))
        ]:
            return parameters[0]
        typed = _as_typed(name)
        found = [known for known in self._by_name if _as_typed(known.split("#")[0]) == typed]
        if len(found) != 1:
            choices = ", ".join([*(found or self._by_name)][:8])
            raise ValueError(
                f"{len(found) or 'No'} nodes of this graph are named {name!r}. "
                f"Pass the Value itself, or a name such as {choices}."
            )
        return self._by_name[found[0]]

    def _steps_to_inline(self) -> set[Value]:
        depths: dict[Any, int] = {node: 0 for node in self.records if node.label}
        if not depths:
            return set()
        uses = Counter(chain.from_iterable(record.operands for record in self.records.values()))
        needed = {self.root, self.fault, *self.wanted}
        for node, record in self.records.items():
            if record.op in LOG_LOSSES:
                needed.update([node, *record.operands])
        for node, record in self.records.items():
            op = record.op
            if node.label or uses[node] > 1 or node in needed or op.piecewise or op.kink:
                continue
            below = [depths.get(v, DEEPEST_FORMULA) for v in record.operands if v in self.records]
            finite = all(math.isfinite(edge.slope) for edge in self._edges.get(node, ()))
            depth = max(below, default=0 if self.inlines_first_steps else DEEPEST_FORMULA)
            if depth < DEEPEST_FORMULA and finite and not corner_of(record):
                depths[node] = depth + 1
        inlined: set[Any] = set()
        for node, record in reversed(self.records.items()):
            if node.label or node is self.root or node in inlined:
                inlined.update(filter(depths.get, record.operands))
        return inlined

    def abridged(self) -> Scene:
        """Itself, or if that is long: from `wrt` to where its paths fork, then a leap to the root.

        For a weight of a recurrent network, that leaves one path for each step in time.
        """
        edges = sum(map(len, self.users.values()))
        if not 0 < len(self.wanted) <= MOST_ABRIDGED or self.problem or edges <= FEW_PATHS:
            return self
        if edges <= MOST_PATHS and self.paths.keys().isdisjoint(self.wanted):
            return self
        near = set(self.wanted)
        for node in self.wanted:
            for _ in range(LONGEST_APPROACH):
                if len({*self.users[node]}) == 1:
                    near.add(node := self.users[node][0])
        shares: dict[Value, float] = defaultdict(float)  # by user, beyond the fork
        for user in self.nodes:
            for edge in self.edges(user) if user not in near and user is not self.root else ():
                if edge.operand in near:
                    shares[user] += abs(self.share(user, edge) or 0.0)
        ranked = sorted(shares, key=lambda user: (user not in self.grads, -shares[user]))
        kept = {*ranked[:1], *filter(self.grads.__contains__, ranked[:MOST_BRANCHES])}
        short = copy(self)
        short.nodes = [v for v in self.nodes if v in near or v in kept or v is self.root]
        short.near, short.left_out = near, len(self.nodes) - len(short.nodes)
        why = f"this one slope stands for all paths through the {short.left_out:,} nodes left out"
        short.leaps = {v: _leap(v, [self.grads.get(v)], why) for v in shares if v in kept}
        rest = defaultdict(list)
        for user in filter(lambda user: user not in kept, shares):
            for edge in self.edges(user):
                rest[edge.operand].append(self.share(user, edge))
        for node in filter(near.__contains__, rest):
            small = (
                "whose shares are small" if {*rest[node]} - {None} else "which no gradient reaches"
            )
            why = f"this adds up {counted(len(rest[node]), 'use')}, {small}"
            short.leaps[node] = _leap(node, rest[node], why)
        return short if short.left_out > min(len(short.nodes) // 2, MOST_PATHS) else self

    @cached_property
    def users(self) -> dict[Value, list[Value]]:
        """For each node, the user at each of its edges. Abridging leaves none out."""
        users = defaultdict(list)
        for node in self.nodes:
            for edge in self.edges(node):
                users[edge.operand].append(node)
        return users

    def adding(self, node: Value, write: Notation) -> str:
        """That the paths to `node` add, in words, if it has several."""
        name, *users = (write.mention(self.names[v]) for v in (node, *reversed(self.users[node])))
        return paths_add(name, users) if len(users) > 1 else ""

    @cached_property
    def paths(self) -> dict[Value, str]:
        """Where each parameter of a user's own model lies in it."""
        return paths_to(self._leaves)

    @cached_property
    def names(self) -> dict[Value, str]:
        """A different name for each Value, the same whatever `wrt` is."""
        names = {v: legible(v.label) if v.label else "" for v in chain(self._leaves, self.records)}
        if not all(map(names.get, self._leaves)):
            names |= {
                v: legible(as_subscripted(p)) for v, p in self.paths.items() if names.get(v) == ""
            }
        taken, repeats = Counter(names.values()), Counter[str]()
        if not names[self.root] and "f" not in taken:
            names[self.root] = "f"
        numbers = {letter: count(1) for letter in "uv"}
        for node, name in names.items():
            if not name:
                letter = "v" if node in self.records else "u"
                while (name := letter + subscript(next(numbers[letter]))) in taken:
                    pass
                names[node] = name
            elif taken[name] > 1:
                repeats[name] += 1
                names[node] = f"{name}#{repeats[name]}"
        return names

    def in_order(self, nodes: Iterable[Value]) -> list[Value]:
        """By name, as a reader would sort them: x₂ comes before x₁₀."""

        def key(node: Value) -> list[Any]:
            pieces = re.split("([0-9]+)", _as_typed(self.names[node]))
            return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)]

        return sorted(nodes, key=key)

    @cached_property
    def _by_name(self) -> dict[str, Value]:
        return {name: node for node, name in self.names.items()}

    @cached_property
    def values(self) -> dict[Any, float]:
        """The numbers that were used, even if a ``data`` has changed since."""
        values: dict[Any, float] = {self.root: self.root.data}
        for node, (_, operands, numbers, result) in self.records.items():
            values.update(zip(operands, numbers))
            values[node] = result
        return values

    def edges(self, node: Value) -> list[Edge]:
        """The edges from `node` to its operands in the scene."""
        edges = self._through_inlined(node) if self._inlined else self._edges.get(node, [])
        if not self.near:
            return edges
        leaps = [leap.edge for leap in self.leaps.values()] if node is self.root else []
        return [*(edge for edge in edges if edge.operand in self.near), *leaps]

    def _through_inlined(self, node: Value) -> list[Edge]:
        found = []
        for edge in self._edges.get(node, ()):
            if edge.operand not in self._inlined:
                found.append(edge)
                continue
            for operand, slope, dead in self._through_inlined(edge.operand):
                found.append(Edge(operand, edge.slope * slope, edge.dead or dead))
        return found

    def operands(self) -> dict[Value, list[Value]]:
        """For each of the nodes, the operand at each of its edges."""
        return {node: [edge.operand for edge in self.edges(node)] for node in self.nodes}

    def share(self, node: Value, edge: Edge) -> float | None:
        """The gradient that flows along `edge`, or None if the path is dead."""
        return None if edge.dead or node not in self.grads else self.grads[node] * edge.slope

    def corner(self, node: Value) -> str:
        """Whether `node` sits exactly on a "kink" or a "jump", where its slope is a convention."""
        return corner_of(self.records[node]) if node in self.records else ""

    def textbook(self, node: Value) -> CrossEntropy | None:
        """The probabilities and targets, if `node` is a cross-entropy."""
        op, operands, numbers, result = self.records[node]
        if op in LOG_LOSSES and operands[-1] is None and math.isfinite(result + sum(numbers)):
            return CrossEntropy(self._as_recorded(node).operands[:-1], numbers, self._by_name)
        return None

    def symbol(self, node: Value) -> Term:
        """What stands for `node` in a formula."""
        if node in self._inlined:
            return self.formula(node)
        return Term(None, (), self.names[node], self.values[node])

    def formula(self, node: Value) -> Term:
        return book.formula if (book := self.textbook(node)) else self._as_recorded(node)

    def definition(self, node: Value, write: Notation) -> str:
        """``name = formula``, and what p stands for if that is a cross-entropy."""
        text = f"{self.names[node]} = {write(self.formula(node))}"
        if book := self.textbook(node):
            p, formula = book.p[book.true_class], book.probability(book.true_class)
            text += f",   where {p.name} = {write(formula)}"
        return text

    def _as_recorded(self, node: Value) -> Term:
        op, operands, numbers, _ = self.records[node]
        return Term(op, [x if v is None else self.symbol(v) for v, x in zip(operands, numbers)])

    def slopes(self, node: Value, write: Notation) -> list[Slope]:
        """A `Slope` for each of `edges(node)`."""
        if not (edges := self._through_inlined(node)):
            return []
        rules = self._rules(node, write)
        slopes = [Slope(edge, *rule) for edge, rule in zip(edges, rules)]
        if not self.near:
            return slopes
        leaps = [*self.leaps.values()] if node is self.root else []
        return [slope for slope in slopes if slope.edge.operand in self.near] + leaps

    def _rules(self, node: Value, write: Notation) -> list[tuple[Any, str]]:
        book = self.textbook(node)
        terms = book.slopes if book else slope_terms(self._as_recorded(node), self.symbol(node))
        found, corner = [], self.corner(node)
        for place, (operand, slope, _) in self._placed(node):
            rule = float(slope) if terms[place] is None or corner else terms[place]
            why = self._reason(node, place, slope, write)
            if operand in self._inlined:
                inside = self._rules(operand, write)
                found += [(rule * r, "; ".join(filter(None, [why, inner]))) for r, inner in inside]
            else:
                found.append((rule, why))
        return found

    def _placed(self, node: Value) -> Iterator[tuple[int, Edge]]:
        """Each edge as it was recorded, after its place among the operands."""
        on_path = {edge.operand for edge in self._edges[node]}
        places = [place for place, v in enumerate(self.records[node].operands) if v in on_path]
        return zip(places, self._edges[node])

    def _reason(self, node: Value, place: int, slope: float, write: Notation) -> str:
        op, operands, _, _ = record = self.records[node]
        if slope or op not in PRODUCTS:
            return reason(record, place, slope, write)
        pairs = len(operands) // 2  # a dot's last operand is its bias
        factor = operands[(place + pairs) % (2 * pairs)]
        if factor is None or factor in self._inlined:
            return f"a factor is 0{BLOCKED}"
        maker = self.records.get(factor)
        off = ", as its relu is off" if maker and maker.op is TABLE["relu"] else ""
        return f"the factor {write.mention(self.names[factor])} is 0{off}{BLOCKED}"

    def why_zero(self, node: Value, write: Notation) -> str:
        """Why the gradient of `node` is 0, in words. Empty if it is not."""
        if self.grads.get(node):
            return ""
        user, place, slope = self._stops[node]
        if place is None:
            return f"the paths to {write.mention(self.names[user])} cancel"
        return UNDERFLOW if slope else self._reason(user, place, slope, write).removesuffix(BLOCKED)

    @cached_property
    def _stops(self) -> dict[Value, tuple[Value, int | None, float]]:
        """Where each gradient of 0 stopped: at a node, its operand's place and the slope there.

        There is no place if shares did arrive at the node, and cancelled.
        """
        stops: dict[Value, tuple[Value, int | None, float]] = {}
        for node in reversed(self._edges):
            for place, edge in self._placed(node):
                if self.grads.get(edge.operand):
                    continue
                if self.share(node, edge):
                    stops[edge.operand] = edge.operand, None, 0.0
                else:
                    stops.setdefault(edge.operand, stops.get(node, (node, place, edge.slope)))
        return stops


def _record(node: Value) -> graph.Record:
    """A compiled call does not keep its operands' numbers, so it gets those that they hold now."""
    op, operands, numbers, result = record = graph.record(node)
    if op.forward is not graph.refuse_closure or op is graph.CUSTOM:
        return record
    opaque = Op(op.name, op.forward, gradient=lambda *_: op.slopes(numbers, result, operands))
    return graph.Record(opaque, operands, [v.data for v in graph.operands(node)], result)


def _leap(node: Value, shares: list[float | None], why: str) -> Slope:
    slope = sum(filter(None, shares), 0.0)
    return Slope(Edge(node, slope, {*shares} == {None}), slope, why)


def _items(wrt: Wanted) -> list[Value | str]:
    items: list[Any] = [wrt] if isinstance(wrt, str) or not isinstance(wrt, Iterable) else [*wrt]
    if not items or not all(isinstance(item, Value | str) for item in items):
        raise TypeError(f"wrt takes a Value, its label, or a list of them, not {wrt!r:.60}.")
    return items


def _as_typed(name: str) -> str:
    return unicodedata.normalize("NFKC", name)  # W₁₂ is typed W12
