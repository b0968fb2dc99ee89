"""The built-in functions against themselves, and against the limits that NumPy shows."""

from __future__ import annotations

import subprocess
import sys

import numpy as np

from fastact import ACTIVATIONS

from ..harness.library import Entry
from ..harness.operands import LAYOUTS
from ..harness.process import environment
from ..harness.runner import Runner
from ..harness.tables import Table, number, ratio
from ..libraries import NUMPY
from . import rows
from .comparisons import Names, Tables, dimensions, ours, thread_count, with_first
from .functions import COMMON, COMMON_FORWARD
from .rows import IN_CACHE, LARGE, built_in, negative, of_size, with_keywords


def prelu(runner: Runner) -> Tables:
    """a slope for each channel, against one slope"""
    lines = {}
    for order, shape, channels in [
        ("NCHW", (1, 64, 32, 32), (64, 1, 1)),
        ("NCHW", (4, 256, 8, 8), (256, 1, 1)),
        ("NHWC", (1, 32, 32, 64), (1, 1, 64)),
        ("NHWC", (4, 8, 8, 256), (1, 1, 256)),
    ]:
        alpha = f"linspace(0.1, 0.4, {max(channels)}, dtype=float32).reshape{channels}"
        one = built_in("prelu", shape)
        many = with_keywords(one, "alpha=alpha", alpha=alpha)
        lines[f"{order}, {dimensions(shape)}"] = [ours(one), ours(many)]
    columns = "one slope", "a slope per channel"
    yield with_first(runner, "prelu in float32, one thread", columns, lines)


def overhead(runner: Runner, size: int = 16) -> Tables:
    """a call on 16 elements, against np.negative"""
    calls = [
        *(built_in(name, (size,)) for name in ("relu", "sigmoid", "gelu", "gelu.backward")),
        with_keywords(built_in("leaky_relu", (size,)), "negative_slope=0.2"),
        with_keywords(built_in("elu", (size,)), "alpha=0.5"),
        built_in("softmax", (1, size)),
    ]
    yardstick = Entry(NUMPY, negative(size))
    lines = {f"`{row.spellings['fastact'][0]}`": [yardstick, ours(row)] for row in calls}
    columns = "`np.negative(x, out=out)`", "fastact"
    yield with_first(runner, f"A call on {size:,} float32", columns, lines, "ns per call")


def imports(runner: Runner) -> Tables:
    """what importing fastact adds to importing NumPy"""
    script = (
        "from time import perf_counter as now; start = now(); import numpy; middle = now(); "
        "import fastact; print(middle - start, now() - middle)"
    )
    command = [sys.executable, "-P", "-c", script]
    runs = [
        map(float, subprocess.check_output(command, env=environment(None)).split())
        for _ in range(2 * runner.rounds)
    ]
    times = zip(["`import numpy`", "`import fastact`, after it"], *runs, strict=True)
    cells = [[label, number(1e3 * min(each))] for label, *each in times if runner.wants(label)]
    yield Table("Import time", "In a new process.", ["", "ms"], cells)


def scaling(
    runner: Runner, function: Names = ("gelu",), size: int | None = None, threads: int = 2
) -> Tables:
    """two threads against one"""
    lines = {
        f"{name}, {count:,}": [ours(of_size(name, count), pool) for pool in (threads, 1)]
        for name in function
        for count in ([size] if size else [1 << 16, 1 << 18, 1 << 20, LARGE])
    }
    yield with_first(runner, "Scaling in float32", [thread_count(threads), "one thread"], lines)


def in_place(
    runner: Runner, function: Names = COMMON_FORWARD, size: int = LARGE, threads: int = 2
) -> Tables:
    """16M elements in place, against the limits that memory and arithmetic set"""
    memory = Entry(NUMPY, rows.in_place(negative(size)))
    lines = {
        name: [
            ours(rows.in_place(of_size(name, size)), threads),
            memory,
            ours(of_size(name, IN_CACHE)),
        ]
        for name in function
    }
    cells = []
    for label, timings in runner.measure(lines).items():
        time, moving, in_cache = (timing.ns_per_element for timing in timings)
        limits = moving, in_cache / threads
        cells.append([label, number(time), *map(number, limits), ratio(time / max(limits))])
    yield Table(
        f"{size:,} float32 in place, {thread_count(threads)}",
        "ns per element. The input is restored before each call.",
        ["", "fastact", "`np.negative(x, out=x)`", f"in cache ÷ {threads}", "over the larger"],
        cells,
    )


def _special_values(dtype: str) -> dict[str, str]:
    limits = np.finfo("float32" if dtype == "bfloat16" else dtype)
    factors = {
        "huge": float(limits.max) / 64,
        "tiny": float(limits.tiny) ** 0.75,  # normal, but its square is not
        "subnormal": float(limits.tiny) / 64,
        "infinite": np.inf,
        "NaN": np.nan,
    }
    # One element in ten, at random, so that a branch on them mispredicts.
    mixed = (
        f"np.random.default_rng(0).choice({[*factors.values()]} + [1] * {9 * len(factors)}, z.size)"
    )
    return {kind: f"3 * z * {factor}" for kind, factor in (factors | {"mixed": mixed}).items()}


def cliffs(
    runner: Runner,
    function: Names = (*ACTIVATIONS, "softmax", "gelu.backward", "silu.backward"),
    dtype: Names = ("float32",),
) -> Tables:
    """special values and awkward layouts, against ordinary contiguous data"""
    for name in dtype:
        for title, option, kinds in [
            ("Special values", "values", {"normal": ""} | _special_values(name)),
            ("Layouts", "layout", {layout: layout for layout in LAYOUTS}),
        ]:
            lines = {
                each: [
                    ours(built_in(each, (256, 256), name, **{option: v})) for v in kinds.values()
                ]
                for each in function
            }
            yield with_first(runner, f"{title}, 256 × 256 {name}, one thread", list(kinds), lines)


def huge(runner: Runner, function: Names = COMMON, size: int = LARGE, threads: int = 2) -> Tables:
    """160M elements against 16M (needs 3 GB)"""
    counts = size, 10 * size
    lines = {name: [ours(of_size(name, count), threads) for count in counts] for name in function}
    title = f"Ten times the size, float32, {thread_count(threads)}"
    yield with_first(runner, title, [f"{count:,}" for count in counts], lines)
