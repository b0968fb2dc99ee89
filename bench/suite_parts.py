"""The sizes, titles and steps that suites share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from importlib.util import find_spec

from .contest import Contest
from .runner import Runner
from .tables import Table, contest_table

IN_CACHE = 65_536
LARGE = 1 << 24

Names = Sequence[str]
Tables = Iterator[Table]


def thread_count(count: int) -> str:
    return {1: "one thread", 2: "two threads"}.get(count, f"{count} threads")


def dimensions(shape: tuple[int, ...]) -> str:
    return " × ".join(f"{length:,}" for length in shape)


def run_contests(runner: Runner, title: str, contests: Sequence[Contest]) -> Table:
    rows = {
        contest.label: [(setup, contest) for setup in runner.setups(["numpy"])]
        for contest in contests
        if all(map(find_spec, contest.needs))
    }
    return contest_table(f"{title}, one thread", runner.measure(rows))
