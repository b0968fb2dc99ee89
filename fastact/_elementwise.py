"""The elementwise activations as objects, each with its own documentation."""

from __future__ import annotations

from typing import Any

from ._catalog import DESCRIPTIONS, Description
from ._core import Activation
from ._names import find_activation


def _docstring(entry: Description) -> str:
    name = entry.name
    defaults = "".join(f", {p.name}={p.default:.6g}" for p in entry.parameters)
    lines = [
        f"{name}(x{defaults}, *, out=None)",
        "",
        f"{entry.summary}.",
        "",
        f"Formula: {entry.formula}",
        f"Range:   {entry.range}" + (", with the defaults" if entry.parameters else ""),
        "",
        "Parameters",
        "----------",
        "x : array_like",
        "    Floating types are kept; integers, booleans and lists become float64.",
    ]
    for parameter in entry.parameters:
        lines.append(f"{parameter.name} : number or array that broadcasts to x")
        lines.append(f"    Must be {parameter.domain.value}. Default {parameter.default:.6g}.")
    source = "y=y" if entry.from_y else "x=x"
    lines += [
        "out : ndarray, optional",
        "    Receives the result. It may be x.",
        "",
        "Examples",
        "--------",
        ">>> import numpy as np, fastact as fa",
        ">>> x, g = np.array([0.25, 0.75]), np.ones(2)",
        f">>> y = fa.{name}(x)",
        f">>> slope = fa.{name}.grad(x)",
        f">>> dx = fa.{name}.backward(g, {source}, out=g)",
    ]
    if entry.learnable:
        lines.append(f">>> dx, d_params = fa.{name}.backward_with_params(g, x=x)")
    return "\n".join(lines)


def _subclass(name: str) -> type[Activation]:
    """A type for each activation is what lets the stubs give each its own signatures."""
    title = "_" + name.title().replace("_", "")
    return type(title, (Activation,), {"__module__": "fastact", "__slots__": ()})


UNBOUND: dict[str, Activation] = {
    name: _subclass(name)(entry, {}, _docstring(entry)) for name, entry in DESCRIPTIONS.items()
}


def get(name: str, /, **params: Any) -> Activation:
    """The activation of this name, with any parameters bound for all its methods.

    Letter case, `_` and `-` are ignored, and the names in torch, JAX, Keras and Hugging Face
    configs are known. An array is bound by reference, so updating it in place trains it.
    """
    name, implied = find_activation(name)
    params, unbound = implied | params, UNBOUND[name]
    return type(unbound)(DESCRIPTIONS[name], params, unbound.__doc__) if params else unbound
