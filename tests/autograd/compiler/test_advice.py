"""Each warning gives advice. Here it is followed, and the function must then compile."""

import warnings
from textwrap import dedent

import pytest

from autograd import jit
from tests.compiling import PREAMBLE, count_eager_calls

SETUP = """
import bisect, enum, heapq, json
rng, w, xs, seen, table = random.Random(0), Value(2.0), [1.0, 2.0, 3.0], set(), {}
rows = [[Value(rng.random())] for _ in range(40)]
docs = ["".join(rng.choices("abc", k=3)) for _ in range(99)]
floats, ints, large = np.ones(4), np.ones(4, int), np.ones((1000, 300))
h, part, grid, made = w * w, floats[1:], [n / 7 for n in range(9)], 0
class Stop(Exception):
    count = 0
def by_hand(v):
    out = Value(2 * v.data, (v,))
    out._backward = lambda: None
    return out
double = autograd.primitive("double", lambda x: 2 * x, lambda x, out: 2.0)
def noise(count):
    return [rng.gauss(0, 1) for _ in range(count)]
"""

# By a part of the advice: a function and its argument at call n; then both, as advised.
ADVICE = {
    "write where": """
        sum(y if y > 0 else y / 9 for y in x) @ noise(30)
        sum(autograd.where(y > 0, y, y / 9) for y in x) @ noise(30)
    """,
    r"write take\(table, t\)": """
        sum(rows[t][0] for t in x).data @ rng.choices(range(40), k=5)
        sum(take(rows, t)[0] for t in x).data @ rng.choices(range(40), k=5)
    """,
    "a count, loop outside": """
        sum(w.data for _ in range(x)) @ n
        x + w.data @ float(n)
    """,
    "Pick the item outside": """
        sum("abc".index(c) for c in docs[x % len(docs)]) @ n
        sum(x) @ ["abc".index(c) for c in docs[n % len(docs)]]
    """,
    "numbers in place of text": """
        float(x) * 2 @ str(n)
        x * 2 @ float(n)
    """,
    "floats in place of a mixture": """
        sum(x) @ [rng.choice([0, 0.5]) for _ in range(30)]
        sum(x) @ [rng.choice([0.0, 0.5]) for _ in range(30)]
    """,
    "lists of few lengths": """
        sum(x) @ noise(n + 1)
        sum(x) @ [*noise(n + 1), *[0.0] * (79 - n)]
    """,
    "Write 0.0 in place of 0": """
        [type(max(0, y)) is int for y in x] @ noise(30)
        [type(max(0.0, y)) is int for y in x] @ noise(30)
    """,
    "draw outside": """
        rng.choices(range(3), weights=x) @ [rng.random() for _ in "abc"]
        [2 * y for y in x] @ [rng.random() for _ in "abc"]
    """,
    "a large number in place of inf": """
        autograd.tanh(x * math.inf) @ n + 1.0
        autograd.tanh(x * 1e99) @ n + 1.0
    """,
    "strict=False to grad": """
        grad(lambda y: y.relu() - (-y).relu())(x) @ 0.0
        grad(lambda y: y.relu() - (-y).relu(), strict=False)(x) @ 0.0
    """,
    "make it a float": """
        x**40 @ n + 9
        x**40 @ float(n + 9)
    """,
    r"with astype\(float\)": """
        x * 3 @ np.float32([n, 1])
        x.astype(float) * 3 @ np.float32([n, 1])
    """,
    "Return it, and format that": """
        f"{2 * x:.2f}" @ n / 7
        2 * x @ n / 7
    """,
    "Make the key an int": """
        table.get(x // 20, 0.0) @ n + 0.5
        table.get(int(x // 20), 0.0) @ n + 0.5
    """,
    "a tuple of ints": """
        table.get(x.tobytes(), 0.0) @ np.array([n % 2])
        table.get(tuple(x), 0.0) @ np.array([n % 2])
    """,
    "Compute it inside": """
        (h * x).backward() @ 1.0
        (w * w * x).backward() @ 1.0
    """,
    r"detach\(\) it": """
        (h * w * x).backward() @ 1.0
        (h.detach() * w * x).backward() @ 1.0
    """,
    "a plain subscript": """
        take(rows, x)[0].grad @ n % 3
        rows[x][0].grad @ n % 3
    """,
    "just the rows": """
        large[x].sum() @ n
        x.sum() @ large[n]
    """,
    "Use float64": """
        ints.fill(x) @ n
        floats.fill(x) @ n
    """,
    "Use just one": """
        floats.fill(x) or part[0] @ n / 7
        floats.fill(x) or floats[1] @ n / 7
    """,
    "Use a dict": """
        seen.add(x) @ n
        table.setdefault(x % 2, 0.0) @ n
    """,
    "Set that to None": """
        x.pop("a") @ {"a": 1.0}
        x.update(a=None) @ {"a": 1.0}
    """,
    "Make a new list": """
        x.pop() @ [1.0, 2.0]
        (x[-1], x[:-1]) @ [1.0, 2.0]
    """,
    "Return the item instead": """
        xs.append(x) or xs[-2] @ 1.0
        (x, xs[-1]) @ 1.0
    """,
    "Make that a global": """
        Stop.count + x @ 1.0
        made + x @ 1.0
    """,
    "pass numbers in": """
        time.time() * x @ 1.0
        x[0] * x[1] @ [time.time(), 1.0]
    """,
    "Make that outside": """
        random.Random().random() * x @ 1.0
        rng.random() * x @ 1.0
    """,
    "Use numbers, lists and dicts": """
        {x > 0} @ 1.0
        [x > 0] @ 1.0
    """,
    "Use autograd.primitive": """
        -by_hand(w * x) @ 1.0
        -double(w * x) @ 1.0
    """,
    "Take out any `is`": """
        (x > 0) is True @ 1.0
        x > 0 @ 1.0
    """,
    "copies, not views": """
        x[1:] @ np.ones(3)
        x[1:].copy() @ np.ones(3)
    """,
    "by its index": """
        [y is max(ys) for ys in [[w * x, +w]] for y in ys] @ n / 7
        [k == max(range(2), key=[w * x, +w].__getitem__) for k in range(2)] @ n / 7
    """,
}


def call_often(line):
    body, argument = line.rsplit(" @ ", 1)
    exec(PREAMBLE + SETUP, names := {"__name__": __name__})
    compiled = jit(eval(f"lambda x: {body}", names))
    for names["n"] in range(80):
        compiled(eval(argument, names))


@pytest.mark.parametrize("advice", ADVICE)
def test_it_works(advice, monkeypatch):
    before, after = dedent(ADVICE[advice]).strip().splitlines()
    with pytest.warns(RuntimeWarning, match=advice) as caught:
        call_often(before)
    eager = count_eager_calls(monkeypatch)
    with warnings.catch_warnings(action="error"):
        call_often(after)
    assert len(caught) == 1 and not eager
