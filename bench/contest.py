"""A call of fastact's against other spellings of its result, with operands of any kind."""

from __future__ import annotations

import tracemalloc
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

import fastact

from .check import TOLERANCE


@dataclass(frozen=True)
class Contest:
    """Source text, which may use `np`, `fa`, `special`, `normal(*shape)` and what `needs` names.

    The call and each rival leave their result in `out`. Each runs on operands of its own.
    """

    label: str
    operands: str
    call: str
    rivals: tuple[str, ...]
    yardstick: bool = False  # the rivals compute something else, and are not checked
    needs: tuple[str, ...] = ()  # optional packages
    dtype: str = "float32"  # of `normal`; it also sets the tolerance

    def names(self, fa: Any = fastact) -> dict[str, Any]:
        """New operands, with the same values every time."""
        rng = np.random.default_rng(0)

        def normal(*shape: int) -> Any:
            return (3 * rng.standard_normal(shape)).astype(self.dtype)

        names = {"np": np, "fa": fa, "special": import_module("scipy.special"), "normal": normal}
        names |= {package: import_module(package) for package in self.needs}
        exec(self.operands, names)
        return names

    def expected(self) -> Any:
        """The call's result by the reference."""
        names = self.names(fastact.reference)
        exec(self.call, names)
        return names["out"]

    def agree(self, result: Any, expected: Any) -> bool:
        if isinstance(expected, tuple):
            return len(result) == len(expected) and all(map(self.agree, result, expected))
        if isinstance(expected, dict):
            return all(self.agree(result[key], part) for key, part in expected.items())
        got, exact = np.asarray(result, np.float64), np.asarray(expected, np.float64)
        tolerance = TOLERANCE[self.dtype]
        floor = tolerance * min(1.0, np.abs(exact[np.isfinite(exact)]).max(initial=0))
        return got.shape == exact.shape and np.allclose(got, exact, tolerance, floor, True)


def peak_bytes(code: str, names: dict[str, Any]) -> int:
    """The most that Python and NumPy hold at once for the code, beyond its operands."""
    compiled = compile(code, "<spelling>", "exec")
    tracemalloc.start()
    try:
        exec(compiled, names)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
