"""Calls whose layouts, dtypes or sizes invite a slow path, against plain NumPy."""

from __future__ import annotations

from .contest import Contest

_OUT = "; out = np.empty(x.shape, x.dtype)"
_PRELU = "fa.prelu(x, alpha, out=out)"
_PLAIN_PRELU = (
    "out = np.where(x > 0, x, alpha * x)",
    "np.multiply(x, alpha, out=out); np.maximum(x, out, out=out)",  # for slopes up to 1
)
_TANH, _PLAIN_TANH = "fa.tanh(x, out=out)", ("np.tanh(x, out=out)",)
_SLOPES = "x = normal(512, 512); alpha = special.expit(normal(512, 512))"
_SOFTMAX = "e = np.exp({0} - {0}.max()); out = e; out /= e.sum()"
_PHI = "special.ndtr(x) + x * np.exp(-x * x / 2) * (2 * np.pi) ** -0.5"

LAYOUTS = (
    Contest(
        "prelu, slopes of full size, all in Fortran order",
        f"{_SLOPES}; x, alpha = x.T, alpha.T; out = np.empty_like(x)",
        _PRELU,
        _PLAIN_PRELU,
    ),
    Contest(
        "prelu, slopes of full size, only they in Fortran order",
        f"{_SLOPES}.T{_OUT}",
        _PRELU,
        _PLAIN_PRELU,
    ),
    Contest(
        "prelu, float64 slopes of full size", f"{_SLOPES}.astype(float){_OUT}", _PRELU, _PLAIN_PRELU
    ),
    Contest(
        "leaky_relu.backward from y, slopes of full size",
        f"{_SLOPES}; y, g = x, normal(512, 512){_OUT}",
        "fa.leaky_relu.backward(g, y=y, negative_slope=alpha, out=out)",
        ("out = np.where(y > 0, g, alpha * g)", "np.maximum(y > 0, alpha, out=out); out *= g"),
    ),
    Contest(
        "softmax of all 200,000 × 3, where of 3",
        f"x = normal(200_000, 3); keep = np.array([True, False, True]){_OUT}",
        "fa.softmax(x, None, where=keep, out=out)",
        ("z = np.where(keep, x, -np.inf); " + _SOFTMAX.format("z"),),
    ),
    Contest(
        "softmax of all x[:, :3]",
        f"x = normal(200_000, 8)[:, :3]{_OUT}",
        "fa.softmax(x, None, out=out)",
        (_SOFTMAX.format("x"),),
    ),
    Contest(
        "tanh of N × 2 × 2, last axes swapped",
        f"x = normal(65_536, 2, 2).swapaxes(1, 2){_OUT}",
        _TANH,
        _PLAIN_TANH,
    ),
    Contest(
        "prelu of N × 2 × 2, slopes 2 × 1",
        f"x = normal(65_536, 2, 2); alpha = special.expit(normal(2, 1)){_OUT}",
        _PRELU,
        _PLAIN_PRELU,
    ),
    Contest(
        "tanh of x[:, :3, :3]", f"x = normal(32_768, 4, 4)[:, :3, :3]{_OUT}", _TANH, _PLAIN_TANH
    ),
    Contest(
        "softmax.backward of 8 × 2 × 65,536, axis 1",
        f"x = normal(8, 2, 65_536); y, g = special.softmax(x, 1), normal(*x.shape) / 3{_OUT}",
        "fa.softmax.backward(g, y=y, axis=1, out=out)",
        (
            "out = y * (g - (g * y).sum(1, keepdims=True))",
            "np.multiply(g, y, out=out); np.subtract(g, out.sum(1, keepdims=True), out=out); "
            "out *= y",
        ),
    ),
    Contest(
        "logsumexp of 2 × 20,000, axis 0",
        "x = normal(2, 20_000)",
        "out = fa.logsumexp(x, 0)",
        ("top = x.max(0); out = top + np.log(np.exp(x - top).sum(0))", "out = np.logaddexp(*x)"),
    ),
    *(
        Contest(
            f"hardmax of {rows:,} × {columns:,}, axis {axis}",
            f"x = normal({rows}, {columns}){_OUT}",
            f"fa.hardmax(x, {axis}, out=out)",
            (f"out.fill(0); np.put_along_axis(out, x.argmax({axis}, keepdims=True), 1, {axis})",),
        )
        for rows, columns, axis in [(64, 1_024, 1), (2, 20_000, 0)]
    ),
)

CASTS = (
    Contest(
        "gelu.backward in place, g a float64 scalar",
        "x = out = normal(512, 512)",
        "fa.gelu.backward(1 / np.sqrt(64), x=x, out=x)",
        (f"np.multiply(1 / np.sqrt(64), {_PHI}, out=x)",),
    ),
    Contest(
        "tanh of int8, into float32",
        "out = normal(512, 512); x = out.astype(np.int8)",
        _TANH,
        ("np.tanh(x, out=out, dtype=np.float32)",),
    ),
    Contest(
        "tanh of float32, into float64",
        "x = normal(512, 512); out = np.empty(x.shape)",
        _TANH,
        _PLAIN_TANH,
    ),
)

_ROW = f"x = normal(16); g, y = normal(16), special.softmax(x); labels = np.array(3){_OUT}"
_ROW_CALLS = (
    *(
        f"fa.{name}(x, out=out)"
        for name in ("softmax", "log_softmax", "sparsemax", "hardmax", "rms_norm")
    ),
    *(f"fa.{name}.backward(g, y=y, out=out)" for name in ("softmax", "log_softmax", "sparsemax")),
    "out = fa.logsumexp(x)",
    "out = fa.softmax_cross_entropy(x, labels)",
)

SMALL_ROWS = tuple(
    Contest(f"`{call.removeprefix('out = ')}`", _ROW, call, ("np.negative(x, out=out)",), True)
    for call in _ROW_CALLS
)

NUMBERS_AND_FRAMES = (
    Contest(
        "sigmoid of a Python float", "", "out = fa.sigmoid(0.3)", ("out = special.expit(0.3)",)
    ),
    *(
        Contest(
            f"tanh of a DataFrame of {rows} × {columns:,}",
            f"x = pandas.DataFrame(normal({rows}, {columns}))",
            "out = fa.tanh(x)",
            ("out = np.tanh(x)",),
            needs=("pandas",),
        )
        for rows, columns in [(50, 20_000), (4, 4)]
    ),
)

TABLES = {
    "Awkward layouts": LAYOUTS,
    "Mixed dtypes": CASTS,
    "Rows of 16, against `np.negative`": SMALL_ROWS,
    "Numbers and DataFrames": NUMBERS_AND_FRAMES,
}
