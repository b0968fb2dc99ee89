"""Writes the stubs that list every activation, from the catalog: python tools/write_stubs.py"""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path
from types import ModuleType

import fastact
from fastact._functions.activations import DESCRIPTIONS, Description
from fastact._functions.gated import GATES

ROOT = Path(__file__).resolve().parent.parent

NOTICE = "# Written by tools/write_stubs.py. Do not edit.\n"

HEADER = """\
# Each activation narrows the base class's **params to its own parameters.
# mypy: disable-error-code="assignment, override"
from typing import Any, Never, TypeAlias, TypeVar, overload, type_check_only

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import plot as plot
from . import reference as reference

_Out: TypeAlias = NDArray[Any] | None
_Floats = TypeVar("_Floats", bound=NDArray[np.floating[Any]])

__version__: str

def info() -> dict[str, Any]:
    \"""{info}\"""
"""


def exports(module: ModuleType) -> str:
    """`__all__`, and the module's own imports from the package, which give the other names."""
    source = Path(str(module.__file__)).read_text().splitlines()
    imports = [line for line in source if line.startswith(("from ._", "from .._"))]
    return "\n".join([*imports, f"__all__ = {sorted(module.__all__)}", ""])


def methods(entry: Description) -> str:
    params = "".join(f"{p.name}: ArrayLike = {p.default!r}, " for p in entry.parameters)

    def backward(name: str, source: str, result: str = "Any") -> str:
        arguments = f"g: ArrayLike, *, {source}: ArrayLike, out: _Out = None, {params}"
        return f"def {name}(self, {arguments.rstrip(', ')}) -> {result}: ..."

    lines = [
        "@overload",
        f"def __call__(self, x: _Floats, {params}*, out: _Floats | None = None) -> _Floats: ...",
        "@overload",
        f"def __call__(self, x: ArrayLike, {params}*, out: _Out = None) -> Any: ...",
        "grad = __call__",
    ]
    if entry.from_y:
        lines += ["@overload", backward("backward", "x"), "@overload", backward("backward", "y")]
    else:
        lines.append(backward("backward", "x"))
    if entry.learnable:
        lines.append(backward("backward_with_params", "x", "tuple[Any, dict[str, Any]]"))
    else:
        lines.append("def backward_with_params(self, nothing_to_learn: Never) -> Any: ...")
    return "".join(f"    {line}\n" for line in lines)


def activation(entry: Description) -> str:
    kind = type(getattr(fastact, entry.name)).__name__
    formula = entry.formula.replace("; ", ";\n")
    return (
        f"@type_check_only\nclass {kind}(Activation):\n{methods(entry)}\n"
        f'{entry.name}: {kind}\n"""{entry.summary}.\n\n{formula}\n"""\n\n'
    )


def package_stub() -> str:
    header = HEADER.format(info=fastact.info.__doc__)
    header = header.replace("\n_Out:", f"{exports(fastact)}\n_Out:")
    return header + "".join(map(activation, DESCRIPTIONS.values()))


def reference_stub() -> str:
    kinds = dict.fromkeys(fastact.ACTIVATIONS, "Activation") | dict.fromkeys(GATES, "GatedUnit")
    return exports(fastact.reference) + "".join(f"{name}: {kind}\n" for name, kind in kinds.items())


def formatted(path: Path, text: str) -> str:
    for command in (["check", "--select=I,RUF022", "--fix-only"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--quiet", f"--stdin-filename={path}"]
        text = subprocess.check_output(ruff, input=text, encoding="utf-8")
    return text


def stubs() -> dict[Path, str]:
    texts = {
        ROOT / "fastact/__init__.pyi": package_stub(),
        ROOT / "fastact/reference/__init__.pyi": reference_stub(),
    }
    return {path: formatted(path, NOTICE + text) for path, text in texts.items()}


if __name__ == "__main__":
    for path, text in stubs().items():
        path.write_text(text, encoding="utf-8")
