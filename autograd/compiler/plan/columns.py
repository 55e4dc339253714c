"""A tape as arrays: without what need not run, and with its sums of products folded into dots."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from autograd.compiler.trace.lines import CODES, CONDITIONS, MINUS_ZERO, ONE, SOURCES, ZERO, Line
from autograd.compiler.trace.tape import Tape

DOT = CODES["dot"]


class Columns:
    """For each line: its ``codes``, its three ``operands``, and whether it is still ``alive``.

    A dot is its first operand plus the products of ``counts`` pairs of ``factors``, from the pair
    ``firsts`` on. It adds them in the order in which Python did.
    """

    def __init__(self, tape: Tape, outputs: Sequence[Line]) -> None:
        array, size = tape.array(), len(tape)
        self.codes, self.operands = array[:, 0].copy(), array[:, 1:].copy()
        self.alive = np.ones(size, bool)
        kept = [*outputs, *[gradient for _, gradient in tape.gradients]]
        self._uses = np.bincount(self.operands.ravel(), minlength=size)
        self._uses += np.bincount(np.array(kept, np.intp), minlength=size)
        self.counts = self.firsts = np.zeros(size, np.intp)
        self.factors: Any = np.zeros((0, 2), np.int32)
        self._prune(tape)

    def having(self, *ops: str) -> Any:
        """For each line, whether it is alive and is one of `ops`."""
        codes = [CODES[op] for op in ops]
        chosen = np.zeros(len(CODES), bool)
        chosen[codes] = True
        return chosen[self.codes] & self.alive

    def _prune(self, tape: Tape) -> None:
        """Drop the conditions and slopes that nothing uses. Any other line may be what fails."""
        idle = tape.are_optional() & ~self.having(*SOURCES, "require", "forbid")
        idle |= self.having(*CONDITIONS)
        lines = np.flatnonzero(idle & (self._uses == 0))
        while lines.size:
            self.alive[lines] = False
            lines, counts = np.unique(self.operands[lines], return_counts=True)
            self._uses[lines] -= counts
            lines = lines[idle[lines] & (self._uses[lines] == 0)]

    def _used_once(self, op: str) -> Any:
        return self.having(op) & (self._uses == 1)

    def terms(self, gradients: Sequence[tuple[Line, Line]]) -> Any:
        """Take each weight's gradient apart, into rows of (weight, factor, factor) to add up."""
        is_sum, is_product = self._used_once("add"), self._used_once("multiply")
        pairs, found = np.array(gradients, np.intp).reshape(-1, 2), []
        while True:
            splits = is_sum[pairs[:, 1]]
            found.append(pairs[~splits & (pairs[:, 1] != ZERO)])
            if not splits.any():
                break
            weights, sums = pairs[splits].T
            self.alive[sums] = False
            pairs = np.column_stack([weights.repeat(2), self.operands[sums, :2].ravel()])
        weights, lines = np.concatenate(found).T
        return np.column_stack([weights, self._absorb(lines, is_product)])

    def _absorb(self, lines: Any, is_product: Any) -> Any:
        """Each of `lines` as two factors. A product then needs no line of its own."""
        products = is_product[lines]
        self.alive[lines[products]] = False
        alone = np.column_stack([lines, np.full_like(lines, ONE)])
        return np.where(products[:, None], self.operands[lines, :2], alone)

    def fold(self, layers_of: int = 0) -> None:
        """Make a dot of each chain of sums; or only of those in `layers_of` so many weights."""
        is_product, is_link = self._used_once("multiply"), self._used_once("add")
        is_shared = self.having("shared")
        if layers_of:
            is_product &= is_shared[self.operands[:, :2]].any(axis=1)
        sums = np.flatnonzero(self.having("add"))
        a, b = self.operands[sums, :2].T
        swap = np.where(is_product[a] | is_product[b], ~is_product[b], is_link[b] & ~is_link[a])
        chain = np.array([sums, np.where(swap, b, a), np.where(swap, a, b)])
        sums, before, terms = chain = chain[:, is_product[chain[2]]] if layers_of else chain
        is_link &= np.bincount(sums, minlength=len(is_link)) > 0
        last = _last_links(before[is_link[before]], sums[is_link[before]], len(is_link))

        if layers_of:  # a term counts once for each product that has the same input
            left, right = self.operands[terms, :2].T
            inputs = np.where(is_shared[left], right, left)
            worth = np.bincount(last[sums], np.bincount(inputs)[inputs]) >= layers_of
        else:
            worth = np.bincount(last[sums], 1 + is_product[terms]) > 1
        sums, before, terms = chain[:, worth[last[sums]]]
        self.alive[before[is_link[before]]] = False
        starts, ends = before[~is_link[before]], last[sums[~is_link[before]]]
        leads = is_product[starts]  # such a start is one more term; adding it to -0.0 is exact
        owners = np.concatenate([ends[leads], last[sums]])
        terms = np.concatenate([starts[leads], terms])[owners.argsort(kind="stable")]
        self.factors = self._absorb(terms, is_product)
        self.codes[ends], self.operands[ends] = DOT, ONE
        self.operands[ends, 0] = np.where(leads, MINUS_ZERO, starts)
        self.counts = np.bincount(owners, minlength=len(last))
        self.firsts = self.counts.cumsum() - self.counts


def _last_links(links: Any, followers: Any, size: int) -> Any:
    """For each line, where following the links ends. The strides double in each round."""
    last = np.arange(size)
    last[links] = followers
    while links.size:
        last[links] = last[last[links]]
        links = links[last[last[links]] != last[links]]
    return last
