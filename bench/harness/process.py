"""Start a worker, talk to it, and keep it frozen while another one is timed."""

from __future__ import annotations

import atexit
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import fastact

from .errors import share_of_bound
from .library import Library, Timing
from .row import Row

_POOL_SIZES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

# A peer that allocates its result or its temporaries should not pay for fresh pages on every call,
# and should get huge pages as NumPy's arrays do.
_MALLOC = "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=4294967296:glibc.malloc.hugetlb=1"

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fastact-bench"


class BenchmarkError(Exception):
    """A measurement cannot be made, or would mislead."""


def cpu_count() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def environment(threads: int | None) -> dict[str, str]:
    """For a child that imports this package, and the same fastact as we did."""
    roots = [str(Path(fastact.__file__).parents[1]), str(Path(__file__).parents[2])]
    inherited = os.environ.get("PYTHONPATH")
    variables = {"PYTHONPATH": os.pathsep.join([inherited, *roots] if inherited else roots)}
    if threads is not None:
        variables |= dict.fromkeys(_POOL_SIZES, str(threads)) | {"GLIBC_TUNABLES": _MALLOC}
    # torch.compile's default is in the temporary folder, which does not last.
    return {"TORCHINDUCTOR_CACHE_DIR": str(_CACHE)} | os.environ | variables


@cache
def _avx512_hider() -> Path:
    library = Path(tempfile.mkdtemp(), "hide_avx512.so")
    atexit.register(shutil.rmtree, library.parent)
    source = Path(__file__).with_name("hide_avx512.c")
    if subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", library]).returncode:
        raise BenchmarkError("--avx2 needs Linux on x86-64")
    return library


def _environment_of(library: Library, threads: int, avx2: bool) -> dict[str, str]:
    variables, first = environment(threads), list(library.paths)
    if avx2:
        first.append(("LD_PRELOAD", str(_avx512_hider())))
        first.append(("GLIBC_TUNABLES", "glibc.cpu.hwcaps=-AVX512F,-AVX512VL"))  # it looks earlier
    for name, value in first:
        variables[name] = os.pathsep.join(filter(None, (value, variables.get(name))))
    return variables


@contextmanager
def _pinned(cpus: int) -> Iterator[None]:
    """A child started in here inherits the CPUs, before any library has counted them."""
    if sys.platform != "linux":
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-cpus:])  # the first takes the most interrupts
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


class Worker:
    def __init__(self, library: Library, threads: int = 1, avx2: bool = False) -> None:
        if threads > cpu_count():
            raise BenchmarkError(f"{threads} threads need as many CPUs, not {cpu_count()}")
        self._library = library
        self._errors: dict[Row, dict[str, float]] = {}
        with _pinned(threads):
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=_environment_of(library, threads, avx2),
                # In a group of its own, a frozen worker is hung up on if we are killed.
                process_group=None if sys.platform == "win32" else 0,
            )
        self.version: str = self._ask((library, threads, avx2), "starting")

    def take_turn(self, row: Row) -> Timing:
        """Time the row briefly, and give its best times so far."""
        timing, judged = self._ask(row, row.label)
        timing.errors = self._errors.setdefault(row, {})
        timing.errors |= {label: share_of_bound(row, result) for label, result in judged.items()}
        return timing

    def forget(self) -> None:
        """Free the arrays of every row."""
        self._ask(None, "freeing memory")

    def close(self) -> None:
        self._process.kill()
        with suppress(BrokenPipeError):
            self._process.communicate()

    def _ask(self, request: object, task: str) -> Any:
        assert self._process.stdin and self._process.stdout
        if sys.platform != "win32":
            self._process.send_signal(signal.SIGCONT)
        try:
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            answer = pickle.load(self._process.stdout)
        except (EOFError, BrokenPipeError):
            self.close()
            raise BenchmarkError(f"{self._library.title}'s process died on {task}") from None
        # Idle thread pools spin, on the CPUs that the next library is about to use.
        if sys.platform == "win32":
            time.sleep(0.2)
        else:
            self._process.send_signal(signal.SIGSTOP)
        return answer
