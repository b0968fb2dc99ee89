from typing import Any, Self, final

from .._functions.vocabulary import Extent as Extent
from .._functions.vocabulary import Role as Role
from .._functions.vocabulary import Signature

@final
class Form:
    callee: Any
    def __new__(cls, owner: str, signature: Signature) -> Self: ...
    @property
    def owner(self) -> str: ...
    @property
    def signature(self) -> Signature: ...
    @property
    def instead(self) -> Form | None: ...
    def pack(self, results: list[Any]) -> Any: ...
