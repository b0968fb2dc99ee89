"""Draw comparisons: fastact's speed as bars and the peers' as marks, the fastest peer being 1."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .tables import Table, geometric_mean, least, ratio, speedups

_BAR = "#8fc1ea"


def _draw(axes: Axes, table: Table) -> None:
    ratios = np.array([speedups(timings) for timings in table.charted.values()])
    ours, positions = np.array(list(map(least, ratios))), np.arange(len(ratios))
    _, *peers = next(iter(table.charted.values()))

    bars = axes.barh(positions, ours, height=0.68, color=_BAR, label="fastact")
    for bar, speed in zip(bars, ours, strict=True):
        if not np.isnan(speed):  # clear of the marks, where a peer is the faster
            place = max(speed, 1), bar.get_y() + bar.get_height() / 2
            axes.annotate(ratio(speed), place, (6, 0), textcoords="offset points", va="center")
    axes.axvline(1, color="#555555", linewidth=0.8)
    for column, peer in enumerate(peers):
        (marker, colour), title = peer.entry.library.mark, peer.entry.library.title
        speeds = ours / ratios[:, column]
        axes.plot(speeds, positions, marker, color=colour, markersize=4.5, label=title)

    heading = table.title.rpartition(":")[0]
    axes.set_title(f"{heading}\ngeometric mean {ratio(geometric_mean(ours))}", loc="left")
    axes.set_yticks(positions, list(table.charted))
    axes.set_ylim(len(positions) - 0.4, -0.6)
    axes.set_xlim(0, 1.18 * np.nanmax([1, *ours]))
    axes.set_xlabel("speed; the fastest peer is 1")
    axes.tick_params(left=False)
    axes.spines[["top", "right", "left"]].set_visible(False)


def save_chart(tables: Sequence[Table], footer: str, path: Path) -> None:
    height = 1.9 + 0.27 * max(len(table.charted) for table in tables)
    figure = Figure(figsize=(max(7, 5 * len(tables)), height), layout="constrained")
    panels = figure.subplots(1, len(tables), squeeze=False)[0]
    for axes, table in zip(panels, tables, strict=True):
        _draw(axes, table)
    *marks, bars = zip(*panels[0].get_legend_handles_labels(), strict=True)
    legend = zip(bars, *marks, strict=True)
    columns = 10 if len(tables) > 2 else 5  # that fit the width
    figure.legend(*legend, loc="outside upper center", ncols=columns, frameon=False)
    figure.supxlabel(footer, fontsize=7.5, color="#555555", wrap=True)
    figure.savefig(path, dpi=150)
