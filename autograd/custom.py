"""Operations that users define."""

from collections.abc import Sequence
from typing import Any

from autograd.operation import Function, Op, as_function, as_number, is_number


def primitive(
    name: str,
    forward: Function,
    *partials: Function,
    kinks: Function | Sequence[float] | float | None = None,
    jumps: Function | Sequence[float] | float | None = None,
) -> Function:
    """Add an operation of your own, and return its function.

    Give one partial derivative for each input; each takes the inputs and then the result.
    `kinks` and `jumps` say where the slope or the value changes abruptly: as points of the first
    input, or as a test of the inputs. Written with this package's functions, the operation can
    be differentiated to any order and compiled.

    >>> from autograd import Value, exp
    >>> bump = primitive("bump", lambda x: exp(-x * x), lambda x, out: -2 * x * out)
    >>> x = Value(0.5)
    >>> bump(x).backward()
    >>> round(x.grad, 4)
    -0.7788
    """
    if not isinstance(name, str) or not partials or not all(map(callable, (forward, *partials))):
        raise TypeError(
            "primitive() takes a name, the function, and one partial derivative for each input: "
            'primitive("cube", lambda x: x**3, lambda x, out: 3 * x**2)'
        )
    from inspect import signature  # slow to import, and needed only here

    for index, rule in enumerate(partials, 1):
        try:
            signature(rule).bind(*partials, None)
        except ValueError:  # a built-in function may not tell its signature
            pass
        except TypeError:
            raise TypeError(
                f"Partial {index} of {name} must take {len(partials) + 1} arguments: the inputs "
                "and then the result. Give one partial for each input."
            ) from None

    def checked(*xs: Any) -> Any:
        return as_number(forward(*xs), f"The result of {name}")

    return as_function(
        Op(name, checked, *partials, kink=_as_test(kinks), jump=_as_test(jumps), domain="")
    )


def _as_test(where: Any) -> Function | None:
    if where is None or callable(where):
        return where  # type: ignore[no-any-return]
    points = [as_number(point, "primitive") for point in ([where] if is_number(where) else where)]
    return lambda x, *others: sum(x == point for point in points) > 0
