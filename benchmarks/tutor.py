"""Marking, and the lessons: how long a teacher or a student waits."""

import inspect
import tempfile
import time
from pathlib import Path

import micrograd.engine
import nbformat
from nbclient import NotebookClient

import autograd
import nn
from autograd.tutor import check_engine, check_steps
from autograd.tutor.exports import Work
from autograd.tutor.grading import Task, grade
from benchmarks.timing import duration, race, table
from notebooks.teacher import build


def sheet(sizes):
    """A call that marks every value and gradient of a network, each written to three decimals."""
    model = nn.MLP(sizes[0], sizes[1:], activation="sigmoid", output="sigmoid", seed=0)
    found = nn.trace(model, [0.5] * sizes[0], [1.0] * sizes[-1])
    values, grads = (
        {label: round(x, 3) for label, x in numbers.items()}
        for numbers in (found.values, found.grads)
    )
    name = f"check_steps, {'-'.join(map(str, sizes))}, {len(values) + len(grads)} numbers"
    return {name: lambda: check_steps(found.loss, values, grads)}


def lecture_notes():
    """A notebook of 53 cells: plots, micrograd's class, demonstrations and a long training."""
    imports = "import math, torch\nimport matplotlib.pyplot as plt\n%matplotlib inline"
    demonstration = "x = Value(2.0)\ny = (x * x - 3).relu()\ny.backward()\nplt.plot([x.grad])"
    training = "for step in range(10**9):\n    (x * x).backward()"
    cells = [imports, inspect.getsource(micrograd.engine), *[demonstration] * 50, training]
    return nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])


def once(run):
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def main():
    runners = {
        "check_engine, micrograd's Value": lambda: check_engine(micrograd.engine.Value),
        "check_engine, chalkgrad's Value": lambda: check_engine(autograd.Value),
    }
    times = race(runners | sheet((3, 3, 2)) | sheet((12, 14, 8)), seconds=3, rounds=3)
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"student{number}.ipynb") for number in range(100)]
        text = nbformat.writes(lecture_notes())
        for file in files:
            file.write_text(text, encoding="utf-8")
        works = [Work(file.name, [(file, file.name)]) for file in files]
        times["grade, 100 notebooks"] = once(lambda: [*grade(works, Task())])
    for source in build.SOURCES:
        book = nbformat.reads(build.notebook(source, solved=True), as_version=4)
        client = NotebookClient(book, resources={"metadata": {"path": source.parent}})
        times[f"lesson {source.stem[0]}, solved, in a new kernel"] = once(client.execute)
    table("Marking and lessons", ["", "time"], [(k, duration(t)) for k, t in times.items()])


if __name__ == "__main__":
    main()
