import json
import sys

import pytest
from micrograd.engine import Value as MicrogradValue

import autograd
from autograd.tutor import check_engine
from autograd.tutor.mistakes import MISTAKES
from tests.autograd.tutor import engines
from tests.autograd.tutor.engines import CLOSURES, CORRECT, FAULTY, SEVERAL, edit, load


def mistakes(source, ops=None):
    return {finding.mistake for finding in check_engine(load(source), ops).findings}


@pytest.mark.parametrize(
    "cls",
    [MicrogradValue, autograd.Value, *map(load, CORRECT.values())],
    ids=["micrograd", "chalkgrad", *CORRECT],
)
def test_a_correct_engine_passes_in_silence(cls, capsys):
    report = check_engine(cls)
    assert report, report
    assert report.score == 1
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("mistake", "index"), [(name, i) for name in FAULTY for i in range(len(FAULTY[name]))]
)
def test_one_fault_gets_its_name_and_no_other(mistake, index):
    report = check_engine(load(FAULTY[mistake][index]))
    assert [finding.mistake for finding in report.findings] == [mistake]
    assert not report
    assert 0 <= report.score < 1


@pytest.mark.parametrize(
    "change",
    [("node(a.data ** n", "node(a.data ^ n"), ("(a, -math.sin", "(a.data, -math.sin")],
)
def test_a_slip_with_plain_numbers_is_not_blamed_on_constants(change):
    assert mistakes(edit(engines.SLOPES, change)) == {"raises"}


@pytest.mark.parametrize(("term", "mistake"), [("...", "missing_operation"), ("rule", "raises")])
def test_a_term_that_is_no_number_is_not_blamed_on_a_reflected_operator(term, mistake):
    assert mistakes(edit(CLOSURES, ("(1 - out.data ** 2) * out.grad", term))) == {mistake}


def test_an_exception_inside_a_library_is_placed_in_the_engine():
    source = edit(CLOSURES, ("math.tanh(self.data)", "__import__('statistics').mean([])"))
    assert ", in tanh)" in check_engine(load(source)).findings[0].message


def test_a_rule_that_adds_zero_is_not_said_to_forget_its_operand():
    slip = "other.data * out.grad", "other.grad * out.grad"
    assert mistakes(edit(CLOSURES, slip)) == {"wrong_slope"}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (("def relu(self)", "def relu(self, x)"), "cannot be called so: x.relu()."),
        (("+= other.data * out", "+= other * out"), "where a number is usual: x * y."),
    ],
)
def test_an_oddity_that_costs_nothing_gets_a_note(change, words):
    report = check_engine(load(edit(CLOSURES, change)))
    assert report and report.notes[0].endswith(words)


def test_every_mistake_has_a_faulty_engine():
    assert FAULTY.keys() == MISTAKES.keys()


@pytest.mark.parametrize(("changes", "expected"), SEVERAL)
def test_several_faults_are_told_apart(changes, expected):
    assert mistakes(edit(CLOSURES, *changes)) == expected


@pytest.mark.parametrize(
    "source", [FAULTY["operands_unordered"][0], FAULTY["wrong_order"][2], FAULTY["wrong_order"][0]]
)
def test_a_fault_that_depends_on_addresses_gets_the_same_report_each_time(source):
    assert len({check_engine(load(source)).to_json() for _ in range(3)}) == 1


def test_an_example_runs_and_gives_the_numbers_stated():
    cls = load(edit(CLOSURES, engines.UNSEEDED, engines.TANH_ALONE, engines.RSUB_REVERSED))
    findings = check_engine(cls).findings
    assert len(findings) == 3
    for finding in findings:
        *setup, last = finding.example.splitlines()
        for engine, number in [(cls, finding.actual), (load(CLOSURES), finding.expected)]:
            names = {"Value": engine}
            exec("\n".join(setup), names)
            assert eval(last, names) == pytest.approx(number)


def test_the_report_as_text_and_as_json():
    report = check_engine(load(edit(CLOSURES, engines.OVERWRITE)), ["+", "*"])
    data = json.loads(report.to_json())
    (finding,) = data["findings"]
    assert (data["passed"], data["score"]) == (False, report.score)
    assert (finding["expected"], finding["actual"]) == (2, 1)
    assert finding["operations"] == ["x + y", "x * y"]
    assert "`x + x` at x = 3, x.grad should be 2, but is 1" in str(report)
    assert "+=" not in str(report)  # a hint is not the solution


def test_an_operation_is_either_examined_or_waiting():
    report = check_engine(load(edit(CLOSURES, engines.OVERWRITE)))
    examined = str(report).partition("Examined: ")[2].partition(".\n")[0].split(", ")
    assert "-x" in report.waiting and ", ".join(report.waiting) in report.notes[0]
    assert sorted(examined + report.waiting) == sorted(report.operations)


def test_a_division_that_works_counts_though_another_power_does_not():
    fractional = load(edit(CLOSURES, ("+= n * self", "+= int(n) * self")))
    report = check_engine(fractional)
    assert [finding.operations for finding in report.findings] == [("x ** 2",)]
    assert not report.waiting
    assert "x / y" in check_engine(load(edit(CLOSURES, engines.UNLOWERED))).waiting


def test_more_faults_cost_more():
    faults = [engines.OPEN_GATE, engines.UNLOWERED, engines.UNREVERSED]
    one, three = (check_engine(load(edit(CLOSURES, *faults[:n]))).score for n in (1, 3))
    assert one > three > 0


@pytest.mark.parametrize(
    ("source", "ops", "expected"),
    [
        (engines.FORWARD_MODE, ["+", "__mul__"], set()),
        (engines.FORWARD_MODE, "+ * constants", {"unwrapped_constant", "missing_reflected"}),
        (engines.FORWARD_MODE, ["add", "radd"], {"missing_reflected"}),
        (engines.FORWARD_MODE, ["add", "tanh", "cube"], {"missing_operation"}),
        (edit(engines.TAPE, ("def __r", "def r")), ["sub", "div"], set()),
        (edit(engines.TAPE, engines.UNLOWERED), ["+", "relu"], set()),
        (edit(CLOSURES, engines.UNLOWERED), ["/"], {"exponent_not_lowered"}),
        (edit(CLOSURES, engines.TANH_ALONE), ["tanh"], {"missing_upstream"}),
        (edit(engines.TAPE, ("def cos", "def wave")), ["wave"], set()),
        (edit(engines.TAPE, ("def cos", "def wave"), ("-math", "math")), ["wave"], {"wrong_sign"}),
    ],
    ids=range(10),
)
def test_ops_says_what_counts(source, ops, expected):
    assert mistakes(source, ops) == expected


def test_a_subclass_whose_results_lack_its_method_gets_a_note():
    class Mine(MicrogradValue):
        def abs_(self):
            return self.relu() + (-self).relu()

        __abs__ = abs_

    report = check_engine(Mine)
    assert report
    assert "leaves only: abs(x)" in report.notes[0]


def test_an_exception_is_told_with_its_place():
    (finding,) = check_engine(load(FAULTY["raises"][0]), ["tanh"]).findings
    assert "NameError: name 'tanh' is not defined (line 44, in tanh)" in finding.message


@pytest.mark.parametrize("renaming", engines.RENAMINGS)
def test_other_names_change_no_verdict_and_the_examples_use_them(renaming):
    faults = [engines.OVERWRITE, engines.UNSEEDED, engines.UNREVERSED, engines.OPEN_GATE]
    for source in [CLOSURES, *(edit(CLOSURES, fault) for fault in faults)]:
        names = {}
        exec(edit(source, *engines.RENAMINGS[renaming]), names)
        cls = next(x for x in names.values() if isinstance(x, type))
        report, usual = check_engine(cls), check_engine(load(source))
        assert [f.mistake for f in report.findings] == [f.mistake for f in usual.findings]
        assert report.score == usual.score
        assert report.notes[0].startswith("Took ")
        for finding in report.findings:
            *setup, last = finding.example.splitlines()
            exec("\n".join(setup), names)
            assert eval(last, names) == pytest.approx(finding.actual)


def test_members_are_found_by_what_they_do():
    changes = [(".data", ".p"), (".grad", ".q"), ("backward", "go"), ("def tanh", "def squash")]
    extra = ("self.q = 0.0", "self.a, self.q = 0, 0.0")
    report = check_engine(load(edit(CLOSURES, *changes, extra)))
    assert report, report
    assert report.notes == [
        "Took x.p for x.data, x.q for x.grad, x.go() for x.backward(), x.squash() for x.tanh()."
    ]


def test_a_leaf_is_made_as_the_class_wants_it():
    source = edit(
        engines.SLOPES,
        ("__init__(self, data)", "__init__(self, data, label, requires_grad=False)"),
        ("= data, 0.0, ()", "= data, 0.0 if requires_grad else None, ()"),
        ("Value(data)", "Value(data, '', True)"),
        ("Value(x)", "Value(x, '', True)"),
        ("Value(b)", "wrap(b)"),
        ("upstream=1.0", "upstream"),
        ("self.grad = 1.0", "self.grad = upstream"),
    )
    report = check_engine(load(source))
    assert report, report
    assert "Value(2.5, label='', requires_grad=True) for" in report.notes[0]
    assert "x.backward(1.0) for" in report.notes[0]


def test_a_faulty_backward_is_not_passed_over_for_a_better_method():
    source = edit(
        engines.PATHS, ("    def backward", "    def backprop"), (".backward(", ".backprop(")
    )
    source += "    def backward(self): pass"
    assert mistakes(source) == {"rules_never_run"}


def test_operators_that_are_absent_are_a_note_unless_they_are_asked_for():
    cls = load(CORRECT["no 2 - x and no 2 / x"])
    assert check_engine(cls).notes == ["Not written, and not counted: 2 - x, 2 / x."]
    assert check_engine(cls, "+ - * /")
    assert not check_engine(cls, "+ - * / constants")


def test_each_exception_is_a_finding_of_its_own():
    changes = [("math.tanh", "tanh"), ("math.log", "math.ln"), ("max(self.data, 0.0)", "[][0]")]
    assert len(check_engine(load(edit(CLOSURES, *changes))).findings) == 3
    (same,) = check_engine(load(edit(CLOSURES, ("import math", "")))).findings
    assert "So too in x.tanh(), x.log()" in same.message


def test_ctrl_c_gets_through_and_the_tracer_is_put_back():
    before = sys.gettrace()
    with pytest.raises(KeyboardInterrupt):
        check_engine(load(edit(CLOSURES, ("self.grad = 1.0", "raise KeyboardInterrupt"))))
    assert sys.gettrace() is before


def test_bad_arguments_are_explained():
    with pytest.raises(TypeError, match="the class itself"):
        check_engine(MicrogradValue(1))
    for ops, message in [([], "empty"), (["%"], "no operation"), (["constants"], "operators")]:
        with pytest.raises(ValueError, match=message):
            check_engine(MicrogradValue, ops)
