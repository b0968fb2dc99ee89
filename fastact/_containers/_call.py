"""What a container needs to know of a call: how its operands and results lie along x's axes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from importlib import import_module
from math import isnan
from typing import Any, TypeAlias

import numpy as np

from .._core import container_kind

Operands: TypeAlias = dict[str, Any]
Outs: TypeAlias = tuple[Any, ...]

_OUTERMOST_FIRST = ("override", "extension", "subclass", "xarray", "pandas", "dask", "masked")


def shape_of(operand: Any) -> tuple[int, ...]:
    """`np.shape` goes through `__array_function__`, which a container need not implement."""
    return tuple(operand.shape) if hasattr(operand, "shape") else np.shape(operand)


class Extent(Enum):
    """An array's length along the axes that a call works along, beside x's."""

    WHOLE = "the same"
    HALF = "half"
    ONE = "1"
    NONE = "it lacks those axes"


@dataclass(frozen=True)
class Call:
    # kernel(outs, **operands, **options) lists the results, then the gradients of `learnt`.
    kernel: Callable[..., list[Any]]
    operands: Operands  # x, under whatever name, is the first
    outs: Outs  # an array or None for each result
    options: Mapping[str, Any] = field(default_factory=dict)
    axes: tuple[int, ...] = ()  # along which entries depend on each other
    extents: Mapping[str, Extent] = field(default_factory=dict)  # of operands; WHOLE if not listed
    results: tuple[Extent, ...] = (Extent.WHOLE,)
    learnt: tuple[str, ...] = ()  # the parameters whose gradients are wanted
    blanks: Mapping[str, float] = field(default_factory=dict)  # a valid value for each parameter
    absent: float | None = None  # the value of x that takes no part in a row
    halves: bool = False  # each entry of x depends only on its partner in the other half
    out_name: str = "out"

    def __post_init__(self) -> None:
        for out in self.outs:
            if out is not None and not isinstance(out, np.ndarray):
                raise TypeError(f"{self.out_name} must be a NumPy array, not {type(out).__name__}")

    @property
    def x_name(self) -> str:
        return next(iter(self.operands))

    @property
    def shape(self) -> tuple[int, ...]:
        return shape_of(self.operands[self.x_name])

    @property
    def has_out(self) -> bool:
        return any(out is not None for out in self.outs)

    @property
    def along_axis(self) -> bool:
        return "axis" in self.options

    def of_kind(self, kind: str) -> Operands:
        return {name: a for name, a in self.operands.items() if container_kind(a) == kind}

    def extent_of(self, name: str) -> Extent:
        return self.extents.get(name, Extent.WHOLE)

    def axes_at(self, extent: Extent) -> tuple[int, ...]:
        """The axes of x that an array of this extent has."""
        every = range(len(self.shape))
        return tuple(axis for axis in every if extent is not Extent.NONE or axis not in self.axes)

    def axes_of(self, name: str) -> tuple[int, ...]:
        """The axis of x that each axis of an operand lies along, by NumPy's broadcasting."""
        axes, ndim = self.axes_at(self.extent_of(name)), len(shape_of(self.operands[name]))
        if ndim > len(axes):
            raise self._misfit(name)
        return axes[len(axes) - ndim :]

    def length_at(self, extent: Extent, axis: int) -> int:
        if extent is Extent.WHOLE or axis not in self.axes:
            return self.shape[axis]
        return self.shape[axis] // 2 if extent is Extent.HALF else 1

    def shape_at(self, extent: Extent) -> tuple[int, ...]:
        return tuple(self.length_at(extent, axis) for axis in self.axes_at(extent))

    def check_shapes(self) -> None:
        """As the kernel would, for those who split operands before it sees them."""
        for name, operand in self.operands.items():
            extent, exact = self.extent_of(name), name in ("up", "labels")
            if exact and len(shape_of(operand)) != len(self.axes_at(extent)):
                raise self._misfit(name)
            for axis, length in zip(self.axes_of(name), shape_of(operand), strict=True):
                wanted = self.length_at(extent, axis)
                unknown = isnan(length) or isnan(wanted)  # dask has yet to compute it
                if not (length == wanted or (length == 1 and not exact) or unknown):
                    raise self._misfit(name)

    def _misfit(self, name: str) -> ValueError:
        return ValueError(
            f"{name} has shape {shape_of(self.operands[name])}, which does not fit "
            f"{self.x_name}'s {self.shape}"
        )

    def on(self, operands: Operands, **changes: Any) -> Call:
        """The same call, with some operands replaced."""
        return replace(self, operands=self.operands | operands, **changes)

    def run(self) -> list[Any]:
        kinds = {container_kind(array) for array in (*self.operands.values(), *self.outs)}
        if {"pandas", "xarray"} <= kinds:
            raise TypeError("pandas and xarray operands cannot be lined up; convert one of them")
        for kind in _OUTERMOST_FIRST:
            if kind in kinds:
                results: list[Any] = import_module(f"._{kind}", __package__).run(self)
                return results
        return self.kernel(self.outs, **self.operands, **self.options)
