"""What the harness asks of a library.

Its module has `configure(threads)`, which returns its version, and one entry point:
`candidates(spelling, row, operands)` yields a `Candidate` for each of its settings.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .row import Row


class Library(NamedTuple):
    name: str  # its key in a row's spellings
    title: str
    module: str
    packages: tuple[str, ...] = ()
    paths: tuple[tuple[str, str], ...] = ()  # an environment variable, and a folder to put first
    traced: bool = False  # tracemalloc sees what it allocates
    mark: tuple[str, str] = ("X", "#1f5f99")  # its shape and colour in a chart
    build: str = ""  # the folder that holds the fastact to load, if not ours


def _as_array(result: Any) -> Any:
    array = np.asarray(result)
    return result.to_numpy(float, na_value=np.nan) if array.dtype == object else array  # pd.NA


class Candidate(NamedTuple):
    """A spelling made ready to run. It is text, as `timeit` takes it, so no wrapper is timed."""

    label: str
    code: str  # leaves its result in `out`
    names: dict[str, Any]  # without `out`, if the code makes a new one
    wait: str = ""  # ends a run of calls, if they may return before their work is done
    to_numpy: Callable[[Any], Any] = _as_array


class Entry(NamedTuple):
    """A row as one library runs it."""

    library: Library
    row: Row
    threads: int = 1  # its process's CPUs, and every pool's size


@dataclass
class Timing:
    """What is known of each of an entry's candidates, by its label."""

    entry: Entry
    seconds: dict[str, float] = field(default_factory=dict)  # the best so far
    wrong: list[str] = field(default_factory=list)  # these failed the check, and were not timed
    peak_bytes: dict[str, int] = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)  # as shares of fastact's bound

    @property
    def best(self) -> str:
        return min(self.seconds, key=self.seconds.__getitem__, default="")

    @property
    def ns_per_call(self) -> float:
        """NaN where the library cannot compute the row."""
        return 1e9 * min(self.seconds.values(), default=math.nan)

    @property
    def ns_per_element(self) -> float:
        return self.ns_per_call / self.entry.row.elements
