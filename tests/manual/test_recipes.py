"""The functions in docs/recipes.md and docs/transformer.md are right."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pages import DOCS, run

import fastact as fa
from validation.samples import F64, normal

if not DOCS.is_dir():
    pytest.skip("the manual is not here", allow_module_level=True)

recipes = SimpleNamespace(**run(DOCS / "recipes.md"))
X = np.random.default_rng(0).standard_normal((4, 6))


def rng():
    return np.random.default_rng(1)


# Each forward pass, and its backward pass from g, x and y.
PASSES = {
    "dropout": (
        lambda x: recipes.dropout(x, rng(), 0.3)[0],
        lambda g, x, y: recipes.dropout_backward(g, x, recipes.dropout(x, rng(), 0.3)[1], 0.3),
    ),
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


def test_dropout_drops_its_share_and_keeps_the_mean():
    y, kept = recipes.dropout(np.ones(100_000), rng(), 0.3)
    assert_array_equal(y != 0, kept)
    assert_allclose([kept.mean(), y.mean()], [0.7, fa.gelu(1.0)], 0.01)


def test_sampling_follows_the_softmax_of_the_likely_classes():
    logits = np.float32([1, 0, -1, -9, 2])
    drawn = recipes.sample(np.tile(logits, (100_000, 1)), rng(), temperature=2, min_p=0.25)
    shares, is_likely = np.bincount(drawn) / len(drawn), logits >= 0
    assert_allclose(shares, fa.softmax(logits, scale=0.5, where=is_likely), 0.03)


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


def assert_as_torch(theirs, inputs, forward, backward=None):
    """`backward` takes g, and gives the gradient of each input."""
    torch = pytest.importorskip("torch")
    tensors = [torch.tensor(each, requires_grad=True) for each in inputs]
    expected = theirs(*tensors)
    assert_allclose(forward(*inputs), expected.detach(), atol=1e-12)
    assert forward(*(each.astype(np.float32) for each in inputs)).dtype == np.float32
    if backward:
        g = normal(tuple(expected.shape), F64, seed=9)
        expected.backward(torch.tensor(g))
        for gradient, tensor in zip(backward(g), tensors, strict=True):
            assert_allclose(gradient, tensor.grad, atol=1e-11)


IMAGES = [normal((3, 6, 4, 5), F64), *normal((2, 6), F64, seed=1)]
SCORES = normal((2, 4, 3, 5), F64)
FUTURE = np.where(np.tri(3, 5, 2), 0, -np.inf)


def test_group_norm(torch):
    assert_as_torch(
        lambda x, *p: torch.nn.functional.group_norm(x, 2, *p),
        IMAGES,
        lambda x, *p: recipes.group_norm(x, 2, *p),
    )


def test_instance_norm(torch):
    theirs = torch.nn.functional.instance_norm
    assert_as_torch(lambda x, *p: theirs(x, None, None, *p), IMAGES, recipes.instance_norm)


def test_batch_norm(torch):
    assert_as_torch(
        lambda x, *p: torch.nn.functional.batch_norm(x, None, None, *p, training=True),
        IMAGES,
        recipes.batch_norm,
        lambda g: recipes.batch_norm_backward(g, *IMAGES),
    )


def test_adaptive_layer_norm(torch):
    def theirs(x, scale, shift):
        normed = torch.nn.functional.layer_norm(x, (8,), eps=1e-6)
        return normed * (1 + scale[:, None]) + shift[:, None]

    inputs = [normal((3, 5, 8), F64), *normal((2, 3, 8), F64, seed=1)]
    assert_as_torch(
        theirs,
        inputs,
        recipes.adaptive_layer_norm,
        lambda g: recipes.adaptive_layer_norm_backward(g, *inputs),
    )


def test_alibi(torch):
    distances = np.arange(2, 5)[:, None] - np.arange(5)
    bias = FUTURE - np.multiply.outer([1 / 4, 1 / 16, 1 / 64, 1 / 256], distances)
    assert_as_torch(
        lambda scores: (0.3 * scores + torch.tensor(bias)).softmax(-1),
        [SCORES],
        lambda scores: recipes.alibi(scores, 0.3),
        lambda g: [fa.softmax.backward(g, y=recipes.alibi(SCORES, 0.3), scale=0.3)],
    )


def test_soft_capped_attention(torch):
    y = recipes.capped_softmax(SCORES, 0.7, 2)
    assert_as_torch(
        lambda scores: (2 * (0.7 * scores / 2).tanh() + torch.tensor(FUTURE)).softmax(-1),
        [SCORES],
        lambda scores: recipes.capped_softmax(scores, 0.7, 2),
        lambda g: [recipes.capped_softmax_backward(g, SCORES, y, 0.7, 2)],
    )


def test_rotary_embeddings(torch):
    def theirs(x):
        angles = torch.tensor(np.outer(range(7, 12), [1, 0.1, 0.01, 0.001]))
        turned = torch.complex(*x.chunk(2, -1)) * torch.exp(1j * angles)
        return torch.cat([turned.real, turned.imag], -1)

    def tables(dtype):
        return recipes.rotary_tables(np.arange(7, 12), 8, dtype=dtype)

    assert_as_torch(
        theirs,
        [normal((2, 3, 5, 8), F64)],
        lambda x: recipes.rotary(x, *tables(x.dtype)),
        lambda g: [recipes.rotary_backward(g, *tables(F64))],
    )


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-6), (np.float64, 1e-13)])
def test_adamw(torch, dtype, tolerance):
    from torch.optim.adamw import adamw  # the class would import torch's compiler, which is slow

    ours = [X.astype(dtype), *np.zeros((2, *X.shape), dtype)]
    (p, m, v), steps = [[torch.tensor(each)] for each in ours], [torch.tensor(0.0)]
    shared = {"lr": 0.1, "beta1": 0.8, "beta2": 0.99, "eps": 0.01}
    fixed = {"amsgrad": False, "maximize": False, "foreach": False}
    for step, g in enumerate(normal((5, *X.shape), np.dtype(dtype)), 1):
        recipes.adamw(ours[0], g, *ours[1:], step, **shared, decay=0.2)
        adamw(p, [torch.tensor(g)], m, v, [], steps, **shared, **fixed, weight_decay=0.2)
    assert_allclose(ours, [p[0].numpy(), m[0].numpy(), v[0].numpy()], atol=tolerance)


def test_the_transformer_block(torch):
    page, functional = SimpleNamespace(**run(DOCS / "transformer.md")), torch.nn.functional
    names = [(layer, name) for layer, each in page.params.items() for name in each]

    def nested(values):
        found = {layer: {} for layer in page.params}
        for (layer, name), value in zip(names, values, strict=True):
            found[layer][name] = value
        return found

    def theirs(x, *values):
        p = nested(values)

        def linear(x, layer):
            return x @ p[layer]["weight"] + p[layer].get("bias", 0)

        qkv = linear(functional.layer_norm(x, (page.UNITS,), **p["norm1"]), "qkv")
        heads = qkv.unflatten(-1, (3, page.HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(*heads, is_causal=True)
        x = x + linear(attended.transpose(1, 2).flatten(2), "mix")
        wide = linear(functional.layer_norm(x, (page.UNITS,), **p["norm2"]), "up")
        return x + linear(functional.gelu(wide, approximate="tanh"), "down")

    def forward(x, *values):
        return page.forward(x, nested(values))[0]

    def backward(g):
        dx, d = page.backward(g, page.forward(x, nested(values))[1], nested(values))
        return [dx, *(d[layer][name] for layer, name in names)]

    # The page has trained them, so no bias is still 0, and no weight 1.
    x, values = page.x.astype(F64), [page.params[layer][name].astype(F64) for layer, name in names]
    assert_as_torch(theirs, [x, *values], forward, backward)
