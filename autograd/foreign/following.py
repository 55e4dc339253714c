"""Calling a function once, on Values, with substitutes in place of whatever needs bare floats."""

import re
from collections.abc import Callable, Sequence
from traceback import walk_tb
from typing import Any

from autograd import floats
from autograd.context import current_pretence, current_scope
from autograd.errors import IS_REAL, CannotFollow, refusal, remedy_for
from autograd.floats import Pretence
from autograd.foreign import reach
from autograd.foreign.rebinding import give_back, lend
from autograd.foreign.substitutes import substitute
from autograd.operation import Function

# How compiled code complains of a Value, or of an array of objects. It serves only the wording.
_COMPLAINT = re.compile(
    r"dtype\('O'\)|object_|ObjectDType|[Oo]bject (array|dtype|type)|loop of ufunc|'complex'"
    r"|No matching signature|not JSON serializable|got Python object|requires a 'float'"
)


def _as_array(objects: Any) -> Any:
    from autograd.foreign.arrays import number_array  # which imports NumPy

    return number_array(objects)


def new_pretence(outer: Pretence | None) -> Pretence:
    return Pretence(_as_array, outer)


def follow(
    f: Function,
    arguments: Callable[[], list[Any]],
    keywords: dict[str, Any],
    pretence: Pretence,
    through: Sequence[Any] = (),
) -> Any:
    """``f(*arguments(), **keywords)``, in which Values pass for floats.

    The caller must be in a context of its own, since Ctrl-C may leave the pretence set.
    """
    loan: list[Any] = []
    try:
        try:
            current_pretence.set(pretence)
            floats.running.add(id(loan))
            args = arguments()
            if not ((scope := current_scope.get()) and scope.is_traced):  # that is on a copy
                if others := [x for x in (*args, *keywords.values()) if not reach.is_data(x)]:
                    args = [*map(substitute, args)]
                    keywords = {name: substitute(x) for name, x in keywords.items()}
                loan += reach.places_for(f, others, through)
                lend(loan)
            result = f(*args, **keywords)
        except Exception as error:
            if pretence.refusal is None and _COMPLAINT.search(str(error)):
                _word_complaint(error)
            if pretence.refusal is None:
                raise
        finally:
            _end(loan)
    except BaseException:
        _end(loan)  # Ctrl-C may have come in the middle of the first try
        raise
    if pretence.refusal is not None:
        reach.forget()  # what is imported inside a function may be there to find next time
        raise pretence.refusal
    return result


def _end(loan: list[Any]) -> None:
    give_back(loan)
    floats.running.discard(id(loan))
    current_pretence.set(None)


def _word_complaint(error: Exception) -> None:
    if not isinstance(error, CannotFollow):
        lines, text = [*walk_tb(error.__traceback__)][::-1], str(error)[:200].strip()
        what = f"This needs bare floats, so the gradient cannot be followed ({text})."
        refusal(what, IS_REAL if "complex" in text else remedy_for(lines), lines).__cause__ = error
