"""logsumexp's weights, signs, scale and gradient, and logaddexp."""

import mpmath
import numpy as np
import pytest
from exact_sums import assert_within_8_ulp, each_shape, exactly
from layouts import rearranged
from marks import each_half_type, each_precision
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal

from validation.bounds import Bound, assert_same_bits
from validation.samples import normal


@each_precision
@pytest.mark.parametrize(
    ("x", "b", "size", "sign"),
    [
        ([-900, 5], [1, 0], -900, 1),
        ([1, 2], [5, -1], 1.8249287, 1),
        ([1, 2], [-5, 1], 1.8249287, -1),
        ([inf, 0], [-2, 1], inf, -1),
        ([inf, nan, 3], [0, 0, 1], 3, 1),
        ([1, 1], [1, -1], -inf, 0),
        ([1, 2], [0, 0], -inf, 0),
        ([-inf, -inf], [1, -1], -inf, 0),
        ([], [], -inf, 0),
        ([inf, inf], [1, -1], nan, nan),
        ([inf, inf], [2, -1], nan, nan),
        ([inf, inf], [1e30, -1e-30], nan, nan),
        ([-inf, 0], [inf, 1], nan, nan),
        ([inf, inf], [-2, -1], inf, -1),
        ([nan, 0], [1, 1], nan, nan),
        ([0, 0], [nan, 1], nan, nan),
        ([0, 1], [inf, 1], inf, 1),
        ([0, 0], [3e38, 3e38], np.log(6e38), 1),
        ([0, -150], [1e-37, 1e37], np.log(1e-37 + 1e37 * np.exp(-150)), 1),
    ],
    ids=str,
)
def test_weighted_traps(fa, dtype, x, b, size, sign):
    x = np.array(x, dtype)
    assert_allclose(fa.logsumexp(x, b=b, return_sign=True), (size, sign), rtol=1e-6)
    assert_allclose(fa.logsumexp(x, b=b), nan if sign < 0 else size, rtol=1e-6)


@each_precision
def test_a_small_result_has_the_bound_of_its_runner_up(fa, dtype):
    result = fa.logsumexp(np.array([[0, -45]], dtype), b=[1, -1])
    Bound(exactly(lambda x: mpmath.log1p(-mpmath.exp(x)), [-45]), dtype, 8 + 3 * 45).check(result)


def test_scale(fa):
    x = np.float32([1, 2, -inf])
    assert_allclose(fa.logsumexp(x, scale=0), np.log(2), rtol=1e-6)
    assert fa.logsumexp(x, scale=-1) == inf
    assert_allclose(fa.logsumexp(x, scale=-1, b=[1, 1, 0]), np.logaddexp(-1, -2), rtol=1e-6)
    assert fa.logsumexp(np.float32([0, -3e38]), scale=1e10) == 0


@each_precision
@pytest.mark.parametrize("scale", [1, -0.375])
def test_weighted_sums_are_within_8_ulp(fa, dtype, scale):
    x, b = normal((30, 7), dtype), np.exp(normal((30, 7), dtype, seed=1))
    exact = exactly(lambda x, b: mpmath.log(mpmath.fdot(b, map(mpmath.exp, scale * x))), x, b)
    size = np.maximum(np.abs(exact), np.abs(scale * x).max(1))
    assert_within_8_ulp(fa.logsumexp(x, b=b, scale=scale), exact, size)


@pytest.mark.filterwarnings("ignore::RuntimeWarning:scipy")
def test_random_arguments_agree_with_scipy(fa):
    special, rng = pytest.importorskip("scipy.special"), np.random.default_rng(0)
    for _ in range(40):
        x = normal(rng.choice([1, 2, 5, 19], 3), np.float64, seed=rng)
        x[rng.random(x.shape) < 0.1] = -inf
        b_shape = np.where(rng.random(3) < 0.5, x.shape, 1)[rng.integers(3) :]
        b = normal(b_shape, np.float64, seed=rng)
        b[rng.random(b.shape) < 0.2] = 0
        options = {
            "axis": [None, 0, 1, -1, (0, 2), (2, 1)][rng.integers(6)],
            "b": b if rng.random() < 0.8 else None,
            "keepdims": bool(rng.integers(2)),
            "return_sign": bool(rng.integers(2)),
        }
        got, expected = fa.logsumexp(x, **options), special.logsumexp(x, **options)
        assert np.shape(got) == np.shape(expected)
        assert_allclose(got, expected, atol=1e-11, err_msg=str(options))


@each_shape
@pytest.mark.parametrize("weighted", [False, True])
def test_value_and_gradient_are_torchs(fa, shape, axis, weighted):
    torch, rng = pytest.importorskip("torch"), np.random.default_rng(0)
    x, keep, b = normal(shape, np.float64), rng.random(shape) < 0.8, rng.random(shape)
    keep.swapaxes(0, axis)[0] = True
    leaf = torch.tensor(x, requires_grad=True)
    log_b = torch.tensor(keep * (b if weighted else 1.0)).log()
    expected = torch.logsumexp(-0.5 * leaf + log_b, axis)
    g = rng.normal(size=expected.shape)
    (expected * torch.tensor(g)).sum().backward()
    options = {"axis": axis, "b": b if weighted else None, "scale": -0.5, "where": keep}
    x[~keep], out = nan, np.empty_like(g)
    assert fa.logsumexp(x, out=out, **options) is out
    assert_allclose(out, expected.detach(), atol=1e-13)
    kept = fa.logsumexp.backward(np.expand_dims(g, axis), x=x, **options)
    assert fa.logsumexp.backward(g, x=x, out=x, **options) is x
    assert_allclose(x, leaf.grad, rtol=1e-12)
    assert_same_bits(kept, x)


def test_gradient_of_special_rows(fa):
    x = np.float32([[-inf, -inf], [inf, 0], [inf, inf], [nan, 0], [-inf, 0]])
    expected = [[0, 0], [2, 0], [1, 1], [nan, nan], [0, 2]]
    for b in (None, [3, 3]):
        assert_allclose(fa.logsumexp.backward(np.float32([2] * 5), x=x, b=b), expected, rtol=1e-6)
    assert_array_equal(fa.logsumexp.backward(1, x=[inf, inf, 0], b=[2, -1, 1]), [nan, nan, 0])
    assert_allclose(fa.logsumexp.backward(1, x=[0, 0, nan], b=[1, -3, 0]), [-0.5, 1.5, 0])


def test_logaddexp_traps(fa):
    a = np.float32([-inf, inf, inf, -inf, nan, inf, 3e38])
    b = np.float32([-inf, inf, -inf, 2, inf, nan, -3e38])
    for pair in ((a, b), (b, a)):
        assert_array_equal(fa.logaddexp(*pair), np.float32([-inf, inf, inf, 2, nan, nan, 3e38]))


@each_precision
def test_logaddexp_is_within_8_ulp(fa, dtype):
    b = -np.linspace(0.01, 80, 150).astype(dtype)
    a = np.r_[np.exp(b[::2]), np.geomspace(1e-15, 50, 75)].astype(dtype)
    b = np.r_[b[::2], b[::-2]]
    exact = exactly(lambda a, b: a + mpmath.log1p(mpmath.exp(b - a)), a, b)
    assert_within_8_ulp(fa.logaddexp(a, b), exact)
    assert_within_8_ulp(fa.logaddexp(b, a), exact)


def test_logaddexp_broadcasts_and_promotes_as_numpy(fa):
    column, row = normal((5, 1)), normal(67, np.float64)
    for a, b in [(column, row), (column, 2.0), (1, column), (row.astype(np.float16), column)]:
        got, expected = fa.logaddexp(a, b), np.logaddexp(a, b)
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
        assert_allclose(got, expected, atol=2e-6)
    expected = fa.logaddexp(row[1:], row[:-1])
    assert_same_bits(fa.logaddexp(row[1:], row[:-1], out=row[1:]), expected)


def results(fa, x, b):
    size, sign = fa.logsumexp(x, b=b, scale=0.5, return_sign=True)
    return size, sign, fa.logsumexp.backward(x[:, 0], x=x, b=abs(b)), fa.logaddexp(x, b)


@each_half_type
def test_half_types_round_the_float32_result(fa, dtype):
    x, b = normal((6, 37), dtype), normal((6, 37), dtype, seed=1)
    wide = results(fa, x.astype(np.float32), b.astype(np.float32))
    for got, expected in zip(results(fa, x, b), wide, strict=True):
        assert_same_bits(got, expected.astype(dtype))


def test_layouts(fa):
    x, b = normal((6, 37), np.float64), normal((6, 37), np.float64, seed=1)
    for pair in zip(rearranged(x), rearranged(b)[::-1], strict=True):
        for got, expected in zip(results(fa, *pair), results(fa, x, b), strict=True):
            assert_allclose(got, expected, atol=1e-13)


def test_out_may_be_part_of_x(fa):
    x = normal((300, 40))
    expected = fa.logsumexp(x, keepdims=True)
    assert_same_bits(fa.logsumexp(x, keepdims=True, out=x[::-1, :1]), expected)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda fa, x: fa.logsumexp(x, b=[1, 1], out=x[:, 0]), "b"),
        (lambda fa, x: fa.logsumexp(x, b=1j, out=x[:, 0]), "b"),
        (lambda fa, x: fa.logsumexp(x, scale=inf, out=x[:, 0]), "scale"),
        (lambda fa, x: fa.logsumexp(x, out=x), "out"),
        (lambda fa, x: fa.logsumexp(x, keepdims=True, out=x[:, 0]), "out"),
        (lambda fa, x: fa.logsumexp.backward(x, x=x, out=x), "g"),
        (lambda fa, x: fa.logsumexp.backward(x[0], x=x, out=x), "g"),
        (lambda fa, x: fa.logaddexp(x, [1, 1], out=x), "b"),
        (lambda fa, x: fa.logaddexp(x, x, out=x[0]), "out"),
    ],
)
def test_errors_come_before_any_write(api, call, named):
    x = np.ones((2, 3))
    with pytest.raises((ValueError, TypeError), match=rf"\b{named}\b"):
        call(api, x)
    assert (x == 1).all()


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("library", ["pandas", "xarray", "dask.array", "numpy.ma"])
def test_containers(api, library, axis, keepdims):
    module = pytest.importorskip(library)
    wrap = {
        "pandas": lambda a: module.DataFrame(a) if a.ndim == 2 else module.Series(a),
        "xarray": lambda a: module.DataArray(a, dims=["i", "j"] if a.ndim == 2 else "ji"[axis]),
        "dask.array": lambda a: module.from_array(a, 2),
        "numpy.ma": np.ma.array,
    }[library]
    x, b = normal((3, 4), np.float64), normal((3, 4), np.float64, seed=1)

    def calls(wrap):
        size, sign = api.logsumexp(wrap(x), axis, b=wrap(b), keepdims=keepdims, return_sign=True)
        dx = api.logsumexp.backward(size, x=wrap(x), axis=axis, b=wrap(b))
        return size, sign, dx, api.logaddexp(b[0], wrap(x))

    for got, expected in zip(calls(wrap), calls(np.asarray), strict=True):
        assert (type(got), got.shape) == (type(wrap(expected)), expected.shape)
        assert_allclose(np.asarray(got), expected)


def test_masked_terms_take_no_part(fa):
    x = np.ma.masked_invalid([[0, nan, 0], [nan, nan, 0]])
    b = np.ma.masked_invalid([-1, 1, nan])
    assert [a.tolist() for a in fa.logsumexp(x, b=b, return_sign=True)] == [[0, None], [-1, None]]
    assert fa.logsumexp.backward([2, 2], x=x, b=b).tolist() == [[2, None, None], [None] * 3]
