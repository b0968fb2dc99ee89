"""Time the entries of each line in turns, so that a machine that drifts treats them alike."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from tqdm import tqdm

from .library import Entry, Library, Timing
from .process import BenchmarkError, Worker

Lines = Mapping[str, Sequence[Entry]]  # a table's, by label
Results = dict[str, list[Timing]]

_SMALL = 1 << 20  # elements; the arrays of all such rows fit in memory together


@dataclass
class Runner:
    peers: Sequence[Library]
    rounds: int
    only: Sequence[str] = ()
    avx2: bool = False
    versions: dict[str, str] = field(default_factory=dict)  # by title
    timings: list[Timing] = field(default_factory=list)
    _workers: dict[tuple[Library, int], Worker] = field(default_factory=dict)

    def wants(self, label: str) -> bool:
        return not self.only or any(text.lower() in label.lower() for text in self.only)

    def measure(self, lines: Lines) -> Results:
        """Small lines take turns too, so that a spell of other work cannot cover all of one."""
        labels = list(filter(self.wants, lines))
        small = all(entry.row.elements <= _SMALL for label in labels for entry in lines[label])
        results = {}
        with tqdm(total=len(labels) * self.rounds, unit="round", leave=False, disable=None) as bar:
            for group in [labels] if small else [[label] for label in labels]:
                for label in group * self.rounds:
                    bar.set_description(label)
                    results[label] = list(map(self._take_turn, lines[label]))
                    bar.update()
                for worker in self._workers.values():
                    worker.forget()
        self.timings += chain.from_iterable(results.values())
        return results

    def close(self) -> None:
        while self._workers:
            self._workers.popitem()[1].close()

    def _take_turn(self, entry: Entry) -> Timing:
        library, row, threads = entry
        if (library, threads) not in self._workers:
            self._workers[library, threads] = worker = Worker(library, threads, self.avx2)
            self.versions[library.title] = worker.version
        timing = self._workers[library, threads].take_turn(row)
        if library.name == "fastact" and not library.build and timing.wrong:
            raise BenchmarkError(f"{timing.wrong[0]} disagrees with the reference on {row.label}")
        return timing
