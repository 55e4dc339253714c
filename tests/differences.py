"""Central differences of a function on plain floats: the oracle for code that others wrote."""

import numpy as np

from autograd import jacobian


def assert_agrees(f, point, step=1e-6, rtol=1e-6):
    """`f` takes an array or a list like `point`. Its square is checked, so its results are too."""
    like = np.array if isinstance(point, np.ndarray) else np.ndarray.tolist
    x = np.array(point, dtype=float)

    def weighed(v):
        return [y * (y + v[0]) for y in np.ravel(f(v)).tolist()]

    steps = np.diag(step * np.maximum(abs(x), 1e-3))
    gaps = [np.subtract(weighed(like(x + h)), weighed(like(x - h))) / (2 * h.sum()) for h in steps]
    expected = np.transpose(gaps)
    values = []
    jacobian(lambda v: values.extend(np.ravel(f(v)).tolist()) or 0, strict=False)(point)
    np.testing.assert_allclose([*map(float, values)], np.ravel(f(point)).real.astype(float), 1e-14)
    np.testing.assert_allclose(jacobian(weighed)(point), expected, rtol, 1e-7 * abs(expected).max())
