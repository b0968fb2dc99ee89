"""Inside @njit the built-ins give the same bits as outside, and refuse what they cannot do."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastact as fa
from validation.bounds import assert_same_bits

numba = pytest.importorskip("numba")

X = np.r_[np.random.default_rng(0).normal(0, 4, 5000), 0, -0.0, 1e-40, np.inf, -np.inf, np.nan]
LEAKY = fa.get("leaky_relu", negative_slope=0.3)


def assert_same(found, wanted):
    for a, b in zip(found, wanted, strict=True):
        assert np.shape(a) == np.shape(b)
        assert np.asarray(a, getattr(a, "dtype", b.dtype)).tobytes() == b.tobytes()


@numba.njit
def several(x):
    return fa.gelu(x), fa.srelu.grad(x, -2, a_right=0.7), LEAKY.grad(x)


@numba.njit
def rows(x):
    return fa.softmax(x, scale=0.3), fa.logsumexp(x, 0)


@numba.njit(nogil=True)
def clip(x, low, out):
    return fa.hard_tanh(x, low, out=out)


@pytest.mark.parametrize(
    "x",
    [X.astype("f4"), X.reshape(2, -1).T, np.arange(-3, 3), np.float32(-0.7), -3],
    ids=["float32", "Fortran", "integers", "scalar", "integer"],
)
def test_activations_give_the_same_bits(x):
    assert_same(several(x), several.py_func(x))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_rows_give_the_same_bits(dtype):
    for x in (X[:0], X[:1], X[:16], X, np.tile(X[:5000], 60)):
        assert_same(rows(x.astype(dtype)), rows.py_func(x.astype(dtype)))


@numba.njit
def short(x):
    each = fa.gelu(x), fa.srelu.grad(x, -2, a_right=0.7), fa.celu(x, 1e-30), fa.linear(x, 1e-44)
    return (*each, fa.softmax(x), fa.log_softmax(x), fa.logsumexp(x))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("special", [1e-40, -200, 1e30, np.inf, -np.inf, np.nan])
def test_the_shortcuts_give_the_same_bits(isa, special, dtype):
    for length in (*range(70), 512, 513):
        x = X[length : 2 * length].astype(dtype)
        x[length // 3 : length // 3 + 1] = special
        for found, wanted in zip(short(x), short.py_func(x), strict=True):
            assert_same_bits(np.asarray(found, dtype), np.asarray(wanted))


def test_another_librarys_flush_to_zero_changes_nothing(torch):
    x = np.float32([1e-40, -1e-40, 0.3])
    wanted = clip.py_func(x, -2.0, None)
    clip(x, -2.0, out := np.empty_like(x))
    if not torch.set_flush_denormal(True):
        pytest.skip("this CPU has no such mode")
    try:
        clip(x, -2.0, out)
    finally:
        torch.set_flush_denormal(False)
    assert_same([out], [wanted])


@pytest.mark.parametrize("length", [5, 40, 1000])
@pytest.mark.parametrize("shift", [-3, 0, 3])
def test_out_may_overlap(shift, length):
    memory = X.astype("f4")
    x, out = memory[3:][:length], memory[3 + shift :][:length]
    wanted = fa.hard_tanh(x, -2.0)
    assert clip(x, -2.0, out) is out
    assert_same([out], [wanted])


def test_a_strided_x_is_copied_and_a_strided_out_refused():
    x, out = X[:40:2], np.zeros(40)
    with pytest.raises(ValueError, match="out must be C-contiguous"):
        clip(x, -2.0, out[::2])
    assert not out.any()
    assert_same([clip(x, -2.0, out[:20])], [fa.hard_tanh(x, -2.0)])


@pytest.mark.parametrize(
    ("low", "length", "message"),
    [(np.nan, 4, "min_val must be a number"), (2.0, 4, "at most max_val"), (0.0, 5, "shape")],
)
def test_errors_come_before_any_write(low, length, message):
    memory = np.arange(6, dtype="f4")
    with pytest.raises(ValueError, match=message):
        clip(memory[:4], low, memory[1 : 1 + length])
    assert memory.tolist() == list(range(6))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: fa.gelu(1j), "x must be of float32"),
        (lambda x: fa.elu(x, x), "alpha must be a number"),
        (lambda x: fa.elu(x, beta=1), "unexpected keyword argument 'beta'"),
        (lambda x: fa.elu(1.0, out=x), "out must be left out"),
        (lambda x: fa.elu(x, out=np.empty(3, np.float32)), "out must be a writable"),
        (lambda x: fa.softmax(1.0), "a 1-D array"),
        (lambda x: fa.softmax(x, bias=x), "bias must be left out"),
        (lambda x: fa.gelu.backward(x, x=x), "only grad"),
        (lambda x: fa.rms_norm(x), "rms_norm does not work in Numba"),
    ],
)
def test_other_uses_are_refused(function, message):
    with pytest.raises(numba.TypingError, match=message):
        numba.njit(function)(X)


@numba.njit
def apply(function, x):
    return function(x)


@pytest.mark.parametrize(
    "function",
    [fa.relu, fa.relu.grad, LEAKY, fa.get("leaky_relu", negative_slope=0.4), fa.softmax],
    ids=repr,
)
def test_a_function_may_be_an_argument(function):
    assert_same([apply(function, X[:50])], [function(X[:50])])


def test_an_argument_has_its_grad():
    slope = numba.njit(lambda activation, x: activation.grad(x))
    assert_same([slope(LEAKY, X)], [LEAKY.grad(X)])


@pytest.mark.parametrize("function", [fa.rms_norm, fa.gelu.backward, fa.reference.relu], ids=repr)
def test_an_argument_that_does_not_work_says_which_do(function):
    with pytest.raises(numba.TypingError, match="does not work in Numba; the built-in"):
        apply(function, X)


def test_a_write_to_the_result_is_kept_beside_a_closure():
    @numba.njit
    def shifted(row):
        def one():  # inlining it makes Numba remove dead code before it knows any types
            return 1

        p = fa.relu(row, out=row)
        p[0] = one()

    row = np.zeros(2)
    shifted(row)
    assert row.tolist() == [1, 0]


def run_script(tmp_path, text):
    """Numba's threads stay in a process of their own, since other tests fork."""
    script = tmp_path / "script.py"
    if not script.exists():  # a newer file would void Numba's cache
        script.write_text(text)
    done = subprocess.run([sys.executable, "-W", "error", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


WRITTEN_AGAIN = """
import numba, numpy as np, fastact as fa

@numba.njit(parallel=True)
def each_row(activation, a, b, c):
    for i in numba.prange(len(a)):
        row = a[i]
        p = fa.softmax(row, out=row)
        p[0] -= 1
        q = activation.grad(a[i], out=b[i])
        q[1] = 7
        scratch = np.empty(2)
        r = activation(a[i], out=scratch)
        scratch[0] = 5
        c[i] = r.sum()

a, b, c = np.zeros((4, 2)), np.zeros((4, 2)), np.zeros(4)
each_row(fa.get("leaky_relu", negative_slope=0.25), a, b, c)
print(np.unique(np.c_[a, b, c], axis=0).tolist())
"""


def test_the_result_is_out_in_a_parallel_loop(tmp_path):
    assert run_script(tmp_path, WRITTEN_AGAIN) == "[[-0.5, 0.5, 0.25, 7.0, 5.5]]"


ONE_BAD_ROW = """
import numba, numpy as np, fastact as fa

@numba.njit
def helper(row, scale):
    return fa.logsumexp(row, scale=scale)

@numba.njit(parallel=True)
def each_row(x, scales, kind):
    for i in numba.prange(len(x)):
        if kind == 0:
            fa.softmax(x[i], scale=scales[i], out=x[i])
        elif kind == 1:
            x[i] = fa.elu(x[i], scales[i])
        elif kind == 2:
            x[i] = helper(x[i], scales[i])
        else:
            fa.sigmoid(x[i, : 1 if np.isnan(scales[i]) else 2], out=x[i])

outcomes = set()
for kind, good in enumerate([0.5, -1 + np.exp(-1), -1 + np.log(2), 1 / (1 + np.e)]):
    for bad in range(8):
        x, scales = np.full((8, 2), -1.0), np.where(np.arange(8) == bad, np.nan, 1)
        try:
            each_row(x, scales, kind)
        except (ValueError, SystemError) as error:
            assert isinstance(error.__cause__ or error, ValueError) and (x[bad] == -1).all()
        else:
            assert np.isnan(x[bad]).all() and np.allclose(np.delete(x, bad, 0), good)
            outcomes.add("NaN")
print(*outcomes)
"""


@pytest.mark.parametrize("layer", ["default", "workqueue"])
def test_a_bad_row_in_a_parallel_loop_raises_or_is_nan(tmp_path, monkeypatch, layer):
    monkeypatch.setenv("NUMBA_THREADING_LAYER", layer)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    assert run_script(tmp_path, ONE_BAD_ROW) == "NaN"


def test_any_python_thread_gets_the_error_and_no_write():
    out = np.zeros(4)
    with ThreadPoolExecutor(1) as pool, pytest.raises(ValueError, match="min_val"):
        pool.submit(clip, X[:4], np.nan, out).result()
    assert not out.any()


CACHED_ARGUMENT = """
import numba, fastact as fa

@numba.njit(cache=True)
def apply(function, x):
    return function(x)

slopes = [apply(fa.get("leaky_relu", negative_slope=slope), -1.0) for slope in (0.25, 0.5)]
print(slopes, len(apply.stats.cache_hits))
"""


def test_the_cache_tells_bound_arguments_apart(tmp_path):
    for hits in "02":
        assert run_script(tmp_path, CACHED_ARGUMENT) == f"[-0.25, -0.5] {hits}"


CACHED = """
import sys, numpy as np, fastact as fa
assert "numba" not in sys.modules
import numba

@numba.njit("void(f8[:, ::1])", cache=True, parallel=True)
def each_row(x):
    for i in numba.prange(len(x)):
        fa.silu.grad(x[i], out=x[i])

x = np.linspace(-4, 4, 640).reshape(40, 16)
wanted = fa.silu.grad(x)
each_row(x)
assert (x == wanted).all()
print(len(each_row.stats.cache_hits))
"""


def test_a_parallel_loop_runs_from_the_cache_in_another_process(tmp_path):
    for hits in "01":
        assert run_script(tmp_path, CACHED) == hits
