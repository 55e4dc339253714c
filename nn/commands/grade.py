"""Mark a class's engines. It runs their code, and is no sandbox."""

from __future__ import annotations

import argparse
import csv
import io
import json
import re
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from autograd.tutor.submission import Mark

    Marks = list[tuple[str, Mark]]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, help="a folder or zip file: a platform's download, or an entry each"
    )
    parser.add_argument(
        "--out",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="write the marks to a .csv or .json file; may be given twice",
    )
    parser.add_argument(
        "--ops",
        default="",
        metavar="NAMES",
        help='what each engine must have, such as "+,*,**,relu" (default: what it has)',
    )
    parser.add_argument(
        "--exercises", type=Path, metavar="FILE", help="a script that defines each tutor.Exercise"
    )
    parser.add_argument(
        "--class",
        dest="class_name",
        default="Value",
        metavar="NAME",
        help="the class to prefer, where there are several (default: Value)",
    )
    parser.add_argument(
        "--timeout", type=float, default=10, metavar="SECONDS", help="for each (default: 10)"
    )


def run(options: argparse.Namespace) -> int:
    from tqdm import tqdm

    from autograd.tutor.exports import list_class
    from autograd.tutor.grading import Task, grade
    from nn.storage import write_atomically

    writers = {".csv": _as_csv, ".json": _as_json}
    for path in options.out:
        if path.suffix.lower() not in writers:
            raise ValueError(f"--out writes a .csv or a .json file, and {path} is neither.")
        path.parent.mkdir(parents=True, exist_ok=True)
    ops = options.ops.replace(",", " ").split()
    exercises = options.exercises and options.exercises.resolve()
    task = Task(options.class_name, ops, exercises, options.timeout)
    done: dict[int, Mark] = {}
    with TemporaryDirectory() as scratch:
        works, tables = list_class(options.folder, Path(scratch))
        works = [work for work in works if work.parts[0][0].resolve() != exercises]
        with suppress(KeyboardInterrupt), closing(grade(works, task)) as results:
            done.update(tqdm(results, "Marking", len(works), leave=False, disable=None))
    marks = [(works[index].name, done[index]) for index in sorted(done)]
    print(_table(marks))
    outputs = {path.resolve() for path in options.out}
    if names := [_printable(path.name) for path in tables if path.resolve() not in outputs]:
        print(f"Not marked, since they are tables: {', '.join(names)}")
    if not ops and len({(*m.report.operations,) for _, m in marks} - {()}) > 1:
        print("Each was marked on the operations it has, which differ. --ops sets one standard.")
    if stopped := len(marks) < len(works):
        print(f"Stopped after {len(marks)} of {len(works)}.")
    for path in options.out:  # a part of the marks must not replace the whole, nor pass for it
        path = path.with_stem(path.stem + "-unfinished" * stopped)
        write_atomically(path.resolve(), writers[path.suffix.lower()](marks))
        print(f"Wrote {path}")
    return 130 if stopped else 0


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _table(marks: Marks) -> str:
    rows = [("name", "score", "status", "mistakes")]
    for name, mark in marks:
        said = [", ".join(_mistakes(mark)), mark.detail, *mark.report.notes * bool(mark.report)]
        said += [f.message for f in mark.report.findings if f.mistake == "missing_interface"]
        remarks = _printable("; ".join(filter(None, said)))
        rows.append((_printable(name), f"{mark.report.score:.0%}", mark.status, remarks))
    width = max(len(row[0]) for row in rows)
    lines = [f"{a:{width}}  {b:>5}  {c:12}  {d}".rstrip() for a, b, c, d in rows]
    passed = sum(mark.status == "passed" for _, mark in marks)
    lines += ["", f"{passed} of {len(marks)} passed."]
    if borrowers := [_printable(name) for name, mark in marks if mark.borrowed]:
        lines.append(f"These use an engine from outside the submission: {', '.join(borrowers)}")
    details = " ".join(mark.detail for _, mark in marks)
    if lacking := sorted({*re.findall(r"No module named '(\w+)'", details)}):
        lines.append(f"Some need modules that are not installed here: {', '.join(lacking)}")
    return "\n".join(lines)


def _mistakes(mark: Mark) -> list[str]:
    return [*dict.fromkeys(finding.mistake for finding in mark.report.findings)]


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return "'" * cell.lstrip().startswith(("=", "+", "-", "@")) + _printable(cell)


def _as_csv(marks: Marks) -> str:
    file = io.StringIO()
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(["name", "score", "status", "mistakes", "feedback"])
    for name, mark in marks:
        findings = [f"{finding.message} {finding.hint}" for finding in mark.report.findings]
        feedback = filter(None, [mark.detail, *findings, *mark.report.notes])
        texts = [mark.status, " ".join(_mistakes(mark)), " | ".join(feedback)]
        writer.writerow([_as_text(name), mark.report.score, *map(_as_text, texts)])
    return "\ufeff" + file.getvalue()  # Excel needs the signature


def _as_json(marks: Marks) -> str:
    rows = []
    for name, mark in marks:
        report = json.loads(mark.report.to_json()) if mark.status in ("passed", "failed") else None
        summary = {"name": name, "score": mark.report.score, "mistakes": _mistakes(mark)}
        rows.append(summary | mark._asdict() | {"report": report})
    return json.dumps(rows, indent=2) + "\n"
