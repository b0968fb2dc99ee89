"""A gated unit for any activation. One without a kernel is traced."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from math import inf
from typing import Any

from ._functions import DECLARATIONS
from ._functions.gated import GATES
from ._functions.vocabulary import Declaration, Role, Signature
from ._objects import Activation, GatedUnit
from ._tracing.graph import Formula
from ._tracing.symbol import Symbol, Trace
from ._tracing.traced import interpreted


def _declare(activation: Activation) -> Declaration:
    """The signatures of a built-in unit, with the activation's parameters as keywords."""
    parameters = [a for a in activation._form.signature.arguments if a.role is Role.PARAMETER]
    names = [a.name for a in parameters]
    if taken := {"gate", "up"}.intersection(names):
        raise ValueError(
            f"to be gated, {activation.name} cannot have a parameter called {min(taken)!r}; "
            f"rename it"
        )

    def forward(gate: Symbol, up: Symbol, **params: Symbol) -> list[Symbol]:
        return [activation(gate, **params) * up]

    def backward(gate: Symbol, up: Symbol, g: Symbol, **params: Symbol) -> list[Symbol]:
        # Not derived, because the chain rule makes 0 * inf 0, where the kernels give NaN.
        return [activation.grad(gate, **params) * g * up, activation(gate, **params) * g]

    def signature(method: str, data: list[str], body: Callable[..., list[Symbol]]) -> Signature:
        inputs = data + names

        def derive() -> Formula:
            graph = Trace(len(inputs), inf)
            results = body(**{name: Symbol(graph, k) for k, name in enumerate(inputs)})
            return graph.formula([graph.number(each) for each in results])

        model = DECLARATIONS["swiglu"].methods[method]
        before, after = model.arguments[: len(data)], model.arguments[len(data) :]
        return interpreted(model._replace(arguments=(*before, *parameters, *after)), inputs, derive)

    return Declaration(
        f"{activation.name}_gated",
        f"{activation.name}(gate) * up, in one pass.",
        "",
        {
            "__call__": signature("__call__", ["gate", "up"], forward),
            "backward": signature("backward", ["gate", "up", "g"], backward),
        },
    )


class TracedUnit(GatedUnit):
    """It prints, pickles and is copied by way of its activation."""

    def __init__(self, activation: Activation, unbound: TracedUnit | None = None) -> None:
        self._activation = activation
        if unbound:
            self._unbound = unbound
        super().__init__(
            unbound._declaration if unbound else _declare(activation),
            activation._package,
            activation._runner,
            activation._bound,
            unbound._forms if unbound else None,
        )

    def __repr__(self) -> str:
        return f"{self._package}.get_gated({self._activation!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return import_module(self._package).get_gated, (self._activation,)


def unit_of(activation: Activation) -> Any:
    package = import_module(activation._package)
    for unit, gate in GATES.items():
        if activation is getattr(package, gate):
            return getattr(package, unit)
    # The activation keeps its unit, so that programs are planned once and freed along with it.
    kept = vars(activation)
    if "_unit" not in kept:
        unbound: Any = activation._unbound
        made = TracedUnit(activation, None if unbound is activation else unit_of(unbound))
        kept.setdefault("_unit", made)
    return kept["_unit"]
