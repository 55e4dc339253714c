"""A `graphviz.Digraph` that renders in this process, with the Graphviz inside pygraphviz."""

import base64
import os
import re
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import graphviz

from autograd.viz.lettering import lend_font, lettered

MOST_STATEMENTS = 10_000  # nodes and edges. Layout takes minutes beyond, and cannot be interrupted

_IDLE_REMARK = re.compile("^Fontconfig|layout may take a long time|cell size too small|^in label")
_one_at_a_time = threading.Lock()  # Graphviz keeps global state


class Digraph(graphviz.Digraph):  # type: ignore[misc]
    """`graphviz.Digraph`, except that showing it, `pipe` and `render` need no `dot` program.

    >>> picture = Digraph()
    >>> picture.edge("a", "b")
    >>> picture.pipe(format="png")[1:4]
    b'PNG'
    """

    # These three are where graphviz would start the program. All its public methods call them.

    def _pipe_lines(self, engine: str, format: str, lines: Iterable[str], **options: Any) -> bytes:
        if len(self.body) > MOST_STATEMENTS:
            raise ValueError(
                f"{len(self.body):,} nodes and edges are too many to lay out: the limit is "
                f"{MOST_STATEMENTS:,}. autograd.draw(root) folds a graph of any size."
            )
        if placed := options.get("neato_no_op"):
            engine = f"nop{int(placed)}"
        format = ":".join(filter(None, (format, options.get("renderer"), options.get("formatter"))))
        source = "".join(lines)
        if format == "svg":
            picture = lettered(source, lambda dot: _lay_out(dot, engine, "svg").decode()).encode()
        else:
            picture = _lay_out(source, engine, format)
        return _reproducible(picture, format)

    def _pipe_lines_string(self, *arguments: Any, encoding: str, **options: Any) -> str:
        return self._pipe_lines(*arguments, **options).decode(encoding)

    def _render(self, engine: str, format: str, source: str, **options: Any) -> str:
        plugins = filter(None, (options["formatter"], options["renderer"], format))
        path = Path(options["outfile"] or ".".join([source, *plugins]))
        if options["raise_if_result_exists"] and path.exists():
            raise graphviz.FileExistsError(f"output file exists: {str(path)!r}")
        if path.resolve() == Path(source).resolve() and not options["overwrite_filepath"]:
            raise ValueError(f"{path} is the DOT source. Pass overwrite_source=True to replace it.")
        path.write_bytes(self._pipe_lines(engine, format, self, **options))
        return str(path)

    def save(
        self, filename: Any = None, directory: Any = None, *, skip_existing: bool | None = False
    ) -> str:
        """Write the picture, as `write` does; or the DOT source, to a .gv, .dot or .txt file."""
        path = Path(self.directory if directory is None else directory, filename or self.filename)
        suffix = path.suffix[1:].lower()
        stem_for_render = skip_existing is None and suffix not in graphviz.FORMATS
        if suffix in ("", "gv", "dot", "txt") or stem_for_render:
            return str(super().save(filename, directory=directory, skip_existing=skip_existing))
        return str(path if skip_existing and path.exists() else self.write(path))

    def write(self, path: str | os.PathLike[str]) -> Path:
        """Write the picture and nothing else, in the format that the file's suffix names."""
        path = Path(path)
        if path.suffix[1:].lower() not in graphviz.FORMATS:
            raise ValueError(f"{path} names no format of picture. End it in .svg, .png or .pdf.")
        picture = self.pipe(format=path.suffix[1:].lower())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(picture)
        return path

    def _repr_mimebundle_(self, *arguments: Any, **options: Any) -> dict[str, Any]:
        """JupyterLab cuts a wide SVG off, but shrinks an image in HTML to fit."""
        bundle: dict[str, Any] = super()._repr_mimebundle_(*arguments, **options)
        if svg := bundle.get("image/svg+xml"):
            bundle["text/html"] = as_image(svg)
        return bundle

    def inline_svg(self) -> str:
        """The picture as an element for an HTML page."""
        svg: str = self.pipe(format="svg", encoding="utf-8")
        return re.sub(r"<title>.*?</title>|<!--.*?-->", "", svg[svg.index("<svg") :], flags=re.S)


def as_image(svg: str) -> str:
    """An element for a notebook, which shows even where the notebook is not trusted."""
    source = "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
    return f'<img src="{source}" style="max-width: 100%">'


def _lay_out(source: str, engine: str, format: str) -> bytes:
    try:
        import pygraphviz
    except ModuleNotFoundError as error:
        raise ImportError(
            "Drawing needs pygraphviz: pip install pygraphviz. It has no wheel for Windows on ARM "
            "or free-threaded Python. There, give the picture's .source to any Graphviz."
        ) from error

    picture, failure = b"", ""
    with _one_at_a_time, _complaints() as complaints:
        lend_font(pygraphviz._graphviz.__file__)
        try:
            picture = pygraphviz.AGraph().from_string(source).draw(format=format, prog=engine)
        except (ValueError, TypeError) as error:  # the TypeError comes of an unknown format
            failure = str(error)
    # A bad label raises nothing: Graphviz only complains, and leaves the label out.
    if failure or any(line.startswith("Error") for line in complaints):
        raise ValueError(f"Graphviz cannot draw this. {' '.join(complaints) or failure}")
    for line in complaints:
        print(line, file=sys.stderr)
    return picture


@contextmanager
def _complaints() -> Iterator[list[str]]:
    """Collect what C libraries write to stderr, less remarks that call for no action."""
    lines: list[str] = []
    with tempfile.TemporaryFile() as log:
        stderr = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            yield lines
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
        log.seek(0)
        written = log.read().decode("utf-8", "replace").splitlines()
    lines += [line for line in written if line and not _IDLE_REMARK.search(line)]


def _reproducible(picture: bytes, format: str) -> bytes:
    """Take out what differs from one run to the next."""
    if format == "pdf":  # blanks keep the offsets in the file right
        return re.sub(rb"/CreationDate \(.*?\)", lambda date: b" " * len(date[0]), picture)
    if format == "svg":  # Graphviz numbers the page in all but the first picture of a process
        return re.sub(rb'(<g id="(?:a_)?)page0,1_', rb"\1", picture)
    return picture
