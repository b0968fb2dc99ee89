"""Marks that run a test over every activation, unit or dtype."""

import numpy as np
import pytest

from fastact._functions.activations import ACTIVATIONS
from fastact._functions.gated import GATES
from validation.samples import CASES, F32, F64, FULL, HALF

each_activation = pytest.mark.parametrize("name", ACTIVATIONS)
each_gated_unit = pytest.mark.parametrize("unit", GATES)
each_precision = pytest.mark.parametrize("dtype", FULL, ids=str)
each_half_type = pytest.mark.parametrize("dtype", HALF, ids=str)
each_dtype = pytest.mark.parametrize("dtype", FULL + HALF, ids=str)

# For a test whose judge overflows or underflows unless its type has more range than the dtype.
_needs_range = pytest.mark.skipif(
    np.finfo(np.longdouble).maxexp <= 1024, reason="long double has only float64's range"
)
each_precision_with_headroom = pytest.mark.parametrize(
    "dtype", [F32, pytest.param(F64, marks=_needs_range)], ids=str
)


def each_case(cases=CASES):
    ids = [name + "".join(f"({k}={v})" for k, v in params.items()) for name, params in cases]
    return pytest.mark.parametrize(("name", "params"), cases, ids=ids)
