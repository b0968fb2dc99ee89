"""native.c, compiled for this CPU."""

from __future__ import annotations

import ctypes
import platform
import subprocess
from ctypes import c_double, c_int, c_void_p
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

BLOCK = 8192  # consecutive floats that share a model
TERMS = 6  # of a model


@cache
def library() -> ctypes.CDLL:
    flags = ["-O3", "-march=native", "-fno-trapping-math", f"-DBLOCK={BLOCK}", f"-DTERMS={TERMS}"]
    if platform.machine() == "x86_64":
        flags.append("-mprefer-vector-width=512")
    with TemporaryDirectory() as folder:
        source, target = Path(__file__).with_suffix(".c"), f"{folder}/native.so"
        subprocess.run(["cc", *flags, "-shared", "-fPIC", source, "-lm", "-o", target], check=True)
        loaded = ctypes.CDLL(target)
    loaded.screen.argtypes = [c_int, c_void_p, c_void_p, c_void_p, c_double, c_double, c_void_p]
    loaded.erf_in_place.argtypes = loaded.erfc_in_place.argtypes = [c_int, c_void_p]
    return loaded
