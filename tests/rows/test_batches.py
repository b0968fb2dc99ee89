"""Each way in which the engine gathers rows into a batch gives the right results."""

import numpy as np
import pytest
from marks import each_half_type, each_precision
from numpy.testing import assert_allclose, assert_array_equal

import fastact
from validation import row_oracle
from validation.bounds import assert_same_bits
from validation.samples import F32, normal

# The shape, the axes, and the parameters' shape.
NORMS = {
    "batch norm": ((9, 5, 7, 11), (0, 2, 3), (5, 1, 1)),
    "batch norm of whole vectors": ((32, 3, 16, 16), (0, 2, 3), (3, 1, 1)),
    "batch norm in segments": ((70, 2, 31, 33), (0, 2, 3), (2, 1, 1)),
    "group norm": ((37, 3, 4, 5, 7), (2, 3, 4), (3, 4, 1, 1)),
    "instance norm": ((21, 3, 9, 9), (2, 3), (3, 1, 1)),
    "one weight": ((40, 300), (1,), (1, 1)),
    "many short rows": ((700, 20), (1,), (20,)),
    "short rows of several groups": ((3, 150, 9), (2,), (3, 1, 9)),
    "a middle axis": ((90, 5, 7), (1,), (5, 1)),
    "a middle axis, for each column": ((45, 6, 13), (1,), (6, 13)),
    "the first axis": ((20, 700), (0,), (20, 1)),
}


@pytest.mark.parametrize("name", ["layer_norm", "rms_norm"])
@pytest.mark.parametrize(("shape", "axis", "own"), NORMS.values(), ids=NORMS)
@pytest.mark.parametrize("largest", [1, 1e30], ids=["ordinary", "one huge g"])
@each_precision
def test_norms_and_their_parameters(isa, name, shape, axis, own, largest, dtype):
    x, g = normal(shape, dtype), normal(shape, dtype, seed=1)
    x[1] += 50  # some rows are measured again, and others rest
    g.flat[len(g.flat) // 2] *= largest
    given = {"weight": normal(own, dtype, seed=2), "bias": normal(own, dtype, seed=3)}
    given = given if name == "layer_norm" else {"weight": given["weight"]}
    norm, options = getattr(fastact, name), {"axis": axis, "eps": 1e-5, **given}
    row_oracle.norm(name, x, **options).check(norm(x, **options))
    dx, found = norm.backward_with_params(g, x=x, **options)
    expected = row_oracle.norm_backward(name, g, x=x, **options)
    for key, value in {"x": dx, **found}.items():
        expected[key].check(value)


@pytest.mark.parametrize("shape", [(50, 5, 7), (2, 40, 3), (3, 41, 5, 2), (7, 3, 63)], ids=str)
def test_operands_for_each_row_of_a_middle_axis(isa, shape):
    x, bias = normal(shape, F32), normal(shape, np.float64, seed=1)
    labels = np.arange(x[:, 0].size).reshape(x[:, 0].shape) % shape[1]
    bias[1, :, 1] = np.finfo(float).min  # so its batch goes to the float64 kernel
    for call in (
        lambda fa: fa.softmax_cross_entropy(x, labels, axis=1),
        lambda fa: fa.logsumexp.backward(labels.astype(F32), x=x, axis=1),
        lambda fa: fa.softmax(x, 1, bias=bias),
    ):
        assert_allclose(call(fastact), call(fastact.reference), 2e-5, 1e-6)


@pytest.mark.parametrize("name", ["softmax", "log_softmax", "sparsemax"])
@pytest.mark.parametrize("length", [15, 16, 21, 64, 1001, 70_001])
@each_half_type
def test_16_bit_rows_where_they_lie_are_float32_rounded_once(isa, name, length, dtype):
    function = getattr(fastact, name)
    y, g = function(normal((3, length), dtype)), normal((3, length), dtype, seed=1)
    g[1, 0] = 6e4 if dtype == np.float16 else 3e38
    with np.errstate(over="ignore"):
        wanted = function.backward(g.astype(F32), y=y.astype(F32)).astype(dtype)
    assert_same_bits(function.backward(g, y=y), wanted)
    assert_same_bits(function.backward(g, y=y, out=g), wanted)


@pytest.mark.parametrize("length", [64, 1000, 70_001])
@pytest.mark.parametrize("options", [{}, {"label_smoothing": 0.1}, {"grad_scale": 1e30}], ids=str)
def test_long_ignored_rows_are_zero_and_change_no_other(isa, length, options):
    x, labels = normal((9, length), F32), np.array([3, -1, -1, 5, -1, 0, 7, -1, -1])
    kept = labels >= 0
    x[1], x[4, 0] = np.nan, np.inf
    alone = np.empty_like(x[kept])
    wanted = fastact.softmax_cross_entropy(x[kept], labels[kept], grad_out=alone, **options)
    loss = fastact.softmax_cross_entropy(x, labels, ignore_index=-1, grad_out=x, **options)
    assert_same_bits(loss[kept], wanted)
    assert_same_bits(x[kept], alone)
    assert_array_equal(loss[~kept], 0)
    assert_array_equal(x[~kept], 0)
