"""The kinds of call on which a library of kernels is most likely to lose."""

from __future__ import annotations

from collections.abc import Iterator
from importlib.util import find_spec

from ...harness.row import Row
from .case import Case
from .declared import row_of
from .undeclared import CONTAINERS, container_row, formula_row, numba_row, scalar_row


def _cases(dtype: str) -> Iterator[Case]:
    yield Case("sigmoid_cross_entropy", (65_536,), dtype, boolean=True)
    for name in ("relu", "tanh"):
        yield Case(name, (65_536,), dtype, options=("out", "where"))
    for function in ("softmax", "softmax.backward", "log_softmax.backward", "logsumexp"):
        for shape, axis in [
            ((8_000, 5), 1),
            ((2_000, 20), 1),
            ((2_000, 5, 7), 1),
            ((20, 3_000), 0),
        ]:
            yield Case(function, shape, dtype, axes=(axis,))
    yield Case("softmax.backward", (64, 1_000), dtype, axes=(1,))
    learning = "layer_norm.backward_with_params"
    for shape in (8_000, 5), (2_000, 20), (1_000, 40):
        yield Case("layer_norm", shape, dtype, axes=(1,), varying=(1,), options=("weight", "bias"))
        yield Case(learning, shape, dtype, axes=(1,), varying=(1,), options=("weight", "bias"))
    for side in 4, 7, 16:
        batch, groups = (32, 32, side, side), (32, 8, 4, side, side)
        yield Case(learning, batch, dtype, axes=(0, 2, 3), varying=(1,), options=("weight", "bias"))
        yield Case(
            learning, groups, dtype, axes=(2, 3, 4), varying=(1, 2), options=("weight", "bias")
        )
    for shape, axis in [
        ((64, 64, 4, 4), 1),
        ((64, 32, 7, 7), 1),
        ((8_000, 8), 0),
        ((20_000, 3), 0),
    ]:
        yield Case("prelu", shape, dtype, options=("alpha",), varying=(axis,))
    ignoring = ("ignore_index", "grad_out")
    yield Case("softmax_cross_entropy", (512, 1_000), dtype, axes=(1,), options=ignoring)


def _formulas(dtype: str) -> Iterator[Row]:
    yield formula_row("dropout", Case("formula", (65_536,), dtype, boolean=True))
    for name in ("x ** k", "x ** -0.5", "x ** w"):
        yield formula_row(name, Case("formula", (65_536,), dtype))
    for length in 4, 8, 16:
        yield formula_row("affine", Case("formula.backward", (8_000, length), dtype, varying=(0,)))


def _in_numba(dtype: str) -> Iterator[Row]:
    yield numba_row("sigmoid", 0, dtype)
    for name in ("softmax", "logsumexp"):
        yield from (numba_row(name, length, dtype) for length in (2, 4, 10))


def rows() -> Iterator[Row]:
    for dtype in ("float64", "float32"):
        yield from map(row_of, _cases(dtype))
        yield from _formulas(dtype)
        yield from _in_numba(dtype) if find_spec("numba") else ()
    yield row_of(Case("reglu", (65_536,), boolean=True))
    yield row_of(Case("softmax.backward", (4, 200_000), "float16", axes=(1,)))
    for kind, container in CONTAINERS.items():
        for shape in [(16, 4), (10_000, 20)] * bool(find_spec(container.package)):
            dtype = "float32" if kind == "mixed DataFrame" else "float64"
            yield container_row(kind, Case("tanh", shape[: container.ndim], dtype))
    yield from (scalar_row("sigmoid", number) for number in ("0.3", "float64(0.3)"))
    inputs = {"x": "normal(16)"}
    for ours, theirs in [
        ("'relu'", "maximum(x, 0)"),
        ("'leaky_relu', negative_slope=0.2", "maximum(x, 0.2 * x)"),
    ]:
        ways = {"fastact": [f"out = fa.get({ours})(x)"], "numpy": [theirs]}
        yield Row(f"get({ours}) at each call, 16 elements", inputs, ways)
