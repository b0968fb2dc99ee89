"""The numbers in a Series or a DataFrame, as one array that is masked where they are `pd.NA`."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd  # type: ignore[import-untyped]

from .._binding.arrays import as_numbers
from ._protocols import unwrapped

_USUAL = set(map(np.dtype, [np.float16, np.float32, np.float64, np.int64, np.bool_]))


def dtypes_of(table: Any) -> set[Any]:
    # `dtypes` builds a Series, which takes as long as a ufunc on the frame.
    blocks = getattr(getattr(table, "_mgr", None), "blocks", None)
    if blocks is not None:
        return {block.dtype for block in blocks}
    return set(table.dtypes) if table.ndim == 2 else {table.dtype}


def is_usual(table: Any) -> bool:
    dtypes = dtypes_of(table)
    return len(dtypes) == 1 and dtypes <= _USUAL


def _common_dtype(table: Any, name: str) -> np.dtype[Any]:
    """Integers stay integers, as they may be labels or a mask."""
    stored = []
    columns = table.dtypes.drop_duplicates().items() if table.ndim == 2 else [(None, table.dtype)]
    for column, dtype in columns:
        what = name if table.ndim == 1 else f"column {column!r} of {name}"
        plain = getattr(dtype, "numpy_dtype", dtype)
        if not isinstance(plain, np.dtype):
            raise TypeError(f"{what} has dtype {dtype}; fastact takes dense numbers and booleans")
        if not type(dtype).__module__.startswith(("numpy", "pandas")):  # it may have a unit
            try:
                unwrapped(pd.array([], dtype))
            except TypeError as error:
                raise TypeError(f"{what} has dtype {dtype}: {error}") from error
        stored.append(as_numbers(np.empty(0, plain), what).dtype)
    if not all(dtype.kind in "biu" for dtype in stored):
        stored = [np.dtype(np.float64) if dtype.kind in "biu" else dtype for dtype in stored]
    return np.result_type(*stored or [np.dtype(np.float64)])


def values_of(table: Any, name: str) -> Any:
    if is_usual(table):
        return table.to_numpy()
    dtype = _common_dtype(table, name)
    if all(isinstance(each, np.dtype) for each in dtypes_of(table)):
        return table.to_numpy(dtype)
    if table.ndim == 1:
        return np.ma.MaskedArray(table.to_numpy(dtype, na_value=dtype.type(0)), table.isna().array)
    return np.ma.stack([values_of(column, name).astype(dtype) for _, column in table.items()]).T
