"""Long tapes, which the interpreter runs: against Python itself, mostly to the bit."""

import math
import random

import numpy as np
import pytest

import autograd
from autograd import DomainError, Value, grad, jit, value_and_grad
from autograd.compiler.runtime import programs
from autograd.operation import TABLE
from tests.compiling import Counted, each_width, outcome  # noqa: F401

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def all_are_long(monkeypatch):
    monkeypatch.setattr(programs, "SHORT", 0)


def added(terms, start=0):
    """Python's own sum() of floats is more careful, from 3.12 on."""
    for term in terms:
        start = start + term
    return start


FORMS = [
    "{a} * {b} - 1",
    "where({a} > {b}, {a} / 3, abs({b}))",
    "added(w * x for w, x in zip([{row}], [{inputs}])) / 9",
    "added((x * w for w, x in zip([{row}], [{inputs}])), {a}) + {b}",
    "{a} + added([{row}], {a} * {b})",
]


def layers(seed):
    """A program of runs of like operations, on runs of its numbers in any order."""
    rng, size, lines = random.Random(seed), 20, ["def program(xs):", "v = list(xs)"]

    def run(count):
        first, way = rng.randrange(size), rng.choice([0, 1, 1, -1, 3, None])
        if way is None:
            return [f"v[{n}]" if n else "0.5" for n in rng.choices(range(size), k=count)]
        return [f"v[{(first + way * n) % size}]" for n in range(count)]

    for _ in range(8):
        count, terms = rng.choice([1, 4, 5, 8, 11, 24]), rng.choice([1, 2, 7])
        form, inputs = rng.choice(FORMS), ", ".join(run(terms))
        for a, b in zip(run(count), run(count)):
            row = ", ".join(run(terms))
            lines.append(f"v.append({form.format(a=a, b=b, row=row, inputs=inputs)})")
        size += count
    exec(
        "\n    ".join([*lines, "return v[-30:]"]),
        names := {"added": added, "where": autograd.where},
    )
    return names["program"]


@pytest.mark.usefixtures("each_width")
def test_arithmetic_gives_pythons_very_bits():
    rng = random.Random(0)
    for seed in range(25):
        program = layers(seed)
        compiled = jit(f := Counted(program))
        for _ in range(2):
            xs = [rng.uniform(-1, 1) for _ in range(20)]
            assert compiled(xs) == program(xs), seed
        assert f.calls == 1


@pytest.mark.parametrize("name", [name for name, op in TABLE.items() if op.arity])
def test_each_row_of_the_table_alone_and_in_vectors(name):
    op = TABLE[name]

    def f(points):
        return [op(*point[: op.arity]) for point in points]

    def eager(points):
        return [x.data for x in f([[*map(Value, point)] for point in points])]

    for count in 1, 11:
        compiled = jit(f)
        for x in 0.3, 1.7, -2.0, 0.0, 800.0, math.nan:
            points = [[1.5 if name == "acosh" else 0.6, 0.25, 0.5]] * (count - 1) + [[x, -0.5, 1.0]]
            found, expected = outcome(compiled, points), outcome(eager, points)
            if isinstance(expected, tuple):
                assert found == expected
            else:
                np.testing.assert_allclose(found, expected, 2e-14, 1e-305)


def test_a_sum_of_products_is_one_step_for_a_whole_layer(planned):
    def layer(W, x):
        return [sum(w * v for w, v in zip(row, x)) for row in W]

    assert jit(layer)(np.ones((16, 9)), np.ones(9)) == [9] * 16
    assert [x.op for x in planned if x.op not in ("gather", "spread")] == ["scale"]


def test_a_quicker_exp_tips_no_comparison():
    xs = np.random.default_rng(0).normal(size=200).tolist()
    compiled = jit(lambda xs, ys: [autograd.exp(x) == y for x, y in zip(xs, ys)])
    assert all(compiled(xs, [*map(math.exp, xs)]))


def test_a_quicker_exp_hides_no_division_by_zero():
    xs = np.random.default_rng(0).normal(size=40).tolist()
    compiled = jit(lambda xs, ys: [1 / (autograd.exp(x) - y) for x, y in zip(xs, ys)])
    assert compiled(xs, [-1.0] * 40) == pytest.approx([1 / (math.exp(x) + 1) for x in xs])
    for n, x in enumerate(xs):
        with pytest.raises(ZeroDivisionError):
            compiled(xs, [-1.0] * n + [math.exp(x)] + [-1.0] * (39 - n))


def test_squares_of_differences_keep_the_quicker_form(planned):
    compiled = jit(lambda xs: [(1 - x**2) ** 2 / (x**0.5 + 1e-8) for x in xs])
    compiled([0.5] * 9)
    assert planned and not any(step.exact for step in planned)


def test_a_failure_is_not_absorbed_and_a_branch_is_guarded():
    f = Counted(lambda xs: [autograd.tanh(autograd.log(x)) for x in xs] if xs[0] > 1 else xs)
    compiled = jit(f)
    assert compiled([2.0] * 9) == pytest.approx([0.6] * 9) and compiled([0.5] * 9) == [0.5] * 9
    assert f.calls == 2
    with pytest.raises(DomainError):
        compiled([2.0] * 8 + [0.0])


def test_a_slope_that_nobody_asks_for_cannot_fail():
    f = Counted(lambda x: Value(x).sqrt().data)
    compiled = jit(f)
    assert [compiled(x) for x in (0.0, 4.0, 0.0)] == [0, 2, 0] and f.calls == 1


def test_a_chain_far_longer_than_llvm_could_take():
    def decay(x):
        for _ in range(120_000):
            x = x * 0.99999 + 1e-6
        return x

    assert jit(grad(decay))(1.0) == pytest.approx(0.99999**120_000, rel=1e-9)


def test_a_hot_program_goes_to_llvm(monkeypatch):
    def orbit(v):
        x = v[0]
        for _ in range(40):
            x = autograd.sin(x) * v[1]
        return x

    promoted, promote = [], programs.Program.promoted
    monkeypatch.setattr(programs, "HOT", 30)
    monkeypatch.setattr(
        programs.Program, "promoted", lambda p: promoted.append(promote(p)) or promoted[-1]
    )
    eager = value_and_grad(orbit)
    compiled = jit(f := Counted(eager), strict=True)
    for x in np.linspace(0.1, 1, 60).tolist():
        assert np.hstack(compiled([x, 1.5])) == pytest.approx(np.hstack(eager([x, 1.5])), rel=1e-9)
    assert f.calls == 1 and len(promoted) == 1 and not promoted[0].is_interpreted
    with pytest.raises(ValueError, match="sin"):
        compiled([math.inf, 1.5])
