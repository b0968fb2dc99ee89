"""Calls whose layouts, dtypes or sizes invite a slow path, against plain NumPy."""

from __future__ import annotations

from importlib.util import find_spec

from ..harness.library import Entry
from ..harness.runner import Runner
from ..libraries import NUMPY
from .comparisons import Tables, ours, with_first, with_peers
from .rows import against_numpy, negative

_PRELU = (
    "fa.prelu(x, alpha, out=out)",
    "where(x > 0, x, alpha * x)",
    "multiply(x, alpha, out=out); maximum(x, out, out=out)",  # for slopes up to 1
)
_TANH = "fa.tanh(x, out=out)", "tanh(x, out=out)"
_SQUARE = "normal(512, 512)"
_SLOPES = f"special.expit({_SQUARE})"
_SOFTMAX = "e = exp({0} - {0}.max()); e /= e.sum(); e"

LAYOUTS = (
    *(
        against_numpy(f"prelu, {label}", {"x": _SQUARE + x, "alpha": _SLOPES + alpha}, *_PRELU)
        for label, x, alpha in [
            ("slopes of full size, all in Fortran order", ".T", ".T"),
            ("slopes of full size, only they in Fortran order", "", ".T"),
            ("float64 slopes of full size", "", ".astype(float)"),
        ]
    ),
    against_numpy(
        "leaky_relu.backward from y, slopes of full size",
        {"y": _SQUARE, "alpha": _SLOPES, "g": _SQUARE},
        "fa.leaky_relu.backward(g, y=y, negative_slope=alpha, out=out)",
        "where(y > 0, g, alpha * g)",
        "np.maximum(y > 0, alpha, out=out); out *= g",
    ),
    against_numpy(
        "softmax of all 200,000 × 3, where of 3",
        {"x": "normal(200_000, 3)", "keep": "array([True, False, True])"},
        "fa.softmax(x, None, where=keep, out=out)",
        "z = where(keep, x, -inf); " + _SOFTMAX.format("z"),
    ),
    against_numpy(
        "softmax of all x[:, :3]",
        {"x": "normal(200_000, 8)[:, :3]"},
        "fa.softmax(x, None, out=out)",
        _SOFTMAX.format("x"),
    ),
    against_numpy(
        "tanh of N × 2 × 2, last axes swapped", {"x": "normal(65_536, 2, 2).swapaxes(1, 2)"}, *_TANH
    ),
    against_numpy(
        "prelu of N × 2 × 2, slopes 2 × 1",
        {"x": "normal(65_536, 2, 2)", "alpha": "special.expit(normal(2, 1))"},
        *_PRELU,
    ),
    against_numpy("tanh of x[:, :3, :3]", {"x": "normal(32_768, 4, 4)[:, :3, :3]"}, *_TANH),
    against_numpy(
        "softmax.backward of 8 × 2 × 65,536, axis 1",
        {"y": "special.softmax(normal(8, 2, 65_536), 1)", "g": "normal(*y.shape) / 3"},
        "fa.softmax.backward(g, y=y, axis=1, out=out)",
        "y * (g - (g * y).sum(1, keepdims=True))",
        "multiply(g, y, out=out); subtract(g, out.sum(1, keepdims=True), out=out); out *= y",
    ),
    against_numpy(
        "logsumexp of 2 × 20,000, axis 0",
        {"x": "normal(2, 20_000)"},
        "out = fa.logsumexp(x, 0)",
        "top = x.max(0); top + log(exp(x - top).sum(0))",
        "logaddexp(*x)",
    ),
    *(
        against_numpy(
            f"hardmax of {rows:,} × {columns:,}, axis {axis}",
            {"x": f"normal({rows}, {columns})"},
            f"fa.hardmax(x, {axis}, out=out)",
            f"out.fill(0); put_along_axis(out, x.argmax({axis}, keepdims=True), 1, {axis})",
        )
        for rows, columns, axis in [(64, 1_024, 1), (2, 20_000, 0)]
    ),
)

CASTS = (
    against_numpy(
        "gelu.backward in place, g a float64 scalar",
        {"x": _SQUARE, "out": "x"},
        "fa.gelu.backward(1 / np.sqrt(64), x=x, out=x)",
        "multiply(1 / np.sqrt(64), ndtr(x) + x * exp(-x * x / 2) * (2 * pi) ** -0.5, out=x)",
    ),
    against_numpy(
        "tanh of int8, into float32",
        {"x": f"{_SQUARE}.astype(int8)"},
        "fa.tanh(x, out=out)",
        "tanh(x, out=out, dtype=float32)",
    ),
    against_numpy(
        "tanh of float32, into float64", {"x": _SQUARE, "out": "like(x, 0, float)"}, *_TANH
    ),
)

_SIXTEEN = {"x": "normal(16)", "g": "normal(16)", "y": "special.softmax(x)", "labels": "array(3)"}
_SMALL_CALLS = (
    *(
        f"fa.{name}(x, out=out)"
        for name in ("softmax", "log_softmax", "sparsemax", "hardmax", "rms_norm")
    ),
    *(f"fa.{name}.backward(g, y=y, out=out)" for name in ("softmax", "log_softmax", "sparsemax")),
    "out = fa.logsumexp(x)",
    "out = fa.softmax_cross_entropy(x, labels)",
)
SMALL = [against_numpy(f"`{call.removeprefix('out = ')}`", _SIXTEEN, call) for call in _SMALL_CALLS]

NUMBER = against_numpy(
    "sigmoid of a Python float", {}, "out = fa.sigmoid(0.3)", "expit(0.3)", dtype="float64"
)
FRAMES = [
    against_numpy(
        f"tanh of a DataFrame of {rows} × {columns:,}",
        {"x": f"__import__('pandas').DataFrame(normal({rows}, {columns}))"},
        "out = fa.tanh(x)",
        "tanh(x)",
    )
    for rows, columns in [(50, 20_000), (4, 4)]
]


def layouts(runner: Runner) -> Tables:
    """awkward layouts, mixed dtypes, small calls and DataFrames, against plain NumPy"""
    for title, rows in {
        "Awkward layouts": LAYOUTS,
        "Mixed dtypes": CASTS,
        "Numbers and DataFrames": [NUMBER, *(FRAMES if find_spec("pandas") else [])],
    }.items():
        yield from with_peers(runner, title, rows, unit="µs per call", memory=True)
    if any(peer.build for peer in runner.peers):  # only a baseline has these calls
        yield from with_peers(runner, "Rows of 16", SMALL, unit="ns per call", memory=True)
    lines = {row.label: [Entry(NUMPY, negative(16)), ours(row)] for row in SMALL}
    columns = "`np.negative`", "fastact"
    yield with_first(runner, "Rows of 16, against `np.negative`", columns, lines, "ns per call")
