"""Masked arrays, pandas and xarray objects come back as what they were."""

import numpy as np
import pytest
from calls import ELEMENTWISE, ENTRYWISE, ROWS, SAME_SHAPE, each
from numpy.testing import assert_allclose, assert_array_equal

import fastact as fa
from validation.bounds import assert_same_bits
from validation.samples import BF16, F16, F32, F64, normal

X, G = normal((4, 6)), normal((4, 6), seed=1)
LABELS = np.array([0, 5, 2, 3])
ALPHA = np.linspace(0.1, 0.6, 6, dtype=F32)
HIDDEN = np.array([[0, 1, 0, 0, 1, 0], [0] * 6, [1] * 6, [1, 0, 0, 0, 0, 0]], bool)
ROW_NAMES, COLUMN_NAMES = list("pqrs"), list("abcdef")


def assert_close(got, expected):
    """The bits of a row's sum may depend on its layout."""
    assert np.asarray(got).dtype == expected.dtype
    assert_allclose(np.asarray(got), expected, rtol=2e-5)


def masked(array, mask=HIDDEN):
    return np.ma.MaskedArray(np.where(mask, array.dtype.type(np.nan), array), mask.copy())


@pytest.fixture
def frame(pd):
    return lambda values: pd.DataFrame(values, ROW_NAMES, COLUMN_NAMES)


@pytest.fixture
def cube(xr):
    coords = {"row": ROW_NAMES, "column": COLUMN_NAMES, "weight": ("column", ALPHA), "run": 7}
    return lambda values: xr.DataArray(values, coords, ("row", "column"), "h", {"layer": 1})


@pytest.fixture(params=["frame", "cube"])
def labelled(request):
    return request.getfixturevalue(request.param)


# Masked arrays


@each(ENTRYWISE)
@pytest.mark.parametrize("dtype", [F16, BF16, F32, F64], ids=str)
def test_masked_elementwise(call, dtype):
    x, g = X.astype(dtype), G.astype(dtype)
    given = masked(x)
    result = call(given, masked(g))
    assert_array_equal(result.mask, HIDDEN)
    assert not np.shares_memory(result.mask, given.mask)
    assert_same_bits(result.compressed(), call(x, g)[~HIDDEN])


@each(ROWS)
def test_a_masked_entry_takes_no_part_in_its_row(call):
    result = call(masked(X), G)
    assert_array_equal(result.mask, HIDDEN)
    for row in (0, 1, 3):
        kept = ~HIDDEN[row]
        assert_close(result[row].compressed(), call(X[row, kept], G[row, kept]))
    assert_close(call(masked(X).T, G.T, axis=0).T.compressed(), result.compressed())


def test_masks_of_all_operands_combine():
    alpha = masked(ALPHA, ALPHA > 0.55)
    g = masked(G[:, :1], np.array([[0], [1], [0], [0]], bool))
    result = fa.get("prelu", alpha=alpha).backward(g, x=masked(X))
    assert_array_equal(result.mask, HIDDEN | alpha.mask | g.mask)
    assert_array_equal(fa.softmax(X, where=np.ma.MaskedArray(G > 0, HIDDEN)).mask, HIDDEN)
    assert_close(
        fa.softmax.backward(masked(G), y=X).compressed(),
        fa.softmax.backward(G, y=masked(X)).compressed(),
    )


def test_a_masked_limit_does_not_cross_the_other():
    low = np.ma.MaskedArray([-5, 9], [False, True])
    assert fa.hard_tanh([-9.0, 0.0], low, -3).tolist() == [-5, None]


def test_masked_entries_add_nothing_to_a_parameters_gradient():
    expected = fa.swish.backward_with_params(np.where(HIDDEN, 0, G), x=X, beta=ALPHA)[1]["beta"]
    got = fa.swish.backward_with_params(masked(G), x=masked(X), beta=ALPHA)[1]["beta"]
    assert type(got) is np.ndarray
    assert_same_bits(got, expected)
    beta = masked(ALPHA, ALPHA > 0.55)
    got = fa.swish.backward_with_params(G, x=masked(X), beta=beta)[1]["beta"]
    assert_array_equal(got.mask, beta.mask)
    assert_same_bits(got.compressed(), expected[:5])


def test_a_norm_with_two_masked_outs():
    out, total = masked(G), masked(G, ~HIDDEN)
    assert fa.rms_norm(X, residual=masked(G), residual_out=total, out=out) is out
    assert_array_equal(total.mask, HIDDEN)
    assert_same_bits(total.compressed(), (X + G)[~HIDDEN])
    assert_close(out.compressed(), fa.rms_norm(total).compressed())
    with pytest.raises(TypeError, match="residual_out must be one too"):
        fa.rms_norm(masked(X), residual_out=G.copy(), out=out)


def test_masked_glu():
    either = HIDDEN[:, :3] | HIDDEN[:, 3:]
    y = fa.glu(masked(X))
    assert_array_equal(y.mask, either)
    assert_same_bits(y.compressed(), fa.glu(X)[~either])
    dx = fa.glu.backward(masked(G[:, :3], either), x=X)
    assert_array_equal(dx.mask, np.hstack([either, either]))
    assert_same_bits(dx.compressed(), fa.glu.backward(G[:, :3], x=X)[~dx.mask])


def test_masked_logsumexp():
    result = fa.logsumexp(masked(X))
    assert result.mask.tolist() == [False, False, True, False]
    assert_close(result.compressed(), fa.logsumexp(X, where=~HIDDEN)[[0, 1, 3]])
    assert fa.logsumexp(masked(X), keepdims=True).mask.shape == (4, 1)
    assert_close(fa.logsumexp(masked(X), None), fa.logsumexp(X[~HIDDEN]))
    assert fa.logsumexp(masked(X)[2]) is fa.gelu(np.ma.masked) is np.ma.masked


def test_masked_loss():
    logits, expected = masked(X), np.empty_like(X)
    losses = fa.softmax_cross_entropy(np.where(HIDDEN, -np.inf, X), LABELS, grad_out=expected)
    result = fa.softmax_cross_entropy(logits, LABELS, grad_out=logits)
    assert result.mask.tolist() == [False, False, True, False]
    assert_same_bits(result.compressed(), losses[[0, 1, 3]])
    assert_same_bits(logits.compressed(), expected[~HIDDEN])

    labels = np.ma.MaskedArray([1, 99, 0, -1], [0, 1, 0, 0])  # the first is a masked logit's
    assert fa.softmax_cross_entropy(masked(X), labels, ignore_index=-1).tolist() == [None] * 3 + [0]


@pytest.mark.parametrize("function", [fa.gelu, fa.softmax])
def test_in_place_leaves_the_values_under_the_mask(function):
    x = np.ma.MaskedArray(X.copy(), HIDDEN.copy(), fill_value=-9)
    expected = function(x)
    assert expected.fill_value == -9
    assert function(x, out=x) is x
    assert_array_equal(x.mask, HIDDEN)
    assert_same_bits(x.data, np.where(HIDDEN, X, expected.data))


def test_a_masked_out_takes_the_results_mask():
    out = masked(G)
    assert fa.relu(X, out=out) is out
    assert_same_bits(out.compressed(), fa.relu(X).ravel())
    hard = masked(G).harden_mask()
    assert_array_equal(fa.relu(X, out=hard).mask, HIDDEN)
    assert np.isnan(hard.data[HIDDEN]).all()


def test_a_bad_masked_call_writes_nothing():
    out = masked(G)
    with pytest.raises(TypeError, match="out must be one too"):
        fa.relu(masked(X), out=out.data)
    with pytest.raises(ValueError, match="shape"):
        fa.relu(X[0], out=out)
    with pytest.raises(ValueError, match="g has shape"):
        fa.relu.backward(masked(G)[:3], x=X, out=out)
    with pytest.raises(TypeError, match="where"):
        fa.softmax(masked(X), where=G, out=out)
    with pytest.raises(ValueError, match="overlap"):
        fa.swiglu.backward(G, gate=X, up=X, out=(out, out))
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        fa.relu(X, out=out)
    assert_array_equal(out.mask, HIDDEN)
    assert_same_bits(out.data, masked(G).data)


# What pandas and xarray share


@each(SAME_SHAPE)
def test_labels_and_float32_are_kept(labelled, call):
    result = call(labelled(X), labelled(G))
    assert type(result) is type(labelled(X))
    assert labelled(np.asarray(result)).equals(result)
    assert_close(result, call(X, G))


@each(SAME_SHAPE)
def test_operands_line_up_by_label(labelled, call):
    shuffled = labelled(G).loc[list("rpsq"), list("fbdace")]
    assert call(labelled(X), shuffled).equals(call(labelled(X), labelled(G)))


@pytest.mark.parametrize(
    ("x", "g", "fault"),
    [("pqrs", "pqr", "g lacks 's'"), ("pqr", "pqrs", "only g has 's'"), ("pqr", "ppr", "repeated")],
)
def test_labels_that_do_not_line_up(labelled, x, g, fault):
    with pytest.raises(ValueError, match=fault):
        fa.gelu.backward(labelled(G).loc[list(g)], x=labelled(X).loc[list(x)])


def test_equal_labels_may_repeat(labelled):
    x, g = labelled(X).loc[list("ppq")], labelled(G).loc[list("ppq")]
    assert_same_bits(fa.swiglu(x, g), fa.swiglu(X, G)[[0, 0, 1]])


def test_any_operand_may_bring_the_labels(labelled):
    expected = labelled(fa.gelu.backward(G, x=X))
    assert fa.gelu.backward(labelled(G), x=X).equals(expected)
    assert fa.gelu.backward(G.tolist(), x=labelled(X.astype(F64))).shape == X.shape


def test_a_parameter_for_each_column(labelled):
    alpha = labelled(np.tile(ALPHA, (4, 1))).loc["p"][::-1]
    dx, gradients = fa.prelu.backward_with_params(G, x=labelled(X), alpha=alpha)
    expected_dx, expected = fa.prelu.backward_with_params(G, x=X, alpha=ALPHA)
    assert dx.equals(labelled(expected_dx))
    assert_close(gradients["alpha"], expected["alpha"][::-1])
    assert_close(gradients["alpha"].loc["b"], expected["alpha"][1])
    assert fa.get("prelu", alpha=alpha)(labelled(X)).equals(labelled(fa.prelu(X, ALPHA)))
    assert type(fa.prelu(X, alpha)) is np.ndarray


def test_glu_keeps_the_first_halfs_labels(labelled):
    y = fa.glu(labelled(X))
    assert y.equals(labelled(np.hstack([fa.glu(X)] * 2)).loc[:, list("abc")])
    dx = fa.glu.backward(labelled(G).loc[:, list("cab")], x=labelled(X))
    assert dx.equals(labelled(fa.glu.backward(G[:, :3], x=X)))


def test_an_ndarray_out_is_filled_and_returned(labelled):
    out = np.empty_like(X)
    assert fa.gelu.backward(labelled(G)[::-1], x=labelled(X), out=out) is out
    assert_same_bits(out, fa.gelu.backward(G, x=X))
    losses = fa.softmax_cross_entropy(labelled(X), LABELS, grad_out=out)
    assert_close(losses.loc["q"], fa.softmax_cross_entropy(X, LABELS)[1])
    assert_close(out, fa.softmax(X) - np.eye(6, dtype=F32)[LABELS])


@pytest.mark.parametrize("function", [fa.gelu, fa.softmax, fa.hardmax, fa.glu])
def test_out_is_never_labelled(labelled, function):
    out = labelled(G.copy())
    for x, bad in [(X, out), (labelled(X), out), (labelled(X), G.tolist())]:
        with pytest.raises(TypeError, match="out must be a NumPy array"):
            function(x, out=bad)
    assert_same_bits(out, G)


def test_pandas_and_xarray_do_not_mix(frame, cube):
    with pytest.raises(TypeError, match="pandas and xarray"):
        fa.swiglu(frame(X), cube(G))


# pandas


@each(SAME_SHAPE)
def test_series(pd, call):
    x = pd.Series(X[0], COLUMN_NAMES, name="h")
    x.attrs["layer"] = 1
    result = call(x, pd.Series(G[0], COLUMN_NAMES)[::-1])
    pd.testing.assert_series_equal(result, pd.Series(call(X[0], G[0]), x.index, name="h"))
    assert result.attrs == {"layer": 1}


def test_pandas_reductions(pd, frame):
    same = pd.testing.assert_series_equal
    same(fa.logsumexp(frame(X)), pd.Series(fa.logsumexp(X), ROW_NAMES))
    same(fa.logsumexp(frame(X), "index"), pd.Series(fa.logsumexp(X, 0), COLUMN_NAMES))
    assert_close(fa.logsumexp(frame(X), None), fa.logsumexp(X, None))
    assert list(fa.logsumexp(frame(X), keepdims=True).index) == ROW_NAMES
    expected = pd.Series(fa.softmax_cross_entropy(X, LABELS), ROW_NAMES)
    labels = pd.Series(LABELS, ROW_NAMES)
    same(fa.softmax_cross_entropy(frame(X), labels[::-1]), expected)
    same(fa.softmax_cross_entropy(frame(X).T, labels[::-1], axis=0), expected)
    same(fa.softmax_cross_entropy(X, labels), expected)


MIXED = {"a": "float32", "b": "int8", "c": "Float32", "d": "float16", "e": "Int64", "f": "float32"}


@each(ELEMENTWISE)
def test_each_column_gives_what_it_would_alone(pd, frame, call):
    x, g = (frame(np.round(a * 4)).astype(MIXED) for a in (X, G))
    x.loc["q", "c"] = g.loc["r", "e"] = pd.NA
    expected = pd.DataFrame({name: call(x[name], g[name]) for name in x})
    pd.testing.assert_frame_equal(call(x, g), expected, check_exact=True)
    kept = ["float32", "float64", "Float32", "float16", "Float64", "float32"]
    assert list(map(str, expected.dtypes)) == kept


def test_mixed_columns_with_broadcast_operands(pd, frame):
    x = frame(X).astype({"b": F64, "e": F64})
    expected = fa.prelu.backward(G[:, :1], x=X, alpha=ALPHA)
    for alpha in (ALPHA, pd.Series(ALPHA, COLUMN_NAMES)[::-1]):
        assert_allclose(fa.prelu.backward(G[:, :1], x=x, alpha=alpha), expected, rtol=1e-6)
    with pytest.raises(ValueError, match="alpha has shape"):
        fa.prelu(x, np.ones(7))
    assert fa.softmax(x).equals(fa.softmax(x.astype(F64)))


@each(SAME_SHAPE)
@pytest.mark.parametrize("dtype", ["Float32", "float32[pyarrow]"])
def test_na_is_a_masked_entry(frame, call, dtype):
    if "pyarrow" in dtype:
        pytest.importorskip("pyarrow")
    result = call(frame(X).astype(dtype).mask(HIDDEN), frame(G))
    assert all(each == dtype for each in result.dtypes)
    assert_array_equal(result.isna(), HIDDEN)
    assert_close(result.to_numpy(F32, na_value=0), call(masked(X), G).filled(0))


def test_na_in_reductions_labels_and_out(pd, frame):
    x = frame(X).astype("Float32").mask(HIDDEN)
    assert fa.logsumexp(x).isna().tolist() == [False, False, True, False]
    assert fa.logsumexp(x.loc["r"]) is pd.NA
    labels = pd.Series([0, None, 2, 3], ROW_NAMES, "Int64")
    assert fa.softmax_cross_entropy(frame(X), labels).isna().tolist() == [False, True, False, False]
    out = np.zeros_like(X)
    assert fa.relu(x, out=out) is out
    assert_same_bits(out, np.where(HIDDEN, np.nan, fa.relu(X)))


@pytest.mark.parametrize("dtype", ["Float64", "float64[pyarrow]"])
def test_a_nan_result_in_a_nullable_column_follows_pandas(pd, dtype):
    pytest.importorskip("pandas", minversion="3")
    if "pyarrow" in dtype:
        pytest.importorskip("pyarrow")
    x = pd.Series([2, 0.5, None], dtype=dtype)
    assert fa.logit(x).isna().tolist() == [True, False, True]
    with pd.option_context("future.distinguish_nan_and_na", True):
        assert fa.logit(x).isna().tolist() == [False, False, True]
        assert np.isnan(fa.logit(x)[0])


def test_nan_is_not_missing(pd):
    assert fa.softmax(pd.Series([1.0, np.nan])).isna().all()


@pytest.mark.parametrize("dtype", [str, object, "category", complex, "Sparse[float]"])
def test_a_column_that_is_not_numbers_is_named(frame, dtype):
    for function in (fa.relu, fa.softmax):
        with pytest.raises(TypeError, match="column 'c' of x has dtype"):
            function(frame(X).astype({"c": dtype}))


def test_awkward_frames(pd):
    columns = pd.MultiIndex.from_tuples([("a", 1), ("a", 1), ("b", 2)], names=["layer", "unit"])
    x = pd.DataFrame(X[:, :3], [7, 7, 8, 9]).astype({1: "Float32"}).set_axis(columns, axis=1)
    for given in (x, x.iloc[:0], x.iloc[:, :0]):
        pd.testing.assert_frame_equal(fa.identity(given), given)
        assert fa.softmax(given).columns.equals(given.columns)


# xarray


@each(SAME_SHAPE)
def test_dimensions_line_up_by_name(cube, call):
    assert call(cube(X), cube(G).T).identical(cube(np.asarray(call(cube(X), cube(G)))))


def test_an_operand_along_any_dimension(xr):
    x = xr.DataArray(X[:, :4], dims=("row", "column"))
    alpha = xr.DataArray(ALPHA[:4], {"row": ROW_NAMES})
    dx, gradients = fa.prelu.backward_with_params(1.0, x=x, alpha=alpha)
    expected_dx, expected = fa.prelu.backward_with_params(1.0, x=X[:, :4], alpha=ALPHA[:4, None])
    assert dx.identical(xr.DataArray(expected_dx, {"row": ROW_NAMES}, x.dims))
    assert gradients["alpha"].identical(alpha.copy(data=expected["alpha"][:, 0]))


def test_dimensions_that_do_not_line_up(xr, cube):
    with pytest.raises(ValueError, match="dimension 'unit'"):
        fa.prelu(cube(X), xr.DataArray(ALPHA, dims="unit"))
    with pytest.raises(ValueError, match="length 1 along 'column'"):
        fa.prelu(cube(X), xr.DataArray(ALPHA[:1], dims="column"))
    with pytest.raises(ValueError, match="'unit' is not one of"):
        fa.softmax(cube(X), "unit")


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize(("dim", "axis"), [("row", 0), ("column", 1), (("row", "column"), None)])
def test_logsumexp_drops_what_xarrays_reductions_drop(cube, dim, axis, keepdims):
    expected = cube(X).sum(dim, keepdims=keepdims, keep_attrs=True)
    expected.data = fa.logsumexp(X, axis, keepdims=keepdims)
    assert fa.logsumexp(cube(X), dim, keepdims=keepdims).identical(expected)


def test_the_loss_of_a_data_array(xr, cube):
    labels = xr.DataArray(LABELS, {"row": ROW_NAMES})[::-1]
    losses = fa.softmax_cross_entropy(cube(X).T, labels, axis="column")
    assert_array_equal(losses.row, ROW_NAMES)
    assert_close(losses, fa.softmax_cross_entropy(X, LABELS))


def test_stacked_and_scalar_data_arrays(cube):
    stacked = cube(X).stack(cell=("row", "column"))
    assert fa.swiglu(stacked, stacked[::-1]).identical(stacked.copy(data=fa.swiglu(X, X).ravel()))
    assert fa.identity(cube(X)[0, 0]).identical(cube(X)[0, 0])


def test_variables_line_up_too(cube):
    x, up = cube(X).variable, cube(G).variable.T
    result = fa.swiglu(x, up)
    assert type(result) is type(x)
    assert result.identical(x.copy(data=fa.swiglu(X, G)))
    assert fa.swiglu(cube(X), up).identical(cube(fa.swiglu(X, G)))


def test_a_data_array_in_place(cube):
    x = cube(X.copy())
    fa.gelu(x, out=x.data)
    assert x.identical(cube(fa.gelu(X)))
