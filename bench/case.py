"""What is measured: a function on an array, and the process that runs it.

The benchmark uses only fastact's public names, so that it can time other builds too.
"""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from fastact import ACTIVATIONS, get, get_gated
from fastact import __all__ as PUBLIC

from .problem import ROW_LENGTH, Problem

if TYPE_CHECKING:
    from .contest import Contest


def _gates() -> dict[str, str]:
    """Each gated unit, and the activation of its gate."""
    gates: dict[str, str] = {}
    for name in ACTIVATIONS:
        with suppress(ValueError):
            if (unit := get_gated(name).name) in PUBLIC:  # the others are formulas
                gates.setdefault(unit, name)
    return gates


GATES = _gates()
ROW_FUNCTIONS = ("softmax", "log_softmax", "sparsemax", "glu")
FORWARD_ONLY = ("logsumexp", "softmax_cross_entropy", "hardmax")
_DIFFERENTIABLE = (*ACTIVATIONS, *GATES, *ROW_FUNCTIONS)
FUNCTIONS = (*_DIFFERENTIABLE, *FORWARD_ONLY, *(f"{name}.backward" for name in _DIFFERENTIABLE))
DTYPES = ("float32", "float64", "float16", "bfloat16")

Values = Literal["normal", "huge", "tiny", "subnormal", "infinite", "NaN", "mixed"]
Layout = Literal["contiguous", "column slice", "transposed", "x[::2]"]


@dataclass(frozen=True)
class Case:
    function: str
    shape: tuple[int, ...]
    dtype: str = "float32"
    axis: int = -1
    causal_scale: float | None = None  # attention's softmax: scaled by this, and causal
    # The rest is for comparing fastact with itself; the peers do not read it.
    parameters: tuple[tuple[str, float], ...] = ()
    channel_axis: int | None = None  # prelu gets a slope for each index along this axis
    values: Values = "normal"
    layout: Layout = "contiguous"
    in_place: bool = False

    @classmethod
    def of_size(cls, function: str, size: int, dtype: str = "float32") -> Case:
        """A flat array, or whole rows for a function that works along an axis."""
        if function.removesuffix(".backward") not in (*ROW_FUNCTIONS, *FORWARD_ONLY):
            return cls(function, (size,), dtype)
        length = min(size, ROW_LENGTH)
        if function.startswith("glu"):
            length += length % 2
        return cls(function, (max(1, size // length), length), dtype)

    @property
    def name(self) -> str:
        return self.function.removesuffix(".backward")

    @property
    def backward(self) -> bool:
        return self.function.endswith(".backward")

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def judged_rows(self) -> slice | None:
        """The start of the result, if its error is measured. For float64 that takes mpmath."""
        entries = {"float32": 65_536, "float64": 2_048}.get(self.dtype)
        if self.name in ACTIVATIONS:
            bounded = len(self.shape) == 1 and not (self.backward and get(self.name).accepts_y)
        else:
            bounded = self.function in ("softmax", "log_softmax", "logsumexp")
        if entries and bounded and self == Case(self.function, self.shape, self.dtype):
            return slice(max(1, entries // math.prod(self.shape[1:])))
        return None


@dataclass(frozen=True)
class Setup:
    """One worker process."""

    library: str = "fastact"
    threads: int = 1  # its CPUs, and every pool's size
    build: str = ""  # the folder that holds the fastact to load, if not ours
    avx2: bool = False  # AVX-512 is hidden from it


@dataclass(frozen=True)
class Timing:
    """The best time of each way to write one case in one library."""

    setup: Setup
    case: Case | Contest | Problem
    seconds: dict[str, float]
    wrong: tuple[str, ...]  # spellings that failed the check, and were not timed
    peak_bytes: dict[str, int] = field(default_factory=dict)  # measured in contests and problems
    errors: dict[str, float] = field(default_factory=dict)  # as shares of fastact's bound

    @property
    def best(self) -> str:
        return min(self.seconds, key=self.seconds.__getitem__, default="")

    @property
    def ns_per_call(self) -> float:
        """NaN where the library cannot compute the case."""
        return 1e9 * min(self.seconds.values(), default=math.nan)

    @property
    def ns_per_element(self) -> float:
        size = self.case.size if isinstance(self.case, Case | Problem) else math.nan
        return self.ns_per_call / size
