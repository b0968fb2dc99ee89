"""The arrays of a case. Every library gets the same values at the same alignment."""

from __future__ import annotations

import math
import re
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastact import ACTIVATIONS, get, reference

from .case import GATES, Case, Layout, Values
from .problem import Problem

Array = NDArray[Any]
Operands = dict[str, Any]

_HUGE_PAGE = 2 << 20
_PERIOD = 1_000_003  # longer inputs repeat, which no branch predictor can exploit


def dtype_named(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        import ml_dtypes

        return np.dtype(ml_dtypes.bfloat16)
    return np.dtype(name)


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An empty array at the start of a huge page.

    Scattered small pages collide in the cache by chance, which would hand each process its own
    luck. NumPy asks for huge pages from 4 MB up.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    block = np.empty(size + 2 * _HUGE_PAGE, np.uint8)
    start = -block.ctypes.data % _HUGE_PAGE
    return block[start : start + size].view(dtype).reshape(shape)


@lru_cache(maxsize=8)
def standard_normal(seed: int, count: int) -> Array:
    """At most one period."""
    return np.random.default_rng(seed).standard_normal(min(count, _PERIOD))


def _special(x: Array, values: Values, dtype: np.dtype[Any]) -> Array:
    limits = np.finfo(np.float32 if dtype.name == "bfloat16" else dtype)
    factors = {
        "huge": float(limits.max) / 64,
        "tiny": float(limits.tiny) ** 0.75,  # normal, but its square is not
        "subnormal": float(limits.tiny) / 64,
        "infinite": math.inf,
        "NaN": math.nan,
    }
    if values == "mixed":  # one element in ten, at random, so that a branch on them mispredicts
        choices = [*factors.values(), *[1.0] * (9 * len(factors))]
        return x * np.random.default_rng(0).choice(choices, x.size)
    return x * factors[values]


def _input_values(case: Case) -> Array:
    x = 3 * standard_normal(0, case.size)
    if case.values != "normal":
        return _special(x, case.values, dtype_named(case.dtype))
    if case.name not in ACTIVATIONS:
        return x
    # Keep to where the function is defined: everywhere, above 0, or between 0 and 1.
    below, above = np.isnan(get(case.name)([-3.0, 3.0]))
    if below and above:
        return np.clip(1 / (1 + np.exp(-x)), 0.01, 0.99)
    return np.abs(x) + 0.01 if below else x


def filled(
    shape: tuple[int, ...], dtype: DTypeLike, values: Array, layout: Layout = "contiguous"
) -> Array:
    *outer, length = shape
    stored = {
        "contiguous": shape,
        "transposed": shape[::-1],
        "column slice": (*outer, 3 * length),
        "x[::2]": (*outer, 2 * length),
    }[layout]
    base = aligned(stored, dtype)
    flat, values = base.reshape(-1), values.astype(dtype)
    for start in range(0, flat.size, values.size):
        flat[start : start + values.size] = values[: flat.size - start]
    return {
        "contiguous": base,
        "transposed": base.T,
        "column slice": base[..., length : 2 * length],
        "x[::2]": base[..., ::2],
    }[layout]


def _result_shape(case: Case) -> tuple[int, ...]:
    shape = list(case.shape)
    if case.name == "glu":
        shape[case.axis] //= 2
    elif case.name in ("logsumexp", "softmax_cross_entropy"):
        del shape[case.axis]
    return tuple(shape)


def make_operands(case: Case) -> Operands:
    """`x` and `out`, and whichever of `g`, `y`, `up`, `labels` and `alpha` the case takes."""
    dtype = dtype_named(case.dtype)

    def random(seed: int, shape: tuple[int, ...]) -> Array:
        return filled(shape, dtype, standard_normal(seed, case.size), case.layout)

    def output() -> Array:
        shape = case.shape if case.backward else _result_shape(case)
        # In the input's memory order, as a new result would be.
        transposed = case.layout == "transposed"
        return aligned(shape[::-1], dtype).T if transposed else aligned(shape, dtype)

    x = filled(case.shape, dtype, _input_values(case), case.layout)
    operands: Operands = {"x": x, "out": x if case.in_place else output()}
    if case.name in GATES:
        operands["up"] = random(1, case.shape)
        if case.backward:
            operands["out"] = (operands["out"], output())
    if case.backward:
        operands["g"] = random(2, _result_shape(case))
        along_axis = case.name in ("softmax", "log_softmax", "sparsemax")
        if along_axis or (case.name in ACTIVATIONS and get(case.name).accepts_y):
            # A training loop has the forward result too, so each library may start from either.
            operands["y"] = output()
            axis = {"axis": case.axis} if along_axis else {}
            operands["y"][...] = getattr(reference, case.name)(x, **axis)
    if case.name == "softmax_cross_entropy":
        rng = np.random.default_rng(3)
        operands["labels"] = rng.integers(case.shape[case.axis], size=_result_shape(case))
    if case.channel_axis is not None:
        shape = [1] * x.ndim
        shape[case.channel_axis] = channels = case.shape[case.channel_axis]
        operands["alpha"] = np.linspace(0.1, 0.4, channels).astype(dtype).reshape(shape[1:])
    return operands


def arrays_for(formula: str, problem: Problem, operands: Operands) -> Operands:
    """The inputs and spares that it names. Spares are new, so they hold no earlier result."""
    inputs = {name: operands[name] for name in problem.arguments}
    spares: Operands = {}
    exec(problem.spares, vars(np) | inputs, spares)
    words = set(re.findall(r"\w+", formula))
    arrays = {name: array for name, array in inputs.items() if name in words}
    for name in sorted(words & spares.keys()):
        arrays[name] = aligned(spares[name].shape, spares[name].dtype)
        arrays[name][...] = spares[name]
    return arrays
