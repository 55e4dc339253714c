import csv
import io
import json
import os
import zipfile

import pytest

from autograd.tutor import grading
from nn.cli import main
from tests.autograd.tutor.engines import CLOSURES, FORWARD_MODE, RENAMINGS, UNLOWERED, edit
from tests.autograd.tutor.test_exercises import COMPOSED

FAULTY = edit(CLOSURES, UNLOWERED)
FOR_EVER = "while True:\n    pass\n"
WRAP = CLOSURES[CLOSURES.index("def wrap") :]


def hand_in(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
    return str(folder)


def notebook(*cells):
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "class Value:"}, *code]})


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def importing(line):
    return edit(CLOSURES, (WRAP, ""), ("import math", f"import math\n{line}"))


def helper(line):
    return f"{line}\n{WRAP}"


LECTURE = notebook(
    "import math, torch\nimport matplotlib.pyplot as plt\n%matplotlib inline",
    "%%bash\necho 'no Python'",
    FORWARD_MODE,
    "draw_dot(Value(1.0))",
    edit(CLOSURES, ("__rsub__", "rsub"), ("__rtruediv__", "rdiv")),
    "1 / 0",
    "this is not Python",
    "%%time\n" + FOR_EVER,
)

# The files of each submission, its status, and words of its feedback.
CASES = {
    "lecture.ipynb": (LECTURE, "passed", ["cell 6", "2 definitions", "2 - x, 2 / x"]),
    "lecture/": ({"a b/Untitled (1).ipynb": LECTURE}, "passed", ["Untitled (1).ipynb, cell 6"]),
    "download.ipynb.txt": (notebook(FAULTY), "failed", ["exponent"]),
    "J. Smith - HW1": (notebook(CLOSURES), "passed", []),
    "switched off.ipynb": (
        notebook(
            CLOSURES, *(f"%%{m}\n{FAULTY}" for m in ("script false", "markdown", "file a.py"))
        ),
        "passed",
        [],
    ),
    "written.ipynb": (
        notebook(f"%%writefile engine.py\n{FAULTY}", "from engine import Value"),
        "failed",
        ["exponent"],
    ),
    "console.py": (
        ">>> import math\n>>> 1 + 1\n2\n>>> " + FORWARD_MODE.strip().replace("\n", "\n... "),
        "passed",
        [],
    ),
    "shows.ipynb": (
        notebook(edit(CLOSURES, ("visit(self)\n", "display(visit(self))\n"))),
        "passed",
        [],
    ),
    "=1+1.py": (FAULTY, "failed", ["exponent"]),
    "Zoë.py": ("\ufeff" + CLOSURES.replace("\n", "\r\n"), "passed", []),
    "node.py": (edit(CLOSURES, *RENAMINGS["node"]), "passed", ["Node", "x.value for x.data"]),
    "007/": ({"src/engine.py": FORWARD_MODE, "demo.py": "1 / 0"}, "passed", ["src/engine.py"]),
    "relative/": (
        {
            "pkg/__init__.py": "from .plots import *\n" + FOR_EVER,
            "pkg/engine.py": importing("from .tools import *"),
            "pkg/tools.py": helper("from pkg.engine import Value"),
        },
        "passed",
        [],
    ),
    "own nn/": (
        {
            "autograd.py": importing("from nn import wrap"),
            "nn.py": helper("from autograd import Value"),
            "math.py": "1 / 0",
        },
        "passed",
        [],
    ),
    "added to/": (
        {
            "value.py": edit(CLOSURES, ("__mul__", "times")),
            "ops.py": "from value import Value\nValue.__mul__ = Value.times",
        },
        "passed",
        [],
    ),
    "data/": (
        {
            "src/engine.py": edit(CLOSURES, ("self.grad = 1.0", "self.grad = ONE"))
            + "with open('../data/one.txt', 'r+') as f:\n    ONE = float(f.read()); f.write('0')",
            "data/one.txt": "1",
        },
        "passed",
        [],
    ),
    "cluttered/": (
        {
            "engine.py": FAULTY,
            "test_engine.py": "# class Value:\nfrom engine import Value\n" + FOR_EVER,
            "env/micrograd/engine.py": CLOSURES,
            "py/pyvenv.cfg": "",
            "py/lib/engine.py": CLOSURES,
            ".ipynb_checkpoints/a.ipynb": notebook(CLOSURES),
        },
        "failed",
        ["exponent"],
    ),
    "starter.ipynb": (
        notebook(
            CLOSURES,
            CLOSURES[: CLOSURES.index("    def __mul__")]
            + CLOSURES[CLOSURES.index("    def backward") :],
        ),
        "failed",
        ["and not Value (cell 2), which would score 100%"],
    ),
    "lost import.ipynb": (
        notebook("import math\nprint 'hello'", edit(CLOSURES, ("import math", ""))),
        "failed",
        ["Left out cell 2, line 2"],
    ),
    "two/": ({"draft.py": FORWARD_MODE, "final.py": FAULTY}, "failed", ["and not Value (draft.py"]),
    "packed.zip": (zipped({"me/engine.py": FAULTY}), "failed", ["exponent"]),
    "uploaded/": ({"me.zip": zipped({"engine.py": CLOSURES})}, "passed", []),
    "western/": ({"engine.py": f"# Zoë\n{CLOSURES}".encode("cp1252")}, "passed", []),
    "no times.py": (edit(FORWARD_MODE, ("__mul__", "times")), "failed", ["x * y"]),
    "typo.py": (edit(FORWARD_MODE, ("__mul__", "__mult__")), "failed", ["yours is __mult__"]),
    "heir.py": ("import autograd\nclass Value(autograd.Value): pass", "passed", ["from autograd"]),
    "friend.py": ("import Zoë\nclass Value(Zoë.Value): pass", "passed", ["methods from Zoë.py"]),
    "neighbour/": ({"a.py": "from two.final import Value"}, "failed", ["from two/final.py"]),
    "user.py": (
        "from autograd import Value\nclass Net:\n    def zero_grad(self): pass",
        "passed",
        ["imported from autograd"],
    ),
    "wide/": (
        {"engine.py": CLOSURES.encode("utf-16")},
        "unreadable",
        ["engine.py, it is not UTF-8"],
    ),
    "cut.ipynb": (LECTURE[:500], "unreadable", ["JSON is broken"]),
    "late.ipynb": ("{}", "unreadable", ["no notebook's cells"]),
    "blank.py": ("", "no class", ["no code"]),
    "essay.pdf": ("%PDF", "unreadable", ["only essay.pdf"]),
    "torn.zip": ("PK", "unreadable", ["unzipped"]),
    "prose/": ({"notes.txt": "Sorry"}, "unreadable", ["only notes.txt"]),
    "random.py": ("x = 1", "no class", ["no class"]),
    "syntax.py": ("\nclass Value\n", "syntax error", ["line 2:"]),
    "slip.ipynb": (notebook(FORWARD_MODE, CLOSURES + ")"), "syntax error", ["cell 3, line"]),
    "asks.py": ("class Value:\n    name = input()", "crashed", ["EOFError"]),
    "dies.py": ("import os\nclass Value:\n    os._exit(3)", "crashed", ["exit code 3"]),
}


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    """The folder, the rows of the CSV file, and the marks in the JSON file."""
    top = tmp_path_factory.mktemp("marking")
    hand_in(top / "class", {"._Zoë.py": b"\0", "marks.csv": "old marks"})
    for name, (files, _, _) in CASES.items():
        hand_in(
            *((top / "class" / name, files) if name[-1] == "/" else (top / "class", {name: files}))
        )
    sheet, data = top / "class" / "marks.csv", top / "new" / "marks.json"
    outputs = ["--out", str(sheet), "--out", str(data)]
    assert main(["grade", str(top / "class"), *outputs, "--timeout", "60"]) == 0
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = {row["name"]: row for row in csv.DictReader(file)}
    return top, rows, {mark["name"]: mark for mark in json.loads(data.read_text("utf-8"))}


@pytest.mark.parametrize("name", CASES)
def test_each_submission_gets_its_row(name, marked):
    _, status, words = CASES[name]
    row = marked[1]["'" * (name[0] == "=") + name]
    assert row["status"] == marked[2][name]["status"] == status, row
    assert all(word in row["feedback"] for word in words), row
    score = float(row["score"])
    assert 0 < score < 1 if status == "failed" else score == (status == "passed")


def test_no_row_is_added_and_no_file_is_touched(marked):
    top, rows, marks = marked
    assert len(rows) == len(CASES)
    assert {name for name in marks if marks[name]["borrowed"]} == {
        "heir.py",
        "friend.py",
        "neighbour/",
        "user.py",
    }
    assert (top / "class/data/data/one.txt").read_text() == "1"
    assert not [*top.rglob("__pycache__")]


ENGINE, UTIL = importing("from util import wrap"), helper("from engine import Value")
ROSTER = """---
submission_1:
  :submitters:
  - :name: Zoë O'Neil
    :sid: '007'
    :email: zoe@example.org
  - :name: Ada
    :sid:
  :created_at: 2025-01-02 03:04:05.000000000 Z
submission_2:
  :submitters:
  - :name: Bo
    :sid: '12'
"""
# The files of each download, and the rows that it must give.
DOWNLOADS = {
    "Canvas": (
        {
            "leeada_LATE_11_901_engine.py": ENGINE,
            "leeada_LATE_11_902_util-1.py": UTIL,
            "leeada_LATE_11_903_losses.csv": "",
            "leeada_12_904_hw_1_2.zip": zipped({"engine.py": FAULTY}),
            "wubo_13_text.html": "Sorry",
            "anon_a1B2c_905_engine.py": FORWARD_MODE,
        },
        {
            "anon_a1B2c": "passed",
            "leeada_12": "failed",
            "leeada_LATE_11": "passed",
            "wubo_13": "unreadable",
        },
    ),
    "Gradescope": (
        {
            "assignment_7_export/submission_metadata.yml": ROSTER,
            "assignment_7_export/submission_1/engine.py": ENGINE,
            "assignment_7_export/submission_1/util.py": UTIL,
            "assignment_7_export/submission_2/engine.py": FAULTY,
        },
        {"Zoë O'Neil (007)": "passed", "Ada (submission_1)": "passed", "Bo (12)": "failed"},
    ),
    "Moodle": (
        {
            "Ada Lee_5_assignsubmission_file_/work.zip": zipped({"a/engine.py": CLOSURES}),
            "Ada Lee_5_assignsubmission_file_/plot.py": "1 / 0",
            "Ada Lee_5_assignsubmission_onlinetext_/onlinetext.html": "See the zip",
            "Bo Wu_6_assignsubmission_file/engine.py": FAULTY,
            "Cy_7_assignsubmission_file_engine.py": ENGINE,
            "Cy_7_assignsubmission_file_util.py": UTIL,
        },
        {"Ada Lee_5": "passed", "Bo Wu_6": "failed", "Cy_7": "passed"},
    ),
    "plain": (
        {"ada.py": FORWARD_MODE, "bo/engine.py": FAULTY},
        {"ada.py": "passed", "bo/": "failed"},
    ),
}


def statuses(path, out, *options):
    assert main(["grade", str(path), "--out", str(out / "marks.json"), *options]) == 0
    rows = json.loads((out / "marks.json").read_text("utf-8"))
    return {row["name"]: row["status"] for row in rows}


@pytest.mark.parametrize("form", ["unzipped", "zipped", "zipped, in a folder"])
@pytest.mark.parametrize("platform", DOWNLOADS)
def test_a_download_gives_a_row_for_each_student(platform, form, tmp_path):
    files, rows = DOWNLOADS[platform]
    hand_in(tmp_path / "in", files if form == "unzipped" else {"all.zip": zipped(files)})
    assert statuses(tmp_path / ("in/all.zip" if form == "zipped" else "in"), tmp_path) == rows


@pytest.mark.parametrize(
    ("files", "rows"),
    [
        ({"ada/engine.py": ENGINE, "ada/util.py": UTIL}, {"ada/": "passed"}),
        ({"ada.zip": zipped({"engine.py": ENGINE, "util.py": UTIL})}, {"ada.zip": "passed"}),
        ({"hw/ada.py": CLOSURES, "hw/bo.py": FAULTY}, {"hw/": "unclear"}),
        ({"hw_1_2_ada.py": CLOSURES, "hw_1_2_bo.py": FAULTY}, {"hw_1": "unclear"}),
        (
            {"a.zip": zipped(DOWNLOADS["Canvas"][0]), "b.zip": zipped(DOWNLOADS["Gradescope"][0])},
            {"a.zip": "unclear", "b.zip": "unclear"},
        ),
    ],
    ids=["one folder", "one zip", "nested class", "named alike", "two downloads"],
)
def test_several_students_are_not_marked_as_one_nor_one_as_several(files, rows, tmp_path):
    assert statuses(hand_in(tmp_path / "in", files), tmp_path) == rows


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (dict.fromkeys(["a.py", "b.py", "c.py", "d_1_2_a.py", "d_1_3_b.py"], ""), "unclear whose"),
        ({"submission_1/a.py": "", "submission_metadata.yml": "a: ["}, "is damaged"),
    ],
)
def test_nothing_is_marked_if_it_is_unclear_who_wrote_it(files, words, tmp_path, capsys):
    assert main(["grade", hand_in(tmp_path, files)]) == 1
    output = capsys.readouterr()
    assert words in output.err and not output.out


def test_a_teachers_exercises_are_marked(tmp_path):
    files = {
        "set.py": "import nn\nfrom autograd.tutor import Exercise\nprint('set')\n"
        "SET = [Exercise('softmax', nn.softmax, [1, 2, 3])]",
        "right.ipynb": notebook(CLOSURES, COMPOSED),
        "apart/engine.py": CLOSURES,
        "apart/functions.py": COMPOSED,
        "wrong.py": CLOSURES + edit(COMPOSED, ("sum(terms)", "sum(terms).data")),
        "without.py": CLOSURES,
    }
    folder = hand_in(tmp_path, files)
    assert statuses(folder, tmp_path, "--exercises", str(tmp_path / "set.py")) == {
        "apart/": "passed",
        "right.ipynb": "passed",
        "without.py": "failed",
        "wrong.py": "failed",
    }


def test_ctrl_c_keeps_the_rows_so_far_and_the_previous_marks(tmp_path, monkeypatch, capsys):
    def interrupted(jobs):
        yield next(iter(jobs))
        raise KeyboardInterrupt

    monkeypatch.setattr(grading, "as_completed", interrupted)
    files = {"a.py": CLOSURES, "b.py": "class Value:\n    while 1: pass", "marks.csv": "old"}
    arguments = ["--out", str(tmp_path / "marks.csv"), "--timeout", "600"]
    assert main(["grade", hand_in(tmp_path, files), *arguments]) == 130
    assert "Stopped after 1 of 2" in capsys.readouterr().out
    assert (tmp_path / "marks.csv").read_text() == "old"
    _, row = (tmp_path / "marks-unfinished.csv").read_text("utf-8").splitlines()
    assert row.startswith('"a.py",1.0,"passed"')


def test_an_endless_loop_runs_out_of_time(tmp_path, capsys):
    files = {"a.py": "class Value:\n    while 1: pass"}
    assert main(["grade", hand_in(tmp_path, files), "--timeout", "0.3"]) == 0
    assert "timed out" in capsys.readouterr().out


def test_the_class_and_the_operations_can_be_named(tmp_path, capsys):
    files = {
        "a.py": CLOSURES + FORWARD_MODE.replace("Value", "Node"),
        "b.py": "from autograd import Value as Node",
        "c.csv": "",
    }
    assert main(["grade", hand_in(tmp_path, files), "--class", "Node", "--ops", "+,tanh"]) == 0
    _, first, second, _, count, borrowers, tables = capsys.readouterr().out.splitlines()
    assert "missing_operation" in first
    assert "Node is imported from autograd" in second
    assert count == "1 of 2 passed."
    assert borrowers.endswith(": b.py") and tables.endswith(": c.csv")


def test_a_full_disk_leaves_the_previous_marks(tmp_path, monkeypatch, capsys):
    def full(_):
        raise OSError(28, "No space left on device")

    folder = hand_in(tmp_path, {"a.py": FORWARD_MODE, "marks.csv": "old marks"})
    monkeypatch.setattr(os, "fsync", full)
    assert main(["grade", folder, "--out", str(tmp_path / "marks.csv")]) == 1
    assert (tmp_path / "marks.csv").read_text() == "old marks"
    assert "No space left" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nowhere"], "not a folder"),
        (["empty"], "holds no .py file"),
        ([".", "--out", "a.py"], "is neither"),
        ([".", "--ops", "%"], "no operation"),
        ([".", "--exercises", "a.py"], "has no exercise"),
        ([".", "--exercises", "b.py"], "No such file"),
        ([".", "--timeout", "0"], "positive"),
    ],
)
def test_a_bad_call_is_refused(arguments, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(hand_in(tmp_path, {"a.py": "", "empty/a.txt": ""}))
    assert main(["grade", *arguments]) == 1
    assert words in capsys.readouterr().err
