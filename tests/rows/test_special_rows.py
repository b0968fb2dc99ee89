"""Rows with infinities, NaN, masks, ties, or nothing in them."""

import numpy as np
import pytest
from marks import each_precision
from numpy.testing import assert_array_equal

from validation import bounds, row_oracle
from validation.bounds import assert_same_bits
from validation.samples import F32, normal

INF, NAN = np.inf, np.nan


@pytest.fixture(params=[(length, axis) for length in (4, 37, 1100) for axis in (0, 1)], ids=str)
def on_row(request):
    """Runs a function on a row of four entries, which is padded and put among ordinary rows.

    Returns that row's results, having checked that the other rows did not notice it.
    """
    length, axis = request.param
    places = [0, 1, length // 2, length - 1]

    def run(function, row, dtype):
        ordinary = normal((19, length), dtype)
        special = ordinary.copy()
        special[9] = -INF
        special[9, places] = row
        usual, result = (
            np.moveaxis(function(np.moveaxis(x, 1, axis).copy(), axis), axis, 1)
            for x in (ordinary, special)
        )
        assert_same_bits(np.delete(result, 9, 0), np.delete(usual, 9, 0), "another row changed")
        return result[9, places] if result.shape[1] > 1 else result[9, 0]

    return run


def logsumexp(fa):
    return lambda x, axis: fa.logsumexp(x, axis, keepdims=True)


def loss(fa):
    """Of the first entry."""

    def first(x, axis):
        labels = np.zeros(x.shape[1 - axis], int)
        return np.expand_dims(fa.softmax_cross_entropy(x, labels, axis=axis), axis)

    return first


@each_precision
def test_a_row_of_minus_infinity(fa, on_row, dtype):
    row = [-INF] * 4
    for function in (fa.softmax, fa.sparsemax, fa.hardmax):
        assert_array_equal(on_row(function, row, dtype), 0)
    assert_array_equal(on_row(fa.log_softmax, row, dtype), -INF)
    assert on_row(logsumexp(fa), row, dtype) == -INF
    assert on_row(loss(fa), row, dtype) == INF


@each_precision
def test_one_finite_entry_takes_everything(fa, on_row, dtype):
    row = [-INF, -INF, -INF, -(2.0**100)]
    for function in (fa.softmax, fa.sparsemax, fa.hardmax):
        assert_array_equal(on_row(function, row, dtype), [0, 0, 0, 1])
    assert_array_equal(on_row(fa.log_softmax, row, dtype), [-INF, -INF, -INF, 0])
    assert on_row(logsumexp(fa), row, dtype) == row[-1]
    assert on_row(loss(fa), row, dtype) == INF


@each_precision
def test_entries_of_plus_infinity_share_the_mass(fa, on_row, dtype):
    row = [1e30, INF, -INF, INF]
    for function in (fa.softmax, fa.sparsemax):
        assert_array_equal(on_row(function, row, dtype), [0, 0.5, 0, 0.5])
    assert_array_equal(on_row(fa.hardmax, row, dtype), [0, 1, 0, 0])
    shares = row_oracle.forward("log_softmax", np.array([-INF, 0, -INF, 0], dtype))
    shares.check(on_row(fa.log_softmax, row, dtype))
    assert on_row(logsumexp(fa), row, dtype) == INF
    assert on_row(loss(fa), row, dtype) == INF
    assert on_row(loss(fa), [INF, 1, 2, 3], dtype) == 0


@each_precision
@pytest.mark.parametrize(
    "row", [[NAN, 1, 2, 3], [1, 2, 3, NAN], [INF, 0, NAN, 0], [-INF, NAN, -INF, -INF]], ids=str
)
def test_nan_takes_its_row(fa, on_row, row, dtype):
    for function in (fa.softmax, fa.log_softmax, fa.sparsemax, fa.hardmax, logsumexp(fa), loss(fa)):
        assert np.isnan(on_row(function, row, dtype)).all(), function


@each_precision
def test_ties_and_huge_entries(fa, on_row, dtype):
    assert_array_equal(on_row(fa.hardmax, [1, 2, 2, 2], dtype), [0, 1, 0, 0])
    assert_array_equal(on_row(fa.hardmax, [-1, -0.0, 0.0, -1], dtype), [0, 1, 0, 0])
    for function in (fa.softmax, fa.sparsemax):
        assert_array_equal(on_row(function, [1e30, -1e30, 1e30, 0], dtype), [0.5, 0, 0.5, 0])


@each_precision
def test_a_masked_entry_is_zero_even_in_a_row_of_nan(fa, dtype):
    x, where = np.array([NAN, 1, 2], dtype), [True, True, False]
    assert_array_equal(fa.softmax(x, where=where), [NAN, NAN, 0])
    assert_array_equal(fa.log_softmax(x, where=where), [NAN, NAN, -INF])
    assert_array_equal(fa.softmax.backward(1, y=fa.softmax(x, where=where)), [NAN, NAN, 0])


@each_precision
@pytest.mark.parametrize("name", ["softmax", "log_softmax", "sparsemax"])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_masked_entry_neither_gets_a_gradient_nor_adds_to_one(fa, name, axis, dtype):
    function, where = getattr(fa, name), normal((21, 37), seed=2) > 0
    where[5], where[:, 5] = False, False
    y = function(np.where(where, normal(where.shape, dtype), dtype.type(-INF)), axis)
    g = np.where(where, normal(where.shape, dtype, seed=1), dtype.type(0))
    expected = function.backward(g, y=y, axis=axis)
    assert_array_equal(expected[~where], 0)
    assert np.isfinite(expected).all()
    for junk in (NAN, INF, 1e30):
        g[~where] = junk
        assert_array_equal(function.backward(g, y=y, axis=axis), expected)


@each_precision
def test_a_scale_of_zero_gives_equal_shares(fa, dtype):
    assert_array_equal(fa.softmax(np.array([1e30, -INF, -3], dtype), scale=0), [0.5, 0, 0.5])


@each_precision
def test_a_negative_scale_swaps_the_infinities(fa, dtype):
    x = np.array([[INF, 1, 1], [-INF, 1, INF]], dtype)
    assert_array_equal(fa.softmax(x, scale=-1), [[0, 0.5, 0.5], [1, 0, 0]])


@pytest.mark.parametrize(("shape", "axis"), [((3, 0), 1), ((0, 3), 1), ((0, 3), 0), ((0,), 0)])
def test_empty(fa, shape, axis):
    x = np.empty(shape, F32)
    for function in (fa.softmax, fa.log_softmax, fa.sparsemax):
        assert_same_bits(function(x, axis), x)
        assert_same_bits(function.backward(x, y=x, axis=axis), x)
    assert_same_bits(fa.hardmax(x, axis), x)
    assert_same_bits(fa.logsumexp(x, axis), np.full_like(x.sum(axis), -INF))


def test_the_loss_of_no_rows(fa):
    assert_same_bits(
        fa.softmax_cross_entropy(np.empty((0, 3), F32), np.empty(0, int)), np.empty(0, F32)
    )


def test_one_row_gives_a_numpy_scalar(api):
    x = normal(5)
    assert type(api.logsumexp(x)) is type(api.softmax_cross_entropy(x, 2)) is np.float32


@each_precision
@pytest.mark.parametrize("ignored", [-100, 0, 255])
@pytest.mark.parametrize("axis", [0, 1])
def test_an_ignored_row_has_no_loss_and_no_gradient(fa, ignored, axis, dtype):
    x, labels = normal((21, 10), dtype), 1 + np.arange(21) % 9
    counted = np.arange(21) % 4 > 0
    rows = row_oracle.Rows(x[counted])
    x[0], x[4], labels[~counted] = NAN, INF, ignored
    logits = np.moveaxis(x, 1, axis).copy()
    losses = fa.softmax_cross_entropy(
        logits, labels, axis=axis, ignore_index=ignored, grad_out=logits
    )
    gradient = np.moveaxis(logits, axis, 1)
    assert_array_equal(losses[~counted], 0)
    assert_array_equal(gradient[~counted], 0)
    bounds.loss(rows, labels[counted]).check(losses[counted])
    bounds.loss_gradient(rows, labels[counted]).check(gradient[counted])
