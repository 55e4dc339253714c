"""The order of the cases in each epoch: the same for eager and compiled training.

Each case of an epoch gets a random key, and the cases are sorted by key. A key is a hash of a
counter, so it needs no generator: one function makes a single key from an int, without NumPy,
or the keys of a thousand epochs from an array. `random.shuffle` would take longer than a
compiled epoch does.
"""

from typing import Any

from autograd.lazy import require

_64_BITS = 2**64 - 1


class Shuffler:
    """Orders of `rows` cases. Each depends only on the seed and on the number of the epoch.

    >>> sorted(Shuffler(seed=0, rows=4).order(epoch=0))
    [0, 1, 2, 3]
    """

    def __init__(self, seed: int, rows: int) -> None:
        self.rows = rows
        self.start = _scramble(seed & _64_BITS) >> 1  # leaves the counter room to grow
        self.row_bits = (1 << rows.bit_length()) - 1

    def order(self, epoch: int) -> list[int]:
        first = self.start + epoch * self.rows
        keys = sorted([self._key(first + row, row) for row in range(self.rows)])
        return [key & self.row_bits for key in keys]

    def orders(self, epoch: int, count: int) -> Any:
        """The `order` of `count` epochs from `epoch` on, as the rows of an array of int64."""
        numpy = require("numpy", "fast")
        counters = numpy.arange(count * self.rows, dtype=numpy.uint64).reshape(count, self.rows)
        counters += self.start + epoch * self.rows
        keys = self._key(counters, numpy.arange(self.rows, dtype=numpy.uint64))
        keys.sort()
        keys &= self.row_bits
        return keys.view(numpy.int64)

    def _key(self, counter: Any, row: Any) -> Any:
        """The low bits carry the row through the sort."""
        key = _scramble(counter)
        key &= _64_BITS ^ self.row_bits
        key |= row
        return key


def _scramble(x: Any) -> Any:
    """The hash of SplitMix64 (Steele, Lea and Flood), in place if `x` is an array."""
    x *= 0x9E3779B97F4A7C15
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        x &= _64_BITS
        x ^= x >> shift
        x *= factor
    x &= _64_BITS
    return x
