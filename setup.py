"""Builds fastact._core: the Cython binding, the runtime, and the loops once for each target.

FASTACT_OPENMP=0 in the environment builds without threads.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from glob import glob
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import PlatformError

ISAS = {"baseline": []}
if sysconfig.get_platform().endswith("x86_64"):
    ISAS["avx2"] = ["-mavx2", "-mfma", "-mf16c"]
    ISAS["avx512"] = ISAS["avx2"] + [f"-mavx512{part}" for part in ("f", "dq", "bw", "vl")]

# Fusing only where the source says so is what gives every instruction set the same bits.
C_FLAGS = ["-std=gnu11", "-O2", "-g0", "-ffp-contract=off", "-fno-math-errno"]
C_FLAGS += ["-fvisibility=hidden", "-Wall"]
GCC_LOOP_FLAGS = ["-fschedule-insns", "-fsched-pressure"]  # interleave the vectors of a pass

THREADED = os.environ.get("FASTACT_OPENMP") != "0"
TEAM = "openmp" if THREADED else "serial"
PRIVATE_OPENMP = "libgomp-fastact.so.1"


class BuildCore(build_ext):
    def ask_compiler(self, question: str) -> str:
        command = [*self.compiler.compiler_so, question]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    def build_extension(self, ext: Extension) -> None:
        loop_flags = [] if "clang" in self.ask_compiler("--version") else GCC_LOOP_FLAGS
        units = [
            (source, f"{isa}_{bits}", [f"-DFA_ISA={isa}", f"-DFA_BITS={bits}", *flags, *loop_flags])
            for source in sorted(glob("csrc/loops/*.c"))
            for isa, flags in ISAS.items()
            for bits in (32, 64)
        ]
        runtime = set(glob("csrc/runtime/*.c")) - set(glob("csrc/runtime/team_*.c"))
        units += [(source, "", []) for source in [*sorted(runtime), f"csrc/runtime/team_{TEAM}.c"]]

        def compile_unit(unit: tuple[str, str, list[str]]) -> str:
            source, target, flags = unit
            folder = os.path.join(self.build_temp, target)
            return self.compiler.compile([source], folder, extra_postargs=C_FLAGS + flags)[0]

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            ext.extra_objects = list(pool.map(compile_unit, units))
        super().build_extension(ext)

    def run(self) -> None:
        super().run()
        if TEAM == "openmp":
            self.bundle_openmp(Path(self.get_ext_fullpath("fastact._core")).parent)

    def bundle_openmp(self, package: Path) -> None:
        """Copy in libgomp under a soname of its own, so that no other library adopts it."""
        library = Path(self.ask_compiler("-print-file-name=libgomp.so.1"))
        if not library.is_absolute():
            raise PlatformError(
                "fastact needs the GNU OpenMP runtime, libgomp.so.1. Install it (Debian, Ubuntu: "
                "libgomp1; Fedora, Alpine: libgomp), or set FASTACT_OPENMP=0 to build without threads."
            )
        copy = package / PRIVATE_OPENMP
        copy.unlink(missing_ok=True)
        shutil.copyfile(library, copy)
        subprocess.run(["patchelf", "--set-soname", PRIVATE_OPENMP, copy], check=True)


core = Extension(
    "fastact._core",
    ["fastact/_core.pyx"],
    include_dirs=["csrc", numpy.get_include()],
    define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
    depends=glob("csrc/**/*.[ch]", recursive=True),
    extra_compile_args=["-O2", "-g0", "-fvisibility=hidden"],
    libraries=["m", "dl", "pthread"] if sys.platform == "linux" else [],
)
setup(ext_modules=cythonize([core], build_dir="build"), cmdclass={"build_ext": BuildCore})
