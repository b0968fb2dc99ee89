"""Losses and sums in log space, on the terms of `_softmax`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._math import Array, sigmoid, softplus, times_exp, total
from ._softmax import below_maximum, first_maximum, maximum, normalised


def _weighted(weight: Any, term: Any) -> Array:
    """A term whose weight is 0 adds nothing, whatever it is."""
    return np.where(weight == 0, 0.0, weight * term)


def _lost_in_difference(a: Array, b: Array) -> Array:
    """What rounding takes from a - b, which an exponential would magnify."""
    difference = a - b
    part = difference - a
    lost = (a - (difference - part)) - (b + part)
    return np.where(np.abs(difference) < 2000, lost, 0)


def _times_softplus(weight: Array, x: Array) -> Array:
    """Far below 0 the softplus alone is subnormal, where the product need not be."""
    return np.where(x < -700, times_exp(weight, x), _weighted(weight, softplus(x)))


def logaddexp(a: Array, b: Array) -> Any:
    top, bottom = np.maximum(a, b), np.minimum(a, b)
    ratio = np.exp(np.where(a == b, 0, bottom - top))
    return top + np.log1p(ratio + ratio * _lost_in_difference(bottom, top))


def sigmoid_cross_entropy(
    logits: Array, targets: Array, grad_scale: Array, pos_weight: Any = 1.0
) -> Any:
    p, n = pos_weight * targets, 1 - targets
    loss = _times_softplus(p, -logits) + _times_softplus(n, logits)
    slope = _weighted(n, sigmoid(logits)) - _weighted(p, sigmoid(-logits))
    return loss, _weighted(grad_scale, slope)


sigmoid_cross_entropy_with_gradient = sigmoid_cross_entropy


def soft_cross_entropy(
    logits: Array,
    labels: Array,
    label_smoothing: Array,
    grad_scale: Array,
    keep: Array,
    class_weight: Any = 1.0,
) -> Any:
    evenly = label_smoothing / keep.sum(axis=-1, keepdims=True)
    q = np.where(keep, class_weight * ((1 - label_smoothing) * labels + evenly), 0)
    z = below_maximum(logits, keep)
    slope = _weighted(total(q), normalised(z, keep)) - q
    lost = _lost_in_difference(logits, maximum(np.where(keep, logits, -np.inf)))
    others = np.where(first_maximum(z), 0, 1 + lost)
    rest = total(others * np.exp(z))
    tiny = total(others * times_exp(total(q), z))  # the rest alone may be subnormal
    loss = np.where(rest < 1e-290, tiny, _weighted(total(q), np.log1p(rest)))
    return loss - total(_weighted(q, z)), np.where(keep, _weighted(grad_scale, slope), 0)


def softmax_cross_entropy(
    logits: Array, labels: Array, ignore_index: Any = np.nan, class_weight: Any = 1.0, **more: Any
) -> Any:
    one_hot = labels == np.arange(logits.shape[-1])
    weight = np.where(labels == ignore_index, 0, class_weight)
    return soft_cross_entropy(logits, one_hot, class_weight=weight, **more)


def _terms(x: Array, scale: Array, keep: Array, b: Array) -> tuple[Array, Array]:
    """b exp(scale x), as multiples of a unit for each row; and the unit's logarithm."""
    keep = keep & (b != 0)
    levelled = np.where(np.isfinite(x), 0, x)
    top = maximum(np.where(keep, np.sign(scale) * x if scale else levelled, -np.inf))
    z = below_maximum(x, keep, scale)
    # Weights far from 1 would leave the range, so the largest term's power of two is taken out.
    octaves = np.round(maximum(np.where(keep, z + np.log(np.abs(b)), -np.inf)) / np.log(2))
    octaves = np.where(np.isfinite(octaves) & (np.abs(octaves) > 500), octaves, 0)
    fraction, power = np.frexp(b)
    far = times_exp(fraction, z + (power - octaves) * np.log(2))
    terms = np.where(keep, np.where(octaves == 0, times_exp(b, z), far), 0)
    infinite = keep & (z == 0) & (top == np.inf)
    clash = (total(1.0 * (infinite & (b > 0))) > 0) & (total(1.0 * (infinite & (b < 0))) > 0)
    undefined = (infinite & clash) | (keep & np.isinf(b) & (z == -np.inf))
    return np.where(undefined, np.nan, terms), (abs(scale) or 1) * top + octaves * np.log(2)


def logsumexp(x: Array, scale: Array, keep: Array, b: Any = 1.0, return_sign: bool = False) -> Any:
    terms, log_unit = _terms(x, scale, keep, b)
    is_largest = first_maximum(np.abs(terms))
    largest, rest = total(np.where(is_largest, terms, 0)), total(np.where(is_largest, 0, terms))
    whole = largest + rest
    log_size = np.where(  # a small rest keeps its digits in a log1p
        2 * np.abs(rest) < np.abs(largest),
        np.log(np.abs(largest)) + np.log1p(rest / largest),
        np.log(np.abs(whole)),
    )
    result = log_unit + log_size
    sign = np.where(np.isnan(result), np.nan, np.sign(whole))
    return (result if return_sign else np.where(whole < 0, np.nan, result)), sign


def logsumexp_backward(g: Array, x: Array, scale: Array, keep: Array, b: Any = 1.0) -> Any:
    terms, _ = _terms(x, scale, keep, b)
    return np.where(terms == 0, 0, _weighted(g * scale, terms / total(terms)))
