"""Parameters that are arrays, and the gradients of those that are learnt."""

from functools import cache

import numpy as np
import pytest
from marks import each_dtype, each_precision
from numpy.testing import assert_array_equal

import fastact
from validation import bounds, oracle, row_oracle
from validation.bounds import assert_same_bits, widened
from validation.samples import F32, F64, LEARNABLE, PARAMETRIC, as_computed, defaults, forms, normal

each_learnable = pytest.mark.parametrize("name", LEARNABLE)

SHAPES = {  # of x, and of a parameter
    "NCHW": ((2, 5, 6, 7), (5, 1, 1)),
    "NCHW, small images": ((9, 5, 1, 2), (1, 5, 1, 1)),
    "NHWC": ((2, 3, 4, 37), (37,)),
    "NHWC, three channels": ((2, 9, 11, 3), (3,)),
    "one for each element": ((5, 19), (5, 19)),
    "two separate axes": ((3, 4, 5), (3, 1, 5)),
    "one for all": ((7, 33), (1,)),
    "scalar": ((7, 33), ()),
}
each_arrangement = pytest.mark.parametrize(("shape", "own_shape"), SHAPES.values(), ids=SHAPES)

OFFSETS = (0.0, 0.125, 0.3)


def varied(name, own_shape):
    """Array parameters that take a few values each, and which of them each element has."""
    choice = np.random.default_rng(0).integers(len(OFFSETS), size=own_shape)
    return choice, {key: value + np.take(OFFSETS, choice) for key, value in defaults(name).items()}


def shifted(name, offset):
    return {key: value + offset for key, value in defaults(name).items()}


@each_arrangement
@pytest.mark.parametrize("name", PARAMETRIC)
def test_each_element_gets_its_own_parameters(fa, name, shape, own_shape):
    choice, params = varied(name, own_shape)
    for dtype in (F32, F64):
        g, x = normal(shape, dtype), normal(shape, dtype, seed=1)
        for form, function in forms(fa.get(name)).items():
            candidates = [function(g, x, **shifted(name, offset)) for offset in OFFSETS]
            assert_same_bits(function(g, x, **params), np.choose(choice, candidates), form)


@each_dtype
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 7, 8, 9, 16, 17, 33, 64, 100])
def test_any_number_of_channels(isa, channels, dtype):
    x, alpha = normal((301, channels), dtype), normal(channels, seed=1)
    expected = np.stack([fastact.prelu(x[:, c], alpha[c]) for c in range(channels)], axis=1)
    assert_same_bits(fastact.prelu(x, alpha), expected)
    assert_same_bits(fastact.prelu(x.T.copy(), alpha[:, None]), expected.T)


def test_parameters_of_different_shapes(fa):
    x, low, high = normal((6, 35)), -abs(normal((6, 1), seed=1)), abs(normal(35, seed=2))
    assert_array_equal(fa.hard_tanh(x, low, high), np.clip(x, low, high))
    assert_array_equal(fa.hard_tanh(x, -1, high), np.clip(x, -1, high))


def test_a_zero_among_the_slopes_still_gives_the_limit(fa):
    assert_array_equal(fa.prelu(np.full(3, -np.inf), [1, 0, -1]), [-np.inf, 0, np.inf])


@cache
def parameter_slopes(name, dtype, offset):
    """Some inputs, and mpmath's derivative by each parameter there."""
    x = np.append(normal(97, dtype, spread=1.5), np.array([-1, 0, 1], dtype))
    params = as_computed(name, dtype, shifted(name, offset))
    return x, {key: oracle.evaluate(name, x, params, by=key)[1] for key in params}


def check_gradients(fa, name, dtype, g, picks, own_shape):
    """`picks` says which of the judged inputs each element of x is."""
    choice, params = varied(name, own_shape)
    params = {key: value.astype(dtype) for key, value in params.items()}
    x = parameter_slopes(name, dtype, 0.0)[0][picks]
    dx, gradients = fa.get(name).backward_with_params(g, x=x, **params)
    assert_same_bits(dx, fa.get(name).backward(g, x=x, **params))
    assert list(gradients) == list(params)
    for key, gradient in gradients.items():
        table = np.array([parameter_slopes(name, dtype, offset)[1][key] for offset in OFFSETS])
        terms = widened(g) * table.astype(widened(g).dtype)[choice, picks]
        row_oracle.sum_to(terms, abs(terms), own_shape, dtype).check(gradient)


@each_precision
@each_arrangement
@each_learnable
def test_parameter_gradients(fa, name, shape, own_shape, dtype):
    picks = np.random.default_rng(1).integers(100, size=shape)
    check_gradients(fa, name, dtype, normal(shape, dtype), picks, own_shape)


@each_precision
@pytest.mark.parametrize(
    ("shape", "own_shape"), [((2**20 + 3,), ()), ((2**18, 3), (3,)), ((2**14, 40), (40,))]
)
def test_a_long_sum_of_equal_terms_does_not_drift(fa, shape, own_shape, dtype):
    negative = np.argmin(parameter_slopes("prelu", dtype, 0.0)[0])
    check_gradients(
        fa, "prelu", dtype, np.full(shape, 0.1, dtype), np.full(shape, negative), own_shape
    )


@each_precision
def test_a_sum_of_a_hundred_million_terms_does_not_drift(dtype):
    count, g, x = 10**8 // (1 if dtype == F32 else 4), dtype.type(0.1), dtype.type(-0.7)
    gradient = fastact.prelu.backward_with_params(g, x=np.broadcast_to(x, count))[1]["alpha"]
    total = np.asarray(count * widened(g) * widened(x))
    row_oracle.sum_to(total, abs(total), (), dtype).check(gradient)


@each_dtype
@each_learnable
def test_scalar_parameters_get_scalar_gradients(api, name, dtype):
    x = normal((3, 4), dtype)
    _, gradients = api.get(name).backward_with_params(1.0, x=x)
    assert {key: type(value) for key, value in gradients.items()} == dict.fromkeys(
        defaults(name), np.float64 if dtype == F64 else np.float32
    )


def test_bound_and_mixed_parameters(api):
    x, a_left = normal((9, 4)), np.full(4, 0.2)
    _, bound = api.get("srelu", a_left=a_left).backward_with_params(x, x=x, t_right=[[2]] * 9)
    _, given = api.srelu.backward_with_params(x, x=x, a_left=a_left, t_right=np.full((9, 1), 2.0))
    assert [np.shape(value) for value in bound.values()] == [(), (4,), (9, 1), ()]
    for key in given:
        assert_same_bits(bound[key], given[key], key)


def test_no_elements_give_a_zero_gradient(fa):
    x = np.empty((0, 3), F32)
    assert_same_bits(
        fa.prelu.backward_with_params(x, x=x, alpha=[1, 2, 3])[1]["alpha"], np.zeros(3, F64)
    )


@each_learnable
def test_nan_reaches_only_its_own_channel(fa, name):
    x = normal((40, 3))
    x[17, 1] = np.nan
    params = {key: np.full(3, value) for key, value in defaults(name).items()}
    for key, gradient in fa.get(name).backward_with_params(1.0, x=x, **params)[1].items():
        assert np.isnan(gradient).tolist() == [False, True, False], key


@each_precision
def test_the_gradient_of_beta_keeps_its_digits_in_the_tails(isa, dtype):
    x = np.linspace(-45, 45, 301).astype(dtype)
    beta = np.full_like(x, 1.702)
    _, exact = oracle.evaluate("swish", x, {"beta": float(beta[0])}, by="beta")
    _, gradients = fastact.swish.backward_with_params(1, x=x, beta=beta)
    bounds.of_terms(exact, abs(exact), x.dtype).check(gradients["beta"], at=x)
