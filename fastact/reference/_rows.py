"""The softmax family: functions of whole rows."""

from __future__ import annotations

import operator
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._catalog import Domain
from ._arrays import Array, DType, deliver, floating, plain, quiet, upstream, wide
from ._axes import Axis, Rows
from ._math import total
from ._parameters import rounded


def _maximum(x: Array) -> Array:
    return np.asarray(np.max(x, axis=-1, keepdims=True, initial=-np.inf))


def _first_maximum(x: Array) -> Array:
    """True at the first maximum of each row that has one above -inf."""
    at_top = (x == _maximum(x)) & (x > -np.inf)
    return np.asarray(at_top & (np.cumsum(at_top, axis=-1) == 1))


def _below_maximum(x: Array, keep: Any = True, scale: Any = 1.0) -> Array:
    """z = scale * x, less its row's maximum. It is -inf where masked, and 0 at +inf."""
    x = np.where(keep, -x if scale < 0 else x, -np.inf)
    top, scale = _maximum(x), abs(scale)
    # Subtracting first keeps z accurate, unless the difference overflows.
    z = np.where(np.isinf(x - top), scale * x - scale * top, scale * (x - top))
    return np.select(
        [np.isnan(top), x == -np.inf, x == top, top == np.inf], [np.nan, -np.inf, 0.0, -np.inf], z
    )


def _log_total(z: Array) -> Array:
    """log(sum(exp(z))). The maximum's own 1 is left to log1p, or it would swamp the rest."""
    return np.asarray(np.log1p(total(np.where(_first_maximum(z), 0, np.exp(z)))))


def _softmax(z: Array) -> Array:
    return np.where(z == -np.inf, 0, np.exp(z) / total(np.exp(z)))


def _log_softmax(z: Array) -> Array:
    return np.asarray(z - _log_total(z))


def _softmax_backward(g: Array, y: Array) -> Array:
    return np.asarray(y * (g - total(g * y)))


def _log_softmax_backward(g: Array, y: Array) -> Array:
    return np.asarray(g - np.exp(y) * total(g))


def _scale(name: str, value: float, dtype: DType) -> float:
    return float(rounded(name, value, Domain.FINITE, dtype))


class Softmax:
    """exp(scale * x) normalised along an axis, or its logarithm."""

    def __init__(
        self,
        name: str,
        forward: Callable[[Array], Array],
        backward: Callable[[Array, Array], Array],
        masked: float,
    ) -> None:
        self.name = self.__name__ = name
        self._forward, self._backward, self._masked = forward, backward, masked

    def __repr__(self) -> str:
        return f"fastact.reference.{self.name}"

    def __reduce__(self) -> tuple[Any, ...]:
        return resolve_name, (repr(self),)

    @quiet
    def __call__(
        self,
        x: ArrayLike,
        axis: Axis = -1,
        *,
        scale: float = 1.0,
        where: ArrayLike | None = None,
        causal: bool = False,
        out: Array | None = None,
    ) -> Any:
        x = floating(x, "x")
        rows = Rows(x.shape, axis)
        keep = rows.kept(where, causal)
        z = _below_maximum(rows.gather(wide(x)), keep, _scale("scale", scale, x.dtype))
        y = np.where(keep, self._forward(z), self._masked)
        return deliver(rows.scatter(y), x.dtype, out, like=x)

    @quiet
    def backward(
        self,
        g: ArrayLike,
        *,
        y: ArrayLike,
        axis: Axis = -1,
        scale: float = 1.0,
        out: Array | None = None,
    ) -> Any:
        """The gradient of x, from the output y. A masked entry neither gets one nor adds to one."""
        y = floating(y, "y")
        g, dtype = upstream(g, y.shape, y.dtype)
        rows = Rows(y.shape, axis)
        keep = wide(y) != self._masked
        dz = rows.scatter(self._backward(rows.gather(np.where(keep, g, 0)), rows.gather(wide(y))))
        return deliver(np.where(keep, _scale("scale", scale, dtype) * dz, 0), dtype, out, like=y)


softmax = Softmax("softmax", _softmax, _softmax_backward, masked=0.0)
log_softmax = Softmax("log_softmax", _log_softmax, _log_softmax_backward, masked=-np.inf)


@quiet
def logsumexp(
    x: ArrayLike, axis: Axis = -1, *, where: ArrayLike | None = None, keepdims: bool = False
) -> Any:
    """log(sum(exp(x))) along an axis."""
    x = floating(x, "x")
    rows = Rows(x.shape, axis)
    kept = np.where(rows.kept(where), rows.gather(wide(x)), -np.inf)
    result = (_maximum(kept) + _log_total(_below_maximum(kept)))[..., 0]
    return deliver(np.expand_dims(result, rows.axes) if keepdims else result, x.dtype)


@quiet
def softmax_cross_entropy(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    axis: int = -1,
    ignore_index: int | None = None,
    grad_out: Array | None = None,
    grad_scale: float = 1.0,
) -> Any:
    """-log_softmax at each row's label. `grad_out` receives grad_scale * (softmax - one-hot)."""
    logits, labels = floating(logits, "logits"), plain(labels, "labels")
    rows = Rows(logits.shape, operator.index(axis))
    grad_scale = _scale("grad_scale", grad_scale, logits.dtype)
    if labels.dtype.kind not in "iu" and labels.size:
        raise TypeError(f"labels must be integers, not {labels.dtype}")
    if labels.shape != rows.outer:
        raise ValueError(f"labels has shape {labels.shape}, but the rows have shape {rows.outer}")
    labels = labels[..., None]
    counted = np.full(labels.shape, True)
    if ignore_index is not None:
        counted = labels != operator.index(ignore_index)
    if np.any(counted & ((labels < 0) | (labels >= rows.length))):
        raise ValueError(f"labels must be from 0 to {rows.length - 1}")

    z = _below_maximum(rows.gather(wide(logits)))
    one_hot = counted & (labels == np.arange(rows.length))
    loss = np.where(one_hot, -_log_softmax(z), 0).sum(axis=-1)
    if grad_out is not None:
        gradient = np.where(counted, grad_scale * (_softmax(z) - one_hot), 0)
        deliver(rows.scatter(gradient), logits.dtype, grad_out)
    return deliver(loss, logits.dtype)


class Sparsemax:
    """The nearest point of the probability simplex: max(x - tau, 0), summing to 1."""

    def __repr__(self) -> str:
        return "fastact.reference.sparsemax"

    def __reduce__(self) -> tuple[Any, ...]:
        return resolve_name, (repr(self),)

    @quiet
    def __call__(self, x: ArrayLike, axis: int = -1, *, out: Array | None = None) -> Any:
        x = floating(x, "x")
        rows = Rows(x.shape, operator.index(axis))
        z = _below_maximum(rows.gather(wide(x)))
        # Were the k largest entries the support, tau would be (their sum - 1) / k.
        # The true tau is the largest of these candidates.
        descending = -np.sort(-z, axis=-1)
        support = z > _maximum((np.cumsum(descending, axis=-1) - 1) / np.arange(1, rows.length + 1))
        # A running sum drifts, so add the support once more.
        tau = (total(np.where(support, z, 0)) - 1) / support.sum(axis=-1, keepdims=True)
        y = np.where(z == -np.inf, 0, np.maximum(z - tau, 0))
        return deliver(rows.scatter(y), x.dtype, out, like=x)

    @quiet
    def backward(
        self, g: ArrayLike, *, y: ArrayLike, axis: int = -1, out: Array | None = None
    ) -> Any:
        """g less its mean over the support, and 0 outside the support."""
        y = floating(y, "y")
        g, dtype = upstream(g, y.shape, y.dtype)
        rows = Rows(y.shape, operator.index(axis))
        support = np.sign(rows.gather(wide(y)))  # 1, 0 or NaN
        g = np.where(support == 0, 0, rows.gather(g))
        dx = np.where(support == 0, 0, g - total(g) / total(support))
        return deliver(rows.scatter(dx), dtype, out, like=y)


sparsemax = Sparsemax()


@quiet
def hardmax(x: ArrayLike, axis: int = -1, *, out: Array | None = None) -> Any:
    """One-hot at the first maximum along an axis."""
    x = floating(x, "x")
    rows = Rows(x.shape, operator.index(axis))
    entries = rows.gather(wide(x))
    y = np.where(np.isnan(_maximum(entries)), np.nan, _first_maximum(entries))
    return deliver(rows.scatter(y), x.dtype, out, like=x)
