"""Mark a folder of students' engines. It runs their code, and is no sandbox."""

from __future__ import annotations

import argparse
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from autograd.tutor.grading import Mark


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, help="a notebook, .py file, zip file or subfolder for each student"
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
        "--class",
        dest="class_name",
        default="Value",
        metavar="NAME",
        help="the class to prefer, where there are several (default: Value)",
    )
    parser.add_argument(
        "--timeout", type=float, default=10, metavar="SECONDS", help="for each (default: 10)"
    )


def run(options: argparse.Namespace) -> None:
    from autograd.tutor.grading import grade
    from autograd.tutor.handed_in import list_folder
    from nn.storage import write_atomically

    writers = {".csv": _as_csv, ".json": _as_json}
    for path in options.out:
        if path.suffix.lower() not in writers:
            raise ValueError(f"--out writes a .csv or a .json file, and {path} is neither.")
        path.parent.mkdir(parents=True, exist_ok=True)
    submissions, others = list_folder(options.folder)
    ops = options.ops.replace(",", " ").split()
    marks = grade(submissions, options.class_name, ops, options.timeout)
    print(_table(marks))
    outputs = {path.resolve() for path in options.out}
    if names := [_printable(path.name) for path in others if path.resolve() not in outputs]:
        print(f"Not marked, since they are tables: {', '.join(names)}")
    if not ops and len({tuple(mark.report["operations"]) for mark in marks if mark.report}) > 1:
        print(
            "Each was marked on the operations it has, and these differ. --ops sets one standard."
        )
    for path in options.out:
        write_atomically(path.resolve(), writers[path.suffix.lower()](marks))
        print(f"Wrote {path}")


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _table(marks: Sequence[Mark]) -> str:
    rows = [("name", "score", "status", "mistakes")]
    for mark in marks:
        mistakes = ", ".join(dict.fromkeys(mark.mistakes))
        said = _remarks(mark) if mark.status == "passed" else [mark.detail]
        if mark.mistakes == ["missing_interface"] and mark.report:
            said.append(mark.report["findings"][0]["message"])
        remarks = "; ".join(filter(None, [mistakes, " ".join(said).strip()]))
        rows.append((_printable(mark.name), f"{mark.score:.0%}", mark.status, _printable(remarks)))
    width = max(len(row[0]) for row in rows)
    lines = [f"{a:{width}}  {b:>5}  {c:12}  {d}".rstrip() for a, b, c, d in rows]
    passed = sum(mark.status == "passed" for mark in marks)
    lines += ["", f"{passed} of {len(marks)} passed."]
    if borrowers := [_printable(mark.name) for mark in marks if mark.borrowed]:
        lines.append(f"These use an engine from outside the submission: {', '.join(borrowers)}")
    details = " ".join(mark.detail for mark in marks)
    if lacking := sorted({*re.findall(r"No module named '(\w+)'", details)}):
        lines.append(f"Some need modules that are not installed here: {', '.join(lacking)}")
    return "\n".join(lines)


def _remarks(mark: Mark) -> list[str]:
    notes = mark.report["notes"] if mark.report else []
    return [mark.detail, *(note for note in notes if note not in mark.detail)]


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return "'" * cell.lstrip().startswith(("=", "+", "-", "@")) + _printable(cell)


def _as_csv(marks: Sequence[Mark]) -> str:
    import csv

    file = io.StringIO()
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(["name", "score", "status", "mistakes", "feedback"])
    for mark in marks:
        findings = mark.report["findings"] if mark.report else []
        detail, *notes = _remarks(mark)
        feedback = [detail, *(f"{f['message']} {f['hint']}" for f in findings), *notes]
        texts = [mark.status, " ".join(mark.mistakes), " | ".join(filter(None, feedback))]
        writer.writerow([_as_text(mark.name), mark.score, *map(_as_text, texts)])
    return "\ufeff" + file.getvalue()  # Excel needs the signature


def _as_json(marks: Sequence[Mark]) -> str:
    import json

    return json.dumps([vars(mark) | {"mistakes": mark.mistakes} for mark in marks], indent=2) + "\n"
