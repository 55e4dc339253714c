"""Writing a `Term` down, in plain text or in LaTeX, with its names or with their numbers."""

import math
import re
from collections.abc import Sequence
from typing import Any, Self

from autograd.graph import refuse_closure
from autograd.operation import TABLE
from autograd.ops import MULTIPLY
from autograd.viz.latex_names import latex_name
from autograd.viz.terms import Term, name_of
from autograd.viz.text import LOWERED, RAISED, figure, superscript

# How tightly a piece of a formula holds together. A looser piece inside a tighter is bracketed.
LOOSE, SUM, NEGATIVE, PRODUCT, POWER, ATOM = range(6)
TYPED_DIGITS = 6  # a constant of no more figures was typed so, and a formula shows them all

Piece = tuple[str, int]
Claim = tuple[Any, float, int]  # a term comes to a number, when that is shown to so many digits

_NUDGES = 1 - 1e-14, 1 + 1e-14
_ONE_SYMBOL = re.compile(rf"[\w.,#'′\[\]{RAISED}{LOWERED}\u0300-\u036f\u20d7]+")  # with its accents


class Notation:
    """Plain text. With `numbers`, each name is replaced by its value."""

    minus, dots, dot, cross = "−", "…", "·", " × "
    most_terms = 6  # of a longer sum or call, only the ends are written

    def __init__(self, digits: int, numbers: bool = False) -> None:
        if not isinstance(digits, int) or not 1 <= digits <= 17:
            raise ValueError(f"digits counts significant figures, from 1 to 17, not {digits!r}.")
        self.digits, self.numbers = digits, numbers

    def __call__(self, term: Any, tightness: int = LOOSE) -> str:
        """`term` written out, in brackets if it is looser than `tightness`."""
        text, holds = self._piece(term) if isinstance(term, Term) else self._figure(term)
        return text if holds >= tightness else self.bracket(text)

    def part(self, term: Any, tightness: int = LOOSE) -> str:
        """The same, for a part of a formula."""
        text, holds = self._piece(term)
        return text if holds >= tightness else self.bracket(text)

    def sides(self, term: Any, result: float) -> list[str]:
        """`term` in symbols, in numbers, and its `result`: the sides of an equation, true as shown.

        >>> x, y = Term(None, name="x", value=100.4), Term(None, name="y", value=100.2)
        >>> Notation(3).sides(x - y, 100.4 - 100.2)
        ['x − y', '100.4 − 100.2', '0.2']
        """
        if not isinstance(term, Term):
            return [self.number(result)]
        exact = term.op and self.enough((term, result, self.digits))
        sides = [self(term), exact(term)] if exact else [self(term)]
        return [*dict.fromkeys([*sides, self.number(result)])]

    def enough(self, *claims: Claim) -> Self | None:
        """Numbers with the fewest digits at which a calculator confirms `claims`, if any do."""
        for digits in range(self.digits, 18):
            if all(_confirmed(*claim, digits) for claim in claims):
                return type(self)(digits, numbers=True)
        return None

    def number(self, x: float, digits: int = 0) -> str:
        return figure(x, digits or self.digits)

    def words(self, text: str) -> str:
        return text

    def mention(self, name: str) -> str:
        """A name in the middle of a sentence."""
        return name

    def name(self, name: str) -> str:
        return name

    def bracket(self, text: str) -> str:
        return f"({text})"

    def call(self, function: str, arguments: str) -> str:
        return f"|{arguments}|" if function == "absolute" else f"{function}({arguments})"

    def quotient(self, top: Any, bottom: Any) -> Piece:
        return f"{self.part(top, NEGATIVE)}/{self.part(bottom, POWER)}", PRODUCT

    def power(self, base: str, exponent: Any) -> str:
        if type(exponent) is float and re.fullmatch(r"−?\d+", whole := self.part(exponent)):
            return base + superscript(whole)
        return f"{base}^{self.part(exponent, ATOM)}"

    def derivative(self, top: Term, bottom: Term) -> str:
        return f"∂{self.part(top, ATOM)}/∂{self.part(bottom, ATOM)}"

    def direct(self, derivative: str) -> str:
        return f"{derivative} directly"

    def _figure(self, x: float, digits: int = 0) -> Piece:
        text = self.number(x, digits)
        return text, NEGATIVE if x < 0 else PRODUCT if "e" in text else ATOM

    def _piece(self, term: Any) -> Piece:
        if not isinstance(term, Term):
            typed = not self.numbers and _rounded(term, TYPED_DIGITS) == term
            return self._figure(term, max(self.digits, TYPED_DIGITS * typed))
        op, xs = term.op, term.operands
        if op is None:
            if self.numbers:
                return self._piece(term.value)
            return self.name(term.name), ATOM if _ONE_SYMBOL.fullmatch(term.name) else LOOSE
        match op.name if TABLE.get(op.name) is op else "":
            case "add" | "total":
                return self._sum(xs)
            case "dot":
                products = [Term(MULTIPLY, p) for p in zip(xs, xs[len(xs) // 2 : -1])]
                no_bias = type(xs[-1]) is float and xs[-1] == 0
                return self._sum(products if no_bias else [*products, xs[-1]])
            case "subtract":
                return f"{self.part(xs[0], SUM)} {self.minus} {self.part(xs[1], PRODUCT)}", SUM
            case "multiply":
                times = self.cross if self.numbers else self.dot
                text = self.part(xs[0], NEGATIVE) + times + self.part(xs[1], PRODUCT)
                return text, NEGATIVE if text.startswith(self.minus) else PRODUCT
            case "divide":
                text, holds = self.quotient(*xs)
                return text, NEGATIVE if text.startswith(self.minus) else holds
            case "power":
                base = self.part(xs[0], ATOM)
                if isinstance(xs[0], Term) and {*xs[0].name} & {*RAISED} and not self.numbers:
                    base = self.bracket(self.part(xs[0]))  # or h¹₂ squared would have two
                return self.power(base, xs[1]), POWER
            case "negative":
                return self.minus + self.part(xs[0], PRODUCT), NEGATIVE
        operands = ", ".join(self._ends(xs, LOOSE))
        if op.forward is refuse_closure:  # compiled: these need not have been its arguments
            return self.name(name_of(op)) + self.words(" of ") + operands, LOOSE
        return self.call(name_of(op), operands), ATOM

    def _sum(self, terms: Sequence[Any]) -> Piece:
        if len(terms) < 2:
            return self._piece(terms[0] if terms else 0.0)
        first, *others = self._ends(terms, SUM)
        first = first.removeprefix("0 + ") if not self.numbers else first  # as `sum` starts
        others = [self.bracket(t) if t.startswith(self.minus) else t for t in others]
        return " + ".join([first, *others]), SUM

    def _ends(self, terms: Sequence[Any], tightness: int) -> list[str]:
        if len(terms) <= self.most_terms:
            return [self.part(term, tightness) for term in terms]
        return [*self._ends(terms[:2], tightness), self.dots, *self._ends(terms[-1:], tightness)]


def _confirmed(term: Any, result: float, shown: int, digits: int) -> bool:
    try:
        found = _worked_out(term, digits)
    except Exception:  # rounding may leave the domain, of a user's primitive too
        return False
    if math.isclose(found, result, rel_tol=1e-12):
        return True
    # Exactly halfway between two figures, either is right.
    return any(figure(found * nudge, shown) == figure(result, shown) for nudge in _NUDGES)


def _worked_out(term: Any, digits: int) -> float:
    if not isinstance(term, Term) or term.op is None:
        return _rounded(term.value if isinstance(term, Term) else term, digits)
    return float(term.op.forward(*[_worked_out(operand, digits) for operand in term.operands]))


def _rounded(x: float, digits: int) -> float:
    """The number that `figure` shows."""
    return float(round(x) if 10**digits <= abs(x) < 999_500 else f"{x:.{digits}g}")


class Latex(Notation):
    """Mathematics that MathJax and amsmath both read."""

    minus, dots, dot, cross = "-", r"\cdots", r" \cdot ", r" \times "

    def number(self, x: float, digits: int = 0) -> str:
        size, _, exponent = super().number(x, digits).partition("e")
        text = rf"{size} \times 10^{{{exponent}}}" if exponent else size
        return text.replace("−", "-").replace("∞", r"\infty").replace("NaN", r"\mathrm{NaN}")

    def name(self, name: str) -> str:
        return latex_name(name)

    def words(self, text: str) -> str:
        return rf"\text{{{text}}}"

    def mention(self, name: str) -> str:
        plain = name.isascii() and name.isalpha() and len(name) > 1
        return name if plain else rf"}}{latex_name(name)}\text{{"

    def bracket(self, text: str) -> str:
        return f"({text})" if r"\frac" not in text else rf"\bigl({text}\bigr)"

    def call(self, function: str, arguments: str) -> str:
        special = {"absolute": f"|{arguments}|", "sqrt": rf"\sqrt{{{arguments}}}"}
        return special.get(function) or latex_name(function, "mathrm") + self.bracket(arguments)

    def quotient(self, top: Any, bottom: Any) -> Piece:
        return rf"\frac{{{self.part(top)}}}{{{self.part(bottom)}}}", POWER

    def power(self, base: str, exponent: Any) -> str:
        return f"{{{base}}}^{{{self.part(exponent)}}}"

    def derivative(self, top: Term, bottom: Term) -> str:
        return rf"\frac{{\partial {self.part(top, ATOM)}}}{{\partial {self.part(bottom, ATOM)}}}"

    def direct(self, derivative: str) -> str:
        return rf"{derivative}\Big|_{{\text{{directly}}}}"
