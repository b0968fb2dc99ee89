"""Draw comparisons: fastact's speed as bars and the peers' as marks, the fastest peer being 1."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .libraries import LIBRARIES
from .tables import Table, geometric_mean, ratio, speedups

_BAR = "#8fc1ea"
_MARKS = {
    "numpy": ("o", "#3b3b3b"),
    "torch": ("^", "#d5431f"),
    "jax": ("s", "#7d3cb5"),
    "onnxruntime": ("D", "#0a7d54"),
    "torch.compile": ("v", "#e08a00"),
    "onednn": ("P", "#8a5a2b"),
    "xnnpack": ("*", "#c2187a"),
    "numba": ("<", "#0089a8"),
    "baseline": ("X", "#1f5f99"),
}


def _draw(axes: Axes, table: Table) -> None:
    ratios = np.array([speedups(timings) for timings in table.comparison.values()])
    ours, positions = ratios[:, -1], np.arange(len(ratios))
    _, *peers = next(iter(table.comparison.values()))

    bars = axes.barh(positions, ours, height=0.68, color=_BAR, label="fastact")
    for bar, speed in zip(bars, ours, strict=True):
        if not np.isnan(speed):  # clear of the marks, where a peer is the faster
            place = max(speed, 1), bar.get_y() + bar.get_height() / 2
            axes.annotate(ratio(speed), place, (6, 0), textcoords="offset points", va="center")
    axes.axvline(1, color="#555555", linewidth=0.8)
    for column, peer in enumerate(peers):
        marker, colour = _MARKS[peer.setup.library]
        title = LIBRARIES[peer.setup.library].title
        speeds = ours / ratios[:, column]
        axes.plot(speeds, positions, marker, color=colour, markersize=4.5, label=title)

    axes.set_title(f"{table.title}\ngeometric mean {ratio(geometric_mean(ours))}", loc="left")
    axes.set_yticks(positions, list(table.comparison))
    axes.set_ylim(len(positions) - 0.4, -0.6)
    axes.set_xlim(0, 1.18 * np.nanmax([1, *ours]))
    axes.set_xlabel("speed; the fastest peer is 1")
    axes.tick_params(left=False)
    axes.spines[["top", "right", "left"]].set_visible(False)


def save_chart(tables: Sequence[Table], footer: str, path: Path) -> None:
    height = 1.9 + 0.27 * max(len(table.comparison) for table in tables)
    figure = Figure(figsize=(max(7, 5 * len(tables)), height), layout="constrained")
    panels = figure.subplots(1, len(tables), squeeze=False)[0]
    for axes, table in zip(panels, tables, strict=True):
        _draw(axes, table)
    *marks, bars = zip(*panels[0].get_legend_handles_labels(), strict=True)
    figure.legend(
        *zip(bars, *marks, strict=True), loc="outside upper center", ncols=10, frameon=False
    )
    figure.supxlabel(footer, fontsize=7.5, color="#555555", wrap=True)
    figure.savefig(path, dpi=150)
