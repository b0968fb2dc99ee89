from typing import Any

from .form import Form

def row_axes(form: Form, axis: Any, shape: tuple[Any, ...]) -> tuple[int, ...]: ...

__pyx_capi__: dict[str, object]
