"""np.asarray(x), np.array(x) and np.zeros(x.shape), about which NumPy does not consult a symbol.

A function that names one of them is run as a twin: the same code, whose globals show stand-ins.
"""

from __future__ import annotations

import dis
from collections.abc import Callable, Iterator
from functools import partial
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from .._binding.tape import copy_of, is_array_symbol, like_shape
from .._runtime.caching import cached
from .spellings import astype, full_like

_DEEPEST_HELPER = 3


def _array(real: Callable[..., Any], a: Any, dtype: Any = None, **keywords: Any) -> Any:
    if not is_array_symbol(a) or keywords.keys() - {"copy", "order", "subok"}:
        return real(a, dtype, **keywords)
    copy = bool(keywords.get("copy", real is np.array))
    return astype(a, dtype, copy) if dtype is not None else copy_of(a) if copy else a


def _filled(real: Callable[..., Any], shape: Any, dtype: Any = float, **keywords: Any) -> Any:
    if (like := like_shape(shape)) is None:
        return real(shape, dtype, **keywords)
    return full_like(like, real is np.ones, dtype)


def _full(shape: Any, fill_value: Any, dtype: Any = None, **keywords: Any) -> Any:
    if (like := like_shape(shape)) is None:
        return np.full(shape, fill_value, dtype, **keywords)
    is_integer = isinstance(fill_value, int)
    return full_like(like, fill_value, dtype or (np.result_type(fill_value) if is_integer else float))


_STAND_INS: dict[str, Callable[..., Any]] = {
    **{name: partial(_array, getattr(np, name)) for name in ("array", "asarray", "asanyarray")},
    **{name: partial(_filled, getattr(np, name)) for name in ("zeros", "ones", "empty")},
    "full": _full,
}


class _NumPy:
    def __getattr__(self, name: str) -> Any:
        return _STAND_INS.get(name) or getattr(np, name)


_BY_IDENTITY = {id(np): _NumPy()} | {id(getattr(np, k)): each for k, each in _STAND_INS.items()}


class _Globals(dict[str, Any]):
    """Reads another function's as they are now."""

    def __init__(self, real: dict[str, Any]) -> None:
        super().__init__({name: real[name] for name in ("__builtins__", "__name__") if name in real})
        self._real = real

    def __missing__(self, name: str) -> Any:
        value = self._real[name]
        return _BY_IDENTITY.get(id(value)) or for_symbols(value)


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _codes_in(each)


@cached
def _names_in(code: CodeType) -> frozenset[str]:
    """None, if it could change its globals, which a twin would keep to itself."""
    words = {each.opname for inner in _codes_in(code) for each in dis.get_instructions(inner)}
    names = frozenset(name for inner in _codes_in(code) for name in inner.co_names)
    changes = {"STORE_GLOBAL", "DELETE_GLOBAL"} & words or {"globals", "eval", "exec"} & names
    return frozenset() if changes else names


def _converts(function: Any, depth: int = 0) -> bool:
    if not isinstance(function, FunctionType) or depth > _DEEPEST_HELPER:
        return False
    names, home = _names_in(function.__code__), function.__globals__
    helpers = (each for each in map(home.get, names) if getattr(each, "__globals__", None) is home)
    return not names.isdisjoint(_STAND_INS) or any(_converts(each, depth + 1) for each in helpers)


def for_symbols(function: Any) -> Any:
    """The function, or its twin if it or a helper in its module needs one."""
    if not _converts(function) or function.__module__.partition(".")[0] in ("numpy", "scipy"):
        return function
    parts = function.__code__, _Globals(function.__globals__), None, function.__defaults__
    twin = FunctionType(*parts, function.__closure__)
    twin.__kwdefaults__, twin.__dict__ = function.__kwdefaults__, function.__dict__
    return twin
