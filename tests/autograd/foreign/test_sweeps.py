"""Many calls that nobody chose: `value_and_grad` gives f's own value and its slope, or refuses."""

import ast
import doctest
import math
import random
import warnings
from types import FunctionType

import numpy as np
import pytest
from pytest import approx

from autograd import UndefinedDerivative, value_and_grad
from autograd.errors import CannotFollow


def examples_of(package):
    """From its docstrings, each call of one of its functions on literals that gives a float."""
    for name, f in sorted(vars(package).items()):
        for example in (
            doctest.DocTestParser().get_examples(f.__doc__ or "") if type(f) is FunctionType else ()
        ):
            try:
                call = ast.parse(example.source, mode="eval").body
                args = [*map(ast.literal_eval, call.args)]
                keywords = {k.arg: ast.literal_eval(k.value) for k in call.keywords}
                if call.func.id == name and isinstance(f(*args, **keywords), float):
                    yield f, args, keywords
            except Exception:  # it is no such call, or needs what is not installed
                continue


def sweep(package):
    """The outcome for each float that such a call is given."""
    for f, args, keywords in examples_of(package):
        given = dict(enumerate(args)) | keywords
        for key, x in ((key, x) for key, x in given.items() if type(x) is float and x):
            yield f"{f.__name__} in {key}", outcome(f, given, key, x)


def outcome(f, given, key, x):
    calls = []

    def g(y):
        calls.append(1)
        moved = given | {key: y}
        return f(
            *[v for k, v in moved.items() if type(k) is int],
            **{k: v for k, v in moved.items() if type(k) is str},
        )

    try:
        assert value_and_grad(g, strict=False)(x)[0] == approx(g(x), rel=1e-9) and len(calls) == 2
        value, slope = value_and_grad(g)(x)
    except (CannotFollow, UndefinedDerivative) as error:
        return f"refused: {error}"
    quotients = [(g(x * (1 + h)) - g(x * (1 - h))) / (2 * h * x) for h in (1e-4, 1e-6)]
    is_right = any(slope == approx(q, rel=1e-3, abs=1e-7 * abs(value / x)) for q in quotients)
    if not is_right and quotients[0] != approx(quotients[1], rel=1e-2):
        return "differences cannot tell"
    nearby = (value_and_grad(g)(x * (1 + n * 1e-9))[1] for n in range(1, 5))
    if not is_right and any(other != approx(slope, rel=1e-3) for other in nearby):
        return "lost to rounding"  # f subtracts numbers that agree to 14 digits, and so do we
    return "right" if is_right else f"wrong: {slope} for {quotients}"


def test_the_examples_of_a_real_package():
    with warnings.catch_warnings(action="ignore"):
        found = dict(sweep(pytest.importorskip("fluids")))
    assert not {name: text for name, text in found.items() if text.startswith("wrong")}
    assert [*found.values()].count("lost to rounding") <= 3
    assert [*found.values()].count("right") > max(900, 0.95 * len(found))


STATEMENTS = """
a = a * math.cos(b) + rng.gauss(0, 1)
b = np.tanh(b) + generator.normal(np.zeros(2), 1)[0] * a
room[rng.randrange(3)] = a * b
room += np.sin(room + a)
a = float(np.mean(room * room)) + a
b = math.sqrt(1 + a * a) if a > rng.random() else -b
b = np.linalg.norm(np.array([a, b, 1.0]))
state["calls"] += 1; a = a / state["calls"]
log.append(float(b)); b = b + math.atan(log[0])
a = a + {0: 0.5, 1: 2.0}.get(abs(b) // 1, 1.0) * b
a = np.where(room > 0.1, room, a).sum() / 3
b = b * (1 + ~(np.exp(-a * a) > 0.5)) + isinstance(a, float)
a = special.expit(a) + max(b, a, 0.3)
b = optimize.brentq(lambda t: t + math.tanh(t) - math.sin(a), -2, 2)
""".strip().splitlines()


@pytest.mark.parametrize("seed", range(60))
def test_random_programs_with_state_and_draws(seed):
    from scipy import optimize, special

    chance = random.Random(seed)
    body = "\n ".join(
        ["a, b = x, x * x / 2", "room = np.zeros(3)", *chance.choices(STATEMENTS, k=10)]
    )
    source = f"def f(x):\n calls.append(1)\n {body}\n return a + b + room.sum()"
    modules = {"math": math, "np": np, "special": special, "optimize": optimize}

    def run(transform, x):
        names = modules | {"rng": random.Random(seed), "generator": np.random.default_rng(seed)}
        exec(source, names := names | {"state": {"calls": 0}, "log": [], "calls": []})
        result = transform(names["f"])(x)
        draws = names["rng"].random(), names["generator"].random()
        return result, (names["calls"], names["state"], [*map(float, names["log"])], draws)

    x = chance.uniform(-2, 2)
    (value, slope), effects = run(value_and_grad, x)
    assert (value, effects) == run(lambda f: f, x)
    above, below = (run(lambda f: f, x + step)[0] for step in (1e-6, -1e-6))
    assert slope == approx((above - below) / 2e-6, rel=1e-4, abs=1e-5)
