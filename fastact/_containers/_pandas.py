"""pandas Series and DataFrames. `pd.NA` is a masked entry; NaN is a number, as everywhere else."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd  # type: ignore[import-untyped]

from .. import _core
from ._call import Call, Extent, Operands
from ._labels import Labels
from ._protocols import unwrapped


def _lined_up(call: Call, labels: Labels) -> Operands:
    tables = call.of_kind("pandas")
    for name, table in tables.items():
        for own_axis, axis in enumerate(call.axes_of(name)):
            order = labels.order(name, axis, table.axes[own_axis])
            if order is not None:
                table = tables[name] = table.take(order, axis=own_axis)
    return tables


def _dtypes(table: Any) -> list[Any]:
    return list(table.dtypes) if table.ndim == 2 else [table.dtype]


def _is_nullable(dtype: Any) -> bool:
    return not isinstance(dtype, np.dtype)


def _common_dtype(table: Any, name: str) -> np.dtype[Any]:
    """Integers stay integers, as they may be labels or a mask."""
    stored, floating = [], []
    for dtype in dict.fromkeys(_dtypes(table)):
        column = table.columns[_dtypes(table).index(dtype)] if table.ndim == 2 else None
        what = name if table.ndim == 1 else f"column {column!r} of {name}"
        plain = getattr(dtype, "numpy_dtype", dtype)
        if not isinstance(plain, np.dtype):
            raise TypeError(f"{what} has dtype {dtype}; fastact takes dense numbers and booleans")
        if not type(dtype).__module__.startswith(("numpy", "pandas")):  # it may have a unit
            try:
                unwrapped(pd.array([], dtype))
            except TypeError as error:
                raise TypeError(f"{what} has dtype {dtype}: {error}") from error
        stored.append(plain)
        floating.append(_core.as_floating(np.empty(0, plain), what).dtype)
    if not stored:
        return np.dtype(np.float64)
    return np.result_type(*(stored if all(d.kind in "biu" for d in stored) else floating))


def values_of(table: Any, name: str) -> Any:
    if isinstance(table, pd.api.extensions.ExtensionArray):
        table = pd.Series(table, copy=False)
    dtype = _common_dtype(table, name)
    if not any(map(_is_nullable, _dtypes(table))):
        return table.to_numpy(dtype)
    if table.ndim == 1:
        return np.ma.MaskedArray(table.to_numpy(dtype, na_value=dtype.type(0)), table.isna().array)
    return np.ma.stack([values_of(column, name).astype(dtype) for _, column in table.items()]).T


def wrapped(data: Any, indexes: list[Any], tables: list[Any]) -> Any:
    """A Series or DataFrame like the first of `tables`, or just `data` if an axis is unlabelled."""
    if data is np.ma.masked:
        return pd.NA
    if not indexes or any(index is None for index in indexes):
        return data
    like, values = tables[0], np.ma.getdata(data)
    if len(indexes) == 1:
        result = pd.Series(values, *indexes, copy=False)
        result.name = like.name if like.ndim == 1 else None
    else:
        result = pd.DataFrame(values, *indexes, copy=False)
    if np.ma.isMA(data):
        bits = 64 if data.itemsize == 8 else 32
        arrow = any(isinstance(d, pd.ArrowDtype) for table in tables for d in _dtypes(table))
        result = result.astype(f"float{bits}[pyarrow]" if arrow else f"Float{bits}")
        result = result.mask(np.ma.getmaskarray(data))
    result.attrs = like.attrs
    return result


def run_on_values(call: Call, tables: Operands) -> list[Any]:
    arrays = {name: values_of(table, name) for name, table in tables.items()}
    outs = call.outs
    if any(map(np.ma.isMA, arrays.values())):
        outs = tuple(out if out is None or np.ma.isMA(out) else np.ma.asarray(out) for out in outs)
    values = call.on(arrays, outs=outs).run()
    for out, data in zip(call.outs, values, strict=False):
        if out is not None and data is not out:  # as in to_numpy, NaN stands for pd.NA
            np.copyto(out, np.array(np.nan, out.dtype), where=np.ma.getmaskarray(data))
    return values


def _run_whole(call: Call, labels: Labels, given: Operands) -> list[Any]:
    tables = call.of_kind("pandas")
    values = run_on_values(call, tables)

    results = []
    for extent, out, data in zip(call.results, call.outs, values, strict=False):
        if out is None:
            indexes = [
                pd.RangeIndex(1)
                if extent is Extent.ONE and axis in call.axes
                else labels.at(extent, axis)
                for axis in call.axes_at(extent)
            ]
            results.append(wrapped(data, indexes, list(tables.values())))
        else:
            results.append(out)
    for name, data in zip(call.learnt, values[len(results) :], strict=True):
        if name in tables:
            data = wrapped(data, tables[name].axes, [tables[name]]).reindex_like(given[name])
        results.append(data)
    return results


def _alike_columns(call: Call) -> list[list[int]]:
    """The positions of the columns, grouped by their dtypes in every frame."""
    frames = [a for a in call.of_kind("pandas").values() if a.ndim == 2 and a.shape == call.shape]
    groups = defaultdict(list)
    for position, dtypes in enumerate(zip(*map(_dtypes, frames), strict=True)):
        groups[dtypes].append(position)
    return list(groups.values())


def _columns(operand: Any, positions: list[int]) -> Any:
    if np.shape(operand)[-1:] in ((), (1,)):
        return operand
    return operand.take(positions, axis=operand.ndim - 1)


def run(call: Call) -> list[Any]:
    if call.of_kind("dask"):
        raise TypeError("a pandas object cannot hold a lazy result; compute the dask operand first")
    given, labels = call.operands, Labels(call)
    call = call.on(_lined_up(call, labels))
    independent = not (call.options or call.learnt or call.has_out)
    groups = _alike_columns(call) if independent else []
    if len(groups) < 2:
        return _run_whole(call, labels, given)

    # Each column gives what it would as a Series.
    call.check_shapes()
    parts = [
        call.on({name: _columns(a, group) for name, a in call.operands.items()}).run()
        for group in groups
    ]
    order = np.argsort(np.concatenate(groups))
    results = [pd.concat(each, axis=1).take(order, axis=1) for each in zip(*parts, strict=True)]
    return [result.set_axis(labels.at(Extent.WHOLE, 1), axis=1) for result in results]
