"""Make both notebooks of each lesson from its source: python notebooks/teacher/build.py

A source is Markdown, and each fenced block of Python in it becomes a cell of code. There,
``<<answer>>`` is ``...`` for students, and ``<<answer||start>>`` is ``start``.
"""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
SOURCES = sorted(HERE.glob("[0-9]*.md"))

# Only pygraphviz names a version: a newer llvmlite would break Colab's numba.
SETUP = """\
# On Colab, first clone or upload the project as the folder "chalkgrad", and uncomment this:
# %pip install -q "pygraphviz>=2" graphviz llvmlite tqdm
import sys

sys.path += [{home}"chalkgrad/notebooks"]
import course
from course import check

"""


def cells(source: Path, solved: bool) -> list[tuple[str, str]]:
    """Each cell's type and text."""

    def fill(blank: re.Match[str]) -> str:
        answer, _, start = blank[1].partition("||")
        return answer if solved else start or "..."

    parts = re.split(r"^```python\n(.*?)^```$", source.read_text("utf-8"), flags=re.M | re.S)
    parts[1] = SETUP.format(home='"..", ' * solved) + parts[1]
    found = []
    for index, part in enumerate(parts):
        if index % 2:
            found.append(("code", re.sub(r"<<(.*?)>>", fill, part, flags=re.S)))
        else:  # a heading starts a cell, so that its section can be folded
            found += [("markdown", text) for text in re.split(r"^(?=##+ )", part, flags=re.M)]
    return [(kind, text.strip()) for kind, text in found if text.strip()]


def fingerprint(listed: list[dict[str, Any]]) -> str:
    """Of the cells' text alone, which running and saving leave as it is."""
    texts = ["".join(cell["source"]) for cell in listed]
    return hashlib.sha256(json.dumps([text for text in texts if text]).encode()).hexdigest()[:16]


def notebook(source: Path, solved: bool) -> str:
    """The text of the .ipynb file, without outputs."""
    listed: list[dict[str, Any]] = [
        {"cell_type": kind, "id": f"cell-{index}", "metadata": {}, "source": text.splitlines(True)}
        | ({"execution_count": None, "outputs": []} if kind == "code" else {})
        for index, (kind, text) in enumerate(cells(source, solved))
    ]
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    metadata = {"built": fingerprint(listed), "kernelspec": kernel}
    whole = {"cells": listed, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(whole, indent=1, ensure_ascii=False) + "\n"


def holds_work(path: Path) -> bool:
    """Has anyone changed a cell since it was built?"""
    book = json.loads(path.read_text("utf-8"))
    return bool(book["metadata"].get("built") != fingerprint(book["cells"]))


def write(path: Path, text: str) -> str:
    if path.exists() and holds_work(path):
        return f"Kept {path}, which has been edited. Move or delete it to get a fresh one."
    path.write_text(text, encoding="utf-8", newline="\n")
    return f"Wrote {path}"


if __name__ == "__main__":
    for source in SOURCES:
        for folder, solved in [(HERE.parent, False), (HERE, True)]:
            print(write(folder / f"{source.stem}.ipynb", notebook(source, solved)))
