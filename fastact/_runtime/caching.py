"""A cache that keeps its function's signature for type checkers, as `lru_cache` does not."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])


def cached(function: _Function) -> _Function:
    return cast(_Function, lru_cache(256)(function))
