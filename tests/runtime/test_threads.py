"""Threads: how many, that they work, and that they neither hang a program nor disturb it.

Row functions, gated units and parameter gradients have more tests of their bits in their own files.
"""

import contextlib
import ctypes.util
import functools
import importlib.util
import itertools
import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from isolation import TIME_OUT, isolated, linux_only, needs_threads, run_python

import fastact as fa
from fastact._runtime.cgroups import cpu_quota
from validation.bounds import assert_same_bits

pytestmark = needs_threads
needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs torch")
needs_two_cpus = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2 or (cpu_quota() or 2) < 2,
    reason="needs Linux and two CPUs",
)
PATIENCE = TIME_OUT // 4  # seconds to wait for something that the scheduler decides


def noise(shape, dtype=np.float32):
    return (np.random.default_rng(0).random(shape, np.float32) * 8 - 4).astype(dtype)


def count_and_reason():
    info = fa.info()
    assert info["threads"] == fa.get_num_threads()
    return info["threads"], info["threads_set_by"]


def helpers():
    """The ids of fastact's threads, which Linux lists by name."""
    found = []
    for task in Path("/proc/self/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
            if (task / "comm").read_text() == "fastact\n":
                found.append(int(task.name))
    return found


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            return False
    return True


def is_shared(call):
    """Whether other threads ever do a fair part of a call. Waking and no more costs far less."""

    def shared_this_time():
        total, own = time.process_time(), time.thread_time()
        call()
        own, total = time.thread_time() - own, time.process_time() - total
        return total - own > max(total / 4, 0.5e-3)

    return eventually(shared_this_time)


def assert_helpers_work():
    x = noise(1 << 21, np.float64)
    out = np.empty_like(x)
    assert is_shared(lambda: fa.mish(x, out=out))
    pieces = [fa.mish(piece) for piece in np.split(x, 256)]  # each too small for threads
    assert_same_bits(out, np.concatenate(pieces))


def keep_calling(call):
    """Repeats a call in a daemon thread for as long as the process lives."""
    called = threading.Event()

    def repeat():
        while True:
            call()
            called.set()

    threading.Thread(target=repeat, daemon=True).start()
    called.wait()


# ---- Sharing the work ----

WORK = {
    "dense": lambda x: [fa.gelu(x)],
    "one long row": lambda x: [fa.mish.backward(x.reshape(1, -1), x=x.reshape(1, -1))],
    "narrow slice": lambda x: [fa.gelu(x.reshape(-1, 4)[:, 1:])],
    "transposed": lambda x: [fa.silu(x.T, out=np.empty(x.T.shape, x.dtype))],
    "reversed": lambda x: [fa.softplus.grad(x[::-1, ::-1])],
    "unaligned ends": lambda x: [fa.tanh(x.ravel()[3:-2])],
    "gated": lambda x: fa.swiglu.backward(x, gate=x, up=x[::-1]),
    "one parameter": lambda x: fa.swish.backward_with_params(x, x=x, beta=0.7)[1].values(),
    "many parameters": lambda x: fa.prelu.backward_with_params(x, x=x, alpha=x[0])[1].values(),
    "softmax of rows": lambda x: [fa.softmax(x)],
    "softmax of columns": lambda x: [fa.log_softmax(x, axis=0)],
    "softmax of one long row": lambda x: [fa.softmax(x, axis=None)],
}


@isolated
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_the_thread_count_changes_no_bit(dtype):
    x = noise((701, 1004), dtype)
    for name, work in WORK.items():
        fa.set_num_threads(1)
        alone = list(work(x))
        for threads in (2, 3, 7):
            fa.set_num_threads(threads)
            for result, expected in zip(work(x), alone, strict=True):
                assert_same_bits(result, expected, f"{name} on {threads} threads")


@isolated
def test_helpers_share_every_kind_of_work():
    fa.set_num_threads(2)
    x = noise((2048, 2048), np.float64)
    for name, work in WORK.items():
        assert is_shared(lambda work=work: work(x)), name


@linux_only
@isolated
def test_threads_start_only_when_they_pay():
    tasks = os.listdir("/proc/self/task")
    fa.set_num_threads(1)
    fa.gelu(noise(1 << 21))
    fa.set_num_threads(4)
    fa.gelu(noise(4096)), fa.softmax(noise((64, 64)))
    assert os.listdir("/proc/self/task") == tasks
    fa.gelu(noise(1 << 21))
    assert eventually(lambda: len(helpers()) == 3)


@linux_only
def test_idle_helpers_sleep_whatever_openmp_is_told():
    code = """
import time, test_threads
test_threads.assert_helpers_work()
def idle():
    before = time.process_time()
    time.sleep(0.2)
    return time.process_time() - before < 0.002
assert test_threads.eventually(idle)
"""
    run_python(code, OMP_NUM_THREADS="3", OMP_WAIT_POLICY="active", GOMP_SPINCOUNT="infinite")


@linux_only
@isolated
def test_helpers_block_signals_but_not_faults():
    fa.set_num_threads(3)
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    assert_helpers_work()
    assert signal.pthread_sigmask(signal.SIG_BLOCK, []) == before
    assert helpers()
    for helper in helpers():
        status = Path(f"/proc/self/task/{helper}/status").read_text()
        mask = int(status.split("SigBlk:")[1].split()[0], 16)
        blocked = {number for number in signal.Signals if mask >> (number - 1) & 1}
        assert {signal.SIGINT, signal.SIGTERM, signal.SIGALRM} <= blocked
        assert not {signal.SIGBUS, signal.SIGSEGV} & blocked


# ---- How many ----

REPORT = "import fastact as fa; print(fa.get_num_threads(), fa.info()['threads_set_by'])"


@isolated
def test_the_default_is_every_cpu_that_the_process_may_use():
    cpus = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    count, reason = count_and_reason()
    assert count == max(int(min(cpus, cpu_quota() or cpus)), 1)
    assert reason in ("the number of CPUs", "CPU affinity", "the cgroup CPU quota")
    assert fa.info()["runtime"]
    assert sys.platform != "linux" or "libgomp" in fa.info()["runtime"]


@needs_two_cpus
@isolated
def test_the_default_follows_the_affinity_and_a_setting_does_not():
    cpus, before = os.sched_getaffinity(0), count_and_reason()
    os.sched_setaffinity(0, [min(cpus)])
    assert count_and_reason() == (1, "CPU affinity")
    tasks = os.listdir("/proc/self/task")
    fa.gelu(noise(1 << 21))
    assert os.listdir("/proc/self/task") == tasks
    os.sched_setaffinity(0, cpus)
    assert count_and_reason() == before

    os.sched_setaffinity(0, [min(cpus)])
    fa.set_num_threads(3)
    assert count_and_reason() == (3, "set_num_threads")


@needs_two_cpus
@isolated
def test_helpers_move_to_the_cpus_of_their_caller():
    fa.set_num_threads(3)
    x, everywhere = noise(1 << 21), os.sched_getaffinity(0)
    for cpus in ({min(everywhere)}, everywhere, {max(everywhere)}):
        os.sched_setaffinity(0, cpus)
        fa.gelu(x)
        # They leave out the one that the caller is on, unless it has no other.
        allowed = [cpus - {cpu} or cpus for cpu in cpus]
        assert eventually(lambda allowed=allowed: helpers_are_on(allowed))


def helpers_are_on(allowed):
    with contextlib.suppress(ProcessLookupError):
        return [os.sched_getaffinity(helper) in allowed for helper in helpers()] == [True, True]


# Windows' pool has 500 threads, which the caller joins.
MOST = "501 the system's limit on threads" if os.name == "nt" else "1024 FASTACT_NUM_THREADS"


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"OMP_NUM_THREADS": "5"}, "5 OMP_NUM_THREADS"),
        ({"OMP_NUM_THREADS": " 3 ,2,1"}, "3 OMP_NUM_THREADS"),
        ({"OMP_NUM_THREADS": "1", "FASTACT_NUM_THREADS": "6"}, "6 FASTACT_NUM_THREADS"),
        ({"OMP_NUM_THREADS": "5", "FASTACT_NUM_THREADS": ""}, "5 OMP_NUM_THREADS"),
        ({"FASTACT_NUM_THREADS": "99999999999"}, MOST),
    ],
)
def test_precedence(variables, expected):
    process = run_python(f"{REPORT}; fa.set_num_threads(7); {REPORT}", **variables)
    assert process.stdout.splitlines() == [expected, "7 set_num_threads"]


@pytest.mark.parametrize("text", ["0", "many"])
def test_a_bad_openmp_count_is_not_ours_to_refuse(text):
    process = run_python(REPORT, OMP_NUM_THREADS=text)
    assert "CPU" in process.stdout
    assert not process.stderr


@pytest.mark.parametrize("text", ["0", "-2", "1.5", "2,1"])
def test_a_bad_count_in_the_environment_fails_the_import(text):
    process = run_python("import fastact", check=False, FASTACT_NUM_THREADS=text)
    message = f"ValueError: FASTACT_NUM_THREADS must be a positive integer, but is {text!r}"
    assert process.stderr.splitlines()[-1] == message


@pytest.mark.parametrize(
    ("count", "error"),
    [(count, ValueError) for count in (0, -1, np.int64(0))]
    + [(count, TypeError) for count in (2.0, "2", None, True, np.True_, np.array([2, 3]))],
    ids=repr,
)
def test_a_bad_count_is_refused_and_changes_nothing(set_threads, count, error):
    set_threads(np.int8(3))
    with pytest.raises(error, match="number of threads must be a positive integer"):
        fa.set_num_threads(count)
    assert count_and_reason() == (3, "set_num_threads")


@linux_only
@isolated
def test_threadpoolctl_caps_the_calling_thread_for_a_while():
    from threadpoolctl import threadpool_limits

    x, tasks, default = noise(1 << 21), os.listdir("/proc/self/task"), count_and_reason()
    with threadpool_limits(1):
        assert fa.get_num_threads() == 1
    assert count_and_reason() == default

    fa.set_num_threads(4)
    with threadpool_limits(1):
        fa.set_num_threads(5)
        fa.gelu(x)
        assert os.listdir("/proc/self/task") == tasks
        assert count_and_reason() == (1, "threadpoolctl")
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(count_and_reason).result() == (5, "set_num_threads")
    with threadpool_limits(2, user_api="openmp"):
        assert_helpers_work()
        assert len(helpers()) == 1
    with threadpool_limits(64):
        assert count_and_reason() == (5, "set_num_threads")
    assert count_and_reason() == (5, "set_num_threads")


@linux_only
@pytest.mark.parametrize("variable", ["FASTACT_NUM_THREADS", "OMP_NUM_THREADS"])
def test_threadpoolctl_caps_a_count_from_the_environment(variable):
    code = f"import fastact, threadpoolctl\nwith threadpoolctl.threadpool_limits(2): {REPORT}\n"
    lines = run_python(code + REPORT, **{variable: "5"}).stdout.splitlines()
    assert lines == ["2 threadpoolctl", f"5 {variable}"]


# ---- Many callers ----


@isolated
def test_concurrent_callers_get_right_results_and_share_one_team():
    def call_repeatedly(caller):
        for name in itertools.islice(itertools.cycle(WORK), caller, caller + 2 * len(WORK)):
            for result, right in zip(WORK[name](inputs[caller]), alone[caller][name], strict=True):
                assert_same_bits(result, right, name)

    inputs = [noise((300 + caller, 1004)) + caller for caller in range(6)]
    fa.set_num_threads(1)
    alone = [{name: list(work(x)) for name, work in WORK.items()} for x in inputs]
    fa.set_num_threads(3)
    with ThreadPoolExecutor(len(inputs)) as pool:
        list(pool.map(call_repeatedly, range(len(inputs))))
        if sys.platform == "linux":
            assert eventually(lambda: len(helpers()) == 2)


@isolated
@pytest.mark.parametrize("name", ["gelu", "softmax"])
def test_two_calls_and_python_all_run_at_once(name):
    x = np.zeros((4096, 1024), np.float32)
    x[0, 0] = x[-1, -1] = 1
    outs = np.empty((2, *x.shape), x.dtype)
    fa.set_num_threads(2)
    for out in outs:
        inputs = itertools.cycle([x, -x])
        keep_calling(lambda out=out, inputs=inputs: getattr(fa, name)(next(inputs), out=out))

    # An output's ends differ only in the middle of a call, and tolist holds the GIL throughout.
    ends = outs.reshape(2, -1)[:, :: x.size - 1]
    assert eventually(lambda: all(abs(first - last) > 1e-3 for first, last in ends.tolist()))


@isolated
@pytest.mark.parametrize("threads", [2, 4])
def test_the_process_exits_cleanly_with_daemon_threads_in_mid_call(threads):
    fa.set_num_threads(threads)
    keep_calling(functools.partial(fa.mish, noise(1 << 22)))
    keep_calling(functools.partial(fa.softmax, noise(1 << 22)))


# ---- Fork ----


def assert_passes_in_a_fork(check):
    def check_with_time_out():
        signal.alarm(PATIENCE + 5)
        check()

    child = multiprocessing.get_context("fork").Process(target=check_with_time_out)
    child.start()
    child.join()
    assert child.exitcode == 0


@linux_only
@isolated
@pytest.mark.parametrize("threads", [2, 4])
def test_a_child_and_a_grandchild_get_helpers_of_their_own(threads):
    def child():
        assert_helpers_work()
        assert_passes_in_a_fork(assert_helpers_work)

    fa.set_num_threads(threads)
    assert_helpers_work()
    assert_passes_in_a_fork(child)
    assert_helpers_work()


@linux_only
@isolated
def test_a_fork_while_another_thread_is_in_mid_call():
    fa.set_num_threads(3)
    x = noise(1 << 22, np.float64)
    keep_calling(functools.partial(fa.mish, x, out=np.empty_like(x)))
    for _ in range(5):
        time.sleep(0.003)  # the other thread needs the GIL to start its next call
        assert_passes_in_a_fork(assert_helpers_work)


@linux_only
@needs_torch
def test_a_child_imports_fastact_after_its_parent_used_the_threads_of_torch():
    code = f"""
import os, signal, torch
torch.set_num_threads(3)
torch.ones(1 << 22).exp()
if os.fork():
    assert os.wait()[1] == 0
else:
    signal.alarm({PATIENCE + 5})
    import test_threads
    test_threads.assert_helpers_work()
    os._exit(0)
"""
    run_python(code, FASTACT_NUM_THREADS="3")


# ---- When there are no threads to be had ----


@linux_only
def test_a_runtime_that_does_not_load_is_reported(tmp_path):
    package = Path(fa.__file__).parent
    shutil.copytree(package, tmp_path / "fastact", ignore=shutil.ignore_patterns("libgomp*"))
    code = """
import json
import fastact, numpy
assert (fastact.sigmoid(numpy.zeros(1 << 21)) == 0.5).all()
print(json.dumps(fastact.info()))
"""
    process = run_python(code, FASTACT_NUM_THREADS="4", PYTHONPATH=str(tmp_path))
    assert "RuntimeWarning: fastact will use one thread" in process.stderr
    info = json.loads(process.stdout)
    assert (info["runtime"], info["threads"]) == (None, 1)
    assert "libgomp" in info["threads_set_by"]


# ---- Leaving the rest of the process alone ----


@linux_only
@pytest.mark.parametrize(
    "variables", [{}, {"OMP_NUM_THREADS": "3,2", "OMP_WAIT_POLICY": "active", "GOMP_DEBUG": "0"}]
)
def test_the_environment_is_left_as_it_was(variables):
    code = """
import os, subprocess, numpy
def state():
    return dict(os.environ), subprocess.check_output("env"), os.sched_getaffinity(0)
before = state()
import fastact
fastact.set_num_threads(4)
fastact.gelu(numpy.ones(1 << 21))
assert state() == before
"""
    run_python(code, **variables)


def preloading(folder, source):
    """The variable that loads this C code into a process."""
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    (folder / "shim.c").write_text(source)
    command = ["cc", "-shared", "-fPIC", "-pthread", "-o", "shim.so", "shim.c"]
    subprocess.run(command, cwd=folder, check=True)
    if subprocess.run(
        [sys.executable, "-c", f"import ctypes; ctypes.CDLL('{folder}/shim.so')"],
        capture_output=True,
    ).returncode:
        pytest.skip("the C compiler is for another CPU")
    return {"LD_PRELOAD": str(folder / "shim.so")}


WATCHER = """
#include <pthread.h>
#include <stdlib.h>
volatile int misses;
static void *watch(void *unused) {
    for (;;) misses += !getenv("OMP_WAIT_POLICY");
}
void start_watching(void) { pthread_create(&(pthread_t){0}, NULL, watch, NULL); }
"""


@linux_only
def test_another_thread_can_read_the_environment_during_the_import(tmp_path):
    code = """
import ctypes, numpy
ctypes.CDLL(None).start_watching()
import fastact
assert ctypes.c_int.in_dll(ctypes.CDLL(None), "misses").value == 0
"""
    run_python(code, OMP_WAIT_POLICY="active", **preloading(tmp_path, WATCHER))


MANY_CPUS = """
#include <errno.h>
#include <string.h>
int sched_getaffinity(int task, size_t size, unsigned char *cpus) {
    if (size < 4096 / 8) return errno = EINVAL, -1;
    memset(cpus, 0, size);
    return cpus[4000 / 8] = 1, 0;
}
"""


@needs_two_cpus
def test_the_affinity_counts_where_there_could_be_thousands_of_cpus(tmp_path):
    assert run_python(REPORT, **preloading(tmp_path, MANY_CPUS)).stdout == "1 CPU affinity\n"


@linux_only
def test_the_region_does_not_bind_to_another_openmp():
    """That one would give a team of one thread."""
    if not ctypes.util.find_library("gomp"):
        pytest.skip("needs the system's libgomp")
    code = """
import ctypes
ctypes.CDLL("libgomp.so.1", ctypes.RTLD_GLOBAL)
import test_threads
test_threads.fa.set_num_threads(4)
for _ in range(3):
    test_threads.assert_helpers_work()
waits = [f"/proc/self/task/{each}/status" for each in test_threads.helpers()]
def switches():
    return [int(open(each).read().split("ctxt_switches:")[1].split()[0]) for each in waits]
before = switches()
x = test_threads.noise(1 << 21)
assert test_threads.eventually(
    lambda: test_threads.fa.mish(x) is not None and min(map(int.__sub__, switches(), before)) > 3
)
assert len(waits) == 3
"""
    run_python(code, OMP_THREAD_LIMIT="1")


def threading_of_torch(first="", second=""):
    """Its counts, its runtime, and that runtime's own account of its settings, such as spinning."""
    code = f"""
{first}
import torch
{second}
import os, subprocess, threadpoolctl
print(torch.__config__.parallel_info(), dict(os.environ), subprocess.check_output("env"))
pools = threadpoolctl.ThreadpoolController().select(user_api="openmp").info()
print([pool for pool in pools if "libgomp-fastact" not in pool["filepath"]])
"""
    process = run_python(code, OMP_DISPLAY_ENV="verbose")
    return process.stdout, process.stderr


@linux_only
@needs_torch
def test_torch_is_left_as_it_was_in_either_order_of_import():
    use = "import fastact, numpy; fastact.set_num_threads(5); fastact.gelu(numpy.ones(1 << 21))"
    without = threading_of_torch()
    assert "OMP_WAIT_POLICY" in without[1]
    assert threading_of_torch(first=use) == without
    assert threading_of_torch(second=use) == without
