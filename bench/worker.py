"""The process in which one library runs. It answers pickled requests on its standard input."""

from __future__ import annotations

import ctypes
import gc
import os
import pickle
import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from io import BufferedReader, FileIO
from typing import Any


def _load_fastact(folder: str) -> None:
    """Only the package: the folder may be a checkout, with a benchmark of its own."""
    spec = spec_from_file_location("fastact", os.path.join(folder, "fastact", "__init__.py"))
    assert spec and spec.loader
    sys.modules["fastact"] = module = module_from_spec(spec)
    spec.loader.exec_module(module)


def _return_memory() -> None:
    """glibc was told to keep what is freed, which in every worker at once is too much."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


def main(build: str) -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a library that prints must not corrupt them

    def reply(value: Any) -> None:
        pickle.dump(value, replies)
        replies.flush()

    if build:
        _load_fastact(build)
    import numpy as np

    from .contest import Contest
    from .problem import Problem
    from .stopwatch import Stopwatch

    np.seterr(all="ignore")
    requests = BufferedReader(FileIO(sys.stdin.fileno(), closefd=False))
    setup = pickle.load(requests)
    if setup.avx2 and np._core._multiarray_umath.__cpu_features__["AVX512F"]:
        sys.exit("bench: AVX-512 cannot be hidden, as this CPU cannot make CPUID fault")
    library = import_module(f"{__package__}.libraries.with_{setup.library.replace('.', '_')}")
    reply(library.configure(setup.threads))

    def prepare(case: Any) -> Stopwatch:
        try:
            if isinstance(case, Contest):
                return Stopwatch.of_contest(case, rivals=setup.library == "numpy")
            if isinstance(case, Problem):
                return Stopwatch.of_problem(library, case)
            return Stopwatch.of_case(library, case)
        except (AttributeError, TypeError) as error:
            if not build:
                raise
            print(f"bench: the baseline cannot run a case: {error}", file=sys.stderr)
            return Stopwatch()

    stopwatches: dict[Any, Stopwatch] = {}
    while requests.peek(1):
        case = pickle.load(requests)
        if case is None:
            stopwatches.clear()
            stopwatch = None
            gc.collect()
            _return_memory()
            reply(None)
            continue
        if case not in stopwatches:
            stopwatches[case] = prepare(case)
        stopwatch = stopwatches[case]
        stopwatch.take_turn()
        reply((stopwatch.seconds, tuple(stopwatch.wrong), stopwatch.peak_bytes, stopwatch.results))
        stopwatch.results = {}


if __name__ == "__main__":
    main(*sys.argv[1:])
