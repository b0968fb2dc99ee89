"""Calls as a program makes them: default threads and allocator, and the median time, not the best.

So these run in our own process, and not in a worker. Threads are changed within it, in turns, as
BLAS's state differs from process to process.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import chain
from time import perf_counter, sleep

import numpy as np

import fastact as fa

from ..harness.runner import Runner
from ..harness.tables import Table, number, ratio
from .comparisons import Tables

Step = Callable[[], object]

_MILLION = 1024, 1024


def _seconds(call: Step) -> float:
    start = perf_counter()
    call()
    return perf_counter() - start


def _medians(
    rounds: int, *variants: tuple[int, Sequence[Step]], passes: int = 20
) -> list[tuple[float, ...]]:
    """For each step, its median seconds in each variant: a number of threads, and the steps."""
    times: list[list[list[float]]] = [[] for _ in variants]
    before = fa.get_num_threads()
    for _ in range(rounds):
        for (threads, steps), found in zip(variants, times, strict=True):
            fa.set_num_threads(threads)
            found += [list(map(_seconds, steps)) for _ in range(passes + 1)][1:]
    fa.set_num_threads(before)
    return list(zip(*np.median(times, axis=1), strict=True))


def _by_threads(rounds: int, *steps: Step) -> list[tuple[float, ...]]:
    return _medians(rounds, (1, steps), (2, steps))


def after_a_product(name: str, rounds: int) -> list[str]:
    rng = np.random.default_rng(0)
    x, w = rng.standard_normal((2, 1024, 256), np.float32)
    w /= 8
    h, out = np.empty(_MILLION, np.float32), np.empty(_MILLION, np.float32)
    function = getattr(fa, name)
    product, call = _by_threads(
        rounds, lambda: np.matmul(x, w.T, out=h), lambda: function(h, out=h)
    )
    np.matmul(x, w.T, out=h)
    sleep(0.5)  # until BLAS's idle workers stop spinning
    (alone,) = _by_threads(rounds, lambda: function(h, out=out))
    cells = ((number(1e6 * one), ratio(one / two)) for one, two in (call, product, alone))
    return [name, *chain.from_iterable(cells)]


def in_a_program(runner: Runner) -> Tables:
    """median times with one thread and two, after a matrix product"""
    names = list(filter(runner.wants, ["relu", "silu", "gelu", "softmax", "layer_norm"]))
    isa = fa.info()["isa"]  # --avx2 does not reach this process
    yield Table(
        f"Threads on 1,024 × 1,024 float32 ({isa})",
        "µs with one thread of fastact's, and the speed-up with two. The product has depth 256.",
        ["", "in place, after a product", "two", "the product that follows", "two", "alone", "two"],
        [after_a_product(name, runner.rounds) for name in names],
    )
