"""Numba's loops with `fastmath`, vectorised over Intel's SVML.

Numba has SVML only up to 0.61, so that release lives in a folder of its own.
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

from ..case import Case
from ..formula import ending_with
from ..operands import Operands
from . import Spelling

_CUBIC = "v * (1.5957691216057308 + 0.07135481627260025 * v * v)"
_CDF = "(0.5 + 0.5 * erf(v * 0.7071067811865476))"
# With one exponential, Phi(-a) is the bell times a polynomial in t.
_TAIL = "t = 1.0 / (1.0 + 0.25 * abs(v)); bell = exp(-0.5 * v * v); tail = bell * t * POLYNOMIAL"
_BY_TAIL = "(tail if v < 0.0 else 1.0 - tail)"

# v is an element of x. Every number takes its type, or the loop would widen to float64.
_ELEMENTWISE = {
    "relu": ["max(v, 0.0)"],
    "leaky_relu": ["max(v, 0.01 * v)"],
    "sigmoid": ["1.0 / (1.0 + exp(-v))"],
    "tanh": ["tanh(v)", "1.0 - 2.0 / (1.0 + exp(v + v))"],
    "elu": ["max(v, exp(min(v, 0.0)) - 1.0)", "max(v, expm1(min(v, 0.0)))"],
    "softplus": ["max(v, 0.0) + log1p(exp(-abs(v)))", "log(1.0 + exp(v))"],
    "gelu": [f"v * {_CDF}", f"{_TAIL}; v * {_BY_TAIL}"],
    "gelu_tanh": [f"v / (1.0 + exp(min(-{_CUBIC}, 80.0)))"],
    "silu": ["v / (1.0 + exp(-v))"],
    "mish": ["e = exp(min(v, 20.0)); n = e * (e + 2.0); v * n / (n + 2.0)"],
    "gelu.backward": [
        f"g[i] * ({_CDF} + v * 0.3989422804014327 * exp(-0.5 * v * v))",
        f"{_TAIL}; g[i] * ({_BY_TAIL} + v * 0.3989422804014327 * bell)",
    ],
    "silu.backward": ["s = 1.0 / (1.0 + exp(-v)); g[i] * s * (1.0 + v * (1.0 - s))"],
}
_EACH = "for i in prange(len(x)):\n    v = x[i]\n{}"

# LLVM vectorises a maximum of integers but not of floats, so the top is found by its bits.
_ROWS = """\
bits = x.view(whole)
for row in prange(len(x)):
    v, key, total = x[row], whole(~LAST), 0.0
    for i in range(len(v)):
        key = max(key, whole(bits[row, i] ^ (bits[row, i] >> SIGN & LAST)))
    top = whole(key ^ (key >> SIGN & LAST)).view(real)
    for i in range(len(v)):
        term = exp(v[i] - top)
        total += term
        {keep}
    {last}
"""
_EACH_ENTRY = "\n    for i in range(len(v)): out[row, i]"
# In the same loop, log_softmax's last pass keeps the exponentials from being vectorised.
_SECOND_LOOP = "\nfor row in prange(len(x)):\n    v, rest = x[row], out[row, 0]"
_ALONG_ROWS = {
    "softmax": ("out[row, i] = term", f"share = 1.0 / total{_EACH_ENTRY} *= share"),
    "log_softmax": ("", f"out[row, 0] = top + log(total){_SECOND_LOOP}{_EACH_ENTRY} = v[i] - rest"),
    "logsumexp": ("", "out[row] = top + log(total)"),
}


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


def spellings(case: Case, operands: Operands) -> Iterator[Spelling]:
    if case.dtype not in ("float32", "float64") or case.axis != -1 or case.causal_scale:
        return
    loops = {
        formula: _EACH.format(indent(ending_with("out[i] =", formula), "    "))
        for formula in _ELEMENTWISE.get(case.function, [])
    }
    if case.function in _ALONG_ROWS:
        keep, last = _ALONG_ROWS[case.function]
        loops["three passes"] = _ROWS.format(keep=keep, last=last)
    # Only in a parallel loop does Numba take the rows not to overlap, even on one thread.
    parallel = numba.get_num_threads() > 1 or case.function in _ALONG_ROWS
    for label, loop in loops.items():
        names = {"run": _compiled(loop, operands, parallel), **operands}
        yield Spelling(label, f"run({', '.join(operands)})", names)


def to_numpy(result: Any) -> Any:
    return result
