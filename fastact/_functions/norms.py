"""Normalisation."""

from __future__ import annotations

from .vocabulary import (
    AXES,
    NON_NEGATIVE,
    OUT,
    RESULT,
    Argument,
    Declaration,
    Result,
    Role,
    Signature,
    X,
)

_WEIGHT = Argument(
    "weight", Role.PARAMETER, None, "Multiplies the normalised value.", per_entry=True
)
_BEFORE = (
    Argument("input_bias", Role.PARAMETER, None, "Is added to x first."),
    Argument("residual", Role.DATA, None, "Is added to x first."),
    Argument("residual_out", Role.OUT, None, "Receives x + input_bias + residual."),
)
# The public functions have no mask. A masked array's comes this way.
_PRESENT = Argument("_present", Role.MASK, None)
_RESULTS = (RESULT, Result("total", "residual_out", when="residual_out", returned=False))


def _eps(default: float) -> Argument:
    return Argument("eps", Role.SETTING, default, "Is added under the root.", domain=NON_NEGATIVE)


_RMS_NORM = Declaration(
    "rms_norm",
    "x / sqrt(mean(x**2) + eps) * weight.",
    "y = fa.rms_norm(np.ones((2, 8)), np.full(8, 0.5))",
    {
        "__call__": Signature(
            "rms_norm",
            (X, _WEIGHT, AXES, _eps(1e-6), *_BEFORE, OUT, _PRESENT),
            2,
            _RESULTS,
            100,
            source="norm",
        )
    },
)

DECLARATIONS = (_RMS_NORM,)
