"""Compiled code against JAX, PyTorch, NumPy and CasADi, in float64, with the results checked equal.

    env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE python -m benchmarks.compiled [SECTION ...]

Those two variables, where they are set, hold NumPy to a slower kernel. The sections are steps (a
learner's own), script (with sampling), long (a simulation), small and large (a step of fit),
trained (time to a trained model), own (a Module of one's own), jit, vmap and first (the first
call).
"""

import gc
import sys

import jax

from benchmarks import compiled_calls, compiled_fit, compiled_steps

SECTIONS = {
    "steps": compiled_steps.steps,
    "script": compiled_steps.script,
    "long": compiled_steps.long,
    "small": compiled_fit.small,
    "large": compiled_fit.large,
    "trained": compiled_fit.trained,
    "own": compiled_fit.own_models,
    "jit": compiled_calls.calls,
    "vmap": compiled_calls.rows,
    "first": compiled_calls.first,
}


def main(names=()):
    jax.config.update("jax_enable_x64", True)
    gc.freeze()  # keeps the collections between timings short
    for name in names or SECTIONS:
        if name not in SECTIONS:
            sys.exit(f"There is no section {name!r}. Choose from: {', '.join(SECTIONS)}.")
        SECTIONS[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
