"""Checking the `axis` argument."""

from __future__ import annotations

from operator import index
from typing import SupportsIndex, TypeAlias

from numpy.exceptions import AxisError

Axes: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...] | None


def one_axis(axis: SupportsIndex, ndim: int) -> int:
    try:
        number = index(axis)
    except TypeError:
        raise TypeError(f"axis must be an integer, not {axis!r}") from None
    if not -ndim <= number < ndim:
        raise AxisError(number, ndim)
    return number % ndim


def row_axis(axis: SupportsIndex, ndim: int) -> tuple[int, ...]:
    """As in NumPy's reductions, a scalar passes for a row of one."""
    return (one_axis(axis, ndim or 1),)[:ndim]


def row_axes(axis: Axes, ndim: int) -> tuple[int, ...]:
    if axis is None:
        return tuple(range(ndim))
    if not isinstance(axis, tuple):
        return row_axis(axis, ndim)
    axes = tuple(one_axis(each, ndim) for each in axis)
    if len(set(axes)) < len(axes):
        raise ValueError(f"repeated axis in {axis}")
    return axes
