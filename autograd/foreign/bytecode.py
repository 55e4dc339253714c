"""What a piece of code mentions and does, read quickly from its bytecode."""

from collections.abc import Iterator
from opcode import opmap, opname
from types import CodeType

_JUMPS = bytes(step for name, step in opmap.items() if name.startswith("POP_JUMP"))
_DISPLAYS = [name for name in opmap if name.endswith(("_MAP", "BUILD_SET"))]
_MAKE_FLOATS = {"math", "tolist", "item"}


def parts(code: CodeType) -> Iterator[CodeType]:
    """It, and the lambdas, comprehensions and functions written inside it."""
    yield code
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from parts(constant)


def names_in(code: CodeType) -> list[str]:
    return list(dict.fromkeys(name for part in parts(code) for name in part.co_names))


def has(code: CodeType, instruction: str) -> bool:
    return opmap[instruction] in code.co_code[::2]


def converts(code: CodeType) -> bool:
    """Does it call float(), other than on a constant such as "inf"?"""
    if "float" not in code.co_names:
        return False
    steps = [step for step in zip(code.co_code[::2], code.co_code[1::2]) if step[0]]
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


def searches(code: CodeType) -> bool:
    return "get" in code.co_names or has(code, "CONTAINS_OP")


def makes_a_table(code: CodeType) -> bool:
    return not {"set", "dict"}.isdisjoint(code.co_names) or any(has(code, s) for s in _DISPLAYS)
