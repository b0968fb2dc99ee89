"""softmax and log_softmax of z = scale * x + bias."""

import numpy as np
import pytest
from marks import each_half_type, each_precision
from numpy.testing import assert_allclose, assert_array_equal
from probes import allocating_under

import fastact
from validation import row_oracle
from validation.bounds import assert_same_bits
from validation.samples import F16, F32, F64, normal

each_function = pytest.mark.parametrize("name", ["softmax", "log_softmax"])
HIDDEN = {"softmax": 0, "log_softmax": -np.inf}
inf, nan = np.inf, np.nan


def exact(shape, dtype=F32, seed=0):
    """Sixty-fourths, so that z needs no rounding and the plain bound holds."""
    return np.round(normal(shape, dtype, seed=seed) * 64) / 64


@each_function
@each_precision
def test_lengths_axes_and_scales(fa, name, dtype):
    cases = [((3, n), -1) for n in (1, 2, 7, 16, 33, 1000)]
    cases += [((37, 3), -1), ((9, 40), 0), ((4, 5, 6), (0, 2)), ((4, 9), None)]
    for shape, axis in cases:
        x, bias = exact(shape, dtype), exact(shape, dtype, seed=1)
        for scale, part in [(1, bias), (0.125, bias[0]), (-2, bias[..., :1]), (0, bias), (1, 3)]:
            y = getattr(fa, name)(x, axis, scale=scale, bias=part)
            row_oracle.forward(name, scale * x + part, axis).check(y)


@each_function
@each_precision
def test_a_rounded_z_costs_no_more_than_its_rounding(fa, name, dtype):
    x, bias = normal((2, 9, 50), dtype)
    z = dtype.type(0.3) * x + bias
    slack = 8 * np.spacing(abs(z).max() + abs(bias).max())
    found, expected = getattr(fa, name)(x, scale=0.3, bias=bias), getattr(fa, name)(z)
    assert_allclose(found, expected, rtol=slack, atol=slack * (name == "log_softmax"))


@each_function
@pytest.mark.parametrize("shape", [(5, 64), (5, 37), (2, 70_001)], ids=str)
def test_in_place_on_x_or_the_bias(fa, name, shape):
    both = exact((2, *shape))
    bound = row_oracle.forward(name, 0.5 * both[0] + both[1])
    for out in (0, 1):
        held = both.copy()
        bound.check(getattr(fa, name)(held[0], scale=0.5, bias=held[1], out=held[out]))


def test_z_is_formed_in_float32(fa):
    y = fa.softmax(np.array([-20, -21], F16), bias=-65504)
    assert_same_bits(y, np.array([0.7310586, 0.2689414], F16))


@each_function
@each_half_type
def test_16_bits_are_float32_rounded_once(fa, name, dtype):
    function, x, bias = getattr(fa, name), normal((5, 37), dtype), normal(37, F64, seed=1)
    assert_same_bits(function(x, bias=bias), function(x.astype(F32), bias=bias).astype(dtype))


@each_function
@pytest.mark.parametrize("scale", [1, -0.5, 0])
@pytest.mark.parametrize("axis", [0, 1])
def test_minus_infinity_masks_as_where_does(fa, name, axis, scale):
    function, x = getattr(fa, name), exact((20, 20))
    keep = normal(x.shape, seed=1) > -1
    keep[3] = keep[:, 3] = False
    x[~keep] = np.resize([nan, inf, -inf, 3e38], (~keep).sum())
    for at, value in [(5, nan), (7, inf), (9, -inf)]:
        x[at, at], keep[at, at] = value, True
    y = function(x, axis, scale=scale, bias=np.where(keep, 0, -inf))
    assert_array_equal(y[~keep], HIDDEN[name])
    assert_allclose(y, function(x, axis, scale=scale, where=keep), rtol=3e-6)


@each_function
def test_with_the_other_masks(fa, name):
    x, bias, keep = exact((2, 20, 37)), exact((20, 37), seed=1), np.arange(37) % 5 > 0
    both = keep & np.tri(20, 37, 17, dtype=bool)
    y = getattr(fa, name)(x, bias=np.where(both, bias, nan), where=keep, causal=True)
    row_oracle.forward(name, x + bias, where=both).check(y)


def test_special_biases(fa):
    assert fa.softmax([1, 2, 3], bias=[inf, 0, inf]).tolist() == [0.5, 0, 0.5]
    assert_array_equal(fa.softmax([1, 2, 3], bias=[nan, 0, -inf]), [nan, nan, 0])
    assert_array_equal(fa.log_softmax([1, 2, 3], bias=[nan, 0, -inf]), [nan, nan, -inf])
    lowest = np.finfo(F32).min
    assert fa.softmax(F32.type([1, 2, 2]), bias=[lowest, 0, 0]).tolist() == [0, 0.5, 0.5]


@each_function
def test_backward_needs_no_bias(api, name):
    function, (x, g, bias) = getattr(api, name), normal((3, 6), F64, 1)

    def loss(x):
        return g @ function(x, scale=0.5, bias=bias)

    expected = [(loss(x + step) - loss(x - step)) / 2e-6 for step in 1e-6 * np.eye(6)]
    y = function(x, scale=0.5, bias=bias)
    assert_allclose(function.backward(g, y=y, scale=0.5), expected, atol=1e-8)


@each_function
def test_layouts_of_the_bias(fa, name):
    x, bias = exact((2, 19, 37))
    bound = row_oracle.forward(name, x + bias)
    for each in (np.asfortranarray(bias), bias.astype(">f8"), np.repeat(bias, 2, 1)[:, ::2]):
        bound.check(getattr(fa, name)(x, bias=each))


def test_out_allocates_nothing_of_the_arrays_size():
    x, bias = np.ones((512, 512), F32), np.ones((512, 512))
    with allocating_under(x.nbytes / 16):
        fastact.softmax(x, bias=bias, out=x)


@each_function
@pytest.mark.parametrize(
    ("bias", "error"), [(np.ones(3), ValueError), (np.ones((2, 4)), ValueError), (1j, TypeError)]
)
def test_errors_come_before_any_write(api, name, bias, error):
    x = np.full(4, 7.0)
    with pytest.raises(error, match="bias"):
        getattr(api, name)(x, bias=bias, out=x)
    assert_array_equal(x, 7)


def test_a_masked_array(api):
    y = api.softmax(np.ma.array([0.0, 50, 1], mask=[0, 1, 0]), bias=[1, 0, 0])
    assert y.tolist() == [0.5, None, 0.5]


def test_a_bias_is_cut_into_dasks_chunks():
    x, bias = normal((2, 6, 5), F64)
    lazy = pytest.importorskip("dask.array").from_array(x, chunks=(2, -1))
    assert_allclose(fastact.softmax(lazy, bias=bias), fastact.softmax(x + bias), 1e-13)


@pytest.mark.parametrize("shape", [(37, 3), (9, 32), (33, 100)])
def test_bits_do_not_depend_on_what_an_earlier_call_left(isa, shape):
    """The rows lie side by side and leave some lanes empty, and the mask is cast on its way in."""
    rng = np.random.default_rng(0)
    x = np.asfortranarray(rng.normal(0, 3, shape), np.float32)
    bias, results = np.where(rng.random(shape) < 0.8, 0, -1e300), set()
    for left in (0, np.nan, 1e38, -1e38, np.inf, 1):
        for size in (shape, (64, 200)):
            fastact.softmax(np.full(size, left, np.float32, order="F"), bias=np.full(size, left))
        results.add(fastact.softmax(x, bias=bias).tobytes())
    assert len(results) == 1
