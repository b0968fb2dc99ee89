"""Gated units: an activation of one array, times another, in one pass."""

from __future__ import annotations

from .activations import DESCRIPTIONS
from .vocabulary import (
    AXIS,
    OUT,
    RESULT,
    WHERE_TO_WRITE,
    Argument,
    Declaration,
    Extent,
    G,
    Result,
    Role,
    Signature,
    X,
)

# Each gated unit, and the activation that its gate goes through.
GATES: dict[str, str] = {
    "swiglu": "silu",
    "geglu": "gelu",
    "geglu_tanh": "gelu_tanh",
    "reglu": "relu",
}
GATE_OF_GLU = "sigmoid"

_GATE = X._replace(name="gate")
_UP = Argument(
    "up", Role.DATA, text="Of gate's shape. The two may be the halves of one array.", exact=True
)
_PAIR = OUT._replace(text="A pair, for d_gate and d_up. It may be (gate, up).")


def _unit(name: str, gate: str) -> Declaration:
    cost = DESCRIPTIONS[gate].cost
    return Declaration(
        name,
        f"{gate}(gate) * up, in one pass.",
        "gate, up = np.split(np.ones((2, 8)), 2, axis=-1)\n"
        f"y = fa.{name}(gate, up)\n"
        f"d_gate, d_up = fa.{name}.backward(np.ones((2, 4)), gate=gate, up=up)",
        {
            "__call__": Signature(
                f"{gate}_gated",
                (_GATE, _UP, OUT, WHERE_TO_WRITE),
                2,
                (RESULT,),
                cost + 30,
                as_step=(gate, "gated"),
            ),
            "backward": Signature(
                f"{gate}_gated_backward",
                (G, _GATE, _UP, _PAIR, WHERE_TO_WRITE),
                1,
                (Result("d_gate", "out"), Result("d_up", "out")),
                cost * 2 + 30,
                "The gradients for gate and for up.",
                as_step=(gate, "gated.backward"),
            ),
        },
    )


_GLU = Declaration(
    "glu",
    "The first half of x along the axis, times the sigmoid of the second half.",
    "x = np.ones((2, 8))\ny = fa.glu(x)\ndx = fa.glu.backward(np.ones((2, 4)), x=x)",
    {
        "__call__": Signature(
            f"{GATE_OF_GLU}_gated",
            (X, AXIS, OUT),
            2,
            (Result("out", "out", Extent.HALF),),
            110,
            halves=True,
        ),
        "backward": Signature(
            f"{GATE_OF_GLU}_gated_backward",
            (G._replace(extent=Extent.HALF), X, AXIS, OUT),
            1,
            (RESULT,),
            200,
            "The gradient for the whole of x.",
            halves=True,
        ),
    },
)

DECLARATIONS = (*(_unit(name, gate) for name, gate in GATES.items()), _GLU)
