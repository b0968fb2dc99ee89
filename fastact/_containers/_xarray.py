"""xarray DataArrays, whose axes line up by name."""

# mypy: allow-untyped-calls
from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import xarray as xr

from .._functions.vocabulary import Extent, Role
from ._call import TOTAL, Call, Operands, Span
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


def _merged_coords(call: Call, arrays: Operands, dims: dict[int, Hashable]) -> xr.Dataset:
    """As in xarray's arithmetic, those of every operand, but for any on which two disagree."""
    along, options = {dims.get(axis) for axis in call.axes}, xr.get_options()
    compat = {"compat": options["arithmetic_compat"]} if "arithmetic_compat" in options else {}
    each = []
    for name, array in arrays.items():
        # An operand that was picked from a dimension has a scalar coordinate of that name.
        picked = [dim for dim in dims.values() if dim in array.coords and dim not in array.dims]
        coords = (array.drop_vars(picked) if picked else array).coords.to_dataset()
        is_whole = call.extent_of(name) is Extent.WHOLE
        each.append(coords if is_whole else coords.drop_dims(along, errors="ignore"))
    merged: xr.Dataset = each[0]
    disputed: set[Hashable] = set()
    for other in each[1:]:
        offered = {*merged.coords, *other.coords}
        merged = merged.coords.merge(other.coords, **compat)
        disputed |= offered - set(merged.coords)
    return (
        merged.drop_vars(disputed - set(merged.xindexes), errors="ignore") if disputed else merged
    )


def _described(result: xr.DataArray, sources: list[Any]) -> xr.DataArray:
    """With the name and the attributes that its sources agree on, if xarray is to keep those."""
    names = {source.name for source in sources if hasattr(source, "name")}
    result.name = names.pop() if len(names) == 1 else None  # else it would be a dask array's key
    if xr.get_options()["keep_attrs"] is False:
        if len(sources) == 1:  # a ufunc drops these too, and arithmetic does not
            for coordinate in result.coords.variables.values():
                coordinate.attrs = {}
    elif any(source.attrs for source in sources[1:]):
        holders = [xr.Dataset(attrs=source.attrs) for source in sources]
        result.attrs = xr.merge(holders, combine_attrs="drop_conflicts").attrs
    else:
        result.attrs = sources[0].attrs
    return result


def _labelled(
    call: Call, extent: Span, data: Any, coords: xr.Dataset, dims: dict[int, Hashable]
) -> xr.DataArray:
    along = [
        dims[axis]
        for axis in (dims if extent == TOTAL else call.axes)
        if dims.get(axis) in coords.dims
    ]
    if extent is Extent.HALF:
        coords = coords.isel({dim: slice(coords.sizes[dim] // 2) for dim in along})
    elif extent is not Extent.WHOLE:
        coords = coords.drop_dims(along)
    return xr.DataArray(data, coords.coords, [dims[axis] for axis in call.axes_at(extent)])


def run(call: Call) -> list[Any]:
    originals, labels = call.of_kind("xarray"), Labels(call)
    variables = {k: xr.DataArray(a) for k, a in originals.items() if isinstance(a, xr.Variable)}
    given = originals | variables
    call = call.on(variables) if variables else call
    dims = _dimensions(call, given)
    arrays = {name: _lined_up(call, name, dims, labels) for name in given}
    values = call.on({name: _data(call, name, a, dims) for name, a in arrays.items()}).run()
    coords = _merged_coords(call, arrays, dims)

    def result_of(data: Any, extent: Span) -> Any:
        if not dims.keys() >= set(call.axes_at(extent)):
            return data
        leader = max(arrays, key=lambda name: arrays[name].ndim)
        data_names = [name for name in call.named(Role.DATA) if name in arrays]
        sources = [originals[name] for name in (data_names if leader in data_names else [leader])]
        return _described(_labelled(call, extent, data, coords, dims), sources)

    def gradient_of(data: Any, name: str) -> Any:
        if name not in arrays:
            return data
        own = arrays[name]
        if call.on(arrays).is_summed(name):
            gradient = xr.DataArray(data.reshape(own.shape), own.coords, own.dims)
        else:
            gradient = _labelled(call, Extent.WHOLE, data, coords, dims)
        gradient = gradient.transpose(*given[name].dims).reindex_like(given[name], copy=False)
        return _described(gradient, [originals[name]])

    wrapped = call.wrap(values, result_of, gradient_of, arrays)
    bare = len(variables) == len(given)
    return [a.variable if bare and isinstance(a, xr.DataArray) else a for a in wrapped]
