"""The pieces that the formulas share, each accurate in both of its tails."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_erfc = np.vectorize(math.erfc, otypes=[np.float64])


def times(a: Any, b: Any) -> Array:
    """a * b, where 0 * inf is 0: the limit, when the 0 is exact or decays exponentially."""
    return np.where((a == 0) & np.isinf(b) | np.isinf(a) & (b == 0), 0.0, a * b)


def times_exp(a: Any, t: Array) -> Array:
    """a * exp(t), by halves, because exp(t) alone may leave the range that the product is in."""
    half = np.exp(t / 2)
    return np.where(np.abs(t) < 700, times(a, np.exp(t)), times(times(a, half), half))


def times_huge_exp(a: Any, t: Array) -> Array:
    """The same for a subnormal a, whose product may be in range where exp(t / 2) is not."""
    return times_exp(times_exp(a, t / 2), t / 2)


def product(*factors: Array) -> Array:
    """The powers of two are added apart, so that only the whole can leave the range."""
    fractions, exponents = zip(*map(np.frexp, factors), strict=True)
    return np.asarray(np.ldexp(math.prod(fractions), sum(exponents)))


def times_sigmoid(a: Any, t: Array) -> Array:
    """a / (1 + exp(-t)), from the exponential that cannot overflow."""
    return np.asarray(times_exp(a, np.minimum(t, 0)) / (1 + np.exp(-np.abs(t))))


def times_sigmoid_slope(a: Any, t: Array) -> Array:
    """a * sigmoid'(t) = a * e / (1 + e)**2, with e = exp(-|t|)."""
    e = np.exp(-np.abs(t))
    return np.asarray(times_exp(a, -np.abs(t)) / (1 + e * (2 + e)))


def sigmoid(t: Array) -> Array:
    return times_sigmoid(1.0, t)


def softplus(x: Array, beta: Any = 1.0) -> Array:
    """log(1 + exp(beta * x)) / beta, as its asymptote plus what is left."""
    asymptote = np.where(np.sign(beta) * x > 0, x, 0.0)
    return np.asarray(asymptote + np.log1p(np.exp(-np.abs(beta * x))) / beta)


def normal_cdf(x: Array) -> Array:
    return np.asarray(_erfc(-x * math.sqrt(0.5)) / 2)


def normal_pdf(x: Array) -> Array:
    return np.asarray(np.exp(-x * x / 2) / math.sqrt(2 * math.pi))


def _pairwise(terms: Array) -> Array:
    if terms.shape[-1] == 0:
        return np.zeros((*terms.shape[:-1], 1))
    while (n := terms.shape[-1]) > 1:
        pairs = terms[..., : n // 2] + terms[..., n // 2 : n - n % 2]
        terms = np.concatenate([pairs, terms[..., n - n % 2 :]], axis=-1)
    return terms


def total(terms: Array) -> Array:
    """The sum over the last axis, which is kept. Adding halves keeps the error at O(log n)."""
    plain = _pairwise(terms)
    if np.isfinite(plain).all():
        return plain
    return np.where(np.isfinite(plain), plain, Unbounded(terms).total().value)


class Unbounded:
    """value * 2**power, with float64's digits and no limit to the range."""

    _LEAST_POWER = -(2**20)

    def __init__(self, value: Any, power: Any = 0) -> None:
        self.fraction, own = np.frexp(np.asarray(value, np.float64))
        self.power = np.where(self.fraction == 0, self._LEAST_POWER, own + power).astype(np.intc)

    @staticmethod
    def exp(t: Array) -> Unbounded:
        """Far below 0 it is a power of a factor that is still normal."""
        far = t < -700
        factor = Unbounded(np.exp(np.where(far, t / 4, t)))
        square = factor * factor
        return (square * square).where(far, factor)

    @property
    def value(self) -> Array:
        return self._in_units_of(0)

    def _in_units_of(self, power: Any) -> Array:
        return np.asarray(np.ldexp(self.fraction, self.power - power))

    def where(self, chosen: Any, otherwise: Any = 0.0) -> Unbounded:
        other = _unbounded(otherwise)
        fraction = np.where(chosen, self.fraction, other.fraction)
        return Unbounded(fraction, np.where(chosen, self.power, other.power))

    def weighting(self, term: Any) -> Unbounded:
        """A term whose weight is 0 adds nothing, whatever it is."""
        return (self * _unbounded(term)).where(self.fraction != 0)

    def total(self) -> Unbounded:
        power = self.power.max(axis=-1, keepdims=True, initial=self._LEAST_POWER)
        return Unbounded(_pairwise(self._in_units_of(power)), power)

    def __mul__(self, other: Any) -> Unbounded:
        other = _unbounded(other)
        return Unbounded(self.fraction * other.fraction, self.power + other.power)

    def __truediv__(self, other: Any) -> Unbounded:
        other = _unbounded(other)
        return Unbounded(self.fraction / other.fraction, self.power - other.power)

    def __add__(self, other: Any) -> Unbounded:
        other = _unbounded(other)
        power = np.maximum(self.power, other.power)
        return Unbounded(self._in_units_of(power) + other._in_units_of(power), power)

    def __sub__(self, other: Any) -> Unbounded:
        subtracted = _unbounded(other)
        return self + Unbounded(-subtracted.fraction, subtracted.power)


def _unbounded(value: Any) -> Unbounded:
    return value if isinstance(value, Unbounded) else Unbounded(value)
