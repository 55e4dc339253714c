"""The package's functions again, in mpmath: an oracle that shares no code with the table."""

from mpmath import mp

DIGITS = 60


def _clip(x, low, high):
    return max(low, min(high, x))


def _sigmoid(x):
    return 1 / (1 + mp.exp(-x))


SAME_NAME = """exp expm1 log log1p log10 sqrt sin cos tan asin acos atan atan2 sinh cosh tanh asinh
acosh atanh erf hypot floor ceil sign power erfc gamma digamma"""

FUNCTIONS = {name: getattr(mp, name) for name in SAME_NAME.split()} | {
    "add": lambda x, y: x + y,
    "subtract": lambda x, y: x - y,
    "multiply": lambda x, y: x * y,
    "divide": lambda x, y: x / y,
    "remainder": lambda x, y: x - y * mp.floor(x / y),
    "floor_divide": lambda x, y: mp.floor(x / y),
    "negative": lambda x: -x,
    "positive": lambda x: x,
    "absolute": abs,
    "log2": lambda x: mp.log(x, 2),
    "sigmoid": _sigmoid,
    "softplus": lambda x: mp.log1p(mp.exp(x)),
    "gelu": lambda x: x * mp.ncdf(x),
    "relu": lambda x: max(x, mp.zero),
    "leaky_relu": lambda x, slope=0.01: x if x > 0 else slope * x,
    "maximum": max,
    "minimum": min,
    "greatest": max,
    "least": min,
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "lgamma": lambda x: mp.log(abs(mp.gamma(x))),
    "trigamma": lambda x: mp.psi(1, x),
    "trunc": lambda x: mp.sign(x) * mp.floor(abs(x)),
    "rint": mp.nint,
    "clip": _clip,
    "where": lambda test, x, y: x if test else y,
    "one_minus_square": lambda x: 1 - x * x,
    "sech_squared": lambda x: mp.sech(x) ** 2,
    "logistic_density": lambda x: _sigmoid(x) * _sigmoid(-x),
    "cosine": lambda x, y: x / mp.hypot(x, y),
    "normal_density": mp.npdf,
    "normal_cdf": mp.ncdf,
    "binary_cross_entropy": lambda x, y: mp.log1p(mp.exp(x * (1 - 2 * y))),
    "cross_entropy": lambda *xs: mp.log(mp.fsum(map(mp.exp, xs[:-1]))) - xs[int(mp.nint(xs[-1]))],
    "dot": lambda ws, xs, bias=0: mp.fdot(ws, xs) + bias,
    "total": mp.fsum,
    "logsumexp": lambda xs: mp.log(mp.fsum(map(mp.exp, xs))),
}


def derivative(f, point, *inputs, digits=DIGITS):
    """f at `point`, differentiated once for each index in `inputs`, by central differences."""
    with mp.workdps(digits * (len(inputs) + 2)):

        def at(xs, inputs):
            if not inputs:
                return f(*xs)
            index, *others = inputs
            step = mp.mpf(10) ** -digits * (min(abs(point[index]), 1) or 1)
            up, down = ([x + s * (i == index) for i, x in enumerate(xs)] for s in (step, -step))
            return (at(up, others) - at(down, others)) / (2 * step)

        return float(at([mp.mpf(x) for x in point], inputs))
