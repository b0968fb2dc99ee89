"""Fit the approximations in csrc/math, and write csrc/math/coefficients.h.

python -m tools.fit_coefficients
"""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from mpmath import mp, mpf

HEADER = Path(__file__).parent.parent / "csrc" / "math" / "coefficients.h"
GRID_POINTS = 1500
mp.dps = 60


@dataclass(frozen=True)
class Fit:
    """Minimise max |weight * (W + P/Q - target)| on (0, end] or (start, end].

    Q is monic. P is divided by it as far as it goes, which gives W and lessens the rounding.
    """

    name: str
    meaning: str
    target: Callable[[mpf], mpf]
    weight: Callable[[mpf], mpf]
    end: mpf
    degrees: dict[int, tuple[int, int]]  # of P and Q, for the significand bits it serves
    crowding: int = 1  # above 1, the grid and the first nodes crowd towards 0
    start: mpf | None = None  # of an interval that reaches below 0


def mills(a: mpf) -> mpf:
    return mp.ncdf(-a) * mp.exp(a * a / 2)


def gelu_slope(x: mpf) -> mpf:
    return mp.ncdf(x) + x * mp.npdf(x)


def gelu_fit(
    name: str,
    meaning: str,
    f: Callable[[mpf], mpf],
    line: Callable[[mpf], mpf],
    bits: int,
    degree: int,
) -> Fit:
    """Relative error in f(-a), forgiven in step with how much f magnifies an error in a."""

    def weight(a: mpf) -> mpf:
        condition = a * mp.diff(f, -a) / f(-a)
        return mp.ln2 * a / (1 + 2 * mp.hypot(condition, mpf(1) / 8))

    return Fit(
        name,
        f"{meaning} 2^(a (W(a) + P(a)/Q(a))), a >= 0",
        lambda a: mp.log(f(-a) / line(a), 2) / a,
        weight,
        mpf({24: 15, 53: 39}[bits]),
        {bits: (degree + 1, degree)},
        crowding=2,
    )


def erf_fit(bits: int, end: int, degree: int) -> Fit:
    """Relative error in erf, with a floor under the weight so that erf(end) rounds to 1."""
    return Fit(
        "ERF",
        f"-log erfc a = a + a P(a), 0 <= a <= {end}",
        lambda a: -mp.log(mp.erfc(a)) / a - 1,
        lambda a: a * (mp.erfc(a) / mp.erf(a) + mpf(2) ** -bits),
        mpf(end),
        {bits: (degree, 0)},
    )


def tail_fit(
    name: str, left: str, scaled: Callable[[mpf], mpf], end: float, bits: int, degree: int
) -> Fit:
    """Relative error in a function that is 1 at 0, and levels off."""
    pivot = {24: 3, 53: 5}[bits]

    def at(c: mpf) -> mpf:
        return scaled(pivot * (1 + 2 * c) / (1 - 2 * c))

    return Fit(
        name,
        f"{left} = 1 + v P(v - 1/2), v = a/(a + {pivot}), 0 <= a <= {end}",
        lambda c: (at(c) - 1) / (c + 0.5),
        lambda c: (c + 0.5) / at(c),
        mpf(end) / (end + pivot) - 0.5,
        {bits: (degree, 0)},
        start=mpf(-0.5),
    )


ERFC = "ERFC", "(1 + 2a) exp(a^2) erfc a", lambda a: (1 + 2 * a) * mp.exp(a * a) * mp.erfc(a)
NDTR = "NDTR", "(2 + 2a) exp(a^2/2) Phi(-a)", lambda a: (2 + 2 * a) * mills(a)
DIP = -mp.findroot(gelu_slope, -0.75)
GELU = "GELU", "gelu(-a) = -a/2", lambda x: x * mp.ncdf(x), lambda a: -a / 2
SLOPE = (
    "GELU_SLOPE",
    f"gelu'(-a) = (1 - a/{float(DIP):.4})/2",
    gelu_slope,
    lambda a: (1 - a / DIP) / 2,
)
TWELFTH = float.fromhex("0x1.555556p-4")
FITS = (
    Fit(
        "EXP",
        "e^r = 1 + r + r^2 P(r), |r| <= ln(2)/2",
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / abs(mp.expm1(r)),
        mp.ln2 / 2 * mpf("1.001"),
        {24: (4, 0), 53: (9, 0)},
        start=-mp.ln2 / 2 * mpf("1.001"),
    ),
    Fit(
        "FINE_EXP",
        "e^r = 1 + r + r^2 P(r), |r| <= ln(2)/16",
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2,
        mp.ln2 / 16 * mpf("1.001"),
        {24: (1, 0), 53: (5, 0)},
        start=-mp.ln2 / 16 * mpf("1.001"),
    ),
    Fit(
        "WIDE_EXP",
        "e^r = 1 + r P(r), -ln(2)/2 <= r <= ln 2",
        lambda r: mp.expm1(r) / r,
        lambda r: abs(r) / mp.exp(r),
        mp.ln2 * mpf("1.001"),
        {24: (5, 0), 53: (11, 0)},
        start=-mp.ln2 / 2 * mpf("1.001"),
    ),
    Fit(
        "EXP2",
        "2^f = 1 + f P(f), |f| <= 1/16",
        lambda f: (2**f - 1) / f,
        lambda f: abs(f) / 2**f,
        mpf("0.5001") / 8,
        {24: (2, 0), 53: (6, 0)},
        start=mpf("-0.5001") / 8,
    ),
    Fit(
        "COTH",
        "r coth r = 1 + z P(z), z = r^2, |r| <= ln(2)/4",
        lambda z: (mp.sqrt(z) * mp.coth(mp.sqrt(z)) - 1) / z,
        lambda z: z,
        (mp.ln2 / 4 * mpf("1.001")) ** 2,
        {24: (1, 0), 53: (4, 0)},
    ),
    Fit(
        "WIDE_COTH",
        "r coth r - 1 = z P(z), z = r^2, |r| <= 1",
        lambda z: (mp.sqrt(z) * mp.coth(mp.sqrt(z)) - 1) / z,
        lambda z: 3 + z / 5,
        mpf(1),
        {24: (4, 0), 53: (9, 0)},
    ),
    Fit(
        "ATANH",
        "2 atanh(w/2) = w + w z P(z), z = w^2, |w| <= 2/3",
        lambda z: (2 * mp.atanh(mp.sqrt(z) / 2) / mp.sqrt(z) - 1) / z,
        lambda z: z,
        mpf(4) / 9,
        {24: (3, 0), 53: (8, 0)},
    ),
    Fit(
        "ROOT",
        "1/sqrt(1 - e) = 1 + e P(e), -0.07 <= e <= 0.069",
        lambda e: (1 / mp.sqrt(1 - e) - 1) / e,
        abs,
        mpf("0.069"),
        {24: (3, 0), 53: (9, 0)},
        start=mpf("-0.07"),
    ),
    Fit(
        "SINE",
        "sin r = r + r z P(z), z = r^2, |r| <= pi/2",
        lambda z: (mp.sinc(mp.sqrt(z)) - 1) / z,
        lambda z: z * mp.sqrt(z),
        (mp.pi / 2 * mpf("1.001")) ** 2,
        {24: (3, 0), 53: (7, 0)},
    ),
    gelu_fit(*GELU, 24, 3),
    gelu_fit(*GELU, 53, 10),
    gelu_fit(*SLOPE, 24, 3),
    gelu_fit(*SLOPE, 53, 8),
    Fit(
        "FINE_ATANH",
        "2 atanh(w/2) = w + w z (TWELFTH + P(z)), z = w^2, |w| <= 0.344",
        lambda z: (2 * mp.atanh(mp.sqrt(z) / 2) / mp.sqrt(z) - 1) / z - TWELFTH,
        lambda z: 710 * z,  # a power magnifies the error by its own logarithm
        mpf("0.344") ** 2,
        {24: (3, 0), 53: (7, 0)},
    ),
    Fit(
        "TAN",
        "tan r = r + r z P(z), z = r^2, |r| <= pi/4",
        lambda z: (mp.tan(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / mp.tan(mp.sqrt(z)),
        (mp.pi / 4 * mpf("1.001")) ** 2,
        {24: (6, 0), 53: (14, 0)},
    ),
    Fit(
        "ARCSINH",
        "arcsinh a = a + a z P(z), z = a^2, |a| <= 1/2",
        lambda z: (mp.asinh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z,
        mpf(1) / 4,
        {24: (4, 0), 53: (10, 0)},
    ),
    Fit(
        "ARCTAN",
        "arctan t = t + t z P(z), z = t^2, |t| <= 1",
        lambda z: (mp.atan(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / mp.atan(mp.sqrt(z)),
        mpf(1),
        {24: (7, 0), 53: (18, 0)},
    ),
    erf_fit(24, 4, 7),
    erf_fit(53, 6, 22),
    tail_fit(*ERFC, 9.4, 24, 8),
    tail_fit(*ERFC, 26.7, 53, 20),
    tail_fit(*NDTR, 13.3, 24, 8),
    tail_fit(*NDTR, 37.7, 53, 20),
)


def evaluate(coefficients: Sequence[mpf], x: mpf) -> mpf:
    return mp.polyval(coefficients[::-1], x)


def rounded(value: mpf, bits: int) -> mpf:
    with mp.workprec(bits):
        return +value


def alternating_peaks(errors: Sequence[mpf], count: int) -> list[int]:
    """The place of the largest error in each run of one sign, less the smaller end ones."""
    runs = groupby(range(len(errors)), key=lambda i: errors[i] > 0)
    peaks = [max(run, key=lambda i: abs(errors[i])) for _, run in runs]
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def remez(fit: Fit, bits: int) -> tuple[dict[str, list[mpf]], mpf]:
    """W, P and Q, and the worst weighted error, by the exchange algorithm.

    Coefficients are rounded one at a time, lowest order first, and the rest fitted again, so
    that they make up for the rounding.
    """
    p_degree, q_degree = fit.degrees[bits]
    steps = ((i + mpf("0.5")) / GRID_POINTS for i in range(GRID_POINTS))
    grid = [fit.end * mp.sinpi(step / 2) ** (2 * fit.crowding) for step in steps]
    if fit.start is not None:
        grid = [fit.start + x * (1 - fit.start / fit.end) for x in grid]
    targets = [fit.target(x) for x in grid]
    weights = [fit.weight(x) for x in grid]
    w, p = [], [mpf(0)] * (p_degree + 1)
    q = [mp.binomial(q_degree, i) * 5 ** (q_degree - i) for i in range(q_degree + 1)]

    def unknowns() -> list[tuple[list[mpf], int]]:
        return [(v, i) for i in range(len(p + q)) for v in (w, p, q) if i < len(v) - (v is q)]

    def rest(i: int) -> mpf:
        return targets[i] - evaluate(w, grid[i])

    def error(i: int) -> mpf:
        return weights[i] * (evaluate(p, grid[i]) / evaluate(q, grid[i]) - rest(i))

    def slope(i: int, poly: list[mpf], power: int) -> mpf:
        """Of the error, by one coefficient."""
        share = 1 if poly is w else (1 if poly is p else -rest(i)) / evaluate(q, grid[i])
        return weights[i] * grid[i] ** power * share

    def level(nodes: Sequence[int]) -> None:
        """One Newton step towards errors of equal size and alternate sign at the nodes."""
        rows = [[*(slope(i, *each) for each in free), (-1) ** k] for k, i in enumerate(nodes)]
        change = mp.lu_solve(mp.matrix(rows), mp.matrix([-error(i) for i in nodes]))
        for k, (poly, power) in enumerate(free):
            poly[power] += change[k]

    def worst() -> mpf:
        return max(abs(error(i)) for i in range(GRID_POINTS))

    free = unknowns()
    nodes = [GRID_POINTS * (k + 1) // (len(free) + 2) for k in range(len(free) + 1)]
    for _ in range(12):
        for _ in range(3):
            level(nodes)
        nodes = alternating_peaks([error(i) for i in range(GRID_POINTS)], len(free) + 1)
    while q_degree and len(p) > q_degree:
        w.insert(0, p.pop())
        for i, coefficient in enumerate(q[:-1], len(p) - q_degree):
            p[i] -= w[0] * coefficient
    free = unknowns()
    while free:
        poly, power = free.pop(0)
        poly[power] = rounded(poly[power], bits)
        nodes.remove(min(nodes, key=lambda i: abs(grid[i])))
        if free:
            before, unchanged = worst(), (w[:], p[:], q[:])
            level(nodes)
            if worst() > before:
                w[:], p[:], q[:] = unchanged
    return {"W": w, "P": p, "Q": q}, worst()


def pieces(value: mpf, widths: Sequence[int]) -> Iterator[mpf]:
    """Terms of the given numbers of bits that add up to the value."""
    for width in widths:
        yield (piece := rounded(value, width))
        value -= piece


def table(name: str, values: Sequence[mpf], bits: int) -> str:
    digits = 9 if bits == 24 else 17
    listed = ", ".join(f"{float(value):.{digits}g}" for value in values)
    return f"static const real {name}[] = {{{listed}}};"


def tables(bits: int) -> Iterator[str]:
    for fit in (fit for fit in FITS if bits in fit.degrees):
        polynomials, error = remez(fit, bits)
        yield f"/* {fit.meaning}. Weighted error {float(error * 2**bits):.2f} * 2^-{bits}. */"
        for letter, coefficients in polynomials.items():
            if len(coefficients) > 1:
                yield table(f"{fit.name}_{letter}", coefficients, bits)
    yield "/* The fraction bits of 2^(j/8), less those of 1 + j/8. */"
    steps = (
        int(mp.ldexp(rounded(2 ** (mpf(j) / 8), bits) - 1 - j / 8, bits - 1)) for j in range(8)
    )
    yield f"static const real_mask EIGHTHS_OF_AN_OCTAVE[] = {{{', '.join(map(str, steps))}}};"
    yield "/* Sums whose leading terms are short, so that their multiples are exact. */"
    yield table("LN2_PIECES", list(pieces(mp.ln2, (bits // 2, bits))), bits)
    yield table("PI_PIECES", list(pieces(mp.pi, (bits // 2, bits // 2, bits))), bits)
    yield table("FINE_PI_PIECES", list(pieces(mp.pi, (*[bits // 2] * 4, bits))), bits)
    yield "/* The same for a fused multiply-add, which needs no short terms. */"
    yield table("FUSED_PI_PIECES", list(pieces(mp.pi, [bits] * 3)), bits)


def turns_per_radian(words: int = 20) -> str:
    with mp.workprec(64 * words + 64):
        fixed = int(mp.ldexp(1 / (2 * mp.pi), 64 * (words - 1)))
    listed = ", ".join(f"0x{(fixed >> 64 * i) % 2**64:016x}" for i in reversed(range(words)))
    return f"static const uint64_t TURNS_PER_RADIAN[] = {{{listed}}};"


def main() -> None:
    lines = [
        "/* Written by tools/fit_coefficients.py. Polynomials run from the constant term up. */",
        "#pragma once\n",
        '#include "../simd/simd.h"\n',
        "#if FA_BITS == 32",
        *tables(24),
        "#else",
        *tables(53),
        "#endif\n",
        f"#define TWELFTH ((real){TWELFTH!r}) /* to 24 bits */\n",
        "/* The bits of 1/(2 pi); the binary point follows the first word. */",
        turns_per_radian(),
    ]
    HEADER.write_text("\n".join(lines) + "\n")
    subprocess.run([Path(sys.executable).with_name("clang-format"), "-i", HEADER], check=True)


if __name__ == "__main__":
    main()
