"""The process in which one library runs. It answers pickled requests on its standard input."""

from __future__ import annotations

import ctypes
import gc
import os
import pickle
import sys
from dataclasses import replace
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from io import BufferedReader, FileIO
from typing import Any

import numpy as np

from .library import Entry
from .row import Row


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


def main() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a library that prints must not corrupt them

    def reply(value: Any) -> None:
        pickle.dump(value, replies)
        replies.flush()

    np.seterr(all="ignore")
    requests = BufferedReader(FileIO(sys.stdin.fileno(), closefd=False))
    library, threads, avx2 = pickle.load(requests)
    if avx2 and np._core._multiarray_umath.__cpu_features__["AVX512F"]:
        sys.exit("bench: AVX-512 cannot be hidden, as this CPU cannot make CPUID fault")
    if library.build:
        _load_fastact(library.build)
    from .stopwatch import Stopwatch  # it imports fastact, which only now is the right one

    module = import_module(library.module)
    reply(module.configure(threads))

    def prepare(row: Row) -> Stopwatch:
        try:
            return Stopwatch(Entry(library, row, threads), module.candidates)
        except (AttributeError, TypeError) as error:
            if not library.build:
                raise
            print(f"bench: the baseline cannot run {row.label}: {error}", file=sys.stderr)
            return Stopwatch(Entry(library, replace(row, spellings={}), threads), module.candidates)

    stopwatches: dict[Row, Stopwatch] = {}
    while requests.peek(1):
        if (row := pickle.load(requests)) is None:
            stopwatches.clear()
            gc.collect()
            _return_memory()
            reply(None)
            continue
        if row not in stopwatches:
            stopwatches[row] = prepare(row)
        stopwatches[row].take_turn()
        reply((stopwatches[row].timing, stopwatches[row].judged))
        stopwatches[row].judged = {}


if __name__ == "__main__":
    main()
