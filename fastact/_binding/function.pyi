from collections.abc import Callable
from typing import Any, Self

from typing_extensions import disjoint_base

from .form import Form

@disjoint_base
class Function:
    _instance: Any
    def __init__(
        self, form: Form, bound: dict[str, Any], runner: Callable[..., None] | None
    ) -> None: ...
    def __call__(self, *args: Any, **keywords: Any) -> Any: ...
    @property
    def _form(self) -> Form: ...
    @property
    def _defaults(self) -> tuple[Any, ...]: ...
    @property
    def _runner(self) -> Callable[..., None] | None: ...
    def _compute(
        self, form: Form, arguments: dict[str, Any], outs: tuple[Any, ...]
    ) -> list[Any]: ...
    def _bound_to(self, instance: Any) -> Self: ...

@disjoint_base
class Bindable(Function):
    _binds_class: bool
    def __get__(self, instance: Any, owner: type | None = None, /) -> Self: ...

class Differentiable(Bindable):
    def backward(self, g: Any, /, *, out: Any = None, wrt: Any = None, **inputs: Any) -> Any: ...
    def value_and_grad(
        self, g: Any = None, /, *, wrt: Any = None, out: Any = None, **inputs: Any
    ) -> Any: ...
