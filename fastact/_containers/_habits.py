"""Refuses a container whose own reductions would give a formula another result than NumPy's."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from .._functions.vocabulary import Habit
from ._protocols import kind_of


def _has_nan(value: Any) -> bool:
    """A lazy array is not computed to find out."""
    if kind_of(value) == "xarray":
        return value.chunks is None and bool(value.isnull().any())
    values = value.to_numpy(np.float64, na_value=0 if _has_missing_entries(value) else np.nan)
    return bool(np.isnan(values).any())


def _has_missing_entries(table: Any) -> bool:
    dtypes = table.dtypes if table.ndim == 2 else [table.dtype]
    return not any(isinstance(dtype, np.dtype) for dtype in dtypes)


def check_habits(value: Any, name: str, habits: Collection[str]) -> None:
    kind, library = kind_of(value), type(value).__module__.partition(".")[0]
    if Habit.IS_UNBIASED in habits and (kind == "pandas" or library in ("torch", "polars")):
        difference = "var and std divide by n - 1; give ddof"
    elif Habit.WORKS_BY_COLUMN in habits and kind == "pandas" and value.ndim == 2:
        difference = "reductions work column by column; give axis"
    elif Habit.SKIPS_NAN in habits and kind in ("pandas", "xarray") and _has_nan(value):
        difference = "reductions skip the NaN that it has; use np.ma.masked_invalid to skip it"
    else:
        return
    raise TypeError(
        f"{name} is a {type(value).__name__}, whose own {difference}, or pass np.asarray({name}) "
        "for NumPy's meaning"
    )
