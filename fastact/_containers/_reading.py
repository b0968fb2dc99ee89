"""The bare numbers in any container, for where it cannot be carried through a call."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._binding.arrays import is_plain
from ._protocols import RECIPE, base_of, has_nulls, is_a, kind_of, read, refusal, unwrapped

_MISSING = (
    "some entries are masked or missing, and would be read as numbers; "
    "fill them, or pass the operand as one masked array (see np.ma.stack)"
)


def tensor_as_array(tensor: Any) -> Any:
    torch = sys.modules["torch"]
    is_dual = torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None
    if is_dual or (tensor.requires_grad and torch.is_grad_enabled()):
        raise TypeError(
            f"it requires gradients, which fastact does not track; to keep them, "
            f"{RECIPE.format('torch')}, and only if you want none, pass its .detach()"
        )
    if tensor.dtype is not torch.bfloat16:
        return tensor.numpy()
    try:
        from ml_dtypes import bfloat16
    except ImportError:
        raise TypeError("NumPy has no bfloat16 without the ml_dtypes package") from None
    return tensor.view(torch.int16).numpy().view(bfloat16)


def _is_read_by_item(value: Any) -> bool:
    if not isinstance(value, Sequence) or isinstance(value, str | range):
        return False
    try:
        memoryview(value)  # type: ignore[arg-type]
    except TypeError:
        return not hasattr(value, "__array__")
    return False


def _bare_item(item: Any, depth: int) -> Any:
    if depth > 64:
        raise ValueError("it is nested deeper than an array can be")
    try:
        return item if is_plain(item) else bare(item, depth)
    except TypeError as error:
        if isinstance(item, list | tuple):
            raise
        raise TypeError(f"it holds a {type(item).__name__}, and {error}") from error


def _contents(value: Any, depth: int = 0) -> Any:
    """An ndarray or a masked array: the value's own memory, wherever it has any."""
    if is_a(type(value), "torch", "Tensor"):
        return tensor_as_array(value)
    kind = kind_of(value)
    if kind is None:
        if reason := refusal(type(value)):
            raise TypeError(reason)
        if _is_read_by_item(value):
            return np.asarray([_bare_item(item, depth + 1) for item in value])
        array = np.asanyarray(value)  # `__array__` may give a masked array
        if has_nulls(value):
            raise TypeError(_MISSING)
        return _contents(array) if kind_of(array) else array
    if kind in ("xarray", "dask"):
        return _contents(value.data if kind == "xarray" else value.compute())
    if kind in ("pandas", "extension"):
        from ._pandas_values import pd, values_of  # type: ignore[attr-defined]

        return values_of(value if kind == "pandas" else pd.Series(value, copy=False), "it")
    if kind == "masked":
        return np.ma.MaskedArray(bare(np.ma.getdata(value)), np.ma.getmask(value))
    return base_of(value) if kind == "subclass" else unwrapped(value)


def bare(value: Any, depth: int = 0) -> NDArray[Any]:
    """An ndarray, for where nothing else can be carried: in a list, or as a single number."""
    array = _contents(value, depth)
    if type(array) is not np.ndarray and np.ma.is_masked(array):
        raise TypeError(_MISSING)
    return np.asarray(array)


def present_values(value: Any, name: str) -> NDArray[Any]:
    """The entries of any array that are neither masked nor missing."""
    return np.ma.compressed(read(_contents, value, name))
