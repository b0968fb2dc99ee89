"""The bound of each activation's value and derivative, with its default parameters."""

from __future__ import annotations

from typing import NamedTuple

FORMS = ("value", "grad")


class Limit(NamedTuple):
    """So many ULP, plus so many times what moving an argument by 4 ULP would change."""

    ulps: int
    sensitivities: int = 0


class Promise(NamedTuple):
    """Its expressions are in NumPy, of x and the parameters."""

    value: Limit = Limit(4)
    grad: Limit = Limit(8)
    # A factor that may be subnormal, and that other parameters then multiply up with its error.
    value_factor: str | None = None
    grad_factor: str | None = None
    amplitude: str | None = None  # of a wave at x <= 0, whose ULP the limits count

    @property
    def limits(self) -> dict[str, Limit]:
        return {"value": self.value, "grad": self.grad}

    @property
    def inner_factors(self) -> dict[str, str]:
        factors = {"value": self.value_factor, "grad": self.grad_factor}
        return {form: factor for form, factor in factors.items() if factor}


_SENSITIVE = Promise(Limit(4, 1), Limit(8, 2))  # it magnifies the rounding of its argument
_SLOPE_CROSSES_ZERO = Promise(grad=Limit(8, 1))

# An activation that is not here makes the plain promise.
EXCEPTIONS = {
    "celu": Promise(value_factor="where(x < 0, x / alpha, 1)"),
    "elu": Promise(grad_factor="exp(x)"),
    "gelu": _SENSITIVE,
    "gelu_tanh": _SENSITIVE,
    "hard_sigmoid": _SENSITIVE,
    "inverse_softplus": Promise(value=Limit(4, 1)),
    "mish": _SLOPE_CROSSES_ZERO,
    "silu": _SLOPE_CROSSES_ZERO,
    "sine_relu": Promise(amplitude="2**0.5 * epsilon"),
    "softplus": Promise(value_factor="exp(beta * x)"),
    "swish": _SLOPE_CROSSES_ZERO._replace(
        value_factor="exp(beta * x)", grad_factor="exp(beta * x)"
    ),
    "tanh_shrink": _SENSITIVE,
}


def promise(name: str) -> Promise:
    return EXCEPTIONS.get(name, Promise())
