"""Gated units: an activation of one array, times another, in one pass."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from numpy import ndarray

from . import _core
from ._catalog import GATES
from ._names import find_gated
from ._public import Axis, PublicObject

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

_DOC = """{name}(gate, up, *, out=None)

{activation}(gate) * up, in one pass.

`gate` and `up` have one shape. They may be the column halves of one array, and `out` may be either.

Examples
--------
>>> import numpy as np, fastact as fa
>>> gate, up = np.split(np.ones((2, 8)), 2, axis=-1)
>>> y = fa.{name}(gate, up)
>>> d_gate, d_up = fa.{name}.backward(np.ones((2, 4)), gate=gate, up=up)
"""


class GatedUnit(PublicObject):
    """activation(gate) * up, and its gradients."""

    def __init__(self, name: str) -> None:
        self._activation = GATES[name]
        super().__init__(name, _DOC.format(name=name, activation=self._activation))

    def __call__(self, gate: ArrayLike, up: ArrayLike, *, out: NDArray[Any] | None = None) -> Any:
        if _core.any_container(gate, up, out):
            from ._containers import gated

            return gated(self, gate, up, out)
        gate, up = _core.gate_and_up(gate, up)
        result = _core.destination(out, gate, "out")
        _core.run_gated(self._activation, (result,), (gate, up), result is not out)
        return _core.deliver(out, result)

    def backward(
        self,
        g: ArrayLike,
        *,
        gate: ArrayLike,
        up: ArrayLike,
        out: tuple[NDArray[Any] | None, NDArray[Any] | None] | None = None,
    ) -> tuple[Any, Any]:
        """The gradients for gate and for up. `out` is a pair, and may be (gate, up)."""
        if out is not None and not (isinstance(out, tuple | list) and len(out) == 2):
            raise TypeError("out must be a pair of arrays, for d_gate and d_up")
        gate_out, up_out = out or (None, None)
        if (
            isinstance(gate_out, ndarray)
            and isinstance(up_out, ndarray)
            and _core.share_memory(gate_out, up_out)
        ):
            raise ValueError("the two arrays of out overlap")
        if _core.any_container(gate, up, g, gate_out, up_out):
            from ._containers import gated_backward

            return gated_backward(self.backward, g, gate, up, (gate_out, up_out))
        gate, up = _core.gate_and_up(gate, up)
        gate, g = _core.promoted(gate, g, "g")
        gate, up = _core.promoted(gate, up, "up")
        _core.check_broadcasts(g, gate, "g")
        d_gate = _core.destination(gate_out, gate, "out[0]")
        d_up = _core.destination(up_out, up, "out[1]")
        _core.run_gated(self._activation, (d_gate, d_up), (gate, up, g), out is None)
        return _core.deliver(gate_out, d_gate), _core.deliver(up_out, d_up)


swiglu = GatedUnit("swiglu")
geglu = GatedUnit("geglu")
geglu_tanh = GatedUnit("geglu_tanh")
reglu = GatedUnit("reglu")


def get_gated(name: str, /) -> GatedUnit:
    """The gated unit of this name, or the one whose gate has it: "silu" gives `swiglu`."""
    unit: GatedUnit = globals()[find_gated(name)]
    return unit


def _second_and_first_half(x: NDArray[Any], axis: Axis) -> tuple[NDArray[Any], ...]:
    axis = _core.halved_axis(axis, x.shape)
    half = x.shape[axis] // 2
    before = (slice(None),) * axis
    return x[(*before, slice(half, None))], x[(*before, slice(half))]


class Glu(PublicObject):
    """The gated linear unit, and its gradient."""

    def __call__(self, x: ArrayLike, axis: Axis = -1, *, out: NDArray[Any] | None = None) -> Any:
        if _core.any_container(x, out):
            from ._containers import halving

            return halving(self, {"x": x}, axis, out)
        gate, up = _second_and_first_half(_core.as_floating(x, "x"), axis)
        result = _core.destination(out, up, "out")
        _core.run_gated("sigmoid", (result,), (gate, up), result is not out)
        return _core.deliver(out, result)

    def backward(
        self,
        g: ArrayLike,
        *,
        x: ArrayLike,
        axis: Axis = -1,
        out: NDArray[Any] | None = None,
    ) -> Any:
        """The gradient for the whole of x. `out` may be x."""
        if _core.any_container(x, g, out):
            from ._containers import halving

            return halving(self.backward, {"x": x, "g": g}, axis, out)
        x, g = _core.promoted(_core.as_floating(x, "x"), g, "g")
        gate, up = _second_and_first_half(x, axis)
        _core.check_broadcasts(g, up, "g")
        result = _core.destination(out, x, "out")
        halves = _second_and_first_half(result, axis)
        _core.run_gated("sigmoid", halves, (gate, up, g), result is not out)
        return _core.deliver(out, result)


glu = Glu(
    "glu",
    """glu(x, axis=-1, *, out=None)

    The first half of x along the axis, times the sigmoid of the second half.

    Examples
    --------
    >>> import numpy as np, fastact as fa
    >>> x = np.ones((2, 8))
    >>> y = fa.glu(x)
    >>> dx = fa.glu.backward(np.ones((2, 4)), x=x)
    """,
)
