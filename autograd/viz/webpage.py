"""Writing a web page to a file."""

import os
from pathlib import Path


class WebPage:
    """A page that is one file, and needs no network."""

    @property
    def html(self) -> str:
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write it to `path`, in the format that the file's suffix names."""
        path = Path(path)
        is_html = path.suffix.lower() in (".html", ".htm")
        contents = self.html.encode() if is_html else self._in_another_format(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents)
        return path

    write = save  # as on a picture

    def _in_another_format(self, path: Path) -> bytes:
        raise ValueError(f"{path} must end in .html. For a PDF, print it from a browser.")
