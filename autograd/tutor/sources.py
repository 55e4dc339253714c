"""Reading a script or a notebook as statements, each with the names that it binds or changes."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from autograd.tutor.cells import as_python

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_LOOPS = (ast.For, ast.While)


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

    def __init__(self, path: Path, text: str | None = None) -> None:
        self.path = path
        self.problems: list[Problem] = []
        self.cells: list[tuple[str, str]] = []
        try:
            self.cells = _read(path) if text is None else [("", text)]
        except OSError as error:
            self.problems.append(Problem("unreadable", f"it cannot be opened: {error.strerror}"))
        except ValueError as error:
            self.problems.append(Problem("unreadable", str(error)))

    def mentions(self, pattern: str) -> bool:
        return any(re.search(pattern, text) for _, text in self.cells)

    @cached_property
    def statements(self) -> list[Statement]:
        found: list[Statement] = []
        helpers: dict[str, _Helper] = {}
        for cell, text in self.cells:
            try:
                with warnings.catch_warnings(action="ignore"):
                    nodes = ast.parse(as_python(text)).body
            except (SyntaxError, ValueError, RecursionError) as error:
                line = getattr(error, "lineno", None)
                place = ", ".join(filter(None, [cell, line and f"line {line}"]))
                cause = f"{place}{': ' * bool(place)}{error.args[0]}"
                if "\ufffd" in (getattr(error, "text", None) or ""):
                    cause += "; the file is not UTF-8 text, so save it as UTF-8"
                self.problems.append(Problem("syntax error", cause, text, len(found)))
                continue
            for node in chain.from_iterable(map(_one_name_each, _unguarded(nodes))):
                changes = _changes(node, helpers)
                found.append(Statement(len(found), node, cell, set(_binds(node)), changes))
                if isinstance(node, ast.FunctionDef):
                    helpers[node.name] = _Helper.of(node, helpers)
        return found


def is_source(path: Path) -> bool:
    """A browser or a mail program may have added an ending, as in engine.py.txt."""
    return bool(re.search(r"\.(py|ipynb)(\.txt|\.json)?$", path.name, re.IGNORECASE))


def _read(path: Path) -> list[tuple[str, str]]:
    content = path.read_bytes()
    is_notebook = ".ipynb" in path.name.lower() or re.match(rb'\s*\{\s*"(cells|nbformat)"', content)
    if not is_notebook or not content:
        if b"\0" in content:
            raise ValueError("it is not UTF-8 text (UTF-16, perhaps): save it as UTF-8")
        return [("", content.decode("utf-8-sig", "replace"))]
    try:
        cells = enumerate(json.loads(content)["cells"], 1)
        return [(f"cell {n}", "".join(c["source"])) for n, c in cells if c["cell_type"] == "code"]
    except UnicodeError:
        raise ValueError("it is not UTF-8 text: save it from Jupyter again") from None
    except ValueError as error:
        raise ValueError(f"it is no whole notebook: its JSON is broken ({error})") from None
    except (LookupError, TypeError):
        raise ValueError("it is JSON, but has no notebook's cells") from None


def _unguarded(nodes: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """A class may stand in ``def main():``, or under ``if __name__ == "__main__":``."""
    for node in nodes:
        match node:
            case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()])) | ast.FunctionDef("main"):
                if any(isinstance(part, ast.ClassDef) for part in node.body):
                    yield from node.body
                    continue
        yield node


def _one_name_each(node: ast.stmt) -> list[ast.stmt]:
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


class _Helper(NamedTuple):
    """What a call of a function changes: some global names, and perhaps its arguments."""

    changes: set[str]
    arguments: bool

    @classmethod
    def of(cls, function: ast.FunctionDef, helpers: dict[str, "_Helper"]) -> "_Helper":
        nodes = [*ast.walk(function)]
        changes = set(_extended(nodes, helpers))
        parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
        declared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
        return cls(changes - parameters | declared, bool(changes & parameters))


def _changes(statement: ast.stmt, helpers: dict[str, _Helper]) -> set[str]:
    if isinstance(statement, DEFINITIONS):
        # A decorator may hand it to a class: @add_to(Value), or @patch with `self: Value`.
        header = [*statement.decorator_list]
        if header and isinstance(statement, ast.FunctionDef):
            header += [a.annotation for a in statement.args.args[:1] if a.annotation]
        names = {
            node.id for part in header for node in ast.walk(part) if isinstance(node, ast.Name)
        }
        return names.union(*(helpers[name].changes for name in names if name in helpers))
    found = set(_extended(ast.walk(statement), helpers))
    for node in top_level(statement):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            found.add(_root(node))
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            called = node.value.func  # RULES.update(...)
            found.add(_root(called) if isinstance(called, ast.Attribute) else "")
    return found - {""}


def _extended(nodes: Iterable[ast.AST], helpers: dict[str, _Helper]) -> Iterator[str]:
    """The names that gain a member or an item. A training loop's ``Value.tape = []`` gives none."""
    for node in nodes:
        if isinstance(node, ast.Assign):
            is_method = isinstance(node.value, ast.Name | ast.Lambda)
            for target in node.targets:
                if isinstance(target, ast.Subscript) or (is_method and hasattr(target, "attr")):
                    yield _root(target)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            helper = helpers.get(node.func.id, _Helper(set(), node.func.id == "setattr"))
            yield from helper.changes
            if helper.arguments:
                yield from (a.id for a in node.args[:1] if isinstance(a, ast.Name))


def _root(node: ast.expr) -> str:
    """The a of ``a.b[0].c``."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
