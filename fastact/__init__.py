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

from . import _core, _elementwise, _public, _threads
from ._catalog import ACTIVATIONS
from ._core import Activation
from ._elementwise import get
from ._gated import GatedUnit, geglu, geglu_tanh, get_gated, glu, reglu, swiglu
from ._rows import hardmax, log_softmax, logsumexp, softmax, softmax_cross_entropy, sparsemax
from ._threads import get_num_threads, set_num_threads

__version__ = "0.1.0"

__all__ = [
    "ACTIVATIONS",
    "Activation",
    "GatedUnit",
    "geglu",
    "geglu_tanh",
    "get",
    "get_gated",
    "get_num_threads",
    "glu",
    "hardmax",
    "info",
    "log_softmax",
    "logsumexp",
    "reglu",
    "set_num_threads",
    "softmax",
    "softmax_cross_entropy",
    "sparsemax",
    "swiglu",
]
__all__ += ACTIVATIONS
globals().update(_elementwise.UNBOUND)
_public.adopt_functions(globals())


def info() -> dict[str, _Any]:
    """The instruction set and the threading in use, and what decided the number of threads."""
    threads, reason = _threads.count_and_reason()
    return {
        "version": __version__,
        "isa": _core.current_isa(),
        "supported_isas": _core.supported_isas(),
        "runtime": _core.thread_runtime(),
        "threads": threads,
        "threads_set_by": reason,
    }


def __getattr__(name: str) -> _Any:
    if name in ("plot", "reference"):
        return _import_module(f"fastact.{name}")
    raise AttributeError(f"module 'fastact' has no attribute {name!r}")


try:
    _core.use_isa(_os.environ.get("FASTACT_ISA") or _core.supported_isas()[-1])
except ValueError as error:
    raise ValueError(f"FASTACT_ISA: {error}") from None
_threads.start()
