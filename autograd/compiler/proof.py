"""The one general check: did compiled code foretell what Python then did?

It sees one point only. The guards of the script and of the tape answer for the others.
"""

from collections.abc import Iterable, Sequence
from math import isclose, isfinite
from operator import is_
from types import CellType
from typing import Any

import numpy as np

from autograd.compiler.trace import trust
from autograd.compiler.trace.functions import content
from autograd.compiler.trace.lines import BadExample, CannotCompile
from autograd.compiler.trace.stand_ins import APPENDED
from autograd.engine import Value

# Two floats agree to this share of themselves; or, where terms have cancelled, of the largest.
OWN_SHARE, SHARE_OF_LARGEST = 1e-6, 1e-13
# Adam magnifies the noise in a gradient of 0. This share is of the largest float, or else of 1.
NOISE = 1e-9


class Disproved(CannotCompile):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"Compiled, it would not give Python's {what}. Take out any `is`, `del` or `.dtype`, "
            "and return copies, not views. Find the item that max() chose by its index."
        )


class Proof:
    """Made just before the eager call, it remembers what is in the `things` that this can reach."""

    def __init__(self, things: Iterable[Any]) -> None:
        self._things = {id(x): x for x in things}
        self._states = {key: _state(x) for key, x in self._things.items()}
        self._twins: dict[int, int] = {}  # of the new objects, by id, both ways
        self._floats: list[tuple[float, float, str]] = []

    def expect(self, writes: Iterable[tuple[Any, Any]], items: Sequence[Any]) -> None:
        for (owner, key), item in zip(writes, items):
            state = self._states[id(owner)]
            state.append(item) if key is APPENDED else state.__setitem__(key, item)

    def check(self, foretold: Any, real: Any) -> None:
        """Raises `Disproved`; or `BadExample`, if all the numbers are too near 0 to tell."""
        self._compare(foretold, real, "result")
        for key, thing in self._things.items():
            self._compare_states(self._states[key], _state(thing), thing, "")
        largest = max((abs(x) for _, x, _ in self._floats if isfinite(x)), default=0.0)
        least = max(SHARE_OF_LARGEST * largest, NOISE * min(largest, 1.0))
        for a, b, what in self._floats:
            if not (isclose(a, b, rel_tol=OWN_SHARE, abs_tol=least) or (a != a and b != b)):
                raise BadExample() if abs(a - b) < SHARE_OF_LARGEST else Disproved(what)

    def _compare(self, a: Any, b: Any, what: str) -> None:
        if type(a) is float is type(b):  # nearly all are
            return self._floats.append((a, b, what))
        if a is b:
            return
        if type(a) is not type(b):
            raise Disproved(f"{what}: {type(a).__name__} in place of {type(b).__name__}")
        if isinstance(a, np.floating):
            self._floats.append((float(a), float(b), what))
        elif isinstance(a, tuple):
            self._compare_states(a, b, a, what)
        elif type(a) in trust.EQUATABLE or isinstance(a, np.generic) or trust.is_unchanging(a):
            if a != b:
                raise Disproved(what)
        elif isinstance(a, np.ndarray):
            self._pair(_owner(a), _owner(b), what)
            self._compare_states(_state(a), _state(b), a, what)
        elif self._pair(a, b, what):
            self._compare_states(_state(a), _state(b), a, what)
            if hasattr(a, "__dict__"):
                self._compare_states(vars(a), vars(b), a, what)

    def _pair(self, a: Any, b: Any, what: str) -> bool:
        """One new object must stand for one. Tell whether these meet for the first time."""
        is_first = id(a) not in self._twins
        twins = self._twins.setdefault(id(a), id(b)), self._twins.setdefault(id(b), id(a))
        if twins != (id(b), id(a)) or (a is not b and self._things.keys() & twins):
            raise Disproved(f"{what}: one is a copy, and the other is not")
        return is_first

    def _compare_states(self, a: Any, b: Any, owner: Any, what: str) -> None:
        change = what or f"change to a {type(owner).__name__}"
        if isinstance(owner, np.ndarray):
            if (a.base.shape, a.dtype) != (b.base.shape, b.dtype):
                raise Disproved(f"{change}: its shape or its dtype")
            is_known = not what and a.tobytes() == b.tobytes()
            a, b = ((), ()) if is_known else (a.tolist(), b.tolist())
        if len(a) != len(b):
            raise Disproved(change)
        if type(a) is not dict:
            for x, y in () if all(map(is_, a, b)) else zip(a, b):
                self._compare(x, y, change)
            return
        for (key, x), (other, y) in zip(a.items(), b.items()):
            if key is not other and (isinstance(key, Value) or key != other):
                raise Disproved(change)
            if x is not y and not (key == "grad" and isinstance(owner, Value) and x == y == 0):
                self._compare(x, y, what or (f"change to {key}" if type(key) is str else change))


def _state(x: Any) -> Any:
    """A shallow copy of what `x` holds, by the keys of `Outcome.writes`."""
    if isinstance(x, Value):
        return {"data": x.data, "grad": x.grad, "requires_grad": x.requires_grad, "type": type(x)}
    if isinstance(x, list | set):
        return [*x]
    if isinstance(x, dict | type):  # Python itself keeps notes under names such as __slotnames__
        items = [*(vars(x) if isinstance(x, type) else x).items()]
        return {k: item for k, item in items if not (type(k) is str and k[:2] == k[-2:] == "__")}
    if isinstance(x, np.ndarray):  # flat, but with the shape in its base
        return x.copy().reshape(-1)
    return {"cell_contents": content(x)} if type(x) is CellType else {"type": type(x)}


def _owner(array: Any) -> Any:
    return array.base if isinstance(array.base, np.ndarray) else array
