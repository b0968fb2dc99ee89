"""Builds fastact._core: the Cython binding, the runtime, and the loops once for each target.

CC and CFLAGS are honoured, and FASTACT_OPENMP=0 builds without threads. See docs/platforms.md.
"""

from __future__ import annotations

import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, PlatformError

# The instruction sets beyond the baseline, by the compiler's macro for their architecture.
AVX2 = ["-mavx2", "-mfma", "-mf16c"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"]
ISAS = {"__x86_64__": {"avx2": AVX2, "avx512": AVX512}, "__aarch64__": {"neon": []}}

DEFAULT_FLAGS = ["-O2", "-g0", "-Wall"]
# These follow CFLAGS. Fusing only where the source says so gives every CPU the same bits.
REQUIRED_FLAGS = ["-std=gnu11", "-fno-fast-math", "-ffp-contract=off", "-fno-math-errno"]
GCC_LOOP_FLAGS = ["-fschedule-insns", "-fsched-pressure"]  # interleave the vectors of a pass
CLANG_LOOP_FLAGS = ["-mllvm", "-disable-loop-idiom-all"]  # or its stores become a memcpy

WINDOWS, MACOS = sys.platform == "win32", sys.platform == "darwin"
if os.environ.get("FASTACT_OPENMP") == "0":
    TEAM = "serial"
else:
    TEAM = "windows" if WINDOWS else "macos" if MACOS else "linux"
PRIVATE_OPENMP = "libgomp-fastact.so.1"

if MACOS:  # a universal Python would otherwise ask for two architectures at once
    os.environ.setdefault("ARCHFLAGS", f"-arch {platform.machine()}")

NO_COMPILER = """fastact needs GCC 12 or Clang 14, or later, but {problem}.
Install one, and name it in CC if it is not the default:
  Debian, Ubuntu   apt install gcc python3-dev
  Fedora           dnf install gcc python3-devel
  Alpine           apk add gcc musl-dev python3-dev
  macOS            xcode-select --install
  Windows          LLVM, with clang on the PATH, and Visual Studio's C++ build tools"""

NO_OPENMP = """fastact's threads need the GNU OpenMP runtime, libgomp.so.1, which {cc} cannot find.
Install it (Debian, Ubuntu: libgomp1; Fedora, Alpine: libgomp), or set FASTACT_OPENMP=0 to
build without threads."""


def words(variable: str, default: str = "") -> list[str]:
    return shlex.split(os.environ.get(variable) or default, posix=not WINDOWS)


class CoreCompiler:
    """Compiles csrc/. That takes vector extensions, which Python's compiler lacks on Windows."""

    def __init__(self) -> None:
        if WINDOWS:
            self.command = [*words("CC", "clang"), "-D_MT", "-D_DLL"]  # Python's C runtime
        else:
            self.command = words("CC", sysconfig.get_config_var("CC"))
            self.command += ["-fPIC", "-fvisibility=hidden", *words("ARCHFLAGS")]
        self.command += [*DEFAULT_FLAGS, *words("CPPFLAGS"), *words("CFLAGS"), *REQUIRED_FLAGS]
        self.name = self.command[0]

        definitions = map(str.split, self.ask("-dM", "-E", "-x", "c", "-").splitlines())
        self.macros = {name: value for _, name, *value in definitions}
        self.is_gcc = "__clang__" not in self.macros
        if self.is_gcc and int(self.macros["__GNUC__"][0]) < 12:
            raise PlatformError(NO_COMPILER.format(problem=f"{self.name} is older"))

    def ask(self, *question: str) -> str:
        try:
            answer = subprocess.run(
                [*self.command, *question], input="", capture_output=True, text=True
            )
        except OSError as error:
            problem = f"{self.name} cannot be run ({error.strerror})"
            raise PlatformError(NO_COMPILER.format(problem=problem)) from None
        if answer.returncode:
            problem = f"{self.name} failed: {answer.stderr.strip()}"
            raise PlatformError(NO_COMPILER.format(problem=problem))
        return answer.stdout.strip()

    def find_openmp(self) -> Path:
        library = Path(self.ask("-print-file-name=libgomp.so.1"))
        if not library.is_absolute():
            raise PlatformError(NO_OPENMP.format(cc=self.name))
        return library

    def units(self) -> dict[str, list[str]]:
        """The name of each object file, and the arguments that compile it."""
        isas: dict[str, list[str]] = {"baseline": []}
        for architecture in ISAS.keys() & self.macros:
            isas |= ISAS[architecture]
        tuning = GCC_LOOP_FLAGS if self.is_gcc else CLANG_LOOP_FLAGS
        units = {}
        for source in sorted(Path("csrc/loops").glob("*.c")):
            for isa, flags in isas.items():
                for bits in (32, 64):
                    target = [f"-DFA_ISA={isa}", f"-DFA_BITS={bits}", *flags, *tuning]
                    units[f"{source.stem}_{isa}_{bits}"] = [*target, str(source)]
        for source in sorted(Path("csrc/runtime").glob("*.c")):
            if not source.stem.startswith("team_") or source.stem == f"team_{TEAM}":
                units[source.stem] = [str(source)]
        return units

    def compile(self, arguments: list[str], output: str) -> None:
        command = [*self.command, "-c", *arguments, "-o", output]
        if subprocess.run(command).returncode:
            raise CompileError(f"this command failed: {shlex.join(command)}")


class BuildCore(build_ext):
    def run(self) -> None:
        self.force = True  # an earlier build's files may come from other settings
        self.cython_c_in_temp = True
        self.core = CoreCompiler()
        openmp = self.core.find_openmp() if TEAM == "linux" else None
        super().run()

        # Under a soname of its own, no other library adopts our copy of libgomp.
        copy = Path(self.get_ext_fullpath("fastact._core")).with_name(PRIVATE_OPENMP)
        copy.unlink(missing_ok=True)
        if openmp:
            shutil.copyfile(openmp, copy)
            subprocess.run(["patchelf", "--set-soname", PRIVATE_OPENMP, copy], check=True)

    def build_extension(self, ext: Extension) -> None:
        units = self.core.units()
        self.mkpath(self.build_temp)
        suffix = self.compiler.obj_extension
        ext.extra_objects = [os.path.join(self.build_temp, name + suffix) for name in units]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(self.core.compile, units.values(), ext.extra_objects))
        super().build_extension(ext)


core = Extension(
    "fastact._core",
    ["fastact/_core.pyx"],
    include_dirs=["csrc", numpy.get_include()],
    define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
    extra_compile_args=[] if WINDOWS else ["-O2", "-g0", "-fvisibility=hidden"],
    libraries=["m", "dl", "pthread"] if sys.platform == "linux" else [],
)
setup(ext_modules=[core], cmdclass={"build_ext": BuildCore})
