"""The digits example's pictures. Each has two panels, and a line for each activation."""

from __future__ import annotations

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

Curves = dict[str, tuple[list[float], list[float]]]


def _panels(curves: Curves, x_label: str, marker: str) -> tuple[Figure, Axes, Axes]:
    """A logarithmic panel, and one of percentages."""
    figure = Figure(figsize=(10, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    for index, (name, pair) in enumerate(curves.items()):
        style = ("-", "--", ":", "-.")[index // 10 % 4]  # there are only ten colours
        for axes, values in zip((left, right), pair, strict=True):
            axes.plot(range(1, len(values) + 1), values, marker + style, label=name)
    for axes in (left, right):
        axes.set_xlabel(x_label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    left.set_yscale("log")
    right.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(*left.get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure, left, right


def plot_learning(curves: Curves, path: Path) -> None:
    figure, left, right = _panels(curves, "epoch", marker="")
    left.set_title("Training loss")
    right.set_title("Test accuracy")
    worst = min(accuracies[-1] for _, accuracies in curves.values())
    right.set_ylim(max(0, worst - 0.1), 1)
    figure.savefig(path, dpi=130)


def plot_depth(curves: Curves, path: Path) -> None:
    figure, left, right = _panels(curves, "hidden layer", marker=".")
    left.set_title("Norm of the weights' gradient, before training")
    right.set_title("Dead units (flat on every image), after training")
    figure.savefig(path, dpi=130)
