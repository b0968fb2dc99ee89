"""The elementary functions of traced formulas: their bounds, exact values and inputs."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from mpmath import mp, mpf
from scipy import special

import fastact
from validation import records
from validation.bounds import Bound, widened
from validation.oracle import to_long_double
from validation.samples import Array, factors

RECORDS = Path(__file__).with_suffix(".json")


class Word(NamedTuple):
    ufunc: np.ufunc
    definition: Callable[..., Any]  # in mpmath
    range: tuple[float, float] = (-math.inf, math.inf)
    wave: bool = False
    ulps: int = 4  # its bound


def _near(function: Callable[[mpf], mpf]) -> Callable[[mpf], mpf]:
    """Far out, where mpmath gives up, these have long been flat."""
    return lambda x: function(max(min(x, 10**4), -(10**4)))


def _log_add_exp(a: mpf, b: mpf) -> mpf:
    return max(a, b) + mp.log1p(_near(mp.exp)(-abs(a - b)))


def _power(x: mpf, y: mpf) -> mpf:
    sign = 1 if x > 0 else (-1) ** int(y % 2) if mp.isint(y) else mp.nan
    return sign * _near(mp.exp)(y * mp.log(abs(x)))


WORDS = {
    "exp": Word(np.exp, _near(mp.exp), (0, math.inf)),
    "expm1": Word(np.expm1, _near(mp.expm1), (-1, math.inf)),
    "exp2": Word(np.exp2, _near(lambda x: 2**x), (0, math.inf)),
    "log": Word(np.log, mp.log),
    "log2": Word(np.log2, lambda x: mp.log(x) / mp.ln2),
    "log10": Word(np.log10, mp.log10),
    "log1p": Word(np.log1p, mp.log1p),
    "xlogy": Word(special.xlogy, lambda a, b: a and a * mp.log(b)),
    "xlog1py": Word(special.xlog1py, lambda a, b: a and a * mp.log1p(b)),
    "sin": Word(np.sin, mp.sin, (-1, 1), wave=True),
    "cos": Word(np.cos, mp.cos, (-1, 1), wave=True),
    "tan": Word(np.tan, mp.tan),
    "sinh": Word(np.sinh, _near(mp.sinh)),
    "cosh": Word(np.cosh, _near(mp.cosh), (1, math.inf)),
    "arcsinh": Word(np.arcsinh, mp.asinh),
    "arctanh": Word(np.arctanh, mp.atanh),
    "hypot": Word(np.hypot, mp.hypot, (0, math.inf)),
    "arctan": Word(np.arctan, mp.atan),
    "erf": Word(special.erf, _near(mp.erf), (-1, 1)),
    "erfc": Word(special.erfc, _near(mp.erfc), (0, 2)),
    "ndtr": Word(special.ndtr, _near(mp.ncdf), (0, 1)),
    "logaddexp": Word(np.logaddexp, _log_add_exp, ulps=8),
    "power": Word(np.power, _power),
}
UNARY = [name for name, word in WORDS.items() if word.ufunc.nin == 1]


@cache
def kernel(name: str) -> Callable[..., Array]:
    """A formula of this word alone."""
    ufunc = WORDS[name].ufunc
    if name in UNARY:
        return fastact.activation(lambda x: ufunc(x))
    return fastact.fuse(lambda a, b: ufunc(a, b))


class Record(NamedTuple):
    """What the sweep found."""

    stride: int
    worst: dict[str, tuple[str, str]]  # by dtype: the error in ULP and its operands, as written


def record(name: str) -> Record | None:
    """None until the word has been swept."""
    if not (found := records.load(RECORDS).get(name)):
        return None
    return Record(found["stride"], {dtype: tuple(found[dtype]) for dtype in records.DTYPES})


def write_record(name: str, new: Record) -> None:
    records.store(RECORDS, name, {"stride": new.stride} | new.worst)


@np.errstate(all="ignore")
def by_numpy(name: str, *operands: Array) -> Array:
    """In float64, which can judge float32."""
    return WORDS[name].ufunc(*(operand.astype(np.float64) for operand in operands))


@np.errstate(all="ignore")
def by_mpmath(name: str, *operands: Array) -> Array:
    """For finite operands. NumPy has the say on the others, and on the powers of 0."""
    exact = by_numpy(name, *operands).astype(np.longdouble)
    rows = np.column_stack(operands)
    ordinary = np.isfinite(rows).all(axis=1) & ((operands[0] != 0) | (name != "power"))
    with mp.workprec(120):
        for i in np.flatnonzero(ordinary):
            value = WORDS[name].definition(*map(mpf, rows[i].tolist()))
            exact[i] = np.nan if mp.im(value) else to_long_double(mp.re(value))
    return exact.astype(widened(rows[:0]).dtype)


@np.errstate(all="ignore")
def bound(name: str, *operands: Array, judge: Callable[..., Array] = by_numpy) -> Bound:
    exact, size = judge(name, *operands), None
    if name == "logaddexp":  # the larger operand may cancel the logarithm that is added to it
        size = np.fmax(np.abs(exact), exact - np.maximum(*operands))
    return Bound(exact, operands[0].dtype, WORDS[name].ulps, size)


@np.errstate(all="ignore")
def sample(name: str, dtype: np.dtype, count: int, seed: int) -> list[Array]:
    """Operands of every exponent, and more where some word is hardest."""
    rng, info, n = np.random.default_rng(seed), np.finfo(dtype), count // 8
    reach = 0.75 * info.maxexp  # past where exp overflows and vanishes

    def mixed() -> Array:
        small = factors(n, np.float64, (-info.nmant - 1, -1), rng)
        parts = [
            rng.integers(2**info.bits, size=n, dtype=f"u{dtype.itemsize}").view(dtype),
            factors(n, dtype, (-info.nmant - 2, 44), rng),
            np.rint(factors(n, np.float64, (0, 44), rng)) * (np.pi / 2),
            rng.choice([-1, -0.5, 0.5**0.5, 1, 2**0.5], n) * (1 + small),
            rng.uniform(-1, 1, n),
            rng.normal(0, 2, n),
            rng.uniform(-1, 1, n) * math.sqrt(2 * reach),
            rng.uniform(-reach, reach, n),
        ]
        return rng.permutation(np.concatenate(parts).astype(dtype))

    a, b = mixed(), mixed()
    exponent, kind = rng.uniform(-reach, reach, len(a)), rng.integers(4, size=len(a))
    if name == "power":  # results of every size, from either sign of base
        y = exponent / np.log(np.abs(a))
        a = np.where(kind < 2, np.abs(a), a)
        b = np.select([kind < 2, kind == 2], [y, np.rint(y)], b)
    elif name == "hypot":  # legs of like size
        b = np.where(kind < 2, a * rng.normal(0, 2, len(a)), b)
    elif name == "logaddexp":  # terms of like size, however small
        a = np.where(kind == 0, np.exp(-np.abs(exponent)) * rng.normal(0, 2, len(a)), a)
        b = np.select([kind == 0, kind == 1], [-np.abs(exponent), a + rng.normal(0, 2, len(a))], b)
    return [operand.astype(dtype) for operand in (a, b)[: WORDS[name].ufunc.nin]]


def specials(name: str, dtype: np.dtype) -> list[Array]:
    """Every combination of the operands that a word may treat apart."""
    info = np.finfo(dtype)
    last_odd = 2 ** (info.nmant + 1) - 1
    sizes = [0, 0.5, 1, 1.5, 2, 3, last_odd / 2, last_odd, last_odd + 1, np.inf, np.nan]
    sizes += [info.smallest_subnormal, info.tiny / 3, info.tiny, info.max]
    x = np.array([*sizes, *np.negative(sizes)], dtype)
    return [grid.ravel() for grid in np.meshgrid(*[x] * WORDS[name].ufunc.nin)]
