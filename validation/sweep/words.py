"""Samples of an elementary function's operands, where not all can be run."""

from __future__ import annotations

import numpy as np

from validation import words

from .measure import Array, Finding, Kernels, errors
from .native import library

PARTS = 64
PART_SIZE = 2**18


def _in_c(function: str, x: Array) -> Array:
    y = x.copy()
    getattr(library(), f"{function}_in_place")(y.size, y.ctypes.data)
    return y


def _square(x: Array) -> tuple[Array, Array]:
    """As an exact leading term, and the rest."""
    high = x.astype(np.float32).astype(x.dtype)
    return high * high, (x - high) * (x + high)


def _normal_cdf(x: Array) -> Array:
    """The tail would magnify the rounding of t, so its bell curve is exchanged for that of x."""
    x = np.clip(x, -50, 50)
    t = -x / np.sqrt(np.longdouble(2))
    (t_high, t_low), (x_high, x_low) = _square(t), _square(x)
    excess = (t_high - x_high / 2) + (t_low - x_low / 2)
    return _in_c("erfc", t) / 2 * np.exp(np.where(t > 1, excess, 0))


@np.errstate(all="ignore")
def by_long_double(name: str, *operands: Array) -> Array:
    """What `words.by_mpmath` gives, which is too slow for millions of inputs."""
    if np.finfo(np.longdouble).nmant < 63:
        raise RuntimeError("this platform's long double is too narrow to judge float64")
    wide = [operand.astype(np.longdouble) for operand in operands]
    if name in ("erf", "erfc"):
        return _in_c(name, *wide)
    if name in ("xlogy", "xlog1py"):
        (a, b), logarithm = wide, np.log if name == "xlogy" else np.log1p
        return np.where((a == 0) & (b == b), 0, a * logarithm(b))
    return _normal_cdf(*wide) if name == "ndtr" else words.WORDS[name].ufunc(*wide)


def sweep(name: str, kernels: Kernels, dtype: np.dtype, parts: range) -> dict[str, Finding]:
    pieces = [words.sample(name, dtype, PART_SIZE, seed) for seed in parts]
    pieces += [words.specials(name, dtype)] if 0 in parts else []
    operands = list(map(np.concatenate, zip(*pieces, strict=True)))
    judge = words.by_numpy if dtype == np.float32 else by_long_double
    bound = words.bound(name, *operands, judge=judge)
    found = errors(name, "value", operands[0], kernels["value"](*operands), bound)
    return {"value": Finding.of(np.column_stack(operands).squeeze(), *found)}
