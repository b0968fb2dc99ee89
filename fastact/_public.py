"""The base of functions that are objects, so that they can carry a `backward`."""

from __future__ import annotations


class PublicObject:
    """It prints and pickles as its name in the package."""

    def __init__(self, name: str, doc: str | None = None) -> None:
        self.name = self.__name__ = name
        self.__module__ = "fastact"
        if doc:
            self.__doc__ = doc

    def __repr__(self) -> str:
        return f"fastact.{self.name}"

    def __reduce__(self) -> str:
        return self.name
