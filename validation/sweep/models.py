"""Interpolants that stand in for the reference over blocks of consecutive float32 numbers."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebpts2, chebvander

from validation import bounds, promises
from validation.words import WORDS

from .measure import Array
from .native import BLOCK, TERMS

# Where the reference is asked. The odd probes are Chebyshev nodes, which a model is fitted to.
# The even ones, which include the block's ends, are where its error then peaks.
PROBES = np.rint((chebpts2(2 * TERMS + 1) + 1) / 2 * (BLOCK - 1)).astype(np.uint32)
NODES = slice(1, None, 2)

ULP_TOLERANCE = 2.0**-10
WEIGHT_TOLERANCE = 0.01
LEAST_OF_WAVE = 2.0**-17  # nearer to its zeros, a sinusoid in float64 cannot meet that tolerance


class Models(NamedTuple):
    rows: Array  # a `model` of native.c for each block
    trusted: Array


def wave_steps(name: str, first: Array) -> Array:
    """The spacing of each block on which a wave turns too fast for a polynomial, or else 0."""
    if name in WORDS:
        on_wave = WORDS[name].wave & (np.abs(first) >= 64)
    else:
        on_wave = bool(promises.promise(name).amplitude) & (first <= -64)
    return np.where(on_wave & np.isfinite(first), bounds.ulp(bounds.widened(first), first.dtype), 0)


@lru_cache(maxsize=2)
def basis(wave_step: float) -> Array:
    """The functions that a model is a sum of, at each index of a block."""
    if not wave_step:
        return np.ascontiguousarray(chebvander(np.linspace(-1, 1, BLOCK), TERMS - 1).T)
    phase = wave_step * np.arange(BLOCK)  # exact, since the step is a power of 2
    return np.vstack([np.cos(phase), np.sin(phase), np.zeros((TERMS - 2, BLOCK))])


def _uniform(a: Array) -> Array:
    return (a == a[:, :1]).all(axis=1)


def fit(bound: bounds.Bound, functions: Array, least: float = 0) -> Models:
    """A model of each block, from the bound at its probes.

    Given a least size, the model holds from there up, and each result has its own ULP.
    """
    if least:
        bound = replace(bound, size=np.full_like(bound.exact, least))
    # Far outside float32's range one number is as good as another, and a constant fits.
    exact = np.clip(bound.exact, -(2.0**129), 2.0**129)
    exact = np.where(np.abs(exact) < 2.0**-200, 0, exact)
    at_probes = functions[:, PROBES]
    coefficients = np.einsum("bn,nk->bk", exact[:, NODES], np.linalg.pinv(at_probes[:, NODES]))
    misfit = np.abs(np.einsum("bk,kp->bp", coefficients, at_probes) - exact)

    units, subnormal = bound.unit, np.abs(exact) < np.finfo(np.float32).tiny
    least_unit = units.min(axis=1)
    fits = (misfit.max(axis=1) <= ULP_TOLERANCE * least_unit) & _uniform(subnormal)
    # A block has one ULP. If it lies flat on a power of 2, as sigmoid'(0) does, it has the smaller.
    fits &= _uniform(units) | (np.ptp(exact, axis=1) <= ULP_TOLERANCE * least_unit)

    ends_and_middle = np.zeros(exact.shape, bool)
    ends_and_middle[:, ::TERMS] = True
    allowed_ulps = bound.allowed(ends_and_middle)[ends_and_middle] / units[ends_and_middle]
    first, middle, last = 1 / (allowed_ulps.reshape(-1, 3).T * least_unit)
    fits &= np.abs((first + last) / 2 - middle) <= WEIGHT_TOLERANCE * middle
    if bound.size is None:  # the ULP vanishes at a zero between two probes
        fits &= _uniform(exact < 0) | subnormal[:, 0]
    weights = first, (last - first) / (BLOCK - 1)
    rows = np.column_stack([coefficients, *weights, subnormal[:, 0], np.full_like(first, least)])
    return Models(np.ascontiguousarray(rows), fits | np.isnan(exact).all(axis=1))
