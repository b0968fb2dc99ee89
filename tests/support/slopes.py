"""Derivatives of a plain function by differences, which know nothing of tracing."""

import numpy as np


def differences(function, x, step=1e-4):
    """The first and second derivatives of an elementwise function, to the fourth order."""
    far_below, below, at, above, far_above = (function(x + k * step) for k in range(-2, 3))
    first = (8 * (above - below) - (far_above - far_below)) / (12 * step)
    second = (16 * (above + below) - (far_above + far_below) - 30 * at) / (12 * step**2)
    return first, second


def along(function, inputs, name, direction, step=1e-6):
    """The derivative of each result, as one input moves in a direction."""
    above, below = (
        function(**inputs | {name: inputs[name] + h * direction}) for h in (step, -step)
    )
    pairs = zip(above, below, strict=True) if isinstance(above, tuple) else [(above, below)]
    return [(np.asarray(a) - b) / (2 * step) for a, b in pairs]
