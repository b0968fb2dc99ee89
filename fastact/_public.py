"""What the public functions share: their `axis`, and being objects, to carry a `backward`."""

from __future__ import annotations

from types import FunctionType
from typing import Any, SupportsIndex, TypeAlias

Axis: TypeAlias = SupportsIndex | str  # a name, for an array whose axes have them
Axes: TypeAlias = Axis | tuple[Axis, ...] | None


class PublicObject:
    """It prints and pickles as its name in the package."""

    def __init__(self, name: str, doc: str) -> None:
        self.name = self.__name__ = name
        self.__module__ = "fastact"
        self.__doc__ = doc

    def __repr__(self) -> str:
        return f"fastact.{self.name}"

    def __reduce__(self) -> str:
        return self.name


def adopt_functions(package: dict[str, Any]) -> None:
    """Makes a package's exported functions pickle under its name, wherever they are defined."""
    for name in package["__all__"]:
        if isinstance(package.get(name), FunctionType):
            package[name].__module__ = package["__name__"]
