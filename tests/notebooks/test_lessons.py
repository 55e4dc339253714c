"""The lessons run, their checks tell right from wrong, and students get no answers."""

import ast
import linecache
import re
import shutil
import subprocess
import sys
from itertools import chain, combinations, compress, permutations, product, repeat
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import nbformat
import pytest
from matplotlib.text import Text
from nbclient import NotebookClient

from autograd import jit
from notebooks.teacher import build
from tests.notebooks.answers import ANSWERS, RIGHT

FOLDER = Path(build.__file__).parents[1]
LESSONS = {source.stem[0]: source for source in build.SOURCES}


def look():
    """In place of `plt.show`: no name may lie on another, and no legend on a point."""
    figure = plt.gcf()
    plt.close("all")
    figure.draw_without_rendering()
    texts = [text for ax in figure.axes for text in ax.texts if text.get_text()]
    for one, other in combinations(texts, 2):
        # An annotation's own extent would take in its line.
        assert not Text.get_window_extent(one).overlaps(Text.get_window_extent(other)), one
    for legend in filter(None, [*figure.legends, *(ax.get_legend() for ax in figure.axes)]):
        for line in (line for ax in figure.axes for line in ax.lines):
            points = line.axes.transData.transform(line.get_xydata())
            assert not legend.get_window_extent().count_contains(points), line


@pytest.fixture
def checking(monkeypatch):
    """The lessons' `course.checking`, with no results yet, and pictures that are only looked at."""
    monkeypatch.syspath_prepend(FOLDER)
    matplotlib.use("agg")
    monkeypatch.setattr(plt, "show", look)
    from course import checking, figures

    monkeypatch.setattr(figures, "LEAST_SECONDS", 0)
    checking.results.clear()
    return checking


def code_cells(source, solved):
    return [text for kind, text in build.cells(source, solved) if kind == "code"]


def run_cell(text, names):
    """As a kernel does: the source can be looked up, and the last expression is displayed."""
    name = f"cell-{hash(text)}"
    linecache.cache[name] = (len(text), None, text.splitlines(True), name)
    tree = ast.parse(text)
    last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, name, "exec"), names)
    shown = last and eval(compile(ast.Expression(last), name, "eval"), names)
    for method in ("_repr_mimebundle_", "_repr_html_", "_repr_latex_"):
        getattr(shown, method, str)()


def verdicts(checking, lesson):
    names = [name for name in checking.EXERCISES if name.startswith(lesson)]
    assert len(names) >= 7
    return {name: checking.results[name] for name in names}


def said(capsys):
    return " ".join(capsys.readouterr().out.split())


def solve(lesson, until=None):
    """The notebook's names, after its solved cells up to the one that checks `until`."""
    names = {"__name__": "__main__"}
    for cell in code_cells(LESSONS[lesson], solved=True):
        run_cell(cell, names)
        if f'check("{until}"' in cell:
            break
    return names


def cell_of(words):
    (cell,) = [c for lesson in LESSONS.values() for c in code_cells(lesson, True) if words in c]
    return cell


@pytest.mark.parametrize("lesson", LESSONS)
def test_solved_every_check_passes_and_each_other_answer_gets_its_hint(lesson, checking, capsys):
    names, tried = {"__name__": "__main__"}, set()
    for cell in code_cells(LESSONS[lesson], solved=True):
        for exercise, old in [key for key in ANSWERS if f'check("{key[0]}"' in cell]:
            assert cell.count(old) == 1, (exercise, old)
            tried.add(exercise)
            for new, words in ANSWERS[exercise, old].items():
                capsys.readouterr()
                run_cell(cell.replace(old, new), names)
                assert words in said(capsys), (exercise, new)
                assert checking.passed(exercise) == (words == RIGHT), (exercise, new)
        run_cell(cell, names)
    assert verdicts(checking, lesson) == dict.fromkeys(tried, "right")


@pytest.mark.parametrize("exercise", ["3.1", "3.3", "3.5"])
def test_a_slip_that_is_carried_on_is_blamed_on_its_own_line(exercise, checking, capsys):
    names, cell = solve("3", until="3.1"), cell_of(f'check("{exercise}"')
    for line, name, working in re.findall(r"^((\w+) = ([^#\n]*))", cell, re.M):
        for factor in [percent / 100 for percent in range(-200, 400, 3) if abs(percent - 100) > 15]:
            capsys.readouterr()
            run_cell(cell.replace(line, f"{name} = {factor} * ({working})"), names)
            assert f"The first slip is in {name}." in said(capsys), factor


@pytest.mark.parametrize(  # with three decimals, 3.5 could not be told from a slip
    ("exercise", "form"),
    [*product(["3.1", "3.3"], [".3f", ".4f", ".3g"]), ("3.5", ".4f"), ("3.5", ".3g")],
)
def test_a_working_may_be_rounded_at_any_of_its_lines(exercise, form, checking):
    names, cell = solve("3", until="3.1"), cell_of(f'check("{exercise}"')
    lines = re.findall(r"^((\w+) = ([^#\n]*))", cell, re.M)
    for chosen in product([False, True], repeat=len(lines)):
        rounded = cell
        for line, name, working in compress(lines, chosen):
            rounded = rounded.replace(line, f"{name} = float(format({working}, '{form}'))")
        run_cell(rounded, names)
        assert checking.passed(exercise), rounded


def test_whatever_is_said_of_an_order_is_true_of_it(checking, capsys):
    operands = {"y": "bc", "b": "da", "d": "ac", "a": "c", "c": ""}
    for order in permutations(operands):
        checking.check("2.4", list(order))
        early = [(node, user) for node, user in combinations(order, 2) if node in operands[user]]
        assert checking.passed("2.4") == (not early)
        blamed = re.search(r"(\w) goes too soon: (\w) uses it", said(capsys))
        assert blamed.groups() in early if blamed else not early or order[0] != "y"


def test_a_unit_is_named_only_if_it_is_wrongly_called_dead(checking, capsys):
    for chosen in product([False, True], repeat=4):
        dead = list(compress([1, 2, 3, 4], chosen))
        checking.check("5.6", dead)
        assert checking.passed("5.6") == (dead == [2, 4])
        assert {*map(int, re.findall(r"Try unit (\d)", said(capsys)))} <= {*dead} - {2, 4}


def test_an_example_to_paste_runs_as_it_is_printed(checking, capsys):
    names = solve("2", until="2.7")
    capsys.readouterr()
    long_name = "a_name_so_long_that_its_line_would_be_wrapped"
    run_cell(cell_of('check("2.7"').replace("(n - 1)", f"({long_name} - 1)"), names)
    _, example, _ = capsys.readouterr().out.split("\n\n")
    assert max(map(len, example.splitlines())) > 100
    with pytest.raises(NameError, match=long_name):
        exec(example, names)


@pytest.mark.parametrize("undoing", ["class Value:", "def multiply", "def pass_back"])
def test_undoing_a_part_of_the_engine_reopens_what_rests_on_it(undoing, checking, capsys):
    names = solve("2")
    (cell,) = [cell for cell in code_cells(LESSONS["2"], solved=False) if undoing in cell]
    run_cell(cell, names)
    capsys.readouterr()
    checking.progress()
    assert "2.6, 2.7, 2.8." in said(capsys)
    run_cell(cell_of('course.ready("2.8")'), names)
    assert re.search(r"needs exercise 2\.8\..* 2\.[12] ", said(capsys))
    for cell in code_cells(LESSONS["2"], solved=True):
        if '\ncheck("' in cell:
            run_cell(cell, names)
    checking.progress()
    assert said(capsys).endswith("8 of 8 right.")


@pytest.mark.filterwarnings("error")
def test_the_students_own_class_compiles_as_lesson_7_says(checking):
    names = solve("2") | {"X": [(1.0, -1.0), (0.5, 2.0)], "y": [1.0, -1.0], "jit": jit}
    cell = cell_of('check("7.4"').replace("(point)", "(*point)").replace(" / len(X)", " * 0.5")
    run_cell(cell.partition("check(")[0], names)
    weights = [weight for unit in names["units"] for weight in unit]
    start = [weight.data for weight in weights]
    compiled = [names["step"]() for _ in range(5)]
    for weight, data in zip(weights, start):
        weight.data = data
    assert compiled == pytest.approx([names["step"].__wrapped__() for _ in range(5)])
    assert compiled[-1] < compiled[0]


def test_progress_after_a_restart_says_how_to_get_it_back(checking, capsys):
    checking.progress()
    assert "Run all the cells" in said(capsys)


def test_a_busy_moment_does_not_turn_a_timing_round(checking, monkeypatch):
    from course import figures

    slowness = chain([1, 1, 1, 1, 100, 100, 100], repeat(1))
    monkeypatch.setattr(figures, "timeit", lambda run, number: number * run() * next(slowness))
    assert figures._seconds([lambda: 0.5, lambda: 0.25]) == [0.5, 0.25]


@pytest.mark.filterwarnings("error:.*runs eagerly")
@pytest.mark.parametrize("lesson", LESSONS)
def test_unsolved_it_runs_to_its_end_with_no_check_passed_and_can_then_be_solved(lesson, checking):
    names = {"__name__": "__main__"}
    for cell in code_cells(LESSONS[lesson], solved=False):
        run_cell(cell, names)
    to_mend = {"4.6", "5.5", "7.7"}  # these start from a wrong answer, not from a blank
    for name, verdict in verdicts(checking, lesson).items():
        assert verdict == ("wrong" if name in to_mend else "blank"), name
    for cell in code_cells(LESSONS[lesson], solved=True):
        if '\ncheck("' in cell:
            run_cell(cell, names)
    assert set(verdicts(checking, lesson).values()) == {"right"}


def test_an_exercise_that_stands_on_another_sends_you_back_to_it(checking, capsys):
    checking.check("2.6", object)
    assert "2.1 first" in capsys.readouterr().out


def test_progress_counts_exercises_that_were_never_run(checking, capsys):
    checking.check("1.1", 4.97)
    checking.progress()
    assert "1 of 8 right. Still open: 1.2," in capsys.readouterr().out


@pytest.mark.parametrize("source", build.SOURCES, ids=LESSONS)
def test_the_students_notebook_is_what_its_source_builds(source):
    text = build.notebook(source, solved=False)
    assert "<<" not in text
    fresh = nbformat.reads(text, as_version=4)
    nbformat.validate(fresh)
    path = FOLDER / f"{source.stem}.ipynb"
    if build.holds_work(path):
        pytest.skip(f"someone has worked in {path.name}")
    saved = nbformat.read(path, as_version=4)
    assert saved.metadata.built == fresh.metadata.built, "Run python notebooks/teacher/build.py"


@pytest.mark.parametrize("answer", ["...", "4.97"])
@pytest.mark.parametrize("count", [None, 1], ids=["not run", "run"])
def test_building_replaces_a_saved_notebook_unless_it_was_worked_in(tmp_path, answer, count):
    path, fresh = tmp_path / "lesson.ipynb", build.notebook(LESSONS["1"], solved=False)
    book = nbformat.reads(fresh.replace("estimate = ...", f"estimate = {answer}"), as_version=4)
    book.cells[1].execution_count = count
    book.cells.append(nbformat.v4.new_code_cell())  # Shift+Enter on the last cell adds one
    nbformat.write(book, path)
    saved = path.read_text(encoding="utf-8")
    build.write(path, fresh)
    assert path.read_text(encoding="utf-8") == (fresh if answer == "..." else saved)


def test_a_real_kernel_shows_pictures_and_tells_blanks_from_answers():
    book = nbformat.reads(build.notebook(LESSONS["1"], solved=False), as_version=4)
    (cell,) = [cell for cell in book.cells if 'check("1.1"' in cell.source]
    cell.source = cell.source.replace("...", "4.97")
    NotebookClient(book, resources={"metadata": {"path": FOLDER}}).execute()
    outputs = [output for cell in book.cells for output in cell.get("outputs", [])]
    kinds = {kind for output in outputs for kind in output.get("data", {})}
    assert {"image/png", "image/svg+xml", "text/html"} <= kinds
    printed = "".join(output.get("text", "") for output in outputs)
    assert "○ 1.2" in printed
    assert "1 of 8 right" in printed


def test_as_on_colab_a_clone_is_used_and_not_the_other_autograd(tmp_path):
    for part in ("autograd", "nn", "notebooks/course"):
        shutil.copytree(FOLDER.parent / part, tmp_path / "chalkgrad" / part)
    (tmp_path / "autograd.py").write_text("")

    def start(before):
        program = before + code_cells(LESSONS["1"], solved=False)[0]
        command = [sys.executable, "-B", "-c", program]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert start("").returncode == 0
    assert "restart the kernel" in start("import autograd\n").stderr
