"""Time the entries of each row in turns, so that a machine that drifts treats them alike."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tqdm import tqdm

from .case import Case, Setup, Timing
from .contest import Contest
from .problem import Problem
from .process import BenchmarkError, Worker, cpu_count

Entry = tuple[Setup, Case | Contest | Problem]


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
        results = {}
        with tqdm(total=len(rows) * self.rounds, unit="round", leave=False, disable=None) as bar:
            for label, entries in rows.items():
                bar.set_description(label)
                for _ in range(self.rounds):
                    results[label] = [self._take_turn(*entry) for entry in entries]
                    bar.update()
                for setup in {setup for setup, _ in entries}:
                    self._workers[setup].forget()
                self.timings += results[label]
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
