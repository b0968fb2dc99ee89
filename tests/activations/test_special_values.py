"""NaN, the limits at infinity, the slope at each kink, and ranges."""

import re

import numpy as np
import pytest
from marks import each_activation, each_case, each_dtype, each_precision
from numpy.testing import assert_array_equal

import fastact
from fastact._functions.activations import DESCRIPTIONS
from validation import bounds, oracle
from validation.samples import as_computed, defaults, forms, spread, with_specials

INF = np.inf


@each_case()
def test_nan_gives_nan_in_every_lane(fa, name, params):
    value, _ = oracle.evaluate(name, np.array([0.25]), defaults(name) | params)
    inside = -0.25 if np.isnan(value) else 0.25  # of the domain
    for dtype in (np.float32, np.float64):
        x = np.full((67, 67), inside, dtype)
        np.fill_diagonal(x, [np.nan, -np.nan])
        for form, function in forms(fa.get(name, **params)).items():
            assert_array_equal(np.isnan(function(np.ones_like(x), x)), np.isnan(x), form)


@each_precision
@each_case()
def test_infinity_gives_the_limit(fa, name, params, dtype):
    x = np.array([INF] if name == "sine_relu" else [INF, -INF], dtype)
    activation = fa.get(name, **params)
    with np.errstate(all="ignore"):
        limits = np.array(oracle.evaluate(name, x, as_computed(name, dtype, params))).astype(dtype)
    for got, limit in zip((activation(x), activation.grad(x)), limits, strict=True):
        plain = np.isin(abs(limit), (0, 1, INF)) | np.isnan(limit)
        assert_array_equal(got[plain], limit[plain])
        bounds.Bound(bounds.widened(limit), dtype, 4).check(got, at=x)


@each_dtype
def test_a_wave_has_no_limit(fa, dtype):
    x = np.array([-INF], dtype)
    assert np.isnan(fa.sine_relu(x))
    assert np.isnan(fa.sine_relu.grad(x))


@each_precision
@pytest.mark.parametrize(
    ("name", "params", "values", "slopes"),
    [
        ("hard_tanh", {"min_val": -INF, "max_val": INF}, [-5, 0, 5], [1, 1, 1]),
        ("hard_tanh", {"min_val": 2, "max_val": 2}, [2, 2, 2], [0, 0, 0]),
        ("srelu", {"t_left": -INF, "t_right": INF}, [-5, 0, 5], [1, 1, 1]),
        ("step", {"threshold": INF}, [0, 0, 0], [0, 0, 0]),
        ("step", {"threshold": -INF}, [1, 1, 1], [0, 0, 0]),
        ("threshold", {"threshold": -INF}, [-5, 0, 5], [1, 1, 1]),
        ("threshold", {"value": -INF}, [-INF, -INF, 5], [0, 0, 1]),
    ],
)
def test_parameters_at_the_ends_of_their_domains(fa, name, params, values, slopes, dtype):
    activation, x = fa.get(name, **params), np.array([-5, 0, 5], dtype)
    assert_array_equal(activation(x), values)
    assert_array_equal(activation.grad(x), slopes)


# The bounds let x move across a kink, so the kinks themselves are pinned here.
KINKS = [  # name, parameters, x, value, slope
    ("relu", {}, 0, 0, 0),
    ("relu2", {}, 0, 0, 0),
    ("leaky_relu", {}, 0, 0, 0.01),
    ("leaky_relu", {"negative_slope": -2}, 0, 0, -2),
    ("prelu", {}, 0, 0, 0.25),
    ("elu", {"alpha": 0.5}, 0, 0, 0.5),
    ("selu", {}, 0, 0, 1.7580993408473768599),
    ("celu", {"alpha": 2}, 0, 0, 1),
    ("step", {}, 0, 1, 0),
    ("step", {"threshold": 0.3}, 0.3, 1, 0),
    ("threshold", {}, 1, 0, 0),
    ("threshold", {"threshold": 0.3, "value": 7}, 0.3, 7, 0),
    ("srelu", {}, -1, -1, 0.1),
    ("srelu", {}, 1, 1, 0.5),
    ("srelu", {"t_left": 2, "t_right": 2}, 2, 2, 0.1),
    ("relu6", {}, 0, 0, 0),
    ("relu6", {}, 6, 6, 0),
    ("hard_tanh", {}, -1, -1, 0),
    ("hard_tanh", {"max_val": 0.3}, 0.3, 0.3, 0),
    ("hard_sigmoid", {}, -3, 0, 0),
    ("hard_sigmoid", {}, 3, 1, 0),
    ("hard_sigmoid", {"alpha": 0.2}, -2.5, 0, 0),
    ("hard_sigmoid", {"alpha": 0.2}, 2.5, 1, 0),
    ("hard_swish", {}, -3, 0, 0),
    ("hard_swish", {}, 3, 3, 1),
    ("hard_shrink", {}, -0.5, 0, 0),
    ("hard_shrink", {"lambd": 0.3}, 0.3, 0, 0),
    ("soft_shrink", {}, -0.5, 0, 0),
    ("soft_shrink", {"lambd": 0.3}, 0.3, 0, 0),
    ("sparse_sigmoid", {}, -1, 0, 0),
    ("sparse_sigmoid", {}, 1, 1, 0),
    ("sparse_plus", {}, -1, 0, 0),
    ("sparse_plus", {}, 1, 1, 1),
    ("squareplus", {"b": 0}, 0, 0, 0.5),
    ("logit", {}, 0, -INF, INF),
    ("logit", {}, 1, INF, INF),
    ("log1mexp", {}, 0, -INF, INF),
]


@each_precision
@pytest.mark.parametrize(("name", "params", "x", "value", "slope"), KINKS)
def test_kink(fa, name, params, x, value, slope, dtype):
    activation = fa.get(name, **params)
    x = np.array([x] if x else [0.0, -0.0], dtype)
    assert_array_equal(activation(x), dtype.type(value))
    assert_array_equal(activation.grad(x), dtype.type(slope))
    assert_array_equal(activation.backward(2, x=x), 2 * dtype.type(slope))
    if activation.accepts_y:
        assert_array_equal(activation.backward(2, y=activation(x)), 2 * dtype.type(slope))


@each_precision
def test_zero_belongs_to_the_wave(fa, dtype):
    x = np.array([0.0, -0.0], dtype)
    bound = bounds.elementwise("sine_relu", x, {})
    bound["value"].check(fa.sine_relu(x))
    bound["grad"].check(fa.sine_relu.grad(x))


@each_precision
@each_activation
def test_no_result_leaves_the_range(fa, name, dtype):
    ends = re.findall(r"-?(?:inf|\d[\d.]*)", DESCRIPTIONS[name].range)
    low, high = min(map(float, ends)), max(map(float, ends))
    x = np.append(spread(dtype), np.linspace(-50, 50, 4001, dtype=dtype))
    y = getattr(fa, name)(with_specials(x))
    assert low <= np.nanmin(y)
    assert np.nanmax(y) <= high


@each_precision
@pytest.mark.parametrize("name", ["celu", "sine_relu", "srelu"])
def test_only_a_result_too_large_overflows(isa, name, dtype):
    """Parameters at the ends of the floats, where a step on the way overflows or is clamped."""
    big, tiny = float(np.finfo(dtype).max), float(np.finfo(dtype).tiny)
    reach = np.log(big) - np.log(tiny)
    params, x = {
        "celu": ({"alpha": -tiny}, -tiny * (reach + np.array([-3, -1, -0.1, 0.1, 1e3]))),
        "sine_relu": ({"epsilon": big}, -np.arange(20) / 3),
        "srelu": ({"t_left": big / 2}, big * np.linspace(-1, 1, 9)),
    }[name]
    x, activation = x.astype(dtype), fastact.get(name, **params)
    bound = bounds.elementwise(name, x, params)
    bound["value"].check(activation(x), at=x)
    bound["grad"].check(activation.grad(x), at=x)


@each_precision
def test_srelu_without_corners_is_the_identity_at_infinity(fa, dtype):
    activation, x = fa.get("srelu", t_left=-INF, t_right=INF), np.array([-INF, INF], dtype)
    assert_array_equal(activation(x), x)
    dx, gradients = activation.backward_with_params(1, x=x)
    assert_array_equal(dx, 1)
    assert_array_equal(list(gradients.values()), 0)
