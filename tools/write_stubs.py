"""Writes the public stubs, from the declarations: python -m tools.write_stubs"""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType

import fastact
from fastact._api.formulas import Fused
from fastact._functions import DECLARATIONS
from fastact._functions.activations import DESCRIPTIONS
from fastact._functions.gated import GATES
from fastact._functions.text import public_arguments
from fastact._functions.vocabulary import DATA_ROLES, REQUIRED, Argument, Extent, Role, Signature

ROOT = Path(__file__).resolve().parent.parent

NOTICE = """\
# Written by tools/write_stubs.py, with one line for each signature. Do not edit.
# ruff: noqa
# fmt: off
"""

HEADER = """\
# Each activation narrows the base class's **params to its own parameters.
# mypy: disable-error-code="assignment, override"
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Generic, Literal, Never, Self, SupportsIndex, TypeAlias, TypeVar
from typing import overload, type_check_only

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import plot as plot
from . import reference as reference
from ._functions.activations import ACTIVATIONS
from ._api.objects import PublicFunction
from ._runtime.threads import get_num_threads, set_num_threads

{exports}

_Axis: TypeAlias = SupportsIndex | str
_Number: TypeAlias = float | np.floating[Any] | np.integer[Any]
_Out: TypeAlias = NDArray[Any] | None
_Outs: TypeAlias = _Out | Sequence[_Out]
_Gradients: TypeAlias = ArrayLike | Sequence[ArrayLike | None]
_Results = TypeVar("_Results")
_Float = TypeVar("_Float", bound=np.floating[Any])
_Floats = TypeVar("_Floats", bound=NDArray[np.floating[Any]])

__version__: str

def info() -> dict[str, Any]:
{info}

def get(name: str | Activation, /, **params: Any) -> Activation:
{get}

def get_gated(name: str | Activation, /) -> GatedUnit:
{get_gated}

def activation(function: Callable[..., Any], /) -> Activation:
{activation}

@type_check_only
class _Fused(PublicFunction, Generic[_Results]):
    def __call__(self, *inputs: Any, out: _Outs = None, where: ArrayLike | None = None, \
**named: Any) -> _Results: ...
    def backward(self, g: _Gradients, /, *, out: Mapping[str, _Out] | None = None, \
wrt: Iterable[str] | None = None, **inputs: Any) -> dict[str, Any]:
{backward}
    def value_and_grad(self, g: _Gradients | None = None, /, *, wrt: Iterable[str] | None = None, \
out: Mapping[str, _Out] | None = None, **inputs: Any) -> tuple[_Results, dict[str, Any]]:
{value_and_grad}

def stop_gradient(v: _Results, /) -> _Results:
{stop_gradient}

def fuse(function: Callable[..., _Results], /) -> _Fused[_Results]:
{fuse}

def restore_formula(stored: dict[str, Any], /) -> Any:
{restore_formula}
"""

TYPES = {
    Role.SETTING: "_Number",
    Role.IGNORED_LABEL: "SupportsIndex",
    Role.AXIS: "_Axis",
    Role.AXES: "_Axis | tuple[_Axis, ...] | None",
    Role.CAUSAL: "bool",
    Role.KEEPDIMS: "bool",
    Role.FLAG: "bool",
    Role.WANTED: "Iterable[str]",
}


def indented(lines: Iterable[str]) -> str:
    return textwrap.indent("\n".join(lines), "    ")


def documented(thing: object) -> str:
    return indented([f'"""{inspect.getdoc(thing)}"""'])


def listed(names: Iterable[str]) -> str:
    return "\n" + indented(textwrap.wrap(", ".join(sorted(names)), 96)) + "\n"


def exports(module: ModuleType) -> str:
    return f"__all__ = [{listed(map(repr, module.__all__))}]"


def annotation(argument: Argument, signature: Signature, floats: str | None) -> str:
    """`floats` is the type that the data and the results share, in the overload that keeps it."""
    kind = TYPES.get(argument.role, "ArrayLike")
    if argument.role is Role.OUT:
        received = [r for r in signature.results if r.out == argument.name]
        kind = f"{floats} | None" if floats and any(r.returned for r in received) else "_Out"
        return kind if len(received) <= 1 else f"tuple[{', '.join([kind] * len(received))}] | None"
    if floats and argument.role is Role.FLAG:
        return "Literal[False]"
    if floats and argument.role in DATA_ROLES:
        # A Python number leaves the dtype alone, unless it stands for a whole operand.
        whole = argument.role is Role.DATA and argument.default is REQUIRED
        kind = floats if whole else f"{floats} | float"
    return f"{kind} | None" if argument.default is None and not kind.endswith("None") else kind


def returned(signature: Signature, floats: str | None) -> str:
    results = [r for r in signature.results if r.returned and not r.gradient_of]
    if not floats and any(result.when for result in results):  # a flag decides how many there are
        return "Any"
    results = [result for result in results if not result.when]
    kinds = [
        "Any" if not floats else f"{floats} | _Float" if r.extent is Extent.ROW else floats
        for r in results
    ]
    if any(result.gradient_of for result in signature.results):
        kinds.append("dict[str, Any]")
    return kinds[0] if len(kinds) == 1 else f"tuple[{', '.join(kinds)}]"


def definition(
    signature: Signature, arguments: Sequence[Argument], keeps_type: bool, any_parameters: bool
) -> str:
    """What follows a method's name."""
    # A result for each row is a scalar if there is only one row.
    scalars = any(result.extent is Extent.ROW for result in signature.results)
    floats = None if not keeps_type else "NDArray[_Float]" if scalars else "_Floats"
    leading, by_keyword = ["self"], []
    for argument in arguments:
        if not (any_parameters and argument.role is Role.PARAMETER):
            default = "" if argument.default is REQUIRED else f" = {argument.default!r}"
            spelled = f"{argument.name}: {annotation(argument, signature, floats)}{default}"
            by_position = argument in signature.arguments[: signature.positional]
            (leading if by_position else by_keyword).append(spelled)
    if len(leading) <= signature.positional:
        leading.append("*args: Any")
    elif by_keyword:
        leading.append("*")
    if any_parameters:
        by_keyword.append("**params: Any")
    return f"({', '.join(leading + by_keyword)}) -> {returned(signature, floats)}: ..."


def overloads(name: str, signature: Signature, any_parameters: bool = False) -> list[str]:
    """Each way to call it: on floating arrays, whose type is kept, and then on anything."""
    ways = [
        (variant, [a for a in variant.arguments if a.role is not Role.UNUSED and a.name[0] != "_"])
        for variant in signature.variants()
        if not variant.refusal
    ]
    first = {argument.name for argument in ways[0][1]}
    ways[1:] = [way for way in ways[1:] if not first.issuperset(a.name for a in way[1])]
    # Code for any activation chooses between x and y as it runs.
    loose = [(signature, public_arguments(signature))] if any_parameters else ways
    texts = [definition(*way, True, any_parameters) for way in ways]
    texts += [definition(*way, False, any_parameters) for way in loose]
    return [line for text in texts for line in ("@overload", f"def {name}{text}")]


def methods(name: str) -> str:
    declared, lines = DECLARATIONS[name].methods, []
    for method, signature in declared.items():
        # Not `grad = __call__`, for which pyright takes the base class's looser type.
        lines += overloads(method, signature)
    if name in DESCRIPTIONS and "backward_with_params" not in declared:
        lines.append("def backward_with_params(self, nothing_to_learn: Never) -> Any: ...")
    return indented(lines)


def private_class(name: str, base: str, body: str) -> str:
    return f"@type_check_only\nclass {name}{f'({base})' if base else ''}:\n{body}\n"


def camel_case(name: str) -> str:
    return name.title().replace("_", "")


def base_class(kind: type, declared: dict[str, Signature], any_parameters: bool) -> list[str]:
    """What `get` or `get_gated` returns. As at run time, its methods are callable objects."""
    classes, lines = [], overloads("__call__", declared["__call__"], any_parameters)
    for method, signature in declared.items():
        if method != "__call__":
            name = f"_{kind.__name__}{camel_case(method)}"
            body = indented(overloads("__call__", signature, any_parameters))
            classes.append(private_class(name, "", body))
            lazy = ["@cached_property", f"def {method}(self) -> {name}: ..."]
            lines += lazy if method in vars(kind) else [f"{method}: {name}"]
    if kind is fastact.Activation:
        for name, result in (("params", "dict[str, Any]"), ("accepts_y", "bool")):
            lines += ["@property", f"def {name}(self) -> {result}:", documented(vars(kind)[name])]
        lines.append("def __deepcopy__(self, memo: dict[int, Any]) -> Self: ...")
    head = f"class {kind.__name__}(PublicFunction):\n{documented(kind)}"
    return [*classes, f"{head}\n{indented(lines)}\n"]


def package_stub() -> str:
    names = ("info", "get", "get_gated", "activation", "fuse", "restore_formula", "stop_gradient")
    functions = {name: documented(getattr(fastact, name)) for name in names}
    for method in "backward", "value_and_grad":
        functions[method] = indented([documented(getattr(Fused, method))])
    every_method = DESCRIPTIONS["prelu"]._replace(from_y=True).declaration().methods
    parts = [
        HEADER.format(exports=exports(fastact), **functions),
        *base_class(fastact.Activation, every_method, True),
        *base_class(fastact.GatedUnit, DECLARATIONS["swiglu"].methods, False),
    ]
    # Functions with the same signatures share a class, which is named after the first of them.
    classes = {("PublicFunction", methods(name)): "GatedUnit" for name in GATES}
    for name, declaration in DECLARATIONS.items():
        key = ("Activation" if name in DESCRIPTIONS else "PublicFunction", methods(name))
        if key not in classes:
            classes[key] = f"_Like{camel_case(name)}"
            parts.append(private_class(classes[key], *key))
        text = "\n".join(textwrap.fill(line, 94) for line in declaration.text.splitlines())
        parts.append(f'{name}: {classes[key]}\n"""{text}"""\n')
    return "\n".join(parts)


def reference_stub() -> str:
    return f"from .. import ({listed(fastact.reference.__all__)})\n\n{exports(fastact.reference)}\n"


def stubs() -> dict[Path, str]:
    return {
        ROOT / "fastact/__init__.pyi": NOTICE + package_stub(),
        ROOT / "fastact/reference/__init__.pyi": NOTICE + reference_stub(),
    }


if __name__ == "__main__":
    for path, text in stubs().items():
        path.write_text(text, encoding="utf-8")
