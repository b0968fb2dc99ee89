"""Which entries make up a row: axes and masks."""

from __future__ import annotations

import math
import operator

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, Shape, broadcast, plain

Axis = int | tuple[int, ...] | None

_ADDITIVE = "for an additive mask, pass where=(mask == 0)"


class Rows:
    """Rearranges arrays of one shape so that the chosen axes become a single, last one."""

    def __init__(self, shape: Shape, axis: Axis) -> None:
        ndim = len(shape)
        if axis is None or (not ndim and axis in (0, -1)):  # a scalar is a row of one
            axis = tuple(range(ndim))
        given = [operator.index(a) for a in (axis if isinstance(axis, tuple) else (axis,))]
        for a in given:
            if not -ndim <= a < ndim:
                raise np.exceptions.AxisError(a, ndim)
        self.axes = sorted(a % ndim for a in given)
        if len(set(self.axes)) < len(self.axes):
            raise ValueError(f"axis {axis} names an axis twice")
        others = [a for a in range(ndim) if a not in self.axes]
        self.shape = shape
        self.outer = tuple(shape[a] for a in others)
        self.length = math.prod(shape[a] for a in self.axes)
        self._order = others + self.axes

    def gather(self, array: Array) -> Array:
        return array.transpose(self._order).reshape(*self.outer, self.length)

    def scatter(self, rows: Array) -> Array:
        moved = rows.reshape([self.shape[a] for a in self._order])
        return moved.transpose([self._order.index(a) for a in range(moved.ndim)])

    def kept(self, where: ArrayLike | None, causal: bool = False) -> Array:
        """The entries that neither mask removes, gathered."""
        mask = plain(True if where is None else where, "where")
        if mask.dtype.kind not in "biu":
            raise TypeError(f"where must be boolean or integer, not {mask.dtype}; {_ADDITIVE}")
        if np.any(mask < 0):
            raise ValueError(f"where has a negative entry; {_ADDITIVE}")
        keep = broadcast(mask != 0, self.shape, "where")
        if causal:
            if len(self.shape) < 2 or self.axes != [len(self.shape) - 1]:
                raise ValueError("causal needs two axes or more, and works along the last")
            queries, keys = self.shape[-2:]
            keep = keep & np.tri(queries, keys, keys - queries, dtype=bool)
        return self.gather(keep)
