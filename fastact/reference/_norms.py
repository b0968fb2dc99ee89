"""Normalisation, on the terms of `_softmax`."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from ._math import Array, Unbounded, total

_NOTHING = -0.0  # adding this zero changes nothing, not even the other zero


def _mean(terms: Array, keep: Array) -> Any:
    return total(np.where(keep, terms, 0)) / keep.sum(axis=-1, keepdims=True)


def _standardised(x: Array, eps: Array, keep: Array, centred: bool) -> tuple[Any, Unbounded]:
    """The normalised values, and what a change in x is multiplied by."""
    # Scale by a power of two, so that the largest term under the root is near 1.
    size = np.maximum(np.abs(x).max(axis=-1, keepdims=True, initial=0, where=keep), np.sqrt(eps))
    power = np.frexp(size)[1]
    x = np.ldexp(x, -power)
    for _ in range(3 * centred):  # each round takes off what the last one's rounding left
        x = x - _mean(x, keep)
    # A constant row has only eps under the root, which must not be scaled away.
    power = np.where(np.any((x != 0) & keep, axis=-1, keepdims=True), power, 0)
    root = np.sqrt(_mean(x * x, keep) + np.ldexp(eps, -2 * power))
    factor = np.select([~np.isfinite(size), root == 0], [np.nan, 0], 1 / root)
    return x * factor, Unbounded(factor, -power)


def _forward(
    centred: bool,
    x: Array,
    eps: Array,
    keep: Array,
    weight: Any = 1.0,
    bias: Any = _NOTHING,
    input_bias: Any = _NOTHING,
    residual: Any = _NOTHING,
) -> Any:
    summed = x + input_bias + residual
    # Beside a sum that overflows eps is nothing, so a quarter of it has the same normalised value.
    overflowed = np.any(np.isinf(summed) & keep, axis=-1, keepdims=True)
    in_range = np.where(overflowed, x / 4 + input_bias / 4 + residual / 4, summed)
    n = Unbounded(_standardised(in_range, eps, keep, centred)[0])
    return np.where(keep, (n * weight + bias).value, 0), summed


def _backward(
    centred: bool, g: Array, x: Array, eps: Array, keep: Array, weight: Any = 1.0, bias: Any = None
) -> Any:
    """dx, and the terms of the weight's and the bias's gradients."""
    n, factor = _standardised(x, eps, keep, centred)
    h, count = (Unbounded(g) * weight).where(keep), keep.sum(axis=-1, keepdims=True)
    mean_h, mean_hn = h.total() / count, (h * n).where(keep).total() / count
    dx = (h - (mean_h if centred else 0) - mean_hn * n) * factor
    return tuple(np.where(keep, each, 0) for each in (dx.value, g * n, g))


layer_norm, layer_norm_backward = partial(_forward, True), partial(_backward, True)
rms_norm, rms_norm_backward = partial(_forward, False), partial(_backward, False)
