"""Functions that do not consult a symbol: np.asarray(x), np.zeros(x.shape), and SciPy's softmaxes.

A function that names one of them is run as a twin: the same code, whose globals show stand-ins.
"""

from __future__ import annotations

import dis
from collections.abc import Callable, Iterator
from functools import partial
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from .._binding.tape import apply_word, copy_of, is_array_symbol, like_shape
from .._runtime.caching import cached
from .composed import logsumexp
from .spellings import astype, full_like
from .statistics import largest, total

_DEEPEST_HELPER = 3
_MODULES = ("numpy", "scipy", "scipy.special")
_Real = Callable[..., Any]  # the library's own function


def _array(real: _Real, a: Any, dtype: Any = None, *, copy: Any = ..., order: Any = None) -> Any:
    copy = real is np.array if copy is ... else bool(copy)
    return astype(a, dtype, copy) if dtype is not None else copy_of(a) if copy else a


def _filled(real: _Real, shape: Any, dtype: Any = float, order: Any = None) -> Any:
    return full_like(like_shape(shape), real is np.ones, dtype)


def _full(real: _Real, shape: Any, fill_value: Any, dtype: Any = None, order: Any = None) -> Any:
    own = np.result_type(fill_value) if isinstance(fill_value, int) else float
    return full_like(like_shape(shape), fill_value, dtype or own)


def _softmax(real: _Real, x: Any, axis: Any = None) -> Any:
    top = apply_word("stop_gradient", largest(x, axis, True))
    is_log = real.__name__ == "log_softmax"
    below = x - (np.where(np.isfinite(top), top, 0) if is_log else top)
    whole = total(np.exp(below), axis, True)
    return below - np.log(whole) if is_log else np.exp(below) / whole


def _logsumexp(
    real: _Real,
    a: Any,
    axis: Any = None,
    b: Any = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> Any:
    b = b if b is None else np.where(True, b, b)
    return logsumexp(a, axis, b, 1, None, keepdims, return_sign)[0]


STAND_INS: dict[str, dict[str, Callable[..., Any]]] = {
    "numpy": {
        "array": _array, "asarray": _array, "asanyarray": _array,
        "zeros": _filled, "ones": _filled, "empty": _filled, "full": _full,
    },
    "scipy": {"softmax": _softmax, "log_softmax": _softmax, "logsumexp": _logsumexp},
}  # fmt: skip
_NAMES = frozenset(name for library in STAND_INS.values() for name in library)


def _on_symbols(stand_in: Any, real: _Real, *values: Any, **keywords: Any) -> Any:
    first = next(iter(values), None)
    is_ours = (
        like_shape(first) is not None if stand_in in (_filled, _full) else is_array_symbol(first)
    )
    return stand_in(real, *values, **keywords) if is_ours else real(*values, **keywords)


def stand_in_for(value: Any) -> Callable[..., Any] | None:
    if not isinstance(value, FunctionType | BuiltinFunctionType) or value.__name__ not in _NAMES:
        return None
    found = STAND_INS.get(str(value.__module__).partition(".")[0], {}).get(value.__name__)
    return found and partial(_on_symbols, found, value)


def _shown(value: Any) -> Any:
    if isinstance(value, ModuleType):
        return _Module(value) if value.__name__ in _MODULES else value
    return stand_in_for(value) or value


class _Module:
    def __init__(self, real: ModuleType) -> None:
        self._real = real

    def __getattr__(self, name: str) -> Any:
        return _shown(getattr(self._real, name))


class _Globals(dict[str, Any]):
    """Reads another function's as they are now."""

    def __init__(self, real: dict[str, Any]) -> None:
        super().__init__(
            {name: real[name] for name in ("__builtins__", "__name__") if name in real}
        )
        self._real = real

    def __missing__(self, name: str) -> Any:
        return for_symbols(_shown(self._real[name]))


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
    values = [home[name] for name in names if name in home]
    if not names.isdisjoint(_NAMES) or any(map(stand_in_for, values)):
        return True
    helpers = (
        each for each in values if isinstance(each, FunctionType) and each.__globals__ is home
    )
    return any(_converts(each, depth + 1) for each in helpers)


def for_symbols(function: Any) -> Any:
    """The function, or its twin if it or a helper in its module needs one."""
    if not _converts(function) or str(function.__module__).partition(".")[0] in STAND_INS:
        return function
    parts = function.__code__, _Globals(function.__globals__), None, function.__defaults__
    twin = FunctionType(*parts, function.__closure__)
    twin.__kwdefaults__, twin.__dict__ = function.__kwdefaults__, function.__dict__
    return twin
