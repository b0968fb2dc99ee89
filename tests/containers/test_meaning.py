"""A unit, a mask, a missing value or a subclass is kept, or the call raises: none is dropped."""

from collections import deque

import numpy as np
import pytest
from calls import ENTRYWISE, ROWS, SAME_SHAPE, each
from numpy.testing import assert_allclose, assert_array_equal

import fastact as fa
from validation.bounds import assert_same_bits
from validation.samples import BF16, F16, F32, F64, normal

X, G = normal((6,)), normal((6,), seed=1)
HIDDEN = np.array([0, 1, 0, 0, 1, 0], bool)

# The name of an operand, a value for it, and a call that would write to `out`.
OPERANDS = {
    "x": ("x", X, lambda f, a, out: f.tanh(a, out=out)),
    "x of grad": ("x", X, lambda f, a, out: f.tanh.grad(a, out=out)),
    "y": ("y", X, lambda f, a, out: f.tanh.backward(G, y=a, out=out)),
    "g": ("g", G, lambda f, a, out: f.tanh.backward(a, x=X, out=out)),
    "parameter": ("alpha", G, lambda f, a, out: f.prelu(X, a, out=out)),
    "bound": ("alpha", G, lambda f, a, out: f.get("prelu", alpha=a)(X, out=out)),
    "learnt": ("alpha", G, lambda f, a, out: f.prelu.backward_with_params(G, x=X, alpha=a)),
    "gate": ("gate", X, lambda f, a, out: f.swiglu(a, G, out=out)),
    "up": ("up", G, lambda f, a, out: f.swiglu.backward(G, gate=X, up=a, out=(out, None))),
    "glu": ("x", X, lambda f, a, out: f.glu(a)),
    "softmax": ("x", X, lambda f, a, out: f.softmax(a, out=out)),
    "row g": ("g", G, lambda f, a, out: f.softmax.backward(a, y=X, out=out)),
    "sparsemax": ("x", X, lambda f, a, out: f.sparsemax(a, out=out)),
    "logsumexp": ("x", X, lambda f, a, out: f.logsumexp(a)),
    "where": ("where", np.arange(6), lambda f, a, out: f.softmax(X, where=a, out=out)),
    "logits": ("logits", X, lambda f, a, out: f.softmax_cross_entropy(a, 0, grad_out=out)),
    "labels": ("labels", np.arange(6), lambda f, a, out: f.softmax_cross_entropy(np.eye(6), a)),
}
SCALES = {
    "scale": lambda f, a: f.softmax(X, scale=a),
    "scale of backward": lambda f, a: f.softmax.backward(G, y=X, scale=a),
    "grad_scale": lambda f, a: f.softmax_cross_entropy(X, 0, grad_out=G.copy(), grad_scale=a),
}
OUTS = {
    "value": lambda f, out: f.tanh(X, out=out),
    "backward": lambda f, out: f.tanh.backward(G, x=X, out=out),
    "gated": lambda f, out: f.swiglu(X, G, out=out),
    "second of a pair": lambda f, out: f.swiglu.backward(G, gate=X, up=G, out=(None, out)),
    "glu": lambda f, out: f.glu.backward(G[:3], x=X, out=out),
    "softmax": lambda f, out: f.softmax(X, out=out),
    "grad_out": lambda f, out: f.softmax_cross_entropy(X, 0, grad_out=out),
}
each_operand = pytest.mark.parametrize(("name", "values", "call"), OPERANDS.values(), ids=OPERANDS)


@pytest.fixture
def pl():
    return pytest.importorskip("polars")


@pytest.fixture
def astropy_masked():
    return pytest.importorskip("astropy.utils.masked").Masked


# Units


@pytest.fixture(params=["pint", "astropy.units"])
def quantity(request):
    return pytest.importorskip(request.param).Quantity


@each_operand
@pytest.mark.parametrize("unit", ["percent", "m"])
def test_a_unit_is_refused(api, quantity, unit, name, values, call):
    out = G.copy()
    with pytest.raises(TypeError, match=rf"\b{name}\b.*Quantity.*unit"):
        call(api, quantity(values, unit), out)
    assert_same_bits(out, G)


@each_operand
def test_a_unit_in_a_list_is_refused(api, quantity, name, values, call):
    with pytest.raises(TypeError, match=rf"\b{name}\b.*Quantity.*unit"):
        call(api, [*values[:-1].tolist(), quantity(values[-1], "percent")], G.copy())


@each(SCALES)
def test_a_scale_has_no_unit_and_no_mask(api, quantity, call):
    for scale in (quantity(50.0, "percent"), np.ma.masked, np.ma.MaskedArray(2.0, True)):
        with pytest.raises(TypeError, match=r"scale.*(unit|mask)"):
            call(api, scale)


@each(OUTS)
def test_out_has_no_unit(api, quantity, call):
    out = quantity(G.copy(), "m")
    with pytest.raises(TypeError, match=r"out.*Quantity"):
        call(api, out)
    assert (out == quantity(G, "m")).all()


@pytest.mark.parametrize("function", [fa.tanh, fa.softmax])
def test_a_unit_inside_another_container(quantity, function):
    xr, da = pytest.importorskip("xarray"), pytest.importorskip("dask.array")
    x = quantity(X, "percent")
    holders = [xr.DataArray(x), [xr.DataArray(x)], ([x], [x]), deque([x])]
    if isinstance(x, np.ndarray):
        holders += [np.ma.MaskedArray(x, HIDDEN), da.from_array(x, asarray=False)]
    for holder in holders:
        with pytest.raises(TypeError, match="unit"):
            function(holder)


def test_a_unit_in_a_pandas_dtype(pd):
    class Metres(pd.api.extensions.ExtensionDtype):
        name, type, numpy_dtype = "metres", float, F64

        def construct_array_type(self):
            return Lengths

    class Lengths(pd.arrays.NumpyExtensionArray):
        _typ, dtype = "extension", Metres()

        @classmethod
        def _from_sequence(cls, values, **_):
            return cls(np.asarray(values, F64))

        def __array_ufunc__(self, *_, **__):
            return NotImplemented

    with pytest.raises(TypeError, match=r"x has dtype metres.*unit"):
        fa.tanh(pd.Series(Lengths(X.astype(F64))))


# Masks and missing values


def masked(values, mask=HIDDEN):
    return np.ma.MaskedArray(values.copy(), mask.copy())


@pytest.fixture(params=["astropy", "polars", "Index", "nullable", "arrow"])
def with_gaps(request):
    """Makes an array with entries missing."""
    if request.param == "astropy":
        return request.getfixturevalue("astropy_masked")
    if request.param == "polars":
        pl = request.getfixturevalue("pl")
        return lambda values, mask: pl.Series(values).scatter(np.flatnonzero(mask), None)
    pd = request.getfixturevalue("pd")
    if request.param == "arrow":
        pa = pytest.importorskip("pyarrow")
        return lambda values, mask: pd.arrays.ArrowExtensionArray(pa.array(values, mask=mask))
    wrap = pd.Index if request.param == "Index" else pd.array
    return lambda values, mask: wrap(pd.Series(pd.array(values)).mask(mask))


def assert_holds(result, expected):
    shown = np.asarray(result)
    missing = np.ma.getmask(result) | np.isnan(shown)
    assert_array_equal(missing, np.ma.getmaskarray(expected))
    assert shown.dtype == expected.dtype
    assert_array_equal(shown[~missing], np.ma.compressed(expected))


@each(ENTRYWISE)
def test_missing_entries_stay_missing(with_gaps, call):
    x, other = with_gaps(X, HIDDEN), np.roll(HIDDEN, 1)
    result = call(x, with_gaps(G, other))
    assert type(result) is type(np.tanh(x))
    assert_holds(result, call(masked(X), masked(G, other)))


@each(ROWS | {"glu": lambda x, g: fa.glu(x)})
def test_missing_entries_take_no_part_in_a_row(with_gaps, call):
    assert_holds(call(with_gaps(X, HIDDEN), G), call(masked(X), G))


def test_missing_entries_in_reductions_and_labels(with_gaps):
    assert_allclose(fa.logsumexp(with_gaps(X, HIDDEN)), fa.logsumexp(X[~HIDDEN]), rtol=1e-6)
    labels = np.arange(6)
    expected = fa.softmax_cross_entropy(np.eye(6), masked(labels))
    assert_holds(fa.softmax_cross_entropy(np.eye(6), with_gaps(labels, HIDDEN)), expected)


def test_a_parameter_with_missing_entries(with_gaps):
    x, beta = np.stack([X, G]), np.where(HIDDEN, np.nan, G)
    dx, got = fa.swish.backward_with_params(1.0, x=x, beta=with_gaps(beta, HIDDEN))
    expected_dx, expected = fa.swish.backward_with_params(1.0, x=x, beta=masked(beta))
    assert_holds(dx, expected_dx)
    assert_holds(got["beta"], expected["beta"])


def test_the_mask_of_another_kind_of_operand_is_kept(with_gaps):
    g = masked(G, np.roll(HIDDEN, 1))
    assert_holds(fa.swiglu(with_gaps(X, HIDDEN), g), fa.swiglu(masked(X), g))


@each_operand
def test_a_mask_in_a_list_is_refused(api, name, values, call):
    out = G.copy()
    with pytest.raises(TypeError, match=rf"\b{name}\b.*mask"):
        call(api, list(masked(values)), out)
    assert_same_bits(out, G)


def test_missing_entries_in_nested_lists_are_refused(api, with_gaps):
    for row in (with_gaps(X, HIDDEN), masked(X)):
        for nested in ([row, row], ([X, X], [X, row])):
            with pytest.raises(TypeError, match=r"\bx\b.*mask"):
                api.logsumexp(nested, axis=0)


def test_lists_of_arrays_with_nothing_missing_are_read(with_gaps, pd):
    none = np.zeros(6, bool)
    rows = [with_gaps(X, none), masked(X, none), pd.Series(X), X.view(Tagged), deque(X)]
    assert_same_bits(fa.gelu(rows), fa.gelu([X] * 5))


def test_a_list_that_holds_itself():
    endless = [1.0]
    endless.append(endless)
    with pytest.raises(ValueError, match="cannot read x"):
        fa.relu(endless)


def test_a_mask_behind_dunder_array(api):
    class Variable:
        def __array__(self, dtype=None, copy=None):
            return masked(X)

    with pytest.raises(TypeError, match=r"\bx\b.*mask"):
        api.softmax(Variable())


def test_nulls_of_a_type_that_has_no_say_in_a_ufunc(pl):
    pa = pytest.importorskip("pyarrow")
    for make in (pa.array, lambda a: pa.table({"a": a}), lambda a: pl.DataFrame({"a": a})):
        assert fa.softmax(make([1.0, 1.0]), 0).ravel().tolist() == [0.5, 0.5]
        with pytest.raises(TypeError, match="missing"):
            fa.softmax(make([1.0, None]), 0)


@each(OUTS)
def test_astropys_masked_as_out(astropy_masked, call):
    out, expected = astropy_masked(G.copy(), HIDDEN.copy()), G.copy()
    call(fa, out), call(fa, expected)
    assert_holds(out, expected)


def test_missing_entries_and_out(astropy_masked, pl):
    out = astropy_masked(G.copy())
    assert fa.relu(astropy_masked(X, HIDDEN), out=out) is out
    assert_holds(out, fa.relu(masked(X)))
    out = G.copy()
    for x in (astropy_masked(X, HIDDEN), pl.Series([None, *X[1:].tolist()])):
        with pytest.raises(TypeError, match="x has missing entries, so out must be masked"):
            fa.relu(x, out=out)
    assert_same_bits(out, G)


@each(SAME_SHAPE)
@pytest.mark.parametrize("dtype", ["Float32", "Int64"])
def test_an_extension_array_behaves_as_its_series(pd, call, dtype):
    x = pd.Series(np.round(X)).astype(dtype).mask(HIDDEN)
    pd.testing.assert_extension_array_equal(call(x.array, G), call(x, G).array)


def test_an_extension_array_lines_up_by_position(pd):
    x, g = pd.Series(X, [5, 4, 3, 2, 1, 0]), pd.array(G)
    assert_array_equal(fa.swiglu(x, g), fa.swiglu(X, G))
    assert fa.logsumexp(pd.array([None], "Float64")) is pd.NA
    out = G.copy()
    assert fa.relu(pd.Series(g).mask(HIDDEN).array, out=out) is out
    assert_array_equal(np.isnan(out), HIDDEN)


@pytest.mark.parametrize("dtype", [F16, BF16], ids=str)
@each(SAME_SHAPE)
def test_a_default_fill_value_does_not_warn(call, dtype):
    x = masked(X.astype(dtype))
    _ = x.fill_value  # as in repr
    assert_array_equal(call(x, G.astype(dtype))[:].mask, HIDDEN)
    assert fa.relu(x, out=x) is x


def test_a_slope_under_a_mask_does_not_rule_out_y():
    assert fa.get("leaky_relu", negative_slope=np.ma.MaskedArray([0.1, -1.0], [0, 1])).accepts_y


def test_a_slope_in_any_container_decides_on_y(with_gaps):
    slopes = np.where(HIDDEN, -1.0, 0.5)
    assert fa.get("leaky_relu", negative_slope=with_gaps(slopes, HIDDEN)).accepts_y
    assert not fa.get("leaky_relu", negative_slope=with_gaps(slopes, ~HIDDEN)).accepts_y


# Types that come back as from a ufunc


class Tagged(np.ndarray):
    def __array_finalize__(self, source):
        self.tag = getattr(source, "tag", None)


class Preferred(np.ndarray):
    __array_priority__ = 5


class Boxed:
    """A container as NumPy's guide writes one."""

    def __init__(self, values):
        self.values, self.shape = values, values.shape

    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        inputs = [a.values if isinstance(a, Boxed) else a for a in inputs]
        return Boxed(getattr(ufunc, method)(*inputs, **kwargs))


@each(SAME_SHAPE)
def test_a_subclass_comes_back(call):
    x = X.view(Tagged)
    x.tag = "layer 1"
    result = call(x, G)
    assert (type(result), result.tag) == (Tagged, "layer 1")
    assert_same_bits(np.asarray(result), call(X, G))


def test_the_subclass_is_the_one_that_a_ufunc_chooses(tmp_path):
    mapped = np.memmap(tmp_path / "x", F32, "w+", shape=6)
    arrays = [X, X.view(Tagged), X.view(Preferred), mapped]
    for a in arrays:
        for b in arrays:
            assert type(fa.swiglu(a, b)) is type(np.multiply(a, b))
    scalar = np.ones(()).view(Tagged)
    assert type(fa.tanh(scalar)) is type(np.tanh(scalar))
    out = G.copy().view(Preferred)
    assert fa.relu(X.view(Tagged), out=out) is out


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix_keeps_the_shapes_of_an_ndarray():
    x = np.matrix([X, G])
    assert type(fa.relu(x)) is np.matrix
    assert fa.logsumexp(x).shape == (2,)


def test_a_subclass_that_refuses_in_array_wrap():
    class Metres(np.ndarray):
        def __array_wrap__(self, array, context=None, return_scalar=False):
            raise ValueError(f"{context[0].__name__} is not supported")

    out = G.copy()
    for call in (lambda x: fa.relu(x, out=out), fa.logsumexp, lambda x: fa.relu([x])):
        with pytest.raises(TypeError, match=r"\bx\b.*Metres.*unit"):
            call(X.view(Metres))
    assert_same_bits(out, G)


def test_astropys_columns_come_back():
    table = pytest.importorskip("astropy.table")
    for x in (table.Column(X, "h"), table.MaskedColumn(X, "h", HIDDEN)):
        result = fa.gelu(x)
        assert (type(result), result.name) == (type(x), "h")
        assert_holds(result, fa.gelu(x.data))
    assert not np.shares_memory(result.mask, x.mask)


@pytest.mark.parametrize("dtype", [F32, F64, np.int8, bool])
def test_an_index_and_a_polars_series_come_back(pd, pl, dtype):
    values = X.astype(dtype)
    for x in (pd.Index(values, name="h"), pl.Series("h", values)):
        result = fa.gelu(x)
        assert (type(result), result.name) == (type(x), "h")
        assert_same_bits(np.asarray(result), fa.gelu(values))
        assert type(fa.softmax(x)) is type(fa.prelu(np.stack([X, G]), x)) is np.ndarray
        assert_same_bits(fa.softmax(x), fa.softmax(values))


@pytest.mark.parametrize("told", [False, True], ids=["inferred", "return_dtype"])
@pytest.mark.parametrize(
    "function",
    [fa.gelu, fa.gelu.grad, fa.get("elu", alpha=2), fa.softmax, fa.fuse(lambda a: a * a)],
    ids=repr,
)
def test_polars_maps_a_function_over_a_column(pl, function, told):
    table = pl.DataFrame({"a": pl.Series(X).scatter(np.flatnonzero(HIDDEN), None)})
    mapped = pl.col("a").map_batches(function, return_dtype=table["a"].dtype if told else None)
    for result in (table.select(mapped), table.lazy().select(mapped).collect()):
        assert result["a"].to_list() == function(masked(X)).tolist()


def test_what_polars_stores_as_integers_is_not_numbers(pl):
    for x in (pl.Series([1, None]).cast(pl.Date), pl.Series(["a", None], dtype=pl.Categorical)):
        with pytest.raises(TypeError, match="x has dtype"):
            fa.relu(x)


def test_a_polars_column_of_rows_is_read(pl):
    rows = pl.Series(np.stack([X, G]))
    for function in (fa.gelu, fa.softmax):
        assert_same_bits(function(rows), function(np.stack([X, G])))
    with pytest.raises(TypeError, match="nulls"):
        fa.softmax(pl.Series([[1.0, None]], dtype=pl.Array(pl.Float64, 2)))


def test_any_type_with_array_ufunc_comes_back():
    assert_same_bits(fa.swiglu(Boxed(X), Boxed(G)).values, fa.swiglu(X, G))


def test_a_type_that_opts_out_or_converts_for_a_ufunc_is_refused():
    class Percent:
        def __array__(self, dtype=None, copy=None):
            return X

        def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
            return ufunc(X / 100)

    class OptsOut(Percent):
        __array_ufunc__ = None

    for x in (Percent(), OptsOut()):
        with pytest.raises(TypeError, match="cannot read x"):
            fa.tanh(x)
