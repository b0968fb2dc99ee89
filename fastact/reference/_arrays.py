"""The way in and the way out: dtypes, the checks on `out`, and the final rounding."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
DType = np.dtype[Any]
Shape = tuple[int, ...]

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_FLOATING = ("float16", "bfloat16", "float32", "float64")


def quiet(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """No floating-point warnings: `np.where` evaluates the branch that it discards, too."""

    @wraps(function)
    def silenced(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        with np.errstate(all="ignore"):
            return function(*args, **kwargs)

    return silenced


def _is_floating(dtype: DType) -> bool:
    # Long double is refused even where it is no wider than float64.
    return dtype.name in _FLOATING and dtype.char != "g"


def _check_plain(operand: Any, name: str) -> None:
    """Refuses whatever may carry a unit, a mask or a missing value."""
    if isinstance(operand, list | tuple):
        for item in operand:
            if type(item) not in (float, int):
                _check_plain(item, name)
        return
    default = np.ndarray.__array_ufunc__
    special = getattr(type(operand), "__array_ufunc__", default) is not default
    if special or np.ma.isMA(operand):
        raise TypeError(
            f"{name} is or holds a {type(operand).__name__}, which may carry a unit or a mask; "
            "the reference takes plain arrays only"
        )


def plain(operand: ArrayLike, name: str) -> Array:
    _check_plain(operand, name)
    array = np.asanyarray(operand)
    _check_plain(array, name)  # `__array__` may give a masked array
    return np.asarray(array)


def floating(operand: ArrayLike, name: str) -> Array:
    """An operand as a floating array in native byte order."""
    array = plain(operand, name)
    if array.dtype.kind in "biu":
        return array.astype(np.float64)
    if not _is_floating(array.dtype):
        raise TypeError(f"{name} has the unsupported dtype {array.dtype}")
    if isinstance(operand, list | tuple):
        return array.astype(np.float64)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())


def wide(array: Array) -> Array:
    return array.astype(np.float64)


def promoted(first: DType, second: DType) -> DType:
    if first.itemsize == second.itemsize and first != second:
        return np.dtype(np.float32)  # float16 and bfloat16: neither holds the other
    return first if first.itemsize >= second.itemsize else second


def computed_in(dtype: DType) -> DType:
    """The precision that the compiled functions work in, and round their parameters to."""
    return np.dtype(np.float64 if dtype.itemsize == 8 else np.float32)


def broadcast(array: Array, shape: Shape, name: str) -> Array:
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise ValueError(f"{name} of shape {array.shape} does not broadcast to {shape}") from None


def upstream(g: ArrayLike, shape: Shape, dtype: DType) -> tuple[Array, DType]:
    """The incoming gradient in float64, and the dtype of its product with an operand."""
    array = floating(g, "g")
    if type(g) in (bool, int, float):
        number, array = array, array.astype(dtype)
        if np.isfinite(number) and not np.isfinite(array):
            raise ValueError(f"g is {number}, which overflows {dtype}")
    else:
        dtype = promoted(dtype, array.dtype)
    return broadcast(wide(array), shape, "g"), dtype


def check_out(out: object, shape: Shape, name: str = "out") -> None:
    if out is None:
        return
    if not isinstance(out, np.ndarray):
        raise TypeError(f"{name} must be an ndarray, not {type(out).__name__}")
    _check_plain(out, name)
    if not (_is_floating(out.dtype) or out.dtype.kind == "f"):
        raise TypeError(f"{name} has the unsupported dtype {out.dtype}")
    if out.shape != shape:
        raise ValueError(f"{name} has shape {out.shape}, but the result has shape {shape}")
    if not out.flags.writeable:
        raise ValueError(f"{name} is read-only")
    if out.size and any(n > 1 and step == 0 for n, step in zip(shape, out.strides, strict=True)):
        raise ValueError(f"{name} has a zero stride, so its elements share memory")


def deliver(
    result: Array, dtype: DType, out: Array | None = None, like: Array | None = None
) -> Any:
    """Round a result into `out`, or into a new array that has the memory order of `like`."""
    # A 16-bit result is defined as the float32 one, rounded.
    rounded = np.asarray(result).astype(computed_in(dtype)).astype(dtype)
    if out is not None:
        check_out(out, rounded.shape)
        out[...] = rounded
        return out
    new = np.empty_like(rounded if like is None else like, dtype, shape=rounded.shape)
    new[...] = rounded
    return new if new.ndim else new[()]
