"""The softmax family, on float64 arrays, under its kernel's name.

Operands come by their declared names, and absent ones not at all. A row is the last axis, where
what has one value for each row has length 1. `keep` is true where no mask removes an entry.
Several results are a tuple; for a parameter's gradient, give the terms, and they will be summed.
Results beyond those that a signature declares are dropped.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ._math import Array, Unbounded, total


def maximum(x: Array) -> Array:
    return np.asarray(np.max(x, axis=-1, keepdims=True, initial=-np.inf))


def first_maximum(x: Array) -> Array:
    """True at the first maximum of each row that has one above -inf."""
    at_top = (x == maximum(x)) & (x > -np.inf)
    return np.asarray(at_top & (np.cumsum(at_top, axis=-1) == 1))


def below_maximum(x: Array, keep: Any = True, scale: Any = 1.0) -> Array:
    """z = scale * x, less its row's maximum. It is -inf where masked, and 0 at +inf."""
    x = np.where(keep, -x if scale < 0 else x, -np.inf)
    top, scale = maximum(x), abs(scale)
    # Subtracting first keeps z accurate, unless the difference overflows.
    z = np.where(np.isinf(x - top), scale * x - scale * top, scale * (x - top))
    return np.select(
        [np.isnan(top), x == -np.inf, x == top, top == np.inf], [np.nan, -np.inf, 0.0, -np.inf], z
    )


def log_total(z: Array) -> Array:
    """log(sum(exp(z))). The maximum's own 1 is left to log1p, or it would swamp the rest."""
    return np.asarray(np.log1p(total(np.where(first_maximum(z), 0, np.exp(z)))))


def normalised(z: Array, keep: Any = True) -> Array:
    return np.where(keep & (z != -np.inf), np.exp(z) / total(np.exp(z)), 0)


def _with_bias(x: Array, scale: Array, keep: Array, bias: Array | None) -> tuple[Array, Array]:
    """The distances below the maximum, and the entries that are kept."""
    if bias is None:
        return below_maximum(x, keep, scale), keep
    keep = keep & (bias != -np.inf)
    z = (Unbounded(x) * scale if scale else Unbounded(np.where(np.isfinite(x), 0, x))) + bias
    # Where a row's top is huge, z is taken in units in which it cannot overflow.
    huge = np.abs(maximum(np.where(keep, z.value, -np.inf))) > 1e290
    power = np.where(huge, np.frexp(max(abs(float(scale)), 1))[1] + 1, 0)
    shrunk = Unbounded(z.fraction, z.power - power).value
    return Unbounded(below_maximum(shrunk, keep), power).value, keep


def softmax(x: Array, scale: Array, keep: Array, bias: Array | None = None) -> Any:
    return normalised(*_with_bias(x, scale, keep, bias))


def softmax_backward(g: Array, y: Array, scale: Array) -> Any:
    """An entry that was masked neither gets a gradient nor adds to one."""
    incoming = Unbounded(g).where(y != 0)
    return np.where(y == 0, 0, ((incoming - (incoming * y).total()) * y * scale).value)


def log_softmax(x: Array, scale: Array, keep: Array, bias: Array | None = None) -> Any:
    z, keep = _with_bias(x, scale, keep, bias)
    return np.where(keep, z - log_total(z), -np.inf)


def log_softmax_backward(g: Array, y: Array, scale: Array) -> Any:
    incoming = Unbounded(g).where(y != -np.inf)
    gradient = (incoming - Unbounded.exp(y) * incoming.total()) * scale
    return np.where(y == -np.inf, 0, gradient.value)


def sparsemax(x: Array) -> Any:
    """The nearest point of the probability simplex: max(x - tau, 0), summing to 1."""
    z = below_maximum(x)
    # Were the k largest entries the support, tau would be (their sum - 1) / k.
    # The true tau is the largest of these candidates.
    sums = np.cumsum(-np.sort(-z, axis=-1), axis=-1)
    support = z > maximum((sums - 1) / np.arange(1, z.shape[-1] + 1))
    # A running sum drifts, so add the support once more.
    tau = (total(np.where(support, z, 0)) - 1) / support.sum(axis=-1, keepdims=True)
    return np.where(z == -np.inf, 0, np.maximum(z - tau, 0))


def sparsemax_backward(g: Array, y: Array) -> Any:
    """g less its mean over the support, and 0 outside the support."""
    support = np.sign(y)  # 1, 0 or NaN
    g = np.where(y == 0, 0, g)
    return np.where(y == 0, 0, g - (Unbounded(g).total() / total(support)).value)


def hardmax(x: Array) -> Any:
    return np.where(np.isnan(maximum(x)), np.nan, first_maximum(x))
