"""Write docs/activations.md and its picture from the list of activations.

python -m tools.gallery
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from math import ceil
from pathlib import Path

import numpy as np

import fastact as fa
from fastact._functions.activations import DESCRIPTIONS, PRESETS, Description
from fastact.plot import _SAMPLES, _draw, _jumps, _window

DOCS = Path(__file__).resolve().parent.parent / "docs"
PAGE, PICTURE = DOCS / "activations.md", DOCS / "images" / "gallery.png"
COLUMNS = 6

TEMPLATE = """\
<!-- `python -m tools.gallery` writes this page, from fastact/_functions/activations.py. -->

# The activations

fastact has {count} elementwise activations. Call one to get its value, and use its methods for
derivatives and [backpropagation](training.md).

```python
import numpy as np
import fastact as fa

x = np.linspace(-3, 3, 7)
y = fa.elu(x, alpha=0.5)
slope = fa.elu.grad(x, alpha=0.5)
curvature = fa.elu.grad2(x, alpha=0.5)
```

![The curve and the derivative of each activation](images/gallery.png)

## Formulas

The picture and the ranges are for the default parameters. The last column shows `accepts_y`, which
says whether `backward` can [work from the output](training.md#from-x-or-from-y). `linear` can do so
for any slope, since its derivative is the same everywhere.

{formulas}

[Accuracy](accuracy.md) gives the error bounds, and the results for NaN and infinite inputs.

## Parameters

A parameter is a number or [an array](training.md#array-parameters). An invalid value raises
`ValueError`. Unless the data is float64, the value must also be
[valid as a float32](accuracy.md#operands-beyond-float32). You can
[train the parameters](training.md#learnable-parameters) of {learnable}.

{parameters}

## Slopes at kinks

Where a curve has a corner or a jump, `grad` and `backward` use the slopes below, which agree with
torch wherever it has the function. If a parameter moves a corner, the slope there still comes from
the same side.

{kinks}

Two functions have a corner at 0 only with other parameters. The slope there is `alpha` for `elu`,
and 0.5 for `squareplus` with `b=0`.

`grad2` uses the same side as `grad`, so it is 0 at the corner of `relu` and 1.7581 at that of
`selu`. In some functions only the second derivative jumps. At 0, it is 1 for `elu` and `celu`, and
0 for `relu2` and `softsign`. At ±1, it is 0 for `sparse_plus`.

## Other names

[`fa.get`](training.md#activations-by-name) also knows these names, and
[those in model configs](configs.md).

{aliases}

## Drawing them

`plot` takes names or activations, and returns a matplotlib figure with the values in one panel and
the derivatives in the other. Staggered dots keep curves visible where they coincide.
It needs the `plot` extra: run `pip install ".[plot]"` in a clone.

```python
from fastact.plot import plot

figure = plot("gelu", "relu", fa.get("elu", alpha=0.5), xlim=(-3, 2))
figure.savefig("activations.png")  # or matplotlib.pyplot.show()
```

The command line draws the same picture, lists the activations, and describes the build:

```sh
python -m fastact plot gelu relu elu:alpha=0.5 --xlim -3 2 -o activations.png
python -m fastact list
python -m fastact info
python -m fastact --version
```
"""


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), *rows))


def number(value: float) -> str:
    """In decimals if a few are enough, or else as a simple fraction if it is one."""
    fraction = Fraction(value).limit_denominator(12)
    is_fraction = float(fraction) == value != round(value, 4)
    return str(fraction) if is_fraction else f"{value + 0.0:.5g}"


def samples(activation: fa.Activation) -> np.ndarray:
    return np.linspace(*_window([activation]), _SAMPLES)


def formula_row(entry: Description) -> list[str]:
    from_y = "yes" if entry.from_y else ""
    if entry.from_y_unless_negative:
        from_y = f"if `{entry.from_y_unless_negative}` ≥ 0"
    span = entry.range.replace("inf", "∞").replace("-", "−")
    return [f"`{entry.name}`", f"`{entry.formula}`<br>{entry.summary}.", span, from_y]


def parameter_rows(entry: Description) -> Iterator[list[str]]:
    for p in entry.parameters:
        rule = p.domain.words + (f"; at most `{p.at_most}`" if p.at_most else "")
        yield [f"`{entry.name}`", f"`{p.name}={number(p.default)}`", rule]


def kinks(activation: fa.Activation) -> Iterator[tuple[float, float]]:
    """Each corner or jump, and the slope there."""
    x = samples(activation)
    near = np.concatenate([*_jumps(activation, x), *_jumps(activation.grad, x)])
    for point in np.unique(near.round(6)):
        yield float(point), float(activation.grad(point))


def kink_rows() -> Iterator[list[str]]:
    names: dict[tuple[float, float], list[str]] = {}
    for name in fa.ACTIVATIONS:
        for kink in kinks(fa.get(name)):
            names.setdefault(kink, []).append(f"`{name}`")
    for kink in sorted(names):
        yield [", ".join(names[kink]), *(number(value).replace("-", "−") for value in kink)]


def page() -> str:
    entries = DESCRIPTIONS.values()
    *learnable, last = (f"`{entry.name}`" for entry in entries if entry.learnable)
    aliases = [
        [", ".join(f"`{alias}`" for alias in entry.aliases), f"`{entry.name}`"]
        for entry in entries
        if entry.aliases
    ]
    for alias, (name, params) in PRESETS.items():
        settings = ", ".join(f"`{key}={number(value)}`" for key, value in params.items())
        aliases.append([f"`{alias}`", f"`{name}` with {settings}"])
    return TEMPLATE.format(
        count=len(entries),
        formulas=table(["Name", "Formula", "Range", "From y"], map(formula_row, entries)),
        learnable=f"{', '.join(learnable)} and {last}",
        parameters=table(
            ["Name", "Parameter and default", "Must be"],
            [row for entry in entries for row in parameter_rows(entry)],
        ),
        kinks=table(["Name", "At x", "Slope"], kink_rows()),
        aliases=table(["Name", "Gives"], aliases),
    )


def caption() -> str:
    """What the picture shows. It is stored in the file, so that a test can tell a stale one."""
    return "\n".join(
        f"{name}: {entry.formula} {fa.get(name).params}" for name, entry in DESCRIPTIONS.items()
    )


def save_picture(path: Path) -> None:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure
    from PIL import Image, PngImagePlugin

    rows = ceil(len(fa.ACTIVATIONS) / COLUMNS)
    figure = Figure(figsize=(2 * COLUMNS, 1.65 * rows), dpi=110, layout="constrained")
    for place, name in enumerate(fa.ACTIVATIONS, 1):
        axes, activation = figure.add_subplot(rows, COLUMNS, place), fa.get(name)
        x, framed = samples(activation), DESCRIPTIONS[name].framed
        _draw(axes, activation, x, framed, label="value", linewidth=2)
        _draw(axes, activation.grad, x, framed, label="derivative", linewidth=1.3)
        axes.set(title=name, xlim=(x[0], x[-1]))
        axes.locator_params(nbins=4, steps=[1, 2, 5, 10])
        axes.tick_params(labelsize=9, length=0)
        axes.spines[:].set_visible(False)
        axes.grid(color="0.9")
    figure.legend(handles=axes.lines, loc="outside upper center", ncols=2, frameon=False)

    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Description", caption())
    pixels = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    pixels.quantize(64, Image.Quantize.MAXCOVERAGE).save(path, optimize=True, pnginfo=notes)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
    save_picture(PICTURE)
