"""Who handed in what: a folder of files, or the download of Canvas, Gradescope or Moodle."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import yaml

from autograd.tutor.handed_in import entries_of, files_of, is_zip, unpack
from autograd.tutor.sources import is_source

MOST_UNPACKED = 20_000  # MiB, of a whole class
_ROSTER = "submission_metadata.yml"  # Gradescope's
_TABLES = (".csv", ".tsv", ".json", ".xlsx", ".ods")  # the teacher's marks, or data for everyone
_PLATFORMS = (
    r"(?P<who>.+?)_assign(submission|feedback)_[a-z]+_?(?P<file>.*)",  # Moodle
    r"(?P<who>submission_\d+)(?P<file>)",  # Gradescope
    # Canvas: name_LATE_user_upload_engine.py, with anon_xxxxx for a student who is not named
    r"(?P<who>(LATE_)?anon_\w{5}|[^.]+?_\d+)_(\d+_|(?=(text|link)\.html))(?P<file>.+)",
)


class Work(NamedTuple):
    """One student's files and folders, each with the name that the student gave it."""

    name: str
    parts: list[tuple[Path, str]]


def list_class(path: Path, scratch: Path) -> tuple[list[Work], list[Path]]:
    """Each student's work, readable or not; and the tables, which are taken to be nobody's."""
    if not path.is_dir() and not is_zip(path):
        raise ValueError(f"{path} is not a folder or a zip file. Name one with the students' work.")
    top = unpack(path, scratch / path.name, MOST_UNPACKED) if is_zip(path) else path.absolute()
    inner = _innermost(top, scratch)
    engines = _with_engines(inner) if inner != top else []
    # Otherwise the one folder or zip file that is there is one student's.
    is_class = any(map(_owner, engines)) or (inner.is_relative_to(scratch) and len(engines) > 1)
    folder = inner if is_class else top
    entries = _entries(folder)
    if not any(p.is_dir() or is_source(p) or is_zip(p) for p in entries):
        raise ValueError(f"{path} holds no .py file, notebook, zip file or subfolder.")
    roster = _roster(folder / _ROSTER)
    works = [Work(n, parts) for who, parts in _grouped(entries) for n in roster.get(who) or [who]]
    return works, [entry for entry in entries_of(folder) if _is_table(entry)]


def may_be_a_class(folder: Path, students: int, scratch: Path) -> bool:
    """Does what was taken for one of so many students' work look like that of several?"""
    engines = _with_engines(_innermost(folder, scratch))
    return len(engines) > students or len({m["who"] for m in map(_owner, engines) if m}) > 1


def _grouped(entries: list[Path]) -> list[tuple[str, list[tuple[Path, str]]]]:
    owned = {entry: match for entry in entries if (match := _owner(entry))}
    if 2 * len(owned) < len(entries):  # no download, though a name or two may look so by chance
        if len({match["who"] for match in owned.values()}) < len(owned):
            raise ValueError(
                f"Some files are named as a platform names them, such as {min(owned).name}, but "
                "most are not, so it is unclear whose they are. Give each student a folder."
            )
        owned = {}
    groups = defaultdict(list)
    for entry in entries:
        if match := owned.get(entry):
            # Canvas calls a second upload of util.py util-1.py, which could not be imported.
            groups[match["who"]].append((entry, re.sub(r"-\d+(?=\.py$)", "", match["file"])))
        else:
            groups[entry.name + "/" * entry.is_dir()].append((entry, entry.name * entry.is_file()))
    return [*groups.items()]


def _owner(entry: Path) -> re.Match[str] | None:
    return next(filter(None, (re.fullmatch(naming, entry.name) for naming in _PLATFORMS)), None)


def _is_table(entry: Path) -> bool:
    is_table = entry.suffix.lower() in _TABLES and entry.is_file()
    return is_table and not is_source(entry) and not _owner(entry)


def _entries(folder: Path) -> list[Path]:
    entries = [entry for entry in entries_of(folder) if not _is_table(entry)]
    return [entry for entry in entries if entry.name not in ("__init__.py", _ROSTER)]


def _innermost(folder: Path, scratch: Path) -> Path:
    """Go into a folder or a zip file as long as it is all that there is."""
    match _entries(folder):
        case [only] if not _owner(only) and only.is_dir():
            return _innermost(only, scratch)
        case [only] if not _owner(only) and is_zip(only) and not folder.is_relative_to(scratch):
            return _innermost(unpack(only, scratch / only.name, MOST_UNPACKED), scratch)
    return folder


def _with_engines(folder: Path) -> list[Path]:
    def has_engine(file: Path) -> bool:
        return is_zip(file) or (is_source(file) and b"def __mul__" in file.read_bytes())

    return [entry for entry in _entries(folder) if any(map(has_engine, files_of(entry)))]


def _roster(file: Path) -> dict[str, list[str]]:
    """The students behind each of Gradescope's folders. A team has several."""
    try:
        folders = yaml.load(file.read_bytes(), yaml.BaseLoader) if file.exists() else {}
        return {
            folder: [f"{s[':name']} ({s.get(':sid') or folder})" for s in entry[":submitters"]]
            for folder, entry in folders.items()
        }
    except (yaml.YAMLError, LookupError, TypeError, AttributeError):
        raise ValueError(f"{_ROSTER} is damaged. Export again, or mark without it.") from None
