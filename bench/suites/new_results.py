"""Whole programs with and without `out=`, each in a new process.

One lone call hides what a new result costs: the C library trims its heap only once several
temporaries have been alive together.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable
from statistics import median
from time import perf_counter

import numpy as np

import fastact as fa

from ..harness.runner import Runner
from ..harness.tables import Table, number, ratio
from .comparisons import Tables

Array = np.ndarray
Outs = list[Array] | list[None]

WIDTH = 128
SIZES = {"128 KB": 2**17, "1 MB": 2**20, "5 MB": 5 * 2**20, "40 MB": 40 * 2**20}


def chain(x: Array, outs: Outs) -> Callable[[], object]:
    def run() -> object:
        a = fa.sigmoid(x, out=outs[0])
        b = fa.tanh(x, out=outs[1])
        return fa.swiglu(a, b, out=outs[2])[0, 0]

    return run


def block(x: Array, outs: Outs) -> Callable[[], object]:
    w1, w2 = np.random.default_rng(1).standard_normal((2, WIDTH, WIDTH)) / WIDTH
    hidden, y = np.empty((2, *x.shape))  # NumPy's own results are not what is being timed

    def run() -> object:
        np.matmul(fa.layer_norm(x, out=outs[0]), w1, out=hidden)
        np.matmul(fa.gelu(hidden, out=outs[1]), w2, out=y)
        return fa.layer_norm(y, residual=x, out=outs[2])[0, 0]

    return run


def likelihood(x: Array, outs: Outs) -> Callable[[], object]:
    def run() -> object:
        terms = fa.log_sigmoid(x, out=outs[0])
        slopes = fa.log_sigmoid.grad(x, out=outs[1])
        return terms.sum(), slopes.sum(0)

    return run


PROGRAMS = {program.__name__: program for program in (chain, block, likelihood)}


def time_here(name: str, size: int, with_out: bool) -> float:
    x = np.random.default_rng(0).standard_normal((size // 8 // WIDTH, WIDTH))
    run = PROGRAMS[name](x, [np.empty_like(x) for _ in range(3)] if with_out else [None] * 3)
    times = []
    while len(times) < 5 or sum(times) < 0.1:
        start = perf_counter()
        run()
        times.append(perf_counter() - start)
    return median(times[1:])


def _time_apart(name: str, size: int, with_out: bool, **variables: str) -> float:
    code = f"from {__name__} import time_here; print(time_here({name!r}, {size}, {with_out}))"
    command = [sys.executable, "-c", code]
    return float(subprocess.check_output(command, env=os.environ | variables))


def _cells(name: str, size: int, rounds: int) -> list[str]:
    turns = [
        (
            _time_apart(name, size, True),
            _time_apart(name, size, False),
            _time_apart(name, size, False, FASTACT_CACHE_MB="0"),
        )
        for _ in range(rounds)
    ]
    with_out, *without = map(median, zip(*turns, strict=True))
    return [number(1e6 * with_out), *(ratio(each / with_out) for each in without)]


def new_results(runner: Runner) -> Tables:
    """whole programs without out=, each in a new process"""
    rows = {f"{name}, {label}": (name, size) for name in PROGRAMS for label, size in SIZES.items()}
    yield Table(
        f"Programs with new results, in float64 ({fa.info()['isa']})",
        "The median µs with `out=`, and the time without it over that.",
        ["program, and a result's size", "with out=", "without", "without, and nothing kept"],
        [[label, *_cells(*rows[label], runner.rounds)] for label in filter(runner.wants, rows)],
    )
