"""Running only what a class needs: a statement runs when a name that it binds is first looked up.

Python looks for a global name in the module, and then in its builtins. Here a student's module
starts empty, and its builtins are a `Scope`, which runs statements to find what it is asked for.
So a plot, a test or a long training never runs, and neither does ``import torch``.
"""

import __future__

import ast
import builtins
import math
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import chdir, suppress
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from autograd.tutor.probes import describe_error
from autograd.tutor.sources import DEFINITIONS, Source, Statement


class Project:
    """The modules of one submission, which are under `root`. `outside` has those of the class.

    It imports them itself, so that the student's nn.py or autograd/ is not mistaken for ours.
    """

    def __init__(self, root: Path, sources: Sequence[Source], outside: Path) -> None:
        self.root, self.outside = root, outside
        self.sources = {source.path: source for source in sources}
        self.scopes: dict[Path, Scope] = {}
        self.failures: list[tuple[Source, str]] = []

    def scope(self, path: Path) -> "Scope":
        if path not in self.scopes:
            source = self.sources.get(path) or Source(path, None if path.exists() else "")
            self.scopes[path] = Scope(self, source)
            self.scopes[path].start()
        return self.scopes[path]

    def module(self, stem: Path) -> ModuleType | None:
        """The package or the module at a path that has no ending."""
        file = stem.with_name(f"{stem.name}.py")
        if file.is_file() and not (stem / "__init__.py").is_file():
            return self.scope(file).module
        return self.scope(stem / "__init__.py").module if stem.is_dir() else None

    def home(self, name: str, importer: Path) -> Path | None:
        """The folder that holds a top-level module, or None to leave it to Python."""
        if name in sys.stdlib_module_names:
            return None

        def holds(folder: Path) -> bool:
            file = folder / f"{name}.py"
            return (file != importer and file.is_file()) or any((folder / name).glob("*.py"))

        own = [folder for folder in importer.parents if folder.is_relative_to(self.root)]
        # A classmate's file that happens to be called numpy.py must not stand in for NumPy.
        if name == "nn" or not find_spec(name):
            own += [f for path in self.sources for f in path.parents if f.is_relative_to(self.root)]
            own.append(self.outside)
        return next(filter(holds, own), None)


class Scope(dict[str, Any]):
    """The builtins of one module. `waiting` has, for each name, the statements yet to run."""

    def __init__(self, project: Project, source: Source) -> None:
        super().__init__(__import__=self._import, __build_class__=builtins.__build_class__)
        self.project, self.source = project, source
        is_own = source.path.is_relative_to(project.root) and source.path.exists()
        self.folder = source.path.parent if is_own else Path()  # where its statements run
        self.module = ModuleType(str(source.path))
        self.names = vars(self.module)
        self.names.update(__builtins__=self, __file__=str(source.path), __getattr__=self._attribute)
        self.waiting: dict[str, list[Statement]] = defaultdict(list)
        self.last_resort: dict[str, list[Statement]] = defaultdict(list)
        self.provisional: dict[str, Any] = {}  # what a statement yet to run will bind again
        self.errors: dict[str, BaseException] = {}
        self.asked: set[str] = set()  # by other modules, just now
        self.done: set[Statement] = set()
        self.position = math.inf  # the index of the statement that is running
        self.stars: list[ast.ImportFrom] = []
        imported: set[str] = set()
        for statement in source.statements:
            node = statement.node
            if isinstance(node, ast.ImportFrom) and "*" in statement.binds:
                self.stars.insert(0, node)
            imported |= statement.binds if isinstance(node, ast.Import) else set()
            for name in statement.binds | statement.changes - imported:  # plt.plot() is no change
                self.waiting[name].append(statement)

    def start(self) -> None:
        """A dataclass looks for ClassVar in the module, and not in its builtins."""
        for statement in self.source.statements:
            if statement.binds & {"ClassVar", "InitVar", "KW_ONLY", "typing", "dataclasses"}:
                self._run(statement)

    def load(self, name: str, definition: Statement) -> Any:
        """What `definition` binds to the name, with all that is added before it is bound again."""
        own = self.waiting[name]
        end = next((s for s in own if s.index > definition.index and name in s.binds), None)
        del own[own.index(end) if end else len(own) :]
        # A demonstration may go on to use the names that the class took from math: e = a * b.
        last = own[-1].index if own else definition.index
        for other, statements in self.waiting.items():
            for place, s in enumerate(statements):
                if s.index > last and other in s.binds and not isinstance(s.node, DEFINITIONS):
                    self.last_resort[other], statements[place:] = statements[place:], []
                    break
        self._catch_up(name)
        if name in self.errors:
            raise self.errors[name]
        if name not in self.names:
            raise NameError(f"importing the file does not define {name}")
        return self.names[name]

    def want(self, *names: str) -> None:
        """Bring into the module those of the names that can be had."""
        for name in names:
            with suppress(Exception):
                self[name]

    def __missing__(self, name: str) -> Any:
        for value in self._meanings(name):
            if not self.waiting[name] and not self.last_resort[name]:
                self[name] = value
            return value
        raise self.errors.get(name) or KeyError(name)

    def _meanings(self, name: str) -> Iterator[Any]:
        def bound() -> list[Any]:
            return [names[name] for names in (self.names, self.provisional) if name in names]

        self._catch_up(name)
        yield from bound()
        for node in self.stars if not name.startswith("_") else ():
            with suppress(Exception):
                module = self._import(node.module or "", fromlist=["*"], level=node.level)
                if name in getattr(module, "__all__", [name]):
                    yield getattr(module, name)
        if hasattr(builtins, name):
            yield getattr(builtins, name)
        # The cells of a notebook need not have been run from the top down.
        for statement in (*self.waiting[name], *self.last_resort[name]):
            self._run(statement)
        yield from bound()
        if name == "display":  # a builtin in a notebook
            yield lambda *objects, **options: None

    def _catch_up(self, name: str) -> None:
        for statement in [s for s in self.waiting[name] if s.index < self.position]:
            self._run(statement)

    def _run(self, statement: Statement) -> None:
        if statement in self.done:
            return
        self.done.add(statement)
        position, self.position, tracer = self.position, statement.index, sys.gettrace()
        sys.modules[self.module.__name__] = self.module  # a dataclass looks for it there
        sys.settrace(None)  # these lines are not those of the operation that is being watched
        try:
            for name in statement.binds:
                self._catch_up(name)
            # Annotations stay text: `other: Value` works in a notebook, from the second run on.
            tree, flags = ast.Module([statement.node], []), __future__.annotations.compiler_flag
            with chdir(self.folder):
                exec(compile(tree, str(self.source.path), "exec", flags, True), self.names)
            for name in statement.binds:
                self.errors.pop(name, None)
        except (Exception, SystemExit) as error:
            self.errors.update(dict.fromkeys(statement.binds, error))
            cause = describe_error(error, placed=False)
            self.project.failures.append((self.source, f"{statement.place}, which {cause}"))
        finally:
            self.position = position
            if position == math.inf:
                sys.modules.pop(self.module.__name__, None)
            sys.settrace(tracer)
        for name in statement.binds | statement.changes:
            self.waiting[name] = [s for s in self.waiting[name] if s not in self.done]
            if name in self.names and self.waiting[name]:
                self.provisional[name] = self.names.pop(name)
            elif name in self.provisional and not self.waiting[name]:
                self.names.setdefault(name, self.provisional.pop(name))

    def _attribute(self, name: str) -> Any:
        """A name that another module asks for: one of this module's, or else a submodule."""
        if not name.startswith("__") and name not in self.asked:
            self.asked.add(name)  # two modules may each import * from the other
            try:
                with suppress(KeyError):
                    if name in self.waiting or not hasattr(builtins, name):
                        return self[name]
            finally:
                self.asked.remove(name)
        path = self.source.path
        if path.stem == "__init__" and (module := self.project.module(path.parent / name)):
            return module
        raise AttributeError(f"{path.name} has no {name}")

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        path, parts = self.source.path, name.split(".")
        home = path.parents[level - 1] if level else self.project.home(parts[0], path)
        if home is None:
            return builtins.__import__(name, fromlist=fromlist)
        if not (module := self.project.module(home.joinpath(*parts))):
            raise ModuleNotFoundError(f"No module named {'.' * level + name!r}")
        for problem in vars(module)["__builtins__"].source.problems:
            raise ImportError(f"{parts[-1]}.py: {problem.cause}")
        return module if fromlist else self.project.module(home / parts[0]) or module
