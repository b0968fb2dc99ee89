"""Every elementwise activation is within its bounds, and so is the reference that judges them."""

import numpy as np
import pytest
from marks import each_activation, each_case, each_precision

import fastact
from validation import bounds, oracle
from validation.samples import CASES, F32, F64, FROM_Y, as_computed, factors, normal


@each_precision
@each_case()
def test_value(fa, name, params, dtype):
    x, bound = bounds.on_samples(name, dtype, params)
    bound["value"].check(getattr(fa, name)(x, **params), at=x)


@each_precision
@each_case()
def test_derivative(fa, name, params, dtype):
    x, bound = bounds.on_samples(name, dtype, params)
    bound["grad"].check(getattr(fa, name).grad(x, **params), at=x)


@each_precision
@each_case()
def test_backward_from_x(fa, name, params, dtype):
    x, bound = bounds.on_samples(name, dtype, params)
    g = factors(len(x), dtype, (-12, 12))
    bound["grad"].times(g).check(getattr(fa, name).backward(g, x=x, **params), at=x)


# The size of the terms that make up a derivative from y, where there is more than one.
TERMS_FROM_Y = {
    "sigmoid": lambda y: y + y * y,
    "tanh": lambda y: 1 + y * y,
    "elu": lambda y, alpha: np.where(y > 0, 1, alpha - y),
    "selu": lambda y: np.where(y > 0, 1.0507, 1.7581 - y),
    "softplus": lambda y, beta: 1 + np.exp(-beta * y),
}


@each_precision
@each_case([(name, params) for name, params in CASES if fastact.get(name, **params).accepts_y])
def test_backward_from_y(fa, name, params, dtype):
    x, bound = bounds.on_samples(name, dtype, params)
    value, slope, info = bound["value"].exact, bound["grad"].exact, np.finfo(dtype)
    # An output that overflowed or underflowed no longer tells where the input was.
    telling = (value == 0) | ((abs(value) >= info.tiny) & (abs(value) <= info.max / 16))
    x, y, slope = x[telling], value[telling].astype(dtype), slope[telling]
    g = factors(len(x), dtype, (-3, 3))
    size = slope
    if name in TERMS_FROM_Y:
        with np.errstate(over="ignore"):
            size = TERMS_FROM_Y[name](bounds.widened(y), **as_computed(name, dtype, params))
    got = getattr(fa, name).backward(g, y=y, **params)
    bounds.of_terms(g * slope, g * size, dtype).check(got, at=x)


@pytest.mark.parametrize("b", [1e-30, 1e-60, 1e-200, 1e-300])
def test_squareplus_with_a_tiny_b(fa, b):
    x = -np.array([1e-3, 0.7, 3.0, 1e3])
    # This far left of the corner, only the first term of the series shows.
    tail = b / (-4 * bounds.widened(x))
    value, slope = oracle.evaluate("squareplus", x, {"b": b})
    bounds.Bound(tail, F64, 1).check(value.astype(F64), at=x)
    bounds.Bound(tail / -x, F64, 1).check(slope.astype(F64), at=x)
    bound = bounds.elementwise("squareplus", x, {"b": b})
    bound["value"].check(fa.squareplus(x, b), at=x)
    bound["grad"].check(fa.squareplus.grad(x, b), at=x)


@each_activation
def test_a_dense_sample_of_float32(isa, name):
    rng = np.random.default_rng(5)
    any_bits = rng.integers(2**32, size=20_000, dtype=np.uint32).view(F32)
    x = np.concatenate([any_bits[np.isfinite(any_bits)], factors(60_000, F32, (-6, 7))])
    bound = bounds.elementwise(name, x, {})
    bound["value"].check(fastact.get(name)(x), at=x)
    bound["grad"].check(fastact.get(name).grad(x), at=x)


@pytest.mark.parametrize("name", FROM_Y)
def test_backward_follows_an_in_place_forward(fa, name):
    activation, x, g = getattr(fa, name), normal(100), normal(100, seed=1)
    expected = activation.backward(g, y=activation(x))
    assert activation.backward(g, y=activation(x, out=x), out=g) is g
    bounds.assert_same_bits(g, expected)


@each_precision
@pytest.mark.parametrize(
    ("exact", "got"),
    [(1, np.nan), (np.nan, 1), (1, np.inf), (np.inf, 1), (np.inf, -np.inf), (1e-30, 0)],
)
def test_the_bounds_refuse_a_wrong_special_value(dtype, exact, got):
    bound = bounds.Bound(bounds.widened(np.array([exact], dtype)), dtype, 4)
    with pytest.raises(AssertionError, match="out of bounds"):
        bound.check(np.array([got], dtype))


def test_the_bounds_count_ulp_exactly(isa):
    steps = 4 if bounds.has_fma(isa) else 8
    bound = bounds.Bound(np.array([1.5], np.longdouble), F64, 4)
    bound.check(np.array([1.5 + steps * 2.0**-52]))
    with pytest.raises(AssertionError, match="out of bounds"):
        bound.check(np.array([1.5 + (steps + 1) * 2.0**-52]))
