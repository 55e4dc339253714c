import io
import math
import re
import unicodedata

import pytest

import autograd
import nn
from autograd import Value
from autograd.viz.text import figure
from nn.cli import main
from tests.looking import chromium


def error_by_calculator(text, nudged="", step=0.0):
    """E, from nothing but the text of a problem."""
    text = text.replace("−", "-")
    given = {name: float(x) for name, x in re.findall(r"([xWV]\S+) = +(-?[\d.]+)", text)}
    given[nudged] = given.get(nudged, 0.0) + step
    signals = [x for name, x in given.items() if name.startswith("x")]
    for layer in dict.fromkeys(name[:-2] for name in given if name[:1] in ("W", "V")):
        flat = iter([w for name, w in given.items() if name[:-2] == layer])
        rows = zip(*[flat] * len(signals))
        sums = [sum(w * x for w, x in zip(row, signals)) for row in rows]
        signals = [1 / (1 + math.exp(-s)) for s in sums]
    targets = re.findall(r"\(o.\s-\s(\d)\)²", text)
    return sum((o - int(t)) ** 2 for o, t in zip(signals, targets, strict=True))


@pytest.mark.parametrize("sizes", [(2, 2, 2), (3, 1), (2, 3, 2, 1), (5, 5, 5)])
def test_the_key_answers_the_problem_as_printed(sizes):
    sheet = nn.worksheet(4, sizes=sizes)
    problem, key = str(sheet.problem), str(sheet.key)
    assert sheet.values["E"] == pytest.approx(error_by_calculator(problem))
    for name in sheet.asked:
        up, down = (error_by_calculator(problem, name, step) for step in (1e-6, -1e-6))
        assert sheet.grads[name] == pytest.approx((up - down) / 2e-6, rel=1e-6)
        answer = figure(sheet.grads[name], 4)
        assert f"∂E/∂{name} = {answer}" in key and answer in sheet.key.html
        assert answer not in problem and answer not in sheet.problem.html


def test_each_seed_has_its_own_problem_fit_for_a_calculator():
    sheets = [nn.worksheet(seed) for seed in range(40)]
    assert len({sheet.values["E"] for sheet in sheets}) == 40
    assert nn.worksheet(3).problem.html == sheets[3].problem.html
    for sheet in sheets:
        numbers = [*sheet.x, *(p.data for p in sheet.model.parameters())]
        assert all(0 < abs(x) < 1 and round(x, 1) == x for x in numbers)
        assert all(abs(sheet.grads[name]) >= 0.01 for name in sheet.asked)


@pytest.mark.parametrize(
    ("seed", "sizes", "code"),
    [(0, (2, 2, 2), "803A8291"), (7, (3, 1), "38F62BBE"), (2718, (2, 3, 2, 1), "2EEE75DC")],
)
def test_a_seed_keeps_the_code_that_it_was_released_with(seed, sizes, code):
    assert nn.worksheet(seed, sizes).code == code


def layer_norm(labelled=True, inputs=(1, 2, 4)):
    def named(node, label):
        node.label = label * labelled
        return node

    xs = [Value(x, label=f"x{n}") for n, x in enumerate(inputs)]
    mean = named(autograd.total(xs) / len(xs), "mean")
    ds = [named(x - mean, f"d{n}") for n, x in enumerate(xs)]
    spread = named((autograd.total(d * d for d in ds) / len(xs) + 1e-5).sqrt(), "s")
    return named((ds[0] + 2 * ds[1]) / spread, "L")


def by_calculator(sheet, nudged="", step=0.0):
    """Every number, from nothing but the printed givens and formulas."""
    typed = unicodedata.normalize("NFKC", str(sheet)).replace("−", "-").replace("·", "*")
    numbers = {"sqrt": math.sqrt}
    for name, formula in re.findall(r"(\w+) = (.+?)(?=   |$)", typed, re.M):
        numbers[name] = eval(formula, {}, numbers) + step * (name == nudged)
    return numbers


@pytest.mark.parametrize(
    "root", [layer_norm(), layer_norm(False), layer_norm(inputs=[n * n / 7 for n in range(8)])]
)
def test_a_sheet_on_ones_own_graph_can_be_worked_as_printed(root):
    sheet = nn.worksheet(root)
    typed = {n: unicodedata.normalize("NFKC", n) for n in [*sheet.values, *sheet.grads]}
    values = {name: by_calculator(sheet)[typed[name]] for name in sheet.values}
    grads = {}
    for name in sheet.grads:
        up, down = (by_calculator(sheet, typed[name], h)[sheet.root.label] for h in (1e-6, -1e-6))
        grads[name] = (up - down) / 2e-6
    assert sheet.values == pytest.approx(values, rel=1e-4)
    assert sheet.grads == pytest.approx(grads, rel=1e-4, abs=1e-7)
    assert sheet.check(*({n: round(x, 4) for n, x in d.items()} for d in (values, grads)))
    assert sheet.check(grads={"x0": -grads["x0"]}).slips == ["x0"]
    answer = figure(sheet.grads["x0"], 4)
    assert answer in sheet.key.html and answer not in str(sheet)
    assert sheet.problem.html.count('class="blank"') == len(values) + len(grads)


def test_a_sheet_asks_for_the_labelled_results_and_leaves_the_graph_alone():
    assert [*nn.worksheet(layer_norm()).values] == ["mean", "d0", "d1", "d2", "s", "L"]
    assert nn.worksheet(layer_norm()).code != nn.worksheet(layer_norm(inputs=(1, 2, 5))).code
    x = Value(2.0)
    sheet = nn.worksheet(root := x * x)
    x.data = 5.0
    assert (x.label, root.label, x.grad) == ("", "", 0)
    assert sheet.check({"f": 4}, {"u1": 4})


@pytest.mark.parametrize(
    ("root", "words"),
    [
        (Value(1), "has 1"),
        (sum(Value(n) for n in range(40)), "has 80"),
        (Value(0).relu(), "kink"),
        (Value(0).sqrt(), "no finite slope"),
    ],
)
def test_graphs_that_make_no_sheet(root, words):
    with pytest.raises((ValueError, autograd.UndefinedDerivative), match=words):
        nn.worksheet(root)


def test_check_passes_rounded_answers_and_finds_a_slip():
    sheet = nn.worksheet(1)
    values, grads = ({k: round(x, 4) for k, x in d.items()} for d in (sheet.values, sheet.grads))
    assert sheet.check(values, grads)
    assert sheet.check(values, {"o₁": grads["o₁"] / 2}).slips == ["o₁"]


def test_the_command_writes_both_pages_and_prints_only_the_problem(tmp_path, capsys):
    assert main(["worksheet", "--seed", "5", "--sizes", "2", "3", "1", "--out", str(tmp_path)]) == 0
    sheet, printed = nn.worksheet(5, (2, 3, 1)), capsys.readouterr().out
    assert str(sheet) in printed and figure(sheet.values["E"], 4) not in printed
    assert (tmp_path / f"worksheet-{sheet.code}.html").read_text("utf-8") == sheet.problem.html
    assert (tmp_path / f"worksheet-{sheet.code}-key.html").read_text("utf-8") == sheet.key.html


def test_without_a_seed_the_command_sets_a_new_problem_each_time(tmp_path):
    for _ in range(2):
        assert main(["worksheet", "--out", str(tmp_path)]) == 0
    assert len([*tmp_path.iterdir()]) == 4


def test_only_the_key_tells_the_seed(tmp_path):
    sheet = nn.worksheet(271828)
    problem, key = sheet.save(tmp_path)
    assert "271828" not in problem.name + problem.read_text("utf-8") + str(sheet)
    assert "seed 271828" in key.read_text("utf-8")
    assert sheet.code in sheet.problem.title and sheet.code in sheet.key.title
    assert len({nn.worksheet(seed).code for seed in range(30)}) == 30


def test_a_page_is_saved_only_as_html(tmp_path):
    with pytest.raises(ValueError, match="print it from a browser"):
        nn.worksheet(1).key.save(tmp_path / "key.pdf")
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize("filler", [0, 1e-18])
def test_a_sheet_of_zeros_earns_nothing(filler):
    sheet = nn.worksheet(1)
    values, grads = dict.fromkeys(sheet.values, filler), dict.fromkeys(sheet.grads, filler)
    assert sheet.check(grads=grads).score == sheet.check(values, grads).score == 0


def test_answers_that_are_left_out_are_blanks_and_the_givens_earn_nothing():
    sheet = nn.worksheet(1)
    report = sheet.check({"E": sheet.values["E"], "x1": sheet.x[0]}, {"E": 1})
    assert not report and not report.slips
    assert report.score == 1 / (len(sheet.values) + len(sheet.grads))
    assert sheet.check({"h1": sheet.values["h₁"]}).score == report.score
    assert sheet.check({"x1": 5}).slips == ["x1"]


@pytest.mark.parametrize(
    "arguments", [(-1,), (0.5,), (0, 3), (0, [2]), (0, [2, 0]), (0, [2, 9]), (0, [2] * 9)]
)
def test_bad_arguments(arguments):
    with pytest.raises(ValueError, match=r"seed|size"):
        nn.worksheet(*arguments)


@pytest.mark.parametrize("sizes", [(2, 2, 2), (5, 5, 5, 5)])
def test_the_key_keeps_the_figures_that_the_sheet_asks_for_and_earns_full_marks(sizes):
    sheet = nn.worksheet(2, sizes)
    assert "four significant figures" in " ".join(str(sheet).split())
    entries = [entry for s in sheet.key.sections for row in s.entries for entry in row]
    written = {name: float(number.replace("−", "-")) for name, number in entries}
    values = {name: written[name] for name in sheet.values}
    grads = {name: written[f"∂E/∂{name}"] for name in sheet.grads}
    assert grads == {name: float(f"{grad:.4g}") for name, grad in sheet.grads.items()}
    assert sheet.check(values, grads)


def test_work_is_held_to_the_precision_that_it_is_written_in():
    sheet = nn.worksheet(3)
    for form in (".4g", ".4f", ".3f"):
        values, grads = (
            {name: float(f"{x:{form}}") for name, x in exact.items()}
            for exact in (sheet.values, sheet.grads)
        )
        assert sheet.check(values, grads)
    grads = {name: float(f"{x:.4g}") for name, x in sheet.grads.items()}
    assert grads["W₂₁"] == -0.005879
    assert sheet.check(grads=grads | {"W₂₁": -0.005}).slips == ["W₂₁"]


MEASURE = """() => {
    const mm = 25.4 / 96, all = query => [...document.querySelectorAll(query)];
    const boxes = query => all(query).map(element => element.getBoundingClientRect());
    const scale = e => e.getScreenCTM?.().a ?? 1;
    const points = e => parseFloat(getComputedStyle(e).fontSize) * scale(e) * 0.75;
    return {
        blanks: boxes(".blank").map(box => [box.width * mm, box.height * mm]),
        smallest: Math.min(...all("text, p, pre, .row").map(points)),
        tallest: Math.max(...boxes(".together").map(box => box.height * mm)),
        overlaps: boxes("svg text").some((a, i, all) => all.slice(0, i).some(b =>
            a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom && b.top < a.bottom)),
        spills: document.documentElement.scrollWidth > innerWidth,
    };
}"""


def test_every_size_prints_with_room_to_write_on_a4_and_letter():
    # Inside the margins, A4 is the narrower and Letter the shorter.
    width, height = 210 - 2 * 14, 279 - 2 * 12
    with chromium() as browser:
        page = browser.new_page(viewport={"width": int(width / 25.4 * 96), "height": 900})
        page.emulate_media(media="print")
        for sizes in [(1, 1), (2, 2, 2), (3, 2, 3), (4, 4, 2), (3, 2, 3, 2), (5, 5, 5, 5)]:
            sheet = nn.worksheet(1, sizes)
            for printed in (sheet.key, sheet.problem):
                page.set_content(printed.html)
                found = page.evaluate(MEASURE)
                assert found["smallest"] >= 9 and not found["spills"] and not found["overlaps"]
                assert found["tallest"] < height - 30  # beside the name and the title
            assert len(found["blanks"]) == len(sheet.values) + len(sheet.grads) + len(sheet.asked)
            assert all(w >= 30 and h >= 9 for w, h in found["blanks"])


def test_each_printed_page_has_a_line_for_the_name_and_the_code():
    pypdf = pytest.importorskip("pypdf")
    sheet = nn.worksheet(1, (4, 4, 2))
    with chromium() as browser:
        page = browser.new_page()
        page.set_content(sheet.problem.html)
        for paper in ("A4", "Letter"):
            printed = pypdf.PdfReader(io.BytesIO(page.pdf(format=paper)))
            first, *others = [leaf.extract_text() for leaf in printed.pages]
            assert others and all("Name:" in p and sheet.code in p for p in (first, *others))
            assert "sigmoid(s)" in first and "→" in first  # the instructions, and their figure
