"""Spellings as source text.

A formula is statements, and last its result. Its words are those that NumPy, JAX and torch share,
such as `exp`, `where` and `x.sum(0)`, and those that each library translates by its own `Words`.
A spelling that names `out` is no formula: it runs as written, and leaves its result there.
Only if it first assigns a formula to `new` are its words translated.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import product
from textwrap import indent
from typing import Any

import numpy as np
from scipy import special

# The ways to write each word, with {0} for its first argument. The first is the most accurate.
Words = Mapping[str, Sequence[str]]

PLAIN_SIGMOID = "1 / (1 + exp(-{0}))"
PLAIN_SILU = "{0} / (1 + exp(-{0}))"
PLAIN_NDTR = "0.5 + 0.5 * erf({0} * 0.7071067811865476)"

NUMPY_NAMES = vars(special) | vars(np) | {"np": np}
NUMPY_WORDS = {
    "relu": ["maximum({0}, 0)"],
    "sigmoid": ["expit({0})", PLAIN_SIGMOID],
    "silu": ["{0} * expit({0})", PLAIN_SILU],
    "ndtr": ["ndtr({0})", PLAIN_NDTR],
    "gelu": ["{0} * ndtr({0})", f"{{0}} * ({PLAIN_NDTR})"],
    "indicator": ["{0}.astype(x.dtype, copy=False)"],
    "as_float64": ["{0}.astype(float)"],
    "row_dots": ["einsum('ij,ij->i', {0}, {1})", *(["vecdot({0}, {1})"] * hasattr(np, "vecdot"))],
}


def names_in(text: str) -> set[str]:
    """Without attributes, or keywords such as the `out` of `out=t`."""
    return set(re.findall(r"(?<!\.)\b\w+\b(?!=[^=])", text))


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
    """The formula as statements, with `prefix` before its result if it ends with one."""
    *steps, last = ast.parse(formula).body
    result = f"{prefix} {ast.unparse(last)}" if isinstance(last, ast.Expr) else ast.unparse(last)
    return "\n".join([*map(ast.unparse, steps), result])


def statements(spelling: str, words: Words) -> list[str]:
    """Each way to run it that leaves its result in `out`."""
    if "out" not in names_in(spelling):
        return [ending_with("out =", formula) for formula in translations(spelling, words)]
    return list(translations(spelling, words)) if "new = " in spelling else [spelling]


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


def parts(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, tuple | list) else (result,)
