"""Whether a result is the reference's. A wrong one is never timed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastact import reference

from .operands import Array, Operands, dtype_named, in_order_of
from .row import Row
from .source import NUMPY_NAMES, NUMPY_WORDS, ending_with, parts, translations

# Loose enough for the peers, which drop the tails' digits; tight enough, in the two wide types,
# to tell gelu from gelu_tanh.
_TOLERANCE = {"float64": 1e-8, "float32": 2e-5, "float16": 8e-3, "bfloat16": 6e-2}
_SAMPLE = 65_536  # elements; the reference is slow, and 16M in float64 would take gigabytes


def _widened(value: Any) -> Any:
    is_real = isinstance(value, np.ndarray) and value.dtype.kind not in "iub"
    return value.astype(np.float64) if is_real else value


class Expected:
    """A row's results by the reference. Make it before anything has overwritten the inputs."""

    def __init__(self, row: Row, inputs: Operands) -> None:
        self._row, self._inputs = row, inputs
        text = next(translations(row.reference or row.spellings["fastact"][0], NUMPY_WORDS))
        self._code = compile(ending_with("out =", text), "<reference>", "exec")

        # Counted from the last item, where a mishandled remainder would be.
        self._sample = slice(None, None, -((row.elements // _SAMPLE) | 1))
        self._values = self._exact(self._sample)
        self._is_sum = self._has_items = [False] * len(self._values)
        if row.batched:
            pairs = zip(self._exact([0]), self._exact([0, 0]), strict=True)
            self._is_sum = [one.shape == two.shape for one, two in pairs]
            self._has_items = [not is_sum for is_sum in self._is_sum]
            if any(self._is_sum):
                self._sum_every_item()
        else:
            self._is_sum = [value.size < self._values[0].size for value in self._values]
        self._shapes = [
            (row.batch, *value.shape[1:]) if has_items else value.shape
            for value, has_items in zip(self._values, self._has_items, strict=True)
        ]
        arrays = (value for value in inputs.values() if isinstance(value, np.ndarray))
        self._dtypes = {dtype_named(row.dtype), *(a.dtype for a in arrays if a.dtype.kind == "f")}
        if "c" in row.spares:  # a container, whose columns may come out as float64
            self._dtypes.add(np.dtype(np.float64))

    def _exact(self, items: slice | list[int]) -> list[Array]:
        batched = self._row.batched
        names = NUMPY_NAMES | {"fa": reference}
        for name, value in self._inputs.items():
            names[name] = _widened(value[items] if name in batched else value)
        names["out"] = None
        with np.errstate(all="ignore"):
            exec(self._code, names)
        return [np.asarray(part, np.float64) for part in parts(names["out"])]

    def _sum_every_item(self) -> None:
        step = max(1, _SAMPLE // self._row.width)
        totals = dict.fromkeys(np.flatnonzero(self._is_sum), 0.0)
        for start in range(0, self._row.batch, step):
            terms = self._exact(slice(start, start + step))
            totals = {index: total + terms[index] for index, total in totals.items()}
        self._values = [totals.get(index, value) for index, value in enumerate(self._values)]

    def new_out(self) -> Array | tuple[Array, ...]:
        first, dtype = next(iter(self._inputs.values()), None), dtype_named(self._row.dtype)
        out = tuple(in_order_of(first, shape, dtype) for shape in self._shapes)
        return out if len(out) > 1 else out[0]

    def admits(self, results: Sequence[Array]) -> bool:
        if [result.shape for result in results] != self._shapes:
            return False
        return all(map(self._agrees, results, self._values, self._has_items, self._is_sum))

    @np.errstate(all="ignore")
    def _agrees(self, got: Array, exact: Array, has_items: bool, is_sum: bool) -> bool:
        # Through the dtype, so that an overflow is expected as one.
        wanted = np.asarray(exact).astype(got.dtype).astype(np.float64)
        tolerance = _TOLERANCE[self._row.dtype] * (10 if is_sum else 1)
        finite = wanted[np.isfinite(wanted)]
        typical = np.sqrt(np.square(finite).sum() / max(1, finite.size))  # as terms may cancel
        floor = max(tolerance * (typical if is_sum else min(1, typical)), np.finfo("f4").tiny)
        sample = (got[self._sample] if has_items else got).astype(np.float64)
        widened = self._row.dtype in ("float16", "bfloat16") and exact is not self._values[0]
        typed = got.dtype in self._dtypes or (widened and got.dtype == np.float32)  # as a sum is
        return typed and np.allclose(sample, wanted, tolerance, floor, True)
