"""The worst error of a timed result, as a share of the bound that fastact promises for it."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from fastact import ACTIVATIONS
from validation import bounds, row_oracle

from .operands import Array, make_inputs
from .row import Row


@lru_cache(maxsize=1)
def _bound(row: Row) -> tuple[bounds.Bound, Array]:
    inputs, name = make_inputs(row), row.bounded_as.removesuffix(".backward")
    x = inputs["x"][row.judged]
    if name not in ACTIVATIONS:
        bound = getattr(bounds, name)(row_oracle.Rows(x))
    else:
        forms = bounds.elementwise(name, x, {})
        bound = forms["grad"].times(inputs["g"][row.judged]) if "g" in inputs else forms["value"]
    return bound, bound.allowed(np.ones(bound.exact.shape, bool))


def share_of_bound(row: Row, result: Array) -> float:
    bound, allowed = _bound(row)
    return float(np.max(bound.error(result.reshape(allowed.shape)) / allowed))
