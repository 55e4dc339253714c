"""Marking one submission: which class is the engine, whose work it is, and its report."""

import ast
import inspect
import io
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from autograd.tutor.examination import Examination, report_lack
from autograd.tutor.findings import EngineReport
from autograd.tutor.loading import Project
from autograd.tutor.members import LIKE_BACKWARD, NoEngine, find_members, has
from autograd.tutor.operations import OPERATIONS, Operation, Request
from autograd.tutor.probes import Engine, Members, describe_error
from autograd.tutor.sources import Problem, Source, Statement, Unmarkable, top_level

_ARITHMETIC = re.compile(r"_*(add|mul)_*")


def check_source(text: str, ops: Iterable[str | Operation] | str | None = None) -> EngineReport:
    """`check_engine` for the text of a script. It runs in this process, and only as far as needed.

    Raises ValueError if no class can be had from it.

    >>> check_source("class Value:\\n    def __init__(self, x) pass")
    Traceback (most recent call last):
    autograd.tutor.sources.Unmarkable: line 2: expected ':'
    """
    path = Path(os.devnull, "pasted", "engine.py")  # nothing stands beside it
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        mark = Submission(path.parent, [Source(path, text)], path, Request.of(ops)).mark()
    return replace(mark.report, notes=[*filter(None, [mark.detail]), *mark.report.notes])


class Mark(NamedTuple):
    """`detail` says what was marked, or why nothing was."""

    status: str
    detail: str
    report: EngineReport = EngineReport(0.0, [], [], [])
    borrowed: bool = False  # the engine uses code from outside the submission


@dataclass(eq=False)
class Candidate:
    """One statement that binds a class, and what came of running it."""

    source: Source
    statement: Statement
    name: str
    size: int  # the count of its methods, or -1 if the class is only imported
    project: Project | None = None
    members: Members | None = None
    failure: BaseException | None = None


@dataclass
class Submission:
    """The `sources` under `root`, a copy of `original`. A class called `usual` is preferred."""

    root: Path
    sources: Sequence[Source]
    original: Path
    request: Request
    usual: str = "Value"

    def mark(self) -> Mark:
        """Raises Unmarkable."""
        classes = [drafts for source in self.sources for drafts in self._drafts(source)]
        engines = self._choose(classes) or self._choose([*self._imports()])
        # Lines that are no Python do no harm, unless the engine or its imports were among them.
        problems = [
            (source, problem)
            for source in self.sources
            for problem in source.problems
            if re.search(r"(?m)^\s*(class|def|import|from)\s", problem.text)
            or not source.statements
        ]
        for source, problem in problems:
            if not engines or _supersedes(source, problem, engines[0]):
                raise Unmarkable(problem.status, self._about(source, problem.cause))
        if not engines:
            is_empty = not any(source.mentions(r"\S") for source in self.sources)
            cause = "it holds no code" if is_empty else "no class here has +, * or a backward pass"
            raise Unmarkable("no class", cause)
        chosen, *others = engines
        report = self._report(chosen)
        borrowed = self._borrowing(chosen)
        drafts = next((drafts for drafts in classes if chosen in drafts), [chosen])
        # An exercise's starter code may follow the whole engine, and a library lie beside it.
        others += [d for d in drafts[::-1] if d.size > chosen.size and self._load(d).members][:1]
        remarks = [*borrowed, *self._choice(chosen, drafts, others[:3])]
        remarks += [f"Left out {self._about(s, problem.cause)}" for s, problem in problems[:3]]
        if chosen.project and chosen.project.failures and not report:
            remarks.append(f"It needs {self._about(*chosen.project.failures[0])}")
        detail = " ".join(f"{remark}." for remark in remarks)
        return Mark("passed" if report else "failed", detail, report, bool(borrowed))

    def _report(self, candidate: Candidate) -> EngineReport:
        if candidate.members:
            return Examination(candidate.members, self.request).report()
        if isinstance(failure := candidate.failure, NoEngine):
            return report_lack(failure)
        assert failure
        raise Unmarkable("crashed", f"{self._title(candidate)} {describe_error(failure)}")

    def _choice(
        self, chosen: Candidate, drafts: list[Candidate], rest: list[Candidate]
    ) -> Iterator[str]:
        """What was marked, unless that goes without saying."""
        rivals = [f"{self._title(c)}, which would score {self._report(c).score:.0%}" for c in rest]
        is_choice = len(self.sources) > 1 or len(drafts) > 1 or rivals
        if is_choice or chosen.name != self.usual or chosen.statement.cell:
            which = "the last" if chosen is drafts[-1] else "the last that runs"
            yield (
                f"Marked {self._title(chosen)}"
                + f", {which} of {len(drafts)} definitions" * (len(drafts) > 1)
                + f", and not {', nor '.join(rivals)}" * bool(rivals)
            )

    def _drafts(self, source: Source) -> list[list[Candidate]]:
        """For each class that looks like an engine, its definitions in their order."""
        drafts: dict[str, list[Candidate]] = {}
        sizes: dict[str, int] = {}
        for statement in source.statements:
            for node in top_level(statement.node):
                if isinstance(node, ast.ClassDef):
                    methods = [part.name for part in node.body if isinstance(part, ast.FunctionDef)]
                    bases = [ast.unparse(base).rpartition(".")[2] for base in node.bases]
                    size = len(methods) + sum(sizes.get(base, 0) for base in bases)
                    if (
                        {node.name, *bases} & {self.usual, *sizes}
                        or any(_ARITHMETIC.fullmatch(m) or LIKE_BACKWARD.search(m) for m in methods)
                        or source.mentions(rf"\b{node.name}(\.|, *.)__(add|mul)__")
                    ):
                        sizes[node.name] = size
                        candidate = Candidate(source, statement, node.name, size)
                        drafts.setdefault(node.name, []).append(candidate)
        return [*drafts.values()]

    def _imports(self) -> Iterator[list[Candidate]]:
        for source in self.sources:
            for statement in (s for s in source.statements if self.usual in s.binds):
                yield [Candidate(source, statement, self.usual, -1)]

    def _choose(self, classes: list[list[Candidate]]) -> list[Candidate]:
        """The engine that has the usual name, or else the one that has most; then its rivals."""
        tried = [self._latest(drafts) for drafts in classes if drafts[0].name == self.usual]
        if not any(candidate.members for candidate in tried):
            tried += [self._latest(drafts) for drafts in classes if drafts[0].name != self.usual]
        if working := [candidate for candidate in tried if candidate.members]:
            return sorted(working, key=_breadth, reverse=True) if len(working) > 1 else working
        meant = [c for c in tried if c.name == self.usual or c.source.has_engine]
        return sorted(meant, key=lambda c: (c.name != self.usual, -c.size))[:1]

    def _latest(self, drafts: list[Candidate]) -> Candidate:
        """The last definition, as Python would have it, unless that is a stub that cannot run."""
        last = self._load(drafts[-1])
        fuller = (self._load(draft) for draft in reversed(drafts) if draft.size > last.size)
        return last if last.members else next((draft for draft in fuller if draft.members), last)

    def _load(self, candidate: Candidate) -> Candidate:
        source, name = candidate.source, candidate.name
        candidate.project = project = Project(self.root, self.sources, self.original.parent)
        scope = project.scope(source.path)
        try:
            cls = scope.load(name, candidate.statement)
            exercises = {op.method for op in self.request.unlisted if op.reference}
            # Like an exercise, the backward pass may be a function: backward(root).
            scope.want(*exercises, *filter(LIKE_BACKWARD.search, source.functions))
            for other in self.sources:
                if other.extends(name):
                    project.scope(other.path).want(name)
                for exercise in exercises.intersection(other.functions):
                    scope.names.setdefault(exercise, project.scope(other.path)[exercise])
            candidate.members = find_members(cls)
        except (Exception, SystemExit) as error:
            candidate.failure = error
        return candidate

    def _borrowing(self, chosen: Candidate) -> list[str]:
        """Which of the engine's methods were written outside the submission, and where."""
        if not (members := chosen.members):
            return []
        leaf = members.make(2.5)

        def foreign(thing: Any) -> str:
            home = getattr(getattr(thing, "__objclass__", thing), "__module__", None) or "builtins"
            is_standard = home.partition(".")[0] in sys.stdlib_module_names
            if is_standard or Path(home).is_relative_to(self.root):
                return ""
            return Path(home).as_posix().removeprefix(f"{self.original.parent.as_posix()}/")

        if home := foreign(type(leaf)):
            return [f"{chosen.name} is imported from {home}"]
        for name in ["backward", *(op.method for op in OPERATIONS)]:
            if home := foreign(getattr(type(leaf), name, None)):
                return [f"{chosen.name} inherits methods from {home}, such as {name}"]
        held = [type(x) for _, x in inspect.getmembers_static(leaf) if has(type(x), "backward")]
        return [f"{chosen.name} wraps a class of {home}" for home in map(foreign, held) if home][:1]

    def _title(self, candidate: Candidate) -> str:
        place = candidate.statement.cell or candidate.statement.place
        return f"{candidate.name} ({self._about(candidate.source, place)})"

    def _about(self, source: Source, words: str) -> str:
        if len(self.sources) == 1 and source.path.name == self.original.name:
            return words
        return f"{Path(os.path.relpath(source.path, self.root)).as_posix()}, {words}"


def _breadth(candidate: Candidate) -> tuple[int, bool, int]:
    """How many operations give a result, right or wrong. Then a script wins, and near the top."""
    assert candidate.members
    engine, path = Engine(candidate.members), candidate.source.path
    written = sum(engine.forward(op.probes()[0]).is_node for op in OPERATIONS)
    return written, path.suffix == ".py", -len(path.parts)


def _supersedes(source: Source, problem: Problem, chosen: Candidate) -> bool:
    """Is the class that can be had only a draft of one that has a syntax error?"""
    if not chosen.members and chosen.size < 0:
        return True
    later = source is not chosen.source or problem.before > chosen.statement.index
    fuller = len(re.findall(r"(?m)^\s+def \w+\(self", problem.text)) >= chosen.size
    return later and fuller and bool(re.search(rf"(?m)^\s*class {chosen.name}\b", problem.text))
