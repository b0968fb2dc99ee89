"""What the public functions share: their `axis`, and being objects, to carry a `backward`."""

from __future__ import annotations

from typing import SupportsIndex, TypeAlias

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
