from textwrap import indent

import pytest

import autograd
import nn
from autograd.tutor import Exercise, check_engine
from autograd.tutor.submission import check_source
from tests.autograd.tutor.engines import CLOSURES, OVERWRITE, UNREVERSED, edit, load


def layer_norm(xs, gain):
    mean = sum(xs) / len(xs)
    spread = (sum((x - mean) ** 2 for x in xs) / len(xs) + 1e-5).sqrt()
    return [gain * (x - mean) / spread for x in xs]


EXERCISES = {
    "softmax": Exercise("softmax", nn.softmax, [1, 2, 3]),
    "layer_norm": Exercise("layer_norm", layer_norm, [1, 2, 4], 1.5),
    "huber": Exercise("huber", lambda x: x * x / 2 if abs(x) < 1 else abs(x) - 0.5, 2),
}
COMPOSED = """
def softmax(xs):
    terms = [x.exp() for x in xs]
    return [term / sum(terms) for term in terms]
"""
FUSED = """
def softmax(xs):
    whole = sum(math.exp(x.data) for x in xs)
    outs = [Value(math.exp(x.data) / whole, xs) for x in xs]
    def rule(i):
        for j, x in enumerate(xs):
            x.grad += outs[i].data * ((i == j) - outs[j].data) * outs[i].grad
    for i, out in enumerate(outs):
        out.rule = lambda i=i: rule(i)
    return outs
"""
NORM = """
def layer_norm(xs, gain):
    mean = sum(xs) / len(xs)
    variance = sum((x - mean) ** 2 for x in xs) / len(xs)
    return [gain * (x - mean) * (variance + 1e-5) ** -0.5 for x in xs]
"""
HUBER = """
def huber(x):
    out = Value(x.data ** 2 / 2 if abs(x.data) < 1 else abs(x.data) - 0.5, (x,))
    def rule():
        x.grad += max(-1, min(x.data, 1)) * out.grad
    out.rule = rule
    return out
"""


def in_the_class(function):
    return edit(CLOSURES, ("    def backward", indent(function, "    ") + "    def backward"))


def examine(source, name, *ops):
    return check_engine(load(source), [*ops, EXERCISES[name]])


@pytest.mark.parametrize(
    ("name", "function"),
    [("softmax", COMPOSED), ("softmax", FUSED), ("layer_norm", NORM), ("huber", HUBER)],
    ids=["composed", "fused", "layer norm", "huber"],
)
def test_a_right_version_passes_wherever_it_stands(name, function):
    static = in_the_class("@staticmethod" + function)
    for source in (CLOSURES + function, in_the_class(function), static):
        report = examine(source, name)
        assert report, report
        assert report.operations == [EXERCISES[name].name]
    assert check_source(CLOSURES + function, ["+", EXERCISES[name]])


@pytest.mark.parametrize(
    ("name", "function", "mistake"),
    [
        ("softmax", "", "missing_operation"),
        ("softmax", edit(COMPOSED, ("x.exp()", "x")), "wrong_value"),
        ("softmax", edit(COMPOSED, ("sum(terms)", "sum(terms).data")), "operand_left_out"),
        ("softmax", edit(COMPOSED, ("x.exp()", "math.exp(x.data)")), "graph_cut"),
        ("softmax", edit(FUSED, ("whole, xs)", "whole, [x])")), "operand_left_out"),
        ("softmax", edit(FUSED, OVERWRITE), "overwritten_gradient"),
        ("softmax", edit(FUSED, (" * outs[i].grad", "")), "missing_upstream"),
        ("softmax", edit(FUSED, ("+=", "-=")), "wrong_sign"),
        ("softmax", edit(FUSED, (": rule(i)", ": [*map(rule, range(3))]")), "wrong_in_combination"),
        ("layer_norm", edit(NORM, ("/ len(xs)\n    r", "/ (len(xs) - 1)\n    r")), "wrong_value"),
        ("layer_norm", edit(NORM, ("sum(xs)", "sum(xs).data")), "wrong_slope"),
        ("layer_norm", edit(NORM, ("gain *", "gain.data *")), "operand_left_out"),
        ("huber", edit(HUBER, ("max(-1, min(x.data, 1))", "min(x.data, 1)")), "wrong_slope"),
        ("huber", edit(HUBER, ("** 2 / 2", "** 2")), "wrong_value"),
    ],
    ids=range(14),
)
def test_a_wrong_version_gets_its_diagnosis_and_an_example_that_runs(name, function, mistake):
    for source in (CLOSURES + function, in_the_class(function)):
        report = examine(source, name, "+", "*")
        (finding,) = report.findings
        assert (finding.mistake, finding.operations) == (mistake, (EXERCISES[name].name,))
        assert report.score < 1
        if finding.actual is not None:
            *setup, last = finding.example.splitlines()
            exec("\n".join([source, *setup]), names := {})
            assert eval(last, names) == pytest.approx(finding.actual)


@pytest.mark.parametrize("function", [COMPOSED, FUSED], ids=["composed", "fused"])
@pytest.mark.parametrize("fault", [UNREVERSED, ("+= out.data * out.grad", "+= out.grad")])
def test_a_fault_of_the_engine_is_not_blamed_on_the_exercise(function, fault):
    report = examine(edit(CLOSURES, fault) + function, "softmax", "+", "*", "/", "**", "exp")
    (finding,) = report.findings
    assert EXERCISES["softmax"].name not in finding.operations


def test_an_exercise_takes_the_place_of_our_operation_of_that_name():
    assert check_engine(autograd.Value, [Exercise("tanh", autograd.tanh, 0.5)])
    report = check_engine(autograd.Value, ["tanh", Exercise("tanh", autograd.sin, 0.5)])
    assert (report.operations, report.findings[0].mistake) == (["tanh(x)"], "wrong_value")


def test_numbers_outside_the_references_domain_are_not_tried():
    source = CLOSURES + "def entropy(p): return -p * p.log()"
    assert check_engine(load(source), [Exercise("entropy", lambda p: -p * p.log(), 0.2)])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("layer norm", abs, 1), "name"),
        (("f", abs), "arguments of one call"),
        (("f", sum, [1] * 31), "30 numbers"),
        (("f", abs, "1"), "numbers and lists"),
        (("f", autograd.log, -1), "On its example"),
        (("f", lambda x: x.data, 1), "must return a Value"),
    ],
)
def test_a_bad_exercise_is_refused(arguments, words):
    with pytest.raises((TypeError, ValueError), match=words):
        Exercise(*arguments)
