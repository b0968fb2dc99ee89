"""Results as Markdown tables. A cell holds one number."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from .library import Timing
from .runner import Results

Groups = Mapping[str, Collection[str]]  # a column's title, and the peers of which it is the fastest

UNITS: dict[str, Callable[[Timing], float]] = {
    "ns per element": lambda timing: timing.ns_per_element,
    "ns per call": lambda timing: timing.ns_per_call,
    "µs per call": lambda timing: timing.ns_per_call / 1e3,
}
_NOTES = {
    "–": " –: not measured, for want of a kernel or a formula.",
    "wrong": " wrong: its result disagrees with the reference.",
}


@dataclass
class Table:
    title: str
    caption: str
    header: list[str]
    cells: list[list[str]]
    charted: Results = field(default_factory=dict)  # fastact's timing, and then the peers'

    def markdown(self) -> str:
        columns = zip(self.header, *self.cells, strict=True)
        widths = [max(3, *map(len, column)) for column in columns]
        rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
        lines = []
        for first, *rest in (self.header, rule, *self.cells):
            cells = [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]
            lines.append(f"| {' | '.join(cells)} |")
        notes = (note for cell, note in _NOTES.items() if any(cell in line for line in self.cells))
        return "\n".join([f"### {self.title}", "", self.caption + "".join(notes), "", *lines])


def number(value: float) -> str:
    """Three significant digits, and never an exponent."""
    if math.isnan(value):
        return "–"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}"


def ratio(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:.{2 if value < 10 else 1}f}×"


def geometric_mean(values: Iterable[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return statistics.geometric_mean(known) if known else math.nan


def least(values: Iterable[float]) -> float:
    return min((value for value in values if not math.isnan(value)), default=math.nan)


def speedups(timings: Sequence[Timing]) -> list[float]:
    """Each peer's time over fastact's."""
    return [peer.ns_per_call / timings[0].ns_per_call for peer in timings[1:]]


def _titles(results: Results) -> list[str]:
    return [timing.entry.library.title for timing in next(iter(results.values()), [])]


def _by_library(title: str, caption: str, results: Results, cell: Callable[[Timing], str]) -> Table:
    cells = [
        [label, *(cell(t) if t.seconds else "wrong" if t.wrong else "–" for t in timings)]
        for label, timings in results.items()
    ]
    return Table(title, caption, ["", *_titles(results)], cells)


def time_table(title: str, results: Results, unit: str) -> Table:
    return _by_library(title, f"{unit}.", results, lambda timing: number(UNITS[unit](timing)))


def speedup_table(title: str, results: Results, groups: Groups) -> Table:
    """Each line against every peer, and against the fastest of each group of them."""
    ratios = {}
    for label, timings in results.items():
        each, names = speedups(timings), [peer.entry.library.name for peer in timings[1:]]
        pairs = list(zip(names, each, strict=True))
        ratios[label] = each + [least(r for n, r in pairs if n in g) for g in groups.values()]
    if len(ratios) > 1:
        columns = list(zip(*ratios.values(), strict=True))
        ratios["**geometric mean**"] = list(map(geometric_mean, columns))
        ratios["**minimum**"] = list(map(least, columns))
    cells = [[label, *map(ratio, values)] for label, values in ratios.items()]
    header = ["", *_titles(results)[1:], *groups]
    return Table(f"{title}: speed-up", "Each peer's time over fastact's.", header, cells, results)


def error_table(title: str, results: Results) -> Table:
    def cell(timing: Timing) -> str:
        share = timing.errors[timing.best]  # from 100 on, only the power of ten matters
        power = f"{share:.0e}".replace("e+0", "e").replace("+", "")
        return f"{share:.2g}" if share < 99.5 else power

    judged = {label: timings for label, timings in results.items() if timings[0].errors}
    caption = "The fastest spelling's worst error on the timed inputs, where fastact's bound is 1."
    return _by_library(f"{title}: error", caption, judged, cell)


def memory_table(title: str, results: Results) -> Table:
    traced = {label: [t for t in ts if t.entry.library.traced] for label, ts in results.items()}
    caption = "The most KiB that the fastest spelling allocates at once."
    return _by_library(
        f"{title}: memory", caption, traced, lambda t: f"{t.peak_bytes[t.best] / 1024:,.0f}"
    )


def relative_table(title: str, results: Results, columns: Sequence[str], unit: str) -> Table:
    """Each line's other timings over its first. A lone other is given as a time too."""
    timed = columns if len(columns) == 2 else columns[:1]
    cells = []
    for label, timings in results.items():
        base, *others = times = list(map(UNITS[unit], timings))
        cells.append([label, *map(number, times[: len(timed)]), *(ratio(t / base) for t in others)])
    header = ["", *timed, *(["ratio"] if len(columns) == 2 else columns[1:])]
    return Table(title, f"{unit}, and times over that of {columns[0]}.", header, cells)
