"""The named sets of measurements. A suite's keyword arguments are the options that it takes."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import get_args

from fastact import ACTIVATIONS

from .case import GATES, Case, Layout, Setup, Values
from .layouts import TABLES as LAYOUT_TABLES
from .libraries import LIBRARIES
from .problem_suites import fused, fused_costs, losses, norms
from .process import environment
from .runner import Entry, Runner
from .suite_parts import IN_CACHE, LARGE, Names, Tables, dimensions, run_contests, thread_count
from .tables import Table, baseline_table, comparison_table, number, ratio

FORWARD_ROWS = (
    *("relu", "leaky_relu", "sigmoid", "tanh", "elu", "softplus"),
    *("gelu", "gelu_tanh", "silu", "mish", "softmax"),
)
MAIN_ROWS = (*FORWARD_ROWS, "gelu.backward", "silu.backward")


def _compare(runner: Runner, title: str, cases: dict[str, Case], threads: int) -> Table:
    setups = runner.setups([peer for peer in runner.peers if LIBRARIES[peer].has_cases], threads)
    rows = {label: [(setup, case) for setup in setups] for label, case in cases.items()}
    return comparison_table(f"{title}, {thread_count(threads)}", runner.measure(rows))


def main(
    runner: Runner,
    function: Names = MAIN_ROWS,
    size: int | None = None,
    dtype: Names = ("float32", "float64"),
    threads: int = 1,
) -> Tables:
    """13 common functions in cache, against the peers (the default)"""
    for name in dtype:
        count = size or (IN_CACHE // 2 if name == "float64" else IN_CACHE)
        cases = {each: Case.of_size(each, count, name) for each in function}
        yield _compare(runner, f"{count:,} {name}", cases, threads)


def activations(
    runner: Runner, size: int = IN_CACHE, dtype: Names = ("float32",), threads: int = 1
) -> Tables:
    """every elementwise activation, against the peers"""
    return main(runner, ACTIVATIONS, size, dtype, threads)


def half(
    runner: Runner,
    function: Names = ("gelu", "silu", "softmax"),
    size: int = IN_CACHE,
    threads: int = 1,
) -> Tables:
    """float16 and bfloat16, against the peers"""
    return main(runner, function, size, ("float16", "bfloat16"), threads)


def large(
    runner: Runner,
    function: Names = MAIN_ROWS,
    size: int = LARGE,
    dtype: Names = ("float32",),
    threads: int = 2,
) -> Tables:
    """16M elements on two threads, against the peers"""
    return main(runner, function, size, dtype, threads)


def softmax(
    runner: Runner,
    function: Names = ("softmax", "log_softmax", "logsumexp"),
    dtype: Names = ("float32",),
    threads: int = 1,
) -> Tables:
    """the softmax family on rows of 64 to 50,257, against the peers"""
    shapes = [(1_024, 64), (512, 128), (64, 1_024), (16, 4_096), (8, 50_257)]
    for name in dtype:
        cases = {f"{f}, {dimensions(s)}": Case(f, s, name) for f in function for s in shapes}
        yield _compare(runner, f"Softmax in {name}", cases, threads)


def attention(runner: Runner, dtype: Names = ("float32",), threads: int = 1) -> Tables:
    """softmax on tiny rows, on the first axis and causal, and gated units, against the peers"""
    for name in dtype:
        cases = {}
        for function in ("softmax", "log_softmax"):
            cases[f"{function}, 6,554 × 10"] = Case(function, (6_554, 10), name)
            cases[f"{function}, first axis of 256 × 256"] = Case(function, (256, 256), name, axis=0)
        causal = Case("softmax", (12, 512, 512), name, causal_scale=0.125)
        cases[f"scaled causal softmax, {dimensions(causal.shape)}"] = causal
        cases |= {f"{unit}, {IN_CACHE:,}": Case(unit, (IN_CACHE,), name) for unit in GATES}
        cases["swiglu, 512 × 2,048"] = Case("swiglu", (512, 2_048), name)
        yield _compare(runner, f"Attention and gates in {name}", cases, threads)


def prelu(runner: Runner) -> Tables:
    """a slope for each channel, against one slope"""
    rows: dict[str, list[Entry]] = {}
    for order, shape, axis in [
        ("NCHW", (1, 64, 32, 32), 1),
        ("NCHW", (4, 256, 8, 8), 1),
        ("NHWC", (1, 32, 32, 64), 3),
        ("NHWC", (4, 8, 8, 256), 3),
    ]:
        cases = [Case("prelu", shape), Case("prelu", shape, channel_axis=axis)]
        rows[f"{order}, {dimensions(shape)}"] = [(Setup(), case) for case in cases]
    header = ["one slope", "a slope per channel"]
    yield baseline_table("prelu in float32, one thread", header, runner.measure(rows))


def overhead(runner: Runner, size: int = 16) -> Tables:
    """a call on 16 elements, against np.negative"""
    cases = [Case(name, (size,)) for name in ("relu", "sigmoid", "gelu", "gelu.backward")]
    cases.append(Case("leaky_relu", (size,), parameters=(("negative_slope", 0.2),)))
    cases.append(Case("elu", (size,), parameters=(("alpha", 0.5),)))
    cases.append(Case("softmax", (1, size)))
    yardstick = (Setup("numpy"), Case("negative", (size,)))
    results = runner.measure({case.function: [(Setup(), case), yardstick] for case in cases})
    rows = []
    for ours, theirs in results.values():
        (code,) = ours.seconds
        times = ours.ns_per_call, theirs.ns_per_call
        rows.append([f"`{code}`", *map(number, times), ratio(times[0] / times[1])])
    header = ["", "fastact", "`np.negative(x, out=out)`", "fastact over NumPy"]
    yield Table(f"A call on {size:,} float32", "ns per call.", header, rows)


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
    numpy, ours = (number(1e3 * min(column)) for column in zip(*runs, strict=True))
    rows = [["`import numpy`", numpy], ["`import fastact`, after it", ours]]
    yield Table("Import time", "In a new process.", ["", "ms"], rows)


def scaling(
    runner: Runner, function: Names = ("gelu",), size: int | None = None, threads: int = 2
) -> Tables:
    """two threads against one"""
    rows = {
        f"{name}, {count:,}": [(Setup(threads=n), Case.of_size(name, count)) for n in (1, threads)]
        for name in function
        for count in ([size] if size else [1 << 16, 1 << 18, 1 << 20, LARGE])
    }
    cells = []
    for label, timings in runner.measure(rows).items():
        one, many = (timing.ns_per_element for timing in timings)
        cells.append([label, number(one), number(many), ratio(one / many)])
    header = ["", thread_count(1), thread_count(threads), "speed-up"]
    yield Table("Scaling in float32", "ns per element.", header, cells)


def in_place(
    runner: Runner, function: Names = FORWARD_ROWS, size: int = LARGE, threads: int = 2
) -> Tables:
    """16M elements in place, against the limits that memory and arithmetic set"""
    memory = (Setup("numpy"), Case("negative", (size,), in_place=True))
    rows = {
        name: [
            (Setup(threads=threads), replace(Case.of_size(name, size), in_place=True)),
            memory,
            (Setup(), Case.of_size(name, IN_CACHE)),
        ]
        for name in function
    }
    cells = []
    for label, timings in runner.measure(rows).items():
        ours, moving, in_cache = (timing.ns_per_element for timing in timings)
        limits = moving, in_cache / threads
        cells.append([label, number(ours), *map(number, limits), ratio(ours / max(limits))])
    yield Table(
        f"{size:,} float32 in place, {thread_count(threads)}",
        "ns per element. The input is restored before each call.",
        ["", "fastact", "`np.negative(x, out=x)`", f"in cache ÷ {threads}", "over the larger"],
        cells,
    )


def cliffs(
    runner: Runner,
    function: Names = (*ACTIVATIONS, "softmax", "gelu.backward", "silu.backward"),
    dtype: Names = ("float32",),
) -> Tables:
    """special values and awkward layouts, against ordinary contiguous data"""
    for name in dtype:
        for title, field, kinds in [
            ("Special values", "values", get_args(Values)),
            ("Layouts", "layout", get_args(Layout)),
        ]:
            rows = {
                each: [(Setup(), Case(each, (256, 256), name, **{field: kind})) for kind in kinds]
                for each in function
            }
            title += f", 256 × 256 {name}, one thread"
            yield baseline_table(title, list(kinds), runner.measure(rows))


def layouts(runner: Runner) -> Tables:
    """awkward layouts, mixed dtypes, small calls and DataFrames, against plain NumPy"""
    for title, contests in LAYOUT_TABLES.items():
        yield run_contests(runner, title, contests)


def huge(
    runner: Runner, function: Names = MAIN_ROWS, size: int = LARGE, threads: int = 2
) -> Tables:
    """160M elements against 16M (needs 3 GB)"""
    counts = size, 10 * size
    rows = {
        name: [(Setup(threads=threads), Case.of_size(name, count)) for count in counts]
        for name in function
    }
    title = f"Ten times the size, float32, {thread_count(threads)}"
    yield baseline_table(title, [f"{count:,}" for count in counts], runner.measure(rows))


SUITES: dict[str, Callable[..., Tables]] = {
    suite.__name__.replace("_", "-"): suite
    for suite in (
        *(main, activations, half, large, softmax, attention, prelu),
        *(overhead, imports, scaling, in_place, cliffs, layouts, huge),
        *(fused, fused_costs, norms, losses),
    )
}
