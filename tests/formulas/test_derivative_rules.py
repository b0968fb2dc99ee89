"""Derivatives of built-in activations by their parameters in traced functions, against mpmath."""

import inspect
from functools import cache

import numpy as np
import pytest
from marks import each_activation, each_case, each_precision
from numpy.testing import assert_array_equal

import fastact
from fastact._functions.activations import DESCRIPTIONS
from validation import bounds
from validation.samples import (
    CASES,
    F32,
    F64,
    LEARNABLE,
    PARAMETRIC,
    as_computed,
    defaults,
    factors,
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
