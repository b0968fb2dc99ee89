"""The softmax family is within its bounds, at any row length and on any axis."""

import numpy as np
import pytest
from marks import each_precision, each_precision_with_headroom
from mpmath import mp

from validation import bounds, oracle, row_oracle
from validation.bounds import assert_same_bits
from validation.row_oracle import Rows
from validation.samples import F64, normal

each_axis = pytest.mark.parametrize("axis", [-1, 0])


def along(axis, rows):
    """Rows that lie along the given axis of a C-ordered array."""
    return np.ascontiguousarray(np.moveaxis(rows, -1, axis))


def check_softmax(fa, x, axis=-1, keep=None, **options):
    """softmax, log_softmax and their gradients. `keep` is what the masks in `options` come to."""
    scale = options.get("scale", 1.0)
    rows = Rows(x, axis, scale, options.get("where", True) if keep is None else keep)
    g = normal(x.shape, x.dtype, seed=1) + 1
    for name in ("softmax", "log_softmax"):
        function = getattr(fa, name)
        y = function(x, axis, **options)
        getattr(bounds, name)(rows).check(y)
        dx = function.backward(g, y=y, axis=axis, scale=scale)
        row_oracle.BACKWARD[name](g, y, axis, scale).check(dx)
    if not options.keys() - {"where"}:
        bounds.logsumexp(rows).check(fa.logsumexp(x, axis, keepdims=True, **options))
    return rows


def check_family(fa, x, axis):
    rows = check_softmax(fa, x, axis)

    # Half of the labels are right, where the loss may be tiny.
    rng, best = np.random.default_rng(0), x.argmax(axis)
    labels = np.where(
        rng.random(best.shape) < 0.5, best, rng.integers(x.shape[axis], size=best.shape)
    )
    gradient = np.empty_like(x)
    loss = fa.softmax_cross_entropy(x, labels, axis=axis, grad_out=gradient, grad_scale=0.375)
    bounds.loss(rows, labels).check(loss)
    bounds.loss(rows, labels).check(fa.softmax_cross_entropy(x, labels, axis=axis))
    bounds.loss_gradient(rows, labels, 0.375).check(gradient)

    y, g = fa.sparsemax(x, axis), normal(x.shape, x.dtype, seed=1) + 1
    row_oracle.sparsemax(x, axis).check(y)
    row_oracle.sparsemax_backward(g, y, axis).check(fa.sparsemax.backward(g, y=y, axis=axis))

    one_hot = np.zeros_like(x)
    np.put_along_axis(one_hot, np.expand_dims(best, axis), 1, axis)
    assert_same_bits(fa.hardmax(x, axis), one_hot)


def varied_rows(count, length, dtype):
    """Rows that are flat or peaked, and near 0 or far from it."""
    spread = np.resize([1, 0.01, 3, 9], (count, 1))
    offset = np.resize([0, 0, -30, 1000, 0], (count, 1))
    return (normal((count, length), F64, 1, seed=length) * spread + offset).astype(dtype)


@each_precision
@each_axis
def test_every_short_length(fa, axis, dtype):
    for length in range(1, 71):
        check_family(fa, along(axis, varied_rows(19, length, dtype)), axis)


@each_precision
@each_axis
@pytest.mark.parametrize(("count", "length"), [(35, 128), (19, 1000), (2, 50_257), (2, 70_001)])
def test_long_rows(fa, count, length, axis, dtype):
    check_family(fa, along(axis, varied_rows(count, length, dtype)), axis)


@each_precision
@each_axis
@pytest.mark.parametrize("length", [70, 1000, 50_257])
def test_sums_that_round_the_same_way_every_time(fa, length, axis, dtype):
    # exp(-16.65) and exp(-36.75) are just under half an ULP of 1, so a running sum drops them.
    lost = -36.75 if dtype == F64 else -16.65
    x = np.repeat(np.array([[lost], [lost + 0.03], [-0.1]], dtype), length, axis=1)
    x[0, 0] = x[1, -1] = x[2, length // 2] = 0
    check_family(fa, along(axis, x), axis)


@each_precision
@each_axis
def test_a_maximum_that_keeps_rising(fa, axis, dtype):
    x = np.linspace([0, -40, 5], [1, 40, -5], 20_001, axis=1).astype(dtype)
    check_family(fa, along(axis, x), axis)


@each_precision
@each_axis
def test_a_runner_up_at_any_distance(fa, axis, dtype):
    gaps = np.linspace(0, 0.75 * np.finfo(dtype).maxexp, 1001)
    x = np.stack([0.3 - gaps, np.full(1001, 0.3)], axis=1).astype(dtype)
    check_family(fa, along(axis, x), axis)


@each_precision
@each_axis
def test_subnormal_terms_that_add_up_to_a_normal_top_entry(fa, axis, dtype):
    x = np.full((2, 1000), np.log(np.finfo(dtype).tiny) - 1, dtype)
    x[:, 0] = 0
    x = along(axis, x)
    bounds.log_softmax(Rows(x, axis)).check(fa.log_softmax(x, axis))


@each_precision_with_headroom
def test_entries_as_large_and_small_as_floats_go(fa, dtype):
    big, tiny = np.finfo(dtype).max, np.finfo(dtype).smallest_subnormal
    x = np.array([[big, -big, 0], [big, big, big], [-big, -big, -big], [tiny, 0, -tiny]], dtype)
    rows = Rows(x)
    bounds.softmax(rows).check(fa.softmax(x))
    bounds.log_softmax(rows).check(fa.log_softmax(x))
    bounds.logsumexp(rows).check(fa.logsumexp(x, keepdims=True))


@each_precision
@pytest.mark.parametrize("axis", [0, 1, 2, -1])
def test_any_axis(fa, axis, dtype):
    check_family(fa, normal((3, 17, 5, 21), dtype), axis)


@each_precision
@pytest.mark.parametrize(
    "axis", [None, (0,), (2, 3), (0, 1), (1, 2), (0, 3), (-1, 1), (3, 0, 1), ()]
)
def test_several_axes(fa, axis, dtype):
    x = normal((3, 17, 5, 21), dtype)
    check_softmax(fa, x, axis)
    check_softmax(fa, x, axis, where=normal((17, 1, 21), seed=2) > -2)
    assert np.shape(fa.logsumexp(x, axis)) == np.shape(x.sum(axis))


@each_precision
@each_axis
@pytest.mark.parametrize("scale", [0.125, 0.1, 1 / 0.7, -1.0, -0.3, 1e-6])
def test_scale_is_an_exact_product(fa, scale, axis, dtype):
    for length in (3, 37, 300):
        x = along(axis, varied_rows(19, length, dtype))
        check_softmax(fa, x, axis, scale=float(dtype.type(scale)))


@each_precision_with_headroom
def test_a_scale_whose_product_or_difference_would_overflow(fa, dtype):
    big = np.finfo(dtype).max
    x = np.array([[big, -big, 0], [big / 2, big, big]], dtype)
    for scale in (4.0, float(np.finfo(dtype).tiny)):
        bounds.softmax(Rows(x, scale=scale)).check(fa.softmax(x, scale=scale))


@each_precision
@each_axis
@pytest.mark.parametrize("mask_shape", [(2, 9, 37), (37,), (2, 1, 37), (9, 1), (2, 1, 1), ()])
def test_masks(fa, mask_shape, axis, dtype):
    where = np.asarray(normal(mask_shape, seed=2) > -1)
    junk = np.resize(np.array([np.nan, np.inf, 1e30, -np.inf], dtype), (2, 9, 37))
    x = np.where(where, normal(junk.shape, dtype), junk)
    check_softmax(fa, x, axis, where=where)
    check_softmax(fa, x, axis, where=where, scale=-0.5)
    # Any non-zero integer keeps, even one whose low bytes are zero.
    assert_same_bits(fa.softmax(x, axis, where=where * 2**40), fa.softmax(x, axis, where=where))


@each_precision
@pytest.mark.parametrize(
    ("queries", "keys"), [(1, 1), (1, 40), (5, 5), (70, 70), (3, 130), (9, 4), (40, 1)]
)
def test_causal(fa, queries, keys, dtype):
    seen = np.arange(keys) <= np.arange(queries)[:, None] + keys - queries
    x = np.where(seen, normal((2, 3, queries, keys), dtype), dtype.type(np.nan))
    where = normal((2, 1, 1, keys), seed=2) > -2
    check_softmax(fa, x, keep=seen, causal=True)
    check_softmax(fa, x, 3, keep=seen & where, causal=True, where=where, scale=0.125)
    check_softmax(fa, np.asfortranarray(x), keep=seen, causal=True)


def test_the_long_double_oracle_agrees_with_mpmath():
    x, g = normal(9, F64), normal(9, F64, seed=1)
    rows = Rows(x, scale=0.5)

    def softmax(entries):
        terms = [oracle.exp(entry / 2) for entry in entries]
        return [term / sum(terms) for term in terms]

    def log_softmax(entries):
        return [oracle.log(share) for share in softmax(entries)]

    for function in (softmax, log_softmax):
        values, gradient = [], []
        with mp.workprec(140):
            for i in range(len(x)):
                duals = [oracle.Dual(mp.mpf(v), int(i == j)) for j, v in enumerate(x.tolist())]
                y = function(duals)
                values.append(float(y[i].v))
                gradient.append(float(sum(a.d * b for a, b in zip(y, g.tolist(), strict=True))))
        getattr(bounds, function.__name__)(rows).check(np.array(values))
        backward = row_oracle.BACKWARD[function.__name__]
        backward(g, np.array(values), scale=0.5).check(np.array(gradient))
