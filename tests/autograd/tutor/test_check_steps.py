import math
import random

import pytest

from autograd import UndefinedDerivative, Value, dot, logsumexp, primitive, total
from autograd.tutor import check_steps
from nn import MLP, cross_entropy

X, TARGET = (0.9, 0.1, 0.8), (0.01, 0.99)
W = [(0.9, 0.3, 0.4), (0.2, 0.8, 0.2), (0.1, 0.5, 0.6)]
V = [(0.3, 0.7, 0.5), (0.6, 0.5, 0.2)]
PRINTED = {"a1": 1.16, "a2": 0.42, "a3": 0.62, "h1": 0.761, "h2": 0.603, "h3": 0.650}
PRINTED |= {"z1": 0.975, "z2": 0.888, "o1": 0.726, "o2": 0.708, "E": 0.59218}


def named(label, value):
    value.label = label
    return value


def network(w=W, v=V, weigh=dot):
    signals = X
    for matrix, (weight, into, out) in [(w, "Wah"), (v, "Vzo")]:
        rows = [
            [Value(x, label=f"{weight}{i}{j}") for j, x in enumerate(row, 1)]
            for i, row in enumerate(matrix, 1)
        ]
        sums = [named(f"{into}{i}", weigh(row, signals)) for i, row in enumerate(rows, 1)]
        signals = [named(f"{out}{i}", s.sigmoid()) for i, s in enumerate(sums, 1)]
    return named("E", total((t - o) ** 2 for o, t in zip(signals, TARGET)))


def one_by_one(ws, xs):
    return sum(w * x for w, x in zip(ws, xs))


def on_paper(w, v, keep, slip=None):
    """The same network in plain floats. `keep` rounds each number; the one at `slip` is wrong."""
    values, grads = {}, {}

    def write(table, label, x):
        wrong = slip == (label, table is grads)
        table[label] = keep(x + wrong * math.copysign(0.02 + 0.2 * abs(x), x))
        return table[label]

    def layer(matrix, inputs, into, out):
        sums = [
            write(values, f"{into}{i}", sum(keep(a * b) for a, b in zip(row, inputs)))
            for i, row in enumerate(matrix, 1)
        ]
        return [write(values, f"{out}{i}", 1 / (1 + math.exp(-s))) for i, s in enumerate(sums, 1)]

    def back(outputs, upstreams, inputs, weight, into, out):
        deltas = []
        for i, (o, upstream) in enumerate(zip(outputs, upstreams), 1):
            upstream = write(grads, f"{out}{i}", upstream)
            deltas.append(write(grads, f"{into}{i}", upstream * keep(o * (1 - o))))
            write(grads, f"{weight}{i}1", deltas[-1] * inputs[0])
        return deltas

    h = layer(w, X, "a", "h")
    o = layer(v, h, "z", "o")
    deltas = back(o, [2 * (a - t) for a, t in zip(o, TARGET)], h, "V", "z", "o")
    back(
        h, [sum(keep(d * row[j]) for d, row in zip(deltas, v)) for j in range(3)], X, "W", "a", "h"
    )
    return values, grads


def random_weights(chance):
    return [[[chance.randint(-15, 15) / 10 for _ in X] for _ in range(n)] for n in (3, 2)]


KEEPERS = [
    lambda x: round(x, 3),
    lambda x: math.trunc(round(x * 1000, 6)) / 1000,
    lambda x: round(x, 4),
    lambda x: x,
]


@pytest.mark.parametrize("weigh", [dot, one_by_one])
def test_the_worked_example_went_wrong_at_the_hidden_output(weigh):
    grads = {"o1": 1.432, "V11": 0.216777826848, "h1": 0.0624363156, "W11": 0.010220269181}
    report = check_steps(network(weigh=weigh), PRINTED, grads)
    assert report.slips == ["h1"]
    assert not report
    verdicts = {step.label: step.verdict for step in report.steps if step.kind == "grad"}
    assert verdicts == {"o1": "correct", "V11": "correct", "h1": "slip", "W11": "follows"}
    assert report.score == pytest.approx(14 / 15)
    assert "used 0.2 for 0.6" in str(report)
    assert report.steps[-1].exact == pytest.approx(0.002568808322)


def test_the_worked_examples_smaller_slips():
    grads = {"o1": 1.437, "z1": 0.285853788, "z2": -0.116599104, "h1": 0.0624363156}
    # 0.706 is written once and never used, so what comes after it is plainly correct.
    report = check_steps(network(), PRINTED | {"o2": 0.706}, grads)
    assert report.slips == ["o2", "o1", "h1"]
    assert [step.label for step in report.steps if step.verdict == "follows"] == ["z1"]


@pytest.mark.parametrize("values", [PRINTED, None])
def test_the_tolerance_is_that_of_the_step(values):
    for honest in (0.002537, 0.002569, 0.0027, 0.003, 0.002):
        assert check_steps(network(), values, {"W11": honest})
    for wrong in (0.010220269181, 0.005138, 0.001284, -0.002569, 0.004, 0):
        assert check_steps(network(), values, {"W11": wrong}).slips == ["W11"]


@pytest.mark.parametrize("seed", range(12))
def test_honest_rounding_passes_however_much_is_written_down(seed):
    chance = random.Random(seed)
    weights = random_weights(chance)
    sheet = on_paper(*weights, KEEPERS[seed % 4])
    part = [{k: x for k, x in table.items() if chance.random() < 0.3} for table in sheet]
    assert check_steps(network(*weights), *sheet)
    assert check_steps(network(*weights), *part)


@pytest.mark.parametrize(
    "slip", [(label, is_grad) for label in ("a2", "h1", "z1", "o2") for is_grad in (False, True)]
)
def test_a_slip_that_is_carried_on_counts_once(slip):
    weights = random_weights(random.Random(str(slip)))
    report = check_steps(network(*weights), *on_paper(*weights, KEEPERS[0], slip))
    found = [(step.label, step.kind == "grad") for step in report.steps if step.verdict == "slip"]
    assert found == [slip]


@pytest.mark.parametrize(
    ("grads", "words"),
    [
        ({"o1": -1.432}, "sign"),
        ({"o1": 0.716}, "factor of 2"),
        ({"h1": 0.085}, "path through z2"),
        ({"z1": 1.432}, "local slope of o1"),
        ({"z1": 0.199}, "gradient of o1"),
        ({"z1": 0.035}, "from its input"),
        ({"o1": 1.4}, "keep 3 decimals"),
    ],
)
def test_a_usual_slip_gets_a_hint(grads, words):
    assert words in check_steps(network(), PRINTED, grads).steps[-1].hint


def test_a_slip_is_carried_along_every_path_or_along_none():
    xs = [Value(x, label=f"x{i}") for i, x in enumerate((1, 2, 4), 1)]
    mean = sum(xs) / 3
    deviations = [x - mean for x in xs]
    spread = (sum(d**2 for d in deviations) / 3).sqrt()
    ys = [named(f"y{i}", d / spread) for i, d in enumerate(deviations, 1)]
    root = ys[0] - 2 * ys[1] + 0.5 * ys[2]

    def slope(upstream):  # the closed form for layer norm
        along = sum(g * y.data for g, y in zip(upstream, ys)) / 3
        return round((upstream[0] - sum(upstream) / 3 - ys[0].data * along) / spread.data, 3)

    right, carried = slope([1, -2, 0.5]), slope([1, 2, 0.5])
    numbers = {right: "correct", carried: "follows"}
    numbers |= {
        x / 10: "slip" for x in range(-6, 12) if min(abs(x / 10 - n) for n in numbers) > 0.02
    }
    for number, verdict in numbers.items():
        assert verdicts_of(root, None, {"y2": 2, "x1": number}) == ["slip", verdict]


def test_after_a_wrong_value_every_slope_is_worked_the_same_way():
    s = Value(2, label="s")
    root = named("a", 1 / s) + 10 * named("b", 3 / s)
    # The slope of c / s is -c / s², or minus the value as written over s. Not one of each.
    for grad, verdict in [(-7.75, "correct"), (7.75, "follows"), (7.25, "slip"), (-7.25, "slip")]:
        assert verdicts_of(root, {"a": -0.5, "b": -1.5}, {"s": grad})[-1] == verdict


def test_digits_sets_the_precision():
    assert check_steps(network(), {"h1": 0.76}, digits=2)
    assert not check_steps(network(), {"h1": 0.761}, digits=5)
    assert not check_steps(network(), {"a1": 1.161})
    assert not check_steps(network(), {"a1": 1.159})


def test_any_graph_labelled_by_hand():
    cube = primitive("cube", lambda x: x**3, lambda x, out: 3 * x**2)
    x, y = Value(2, label="x₁"), Value(-3, label="y")
    ratio = named("r", x / y)
    root = named("f", logsumexp([cube(x) * ratio, -5]) + ((y.relu() * x).sqrt() - 1).relu() + x * x)
    share = 1 / (1 + math.exp(1 / 3))
    values = {"r": -0.667, "f": 4 + math.log(math.exp(-16 / 3) + math.exp(-5))}
    assert check_steps(root, values, {"r": 8 * share, "x1": 4 - 32 / 3 * share})
    assert check_steps(root, values, {"r": 8 * share, "x1": -32 / 3 * share}).slips == ["x1"]


@pytest.mark.parametrize("label", ["W¹₂₁", "W121", "W1_21", "W^1_{2,1}", " W121 "])
def test_a_networks_label_may_be_typed_in_ascii(label):
    model = MLP(2, [2, 2, 1], seed=0)
    weight = model.layers[0].neurons[1].w[0]
    assert check_steps(model([1, 2]), {label: weight.data})


def test_a_slip_that_leaves_the_domain_is_still_marked():
    root = named("y", named("u", Value(2) + 2).log())
    assert check_steps(root, {"u": -4, "y": 1.386}).slips == ["u"]
    assert check_steps(root, {"u": -4, "y": -1.386}, {"u": -0.25}).slips == ["u", "y"]


def test_it_marks_the_pass_as_computed_and_changes_no_grad():
    w = Value(3, label="w")
    root = w * w
    w.data, w.grad = 10, 5
    assert check_steps(root, {"w": 3}, {"w": 6})
    assert (w.grad, root.grad) == (5, 0)


def test_blanks_earn_nothing_and_are_no_slips():
    report = check_steps(network(), {"a1": 1.16, "h1": None, "z1": ..., "o1": 0.726})
    assert (bool(report), report.slips, report.score) == (False, [], 0.5)
    assert not check_steps(network())


def test_bad_input_is_explained():
    twins = Value(1, label="x") + Value(2, label="x")
    closure = Value(1, (Value(1),), "mine", label="c")
    for error, message, *arguments in [
        (ValueError, "'W111'. Try one of: W11", network(), {"W111": 1}),
        (ValueError, "2 nodes have", twins, {"x": 1}),
        (ValueError, "Set .label", Value(1), {"x": 1}),
        (ValueError, "same node", network(), {"h1": 1, "h₁": 1}),
        (ValueError, "For a blank", network(), {"h1": math.nan}),
        (ValueError, "count of decimals", network(), {}, {}, -1),
        (TypeError, "'h1'.*Convert text", network(), {"h1": "0.761"}),
        (TypeError, "maps labels", network(), [0.761]),
        (TypeError, "end of the calculation", 0.5),
        (TypeError, "primitive", closure, {"c": 1}),
        (UndefinedDerivative, "no finite slope", Value(0, label="x").sqrt(), {}, {"x": 0}),
    ]:
        with pytest.raises(error, match=message):
            check_steps(*arguments)


def verdicts_of(*arguments):
    return [step.verdict for step in check_steps(*arguments).steps]


def test_carrying_a_zero_earns_no_mark_and_is_no_second_slip():
    grads = {"o1": 0, "z1": 0, "V11": 0}
    assert verdicts_of(network(), None, grads) == ["slip", "trivial", "trivial"]
    assert check_steps(network(), None, grads).score == 0
    assert verdicts_of(network(), {"a1": 0, "h1": 0.5}) == ["slip", "trivial"]
    assert verdicts_of(network(), {"o1": 1}, {"z1": 0}) == ["slip", "trivial"]


def test_real_work_beside_a_zero_earns_its_mark():
    through_z2 = on_paper(W, V, lambda x: x)[1]["z2"] * V[1][0]
    assert verdicts_of(network(), None, {"z1": 0, "h1": through_z2}) == ["slip", "follows"]


def test_a_zero_that_a_relu_decides_on_earns_its_mark():
    root = 3 * named("h", named("a", Value(2) * 1).relu())
    assert verdicts_of(root, {"a": -2, "h": 0}, {"a": 0}) == ["slip", "follows", "follows"]
    assert verdicts_of(root, {"a": 0, "h": 0}, {"a": 0}) == ["slip", "trivial", "trivial"]
    assert verdicts_of(root, None, {"h": 0, "a": 0}) == ["slip", "trivial"]


@pytest.mark.parametrize("classes", [2, 3, 30])
def test_cross_entropy_is_marked_as_p_minus_y(classes):
    logits = [Value(math.sin(k), label=f"z{k}") for k in range(classes)]
    loss = cross_entropy(logits, 1)
    loss.label = "E"
    whole = sum(math.exp(z.data) for z in logits)
    p = [math.exp(z.data) / whole for z in logits]
    grads = {f"z{k}": round(p[k] - (k == 1), 3) for k in range(classes)}
    assert check_steps(loss, {"E": round(-math.log(p[1]), 3)}, grads)
    assert check_steps(loss, grads=grads | {"z1": round(p[1], 3)}).slips == ["z1"]
