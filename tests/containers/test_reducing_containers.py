"""Formulas with reductions, on arrays that carry more than numbers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from probes import pickled

import fastact as fa
from validation.samples import F64, normal

X, W, V = normal((6, 4), F64), normal(4, F64, seed=1), normal(6, F64, seed=2)


def every_level(x, w, v):
    z = x * w
    rows = z.var(1, ddof=0) * v + z.max(axis=1)
    return z - z.mean(1, keepdims=True), rows, z.sum(1, keepdims=True), np.tanh(rows.mean(0))


def rows_alone(x, w, v):
    return every_level(x, w, v)[:3]


FUSED = fa.fuse(every_level)
EXPECTED, GRADIENTS = FUSED.value_and_grad(x=X, w=W, v=V)


def assert_same(results, gradients):
    for got, each in zip(
        (*results, *gradients.values()), (*EXPECTED, *GRADIENTS.values()), strict=True
    ):
        assert_allclose(np.asarray(got), each, 1e-12, 1e-13, strict=True)


def test_masked_entries_take_no_part(api):
    hidden = np.arange(24).reshape(6, 4) % 5 == 0
    hidden[2] = True
    x = np.ma.MaskedArray(np.where(hidden, np.nan, X), hidden)
    results, gradients = api.fuse(every_level).value_and_grad(x=x, w=W, v=V)
    for got, each in zip(results, every_level(x, W, V), strict=True):
        assert_array_equal(np.ma.getmaskarray(got), np.ma.getmaskarray(each))
        assert_allclose(np.ma.filled(got, 0), np.ma.filled(each, 0), 1e-12, 1e-13)
    assert_array_equal(gradients["x"].mask, hidden)
    for name, value in {"w": W, "v": V}.items():
        for k, step in enumerate(np.eye(len(value)) * 1e-6):
            sides = (
                every_level(**{"x": x, "w": W, "v": V, name: value + h}) for h in (step, -step)
            )
            above, below = (sum(np.sum(each) for each in side) for side in sides)
            assert gradients[name][k] == pytest.approx((above - below) / 2e-6, abs=1e-7)


def test_a_mask_does_not_reach_another_arrays_reduction():
    with pytest.raises(TypeError, match="does not depend on it"):
        fa.fuse(lambda x, y: x.sum(-1) + y.sum(-1))(np.ma.masked_less(X, 0), X)


def test_pandas(pd):
    frame = pd.DataFrame(X, list("abcdef"), list("wxyz"))
    w, v = pd.Series(W, frame.columns), pd.Series(V, frame.index)
    results, gradients = FUSED.value_and_grad(x=frame, w=w[::-1], v=v)
    assert_same(results, gradients | {"w": gradients["w"][frame.columns]})
    assert results[0].columns.equals(frame.columns) and results[1].index.equals(frame.index)


def test_a_reduction_that_pandas_would_compute_differently_is_refused(pd):
    series, frame = pd.Series(V), pd.DataFrame(X)
    with pytest.raises(TypeError, match="n - 1; give ddof"):
        fa.activation(lambda x: x / x.std())(series)
    with pytest.raises(TypeError, match="column by column; give axis"):
        fa.fuse(lambda x: x.sum())(frame)
    with pytest.raises(TypeError, match="skip the NaN"):
        fa.fuse(lambda x: x.sum())(series.where(series > 0))
    for function in (lambda x: x / x.std(ddof=1), lambda x: x - np.std(x) * x.mean()):
        pd.testing.assert_series_equal(fa.activation(function)(series), function(series))
    missing = series.astype("Float64").where(series > 0)
    assert fa.fuse(lambda x: x.mean())(missing) == pytest.approx(missing.mean())


def test_a_tensors_unbiased_std_is_refused(torch):
    with pytest.raises(TypeError, match="give ddof"):
        fa.fuse(lambda x: x.std())(torch.ones(3))


def test_xarray(xr):
    x = xr.DataArray(X, {"row": range(6), "unit": list("wxyz")})
    w, v = xr.DataArray(W, [x.unit]), xr.DataArray(V, [x.row])
    results, gradients = FUSED.value_and_grad(x=x, w=w, v=v)
    assert_same(results, gradients)
    assert [each.dims for each in results] == [x.dims, ("row",), x.dims, ()]
    by_name = fa.fuse(lambda x, v, y: (x * v * y).sum(-1))(x, v, x)
    xr.testing.assert_allclose(by_name, (x * v * x).sum("unit"))
    with pytest.raises(TypeError, match="transpose it"):
        fa.fuse(lambda x, y: (y * x).sum(1))(x, x.T)


@pytest.mark.parametrize("chunks", [(6, 4), (2, 3), ((1, 5), 1)])
def test_dask(chunks):
    da = pytest.importorskip("dask.array")
    x, v = da.from_array(X, chunks), da.from_array(V, 4)
    results, gradients = FUSED.value_and_grad(x=x, w=W, v=v)
    assert all(isinstance(each, da.Array) for each in (*results, *gradients.values()))
    assert_same(pickled(results), gradients)
    gs = X, V, V[:, None]
    rows = fa.fuse(rows_alone)
    (results, lazy), (expected, plain) = (rows.value_and_grad(gs, x=a, w=W, v=V) for a in (x, X))
    assert results[1].chunks == x.chunks[:1]
    for got, each in zip((*results, *lazy.values()), (*expected, *plain.values()), strict=True):
        assert_allclose(got.compute(), each, 1e-12, 1e-13, strict=True)


def test_a_subclass_and_a_list():
    class Tagged(np.ndarray):
        pass

    results, gradients = FUSED.value_and_grad(x=X.view(Tagged), w=W.tolist(), v=V)
    assert_same(results, gradients)
    assert type(results[0]) is type(gradients["x"]) is Tagged


def test_a_lambda_pickles_as_its_steps(api):
    made = api.fuse(lambda x, w: fa.logsumexp(fa.layer_norm(x, w)).mean() + x.var(-1).max())
    assert pickled(made)(X, W) == made(X, W)
    assert_array_equal(
        pickled(made).backward(1.0, x=X, w=W)["w"], made.backward(1.0, x=X, w=W)["w"]
    )
