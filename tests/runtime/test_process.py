"""The process is the program's: it exits when it should and only then, and keeps its limits."""

import contextlib
import ctypes
import itertools
import os
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from calls import ELEMENTWISE, ROWS
from formulas import long_chain, rotate, snake
from isolation import isolated, linux_only, needs_threads
from reducing import divergence, layer_norm
from test_cgroups import Machine
from test_threads import (
    PATIENCE,
    assert_helpers_work,
    count_and_reason,
    eventually,
    helpers,
    noise,
)

import fastact as fa
from fastact._binding import core as _core
from fastact._functions.gated import GATES
from fastact._runtime import cgroups as _cgroups
from fastact._runtime import threads as _threads
from validation.bounds import assert_same_bits
from validation.samples import FULL, HALF, LEARNABLE, defaults, forms

if sys.platform == "linux":
    import resource

LIMITED = "the system's limit on threads"


def with_helpers(test):
    return linux_only(needs_threads(isolated(test)))


def settles_at(count, x):
    """Whether calls that keep coming end up with so many helpers."""
    return eventually(lambda: fa.mish(x) is not None and len(helpers()) == count)


# ---- Exiting ----


def exit_code(child):
    """Kills a child that lingers, which may be deaf to every other signal."""
    deadline = time.monotonic() + PATIENCE
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        if time.monotonic() > deadline:
            os.kill(child, signal.SIGKILL)
        time.sleep(0.002)
    return os.waitstatus_to_exitcode(ended[1])


@pytest.mark.parametrize("ending", ["exit", "return"])
@pytest.mark.parametrize("threads", [2, 5])
@with_helpers
def test_a_child_forked_by_another_thread_exits(threads, ending):
    def fork():
        if child := os.fork():
            children.append(child)
            return
        assert_helpers_work()
        os.write(writer, b"worked")
        if ending == "exit":
            sys.exit()

    children, (reader, writer) = [], os.pipe()
    fa.set_num_threads(threads)
    assert_helpers_work()
    (thread := threading.Thread(target=fork)).start()
    thread.join()
    os.close(writer)
    assert exit_code(children[0]) == 0
    assert os.read(reader, 10) == b"worked"


@with_helpers
def test_idle_helpers_end_and_come_back():
    fa.set_num_threads(4)
    for _ in range(2):
        assert_helpers_work()
        assert settles_at(3, noise(1 << 21))
        assert eventually(lambda: not helpers())


@with_helpers
def test_helpers_that_calls_do_not_need_end():
    x = noise(1 << 21)
    for threads in (6, 3, 5):
        fa.set_num_threads(threads)
        assert settles_at(threads - 1, x)


# ---- Limits on threads ----

needs_root = pytest.mark.skipif(
    sys.platform != "linux"
    or os.getuid() != 0
    or Path("/proc/self/uid_map").read_text().split() != ["0", "0", str(2**32 - 1)],
    reason="needs to become a user who has no other threads",
)


def limit_threads(limit):
    """Root is exempt from the limit, so this process becomes a user that nobody else is."""
    os.setuid(1_000_000_000 + os.getpid())
    resource.setrlimit(resource.RLIMIT_NPROC, (limit, limit))


@contextlib.contextmanager
def own_threads(count):
    done = threading.Event()
    try:
        for _ in range(count):
            threading.Thread(target=done.wait).start()
        yield
    finally:
        done.set()


@needs_root
@pytest.mark.parametrize("limit", [2, 12, 64])
@with_helpers
def test_a_small_limit_on_threads_is_all_the_programs(limit):
    x = noise(1 << 21)
    fa.set_num_threads(1)
    alone = fa.mish(x)
    limit_threads(limit)
    fa.set_num_threads(16)
    assert_same_bits(fa.mish(x), alone)
    with own_threads(limit - 1):
        assert_same_bits(fa.mish(x), alone)
        assert count_and_reason() == (1, LIMITED)


@needs_root
@with_helpers
def test_root_is_not_bound_by_a_limit_on_threads():
    resource.setrlimit(resource.RLIMIT_NPROC, (10, 10))
    fa.set_num_threads(4)
    assert settles_at(3, noise(1 << 21))
    assert count_and_reason() == (4, "set_num_threads")


@needs_root
@with_helpers
def test_helpers_leave_half_of_a_limit_and_make_way_as_the_program_grows():
    x = noise(1 << 23, np.float64)
    limit_threads(140)
    fa.set_num_threads(100)
    assert settles_at(69, x)
    assert count_and_reason() == (70, LIMITED)
    with own_threads(66):
        assert settles_at(3, x)
    assert settles_at(69, x)


@linux_only
@needs_threads
@pytest.mark.parametrize(
    ("version", "limit", "used", "expected"),
    [(1, 40, 1, 1), (2, 100, 99, 1), (2, 100, 34, 3), (1, 1000, 497, 4), (2, "max", 900, 8)],
)
@isolated
def test_helpers_leave_room_in_a_control_group(version, limit, used, expected):
    """The files are made up, so their count does not go up with the helpers."""
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(Path(folder))
        top = machine.mount(version, "/pod/ours", controllers="pids")
        for group, most in (("pod", limit), ("pod/ours", "max")):
            (top / group).mkdir(parents=True)
            (top / group / "pids.max").write_text(f"{most}\n")
            (top / group / "pids.current").write_text(f"{used}\n")
        _threads.groups_limiting_threads = lambda: _cgroups.groups_limiting_threads(machine.proc)
        _threads.start()
        fa.set_num_threads(8)
        fa.mish(noise(1 << 21))
        assert count_and_reason() == (expected, LIMITED if expected < 8 else "set_num_threads")
        assert eventually(lambda: len(helpers()) == expected - 1)


# ---- Limits on memory ----


def leave_address_space(size):
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + size, resource.RLIM_INFINITY))


@pytest.mark.parametrize("name", ["gelu", "softmax"])
@with_helpers
def test_a_first_call_with_little_address_space_does_not_end_the_process(name):
    def survives():
        leave_address_space(room)
        with contextlib.suppress(MemoryError):
            function(x, out=out)
            time.sleep(0.01)  # for helpers that are still starting
            resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
            assert_same_bits(out, alone)

    function, x = getattr(fa, name), noise((512, 2048))[:, ::2]
    fa.set_num_threads(1)
    alone, out = function(x), np.zeros(x.shape, x.dtype)
    fa.set_num_threads(4)
    # The tight spots are just past a thread's stack, whether it is ours or of the usual size.
    for stack, extra in itertools.product([0, 256, 512, 8192], range(0, 32, 4)):
        room = (stack + extra) << 10
        if not (child := os.fork()):
            survives()
            os._exit(42)
        assert exit_code(child) == 42, room


@with_helpers
def test_a_process_that_is_refused_threads_makes_do_and_tries_again():
    x = noise(1 << 22)
    fa.set_num_threads(1)
    alone, out = fa.mish(x), np.empty_like(x)
    fa.set_num_threads(16)
    for room, counts in ((128 << 10, [1]), (1 << 20, [2, 3, 4])):
        out[:] = 0
        leave_address_space(room)
        assert eventually(
            lambda counts=counts: fa.mish(x, out=out) is out and fa.get_num_threads() in counts
        )
        resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
        assert_same_bits(out, alone)
    assert settles_at(15, x)
    assert count_and_reason() == (16, "set_num_threads")


# ---- The smallest stack ----

FUSED_REDUCTIONS = [fa.fuse(layer_norm), fa.fuse(divergence)]
SIGNAL_FRAME = 4096  # bytes; a signal may come at the deepest point of a call


def untouched_stack():
    """The bytes at the far end of this thread's stack that are still zero, as they were mapped."""
    libc, attributes = ctypes.CDLL(None), (ctypes.c_long * 16)()
    low, size = ctypes.c_void_p(), ctypes.c_size_t()
    assert libc.pthread_getattr_np(ctypes.c_ulong(threading.get_ident()), attributes) == 0
    libc.pthread_attr_getstack(attributes, ctypes.byref(low), ctypes.byref(size))
    return size.value - len(ctypes.string_at(low, size.value).lstrip(b"\0"))


def on_the_smallest_stack(work):
    def run():
        results.extend(work())
        left.append(untouched_stack() if sys.platform == "linux" else SIGNAL_FRAME)

    for size in (32, 64, 128, 256):  # some systems and Pythons refuse the first
        with contextlib.suppress(ValueError):
            threading.stack_size(size << 10)
            break
    results, left = [], []
    (thread := threading.Thread(target=run)).start()
    thread.join()
    assert left, "the thread raised an exception"
    assert left[0] >= SIGNAL_FRAME
    return results


def layouts_of(x):
    swapped = [] if x.dtype in HALF else [x.astype(x.dtype.newbyteorder())]
    return [x, x.T, x[::-1, ::2], x[:, :3], *swapped]


def elementwise(x):
    for name in fa.ACTIVATIONS:
        for form in forms(fa.get(name)).values():
            yield form(x, x)
    for call in ELEMENTWISE.values():
        yield call(x, x)


def parameter_sums(x):
    for name, shape in itertools.product(LEARNABLE, [(), x.shape[1:], (len(x), 1)]):
        params = {key: np.full(shape, value) for key, value in defaults(name).items()}
        dx, gradients = fa.get(name).backward_with_params(x, x=x, **params)
        yield from (dx, *gradients.values())


def gated(x):
    for unit in map(fa.get_gated, GATES):
        yield from (unit(x, x), *unit.backward(x, gate=x, up=x))


def rows(x):
    yield from (fa.softmax(x, None), fa.log_softmax(x, None), fa.logsumexp(x, None))
    for axis in (0, 1):
        for call in ROWS.values():
            yield call(x, x, axis=axis)
        yield fa.logsumexp(x, axis)
        labels, gradient = np.zeros(x.shape[1 - axis], int), np.empty_like(x)
        yield fa.softmax_cross_entropy(x, labels, axis=axis, grad_out=gradient)
        yield gradient


def traced(x):
    """The first call also derives and plans, and `long_chain` has many steps in a row."""
    dx, gradients = snake.backward_with_params(x, x=x, alpha=x[0])
    yield from (snake(x, x[0]), dx, gradients["alpha"], long_chain(x), *rotate(x, x, x[:, :1]))
    yield from rotate.backward((x, x), a=x, b=x[0], angle=0.5).values()


def reducing(x):
    for function, axis in itertools.product(FUSED_REDUCTIONS, (0, 1)):
        value, gradients = function.value_and_grad(x=x, y=x[0], axis=axis)
        yield from (value, *gradients.values())


def beyond_range(x):
    """Parts of these are computed again, from within the call."""
    huge = np.full(x.shape, 3e38, np.float32)
    yield fa.softmax(x, bias=np.full(x.shape[1], np.finfo(float).min))
    yield fa.softmax_cross_entropy(x, huge, grad_out=np.empty_like(x))
    yield fa.layer_norm.backward_with_params(huge, x=x, weight=x[0])[1]["weight"]
    yield fa.swish.backward_with_params(huge, x=x, beta=x[0])[1]["beta"]
    yield snake.backward_with_params(huge, x=x, alpha=x[0])[1]["alpha"]


FAMILIES = {
    family.__name__: family
    for family in (elementwise, parameter_sums, gated, rows, traced, reducing, beyond_range)
}
SHAPES = {"small": (5, 7), "large": (130, 515), "long": (2, 70_001), "tall": (9001, 17)}


@pytest.mark.parametrize("isa", _core.supported_isas())
@pytest.mark.parametrize("family", FAMILIES)
@isolated
def test_every_call_fits_the_smallest_stack(family, isa):
    """The process's very first call is among them, and so is the one that starts the helpers."""

    def work():
        for x in inputs:
            yield [hash(np.asarray(result).tobytes()) for result in FAMILIES[family](x)]

    shapes = (
        SHAPES.values() if family in ("rows", "reducing") else [SHAPES["small"], SHAPES["large"]]
    )
    arrays = [abs(noise(shape, dtype)) / 4 for shape in shapes for dtype in FULL + HALF]
    inputs = [view for x in arrays for view in layouts_of(x)]
    _core.use_isa(isa)
    fa.set_num_threads(3)
    results = on_the_smallest_stack(work)
    fa.set_num_threads(1)
    assert results == list(work())
