"""One student's files: which of them count, and a copy of them in which their code can work."""

import os
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from autograd.tutor.sources import Source, Unmarkable, is_source

MOST_UNPACKED = 500  # MiB, of one zip file
MOST_DATA_FILES, LARGEST_DATA_FILE = 200, 10 * 2**20  # no engine needs a data set
_CLUTTER = {"__pycache__", "__MACOSX", "Thumbs.db", "desktop.ini"}
_INSTALLED = {"env", "venv", "site-packages", "dist-packages", "node_modules"}


def gather(parts: Iterable[tuple[Path, str]], root: Path) -> list[Source]:
    """Copy files and folders into `root` under these names, and read the code. Or Unmarkable."""
    root.mkdir()
    for path, name in parts:
        _copy(path, root / (path.name if name and (root / name).exists() else name))
    torn = []
    for _ in range(2):  # a zip file may hold another
        for file in [file for file in files_of(root) if is_zip(file)]:
            try:
                unpack(file.replace(root.with_name("packed")), file, MOST_UNPACKED)
            except Unmarkable as error:
                torn.append(Source(file, problem=str(error)))
    sources = [Source(file) for file in files_of(root) if is_source(file)]
    for source in sources:
        source.write_files(root)
    if not any(source.has_engine for source in sources):  # it may be in a file that a cell wrote
        others = [f for f in files_of(root) if f.suffix in ("", ".txt", ".py")]
        others = [f for f in others if f not in {source.path for source in sources}]
        sources += [source for source in map(Source, others) if source.has_engine]
    if not sources + torn:
        held = ", ".join(file.name for file in [*files_of(root)][:5]) or "nothing"
        raise Unmarkable("unreadable", f"there is no .py file or notebook, but only {held}")
    return sources + torn


def _copy(original: Path, copy: Path) -> None:
    files = sorted(files_of(original), key=lambda file: len(file.parts))
    code = {file for file in files if is_source(file) or is_zip(file) or file == original}
    data = [file for file in files if file not in code and file.stat().st_size < LARGEST_DATA_FILE]
    for file in [*code, *data[:MOST_DATA_FILES]]:
        target = copy / file.relative_to(original)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)


def entries_of(folder: Path) -> list[Path]:
    entries = sorted(folder.iterdir(), key=lambda path: (path.name.casefold(), path))
    return [entry for entry in entries if not _is_clutter(entry)]


def files_of(path: Path) -> Iterator[Path]:
    """The file, or all that a student wrote in the folder."""
    if path.is_file():
        yield path
    for entry in entries_of(path) if path.is_dir() else ():
        if entry.is_file() or not (entry.is_symlink() or entry.name in _INSTALLED):
            yield from files_of(entry)


def _is_clutter(path: Path) -> bool:
    if path.name.startswith(".") or path.name in _CLUTTER:
        return True
    # Some make their environment in the very folder that holds their work.
    is_environment = any(os.path.exists(path / sign) for sign in ("pyvenv.cfg", "conda-meta"))
    return is_environment and not any(map(is_source, path.iterdir()))


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def unpack(path: Path, folder: Path, most: int) -> Path:
    """Raises Unmarkable, also if it comes to more than `most` MiB."""
    try:
        with zipfile.ZipFile(path) as archive:
            wanted = [f for f in archive.infolist() if not _INSTALLED & {*f.filename.split("/")}]
            if sum(file.file_size for file in wanted) > most * 2**20:
                raise Unmarkable("unreadable", f"it unpacks to more than {most} MiB")
            folder.mkdir()
            archive.extractall(folder, wanted)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise Unmarkable("unreadable", f"{folder.name} cannot be unzipped: {error}") from None
    return folder
