from typing import Any, final

STORED: str

@final
class Tape: ...

Symbol: type[Any]
Symbols: type[Any]

def unknown_word(name: str) -> TypeError: ...
def apply_word(word: str, *operands: Any, beside: Any = None) -> Any: ...
def apply_callee(callee: Any, *operands: Any, beside: Any = None) -> list[Any]: ...

__pyx_capi__: dict[str, object]
