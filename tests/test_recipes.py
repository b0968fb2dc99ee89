"""The functions in docs/recipes.md are right."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pages import DOCS, run

import fastact as fa

if not DOCS.is_dir():
    pytest.skip("the manual is not here", allow_module_level=True)

recipes = SimpleNamespace(**run(DOCS / "recipes.md"))
X = np.random.default_rng(0).standard_normal((4, 6))


def rng():
    return np.random.default_rng(1)


# Each forward pass, and its backward pass from g, x and y.
PASSES = {
    "rrelu": (
        lambda x: recipes.rrelu(x, rng())[0],
        lambda g, x, y: recipes.rrelu_backward(g, y, recipes.rrelu(x, rng())[1]),
    ),
    "gumbel_softmax": (
        lambda x: recipes.gumbel_softmax(x, rng(), tau=0.5, axis=0),
        lambda g, x, y: recipes.gumbel_softmax_backward(g, y, tau=0.5, axis=0),
    ),
    "softmin": (lambda x: recipes.softmin(x, 0), lambda g, x, y: recipes.softmin_backward(g, y, 0)),
    "crelu": (lambda x: recipes.crelu(x, 0), lambda g, x, y: recipes.crelu_backward(g, y, 0)),
    "maxout": (lambda x: recipes.maxout(x, 3), lambda g, x, y: recipes.maxout_backward(g, x, 3)),
}


@pytest.mark.parametrize("name", PASSES)
def test_backward_matches_finite_differences(name):
    forward, backward = PASSES[name]
    y = forward(X)
    g = rng().standard_normal(y.shape)
    steps = 1e-6 * np.eye(X.size).reshape(-1, *X.shape)
    expected = [np.sum(g * (forward(X + step) - forward(X - step))) / 2e-6 for step in steps]
    assert_allclose(backward(g, X, y).ravel(), expected, atol=1e-8)


@pytest.mark.parametrize("name", PASSES)
def test_float32_is_kept_and_the_input_is_untouched(name):
    forward, backward = PASSES[name]
    x = X.astype(np.float32)
    x.flags.writeable = False
    y = forward(x)
    assert y.dtype == backward(np.ones_like(y), x, y).dtype == np.float32


def test_rrelu_draws_slopes_between_its_bounds():
    x = np.repeat([[-2.0], [2.0]], 10_000, axis=1)
    negative, positive = recipes.rrelu(x, rng())[0] / x
    assert_allclose(np.quantile(negative, [0, 0.5, 1]), [1 / 8, 11 / 48, 1 / 3], atol=0.005)
    assert_array_equal(positive, 1)


def test_gumbel_softmax_samples_each_class_as_often_as_its_probability():
    probabilities = np.array([0.1, 0.2, 0.7])
    y = recipes.gumbel_softmax(np.tile(np.log(probabilities), (40_000, 1)), rng(), tau=0.3)
    assert_allclose(fa.hardmax(y).mean(0), probabilities, atol=0.01)


def test_softmin():
    assert_allclose(recipes.softmin(np.log([1, 2, 4])), [4 / 7, 2 / 7, 1 / 7])


def test_crelu():
    assert_array_equal(recipes.crelu(np.array([1.0, -2.0])), [1, 0, 0, 2])


def test_maxout_gives_a_tie_to_the_first():
    x = np.array([1.0, 3.0, 5.0, 5.0])
    assert_array_equal(recipes.maxout(x, 2), [3, 5])
    assert_array_equal(recipes.maxout_backward(np.array([7.0, 8.0]), x, 2), [0, 7, 8, 0])
