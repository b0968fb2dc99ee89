"""fastact's interface in plain NumPy: the readable definition of every function.

Everything is computed in float64 and then rounded to the result's dtype. Nothing here is compiled,
and nothing is fast. Results are plain NumPy arrays, so an operand that may carry a unit, a mask or
labels is refused.
"""

from .. import _public
from .._catalog import ACTIVATIONS
from ._activation import Activation, get
from ._gated import GatedUnit, get_gated, glu
from ._rows import hardmax, log_softmax, logsumexp, softmax, softmax_cross_entropy, sparsemax

swiglu = get_gated("swiglu")
geglu = get_gated("geglu")
geglu_tanh = get_gated("geglu_tanh")
reglu = get_gated("reglu")

__all__ = [
    "ACTIVATIONS",
    "Activation",
    "GatedUnit",
    "geglu",
    "geglu_tanh",
    "get",
    "get_gated",
    "glu",
    "hardmax",
    "log_softmax",
    "logsumexp",
    "reglu",
    "softmax",
    "softmax_cross_entropy",
    "sparsemax",
    "swiglu",
]
__all__ += ACTIVATIONS
_public.adopt_functions(globals())


def __getattr__(name: str) -> Activation:
    """Each activation of the catalog is an attribute of this module."""
    if name in ACTIVATIONS:
        return get(name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
