"""Every activation in mpmath, straight from its definition.

No derivative of an activation is written down: each comes from the chain rule, applied to the
value's formula by dual numbers. So none can share a slip of algebra with the code under test.
Second derivatives come from dual numbers whose parts are dual numbers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import total_ordering

import numpy as np
from mpmath import mp, mpf

from validation.samples import Array, Params


@total_ordering
class Dual:
    """A value and its derivative."""

    __slots__ = ("d", "v")

    def __init__(self, v: Dual | mpf, d: Dual | mpf = 0) -> None:
        self.v, self.d = v, d

    def __add__(self, other: Dual | mpf) -> Dual:
        other = lift(other)
        return Dual(self.v + other.v, self.d + other.d)

    def __mul__(self, other: Dual | mpf) -> Dual:
        other = lift(other)
        return Dual(self.v * other.v, self.d * other.v + self.v * other.d)

    def __truediv__(self, other: Dual | mpf) -> Dual:
        other = lift(other)
        ratio = self.v / other.v
        return Dual(ratio, (self.d - ratio * other.d) / other.v)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Dual:
        return Dual(-self.v, -self.d)

    def __sub__(self, other: Dual | mpf) -> Dual:
        return self + -other

    def __rsub__(self, other: Dual | mpf) -> Dual:
        return -self + other

    def __rtruediv__(self, other: Dual | mpf) -> Dual:
        return lift(other) / self

    def __abs__(self) -> Dual:
        return self * mp.sign(plain(self))

    def __eq__(self, other: Dual | mpf) -> bool:
        return plain(self) == plain(other)

    def __lt__(self, other: Dual | mpf) -> bool:
        return plain(self) < plain(other)


def lift(number: Dual | mpf) -> Dual:
    return number if isinstance(number, Dual) else Dual(mpf(number))


def plain(number: Dual | mpf) -> mpf:
    return plain(number.v) if isinstance(number, Dual) else number


def primitive(
    function: Callable[..., mpf], derivative: Callable[..., Dual | mpf]
) -> Callable[[Dual | mpf], Dual | mpf]:
    def apply(a: Dual | mpf) -> Dual | mpf:
        if not isinstance(a, Dual):
            return function(a)
        value = apply(a.v)
        return Dual(value, a.d * derivative(a.v, value))

    return apply


def _exp(x: mpf) -> mpf:
    """At a high precision mpmath raises e to a whole x by squaring, which is slow if x is huge."""
    return mp.exp(x) if abs(x) < 1e6 else mp.exp(mp.fadd(x, 0.5, exact=True)) / mp.exp(0.5)


exp = primitive(_exp, lambda x, y: y)
expm1 = primitive(lambda x: mp.expm1(x) if abs(x) < 1e6 else _exp(x) - 1, lambda x, y: exp(x))
log = primitive(mp.log, lambda x, y: 1 / x)
log1p = primitive(mp.log1p, lambda x, y: 1 / (1 + x))
tanh = primitive(mp.tanh, lambda x, y: 2 / (1 + cosh(2 * x)))
cosh = primitive(mp.cosh, lambda x, y: y * tanh(x))
sin = primitive(mp.sin, lambda x, y: cos(x))
cos = primitive(mp.cos, lambda x, y: -sin(x))
# Beyond 100 the tail is under 1e-2000, and mpmath's erfc fails on the largest floats.
normal_cdf = primitive(
    lambda x: mp.ncdf(x) if abs(x) < 100 else mpf(x > 0),
    lambda x, y: exp(x * x / -2) / mp.sqrt(2 * mp.pi),
)

NAN = Dual(mp.nan, Dual(mp.nan, mp.nan))


def sqrt(a: Dual) -> Dual:
    # Dividing last makes sqrt(x * x) have a slope of exactly 1 or -1.
    root = sqrt(a.v) if isinstance(a.v, Dual) else mp.sqrt(a.v)
    return Dual(root, a.d / (2 * root) if plain(root) else 0)


def pole(sign: int) -> Dual:
    """A logarithm's, on a rising curve."""
    return Dual(sign * mp.inf, Dual(mp.inf, sign * mp.inf))


def clip(x: Dual, low: Dual | mpf, high: Dual | mpf) -> Dual:
    return low if x <= low else high if x >= high else x


def sigmoid(x: Dual) -> Dual:
    return 1 / (1 + exp(-x))


def logit(x: Dual) -> Dual:
    if 0 < x < 1:
        return log(x / (1 - x))
    return pole(-1) if x == 0 else pole(1) if x == 1 else NAN


def srelu(x: Dual, t_left: Dual, a_left: Dual, t_right: Dual, a_right: Dual) -> Dual:
    if x <= t_left:
        return t_left + a_left * (x - t_left)
    return t_right + a_right * (x - t_right) if x >= t_right else x


def elu(x: Dual, alpha: Dual) -> Dual:
    return x if x > 0 else alpha * expm1(x)


def inverse_softplus(x: Dual, beta: Dual) -> Dual:
    if x == 0:
        return pole(-mp.sign(plain(beta)))
    return x + log(-expm1(-beta * x)) / beta if beta * x > 0 else NAN


DEFINITIONS = {
    "identity": lambda x: x,
    "linear": lambda x, slope: slope * x,
    "step": lambda x, threshold: 1 if x >= threshold else 0,
    "sigmoid": sigmoid,
    "hard_sigmoid": lambda x, alpha, beta: clip(alpha * x + beta, 0, 1),
    "logit": logit,
    "tanh": tanh,
    "relu": lambda x: x if x > 0 else 0,
    "leaky_relu": lambda x, negative_slope: x if x > 0 else negative_slope * x,
    "prelu": lambda x, alpha: x if x > 0 else alpha * x,
    "srelu": srelu,
    "sine_relu": lambda x, epsilon: x if x > 0 else epsilon * (sin(x) - cos(x)),
    "elu": elu,
    "selu": lambda x: lift("1.0507009873554804934193") * elu(x, lift("1.6732632423543772848170")),
    "softplus": lambda x, beta: log1p(exp(beta * x)) / beta,
    "gelu": lambda x: x * normal_cdf(x),
    "gelu_tanh": lambda x: x * sigmoid((x + x * x * x * "0.044715") * mp.sqrt(8 / mp.pi)),
    "silu": lambda x: x * sigmoid(x),
    "mish": lambda x: x * tanh(log1p(exp(x))),
    "relu6": lambda x: clip(x, 0, 6),
    "relu2": lambda x: x * x if x > 0 else 0,
    "hard_tanh": lambda x, min_val, max_val: clip(x, min_val, max_val),
    "hard_swish": lambda x: x * clip(x + 3, 0, 6) / 6,
    "threshold": lambda x, threshold, value: x if x > threshold else value,
    "hard_shrink": lambda x, lambd: x if abs(x) > lambd else 0,
    "soft_shrink": lambda x, lambd: x - lambd if x > lambd else x + lambd if x < -lambd else 0,
    "tanh_shrink": lambda x: x - tanh(x),
    "celu": lambda x, alpha: x if x > 0 else alpha * expm1(x / alpha),
    "swish": lambda x, beta: x * sigmoid(beta * x),
    "log_sigmoid": lambda x: -log1p(exp(-x)),
    "softsign": lambda x: x / (1 + abs(x)),
    "squareplus": lambda x, b: (x + sqrt(x * x + b)) / 2,
    "sparse_plus": lambda x: 0 if x <= -1 else x if x >= 1 else (x + 1) * (x + 1) / 4,
    "sparse_sigmoid": lambda x: clip((x + 1) / 2, 0, 1),
    "exponential": exp,
    "log1mexp": lambda x: log1p(-exp(-x)) if x > 0 else pole(-1) if x == 0 else NAN,
    "inverse_softplus": inverse_softplus,
}

# These formulas cancel up to two bits for each power of 2 by which x is above (+1) or below (-1) 1.
CANCELLING = {"tanh_shrink": -1, "log1mexp": -1, "softsign": 1, "squareplus": 1}

# An infinite x stands for a limit, and this far out every limit is reached to the last bit.
FAR = mpf(2) ** 1200


def to_long_double(number: mpf) -> float | np.longdouble:
    if not number or not mp.isfinite(number):
        return float(number)
    fraction, exponent = mp.frexp(number)
    head = float(fraction)
    return np.ldexp(np.longdouble(head) + float(fraction - head), max(-9999, min(exponent, 9999)))


def _results(
    name: str, x: Array, params: Params, seed: Callable[[str, mpf], Dual], bits: int
) -> Iterator[Dual]:
    """The definition at each x. `seed` makes a dual number of each argument, given its name."""
    duals = {key: seed(key, mpf(value)) for key, value in params.items()}
    for point in x.tolist():
        point = max(-FAR, min(mpf(point), FAR))
        lost = 2 * max(0, CANCELLING.get(name, 0) * mp.frexp(point)[1])
        if name == "squareplus":  # it cancels as x**2 / b, so a small b costs bits too
            lost += max(0, -mp.frexp(params["b"])[1])
        with mp.workprec(bits + lost):
            result = lift(DEFINITIONS[name](seed("x", point), **duals))
        yield result


@np.errstate(all="ignore")
def _long_doubles(numbers: Iterable[Dual | mpf]) -> Array:
    with mp.workprec(140):
        return np.array([to_long_double(plain(number)) for number in numbers], np.longdouble)


def _first_order(name: str, x: Array, params: Params, by: str = "x") -> list[Dual]:
    return list(_results(name, x, params, lambda key, v: Dual(v, int(key == by)), 140))


def evaluate(name: str, x: Array, params: Params, by: str = "x") -> tuple[Array, Array]:
    """The values at each x, and the derivatives by x or by a parameter, as long doubles."""
    results = _first_order(name, x, params, by)
    return _long_doubles(results), _long_doubles(result.d for result in results)


def split(name: str, form: str, x: Array, params: Params) -> tuple[Array, Array]:
    """Each "value" or "grad" as `np.frexp` would split it, even if no type has the range."""
    numbers = (plain(y.d if form == "grad" else y) for y in _first_order(name, x, params))
    fractions, exponents = zip(
        *(mp.frexp(number) if mp.isfinite(number) else (number, 0) for number in numbers),
        strict=True,
    )
    return _long_doubles(fractions), np.array([max(-9999, min(e, 9999)) for e in exponents])


def second(name: str, x: Array, params: Params, by: str = "x") -> Array:
    """The slope's derivatives by x or by a parameter, as long doubles."""

    def seed(key: str, value: mpf) -> Dual:
        return Dual(Dual(value, int(key == by)), int(key == "x"))

    # Terms as large as a parameter, or as x in a mixed derivative, may cancel to the least float.
    largest = max([1, *map(abs, params.values())]) if by == "x" else FAR
    bits = 200 + mp.frexp(min(largest, FAR))[1] - np.finfo(x.dtype).minexp
    return _long_doubles(lift(result.d).d for result in _results(name, x, params, seed, bits))
