"""From a name as any framework spells it to ours."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

from . import DECLARATIONS
from .activations import DESCRIPTIONS, PRESETS
from .gated import GATES

_Found = TypeVar("_Found")


def _plain(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


# These have no kernel: `_api/named.py` has their formulas.
NAMED_FORMULAS = ("gelu_10", "hard_mish", "laplace", "sqrtsoftplus", "xielu")

_ACTIVATIONS: dict[str, tuple[str, dict[str, float]]] = {
    spelling: (entry.name, {})
    for entry in DESCRIPTIONS.values()
    for spelling in (entry.name, *entry.aliases)
} | PRESETS
_ACTIVATIONS |= {name: (name, {}) for name in NAMED_FORMULAS}

_GATED = {
    spelling: unit
    for unit, gate in GATES.items()
    for spelling in (unit, gate, *DESCRIPTIONS[gate].aliases)
} | {"swish": "swiglu", "gated_gelu": "geglu_tanh"}  # T5 means the tanh form


def _why_not_elementwise(function: str) -> str:
    if function in GATES:
        return "takes a gate and a second array"
    if any(a.name == "axis" for a in DECLARATIONS[function].methods["__call__"].arguments):
        return "works along an axis"
    return "is not an activation of one array"


def _look_up(name: str, known: Mapping[str, _Found], kind: str) -> _Found:
    if not isinstance(name, str):
        raise TypeError(f"the name of {kind} is a str, not {type(name).__name__}")
    spellings = {_plain(spelling): spelling for spelling in known}
    if _plain(name) in spellings:
        return known[spellings[_plain(name)]]
    for function in DECLARATIONS.keys() - DESCRIPTIONS.keys():
        if _plain(function) == _plain(name):
            raise ValueError(f"{name!r} {_why_not_elementwise(function)}: use fastact.{function}")

    from difflib import get_close_matches

    nearest = [spellings[match] for match in get_close_matches(_plain(name), spellings, cutoff=0)]
    raise ValueError(f"{name!r} is not {kind}; the nearest names are {', '.join(nearest)}")


def find_activation(name: str) -> tuple[str, dict[str, float]]:
    """Our name for an activation, and the parameters that the given name implies."""
    return _look_up(name, _ACTIVATIONS, "an activation")


def find_gated(name: str) -> str:
    """Our name for a built-in gated unit, or else a name that `get` knows for the gate."""
    known = {spelling: spelling for spelling in _ACTIVATIONS} | _GATED
    if isinstance(name, str) and _plain(name).startswith("gated"):
        known = {f"gated_{spelling}": found for spelling, found in known.items()} | known
    return _look_up(name, known, "a gated unit")
