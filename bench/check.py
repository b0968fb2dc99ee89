"""Whether a result is the reference's. A wrong one is never timed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from fastact import reference

from .case import Case
from .libraries.with_fastact import calls
from .operands import Array, Operands

# Loose enough for the peers, which drop the tails' digits; tight enough, in the two wide types,
# to tell gelu from gelu_tanh.
TOLERANCE = {"float64": 1e-8, "float32": 2e-5, "float16": 8e-3, "bfloat16": 6e-2}
_SAMPLE = 16_384  # the reference is slow

Convert = Callable[[Any], Array]  # from a library's own kind of array


def make_check(case: Case, operands: Operands) -> Callable[[Any, Convert], bool]:
    """A test of results. Make it before anything has overwritten the operands."""
    # Whole rows, counted from the last, where a mishandled remainder would be.
    step = 1 if case.axis == 0 else (case.size // _SAMPLE) | 1
    rows = slice(None, None, -step)

    def widened(array: Array) -> Array:
        return array if array.dtype.kind == "i" else array.astype(np.float64)

    names = {
        name: widened(array if name == "alpha" else array[rows])
        for name, array in operands.items()
        if name != "out"
    }
    with np.errstate(all="ignore"):
        if case.function == "negative":
            exact = -names["x"]
        else:
            exact = eval(calls(case)[0], {"fa": reference, "out": None, **names})
        # Through the dtype, so that an overflow is expected as one.
        expected = widened(np.asarray(exact).astype(operands["x"].dtype))
    tolerance = TOLERANCE[case.dtype]
    scale = min(1.0, np.abs(expected[np.isfinite(expected)]).max(initial=0))
    floor = max(tolerance * scale, float(np.finfo(np.float32).tiny))

    def check(result: Any, convert: Convert) -> bool:
        if isinstance(result, tuple):
            got = widened(np.stack([convert(part)[rows] for part in result]))
        else:
            got = widened(convert(result)[rows])
        return got.shape == expected.shape and np.allclose(
            got, expected, rtol=tolerance, atol=floor, equal_nan=True
        )

    return check
