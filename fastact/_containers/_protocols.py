"""Asking an array what it carries, through the protocols by which NumPy's ufuncs ask it.

A type with units refuses a ufunc that it does not know. One with missing values accepts any, and
marks them in the result. Whoever holds such an array has imported its library, so we never do.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._runtime.caching import cached

_CONTAINERS = (
    ("xarray", "xarray", "DataArray"),
    ("xarray", "xarray", "Variable"),
    ("pandas", "pandas", "DataFrame"),
    ("pandas", "pandas", "Series"),
    ("extension", "pandas.api.extensions", "ExtensionArray"),
    ("dask", "dask.array", "Array"),
)
_UNKNOWN_MEANING = (
    "its unit, or some other meaning that it carries, would be dropped; "
    "convert it to plain numbers first, in the unit that you mean"
)
RECIPE = 'wrap the call as under "{}" in the manual\'s docs/other-libraries.md'


def is_a(cls: type, module: str, name: str) -> bool:
    return issubclass(cls, getattr(sys.modules.get(module), name, ()))


def _overrides(cls: type) -> bool:
    default = np.ndarray.__array_ufunc__
    return getattr(cls, "__array_ufunc__", default) is not default


def refusal(cls: type) -> str | None:
    if hasattr(cls, "todense"):
        return "it is sparse; pass its .todense()"
    if is_a(cls, "dask.dataframe", "DataFrame") or is_a(cls, "dask.dataframe", "Series"):
        return "it would be computed whole; use its .map_partitions()"
    if is_a(cls, "autograd.tracer", "Box"):
        return f"autograd is tracing it; to keep the gradient, {RECIPE.format('autograd')}"
    if is_a(cls, "jax.core", "Tracer"):
        return f"JAX is tracing it; for jit, vmap and gradients, {RECIPE.format('JAX')}"
    return None


def kind_of(value: Any) -> str | None:
    """The module that gives this value's type back, or None if its results are plain."""
    return _kind(value.__class__)


@cached
def _kind(cls: type) -> str | None:
    for kind, module, name in _CONTAINERS:
        if is_a(cls, module, name):
            return kind
    if _overrides(cls):
        return None if refusal(cls) else "override"
    if issubclass(cls, np.ndarray) and cls not in (np.ndarray, np.memmap):
        return "masked" if is_a(cls, "numpy.ma", "MaskedArray") else "subclass"
    return None


class _StandIn:
    """Passes for a ufunc, which cannot be subclassed. It only runs `produce` on the bare inputs."""

    __name__ = "fastact"  # never a NumPy name, by which some types look a ufunc up
    nout = ntypes = 1
    signature = identity = None

    def __init__(self, produce: Callable[..., NDArray[Any]], dtype: Any, nin: int = 1) -> None:
        self._produce = produce
        self.dtype, self.nin, self.nargs = np.dtype(dtype), nin, nin + 1
        self.types = [f"{self.dtype.char * nin}->{self.dtype.char}"]

    def __call__(self, *inputs: Any, out: Any = None, **_: Any) -> Any:
        if overriding := [each for each in inputs if _overrides(type(each))]:
            for each in overriding:
                result = each.__array_ufunc__(self, "__call__", *inputs, dtype=self.dtype)
                if result is not NotImplemented:
                    return result
            raise TypeError("every operand declines a ufunc that is not NumPy's")
        values = self._produce(*inputs)
        if out is None:
            return values
        out = out[0] if isinstance(out, tuple) else out
        out[...] = values
        return out


def read(reader: Callable[[Any], NDArray[Any]], value: Any, name: Any) -> NDArray[Any]:
    """Names the argument in any error."""
    try:
        return reader(value)
    except (TypeError, ValueError, RuntimeError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"cannot read {name}, a {type(value).__name__}: {error}") from error


def gaps(array: Any) -> NDArray[np.bool_]:
    """The entries that are masked or show as NaN, the two ways to mark one as missing."""
    shown = np.asarray(array)
    mask, nan = np.ma.getmask(array), np.asarray(shown != shown)
    return nan if mask is np.ma.nomask else np.asarray(nan | mask)


def _null_dropper(value: Any) -> Any:
    """The mark of Arrow's arrays and tables, which show NumPy a NaN for a null."""
    return getattr(type(value), "drop_null", None) or getattr(type(value), "drop_nulls", None)


def has_nulls(value: Any) -> bool:
    drop = _null_dropper(value)
    return drop is not None and len(drop(value)) < len(value)


def _same(handed: NDArray[Any], shown: NDArray[Any], missing: NDArray[np.bool_]) -> bool:
    if handed.shape != shown.shape:
        return False
    if (handed.ctypes.data, handed.strides) == (shown.ctypes.data, shown.strides):
        return True
    return bool(((handed == shown) | (handed != handed) | missing).all())


def unwrapped(value: Any) -> NDArray[Any]:
    """What a type with `__array_ufunc__` holds: a masked array if any of it is missing."""
    shows = hasattr(type(value), "__array__")
    if shows and _null_dropper(value) and not has_nulls(value):  # Arrow has no units to ask about
        shown = np.asarray(value)
        if shown.ndim > 1 and gaps(shown).any():
            raise TypeError("its rows hold nulls or NaNs, which cannot be told apart; fill them")
        return shown
    handed = []

    def zeros(array: Any) -> NDArray[Any]:
        handed.append(array)
        return np.zeros(np.shape(array), np.float32)

    try:
        echo = _StandIn(zeros, np.float32)(value)
    except MemoryError:
        raise
    except Exception as error:  # each library refuses with an exception of its own
        raise TypeError(_UNKNOWN_MEANING) from error
    if len(handed) != 1:
        raise TypeError("it is not one array of numbers; pass the ndarray that you mean")

    numbers = shown = np.asarray(value if shows else handed[0])
    if shown.dtype.kind not in "biufV":  # a ufunc may be handed the integers behind dates
        return shown
    missing = gaps(echo) if shows else np.zeros((), bool)
    if isinstance(handed[0], np.ndarray):
        numbers = np.asarray(handed[0])
        if not _same(numbers, shown, missing):
            raise TypeError(_UNKNOWN_MEANING)
        if np.ma.isMA(handed[0]):
            missing = missing | np.ma.getmaskarray(handed[0])
    return np.ma.MaskedArray(numbers, missing) if missing.any() else numbers


def rewrapped(values: NDArray[Any], likes: Sequence[Any]) -> Any:
    """What `likes` would make of these values, had a ufunc computed them."""
    return _StandIn(lambda *_: values, values.dtype, len(likes))(*likes)


def as_subclass(values: NDArray[Any], like: Any, inputs: Sequence[Any], position: int = 0) -> Any:
    """The values by way of `like.__array_wrap__`, with as many arguments as it takes."""
    context = (_StandIn(lambda *_: values, values.dtype, len(inputs)), tuple(inputs), position)
    for arguments in [(context, not values.ndim), (context,)]:
        try:
            return like.__array_wrap__(values, *arguments)
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next:  # raised by its body
                raise
    return like.__array_wrap__(values)


def base_of(value: NDArray[Any]) -> NDArray[Any]:
    """A subclass's memory, unless its `__array_wrap__` refuses a ufunc that it does not know."""
    if type(value).__array_wrap__ is not np.ndarray.__array_wrap__:
        try:
            as_subclass(np.zeros((1,) * value.ndim), value, [value])
        except Exception as error:
            raise TypeError(_UNKNOWN_MEANING) from error
    return np.asarray(value)


def with_fill_value(array: Any, like: Any) -> Any:
    """Gives `array` the fill value of `like`, if somebody chose one."""
    # Reading the public attribute, as `repr` does, stores a default that 16 bits cannot hold.
    # Only that default has a dtype other than its array's.
    fill_value = like._fill_value
    if fill_value is not None and fill_value.dtype == like.dtype:
        array.fill_value = fill_value
    return array
