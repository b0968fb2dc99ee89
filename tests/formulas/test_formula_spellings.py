"""The ways in which people make, choose, round and cast values, against the plain function."""

import pickle
import runpy

import numpy as np
import pytest
from marks import each_precision
from numpy import asarray
from numpy.testing import assert_allclose, assert_array_equal
from pages import DOCS, ROOT, read
from probes import pickled
from scipy import special
from slopes import differences

import fastact
from fastact._functions.activations import DESCRIPTIONS
from validation.bounds import assert_same_bits, on_samples
from validation.samples import BF16, F32, F64, normal

SIZES = [0, 0.4, 0.5, 1, 1.5, 2.5, 3.14159, 1e-40, 2**23 + 1, 1e30, np.inf, np.nan]
VALUES = np.array([*SIZES, *np.negative(SIZES)])
ORDINARY = np.linspace(-2.93, 3.01, 20)
each_decorator = pytest.mark.parametrize("decorator", ["activation", "fuse"])


def assigned(x):
    y = x.copy()
    y[x < 0] *= 0.1
    y[x > 2] = 2
    return y


def in_two_halves(x):
    y, positive = np.empty_like(x), x >= 0
    y[positive] = 1 / (1 + x[positive])
    below = x[~positive]
    below *= below
    y[~positive] = below / (1 + below)
    return y


def written_twice(x):
    y = np.zeros(x.shape, x.dtype)
    y[x < 0.5] = 3 * x[x < 0.5]
    y[np.where(x > 1)] = -x[np.where(x > 1)]
    return y


def converted(x):
    y = np.array(x, copy=True)
    y[y <= 0] = 0
    return y + helper(x)


def helper(x):
    return asarray(x) * np.ones(x.shape, x.dtype)


def put(x):
    y, z = x * 2, np.ones_like(x)
    np.putmask(y, x > 1, x)
    np.copyto(y, -1, where=x < -1)
    z[:] = y
    y.fill(3)
    return z * y


def of_a_mask(x):
    m = np.zeros_like(x > 0)
    m[x > 1] = 5
    return ~m * x


EXACT = [
    *(assigned, in_two_halves, written_twice, converted, put, of_a_mask),
    *(np.floor, np.ceil, np.trunc, np.rint, np.signbit, np.isnan, np.isinf, np.isfinite),
    lambda x: np.round(x) + x.round(2) + np.around(x, -1) + np.fix(x),
    lambda x: np.ones_like(x) + np.zeros_like(x) * x + np.full_like(x, 0.1),
    lambda x: (x > 0).astype(x.dtype) * x + (x < 1).astype(np.int8) + x.astype(bool),
    lambda x: x.astype(np.float16).astype(x.dtype),
    lambda x: x.astype(BF16).astype(x.dtype),
    lambda x: x.astype(np.float32).astype(x.dtype),
    lambda x: np.select([x < -1, x < 1], [x * x, -x], 7),
    lambda x: np.piecewise(x, [x < 0, x > 2], [lambda t: t * t, 2, np.negative]),
    lambda x: np.heaviside(x, 0.25) + np.heaviside(0, x),
    lambda x: np.nan_to_num(x),
    lambda x: np.nan_to_num(x, nan=1, posinf=2, neginf=3),
    lambda x: np.copysign(2, x) * np.copysign(x, -1) + np.isposinf(x) - np.isneginf(x),
    lambda x: np.fmax(x, 0.75) + np.fmin(x, 0.75),
    lambda x: np.divide(1, x, out=np.zeros_like(x), where=x != 0),
    lambda x: x / len(x) + x.size * x.ndim + x.shape[-1] + np.finfo(x.dtype).eps,
    lambda x: x + fastact.stop_gradient(x * 0),
    lambda x: np.broadcast_arrays(x, 2.0)[1].astype(x.dtype) * x[...],
]
SMOOTH = [
    *(np.exp2, np.sinh, np.cosh, np.tan, np.arcsinh, np.tanh, special.log_expit),
    lambda x: np.log2(abs(x)) + np.log10(x * x),
    lambda x: np.arctanh(x / 4) + special.logit(x / 8 + 0.5),
    lambda x: np.hypot(x, x * x - 1) + np.sinc(x) + np.sinc(x / 50),
    lambda x: special.xlogy(x, x + 4) + special.xlog1py(x, x / 4),
    lambda x: abs(x) ** -0.5 + abs(x) ** 1.5 + abs(x) ** -1.5 + abs(x) ** 2.5,
    lambda x: fastact.logaddexp(x, 1 - x),
    lambda x: fastact.sigmoid_cross_entropy(x, np.full_like(x, 0.25)),
    lambda x: fastact.sigmoid_cross_entropy(2 * x, fastact.sigmoid(x), pos_weight=3),
]


@each_precision
@each_decorator
@pytest.mark.parametrize("function", EXACT)
def test_it_has_numpys_bits(fa, decorator, dtype, function):
    x = VALUES.astype(dtype)
    with np.errstate(all="ignore"):
        expected = function(x)
    got = getattr(fa, decorator)(function)(x)
    assert_same_bits(got, expected.astype(got.dtype))
    assert_same_bits(x, VALUES.astype(dtype))


@pytest.mark.parametrize("function", EXACT[:6] + EXACT[14:17] + EXACT[20:] + SMOOTH)
def test_both_derivatives_are_the_plain_functions(fa, function):
    made, (first, second) = fa.activation(function), differences(function, ORDINARY)
    assert_allclose(made(ORDINARY), function(ORDINARY), 1e-13, 1e-14)
    assert_allclose(made.grad(ORDINARY), first, 1e-7, 1e-8)
    assert_allclose(made.grad2(ORDINARY), second, 1e-4, 1e-4)


@pytest.mark.parametrize("function", [assigned, in_two_halves, *SMOOTH[-3:], EXACT[20]])
def test_its_steps_pickle(function):
    made = fastact.activation(lambda x: function(x))
    assert_same_bits(pickled(made)(ORDINARY), made(ORDINARY))


@pytest.mark.parametrize("ufunc", [special.logit, special.log_expit])
@each_precision
def test_scipys_special_values(fa, ufunc, dtype):
    x = VALUES.astype(dtype)
    assert_allclose(
        fa.activation(ufunc)(x), ufunc(x), 4 * np.finfo(dtype).eps, np.finfo(dtype).tiny
    )


@pytest.mark.parametrize("exponent", [2, 0.5, -1, 3, -0.5, 1.5, 2.2])
def test_an_exponent_that_is_an_argument(fa, exponent):
    power, x = fa.fuse(lambda x, k: x**k), np.array([0, -0.0, 0.3, 7, -np.inf, np.inf, -2])
    with np.errstate(all="ignore"):
        assert_allclose(power(x, exponent), x**exponent, 0 if exponent in (2, 0.5, -1) else 1e-15)
    gradients = power.backward(1.0, x=7.0, k=exponent)
    assert_allclose(
        [*gradients.values()], [exponent * 7 ** (exponent - 1), 7**exponent * np.log(7)]
    )


def test_a_ufunc_of_two_can_be_decorated(api):
    assert api.fuse(np.hypot)(3.0, 4.0) == 5
    assert list(api.fuse(np.hypot).backward(5.0, x1=3.0, x2=4.0).values()) == pytest.approx([3, 4])


# ---- Traps ----


def test_an_entry_that_is_not_assigned_keeps_its_value_and_its_slope(fa):
    @fa.activation
    def logarithm(x):
        y, m = 3 * x, x > 0
        y[m] = np.log(x[m])
        return y

    assert (logarithm(-1.0), logarithm.grad(-1.0), logarithm.grad(0.0)) == (-3, 3, 3)


def other_mask(x, low=0.0, high=1.0):
    y = x.copy()
    y[x > low] = x[x > high]
    return y


def stale_mask(x):
    y = x.copy()
    picked = y[y > 0]
    y -= 1
    y[y > 0] = picked
    return y


def by_rows(x, m):
    y = x.copy()
    y[m] = 0
    return y


def test_entries_of_different_masks_do_not_meet(api):
    x = np.ones((3, 3))
    for function in (lambda x: x[x > 0] + x[~(x > 0)], lambda x: x[x > 0].sum() * x, stale_mask):
        with pytest.raises(TypeError, match=r"np\.where"):
            api.fuse(function)(x)
    with pytest.raises(TypeError, match=r"np\.where"):
        api.fuse(other_mask)(x)
    with pytest.raises(TypeError, match=r"own shape, \(3, 3\), but this one has \(3,\)"):
        api.fuse(by_rows)(x, x[0] > 0)
    with pytest.raises(TypeError, match="only by a condition"):
        api.fuse(by_rows)(x, np.ones((3, 3), int))
    assert_array_equal(api.fuse(by_rows)(x, np.eye(3) > 0), 1 - np.eye(3))


def test_an_integer_array_truncates_what_is_assigned_to_it(api):
    x = np.arange(-9, 4)
    assert_array_equal(api.activation(written_twice)(x), written_twice(x))
    assert_array_equal(api.fuse(lambda x: np.full_like(x, -2.5))(x), -2)


def test_the_ends_of_the_range(fa):
    one = lambda ufunc, *x: fa.fuse(ufunc)(*map(F32.type, x))  # noqa: E731
    assert_allclose([one(np.hypot, 3e30, 4e30), one(np.sinh, 89)], [5e30, 2.2448064e38], 5e-7)
    slope = fa.activation(np.arcsinh).grad(F32.type(-1e30))
    assert_allclose([one(np.arcsinh, -1e30), slope], [-69.7707, 1e-30], 1e-6)
    assert_array_equal([one(special.xlogy, 0, 0), one(special.xlogy, 0, np.nan)], [0, np.nan])


def test_a_straight_through_estimator(fa):
    rounded = fa.activation(lambda x: x + fa.stop_gradient(np.round(x) - x))
    assert (rounded(2.75), rounded.grad(2.75), rounded.grad2(2.75)) == (3, 1, 0)
    assert fa.stop_gradient(ORDINARY) is ORDINARY
    assert pickle.loads(pickle.dumps(fa.stop_gradient)) is fastact.stop_gradient


# ---- Types ----


@each_decorator
def test_a_wider_cast_makes_it_compute_in_that_type(fa, decorator):
    def rise(x):
        return ((x.astype(np.float64) + 1e-9) - x).astype(x.dtype)

    x = np.ones(5, F32)
    assert_same_bits(getattr(fa, decorator)(rise)(x), rise(x))
    nested = getattr(fa, decorator)(rise)
    assert_allclose(fa.activation(lambda x: nested(x))(x), rise(x))


@pytest.mark.parametrize("given", [np.float16, F32, F64])
@pytest.mark.parametrize("cast", [np.float16, BF16, F32, F64, bool])
def test_a_fused_result_that_is_cast_has_that_dtype(fa, given, cast):
    def function(x):
        return (x * 2).astype(cast), (x > 0).astype(cast), (x > 1).astype(int)

    x = normal(40, np.dtype(given))
    for got, expected in zip(fa.fuse(function)(x), function(x), strict=True):
        assert got.dtype == expected.dtype
        assert_array_equal(got, expected)


def test_a_shape_or_a_dtype_is_read_at_each_call(api, contain):
    def function(x, w=1.0):
        return (x * w) / (x * w).size + (x + 1).dtype.itemsize

    made = api.fuse(function)
    for shape, dtype in [(3, F32), (4, F32), (4, F64), ((2, 4), F64), (3, F32), ((), F64)]:
        x = np.ones(shape, dtype)
        assert_same_bits(made(x), function(x))
    assert_array_equal(made(np.ones(4), np.ones((2, 1))), 8.125)
    assert_array_equal(np.asarray(made(contain(np.ones(4)))), 8.25)


@pytest.mark.parametrize("dtype", [np.float16, F32, F64])
@pytest.mark.parametrize("name", [name for name, entry in DESCRIPTIONS.items() if entry.from_y])
def test_backward_from_y(fa, name, dtype):
    activation = fa.get(name, **{"hard_tanh": {"max_val": 0.1}}.get(name, {}))
    y, g = activation(np.append(ORDINARY, np.nan).astype(dtype)), np.full(21, 2, dtype)
    got = fa.fuse(lambda g, y: activation.backward(g, y=y))(g, y)
    assert_allclose(got, activation.backward(g, y=y), 4 * np.finfo(dtype).eps, 1e-15)


def test_the_binary_loss_is_checked_and_keeps_its_tails(fa):
    loss = fa.fuse(lambda z, t: fa.sigmoid_cross_entropy(z, t))
    z, t = np.array([0, 40, -40, np.inf, -np.inf]), np.array([0.25, 1, 0, 1, 0])
    slopes = np.empty(5)
    assert_allclose(loss(z, t), fa.sigmoid_cross_entropy(z, t, grad_out=slopes), 1e-14)
    assert_allclose(loss.backward(1.0, z=z, t=t)["z"], slopes, 1e-14)
    with pytest.raises(ValueError, match="from 0 to 1"):
        loss(z, t + 1)


@each_precision
@pytest.mark.parametrize("name", [name for name, each in DESCRIPTIONS.items() if each.paired])
def test_a_value_and_a_slope_from_one_step_keep_their_bounds(isa, name, dtype):
    x, bounds = on_samples(name, dtype, {})
    function = fastact.get(name)
    value, gradients = fastact.fuse(lambda x: -function(x)).value_and_grad(x=x)
    bounds["value"].check(-value, x)
    bounds["grad"].check(-gradients["x"], x)


@pytest.mark.skipif(not DOCS.is_dir(), reason="the manual is not here")
@pytest.mark.skipif(np.__version__ < "2", reason="the tables name functions of NumPy 2")
def test_the_tables_of_words_are_current():
    for path, page in runpy.run_path(str(ROOT / "tools/write_words.py"))["pages"]().items():
        assert "`logsumexp`" in page or "`arcsinh`" in page
        assert read(path) == page, "run make generated"
