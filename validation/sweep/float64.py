"""A dense sample of float64, judged by the reference's formulas in long double."""

from __future__ import annotations

from unittest.mock import patch

import numpy as np

from fastact.reference._formulas import FORMULAS, Formula, evaluate
from fastact.reference._math import sigmoid, times, times_sigmoid, times_sigmoid_slope
from validation import bounds
from validation.samples import F64, spread, with_specials

from .measure import Array, Finding, Kernels, bounds_of, errors
from .native import library
from .sample import dense

PARTS = 16
PART_SIZE = 2**16

_PI = 4 * np.arctan(np.longdouble(1))
_SELU, _SELU_ALPHA = np.longdouble("1.0507009873554804934"), np.longdouble("1.7580993408473768599")
_LINEAR = np.sqrt(8 / _PI)
_CUBIC = _LINEAR * np.longdouble("0.044715")


def _normal_cdf(x: Array) -> Array:
    t = -x / np.sqrt(np.longdouble(2))
    library().erfc_in_place(t.size, t.ctypes.data)
    return t / 2


def _gelu_tanh_slope(x: Array) -> Array:
    t, dt = x * (_LINEAR + _CUBIC * x * x), _LINEAR + 3 * _CUBIC * x * x
    return sigmoid(t) + times_sigmoid_slope(x * dt, t)


# These three have constants, or an erfc, that the reference holds to float64 only.
_FORMULAS = FORMULAS | {
    "selu": Formula(
        lambda x: np.where(x > 0, _SELU * x, _SELU_ALPHA * np.expm1(x)),
        lambda x: np.where(x > 0, _SELU, _SELU_ALPHA * np.exp(x)),
    ),
    "gelu": Formula(
        lambda x: times(x, _normal_cdf(x)),
        lambda x: _normal_cdf(x) + times(x, np.exp(-x * x / 2) / np.sqrt(2 * _PI)),
    ),
    "gelu_tanh": Formula(
        lambda x: times_sigmoid(x, x * (_LINEAR + _CUBIC * x * x)), _gelu_tanh_slope
    ),
}


@np.errstate(all="ignore")
def exact(name: str, x: Array, params: dict[str, float]) -> dict[str, Array]:
    """What `bounds.exact` gets from mpmath, which is too slow for a million inputs."""
    if np.finfo(np.longdouble).nmant < 63:
        raise RuntimeError("this platform's long double is too narrow to judge float64")
    operands = [np.asarray(a, np.longdouble) for a in (x, *params.values())]
    value, slope, *_ = _FORMULAS[name]
    return {"value": evaluate(value, *operands), "grad": evaluate(slope, *operands)}


def sweep(name: str, kernels: Kernels, parts: range) -> dict[str, Finding]:
    pieces = [dense(F64, PART_SIZE, seed) for seed in parts]
    x = np.concatenate([*pieces, with_specials(spread(F64))] if 0 in parts else pieces)
    with patch.object(bounds, "exact", exact):
        by_form = bounds_of(name, x, kernels)
        return {
            form: Finding.of(x, *errors(name, form, x, kernel(x), by_form[form]))
            for form, kernel in kernels.items()
        }
