"""The commonest call on a container: an elementwise one, whose other operands are single numbers.

Nothing has to be lined up, so each of the usual types has a short way in and out. That way gives
what the general one does, or else None or an error, and the general one then takes the call.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ._protocols import with_fill_value
from ._reading import tensor_as_array

Function = Callable[[Any], Any]  # the call, of that one operand


def _of_tensor(x: Any, function: Function) -> Any:
    return function(tensor_as_array(x))


def _of_masked_array(x: Any, function: Function) -> Any:
    values = x.data
    if type(values) is not np.ndarray or not values.ndim:
        return None
    result = np.ma.MaskedArray(function(values), np.ma.getmaskarray(x).copy())
    return with_fill_value(result, x) if result.dtype == x.dtype else result


class _AsUfunc:
    """What pandas needs of a ufunc."""

    __name__, nin, nout = "fastact", 1, 1

    def __init__(self, function: Function) -> None:
        self._function = function

    def __call__(self, values: Any) -> Any:
        return self._function(values)


def _by_its_ufunc_method(x: Any, function: Function) -> Any:
    return x.__array_ufunc__(_AsUfunc(function), "__call__", x)


def _of_series(x: Any, function: Function) -> Any:
    """An Index's name can be set in place, so the result has a view of it."""
    values = x.values
    if way_for(type(values)) is None and not isinstance(x.dtype, np.dtype):
        return None
    return type(x)(function(values), x.index.view(), copy=False).__finalize__(x)


def _of_data_frame(x: Any, function: Function) -> Any:
    """pandas hands over each block of like columns, and knows how to put them together."""
    result = _by_its_ufunc_method(x, function) if x.size else None
    for name in () if result is None else ("index", "columns"):
        if getattr(result, name) is getattr(x, name):
            setattr(result, name, getattr(x, name).view())
    return result


def _of_data_array(x: Any, function: Function) -> Any:
    if not x.ndim or sys.modules["xarray"].get_options()["keep_attrs"] is False:
        return None
    result = x.copy(deep=False, data=function(x.data))
    result.encoding = {}  # it says how x was stored
    return result


def _of_polars_series(x: Any, function: Function) -> Any:
    if x.null_count() or not x.dtype.is_numeric():
        return None
    return type(x)(x.name, function(x.to_numpy()))


_WAYS = {
    ("torch", "Tensor"): _of_tensor,
    ("numpy.ma", "MaskedArray"): _of_masked_array,
    ("pandas", "Series"): _of_series,
    ("pandas", "DataFrame"): _of_data_frame,
    ("pandas.arrays", "FloatingArray"): _by_its_ufunc_method,
    ("pandas.arrays", "IntegerArray"): _by_its_ufunc_method,
    ("xarray", "DataArray"): _of_data_array,
    ("polars", "Series"): _of_polars_series,
}


def way_for(cls: type) -> Callable[[Any, Function], Any] | None:
    """A subclass may carry more, so it has none."""
    for (module, name), way in _WAYS.items():
        if cls is getattr(sys.modules.get(module), name, None):
            return way
    return None
