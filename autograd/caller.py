"""What the calling code is doing just now, read from its bytecode."""

from functools import lru_cache
from types import CodeType, FrameType

SEARCHES = {"index", "remove", "count", "contains", "__contains__", "indexOf", "countOf"}


def called_name(frame: FrameType) -> str:
    """``"exp"`` while `frame` is in the call ``math.exp(x)``."""
    return _instruction(frame.f_code, frame.f_lasti)[1]


def is_searching(frame: FrameType) -> bool:
    """Is it in ``x in items``, or in a call of ``items.index`` or its kin?"""
    kind, called, attributes = _instruction(frame.f_code, frame.f_lasti)
    if kind in ("COMPARE_OP", "CONTAINS_OP"):
        return kind == "CONTAINS_OP"
    alias = frame.f_locals.get(called, frame.f_globals.get(called))  # find = items.index
    return not SEARCHES.isdisjoint([getattr(alias, "__name__", called), *attributes])


@lru_cache(maxsize=1024)
def _instruction(code: CodeType, offset: int) -> tuple[str, str, list[str]]:
    """Its kind, the name that it calls, and the attributes that its expression reads."""
    import dis  # slow to import, and seldom needed

    def span(step: dis.Instruction) -> tuple[tuple[int, int], tuple[int, int]]:
        line, end_line, column, end_column = (n or 0 for n in step.positions or (0, 0, 0, 0))
        return (line, column), (end_line, end_column)

    *steps, last = [step for step in dis.get_instructions(code) if step.offset <= offset]
    start, end = span(last)
    loads = [s for s in steps if "LOAD" in s.opname and start <= span(s)[0] and span(s)[1] <= end]
    # The name of a function starts where its call does.
    names = [s.argval for s in loads if span(s)[0] == start and isinstance(s.argval, str)]
    attributes = [s.argval for s in loads if s.opname in ("LOAD_ATTR", "LOAD_METHOD")]
    return last.opname, names[-1] if names else "", attributes
