"""What a short call costs inside @njit."""

from __future__ import annotations

import sys
from importlib.util import find_spec

from ..harness.row import Row
from ..harness.runner import Runner
from .comparisons import Tables, ours, with_first

_REPEATS = 20_000
_LOOP = """
import numba
function = fa.{function}
@numba.njit
def loop(x, out):
    for _ in range({repeats} - 1):
        function(x, out={out})
    return function(x, out={out})
"""
_CALLS = {  # the function, which part of the 16 elements it gets, and its `out`
    "gelu, a scalar": ("gelu", "[3]", None),
    "gelu, 16 elements": ("gelu", "", None),
    "gelu, 16 elements, out=": ("gelu", "", "out"),
    "elu.grad, 16 elements, out=": ("elu.grad", "", "out"),
    "softmax, 16 elements, out=": ("softmax", "", "out"),
    "logsumexp, 16 elements": ("logsumexp", "", None),
}


def _row(label: str, dtype: str) -> Row:
    function, part, out = _CALLS[label]
    inputs = {"x": f"linspace(-3, 3, 16, dtype={dtype}){part}"}
    loop = _LOOP.format(function=function, repeats=_REPEATS, out=out)
    # Numba hands a scalar back as a Python float.
    ways = {"fastact": ["out = asarray(loop(x, out), x.dtype)"]}
    return Row(label, inputs, ways, f"fa.{function}(x.astype(float))", dtype, 1, _REPEATS, loop)


def in_numba(runner: Runner) -> Tables:
    """short calls inside Numba's @njit"""
    if not find_spec("numba"):
        print("bench: skipping in-numba; it needs: pip install numba", file=sys.stderr)
        return
    dtypes = "float32", "float64"
    lines = {label: [ours(_row(label, dtype)) for dtype in dtypes] for label in _CALLS}
    yield with_first(runner, "Calls inside @njit, each counted as an element", dtypes, lines)
