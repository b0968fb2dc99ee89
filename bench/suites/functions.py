"""The built-in functions against the peers."""

from __future__ import annotations

from dataclasses import replace

from fastact import ACTIVATIONS

from ..harness.row import Row
from ..harness.runner import Runner
from . import spellings
from .comparisons import Names, Tables, dimensions, with_peers
from .rows import GATES, IN_CACHE, LARGE, built_in, of_size, with_keywords

COMMON_FORWARD = (
    *("relu", "leaky_relu", "sigmoid", "tanh", "elu", "softplus"),
    *("gelu", "gelu_tanh", "silu", "mish", "softmax"),
)
COMMON = (*COMMON_FORWARD, "gelu.backward", "silu.backward")


def main(
    runner: Runner,
    function: Names = COMMON,
    size: int | None = None,
    dtype: Names = ("float32", "float64"),
    threads: int = 1,
) -> Tables:
    """13 common functions in cache, against the peers (the default)"""
    for name in dtype:
        count = size or (IN_CACHE // 2 if name == "float64" else IN_CACHE)
        rows = [of_size(each, count, name) for each in function]
        yield from with_peers(runner, f"{count:,} {name}", rows, threads)


def activations(
    runner: Runner, size: int = IN_CACHE, dtype: Names = ("float32",), threads: int = 1
) -> Tables:
    """every elementwise activation, against the peers"""
    return main(runner, ACTIVATIONS, size, dtype, threads)


def half(
    runner: Runner,
    function: Names = ("gelu", "silu", "softmax"),
    size: int = IN_CACHE,
    threads: int = 1,
) -> Tables:
    """float16 and bfloat16, against the peers"""
    return main(runner, function, size, ("float16", "bfloat16"), threads)


def large(
    runner: Runner,
    function: Names = COMMON,
    size: int = LARGE,
    dtype: Names = ("float32",),
    threads: int = 2,
) -> Tables:
    """16M elements on two threads, against the peers"""
    return main(runner, function, size, dtype, threads)


def _shaped(function: str, shape: tuple[int, ...], dtype: str, axis: int = -1) -> Row:
    label = f"{function}, {'first axis of ' * (axis == 0)}{dimensions(shape)}"
    return replace(built_in(function, shape, dtype, axis=axis), label=label)


def softmax(
    runner: Runner,
    function: Names = ("softmax", "log_softmax", "logsumexp"),
    dtype: Names = ("float32",),
    threads: int = 1,
) -> Tables:
    """the softmax family on rows of 64 to 50,257, against the peers"""
    shapes = [(1_024, 64), (512, 128), (64, 1_024), (16, 4_096), (8, 50_257)]
    for name in dtype:
        rows = [_shaped(each, shape, name) for each in function for shape in shapes]
        yield from with_peers(runner, f"Softmax in {name}", rows, threads)


def _causal(shape: tuple[int, ...], dtype: str) -> Row:
    row = with_keywords(_shaped("softmax", shape, dtype), "scale=scale, causal=True", scale="0.125")
    ways = spellings.of_peers("causal_softmax", backward=False, gated=False, axis=-1)
    return replace(row, label=f"scaled causal {row.label}", spellings={**ways, **row.spellings})


def attention(runner: Runner, dtype: Names = ("float32",), threads: int = 1) -> Tables:
    """softmax on tiny rows, on the first axis and causal, and gated units, against the peers"""
    for name in dtype:
        rows = [
            *(
                _shaped(function, shape, name, axis)
                for function in ("softmax", "log_softmax")
                for shape, axis in [((6_554, 10), -1), ((256, 256), 0)]
            ),
            _causal((12, 512, 512), name),
            *(_shaped(unit, (IN_CACHE,), name) for unit in GATES),
            _shaped("swiglu", (512, 2_048), name),
        ]
        yield from with_peers(runner, f"Attention and gates in {name}", rows, threads)
