"""Losses and sums in log space, on the terms of `_softmax`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._math import Array, Unbounded, softplus, total
from ._softmax import below_maximum, first_maximum, maximum


def _lost_in_difference(a: Array, b: Array) -> Array:
    """What rounding takes from a - b, which an exponential would magnify."""
    difference = a - b
    part = difference - a
    lost = (a - (difference - part)) - (b + part)
    return np.where(np.abs(difference) < 2000, lost, 0)


def _softplus(x: Array) -> Unbounded:
    """Far below 0 it is subnormal, where its product with a weight need not be."""
    return Unbounded.exp(x).where(x < -700, softplus(x))


def _sigmoid(x: Array) -> Unbounded:
    return Unbounded.exp(np.minimum(x, 0)) / (1 + np.exp(-np.abs(x)))


def logaddexp(a: Array, b: Array) -> Any:
    top, bottom = np.maximum(a, b), np.minimum(a, b)
    ratio = np.exp(np.where(a == b, 0, bottom - top))
    return top + np.log1p(ratio + ratio * _lost_in_difference(bottom, top))


def sigmoid_cross_entropy(
    logits: Array, targets: Array, grad_scale: Array, pos_weight: Any = 1.0
) -> Any:
    p, n = Unbounded(pos_weight) * targets, Unbounded(1 - targets)
    loss = p.weighting(_softplus(-logits)) + n.weighting(_softplus(logits))
    slope = n.weighting(_sigmoid(logits)) - p.weighting(_sigmoid(-logits))
    return loss.value, Unbounded(grad_scale).weighting(slope).value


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
    q = (Unbounded((1 - label_smoothing) * labels + evenly) * class_weight).where(keep)
    z, top = below_maximum(logits, keep), maximum(np.where(keep, logits, -np.inf))
    terms = Unbounded.exp(z) * (1 + _lost_in_difference(logits, top))
    shares = (terms / terms.total()).where(z != -np.inf)
    gradient = Unbounded(grad_scale).weighting(q.total().weighting(shares) - q)
    rest = terms.where(~first_maximum(z)).total()
    logarithm = rest.where(rest.value < 1e-290, np.log1p(rest.value))
    depths = (Unbounded(top) - logits).where(np.isfinite(top), -z)
    loss = q.total().weighting(logarithm) + q.weighting(depths).total()
    return loss.value, np.where(keep, gradient.value, 0)


def softmax_cross_entropy(
    logits: Array, labels: Array, ignore_index: Any = np.nan, class_weight: Any = 1.0, **more: Any
) -> Any:
    one_hot = labels == np.arange(logits.shape[-1])
    weight = np.where(labels == ignore_index, 0, class_weight)
    return soft_cross_entropy(logits, one_hot, class_weight=weight, **more)


def _terms(x: Array, scale: Array, keep: Array, b: Array) -> tuple[Unbounded, Array]:
    """b exp(scale x), as multiples of a unit for each row; and the unit's logarithm."""
    keep = keep & (b != 0)
    levelled = np.where(np.isfinite(x), 0, x)
    top = maximum(np.where(keep, np.sign(scale) * x if scale else levelled, -np.inf))
    z = below_maximum(x, keep, scale)
    # Weights far from 1 would leave the range, so the largest term's power of two is taken out.
    octaves = np.round(maximum(np.where(keep, z + np.log(np.abs(b)), -np.inf)) / np.log(2))
    octaves = np.where(np.isfinite(octaves) & (np.abs(octaves) > 500), octaves, 0)
    fraction, power = np.frexp(b)
    far = Unbounded.exp(z + (power - octaves) * np.log(2)) * fraction
    terms = (Unbounded.exp(z) * b).where(octaves == 0, far).where(np.isfinite(b), b).where(keep)
    infinite = keep & (z == 0) & (top == np.inf)
    clash = (total(1.0 * (infinite & (b > 0))) > 0) & (total(1.0 * (infinite & (b < 0))) > 0)
    undefined = (infinite & clash) | (keep & np.isinf(b) & (z == -np.inf))
    undefined |= keep & np.isnan(z)
    return terms.where(~undefined, np.nan), (abs(scale) or 1) * top + octaves * np.log(2)


def logsumexp(x: Array, scale: Array, keep: Array, b: Any = 1.0, return_sign: bool = False) -> Any:
    unbounded_terms, log_unit = _terms(x, scale, keep, b)
    terms = unbounded_terms.value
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
    gradient = (Unbounded(g) * scale).weighting(terms / terms.total())
    return np.where(terms.fraction == 0, 0, gradient.value)
