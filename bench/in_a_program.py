"""Calls as a program makes them: default threads and allocator, and the median time, not the best.

    python -m bench.in_a_program

Threads are changed within one process, in turns, as BLAS's state differs from process to process.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from statistics import median
from time import perf_counter

import numpy as np

import fastact as fa

from .tables import Table, number, ratio

_TURNS, _PASSES = 20, 20
_MILLION = 1024, 1024


def _seconds(call: Callable[[], object]) -> float:
    start = perf_counter()
    call()
    return perf_counter() - start


def _by_threads(*steps: Callable[[], object]) -> list[tuple[float, ...]]:
    """Each step's median seconds, with one thread of ours and with two."""
    passes: dict[int, list[list[float]]] = {1: [], 2: []}
    for _ in range(_TURNS):
        for threads, times in passes.items():
            fa.set_num_threads(threads)
            times += [list(map(_seconds, steps)) for _ in range(_PASSES + 1)][1:]
    return list(zip(*(map(median, zip(*each)) for each in passes.values())))  # noqa: B905


def after_a_product(name: str) -> list[str]:
    rng = np.random.default_rng(0)
    x, w = rng.standard_normal((2, 1024, 256), np.float32)
    h, out, function = x @ w.T / 8, np.empty(_MILLION, np.float32), getattr(fa, name)
    w /= 8
    product, call = _by_threads(lambda: np.matmul(x, w.T, out=h), lambda: function(h, out=h))
    h[...] = x @ w.T
    (alone,) = _by_threads(lambda: function(h, out=out))
    return [
        name,
        *(f"{number(1e6 * one)}, {ratio(one / two)}" for one, two in (call, product, alone)),
    ]


def new_result(name: str) -> list[str]:
    x, function = (
        np.random.default_rng(0).standard_normal((16_384, 1024), np.float32),
        getattr(fa, name),
    )

    def by_hand() -> None:
        out = np.empty_like(x)
        out[:, 0] = 0  # once in each page
        function(x, out=out)

    cells = []
    for threads in (1, 2):
        fa.set_num_threads(threads)
        turns = [(_seconds(lambda: function(x)), _seconds(by_hand)) for _ in range(_TURNS)]
        new, touched = map(median, zip(*turns, strict=True))
        cells.append(f"{number(1e9 * new / x.size)}, {ratio(new / touched)}")
    return [name, *cells]


def tables() -> Iterator[Table]:
    names = "relu", "silu", "gelu", "softmax", "layer_norm"
    yield Table(
        "Threads on 1,024 × 1,024 float32",
        "µs with one thread of fastact's, and the speed-up with two. The product has depth 256.",
        ["", "in place, after a product", "the product that follows", "alone"],
        list(map(after_a_product, names)),
    )
    yield Table(
        "A new result of 16M float32",
        "ns per element, and that over `out=np.empty_like(x)` with its pages touched first.",
        ["", "one thread", "two threads"],
        list(map(new_result, names)),
    )


if __name__ == "__main__":
    for table in tables():
        print(table.markdown(), end="\n\n", flush=True)
