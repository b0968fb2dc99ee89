"""Marks that run a test over every activation, unit or dtype."""

import pytest

from fastact._functions.activations import ACTIVATIONS
from fastact._functions.gated import GATES
from validation.samples import CASES, FULL, HALF

each_activation = pytest.mark.parametrize("name", ACTIVATIONS)
each_gated_unit = pytest.mark.parametrize("unit", GATES)
each_precision = pytest.mark.parametrize("dtype", FULL, ids=str)
each_half_type = pytest.mark.parametrize("dtype", HALF, ids=str)
each_dtype = pytest.mark.parametrize("dtype", FULL + HALF, ids=str)


def each_case(cases=CASES):
    ids = [name + "".join(f"({k}={v})" for k, v in params.items()) for name, params in cases]
    return pytest.mark.parametrize(("name", "params"), cases, ids=ids)
