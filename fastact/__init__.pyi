# Written by tools/write_stubs.py. Do not edit.
# Each activation narrows the base class's **params to its own parameters.
# mypy: disable-error-code="assignment, override"
from typing import Any, Never, TypeAlias, TypeVar, overload, type_check_only

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import plot as plot
from . import reference as reference
from ._catalog import ACTIVATIONS
from ._core import Activation
from ._elementwise import get
from ._gated import GatedUnit, geglu, geglu_tanh, get_gated, glu, reglu, swiglu
from ._rows import hardmax, log_softmax, logsumexp, softmax, softmax_cross_entropy, sparsemax
from ._threads import get_num_threads, set_num_threads

__all__ = [
    "ACTIVATIONS",
    "Activation",
    "GatedUnit",
    "celu",
    "elu",
    "exponential",
    "geglu",
    "geglu_tanh",
    "gelu",
    "gelu_tanh",
    "get",
    "get_gated",
    "get_num_threads",
    "glu",
    "hard_shrink",
    "hard_sigmoid",
    "hard_swish",
    "hard_tanh",
    "hardmax",
    "identity",
    "info",
    "leaky_relu",
    "linear",
    "log1mexp",
    "log_sigmoid",
    "log_softmax",
    "logit",
    "logsumexp",
    "mish",
    "prelu",
    "reglu",
    "relu",
    "relu2",
    "relu6",
    "selu",
    "set_num_threads",
    "sigmoid",
    "silu",
    "sine_relu",
    "soft_shrink",
    "softmax",
    "softmax_cross_entropy",
    "softplus",
    "softsign",
    "sparse_plus",
    "sparse_sigmoid",
    "sparsemax",
    "squareplus",
    "srelu",
    "step",
    "swiglu",
    "swish",
    "tanh",
    "tanh_shrink",
    "threshold",
]

_Out: TypeAlias = NDArray[Any] | None
_Floats = TypeVar("_Floats", bound=NDArray[np.floating[Any]])

__version__: str

def info() -> dict[str, Any]:
    """The instruction set and the threading in use, and what decided the number of threads."""

@type_check_only
class _Identity(Activation):
    @overload
    def __call__(self, x: _Floats, *, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *, out: _Out = None) -> Any: ...
    grad = __call__
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None) -> Any: ...
    @overload
    def backward(self, g: ArrayLike, *, y: ArrayLike, out: _Out = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

identity: _Identity
"""The input, unchanged.

x
"""

@type_check_only
class _Linear(Activation):
    @overload
    def __call__(
        self, x: _Floats, slope: ArrayLike = 1.0, *, out: _Floats | None = None
    ) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, slope: ArrayLike = 1.0, *, out: _Out = None) -> Any: ...
    grad = __call__
    @overload
    def backward(
        self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, slope: ArrayLike = 1.0
    ) -> Any: ...
    @overload
    def backward(
        self, g: ArrayLike, *, y: ArrayLike, out: _Out = None, slope: ArrayLike = 1.0
    ) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

linear: _Linear
"""A line through the origin.

slope * x
"""

@type_check_only
class _Step(Activation):
    @overload
    def __call__(
        self, x: _Floats, threshold: ArrayLike = 0.0, *, out: _Floats | None = None
    ) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, threshold: ArrayLike = 0.0, *, out: _Out = None) -> Any: ...
    grad = __call__
    @overload
    def backward(
        self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, threshold: ArrayLike = 0.0
    ) -> Any: ...
    @overload
    def backward(
        self, g: ArrayLike, *, y: ArrayLike, out: _Out = None, threshold: ArrayLike = 0.0
    ) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

step: _Step
"""The binary step.

1 if x >= threshold, else 0
"""

@type_check_only
class _Sigmoid(Activation):
    @overload
    def __call__(self, x: _Floats, *, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *, out: _Out = None) -> Any: ...
    grad = __call__
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None) -> Any: ...
    @overload
    def backward(self, g: ArrayLike, *, y: ArrayLike, out: _Out = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

sigmoid: _Sigmoid
"""The logistic function.

1 / (1 + exp(-x))
"""

@type_check_only
class _HardSigmoid(Activation):
    @overload
    def __call__(
        self,
        x: _Floats,
        alpha: ArrayLike = 0.16666666666666666,
        beta: ArrayLike = 0.5,
        *,
        out: _Floats | None = None,
    ) -> _Floats: ...
    @overload
    def __call__(
        self,
        x: ArrayLike,
        alpha: ArrayLike = 0.16666666666666666,
        beta: ArrayLike = 0.5,
        *,
        out: _Out = None,
    ) -> Any: ...
    grad = __call__
    def backward(
        self,
        g: ArrayLike,
        *,
        x: ArrayLike,
        out: _Out = None,
        alpha: ArrayLike = 0.16666666666666666,
        beta: ArrayLike = 0.5,
    ) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

hard_sigmoid: _HardSigmoid
"""A sigmoid of three straight pieces.

clip(alpha * x + beta, 0, 1)
"""

@type_check_only
class _Logit(Activation):
    @overload
    def __call__(self, x: _Floats, *, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *, out: _Out = None) -> Any: ...
    grad = __call__
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

logit: _Logit
"""The inverse of the sigmoid; NaN outside [0, 1].

log(x / (1 - x))
"""

@type_check_only
class _Tanh(Activation):
    @overload
    def __call__(self, x: _Floats, *, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *, out: _Out = None) -> Any: ...
    grad = __call__
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None) -> Any: ...
    @overload
    def backward(self, g: ArrayLike, *, y: ArrayLike, out: _Out = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

tanh: _Tanh
"""The hyperbolic tangent.

tanh(x)
"""

@type_check_only
class _Relu(Activation):
    @overload
    def __call__(self, x: _Floats, *, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *, out: _Out = None) -> Any: ...
    grad = __call__
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None) -> Any: ...
    @overload
    def backward(self, g: ArrayLike, *, y: ArrayLike, out: _Out = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

relu: _Relu
"""The rectified linear unit.

max(x, 0)
"""

@type_check_only
class _LeakyRelu(Activation):
    @overload
    def __call__(
        self, x: _Floats, negative_slope: ArrayLike = 0.01, *, out: _Floats | None = None
    ) -> _Floats: ...
    @overload
    def __call__(
        self, x: ArrayLike, negative_slope: ArrayLike = 0.01, *, out: _Out = None
    ) -> Any: ...
    grad = __call__
    @overload
    def backward(
        self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, negative_slope: ArrayLike = 0.01
    ) -> Any: ...
    @overload
    def backward(
        self, g: ArrayLike, *, y: ArrayLike, out: _Out = None, negative_slope: ArrayLike = 0.01
    ) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

leaky_relu: _LeakyRelu
"""A ReLU that keeps a slope below 0.

x if x > 0, else negative_slope * x
"""

@type_check_only
class _Prelu(Activation):
    @overload
    def __call__(
        self, x: _Floats, alpha: ArrayLike = 0.25, *, out: _Floats | None = None
    ) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, alpha: ArrayLike = 0.25, *, out: _Out = None) -> Any: ...
    grad = __call__
    def backward(
        self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, alpha: ArrayLike = 0.25
    ) -> Any: ...
    def backward_with_params(
        self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, alpha: ArrayLike = 0.25
    ) -> tuple[Any, dict[str, Any]]: ...

prelu: _Prelu
"""The parametric ReLU, whose slope below 0 is learnt.

x if x > 0, else alpha * x
"""

@type_check_only
class _Srelu(Activation):
    @overload
    def __call__(
        self,
        x: _Floats,
        t_left: ArrayLike = -1.0,
        a_left: ArrayLike = 0.1,
        t_right: ArrayLike = 1.0,
        a_right: ArrayLike = 0.5,
        *,
        out: _Floats | None = None,
    ) -> _Floats: ...
    @overload
    def __call__(
        self,
        x: ArrayLike,
        t_left: ArrayLike = -1.0,
        a_left: ArrayLike = 0.1,
        t_right: ArrayLike = 1.0,
        a_right: ArrayLike = 0.5,
        *,
        out: _Out = None,
    ) -> Any: ...
    grad = __call__
    def backward(
        self,
        g: ArrayLike,
        *,
        x: ArrayLike,
        out: _Out = None,
        t_left: ArrayLike = -1.0,
        a_left: ArrayLike = 0.1,
        t_right: ArrayLike = 1.0,
        a_right: ArrayLike = 0.5,
    ) -> Any: ...
    def backward_with_params(
        self,
        g: ArrayLike,
        *,
        x: ArrayLike,
        out: _Out = None,
        t_left: ArrayLike = -1.0,
        a_left: ArrayLike = 0.1,
        t_right: ArrayLike = 1.0,
        a_right: ArrayLike = 0.5,
    ) -> tuple[Any, dict[str, Any]]: ...

srelu: _Srelu
"""The S-shaped ReLU, whose two corners and outer slopes are learnt.

t_left + a_left * (x - t_left) if x <= t_left;
t_right + a_right * (x - t_right) if x >= t_right;
else x
"""

@type_check_only
class _SineRelu(Activation):
    @overload
    def __call__(
        self, x: _Floats, epsilon: ArrayLike = 0.0025, *, out: _Floats | None = None
    ) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, epsilon: ArrayLike = 0.0025, *, out: _Out = None) -> Any: ...
    grad = __call__
    def backward(
        self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, epsilon: ArrayLike = 0.0025
    ) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

sine_relu: _SineRelu
"""A ReLU with a small wave below 0.

x if x > 0, else epsilon * (sin(x) - cos(x))
"""

@type_check_only
class _Elu(Activation):
    @overload
    def __call__(
        self, x: _Floats, alpha: ArrayLike = 1.0, *, out: _Floats | None = None
    ) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, alpha: ArrayLike = 1.0, *, out: _Out = None) -> Any: ...
    grad = __call__
    @overload
    def backward(
        self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, alpha: ArrayLike = 1.0
    ) -> Any: ...
    @overload
    def backward(
        self, g: ArrayLike, *, y: ArrayLike, out: _Out = None, alpha: ArrayLike = 1.0
    ) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

elu: _Elu
"""The exponential linear unit.

x if x > 0, else alpha * (exp(x) - 1)
"""

@type_check_only
class _Selu(Activation):
    @overload
    def __call__(self, x: _Floats, *, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *, out: _Out = None) -> Any: ...
    grad = __call__
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None) -> Any: ...
    @overload
    def backward(self, g: ArrayLike, *, y: ArrayLike, out: _Out = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

selu: _Selu
"""The ELU scaled to keep a layer's mean at 0 and its variance at 1.

1.0507 * elu(x, alpha=1.6733)
"""

@type_check_only
class _Softplus(Activation):
    @overload
    def __call__(
        self, x: _Floats, beta: ArrayLike = 1.0, *, out: _Floats | None = None
    ) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, beta: ArrayLike = 1.0, *, out: _Out = None) -> Any: ...
    grad = __call__
    @overload
    def backward(
        self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, beta: ArrayLike = 1.0
    ) -> Any: ...
    @overload
    def backward(
        self, g: ArrayLike, *, y: ArrayLike, out: _Out = None, beta: ArrayLike = 1.0
    ) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

softplus: _Softplus
"""A smooth ReLU whose derivative is the sigmoid.

log(1 + exp(beta * x)) / beta
"""

@type_check_only
class _Gelu(Activation):
    @overload
    def __call__(self, x: _Floats, *, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *, out: _Out = None) -> Any: ...
    grad = __call__
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

gelu: _Gelu
"""The Gaussian error linear unit, exact; Phi is the standard normal CDF.

x * Phi(x)
"""

@type_check_only
class _GeluTanh(Activation):
    @overload
    def __call__(self, x: _Floats, *, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *, out: _Out = None) -> Any: ...
    grad = __call__
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

gelu_tanh: _GeluTanh
"""The tanh approximation of the GELU, as in GPT-2.

x * sigmoid(2 * sqrt(2 / pi) * (x + 0.044715 * x**3))
"""

@type_check_only
class _Silu(Activation):
    @overload
    def __call__(self, x: _Floats, *, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *, out: _Out = None) -> Any: ...
    grad = __call__
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

silu: _Silu
"""The sigmoid linear unit.

x * sigmoid(x)
"""

@type_check_only
class _Mish(Activation):
    @overload
    def __call__(self, x: _Floats, *, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *, out: _Out = None) -> Any: ...
    grad = __call__
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

mish: _Mish
"""A smooth, self-gated ReLU.

x * tanh(softplus(x))
"""

@type_check_only
class _Relu6(Activation):
    @overload
    def __call__(self, x: _Floats, *, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *, out: _Out = None) -> Any: ...
    grad = __call__
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None) -> Any: ...
    @overload
    def backward(self, g: ArrayLike, *, y: ArrayLike, out: _Out = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

relu6: _Relu6
"""A ReLU capped at 6.

clip(x, 0, 6)
"""

@type_check_only
class _Relu2(Activation):
    @overload
    def __call__(self, x: _Floats, *, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *, out: _Out = None) -> Any: ...
    grad = __call__
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

relu2: _Relu2
"""The squared ReLU.

max(x, 0)**2
"""

@type_check_only
class _HardTanh(Activation):
    @overload
    def __call__(
        self,
        x: _Floats,
        min_val: ArrayLike = -1.0,
        max_val: ArrayLike = 1.0,
        *,
        out: _Floats | None = None,
    ) -> _Floats: ...
    @overload
    def __call__(
        self, x: ArrayLike, min_val: ArrayLike = -1.0, max_val: ArrayLike = 1.0, *, out: _Out = None
    ) -> Any: ...
    grad = __call__
    @overload
    def backward(
        self,
        g: ArrayLike,
        *,
        x: ArrayLike,
        out: _Out = None,
        min_val: ArrayLike = -1.0,
        max_val: ArrayLike = 1.0,
    ) -> Any: ...
    @overload
    def backward(
        self,
        g: ArrayLike,
        *,
        y: ArrayLike,
        out: _Out = None,
        min_val: ArrayLike = -1.0,
        max_val: ArrayLike = 1.0,
    ) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

hard_tanh: _HardTanh
"""A tanh of three straight pieces.

clip(x, min_val, max_val)
"""

@type_check_only
class _HardSwish(Activation):
    @overload
    def __call__(self, x: _Floats, *, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *, out: _Out = None) -> Any: ...
    grad = __call__
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

hard_swish: _HardSwish
"""The SiLU with a hard sigmoid for its gate.

x * clip(x + 3, 0, 6) / 6
"""

@type_check_only
class _Threshold(Activation):
    @overload
    def __call__(
        self,
        x: _Floats,
        threshold: ArrayLike = 1.0,
        value: ArrayLike = 0.0,
        *,
        out: _Floats | None = None,
    ) -> _Floats: ...
    @overload
    def __call__(
        self, x: ArrayLike, threshold: ArrayLike = 1.0, value: ArrayLike = 0.0, *, out: _Out = None
    ) -> Any: ...
    grad = __call__
    def backward(
        self,
        g: ArrayLike,
        *,
        x: ArrayLike,
        out: _Out = None,
        threshold: ArrayLike = 1.0,
        value: ArrayLike = 0.0,
    ) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

threshold: _Threshold
"""The input above a threshold, a constant up to it.

x if x > threshold, else value
"""

@type_check_only
class _HardShrink(Activation):
    @overload
    def __call__(
        self, x: _Floats, lambd: ArrayLike = 0.5, *, out: _Floats | None = None
    ) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, lambd: ArrayLike = 0.5, *, out: _Out = None) -> Any: ...
    grad = __call__
    def backward(
        self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, lambd: ArrayLike = 0.5
    ) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

hard_shrink: _HardShrink
"""Small inputs become 0.

x if abs(x) > lambd, else 0
"""

@type_check_only
class _SoftShrink(Activation):
    @overload
    def __call__(
        self, x: _Floats, lambd: ArrayLike = 0.5, *, out: _Floats | None = None
    ) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, lambd: ArrayLike = 0.5, *, out: _Out = None) -> Any: ...
    grad = __call__
    def backward(
        self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, lambd: ArrayLike = 0.5
    ) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

soft_shrink: _SoftShrink
"""Every input moves towards 0, and stops there.

sign(x) * max(abs(x) - lambd, 0)
"""

@type_check_only
class _TanhShrink(Activation):
    @overload
    def __call__(self, x: _Floats, *, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *, out: _Out = None) -> Any: ...
    grad = __call__
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

tanh_shrink: _TanhShrink
"""A smooth soft shrink.

x - tanh(x)
"""

@type_check_only
class _Celu(Activation):
    @overload
    def __call__(
        self, x: _Floats, alpha: ArrayLike = 1.0, *, out: _Floats | None = None
    ) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, alpha: ArrayLike = 1.0, *, out: _Out = None) -> Any: ...
    grad = __call__
    def backward(
        self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, alpha: ArrayLike = 1.0
    ) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

celu: _Celu
"""An ELU whose derivative is continuous for every alpha.

x if x > 0, else alpha * (exp(x / alpha) - 1)
"""

@type_check_only
class _Swish(Activation):
    @overload
    def __call__(
        self, x: _Floats, beta: ArrayLike = 1.0, *, out: _Floats | None = None
    ) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, beta: ArrayLike = 1.0, *, out: _Out = None) -> Any: ...
    grad = __call__
    def backward(
        self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, beta: ArrayLike = 1.0
    ) -> Any: ...
    def backward_with_params(
        self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, beta: ArrayLike = 1.0
    ) -> tuple[Any, dict[str, Any]]: ...

swish: _Swish
"""The SiLU with a sharpness that can be learnt.

x * sigmoid(beta * x)
"""

@type_check_only
class _LogSigmoid(Activation):
    @overload
    def __call__(self, x: _Floats, *, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *, out: _Out = None) -> Any: ...
    grad = __call__
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

log_sigmoid: _LogSigmoid
"""The logarithm of the sigmoid.

log(sigmoid(x))
"""

@type_check_only
class _Softsign(Activation):
    @overload
    def __call__(self, x: _Floats, *, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *, out: _Out = None) -> Any: ...
    grad = __call__
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

softsign: _Softsign
"""An S-curve that saturates slowly.

x / (1 + abs(x))
"""

@type_check_only
class _Squareplus(Activation):
    @overload
    def __call__(
        self, x: _Floats, b: ArrayLike = 4.0, *, out: _Floats | None = None
    ) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, b: ArrayLike = 4.0, *, out: _Out = None) -> Any: ...
    grad = __call__
    def backward(
        self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, b: ArrayLike = 4.0
    ) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

squareplus: _Squareplus
"""A smooth ReLU with no exponential.

(x + sqrt(x**2 + b)) / 2
"""

@type_check_only
class _SparsePlus(Activation):
    @overload
    def __call__(self, x: _Floats, *, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *, out: _Out = None) -> Any: ...
    grad = __call__
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

sparse_plus: _SparsePlus
"""A smooth ReLU that is exactly 0 below -1.

0 if x <= -1;
x if x >= 1;
else (x + 1)**2 / 4
"""

@type_check_only
class _SparseSigmoid(Activation):
    @overload
    def __call__(self, x: _Floats, *, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *, out: _Out = None) -> Any: ...
    grad = __call__
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

sparse_sigmoid: _SparseSigmoid
"""The derivative of sparse_plus.

clip((x + 1) / 2, 0, 1)
"""

@type_check_only
class _Exponential(Activation):
    @overload
    def __call__(self, x: _Floats, *, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *, out: _Out = None) -> Any: ...
    grad = __call__
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None) -> Any: ...
    @overload
    def backward(self, g: ArrayLike, *, y: ArrayLike, out: _Out = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

exponential: _Exponential
"""The exponential.

exp(x)
"""

@type_check_only
class _Log1Mexp(Activation):
    @overload
    def __call__(self, x: _Floats, *, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *, out: _Out = None) -> Any: ...
    grad = __call__
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

log1mexp: _Log1Mexp
"""The log of a complementary probability; NaN below 0.

log(1 - exp(-x))
"""
