"""How many threads a call may use, and why."""

from __future__ import annotations

import os
import warnings
from operator import index
from typing import SupportsIndex

import numpy as np

from .._binding import core
from .cgroups import cpu_quota, groups_limiting_threads

_source = ""  # of the count that the core was last given
_load_error: str | None = None


def _request(count: int, source: str, *, within_affinity: bool = False) -> None:
    global _source
    core.set_threads(min(count, core.MAX_THREADS), within_affinity)
    _source = source


def _positive(text: str) -> int | None:
    return int(text) if text.strip().isdecimal() and int(text) > 0 else None


def start() -> None:
    """Load the runtime, and take the count from the environment or the machine."""
    global _load_error
    library = os.path.join(os.path.dirname(core.__file__), "libfastact-region.so.1")
    groups = "".join(f"{folder}\n" for folder in groups_limiting_threads())
    if _load_error := core.start_threads(os.fsencode(library), os.fsencode(groups)):
        warnings.warn(f"fastact will use one thread: {_load_error}", RuntimeWarning, stacklevel=2)

    if ours := os.environ.get("FASTACT_NUM_THREADS"):
        if (count := _positive(ours)) is None:
            raise ValueError(f"FASTACT_NUM_THREADS must be a positive integer, but is {ours!r}")
        _request(count, "FASTACT_NUM_THREADS")
    elif count := _positive(os.environ.get("OMP_NUM_THREADS", "").split(",")[0]):
        _request(count, "OMP_NUM_THREADS")
    else:
        # A quota is rounded down: a thread beyond it gets the whole group throttled.
        cpus, quota = os.cpu_count() or 1, cpu_quota()
        if quota is not None and quota < cpus:
            _request(max(int(quota), 1), "the cgroup CPU quota", within_affinity=True)
        else:
            _request(cpus, "the number of CPUs", within_affinity=True)


def count_and_reason() -> tuple[int, str]:
    if _load_error:
        return 1, f"a runtime that did not load: {_load_error}"
    if core.thread_runtime() is None:
        return 1, "a build without threads"
    limits = core.thread_limits()
    bounds = [
        (limits["requested"], _source),
        (limits["affinity"], "CPU affinity"),
        (limits["runtime"], "threadpoolctl"),
        (limits["creatable"], "the system's limit on threads"),
    ]
    return min(bounds, key=lambda bound: bound[0])


def set_num_threads(count: SupportsIndex) -> None:
    """Use up to `count` threads from now on, in the whole process.

    This overrides FASTACT_NUM_THREADS and OMP_NUM_THREADS. `threadpoolctl` still caps it.
    """
    fault = f"the number of threads must be a positive integer, not {count!r}"
    if isinstance(count, bool | np.bool_):
        raise TypeError(fault)
    try:
        number = index(count)
    except TypeError:
        raise TypeError(fault) from None
    if number < 1:
        raise ValueError(fault)
    _request(number, "set_num_threads")


def get_num_threads() -> int:
    """The most threads that a call from this thread would use. Small arrays use one."""
    return count_and_reason()[0]
