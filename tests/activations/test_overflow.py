"""A gradient that fits its type is finite, even if a factor or a narrower type would overflow."""

from dataclasses import replace

import numpy as np
import pytest
from marks import each_dtype, each_gated_unit, each_precision
from numpy.testing import assert_array_equal

import fastact
from fastact._functions.gated import GATES
from validation import bounds, oracle
from validation.bounds import assert_same_bits
from validation.samples import (
    BF16,
    F16,
    F32,
    F64,
    LEARNABLE,
    as_computed,
    defaults,
    factors,
    normal,
)


def steep_inputs(name, dtype):
    """Inputs on both sides of where the slope overflows, and the parameters that it takes."""
    info, steps = np.finfo(dtype), np.linspace(0, 1, 150)
    exponents = np.log(info.max) * (0.99 + 1.7 * steps)
    subnormals = np.exp2(info.minexp - info.nmant * steps)
    x, params = {
        "exponential": (np.append(exponents, 1e3), {}),
        "celu": (-exponents / 2, {"alpha": -0.5}),
        "logit": (subnormals, {}),
        "log1mexp": (subnormals, {}),
        "relu2": (info.max * (0.4 + 0.6 * steps), {}),
        "sine_relu": (-7 * steps, {"epsilon": 0.9 * float(info.max)}),
    }[name]
    return x.astype(dtype), params


@each_precision
@pytest.mark.parametrize("name", ["exponential", "celu", "logit", "log1mexp", "relu2", "sine_relu"])
def test_a_slope_that_overflows_times_a_small_g(fa, name, dtype):
    (x, params), info = steep_inputs(name, dtype), np.finfo(dtype)
    values = as_computed(name, dtype, params)
    exact = oracle.evaluate(name, x, values)[1]
    slope = bounds.Bound(
        exact, dtype, 8, split=lambda at: bounds.split(name, "grad", x[at], values)
    )
    assert (abs(exact) > info.max).any()
    for g in (
        factors(len(x), dtype, (-4, 1)),
        factors(len(x), dtype, (info.minexp - info.nmant, 0)),
        np.full_like(x, info.smallest_subnormal),
        np.zeros_like(x),
    ):
        got = fa.get(name, **params).backward(g, x=x)
        size = bounds.product(2**0.5, params["epsilon"], g) if name == "sine_relu" else None
        replace(slope.times(g), size=size).check(got, at=x)


def test_the_exponential_just_past_overflow(fa):
    assert fa.exponential.backward(0.1, x=F32.type(89)) == pytest.approx(4.4896128e37, rel=1e-6)
    assert np.isfinite(fa.exponential.backward(0.1, x=BF16.type(89)))


@each_precision
def test_an_infinite_slope_still_gives_the_plain_product(fa, dtype):
    g, expected = np.array([0.5, -0.5, 0, np.nan], dtype), [np.inf, -np.inf, np.nan, np.nan]
    poles = [("logit", 0.0), ("logit", -0.0), ("logit", 1), ("log1mexp", 0.0), ("log1mexp", -0.0)]
    for name, x in [*poles, ("exponential", np.inf), ("relu2", np.inf)]:
        assert_array_equal(fa.get(name).backward(g, x=np.full(4, x, dtype)), expected, name)


@each_precision
def test_a_steep_neighbour_changes_no_bit(fa, dtype):
    x, g = normal(200, dtype), normal(200, dtype, seed=1)
    expected = fa.exponential.backward(g, x=x)
    x[::3] = 1000
    assert_same_bits(fa.exponential.backward(g, x=x, out=g)[1::3], expected[1::3])


@each_precision
@each_gated_unit
def test_no_part_of_a_gates_gradient_overflows_before_the_whole(fa, unit, dtype):
    largest = np.finfo(dtype).max
    gate = np.array([2, 2, 2, -8], dtype)  # a slope above 1, and a tiny one
    g = np.array([largest, 0.5, largest, largest / 2], dtype)
    up = np.array([0.5, largest, 0, 16], dtype)
    slope = bounds.elementwise(GATES[unit], gate, {})["grad"]
    d_gate, _ = fa.get_gated(unit).backward(g, gate=gate, up=up)
    slope.times(g, up).check(d_gate)


def test_a_term_whose_other_factors_overflow_before_g_goes_in(isa):
    _, swish = fastact.swish.backward_with_params(1e-100, x=[1e160], beta=1e-160)
    assert swish["beta"] == pytest.approx(1.9661193324148185e219, rel=1e-14)
    _, srelu = fastact.srelu.backward_with_params(
        0.25, x=[1.5e308], t_left=-1.6e308, t_right=-1.5e308
    )
    assert srelu["a_right"] == 7.5e307


def test_a_sum_beyond_float16(fa):
    x, alpha = np.full((8, 2, 100, 100), -1, F16), np.full((2, 1, 1), 0.25, F32)
    dx, gradients = fa.prelu.backward_with_params(-x, x=x, alpha=alpha)
    assert dx.dtype == F16
    assert_same_bits(gradients["alpha"], np.full_like(alpha, -80_000))
    assert_same_bits(fa.prelu.backward_with_params(1, x=x)[1]["alpha"], F32.type(-160_000))


@each_dtype
@pytest.mark.parametrize("name", LEARNABLE)
@pytest.mark.parametrize(
    ("value", "least"),
    [
        (0.5, F32),
        (1, F32),
        (F16.type(0.5), F32),
        (np.full(4, 0.5, BF16), F32),
        (np.full(4, 0.5, F32), F32),
        (F64.type(0.5), F64),
        (np.full(4, 0.5, F64.newbyteorder()), F64),
        (np.ones(4, int), F64),
        ([0.5] * 4, F64),
    ],
)
def test_the_dtype_of_a_parameters_gradient(api, name, value, least, dtype):
    x, (first, *others) = normal((3, 4), dtype), defaults(name)
    for g in (x, np.ones(4)):
        computed_in = F64 if g.dtype == F64 else F32
        _, gradients = api.get(name, **{first: value}).backward_with_params(g, x=x)
        assert gradients[first].dtype == np.promote_types(least, computed_in)
        assert all(gradients[key].dtype == computed_in for key in others)
