"""fastact, through its public interface."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

import fastact as fa

from ..harness.library import Candidate
from ..harness.operands import Operands, named_by
from ..harness.row import Row


def configure(threads: int) -> str:
    fa.set_num_threads(threads)
    return f"{fa.__version__} ({fa.info()['isa']})"


def candidates(spelling: str, row: Row, operands: Operands) -> Iterator[Candidate]:
    names = vars(np) | {"fa": fa, "np": np, "__name__": __name__} | operands
    names |= named_by(spelling, row, operands)
    exec(row.setup, names)
    yield Candidate(spelling, spelling, names)
