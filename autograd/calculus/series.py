"""One-sided numbers: sums of powers of ε, a positive step smaller than any float.

``2 + ε`` is just right of 2, and compares so. Its square is ``4 + 4ε + ε²``, and the root of
``ε`` is ``ε^½``. A series keeps only its first few terms, and knows where its knowledge ends.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any

from autograd.arithmetic import Arithmetic
from autograd.operation import Op, plain
from autograd.ops import ADD

ROUNDING = 1e-13  # terms that cancel to within this share of their size cancel exactly
_ranks = count(1)

Term = tuple[Any, Any]  # the power of ε, an int or a Fraction; and its coefficient


class Unsettled(BaseException):
    """The series of `step` cannot answer. It is no Exception, lest the user's code catch it."""

    def __init__(self, step: Epsilon, reason: str, more_terms_may_help: bool = False) -> None:
        self.step, self.reason, self.more_terms_may_help = step, reason, more_terms_may_help


class Epsilon:
    """One ε, with the settings of its series.

    A later step is infinitely smaller than an earlier one, as an inner derivative is taken before
    an outer one. The coefficients of its series may be series of the earlier step.
    """

    def __init__(self, terms: int, last_try: bool, budget: int, expand: Callable[..., Any]) -> None:
        self.rank = next(_ranks)
        self.terms, self.last_try, self.budget, self.expand = terms, last_try, budget, expand
        self.depth = terms - 1  # how many more derivatives an expansion may take
        self.expansions: dict[Any, Series] = {}
        self.is_over = False  # then its series, if the function has kept any, are just numbers
        self.decisive = False  # has ε broken a tie?
        self.singular = False  # after a division by ε, a rounding error would pass for a pole

    def series(self, terms: Iterable[Term], order: Any = math.inf) -> Series:
        """The sum of `terms`, plus an unknown rest of the size of ε to the `order`."""
        sums: dict[Any, Any] = {}
        for power, coefficient in terms:
            if power in sums:
                coefficient = _add(
                    sums[power], coefficient, exactly=power == 0 and not self.singular
                )
            sums[power] = coefficient
        kept = [(p, sums[p]) for p in sorted(sums) if p < order and not _is_nothing(sums[p])]
        if len(kept) > self.terms:
            order = kept[self.terms][0]
        return Series(self, kept[: self.terms], order)

    def lift(self, x: Any) -> Series:
        if isinstance(x, Series) and x.step is self:
            return x
        return Series(self, [] if _is_nothing(x) else [(0, x)], math.inf)

    def too_few_terms(self) -> Unsettled:
        return Unsettled(self, "it comes to 0/0 or to 0 times infinity", True)


class Series(Arithmetic):
    __slots__ = ("_rank", "order", "step", "terms")

    def __init__(self, step: Epsilon, terms: list[Term], order: Any) -> None:
        self.step, self.terms, self.order, self._rank = step, terms, order, step.rank

    def _apply(self, op: Op, operands: Sequence[Any]) -> Any:
        step = self.step
        if step.depth == step.terms - 1:
            step.budget -= 1
            if step.budget == 0:
                raise Unsettled(step, "a loop that ends on an exact equality does not end")
        return step.expand(op, [step.lift(x) for x in operands])

    def __add__(self, other: Any) -> Any:
        """A long sum adds a plain number at each term, so that goes round the table, for speed."""
        if type(other) is not float or self.step.is_over:
            return self._binary(other, ADD)
        return self.plus(self.step.lift(other)) if other else self

    @property
    def lowest_power(self) -> Any:
        return self.terms[0][0] if self.terms else self.order

    @property
    def rest(self) -> Series:
        """All but the constant term."""
        return Series(self.step, [term for term in self.terms if term[0] != 0], self.order)

    @property
    def is_constant(self) -> bool:
        return bool(self.rest.lowest_power == math.inf)

    def leading(self) -> Term | None:
        """The term that outweighs all others. None if the series is zero."""
        for term in self.terms:
            if term[1] != 0:
                self.step.decisive |= term[0] != 0
                return term
        # On the last try, numbers that agree in every term that was kept count as equal.
        if self.order == math.inf or (self.step.last_try and self.order > 0):
            return None
        # Terms that are left were found so by an outer step. Then value and slope suffice here,
        # or the work would multiply with each order of derivative.
        if self.terms and self.order > 1:
            return None
        raise self.step.too_few_terms()

    def sign(self) -> float:
        term = self.leading()
        return 0.0 if term is None else 1.0 if term[1] > 0 else -1.0 if term[1] < 0 else math.nan

    def limit(self) -> Any:
        """What it tends to as ε vanishes: perhaps an infinity."""
        if self.lowest_power < 0 and (term := self.leading()) and term[0] < 0:
            return self.sign() * math.inf
        if self.order <= 0:
            raise self.step.too_few_terms()
        return self.coefficient(0)

    def coefficient(self, power: int) -> Any:
        return next((c for p, c in self.terms if p == power), 0.0)

    def plus(self, other: Series) -> Series:
        return self.step.series(self.terms + other.terms, min(self.order, other.order))

    def scaled(self, factor: Any, power: Any = 0) -> Series:
        """Times ``factor * ε**power``."""
        self.step.singular |= power < 0
        return self.step.series(
            [(p + power, c * factor) for p, c in self.terms], self.order + power
        )

    def minus(self, other: Series) -> Series:
        return self.step.lift(0.0) if other is self else self.plus(other.scaled(-1.0))

    def times(self, other: Series) -> Series:
        order = min(self.order + other.lowest_power, other.order + self.lowest_power)
        products = [(p + q, c * d) for p, c in self.terms for q, d in other.terms]
        return self.step.series(products, order)

    def over(self, other: Series) -> Series:
        """Long division."""
        step = self.step
        if (leading := other.leading()) is None:
            if other.order == math.inf:
                raise ZeroDivisionError("It divides by zero.")
            raise step.too_few_terms()
        power, divisor = leading
        step.singular |= power > 0
        tail = Series(step, [term for term in other.terms if term[0] > power], other.order)
        quotient: list[Term] = []
        left = self
        while left.terms and len(quotient) < step.terms:
            (p, c), *others = left.terms
            p, c = p - power, c / divisor
            quotient.append((p, c))
            left = Series(step, others, left.order).plus(tail.scaled(-c, p))
        return step.series(quotient, left.lowest_power - power)

    def derivative(self) -> Series:
        """With respect to ε."""
        return self.step.series([(p - 1, c * float(p)) for p, c in self.terms if p], self.order - 1)

    def integral(self) -> Series:
        if self.lowest_power <= -1:
            raise Unsettled(self.step, "it grows like a logarithm or faster", True)
        terms = [(p + 1, c / float(p + 1)) for p, c in self.terms]
        return self.step.series(terms, self.order + 1)

    def key(self) -> Any:
        """Something hashable that equal series share."""
        terms = [(p, c.key() if isinstance(c, Series) else c) for p, c in self.terms]
        return self._rank, self.order, *terms

    def nudged(self) -> Any:
        """Its limit, moved by one float to the side that it comes from."""
        limit, side = self.limit(), self.rest.sign()
        if not side:
            return limit
        return limit + (math.nextafter(plain(limit), side * math.inf) - plain(limit))

    def _real(self) -> Any:
        return plain(self) if self.step.is_over else self

    def _plain(self) -> Any:
        if self.terms and self.terms[0][0] < 0:
            return math.copysign(math.inf, plain(self.terms[0][1]))
        return plain(self.coefficient(0))

    # What a function may do with `x.data`, and a primitive's rules with their operands.

    def __bool__(self) -> bool:
        return self.sign() != 0

    def __float__(self) -> float:
        return float(self.nudged())

    def __int__(self) -> int:
        return int(plain(self))

    def __round__(self, digits: int | None = None) -> Any:
        return round(plain(self), digits)

    def __format__(self, spec: str) -> str:
        return format(plain(self), spec)

    def __repr__(self) -> str:
        return repr(plain(self))


def _is_nothing(x: Any) -> bool:
    return x.lowest_power == math.inf if isinstance(x, Series) else bool(x == 0)


def _add(a: Any, b: Any, exactly: bool) -> Any:
    """The constant term is added `exactly`, so that every branch without a tie goes as before."""
    whole = a + b
    if not exactly and abs(residue := plain(whole)) < ROUNDING * abs(plain(a)):
        return whole - residue
    return whole
