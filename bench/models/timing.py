"""Check that variants agree, time them in turns, and find where a run's time goes."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from time import perf_counter, sleep
from typing import Any

import numpy as np

from examples.fused import Array

TOLERANCE = 1e-3  # of the largest result


def check(results: Mapping[str, Array]) -> float:
    """Stop unless every result agrees with the first. Returns the widest gap."""
    first, expected = next(iter(results.items()))
    gaps = {
        name: np.abs(r - expected).max() / np.abs(expected).max() for name, r in results.items()
    }
    for name, gap in gaps.items():
        if not gap <= TOLERANCE:
            sys.exit(f"{name} and {first} disagree by {gap:.2g}")
    return float(max(gaps.values()))


def take_turns(
    runs: Mapping[str, Callable[[], Any]], seconds: float, settle: bool = False
) -> dict[str, Array]:
    """Each run's time in every round. `settle` is for runs that have different thread pools."""
    times: dict[str, list[float]] = {name: [] for name in runs}
    rng, end = np.random.default_rng(0), perf_counter() + seconds
    while True:
        for name in rng.permutation(list(runs)):  # so that none always follows the same one
            if settle:  # an idle pool spins for a while, and a sleeping one is slow to start
                sleep(0.15)
                runs[name]()
            start = perf_counter()
            runs[name]()
            times[name].append(perf_counter() - start)
        if perf_counter() >= end:
            return {name: np.array(found) for name, found in times.items()}


class Metered:
    """Stands in for `ops`, and adds up the time in its products and in its other functions."""

    def __init__(self, ops: Any) -> None:
        self._ops, self.products, self.others = ops, 0.0, 0.0

    def __getattr__(self, name: str) -> Callable[..., Any]:
        function = getattr(self._ops, name)

        def metered(*args: Any, **kwargs: Any) -> Any:
            start = perf_counter()
            result = function(*args, **kwargs)
            if name == "matmul":
                self.products += perf_counter() - start
            else:
                self.others += perf_counter() - start
            return result

        setattr(self, name, metered)
        return metered
