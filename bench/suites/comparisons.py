"""The two questions that suites ask: how fastact compares with its peers, and with itself."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence

from ..harness import tables
from ..harness.library import Entry
from ..harness.row import Row
from ..harness.runner import Lines, Runner
from ..libraries import FASTACT, LIBRARIES, missing

Names = Sequence[str]
Tables = Iterator[tables.Table]


def thread_count(count: int) -> str:
    return {1: "one thread", 2: "two threads"}.get(count, f"{count} threads")


def dimensions(shape: Iterable[int]) -> str:
    return " × ".join(f"{length:,}" for length in shape)


def with_peers(
    runner: Runner,
    title: str,
    rows: Sequence[Row],
    threads: int = 1,
    *,
    groups: tables.Groups | None = None,
    unit: str = "ns per element",
    memory: bool = False,
) -> Tables:
    """Against the peers in the groups, or else all that have a spelling, and the baseline."""
    grouped = [name for group in (groups or {}).values() for name in group]
    for name in filter(missing, grouped):
        needs = missing(name)
        print(f"bench: skipping {LIBRARIES[name].title}; it needs: {needs}", file=sys.stderr)
    spelt = [name for row in rows for name, ways in row.spellings.items() if ways]
    names = spelt if groups is None else grouped
    peers = [peer for peer in runner.peers if peer.name in names or peer.build]
    if groups is None and len(peers) > 1:
        groups = {"fastest peer": [peer.name for peer in peers]}

    lines = {row.label: [Entry(each, row, threads) for each in (FASTACT, *peers)] for row in rows}
    results, title = runner.measure(lines), f"{title}, {thread_count(threads)}"
    yield tables.time_table(title, results, unit)
    if peers:
        yield tables.speedup_table(title, results, groups or {})
    yield tables.error_table(title, results)
    if memory:
        yield tables.memory_table(title, results)


def ours(row: Row, threads: int = 1) -> Entry:
    return Entry(FASTACT, row, threads)


def with_first(
    runner: Runner, title: str, columns: Names, lines: Lines, unit: str = "ns per element"
) -> tables.Table:
    return tables.relative_table(title, runner.measure(lines), columns, unit)
