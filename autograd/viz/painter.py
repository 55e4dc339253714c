"""The boxes and arrows of a graph, node by node."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from autograd.engine import Value
from autograd.viz import style
from autograd.viz.digraph import Digraph
from autograd.viz.explanation import Explanation
from autograd.viz.folding import stem
from autograd.viz.notation import ATOM, PRODUCT, Notation
from autograd.viz.scene import Scene
from autograd.viz.size import Size, distances, measure
from autograd.viz.style import ink
from autograd.viz.terms import CrossEntropy, name_of
from autograd.viz.text import digits_apart

PARTS = ("values", "formulas", "grads", "slopes")
MOST_COLUMNS = 11  # a longer graph runs down the page, where it can be scrolled
MOST_OPERANDS = 4
MOST_ARRANGED = 120  # edges. Holding more in order would slow the layout
WORDS = {"dot": "weighted sum", "total": "sum", "add": "sum", "multiply": "product"}


class Arrow(NamedTuple):
    """An edge of the scene, the attributes of its `line`, and its `label` if it has one."""

    operand: Value
    user: Value
    line: dict[str, str]
    label: str


class Painter:
    """Turns the nodes and edges of a scene into the attributes of boxes and arrows."""

    with_probabilities = True

    def __init__(self, scene: Scene, digits: int, show: str | Iterable[str] = PARTS) -> None:
        self.scene, self.notation = scene, Notation(digits)
        self.show = set(re.findall(r"\w+", show) if isinstance(show, str) else show)
        if not self.show <= set(PARTS):
            raise ValueError(f"show picks from {', '.join(PARTS)}; it cannot be {show!r}.")
        self.backward = bool(self.show & {"grads", "slopes"})
        self.with_logits = not scene.left_out  # a cross-entropy names only those that are on show

    @cached_property
    def size(self) -> Size:
        return measure(self.scene.operands())

    @cached_property
    def crowded(self) -> bool:
        """Where many edges fan out, as a neuron's do, height is scarce: labels take one line."""
        fans = any(len(self.scene.edges(node)) > MOST_OPERANDS for node in self.scene.nodes)
        return fans and self.size.columns <= MOST_COLUMNS

    def _crosses(self, operand: Value, user: Value) -> bool:
        """Is this one of the edges between two layers, in a picture sparse enough to part them?"""
        scene = self.scene
        sparse = self.size.edges <= MOST_ARRANGED and not scene.left_out
        gathers = not scene.records[user].op.arity and len(scene.edges(user)) > 1
        return sparse and gathers and len(scene.users[operand]) > 1

    @cached_property
    def ids(self) -> dict[Value, str]:
        return {node: f"n{number}" for number, node in enumerate(self.scene.nodes)}

    def graph(self, grads: Mapping[Any, float | None]) -> Digraph:
        """The boxes and arrows.

        Graphviz may set an edge's label nearer to another edge. So a label is a node, and its
        edge runs through it in two halves.
        """
        picture, ids = self.canvas(self.size.columns), self.ids
        for node, name in ids.items():
            style.add(picture, name, id=name, **self.box(node, grads.get(node)))
        for number, (operand, user, line, label) in enumerate(self.arrows):
            middle, ranks = f"s{number}", 3 if self._crosses(operand, user) else 1
            if not label:
                style.add(picture, ids[operand], ids[user], **line, minlen=str(2 * ranks))
                continue
            half = line | {"minlen": str(ranks)}
            style.add(picture, middle, id=middle, label=label, **style.SLOPE)
            # The weight keeps the label of a long edge in the column of labels beside its operand.
            style.add(picture, ids[operand], middle, id=f"e{number}", weight="2", **half)
            style.add(picture, middle, ids[user], id=f"f{number}", dir="none", **half)
        self._arrange(picture)
        return picture

    def whole(self) -> Digraph:
        scene, picture = self.scene, self.graph(self.scene.grads)
        lines = self.legend(arrow.line for arrow in self.arrows)
        summary = None
        if len(scene.wanted) == 1 and "grads" in self.show and not scene.problem:
            summary = Explanation(scene, self.notation.digits).summary()
        if summary:
            sides = [summary.left, *(side[0] for side in summary.sides)]
            lines.insert(0, ink(" = ".join(sides), bold=True))
        picture.attr(label=style.stack([ink(""), *lines]))
        return picture

    def _arrange(self, picture: Digraph) -> None:
        """Stand each family, such as h₁, h₂ and h₃, in a column and in order."""
        families = defaultdict(list)
        for node, distance in distances(self.scene.operands()).items():
            if self.size.edges <= MOST_ARRANGED and (name := stem(node)) != node.label:
                families[name, distance].append(node)
        for family in families.values():
            if len(family) > 1:
                column = [self.ids[node] for node in self.scene.in_order(family)]
                picture.body.append("\t{ rank=same\n")
                style.add(picture, *column, style="invis")
                picture.body.append("\t}\n")

    @cached_property
    def _more_digits(self) -> dict[Value | None, int]:
        """For operands that would look the same, as 100.4 and 100.2 do."""
        found: dict[Value | None, int] = {}
        for node in self.scene.nodes:
            if (record := self.scene.records.get(node)) and record.op.arity > 1:
                digits = digits_apart(record.numbers, self.notation.digits)
                found |= {v: digits for v in record.operands if digits > found.get(v, 0)}
        return found

    def canvas(self, columns: int) -> Digraph:
        direction = "LR" if columns <= MOST_COLUMNS else "TB"
        gap = "0.1" if self.crowded else "0.2"
        picture = style.canvas(rankdir=direction, ranksep="0.21", nodesep=gap)
        picture.edge_attr["dir"] = "back" if self.backward else "forward"
        return picture

    def box(
        self, node: Value, grad: float | None, computed: bool = True, backward: bool = True
    ) -> dict[str, str]:
        """A node with the gradient `grad`, which is None if no live path reaches it.

        In the middle of a pass it may not be `computed` yet, nor the `backward` pass begun.
        """
        scene, number = self.scene, self.notation.number
        dead = grad is None and "grads" in self.show
        black, grey = (style.DEAD, style.DEAD) if dead else (style.INK, style.QUIET)
        lines = [ink(scene.names[node], black, bold=True)]
        if "values" in self.show:
            value = number(scene.values[node], self._more_digits.get(node, 0))
            lines[0] += ink(f" = {value if computed else '?'}", black)
        if "formulas" in self.show and node in scene.records:
            lines += [ink(line, grey) for line in self._formula(node)]
        lines += style.mark(scene.corner(node))
        if "grads" in self.show:
            lines.append(ink(f"∂ {number(grad or 0.0)}" if backward else "", style.colour(grad)))
        box = {"label": style.stack(lines)}
        if self.crowded and node not in scene.records:
            box = {"label": style.stack([ink("  ").join(lines)])}
        if node is scene.fault:
            return box | {"color": style.FAULT, "fillcolor": style.ALARM, "penwidth": "3"}
        return box | ({"color": style.DEAD, "fillcolor": style.FADED} if dead else {})

    def _formula(self, node: Value) -> list[str]:
        """The formula in a few short lines, broken between its terms; or else only its name."""
        formula = self.notation(self.scene.formula(node))
        if book := self.scene.textbook(node):
            return [formula, *self._probabilities(book)]
        lines = [formula] if len(formula) <= 18 else re.split(r" (?=\+ )", formula)
        if len(lines) > 5 or max(map(len, lines)) > 28 or "+ …" in lines:
            return [self.operation(node)]
        return lines

    def _probabilities(self, book: CrossEntropy) -> list[str]:
        write, true, pairs = self.notation, book.true_class, [*zip(book.p, book.y)]
        if len(pairs) == 1:
            lines = [f"{write(book.p[0])} = {write(book.probability(0))}"]
        else:
            lines = [f"true class: {write(book.logits[true])}"] * self.with_logits
            lines.append("p from softmax")
        if self.with_probabilities and "values" in self.show:
            for p, y in pairs if len(pairs) <= MOST_OPERANDS else [pairs[true]]:
                lines.append(f"{p.name} = {write(p.value)}, {y.name} = {write(y.value)}")
        return lines + ["slope: p − y"] * self.backward

    def operation(self, node: Value) -> str:
        name = name_of(self.scene.records[node].op)
        return WORDS.get(name, name)

    @cached_property
    def arrows(self) -> list[Arrow]:
        """Where paths meet, each shows its share."""
        scene = self.scene
        edges = [(node, edge) for node in scene.nodes for edge in scene.edges(node)]
        scale = style.largest(scene.share(*pair) for pair in edges)
        arrows = []
        for node, edge in edges:
            share, lines = scene.share(node, edge), []
            line = style.stroke(share, scale) if "grads" in self.show else {"arrowsize": "0.7"}
            if "slopes" in self.show:
                slope = self.notation(edge.slope, PRODUCT)
                lines.append(ink(f"×{slope}", style.INK if share else style.DEAD))
            if "grads" in self.show and len(scene.users[edge.operand]) > 1 and share:
                amount = self.notation.number(share)
                lines.append(ink(f"= {amount}" if lines else amount, style.colour(share)))
            label = lines and style.stack([ink("").join(lines)] if self.crowded else lines)
            arrows.append(Arrow(edge.operand, node, line, label or ""))
        return arrows

    def legend(self, drawn: Iterable[dict[str, str]]) -> list[str]:
        scene, lines = self.scene, style.alarm(self.scene.problem)
        entries = []
        if "grads" in self.show:
            root = self.notation(scene.symbol(scene.root), ATOM)
            entries.append(ink(f"∂ is ∂{root}/∂node", style.QUIET))
        if "slopes" in self.show:
            entries.append(ink("× local slope", style.QUIET))
        if "grads" in self.show:
            entries += style.key("∂", any(line.get("style") == "dashed" for line in drawn))
        return [*lines, style.spread(entries)] if entries else lines
