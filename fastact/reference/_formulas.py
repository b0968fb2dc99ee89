"""The value and the derivatives of each elementwise activation, on float64 arrays.

A formula takes x, then the parameters in their declared order. It need not pass on a NaN in x.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import where

from ._math import (
    Array,
    normal_cdf,
    normal_pdf,
    product,
    sigmoid,
    softplus,
    times,
    times_exp,
    times_huge_exp,
    times_sigmoid,
    times_sigmoid_slope,
)


def evaluate(formula: Callable[..., Any], x: Array, *parameters: Array) -> Array:
    """A formula's result in float64 and in the shape of x, with NaN wherever x has one."""
    return where(np.isnan(x), x, formula(x, *parameters))


class Formula(NamedTuple):
    """An activation's formulas, and the kernels that follow from them."""

    value: Callable[..., Any]
    slope: Callable[..., Any]
    slope_from_y: Callable[..., Any] | None = None
    parameter_slopes: Callable[..., tuple[Any, ...]] | None = None
    times_steep_slope: Callable[..., Any] | None = None  # g * slope, where the slope overflows

    def forward(self, x: Array, *parameters: Array) -> Array:
        return evaluate(self.value, x, *parameters)

    def grad(self, x: Array, *parameters: Array) -> Array:
        return evaluate(self.slope, x, *parameters)

    def backward(self, g: Array, x: Array, *parameters: Array) -> Any:
        """g * f'(x), which may be in range where f'(x) is not."""
        slope = self.grad(x, *parameters)
        if self.times_steep_slope is None:
            return g * slope
        overflowed = np.isinf(slope) & np.isfinite(x)
        return where(overflowed, self.times_steep_slope(g, x, *parameters), g * slope)

    def backward_from_y(self, g: Array, y: Array, *parameters: Array) -> Any:
        assert self.slope_from_y
        return g * evaluate(self.slope_from_y, y, *parameters)

    def backward_with_params(self, g: Array, x: Array, *parameters: Array) -> Any:
        assert self.parameter_slopes
        terms = [g * where(np.isnan(x), x, s) for s in self.parameter_slopes(x, *parameters)]
        return self.backward(g, x, *parameters), *terms

    def gated(self, gate: Array, up: Array) -> Any:
        return self.forward(gate) * up

    def gated_backward(self, g: Array, gate: Array, up: Array) -> Any:
        return product(g, up, self.grad(gate)), g * self.forward(gate)


_SELU_SCALE = 1.0507009873554804934
_SELU_SCALE_ALPHA = 1.7580993408473768599
_GELU_SCALE = 2 * math.sqrt(2 / math.pi)
_GELU_CUBIC = 0.044715


def _between(x: Array, low: Any, high: Any) -> Any:
    return (low < x) & (x < high)


def _logit(x: Array) -> Any:
    # Near 1/2 the ratio is near 1, so take log1p of its excess; 2x - 1 is exact there.
    return where(x < 0.25, np.log(x / (1 - x)), np.log1p((2 * x - 1) / (1 - x)))


def _leaky_relu(x: Array, slope: Array) -> Any:
    return where(x > 0, x, times(slope, x))


def _leaky_relu_slope(x: Array, slope: Array) -> Any:
    return where(x > 0, 1, slope)


def _srelu_sides(x: Array, t_left: Array, t_right: Array) -> tuple[Any, Any]:
    """Where x is on each outer piece. A corner at infinity has none."""
    left = (x <= t_left) & (t_left > -np.inf)
    return left, (x >= t_right) & (t_right < np.inf) & ~left


def _srelu(x: Array, t_left: Array, a_left: Array, t_right: Array, a_right: Array) -> Any:
    pieces = [t_left + times(a_left, x - t_left), t_right + times(a_right, x - t_right)]
    return np.select(_srelu_sides(x, t_left, t_right), pieces, x)


def _srelu_slope(x: Array, t_left: Array, a_left: Array, t_right: Array, a_right: Array) -> Any:
    return np.select(_srelu_sides(x, t_left, t_right), [a_left, a_right], 1.0)


def _srelu_parameter_slopes(
    x: Array, t_left: Array, a_left: Array, t_right: Array, a_right: Array
) -> tuple[Any, ...]:
    left, right = _srelu_sides(x, t_left, t_right)
    return (
        where(left, 1 - a_left, 0),
        where(left, x - t_left, 0),
        where(right, 1 - a_right, 0),
        where(right, x - t_right, 0),
    )


def _wave(x: Array, epsilon: Array, shape: Array) -> Any:
    """Only a flat wave has a limit at -inf."""
    return where((epsilon == 0) & np.isinf(x), 0, epsilon * shape)


def _flushed(y: Array) -> Any:
    """0 for a subnormal y, where the subnormal tail that x multiplied had too few digits."""
    return where(np.abs(y) < np.finfo(np.float64).tiny, 0 * y, y)


def _gelu_tanh_argument(x: Array) -> Any:
    return _GELU_SCALE * x * (1 + _GELU_CUBIC * x * x)


def _gelu_tanh_slope(x: Array) -> Any:
    t, dt = _gelu_tanh_argument(x), _GELU_SCALE * (1 + 3 * _GELU_CUBIC * x * x)
    return sigmoid(t) + times_sigmoid_slope(x * dt, t)


def _swish_slope(x: Array, beta: Any = 1.0) -> Any:
    t = times(beta, x)
    return times_sigmoid(1 + times_sigmoid(t, -t), t)


def _mish(x: Array) -> Any:
    # Below -40, tanh(softplus(x)) rounds to exp(x), which underflows before the product does.
    return where(x < -40, times_exp(x, x), x * np.tanh(softplus(x)))


def _mish_slope(x: Array) -> Any:
    s = softplus(x)
    slope = np.tanh(s) + times_sigmoid_slope(4 * x * sigmoid(x), 2 * s)
    return where(x < -40, times_exp(1 + x, x), slope)


def _tanh_shrink(x: Array) -> Any:
    # The difference cancels near 0. Lambert's continued fraction gives it without subtracting:
    # tanh x = x / (1 + r), with r = x**2 / (3 + x**2 / (5 + ...)).
    r = np.zeros_like(x)
    for odd in range(25, 1, -2):
        r = x * x / (odd + r)
    return where(np.abs(x) < 1, x * r / (1 + r), x - np.tanh(x))


def _celu(x: Array, alpha: Array) -> Any:
    t = x / alpha  # large and positive when alpha is negative
    return where(x > 0, x, where(t > 40, times_exp(alpha, t), alpha * np.expm1(t)))


def _inverse_softplus(x: Array, beta: Array) -> Any:
    z = beta * x  # where that underflows, its logarithm is a sum
    tiny = np.log(np.sign(beta) * x) + np.log(np.abs(beta))
    return x + where(np.abs(z) < 1e-300, tiny, np.log(-np.expm1(-z))) / beta


def _squareplus(x: Array, b: Array) -> Any:
    # f(x) * f(-x) = b / 4, which gives the negative side without cancellation.
    upper = np.abs(x) / 2 + np.hypot(x, np.sqrt(b)) / 2
    return where(x < 0, times(b / 4, 1 / upper), where(b == 0, x, upper))


def _squareplus_slope(x: Array, b: Array) -> Any:
    # f' = f / sqrt(x**2 + b), and f'(x) + f'(-x) = 1.
    lower = where(x == 0, 0.5, _squareplus(-np.abs(x), b) / np.hypot(x, np.sqrt(b)))
    return where(x > 0, 1 - lower, lower)


FORMULAS: dict[str, Formula] = {
    "identity": Formula(
        value=lambda x: x,
        slope=lambda x: 1.0,
        slope_from_y=lambda y: 1.0,
    ),
    "linear": Formula(
        value=lambda x, slope: times(slope, x),
        slope=lambda x, slope: slope,
        slope_from_y=lambda y, slope: slope,
    ),
    "step": Formula(
        value=lambda x, threshold: x >= threshold,
        slope=lambda x, threshold: 0.0,
        slope_from_y=lambda y, threshold: 0.0,
    ),
    "sigmoid": Formula(
        value=sigmoid,
        slope=lambda x: times_sigmoid_slope(1.0, x),
        slope_from_y=lambda y: y * (1 - y),
    ),
    "hard_sigmoid": Formula(
        value=lambda x, alpha, beta: np.clip(times(alpha, x) + beta, 0, 1),
        slope=lambda x, alpha, beta: where(_between(times(alpha, x) + beta, 0, 1), alpha, 0),
    ),
    "logit": Formula(
        value=_logit,
        slope=lambda x: where((x < 0) | (x > 1), np.nan, 1 / np.abs(x * (1 - x))),
        times_steep_slope=lambda g, x: g / np.abs(x * (1 - x)),
    ),
    "tanh": Formula(
        value=np.tanh,
        slope=lambda x: times_sigmoid_slope(4.0, 2 * x),
        slope_from_y=lambda y: (1 - y) * (1 + y),
    ),
    "relu": Formula(
        value=lambda x: np.maximum(x, 0),
        slope=lambda x: x > 0,
        slope_from_y=lambda y: y > 0,
    ),
    "leaky_relu": Formula(
        value=_leaky_relu,
        slope=_leaky_relu_slope,
        slope_from_y=_leaky_relu_slope,
    ),
    "prelu": Formula(
        value=_leaky_relu,
        slope=_leaky_relu_slope,
        parameter_slopes=lambda x, alpha: (np.minimum(x, 0),),
    ),
    "srelu": Formula(
        value=_srelu,
        slope=_srelu_slope,
        parameter_slopes=_srelu_parameter_slopes,
    ),
    "sine_relu": Formula(
        value=lambda x, epsilon: where(x > 0, x, _wave(x, epsilon, np.sin(x) - np.cos(x))),
        slope=lambda x, epsilon: where(x > 0, 1, _wave(x, epsilon, np.cos(x) + np.sin(x))),
        times_steep_slope=lambda g, x, epsilon: g * epsilon * (np.cos(x) + np.sin(x)),
    ),
    "elu": Formula(
        value=lambda x, alpha: where(x > 0, x, alpha * np.expm1(x)),
        slope=lambda x, alpha: where(x > 0, 1, times_exp(alpha, x)),
        slope_from_y=lambda y, alpha: where(y > 0, 1, np.maximum(y + alpha, 0)),
    ),
    "selu": Formula(
        value=lambda x: where(x > 0, _SELU_SCALE * x, _SELU_SCALE_ALPHA * np.expm1(x)),
        slope=lambda x: where(x > 0, _SELU_SCALE, times_exp(_SELU_SCALE_ALPHA, x)),
        slope_from_y=lambda y: where(y > 0, _SELU_SCALE, np.maximum(y + _SELU_SCALE_ALPHA, 0)),
    ),
    "softplus": Formula(
        value=softplus,
        slope=lambda x, beta: sigmoid(beta * x),
        slope_from_y=lambda y, beta: -np.expm1(-beta * y),
    ),
    "gelu": Formula(
        value=lambda x: _flushed(times(x, normal_cdf(x))),
        slope=lambda x: _flushed(normal_cdf(x) + times(x, normal_pdf(x))),
    ),
    "gelu_tanh": Formula(
        value=lambda x: times_sigmoid(x, _gelu_tanh_argument(x)),
        slope=_gelu_tanh_slope,
    ),
    "silu": Formula(
        value=lambda x: times_sigmoid(x, x),
        slope=_swish_slope,
    ),
    "mish": Formula(
        value=_mish,
        slope=_mish_slope,
    ),
    "relu6": Formula(
        value=lambda x: np.clip(x, 0, 6),
        slope=lambda x: _between(x, 0, 6),
        slope_from_y=lambda y: _between(y, 0, 6),
    ),
    "relu2": Formula(
        value=lambda x: np.maximum(x, 0) ** 2,
        slope=lambda x: 2 * np.maximum(x, 0),
        times_steep_slope=lambda g, x: g * x * 2,
    ),
    "hard_tanh": Formula(
        value=np.clip,
        slope=_between,
        slope_from_y=_between,
    ),
    "hard_swish": Formula(
        value=lambda x: times(x, np.clip(x + 3, 0, 6) / 6),
        slope=lambda x: where(_between(x, -3, 3), (2 * x + 3) / 6, x > 0),
    ),
    "threshold": Formula(
        value=lambda x, threshold, value: where(x > threshold, x, value),
        slope=lambda x, threshold, value: x > threshold,
    ),
    "hard_shrink": Formula(
        value=lambda x, lambd: where(np.abs(x) > lambd, x, 0),
        slope=lambda x, lambd: np.abs(x) > lambd,
    ),
    "soft_shrink": Formula(
        value=lambda x, lambd: x - np.clip(x, -lambd, lambd),
        slope=lambda x, lambd: np.abs(x) > lambd,
    ),
    "tanh_shrink": Formula(
        value=_tanh_shrink,
        slope=lambda x: np.tanh(x) ** 2,
    ),
    "celu": Formula(
        value=_celu,
        slope=lambda x, alpha: where(x > 0, 1, np.exp(x / alpha)),
        times_steep_slope=lambda g, x, alpha: times_huge_exp(g, x / alpha),
    ),
    "swish": Formula(
        value=lambda x, beta: times_sigmoid(x, times(beta, x)),
        slope=_swish_slope,
        parameter_slopes=lambda x, beta: (times_sigmoid_slope(x * x, times(beta, x)),),
    ),
    "log_sigmoid": Formula(
        value=lambda x: -softplus(-x),
        slope=lambda x: sigmoid(-x),
    ),
    "softsign": Formula(
        value=lambda x: where(np.isinf(x), np.sign(x), x / (1 + np.abs(x))),
        slope=lambda x: 1 / (1 + np.abs(x)) ** 2,
    ),
    "squareplus": Formula(
        value=_squareplus,
        slope=_squareplus_slope,
    ),
    "sparse_plus": Formula(
        value=lambda x: where(x >= 1, x, np.maximum(x + 1, 0) ** 2 / 4),
        slope=lambda x: np.clip((x + 1) / 2, 0, 1),
    ),
    "sparse_sigmoid": Formula(
        value=lambda x: np.clip((x + 1) / 2, 0, 1),
        slope=lambda x: where(_between(x, -1, 1), 0.5, 0),
    ),
    "exponential": Formula(
        value=np.exp,
        slope=np.exp,
        slope_from_y=lambda y: y,
        times_steep_slope=times_huge_exp,
    ),
    "log1mexp": Formula(
        value=lambda x: where(x < math.log(2), np.log(-np.expm1(-x)), np.log1p(-np.exp(-x))),
        slope=lambda x: where(x < 0, np.nan, np.exp(-x) / np.abs(np.expm1(-x))),
        times_steep_slope=lambda g, x: g / np.abs(x),
    ),
    "inverse_softplus": Formula(
        value=_inverse_softplus,
        slope=lambda x, beta: where(np.sign(beta) * x < 0, np.nan, 1 / np.abs(np.expm1(-beta * x))),
        times_steep_slope=lambda g, x, beta: (
            g / np.maximum(abs(x), abs(beta)) / np.minimum(abs(x), abs(beta))
        ),
    ),
}

_KINDS = ("grad", "backward", "backward_from_y", "backward_with_params", "gated", "gated_backward")

KERNELS: dict[str, Callable[..., Any]] = {
    **{f"{name}_value": formula.forward for name, formula in FORMULAS.items()},
    **{f"{name}_{kind}": getattr(FORMULAS[name], kind) for name in FORMULAS for kind in _KINDS},
}
