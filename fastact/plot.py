"""Pictures of activations and their derivatives. They need matplotlib, the `plot` extra."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from math import isfinite
from typing import TYPE_CHECKING, Any

import numpy as np

from . import Activation, get
from ._functions.activations import DESCRIPTIONS
from ._functions.elementwise import Description
from ._functions.vocabulary import Role

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from numpy.typing import NDArray

    _Array = NDArray[np.float64]

__all__ = ["plot"]

_SAMPLES = 1001
_MOST_DOTS = 48  # as many as fit side by side in a panel

# The parameters that place a corner on the x axis.
_CORNERS = ("threshold", "t_left", "t_right", "min_val", "max_val", "lambd")


def plot(*activations: str | Activation, xlim: tuple[float, float] | None = None) -> Figure:
    """Draw activations in one panel and their derivatives in another, and return the figure.

    Parameters
    ----------
    *activations : str or Activation
        Names, or objects such as `fastact.get("elu", alpha=2)` and those of `fastact.activation`.
    xlim : pair of numbers, optional
        The inputs to draw. By default they cover every curve's bends and corners.

    Examples
    --------
    >>> import fastact as fa
    >>> from fastact.plot import plot
    >>> figure = plot("gelu", "relu", fa.get("leaky_relu", negative_slope=0.2))
    >>> figure.savefig("activations.png")
    """
    if not activations:
        raise TypeError('plot needs at least one activation, as in plot("gelu")')
    chosen = [_resolve(each) for each in activations]
    low, high = _window(chosen) if xlim is None else xlim
    if not (low < high and isfinite(high - low)):
        raise ValueError(f"xlim must be two finite numbers, the smaller first, but is {xlim}")
    try:
        from matplotlib import pyplot
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "plotting needs matplotlib, which is fastact's plot extra: "
            'run pip install ".[plot]" in a clone of fastact',
            name=error.name,
        ) from error

    figure, (values, slopes) = pyplot.subplots(1, 2, figsize=(10, 4), layout="constrained")
    x = np.linspace(low, high, _SAMPLES)
    for index, activation in enumerate(chosen):
        framed = _description(activation).framed if xlim is None else None
        dashes = ("-", "--", ":", "-.")[index // 10 % 4]  # there are only ten colours
        style = {"label": _label(activation), "color": f"C{index}", "linestyle": dashes}
        dots = _dots(index, len(chosen), low, high)
        _draw(values, activation, x, framed, dots, **style)
        _draw(slopes, activation.grad, x, framed, dots, **style)
    for axes, title in ((values, "Value"), (slopes, "Derivative")):
        axes.set(title=title, xlabel="x", xlim=(low, high))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    columns = 1 + len(chosen) // 18
    figure.legend(handles=values.lines, loc="outside right center", frameon=False, ncols=columns)
    return figure


def _resolve(given: str | Activation) -> Activation:
    activation = get(given) if isinstance(given, str) else given
    if not isinstance(activation, Activation):
        raise TypeError(f"plot takes elementwise activations or their names, not {given!r}")
    for name, value in activation.params.items():
        if np.ndim(value):
            raise ValueError(f"{activation.name}'s {name} is an array; bind one number to plot it")
    for argument in activation._form.signature.arguments:
        if argument.role is Role.PARAMETER and argument.name not in activation.params:
            raise ValueError(
                f"{activation.name}'s {argument.name} has no default; bind one with fastact.get"
            )
    return activation


def _description(activation: Activation) -> Description:
    """A user's formula has the default window, even if it has a built-in's name."""
    own = Description(activation.name, "", "", "")
    return own if activation._form.signature.is_formula else DESCRIPTIONS[activation.name]


def _label(activation: Activation) -> str:
    defaults = {a.name: a.default for a in activation._form.signature.arguments}
    changed = [f"{k}={float(v):g}" for k, v in activation.params.items() if v != defaults[k]]
    return f"{activation.name}({', '.join(changed)})" if changed else activation.name


def _window(activations: Sequence[Activation]) -> tuple[float, float]:
    ends: list[float] = []
    for activation in activations:
        ends += _description(activation).window
        for name, value in activation.params.items():
            if name in _CORNERS and isfinite(value):
                reach = 1.5 * float(value)
                ends += (-reach, reach) if name == "lambd" else (reach,)
    return min(ends), max(ends)


def _dots(index: int, count: int, low: float, high: float) -> _Array:
    """Where a curve has dots. The curves take turns, so one that lies under another still shows."""
    if count == 1:
        return np.empty(0)
    places = count * min(max(_MOST_DOTS // count, 1), 8)
    return low + (high - low) * ((np.arange(index, places, count) + 0.5) / places)


def _jumps(function: Callable[[_Array], Any], x: _Array) -> tuple[_Array, _Array]:
    """The points just before and just after each jump that lies between two samples.

    Each gap is halved again and again, keeping the half in which the function changes more.
    Where it is continuous that change dwindles; across a jump it stays.
    """
    before, after = x[:-1], x[1:]
    with np.errstate(invalid="ignore", over="ignore"):
        whole = abs(function(after) - function(before))
        for _ in range(30):
            middle = before + (after - before) / 2
            y = function(middle)
            first = abs(y - function(before)) > abs(function(after) - y)
            before, after = np.where(first, before, middle), np.where(first, middle, after)
        rounding = 1e-12 * (1 + abs(y))
        found = abs(function(after) - function(before)) > whole / 1000 + rounding
    return before[found], after[found]


def _draw(
    axes: Axes,
    function: Callable[[_Array], Any],
    x: _Array,
    framed: tuple[float, float] | None,
    dots: Iterable[float] = (),
    **style: Any,
) -> None:
    """One line, broken at each jump. Only the inputs within `framed` set the axes' height."""
    before, after = _jumps(function, x)
    places = np.repeat(np.searchsorted(x, before, side="right"), 3)
    x = np.insert(x, places, np.column_stack([before, np.full_like(before, np.nan), after]).ravel())
    y = function(x)
    shown = np.ones(len(x), bool) if framed is None else (framed[0] <= x) & (x <= framed[1])
    (line,) = axes.plot(x[shown], y[shown], **style)
    line.set_data(x, y)  # unlike plot, this leaves the limits as they are
    if nearest := [int(np.nanargmin(abs(x - dot))) for dot in dots]:
        line.set(marker="o", markersize=6, markeredgewidth=0, markevery=nearest)
