"""Docstrings, from declarations."""

from __future__ import annotations

from .vocabulary import PRESENT, REQUIRED, Argument, Declaration, Role, Signature

_KINDS = {
    Role.PARAMETER: "number or array that broadcasts",
    Role.SETTING: "number",
    Role.IGNORED_LABEL: "int",
    Role.AXIS: "int",
    Role.AXES: "int, tuple of ints or None",
    Role.CAUSAL: "bool",
    Role.KEEPDIMS: "bool",
    Role.FLAG: "bool",
    Role.WANTED: "str or iterable of str",
    Role.OUT: "ndarray",
}


def _spelled(argument: Argument) -> str:
    default = argument.default
    if default is REQUIRED:
        return argument.name
    text = f"{default:.6g}" if isinstance(default, float) else default
    return f"{argument.name}={text}"


def public_arguments(signature: Signature) -> list[Argument]:
    """As a caller sees them: one that another variant does without may be left out."""
    unused = {a.name for v in signature.variants() for a in v.arguments if a.role is Role.UNUSED}
    return [
        argument._replace(default=None) if argument.name in unused else argument
        for argument in signature.arguments
        if argument.name != PRESENT.name
    ]


def docstring(name: str, signature: Signature, declaration: Declaration | None = None) -> str:
    arguments = public_arguments(signature)
    spelled = [_spelled(argument) for argument in arguments]
    if signature.positional < len(spelled):
        spelled.insert(signature.positional, "*")
    text = declaration.text if declaration else signature.summary
    lines = [f"{name}({', '.join(spelled)})", "", text, "", "Parameters", "----------"]
    for argument in arguments:
        rule = f" Must be {argument.domain.words}." if argument.domain else ""
        several = sum(result.out == argument.name for result in signature.results) > 1
        kind = "tuple of ndarrays" if several else _KINDS.get(argument.role, "array_like")
        lines.append(f"{argument.name} : {kind}")
        lines.append(f"    {(argument.text + rule).strip()}")
    if declaration and declaration.example:
        example = ["import numpy as np, fastact as fa", *declaration.example.splitlines()]
        lines += ["", "Examples", "--------", *(f">>> {line}" for line in example)]
    return "\n".join(lines)
