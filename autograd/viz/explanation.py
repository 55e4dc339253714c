"""The chain rule written out, one node at a time."""

from __future__ import annotations

import math
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from autograd.engine import Value
from autograd.errors import UndefinedDerivative
from autograd.operation import TABLE
from autograd.ops import MULTIPLY
from autograd.viz.latex_names import for_pdflatex
from autograd.viz.notation import PRODUCT, Latex, Notation
from autograd.viz.scene import Scene, Wanted
from autograd.viz.size import distances
from autograd.viz.terms import Term
from autograd.viz.text import for_stdout, legible

MOST_FACTORS = 12  # in the one line that sums a derivation up
MOST_TYPESET_PATHS = 150  # a notebook shows a longer derivation as text, which is quicker
WIDTH = 80


@dataclass(frozen=True)
class Path:
    """One way that a node acts on the root: `through` a node that used it.

    `share` is that node's gradient, `upstream`, times the local `slope`; or 0 on a dead path.
    """

    through: str
    upstream: float
    slope: float
    share: float
    note: str
    user: Term = field(repr=False, compare=False)
    formula: Term = field(repr=False, compare=False)
    rule: Any = field(repr=False, compare=False)
    givens: Sequence[tuple[Term, Any]] = field(repr=False, compare=False)  # names in the rule


@dataclass(frozen=True)
class Gradient:
    """The gradient of the node `name`: the sum of the shares of its `paths`."""

    name: str
    grad: float
    paths: tuple[Path, ...]
    note: str = ""


class Equation(NamedTuple):
    """`left` equals each of `sides` in turn. A side is a list of terms to be added.

    `value` is the number that they come to, unless the equation only defines a name.
    """

    left: str
    sides: Sequence[Sequence[str]]
    note: str = ""
    value: float | None = None

    def rows(self, width: int, indent: str = "  ") -> list[tuple[str, str, str]]:
        """(left, right, note) in rows of about `width`, broken between sides, or else terms."""
        rows = [""]
        for side in self.sides:
            if rows[-1] and (len(side) > 1 or len(rows[-1]) + len(side[0]) > width):
                rows.append("")
            rows[-1] += f" = {side[0]}"
            for term in side[1:]:
                if len(rows[-1]) + len(term) > width:
                    rows.append(f" {indent}+ {term}")
                else:
                    rows[-1] += f" + {term}"
        last = len(rows) - 1
        return [
            ("" if n else self.left, row[1:], self.note if n == last else "")
            for n, row in enumerate(rows)
        ]


def explain(root: Value, wrt: Wanted, digits: int = 3, every_node: bool = False) -> Explanation:
    """Derive the gradient of `root` with respect to `wrt`: a Value, its label, or a list of them.

    Unlabelled steps between labelled results are taken as one, and a long derivation is cut short
    where its paths fork, unless `every_node` is true.

    >>> x = Value(3.0, label="x")
    >>> print(explain(2 * x**2, x))
         f = 2·v₁
    ∂f/∂v₁ = 2
    <BLANKLINE>
        v₁ = x²
    ∂v₁/∂x = 2·x = 2 × 3 = 6
     ∂f/∂x = ∂f/∂v₁ · ∂v₁/∂x = 2 × 6 = 12
    """
    if wrt is None:
        raise TypeError("explain() needs wrt: the Value whose gradient is to be derived.")
    scene = Scene(root, wrt, concise=not every_node)
    if scene.problem:
        raise UndefinedDerivative(f"{scene.problem} draw() shows the place.")
    several = not isinstance(wrt, Value | str)
    return Explanation(scene, digits, several, abridge=not every_node)


class Explanation:
    """A derivation. ``str()`` and `latex` write it out, and a notebook typesets it.

    ``value`` is the derivative, or a list of them if `wrt` was a list. ``steps`` has the `Gradient`
    of each node on the way, from the root backward.
    """

    def __init__(
        self, scene: Scene, digits: int, several: bool = False, abridge: bool = False
    ) -> None:
        grads = [scene.grads.get(node, 0.0) for node in scene.wanted]
        self.value: Any = grads if several else grads[0]
        self._text, self._root = Notation(digits), scene.symbol(scene.root)
        self._wanted = [scene.names.get(v) or legible(v.label or "input") for v in scene.wanted]
        self._unused = [name for name, v in zip(self._wanted, scene.wanted) if v not in scene.names]
        self._scene, self._shown = scene, scene.abridged() if abridge else scene

    @cached_property
    def steps(self) -> list[Gradient]:
        return [*_steps(self._scene, self._text)]

    def __repr__(self) -> str:
        return for_stdout(as_text(self.equations()))

    @property
    def latex(self) -> str:
        """An ``align*`` environment, to paste into a document that uses amsmath."""
        return for_pdflatex(f"\\begin{{align*}}\n{self._typeset}\n\\end{{align*}}")

    def _repr_latex_(self) -> str | None:
        paths = sum(len(self._shown.edges(node)) for node in self._shown.nodes)
        short = paths <= MOST_TYPESET_PATHS
        return f"$$\\begin{{aligned}}\n{self._typeset}\n\\end{{aligned}}$$" if short else None

    @cached_property
    def _typeset(self) -> str:
        paragraphs = [
            " \\\\\n".join(
                f"{left} &{right}{_typeset_note(note)}"
                for equation in paragraph
                for left, right, note in equation.rows(190, r"\quad ")
            )
            for paragraph in self.equations(Latex)
        ]
        return " \\\\[2ex]\n".join(paragraphs)

    def equations(self, notation: type[Notation] = Notation) -> list[list[Equation]]:
        """The derivation as a paragraph of equations for each step."""
        write, scene = notation(self._text.digits), self._shown
        steps = [*_steps(scene, write)]
        given = {scene.names[node] for node in scene.leaps if node not in scene.near}
        forks = {
            scene.names[v] for v in scene.near if {*scene.users[v]} - scene.near - {scene.root}
        }
        defined: set[str] = set()
        paragraphs = [
            [*self._gather(step, write)]
            if step.name in forks
            else [*self._derive(step, write, defined)]
            for step in steps
            if step.name not in given
        ]
        for name in self._wanted:
            left = write.derivative(self._root, Term(None, name=name))
            if name in self._unused:
                paragraphs.append([Equation(left, [["0"]], "the result was not computed from it")])
            elif name == self._root.name:
                paragraphs.append([Equation(left, [["1"]])])
        if len(steps) > 2 and not scene.left_out and (summary := self.summary(notation)):
            paragraphs.append([summary])
        return paragraphs

    def _derive(self, step: Gradient, write: Notation, defined: set[str]) -> Iterator[Equation]:
        node = Term(None, name=step.name)
        chain: list[str] = []
        products: list[Any] = []
        for path in step.paths:
            if path.through not in defined:
                defined.add(path.through)
                yield Equation(write(path.user), [[write(path.formula)]])
            for name, formula in path.givens:
                sides = write.sides(formula, name.value)
                yield Equation(write(name), [[side] for side in sides], value=name.value)
            local = write.derivative(path.user, node)
            direct = path.through == self._root.name
            if direct and len(step.paths) > 1:  # the root's own slope is a part of the gradient
                local = write.direct(local)
            alone = direct and len(step.paths) == 1
            note = "; ".join(filter(None, [path.note, step.note * alone]))
            sides = write.sides(path.rule, path.slope)
            yield Equation(local, [[side] for side in sides], note, path.slope)
            if alone:
                return
            upstream = write.derivative(self._root, path.user)
            chain.append(local if direct else f"{upstream} {write.dot.strip()} {local}")
            products.append(path.share if direct else _product(path))
        shares = [path.share for path in step.paths]
        sums, claims = [chain], [(_sum(products), step.grad, write.digits)]
        if len(shares) > 1 and (exact := write.enough((_sum(shares), step.grad, write.digits))):
            sums.append(_addends(shares, exact))
            claims += [(product, share, exact.digits) for product, share in zip(products, shares)]
        if exact := write.enough(*claims):
            sums.insert(1, _addends(products, exact))
        left = write.derivative(self._root, node)
        yield Equation(left, [*sums, [write.number(step.grad)]], step.note, step.grad)

    def _gather(self, step: Gradient, write: Notation) -> Iterator[Equation]:
        """A line for each share, where the gradients that arrive are not derived."""
        paths = sorted(step.paths, key=lambda path: path.through == self._root.name)
        node, shares = Term(None, name=step.name), [path.share for path in paths]
        exact = write.enough((_sum(shares), step.grad, write.digits))
        digits = (exact or write).digits
        for path in paths:
            share = write.number(path.share, digits)
            if path.through == self._root.name:
                yield Equation(write.words("other uses"), [[share]], path.note, path.share)
                continue
            factors = write.derivative(self._root, path.user), write.derivative(path.user, node)
            numbers = write.enough((_product(path), path.share, digits)) or write
            sides = [[numbers(_product(path))], [share]]
            yield Equation(f" {write.dot.strip()} ".join(factors), sides, path.note, path.share)
        cut = (
            f"the first factors come back through {self._shown.left_out:,} nodes that are left "
            f"out: {write.mention('every_node')}=True shows them"
        )
        sums = [_addends(shares, exact)] if exact and len(shares) > 1 else []
        left, note = write.derivative(self._root, node), "; ".join(filter(None, [step.note, cut]))
        yield Equation(left, [*sums, [write.number(step.grad)]], note, step.grad)

    def summary(self, notation: type[Notation] = Notation) -> Equation | None:
        """The whole derivative as one product of slopes, if that is short."""
        if len(self._wanted) != 1 or not 1 < len(self._scene.nodes) <= MOST_FACTORS + 1:
            return None
        terms: dict[str, Any] = {}
        sizes = {self._root.name: 0}
        for step in self.steps:
            size = sizes[step.name] = sum([sizes[path.through] + 1 for path in step.paths])
            if size > MOST_FACTORS or not math.isfinite(sum(path.slope for path in step.paths)):
                return None
            pairs = [(terms.get(p.through), Term(None, value=p.slope)) for p in step.paths]
            terms[step.name] = _sum([s if a is None else Term(MULTIPLY, (a, s)) for a, s in pairs])
        whole, write = terms[step.name], notation(self._text.digits)
        exact = write.enough((whole, step.grad, write.digits))
        sides = dict.fromkeys([*([exact(whole)] if exact else []), write.number(step.grad)])
        left = write.derivative(self._root, Term(None, name=step.name))
        return Equation(left, [[side] for side in sides], value=step.grad)


def as_text(paragraphs: Sequence[Sequence[Equation]]) -> str:
    """Equations in fixed width, with their first equals signs in line."""
    margin = min(max(len(e.left) for paragraph in paragraphs for e in paragraph), 28)

    def noted(line: str, note: str) -> str:
        if len(line) + len(note) + 5 <= WIDTH or not note:
            return line + f"   ({note})" * bool(note)
        below = textwrap.fill(f"({note})", WIDTH - margin - 3)
        return f"{line}\n{textwrap.indent(below, ' ' * (margin + 3))}"

    return "\n\n".join(
        "\n".join(
            noted(f"{left:>{margin}} {right}", note)
            for equation in paragraph
            for left, right, note in equation.rows(WIDTH - 3 - margin)
        )
        for paragraph in paragraphs
    )


def _typeset_note(note: str) -> str:
    """A short note stands beside its equation, and a long one below it, a clause to a line."""
    text = f"({note})".replace("−", "-").replace("∞", "inf").replace("…", "...")
    lead = " \\\\\n&" * (len(note) > 30)
    clauses = re.split("(?<=;) ", text) if note else []
    return "".join(rf"{lead} \quad \text{{{clause}}}" for clause in clauses)


def _sum(terms: Sequence[Any]) -> Term:
    return Term(TABLE["total"], terms)


def _product(path: Path) -> Any:
    finite = math.isfinite(path.upstream * path.slope)
    return Term(MULTIPLY, (path.upstream, path.slope)) if finite else path.share


def _addends(terms: Sequence[Any], write: Notation) -> list[str]:
    return [write(term, PRODUCT if place else 0) for place, term in enumerate(terms)]


def _steps(scene: Scene, write: Notation) -> Iterator[Gradient]:
    paths: dict[Value, list[Path]] = defaultdict(list)
    # Layer by layer reads better than the engine's order, which follows one path to its end.
    for node in sorted(scene.nodes, key=distances(scene.operands()).__getitem__):
        if node is not scene.root:
            arriving, cause = tuple(paths.pop(node)), scene.why_zero(node, write)
            told = any(cause in path.note for path in arriving)
            note = "; ".join(filter(None, [scene.adding(node, write), "" if told else cause]))
            yield Gradient(scene.names[node], scene.grads.get(node, 0.0), arriving, note)
        if not (slopes := scene.slopes(node, write)):
            continue
        user, formula, book = scene.symbol(node), scene.formula(node), scene.textbook(node)
        upstream = scene.grads.get(node, 0.0)
        by_operand = defaultdict(list)  # x * x has two edges to x, but one slope
        for found in slopes:
            by_operand[found.edge.operand].append(found)
        places = {v: place for place, v in enumerate(scene.records[node].operands)} if book else {}
        for operand, group in by_operand.items():
            edges, rules, reasons = zip(*group)
            slope = sum(edge.slope for edge in edges)
            share = sum(scene.share(node, edge) or 0.0 for edge in edges)
            note = "; ".join(filter(None, dict.fromkeys(reasons)))
            rule = _sum(rules) if rules[1:] else rules[0]
            givens = []
            if book and operand in places and operand not in scene.leaps:
                place = places[operand]
                givens = [
                    (book.p[place], book.probability(place)),
                    (book.y[place], book.y[place].value),
                ]
                note = "the true class" if len(book.y) > 1 and book.y[place].value else ""
            path = Path(user.name, upstream, slope, share, note, user, formula, rule, givens)
            paths[operand].append(path)
