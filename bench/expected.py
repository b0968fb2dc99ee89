"""The arrays of a problem, and the test of its results."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .check import TOLERANCE, Convert
from .formula import function, parts
from .libraries import with_numpy
from .operands import Array, Operands, aligned, dtype_named, filled, standard_normal
from .problem import Problem

_CHUNK = 64  # rows; in float64 all at once, 16M elements would take gigabytes


def _inputs(problem: Problem) -> Operands:
    inputs = {}
    for seed, each in enumerate(problem.inputs):
        shape = (problem.rows, *each.shape[1:]) if each.has_rows else each.shape
        values = eval(each.values, vars(np) | {"z": standard_normal(seed, math.prod(shape))})
        inputs[each.name] = filled(shape or (1,), dtype_named(each.dtype), values).reshape(shape)
    return inputs


def prepare(problem: Problem) -> tuple[Operands, Callable[[Any, Convert], bool]]:
    """The inputs with `out`, and a test of results."""
    inputs = _inputs(problem)
    first = next(problem.formulas_for("numpy", with_numpy.WORDS))
    formula = function(inputs, first, with_numpy.NAMES)

    def exact(rows: slice | list[int]) -> tuple[Array, ...]:
        arrays = (inputs[each.name][rows if each.has_rows else ...] for each in problem.inputs)
        return parts(formula(*(a if a.dtype.kind in "ib" else a.astype(float) for a in arrays)))

    # Counted from the last row, where a mishandled remainder would be.
    sample = slice(None, None, -((problem.rows // _CHUNK) | 1))
    summed = [a.shape == b.shape for a, b in zip(exact([0]), exact([0, 0]), strict=True)]
    expected = list(exact(sample))
    if any(summed):
        starts = range(0, problem.rows, _CHUNK)
        chunks = (exact(slice(start, start + _CHUNK)) for start in starts)
        terms = [[p if s else 0 for p, s in zip(chunk, summed, strict=True)] for chunk in chunks]
        for index in np.flatnonzero(summed):
            expected[index] = sum(term[index] for term in terms)

    dtype = problem.inputs[0].dtype
    out = tuple(
        aligned(part.shape if is_sum else (problem.rows, *part.shape[1:]), dtype_named(dtype))
        for part, is_sum in zip(expected, summed, strict=True)
    )

    def agrees(got: Array, wanted: Array, is_sum: bool, like: Array) -> bool:
        if got.shape != like.shape or got.dtype != like.dtype:
            return False
        tolerance = TOLERANCE[dtype] * (10 if is_sum else 1)
        floor = tolerance * np.sqrt(np.mean(np.square(wanted)))  # terms may cancel
        return np.allclose((got if is_sum else got[sample]).astype(float), wanted, tolerance, floor)

    def check(result: Any, convert: Convert) -> bool:
        got = map(convert, parts(result))
        return len(parts(result)) == len(out) and all(map(agrees, got, expected, summed, out))

    return inputs | {"out": out if len(out) > 1 else out[0]}, check
