"""Which class is marked, and that only what it needs is run."""

import sys

import pytest

from autograd.tutor.submission import check_source
from tests.autograd.tutor.engines import CLOSURES, FORWARD_MODE, OPEN_GATE, RENAMINGS, edit

NEVER = "raise KeyboardInterrupt"  # nothing catches this one
WITHOUT_TANH = edit(CLOSURES, ("def tanh", "def _tanh"))
SETTER = "def add_to(cls):\n    return lambda f: setattr(cls, f.__name__, f)\n"


@pytest.mark.parametrize(
    "source",
    [
        f"import math, no_such_library\n%matplotlib inline\n!pip install x\n{CLOSURES}\n{NEVER}",
        f"!pip install x \\\n    y z\n{CLOSURES}",
        f"get_ipython().run_line_magic('matplotlib', 'inline')\n{CLOSURES}",
        f"{CLOSURES}\ndef train():\n    Value.tape = []\n    {NEVER}\ntrain()\nloss = train()",
        f"{CLOSURES}\nfor step in range(9):\n    Value.steps = 0\n    {NEVER}",
        f"{edit(CLOSURES, OPEN_GATE)}\n{CLOSURES}\nfrom micrograd.engine import Value",
        f"{CLOSURES}\nclass Value:\n    pass",
        f"{CLOSURES}\nclass Neuron(no_such.Module):\n    def backward(self): pass",
        edit(CLOSURES, ("import math", "")) + "import math",
        edit(CLOSURES, ("import math", "from math import *"), ("math.", "")) + "tanh = Value(1)",
        edit(
            CLOSURES,
            ("import math", "from math import e, tanh, log"),
            ("math.exp", "e ** "),
            ("math.", ""),
        )
        + "e = Value(2.0) * Value(3.0); e.label = 'e'\nset = max = 3",
        edit(
            CLOSURES,
            ("max(", "sum("),
            ("import math", "import math\ndef sum(a, b): return max(a, b)"),
        ),
        edit(CLOSURES, ("__add__(self, other)", "__add__(self, other: Value) -> Value")),
        edit(CLOSURES, ("math.tanh", "TANH"))
        + "def prepare():\n    global TANH\n    TANH = math.tanh\nprepare()",
        edit(CLOSURES, ("math.tanh", "RULES['tanh']"))
        + "RULES = {}\nfor name in ['tanh']:\n    RULES[name] = getattr(math, name)",
        WITHOUT_TANH + "def f(x): return x._tanh()\nValue.tanh = f\ndef f(x): pass\nValue.f = f",
        WITHOUT_TANH + "for name in ['tanh']:\n    setattr(Value, name, Value._tanh)",
        WITHOUT_TANH + SETTER + "@add_to(Value)\ndef tanh(x): return x._tanh()",
        WITHOUT_TANH + "def install(cls):\n    cls.tanh = lambda x: x._tanh()\ninstall(Value)",
        WITHOUT_TANH + "class Value(Value):\n    def tanh(self): return self._tanh()",
        edit(
            CLOSURES,
            ("import math", "import math\nfrom dataclasses import *\nfrom typing import ClassVar"),
            ("class Value:", "@dataclass(eq=False)\nclass Value:\n    made: ClassVar[list] = []"),
        ),
        edit(
            CLOSURES,
            ("import math", "import math, dataclasses as dc\nfrom typing import *"),
            ("class Value:", "@dc.dataclass(eq=False)\nclass Value:\n    all: ClassVar[list] = []"),
        ),
        *(edit(CLOSURES, *changes) for changes in RENAMINGS.values()),
    ],
    ids=lambda source: "",
)
def test_the_whole_engine_is_found_and_nothing_else_runs(source):
    modules = set(sys.modules)
    report = check_source(source)
    assert report, report
    assert {"x.tanh()", "x.exp()", "x.relu()"} <= {*report.operations}
    assert not [name for name in sys.modules.keys() - modules if "engine.py" in name]


def test_the_last_definition_counts_even_if_an_earlier_one_was_right():
    report = check_source(FORWARD_MODE + edit(CLOSURES, OPEN_GATE))
    assert [finding.mistake for finding in report.findings] == ["wrong_gate"]
    assert "2 definitions" in report.notes[0]
    report = check_source(FORWARD_MODE + edit(CLOSURES, ("= 0.0\n", "= zero\n")))
    assert "'zero' is not defined" in report.findings[0].message


def test_a_statement_that_was_needed_and_failed_is_named():
    report = check_source(edit(CLOSURES, ("import math", "import no_such_math as math")))
    (finding,) = report.findings
    assert "No module named 'no_such_math'" in finding.message
    assert "line 2" in report.notes[0]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("", "no code"),
        ("class Neuron:\n    def __call__(self, x): pass", "no class"),
        ("x = (", "line 1"),
        ("if __name__ == '__main__':\n    class Value: pass", "does not define Value"),
        ("class Value(Base): pass", "'Base' is not defined"),
    ],
)
def test_text_without_an_engine_is_refused_with_the_cause(source, words):
    with pytest.raises(ValueError, match=words):
        check_source(source)
