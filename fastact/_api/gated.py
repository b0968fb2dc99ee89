"""A gated unit for any activation. One without a kernel runs as a program."""

from __future__ import annotations

from typing import Any

from .._formula.traced import activation_methods, built_in
from .._functions.gated import GATES
from .._functions.vocabulary import Declaration
from .objects import Activation, GatedUnit

_METHODS = {"__call__": "gated", "backward": "gated.backward"}


def _declare(activation: Activation) -> Declaration:
    """The signatures of a built-in unit, with the activation's parameters as keywords."""
    name, entrance = activation.name, activation._form.signature.entrance
    if entrance is None:
        methods = {ours: built_in(name, method) for ours, method in _METHODS.items()}
    elif taken := {"gate", "up"}.intersection(entrance.definition.names[1:]):
        raise ValueError(
            f"to be gated, {name} cannot have a parameter called {min(taken)!r}; rename it"
        )
    else:
        model = activation_methods(name, entrance.definition.parameters())
        methods = {
            ours: entrance.definition.entered(model[method], method, "gate")
            for ours, method in _METHODS.items()
        }
    return Declaration(f"{name}_gated", f"{name}(gate) * up, in one pass.", "", methods)


class TracedUnit(GatedUnit):
    """It prints, pickles and is copied by way of its activation."""

    def __init__(self, activation: Activation, unbound: TracedUnit | None = None) -> None:
        self._activation, self._instance = activation, activation._instance
        if unbound:
            self._unbound = unbound
        super().__init__(
            unbound._declaration if unbound else _declare(activation),
            activation._package,
            activation._bound,
            unbound._forms if unbound else None,
        )

    def __repr__(self) -> str:
        return f"{self._package.name}.get_gated({self._activation!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._package.public["get_gated"], (self._activation,)


def unit_of(activation: Activation) -> Any:
    public = activation._package.public
    for unit, gate in GATES.items():
        if activation is public[gate]:
            return public[unit]
    unbound: Any = getattr(activation, "_template", activation)._unbound
    if activation._instance is not None:
        return TracedUnit(activation, unit_of(unbound))
    # The activation keeps its unit, so that programs are planned once and freed along with it.
    kept = vars(activation)
    if "_unit" not in kept:
        made = TracedUnit(activation, None if unbound is activation else unit_of(unbound))
        kept.setdefault("_unit", made)
    return kept["_unit"]
