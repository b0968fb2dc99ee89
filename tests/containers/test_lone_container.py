"""An elementwise call on one container gives by its short way what the general way gives."""

import numpy as np
import pytest

import fastact as fa
from validation.samples import normal

X = normal((5, 4), np.float64)
HIDDEN = X > 2
SCALED = fa.fuse(lambda a, x: a * x)
CALLS = {
    "value": lambda x: fa.leaky_relu(x, 0.25),
    "NaN": fa.logit,
    "backward": lambda x: fa.tanh.backward(2, y=x),
    "formula": lambda x: SCALED(3, x),
    "second operand": lambda x: fa.logaddexp(0, x),
}


@pytest.fixture(params=CALLS.values(), ids=CALLS)
def both_ways(request, monkeypatch):
    def call(x):
        short = request.param(x)
        with monkeypatch.context() as patch:
            patch.setattr("fastact._api.objects._Callable._way_for", lambda *_: None)
            general = request.param(x)
        assert type(short) is type(general)
        return short, general

    return call


@pytest.mark.parametrize("mask", [HIDDEN, np.ma.nomask], ids=["some", "none"])
@pytest.mark.parametrize("dtype", ["f2", "f8", "i8", "?"])
def test_masked_arrays(both_ways, mask, dtype):
    x = np.ma.MaskedArray(X.astype(dtype), mask, fill_value=1, hard_mask=True)
    short, general = both_ways(x)
    assert (short.dtype, short.hardmask) == (general.dtype, general.hardmask)
    assert short.fill_value == general.fill_value
    np.testing.assert_array_equal(short.mask, general.mask, strict=True)
    np.testing.assert_array_equal(short.compressed(), general.compressed())
    assert not np.shares_memory(short.mask, x.mask)


@pytest.mark.parametrize("first", ["float32", "int64", "bool", "Float32", "Int8", "boolean"])
def test_pandas(both_ways, pd, first):
    frame = pd.DataFrame(X, list("abcde"), list("wxyz")).rename_axis("letter")
    frame["w"] = pd.Series([1, 0, 1, 1, 0], frame.index).astype(first)
    frame["y"] = frame["y"].astype("Float64").mask(HIDDEN[:, 2] | (X[:, 2] < 0))
    frame.attrs["source"] = ["here"]
    for x in (frame, frame[["w"]], frame[["x", "z"]]):
        short, general = both_ways(x)
        pd.testing.assert_frame_equal(short, general)
        assert short.attrs == x.attrs and short.attrs["source"] is not x.attrs["source"]
        assert short.index is not x.index and short.columns is not x.columns
    for x in (frame["w"], frame["y"]):
        short, general = both_ways(x)
        pd.testing.assert_series_equal(short, general)
        assert short.index is not x.index


def test_a_column_that_is_not_numeric_is_still_named(pd):
    with pytest.raises(TypeError, match="column 'name' of x"):
        fa.relu(pd.DataFrame({"size": [1.0], "name": ["ant"]}))


def test_xarray(both_ways, xr):
    x = xr.DataArray(X, {"a": np.arange(5), "at": 3}, ("a", "b"), "depth", {"unit": "m"})
    x.encoding["dtype"] = "int16"
    short, general = both_ways(x)
    xr.testing.assert_identical(short, general)
    assert short.encoding == general.encoding == {}
    short.attrs["unit"], short["a"].attrs["note"] = "ft", "changed"
    assert (x.attrs, x["a"].attrs, x.encoding) == ({"unit": "m"}, {}, {"dtype": "int16"})


@pytest.mark.parametrize("values", [[0.5, -1.0], [1, 2], [0.5, None], [True, False]], ids=str)
def test_polars(both_ways, values):
    testing = pytest.importorskip("polars.testing")
    testing.assert_series_equal(*both_ways(pytest.importorskip("polars").Series("x", values)))


def test_a_value_under_the_mask_is_not_refused():
    x = np.ma.MaskedArray([1, 2**60 + 1], [False, True])
    assert SCALED(3, x).tolist() == [3, None]
