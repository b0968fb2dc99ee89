"""Gated units: an activation of one array, times another array."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._catalog import GATES
from .._names import find_gated
from ._arrays import Array, DType, check_out, deliver, floating, promoted, quiet, upstream, wide
from ._formulas import FORMULAS, Formula, evaluate
from ._math import product


def _forward(formula: Formula, gate: Array, up: Array) -> Array:
    return np.asarray(evaluate(formula.value, wide(gate)) * wide(up))


def _backward(formula: Formula, g: Array, gate: Array, up: Array) -> tuple[Array, Array]:
    d_gate = product(g, wide(up), evaluate(formula.slope, wide(gate)))
    return d_gate, g * evaluate(formula.value, wide(gate))


def _operands(gate: ArrayLike, up: ArrayLike) -> tuple[Array, Array, DType]:
    gate, up = floating(gate, "gate"), floating(up, "up")
    if gate.shape != up.shape:
        raise ValueError(f"gate has shape {gate.shape}, but up has shape {up.shape}")
    return gate, up, promoted(gate.dtype, up.dtype)


class GatedUnit:
    """activation(gate) * up."""

    def __init__(self, name: str) -> None:
        self._formula = FORMULAS[GATES[name]]
        self.name = self.__name__ = name
        self.__doc__ = f"{GATES[name]}(gate) * up"

    def __repr__(self) -> str:
        return f"fastact.reference.{self.name}"

    def __reduce__(self) -> tuple[Any, ...]:
        return get_gated, (self.name,)

    @quiet
    def __call__(self, gate: ArrayLike, up: ArrayLike, *, out: Array | None = None) -> Any:
        gate, up, dtype = _operands(gate, up)
        return deliver(_forward(self._formula, gate, up), dtype, out, like=gate)

    @quiet
    def backward(
        self,
        g: ArrayLike,
        *,
        gate: ArrayLike,
        up: ArrayLike,
        out: tuple[Array, Array] | None = None,
    ) -> tuple[Any, Any]:
        """The gradients of `gate` and of `up`."""
        gate, up, dtype = _operands(gate, up)
        g, dtype = upstream(g, gate.shape, dtype)
        if out is not None and not (isinstance(out, tuple | list) and len(out) == 2):
            raise TypeError("out must be a pair of arrays")
        gate_out, up_out = out or (None, None)
        check_out(up_out, up.shape)  # before the first of the pair is written
        if gate_out is not None and up_out is not None and np.shares_memory(gate_out, up_out):
            raise ValueError("the two arrays of out overlap")
        d_gate, d_up = _backward(self._formula, g, gate, up)
        return deliver(d_gate, dtype, gate_out, like=gate), deliver(d_up, dtype, up_out, like=up)


def _halves(x: Array, axis: int) -> list[Array]:
    if np.moveaxis(x, axis, 0).shape[0] % 2:
        raise ValueError(f"glu needs an even length along axis {axis}, not {x.shape[axis]}")
    return np.split(x, 2, axis)


class Glu:
    """The first half of an axis, times the sigmoid of the second half."""

    def __repr__(self) -> str:
        return "fastact.reference.glu"

    def __reduce__(self) -> tuple[Any, ...]:
        return resolve_name, (repr(self),)

    @quiet
    def __call__(self, x: ArrayLike, axis: int = -1, *, out: Array | None = None) -> Any:
        x = floating(x, "x")
        up, gate = _halves(x, axis)
        return deliver(_forward(FORMULAS["sigmoid"], gate, up), x.dtype, out, like=up)

    @quiet
    def backward(
        self, g: ArrayLike, *, x: ArrayLike, axis: int = -1, out: Array | None = None
    ) -> Any:
        """The gradient of both halves, in the shape of x."""
        x = floating(x, "x")
        up, gate = _halves(x, axis)
        g, dtype = upstream(g, up.shape, x.dtype)
        d_gate, d_up = _backward(FORMULAS["sigmoid"], g, gate, up)
        return deliver(np.concatenate([d_up, d_gate], axis), dtype, out, like=x)


glu = Glu()
_UNITS = {name: GatedUnit(name) for name in GATES}


def get_gated(name: str) -> GatedUnit:
    """The gated unit of that name, or the one whose gate has that name."""
    return _UNITS[find_gated(name)]
