"""The rows that suites are made of: a built-in function, a formula, or a call against NumPy."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

import fastact as fa

from ..harness.row import Row, drawn
from ..libraries import FORMULA_PEERS
from . import spellings


def _gates() -> dict[str, str]:
    """Each gated unit, and the activation of its gate."""
    gates: dict[str, str] = {}
    for name in fa.ACTIVATIONS:
        with suppress(ValueError):
            if (unit := fa.get_gated(name).name) in fa.__all__:  # the others are formulas
                gates.setdefault(unit, name)
    return gates


GATES = _gates()
_FROM_Y = ("softmax", "log_softmax", "sparsemax")
_REDUCING = ("logsumexp", "softmax_cross_entropy")
_DIFFERENTIABLE = (*fa.ACTIVATIONS, *GATES, *_FROM_Y, "glu")
FUNCTIONS = (*_DIFFERENTIABLE, *_REDUCING, "hardmax", *(f"{f}.backward" for f in _DIFFERENTIABLE))
DTYPES = ("float32", "float64", "float16", "bfloat16")
IN_CACHE, LARGE, WIDTH = 65_536, 1 << 24, 1024


def in_domain(name: str) -> str:
    """Values where the function is defined: everywhere, above 0, or between 0 and 1."""
    below, above = np.isnan(fa.get(name)([-3.0, 3.0])) if name in fa.ACTIVATIONS else (False, False)
    if below and above:
        return "clip(special.expit(3 * z), 0.01, 0.99)"
    return "abs(3 * z) + 0.01" if below else "3 * z"


def built_in(
    function: str,
    shape: tuple[int, ...],
    dtype: str = "float32",
    *,
    axis: int = -1,
    values: str = "",
    layout: str = "contiguous",
) -> Row:
    name, backward = function.removesuffix(".backward"), function.endswith(".backward")
    has_y = name in _FROM_Y or (name in fa.ACTIVATIONS and fa.get(name).accepts_y)
    along = "" if axis == -1 else f", axis={axis}"
    batch = 1 if axis == 0 else shape[0]
    lengths = [str(shape[0]) if axis == 0 else "batch", *map(str, shape[1:])]
    x = drawn(values or in_domain(name), ", ".join(lengths), layout=layout)
    inputs, arguments = {"x": x, "axis": str(axis)}, ["x"]
    if name in GATES:
        inputs["up"], arguments = drawn("z", "*x.shape", layout=layout), ["x, up"]
    if name == "softmax_cross_entropy":
        inputs["labels"] = "np.random.default_rng(3).integers(0, x.shape[axis], x.sum(axis).shape)"
        arguments = ["x, labels"]
    if backward:
        result = "split(x, 2, axis)[0]" if name == "glu" else "x"
        inputs["g"] = drawn("z", f"*{result}.shape", layout=layout)
        arguments = ["g, gate=x, up=up"] if name in GATES else ["g, x=x"] * (name not in _FROM_Y)
    if backward and has_y:  # a training loop has it too, so each library may start from either
        inputs["y"] = f"like(x, reference.{name}(x{along}))"
        arguments.append("g, y=y")

    call = "out = fa.{}({}{})" if name in _REDUCING else "fa.{}({}{}, out=out)"
    ways = spellings.of_peers(GATES.get(name, name), backward, name in GATES, axis)
    ways["fastact"] = [call.format(function, each, along) for each in arguments]
    if name in fa.ACTIVATIONS:
        bounded = len(shape) == 1 and "y" not in inputs
    else:
        bounded = function in ("softmax", "log_softmax", "logsumexp") and axis == -1
    bounded &= dtype in ("float32", "float64") and not values and layout == "contiguous"
    row = Row(function, inputs, ways, dtype=dtype, batch=batch, width=math.prod(shape) // batch)
    return replace(row, spares=spellings.SPARES, bounded_as=function if bounded else "")


def of_size(function: str, size: int, dtype: str = "float32") -> Row:
    """On a flat array, or on rows of 1,024 for a function that works along an axis."""
    if function.removesuffix(".backward") in (*fa.ACTIVATIONS, *GATES):
        return built_in(function, (size,), dtype)
    length = min(size, WIDTH)
    if function.startswith("glu"):
        length += length % 2
    return built_in(function, (max(1, size // length), length), dtype)


def with_keywords(row: Row, keywords: str, **inputs: str) -> Row:
    """A built-in function's row for fastact alone, with more arguments."""
    calls = [call.replace("out=out", f"{keywords}, out=out") for call in row.spellings["fastact"]]
    return replace(
        row, inputs={**row.inputs, **inputs}, spellings={"fastact": calls}, bounded_as=""
    )


def in_place(row: Row) -> Row:
    return replace(row, inputs={**row.inputs, "out": "x"}, bounded_as="")


def negative(size: int) -> Row:
    """The yardstick for a bare call, or a bare pass over memory."""
    inputs = {"x": drawn(shape="batch")}
    return Row("np.negative", inputs, {"numpy": ["np.negative(x, out=out)"]}, "-x", batch=size)


def formula(
    label: str,
    inputs: dict[str, str],
    call: str,
    text: str,
    own: dict[str, Sequence[str]] | None = None,
    **rest: Any,
) -> Row:
    """The text is the reference, and goes to every peer that can run it, before its own ways."""
    ways = {"fastact": [call]} | {peer: [text] for peer in FORMULA_PEERS}
    for peer, texts in (own or {}).items():
        ways[peer] = [*ways.get(peer, []), *texts]
    return Row(label, inputs, ways, text, **{"batch": 64, "width": WIDTH} | rest)


def against_numpy(label: str, inputs: dict[str, str], call: str, *rivals: str, **rest: Any) -> Row:
    return Row(label, inputs, {"fastact": [call], "numpy": rivals}, **rest)


def numpy_tuned(steps: str, result: str) -> list[str]:
    """As written, and with a buffer shorter than a row, so that broadcasting copies nothing."""
    return [f"{steps}; {result}", f"old = setbufsize(256); {steps}; setbufsize(old); {result}"]
