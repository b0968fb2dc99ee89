"""NumPy's functions and methods on symbols, each written in the words of a tape.

`SPELLINGS` has a step's word for each ufunc, and a function for each of NumPy's other functions,
for ".name" of a method, and for the few things that the tape itself asks for.
"""

from __future__ import annotations

import inspect
import math
import operator
from collections.abc import Callable
from functools import wraps
from typing import Any, NoReturn, TypeVar

import numpy as np

from .._binding import tape
from .._binding.tape import apply_word, is_array_symbol, refuse_for, unknown_word, written
from .._functions import WORDS
from .._functions.words import COMPOSED
from . import geometry, steps

_Function = TypeVar("_Function", bound=Callable[..., Any])

# SciPy's ufuncs are found by name, as it is optional.
SPELLINGS: dict[Any, Any] = {
    **{getattr(np, ufunc): ufunc for word in WORDS.values() for ufunc in word.numpy},
    **{getattr(np, ufunc): ufunc for ufunc in COMPOSED},
    **{ufunc: ufunc for word in WORDS.values() for ufunc in word.scipy},
    "shape of a step": geometry.shape_of,
    "dtype of a step": steps.dtype_of,
}


def _refuse(name: str, *values: Any) -> NoReturn:
    refuse_for(unknown_word(name), *values)


def spells(*keys: Any) -> Callable[[_Function], _Function]:
    """A keyword that the function does not take is refused by name."""

    def register(function: _Function) -> _Function:
        taken, name = inspect.signature(function).parameters, function.__name__.strip("_")
        takes_any = any(each.kind is each.VAR_KEYWORD for each in taken.values())

        @wraps(function)
        def spelling(*values: Any, **keywords: Any) -> Any:
            for keyword in () if takes_any else keywords.keys() - taken.keys():
                if keywords.pop(keyword) is not None:
                    _refuse(f"{name} with {keyword}=", *values, *keywords.values())
            return function(*values, **keywords)

        SPELLINGS.update(dict.fromkeys(keys, spelling))
        return function

    return register


def as_axis(axis: Any) -> Any:
    """In Python's own types, though it may have come as an argument's symbol."""
    if isinstance(axis, tuple | list):
        return tuple(map(operator.index, axis))
    return None if axis is None else operator.index(axis)


def _into(out: Any, result: Any) -> Any:
    return result if out is None else written(out, result)


# ---- Shapes and types ----


@spells(np.shape, "shape")
def _shape(a: Any) -> tuple[int, ...]:
    shape = a.shape if hasattr(a, "shape") else np.shape(a)
    return shape if isinstance(shape, tape.Shape) else tuple(shape)


@spells("dtype")
def _dtype(argument: Any) -> Any:
    """A Python number has no say in a result's dtype, and is known by its type."""
    if type(argument) in (int, float):
        return type(argument)
    dtype = getattr(argument, "dtype", None)
    if isinstance(dtype, np.dtype):
        return dtype
    if type(dtype).__module__ == "torch":
        return np.dtype(str(dtype).removeprefix("torch."))
    dtype = np.asarray(argument).dtype
    return dtype if dtype.kind != "O" else np.dtype(np.float64)


@spells(np.ndim, ".ndim")
def _ndim(a: Any) -> int:
    return len(a.shape)


@spells(np.size, ".size")
def _size(a: Any, axis: int | None = None) -> int:
    return int(math.prod(a.shape) if axis is None else a.shape[axis])


@spells(np.result_type)
def _result_type(*values: Any) -> Any:
    return np.result_type(*(each.dtype if is_array_symbol(each) else each for each in values))


@spells(getattr(np, "astype", ".astype"), ".astype")
def astype(a: Any, dtype: Any, copy: bool = True) -> Any:
    dtype = np.dtype(dtype)
    if not copy and a.dtype == dtype:
        return a
    if dtype.kind not in "biu" and dtype.name not in ("float16", "bfloat16", "float32", "float64"):
        _refuse(f"astype({dtype})", a)
    return tape.copy_of(apply_word(steps.CAST + dtype.name, a))


# ---- Making values ----


@spells(np.copy)
def _copy(a: Any, order: str = "K") -> Any:
    return tape.copy_of(a)


@spells(np.full_like)
def full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    like = a if dtype is None else astype(a == a, dtype)
    return tape.copy_of(apply_word("full_like", like, fill_value))


@spells(np.zeros_like, np.empty_like)
def _zeros_like(a: Any, dtype: Any = None) -> Any:
    return full_like(a, 0, dtype)


@spells(np.ones_like)
def _ones_like(a: Any, dtype: Any = None) -> Any:
    return full_like(a, 1, dtype)


@spells(np.broadcast_arrays)
def _broadcast_arrays(*arrays: Any) -> tuple[Any, ...]:
    """Each is a copy, as NumPy warns against writing to its own."""
    like = sum(each == each for each in arrays) >= 0
    return tuple(np.where(like, each, each) for each in arrays)


# ---- Indexing ----


class _Positions:
    """What `np.nonzero` gives, which can only be an index."""

    def __init__(self, mask: Any) -> None:
        self.mask = mask

    def __getitem__(self, index: Any) -> NoReturn:
        _refuse("np.where without two values, except as a whole index", self.mask)


@spells(np.where, np.nonzero, ".nonzero")
def _nonzero(condition: Any) -> _Positions:
    return _Positions(condition != 0)


def _mask_in(index: Any) -> Any:
    if isinstance(index, _Positions):
        return index.mask
    is_outside_mask = type(index) is np.ndarray and index.dtype == bool
    return index if is_outside_mask or is_array_symbol(index) else None


def _is_all(index: Any) -> bool:
    return index is ... or (isinstance(index, slice) and index == slice(None))


@spells(operator.getitem)
def _getitem(a: Any, index: Any) -> Any:
    if (mask := _mask_in(index)) is not None:
        return tape.picked(a, mask)
    parts = index if type(index) is tuple else (index,)
    if not all(part is None or _is_all(part) for part in parts):
        _refuse("indexing, except by a mask or to add an axis", a, index)
    if not any(part is None for part in parts):
        return a
    own, axes = iter(range(a.ndim)), list[int | None]()
    for part in parts:
        count = a.ndim - sum(isinstance(each, slice) for each in parts) if part is ... else 1
        axes += [None] if part is None else [next(own, -1) for _ in range(count)]
    if -1 in axes:
        raise IndexError(f"too many indices for an array with {a.ndim} axes")
    return tape.view_of(a, (*axes, *own))


@spells(operator.setitem)
def _setitem(a: Any, index: Any, value: Any) -> None:
    if (mask := _mask_in(index)) is not None:
        tape.assign(a, mask, value)
    elif all(map(_is_all, index if type(index) is tuple else (index,))):
        _copyto(a, value)
    else:
        _refuse("indexing, except by a mask", a, index, value)


@spells(np.expand_dims)
def expand_dims(a: Any, axis: Any) -> Any:
    axis = as_axis(axis)
    ndim = a.ndim + np.size(axis)
    new, own = geometry.from_the_first(axis, ndim), iter(range(a.ndim))
    return tape.view_of(a, tuple(None if k in new else next(own) for k in range(ndim)))


@spells(np.squeeze, ".squeeze")
def _squeeze(a: Any, axis: Any = None) -> Any:
    return _reshape(a, np.empty(a.shape, []).squeeze(as_axis(axis)).shape)


@spells(np.reshape, ".reshape")
def _reshape(a: Any, shape: Any, *more: Any) -> Any:
    before = a.shape
    after = np.empty(before, []).reshape(*map(as_axis, (shape, *more))).shape
    if after == before:
        return a
    if [n for n in after if n != 1] != [n for n in before if n != 1]:
        _refuse("reshape, except to add or drop axes of length 1", a)
    own = (k for k, n in enumerate(before) if n != 1)
    return tape.view_of(a, tuple(None if n == 1 else next(own) for n in after))


@spells(np.ravel, ".ravel")
def _ravel(a: Any) -> Any:
    return _reshape(a, -1)


@spells(".flatten")
def _flatten(a: Any) -> Any:
    return tape.copy_of(_reshape(a, -1))


@spells(np.atleast_1d)
def _atleast_1d(a: Any) -> Any:
    return a if a.ndim else _refuse("atleast_1d of a scalar", a)


# ---- Choosing ----


@spells(np.copyto, ".fill")
def _copyto(dst: Any, src: Any, where: Any = True) -> None:
    if not is_array_symbol(dst):
        refuse_for(TypeError(tape.STORED), src, where)
    value = full_like(dst, src)
    written(dst, value if where is True else np.where(where, value, dst))


@spells(np.putmask)
def _putmask(a: Any, mask: Any, values: Any) -> None:
    """NumPy would repeat values of another shape, and not broadcast them."""
    if np.shape(mask) != a.shape or np.shape(values) not in ((), a.shape):
        _refuse("putmask with other shapes than the array's", a)
    _copyto(a, values, mask)


@spells(np.ufunc)
def _ufunc(
    ufunc: np.ufunc, *values: Any, out: Any = None, where: Any = True, dtype: Any = None
) -> Any:
    if dtype is not None and np.dtype(dtype).kind not in "biu":
        values = tuple(astype(each, dtype) if is_array_symbol(each) else each for each in values)
    result = ufunc(*values) if dtype is None else astype(ufunc(*values), dtype)
    if where is not True and out is None:
        _refuse(f"{ufunc.__name__} with where= but no out=", *values)
    return _into(out, result if where is True else np.where(where, result, out))


@spells(np.clip, ".clip")
def _clip(
    a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, min: Any = None, max: Any = None
) -> Any:
    result = np.positive(a)
    for keep, bound in zip((np.maximum, np.minimum) * 2, (a_min, a_max, min, max), strict=True):
        result = result if bound is None else keep(result, bound)
    return _into(out, result)


@spells(np.select)
def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = np.where(condition, choice, default)
    return default


@spells(np.piecewise)
def _piecewise(x: Any, condlist: Any, funclist: Any, *arguments: Any, **keywords: Any) -> Any:
    conditions = list(condlist) if isinstance(condlist, list | tuple) else [condlist]
    if len(funclist) == len(conditions) + 1:
        conditions.append(sum(conditions) == 0)
    result = np.zeros_like(x)
    for condition, piece in zip(conditions, funclist, strict=True):
        result[condition] = (
            piece(x[condition], *arguments, **keywords) if callable(piece) else piece
        )
    return result


@spells(np.nan_to_num)
def _nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    largest: Any = 0.0
    if posinf is None or neginf is None:
        dtype = x.dtype if x.dtype.kind not in "biu" else np.dtype(np.float64)
        largest = float(np.nextafter(dtype.type(np.inf), dtype.type(0)))
        if dtype == np.float64:  # yet the formula may compute in float32
            held = np.full_like(x, largest, np.float64)
            largest = np.where(held == np.inf, np.finfo(np.float32).max, held)
    finite = np.where(x == -np.inf, -largest if neginf is None else neginf, x)
    finite = np.where(x == np.inf, largest if posinf is None else posinf, finite)
    return _into(None if copy else x, np.where(x == x, finite, nan))


@spells(np.isposinf)
def _isposinf(x: Any) -> Any:
    return x == np.inf


@spells(np.isneginf)
def _isneginf(x: Any) -> Any:
    return x == -np.inf


# ---- Functions ----


@spells(np.round, np.around, ".round")
def _round(a: Any, decimals: int = 0, out: Any = None) -> Any:
    unit = 10.0 ** abs(operator.index(decimals))
    return _into(out, np.rint(a * unit) / unit if decimals >= 0 else np.rint(a / unit) * unit)


@spells(np.fix)
def _fix(x: Any, out: Any = None) -> Any:
    return _into(out, np.trunc(x))


@spells(np.sinc)
def _sinc(x: Any) -> Any:
    """Near 0 it is its series, as the quotient's slope would cancel there."""
    angle = np.pi * x
    z = angle * angle
    series = 1 + z * (-1 / 6 + z * (1 / 120 + z * (-1 / 5040 + z * (1 / 362880 - z / 39916800))))
    return np.where(z < 0.04, series, np.sin(angle) / angle)
