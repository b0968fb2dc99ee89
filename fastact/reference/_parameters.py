"""An activation's parameters: matching them to names, and checking their domains."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._catalog import Description, Domain
from ._arrays import Array, DType, computed_in, floating, promoted, wide

_ALLOWS: dict[Domain, Callable[[Array], Any]] = {
    Domain.NUMBER: lambda p: ~np.isnan(p),
    Domain.FINITE: np.isfinite,
    Domain.INVERTIBLE: lambda p: np.isfinite(p) & (abs(p) >= np.finfo(p.dtype).tiny),
    Domain.NON_NEGATIVE: lambda p: np.isfinite(p) & (p >= 0),
}


def rounded(name: str, value: ArrayLike, domain: Domain, dtype: DType) -> Array:
    """A parameter as a function of `dtype` sees it, held in float64."""
    seen = floating(value, name).astype(computed_in(dtype))
    if not np.all(_ALLOWS[domain](seen)):
        raise ValueError(f"{name} must be {domain.value}")
    return wide(seen)


def by_name(
    entry: Description, positional: Sequence[ArrayLike], keywords: Mapping[str, ArrayLike]
) -> dict[str, ArrayLike]:
    """The parameters that a call gives."""
    names = [parameter.name for parameter in entry.parameters]
    if len(positional) > len(names):
        raise TypeError(f"{entry.name} takes {len(names)} parameters, not {len(positional)}")
    given = dict(zip(names, positional, strict=False))
    for name in keywords:
        if name not in names:
            raise TypeError(f"{entry.name} has no parameter {name!r}")
        if name in given:
            raise TypeError(f"{entry.name} got {name!r} twice")
    return given | dict(keywords)


def resolve(entry: Description, given: Mapping[str, ArrayLike], dtype: DType) -> dict[str, Array]:
    """Every parameter, rounded and checked, in the catalog's order."""
    values = {
        p.name: rounded(p.name, given.get(p.name, p.default), p.domain, dtype)
        for p in entry.parameters
    }
    if entry.ordered:
        low, high = values
        if np.any(values[low] > values[high]):
            raise ValueError(f"{low} may not exceed {high}")
    return values


def as_output(value: Array, dtype: DType) -> Array:
    """A parameter as a forward pass stores it in a y of `dtype`, held in float64."""
    return wide(value.astype(computed_in(dtype)).astype(dtype))


def gradient_dtype(name: str, value: ArrayLike, dtype: DType) -> DType:
    """The type computed in, or the parameter's own if that is wider. A Python number has none."""
    if type(value) in (bool, int, float):
        return computed_in(dtype)
    return promoted(computed_in(dtype), floating(value, name).dtype)
