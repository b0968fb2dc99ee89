"""Normalisation: within 8 ULP on every row, whatever its length, offset, size and layout."""

import numpy as np
import pytest
from marks import each_precision
from numpy.testing import assert_array_equal

import fastact
from validation import row_oracle
from validation.bounds import assert_same_bits
from validation.samples import F16, F32, normal

SHAPES = [(1, 1), (37, 3), (37, 10), (5, 64), (33, 67), (9, 1000), (2, 70_001), (70, 2, 5)]


@each_precision
@pytest.mark.parametrize("axis", [0, -1, None])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_rms_norm(fa, shape, axis, dtype):
    x, weight = normal(shape, dtype), normal(shape[1:], dtype, seed=1)[None]
    row_oracle.norm("rms_norm", x, weight, axis=axis).check(fa.rms_norm(x, weight, axis=axis))


def test_no_square_overflows(fa):
    assert_array_equal(fa.rms_norm(np.array([300, 400], F16)), np.array([0.8485, 1.1314], F16))
    x = np.array([3e25, -3e25, 0], F32)
    row_oracle.norm("rms_norm", x).check(fa.rms_norm(x))


def test_the_sum_comes_out_too(isa):
    x, residual, bias = normal((9, 50)), normal((9, 50), seed=1), normal(50, seed=2)
    total = x + bias + residual
    y = fastact.rms_norm(x, input_bias=bias, residual=residual, residual_out=residual, out=x)
    assert_same_bits(residual, total)
    row_oracle.norm("rms_norm", total).check(y)
