"""What is done after a call on Values, so that it was as a call on floats would have been."""

from collections.abc import Sequence
from math import isclose
from typing import Any

from autograd import graph
from autograd.context import tie_listener
from autograd.engine import Value
from autograd.errors import CannotFollow
from autograd.foreign.reach import mapped
from autograd.foreign.rebinding import Place
from autograd.foreign.state import State
from autograd.foreign.ufuncs import settled
from autograd.operation import Function, plain
from autograd.structure import flatten


def tidy(now: State, floated: dict[int, Value]) -> None:
    """``history.append(float(loss))`` leaves a float, and ``self.ones = np.ones(3)`` floats."""

    def bare(x: Any) -> Any:
        if type(x).__name__ == "NumberArray":
            return x if (array := settled(x)) is x else array.__array__()
        return plain(x) if id(x) in floated else x

    for holder, key, thing in now.slots.values():
        if (new := mapped(bare, thing)) is not thing:
            Place(holder, key, thing, new).swap(thing, new)


def compare_with_floats(
    f: Function, given: Sequence[Any], keywords: dict[str, Any], args: Function, result: Any
) -> None:
    """Refuse the `result` if `f`, which has no effects, gives another for the same floats."""

    def on_floats() -> list[Any]:
        bare = [x if x is old else _map_leaves(plain, x) for x, old in zip(args(), given)]
        return [*map(plain, flatten(f(*bare, **keywords))[0])]

    token = tie_listener.set(None)
    try:
        floats = on_floats()
        pairs = [pair for pair in zip(flatten(result)[0], floats) if _differ(*pair)]
        if not pairs or on_floats() != floats:  # or else it is random
            return
    except Exception:
        return  # it was written for Values
    finally:
        tie_listener.reset(token)
    raise CannotFollow(
        f"The function gives {pairs[0][1]:.6g} for floats, but {pairs[0][0]:.6g} while it is "
        "differentiated, so it takes another path. Look for an `except` that hides an error, a sum "
        "of NumPy's booleans, a set of numbers, or a test of a type, a dtype or an attribute: "
        "isinstance() is safe."
    )


def _differ(ours: Any, theirs: Any) -> bool:
    scale = graph.size_of_terms(ours) if isinstance(ours, Value) else 0.0  # a residual is all noise
    return not isclose(plain(ours), theirs, rel_tol=1e-6, abs_tol=1e-9 * max(1.0, plain(scale)))


def _map_leaves(function: Function, tree: Any) -> Any:
    leaves, rebuild = flatten(tree)
    return rebuild([*map(function, leaves)])
