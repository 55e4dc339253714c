"""Reading a script or a notebook as statements, each with the names that it binds or changes."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from autograd.tutor.cells import as_python

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_LOOPS = (ast.For, ast.While)
_ARGUMENT = "(argument)"  # among the names that a function changes, stands for what it is given


class Unmarkable(ValueError):
    """There is no class to examine. The message names the cause."""

    def __init__(self, status: str, cause: str) -> None:
        super().__init__(cause)
        self.status = status


@dataclass(frozen=True, eq=False)
class Statement:
    """One of a file's top level. ``Value.exp = exp`` binds no name, but `changes` Value."""

    index: int
    node: ast.stmt
    cell: str  # such as "cell 3", or empty in a script
    binds: set[str]
    changes: set[str]

    @property
    def place(self) -> str:
        return ", ".join(filter(None, [self.cell, f"line {self.node.lineno}"]))


class Problem(NamedTuple):
    """Some `text` that is no Python. It stands `before` the statement of that index."""

    status: str
    cause: str
    text: str = ""
    before: int = 0


class Source:
    """A file, or pasted `text`. What cannot be read of it is listed in `problems`."""

    def __init__(self, path: Path, text: str | None = None, problem: str = "") -> None:
        self.path = path
        self._typed: list[tuple[str, str]] = []
        try:
            if not problem:
                self._typed = _read(path) if text is None else [("", text)]
        except ValueError as error:
            problem = str(error)
        self.problems = [Problem("unreadable", problem)] if problem else []
        self.cells = [(cell, as_python(text)) for cell, text in self._typed]
        self.has_engine = self.mentions("def __(add|mul)__")

    def mentions(self, pattern: str) -> bool:
        return any(re.search(pattern, text) for _, text in self.cells)

    def about(self, name: str) -> list[Statement]:
        return [s for s in self.statements if name in s.binds or name in s.changes]

    @property
    def functions(self) -> list[str]:
        return [s.node.name for s in self.statements if isinstance(s.node, ast.FunctionDef)]

    def extends(self, name: str) -> bool:
        """Does it import a class and add to it, as an ops.py may?"""
        imports = [isinstance(s.node, ast.ImportFrom) for s in self.statements if name in s.binds]
        return all(imports) and any(name in s.changes for s in self.statements)

    def write_files(self, root: Path) -> None:
        """Do what its ``%%writefile`` cells would do under `root`."""
        for _, text in self._typed:
            if magic := re.match(r"\s*%%(?:write)?file +(\S+) *\r?\n", text):
                file = (self.path.parent / magic[1]).resolve()
                if file.is_relative_to(root.resolve()):
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_text(text[magic.end() :], "utf-8")

    @cached_property
    def statements(self) -> list[Statement]:
        found: list[Statement] = []
        helpers = {"setattr": {_ARGUMENT}}  # what a call of each function changes
        modules: set[str] = set()  # plt.plot() is no change
        for cell, text in self.cells:
            try:
                with warnings.catch_warnings(action="ignore"):
                    nodes = ast.parse(text).body
            except (SyntaxError, ValueError, RecursionError) as error:
                line = getattr(error, "lineno", None)
                place = ", ".join(filter(None, [cell, line and f"line {line}"]))
                cause = f"{place}{': ' * bool(place)}{error.args[0]}"
                if "\ufffd" in (getattr(error, "text", None) or ""):
                    cause += "; the file is not UTF-8 text, so save it as UTF-8"
                self.problems.append(Problem("syntax error", cause, text, len(found)))
                continue
            for node in chain.from_iterable(map(one_name_each, nodes)):
                binds, changes = set(_binds(node)), _changes(node, helpers) - modules
                found.append(Statement(len(found), node, cell, binds, changes))
                modules |= binds if isinstance(node, ast.Import) else set()
                if isinstance(node, ast.FunctionDef):
                    helpers[node.name] = _changed_by_call(node, helpers)
        return found


def is_source(path: Path) -> bool:
    """A browser may have added an ending, as in engine.py.txt, and Colab may have left it off."""
    is_named = re.search(r"\.(py|ipynb)(\.txt|\.json)?$", path.name, re.IGNORECASE)
    return bool(is_named) or _is_notebook(path)


def _is_notebook(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return bool(re.match(rb'\W*\{\s*"(cells|nbformat)"', file.read(99)))
    return False


def _read(path: Path) -> list[tuple[str, str]]:
    content = path.read_bytes()
    if not (content and (".ipynb" in path.name.lower() or _is_notebook(path))):
        if b"\0" in content:
            raise ValueError("it is not UTF-8 text (UTF-16, perhaps): save it as UTF-8")
        return [("", content.decode("utf-8-sig", "replace"))]
    try:
        cells = enumerate(json.loads(content)["cells"], 1)
        return [(f"cell {n}", "".join(c["source"])) for n, c in cells if c["cell_type"] == "code"]
    except ValueError as error:
        raise ValueError(f"its JSON is broken, so save it from Jupyter again ({error})") from None
    except (LookupError, TypeError):
        raise ValueError("it is JSON, but has no notebook's cells") from None


def one_name_each(node: ast.stmt) -> list[ast.stmt]:
    """``import math, torch`` in two, so that math can be had alone."""
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return [node]
    kind: Any = type(node)
    return [kind(**vars(node) | {"names": [alias]}) for alias in node.names]


def top_level(node: ast.AST) -> Iterator[ast.AST]:
    """The node and its parts, but not what is inside a loop, or in a scope of its own."""
    yield node
    if not isinstance(node, (*DEFINITIONS, *_LOOPS, ast.Lambda, ast.comprehension)):
        for child in ast.iter_child_nodes(node):
            yield from top_level(child)


def _binds(statement: ast.stmt) -> Iterator[str]:
    for node in top_level(statement):
        if isinstance(node, DEFINITIONS):
            yield node.name
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id


def _changed_by_call(function: ast.FunctionDef, helpers: dict[str, set[str]]) -> set[str]:
    nodes = [*ast.walk(function)]
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
    declared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    return declared | {_ARGUMENT if n in parameters else n for n in _extended(nodes, helpers)}


def _changes(statement: ast.stmt, helpers: dict[str, set[str]]) -> set[str]:
    if isinstance(statement, DEFINITIONS):
        # A decorator may hand it to a class: @add_to(Value), or @patch with `self: Value`.
        header = [*statement.decorator_list]
        if header and isinstance(statement, ast.FunctionDef):
            header += [a.annotation for a in statement.args.args[:1] if a.annotation]
        names = {
            node.id for part in header for node in ast.walk(part) if isinstance(node, ast.Name)
        }
        return names.union(*(helpers.get(name, ()) for name in names))
    found = set(_extended(ast.walk(statement), helpers))
    for node in top_level(statement):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            found.add(_root(node))
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            called = node.value.func  # RULES.update(...)
            found.add(_root(called) if isinstance(called, ast.Attribute) else "")
    return found - {""}


def _extended(nodes: Iterable[ast.AST], helpers: dict[str, set[str]]) -> Iterator[str]:
    """The names that gain a member or an item. A training loop's ``Value.tape = []`` gives none."""
    for node in nodes:
        if isinstance(node, ast.Assign):
            is_method = isinstance(node.value, ast.Name | ast.Lambda)
            for target in node.targets:
                if isinstance(target, ast.Subscript) or (is_method and hasattr(target, "attr")):
                    yield _root(target)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            for name in helpers.get(node.func.id, ()):
                yield from map(_root, node.args[:1]) if name == _ARGUMENT else [name]


def _root(node: ast.expr) -> str:
    """The a of ``a.b[0].c``."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
