"""A float64 operand that is too large or too small for float32 still counts in a narrower call."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastact
from validation.bounds import assert_same_bits
from validation.samples import BF16, F16, F32, F64, normal

LOWEST = np.finfo(F64).min
each_softmax = pytest.mark.parametrize("name", ["softmax", "log_softmax"])


def with_gradient(loss, logits, *arguments, out, **options):
    gradient = np.empty_like(logits) if out is None else out
    losses = loss(logits, *arguments, grad_out=gradient, **options)
    return np.append(losses, gradient)


# The data, and a call in which `a` makes a list, an array or a number of each misfit.
CALLS = {
    "b": ([0, 200], lambda fa, x, a, out: fa.logsumexp(x, b=a([1, 1e-60]))),
    "huge b": ([0, -200], lambda fa, x, a, out: fa.logsumexp(x, b=a([1, 1e100]))),
    "one b": ([0, 1], lambda fa, x, a, out: fa.logsumexp(x, b=1e-60)),
    "b, backward": (
        [0, 140],
        lambda fa, x, a, out: fa.logsumexp.backward(1, x=x, b=a([1, 1e-60]), out=out),
    ),
    "bias": ([1, 2], lambda fa, x, a, out: fa.softmax(x, bias=a([1e39, 1e40]), out=out)),
    "bias beside x": (
        [3e38, -2e38],
        lambda fa, x, a, out: fa.log_softmax(x, bias=a([-4e38, 0]), out=out),
    ),
    "bias beside a top": (
        [3e38, 0],
        lambda fa, x, a, out: fa.log_softmax(x, bias=a([-4e38, 0]), out=out),
    ),
    "scale": ([3e38, -3e38], lambda fa, x, a, out: fa.softmax(x, scale=1e-42, out=out)),
    "scale, backward": (
        [3e38, -3e38],
        lambda fa, x, a, out: fa.softmax.backward(x, y=F32.type([0.5, 0.5]), scale=1e-50, out=out),
    ),
    "weight": ([1e-30, 1], lambda fa, x, a, out: fa.rms_norm(x, a([1e50, 1]), out=out)),
    "weight and bias": (
        [-1, 1],
        lambda fa, x, a, out: fa.layer_norm(x, a([1e39, 1]), a([0.9e39, 0]), eps=0, out=out),
    ),
    "weight, backward": (
        [1e-30, 3e-30],
        lambda fa, x, a, out: fa.rms_norm.backward(1, x=x, weight=a([1e-50, 0]), eps=0, out=out),
    ),
    "input_bias": ([1, 2], lambda fa, x, a, out: fa.rms_norm(x, input_bias=a([1e50, 0]), out=out)),
    "residual": ([0, 0], lambda fa, x, a, out: fa.rms_norm(x, residual=1e-50, eps=0, out=out)),
    "eps": ([1e-30, 2e-30], lambda fa, x, a, out: fa.layer_norm(x, eps=1e-50, out=out)),
    "class_weight": (
        [-1e30, 0],
        lambda fa, x, a, out: fa.softmax_cross_entropy(x, 0, class_weight=a([1e-50, 1])),
    ),
    "soft labels": ([-1e30, 0], lambda fa, x, a, out: fa.softmax_cross_entropy(x, a([1e-50, 1]))),
    "smoothing": (
        [-1e30, 0],
        lambda fa, x, a, out: fa.softmax_cross_entropy(x, 1, label_smoothing=1e-50),
    ),
    "grad_scale": (
        [0, 1],
        lambda fa, x, a, out: with_gradient(
            fa.softmax_cross_entropy, x, 0, class_weight=[1e30, 1], grad_scale=1e-50, out=out
        ),
    ),
    "pos_weight": (
        [-1e30, 0],
        lambda fa, x, a, out: fa.sigmoid_cross_entropy(x, [1, 1], pos_weight=a([1e-50, 1])),
    ),
    "targets": ([-1e30, 0], lambda fa, x, a, out: fa.sigmoid_cross_entropy(x, a([1e-50, 1]))),
    "slope": ([-1e30, 2], lambda fa, x, a, out: fa.leaky_relu(x, 1e-50, out=out)),
    "slopes": ([-1e30, -2], lambda fa, x, a, out: fa.prelu(x, a([1e-44, 0.5]), out=out)),
    "threshold": ([0, 1], lambda fa, x, a, out: fa.step(x, 1e-50, out=out)),
    "corner": ([0, 1], lambda fa, x, a, out: fa.srelu(x, 1e39, 0.75, np.inf, 1, out=out)),
    "grad2": ([0, 1e-25], lambda fa, x, a, out: fa.squareplus.grad2(x, 1e-50, out=out)),
    "g": ([80, 120], lambda fa, x, a, out: fa.exponential.backward(1e-50, x=x, out=out)),
}
SPELLINGS = {
    "list": list,
    "array": np.array,
    "swapped and strided": lambda values: np.repeat(values, 2).astype(F64.newbyteorder())[::2],
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("dtype", [F32, BF16], ids=str)
@pytest.mark.parametrize("case", CALLS)
def test_the_result_is_the_float64_one_rounded(fa, case, dtype, spelling):
    (x, call), spelt = CALLS[case], SPELLINGS[spelling]
    x = np.array(x, dtype)
    expected = call(fastact.reference, x.astype(F64), np.array, None)
    assert np.isfinite(expected).all()
    assert np.any(np.abs(expected) > 1e-37)
    for out in (None, np.empty_like(x), x):
        got = call(fa, x, spelt, out)
        assert got.dtype == dtype or (case == "scale, backward" and out is None)
        assert_allclose(got.astype(F64), expected, rtol=2e-7 if dtype == F32 else 2**-8, atol=1e-38)


def test_a_weight_that_float32_rounds_to_zero(fa):
    assert fa.logsumexp(F32.type([0, 200]), b=[1, 1e-60]) == F32.type(61.844894)


def test_a_misfit_at_any_place_in_a_long_array(fa):
    x = np.zeros(5003, F32)
    for place in (0, 2500, 5002):
        x[:], b = 0, np.ones(len(x))
        x[place], b[place] = 200, 1e-60
        assert fa.logsumexp(x, b=b) == F32.type(61.844894)


def test_a_python_number_as_g_that_float16_rounds_to_zero(fa):
    assert_same_bits(fa.exponential.backward(1e-8, x=F16.type(11)), F16.type(1e-8 * np.exp(11)))


def test_the_other_parameters_are_rounded_as_ever(fa):
    assert fa.threshold(F32.type([0.1, 0.2]), 0.1, 1e-50).tolist() == [0, F32.type(0.2)]


def test_a_parameters_gradient_keeps_its_dtype(fa):
    x = F32.type([-1e30, -1e30])
    dx, gradients = fa.prelu.backward_with_params(x, x=x / 1e30, alpha=1e-50)
    assert_allclose(dx, [-1e-20, -1e-20], rtol=2e-7)
    assert_same_bits(gradients["alpha"], F32.type(2e30))


@pytest.mark.parametrize("weight", [-1e-50, [1, -1e-50]])
def test_a_tiny_negative_weight_is_refused(api, weight):
    x = np.ones(2, F32)
    with pytest.raises(ValueError, match="pos_weight is -1e-50, but must be finite and not neg"):
        api.sigmoid_cross_entropy(x, [1, 1], pos_weight=weight, grad_out=x)
    assert_array_equal(x, 1)


def test_a_users_formula_rounds_as_numpy_does():
    x = F32.type([1e30])
    assert fastact.activation(lambda x, a: a * x)(x, 1e-50) == 0


@each_softmax
@pytest.mark.parametrize("bias", [LOWEST, [LOWEST] * 4])
def test_the_lowest_bias_everywhere(fa, name, bias):
    y = getattr(fa, name)(F32.type([1, 2, 3, 4]), bias=bias)
    assert_allclose(y, 0.25 if name == "softmax" else np.log(0.25), rtol=2e-7)


@each_softmax
@pytest.mark.parametrize("dtype", [F32, F16], ids=str)
@pytest.mark.parametrize(
    ("shape", "axis", "causal"),
    [
        ((3, 70, 70), -1, True),
        ((3, 70, 64), -1, False),
        ((3, 70, 37), 1, False),
        ((300, 3), -1, False),
        ((5, 6, 7), (0, 2), False),
        ((3, 70_001), -1, False),
    ],
    ids=str,
)
def test_the_lowest_bias_as_a_mask(fa, name, dtype, shape, axis, causal):
    x = normal(shape, dtype)
    hidden = normal(shape, seed=1) > 0.5
    hidden |= np.broadcast_to(normal(x.sum(axis, keepdims=True).shape, seed=2) > 1, shape)
    hidden[(0,) * (len(shape) - 1)] = True
    options = {"bias": np.where(hidden, LOWEST, 0), "causal": causal}
    with np.errstate(over="ignore"):
        expected = getattr(fastact.reference, name)(x.astype(F64), axis, **options).astype(dtype)
    for out in (None, x):
        y = getattr(fa, name)(x, axis, **options, out=out)
        assert_allclose(y, expected, rtol=1e-5 if dtype == F32 else 2e-3, atol=1e-7)


@each_softmax
def test_a_finite_bias_hides_no_nan(fa, name):
    assert np.isnan(getattr(fa, name)(F32.type([1, np.nan]), bias=[0, LOWEST])).all()


def test_in_numba():
    numba = pytest.importorskip("numba")
    leak = numba.njit(lambda x, slope: fastact.leaky_relu(x, slope))
    assert_allclose(leak(F32.type([-1e30, 2]), 1e-50), [-1e-20, 2], rtol=2e-7)
