"""What students hand in: which files in a folder count, and which of them are code."""

import ast
import os
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path

from autograd.tutor.sources import Source, Statement, is_source
from autograd.tutor.submission import Submission, Unmarkable

MOST_UNPACKED = 500 * 2**20  # bytes, of one zip file
_CLUTTER = {"__pycache__", "__MACOSX", "Thumbs.db", "desktop.ini"}
_INSTALLED = {"env", "venv", "site-packages", "dist-packages", "node_modules"}
_TABLES = (".csv", ".tsv", ".json", ".xlsx", ".ods")  # the teacher's marks, or data for everyone


def list_folder(folder: Path) -> tuple[list[Path], list[Path]]:
    """The submissions, readable or not; and the tables, which are taken to be nobody's."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder. Name the one that holds the students' files.")
    entries = sorted(folder.iterdir(), key=lambda path: (path.name.casefold(), path))
    entries = [p for p in entries if not _is_clutter(p) and p.name != "__init__.py"]
    tables = [
        p for p in entries if p.suffix.lower() in _TABLES and p.is_file() and not is_source(p)
    ]
    if not any(p.is_dir() or is_source(p) or p.suffix.lower() == ".zip" for p in entries):
        raise ValueError(f"{folder} holds no .py file, notebook, zip file or subfolder.")
    return [path for path in entries if path not in tables], tables


def _is_clutter(path: Path) -> bool:
    if path.name.startswith(".") or path.name in _CLUTTER:
        return True
    # Some make their environment in the very folder that holds their work.
    is_environment = any(os.path.exists(path / sign) for sign in ("pyvenv.cfg", "conda-meta"))
    return is_environment and not any(map(is_source, path.iterdir()))


def open_submission(path: Path, usual: str, scratch: Path) -> Submission:
    """Raises Unmarkable. Its code will work in `scratch`, where what it writes is thrown away."""
    if path.suffix.lower() == ".zip" and path.is_file():
        path = _unpack(path, scratch / "unpacked")
    files = _files(path) if path.is_dir() else [path]
    sources = [Source(file) for file in files if is_source(file)]
    sources = sources or [
        s for f in files if f.suffix in ("", ".txt") if _has_class(s := Source(f))
    ]
    if not sources and path.is_dir():
        zips = [file for file in files if file.suffix.lower() == ".zip"]
        if len(zips) == 1 and not path.is_relative_to(scratch):
            return open_submission(zips[0], usual, scratch)
        held = ", ".join(file.name for file in files[:5]) or "nothing"
        raise Unmarkable("no class", f"there is no .py file or notebook, but only {held}")
    if not sources:
        raise Unmarkable("unreadable", "it is not a .py file, a notebook, a zip file or a folder")
    top = path if path.is_dir() else path.parent

    def prepare(source: Source, statement: Statement) -> None:
        """Copy the files that a statement names to where it will look for them."""
        if not source.path.is_relative_to(top):
            return
        here = scratch / "work" / source.path.parent.relative_to(top)
        here.mkdir(parents=True, exist_ok=True)
        os.chdir(here)
        for node in ast.walk(statement.node):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                for base in dict.fromkeys([source.path.parent, top]):
                    with suppress(OSError, ValueError):
                        _copy((base / node.value).resolve(), (here / node.value).resolve())

    def _copy(original: Path, copy: Path) -> None:
        inside = top.resolve() in original.parents and scratch.resolve() in copy.parents
        if inside and original.exists() and not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if original.is_dir() else shutil.copyfile)(original, copy)

    return Submission(path, sources, usual, prepare)


def _has_class(source: Source) -> bool:
    return source.mentions(r"(?m)^class \w+.*:")


def _files(folder: Path) -> list[Path]:
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise Unmarkable("unreadable", f"{folder.name}/ cannot be read: {error.strerror}") from None
    found = []
    for path in (path for path in paths if not _is_clutter(path)):
        if not path.is_dir():
            found.append(path)
        elif not path.is_symlink() and path.name not in _INSTALLED:
            found += _files(path)
    return found


def _unpack(path: Path, folder: Path) -> Path:
    try:
        with zipfile.ZipFile(path) as archive:
            wanted = [
                f for f in archive.infolist() if not _INSTALLED & {*f.filename.split("/")[1:]}
            ]
            if sum(file.file_size for file in wanted) > MOST_UNPACKED:
                raise Unmarkable("unreadable", f"it unpacks to more than {MOST_UNPACKED >> 20} MiB")
            folder.mkdir()
            archive.extractall(folder, wanted)
    except (zipfile.BadZipFile, OSError, RuntimeError) as error:
        raise Unmarkable("unreadable", f"it cannot be unzipped: {error}") from None
    return folder
