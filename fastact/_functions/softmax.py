"""Softmax and its family."""

from __future__ import annotations

from math import inf

from .vocabulary import (
    AXES,
    AXIS,
    FINITE,
    OUT,
    RESULT,
    WHERE,
    Argument,
    Declaration,
    Engine,
    G,
    Role,
    Signature,
    X,
)

_LOGITS = X._replace(absent=-inf)
_SCALE = Argument("scale", Role.SETTING, 1.0, "1 / temperature; -1 gives softmin.", domain=FINITE)
_BIAS = Argument(
    "bias", Role.PARAMETER, None, "Is added to scale * x. -inf masks its entry.", kernel_widens=True
)
_CAUSAL = Argument(
    "causal", Role.CAUSAL, False, "Row i of the last two axes, Q by K, sees columns 0 to i + K - Q."
)


def _backward(name: str, hidden: float, cost: int, summary: str, *more: Argument) -> Signature:
    y = Argument("y", Role.DATA, text="The forward pass's output.", absent=hidden)
    arguments = (G, y, *more, OUT)
    return Signature(
        f"{name}_backward", arguments, 1, (RESULT,), cost, summary, Engine.ROWS, "softmax_backward"
    )


def _softmax(name: str, formula: str, hidden: float, backward_cost: int) -> Declaration:
    arguments = (X, AXES, _SCALE, _BIAS, WHERE, _CAUSAL, OUT)
    summary = "The gradient for x, from the output y. Masked entries neither get nor give one."
    return Declaration(
        name,
        f"{formula}, with z = scale * x + bias.\n\n"
        f"Masked entries give {hidden:g}. So does a row with none left.",
        f"y = fa.{name}(np.ones((4, 4)), scale=0.125, causal=True)\n"
        f"dx = fa.{name}.backward(np.eye(4), y=y, scale=0.125)",
        {
            "__call__": Signature(
                name,
                arguments,
                2,
                (RESULT,),
                120,
                engine=Engine.ROWS,
                file="softmax",
                has_shortcut=True,
                hidden=hidden,
            ),
            "backward": _backward(name, hidden, backward_cost, summary, AXES, _SCALE),
        },
    )


_SPARSEMAX = Declaration(
    "sparsemax",
    "The probabilities nearest to x: max(x - t, 0), with the t that makes each row add up to 1.\n"
    "Unlike softmax, it gives exact zeros.",
    "y = fa.sparsemax([1.0, 1.5, -2.0])\ndx = fa.sparsemax.backward([1.0, 0.0, 0.0], y=y)",
    {
        "__call__": Signature(
            "sparsemax",
            (_LOGITS, AXIS, OUT),
            2,
            (RESULT,),
            440,
            engine=Engine.ROWS,
            file="sparsemax",
        ),
        "backward": _backward(
            "sparsemax",
            0.0,
            120,
            "The gradient for x: g less its mean, both where y is not 0.",
            AXIS,
        ),
    },
)

_HARDMAX = Declaration(
    "hardmax",
    "1 at the first maximum along the axis, and 0 elsewhere.",
    "one_hot = fa.hardmax([1.0, 3.0, 2.0])",
    {
        "__call__": Signature(
            "hardmax", (_LOGITS, AXIS, OUT), 2, (RESULT,), 100, engine=Engine.ROWS, file="hardmax"
        )
    },
)

DECLARATIONS = (
    _softmax("softmax", "exp(z) / sum(exp(z))", 0.0, 110),
    _softmax("log_softmax", "z - log(sum(exp(z)))", -inf, 190),
    _SPARSEMAX,
    _HARDMAX,
)
