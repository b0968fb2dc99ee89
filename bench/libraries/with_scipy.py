"""SciPy's own functions, for the suites that show them apart from tuned NumPy."""

from __future__ import annotations

from collections.abc import Iterator

import scipy

from ..formula import ending_with
from ..operands import Operands, arrays_for
from ..problem import Problem
from . import Spelling
from .with_numpy import NAMES, to_numpy

__all__ = ["configure", "solutions", "to_numpy"]


def configure(threads: int) -> str:
    return str(scipy.__version__)


def solutions(problem: Problem, operands: Operands) -> Iterator[Spelling]:
    for formula in problem.written_for("scipy"):
        names = NAMES | arrays_for(formula, problem, operands)
        yield Spelling(formula, ending_with("out =", formula), names)
