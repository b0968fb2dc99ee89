"""Builds the binding and the C core, whose kernels follow from the functions' declarations.

Only what has changed is compiled again. CC and CFLAGS are honoured, and FASTACT_OPENMP=0 builds
without threads. See docs/platforms.md.
"""

from __future__ import annotations

import hashlib
import importlib.util
import os
import platform
import runpy
import shlex
import shutil
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

import numpy
from Cython.Build import cythonize
from setuptools import Command, Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.sdist import sdist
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
FOR_LINUX = sysconfig.get_platform().startswith("linux")  # a cross build sets _PYTHON_HOST_PLATFORM
CORE, OBJECTS = "fastact._binding.core", Path("build/objects")
CORE_OBJECTS = OBJECTS / "core"
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "auto_pickle": False,
    "autotestdict": False,
    "freethreading_compatible": True,
    "infer_types": True,
    "c_string_type": "unicode",
    "c_string_encoding": "utf8",
}
PRIVATE_OPENMP, REGION = "libgomp-fastact.so.1", "libfastact-region.so.1"
# These are renamed in our copy of libgomp. csrc/runtime/region.c says why.
ALLOCATORS = "malloc", "calloc", "realloc", "memalign", "aligned_alloc"
BORROWED = dict.fromkeys(("_environ", "__environ"), "fastact_environ") | {
    name: f"fastact_{name}"
    for name in ("environ", "getenv", "secure_getenv", "pthread_create", *ALLOCATORS)
}
ENTRY = {"GOMP_parallel": "fastact_GOMP_parallel"}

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

NO_THREADS = "fastact has no threads on this system. Set FASTACT_OPENMP=0 to build without them."


def words(variable: str, default: str = "") -> list[str]:
    return shlex.split(os.environ.get(variable) or default, posix=not WINDOWS)


def run(*command: str | Path) -> None:
    if subprocess.run(command).returncode:
        raise CompileError(f"this command failed: {shlex.join(map(str, command))}")


def rename_symbols(library: Path, names: dict[str, str]) -> None:
    listed = OBJECTS / f"{library.name}.renamed"
    write_if_changed(listed, "".join(f"{old} {new}\n" for old, new in names.items()))
    run("patchelf", "--rename-dynamic-symbols", listed, library)


def load_declarations() -> ModuleType:
    """As a package of its own, since fastact cannot be imported before it is built."""
    spec = importlib.util.spec_from_file_location("declared", "fastact/_functions/__init__.py")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


declared = load_declarations()
metadata = runpy.run_path("tools/metadata.py")


def c_list(macro: str, rows: list[str]) -> str:
    return f"#define {macro}(X)" + "".join(f" \\\n    X({row})" for row in rows) + "\n"


def c_words(words: dict[str, Any], length: str) -> str:
    """Each word's expression as a function, and its step for each operand that may be running."""
    lines = [f'#include "math/{word.header}"' for word in words.values() if word.header]
    lines += ['#include "math/products.h"', '#include "program/step.h"']
    for name, word in ((name, word) for name, word in words.items() if word.running):
        operands = ", ".join(f"{letter} = x[{k}]" for k, letter in enumerate("abcd"[: word.arity]))
        fields = [f".limit = {word.limit}"] if word.limit else []
        for field, code in {"formula": word.code, "quick": word.quick, "risk": word.risk}.items():
            body = f"__attribute__((unused)) vec {operands}; return (vec)({code});"
            lines += [f"INLINE vec {name}_{field}(vec *x) {{ {body} }}"] if code else []
            fields += [f".{field} = {name}_{field}"] if code and field != "formula" else []
        for k in word.running:
            shape = [f"{name}_formula", str(word.arity), str(k), *fields]
            lines.append(f"{length}_WORD({name}_{k}, {', '.join(shape)})")
    return "\n".join(lines) + "\n"


def generated_sources() -> dict[str, str]:
    kernels = {"within": "within(2)", **{name: name for name in ("interpret", "interpret_rows")}}
    kernels |= {each.kernel: declared.kernel_name(each) for each in declared.SIGNATURES}
    shortcuts = [each.kernel for each in declared.SIGNATURES if each.has_shortcut]
    words = [
        f"{name}_{running}, {word.arity - 1}, {word.gives_two:d}"
        for name, word in declared.WORDS.items()
        for running in word.running
    ]
    return {
        "kernel_list.h": c_list("FA_KERNELS", [f'fa_{k}, "{name}"' for k, name in kernels.items()])
        + c_list("FA_SHORTCUTS", [f'fa_short_{name}, "{name}"' for name in shortcuts]),
        "word_list.h": c_list("FA_WORDS", words),
        "arithmetic.c": c_words(declared.words.ARITHMETIC, "SHORT"),
        "elementary.c": c_words(declared.words.ELEMENTARY, "LONG"),
    }


def sources_for_each_target() -> dict[str, list[str]]:
    """The arguments that compile each, by a name of its own."""
    shared = ["runtime/accumulate", "runtime/stage", "rows/engine"]
    shared += ["map/within", "map/log_space", "program/interpreter"]
    sources = {Path(file).name: [f"csrc/{file}.c"] for file in shared}
    for name in "arithmetic", "elementary":
        sources[name] = ["-Icsrc", str(CORE_OBJECTS / f"{name}.c")]
    sources["machine"] = [f"-I{CORE_OBJECTS}", "csrc/program/machine.c"]
    sources["passes"] = ["-DOPERANDS=X,TERMS", "csrc/program/passes.c"]
    for name, entry in declared.DESCRIPTIONS.items():
        forms = {
            "FROM_Y": entry.from_y,
            "STEEP": entry.steep,
            "LEARNABLE": entry.learnable,
            "PAIRED": entry.paired,
            "GATES": name in declared.WITH_GATED_KERNELS,
        }
        macros = [f"NAME={name}", f"PARAMETERS={len(entry.parameters)}", *filter(forms.get, forms)]
        for form, sprint in ("VALUE", entry.value_sprint), ("SLOPE", entry.slope_sprint):
            macros += [f"{form}_{field.upper()}={n:d}" for field, n in sprint._asdict().items()]
        sources[name] = [*(f"-D{macro}" for macro in macros), "csrc/map/activation.c"]
    for name, operands in declared.ROW_OPERANDS.items():
        places = ",".join(operand.strip("_").upper() for operand in operands)
        sources[f"rows_{name}"] = [f"-DOPERANDS={places}", f"csrc/rows/functions/{name}.c"]
    return sources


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

        systems = {"_WIN32": "windows", "__APPLE__": "macos", "__linux__": "linux"}
        system = next((systems[macro] for macro in systems.keys() & self.macros), None)
        self.team = "serial" if os.environ.get("FASTACT_OPENMP") == "0" else system
        if self.team is None:
            raise PlatformError(NO_THREADS)
        if system == "windows" and "__x86_64__" in self.macros:
            self.command.append("-mno-red-zone")  # which a sysv_abi function would assume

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

    def compile_region(self) -> Path:
        pragma = ["-fopenmp"] if self.is_gcc else []
        return self.compile([*pragma, "csrc/runtime/region.c"], CORE_OBJECTS / "region")

    def compile_core(self) -> list[Path]:
        for name, text in generated_sources().items():
            write_if_changed(CORE_OBJECTS / name, text)
        units = self.units()
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(self.compile, units.values(), map(CORE_OBJECTS.joinpath, units)))

    def find_openmp(self) -> Path:
        library = Path(self.ask("-print-file-name=libgomp.so.1"))
        if not library.is_absolute():
            raise PlatformError(NO_OPENMP.format(cc=self.name))
        return library

    def link_region(self, openmp: Path, folder: Path) -> None:
        """Under a soname of its own, no other library adopts our copy of libgomp."""
        copy, region = folder / PRIVATE_OPENMP, folder / REGION
        shutil.copyfile(openmp, copy)
        run("patchelf", "--set-soname", PRIVATE_OPENMP, copy)
        link = "-shared", "-pthread", "-Wl,-rpath,$ORIGIN", "-o", region
        run(*self.command, *link, self.compile_region(), copy)
        for name in BORROWED:
            run("patchelf", "--clear-symbol-version", name, copy)
        rename_symbols(copy, {**BORROWED, **ENTRY})
        rename_symbols(region, ENTRY)

    def units(self) -> dict[str, list[str]]:
        """The name of each object file, and the arguments that compile it."""
        isas: dict[str, list[str]] = {"baseline": []}
        for architecture in ISAS.keys() & self.macros:
            isas |= ISAS[architecture]
        tuning = GCC_LOOP_FLAGS if self.is_gcc else CLANG_LOOP_FLAGS
        units = {}
        for name, arguments in reversed(sources_for_each_target().items()):  # the longest first
            for isa, flags in isas.items():
                for bits in (32,) if name == "stage" else (32, 64):
                    target = [f"-DFA_ISA={isa}", f"-DFA_BITS={bits}", *flags, *tuning]
                    units[f"{name}_{isa}_{bits}"] = [*target, *arguments]
        for name in ("dispatch", "layout", "memory", "sums", "threads", f"team_{self.team}"):
            units[name] = [f"csrc/runtime/{name}.c"]
        for file in ("map/walk", "program/program", "kernels"):
            units[Path(file).name] = [f"-I{CORE_OBJECTS}", f"csrc/{file}.c"]
        return units

    def compile(self, arguments: list[str], stem: Path) -> Path:
        """An object file's name has a hash of its command, so other settings never share it."""
        command = [*self.command, "-c", *arguments]
        key = hashlib.sha256(repr((command, self.macros["__VERSION__"])).encode()).hexdigest()[:12]
        output, rule = stem.with_suffix(f".{key}.o"), stem.with_suffix(f".{key}.d")
        if output.exists() and rule.exists():
            inputs = [Path(word) for word in rule.read_text().split()[1:] if word != "\\"]
            if all(
                each.exists() and each.stat().st_mtime < output.stat().st_mtime for each in inputs
            ):
                return output
        run(*command, "-MMD", "-MF", rule, "-o", output)
        return output


class CompileCore(Command):
    description = "compile every C file and link nothing, which checks the source for any target"
    user_options: ClassVar[list[tuple[str, str, str]]] = []

    def initialize_options(self) -> None: ...
    def finalize_options(self) -> None: ...

    def run(self) -> None:
        core = CoreCompiler()
        objects = core.compile_core() + ([core.compile_region()] if core.team == "linux" else [])
        print(f"{len(objects)} files compiled, with threads for {core.team}")


class BuildCore(build_ext):
    def run(self) -> None:
        self.core, self.parallel = CoreCompiler(), True
        openmp = self.core.find_openmp() if self.core.team == "linux" else None
        super().run()
        folder = Path(self.get_ext_fullpath(CORE)).parent
        for name in PRIVATE_OPENMP, REGION:
            (folder / name).unlink(missing_ok=True)
        if openmp:
            self.core.link_region(openmp, folder)

    def build_extension(self, ext: Extension) -> None:
        if ext.name == CORE:
            ext.extra_objects = list(map(str, self.core.compile_core()))
            ext.depends += ext.extra_objects
        # Other settings, or other objects, build the module again.
        settings = Path(self.build_temp, f"{ext.name}.settings")
        write_if_changed(
            settings,
            repr((self.compiler.__dict__.get("linker_so"), self.core.command, ext.extra_objects)),
        )
        ext.depends.append(str(settings))
        super().build_extension(ext)


class SourceOnly(sdist):
    def run(self) -> None:
        # It has no libgomp. Coming from setup.py, the fields are Dynamic, so wheels may differ.
        vars(self.distribution.metadata).update(metadata["licence"](libgomp=False))
        super().run()


def write_if_changed(path: Path, text: str) -> None:
    if not (path.exists() and path.read_text() == text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


binding = Extension(
    "*",
    ["fastact/_binding/*.pyx"],
    include_dirs=["csrc", numpy.get_include()],
    depends=["csrc/fastact.h"],
    define_macros=[
        ("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION"),
        ("NPY_TARGET_VERSION", "NPY_1_25_API_VERSION"),
    ],
    extra_compile_args=[] if WINDOWS else ["-O2", "-g0", "-fvisibility=hidden"],
    libraries=["m", "dl", "pthread"] if FOR_LINUX else [],
)
setup(
    ext_modules=cythonize(
        binding, build_dir=str(OBJECTS), compiler_directives=DIRECTIVES, quiet=True
    ),
    cmdclass={"build_ext": BuildCore, "compile_core": CompileCore, "sdist": SourceOnly},
    **metadata["licence"](libgomp=FOR_LINUX and os.environ.get("FASTACT_OPENMP") != "0"),
    **metadata["index_page"](),
)
