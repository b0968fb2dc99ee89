"""The operands of a row. Every library gets the same values at the same alignment.

A row's expressions may use NumPy's names, `np`, `special` (SciPy's), `reference` (fastact's),
`batch`, earlier operands, and `draw`, `normal` and `like` below.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import special

from fastact import reference

from .row import Row
from .source import names_in

Array = NDArray[Any]
Operands = dict[str, Any]

# How many times longer the stored last axis is, and the view of that.
_VIEWS = {
    "contiguous": (1, lambda base: base),
    "column slice": (3, lambda base: np.split(base, 3, -1)[1]),
    "transposed": (1, lambda base: base.reshape(base.shape[::-1]).T),
    "x[::2]": (2, lambda base: base[..., ::2]),
}
LAYOUTS = tuple(_VIEWS)

_HUGE_PAGE = 2 << 20
_PERIOD = 1_000_003  # longer inputs repeat, which no branch predictor can exploit


def dtype_named(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        import ml_dtypes

        return np.dtype(ml_dtypes.bfloat16)
    return np.dtype(name)


def aligned(shape: Sequence[int], dtype: DTypeLike) -> Array:
    """An empty array at the start of a huge page.

    Scattered small pages collide in the cache by chance, which would hand each process its own
    luck. NumPy asks for huge pages from 4 MB up.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    block = np.empty(size + 2 * _HUGE_PAGE, np.uint8)
    start = -block.ctypes.data % _HUGE_PAGE
    return block[start : start + size].view(dtype).reshape(shape)


def in_order_of(model: Any, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An empty array in the model's memory order, as a new result would be."""
    transposed = isinstance(model, np.ndarray) and np.isfortran(model)
    return aligned(shape[::-1], dtype).T if transposed else aligned(shape, dtype)


def like(model: Array, values: Any = 0, dtype: DTypeLike | None = None) -> Array:
    array = in_order_of(model, model.shape, dtype or model.dtype)
    array[...] = values
    return array


@lru_cache(maxsize=8)
def _standard_normal(seed: int, count: int) -> Array:
    return np.random.default_rng(seed).standard_normal(count)


def _draw(
    values: Callable[[Array], Array],
    shape: Sequence[int],
    *,
    seed: int,
    dtype: str,
    layout: str = "contiguous",
) -> Array:
    stretch, view = _VIEWS[layout]
    base = aligned([*shape[:-1], *(stretch * last for last in shape[-1:])], dtype_named(dtype))
    flat = base.reshape(-1)
    period = values(_standard_normal(seed, min(math.prod(shape), _PERIOD))).astype(base.dtype)
    for start in range(0, flat.size, period.size or 1):
        flat[start : start + period.size] = period[: flat.size - start]
    return view(base)


def _vocabulary(row: Row, seed: int) -> dict[str, Any]:
    draw = partial(_draw, seed=seed, dtype=row.dtype)
    words = {"draw": draw, "normal": lambda *shape: draw(lambda z: 3 * z, shape), "like": like}
    modules = {"np": np, "special": special, "reference": reference}
    return vars(np) | words | modules | {"batch": row.batch}


def make_inputs(row: Row) -> Operands:
    inputs: Operands = {}
    for seed, (name, expression) in enumerate(row.inputs.items()):
        inputs[name] = eval(expression, _vocabulary(row, seed) | inputs)
    return inputs


def named_by(text: str, row: Row, operands: Operands) -> Operands:
    """The operands and spares that it reads. Spares are new, so they hold no earlier result."""
    names = names_in(text)
    found = {name: value for name, value in operands.items() if name in names}
    for name in sorted(names & row.spares.keys() - set(re.findall(r"(\w+) = ", text))):
        scope = _vocabulary(row, 0) | operands
        found[name] = eval(row.spares[name], scope | named_by(row.spares[name], row, operands))
    return found
