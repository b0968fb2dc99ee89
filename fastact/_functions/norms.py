"""Normalisation."""

from __future__ import annotations

from .vocabulary import (
    AXES,
    NON_NEGATIVE,
    OUT,
    PRESENT,
    RESULT,
    Argument,
    Declaration,
    Engine,
    G,
    Result,
    Role,
    Signature,
    X,
)

_WEIGHT = Argument(
    "weight", Role.PARAMETER, None, "Multiplies the normalised value.", per_entry=True
)
_BIAS = Argument("bias", Role.PARAMETER, None, "Is added last.", per_entry=True)
_BEFORE = (
    Argument("input_bias", Role.PARAMETER, None, "Is added to x first."),
    Argument("residual", Role.DATA, None, "Is added to x first."),
    Argument(
        "residual_out", Role.OUT, None, "Receives x + input_bias + residual, the x for backward."
    ),
)


def _norm(name: str, formula: str, default_eps: float, *parameters: Argument) -> Declaration:
    eps = Argument(
        "eps", Role.SETTING, default_eps, "Is added under the root.", domain=NON_NEGATIVE
    )
    total = Result("total", "residual_out", when="residual_out", returned=False)
    gradients = [Result(f"d_{p.name}", gradient_of=p.name, when=p.name) for p in parameters]
    backward = Signature(
        f"{name}_backward",
        (G, X, _WEIGHT, AXES, eps, OUT, PRESENT),
        1,
        (RESULT,),
        180,
        "The gradient for x, from the value that was normalised.",
        Engine.ROWS,
        "norm_backward",
    )
    return Declaration(
        name,
        f"{formula}\n\nWhat is normalised is x + input_bias + residual.",
        "x, weight = np.arange(16.0).reshape(2, 8), np.full(8, 0.5)\n"
        f"y = fa.{name}(x, weight)\n"
        f"dx, d_params = fa.{name}.backward_with_params(np.ones(8), x=x, weight=weight)",
        {
            "__call__": Signature(
                name,
                (X, *parameters, AXES, eps, *_BEFORE, OUT, PRESENT),
                1 + len(parameters),
                (RESULT, total),
                90,
                engine=Engine.ROWS,
                file="norm",
            ),
            "backward": backward,
            "backward_with_params": backward._replace(
                arguments=(G, X, *parameters, AXES, eps, OUT, PRESENT),
                results=(RESULT, *gradients),
                summary="`backward`, and a dict of the given parameters' gradients.",
            ),
        },
    )


DECLARATIONS = (
    _norm(
        "layer_norm",
        "(x - mean(x)) / sqrt(variance(x) + eps) * weight + bias.",
        1e-5,
        _WEIGHT,
        _BIAS,
    ),
    _norm("rms_norm", "x / sqrt(mean(x**2) + eps) * weight.", 1e-6, _WEIGHT),
)
