"""Classic examples of backpropagation. Each module's ``replay(out)`` is a `chalkgrad replay`."""

from autograd.lazy import lazy_names

REPLAYS = {
    "worked-example": "one step of backpropagation through a 3-3-2 network, beside an article's",
    "mazur": "Matt Mazur's step-by-step example",
    "any-function": "derivatives of loops, a library's code, a solver and kinks, each checked",
    "xor": "exclusive or, with one hidden unit",
    "symmetry": "the 1986 paper's mirror symmetry, and the weights that detect it",
    "family-trees": "the 1986 paper's family trees, and the features that the units learn",
    "recurrent": "the 1986 paper's recurrent net, unrolled with tied weights",
    "moons": "a decision boundary between two interleaved half circles",
}

__getattr__ = lazy_names(__name__, {name.replace("-", "_"): "" for name in REPLAYS})
