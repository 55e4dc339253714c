"""What a piece of code mentions and does, and what a frame is doing just now."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from opcode import opmap, opname
from types import CodeType, FrameType

SEARCHES = {"index", "remove", "count", "contains", "__contains__", "indexOf", "countOf"}

_JUMPS = bytes(step for name, step in opmap.items() if name.startswith("POP_JUMP"))
_DISPLAYS = [name for name in opmap if name.endswith(("_MAP", "BUILD_SET"))]
_MAKE_FLOATS = {"math", "tolist", "item"}
_ACT = {"append", "extend", "pop", "update", "setattr", "open", "input", "exec", "eval"}
_TELL = {"type", "__class__", "hasattr", "dtype"}
_BROAD_ERRORS = {"BaseException", "Exception", "TypeError", "AttributeError", "ValueError"}


def parts(code: CodeType) -> Iterator[CodeType]:
    """It, and the lambdas, comprehensions and functions written inside it."""
    yield code
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from parts(constant)


def names_in(code: CodeType) -> list[str]:
    return list(dict.fromkeys(name for part in parts(code) for name in part.co_names))


def has(code: CodeType, *instructions: str) -> bool:
    steps = code.co_code[::2]
    return any(opmap[name] in steps for name in instructions)


def attributes_set_by(code: CodeType) -> set[str]:
    import dis  # slow to import, and seldom needed

    return {step.argval for step in dis.get_instructions(code) if step.opname == "STORE_ATTR"}


def _steps(code: CodeType) -> list[tuple[int, int]]:
    """Each instruction with its argument, less the interpreter's caches."""
    return [step for step in zip(code.co_code[::2], code.co_code[1::2]) if step[0]]


def converts(code: CodeType) -> bool:
    """Does it call float(), other than on a constant such as "inf"?"""
    if "float" not in code.co_names:
        return False
    steps = _steps(code)
    call = opmap["LOAD_GLOBAL"], (2 * code.co_names.index("float") + 1) % 256
    after = [(b[0], c[0]) for a, b, c in zip(steps, steps[1:], steps[2:]) if a == call]
    return any(opname[b] != "LOAD_CONST" or "CALL" not in opname[c] for b, c in after)


def keeps_a_comparison(code: CodeType) -> bool:
    """Does it do more with one than branch on it?"""
    steps = code.co_code[::2].replace(b"\0", b"")  # less the interpreter's caches
    return any(rest[:1] not in _JUMPS for rest in steps.split(bytes([opmap["COMPARE_OP"]]))[1:])


def leaves_numpy(code: CodeType) -> bool:
    """Might it turn NumPy's floats into Python's?"""
    return not _MAKE_FLOATS.isdisjoint(code.co_names) or converts(code)


def tests_a_dtype(code: CodeType) -> bool:
    """Might it ask whether an array holds floats, without knowing of arrays of objects?"""
    names = {*code.co_names}
    tests = {"issubdtype", "kind", "float", "float64"}
    return "dtype" in names and "object" not in names and not tests.isdisjoint(names)


def can_tell_a_float(code: CodeType) -> bool:
    """Might it test a type by other means than isinstance, hide an error, or add up booleans?"""
    names = {*code.co_names}
    if names & _TELL or (names & _BROAD_ERRORS and has(code, "CHECK_EXC_MATCH")):
        return True
    steps = [(opname[step], argument) for step, argument in _steps(code)]
    return any(
        (a, b) == ("PUSH_EXC_INFO", "POP_TOP") or (a, b, kind) == ("COMPARE_OP", "BINARY_OP", 0)
        for (a, _), (b, kind) in pairwise(steps)  # a bare except; ... + (x > y)
    )


def may_have_effects(code: CodeType) -> bool:
    """Does it assign to a global, a nonlocal or an attribute, add to a list, or reach outside?"""
    if code.co_freevars and has(code, "STORE_DEREF"):
        return True
    if code.co_name != "__init__" and has(code, "STORE_ATTR"):
        return True
    return has(code, "STORE_GLOBAL", "IMPORT_NAME") or not _ACT.isdisjoint(code.co_names)


def searches(code: CodeType) -> bool:
    return "get" in code.co_names or has(code, "CONTAINS_OP")


def makes_a_table(code: CodeType) -> bool:
    return not {"set", "dict"}.isdisjoint(code.co_names) or has(code, *_DISPLAYS)


def makes_a_set(code: CodeType) -> bool:
    """Equal floats in one would merge, where Values stay apart."""
    return not {"set", "frozenset"}.isdisjoint(code.co_names) or has(code, "BUILD_SET")


def is_storing(frame: FrameType) -> bool:
    """Is it in ``items[i] = x``?"""
    return _instruction(frame.f_code, frame.f_lasti)[0] in ("STORE_SUBSCR", "STORE_SLICE")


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
