"""The chain rule written out, one node at a time."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from autograd.engine import Value
from autograd.errors import UndefinedDerivative
from autograd.operation import TABLE
from autograd.viz.latex_names import for_pdflatex
from autograd.viz.notation import PRODUCT, Latex, Notation
from autograd.viz.scene import Scene, Wanted
from autograd.viz.terms import Term
from autograd.viz.text import check_digits, legible

MOST_FACTORS = 12  # in the one line that sums a derivation up
MOST_TYPESET_PATHS = 150  # a notebook shows a longer derivation as text, which is quicker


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


@dataclass(frozen=True)
class Equation:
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

    Unlabelled steps between labelled results are taken as one, unless `every_node` is true.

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
    return Explanation(scene, check_digits(digits), several=not isinstance(wrt, Value | str))


class Explanation:
    """A derivation. ``str()`` and `latex` write it out, and a notebook typesets it.

    ``value`` is the derivative, or a list of them if `wrt` was a list. ``steps`` has the `Gradient`
    of each node on the way, from the root backward.
    """

    def __init__(self, scene: Scene, digits: int, several: bool = False) -> None:
        grads = [scene.grads.get(node, 0.0) for node in scene.wanted]
        self.value: Any = grads if several else grads[0]
        self.steps = list(_steps(scene))
        self._digits, self._root = digits, scene.symbol(scene.root)
        self._wanted = [scene.names.get(v) or legible(v.label or "input") for v in scene.wanted]
        self._unused = [name for name, v in zip(self._wanted, scene.wanted) if v not in scene.names]

    def __repr__(self) -> str:
        return as_text(self.equations())

    @property
    def latex(self) -> str:
        """An ``align*`` environment, to paste into a document that uses amsmath."""
        return for_pdflatex(f"\\begin{{align*}}\n{self._typeset}\n\\end{{align*}}")

    def _repr_latex_(self) -> str | None:
        short = sum(len(step.paths) for step in self.steps) <= MOST_TYPESET_PATHS
        return f"$$\\begin{{aligned}}\n{self._typeset}\n\\end{{aligned}}$$" if short else None

    @cached_property
    def _typeset(self) -> str:
        paragraphs = [
            " \\\\\n".join(
                f"{left} &{right}" + (rf" \quad \text{{({note})}}" if note else "")
                for equation in paragraph
                for left, right, note in equation.rows(190, r"\quad ")
            )
            for paragraph in self.equations(Latex)
        ]
        return " \\\\[2ex]\n".join(paragraphs)

    def equations(self, notation: type[Notation] = Notation) -> list[list[Equation]]:
        """The derivation as a paragraph of equations for each step."""
        symbols, numbers = notation(self._digits), notation(self._digits, numbers=True)
        defined: set[str] = set()
        paragraphs = [[*self._derive(step, symbols, numbers, defined)] for step in self.steps]
        for name in self._wanted:
            left = symbols.derivative(self._root, Term(None, name=name))
            if name in self._unused:
                paragraphs.append([Equation(left, [["0"]], "the result was not computed from it")])
            elif name == self._root.name:
                paragraphs.append([Equation(left, [["1"]])])
        if len(self.steps) > 2 and (summary := self.summary(notation)):
            paragraphs.append([summary])
        return paragraphs

    def _derive(
        self, step: Gradient, symbols: Notation, numbers: Notation, defined: set[str]
    ) -> Iterator[Equation]:
        node = Term(None, name=step.name)
        chain: list[str] = []
        products: list[str] = []
        for path in step.paths:
            if path.through not in defined:
                defined.add(path.through)
                yield Equation(symbols(path.user), [[symbols(path.formula)]])
            for name, formula in path.givens:
                sides = dict.fromkeys([symbols(formula), numbers(formula), numbers(name)])
                yield Equation(symbols(name), [[side] for side in sides], value=name.value)
            local = symbols.derivative(path.user, node)
            direct = path.through == self._root.name
            if direct and len(step.paths) > 1:  # the root's own slope is a part of the gradient
                local = symbols.direct(local)
            sides = dict.fromkeys([symbols(path.rule), numbers(path.rule), numbers(path.slope)])
            yield Equation(local, [[side] for side in sides], path.note, path.slope)
            if direct and len(step.paths) == 1:
                return
            upstream = symbols.derivative(self._root, path.user)
            chain.append(local if direct else f"{upstream} {symbols.dot.strip()} {local}")
            plain = direct or not math.isfinite(path.upstream * path.slope)
            product = path.share if plain else Term(TABLE["multiply"], (path.upstream, path.slope))
            products.append(numbers(product, PRODUCT if products else 0))
        shares = [numbers(p.share, PRODUCT if n else 0) for n, p in enumerate(step.paths)]
        sums = [chain, products, shares][: 3 if len(shares) > 1 else 2]
        left = symbols.derivative(self._root, node)
        yield Equation(left, [*sums, [numbers(step.grad)]], value=step.grad)

    def summary(self, notation: type[Notation] = Notation) -> Equation | None:
        """The whole derivative as one product of slopes, if that is short."""
        if len(self._wanted) != 1 or not self.steps:
            return None
        terms: dict[str, Any] = {}
        sizes = {self._root.name: 0}
        for step in self.steps:
            sizes[step.name] = sum(sizes[path.through] + 1 for path in step.paths)
            if sizes[step.name] > MOST_FACTORS or not all(
                math.isfinite(p.slope) for p in step.paths
            ):
                return None
            products = [
                Term(TABLE["multiply"], (terms[p.through], p.slope))
                if p.through in terms
                else p.slope
                for p in step.paths
            ]
            terms[step.name] = Term(TABLE["total"], products)
        numbers = notation(self._digits, numbers=True)
        left = notation(self._digits).derivative(self._root, Term(None, name=step.name))
        sides = dict.fromkeys([numbers(terms[step.name]), numbers(step.grad)])
        return Equation(left, [[side] for side in sides], value=step.grad)


def as_text(paragraphs: Sequence[Sequence[Equation]]) -> str:
    """Equations in fixed width, with their first equals signs in line."""
    margin = min(max(len(e.left) for paragraph in paragraphs for e in paragraph), 24)
    return "\n\n".join(
        "\n".join(
            f"{left:>{margin}} {right}{f'   ({note})' if note else ''}"
            for equation in paragraph
            for left, right, note in equation.rows(77 - margin)
        )
        for paragraph in paragraphs
    )


def _steps(scene: Scene) -> Iterator[Gradient]:
    paths: dict[Value, list[Path]] = defaultdict(list)
    # Layer by layer reads better than the engine's order, which follows one path to its end.
    for node in sorted(scene.nodes, key=scene.distances().__getitem__):
        if node is not scene.root:
            yield Gradient(scene.names[node], scene.grads.get(node, 0.0), tuple(paths.pop(node)))
        if not (edges := scene.edges(node)):
            continue
        by_operand = defaultdict(list)  # x * x has two edges to x, but one slope
        for edge, rule in zip(edges, scene.rules(node)):
            by_operand[edge.operand].append((edge, rule))
        user, formula = scene.symbol(node), scene.formula(node)
        upstream, corner, book = (
            scene.grads.get(node, 0.0),
            scene.corner(node),
            scene.textbook(node),
        )
        places = {v: place for place, v in enumerate(scene.records[node].operands)} if book else {}
        for operand, pairs in by_operand.items():
            slope = sum(edge.slope for edge, _ in pairs)
            share = sum(scene.share(node, edge) or 0.0 for edge, _ in pairs)
            note = f"a {corner}: this slope is a convention" if corner else ""
            if all(edge.dead for edge, _ in pairs):
                note = note or "flat here: nothing passes"
            rule = Term(TABLE["total"], [rule for _, rule in pairs])
            givens = []
            if book:
                place = places[operand]
                givens = [
                    (book.p[place], book.probability(place)),
                    (book.y[place], book.y[place].value),
                ]
                note = "the true class" if len(book.y) > 1 and book.y[place].value else ""
            path = Path(user.name, upstream, slope, share, note, user, formula, rule, givens)
            paths[operand].append(path)
