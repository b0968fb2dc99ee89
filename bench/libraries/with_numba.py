"""Numba's loops with `fastmath`, vectorised over Intel's SVML.

Numba has SVML only up to 0.61, so that release lives in a folder of its own. A spelling is a
whole loop. Every number in it takes x's type, or the loop would widen to float64.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from functools import reduce
from textwrap import indent
from typing import Any

import numba
import numpy as np
from scipy.special import ndtr

from ..harness.library import Candidate
from ..harness.operands import Operands
from ..harness.row import Row
from ..harness.source import (
    names_in,
)


def configure(threads: int) -> str:
    if not numba.config.USING_SVML:
        raise RuntimeError(f"Numba {numba.__version__} has not found SVML")
    numba.set_num_threads(threads)
    return f"{numba.__version__} with SVML"


def _polynomial(degree: int) -> str:
    a = np.linspace(0, 9, 500)
    t, bell = 1 / (1 + a / 4), np.exp(-a * a / 2)
    leading, *rest = np.linalg.lstsq(np.vander(t, degree + 1) * (bell * t)[:, None], ndtr(-a))[0]
    return reduce(lambda inner, c: f"({inner} * t + {c:.20f})", rest, f"{leading:.20f}")


def _compiled(loop: str, operands: Operands, parallel: bool) -> Any:
    dtype = operands["x"].dtype
    whole = np.dtype(f"i{dtype.itemsize}").type
    names = vars(math) | {"prange": numba.prange, "real": dtype.type, "whole": whole}
    names |= {"SIGN": whole(8 * dtype.itemsize - 1), "LAST": whole(np.iinfo(whole).max)}
    loop = loop.replace("POLYNOMIAL", _polynomial(4 if dtype.itemsize == 4 else 12))
    typed = re.sub(r"\d+\.\d+", r"real(\g<0>)", loop)
    exec(f"def loop({', '.join(operands)}):\n{indent(typed, '    ')}", names)
    return numba.njit(names["loop"], fastmath=True, error_model="numpy", parallel=parallel)


def candidates(spelling: str, row: Row, operands: Operands) -> Iterator[Candidate]:
    if row.dtype not in ("float32", "float64"):
        return
    arrays = {name: array for name, array in operands.items() if name in names_in(spelling)}
    # Only in a parallel loop does Numba take x's rows not to overlap, even on one thread.
    parallel = numba.get_num_threads() > 1 or arrays["x"].ndim > 1
    names = {"run": _compiled(spelling, arrays, parallel), **arrays}
    yield Candidate(spelling, f"run({', '.join(arrays)})", names)
