"""A plain loop under the installed Numba, as its users write one. A spelling is the loop's body."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache
from textwrap import indent
from typing import Any

import numba

from ..harness.library import Candidate
from ..harness.operands import Operands
from ..harness.row import Row


def configure(threads: int) -> str:
    return str(numba.__version__)


@cache
def compiled(body: str, function: Any = None) -> Any:
    """The loop over the items of x, each of which has its place in `out`."""
    names = vars(math) | {"function": function}
    exec(f"def loop(x, out):\n    for i in range(len(x)):\n{indent(body, 8 * ' ')}", names)
    return numba.njit(names["loop"], error_model="numpy")


def candidates(spelling: str, row: Row, operands: Operands) -> Iterator[Candidate]:
    yield Candidate(spelling, "loop(x, out)", {"loop": compiled(spelling), **operands})
