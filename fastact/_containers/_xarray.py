"""xarray DataArrays, whose axes line up by name."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import xarray as xr

from .._functions.vocabulary import Extent
from ._call import Call, Operands, Span
from ._labels import Labels


def _dimensions(call: Call, arrays: Operands) -> dict[int, Hashable]:
    """The names of x's axes. If x has none, they are those of the operand that has most."""
    name = call.x_name if call.x_name in arrays else max(arrays, key=lambda key: arrays[key].ndim)
    return dict(zip(call.axes_of(name), arrays[name].dims, strict=True))


def _lined_up(call: Call, name: str, dims: dict[int, Hashable], labels: Labels) -> xr.DataArray:
    array: xr.DataArray = call.operands[name]
    extent = call.extent_of(name)
    axes = {dims[axis]: axis for axis in call.axes_at(extent) if axis in dims}
    for dim, length in array.sizes.items():
        if dim not in axes:
            raise ValueError(f"{name} has the dimension {dim!r}, but may have only {tuple(axes)}")
        if dim in array.indexes:
            order = labels.order(name, axes[dim], array.indexes[dim])
            array = array if order is None else array.isel({dim: order})
        if length != (wanted := call.length_at(extent, axes[dim])):
            raise ValueError(f"{name} has length {length} along {dim!r}, where {wanted} is needed")
    return array.transpose(*(dim for dim in axes if dim in array.dims))


def _data(call: Call, name: str, array: xr.DataArray, dims: dict[int, Hashable]) -> Any:
    """With an axis of length 1 for each dimension that the array lacks."""
    axes = call.axes_at(call.extent_of(name))
    if array.ndim == len(axes):
        return array.data
    return array.data[tuple(slice(None) if dims.get(a) in array.dims else None for a in axes)]


def _wrapped(
    call: Call, extent: Span, data: Any, arrays: Operands, dims: dict[int, Hashable]
) -> Any:
    axes = call.axes_at(extent)
    if not dims.keys() >= set(axes):
        return data
    shared = {dim for axis, dim in dims.items() if axis not in call.axes}
    whole = [name for name in arrays if call.extent_of(name) is Extent.WHOLE]
    leader = max(arrays, key=lambda name: arrays[name].ndim)
    like, coords = arrays[leader], arrays[leader].coords.to_dataset()
    if leader not in whole:
        coords = coords.drop_dims(set(coords.dims) - shared)
    for name, array in arrays.items():
        spanned = set(array.dims) if name in whole else shared & set(array.dims)
        for dim in array.indexes.keys() & spanned - coords.indexes.keys():
            coords = coords.assign_coords(array[dim].reset_coords(drop=True).coords)
    along = [dims[axis] for axis in call.axes if dims.get(axis) in coords.dims]
    if extent is Extent.HALF:
        coords = coords.isel({dim: slice(coords.sizes[dim] // 2) for dim in along})
    elif extent is not Extent.WHOLE:
        coords = coords.drop_dims(along)
    result = xr.DataArray(data, coords.coords, [dims[axis] for axis in axes], attrs=like.attrs)
    result.name = like.name  # left to itself, xarray would take a dask array's key
    return result


def run(call: Call) -> list[Any]:
    given, labels = call.of_kind("xarray"), Labels(call)
    if variables := {k: xr.DataArray(a) for k, a in given.items() if isinstance(a, xr.Variable)}:
        bare = len(variables) == len(given)
        wrapped = call.on(variables).run()
        return [a.variable if bare and isinstance(a, xr.DataArray) else a for a in wrapped]
    dims = _dimensions(call, given)
    arrays = {name: _lined_up(call, name, dims, labels) for name in given}
    values = call.on({name: _data(call, name, a, dims) for name, a in arrays.items()}).run()

    def gradient_of(data: Any, name: str) -> Any:
        if name not in arrays:
            return data
        gradient = arrays[name].copy(deep=False, data=data.reshape(arrays[name].shape))
        return gradient.transpose(*given[name].dims).reindex_like(given[name])

    return call.wrap(values, lambda data, at: _wrapped(call, at, data, arrays, dims), gradient_of)
