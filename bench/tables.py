"""Results as Markdown tables."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from .case import Timing
from .libraries import LIBRARIES


@dataclass
class Table:
    title: str
    caption: str
    header: list[str]
    rows: list[list[str]]
    # Where libraries are compared: for each row, fastact's timing and then the peers'.
    comparison: dict[str, list[Timing]] = field(default_factory=dict)

    def markdown(self) -> str:
        widths = [max(3, *map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
        lines = []
        for first, *rest in (self.header, rule, *self.rows):
            cells = [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]
            lines.append(f"| {' | '.join(cells)} |")
        return "\n".join([f"### {self.title}", "", self.caption, "", *lines])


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


def speedups(timings: list[Timing]) -> list[float]:
    """Each peer's time over fastact's, and last the fastest peer's."""
    ours, *peers = (timing.ns_per_call for timing in timings)
    ratios = [peer / ours for peer in peers]
    return [*ratios, _least(ratios)]


def error_share(timing: Timing) -> str:
    """That of its fastest spelling. From 100 on, only the power of ten matters."""
    share = timing.errors[timing.best]
    return f"{share:.2g}" if share < 99.5 else f"{share:.0e}".replace("e+0", "e").replace("+", "")


def _timed_cell(timing: Timing, speedup: float | None = None) -> str:
    if not timing.seconds:
        return "wrong" if timing.wrong else "–"
    parts = [number(timing.ns_per_element)]
    parts += [f"({ratio(speedup)})"] if speedup else []
    parts += [f"±{error_share(timing)}"] if timing.errors else []
    return " ".join(parts)


def comparison_table(title: str, results: dict[str, list[Timing]]) -> Table:
    rows = []
    for label, (ours, *peers) in results.items():
        *each, fastest = speedups(results[label])
        rows.append([label, _timed_cell(ours), *map(_timed_cell, peers, each), ratio(fastest)])
    if len(rows) > 1:
        columns = zip(*map(speedups, results.values()), strict=True)
        rows.append(["**geometric mean**", "", *(ratio(geometric_mean(c)) for c in columns)])

    caption = "ns per element, and each peer's time over fastact's."
    if any("±" in cell for row in rows for cell in row):
        caption += " ±: the worst error on the timed inputs, where fastact's bound is 1."
    if any("–" in row for row in rows):
        caption += " –: not measured, for want of a kernel or a formula."
    if any("wrong" in row for row in rows):
        caption += " wrong: its result disagrees with the reference."
    libraries = [LIBRARIES[timing.setup.library].title for timing in next(iter(results.values()))]
    return Table(title, caption, ["", *libraries, "fastest peer"], rows, results)


def _least(values: Iterable[float]) -> float:
    return min((value for value in values if not math.isnan(value)), default=math.nan)


def problem_table(
    title: str, results: dict[str, list[Timing]], groups: Mapping[str, Sequence[str]]
) -> Table:
    """Each row against every peer, and against the fastest of each group of them."""
    rows, ratios = [], []
    for label, (ours, *peers) in results.items():
        each = {peer.setup.library: peer.ns_per_call / ours.ns_per_call for peer in peers}
        best = [_least(each.get(name, math.nan) for name in group) for group in groups.values()]
        ratios.append([*each.values(), *best])
        cells = [*map(_timed_cell, peers, each.values()), *map(ratio, best), _peak_cell(ours)]
        rows.append([label, number(ours.ns_per_element), *cells])
    for label, summary in ("**geometric mean**", geometric_mean), ("**minimum**", _least):
        rows.append([label, "", *(ratio(summary(c)) for c in zip(*ratios, strict=True)), ""])
    libraries = [LIBRARIES[timing.setup.library].title for timing in next(iter(results.values()))]
    caption = "ns per element, each peer's time over fastact's, and fastact's peak allocation."
    return Table(title, caption, ["", *libraries, *groups, "KiB allocated"], rows)


def _peak_cell(timing: Timing) -> str:
    if not timing.seconds:
        return "–"
    return f"{timing.peak_bytes[timing.best] / 1024:,.0f}"


def contest_table(title: str, results: dict[str, list[Timing]]) -> Table:
    rows = []
    for label, timings in results.items():
        ours, *others = timings
        cells = [
            f"{number(other.ns_per_call / 1e3)} ({ratio(other.ns_per_call / ours.ns_per_call)})"
            if other.seconds
            else ("wrong" if other.wrong else "–")
            for other in others
        ]
        peaks = " / ".join(map(_peak_cell, timings))
        rows.append([label, number(ours.ns_per_call / 1e3), *cells, peaks])
    libraries = [LIBRARIES[timing.setup.library].title for timing in next(iter(results.values()))]
    caption = "µs per call, the others' times over fastact's, and the peak allocation of each."
    return Table(title, caption, ["", *libraries, "KiB allocated"], rows)


def baseline_table(title: str, header: list[str], results: dict[str, list[Timing]]) -> Table:
    """Each row's other timings against its first."""
    rows = []
    for label, timings in results.items():
        base, *others = (timing.ns_per_element for timing in timings)
        rows.append([label, number(base), *(ratio(other / base) for other in others)])
    caption = f"ns per element for {header[0]}; the other columns are times over that."
    return Table(title, caption, ["", *header], rows)
