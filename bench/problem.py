"""A call of fastact's against formulas that each library runs in its own way.

A suite of these is only data: see `fused.py`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from .formula import Words, translations

ROWS = -1  # as the first length of a shape: the problem's number of rows
ROW_LENGTH = 1024


class Input(NamedTuple):
    name: str
    shape: tuple[int, ...] = (ROWS, ROW_LENGTH)
    values: str = "3 * z"  # in NumPy's words, from the standard normal `z`
    dtype: str = "float32"

    @property
    def has_rows(self) -> bool:
        return self.shape[:1] == (ROWS,)


@dataclass(frozen=True)
class Problem:
    """Rows are independent: each result has an entry for each row, or is a sum over them.

    `call` and `setup` may use NumPy's words, `fa`, the inputs and `out`, which is a preallocated
    array or a tuple of them. Every result is checked against the first formula, in float64.
    """

    label: str
    inputs: tuple[Input, ...]
    call: str  # leaves its results in `out`
    formulas: tuple[str, ...]  # for every peer
    own: tuple[tuple[str, str], ...] = ()  # a library, and a formula for it alone
    definition: str = ""  # of a function for the call
    setup: str = ""  # runs once, before the calls
    rows: int = 64
    row_length: int = ROW_LENGTH  # the elements that a row counts for
    # NumPy statements, not timed. They make arrays for the peers' own formulas: scratch space,
    # constants, and what a forward pass would have kept.
    spares: str = ""

    @property
    def size(self) -> int:
        return self.rows * self.row_length

    @property
    def arguments(self) -> list[str]:
        return [each.name for each in self.inputs]

    def written_for(self, library: str) -> list[str]:
        return [text for name, text in self.own if name == library]

    def formulas_for(self, library: str, words: Words) -> Iterator[str]:
        for formula in (*self.formulas, *self.written_for(library)):
            yield from translations(formula, words)


def own(**formulas: Iterable[str]) -> tuple[tuple[str, str], ...]:
    """For `Problem.own`, from each library's formulas."""
    return tuple((library, text) for library, texts in formulas.items() for text in texts)
