"""How each library computes a case or a problem.

A module here has `configure(threads)`, which returns its version, `spellings(case, operands)` and
`to_numpy(result)`, and for a `Problem`, `solutions(problem, operands)`.

A peer is offered every spelling that we know of: its own function, with and without a preallocated
result, and the usual formula in its primitives. The fastest one counts, even if it gives up the
tails' digits, as `log(1 + exp(x))` does.

Spellings are source text, as `timeit` takes it: no wrapper is timed, and `--json` shows what ran.
"""

from __future__ import annotations

import os
import sys
from importlib.util import find_spec
from pathlib import Path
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
    "scipy": Library("SciPy", ("scipy",), has_cases=False),
    "onednn": Library("oneDNN", ()),
    "xnnpack": Library("XNNPACK", ("ai_edge_litert",)),
    "numba": Library("Numba", ()),
    "baseline": Library("baseline", ()),
}
PEERS = ("numpy", "torch", "jax", "onnxruntime")  # those with activations of their own
ALL_PEERS = (*PEERS, "torch.compile", "numexpr", "scipy", "onednn", "xnnpack", "numba")
SVML = Path(sys.prefix, "svml")  # holds the last Numba that has it


def find_onednn() -> Path | None:
    """Its shared library, under $DNNLROOT or in the active environment."""
    prefixes = os.environ.get("DNNLROOT"), os.environ.get("CONDA_PREFIX"), sys.prefix
    files = "lib/libdnnl.so.3", "lib/libdnnl.3.dylib", "Library/bin/dnnl.dll"
    paths = (Path(prefix, file) for prefix in prefixes if prefix for file in files)
    return next(filter(Path.exists, paths), None)


def missing(library: str) -> str:
    """What to run before the library can be measured, if anything."""
    if library == "onednn" and not find_onednn():
        # Not Intel's wheel, which needs the SYCL and OpenCL runtimes.
        return "conda create -p FOLDER -c conda-forge 'onednn=*=omp*'; export DNNLROOT=FOLDER"
    if library == "numba" and not SVML.is_dir():
        return f"pip install --ignore-installed --prefix {SVML} --group svml"
    packages = [package for package in LIBRARIES[library].requires if find_spec(package) is None]
    return f"pip install {' '.join(packages)}" if packages else ""
