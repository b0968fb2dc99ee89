"""How far results are from the exact ones, in ULP and as a share of the tests' bounds."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import fastact
from fastact._functions.activations import DESCRIPTIONS
from validation import bounds, curvature, words

Array = NDArray[Any]
Kernels = dict[str, Callable[..., Array]]  # by form

FORMS = ("value", "grad", "grad2")  # a word has only the first


class Worst(NamedTuple):
    size: float = 0.0
    at: float | tuple[float, ...] = 0.0  # several operands make a tuple

    @classmethod
    def of(cls, sizes: Array, x: Array) -> Worst:
        if not sizes.any():
            return cls()
        at = x[sizes.argmax()]
        return cls(float(sizes.max()), tuple(at.tolist()) if x.ndim > 1 else float(at))


@dataclass(frozen=True)
class Finding:
    """What some inputs showed. Findings add up."""

    inputs: int = 0
    wrong: int = 0
    ulps: Worst = Worst()  # noqa: RUF009
    share: Worst = Worst()  # noqa: RUF009

    @classmethod
    def of(cls, x: Array, ulps: Array, shares: Array) -> Finding:
        return cls(len(x), int((shares > 1).sum()), Worst.of(ulps, x), Worst.of(shares, x))

    def __add__(self, other: Finding) -> Finding:
        counts = self.inputs + other.inputs, self.wrong + other.wrong
        return Finding(*counts, max(self.ulps, other.ulps), max(self.share, other.share))


def kernels_of(name: str) -> Kernels:
    if name in words.WORDS:
        return {"value": words.kernel(name)}
    activation = fastact.get(name)
    return {"value": activation, "grad": activation.grad, "grad2": activation.grad2}


def bounds_of(name: str, x: Array, forms: Collection[str]) -> dict[str, bounds.Bound]:
    """Of these forms at least."""
    if name in words.WORDS:
        return {"value": words.bound(name, x)}
    found = bounds.elementwise(name, x, {}) if set(forms) - {"grad2"} else {}
    if "grad2" in forms:
        found["grad2"] = bounds.grad2(name, x, {}, curvature.second)
    return found


def range_of(name: str, form: str) -> tuple[float, float]:
    if name in words.WORDS:
        return words.WORDS[name].range
    if form != "value":
        return -math.inf, math.inf
    ends = [float(end) for end in re.findall(r"-?(?:inf|\d[\d.]*)", DESCRIPTIONS[name].range)]
    return min(ends), max(ends)


@np.errstate(all="ignore")
def errors(name: str, form: str, x: Array, y: Array, bound: bounds.Bound) -> tuple[Array, Array]:
    """Each result's error in ULP, and as a share of its bound, which `Bound.check` holds to 1.

    The share is infinite for a wrong NaN, a missed limit, and a result outside the range.
    """
    exact, got, error = bound.exact, bounds.widened(y), bound.error(y)
    error[np.isnan(error)] = np.inf

    shares, inexact = np.zeros_like(error), error > 0
    shares[inexact] = error[inexact] / bound.allowed(inexact)[inexact]
    low, high = range_of(name, form)
    missed_limit = np.isinf(x) & np.isin(np.abs(exact), (0, 1, np.inf)) & (got != exact)
    shares[missed_limit | (got < low) | (got > high)] = np.inf
    return error / bound.unit, shares


def judge(name: str, form: str, x: Array, y: Array) -> Finding:
    """Compare each result with the oracle itself."""
    return Finding.of(x, *errors(name, form, x, y, bounds_of(name, x, [form])[form]))
