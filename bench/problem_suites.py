"""The suites whose rows are `Problem`s."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from timeit import repeat

import numpy as np

import fastact

from . import losses as loss_rows
from . import norms as norm_rows
from .case import Case, Setup
from .fused import BIAS_GELU, PAIRS, PROBLEMS, activation
from .libraries import LIBRARIES, missing
from .problem import ROWS, Input, Problem
from .process import BenchmarkError
from .runner import Entry, Runner
from .suite_parts import IN_CACHE, LARGE, Names, Tables, dimensions, run_contests, thread_count
from .tables import Table, number, problem_table, ratio


def _chosen(problems: Sequence[Problem], only: Names) -> list[Problem]:
    chosen = [p for p in problems if not only or any(t.lower() in p.label.lower() for t in only)]
    if not chosen:
        raise BenchmarkError(f"no row's label holds {' or '.join(only)}")
    return chosen


def _peers(runner: Runner, groups: Mapping[str, Names]) -> list[str]:
    peers = [peer for group in groups.values() for peer in group]
    for peer in filter(missing, peers):
        print(
            f"bench: skipping {LIBRARIES[peer].title}; it needs: {missing(peer)}", file=sys.stderr
        )
    return [peer for peer in peers if peer in runner.peers]


def _on_one_thread(
    runner: Runner, title: str, problems: Sequence[Problem], groups: Mapping[str, Names]
) -> Table:
    setups = runner.setups(_peers(runner, groups))
    rows = {problem.label: [(setup, problem) for setup in setups] for problem in problems}
    return problem_table(f"{title}, one thread", runner.measure(rows), groups)


def _problems(
    runner: Runner,
    title: str,
    problems: Sequence[Problem],
    groups: Mapping[str, Names],
    only: Names,
    size: int | None,
    threads: int | None,
) -> Tables:
    """In cache on one thread and large on two, unless a size or a number of threads is given."""
    problems, peers = _chosen(problems, only), _peers(runner, groups)
    runs = [(size or IN_CACHE, threads or 1)] if size or threads else [(IN_CACHE, 1), (LARGE, 2)]
    for count, pool in runs:
        sized = [replace(each, rows=max(1, count // each.row_length)) for each in problems]
        rows = {p.label: [(setup, p) for setup in runner.setups(peers, pool)] for p in sized}
        shape = dimensions((sized[0].rows, sized[0].row_length))
        heading = f"{title}, {shape} {sized[0].inputs[0].dtype}, {thread_count(pool)}"
        yield problem_table(heading, runner.measure(rows), groups)


def fused(
    runner: Runner, only: Names = (), size: int | None = None, threads: int | None = None
) -> Tables:
    """ten formulas and their gradients, against NumPy, numexpr and the compilers"""
    groups = {
        "NumPy or numexpr": ("numpy", "numexpr"),
        "JAX or torch.compile": ("jax", "torch.compile"),
    }
    yield from _problems(runner, "Fused formulas", PROBLEMS, groups, only, size, threads)
    if not (only or size or threads):
        yield from fused_costs(runner)


def fused_costs(runner: Runner) -> Tables:
    """what a formula costs over a built-in function, and to decorate (`fused` ends with this)"""
    rows: dict[str, list[Entry]] = {}
    lone = {name: activation(f"traced {name}", f"{name}(x)") for name in ("relu", "gelu")}
    for name, problem in [("gelu", BIAS_GELU[0]), *lone.items()]:
        built_in = Case(name, (problem.rows, problem.row_length))
        rows[f"{problem.label} over `fa.{name}`, 64 × 1,024"] = [
            (Setup(), problem),
            (Setup(), built_in),
        ]
    negative = (Setup("numpy"), Case("negative", (16,)))
    for problem, _ in (PAIRS[0], BIAS_GELU, PAIRS[-2]):
        inputs = tuple(Input(name, (ROWS,)) for name in problem.arguments)
        small = replace(problem, inputs=inputs, rows=16, row_length=1)
        rows[f"{problem.label} over `np.negative`, 16 elements"] = [(Setup(), small), negative]
    cells = []
    for label, timings in runner.measure(rows).items():
        ours, yardstick = (timing.ns_per_call for timing in timings)
        cells.append([label, number(ours), number(yardstick), ratio(ours / yardstick)])
    header = ["", "formula", "yardstick", "ratio"]
    yield Table("The cost of a formula in float32, one thread", "ns per call.", header, cells)

    cells = []
    for problem, _ in PAIRS:
        names = vars(np) | {"fa": fastact, "__name__": __name__}
        times = repeat(problem.definition, number=1, repeat=2 * runner.rounds, globals=names)
        cells.append([problem.label, number(1e3 * min(times))])
    yield Table("The time to decorate", "It includes tracing.", ["", "ms"], cells)


def norms(runner: Runner, only: Names = ()) -> Tables:
    """layer_norm and rms_norm, forward and backward, against the peers and oneDNN"""
    groups = {
        "tuned NumPy": ("numpy",),
        "fastest of the rest": ("torch", "jax", "onnxruntime", "onednn"),
    }
    yield _on_one_thread(runner, "Norms in float32", _chosen(norm_rows.PROBLEMS, only), groups)
    if not only:
        yield _norm_costs(runner)


def _norm_costs(runner: Runner) -> Table:
    # In one row, so that the softmaxes take turns.
    entries = [(Setup(), problem) for problem in (norm_rows.ONE_ROW, *norm_rows.SOFTMAXES)]
    (timings,) = runner.measure({"small costs": entries}).values()
    one_row, *softmaxes = (timing.ns_per_call for timing in timings)
    cells = [[norm_rows.ONE_ROW.label, number(one_row), ""]]
    for problem, time in zip(norm_rows.SOFTMAXES, softmaxes, strict=True):
        cells.append([problem.label, number(time), ratio(time / softmaxes[0])])
    title = "A single row, and a bias in softmax, in float32, one thread"
    return Table(title, "ns per call.", ["", "fastact", "over softmax without"], cells)


def losses(runner: Runner, only: Names = ()) -> Tables:
    """losses, log space and second derivatives, against tuned NumPy, SciPy, torch and JAX"""
    groups = {"tuned NumPy": ("numpy",), "fastest of the rest": ("scipy", "torch", "jax")}
    title = "Losses and log space, 64 × 1,024 float32"
    yield _on_one_thread(runner, title, _chosen(loss_rows.PROBLEMS, only), groups)
    if not only:
        yield run_contests(runner, "Awkward shapes in float32", loss_rows.CONTESTS)
