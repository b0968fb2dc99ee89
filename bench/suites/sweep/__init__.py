"""Calls as people really make them, each against the best of NumPy, SciPy and torch.

Inside Numba the peer is a plain loop. Only these suites read fastact's declarations.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

from ...harness.library import Entry
from ...harness.process import cpu_count
from ...harness.row import Row
from ...harness.runner import Runner
from ...harness.tables import Table, geometric_mean, least, number, ratio, speedups
from ...libraries import FASTACT, NJIT
from ..comparisons import Tables, thread_count
from . import hard_cases
from .drawing import draw

_AT_ONCE = 40  # rows whose arrays are alive together
_LOSS = 0.9  # a speed-up below this loses by more than a tenth


class _Outcome(NamedTuple):
    label: str
    microseconds: float
    speedup: float  # NaN if no peer could compute it
    peer: str


def _measure(runner: Runner, calls: Sequence[tuple[Row, int]]) -> dict[int, _Outcome]:
    """By position. Calls of like size take their turns together."""
    peers = [peer for peer in runner.peers if peer.name in ("numpy", "torch")] + [NJIT]
    order = sorted(range(len(calls)), key=lambda k: calls[k][0].elements)
    outcomes = {}
    for start in range(0, len(order), _AT_ONCE):
        lines, places = {}, {}
        for k in order[start : start + _AT_ONCE]:
            row, threads = calls[k]
            label = row.label + f", {thread_count(threads)}" * (threads > 1)
            libraries = [FASTACT, *(peer for peer in peers if row.spellings.get(peer.name))]
            lines[label] = [Entry(each, replace(row, brief=True), threads) for each in libraries]
            places[k] = label
        results = runner.measure(lines)
        for k, label in places.items():
            if timings := results.get(label):
                each = speedups(timings)
                best = least(each)
                peer = "" if math.isnan(best) else timings[each.index(best) + 1].entry.library.title
                outcomes[k] = _Outcome(label, timings[0].ns_per_call / 1e3, best, peer)
    return outcomes


def _listed(title: str, outcomes: Sequence[_Outcome]) -> Table:
    cells = [[o.label, number(o.microseconds), ratio(o.speedup), o.peer] for o in outcomes]
    header = ["", "µs", "speed-up", "fastest peer"]
    return Table(title, "fastact's time, and the fastest peer's over that.", header, cells)


def _summary(kind: str, ratios: Sequence[float]) -> list[str]:
    lost = sum(each < _LOSS for each in ratios) / len(ratios)
    return [
        kind,
        f"{len(ratios):,}",
        f"{lost:.1%}",
        ratio(geometric_mean(ratios)),
        ratio(min(ratios)),
    ]


def sweep(runner: Runner, seed: int = 1, calls: int = 1_000) -> Tables:
    """random calls of everything, in every dtype, size, layout and container, worst kinds first"""
    random = Random(seed)
    drawn = [draw(random) for _ in range(calls)]
    pools = [random.choice([1, cpu_count()]) for _ in drawn]
    outcomes = _measure(runner, [(d.row, pool) for d, pool in zip(drawn, pools, strict=True)])
    compared = {k: outcome for k, outcome in outcomes.items() if outcome.peer}
    kinds = defaultdict(list)
    for k, outcome in compared.items():
        for trait in ("**all**", *drawn[k].traits, thread_count(pools[k])):
            kinds[trait].append(outcome.speedup)

    def badness(kind: str) -> tuple[float, float]:
        ratios = kinds[kind]
        return -sum(each < _LOSS for each in ratios) / len(ratios), geometric_mean(ratios)

    caption = (
        "The fastest peer's time over fastact's. A call is lost if that is under 0.9. "
        f"No peer could compute {len(outcomes) - len(compared)} more."
    )
    header = ["", "calls", "lost", "geometric mean", "least"]
    cells = [_summary(kind, kinds[kind]) for kind in sorted(kinds, key=badness)]
    yield Table(f"The sweep with seed {seed}", caption, header, cells)
    worst = sorted(compared.values(), key=lambda outcome: outcome.speedup)
    yield _listed("The calls that it lost", [each for each in worst if each.speedup < _LOSS])


def weak_spots(runner: Runner) -> Tables:
    """masks, short rows, small images, containers, scalars and calls inside Numba"""
    outcomes = _measure(runner, [(row, 1) for row in hard_cases.rows()])
    yield _listed("Weak spots, one thread", [outcomes[k] for k in sorted(outcomes)])
