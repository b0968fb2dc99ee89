"""The worst error of a timed result, as a share of the bound that fastact promises for it."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from fastact import ACTIVATIONS
from validation import bounds, row_oracle

from .case import Case
from .operands import Array, make_operands


@lru_cache(maxsize=1)
def _bound(case: Case) -> tuple[bounds.Bound, Array]:
    operands = {name: array[case.judged_rows] for name, array in make_operands(case).items()}
    if case.name not in ACTIVATIONS:
        bound = getattr(bounds, case.function)(row_oracle.Rows(operands["x"]))
    else:
        forms = bounds.elementwise(case.name, operands["x"], {})
        bound = forms["grad"].times(operands["g"]) if case.backward else forms["value"]
    return bound, bound.allowed(np.ones(bound.exact.shape, bool))


def share_of_bound(case: Case, result: Array) -> float:
    bound, allowed = _bound(case)
    return float(np.max(bound.error(result.reshape(allowed.shape)) / allowed))
