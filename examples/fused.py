"""All that the models compute: NumPy's matrix product, and fastact for what lies between two."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

import fastact as fa

Array = NDArray[Any]

matmul = np.matmul
layer_norm = fa.layer_norm
layer_norm_backward = fa.layer_norm.backward_with_params
softmax = fa.softmax
softmax_backward = fa.softmax.backward
cross_entropy = fa.softmax_cross_entropy


@fa.fuse
def add(a: Array, b: Array) -> Array:
    return a + b


@fa.activation
def bias_gelu(x: Array, bias: Array) -> Array:
    return fa.gelu(x + bias)


@fa.activation
def bias_gelu_tanh(x: Array, bias: Array) -> Array:
    return fa.gelu_tanh(x + bias)


bias_gelu_tanh_backward = bias_gelu_tanh.backward_with_params


@fa.fuse
def adamw(
    value: Array, mean: Array, square: Array, g: Array, size: float, eps: float, shrink: float
) -> tuple[Array, Array, Array]:
    """With betas of 0.9 and 0.99. The caller folds the moments' correction into size and eps."""
    mean = 0.9 * mean + 0.1 * g
    square = 0.99 * square + 0.01 * g * g
    return shrink * value - size * mean / (np.sqrt(square) + eps), mean, square
