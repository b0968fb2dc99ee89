"""The elementary functions of traced formulas: their bounds, exact values and inputs.

A word's bound is read from the comment on its routine in csrc/math, as are its worst inputs.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from mpmath import mp, mpf
from scipy import special

import fastact
from validation.bounds import Bound, widened
from validation.oracle import to_long_double
from validation.samples import Array, factors

FOLDER = Path(__file__).resolve().parent.parent / "csrc" / "math"


class Word(NamedTuple):
    header: str
    routine: str
    ufunc: np.ufunc
    definition: Callable[..., Any]  # in mpmath
    range: tuple[float, float] = (-math.inf, math.inf)
    wave: bool = False


def _near(function: Callable[[mpf], mpf]) -> Callable[[mpf], mpf]:
    """Far out, where mpmath gives up, these have long been flat."""
    return lambda x: function(max(min(x, 10**4), -(10**4)))


def _log_add_exp(a: mpf, b: mpf) -> mpf:
    return max(a, b) + mp.log1p(_near(mp.exp)(-abs(a - b)))


def _power(x: mpf, y: mpf) -> mpf:
    sign = 1 if x > 0 else (-1) ** int(y % 2) if mp.isint(y) else mp.nan
    return sign * _near(mp.exp)(y * mp.log(abs(x)))


WORDS = {
    "exp": Word("exp", "gradual_exp", np.exp, _near(mp.exp), (0, math.inf)),
    "expm1": Word("expm1", "whole_expm1", np.expm1, _near(mp.expm1), (-1, math.inf)),
    "log": Word("logarithm", "whole_log", np.log, mp.log),
    "log1p": Word("logarithm", "whole_log1p", np.log1p, mp.log1p),
    "sin": Word("trigonometry", "sine", np.sin, mp.sin, (-1, 1), wave=True),
    "cos": Word("trigonometry", "cosine", np.cos, mp.cos, (-1, 1), wave=True),
    "arctan": Word("trigonometry", "arctangent", np.arctan, mp.atan),
    "erf": Word("erf", "error_function", special.erf, _near(mp.erf), (-1, 1)),
    "erfc": Word("erf", "complementary_error_function", special.erfc, _near(mp.erfc), (0, 2)),
    "ndtr": Word("erf", "normal_cdf", special.ndtr, _near(mp.ncdf), (0, 1)),
    "logaddexp": Word("log_add_exp", "log_add_exp", np.logaddexp, _log_add_exp),
    "power": Word("power", "power", np.power, _power),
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


def _comment(name: str) -> tuple[Path, re.Match[str]]:
    """The end of the routine's comment: its bound, and then any record."""
    word = WORDS[name]
    path = FOLDER / f"{word.header}.h"
    pattern = rf"Bound: (\d+) ULP((?:\n \* .*)*) \*/\nINLINE vec {word.routine}\("
    if not (found := re.search(pattern, path.read_text("utf-8"))):
        raise ValueError(f"the comment on {word.routine} must end like 'Bound: 4 ULP'")
    return path, found


@cache
def limit(name: str) -> int:
    return int(_comment(name)[1][1])


def record(name: str) -> Record | None:
    """None until the word has been swept."""
    text = _comment(name)[1][2]
    stride = re.search(r"--stride (\d+)", text)
    worst = {dtype: (ulps, at) for dtype, ulps, at in re.findall(r"(\w+): (\S+) ULP at (.*)", text)}
    return Record(int(stride[1]) if stride else 1, worst) if worst else None


def write_record(name: str, new: Record) -> None:
    path, found = _comment(name)
    option = f" --stride {new.stride}" if new.stride > 1 else ""
    lines = [f"\n * Worst errors, from tools.sweep{option}:"]
    lines += [f"\n *   {dtype}: {ulps} ULP at {at}" for dtype, (ulps, at) in new.worst.items()]
    if record(name) != new:  # or it would be compiled again
        before, after = found.string[: found.start(2)], found.string[found.end(2) :]
        path.write_text(before + "".join(lines) + after, "utf-8")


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
    return Bound(exact, operands[0].dtype, limit(name), size)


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
