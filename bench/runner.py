"""Time the entries of each row in turns, so that a machine that drifts treats them alike."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

from tqdm import tqdm

from .case import Case, Setup, Timing
from .contest import Contest
from .problem import Problem
from .process import BenchmarkError, Worker, cpu_count

Entry = tuple[Setup, Case | Contest | Problem]

_SMALL = 1 << 20  # elements; the arrays of all such rows fit in memory together


class Runner:
    def __init__(
        self, peers: Sequence[str], rounds: int, baseline: str = "", avx2: bool = False
    ) -> None:
        self.avx2 = avx2
        self.peers = peers
        self.baseline = baseline
        self.rounds = rounds
        self.versions: dict[str, str] = {}
        self.timings: list[Timing] = []
        self._workers: dict[Setup, Worker] = {}

    def setups(self, peers: Sequence[str], threads: int = 1) -> list[Setup]:
        """fastact, these peers, and the baseline if there is one."""
        baseline = [Setup("baseline", threads, build=self.baseline)] if self.baseline else []
        return [*(Setup(library, threads) for library in ("fastact", *peers)), *baseline]

    def measure(self, rows: Mapping[str, Sequence[Entry]]) -> dict[str, list[Timing]]:
        """Small rows take turns too, so that a spell of other work cannot cover all of one row."""
        cases = [case for entries in rows.values() for _, case in entries]
        small = all(not isinstance(case, Contest) and case.size <= _SMALL for case in cases)
        results = {}
        with tqdm(total=len(rows) * self.rounds, unit="round", leave=False, disable=None) as bar:
            for group in [list(rows)] if small else [[label] for label in rows]:
                for label in group * self.rounds:
                    bar.set_description(label)
                    results[label] = [self._take_turn(*entry) for entry in rows[label]]
                    bar.update()
                for worker in self._workers.values():
                    worker.forget()
        self.timings += chain.from_iterable(results.values())
        return results

    def close(self) -> None:
        while self._workers:
            self._workers.popitem()[1].close()

    def _take_turn(self, setup: Setup, case: Case | Contest | Problem) -> Timing:
        if setup not in self._workers:
            if setup.threads is not None and setup.threads > cpu_count():
                raise BenchmarkError(
                    f"{setup.threads} threads need as many CPUs, not {cpu_count()}"
                )
            self._workers[setup] = Worker(replace(setup, avx2=self.avx2))
            self.versions[setup.library] = self._workers[setup].version
        timing = self._workers[setup].take_turn(case)
        if setup.library == "fastact" and timing.wrong:
            raise BenchmarkError(f"{timing.wrong[0]} disagrees with the reference on {case}")
        return timing
