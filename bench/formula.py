"""Formulas as source text that any library can take: statements, and last the result.

The words are those that NumPy, JAX and torch share, such as `exp`, `where` and `x.sum(0)`, and
those that each library translates by its own `WORDS`.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import product
from textwrap import indent
from typing import Any

# The ways to write each word, with {0} for its first argument. The first is the most accurate.
Words = Mapping[str, Sequence[str]]

PLAIN_SIGMOID = "1 / (1 + exp(-{0}))"
PLAIN_SILU = "{0} / (1 + exp(-{0}))"
PLAIN_NDTR = "0.5 + 0.5 * erf({0} * 0.7071067811865476)"


class _Translation(ast.NodeTransformer):
    def __init__(self, templates: Mapping[str, str]) -> None:
        self._templates = templates

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(node.func, ast.Name) or node.func.id not in self._templates:
            return node
        arguments = (f"({ast.unparse(argument)})" for argument in node.args)
        return ast.parse(self._templates[node.func.id].format(*arguments), mode="eval").body


def translations(formula: str, words: Words) -> Iterator[str]:
    """The formula with each choice of a way to write its words."""
    names = {node.id for node in ast.walk(ast.parse(formula)) if isinstance(node, ast.Name)}
    used = [word for word in words if word in names]
    for choice in product(*(words[word] for word in used)):
        translation = _Translation(dict(zip(used, choice, strict=True)))
        yield ast.unparse(translation.visit(ast.parse(formula)))


def ending_with(prefix: str, formula: str) -> str:
    """The formula as statements, with `prefix` before its result."""
    *steps, result = map(ast.unparse, ast.parse(formula).body)
    return "\n".join([*steps, f"{prefix} {result}"])


def definition(name: str, arguments: Iterable[str], formula: str) -> str:
    return f"def {name}({', '.join(arguments)}):\n{indent(ending_with('return', formula), '    ')}"


def function(arguments: Iterable[str], formula: str, names: dict[str, Any]) -> Callable[..., Any]:
    scope = dict(names)
    exec(definition("formula", arguments, formula), scope)
    return scope["formula"]


def differentiated(formula: str, wrt: Sequence[str], g: str) -> str:
    """The gradients, for a library that has `vjp`."""
    gradients = f"vjp(value, {', '.join(wrt)})[1]({g}){'[0]' if len(wrt) == 1 else ''}"
    return f"{definition('value', wrt, formula)}\n{gradients}"


def numpy_tuned(steps: str, result: str) -> list[str]:
    """As written, and with a buffer shorter than a row, so that broadcasting copies nothing."""
    return [f"{steps}; {result}", f"old = setbufsize(256); {steps}; setbufsize(old); {result}"]


def parts(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, tuple | list) else (result,)
