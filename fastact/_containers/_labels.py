"""Lining up operands by their labels, which pandas and xarray both keep in a pandas Index."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._functions.vocabulary import Extent
from ._call import Call, Span


class Labels:
    """The labels along each of x's axes. The first operand to have some sets their order."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._indexes: dict[int, Any] = {}
        self._sources: dict[int, str] = {}

    def at(self, extent: Span, axis: int) -> Any:
        """The Index for an array of this extent, or None if the axis has no labels."""
        index = self._indexes.get(axis)
        if index is None or extent in (Extent.WHOLE, Extent.ENTRY) or axis not in self._call.axes:
            return index
        return index[: len(index) // 2] if extent is Extent.HALF else None

    def order(self, name: str, axis: int, index: Any) -> Any:
        """The positions that line up an operand's labels, or None if they do already."""
        extent = self._call.extent_of(name)
        wanted = self.at(extent, axis)
        if wanted is None:
            if len(index) == self._call.shape[axis]:
                self._indexes[axis], self._sources[axis] = index, name
            return None
        if index.equals(wanted):
            return None
        fault = f"the labels of {name} do not line up with {self._sources[axis]}'s on axis {axis}"
        if not (index.is_unique and wanted.is_unique):
            raise ValueError(f"{fault}: they differ, and some are repeated")
        positions = index.get_indexer(wanted)
        if (positions < 0).any():
            raise ValueError(f"{fault}: {name} lacks {wanted[positions < 0].tolist()[0]!r}")
        if len(index) > len(wanted):
            extra = index.delete(positions).tolist()[0]
            raise ValueError(f"{fault}: only {name} has {extra!r}")
        return np.asarray(positions)
