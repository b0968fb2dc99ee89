"""NumPy's reductions on symbols, written in a few: a sum, the extremes and a count.

Each of those notes its `habits`: the ways in which other libraries' methods of the same name differ
from NumPy's.
"""

from __future__ import annotations

from math import inf
from typing import Any

import numpy as np

from .._binding.tape import apply_word, refuse_for, unknown_word, written
from .._functions.vocabulary import Habit
from .spellings import SPELLINGS as SPELLINGS  # with those that this module adds
from .spellings import as_axis, astype, spells

_NOT_GIVEN: Any = object()
_Habits = tuple[str, ...]


def _reduction(name: str, a: Any, axis: Any, keepdims: Any, habits: _Habits) -> Any:
    return apply_word((name, as_axis(axis), bool(keepdims), habits), a)


def total(a: Any, axis: Any, keepdims: Any, habits: _Habits = ()) -> Any:
    return _reduction("sum", a, axis, keepdims, habits)


def largest(a: Any, axis: Any, keepdims: Any) -> Any:
    """A maximum that is -inf for an empty row."""
    return _reduction("top", a, axis, keepdims, ())


def count(a: Any, axis: Any, keepdims: Any) -> Any:
    return _reduction("count", a, axis, keepdims, ())


def _axis_and_habits(axis: Any) -> tuple[Any, _Habits]:
    if axis is _NOT_GIVEN:
        return None, (Habit.SKIPS_NAN, Habit.WORKS_BY_COLUMN)
    return axis, (Habit.SKIPS_NAN,)


def _delivered(result: Any, dtype: Any, out: Any) -> Any:
    result = result if dtype is None else astype(result, dtype)
    return result if out is None else written(out, result)


def _terms(a: Any, dtype: Any, where: Any) -> Any:
    a = a if dtype is None else astype(a, dtype)
    return a if where is True else np.where(where, a, 0)


def _count_where(a: Any, axis: Any, keepdims: Any, where: Any) -> Any:
    if where is True:
        return count(a, axis, keepdims)
    return total(np.logical_and(np.ones_like(a), where), axis, keepdims)


@spells(np.sum, ".sum")
def _sum(
    a: Any,
    axis: Any = _NOT_GIVEN,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Any:
    axis, habits = _axis_and_habits(axis)
    return _delivered(total(_terms(a, dtype, where), axis, keepdims, habits), dtype, out)


@spells(np.mean, ".mean")
def _mean(
    a: Any,
    axis: Any = _NOT_GIVEN,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Any:
    axis, habits = _axis_and_habits(axis)
    whole = total(_terms(a, dtype, where), axis, keepdims, habits)
    return _delivered(whole / _count_where(a, axis, keepdims, where), dtype, out)


@spells(np.average)
def _average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: bool = False) -> Any:
    if weights is None:
        return _mean(a, axis, keepdims=keepdims)
    if np.ndim(weights) == 1 and isinstance(axis, int):
        weights = np.reshape(weights, (-1, *[1] * (np.ndim(a) - 1 - axis % np.ndim(a))))
    return total(np.multiply(a, weights), axis, keepdims) / total(
        np.zeros_like(a, float) + weights, axis, keepdims
    )


@spells(np.dot, np.inner, np.vdot, ".dot")
def _dot(a: Any, b: Any) -> Any:
    if np.ndim(a) != 1 or np.shape(a) != np.shape(b):
        refuse_for(unknown_word("a matrix product"), a, b)
    return total(np.multiply(a, b), None, False)


@spells(np.var)
def _var(
    a: Any,
    axis: Any = _NOT_GIVEN,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: bool = False,
) -> Any:
    axis, habits = _axis_and_habits(axis)
    if ddof is _NOT_GIVEN:
        ddof, habits = 0, (*habits, Habit.IS_UNBIASED)
    a = _terms(a, dtype, True)
    mean = total(a, axis, True) / count(a, axis, True)
    freedom = count(a, axis, keepdims)
    freedom = freedom if type(ddof) is int and not ddof else np.maximum(freedom - ddof, 0)
    return _delivered(total(np.square(a - mean), axis, keepdims, habits) / freedom, dtype, out)


@spells(np.std)
def _std(
    a: Any,
    axis: Any = _NOT_GIVEN,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: bool = False,
) -> Any:
    return _delivered(np.sqrt(_var(a, axis, dtype, None, ddof, keepdims)), dtype, out)


def _as_method(function: Any) -> Any:
    def method(a: Any, *values: Any, **keywords: Any) -> Any:
        return function(a, *values, **({"ddof": _NOT_GIVEN} if len(values) < 4 else {}) | keywords)

    return method


SPELLINGS |= {f".{each.__name__}": _as_method(SPELLINGS[each]) for each in (np.var, np.std)}


@spells(np.max, np.amax, ".max")
def _max(a: Any, axis: Any = _NOT_GIVEN, out: Any = None, keepdims: bool = False) -> Any:
    axis, habits = _axis_and_habits(axis)
    return _delivered(_reduction("max", a, axis, keepdims, habits), None, out)


@spells(np.min, np.amin, ".min")
def _min(a: Any, axis: Any = _NOT_GIVEN, out: Any = None, keepdims: bool = False) -> Any:
    axis, habits = _axis_and_habits(axis)
    return _delivered(_reduction("min", a, axis, keepdims, habits), None, out)


@spells(np.ptp)
def _ptp(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return _max(a, axis, None, keepdims) - _min(a, axis, None, keepdims)


@spells(np.any, ".any")
def _any(a: Any, axis: Any = _NOT_GIVEN, *, keepdims: bool = False) -> Any:
    return _sum(a != 0, axis, keepdims=keepdims) > 0


@spells(np.all, ".all")
def _all(a: Any, axis: Any = _NOT_GIVEN, *, keepdims: bool = False) -> Any:
    return _sum(a == 0, axis, keepdims=keepdims) == 0


@spells(np.count_nonzero)
def _count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return total(a != 0, axis, keepdims)


@spells(np.linalg.norm)
def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    if ord is None or (isinstance(ord, str) and ord in ("f", "fro")):
        return np.sqrt(total(np.square(x), axis, keepdims))
    if (x.ndim if axis is None else np.size(as_axis(axis))) != 1:
        refuse_for(unknown_word(f"the matrix norm of order {ord}"), x)
    return _vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)


@spells(getattr(np.linalg, "vector_norm", None))  # since NumPy 2
def _vector_norm(x: Any, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    order = float(ord)
    if order in (inf, -inf):
        return (
            np.where((top := largest(abs(x), axis, keepdims)) < 0, 0, top)
            if order > 0
            else _min(abs(x), axis, None, keepdims)
        )
    if order in (0, 1):
        return total(abs(x) if order else x != 0, axis, keepdims)
    return total(abs(x) ** order, axis, keepdims) ** (1 / order)


def _of_ufunc(function: Any) -> Any:
    return lambda a, axis=0, **keywords: function(a, axis, **keywords)


_BY_UFUNC = {"add": np.sum, "maximum": np.max, "minimum": np.min}
SPELLINGS |= {f"{name}.reduce": _of_ufunc(SPELLINGS[each]) for name, each in _BY_UFUNC.items()}
