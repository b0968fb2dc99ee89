"""Functions of whole rows: softmax and its family."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._core import any_container, checked_scale, row_axes, row_axis
from ._public import Axes, Axis, PublicObject

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


def _mask(where: ArrayLike, x: NDArray[Any]) -> NDArray[Any]:
    mask = _core.as_array(where, "where")
    if mask.dtype.kind not in "biu":
        raise TypeError(
            f"where must be a boolean or integer mask, but has dtype {mask.dtype}; "
            "for an additive mask, pass where=(mask == 0)"
        )
    _core.check_broadcasts(mask, x, "where")
    if mask.dtype.kind == "i" and _core.compact(mask).min(initial=0) < 0:
        raise ValueError(
            "where has a negative entry, but it keeps the entries that are not 0; "
            "for an additive mask, pass where=(mask == 0)"
        )
    return mask if mask.itemsize == 1 else _core.converted(mask, np.bool_)


def _causal_limits(x: NDArray[Any], axes: tuple[int, ...]) -> NDArray[np.int64]:
    """How many keys each query sees."""
    if x.ndim < 2 or axes != (x.ndim - 1,):
        raise ValueError("causal needs at least two axes, queries by keys, and the last as axis")
    queries, keys = x.shape[-2:]
    return np.arange(keys - queries + 1, keys + 1, dtype=np.int64)[:, None]


def _for_each_row(x: NDArray[Any], axes: tuple[int, ...], initial: float) -> NDArray[Any]:
    """An array of the type computed in, with length 1 along the axes."""
    shape = [1 if axis in axes else length for axis, length in enumerate(x.shape)]
    return np.full(shape, initial, np.float64 if x.itemsize == 8 else np.float32)


def _in_dtype_of(x: NDArray[Any], results: NDArray[Any]) -> Any:
    if x.itemsize == 2:
        results = _core.converted(results, x.dtype.newbyteorder("="))
    return _core.deliver(None, results)


def _backward(
    name: str, g: ArrayLike, y: ArrayLike, axis: Axes, scale: float, out: NDArray[Any] | None
) -> Any:
    y, g = _core.promoted(_core.as_floating(y, "y"), g, "g")
    _core.check_broadcasts(g, y, "g")
    axes, scale = row_axes(axis, y.ndim), checked_scale(scale, y, "scale")
    result = _core.destination(out, y, "out")
    _core.run_rows(f"{name}.backward", y, axes, out=result, g=g, gradient_scale=scale)
    return _core.deliver(out, result)


def _project(
    function: Callable[..., Any], x: ArrayLike, axis: Axis, out: NDArray[Any] | None
) -> Any:
    if any_container(x, out):
        from ._containers import rows

        return rows(function, {"x": x}, axis, out)
    x = _core.as_floating(x, "x")
    axes = row_axis(axis, x.ndim)
    result = _core.destination(out, x, "out")
    _core.run_rows(function.__name__, x, axes, out=result)
    return _core.deliver(out, result)


class Softmax(PublicObject):
    """`softmax` or `log_softmax`."""

    def __call__(
        self,
        x: ArrayLike,
        axis: Axes = -1,
        *,
        scale: float = 1.0,
        where: ArrayLike | None = None,
        causal: bool = False,
        out: NDArray[Any] | None = None,
    ) -> Any:
        if any_container(x, where, out):
            from ._containers import rows

            return rows(self, {"x": x, "where": where}, axis, out, scale=scale, causal=causal)
        x = _core.as_floating(x, "x")
        axes, scale = row_axes(axis, x.ndim), checked_scale(scale, x, "scale")
        mask = None if where is None else _mask(where, x)
        limits = _causal_limits(x, axes) if causal else None
        result = _core.destination(out, x, "out")
        _core.run_rows(self.name, x, axes, out=result, mask=mask, limits=limits, scale=scale)
        return _core.deliver(out, result)

    def backward(
        self,
        g: ArrayLike,
        *,
        y: ArrayLike,
        axis: Axes = -1,
        scale: float = 1.0,
        out: NDArray[Any] | None = None,
    ) -> Any:
        """The gradient for x, from the output `y`. Masked entries neither get nor give one."""
        if any_container(y, g, out):
            from ._containers import rows

            absent = -np.inf if self is log_softmax else 0.0
            return rows(self.backward, {"y": y, "g": g}, axis, out, absent, scale=scale)
        return _backward(self.name, g, y, axis, scale, out)


_SOFTMAX_DOC = """{name}(x, axis=-1, *, scale=1.0, where=None, causal=False, out=None)

{formula}, with z = scale * x.

Parameters
----------
x : array_like
axis : int, tuple of ints, or None for all
    The axes of a pandas or xarray object may be given by name.
scale : float
    1 / temperature; -1 gives softmin.
where : boolean or integer array that broadcasts to x, optional
    Entries where it is 0 are ignored, and give {hidden}. So does a row with none left.
causal : bool
    Row i of the last two axes, Q by K, sees columns 0 to i + K - Q.
out : ndarray, optional
    Receives the result. It may be x.

Examples
--------
>>> import numpy as np, fastact as fa
>>> y = fa.{name}(np.ones((4, 4)), scale=0.125, causal=True)
>>> dx = fa.{name}.backward(np.eye(4), y=y, scale=0.125)
"""

softmax = Softmax(
    "softmax", _SOFTMAX_DOC.format(name="softmax", formula="exp(z) / sum(exp(z))", hidden="0")
)
log_softmax = Softmax(
    "log_softmax",
    _SOFTMAX_DOC.format(name="log_softmax", formula="z - log(sum(exp(z)))", hidden="-inf"),
)


class Sparsemax(PublicObject):
    """The projection onto the probability simplex, and its gradient."""

    def __call__(self, x: ArrayLike, axis: Axis = -1, *, out: NDArray[Any] | None = None) -> Any:
        return _project(self, x, axis, out)

    def backward(
        self,
        g: ArrayLike,
        *,
        y: ArrayLike,
        axis: Axis = -1,
        out: NDArray[Any] | None = None,
    ) -> Any:
        """The gradient for x, from the output `y`: g less its mean, both where y is not 0."""
        if any_container(y, g, out):
            from ._containers import rows

            return rows(self.backward, {"y": y, "g": g}, axis, out, absent=0.0)
        y = _core.as_floating(y, "y")
        row_axis(axis, y.ndim)
        return _backward(self.name, g, y, axis, 1.0, out)


sparsemax = Sparsemax(
    "sparsemax",
    """sparsemax(x, axis=-1, *, out=None)

    The probabilities nearest to x: max(x - t, 0), with the t that makes each row add up to 1.
    Unlike softmax, it gives exact zeros.

    Examples
    --------
    >>> import numpy as np, fastact as fa
    >>> y = fa.sparsemax([1.0, 1.5, -2.0])
    >>> dx = fa.sparsemax.backward([1.0, 0.0, 0.0], y=y)
    """,
)


def hardmax(x: ArrayLike, axis: Axis = -1, *, out: NDArray[Any] | None = None) -> Any:
    """1 at the first maximum along the axis, and 0 elsewhere."""
    return _project(hardmax, x, axis, out)


def logsumexp(
    x: ArrayLike, axis: Axes = -1, *, where: ArrayLike | None = None, keepdims: bool = False
) -> Any:
    """log(sum(exp(x))) along the axis, over the entries that `where` keeps; -inf if none."""
    if any_container(x, where):
        from ._containers import reduction

        return reduction(logsumexp, x, where, axis, keepdims)
    x = _core.as_floating(x, "x")
    axes = row_axes(axis, x.ndim)
    results = _for_each_row(x, axes, -np.inf)
    mask = None if where is None else _mask(where, x)
    _core.run_rows("logsumexp", x, axes, mask=mask, results=results)
    return _in_dtype_of(x, results if keepdims else results.squeeze(axes))


def _labels(
    given: ArrayLike, logits: NDArray[Any], axes: tuple[int, ...], ignore_index: int | None
) -> NDArray[np.int64]:
    """The labels with length 1 along the axis, and -1 for those ignored."""
    labels = _core.as_array(given, "labels")
    if labels.dtype.kind not in "iu" and labels.size:
        raise TypeError(f"labels must be integers, but have dtype {labels.dtype}")
    rows = tuple(length for axis, length in enumerate(logits.shape) if axis not in axes)
    if labels.shape != rows:
        raise ValueError(f"labels have shape {labels.shape}, but the rows of logits have {rows}")
    if not isinstance(ignore_index, int | np.integer | None):
        raise TypeError(f"ignore_index must be an integer or None, not {ignore_index!r}")

    classes = logits.shape[axes[0]] if axes else 1
    counted = np.True_ if ignore_index is None else labels != ignore_index
    outside = ((labels < 0) | (labels >= classes)) & counted
    if outside.any():
        raise ValueError(f"label {labels[outside][0]} is out of range for {classes} classes")
    return np.expand_dims(np.where(counted, labels.astype(np.int64), -1), axes)


def softmax_cross_entropy(
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    axis: Axis = -1,
    ignore_index: int | None = None,
    grad_out: NDArray[Any] | None = None,
    grad_scale: float = 1.0,
) -> Any:
    """The loss -log_softmax(logits)[label] of each row, and its gradient in the same pass.

    Parameters
    ----------
    logits : array_like
    labels : integer array
        A class for each row: the shape of `logits` without `axis`.
    ignore_index : int, optional
        Rows with this label have no loss and no gradient.
    grad_out : ndarray, optional
        Receives grad_scale * (softmax - one-hot). It may be `logits`.
    grad_scale : float
        1 / rows, for the gradient of the mean loss.
    """
    if any_container(logits, labels, grad_out):
        from ._containers import loss

        options = {"ignore_index": ignore_index, "grad_scale": grad_scale}
        return loss(softmax_cross_entropy, logits, labels, axis, grad_out, options)
    x = _core.as_floating(logits, "logits")
    axes, scale = row_axis(axis, x.ndim), checked_scale(grad_scale, x, "grad_scale")
    classes = _labels(labels, x, axes, ignore_index)
    gradient = None if grad_out is None else _core.destination(grad_out, x, "grad_out")
    losses = _for_each_row(x, axes, 0.0)
    _core.run_rows(
        "softmax_cross_entropy",
        x,
        axes,
        out=gradient,
        labels=classes,
        results=losses,
        gradient_scale=scale,
    )
    if gradient is not None:
        _core.deliver(grad_out, gradient)
    return _in_dtype_of(x, losses.squeeze(axes))
