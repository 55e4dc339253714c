"""What a student's class calls its number, its gradient and its backward pass, and how to tell."""

import inspect
import math
import operator
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from types import CodeType
from typing import Any, NamedTuple

from autograd.tutor.operations import OPERATIONS, SPELLINGS
from autograd.tutor.probes import Engine, Members, close, describe_error, read_number
from autograd.tutor.watch import Watch

LIKE_BACKWARD = re.compile(r"back|prop|grad|diff|deriv|reverse|bwd", re.IGNORECASE)
# A method of unknown purpose is called to see what it does, unless it sounds like one of these.
_NOT_TO_TRY = re.compile(
    r"^__|draw|plot|show|view|vis|render|graph|print|save|dump|write|export|train|eval|zero|reset"
    r"|clear|freeze|able|no_|set_",
    re.IGNORECASE,
)
_METHODS = {operation.method for operation in OPERATIONS}
_TRIAL_LINES = 20_000


class NoEngine(Exception):
    """The class lacks something that every engine needs. The arguments are a call and its fault."""


def find_members(cls: Callable[..., Any]) -> Members:
    """Try the class out. Where several members would do, the usual name wins."""
    members, watch = _constructor(cls), Watch(_TRIAL_LINES)
    leaves: list[Any] = []
    call = members.spell("Value(2.5)")
    if error := Watch().run(lambda: leaves.append(members.make(2.5))):
        raise NoEngine(call, describe_error(error))
    leaf, kind = leaves[0], type(leaves[0])
    numbers = {name: x for name, x in _attributes(leaf, "data", "val") if _is_number(x, leaf)}
    holders = [name for name, x in numbers.items() if close(read_number(x), 2.5)]
    if not holders:
        held = f"holds {read_number(leaf.data):g} as its data" if "data" in numbers else ""
        raise NoEngine(call, held or "has no data")
    grads = [name for name, _ in _attributes(leaf, "grad", LIKE_BACKWARD.pattern)]
    grads = [name for name in grads if name in numbers and name not in holders]
    members = replace(members, data=holders[0])
    # The checks plant gradients, so the attribute behind a read-only property serves better.
    read_only = {name for name in grads if not getattr(getattr(kind, name, None), "fset", True)}
    grads = [name for name in grads if not (name in read_only and f"_{name}" in grads)]
    whole = _find_backward(members, leaf, ["grad"] if "grad" in grads else grads, watch)
    if not whole:
        lacks = [] if any(map(LIKE_BACKWARD.search, grads)) else ["no grad"]
        lacks += [] if hasattr(leaf, "backward") else ["no backward() for a whole graph"]
        raise NoEngine(call, f"has {' and '.join(lacks) or 'no backward()'}")
    is_hidden = "backward" in getattr(leaf, "__dict__", ()) and hasattr(kind, "backward")
    if is_hidden and whole.backward == "{0}.backward()" and not _try(whole, watch)[0].starts:
        raise NoEngine(call, "has an attribute called backward, which hides its method backward()")
    return replace(whole, methods=dict(_other_names(whole, kind)))


def _constructor(cls: Callable[..., Any]) -> Members:
    """Ask for a gradient where that is optional. An empty string does for a label or children."""
    keywords: dict[str, object] = {}
    argument = ""
    with suppress(TypeError, ValueError, IndexError):
        parameters = [*inspect.signature(cls).parameters.values()]
        number = next((p for p in parameters if p.name in ("data", "value", "val")), parameters[0])
        if number is not parameters[0] or number.kind is number.KEYWORD_ONLY:
            argument = number.name
        for p in (p for p in parameters if p is not number):
            if re.search(r"(req\w*|needs?)_?grad|trainable", p.name) and p.default is not True:
                keywords[p.name] = True
            elif p.default is p.empty and p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY):
                keywords[p.name] = ""
    return Members(cls, keywords, argument)


def _attributes(node: Any, usual: str, like: str) -> Iterator[tuple[str, Any]]:
    """The likeliest first."""
    names = [name for name in dir(node) if not name.startswith("__")]
    names.sort(key=lambda name: (name != usual, not re.search(like, name), name.startswith("_")))
    for name in names:
        with suppress(Exception):
            yield name, getattr(node, name)


def _is_number(x: Any, leaf: Any) -> bool:
    """None may stand for "nothing yet", and an engine of higher order keeps gradients as nodes."""
    if x is None or type(x) is type(leaf):
        return True
    return not isinstance(x, bool) and not callable(x) and not math.isnan(read_number(x))


class _Effect(NamedTuple):
    """What a call did to the leaves of (x * y) * z. More is better, in this order."""

    right: bool = False
    deep: bool = False  # it reached x, if only with the root's gradient set beforehand
    starts: bool = False  # it reached z by itself


def _find_backward(members: Members, leaf: Any, grads: list[str], watch: Watch) -> Members | None:
    """A pass with a mistake in it must be found too, so the best is taken, however poor."""
    if not grads:
        return None
    own = getattr(type(leaf), "backward", None)
    rule = getattr(own, "__code__", None)
    best, most = None, _Effect()
    named: dict[str, Members] = {}
    for name, way in _ways_back(members, leaf):
        if best and (most >= _Effect(True) or not LIKE_BACKWARD.search(name)):
            break
        named.setdefault(name, replace(way, grad=grads[0]))
        for trial in (replace(way, grad=grad) for grad in grads):
            effect, called = _try(trial, watch)
            # A backward() with a fault gives way to nothing, unless it is the rule of one node.
            entitled = not own or name == "backward" or rule in called
            if effect > most and entitled:
                best, most = trial, effect
    methods = [name for name in named if name[0] != "_" and hasattr(type(leaf), name)]
    by_name = [*filter(LIKE_BACKWARD.search, methods), "backward"]
    return best or (named.get(by_name[0]) if LIKE_BACKWARD.search(grads[0]) else None)


def _ways_back(members: Members, leaf: Any) -> Iterator[tuple[str, Members]]:
    """The calls that may be the backward pass: methods, and functions that stand by the class."""
    ways: list[tuple[str, str, dict[str, Any]]] = [
        (name, f"{{0}}.{name}({argument})", {})
        for name, method in _attributes(leaf, "backward", LIKE_BACKWARD.pattern)
        if name not in _METHODS and (count := _arguments(method)) in (0, 1)
        if count == 0 or LIKE_BACKWARD.search(name)
        for argument in (["1.0", "{0}"] if count else [""])  # the first gradient, or the root
    ]
    ways += [
        (f"{name}()", f"{name}({{}})", {name: function})
        for name, function in _beside(type(leaf)).items()
        if LIKE_BACKWARD.search(name) and inspect.isfunction(function) and _arguments(function) == 1
    ]
    for name, call, functions in sorted(ways, key=lambda way: not LIKE_BACKWARD.search(way[0])):
        if not _NOT_TO_TRY.search(name) or "back" in name:
            yield name, replace(members, backward=call, functions=functions)


def _beside(kind: type) -> dict[str, Any]:
    """The global names where the class was written."""
    methods = [x for base in kind.__mro__ for x in vars(base).values() if inspect.isfunction(x)]
    scopes = [getattr(sys.modules.get(kind.__module__), "__dict__", {})]
    scopes += [method.__globals__ for method in methods]
    return dict(next((names for names in scopes if names.get(kind.__name__) is kind), scopes[-1]))


def with_exercises(members: Members, names: list[str]) -> Members:
    """Look for each in the class, and then beside it."""
    around = _beside(type(members.make(2.5)))
    static = tuple(name for name in names if callable(getattr(members.cls, name, None)))
    functions = {name: around[name] for name in names if callable(around.get(name))}
    functions |= {members.name: members.cls, **members.functions}
    return replace(members, static=static, functions=functions)


def _arguments(function: Any) -> int | None:
    """How many it must be given."""
    if not callable(function) or isinstance(function, type):
        return None
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return 0
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)


def _try(members: Members, watch: Watch) -> tuple[_Effect, set[CodeType]]:
    called: set[CodeType] = set()

    def changes(join: Callable[[Any, Any], Any], seeded: bool) -> list[float]:
        found = [0.0, 0.0]

        def trial() -> None:
            x, y, z = map(members.make, (2.0, 3.0, 5.0))
            out, before = join(join(x, y), z), members.grad_of(x)
            if seeded:
                setattr(out, members.grad, 1.0)
            members.run("out.backward()", {"out": out})
            found[:] = [members.grad_of(leaf) - before for leaf in (x, z)]

        watch.run(trial)
        called.update(watch.called)
        return [0.0 if math.isnan(change) else change for change in found]

    effect = _Effect()
    for join, right in [(operator.mul, [15, 6]), (operator.add, [1, 1])]:
        if (alone := changes(join, False)) == right:
            return _Effect(True, True, True), called
        effect = max(effect, _Effect(False, bool(alone[0] or changes(join, True)[0]), any(alone)))
    return effect, called


def _other_names(members: Members, kind: type) -> Iterator[tuple[str, str]]:
    """Well-known methods under other names: ``ReLU`` by its letters, ``ln`` by its values."""
    absent = [op for op in OPERATIONS if op.name.endswith("()") and not has(kind, op.method)]
    for name in [name for name in dir(kind) if name not in _METHODS and name[0] != "_"]:
        if not inspect.isfunction(getattr(kind, name, None)) or not has(kind, name):
            continue
        same = [op for op in absent if op.method.replace("_", "") == name.lower().replace("_", "")]
        if not same and not _NOT_TO_TRY.search(name) and not LIKE_BACKWARD.search(name):
            engine = Engine(replace(members, methods={op.method: name for op in absent}))
            engine.watch = Watch(_TRIAL_LINES)
            for op in (op for op in absent if not op.own_definition):
                if not any(engine.forward(probe).broken for probe in op.probes()):
                    same.append(op)
        for op in same[:1]:
            absent.remove(op)
            yield op.method, name


def has(kind: type, name: str) -> bool:
    """Is the method there? One that needs more arguments, as ``log(base)`` may, is another."""
    method = getattr(kind, name, None)
    if inspect.isfunction(method) and not name.startswith("__"):
        return (_arguments(method) or 0) <= 1
    return callable(method)


def misspellings(kind: type, absent: Iterable[str]) -> dict[str, str]:
    """For each absent operator, a method that was meant for it: ``__mult__``, ``__div__``."""
    meant = {name.strip("_"): name for name in absent if name.startswith("__")}
    known = [name.strip("_") for name in sorted(_METHODS) if name.startswith("__")]
    found = {}
    for stored in dir(kind):
        name = re.sub(r"^_[^_]\w*?(?=__.*[^_]_?$)", "", stored)  # Python put the class's name first
        if not re.fullmatch(r"__\w+|_\w+_", name) or not callable(getattr(kind, stored, None)):
            continue
        if any(hasattr(owner, name) for owner in (int, list, operator)):
            continue
        bare = name.strip("_").lower()
        near = get_close_matches(SPELLINGS.get(bare, bare), known, 1, 0.65)
        if near and near[0] in meant:
            found[meant[near[0]]] = name
    return found
