"""Activations as objects: names, parameters, dtypes, pickling and introspection."""

import copy
import inspect

import numpy as np
import pytest
from isolation import run_python
from marks import each_activation, each_dtype
from numpy.testing import assert_array_equal
from probes import pickled

import fastact
from fastact._functions.activations import ACTIVATIONS, DESCRIPTIONS
from fastact._functions.gated import GATES
from validation.bounds import assert_same_bits
from validation.samples import BF16, F16, F32, F64, FROM_Y, PARAMETRIC, defaults, forms, normal

X = np.linspace(-3, 3, 50, dtype=F32)
OTHERS = ["softmax", "log_softmax", "logsumexp", "softmax_cross_entropy", "sparsemax", "hardmax"]
OTHERS += ["glu", *GATES, "rms_norm", "layer_norm", "logaddexp", "sigmoid_cross_entropy"]


def test_every_name_is_exported(api):
    assert tuple(api.ACTIVATIONS) == ACTIVATIONS
    assert {*ACTIVATIONS, *OTHERS, "get", "get_gated"} <= set(api.__all__) & set(dir(api))
    assert not hasattr(api, "no_such_activation")


@each_activation
def test_get_knows_every_spelling(api, name):
    for known in (name, *DESCRIPTIONS[name].aliases):
        for spelling in (known, known.upper(), known.replace("_", ""), known.replace("_", "-")):
            assert api.get(spelling) is getattr(api, name)


@pytest.mark.parametrize(
    ("foreign", "name", "params"),
    [
        ("Hardswish", "hard_swish", {}),
        ("LeakyReLU", "leaky_relu", {}),
        ("gelu_new", "gelu_tanh", {}),
        ("gelu_pytorch_tanh", "gelu_tanh", {}),
        ("logistic", "sigmoid", {}),
        ("quick_gelu", "swish", {"beta": 1.702}),
    ],
)
def test_names_from_other_frameworks(api, foreign, name, params):
    assert_same_bits(api.get(foreign)(X), getattr(api, name)(X, **params))


def test_an_unknown_name_gets_the_nearest_ones(api):
    with pytest.raises(ValueError, match="sigmoid"):
        api.get("sigmiod")
    with pytest.raises(ValueError, match="swiglu"):
        api.get_gated("swigloo")
    with pytest.raises(TypeError, match="str"):
        api.get(None)


@pytest.mark.parametrize("name", OTHERS)
def test_get_points_to_what_is_not_elementwise(api, name):
    with pytest.raises(ValueError, match=rf"use fastact\.{name}$"):
        api.get(name)


@pytest.mark.parametrize(("unit", "gate"), [*GATES.items(), ("geglu_tanh", "gelu_new")])
def test_get_gated(api, unit, gate):
    assert api.get_gated(gate) is api.get_gated(unit.upper()) is getattr(api, unit)


@pytest.mark.parametrize("name", PARAMETRIC)
def test_parameters_by_position_by_keyword_and_bound(api, name):
    params = {key: value + 0.125 for key, value in defaults(name).items()}
    plain, bound = api.get(name), api.get(name, **params)
    assert (plain.params, bound.params) == (defaults(name), params)
    assert eval(repr(bound)).params == params
    assert not np.array_equal(bound(X), plain(X))
    assert_same_bits(plain(X, *params.values()), bound(X))
    assert_same_bits(plain.grad(X, *params.values()), bound.grad(X))
    for form, function in forms(plain).items():
        assert_same_bits(forms(bound)[form](X, X), function(X, X, **params), form)
        assert_same_bits(forms(bound)[form](X, X, **defaults(name)), function(X, X), form)


def test_a_call_overrides_only_what_it_names(api):
    bound = api.get("hard_tanh", min_val=-2, max_val=2)
    assert_array_equal(bound([-9, 9], max_val=3), [-2, 3])
    assert_array_equal(bound([-9, 9], -3), [-3, 2])
    assert_array_equal(bound([-9, 9]), [-2, 2])


def test_accepts_y(api):
    expected = "identity linear step sigmoid tanh relu leaky_relu elu selu softplus relu6 hard_tanh"
    accepting = [name for name in ACTIVATIONS if api.get(name).accepts_y]
    assert accepting == FROM_Y
    assert {*expected.split(), "exponential"} <= set(accepting)
    assert api.get("linear", slope=-2).accepts_y
    assert api.get("leaky_relu", negative_slope=0).accepts_y


@pytest.mark.parametrize("name", [*ACTIVATIONS, *OTHERS])
def test_pickle_repr_and_docstring(api, name):
    function = getattr(api, name)
    x = X.reshape(5, 10)
    seconds = dict.fromkeys([*GATES, "logaddexp"], x)
    seconds |= {"softmax_cross_entropy": range(5), "sigmoid_cross_entropy": x > 0}
    args = (x, seconds[name]) if name in seconds else (x,)
    for clone in (pickled(function), copy.deepcopy(function)):
        assert_same_bits(clone(*args), function(*args))
    assert name in repr(function)
    assert function.__doc__.strip()


@pytest.mark.parametrize("alpha", [0.375, np.linspace(0, 1, 50)], ids=["number", "array"])
def test_bound_parameters_pickle_and_show(api, alpha):
    bound = api.get("prelu", alpha=alpha)
    assert_same_bits(pickled(bound)(X), api.prelu(X, alpha))
    assert "alpha=" in repr(bound)


@each_activation
def test_signature_and_docstring(api, name):
    activation = getattr(api, name)
    parameters = inspect.signature(activation).parameters
    assert list(parameters) == ["x", *defaults(name), "out", "where"]
    assert {key: parameters[key].default for key in defaults(name)} == defaults(name)
    assert parameters["out"].kind is inspect.Parameter.KEYWORD_ONLY
    assert DESCRIPTIONS[name].summary in activation.__doc__


@each_dtype
@each_activation
def test_floats_keep_their_dtype_and_the_input_is_untouched(api, name, dtype):
    x = normal((3, 5), dtype)
    for form, function in forms(api.get(name)).items():
        result = function(x, x)
        assert (type(result), result.dtype, result.shape) == (np.ndarray, dtype, x.shape), form
        assert not np.shares_memory(result, x)
    assert_same_bits(x, normal((3, 5), dtype))


@pytest.mark.parametrize(
    "x",
    [[1, 0], (1.0, 0.0), [True, False], *(np.array([1, 0], kind) for kind in "?bBhiqQ")],
    ids=repr,
)
def test_everything_else_becomes_float64(api, x):
    wide = np.array([1.0, 0.0])
    for function in (api.sigmoid, api.softmax, api.logsumexp, api.glu, api.hardmax):
        assert_same_bits(function(x), function(wide))
    assert_same_bits(api.swiglu(x, x), api.swiglu(wide, wide))
    assert_same_bits(api.tanh.backward(x, x=x), api.tanh.backward(wide, x=wide))


@pytest.mark.parametrize(
    ("x", "dtype"),
    [(2, F64), (2.0, F64), (True, F64), (np.int8(2), F64), *((t.type(2), t) for t in (F16, F32))],
)
def test_a_scalar_gives_a_numpy_scalar(api, x, dtype):
    results = [api.relu(x), api.relu.grad(x), api.relu.backward(x, x=x), api.reglu(x, x)]
    assert [type(result) for result in results] == [dtype.type] * 4
    assert results == [x, 1, x, x * x]


def test_a_scalar_is_a_row_of_one(api):
    assert api.softmax(3.0) == api.sparsemax(3.0) == api.hardmax(3.0) == 1
    assert api.log_softmax(3.0) == api.softmax_cross_entropy(3.0, 0) == 0
    assert api.logsumexp(3.0) == api.logsumexp(3.0, keepdims=True) == 3


def test_gate_and_up_promote_alike(api):
    assert api.reglu(np.float32(1), 2.0).dtype == api.reglu(1.0, np.float32(2)).dtype == F64


def test_an_empty_batch_takes_an_empty_list_of_labels(api):
    assert api.softmax_cross_entropy(np.zeros((0, 3)), []).shape == (0,)


@pytest.mark.parametrize(
    ("first", "second", "result"),
    [
        (F32, F64, F64),
        (F16, F32, F32),
        (F16, F64, F64),
        (BF16, F32, F32),
        (BF16, F16, F32),
        (np.dtype(np.int8), F16, F64),
        (np.dtype(bool), F32, F64),
    ],
    ids=str,
)
def test_two_operands_promote(api, first, second, result):
    a, b = normal(50, first), normal(50, second, seed=1)
    for g, x in ((a, b), (b, a)):
        wide_g, wide_x = g.astype(result), x.astype(result)
        assert_same_bits(api.elu.backward(g, x=x), api.elu.backward(wide_g, x=wide_x))
        assert_same_bits(api.swiglu(g, x), api.swiglu(wide_g, wide_x))
        assert api.softmax.backward(g, y=x).dtype == result


@each_dtype
def test_neither_a_python_number_nor_a_parameter_widens(api, dtype):
    x = normal(50, dtype)
    assert_same_bits(api.tanh.backward(1, x=x), api.tanh.grad(x))
    assert_same_bits(api.tanh.backward(0.1, x=x), api.tanh.backward(dtype.type(0.1), x=x))
    for alpha in (np.float64(0.1), np.array(0.1), np.full(50, 0.1), [0.1] * 50):
        assert_same_bits(api.prelu(x, alpha), api.prelu(x, 0.1))


@each_dtype
@pytest.mark.parametrize("stored", [F16, BF16, F32, F64], ids=str)
def test_the_result_is_cast_into_out(api, dtype, stored):
    x = normal((7, 9), dtype)
    for function in (api.gelu, api.softmax):
        assert_same_bits(function(x, out=np.empty(x.shape, stored)), function(x).astype(stored))


def test_out_may_be_long_double(api):
    assert_array_equal(api.gelu(X, out=np.empty(X.shape, np.longdouble)), api.gelu(X))


@pytest.mark.parametrize(
    ("module", "maker"),
    [
        ("pandas", "Series"),
        ("pandas", "DataFrame"),
        ("xarray", "DataArray"),
        ("dask.array", "array"),
    ],
)
def test_a_foreign_array_comes_back_as_what_it_was(module, maker):
    x = getattr(pytest.importorskip(module), maker)(X)
    for form, function in forms(fastact.get("leaky_relu", negative_slope=0.2)).items():
        result = function(x, x)
        assert type(result) is type(x), form
        assert_same_bits(np.asarray(result).ravel(), function(X, X), form)


def test_submodules_load_when_first_named():
    script = "import fastact as fa; print(fa.plot.__name__, fa.reference.__name__)"
    assert run_python(script).stdout.split() == ["fastact.plot", "fastact.reference"]


def test_the_import_is_light():
    script = """
import sys, numpy, fastact
fastact.gelu(numpy.ones(3, numpy.float16))
ours = {"fastact.reference", "fastact.plot", "fastact._containers"}
print(*{*ours, "ml_dtypes", "pandas", "matplotlib"} & set(sys.modules))
"""
    assert run_python(script).stdout.split() == []
