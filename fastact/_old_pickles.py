"""The private names in pickles of formats 1 and 2. No real module may take one of these paths."""

from __future__ import annotations

import sys
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

_ROWS = ("hardmax", "logsumexp", "softmax_cross_entropy")

# The names that each module's package now holds.
_MOVED = {
    "fastact._fusing": (),
    "fastact._elementwise": ("get",),
    "fastact._gated": ("get_gated",),
    "fastact._rows": _ROWS,
    "fastact._threads": ("get_num_threads", "set_num_threads"),
    "fastact.reference._activation": ("get",),
    "fastact.reference._gated": ("get_gated",),
    "fastact.reference._rows": _ROWS,
}


def _public(package: str, name: str) -> Any:
    return getattr(import_module(package), name)


class _StandIn:
    """Passes for the reference's function of its name, and is saved and copied as that one.

    A pickle makes these with `object.__new__`, which cannot make a compiled class's instance.
    """

    name: str

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__") and attribute != "__name__":
            raise AttributeError(attribute)
        return getattr(_public("fastact.reference", self.name), attribute)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return _public("fastact.reference", self.name)(*args, **keywords)

    @property  # type: ignore[misc]
    def __class__(self) -> type[Any]:
        return type(_public("fastact.reference", self.name))

    def __repr__(self) -> str:
        return f"fastact.reference.{self.name}"

    def __reduce__(self) -> tuple[Any, ...]:
        from pkgutil import resolve_name

        return resolve_name, (repr(self),)


def _restore_format_2(package: str, *stored: Any) -> Any:
    from ._api.formulas import from_format_2

    return _public(package, "restore_formula")(from_format_2(*stored))


_GONE: dict[str, dict[str, Any]] = {
    "fastact._fusing": {"restore": _restore_format_2},
    "fastact.reference._activation": {
        "_activation": lambda name, bound: _public("fastact.reference", "get")(name, **bound)
    },
    "fastact.reference._gated": {"Glu": type("Glu", (_StandIn,), {"name": "glu"})},
    "fastact.reference._rows": {
        "Sparsemax": type("Sparsemax", (_StandIn,), {"name": "sparsemax"}),
        # Its state holds its name, and two of these functions, which nothing calls now.
        "Softmax": type("Softmax", (_StandIn,), {"name": "softmax"}),
        **dict.fromkeys(("_softmax", "_softmax_backward", "_log_softmax", "_log_softmax_backward")),
    },
}


def _find(path: str, name: str) -> Any:
    if name not in _MOVED[path]:
        raise AttributeError(f"module {path!r} has no attribute {name!r}")
    return _public(path.rpartition(".")[0], name)


def register() -> None:
    for path in _MOVED:
        sys.modules[path] = module = ModuleType(path)
        vars(module).update(_GONE.get(path, {}), __getattr__=partial(_find, path))
