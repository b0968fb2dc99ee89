"""Neural-network activations and their gradients for NumPy arrays, in place, at SIMD speed.

>>> import numpy as np, fastact as fa
>>> x, g = np.linspace(-3, 3, 7), np.ones(7)
>>> y = fa.gelu(x)
>>> dx = fa.gelu.backward(g, x=x, out=g)

`ACTIVATIONS` names the elementwise activations, and `help(fa.gelu)` describes one.
"""

from __future__ import annotations

import os as _os
from importlib import import_module as _import_module
from typing import Any as _Any

from . import _old_pickles
from ._api import package as _package
from ._binding import core as _core
from ._runtime import memory as _memory
from ._runtime import threads as _threads
from ._runtime.threads import get_num_threads, set_num_threads

__version__ = "0.3.0"

_SHARED = _package.build(__name__)
globals().update(_SHARED)

__all__ = ["get_num_threads", "info", "set_num_threads"]
__all__ += _SHARED
_FROM_ELSEWHERE = "Activation", "GatedUnit", "stop_gradient"
for _each in (*map(_SHARED.__getitem__, _FROM_ELSEWHERE), get_num_threads, set_num_threads):
    _each.__module__ = __name__  # so that pickles name nothing private


def info() -> dict[str, _Any]:
    """The instruction set, the threads and what decided their number, and the memory kept."""
    threads, reason = _threads.count_and_reason()
    return {
        "version": __version__,
        "isa": _core.current_isa(),
        "supported_isas": _core.supported_isas(),
        "runtime": _core.thread_runtime(),
        "threads": threads,
        "threads_set_by": reason,
        "cache_bytes": _core.bytes_kept(),
        "cache_limit_bytes": _memory.LIMIT,
    }


def __getattr__(name: str) -> _Any:
    if name in ("plot", "reference"):
        return _import_module(f"fastact.{name}")
    message = f"module 'fastact' has no attribute {name!r}"
    if not name.startswith("_"):  # tools probe for those
        from ._functions.guesses import for_name

        if hint := for_name(name, _SHARED["get"]):
            raise AttributeError(message + hint, name=name)  # with no obj, Python adds no guess
    raise AttributeError(message)


try:
    _core.use_isa(_os.environ.get("FASTACT_ISA") or _core.supported_isas()[-1])
except ValueError as error:
    raise ValueError(f"FASTACT_ISA: {error}") from None
_threads.start()
_memory.start()
_old_pickles.register()
