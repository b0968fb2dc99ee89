"""What the tests of the losses and of log space share."""

import mpmath
import numpy as np
import pytest

from validation.bounds import Bound, widened
from validation.oracle import to_long_double

# Rows along the lanes, side by side, shorter than a vector, and cut into segments.
SHAPES = [((5, 67), -1), ((67, 37), 0), ((3, 5, 7), 1), ((41, 3), 1), ((2, 33_001), 1)]
each_shape = pytest.mark.parametrize(("shape", "axis"), SHAPES, ids=str)


def exactly(function, *arrays):
    """A function of mpmath numbers, applied along the arrays' first axis."""
    lifted = np.frompyfunc(lambda a: mpmath.mpf(float(a)), 1, 1)
    with mpmath.workprec(200):
        values = [function(*each) for each in zip(*map(lifted, arrays), strict=True)]
        return np.array([to_long_double(value) for value in values], np.longdouble)


def assert_within_8_ulp(result, exact, size=None):
    Bound(exact, result.dtype, 8, size if size is None else widened(size)).check(result)
