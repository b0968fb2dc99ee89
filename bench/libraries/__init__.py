"""How each library computes a case or a problem.

A module here has `configure(threads)`, which returns its version, `spellings(case, operands)` and
`to_numpy(result)`, and for a `Problem`, `solutions(problem, operands)`.

A peer is offered every spelling that we know of: its own function, with and without a preallocated
result, and the usual formula in its primitives. The fastest one counts, even if it gives up the
tails' digits, as `log(1 + exp(x))` does.

Spellings are source text, as `timeit` takes it: no wrapper is timed, and `--json` shows what ran.
"""

from __future__ import annotations

from importlib.util import find_spec
from typing import Any, NamedTuple


class Library(NamedTuple):
    title: str
    requires: tuple[str, ...]
    has_cases: bool = True


class Spelling(NamedTuple):
    label: str
    code: str  # leaves its result in `out`
    names: dict[str, Any]  # without `out`, if the code makes a new one
    wait: str = ""  # ends a batch of calls, if they may return before their work is done


LIBRARIES = {
    "fastact": Library("fastact", ()),
    "numpy": Library("NumPy/SciPy", ("scipy",)),
    "torch": Library("torch", ("torch",)),
    "jax": Library("JAX", ("jax",)),
    "onnxruntime": Library("ONNX Runtime", ("onnxruntime", "onnx")),
    "torch.compile": Library("torch.compile", ("torch",)),
    "numexpr": Library("numexpr", ("numexpr", "scipy"), has_cases=False),
    "baseline": Library("baseline", ()),
}
PEERS = ("numpy", "torch", "jax", "onnxruntime")  # those with activations of their own
ALL_PEERS = (*PEERS, "torch.compile", "numexpr")


def missing(library: str) -> list[str]:
    """The packages to install before the library can be measured."""
    return [package for package in LIBRARIES[library].requires if find_spec(package) is None]
