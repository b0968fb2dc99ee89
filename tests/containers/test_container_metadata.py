"""pandas and xarray metadata is treated as by those libraries' own arithmetic."""

import numpy as np
import pytest
from calls import SAME_SHAPE, each

import fastact as fa
from validation.samples import normal

X = normal((4, 6))
PRODUCT = fa.fuse(lambda a, b: a * b)
GRADIENTS = {
    "d_alpha": lambda x, g: fa.prelu.backward_with_params(1.0, x=x, alpha=g)[1]["alpha"],
    "fused": lambda x, g: PRODUCT(x, g),
    "d_a": lambda x, g: PRODUCT.backward(g, a=x, b=g)["a"],
}


@pytest.fixture(params=["frame", "mixed", "nullable", "series", "levels"])
def table(request, pd):
    class Column(pd.Series):
        _metadata = ["_name", "source"]  # noqa: RUF012
        _constructor = property(lambda _: Column)

    class Frame(pd.DataFrame):
        _metadata = ["source"]  # noqa: RUF012
        _constructor = property(lambda _: Frame)
        _constructor_sliced = Column

    made = {
        "frame": lambda: Frame(X),
        "mixed": lambda: Frame(X).astype({1: "f8"}),
        "nullable": lambda: Frame(X).astype("Float32"),
        "series": lambda: Column(X[0], list("abcdef"), name="h"),
        "levels": lambda: Frame(X, pd.MultiIndex.from_product([[0, 1], [0, 1]])),
    }[request.param]()
    made.source, made.attrs["steps"], made.flags.allows_duplicate_labels = "probe", [1], False
    return made


def assert_like_but_apart(result, table):
    assert (result.source, result.attrs) == ("probe", {"steps": [1]})
    assert not result.flags.allows_duplicate_labels
    result.attrs["steps"].append(2)
    for index in result.axes:
        index.names = list("yz")[: index.nlevels]
    assert table.attrs == {"steps": [1]}
    assert {name for index in table.axes for name in index.names} == {None}


@each(SAME_SHAPE | GRADIENTS)
def test_a_pandas_result_is_like_its_input_but_shares_nothing(table, call):
    result = call(table, table)
    assert type(result) is type(table)
    assert getattr(result, "name", None) == getattr(table, "name", None)
    assert_like_but_apart(result, table)


@pytest.mark.parametrize("table", ["frame"], indirect=True)
def test_a_reduction_gives_the_subclass_of_a_column(table):
    result = fa.logsumexp(table)
    assert type(result) is type(table[0])
    assert_like_but_apart(result, table)


@pytest.fixture
def pair(xr):
    def make(own, run):
        coords = {
            "r": ("r", list("pqrs"), {"kind": "site"}),
            "same": ("c", np.arange(6)),
            "differs": ("c", np.arange(6) + run),
            "run": run,
            f"only_{own}": ("r", np.arange(4)),
            f"scalar_{own}": 0,
        }
        return xr.DataArray(X, coords, ("r", "c"), own, {"layer": 1, "run": run, own: True})

    return make("a", 1), make("b", 2)[::-1].T


@pytest.mark.parametrize("keep", ["default", True, False])
@pytest.mark.parametrize("function", [fa.swiglu, fa.logaddexp, PRODUCT], ids=repr)
def test_two_data_arrays_merge_as_in_a_product(xr, pair, function, keep):
    a, b = pair
    with xr.set_options(keep_attrs=keep):
        result = function(a, b)
        xr.testing.assert_identical(result, (a * b).copy(data=result.data))
    assert set(result.coords) == {"r", "same", "only_a", "only_b", "scalar_a", "scalar_b"}


@pytest.mark.parametrize("keep", ["default", True, False])
@pytest.mark.parametrize("function", [fa.tanh, fa.gelu.grad, fa.softmax], ids=repr)
def test_one_data_array_comes_back_as_from_a_ufunc(xr, pair, function, keep):
    a, before = pair[0], pair[0].copy()
    with xr.set_options(keep_attrs=keep):
        result = function(a)
        xr.testing.assert_identical(result, np.tanh(a).copy(data=result.data))
    result.attrs["new"] = result["r"].attrs["new"] = result["same"].attrs["new"] = 1
    xr.testing.assert_identical(a, before)


@each(SAME_SHAPE | GRADIENTS)
def test_every_call_obeys_keep_attrs(xr, pair, call):
    assert call(*pair).attrs["layer"] == 1
    with xr.set_options(keep_attrs=False):
        assert not call(*pair).attrs


def test_a_third_operand_does_not_bring_back_a_disputed_coordinate(pair):
    a, b = pair
    assert "run" not in fa.swiglu.backward(a, gate=a, up=b)[0].coords


def test_a_parameter_brings_its_coordinates_but_not_its_name(pair):
    a, b = pair
    result = fa.prelu(a.drop_vars("r"), b.sel(r="p"))
    assert (result.name, result.attrs) == ("a", a.attrs)
    assert set(result.coords) == {"same", "only_a", "only_b", "scalar_a", "scalar_b"}
