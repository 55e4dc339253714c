import math
import os
import re
import shutil
import subprocess
import sys
from decimal import Decimal

import pytest

import autograd
from autograd import UndefinedDerivative, Value, explain, stepper
from autograd.operation import TABLE, as_function
from tests.looking import AWKWARD_LABELS
from tests.programs import random_program

FUNCTIONS = {name: as_function(op) for name, op in TABLE.items()} | vars(autograd)


def worked_out(side):
    """What a calculator makes of a side of an equation; None if it has symbols."""
    plain = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
    code = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda m: f"**({m[0].translate(plain)})", " + ".join(side))
    code = code.replace("−", "-").replace("×", "*").replace("^", "**")
    if re.search(r"∂|·|\b[xuvfh][₀-₉\d]*\b|[uv][₀-₉]", code):
        return None
    return eval(
        re.sub(r"\|(.*?)\|", r"abs(\1)", code),
        FUNCTIONS | {"logsumexp": as_function(TABLE["logsumexp"])},
    )


def check_the_arithmetic(explanation):
    checked = 0
    for equation in (e for paragraph in explanation.equations() for e in paragraph):
        for side in equation.sides if equation.value is not None else ():
            if (number := worked_out(side)) is not None:
                assert number == pytest.approx(equation.value, rel=1e-9, abs=1e-12), side
                checked += 1
    assert checked


@pytest.mark.parametrize("seed", range(25))
def test_each_printed_line_is_true_and_the_end_is_what_backward_finds(seed):
    program, point = random_program(seed, 8)
    xs = [Value(x, label=f"x{n}") for n, x in enumerate(point)]
    root = program(FUNCTIONS, *xs)
    explanation = explain(root, xs, digits=17)
    check_the_arithmetic(explanation)
    root.backward()
    assert explanation.value == pytest.approx([x.grad for x in xs])
    for step in explanation.steps:
        assert step.grad == pytest.approx(sum(p.upstream * p.slope for p in step.paths))


@pytest.mark.parametrize("name", [name for name, op in TABLE.items() if op.arity])
def test_the_formula_for_each_slope_gives_the_slope(name):
    numbers = {"acosh": [1.7], "clip": [0.6, 0.1, 0.9]}.get(name, [0.6, 1.7, 0.3])
    xs = [Value(x, label=f"x{n}") for n, x in enumerate(numbers[: TABLE[name].arity])]
    check_the_arithmetic(explain(TABLE[name](*xs), xs, digits=17))


def check_as_shown(sides):
    """Each side in numbers comes to the last side, within half of its last digit."""
    *others, result = sides
    shown = Decimal(result.replace("−", "-"))
    slack = 10.0 ** min(shown.adjusted() - 2, 0 if abs(shown) < 1e6 else 400) if shown else 1e-12
    numbers = [number for side in others if (number := worked_out([side])) is not None]
    assert numbers == pytest.approx([float(shown)] * len(numbers), abs=0.50001 * slack), sides
    return len(numbers)


@pytest.mark.parametrize("seed", range(25))
def test_arithmetic_is_true_as_it_is_shown(seed):
    program, point = random_program(seed, 8)
    xs = [Value(x, label=f"x{n}") for n, x in enumerate(point)]
    root, checked = program(FUNCTIONS, *xs), 0
    for equation in (e for paragraph in explain(root, xs).equations() for e in paragraph):
        if equation.value is not None:
            checked += check_as_shown([" + ".join(side) for side in equation.sides])
    for move in stepper(root).moves:
        if move.phase == "forward":
            checked += check_as_shown(move.lines[1].split(" = ")[1:])
        elif move.edge is not None:
            checked += check_as_shown(move.lines[0].split(" = ")[1:])
            checked += check_as_shown(move.lines[1].split(":   ")[1].split(" = "))
    assert checked > 10


def test_a_compiled_call_is_one_step():
    a, x = Value(2, label="a"), Value(3, label="x")

    @autograd.jit
    def cube(p):
        return a * p**3

    cube(x)  # the first call runs the function itself
    root = cube(x) + x
    found = explain(root, [a, x])
    assert found.value == [27, 55] and "= jit(cube) of a, x" in str(found)
    assert stepper(root).moves[1].lines == ["v₁ = jit(cube) of a, x", "v₁ = 54"]
    assert "×54" in autograd.draw(root).source


def test_close_numbers_get_the_digits_that_tell_them_apart_and_keep_their_order():
    x, y = Value(100.4, label="x"), Value(100.2, label="y")
    assert stepper((x - y) ** 2).moves[1].lines == ["v₁ = x − y", "v₁ = 100.4 − 100.2 = 0.2"]
    assert stepper(x - 100.2).moves[1].lines == ["f = x − 100.2", "f = 100.4 − 100.2 = 0.2"]
    assert stepper(y * 3).moves[1].lines == ["f = y·3", "f = 100.2 × 3 = 301"]
    assert stepper(3 * y).moves[1].lines == ["f = 3·y", "f = 3 × 100.2 = 301"]
    assert "100.4" in autograd.draw(x - y).source
    assert "chose 100.4 over this operand, 100.2" in str(explain(autograd.maximum(x, y), y))


@pytest.mark.parametrize(
    ("formula", "words"),
    {
        "relu(-x)": "relu is flat because its input is −3",
        "relu(x)": "through because its input, 3, is positive",
        "leaky_relu(-x)": "leaks because its input, −3, is negative",
        "absolute(-x)": "turns the gradient's sign because its input, −3, is negative",
        "maximum(x, 2)": "chose this operand, 3,",
        "minimum(x, 2)": "chose 2 over this operand, 3,",
        "maximum(x, 3)": "maximum(3, 3) is at a kink",
        "maximum(1, x, 2)": "maximum chose this operand, 3,",
        "minimum(2, x, 2)": "minimum chose 2 over this operand, 3,",
        "maximum(1, x, 3)": "maximum(1, 3, 3) is at a kink",
        "clip(x, 0, 1)": "flat because 3 does not lie between 0 and 1",
        "clip(x, 0, 5)": "through because 3 lies between 0 and 5",
        "clip(7, 0, x)": "holds 7 at this bound",
        "clip(1, 0, x)": "1 does not reach this bound",
        "where(x > 5, x, 1)": "chose the other branch because its condition is false",
        "where(x < 5, x, 1)": "chose this branch because its condition is true",
        "floor(x / 2)": "floor is flat between its jumps",
        "sign(x)": "sign is flat between its jumps",
        "x // 2": "flat between its jumps",
        "x * Value(0)": "the factor u₁ is 0",
        "tanh(2 * x)": "nearly flat because its input, 6,",
    }.items(),
)
def test_an_operation_that_gates_or_chooses_says_why(formula, words):
    x = Value(3, label="input")
    h = +x
    h.label = "h"  # so that unlabelled steps are taken as one
    root = 2 * eval(formula, FUNCTIONS | {"x": h}) + 1
    assert words in " ".join(str(explain(root, x)).split())
    assert any(words in move.lines[-1].lower() for move in stepper(root, x).moves)


def test_it_prints_to_a_pipe_that_takes_no_unicode():
    program = (
        "import autograd, nn\n"
        "x = autograd.Value(-2, label='x₁')\n"
        "print(autograd.explain(x**4 + autograd.Value(1, label='θ') * x, x))\n"
        "print(nn.trace(nn.MLP(1, [2, 2, 1]), [1], 0))"
    )
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=env).decode("ascii")
    assert "dv1/dx1 = 4*x1^3 = 4 * (-2)^3 = -32" in printed and "h^21" in printed


def test_paths_that_meet_are_added():
    x = Value(2, label="x")
    assert [line.strip() for line in str(explain(x.log() * x, x)).splitlines()[-4:]] == [
        "∂f/∂x = ∂f/∂x directly + ∂f/∂v₁ · ∂v₁/∂x",
        "= 0.693 + 2 × 0.5",
        "= 0.693 + 1 = 1.69",
        "(x is used twice, in f and v₁, so its paths add)",
    ]


def test_exponentially_many_paths_take_a_step_for_each_node():
    x = y = Value(1)
    for _ in range(100):
        y = y + y
    explanation = explain(y, x)
    assert explanation.value == 2.0**100 and len(explanation.steps) == 100


def test_steps_taken_as_one_give_the_same_derivative():
    x = Value(0.3, label="x")
    h = x.tanh()
    h.label = "h"
    root = (h * h - 2 * h).exp()
    short, long = explain(root, x, 17), explain(root, x, every_node=True)
    assert [step.name for step in short.steps] == ["h", "x"] and len(long.steps) == 5
    t = math.tanh(0.3)
    assert short.value == pytest.approx(math.exp(t * t - 2 * t) * (2 * t - 2) * (1 - t * t))
    check_the_arithmetic(short)


def test_corners_and_missing_paths_are_named():
    x = Value(0, label="x")
    assert "a kink" in str(explain(abs(x), x))
    assert "nothing passes" in str(explain((x - 1).relu(), x))
    assert "not computed from it" in str(explain(Value(1) + 1, x))
    assert (explain(Value(1) + 1, x).value, explain(x, x).value) == (0, 1)


def test_a_derivative_that_does_not_exist_is_not_explained():
    x, y = Value(0), Value(1)
    with pytest.raises(UndefinedDerivative, match=r"sqrt\(0\)"):
        explain(x.sqrt() + y, x)
    assert explain(x.sqrt() + y, y).value == 1


def test_a_primitive_whose_rule_has_no_formula_shows_its_number():
    bump = autograd.primitive("bump", math.sin, lambda x, out: math.cos(x))
    x = Value(0, label="x")
    assert str(explain(bump(x), x)) == "    f = bump(x)\n∂f/∂x = 1"


def test_latex():
    w = Value(2, label="W₁₂")
    explanation = explain(1 / w, w)
    assert r"f &= \frac{1}{W_{12}}" in explanation.latex
    assert r"\frac{\partial f}{\partial W_{12}} &= " in explanation._repr_latex_()
    assert r"\input" not in explain(Value(1, label=r"\input{a}") * w, w).latex


TYPESET = {
    "ŷ": r"\hat{y}",
    "y\u0302₁": r"\hat{y}_{1}",
    "x̄": r"\bar{x}",
    "θ̃": r"\tilde{{\theta}}",
    "î": r"\hat{\imath}",
    "dŷ": r"d\hat{y}",
    "v⃗": r"\vec{v}",
    "hₜ₋₁": "h_{t{-}1}",
    "W⁽ˡ⁾ᵢ,ⱼ": "W^{{(}l{)}}_{i,j}",
    "wᵀ": "w^{T}",
    "∇ℒ": r"({\nabla}\mathcal{L})",
    "ℓ": r"{\ell}",
    "𝐱": r"\mathbf{x}",
    "½": "{1{/}2}",
}


@pytest.mark.parametrize("label", TYPESET)
def test_a_label_is_typeset_as_it_looks(label):
    x = Value(1, label=label)
    assert rf"\frac{{\partial f}}{{\partial {TYPESET[label]}}}" in explain(2 * x, x).latex


def test_a_power_of_a_name_with_a_superscript_has_brackets():
    x = Value(0.5, label="a²₁")
    h = x.tanh()
    h.label = "h²₁"
    assert "= 1 − (h²₁)² = 1 − 0.4621² =" in str(explain(h, x))
    assert "{(h^{2}_{1})}^{2}" in explain(h, x).latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex on PATH")
def test_latex_compiles_whatever_the_labels(tmp_path):
    labels = [*AWKWARD_LABELS, *TYPESET, "W²₁₂", "x²'", "é", "x²₁³", "5°", "ÆÇØßıŁőŒşțą", "\u0302"]
    leaves = [Value(1e-9, label=label) for label in labels]
    program, point = random_program(0, 25)
    xs = [Value(x) for x in point]
    parts = [explain(sum(leaf**2 for leaf in leaves), leaves), explain(program(FUNCTIONS, *xs), xs)]
    shared = [Value(-1e-9, label=label) for label in ("a_b", "50% #1")]
    chain = autograd.maximum(*shared)
    for _ in range(40):
        chain = (chain * shared[0] + shared[1].relu()).sin()
    chain.label = "{"
    parts += [explain(chain, shared), explain(abs(shared[1]) * shared[1], shared[1])]
    body = "\n".join(part.latex for part in parts)
    document = (
        rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    )
    (tmp_path / "a.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "a.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout[-800:]
