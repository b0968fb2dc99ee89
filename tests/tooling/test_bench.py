"""The benchmark runs, and times only right results. Nothing here asserts a time."""

import importlib
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest
from isolation import SEARCH_PATH
from pages import ROOT

import fastact as fa

if not (ROOT / "bench").is_dir():
    pytest.skip("the benchmark is not here", allow_module_level=True)
pytest.importorskip("scipy")
pytest.importorskip("tqdm")

from bench import libraries
from bench.harness import tables
from bench.harness.library import Entry, Timing
from bench.harness.process import Worker
from bench.harness.row import Row, drawn
from bench.harness.stopwatch import Stopwatch
from bench.libraries import LIBRARIES
from bench.suites import fused, in_a_program, losses, new_results, norms, rows
from bench.suites.sweep import drawing


@pytest.fixture
def bench(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-X", "utf8", "-m", "bench", *arguments, "--rounds", "1"]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, SEARCH_PATH))}
        return subprocess.run(
            command,
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )

    return run


@pytest.fixture
def report(bench, tmp_path):
    def run(*arguments):
        done = bench(*arguments, "--json", "report.json")
        assert done.returncode == 0, done.stderr
        found = json.loads((tmp_path / "report.json").read_text())
        assert all(table["rows"] and table["title"] in done.stdout for table in found["tables"])
        return found

    return run


def needs(peer):
    if libraries.missing(peer):
        pytest.skip(f"{peer} is not installed")


def stopwatch_of(library, row):
    module = importlib.import_module(LIBRARIES[library].module)
    return Stopwatch(Entry(LIBRARIES[library], row), module.candidates)


def timings_of(**seconds):
    row = Row("", {}, {}, batch=10**9)
    return [Timing(Entry(LIBRARIES[name], row), found) for name, found in seconds.items()]


@pytest.mark.filterwarnings("ignore:overflow encountered in exp")  # 1 / inf is the right 0
@pytest.mark.parametrize("dtype", ["float32", "float64", "float16"])
@pytest.mark.parametrize("library", ["fastact", "numpy"])
def test_every_function_is_spelt_rightly(library, dtype):
    for function in rows.FUNCTIONS:
        assert not stopwatch_of(library, rows.of_size(function, 2048, dtype)).timing.wrong, function


@pytest.mark.parametrize(
    "code", ["fa.gelu_tanh(x, out=out)", "fa.gelu(x[:-1], out=out[:-1])", "pass"]
)
def test_a_wrong_result_is_not_timed(code):
    row = replace(
        rows.of_size("gelu", 65_536), spellings={"fastact": ["fa.gelu(x, out=out)", code]}
    )
    stopwatch = stopwatch_of("fastact", row)
    stopwatch.take_turn()
    assert stopwatch.timing.wrong == [code]
    assert list(stopwatch.timing.seconds) == ["fa.gelu(x, out=out)"]


def test_ratios_are_to_the_fastest_peer_that_ran():
    results = {
        "a": timings_of(fastact={"": 1.0}, numpy={"slow": 9.0, "quick": 4.0}, torch={"": 2.0}),
        "b": timings_of(fastact={"": 2.0}, numpy={"": 16.0}, torch={}),
    }
    assert tables.time_table("", results, "ns per element").cells == [
        ["a", "1.00", "4.00", "2.00"],
        ["b", "2.00", "16.0", "–"],
    ]
    assert tables.speedup_table("", results, {"fastest": ("numpy", "torch")}).cells == [
        ["a", "4.00×", "2.00×", "2.00×"],
        ["b", "8.00×", "–", "8.00×"],
        ["**geometric mean**", "5.66×", "2.00×", "4.00×"],
        ["**minimum**", "4.00×", "2.00×", "2.00×"],
    ]


def test_every_installed_peer_agrees_with_the_reference(report):
    functions = ["gelu", "softmax", "silu.backward", "swiglu"]
    installed = [name for name in ("fastact", *libraries.PEERS) if not libraries.missing(name)]
    options = "--dtype", "float32", "--size", "2K", "--peers", *installed[1:]
    timings = report("--function", *functions, *options)["timings"]
    assert [timing["library"] for timing in timings] == installed * len(functions)
    assert all(timing["seconds"] and not timing["wrong"] for timing in timings)


@pytest.mark.parametrize("peer", ["xnnpack", "onednn", "numba"])
def test_a_kernel_library_agrees_with_the_reference(report, peer):
    needs(peer)
    functions = "leaky_relu", "softplus", "gelu", "gelu_tanh", "silu", "softmax"
    options = "--dtype", "float32", "--size", "2K", "--peers", peer
    timings = report("--function", *functions, *options)["timings"]
    assert len(timings) == 2 * len(functions)
    assert all(timing["seconds"] and not timing["wrong"] for timing in timings)


def test_an_error_is_a_share_of_the_bound(report):
    found = report("--function", "silu", "--dtype", "float32", "--peers", "numpy")
    ours, numpy = (timing["errors"].values() for timing in found["timings"])
    assert 0.1 < min(ours) <= 1
    assert min(numpy) < 2 and max(numpy) > 100  # by way of tanh, the tail is lost
    assert float(found["tables"][-1]["rows"][0][1]) == pytest.approx(min(ours), rel=0.05)


def test_one_flag_hides_avx512_from_everyone(report):
    listing = Path("/proc/cpuinfo")
    if not (listing.exists() and {"avx512f", "cpuid_fault"} <= set(listing.read_text().split())):
        pytest.skip("needs AVX-512, and a CPUID that can fault")
    found = report("--function", "relu", "--size", "64", "--peers", "numpy", "--avx2")
    assert "(avx2)" in found["machine"]


def test_calls_in_a_program():
    assert len(in_a_program.after_a_product("relu", rounds=1)) == 7


@pytest.mark.parametrize("program", new_results.PROGRAMS.values())
def test_a_program_gives_the_same_without_out(program):
    x = np.random.default_rng(0).standard_normal((8, new_results.WIDTH))
    outs = [np.full_like(x, np.nan) for _ in range(3)]
    np.testing.assert_equal(program(x, outs)(), program(x, [None] * 3)())
    assert not np.isnan(outs[:2]).any()


def test_the_sweep_has_a_rival_for_nearly_every_call():
    random, lone = Random(5), []
    small = [row for row in (drawing.draw(random).row for _ in range(300)) if row.elements < 3000]
    with np.errstate(all="ignore"):
        for row in (row for row in small if "numpy" in row.spellings):
            assert not stopwatch_of("fastact", row).timing.wrong, row.label
            stopwatch = stopwatch_of("numpy", row)
            stopwatch.take_turn()
            lone += [] if stopwatch.timing.seconds else [row.label]
    assert len(lone) < len(small) / 25, lone


def test_the_sweep_repeats_with_its_seed(report):
    options = "sweep", "--seed", "7", "--calls", "12", "--peers", "numpy"
    first, second = ([t["row"]["label"] for t in report(*options)["timings"]] for _ in range(2))
    assert first == second and len(set(first)) == 12


def test_calls_in_numba(report):
    pytest.importorskip("numba")
    timings = report("in-numba", "--only", "scalar", "softmax")["timings"]
    assert len(timings) == 4 and all(timing["seconds"] for timing in timings)


@pytest.mark.parametrize(
    "arguments",
    [
        "prelu overhead imports",
        "softmax",
        "layouts",
        "cliffs --function gelu softmax silu.backward",
        "large scaling in-place huge --function softmax --size 4K --threads 1",
        "attention",
        "fused --size 3K",
        "fused-costs",
        "reductions --size 2K",
        "reduction-costs --size 2K",
        "weak-spots --only boolean where= masked get",
        "norms --only 384",
        "losses --only with backward",
    ],
)
def test_suite(report, arguments):
    timings = report(*arguments.split(), "--peers", "numpy")["timings"]
    assert all(timing["seconds"] and not timing["wrong"] for timing in timings)


@pytest.mark.parametrize("peer", ["numexpr", "torch"])
def test_every_fused_formula_is_spelt_rightly(peer):
    needs(peer)
    # In a worker, which keeps the peer's threads out of this process.
    with closing(Worker(LIBRARIES[peer])) as worker:
        for row in fused.ROWS + fused.CHEAP_ROWS * (peer == "torch"):
            timing = worker.take_turn(replace(row, batch=3))
            assert timing.seconds and not timing.wrong, row.label


@pytest.mark.parametrize(
    ("suite", "peer"),
    [
        *((norms, peer) for peer in ("fastact", "numpy", "torch", "onnxruntime", "onednn")),
        *((losses, peer) for peer in ("fastact", "numpy", "torch")),
    ],
)
def test_every_norm_and_loss_is_spelt_rightly(suite, peer):
    needs(peer)
    with closing(Worker(LIBRARIES[peer])) as worker:
        for row in suite.ROWS:
            # With its RMS flag, oneDNN still takes the mean from dx.
            known_wrong = peer == "onednn" and row.label.startswith("rms_norm, backward")
            if row.width == 1024 and not known_wrong:
                timing = worker.take_turn(replace(row, batch=3))
                assert timing.seconds and not timing.wrong, row.label


def test_the_small_tables_of_norms_and_losses_agree():
    for row in norms.ONE_ROW, norms.SOFTMAX, *norms.BIASED, *losses.AWKWARD[:2]:
        assert not any(stopwatch_of(library, row).timing.wrong for library in ("fastact", "numpy"))


def test_a_spare_holds_no_earlier_result():
    own = {"numpy": ["multiply(x, 2, t)", "t"]}
    row = rows.formula("", {"x": drawn()}, "", "2 * x", own, spares={"t": "like(x)"})
    assert stopwatch_of("numpy", row).timing.wrong == ["out = t"]


def test_onednn_is_skipped_when_it_is_absent(bench, monkeypatch):
    for variable in ("DNNLROOT", "CONDA_PREFIX"):
        monkeypatch.delenv(variable, raising=False)
    if not libraries.missing("onednn"):
        pytest.skip("it is installed beside Python")
    done = bench("norms", "--only", "rms_norm, 16", "--peers")
    assert done.returncode == 0 and "skipping oneDNN" in done.stderr


@pytest.mark.parametrize("peer", ["jax", "torch.compile"])
def test_a_compiler_differentiates_a_formula(report, peer):
    if libraries.missing(peer) or not shutil.which("g++"):
        pytest.skip(f"{peer} cannot run here")
    found = report("fused", "--only", "residual, backward", "--size", "2K", "--peers", peer)
    _, theirs = found["timings"]
    assert any("vjp" in label for label in theirs["seconds"]) and not theirs["wrong"]


def test_every_result_and_every_item_of_a_sum_is_checked():
    right = "2 * x, x.sum(0)"
    wrong = ("2.001 * x, x.sum(0)", "2 * x, x[1:].sum(0)", "2 * x", "(2 * x)[1:], x.sum(0)")
    wrong += ("2 * x.astype(float), x.sum(0)",)
    row = rows.formula("", {"x": drawn()}, "", right, {"numpy": wrong}, batch=200)
    stopwatch = stopwatch_of("numpy", row)
    stopwatch.take_turn()
    assert list(stopwatch.timing.seconds) == [f"out = ({right})"]
    assert len(stopwatch.timing.wrong) == len(wrong)


def test_a_row_is_compared_with_the_fastest_of_each_group():
    def line(**seconds):
        return timings_of(**{name: {"": time} for name, time in seconds.items()})

    results = {
        "a": line(fastact=1.0, numpy=4.0, numexpr=2.0, jax=0.5),
        "b": line(fastact=1.0, numpy=8.0, numexpr=9.0, jax=2.0),
    }
    groups = {"plain": ("numpy", "numexpr"), "compiled": ("jax", "torch.compile")}
    assert [cells[-2:] for cells in tables.speedup_table("", results, groups).cells] == [
        ["2.00×", "0.50×"],
        ["8.00×", "2.00×"],
        ["4.00×", "1.00×"],
        ["2.00×", "0.50×"],
    ]
    for timing in results.pop("b") + results["a"]:
        timing.peak_bytes[""] = 2048
    assert tables.memory_table("", results).cells == [["a", "2", "2"]]


def test_rivals_are_checked_and_their_bytes_counted():
    right, wrong = ("np.tanh(x, out=out)", "out = np.tanh(x)"), ("np.sin(x, out=out)", "pass")
    row = rows.against_numpy("", {"x": "normal(10_000)"}, "fa.tanh(x, out=out)", *right, *wrong)
    timing = stopwatch_of("numpy", row).timing
    assert tuple(timing.wrong) == wrong
    assert timing.peak_bytes[right[0]] < 40_000 <= timing.peak_bytes[right[1]]


def test_another_build_is_a_peer(report, tmp_path):
    package = shutil.copytree(Path(fa.__file__).parent, tmp_path / "old" / "fastact")
    with (package / "__init__.py").open("a") as file:
        file.write("__version__ = 'older'\ndel mish\n")
    found = report(
        "--function", "relu", "mish", "--dtype", "float32", "--peers", "--baseline", "old"
    )
    assert "baseline older" in found["machine"] and "fastact older" not in found["machine"]
    assert [bool(timing["seconds"]) for timing in found["timings"]] == [True, True, True, False]


def test_the_benchmark_uses_only_public_names():
    """So that it can time another build. The sweep reads declarations only to draw its calls."""
    for path in set((ROOT / "bench").rglob("*.py")) - set(ROOT.glob("bench/suites/sweep/*.py")):
        source = path.read_text("utf-8")
        assert "from fastact._" not in source, path
        assert not re.search(r"\b(fastact|fa)\._(?!_)", source), path


def test_chart(report, tmp_path):
    pytest.importorskip("matplotlib")
    report("--function", "relu", "tanh", "--size", "64", "--peers", "numpy", "--chart", "a/b.png")
    assert (tmp_path / "a/b.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nonesuch", "no suite is named"),
        ("--function nonesuch", "invalid choice"),
        ("--baseline nowhere", "holds no fastact"),
        ("--size 0", "not a positive count"),
        ("imports --size 4", "takes no --size"),
        ("fused --only nonesuch", "no row's label"),
        ("--threads 1M", "need as many CPUs"),
    ],
)
def test_bad_options(bench, arguments, message):
    done = bench(*arguments.split())
    assert done.returncode and message in done.stderr and "Traceback" not in done.stderr
