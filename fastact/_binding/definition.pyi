from collections.abc import Callable
from typing import Any, Self, TypeVar, final

from typing_extensions import disjoint_base

from .function import Function

_Value = TypeVar("_Value")

MISSING: object

def remember(cache: dict[Any, _Value], key: Any, value: _Value) -> _Value: ...
def fetch(path: tuple[Any, ...], instance: Any) -> Any: ...

@disjoint_base
class Definition:
    on_symbols: Callable[..., Any]
    defaults: dict[str, Any]
    by_name: Entrance
    is_open: bool
    matches: bool
    typed: int
    def __init__(
        self,
        function: Callable[..., Any],
        names: tuple[str, ...],
        positional: int,
        takes_instance: bool,
        is_activation: bool,
        spellings: dict[Any, str],
    ) -> None: ...
    @property
    def function(self) -> Callable[..., Any]: ...
    @property
    def names(self) -> tuple[str, ...]: ...
    @property
    def takes_instance(self) -> bool: ...
    @property
    def is_activation(self) -> bool: ...
    @property
    def recordings(self) -> dict[Any, Any]: ...

@final
class Route:
    def __new__(
        cls, function: Function, names: tuple[str, ...], wanted: tuple[str, ...] = ()
    ) -> Self: ...
    @property
    def function(self) -> Function: ...

@final
class Found:
    @property
    def recording(self) -> Any: ...
    @property
    def numbers(self) -> tuple[float, ...]: ...
    @property
    def outside(self) -> list[Any] | None: ...
    @property
    def looked_at(self) -> int: ...

@final
class Entrance:
    def __new__(
        cls,
        definition: Definition,
        method: str | None,
        names: tuple[str, ...],
        inputs: tuple[str, ...],
    ) -> Self: ...
    @property
    def definition(self) -> Definition: ...
    @property
    def method(self) -> str | None: ...
    def found(self, instance: Any, arguments: tuple[Any, ...], differentiated: int) -> Found: ...

__pyx_capi__: dict[str, object]
