"""The longer of the activations' rules for second derivatives and derivatives by a parameter.

`f` has the words of traced formulas by name. An exponential that a large factor multiplies goes in
as its square root, once first and once last, so that it does not underflow before the product does.
"""

from __future__ import annotations

from collections.abc import Callable
from math import inf, pi, sqrt
from typing import Any

Rule = Callable[..., Any]  # of (f, x, *parameters)

_FAR = 1e4  # Here every tail has vanished, and no polynomial has overflowed.


def flat(f: Any, x: Any, *parameters: Any) -> Any:
    """0, but NaN where x is."""
    return f.step_grad(x)


def below_zero(f: Any, x: Any, *parameters: Any) -> Any:
    return f.where(x > 0, 0, x)


def selu_slope_from_y(f: Any, y: Any) -> Any:
    return f.where(y > 0, 1.0507009873554805, f.maximum(y + 1.7580993408473768, 0))


def _times_exp(f: Any, factor: Any, z: Any) -> Any:
    root = f.exp(z * 0.5)
    return root * factor * root


def _root_of_sigmoid_slope(f: Any, z: Any) -> Any:
    root = f.exp(abs(z) * -0.5)
    return root / (1 + root * root)


def _gate_second(f: Any, z: Any, u: Any, v: Any, scale: Any = 1) -> Any:
    """scale sigmoid'(z) (u - v tanh(z / 2)), for z >= 0.

    That is the second derivative of x sigmoid(z), with u = 2 z' + x z'' and v = x z'^2.
    """
    root = f.exp(z * -0.5)
    e = root * root
    total = 1 + e
    return root * ((u - v) + e * (u + v)) / (total * total * total) * scale * root


def silu_second(f: Any, x: Any, scale: Any = 1) -> Any:
    size = f.minimum(abs(x), _FAR)
    return _gate_second(f, size, 2, size, scale)


def swish_by_beta(f: Any, x: Any, beta: Any) -> Any:
    """x^2 sigmoid'(beta x)"""
    return f.chain(x, _root_of_sigmoid_slope(f, f.linear(x, beta))) ** 2


def gelu_second(f: Any, x: Any) -> Any:
    """(2 - x^2) phi(x)"""
    square = f.minimum(x * x, _FAR)
    return _times_exp(f, (2 - square) / sqrt(2 * pi), square * -0.5)


def gelu_tanh_second(f: Any, x: Any) -> Any:
    linear = sqrt(8 / pi)
    cubic = 0.044715 * linear
    size = f.minimum(abs(x), _FAR)
    square = size * size
    z, rate = size * (linear + cubic * square), linear + 3 * cubic * square
    return _gate_second(f, z, 2 * linear + 12 * cubic * square, size * rate**2)


def mish_second(f: Any, x: Any) -> Any:
    """4 e ((2 - 2x) e^3 + (6 - 3x) e^2 + (8 + 2x) e + 4 + 2x) / ((e + 1)^2 + 1)^3, with e = e^x.

    So that no power overflows, e is p / q, of which the greater is 1. That leaves p q^2 in front.
    """
    x = f.clip(x, -_FAR, _FAR)
    root = f.exp(f.where(x > 0, -x, x * 0.5))  # of p q^2
    p, q = f.where(x > 0, 1, root * root), f.where(x > 0, root, 1)
    high, low = (8 - 8 * x) * p + (2 - x) * 12 * q, (4 + x) * p + (2 + x) * q
    return root * (high * p**2 + low * 8 * q**2) / (p * (p + 2 * q) + 2 * q**2) ** 3 * root


def tanh_second(f: Any, x: Any) -> Any:
    """The word tanh may flush a subnormal x whose double is normal."""
    return f.where(abs(x) < 1e-10, x, f.tanh(x)) * -2 * f.tanh_grad(x)


def softsign_second(f: Any, x: Any) -> Any:
    """It jumps from 2 to -2 at 0, and is 0 there."""
    inverse = 1 / (1 + abs(x))
    return f.sign(x) * -2 * inverse * inverse**2


def elu_second(f: Any, x: Any, alpha: Any) -> Any:
    return f.where(x > 0, 0, _times_exp(f, alpha, x))


def celu_second(f: Any, x: Any, alpha: Any) -> Any:
    return f.where(x > 0, 0, _times_exp(f, 1 / alpha, x * (1 / alpha)))


def celu_by_alpha(f: Any, x: Any, alpha: Any) -> Any:
    """e^t (1 - t) - 1, with t = x / alpha. Near 0 that cancels, but not in terms of tanh(t / 2)."""
    t = f.maximum(x / alpha, -_FAR)
    e, half = f.exp(t), t * 0.5
    near = -(f.tanh_shrink(half) + half * f.tanh(half)) * (1 + e)
    return f.where(x > 0, 0, f.where(abs(t) < 2, near, e * (1 - t) - 1))


def softplus_second(f: Any, x: Any, beta: Any) -> Any:
    root = _root_of_sigmoid_slope(f, beta * x)
    return root * beta * root


def softplus_by_beta(f: Any, x: Any, beta: Any) -> Any:
    """(z sigmoid(z) - softplus(z)) / beta^2 is even in z = beta x, and only cancels above 0."""
    z = -abs(beta * x)
    return (f.silu(z) - f.softplus(z)) / beta / beta


def inverse_softplus_second(f: Any, x: Any, beta: Any) -> Any:
    """-beta e^-z / (1 - e^-z)^2, with z = beta x."""
    root = f.inverse_softplus_grad(x, beta) * f.exp(beta * x * -0.5)
    return root * -beta * root


def inverse_softplus_by_beta(f: Any, x: Any, beta: Any) -> Any:
    """(z / (e^z - 1) - log(1 - e^-z)) / beta^2"""
    z = beta * x
    ratio = f.where(z < 1e-18, 1, f.chain(z, f.log1mexp_grad(z)))
    return (ratio - f.log1mexp(z)) / beta / beta


def _hypotenuse(f: Any, x: Any, leg: Any) -> Any:
    """sqrt(x^2 + leg^2), with no square that overflows or underflows."""
    size = abs(x)
    long, short = f.where(size < leg, leg, size), f.where(size < leg, size, leg)
    return long * f.sqrt(1 + f.chain(short, 1 / long) ** 2)


def squareplus_second(f: Any, x: Any, b: Any) -> Any:
    """b / (2 (x^2 + b)^(3/2)). With b = 0 it is 0 at the corner too."""
    leg = f.sqrt(b)
    hypotenuse = _hypotenuse(f, x, f.where(b == 0, 1, leg))
    sine = leg / hypotenuse
    return sine * 0.5 / hypotenuse * sine


def squareplus_by_b(f: Any, x: Any, b: Any) -> Any:
    return 0.25 / _hypotenuse(f, x, f.sqrt(b))


def hard_sigmoid_by_beta(f: Any, x: Any, alpha: Any, beta: Any) -> Any:
    """1 between the corners, which lie where the slope has them."""
    return f.hard_tanh_grad(f.linear(x, alpha), -beta, 1 - beta)


def hard_sigmoid_by_alpha(f: Any, x: Any, alpha: Any, beta: Any) -> Any:
    return f.chain(x, hard_sigmoid_by_beta(f, x, alpha, beta))


def _srelu_partial(k: int) -> Rule:
    def rule(f: Any, x: Any, t_left: Any, a_left: Any, t_right: Any, a_right: Any) -> Any:
        # A corner at the far end of its own side is no corner.
        left = (x <= t_left) & (t_left > -inf)
        right = (x >= t_right) & (t_right < inf) & ~left
        beyond, corner, slope = (left, t_left, a_left) if k < 2 else (right, t_right, a_right)
        return f.where(beyond, x - corner if k % 2 else 1 - slope, 0)

    return rule


SRELU_PARTIALS = tuple(map(_srelu_partial, range(4)))
