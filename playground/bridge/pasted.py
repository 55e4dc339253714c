"""What a program from the web expects to find, and what to type where it is not here."""

import ast
import random
import re
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import graphviz

import autograd
import nn
from autograd.tutor.sources import one_name_each
from autograd.viz import Digraph

_IMPORTS = {
    **{name: f"from nn import {name}" for name in dir(nn) if name[0].isupper()},
    **{name: f"from autograd import {name}" for name in vars(autograd)["__all__"]},
    **{name: f"import {name}" for name in ("autograd", "nn", "math", "random")},
    "Digraph": "from graphviz import Digraph",
    "draw_dot": "from autograd import draw as draw_dot",
}


def stand_in() -> None:
    """Let micrograd's names lead to ours, and its draw_dot need no dot program."""
    package, engine = ModuleType("micrograd"), ModuleType("micrograd.engine")
    vars(engine).update(Value=autograd.Value)
    vars(package).update(Value=autograd.Value, engine=engine, nn=nn, __path__=[])
    sys.modules.update({"micrograd": package, "micrograd.engine": engine, "micrograd.nn": nn})
    graphviz.Digraph = Digraph


def seed_all(seed: int) -> Callable[[], bool]:
    """Seed `random`, and each generator that is given no seed. Returns: has any been drawn on?"""
    plain, seeds = random.Random.seed, random.Random(f"generators {seed}")

    def seeded(generator: random.Random, a: Any = None, version: int = 2) -> None:
        plain(generator, seeds.getrandbits(64) if a is None else a, version)

    def reseeded(a: Any = None, version: int = 2) -> None:
        if a is not None:
            drawn.append(random.getstate() != start[0])
            usual(a, version)

    usual, drawn = random.seed, list[bool]()
    usual(seed)
    start = random.getstate(), seeds.getstate()
    random.Random.seed, random.seed = seeded, reseeded  # type: ignore[method-assign, assignment]
    return lambda: (
        seeds.getstate() != start[1] or (drawn[0] if drawn else random.getstate() != start[0])
    )


def lenient(statement: ast.stmt) -> list[ast.stmt]:
    """An import of a package that is not here fails only where one of its names is used."""
    if not isinstance(statement, ast.Import | ast.ImportFrom):
        return [statement]
    if getattr(statement, "module", "") == "__future__" or statement.names[0].name == "*":
        return [statement]
    attempts = []
    for single in one_name_each(statement):
        (alias,) = vars(single)["names"]
        name = alias.asname or alias.name.partition(".")[0]
        noting = f"except ModuleNotFoundError as __error__: __lacking__[{name!r}] = __error__.name"
        attempt: Any = ast.parse(f"try: pass\n{noting}").body[0]
        attempt.body = [single]
        attempts.append(attempt)
    return attempts


def advised(error: BaseException, message: str, lacking: dict[str, str]) -> str:
    """Advice that can be followed here, where nothing can be installed."""
    name, cause = str(getattr(error, "name", "")), re.split(r"\.\s|\n", message)[0]
    if isinstance(error, NameError) and name in _IMPORTS:
        return f"{cause}. Begin with: {_IMPORTS[name]}"
    if isinstance(error, NameError) and name in lacking:
        cause = f"{name} needs {lacking[name]}, which is not here"
    elif not isinstance(error, ModuleNotFoundError) and "pip install" not in message:
        return message
    return (
        f"{cause}. The playground has autograd, nn and the standard library. "
        "Do without this line, or run it on your own computer."
    )
