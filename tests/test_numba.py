"""Inside @njit the built-ins give the same bits as outside, and refuse what they cannot do."""

import subprocess
import sys

import numpy as np
import pytest

import fastact as fa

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


@pytest.mark.parametrize("shift", [-3, 0, 3])
def test_out_may_overlap(shift):
    memory = X.astype("f4")
    x, out = memory[3:1003], memory[3 + shift : 1003 + shift]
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
    script = tmp_path / "cached.py"
    script.write_text(CACHED)
    for hits in "01":
        done = subprocess.run(
            [sys.executable, "-W", "error", script], capture_output=True, text=True
        )
        assert (done.returncode, done.stdout.strip()) == (0, hits), done.stderr
