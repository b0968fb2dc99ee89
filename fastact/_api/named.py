"""Activations that model configs name, and that have no kernel. `get` traces each at first use."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._binding.tape import apply_word
from .._formula.recording import Header
from .._functions import DECLARATIONS
from .definition import Definition, arguments_of, text_of
from .objects import Activation, Package

# These are only traced, so they serve fastact and its reference alike.
gelu: Any = Activation(DECLARATIONS["gelu"], Package(__name__))
softplus: Any = Activation(DECLARATIONS["softplus"], Package(__name__))

_UNTRAINED_P, _UNTRAINED_N = math.log(math.expm1(0.8)), math.log(math.expm1(0.3))

# Each formula sends a NaN down a branch that depends on x, so that the slope is NaN there too.


def gelu_10(x: Any) -> Any:
    """`gelu`, capped at 10."""
    return np.where(x > 10, 10, gelu(x))  # gelu(10) rounds to 10


def laplace(x: Any, mu: Any = 0.707107, sigma: Any = 0.282095) -> Any:
    """The distribution function of a normal variable with mean `mu` and deviation `sigma`."""
    return apply_word("ndtr", (x - mu) / sigma)  # NumPy lacks the word, and SciPy is optional


def sqrtsoftplus(x: Any) -> Any:
    """The square root of `softplus`."""
    # softplus underflows long before its root does, and below -40 it rounds to exp(x).
    return np.where(x < -40, np.exp(x / 2), np.sqrt(softplus(x)))


def hard_mish(x: Any) -> Any:
    """0 up to -2, x from 0, and the parabola x (x + 2) / 2 between them."""
    return np.where(x <= -2, 0, np.where(x >= 0, x, x * (x + 2) / 2))


def xielu(
    x: Any,
    alpha_p: Any = _UNTRAINED_P,
    alpha_n: Any = _UNTRAINED_N,
    beta: Any = 0.5,
    eps: Any = -1e-6,
) -> Any:
    """p x**2 + beta x above 0, and n (expm1(min(x, eps)) - x) + beta x elsewhere.

    The parameters are as a checkpoint stores them: p is softplus(alpha_p), and n is
    beta + softplus(alpha_n). The defaults make both 0.8.
    """
    excess = softplus(alpha_n)
    # With the terms in x collected, -inf does not give inf - inf.
    left = (beta + excess) * np.expm1(np.minimum(x, eps)) - excess * x
    return np.where(x <= 0, left, x * (softplus(alpha_p) * x + beta))


class NamedFormula(Activation):
    """It is no attribute of its package, so it prints and pickles as a call to `get`."""

    def __repr__(self) -> str:
        return super().__repr__() if self._bound else f"{self._package.name}.get({self.name!r})"

    def __reduce__(self) -> str | tuple[Any, ...]:
        if self._bound:
            return super().__reduce__()
        return self._package.public["get"], (self.name,)


def make(name: str, package: Package) -> Activation:
    function = globals()[name]
    defaults, positional = arguments_of(function, False)
    header = Header(name, tuple(defaults), True)
    definition = Definition(function, header, defaults, positional, False, package)
    return NamedFormula(definition.declaration(text_of(function)), package)
