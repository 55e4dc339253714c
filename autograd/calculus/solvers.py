"""SciPy's solvers under grad. SciPy solves, on floats; then its answer is given derivatives."""

from __future__ import annotations

from collections.abc import Sequence
from contextvars import copy_context
from functools import cache, partial, wraps
from itertools import repeat
from typing import Any

from autograd.calculus.call import Call
from autograd.calculus.roots import Guess, with_derivatives
from autograd.context import current_pretence, tie_listener
from autograd.engine import Value
from autograd.errors import BY_A_ROOT, UndefinedDerivative, refusal
from autograd.foreign.substitutes import SOLVERS
from autograd.foreign.ufuncs import holds_numbers
from autograd.operation import Function, is_number, plain
from autograd.structure import flatten

_ROOTS = "brentq brenth ridder bisect toms748 newton root_scalar fsolve root fixed_point"
_UNSUPPORTED = "events", "dense_output", "vectorized", "complex_func"


def _solver(rule: Function, original: Function, /, *args: Any, **options: Any) -> Any:
    """The `rule` gets the arguments by name. SciPy's own code runs with no pretence."""
    if current_pretence.get() is None:
        return original(*args, **options)
    from inspect import signature  # slow to import

    given = signature(original).bind(*args, **options).arguments
    if original.__name__ == "solve_ivp":
        given |= given.pop("options", {})
    extra = given.pop("args", None)
    extra = () if extra is None else extra if isinstance(extra, tuple | list) else (extra,)
    for name, x in given.items():
        if callable(x) and not isinstance(x, type):
            given[name] = partial(_with_extra, x, extra)
    return copy_context().run(rule, original, given)


def _with_extra(function: Function, extra: Sequence[Any], *args: Any) -> Any:
    return function(*args, *extra)


def _bare(x: Any) -> Any:
    """An argument or a result with floats for its Values. A function gives such results."""
    if callable(x) and not isinstance(x, type):
        return lambda *args: _bare(x(*args))
    if not holds_numbers(x) and not hasattr(x, "dtype"):
        return x
    import numpy as np

    if isinstance(x, list | tuple):
        return type(x)(map(_bare, x))
    numbers = np.asarray(x, object)
    return np.array([*map(plain, numbers.flat)], float).reshape(numbers.shape)[()]


def _solved(original: Function, given: dict[str, Any], pretence: Any, **others: Any) -> Any:
    listening = tie_listener.set(None)

    def with_pretence(function: Function, *args: Any) -> Any:
        context = copy_context()
        context.run(current_pretence.set, pretence)
        return context.run(function, *args)

    bare = {
        name: _bare(partial(with_pretence, x) if type(x) is partial else x)
        for name, x in given.items()
    }
    current_pretence.set(None)
    answer = original(**bare | others)
    tie_listener.reset(listening)
    return answer


def _root(original: Function, given: dict[str, Any]) -> Any:
    """brentq, fsolve and their kin. The root has the derivatives that `find_root` would give it."""
    function, pretence = next(iter(given.values())), current_pretence.get()
    answer = _solved(original, given, pretence)
    field = next((name for name in ("x", "root") if hasattr(answer, name)), "")
    x = getattr(answer, field) if field else answer[0] if type(answer) is tuple else answer

    def residuals(x: Any) -> Any:
        found = function(x)
        if any(given.get(name) is True for name in ("jac", "fprime", "fprime2")):
            return found[0]  # it gives its slopes too
        return found - x if original.__name__ == "fixed_point" else found

    current_pretence.set(pretence)
    call = Call(residuals, 0, [x], {}, scalar=False)
    root = call.apart(Guess, call, call.point)
    if not root.uses_values:
        return answer
    numbers = call.apart(with_derivatives, root)
    x = call.like_input([y - plain(y) + number for y, number in zip(numbers, root.x)])
    if field:
        setattr(answer, field, x)
    return answer if field else (x, *answer[1:]) if type(answer) is tuple else x


def _quad(original: Function, given: dict[str, Any]) -> Any:
    """Leibniz's rule: the integral of the slope, and a term for each limit that moves."""
    import numpy as np
    from scipy.integrate import quad_vec

    from autograd.calculus.sensitivities import System, advanced

    a, b, function = given["a"], given["b"], given["func"]
    system = System(lambda t, _: _flat(function(t)), [0.0])
    answer = _solved(original, given, system.pretence, func=lambda t: system(t, [])[0])
    if given.get("weight") and holds_numbers([a, b, given.get("wvar")]):
        raise refusal(
            "quad() cannot be followed in its weight, nor with one in its limits.",
            "Multiply the function by that weight, and leave out weight=.",
        )
    if not (system.parameters or holds_numbers([a, b])):
        return answer
    _refuse_options(original, given)

    def integrate(rates: Function, start: list[float]) -> Any:
        if system.branches and not given.get("weight"):  # quad's extrapolation may pass over a jump
            whole = quad_vec(
                lambda t: np.array(rates(t, np.array(start))), plain(a), plain(b), epsrel=1e-12
            )
            return whole[0][None]
        each = cache(lambda t: rates(t, np.array(start)))
        parts = (lambda t, n=n: each(t)[n] for n in range(len(start)))
        return np.array(
            [[_solved(original, given, system.pretence, func=part)[0] for part in parts]]
        )

    whole = system.results(np.array([[answer[0]]]), integrate, [a, b])[0].tolist()
    current_pretence.set(system.pretence)
    for limit, sign in (b, 1.0), (a, -1.0):
        whole[0] += sign * advanced(system.run, plain(limit), [0.0], limit, system.order)[0]
    return whole[0], *answer[1:]


def _ode(original: Function, given: dict[str, Any]) -> Any:
    """odeint and solve_ivp, by any method."""
    import numpy as np
    from scipy.integrate import odeint

    from autograd.calculus.sensitivities import System, advanced
    from autograd.foreign.arrays import NumberArray

    is_odeint, pretence = original.__name__ == "odeint", current_pretence.get()
    name, function = next(iter(given.items()))
    is_t_first = given.get("tfirst") or not is_odeint

    def as_array(numbers: list[Any]) -> Any:
        if not any(map(isinstance, numbers, repeat(Value))):
            return np.array(numbers, float)
        pretence.mark(numbers)
        return np.fromiter(numbers, object, len(numbers)).view(NumberArray)

    def rates(t: Any, ys: list[Any]) -> list[Any]:
        y = as_array(ys)
        return _flat(function(t, y) if is_t_first else function(y, t))

    def for_scipy(*pair: Any) -> Any:
        t, y = pair if is_t_first else pair[::-1]
        return system(t, y.tolist())

    span = _flat(given["t" if is_odeint else "t_span"])
    first = advanced(rates, plain(span[0]), _flat(given["y0"]), 2 * plain(span[0]) - span[0], 4)
    system = System(rates, first)
    plainly = any(map(given.get, _UNSUPPORTED))
    answer = _solved(original, given, pretence, **{} if plainly else {name: for_scipy})
    if plainly:
        system(plain(span[0]), [*map(plain, first)])
    if not (system.parameters or holds_numbers([*span, given.get("t_eval")])):
        return answer
    _refuse_options(original, given)
    if is_odeint:
        found, times = answer[0] if type(answer) is tuple else answer, span
    else:
        if not answer.success:
            raise UndefinedDerivative(f"solve_ivp failed: {answer.message}", undecided=True)
        given_times = given.get("t_eval")
        found, times = (
            answer.y.T,
            [span[0], *answer.t[1:-1], span[1]] if given_times is None else _flat(given_times),
        )

    def integrate(rates: Function, start: list[float]) -> Any:
        """LSODA suits stiff equations and others alike, and its loop is compiled."""
        limits = {"rtol": 1e-12, "atol": 1e-14} if system.branches else {"rtol": 1e-6, "atol": 1e-8}
        for key, most in limits.items():
            limits[key] = max(
                min(most, np.min(_bare(given.get(key) or 1.5e-8 * is_odeint or 1))), 1e-14
            )
        longest = _bare(given.get("hmax") or given.get("max_step") or 0.0)
        grid = [plain(span[0]), *map(plain, times)]
        states, report = odeint(
            rates, start, grid, tfirst=True, full_output=True, mxstep=10**6,
            tcrit=_bare(given.get("tcrit", None if is_odeint else [span[1]])),
            hmax=longest if np.isfinite(longest) else 0.0, **limits,
        )  # fmt: skip
        if "successful" not in report["message"] and len({*grid}) > 1:
            raise UndefinedDerivative(f"The slopes cannot be integrated: {report['message']}")
        return states[1:]

    states = system.results(found, integrate, [*span, *times]).tolist()
    current_pretence.set(pretence)
    states = [advanced(rates, plain(t), ys, t, system.order) for t, ys in zip(times, states)]
    y = as_array([y for ys in states for y in ys]).reshape(found.shape)
    if is_odeint:
        return (y, *answer[1:]) if type(answer) is tuple else y
    answer.t, answer.y = as_array(times), y.T
    return answer


def _other(original: Function, /, *args: Any, **options: Any) -> Any:
    """Any other search would give the slope of its steps, which is not that of its answer."""

    def on_floats(function: Function, *xs: Any, **keywords: Any) -> Any:
        if holds_numbers(found := function(*xs, **keywords)):
            raise refuse()
        return found

    def refuse() -> Exception:
        return refusal(f"{original.__name__}() has no rule for the slope of its answer.", BY_A_ROOT)

    def guarded(x: Any) -> Any:
        return wraps(x)(partial(on_floats, x)) if callable(x) and not isinstance(x, type) else x

    given = [*args, *options.values()]
    if any(map(callable, given)) and holds_numbers(given):
        raise refuse()
    return original(*map(guarded, args), **{name: guarded(x) for name, x in options.items()})


def _flat(numbers: Any) -> list[Any]:
    if type(numbers) is list and {*map(type, numbers)} <= {Value, float}:
        return numbers
    is_whole = is_number(numbers) or hasattr(numbers, "dtype")
    return flatten(numbers if is_whole else [*numbers])[0]


def _refuse_options(original: Function, given: dict[str, Any]) -> None:
    if used := [name for name in _UNSUPPORTED if given.get(name)]:
        raise refusal(
            f"{original.__name__}() cannot be followed with {used[0]}=.",
            "Leave it out: ask for the times that you need, or find an event's time with brentq.",
        )


for _name in _ROOTS.split():
    SOLVERS["scipy.optimize", _name] = partial(_solver, _root)
SOLVERS["scipy.optimize", ""] = _other
SOLVERS["scipy.integrate", "quad"] = partial(_solver, _quad)
for _name in "odeint", "solve_ivp":
    SOLVERS["scipy.integrate", _name] = partial(_solver, _ode)
