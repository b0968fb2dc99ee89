from typing import Any

from .form import Form

def row_axes(form: Form, axis: Any, shape: tuple[Any, ...]) -> tuple[int, ...]: ...

__pyx_capi__: dict[str, object]

def check_operand(
    form: Form,
    name: str,
    own: tuple[int, ...],
    target: tuple[int, ...],
    whole: tuple[int, ...],
    axes: tuple[int, ...],
) -> None: ...
