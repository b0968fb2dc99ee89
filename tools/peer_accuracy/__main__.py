"""The sweep's measure for fastact and its peers, on one float32 sample."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

import fastact
from bench.libraries import LIBRARIES, PEERS, missing
from validation import bounds
from validation.samples import F32
from validation.sweep import report
from validation.sweep.measure import Array, Finding, errors, kernels_of
from validation.sweep.sample import dense

from . import peers

SAMPLE_SIZE = 2**20
COMPARED = ["fastact", *PEERS]
KINKS = (0, 0.5, 1, 3, 6)  # where the slope is a convention
TINY, LARGE = 1e-30, 50
MARGIN = 0.01  # the share of the bound by which a peer has to be better


class Score(NamedTuple):
    ordinary: Finding
    extreme: Finding
    own: bool


def _is_ordinary(x: Array, exact: Array) -> Array:
    return (abs(x) >= TINY) & (abs(x) <= LARGE) & ((abs(exact) >= TINY) | (exact == 0))


def scores(name: str, libraries: list[str]) -> dict[str, dict[str, Score]]:
    """By form, and then by library."""
    x = dense(F32, SAMPLE_SIZE, seed=0)
    x = x[~np.isin(abs(x), KINKS)]
    x = x[~np.isnan(bounds.elementwise(name, x, {})["value"].exact)]
    by_form = bounds.elementwise(name, x, {})
    found: dict[str, dict[str, Score]] = {form: {} for form in by_form}
    for library in libraries:
        ours = library == "fastact"
        for form, kernel in (kernels_of(name) if ours else peers.kernels_of(library, name)).items():
            if form not in by_form or (y := kernel(x)) is None:
                continue
            ulps, shares = errors(name, form, x, y, by_form[form])
            ordinary = _is_ordinary(x, by_form[form].exact)
            parts = (Finding.of(x[at], ulps[at], shares[at]) for at in (ordinary, ~ordinary))
            found[form][library] = Score(*parts, own=ours or peers.has_own(library, name))
    return found


def _cell(score: Score | None) -> str:
    if score is None:
        return ""
    text = report.ulps(score.ordinary.ulps.size)
    if score.ordinary.wrong:
        text = f"**{text}**"
    elif score.extreme.wrong:
        text += " †"
    return text if score.own else f"({text})"


def _share(score: Score | None) -> str:
    """Empty unless the errors are within the bound only by its sensitivity."""
    if score is None or score.ordinary.wrong or score.ordinary.ulps.size <= 8:
        return ""
    return report.percent(score.ordinary.share.size)


def _beats(theirs: Score, ours: Score) -> bool:
    return theirs.ordinary.share.size <= ours.ordinary.share.size - MARGIN


def section(names: Iterable[str]) -> str:
    if absent := [package for peer in PEERS for package in missing(peer)]:
        raise SystemExit(f"The comparison needs these packages: {' '.join(absent)}")
    versions = ", ".join(f"{LIBRARIES[peer].title} {peers.configure(peer)}" for peer in PEERS)
    found = {(name, form): row for name in names for form, row in scores(name, COMPARED).items()}
    rounded = [
        function
        for function, row in found.items()
        if all(s.ordinary.ulps.size <= report.ROUNDED and not s.extreme.wrong for s in row.values())
    ]
    rows = [
        [report.listed([function]), *(_cell(row.get(library)) for library in COMPARED)]
        for function, row in found.items()
        if function not in rounded and len(row) > 1
    ]
    shares = [
        [report.listed([function]), *cells]
        for function, row in found.items()
        if len(row) > 1 and any(cells := [_share(row.get(library)) for library in COMPARED])
    ]
    header = ["Function", *(LIBRARIES[library].title for library in COMPARED)]
    wins = []
    for peer in PEERS:
        won = [f for f, row in found.items() if peer in row and _beats(row[peer], row["fastact"])]
        wins.append(f"- {LIBRARIES[peer].title}: {report.listed(won) or 'none'}.")
    return "\n\n".join(
        [
            f"The versions are {versions}.",
            report.table(header, rows),
            f"Every library that has them is within half a ULP on {report.listed(rounded)}.",
            "Where an error is large but within the bound, this is its largest share of that.",
            report.table(header, shares),
            "### Where another library is more accurate",
            f"On these, its worst ordinary error is below fastact's by {MARGIN:.0%} of the bound "
            "or more.",
            "\n".join(wins),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m tools.peer_accuracy", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="activations (default: all)")
    parser.add_argument("--write", action="store_true", help="refresh docs/dev/sweep.md")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in fastact.ACTIVATIONS]:
        parser.error(f"no activation {unknown[0]!r}; choose from {', '.join(fastact.ACTIVATIONS)}")
    if options.write and options.names:
        parser.error("--write needs every activation, so name none")
    text = section(tqdm(dict.fromkeys(options.names or fastact.ACTIVATIONS), disable=None))
    print(text)
    if options.write:
        report.replace_section("peers", text)


if __name__ == "__main__":
    main()
