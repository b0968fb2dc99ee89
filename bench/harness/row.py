"""What is measured: one result, and each library's ways to spell it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .source import names_in


@dataclass(frozen=True)
class Row:
    """All of it is source text, so a row can go to any process, and `--json` shows what ran.

    `inputs` and `spares` give an expression for each name, in the words of `operands.py`. An input
    may be any object. Unless `out` is one of them, it is allocated to fit the reference's result.

    An input is batched if its expression names `batch`, or a batched input. Its first axis then
    holds independent items, and each result has an entry for each item or is a sum over them. That
    lets a sample of a large result be checked.
    """

    label: str
    inputs: Mapping[str, str] = field(hash=False)
    spellings: Mapping[str, Sequence[str]] = field(hash=False)  # by the library's name
    reference: str = ""  # for NumPy in float64; by default fastact's call, on fastact.reference
    dtype: str = "float32"  # of drawn inputs and of `out`; it also sets the tolerance
    batch: int = 1
    width: int = 1  # the elements that an item counts for
    setup: str = ""  # runs once, before fastact's calls
    # Not timed, and new for each spelling: scratch space, constants, what a forward pass keeps.
    spares: Mapping[str, str] = field(default_factory=dict, hash=False)
    bounded_as: str = ""  # the function by whose bound the error is measured, if any
    brief: bool = False  # one of thousands, so its turns are short

    @property
    def elements(self) -> int:
        return self.batch * self.width

    @property
    def batched(self) -> set[str]:
        found = {"batch"}
        for name, expression in self.inputs.items():
            if found & names_in(expression):
                found.add(name)
        return found - {"batch"}

    @property
    def judged(self) -> slice:
        """The items whose error is measured. In float64 that takes mpmath, so they are fewer."""
        return slice(max(1, (2_048 if self.dtype == "float64" else 65_536) // self.width))


def drawn(values: str = "3 * z", shape: str = "batch, 1024", **options: str) -> str:
    """An input's expression, for values that are a function of the standard normal `z`."""
    keywords = "".join(f", {name}={value!r}" for name, value in options.items())
    return f"draw(lambda z: {values}, [{shape}]{keywords})"
