"""The names in Hugging Face's and timm's tables, and a gated unit for each activation."""

import copy
import pickle

import mpmath as mp
import numpy as np
import pytest
from isolation import run_python
from probes import pickled

import fastact as fa
from fastact._functions.names import NAMED_FORMULAS

GATE, UP, G = 3 * np.random.default_rng(0).standard_normal((3, 5, 37))
REQUIRED = {"prelu": {"alpha": 0.25}}


def close(actual, expected, rtol=1e-12, atol=1e-14):
    np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol)


def softplus(x):
    return mp.log1p(mp.exp(x))


def xielu(x, p=0.8, n=0.8, beta=0.5):
    return beta * x + (p * x**2 if x > 0 else n * (mp.expm1(min(x, -1e-6)) - x))


# Each definition, and points that visit its pieces and its tails.
DEFINITIONS = {
    "gelu_10": (lambda x: min(x * mp.ncdf(x), 10), [-12, -3, 0.5, 9.5, 10.5]),
    "laplace": (lambda x: mp.ncdf(x, 0.707107, 0.282095), [-2.5, -1, 0, 0.75, 3]),
    "sqrtsoftplus": (lambda x: mp.sqrt(softplus(x)), [-160, -41, -39, -20, 0, 3, 2.0**100]),
    "hard_mish": (lambda x: x * min(max(x + 2, 0), 2) / 2, [-3, -1.875, -0.5, 0.5, 2.0**127]),
    "xielu": (xielu, [-(2.0**100), -30, -1, -(2.0**-12), -(2.0**-24), 2.0**-24, 2, 2.0**60]),
}


@pytest.mark.parametrize(("dtype", "rtol"), [(np.float32, 3e-5), (np.float64, 1e-13)])
@pytest.mark.parametrize("name", NAMED_FORMULAS)
def test_values_and_slopes(api, name, dtype, rtol):
    (definition, points), function = DEFINITIONS[name], api.get(name)
    with mp.workdps(100):
        values = [float(definition(mp.mpf(x))) for x in points]
        slopes = [float(mp.diff(definition, x, h=mp.mpf(10) ** -25)) for x in points]
    close(function(np.array(points, dtype)), values, rtol, 0)
    close(function.grad(np.array(points, dtype)), slopes, rtol, 0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("name", "values", "slopes"),
    [
        ("gelu_10", [0, 10], [0, 0]),
        ("laplace", [0, 1], [0, 0]),
        ("sqrtsoftplus", [0, np.inf], [0, 0]),
        ("hard_mish", [0, np.inf], [0, 1]),
        ("xielu", [np.inf, np.inf], [-0.3, np.inf]),
    ],
)
def test_infinities_and_nan(api, name, values, slopes, dtype):
    x = np.array([-np.inf, np.inf, np.nan], dtype)
    close(api.get(name)(x), [*values, np.nan], 1e-6, 0)
    close(api.get(name).grad(x), [*slopes, np.nan], 1e-6, 0)


def test_xielu_takes_its_parameters_as_stored(api):
    def total(p, n):
        return sum(xielu(x, softplus(p), 0.25 + softplus(n), 0.25) for x in (-2, 3))

    layer, x = api.get("xielu", alpha_p=np.array([2.5]), alpha_n=-0.4, beta=0.25), [-2.0, 3.0]
    close(layer(x).sum(), float(total(2.5, -0.4)))
    _, gradients = layer.backward_with_params(np.ones(2), x=x)
    for name, order in ("alpha_p", (1, 0)), ("alpha_n", (0, 1)):
        close(gradients[name], float(mp.diff(total, (2.5, -0.4), order)))


def test_the_other_names_mean_what_they_do_in_torch(api, torch):
    F = torch.nn.functional
    own = "celu elu hardsigmoid hardswish leaky_relu mish relu relu6 selu sigmoid silu tanh"
    meanings = {name: getattr(F, name) for name in own.split()} | {
        "gelu gelu_python": F.gelu,
        "gelu_fast gelu_new gelu_pytorch_tanh gelu_python_tanh gelu_accurate gelu_tanh": (
            lambda x: F.gelu(x, approximate="tanh")
        ),
        "hard_sigmoid": F.hardsigmoid,
        "hard_swish": F.hardswish,
        "linear identity": lambda x: x,
        "prelu": lambda x: F.leaky_relu(x, 0.25),
        "quick_gelu": lambda x: x * torch.sigmoid(1.702 * x),
        "relu2": lambda x: F.relu(x) ** 2,
        "swish": F.silu,
    }
    for names, meaning in meanings.items():
        for name in names.split():
            function = api.get(name, **REQUIRED.get(name, {}))
            close(function(GATE), meaning(torch.from_numpy(GATE)).numpy(), 1e-7)


def test_import_leaves_the_formulas_alone():
    def loaded_by(name):
        code = f"import sys, fastact; fastact.get_gated({name!r}); print(*sys.modules)"
        return on_demand.intersection(run_python(code).stdout.split())

    on_demand = {"fastact._api.named", "fastact._api.gated", "fastact._formula"}
    assert loaded_by("silu") == set() and loaded_by("xielu") == on_demand


@pytest.mark.parametrize("name", [*fa.ACTIVATIONS, *NAMED_FORMULAS, "quick_gelu"])
def test_every_activation_has_a_unit(api, name):
    params = REQUIRED.get(name, {})
    function, unit = api.get(name, **params), api.get_gated(name)
    assert isinstance(unit, fa.GatedUnit)
    close(unit(GATE, UP, **params), function(GATE) * UP)
    pair = gate, up = GATE.copy(), UP.copy()
    unit.backward(G, gate=gate, up=up, out=pair, **params)
    close(gate, G * UP * function.grad(GATE))
    close(up, G * function(GATE))


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("gated-gelu", "geglu_tanh"),
        ("gated-gelu_new", "geglu_tanh"),
        ("gated-gelu_python", "geglu"),
        ("gated-relu", "reglu"),
        ("gated-silu", "swiglu"),
        ("gated-swish", "swiglu"),
        ("swish", "swiglu"),
    ],
)
def test_names_of_built_in_units(api, name, unit):
    assert api.get_gated(name) is getattr(api, unit)


def test_a_unit_is_made_once(api):
    assert api.get_gated("gated-relu2") is api.get_gated(api.relu2) is api.get_gated("squared_relu")
    assert api.get_gated("quick_gelu") is api.get_gated("QuickGELU")
    assert api.get_gated(api.silu) is api.swiglu


def test_a_unit_follows_an_array_bound_to_a_users_activation(api):
    alpha = np.ones(37)
    unit = api.get_gated(api.get(api.activation(lambda x, a: np.sin(a * x)), a=alpha))
    copies = [pickled(unit), copy.deepcopy(unit)]
    alpha *= 2
    close(unit(GATE, UP), np.sin(2 * GATE) * UP)
    close(unit.backward(G, gate=GATE, up=UP)[0], 2 * np.cos(2 * GATE) * UP * G)
    for each in copies:
        close(each(GATE, UP), np.sin(GATE) * UP)


def test_a_bound_unit_takes_lazy_arrays():
    da = pytest.importorskip("dask.array")
    unit, gate = fa.get_gated("quick_gelu"), da.from_array(GATE, chunks=2)
    close(unit(gate, UP).compute(), unit(GATE, UP))
    close(unit.backward(G, gate=gate, up=UP)[1].compute(), unit(GATE, G))


def test_a_unit_is_a_word(api):
    unit = api.get_gated("quick_gelu")
    close(api.fuse(lambda a, b: unit(a, b) + 1)(GATE, UP), unit(GATE, UP) + 1)


def test_a_unit_refuses_bad_input(api):
    with pytest.raises(ValueError, match="shape"):
        api.get_gated("relu2")(GATE, UP[0])
    with pytest.raises(ValueError, match="beta"):
        api.get_gated("softplus")(GATE, UP, beta=0)
    with pytest.raises(ValueError, match="called 'up'"):
        api.get_gated(api.activation(lambda x, up=1: x + up))
    with pytest.raises(ValueError, match="relu2"):
        api.get_gated("gated-rellu2")


def test_pickles_name_nothing_private(api):
    for each in api.get("xielu"), api.get_gated("laplace"), api.get_gated("relu2"):
        assert pickled(each) is each
        assert b"fastact._" not in pickle.dumps(each)
        assert eval(repr(each), {"fastact": fa}) is each
    bound = pickled(api.get("laplace", mu=0, sigma=1).grad)
    close(bound(0.0), (2 * np.pi) ** -0.5)


def test_what_get_remembers_is_told_apart():
    slopes = [fa.get("leaky_relu", negative_slope=each) for each in (0, 0.0, -0.0, 0.0)]
    assert [repr(each.params["negative_slope"]) for each in slopes] == ["0", "0.0", "-0.0", "0.0"]
    assert slopes[1] is slopes[3]
    assert all(fa.get("elu", alpha=k / 7).params == {"alpha": k / 7} for k in range(600))
