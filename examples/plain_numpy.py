"""The digits example's activations and loss as one writes them without fastact."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from .mlp import Array


@dataclass
class Plain:
    value: Callable[..., Array]
    slope: Callable[..., Array]  # from the output if accepts_y, else from the input
    accepts_y: bool = False
    parameter_slopes: Callable[..., dict[str, Array]] = lambda x: {}

    def __call__(self, x: Array, out: Array | None = None, **shape: Array) -> Array:
        return self.value(x, **shape)  # a new array: copying it into `out` would only cost time

    def backward(
        self, g: Array, *, x: Array | None = None, y: Array | None = None, out: Array
    ) -> Array:
        return np.multiply(g, self.slope(y if self.accepts_y else x), out=out)

    def backward_with_params(
        self, g: Array, *, x: Array, out: Array, **shape: Array
    ) -> tuple[Array, dict[str, Array]]:
        slopes = self.parameter_slopes(x, **shape)
        found = {name: (g * slope).sum(0) for name, slope in slopes.items()}
        return np.multiply(g, self.slope(x, **shape), out=out), found


def _sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-np.maximum(x, -80)))


def _silu_slope(x: Array) -> Array:
    s = _sigmoid(x)
    return s * (1 + x * (1 - s))


def _tanh_softplus(x: Array) -> Array:
    return np.tanh(np.log(1 + np.exp(np.minimum(x, 80))))


def _mish_slope(x: Array) -> Array:
    t = _tanh_softplus(x)
    return t + x * (1 - t * t) * _sigmoid(x)


def _srelu(x: Array, t_left: Array, a_left: Array, t_right: Array, a_right: Array) -> Array:
    below, above = np.minimum(x - t_left, 0), np.maximum(x - t_right, 0)
    return x + (a_left - 1) * below + (a_right - 1) * above


def _srelu_slope(x: Array, t_left: Array, a_left: Array, t_right: Array, a_right: Array) -> Array:
    return 1 + (a_left - 1) * (x <= t_left) + (a_right - 1) * (x >= t_right)


def _srelu_parameter_slopes(
    x: Array, t_left: Array, a_left: Array, t_right: Array, a_right: Array
) -> dict[str, Array]:
    return {
        "t_left": (1 - a_left) * (x <= t_left),
        "a_left": np.minimum(x - t_left, 0),
        "t_right": (1 - a_right) * (x >= t_right),
        "a_right": np.maximum(x - t_right, 0),
    }


def _snake_parameter_slopes(x: Array, alpha: Array) -> dict[str, Array]:
    return {"alpha": (x * np.sin(2 * alpha * x) - np.sin(alpha * x) ** 2 / alpha) / alpha}


ACTIVATIONS = {
    "sigmoid": Plain(_sigmoid, lambda y: y * (1 - y), accepts_y=True),
    "tanh": Plain(np.tanh, lambda y: 1 - y * y, accepts_y=True),
    "relu": Plain(lambda x: np.maximum(x, 0), lambda y: y > 0, accepts_y=True),
    "elu": Plain(
        lambda x: np.maximum(x, np.exp(np.minimum(x, 0)) - 1),
        lambda y: np.minimum(y, 0) + 1,
        accepts_y=True,
    ),
    "gelu": Plain(
        lambda x: x * ndtr(x), lambda x: ndtr(x) + x * np.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)
    ),
    "silu": Plain(lambda x: x * _sigmoid(x), _silu_slope),
    "mish": Plain(lambda x: x * _tanh_softplus(x), _mish_slope),
    "prelu": Plain(
        lambda x, alpha: np.maximum(x, 0) + alpha * np.minimum(x, 0),
        lambda x, alpha: (x > 0) + alpha * (x <= 0),
        parameter_slopes=lambda x, alpha: {"alpha": np.minimum(x, 0)},
    ),
    "srelu": Plain(_srelu, _srelu_slope, parameter_slopes=_srelu_parameter_slopes),
    "snake": Plain(
        lambda x, alpha: x + np.sin(alpha * x) ** 2 / alpha,
        lambda x, alpha: 1 + np.sin(2 * alpha * x),
        parameter_slopes=_snake_parameter_slopes,
    ),
}


def softmax_cross_entropy(
    logits: Array, labels: Array, *, grad_out: Array, grad_scale: float
) -> Array:
    rows = np.arange(len(labels))
    shifted = logits - logits.max(1, keepdims=True)
    np.exp(shifted, out=grad_out)
    total = grad_out.sum(1, keepdims=True)
    grad_out *= grad_scale / total
    grad_out[rows, labels] -= grad_scale
    return np.log(total[:, 0]) - shifted[rows, labels]
