"""Write docs/activations.md and its picture from the list of activations.

python -m tools.gallery
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from math import ceil
from pathlib import Path

import numpy as np

import fastact as fa
from fastact._functions.activations import DESCRIPTIONS, PRESETS, Description
from fastact._functions.vocabulary import Domain
from fastact.plot import _SAMPLES, _draw, _jumps, _window

DOCS = Path(__file__).resolve().parent.parent / "docs"
PAGE, PICTURE = DOCS / "activations.md", DOCS / "images" / "gallery.png"
COLUMNS = 6

TEMPLATE = """\
<!-- `python -m tools.gallery` writes this page, from fastact/_functions/activations.py. -->

# The activations

fastact has {count} elementwise activations. Each is an object that gives its value, `fa.gelu(x)`,
its derivative, `fa.gelu.grad(x)`, its [second derivative](training.md#second-derivatives),
`fa.gelu.grad2(x)`, and a [backward pass](training.md), `fa.gelu.backward(g, x=x)`.
[Softmax and the gated units](softmax.md) have their own page, as do [the losses](losses.md).

![The curve and the derivative of each activation](images/gallery.png)

## Formulas

The picture and the ranges are for the default parameters. "From y" is `accepts_y`: whether
`backward` can work from the output, so that the forward pass may overwrite its input. `linear`
accepts `y` for any slope, since its derivative is the same everywhere.

{formulas}

NaN gives NaN, in values and derivatives. An infinite input gives the function's limit;
`sine_relu(-inf)` has none, and is NaN. [Accuracy](accuracy.md) gives the error of each function.

## Parameters

A parameter is a number or [an array](training.md#array-parameters). It is rounded to the type
computed in (float64 for float64 arrays, otherwise float32) and checked there, so
`softplus(x, beta=1e-60)` raises `ValueError` for a float32 `x`, where that `beta` is 0. One
that passes, but [does not fit float32](accuracy.md#operands-beyond-float32), keeps its value.

{parameters}

## Slopes at kinks

Where a curve has a corner or a jump, `grad` and `backward` use these slopes. They are torch's for
every function that torch has. Other parameters move a corner, but not the piece it belongs to.

{kinks}

Two functions gain a corner at 0 with other parameters: `elu`'s slope there is `alpha`, and that of
`squareplus` with `b=0` is 0.5.

`grad2` takes the piece that `grad` takes, so it is 0 at `relu`'s corner and 1.7581 at `selu`'s.
Where only the second derivative jumps, at 0 it is 1 for `elu` and `celu`, and 0 for `relu2` and
`softsign`. That of `sparse_plus` is 0 at ±1.

## Other names

[`fa.get`](training.md#activations-by-name) also knows these names, and
[those in model configs](configs.md).

{aliases}

## Drawing them

`plot` takes names or activations, and returns a matplotlib figure with the values in one panel and
the derivatives in the other. The curves take turns to carry a dot, so those that coincide all show.
It needs the `plot` extra: run `pip install ".[plot]"` in a clone.

```python
import fastact as fa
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


def parameter_row(entry: Description) -> list[str]:
    by_domain: dict[Domain, list[str]] = {}
    for parameter in entry.parameters:
        by_domain.setdefault(parameter.domain, []).append(f"`{parameter.name}`")
    rules = [
        domain.words if len(by_domain) == 1 else f"{' and '.join(names)}: {domain.words}"
        for domain, names in by_domain.items()
    ]
    rules += [f"`{p.name}` ≤ `{p.at_most}`" for p in entry.parameters if p.at_most]
    defaults = ", ".join(f"`{p.name}={number(p.default)}`" for p in entry.parameters)
    return [f"`{entry.name}`", defaults, "; ".join(rules), "yes" if entry.learnable else ""]


def kinks(activation: fa.Activation) -> str:
    x = samples(activation)
    near = np.concatenate([*_jumps(activation, x), *_jumps(activation.grad, x)])
    points = np.unique(near.round(6))
    slopes = (f"{number(float(activation.grad(p)))} at {number(p)}" for p in points)
    return ", ".join(slopes).replace("-", "−")


def page() -> str:
    entries = DESCRIPTIONS.values()
    by_kinks: dict[str, list[str]] = {}
    for name in fa.ACTIVATIONS:
        if slopes := kinks(fa.get(name)):
            by_kinks.setdefault(slopes, []).append(f"`{name}`")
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
        parameters=table(
            ["Name", "Defaults", "Must be", "Learnable"],
            [parameter_row(entry) for entry in entries if entry.parameters],
        ),
        kinks=table(["Name", "Slope"], [[", ".join(names), s] for s, names in by_kinks.items()]),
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
