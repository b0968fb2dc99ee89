"""A sum or a row's result that is in range is right, even if a step on the way to it is not."""

import numpy as np
import pytest
from marks import each_precision, each_precision_with_headroom
from numpy.testing import assert_allclose, assert_array_equal

import fastact
from validation import bounds, row_oracle
from validation.bounds import assert_same_bits, widened
from validation.samples import BF16, F32, F64, normal

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:test_range")
each_norm = pytest.mark.parametrize("name", ["layer_norm", "rms_norm"])
each_row_shape = pytest.mark.parametrize(
    ("shape", "axis"), [((300, 3), 1), ((200, 37), 1), ((9, 200), 0), ((6, 70_001), 1)], ids=str
)


def magnitudes(shape, dtype, seed):
    """Powers of two from all over the range. A third are near each end of it."""
    info, rng = np.finfo(dtype), np.random.default_rng(seed)
    anywhere = rng.integers(info.minexp, info.maxexp, shape)
    powers = np.choose(rng.integers(0, 3, shape), [anywhere, info.maxexp - 1, info.minexp + 8])
    return np.ldexp(1.0, powers)


def wild(shape, axis, dtype, seed):
    """Each row has a magnitude of its own."""
    rows = [1 if d == axis else n for d, n in enumerate(shape)]
    fractions = np.random.default_rng(seed).uniform(-1.99, 1.99, shape)
    return (fractions * magnitudes(rows, dtype, seed)).astype(dtype)


def check(bound, got):
    """Where the terms are so large that their ULP overflows, the bound says nothing."""
    size = np.abs(bound.exact if bound.size is None else bound.size)
    largest = np.finfo(bound.dtype).max
    excess = np.maximum(size / largest, 1)
    judged = excess < 1e5
    assert judged.any()
    ulps = (bound.ulps * excess)[judged]
    bounds.Bound(bound.exact[judged], bound.dtype, ulps, size[judged]).check(
        np.asarray(got)[judged]
    )


# ---- Parameters' gradients ----


@fastact.activation
def scaled(x, alpha=1.0):
    return alpha * x


def summed(api, name, g, x, shape, out=None):
    """The gradient for a float64 parameter whose terms are g x, if x is negative."""
    key, options = "alpha", {}
    if name == "srelu":
        key, options = "a_left", {"t_left": 0}
    function = scaled if name == "formula" else getattr(api, name)
    options[key] = np.full(shape, 0.5)
    dx, gradients = function.backward_with_params(g, x=x, out=out, **options)
    return dx, gradients[key]


each_sum = pytest.mark.parametrize("name", ["prelu", "srelu", "formula"])


@each_sum
@pytest.mark.parametrize("dtype", [F32, BF16], ids=str)
@pytest.mark.parametrize("x", [-1, -1e38])
@pytest.mark.parametrize(
    ("shape", "summed_to"),
    [((1000,), ()), ((1000, 3), (3,)), ((300, 256), (256,)), ((40, 64), (64,)), ((9, 700), (9, 1))],
    ids=str,
)
def test_a_float64_sum_of_narrow_terms(fa, name, dtype, x, shape, summed_to):
    for out in (None, 0, 1):
        held = np.full(shape, -1e38, dtype), np.full(shape, x, dtype)
        term = float(held[0].flat[0]) * float(held[1].flat[0])
        expected_dx = held[0] / 2
        dx, gradient = summed(fa, name, *held, summed_to, None if out is None else held[out])
        assert gradient.dtype == F64
        assert_allclose(gradient, term * dx.size / gradient.size, rtol=1e-6)
        assert_array_equal(dx, expected_dx)


@pytest.mark.parametrize("name", ["prelu", "srelu"])
def test_a_float64_sum_of_terms_that_underflow_float32(fa, name):
    x = np.full(1000, -1e-30, F32)
    assert_allclose(summed(fa, name, x, x, (), out=x)[1], 1e-57, rtol=1e-6)


def test_the_sum_for_swish(fa):
    x = np.full(1000, 1e30, F32)
    _, gradients = fa.swish.backward_with_params(x, x=x, beta=F64.type(0), out=x)
    assert_allclose(gradients["beta"], 2.5e92, rtol=1e-6)


@each_sum
@each_precision_with_headroom
@pytest.mark.parametrize("rows", [2, 50, 30_000])
def test_partial_sums_that_overflow(fa, name, dtype, rows):
    """The middle column's tiny terms share their tiles with the huge ones."""
    info = np.finfo(dtype)
    g = np.tile(np.array([info.max / 2, info.tiny * 8, 1], dtype), (2 * rows + 1, 1))
    g[rows + 1 :, 0] *= -1
    g[:, 0] = np.sign(g[:, 0]) * 2.0 ** (info.maxexp - 1)
    expected = -widened(g).sum(0)
    assert_allclose(summed(fa, name, g, np.full_like(g, -1), 3, out=g)[1], expected, rtol=1e-6)


@each_precision
def test_terms_that_overflow_and_cancel(fa, dtype):
    largest = float(np.finfo(dtype).max)
    g, x = np.array([largest, -largest], dtype), np.array([-4, -3.5], dtype)
    gradient = fa.prelu.backward_with_params(g, x=x, out=x)[1]["alpha"]
    assert gradient.dtype == dtype
    assert_allclose(gradient, -largest / 2, rtol=1e-6)


@each_sum
def test_infinite_terms_stay_so(fa, name):
    g = F32.type([[np.inf, np.inf, 1, 1e-30], [1, -np.inf, 2, 1]])
    x = F32.type([[-1, -1, -1, -np.inf], [-1, -1, -1, -1]])
    assert_array_equal(summed(fa, name, g, x, 4)[1], [-np.inf, np.nan, -3, -np.inf])


@each_norm
@each_row_shape
def test_the_norms_sums_in_float64(fa, name, shape, axis):
    x, g = normal(shape), np.abs(normal(shape, seed=1) / 20).astype(F32) * F32.type(3e38)
    g[:, 1] *= F32.type(1e-38)
    weight = np.ones([n if d == axis else 1 for d, n in enumerate(shape)])
    options = {"weight": weight} | ({"bias": weight} if name == "layer_norm" else {})
    expected = row_oracle.norm_backward(name, g, x, axis=axis, **options)
    _, gradients = getattr(fa, name).backward_with_params(g, x=x, axis=axis, out=g, **options)
    for key, got in gradients.items():
        assert got.dtype == F64
        assert np.all(abs(got - expected[key].exact) <= 2.0**-20 * expected[key].size)


@each_norm
@each_precision
def test_the_norms_partial_sums(fa, name, dtype):
    huge = 2.0 ** (np.finfo(dtype).maxexp - 1)
    x = np.tile(np.array([-1, 1], dtype), (201, 1))
    g = np.tile(np.array([huge, 1e-30], dtype), (201, 1))
    g[101:, 0] *= -1
    options = {"bias": np.zeros(2, dtype)} if name == "layer_norm" else {}
    _, gradients = getattr(fa, name).backward_with_params(
        g, x=x, weight=np.zeros(2, dtype), eps=0, out=x, **options
    )
    assert_allclose(gradients["weight"], [-huge, 201e-30], rtol=1e-6)
    if options:
        assert_allclose(gradients["bias"], [huge, 201e-30], rtol=1e-6)


@each_sum
@pytest.mark.parametrize("rows", [200, 600])
def test_a_sum_has_the_same_bits_in_place(isa, name, rows):
    x, g = normal((2, rows, 300))
    g[150] *= F32.type(1e37)
    expected = summed(fastact, name, g, x, 300)
    for got, wanted in zip(summed(fastact, name, g, x, 300, out=x), expected, strict=True):
        assert_same_bits(got, wanted)


# ---- Rows ----


def test_a_huge_g_on_an_offset_row(fa):
    dx = fa.layer_norm.backward(F32.type([1e36, -1e36, 0]), x=F32.type([65536, 65538, 65544]))
    assert_allclose(dx, [2.376e35, -3.168e35, 7.92e34], rtol=1e-3)


@each_norm
@each_precision_with_headroom
@each_row_shape
@pytest.mark.parametrize("eps", [0, 1e-5])
def test_the_norms_gradients(fa, name, dtype, shape, axis, eps):
    x, g, weight = (wild(shape, axis, dtype, seed) for seed in range(3))
    for each in (weight, np.ones((1, 1), dtype)):
        bound = row_oracle.norm_backward(name, g, x, each, axis=axis, eps=eps)["x"]
        held = g.copy()
        check(
            bound, getattr(fa, name).backward(held, x=x, weight=each, axis=axis, eps=eps, out=held)
        )


@each_norm
@each_precision_with_headroom
def test_addends_that_overflow(fa, name, dtype):
    x, residual = abs(wild((300, 20), 1, dtype, 0)), abs(wild((300, 20), 1, dtype, 1))
    expected_sum, total = x + residual, np.empty_like(x)
    overflowed = np.isinf(expected_sum).any(1, keepdims=True)
    assert overflowed.any()
    bound = row_oracle.norm(name, np.where(overflowed, x / 2 + residual / 2, expected_sum))
    bound.check(getattr(fa, name)(x, residual=residual, residual_out=total, out=x))
    assert_array_equal(total, expected_sum)


@each_precision_with_headroom
def test_a_weighted_value_that_the_bias_brings_back(fa, dtype):
    x, weight = np.array([0, 0, 0, 1], dtype), np.finfo(dtype).max * dtype.type(0.75)
    check(row_oracle.norm("layer_norm", x, weight, -weight), fa.layer_norm(x, weight, -weight))


@pytest.mark.parametrize("name", row_oracle.BACKWARD)
@each_precision_with_headroom
@each_row_shape
def test_the_softmax_familys_gradients(fa, name, dtype, shape, axis):
    x = normal(shape, dtype) * (0.1 if name == "sparsemax" else 8)
    y, g = getattr(fastact, name)(x, axis), wild(shape, axis, dtype, 1)
    for scale in [1] if name == "sparsemax" else [1, 2.0**-60, 1024, 2.0**100]:
        options = {} if scale == 1 else {"scale": scale}
        bound, held = row_oracle.BACKWARD[name](g, y, axis, **options), g.copy()
        check(bound, getattr(fa, name).backward(held, y=y, axis=axis, out=held, **options))


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
@each_precision
def test_a_z_that_overflows(fa, name, dtype):
    function, largest = getattr(fa, name), 2.0 ** (np.finfo(dtype).maxexp - 1)
    for x, bias, scale, z in [
        ([largest, largest / 2], [largest, largest], 1, [0, -largest / 2]),
        ([-largest, -largest], [-largest, -largest], 1, [0, 0]),
        ([-largest, -largest / 2], [-largest, -largest], 1, [-largest / 2, 0]),
        ([largest, largest / 2], [0, 0], largest, [0, -np.inf]),
        ([-4, -4], [0, 0], largest, [0, 0]),
        ([0, 0, -8], [0.1, 0.7, 0], largest, [0.1, 0.7, -np.inf]),
    ]:
        x, bias, z = (np.array(each, dtype) for each in (x, bias, z))
        row_oracle.forward(name, z).check(function(x, scale=scale, bias=bias, out=x))


def with_distances(bound, rows):
    """An exponential magnifies the rounding of its argument."""
    return bounds.Bound(bound.exact, bound.dtype, 16 - 3 * rows.z, bound.size)


def spread_logits(shape, dtype):
    """Whole numbers, whose shares go far below the subnormal numbers."""
    return np.round(
        np.random.default_rng(5).uniform(0, 1.4, shape) * np.finfo(dtype).minexp
    ).astype(dtype)


@each_precision_with_headroom
@each_row_shape
@pytest.mark.parametrize("scale", [1, 4, 2.0**-40])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_gradient_of_logsumexp(fa, dtype, shape, axis, scale, weighted):
    x, g = (
        spread_logits(shape, dtype) / dtype.type(scale),
        wild(shape, axis, dtype, 1).take([0], axis),
    )
    rows = row_oracle.Rows(x, axis, scale)
    exact = rows.softmax * widened(g) * scale
    b = np.full(shape, 0.5, dtype) if weighted else None
    dx = fa.logsumexp.backward(g, x=x, axis=axis, scale=scale, b=b, out=x)
    dx[abs(dx) < np.finfo(dtype).tiny] = 0
    check(with_distances(bounds.of_terms(exact, exact, dtype), rows), dx)


@each_precision_with_headroom
@each_row_shape
@pytest.mark.parametrize("kind", ["hard", "smoothed", "soft"])
@pytest.mark.parametrize("weight", [-0.9, 0, 0.03, 0.999])
def test_the_softmax_loss(fa, dtype, shape, axis, kind, weight):
    x, classes = spread_logits(shape, dtype), shape[axis]
    rows, smoothing = row_oracle.Rows(x, axis), 0.25 if kind == "smoothed" else 0
    scale = wild(shape, axis, dtype, 1).take([0], axis)
    class_weight = np.full(classes, 2.0 ** round(weight * (np.finfo(dtype).maxexp - 1)), dtype)
    if kind == "soft":
        labels = abs(wild(shape, axis, dtype, 2))
        q = widened(labels)
    else:
        labels = np.where(np.arange(shape[1 - axis]) % 2, x.argmax(axis), 1)
        q = widened(np.moveaxis(labels[:, None] == np.arange(classes), 1, axis))
    q = (q * (1 - smoothing) + np.longdouble(smoothing) / classes) * class_weight[0]
    expected, loss = (
        row_oracle.total(q, axis) * rows.softmax,
        row_oracle.total(-q * rows.log_softmax, axis),
    )
    options = {"class_weight": class_weight, "label_smoothing": smoothing}
    losses = fa.softmax_cross_entropy(
        x, labels, axis=axis, grad_out=x, grad_scale=scale.squeeze(axis), **options
    )
    check(bounds.Bound(loss.squeeze(axis), dtype, 8), losses)
    gradient = bounds.of_terms((expected - q) * scale, (expected + q) * scale, dtype)
    check(with_distances(gradient, rows), x)


@each_precision
def test_a_distance_that_overflows_before_it_is_weighted(fa, dtype):
    largest = np.finfo(dtype).max
    x = np.array([-largest, largest], dtype)
    assert_allclose(fa.softmax_cross_entropy(x, [0.25, 0.75]), largest / 2, rtol=1e-6)
    assert_allclose(fa.softmax_cross_entropy(x, 1, label_smoothing=0.5), largest / 2, rtol=1e-6)


@each_precision_with_headroom
def test_the_binary_loss(fa, dtype):
    rng = np.random.default_rng(0)
    x = spread_logits(3000, dtype) * rng.choice([-1, 1], 3000).astype(dtype)
    targets = rng.choice([0, 1, 0.25, np.finfo(dtype).tiny], 3000).astype(dtype)
    weight, scale = (magnitudes(3000, dtype, seed).astype(dtype) for seed in (1, 2))
    wide, p, n = widened(x), widened(weight) * targets, 1 - widened(targets)
    up, down = n / (1 + np.exp(-wide)), p / (1 + np.exp(wide))
    loss = p * np.logaddexp(0, -wide) + n * np.logaddexp(0, wide)
    losses = fa.sigmoid_cross_entropy(x, targets, pos_weight=weight, grad_out=x, grad_scale=scale)
    check(bounds.Bound(loss, dtype, 8), losses)
    check(bounds.of_terms((up - down) * scale, (up + down) * scale, dtype), x)


ROW_CALLS = {
    "layer_norm": lambda g, x: fastact.layer_norm.backward(g, x=x),
    "rms_norm": lambda g, x: fastact.rms_norm.backward(g, x=x),
    "addends": lambda g, x: fastact.layer_norm(g, residual=g),
    "softmax": lambda g, x: fastact.softmax.backward(g, y=fastact.softmax(x), scale=3),
    "log_softmax": lambda g, x: fastact.log_softmax.backward(g, y=fastact.log_softmax(x)),
    "sparsemax": lambda g, x: fastact.sparsemax.backward(g, y=fastact.sparsemax(x / 9)),
    "logsumexp": lambda g, x: fastact.logsumexp.backward(g[:, 0], x=x),
    "loss": lambda g, x: (fastact.softmax_cross_entropy(x, abs(g), grad_out=x), x)[1],
}


@each_precision
@pytest.mark.parametrize("call", ROW_CALLS)
def test_an_extreme_row_changes_no_bit_of_its_neighbours(isa, call, dtype):
    x, g = normal((2, 30, 100), dtype)
    expected = ROW_CALLS[call](g, x.copy())
    g[::3] = np.finfo(dtype).max
    assert_same_bits(ROW_CALLS[call](g, x)[1::3], expected[1::3])
