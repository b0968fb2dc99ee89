"""pandas' extension arrays, which behave as Series that line up by position."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd  # type: ignore[import-untyped]

from ._call import Call
from ._pandas import run_on_values, wrapped


def _wrapped(data: Any, series: list[Any]) -> Any:
    if data is np.ma.masked:
        return pd.NA
    if not (isinstance(data, np.ndarray) and data.ndim == 1):
        return data
    return wrapped(data, [pd.RangeIndex(len(data))], series).array


def run(call: Call) -> list[Any]:
    series = {name: pd.Series(a, copy=False) for name, a in call.of_kind("extension").items()}
    every = list(series.values())
    return call.wrap(
        run_on_values(call, series),
        lambda data, _: _wrapped(data, every),
        lambda data, name: _wrapped(data, [series[name]]) if name in series else data,
        (),  # without labels, one Series serves as well as another
    )
