"""The derivatives of built-in activations inside traced functions, against mpmath."""

import inspect
from functools import cache

import numpy as np
import pytest
from marks import each_activation, each_case, each_precision
from numpy.testing import assert_array_equal

import fastact
from fastact._functions.activations import DESCRIPTIONS
from validation import bounds, oracle
from validation.samples import (
    CASES,
    F32,
    F64,
    LEARNABLE,
    PARAMETRIC,
    as_computed,
    defaults,
    factors,
    inputs,
    normal,
)

INF = np.inf
each_form = pytest.mark.parametrize("form", ["value", "grad"])
each_parametric_case = each_case([case for case in CASES if case[0] in PARAMETRIC])


@cache
def traced(name, form):
    """An activation's value or slope as a traced function, whose parameters are traced too."""
    word = fastact.get(name) if form == "value" else fastact.get(name).grad

    def wrapper(*arguments):
        return word(*arguments)

    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    named = {"x": inspect.Parameter.empty} | defaults(name)
    wrapper.__signature__ = inspect.Signature(
        [inspect.Parameter(key, kind, default=value) for key, value in named.items()]
    )
    return fastact.activation(wrapper)


def partials(activation, name, x, params):
    """Each element's derivative by each parameter."""
    arrays = {key: np.full_like(x, value) for key, value in (defaults(name) | params).items()}
    return activation.backward_with_params(np.ones_like(x), x=x, **arrays)[1]


@cache
def second_on_samples(name, dtype, items):
    params, rng, info = dict(items), np.random.default_rng(6), np.finfo(dtype)
    # Where exp(-x), exp(-2x), exp(-x**2 / 2) and gelu_tanh's gate have just turned subnormal.
    depth = np.linspace(0, 12, 7) - np.log(info.tiny)
    tails = [depth, depth / 2, np.sqrt(2 * depth), np.cbrt(14 * depth) - 7.45 / np.cbrt(14 * depth)]
    for value in filter(None, params.values()):
        tails = [depth, depth * value, depth / value]
    marked = np.concatenate([[0, 1, 3, 0.75 * info.tiny, np.sqrt(info.tiny), info.max], *tails])
    drawn = rng.choice(inputs(name, dtype, params), 40 if params else 300, replace=False)
    x = np.concatenate([marked, -marked, drawn]).astype(dtype)
    return x, bounds.grad2(name, x, params)


@each_precision
@each_case()
def test_second_derivative(isa, name, params, dtype):
    x, bound = second_on_samples(name, dtype, tuple(params.items()))
    bound.check(traced(name, "grad").grad(x, **params), at=x)


@each_precision
@each_case()
def test_second_derivative_with_constant_parameters(name, params, dtype):
    x, bound = second_on_samples(name, dtype, tuple(params.items()))
    slope = fastact.activation(lambda x: fastact.get(name).grad(x, **params))
    bound.check(slope.grad(x), at=x)


@cache
@np.errstate(all="ignore")
def second_limits(name, dtype, items):
    params = as_computed(name, dtype, dict(items))
    limits = oracle.second(name, np.array([INF, -INF]), params).astype(dtype)
    if params.get("epsilon"):  # a wave has none
        limits[1] = np.nan
    return limits


@each_precision
@each_case()
def test_second_derivative_of_nan_and_infinities(isa, name, params, dtype):
    got = traced(name, "grad").grad(np.array([np.nan, INF, -INF], dtype), **params)
    assert_array_equal(got, [np.nan, *second_limits(name, dtype, tuple(params.items()))])


@each_precision
@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("elu", "alpha"),
        ("celu", "alpha"),
        ("softplus", "beta"),
        ("inverse_softplus", "beta"),
        ("swish", "beta"),
        ("squareplus", "b"),
    ],
)
@pytest.mark.parametrize("reach", [-0.95, -0.5, 0.5, 0.95])
def test_second_derivative_with_an_extreme_parameter(name, key, reach, dtype):
    top = np.finfo(dtype).maxexp
    value, t = 2 ** (reach * top), np.linspace(-1.4 * top, 1.4 * top, 16)
    with np.errstate(over="ignore"):
        x = np.concatenate([t, t * value, t / value, factors(30, F64, (-top, top))]).astype(dtype)
    x = x[np.isfinite(x)]
    bounds.grad2(name, x, {key: value}).check(traced(name, "grad").grad(x, value), at=x)


@pytest.mark.parametrize(
    ("name", "x", "expected"),
    [
        ("silu", 45, -1.230883e-18),
        ("silu", -45, -1.230883e-18),
        ("selu", -1e-200, 1.7580993),
        ("selu", 0, 1.7580993),
        ("relu2", 0, 0),
        ("hard_swish", 3, 0),
        ("softsign", 0, 0),
        ("logit", 0, -INF),
        ("logit", 1, INF),
        ("logit", 2, np.nan),
    ],
)
def test_known_second_derivatives(name, x, expected):
    x, expected = np.array([x], F64), pytest.approx([expected], rel=1e-6, abs=0, nan_ok=True)
    assert traced(name, "grad").grad(x) == expected
    assert oracle.second(name, x, {}).astype(F64) == expected


@each_activation
def test_each_parameter_has_a_rule(name):
    assert len(DESCRIPTIONS[name].partials) == len(DESCRIPTIONS[name].parameters)


@cache
def partials_on_samples(name, form, dtype, items):
    """On each scale that the parameters set, corners included, and short of any underflow."""
    params = dict(items)
    values = as_computed(name, dtype, params)
    t = np.concatenate([normal(8, F64), factors(8, F64, (-20, 4)), [-30, -2, -1, 0, 1, 2, 30]])
    scale = next(filter(None, params.values()), 1)
    corners = [*values.values(), *np.negative([*values.values()])]
    if "beta" in values or name == "hard_sigmoid":
        scale, corners = 1 / scale, []
    x = np.concatenate([t * scale, corners]).astype(dtype)
    if name == "inverse_softplus" or values.get("b") == 0:  # a pole at 0
        x = x[x != 0]
    return x, {key: bounds.by_parameter(name, form, key, x, params) for key in values}


@each_precision
@each_form
@each_parametric_case
def test_derivatives_by_parameters(isa, name, params, form, dtype):
    x, by_key = partials_on_samples(name, form, dtype, tuple(params.items()))
    for key, got in partials(traced(name, form), name, x, params).items():
        by_key[key].check(got, at=x)


@each_form
@each_parametric_case
def test_derivatives_by_parameters_of_nan_and_infinities(name, params, form):
    x = np.array([np.nan, INF] if name == "sine_relu" else [np.nan, INF, -INF], F32)
    for key, got in partials(traced(name, form), name, x, params).items():
        with np.errstate(over="ignore"):
            limits = bounds.by_parameter(name, form, key, x[1:], params).exact.astype(F32)
        assert_array_equal(got, [np.nan, *limits], key)


@each_precision
@each_case(
    [case for case in CASES if case[0] in LEARNABLE]
    + [("srelu", {"t_left": -INF, "t_right": INF}), ("srelu", {"t_left": 1.0, "t_right": -1.0})]
)
def test_derivatives_by_parameters_agree_with_the_kernels(isa, name, params, dtype):
    x = np.append(normal(50, dtype, spread=1), np.array([np.nan, INF, -INF, -1, 0, 1], dtype))
    expected = partials(fastact.get(name), name, x, params)
    for key, got in partials(traced(name, "value"), name, x, params).items():
        if name == "swish":  # only the kernel makes up for the rounding of beta * x
            near = ~(abs(x) > 4 / max(1, abs(params.get("beta", 1)))) | np.isinf(x)
            bounds.Bound(bounds.widened(expected[key][near]), dtype, 16).check(got[near])
        else:
            assert_array_equal(got, expected[key], key)
