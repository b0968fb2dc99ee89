"""Traced formulas, a word at a time in NumPy."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._formulas import KERNELS
from ._math import Array, normal_cdf

if TYPE_CHECKING:
    from .._tracing.graph import Formula

# The others are NumPy's own, or the activations'.
_WORDS: dict[str, Callable[..., Any]] = {
    "chain": lambda a, b: np.where((a == 0) | (b == 0), 0.0, a * b),
    "both": np.logical_and,
    "either": np.logical_or,
    "erf": np.vectorize(math.erf, otypes=[np.float64]),
    "erfc": np.vectorize(math.erfc, otypes=[np.float64]),
    "ndtr": normal_cdf,
}


def evaluate(formula: Formula, inputs: Sequence[Array], real: np.dtype[Any]) -> list[Any]:
    """Constants are rounded to `real`, the type computed in, as parameters are."""
    values = list(inputs)
    for word, operands, value in formula.nodes[formula.arity :]:
        if operands:
            function = _WORDS.get(word) or KERNELS.get(word) or getattr(np, word)
            values.append(function(*(values[k] for k in operands)))
        else:
            values.append(np.array(value).astype(real).astype(np.float64))
    return [values[k] for k in formula.results]
