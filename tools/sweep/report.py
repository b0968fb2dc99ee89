"""The sweep's findings on the terminal, in docs/accuracy.md, and as inputs for the tests."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Sequence

import numpy as np

import fastact

from . import ROOT
from .measure import Finding, Worst

Findings = dict[tuple[str, str, str], Finding]  # by name, form and dtype

PAGE = ROOT / "docs" / "accuracy.md"
WORST_INPUTS = ROOT / "tests" / "worst_inputs.json"
FULL = ("float32", "float64")
ROUNDED = 0.501  # ULP; the oracles have an error of their own


def label(name: str, form: str) -> str:
    return name if form == "value" else f"{name}.{form}"


def listed(functions: Iterable[tuple[str, str]]) -> str:
    return ", ".join(f"`{label(*function)}`" for function in functions)


def ulps(size: float) -> str:
    if size < 1000:
        return f"{size:.2f}" if size < 10 else f"{size:.0f}"
    return f"{size:.0e}".replace("e+0", "e").replace("e+", "e")


def percent(share: float) -> str:
    return f"{share:.0%}" if share < 10 else f"{ulps(share)}×"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def replace_section(marker: str, text: str) -> None:
    start, end = f"<!-- {marker} -->", f"<!-- /{marker} -->"
    before, rest = PAGE.read_text("utf-8").split(start)
    PAGE.write_text(f"{before}{start}\n{text}\n{end}{rest.split(end)[1]}", "utf-8")


def _at(worst: Worst, dtype: str) -> str:
    return str(np.float64(worst.at) if dtype == "float64" else np.float32(worst.at))


def for_terminal(findings: Findings) -> str:
    """A line for each function in float32 and float64, and for a half type that is wrong."""
    line = "{:20}{:9}{:>14}{:>8}  {:25}{:>6}  {:25}{:>6}".format
    lines = [line("function", "dtype", "inputs", "ULP", "at", "share", "at", "wrong")]
    for (name, form, dtype), found in sorted(findings.items()):
        if dtype in FULL or found.wrong:
            error = ulps(found.ulps.size), _at(found.ulps, dtype)
            share = percent(found.share.size), _at(found.share, dtype)
            lines.append(
                line(label(name, form), dtype, f"{found.inputs:,}", *error, *share, found.wrong)
            )
    return "\n".join([*lines, "", verdict(findings)])


def verdict(findings: Findings) -> str:
    totals: dict[str, Finding] = {}
    for (_, _, dtype), found in sorted(findings.items()):
        totals[dtype] = totals.get(dtype, Finding()) + found
    counts = "; ".join(f"{t.wrong:,} of {t.inputs:,} in {dtype}" for dtype, t in totals.items())
    return f"Results out of bounds, with the `{fastact.info()['isa']}` kernels: {counts}."


def write_page(findings: Findings, stride: int) -> None:
    rows, rounded = [], []
    for function in dict.fromkeys(key[:2] for key in findings):
        single, double = (findings[*function, dtype] for dtype in FULL)
        if max(single.ulps.size, double.ulps.size) <= ROUNDED:
            rounded.append(function)
            continue
        row = [listed([function])]
        for found, dtype in zip((single, double), FULL, strict=True):
            row += [ulps(found.ulps.size), _at(found.ulps, dtype), percent(found.share.size)]
        rows.append(row)
    header = ["Function", "float32 ULP", "at x", "Share", "float64 ULP", "at x", "Share"]
    extent = "" if stride == 1 else f"**This is a partial sweep, with `--stride {stride}`.** "
    within = f"These are within half a ULP in both types: {listed(rounded)}."
    replace_section("sweep", "\n\n".join([extent + verdict(findings), table(header, rows), within]))


def write_worst_inputs(findings: Findings) -> None:
    inputs: dict[str, dict[str, list[float]]] = {}
    for (name, _, dtype), found in findings.items():
        if dtype in FULL:
            kept = inputs.setdefault(name, {}).setdefault(dtype, [])
            worst = {w.at for w in (found.ulps, found.share) if w.size and math.isfinite(w.at)}
            kept[:] = sorted({*kept, *worst})
    lines = (f'  "{name}": {json.dumps(x, sort_keys=True)}' for name, x in inputs.items())
    WORST_INPUTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
