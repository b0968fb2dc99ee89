from collections.abc import Callable
from typing import Any

from typing_extensions import disjoint_base

from .form import Form

@disjoint_base
class Function:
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
