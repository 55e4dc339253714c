"""Where in a program each leaf gets its number, so that the page can write another one there."""

import ast
from collections import Counter, deque
from itertools import islice
from typing import Any, NamedTuple

from autograd import Value
from autograd.tutor.cells import as_python
from autograd.viz.digraph import Digraph
from autograd.viz.explanation import Explanation
from autograd.viz.scene import Scene
from autograd.viz.stepping import Stepper
from playground.bridge import pasted, program
from playground.bridge.clean import left_as_found

MOST_VISITS = 1000  # objects, in one search of the program's variables
LONGEST_LABEL = 12
PICTURED = Value | Stepper | Digraph | Explanation


class Place(NamedTuple):
    """The text from `start` to `end` gives way to `before`, a new number, and `after`."""

    start: int
    end: int
    before: str = ""
    after: str = ""


class Watched(ast.NodeTransformer):
    """A program, run with notes taken.

    Each float in its text becomes an object of its own, which a leaf holds however it got there.
    """

    def __init__(self, code: str, seed: int) -> None:
        self.code, self.python = code, as_python(code)
        self.floats: list[float] = []
        self.float_nodes: list[ast.expr] = []
        self.arguments: list[ast.expr] = []  # of each Value(...) in the text that calls nothing
        self.made: dict[int, Any] = {}  # by each of those that ran once: its Value and number
        self.statements: list[ast.stmt] = []
        self.paths: list[dict[Value, str]] = []  # to the Values in reach before each of those
        self.root: Value | None = None  # of the last backward() in the text
        self.root_statement = 0
        self.reads: Counter[str] = Counter()  # how often the text reads each name
        tree = ast.parse(self.python, program.FILE)
        body, tree.body = tree.body, []
        for statement in body:
            # Nothing may stand before a docstring, or before an import from __future__.
            if tree.body and not isinstance(statement, ast.ImportFrom):
                self.statements.append(statement)
                tree.body.append(ast.parse("__look__(globals())").body[0])
            tree.body.append(self.visit(statement))
        hooks = {"__floats__": self.floats, "__made__": self._note, "__look__": self._look}
        with left_as_found():
            pasted.stand_in()
            has_drawn = pasted.seed_all(seed)
            self.names = names = program.run(tree, self.python, __root__=self._note_root, **hooks)
            self.is_random, self.shown = has_drawn(), names["__shown__"]
            self.text = "" if isinstance(self.shown, PICTURED | None) else repr(self.shown)
        self._look(names)
        match body[-1:]:
            case [ast.Assign([ast.Name(name)])] if self.root is None:
                self.shown = names[name] if isinstance(names.get(name), Value) else None

    def visit_Name(self, node: ast.Name) -> ast.expr:
        self.reads[node.id] += isinstance(node.ctx, ast.Load)
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return self._own(node, node.value) if type(node.value) is float else node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        match node:
            case ast.UnaryOp(ast.USub(), ast.Constant(float(number))):
                return self._own(node, -number)
        return self.generic_visit(node)

    def visit_MatchValue(self, node: ast.AST) -> ast.AST:
        return node  # a pattern takes only real literals

    visit_MatchMapping = visit_MatchValue

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        match node:
            case ast.Call(ast.Name("Value") | ast.Attribute(attr="Value"), [first, *_]) if not any(
                isinstance(part, ast.Call) for part in ast.walk(first)
            ):  # without its random(), say, every later weight would get another number
                site = ast.Constant(len(self.arguments))
                self.arguments.append(first)
                noted = ast.Call(ast.Name("__made__", ast.Load()), [site, node], [])
                return ast.copy_location(noted, node)
            case ast.Call(ast.Attribute(root, "backward") as method):
                noted = ast.Call(ast.Name("__root__", ast.Load()), [root], [])
                method.value = ast.copy_location(noted, root)
        return node

    def _own(self, node: ast.expr, number: float) -> ast.expr:
        index = ast.Constant(len(self.floats))
        self.floats.append(number)
        self.float_nodes.append(node)
        lookup = ast.Subscript(ast.Name("__floats__", ast.Load()), index, ast.Load())
        return ast.copy_location(lookup, node)

    def _note(self, site: int, value: Any) -> Any:
        once = site not in self.made and isinstance(value, Value)
        self.made[site] = (value, value.data) if once else None
        return value

    def _note_root(self, root: Any) -> Any:
        if isinstance(root, Value):
            self.root, self.root_statement = root, len(self.paths) - 1
        return root

    def _look(self, names: dict[str, Any]) -> None:
        self.paths.append(_paths(names))

    def label(self, root: Value) -> None:
        """Give each Value that has no label the first name that the program had for it."""
        for paths in self.paths:
            for value, path in paths.items():
                if not value.label and "." not in path and len(path) <= LONGEST_LABEL:
                    value.label = path
        # A picture would call it f, even if it is grad(f)(x).
        if "f" in self.names and not root.label:
            root.label = "result"

    def places(self, scene: Scene, leaves: list[Value]) -> dict[Value, Place]:
        """For each leaf, a place that sets no other number.

        That is the argument of its Value(...), its own literal, or else a new line.
        """
        literals = {id(number): node for number, node in zip(self.floats, self.float_nodes)}
        holders = Counter(id(scene.values[node]) for node in scene.nodes if not scene.edges(node))
        holders.update(id(x) for name, x in self.names.items() if self.reads[name] > 1)
        arguments = {
            (made[0], id(made[1])): self.arguments[site] for site, made in self.made.items() if made
        }
        first_use = self._first_uses(scene)
        places = {}
        for leaf in leaves:
            number, use = id(scene.values[leaf]), first_use[leaf]
            if argument := arguments.get((leaf, number)):
                places[leaf] = self._span(argument)
            elif number in literals and holders[number] == 1:
                places[leaf] = self._span(literals[number])
            elif use >= 0 and leaf in self.paths[use]:
                start, row = self._span(self.statements[use]).start, self.statements[use].lineno - 1
                prompt = self.code.split("\n")[row].removesuffix(self.python.split("\n")[row])
                places[leaf] = Place(
                    start, start, f"{self.paths[use][leaf]}.data = ", f"\n{prompt}"
                )
        return places

    def _first_uses(self, scene: Scene) -> dict[Value, int]:
        """For each node, the first statement known to have computed something from it."""
        made_by = {v: n - 1 for n, paths in reversed([*enumerate(self.paths)]) for v in paths}
        latest = self.root_statement if scene.root is self.root else len(self.paths) - 2
        uses = dict.fromkeys(scene.nodes, latest)
        for node in reversed(scene.nodes):
            for edge in scene.edges(node):
                uses[edge.operand] = min(
                    uses[edge.operand], uses[node], made_by.get(node, uses[node])
                )
        return uses

    def _span(self, node: Any) -> Place:
        lines, as_run = self.code.split("\n"), self.python.split("\n")

        def offset(line: int, column: int) -> int:
            """Python counts in UTF-8 from behind any prompt, and JavaScript in UTF-16."""
            rest = as_run[line - 1].encode()[column:].decode()
            return len("\n".join(lines[:line]).removesuffix(rest).encode("utf-16-le")) // 2

        return Place(
            offset(node.lineno, node.col_offset), offset(node.end_lineno, node.end_col_offset)
        )


def _paths(names: dict[str, Any]) -> dict[Value, str]:
    """The shortest expression for each Value that the program's variables lead to."""
    waiting = deque(item for item in names.items() if not item[0].startswith("__"))
    paths: dict[Value, str] = {}
    for _ in range(MOST_VISITS):
        if not waiting:
            break
        path, thing = waiting.popleft()
        inside: Any = ()
        if isinstance(thing, Value):
            paths.setdefault(thing, path)
        elif isinstance(thing, list | tuple):
            inside = ((f"{path}[{index}]", item) for index, item in enumerate(thing))
        elif isinstance(thing, dict):
            inside = ((f"{path}[{k!r}]", v) for k, v in thing.items() if type(k) in (str, int))
        elif type(thing).__module__.partition(".")[0] in ("nn", "__main__"):
            inside = ((f"{path}.{k}", v) for k, v in getattr(thing, "__dict__", {}).items())
        waiting += (
            item
            for item in islice(inside, max(MOST_VISITS - len(waiting), 0))
            if not isinstance(item[1], float | int | str)
        )
    return paths
