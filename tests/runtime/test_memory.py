"""Freed results' memory is kept for new ones, and nothing else about a result changes."""

import ctypes
import os
import pickle
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from declared import arguments_for, arrays_from, each_signature
from isolation import isolated, run_python

import fastact as fa
from fastact._binding import core
from validation.bounds import assert_same_bits
from validation.samples import normal

MIB = 2**20
X = normal(MIB // 4)
multiarray = (np._core if np.__version__ >= "2" else np.core).multiarray
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it uses /proc, fork or ulimit")


def held():
    return fa.info()["cache_bytes"]


@pytest.fixture(autouse=True)
def _with_nothing_kept():
    core.release_kept()


def test_the_next_result_takes_a_freed_ones_memory():
    first = fa.relu(X)
    address, before = first.ctypes.data, held()
    del first
    assert held() == before + MIB
    second = fa.gelu(X[1000:])
    assert (second.ctypes.data, held()) == (address, before)


def test_a_much_smaller_result_does_not_take_it():
    fa.relu(X)
    small = fa.relu(X[: len(X) // 2])
    assert held() == MIB and small.nbytes == MIB // 2


def test_a_view_keeps_the_memory_from_others():
    view = fa.relu(X)[::2]
    fa.tanh(X)
    assert_same_bits(view, np.maximum(X, 0)[::2])


def test_a_result_is_an_ordinary_array():
    y = fa.relu(X)
    assert type(y) is np.ndarray and y.base is None and y.flags.owndata and y.flags.writeable
    assert_same_bits(pickle.loads(pickle.dumps(y)), y)
    for length in 3 * len(X), len(X) + 1, 5, 0, 7:
        expected = np.concatenate([y, np.zeros(length, y.dtype)])[:length]
        y.resize(length, refcheck=False)
        assert_same_bits(y, expected)
    y = fa.relu(X)
    y.__setstate__(np.arange(3).__reduce__()[2])
    assert y.tolist() == [0, 1, 2]


def test_tracemalloc_sees_a_result_come_and_go():
    fa.relu(X)
    tracemalloc.start()
    try:
        y = fa.relu(X)
        assert tracemalloc.get_traced_memory()[0] >= MIB
        del y
        assert tracemalloc.get_traced_memory()[0] < MIB // 8
    finally:
        tracemalloc.stop()


def test_no_other_array_changes_its_allocator():
    y = fa.relu(X)
    assert multiarray.get_handler_name(y) == "fastact"
    for other in y + 1, y.copy(), np.empty(MIB), fa.relu(X[:100]):
        assert multiarray.get_handler_name(other) == "default_allocator"


@isolated
def test_the_programs_own_allocator_is_respected():
    def function(result, *arguments):
        return ctypes.PYFUNCTYPE(result, *arguments)

    pointer, text, python = ctypes.c_void_p, ctypes.c_char_p, ctypes.py_object
    inside = function(pointer, python, text)(("PyCapsule_GetPointer", ctypes.pythonapi))
    capsule = function(python, pointer, text, pointer)(("PyCapsule_New", ctypes.pythonapi))
    api = ctypes.cast(inside(multiarray._ARRAY_API, None), ctypes.POINTER(pointer))
    set_handler, get_handler = function(python, python)(api[304]), function(python)(api[305])
    name = b"mem_handler"
    own = ctypes.create_string_buffer(ctypes.string_at(inside(get_handler(), name), 168))
    own[:4] = b"own\0"
    default = set_handler(capsule(own, name, None))
    assert multiarray.get_handler_name(fa.relu(X)) == "own" and held() == 0
    set_handler(default)


@each_signature
@pytest.mark.parametrize("shape", [(160, 250), (40_000, 1)], ids=str)
def test_no_result_shows_what_its_memory_held(function, signature, shape):
    given = arguments_for(signature, shape, -1, shape, "float32", extreme=True)
    runs = []
    for byte in 0xFF, 0x55:
        results = arrays_from(function, signature, given)
        runs.append([each.copy() for each in results])
        for each in results:
            np.asarray(each).reshape(-1).view(np.uint8)[...] = byte
        del results, each
    for got, *others in zip(arrays_from(function, signature, given), *runs, strict=True):
        for other in others:
            assert_same_bits(got, other)


def test_nor_does_a_masked_result_under_its_mask():
    x = np.ma.masked_less(X.reshape(512, -1), 0)
    for function in fa.gelu, fa.softmax, fa.layer_norm:
        fa.relu(X).fill(12345)
        assert not (function(x).data == 12345).any()


def test_what_is_kept_is_bounded():
    results = [fa.relu(np.broadcast_to(X, (rows, len(X)))) for rows in (*[1] * 40, *[30] * 5, 129)]
    while results:
        results.pop(0)
        assert 0 < held() <= fa.info()["cache_limit_bytes"] == 128 * MIB


@pytest.mark.parametrize(("setting", "kept"), [("0", 0), ("3", 3), ("", 5)])
def test_the_limit_can_be_set(setting, kept):
    code = """import numpy as np, fastact as fa
[fa.relu(np.ones(2**17)) for _ in range(5)]
print(fa.info()["cache_bytes"])"""
    assert int(run_python(code, FASTACT_CACHE_MB=setting).stdout) == kept * MIB


@pytest.mark.parametrize("setting", ["-1", "1.5", "lots"])
def test_a_bad_limit_fails_the_import(setting):
    failed = run_python("import fastact", check=False, FASTACT_CACHE_MB=setting)
    assert "ValueError: FASTACT_CACHE_MB must be a whole number" in failed.stderr


def test_threads_never_share_a_block():
    def work(k):
        x = X[: 40_000 + k] + k
        for _ in range(200):
            results = [fa.identity(x) for _ in range(3)]
            assert all(np.array_equal(each, x) for each in results)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))


@linux_only
@isolated
def test_a_forked_child_has_its_own():
    alive = fa.relu(X)
    fa.tanh(X)
    if not (child := os.fork()):
        del alive
        os._exit(0 if held() == 2 * MIB and np.array_equal(fa.identity(X), X) else 1)
    assert os.waitpid(child, 0)[1] == 0
    assert held() == MIB and np.array_equal(alive, np.maximum(X, 0))


@linux_only
@isolated
def test_it_is_given_back_before_an_allocation_fails():
    import resource

    fa.set_num_threads(1)
    fa.relu(np.broadcast_to(X, (100, len(X))))
    with open("/proc/self/statm") as file:
        size = int(file.read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (size + 20 * MIB, resource.RLIM_INFINITY))
    assert held() == 100 * MIB
    assert fa.relu(np.broadcast_to(X, (50, len(X)))).nbytes == 50 * MIB
    with pytest.raises(MemoryError):
        fa.relu(np.broadcast_to(X, (200, len(X))))
    assert held() == 0 and multiarray.get_handler_name() == "default_allocator"


def test_results_may_outlive_the_package():
    code = """import atexit, sys, threading, numpy as np, fastact as fa
x = np.ones(2**17)
sys.last_result = cycle = [fa.relu(x)]
cycle.append(cycle)
atexit.register(lambda: print(fa.relu(x).sum()))
threading.Thread(target=lambda: [fa.relu(x).size for _ in iter(int, 1)], daemon=True).start()
for name in [name for name in sys.modules if name.startswith("fastact")]:
    del sys.modules[name]"""
    assert run_python(code).stdout.strip() == "131072.0"
