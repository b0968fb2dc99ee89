"""pandas Series and DataFrames. `pd.NA` is a masked entry, and NaN in a NumPy column a number."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd  # type: ignore[import-untyped]

from .._functions.vocabulary import Extent
from ._call import KEPT, Call, Operands, Span
from ._labels import Labels
from ._pandas_values import dtypes_of, is_usual, values_of
from ._protocols import kind_of


def _lined_up(call: Call, given: Operands, labels: Labels) -> Operands:
    tables = dict(given)
    for name, table in given.items():
        for own_axis, axis in enumerate(call.axes_of(name)):
            order = labels.order(name, axis, table.axes[own_axis])
            if order is not None:
                table = tables[name] = table.take(order, axis=own_axis)
    return tables


def _in_the_manner_of(like: Any, table: Any) -> Any:
    """With the subclass, metadata and flags of `like` and a copy of its attrs, as from a ufunc."""
    if type(like) not in (pd.Series, pd.DataFrame):
        if table.ndim == like.ndim:
            table = like._constructor(table)
        else:
            table = (like._constructor_sliced if like.ndim == 2 else like._constructor_expanddim)(
                table
            )
    return table.__finalize__(like)


def wrapped(data: Any, indexes: list[Any], tables: list[Any]) -> Any:
    """A Series or DataFrame like the first of `tables`, or just `data` if an axis is unlabelled."""
    if data is np.ma.masked:
        return pd.NA
    if not indexes or any(index is None for index in indexes):
        return data
    like, values = tables[0], np.ma.getdata(data)
    indexes = [index.view() for index in indexes]  # an Index's name can be set in place
    if len(indexes) == 1:
        result = pd.Series(values, *indexes, name=like.name if like.ndim == 1 else None, copy=False)
    else:
        result = pd.DataFrame(values, *indexes, copy=False)
    if np.ma.isMA(data):
        bits = 64 if data.itemsize == 8 else 32
        arrow = any(isinstance(d, pd.ArrowDtype) for table in tables for d in dtypes_of(table))
        # From pandas 3, this also turns a NaN result into pd.NA.
        result = result.astype(f"float{bits}[pyarrow]" if arrow else f"Float{bits}")
        result = result.mask(np.ma.getmaskarray(data))
    return _in_the_manner_of(like, result)


def run_on_values(call: Call, tables: Operands) -> list[Any]:
    arrays = {name: values_of(table, name) for name, table in tables.items()}
    outs = call.outs
    if any(map(np.ma.isMA, arrays.values())):
        outs = tuple(out if out is None or np.ma.isMA(out) else np.ma.asarray(out) for out in outs)
    values = call.on(arrays, outs).run()
    for out, data in zip(call.outs, values, strict=True):
        if out is not None and np.ma.isMA(data) and data is not out:  # NaN stands for pd.NA
            np.copyto(out, np.array(np.nan, out.dtype), where=np.ma.getmaskarray(data))
    return values


def _is_entrywise(call: Call) -> bool:
    """Whether each result is new, and each of its entries depends on no other."""
    return call.is_entrywise and not (call.has_gradients or call.out_name)


def _alike_columns(call: Call, tables: Operands) -> list[list[int]]:
    """The positions of the columns, grouped by their dtypes in every frame."""
    mixed = [a for a in tables.values() if len(dtypes_of(a)) > 1 and a.shape == call.shape]
    if not (mixed and _is_entrywise(call)):
        return []
    groups = defaultdict(list)
    for position, dtypes in enumerate(zip(*(frame.dtypes for frame in mixed), strict=True)):
        groups[dtypes].append(position)
    return list(groups.values())


def _columns(operand: Any, positions: list[int]) -> Any:
    if np.shape(operand)[-1:] in ((), (1,)):
        return operand
    return operand.take(positions, axis=operand.ndim - 1)


def _run_simply(call: Call, tables: Operands) -> list[Any] | None:
    """The common elementwise call, which the general way makes twice as slow as a ufunc."""
    x = tables.get(call.x_name)
    if x is None or call.signature.together or not _is_entrywise(call):
        return None
    arguments = dict(call.arguments)
    for name, a in call.operands.items():
        if name in tables and a.ndim == x.ndim and is_usual(a):
            if a is not x and not all(i.equals(j) for i, j in zip(a.axes, x.axes, strict=True)):
                return None
            arguments[name] = a.to_numpy()
        elif kind_of(a):
            return None
    values = call.function._compute(call.form, arguments, call.outs)
    return [data if data is None else wrapped(data, x.axes, [x]) for data in values]


def run(call: Call) -> list[Any]:
    given = call.of_kind("pandas")
    if (results := _run_simply(call, given)) is not None:
        return results
    if call.of_kind("dask"):
        raise TypeError("a pandas object cannot hold a lazy result; compute the dask operand first")
    labels = Labels(call)
    tables = _lined_up(call, given, labels)
    if groups := _alike_columns(call, tables):  # each column gives what it would as a Series
        call = call.on(tables)
        call.check_shapes()
        parts = [
            call.on({name: _columns(a, group) for name, a in call.operands.items()}).run()
            for group in groups
        ]
        order, columns = np.argsort(np.concatenate(groups)), labels.at(Extent.WHOLE, 1)

        def joined(pieces: tuple[Any, ...]) -> Any:
            frame = pd.concat(pieces, axis=1).take(order, axis=1)
            frame.columns = columns.view()
            return _in_the_manner_of(next(iter(tables.values())), frame)

        return [None if each[0] is None else joined(each) for each in zip(*parts, strict=True)]

    def result_of(data: Any, extent: Span) -> Any:
        indexes = [
            pd.RangeIndex(1) if extent == KEPT and axis in call.axes else labels.at(extent, axis)
            for axis in call.axes_at(extent)
        ]
        return wrapped(data, indexes, list(tables.values()))

    def gradient_of(data: Any, name: str) -> Any:
        if name not in tables:
            return data
        own = given[name]
        for axis, (lined_up, index) in enumerate(zip(tables[name].axes, own.axes, strict=True)):
            if not index.equals(lined_up):
                data = data.take(lined_up.get_indexer(index), axis)
        return wrapped(data, own.axes, [own, *([] if call.is_summed(name) else tables.values())])

    return call.wrap(run_on_values(call, tables), result_of, gradient_of, tables)
