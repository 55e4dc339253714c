"""Three fits by SciPy, of models written with `math`, beside the same models rewritten for JAX."""

import math
import time
from functools import partial
from types import FunctionType

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln
from scipy.integrate import odeint, solve_ivp
from scipy.optimize import least_squares, minimize

import autograd
from benchmarks.timing import duration, race, table

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)  # quicker for small calls

# Misra1a, of NIST's Statistical Reference Datasets, with its certified parameters.
PRESSURES = [77.6, 114.9, 141.1, 190.8, 239.9, 289.0, 332.8, 378.4, 434.8, 477.3, 536.8, 593.1]
PRESSURES += [689.1, 760.0]
VOLUMES = [10.07, 14.73, 17.94, 23.93, 29.61, 35.18, 40.02, 44.82, 50.76, 55.05, 61.01, 66.40]
VOLUMES += [75.47, 81.78]
CERTIFIED = [2.3894212918e2, 5.5015643181e-4]

SAMPLE = np.random.default_rng(0).gamma(2.5, 1.5, 500).tolist()
STEPS, EVERY, TICK = 400, 20, 0.01


def misra(b):
    return [b[0] * (1 - math.exp(-b[1] * x)) - y for x, y in zip(PRESSURES, VOLUMES)]


def misra_in_jax(b):
    return b[0] * (1 - jnp.exp(-b[1] * np.array(PRESSURES))) - np.array(VOLUMES)


def gamma(p):
    shape, scale = math.exp(p[0]), math.exp(p[1])
    terms = sum((shape - 1) * math.log(x) - x / scale for x in SAMPLE)
    return math.lgamma(shape) + shape * math.log(scale) - terms / len(SAMPLE)


def gamma_in_jax(p):
    (shape, scale), xs = jnp.exp(p), np.array(SAMPLE)
    return gammaln(shape) + shape * jnp.log(scale) - jnp.mean((shape - 1) * np.log(xs) - xs / scale)


def swing(p):
    angle, speed, angles = 1.0, 0.0, []
    for step in range(1, STEPS + 1):
        speed -= TICK * (p[0] * math.sin(angle) + p[1] * speed)
        angle += TICK * speed
        if step % EVERY == 0:
            angles.append(angle)
    return angles


OBSERVED = swing([9.0, 0.3])


def pendulum(p):
    return [angle - seen for angle, seen in zip(swing(p), OBSERVED)]


def pendulum_in_jax(p):
    def step(state, _):
        speed = state[1] - TICK * (p[0] * jnp.sin(state[0]) + p[1] * state[1])
        return (angle := state[0] + TICK * speed, speed), angle

    return jax.lax.scan(step, (1.0, 0.0), length=STEPS)[1][EVERY - 1 :: EVERY] - np.array(OBSERVED)


PROBLEMS = {
    "NIST's Misra1a, 14 points": (misra, misra_in_jax, [500, 1e-4], CERTIFIED),
    "gamma likelihood, 500 points": (gamma, gamma_in_jax, [0.0, 0.0], None),
    "pendulum, 400 steps": (pendulum, pendulum_in_jax, [8.0, 0.1], [9.0, 0.3]),
}


def anew(f, **names):
    """A copy of `f` and of this module's other functions, which no library has seen before."""
    space = f.__globals__ | names
    for name, function in list(space.items()):
        if type(function) is FunctionType and function.__globals__ is f.__globals__:
            space[name] = FunctionType(function.__code__, space)
    return space[f.__name__]


def forms(f, in_jax):
    """For each contender, what makes the functions that SciPy is given."""
    jit, derive = autograd.jit, autograd.value_and_grad if f is gamma else autograd.jacobian
    by_jax = jax.value_and_grad if f is gamma else jax.jacfwd
    return {
        "grad": lambda: (f, derive(anew(f))),
        "jit": lambda: (f, jit(derive(anew(f)))),
        "JAX": lambda: (jax.jit(g := anew(in_jax)), jax.jit(by_jax(g))),
    }


def fit(f, residuals, derivative, start):
    if f is gamma:
        return minimize(derivative, start, jac=True, method="L-BFGS-B").x
    return least_squares(residuals, start, derivative, x_scale="jac", ftol=1e-12).x


def ode_fits():
    """Four rates of Lotka and Volterra's, from 17 times. The peer is SciPy's own differences."""
    times = np.linspace(0, 8, 17)

    def rates(t, y, a, b, c, d):
        return [a * y[0] - b * y[0] * y[1], c * y[0] * y[1] - d * y[1]]

    def ivp(p, **limits):
        return solve_ivp(rates, (0, 8), [2, 1], t_eval=times, args=tuple(p), **limits).y.ravel()

    solvers = {
        "solve_ivp, rtol 1e-8": lambda p: ivp(p, rtol=1e-8, atol=1e-10),
        "solve_ivp, as it comes": ivp,
        "odeint": lambda p: odeint(rates, [2, 1], times, args=tuple(p), tfirst=True).ravel(),
    }
    rows, answer = [], np.array([1.3, 0.9, 0.6, 1.1])
    for name, solve in solvers.items():
        seen = solve(answer)

        def fit(jacobian):
            found = least_squares(lambda p: solve(p) - seen, [1.0, 1.0, 0.8, 1.0], jacobian).x
            np.testing.assert_allclose(found, answer, 1e-4)

        t = race({"ours": partial(fit, autograd.jacobian(solve)), "peer": partial(fit, "2-point")})
        rows.append([name, duration(t["ours"]), f"{t['peer'] / t['ours']:.2f}x"])
    table("Fitting an ODE", ["solver", "by jacobian", "against finite differences"], rows)


def main():
    ode_fits()
    jax.jit(jax.grad(jnp.sin))(1.0), autograd.jit(autograd.grad(math.sin))(1.0)  # start both up
    fits, calls = [], []
    for name, (f, in_jax, start, answer) in PROBLEMS.items():
        contenders, best, point = forms(f, in_jax), {}, np.array(start)
        for _ in range(3):
            for contender, make in contenders.items():
                jax.clear_caches()
                began = time.perf_counter()
                found = fit(f, *make(), start)
                best[contender] = min(best.get(contender, math.inf), time.perf_counter() - began)
                answer = found if answer is None else answer
                np.testing.assert_allclose(found, answer, 1e-6)
        fits.append([name, *map(duration, best.values()), f"{best['JAX'] / best['grad']:.1f}x"])
        fits[-1].append(f"{best['JAX'] / best['jit']:.1f}x")

        made = {contender: make()[1] for contender, make in contenders.items()}
        made["ours"] = made["grad"].recipe[0](anew(f, math=autograd))
        runners = {contender: lambda g=g: g(point) for contender, g in made.items()}
        runners["JAX"] = lambda: jax.block_until_ready(made["JAX"](point))
        for contender, run in runners.items():
            for _ in range(2000 if contender in ("jit", "JAX") else 2):
                run()  # until it is compiled, and hot
        each = race(runners, 0.8)
        calls.append([name, *(duration(each[contender]) for contender in contenders)])
        calls[-1] += [f"{each['JAX'] / each['jit']:.1f}x", f"{each['grad'] / each['ours']:.2f}"]
    header = ["problem", "grad", "jit(grad)", "JAX"]
    table("A whole fit, first call included", [*header, "JAX / grad", "JAX / jit(grad)"], fits)
    table("One derivative, once warm", [*header, "JAX / jit(grad)", "math / our names"], calls)


if __name__ == "__main__":
    main()
