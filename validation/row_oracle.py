"""Sums and the softmax family in a wider type: float64 judges float32, and long double float64.

Where long double is a double, the judge has a few ULP of error itself, and no bound grows for it.
Inputs are finite or -inf. Rows with NaN or +inf have tests of their own.
"""

import math
from typing import Any

import numpy as np

from validation import bounds
from validation.bounds import widened
from validation.samples import Array

Axis = int | tuple[int, ...] | None


def _lost(a: Array, b: Array) -> Array:
    """What rounding takes from a + b, by Knuth's two-sum."""
    b_part = (a + b) - a
    lost = (a - ((a + b) - b_part)) + (b - b_part)
    return np.where(np.isfinite(lost), lost, 0)


def total(terms: Array, axis: Axis) -> Array:
    """A sum that keeps its axes. NumPy adds pairwise only along a contiguous axis, so make one."""
    axes = range(terms.ndim) if axis is None else [a % terms.ndim for a in np.atleast_1d(axis)]
    kept = [1 if a in axes else n for a, n in enumerate(terms.shape)]
    length = math.prod(terms.shape[a] for a in axes)
    rows = np.moveaxis(terms, axes, range(-len(axes), 0)).reshape(math.prod(kept), length)
    return np.ascontiguousarray(rows).sum(-1).reshape(kept)


def sum_to(terms: Array, sizes: Array, shape: tuple[int, ...], dtype: np.dtype) -> bounds.Bound:
    """The bound of a parameter's gradient: its terms, added over the axes it was broadcast on."""
    padded = (1,) * (terms.ndim - len(shape)) + shape
    axes = tuple(a for a, n in enumerate(padded) if n == 1)
    return bounds.of_terms(*(total(a, axes).reshape(shape) for a in (terms, sizes)), dtype)


class Rows:
    """What softmax, log_softmax, logsumexp and the loss are made of."""

    @np.errstate(all="ignore")
    def __init__(
        self, x: Array, axis: Axis = -1, scale: float = 1.0, where: Array | bool = True
    ) -> None:
        self.dtype, self.axis = x.dtype, axis
        signed = np.where(where, np.copysign(1, scale) * widened(x), -np.inf)
        self.maximum = signed.max(axis, keepdims=True)
        self.z = np.where(signed == -np.inf, -np.inf, abs(scale) * (signed - self.maximum))
        top, terms = self.z == 0, np.exp(self.z)
        # exp magnifies the rounding of z, which matters where the judge is only a double.
        terms += np.where(terms > 0, terms * (abs(scale) * _lost(signed, -self.maximum)), 0)
        ties = top.sum(axis, keepdims=True)
        rest = total(np.where(top, 0, terms), axis) + np.maximum(ties - 1, 0)
        self.log_total = np.log1p(rest)
        self.softmax = terms / (1 + rest)
        self.log_softmax = self.z - self.log_total


def softmax_backward(g: Array, y: Array, axis: Axis = -1, scale: float = 1.0) -> bounds.Bound:
    dtype, y = y.dtype, widened(y)
    g = np.where(y == 0, 0, widened(g))
    size = y * (abs(g) + total(abs(g * y), axis))
    return bounds.of_terms(scale * y * (g - total(g * y, axis)), scale * size, dtype)


def log_softmax_backward(g: Array, y: Array, axis: Axis = -1, scale: float = 1.0) -> bounds.Bound:
    dtype, y = y.dtype, widened(y)
    g = np.where(y == -np.inf, 0, widened(g))
    size = abs(g) + np.exp(y) * total(abs(g), axis)
    return bounds.of_terms(scale * (g - np.exp(y) * total(g, axis)), scale * size, dtype)


def sparsemax(x: Array, axis: Axis = -1) -> bounds.Bound:
    """By Michelot's method: drop the entries that fall below tau, until none does."""
    maximum = widened(x).max(axis, keepdims=True)
    z = widened(x) - maximum
    support = z > -1
    while True:
        tau = (total(np.where(support, z, 0), axis) - 1) / support.sum(axis, keepdims=True)
        if not (support & (z <= tau)).any():
            break
        support &= z > tau
    # The terms are the entries of the support, and the 1 that the results sum to.
    size = np.broadcast_to(1 + abs(maximum), x.shape)
    return bounds.of_terms(np.maximum(z - tau, 0), size, x.dtype)


def sparsemax_backward(g: Array, y: Array, axis: Axis = -1) -> bounds.Bound:
    support = y > 0
    g, count = np.where(support, widened(g), 0), support.sum(axis, keepdims=True)
    size = support * (abs(g) + total(abs(g), axis) / count)
    return bounds.of_terms(support * (g - total(g, axis) / count), size, y.dtype)


BACKWARD = {
    "softmax": softmax_backward,
    "log_softmax": log_softmax_backward,
    "sparsemax": sparsemax_backward,
}


def forward(function: str, x: Array, axis: Axis = -1, **options: Any) -> bounds.Bound:
    if function == "sparsemax":
        return sparsemax(x, axis)
    return getattr(bounds, function)(Rows(x, axis, **options))


class Norm:
    """What a row's normalisation is made of. Its inputs are finite."""

    @np.errstate(all="ignore")
    def __init__(self, name: str, x: Array, axis: Any = -1, eps: float | None = None) -> None:
        eps = float(
            x.dtype.type({"rms_norm": 1e-6, "layer_norm": 1e-5}[name] if eps is None else eps)
        )
        self.centred, self.axis, wide = name == "layer_norm", axis, widened(x)
        for _ in range(3 * self.centred):  # each round takes off what the last one's rounding left
            wide = wide - self.mean(wide)
        root = np.sqrt(self.mean(wide * wide) + eps)
        self.factor = np.where(root == 0, 0, 1 / root)
        self.values = wide * self.factor

    def mean(self, terms: Array) -> Array:
        sums = total(terms, self.axis)
        return sums / (terms.size // sums.size)


def norm(name: str, x: Array, weight: Any = 1.0, bias: Any = 0.0, **options: Any) -> bounds.Bound:
    values, weight, bias = Norm(name, x, **options).values, widened(weight), widened(bias)
    size = np.maximum(abs(values), 1) * abs(weight) + abs(bias)
    return bounds.Bound(values * weight + bias, x.dtype, 8, size)


def norm_backward(
    name: str, g: Array, x: Array, weight: Array, bias: Array | None = None, **options: Any
) -> dict[str, bounds.Bound]:
    """The gradients for x and the parameters. A normalised value's size is at least 1."""
    rows, g = Norm(name, x, **options), widened(g)
    n, h = rows.values, g * widened(weight)
    size = np.maximum(abs(n), 1)
    dx = h - rows.centred * rows.mean(h) - n * rows.mean(h * n)
    terms = abs(h) + rows.centred * rows.mean(abs(h)) + size * rows.mean(abs(h) * size)
    found = {
        "x": bounds.of_terms(dx * rows.factor, terms * rows.factor, x.dtype),
        "weight": sum_to(g * n, abs(g) * size, weight.shape, x.dtype),
    }
    if bias is not None:
        found["bias"] = sum_to(g, abs(g), bias.shape, x.dtype)
    return found
