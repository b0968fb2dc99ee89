"""The sweep finds a single wrong result, agrees with the plain oracles, and resumes."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from marks import each_activation
from pages import ROOT

import fastact
from fastact._binding import core
from validation import bounds, curvature, records, words
from validation.samples import F16, F32, F64, as_computed, spread
from validation.sweep import float32, float64, measure, report, sample, tasks
from validation.sweep.native import BLOCK

if not (ROOT / "tools").is_dir() or not shutil.which("cc") or sys.platform == "win32":
    pytest.skip("needs the checkout and a Unix C compiler", allow_module_level=True)


needs_long_double = pytest.mark.skipif(
    np.finfo(np.longdouble).nmant < 63, reason="long double is too narrow"
)


def planted(name, form, at, spoil):
    """An activation's kernels, with one result spoilt."""
    kernels = measure.kernels_of(name)
    right, bits = kernels[form], f"u{at.itemsize}"

    def wrong(x, **keywords):
        y = right(x, **keywords)
        if x.dtype == at.dtype:
            here = x.view(bits) == at.view(bits)
            y[here] = spoil(y[here])
        return y

    return kernels | {form: wrong}


def off_by(steps):
    return lambda y: (y.view(f"i{y.itemsize}") + steps).view(y.dtype)


def blocks_around(x):
    block = int(x.view(np.uint32)) // BLOCK
    return range(block - 9, block + 3)


@pytest.mark.parametrize(
    ("name", "form", "at", "spoil"),
    [
        ("relu", "value", 1.2345, off_by(9)),
        ("relu", "value", 1e-39, off_by(9)),
        ("relu", "value", -1.2345, lambda y: -1e-45),  # outside the range, by 1 ULP
        ("relu6", "grad", 6, lambda y: 1),
        ("tanh", "value", 31.4, off_by(1)),
        ("tanh", "value", np.inf, off_by(-1)),
        ("tanh", "grad", 31.4, lambda y: 0),
        ("sigmoid", "grad", 1e-9, off_by(-24)),
        ("sigmoid", "value", -95.5, lambda y: 1e-38),
        ("sigmoid", "value", np.nan, lambda y: 0),
        ("sigmoid", "grad2", 1.2345, off_by(24)),
        ("relu", "grad2", 1.2345, lambda y: 1e-30),
        ("gelu", "value", -6.001, off_by(1000)),
        ("gelu", "grad", 0.7, lambda y: np.nan),
        ("silu", "grad", -1.2784, lambda y: -y),
        ("sine_relu", "value", -1.2345e20, lambda y: y + 1e-8),
        ("logit", "value", 1.2345, lambda y: np.inf),
        ("exponential", "value", 88.1, lambda y: np.inf),
        ("exponential", "value", 88.9, lambda y: np.finfo(F32).max),
        ("exponential", "value", 1234.5, lambda y: -y),
    ],
)
def test_one_wrong_float32_is_found(name, form, at, spoil):
    at = np.float32(at)
    found = float32.sweep(name, planted(name, form, at, spoil), blocks_around(at))
    assert {key: f.wrong for key, f in found.items()} == dict.fromkeys(measure.FORMS, 0) | {form: 1}
    assert found[form].inputs == 12 * BLOCK
    np.testing.assert_equal(found[form].share.at, at)


@each_activation
def test_screening_finds_what_the_reference_finds(name):
    kernels = measure.kernels_of(name)
    for at in np.array([-9.9, -0.76, 0.3, -3e5], F32):
        block = blocks_around(at)[9:10]
        x = np.arange(block.start * BLOCK, block.stop * BLOCK, dtype=np.uint32).view(F32)
        for form, found in float32.sweep(name, kernels, block).items():
            plain = measure.judge(name, form, x, kernels[form](x))
            assert found.ulps.size == pytest.approx(plain.ulps.size, abs=0.002)
            assert found.share.size == pytest.approx(plain.share.size, abs=0.02)


@pytest.mark.parametrize("name", ["identity", "gelu", "silu", "sine_relu"])
def test_a_share_above_one_is_what_the_tests_refuse(isa, name):
    x, verdicts = np.array([-1.3], F32), set()
    for form, bound in bounds.elementwise(name, x, {}).items():
        for steps in range(-40, 41):
            y = off_by(steps)(bound.exact.astype(F32))
            verdicts.add(wrong := measure.judge(name, form, x, y).wrong)
            if wrong:
                with pytest.raises(AssertionError, match="out of bounds"):
                    bound.check(y)
            else:
                bound.check(y)
    assert verdicts == {0, 1}


@needs_long_double
def test_one_wrong_float64_is_found():
    at = sample.dense(F64, float64.PART_SIZE, seed=1)[30_000]
    found = float64.sweep("selu", planted("selu", "value", at, off_by(12)), range(1, 2))
    assert (found["value"].wrong, found["value"].share.at, found["grad"].wrong) == (1, at, 0)


@needs_long_double
@each_activation
def test_long_double_agrees_with_mpmath(name):
    x = spread(F64)[::20]
    wide = float64.exact(name, x, as_computed(name, F64, {}))
    for form, bound in bounds.elementwise(name, x, {}).items():
        np.testing.assert_array_equal(np.isnan(wide[form]), np.isnan(bound.exact))
        at = (abs(bound.exact) <= np.finfo(F64).max) & (wide[form] != bound.exact)
        assert np.all(abs(wide[form][at] - bound.exact[at]) <= bound.allowed(at)[at] / 100)


@needs_long_double
@each_activation
def test_the_judge_of_grad2_agrees_with_mpmath(name):
    for dtype in (F32, F64):
        x = np.append(spread(dtype)[:: len(spread(dtype)) // 100], np.array([0, 1, -3], dtype))
        wide = curvature.second(name, x, as_computed(name, dtype, {}))
        bound = bounds.grad2(name, x, {})
        np.testing.assert_array_equal(np.isnan(wide), np.isnan(bound.exact))
        at = (abs(bound.exact) <= np.finfo(dtype).max) & (wide != bound.exact)
        assert np.all(abs(wide[at] - bound.exact[at]) <= bound.allowed(at)[at] / 100)


def test_one_wrong_half_is_found():
    found = tasks.sweep_half_type(planted("mish", "grad", np.float16(0.75), off_by(1)), F16)
    assert (found["grad"].wrong, found["grad"].share.at, found["value"].wrong) == (1, 0.75, 0)


def test_the_plan_leaves_no_float32_out():
    parts = [task.parts for task in tasks.plan(["relu"], 1) if task.dtype == "float32"]
    assert [block for part in parts for block in part] == list(range(2**32 // BLOCK))


def test_a_sweep_resumes_unless_the_kernels_changed(tmp_path, monkeypatch):
    planned = [tasks.Task("tanh", "float32", range(i, i + 1)) for i in range(130_000, 130_004)]
    performed, perform = [], tasks.perform
    monkeypatch.setattr(tasks, "perform", lambda task: performed.append(task) or perform(task))
    monkeypatch.setattr(tasks, "ProcessPoolExecutor", lambda initializer: ThreadPoolExecutor(1))
    binary = tmp_path / "kernels"
    binary.write_text("old")
    monkeypatch.setattr(core, "__file__", str(binary))

    stopped = tasks.run(planned, tmp_path)
    next(stopped), next(stopped)
    stopped.close()
    performed.clear()
    resumed = dict(tasks.run(planned, tmp_path))
    assert performed == planned[2:]

    binary.write_text("new")
    performed.clear()
    assert dict(tasks.run(planned, tmp_path)) == resumed
    assert performed == planned


@needs_long_double
@pytest.mark.parametrize("steps", [0, 20])
def test_the_command_reports_and_keeps_a_wrong_result(steps, tmp_path, monkeypatch):
    pytest.importorskip("tqdm")
    from validation.sweep import __main__ as command

    kernels = planted("tanh", "value", np.float32(2.0001), off_by(steps))
    monkeypatch.setattr(tasks, "kernels_of", lambda name: kernels)
    monkeypatch.setattr(tasks, "ProcessPoolExecutor", lambda initializer: ThreadPoolExecutor(1))
    monkeypatch.setattr(command, "STATE", tmp_path)
    monkeypatch.setattr(fastact, "ACTIVATIONS", ("tanh",))
    monkeypatch.setattr(records, "RECORDS", Path(shutil.copy(records.RECORDS, tmp_path)))
    monkeypatch.setattr(report, "PAGE", page := tmp_path / "page.md")
    monkeypatch.setattr(curvature, "RECORDS", Path(shutil.copy(curvature.RECORDS, tmp_path)))
    sections = (f"<!-- {key} -->stale<!-- /{key} -->" for key in ("sweep", "verdict", "grad2"))
    page.write_text(f"before {''.join(sections)} after")

    assert command.sweep(["tanh"], stride=2**14, write=True) == bool(steps)
    text = page.read_text("utf-8")
    assert text.startswith("before") and text.endswith("after") and "stale" not in text
    assert f"{int(steps > 0)} of 524,288 in float32" in text
    assert "`tanh` had a partial sweep" in text
    assert (records.record("tanh").worst["value", "float32"].share_at == "2.0001") == bool(steps)

    before = records.record("tanh")
    assert command.sweep(["tanh"], stride=2**15, write=True, forms=("grad2",)) == 0
    assert (records.record("tanh"), curvature.record("tanh").stride) == (before, 2**15)
    assert command.sweep(["tanh"], stride=2**13, write=True, forms=("grad",)) == 0
    after = records.record("tanh")
    assert after.stride == 2**14
    assert after.worst["value", "float32"] == before.worst["value", "float32"]


def test_the_page_has_the_recorded_figures():
    for table in (report.worst_errors(), report.worst_of_grad2()):
        assert table in report.PAGE.read_text("utf-8"), "run the sweep with --tables"


def test_the_tables_are_rewritten_without_a_sweep(tmp_path, monkeypatch):
    pytest.importorskip("tqdm")
    from validation.sweep import __main__ as command

    monkeypatch.setattr(report, "PAGE", page := tmp_path / "page.md")
    monkeypatch.setattr(tasks, "run", None)
    monkeypatch.setattr(sys, "argv", ["sweep", "--tables"])
    page.write_text("".join(f"<!-- {k} -->stale<!-- /{k} -->" for k in ("sweep", "grad2", "words")))
    assert command.main() == 0
    text = page.read_text("utf-8")
    assert "stale" not in text and "`gelu.grad`" in text and "`gelu.grad2`" in text
    assert "`logaddexp`" in text
    rows = [line.split("|")[2:-1] for line in text.splitlines() if line.startswith("| `")]
    assert all(len(cell.split()) <= 1 for row in rows for cell in row)


@pytest.mark.parametrize(("kept_by", "known"), [(records, "gelu"), (words, "power")])
def test_a_new_function_gains_its_worst_errors(kept_by, known, tmp_path, monkeypatch):
    record = kept_by.record(known)
    monkeypatch.setattr(kept_by, "RECORDS", Path(shutil.copy(kept_by.RECORDS, tmp_path)))
    assert kept_by.record("new") is None
    for stride in (7, 1):
        kept_by.write_record("new", record._replace(stride=stride))
        assert kept_by.record("new") == (stride, record.worst)
    assert kept_by.RECORDS.read_text().count('"new"') == 1 and kept_by.record(known) == record
