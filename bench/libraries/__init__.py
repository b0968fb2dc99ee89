"""How each library runs a spelling. `harness/library.py` says what a module here provides."""

from __future__ import annotations

import os
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..harness.library import Library

_SVML = Path(sys.prefix, "svml")  # holds the last Numba that has it


def find_onednn() -> Path | None:
    """Its shared library, under $DNNLROOT or in the active environment."""
    prefixes = os.environ.get("DNNLROOT"), os.environ.get("CONDA_PREFIX"), sys.prefix
    files = "lib/libdnnl.so.3", "lib/libdnnl.3.dylib", "Library/bin/dnnl.dll"
    paths = (Path(prefix, file) for prefix in prefixes if prefix for file in files)
    return next(filter(Path.exists, paths), None)


def _library(name: str, title: str, *packages: str, runs_as: str = "", **rest: Any) -> Library:
    module = f"{__name__}.with_{runs_as or name.replace('.', '_')}"
    return Library(name, title, module, packages, **rest)


# NumPy would load the system's C++ runtime first, which may be too old for oneDNN.
_ONEDNN_PATHS = (("LD_LIBRARY_PATH", str(found.parent)),) if (found := find_onednn()) else ()
_SVML_PATHS = (
    ("PYTHONPATH", sysconfig.get_path("platlib", "venv", {"platbase": _SVML})),
    ("LD_LIBRARY_PATH", str(_SVML / "lib")),
)
LIBRARIES = {
    library.name: library
    for library in (
        _library("fastact", "fastact", traced=True),
        _library("numpy", "NumPy/SciPy", "scipy", traced=True, mark=("o", "#3b3b3b")),
        _library("torch", "torch", "torch", mark=("^", "#d5431f")),
        _library("jax", "JAX", "jax", mark=("s", "#7d3cb5")),
        _library("onnxruntime", "ONNX Runtime", "onnxruntime", "onnx", mark=("D", "#0a7d54")),
        _library("torch.compile", "torch.compile", "torch", mark=("v", "#e08a00")),
        _library("numexpr", "numexpr", "numexpr", "scipy", mark=(">", "#6b8e23")),
        # For the suites that show SciPy's own functions apart from tuned NumPy.
        _library("scipy", "SciPy", "scipy", runs_as="numpy", mark=("h", "#8c8c8c")),
        _library("onednn", "oneDNN", paths=_ONEDNN_PATHS, mark=("P", "#8a5a2b")),
        _library("xnnpack", "XNNPACK", "ai_edge_litert", mark=("*", "#c2187a")),
        _library("numba", "Numba", paths=_SVML_PATHS, mark=("<", "#0089a8")),
    )
}
FASTACT, NUMPY = LIBRARIES["fastact"], LIBRARIES["numpy"]
NJIT = _library("njit", "a plain loop", "numba")  # the rival of a call inside Numba
ALL_PEERS = tuple(LIBRARIES)[1:]
PEERS = ("numpy", "torch", "jax", "onnxruntime")  # those with activations of their own
COMPILERS = ("jax", "torch.compile")  # they also differentiate
FORMULA_PEERS = ("numpy", "numexpr", "torch", *COMPILERS)  # they run a formula as it is written


def missing(library: str) -> str:
    """What to run before the library can be measured, if anything."""
    if library == "onednn" and not find_onednn():
        # Not Intel's wheel, which needs the SYCL and OpenCL runtimes.
        return "conda create -p FOLDER -c conda-forge 'onednn=*=omp*'; export DNNLROOT=FOLDER"
    if library == "numba" and not _SVML.is_dir():
        return f"pip install --ignore-installed --prefix {_SVML} --group svml"
    packages = [package for package in LIBRARIES[library].packages if find_spec(package) is None]
    return f"pip install {' '.join(packages)}" if packages else ""
