# Written by tools/write_stubs.py, with one line for each signature. Do not edit.
# ruff: noqa
# fmt: off
# Each activation narrows the base class's **params to its own parameters.
# mypy: disable-error-code="assignment, override"
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Generic, Literal, Never, Self, SupportsIndex, TypeAlias, TypeVar
from typing import overload, type_check_only

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import plot as plot
from . import reference as reference
from ._functions.activations import ACTIVATIONS
from ._api.objects import PublicFunction
from ._runtime.threads import get_num_threads, set_num_threads

__all__ = [
    'ACTIVATIONS', 'Activation', 'GatedUnit', 'activation', 'celu', 'elu', 'exponential', 'fuse',
    'geglu', 'geglu_tanh', 'gelu', 'gelu_tanh', 'get', 'get_gated', 'get_num_threads', 'glu',
    'hard_shrink', 'hard_sigmoid', 'hard_swish', 'hard_tanh', 'hardmax', 'identity', 'info',
    'inverse_softplus', 'layer_norm', 'leaky_relu', 'linear', 'log1mexp', 'log_sigmoid',
    'log_softmax', 'logaddexp', 'logit', 'logsumexp', 'mish', 'prelu', 'reglu', 'relu', 'relu2',
    'relu6', 'restore_formula', 'rms_norm', 'selu', 'set_num_threads', 'sigmoid',
    'sigmoid_cross_entropy', 'silu', 'sine_relu', 'soft_shrink', 'softmax', 'softmax_cross_entropy',
    'softplus', 'softsign', 'sparse_plus', 'sparse_sigmoid', 'sparsemax', 'squareplus', 'srelu',
    'step', 'stop_gradient', 'swiglu', 'swish', 'tanh', 'tanh_shrink', 'threshold'
]

_Axis: TypeAlias = SupportsIndex | str
_Number: TypeAlias = float | np.floating[Any] | np.integer[Any]
_Out: TypeAlias = NDArray[Any] | None
_Outs: TypeAlias = _Out | Sequence[_Out]
_Gradients: TypeAlias = ArrayLike | Sequence[ArrayLike | None]
_Results = TypeVar("_Results")
_Float = TypeVar("_Float", bound=np.floating[Any])
_Floats = TypeVar("_Floats", bound=NDArray[np.floating[Any]])

__version__: str

def info() -> dict[str, Any]:
    """The instruction set, the threads and what decided their number, and the memory kept."""

def get(name: str | Activation, /, **params: Any) -> Activation:
    """An activation, or the one of this name, with any parameters bound for all its methods.

    Letter case, `_` and `-` are ignored, and the names in torch, JAX, Keras, timm and Hugging
    Face configs are known. An array is bound by reference, so updating it in place trains it."""

def get_gated(name: str | Activation, /) -> GatedUnit:
    """The unit activation(gate) * up, for any activation or its name: "silu" gives `swiglu`.

    It also knows the units' own names, and T5's, where "gated-gelu" is `geglu_tanh`."""

def activation(function: Callable[..., Any], /) -> Activation:
    """Makes a formula in NumPy's words an activation: one pass, with its derivative worked out.

    Its first argument is x. The others are parameters: numbers, or arrays that broadcast to x.

    Examples
    --------
    >>> import numpy as np, fastact as fa
    >>> @fa.activation
    ... def snake(x, alpha=1.0):
    ...     return x + np.sin(alpha * x) ** 2 / alpha
    >>> x = np.linspace(-3, 3, 7)
    >>> dx, d_params = snake.backward_with_params(np.ones(7), x=x, alpha=0.5)"""

@type_check_only
class _Fused(PublicFunction, Generic[_Results]):
    def __call__(self, *inputs: Any, out: _Outs = None, where: ArrayLike | None = None, **named: Any) -> _Results: ...
    def backward(self, g: _Gradients, /, *, out: Mapping[str, _Out] | None = None, wrt: Iterable[str] | None = None, **inputs: Any) -> dict[str, Any]:
        """The gradient of each input, in that input's shape, from `g`, those of the results.

        With several results, `g` is a tuple, with None for any that the loss does not depend on.
        `wrt` names the inputs whose gradients are wanted; the default is all that have one. `out`
        has an array to receive any of those, by name."""
    def value_and_grad(self, g: _Gradients | None = None, /, *, wrt: Iterable[str] | None = None, out: Mapping[str, _Out] | None = None, **inputs: Any) -> tuple[_Results, dict[str, Any]]:
        """The results and `backward`'s dict, from one forward pass.

        Without `g`, the gradients are those of the sum of all the results."""

def stop_gradient(v: _Results, /) -> _Results:
    """v itself. In a formula its slope is 0, as in x + stop_gradient(np.round(x) - x)."""

def fuse(function: Callable[..., _Results], /) -> _Fused[_Results]:
    """Makes a formula of several arrays, with one result or a tuple of them, a single call.

    The arguments broadcast together and promote as in NumPy, and it may reduce along axes.
    The result has `backward` and `value_and_grad`.

    Examples
    --------
    >>> import numpy as np, fastact as fa
    >>> @fa.fuse
    ... def rotate(a, b, cos, sin):
    ...     return a * cos - b * sin, a * sin + b * cos
    >>> a, b = np.ones((2, 4))
    >>> a, b = rotate(a, b, 0.6, 0.8, out=(a, b))
    >>> gradients = rotate.backward((a, b), a=a, b=b, cos=0.6, sin=0.8, wrt=("a", "b"))"""

def restore_formula(stored: dict[str, Any], /) -> Any:
    """Makes a formula again from what its pickle holds. Only pickle needs to call this."""

@type_check_only
class _ActivationGrad:
    @overload
    def __call__(self, x: _Floats, *args: Any, out: _Floats | None = None, where: ArrayLike | None = None, **params: Any) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *args: Any, out: _Out = None, where: ArrayLike | None = None, **params: Any) -> Any: ...

@type_check_only
class _ActivationGrad2:
    @overload
    def __call__(self, x: _Floats, *args: Any, out: _Floats | None = None, where: ArrayLike | None = None, **params: Any) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *args: Any, out: _Out = None, where: ArrayLike | None = None, **params: Any) -> Any: ...

@type_check_only
class _ActivationBackward:
    @overload
    def __call__(self, g: _Floats | float, *, x: _Floats, out: _Floats | None = None, where: ArrayLike | None = None, **params: Any) -> _Floats: ...
    @overload
    def __call__(self, g: _Floats | float, *, y: _Floats, out: _Floats | None = None, where: ArrayLike | None = None, **params: Any) -> _Floats: ...
    @overload
    def __call__(self, g: ArrayLike, *, x: ArrayLike | None = None, y: ArrayLike | None = None, out: _Out = None, where: ArrayLike | None = None, **params: Any) -> Any: ...

@type_check_only
class _ActivationBackwardWithParams:
    @overload
    def __call__(self, g: _Floats | float, *, x: _Floats, out: _Floats | None = None, wrt: Iterable[str] | None = None, **params: Any) -> tuple[_Floats, dict[str, Any]]: ...
    @overload
    def __call__(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, wrt: Iterable[str] | None = None, **params: Any) -> tuple[Any, dict[str, Any]]: ...

class Activation(PublicFunction):
    """An elementwise activation and its gradients. `fastact.get` finds one by name."""
    @overload
    def __call__(self, x: _Floats, *args: Any, out: _Floats | None = None, where: ArrayLike | None = None, **params: Any) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *args: Any, out: _Out = None, where: ArrayLike | None = None, **params: Any) -> Any: ...
    @cached_property
    def grad(self) -> _ActivationGrad: ...
    @cached_property
    def grad2(self) -> _ActivationGrad2: ...
    @cached_property
    def backward(self) -> _ActivationBackward: ...
    @cached_property
    def backward_with_params(self) -> _ActivationBackwardWithParams: ...
    @property
    def params(self) -> dict[str, Any]:
        """Each parameter's value: the one bound by `fastact.get`, or its default."""
    @property
    def accepts_y(self) -> bool:
        """Whether `backward` can work from the output, with the parameters that are bound."""
    def __deepcopy__(self, memo: dict[int, Any]) -> Self: ...

@type_check_only
class _GatedUnitBackward:
    @overload
    def __call__(self, g: _Floats | float, *, gate: _Floats, up: _Floats, out: tuple[_Floats | None, _Floats | None] | None = None, where: ArrayLike | None = None) -> tuple[_Floats, _Floats]: ...
    @overload
    def __call__(self, g: ArrayLike, *, gate: ArrayLike, up: ArrayLike, out: tuple[_Out, _Out] | None = None, where: ArrayLike | None = None) -> tuple[Any, Any]: ...

class GatedUnit(PublicFunction):
    """activation(gate) * up, and its gradients."""
    @overload
    def __call__(self, gate: _Floats, up: _Floats, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def __call__(self, gate: ArrayLike, up: ArrayLike, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    backward: _GatedUnitBackward

@type_check_only
class _LikeIdentity(Activation):
    @overload
    def __call__(self, x: _Floats, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad(self, x: _Floats, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad(self, x: ArrayLike, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad2(self, x: _Floats, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad2(self, x: ArrayLike, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, x: _Floats, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: _Floats | float, *, y: _Floats, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: ArrayLike, *, y: ArrayLike, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

identity: _LikeIdentity
"""The input, unchanged.

Formula: x
Range:   (-inf, inf)"""

@type_check_only
class _LikeLinear(Activation):
    @overload
    def __call__(self, x: _Floats, slope: ArrayLike = 1.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, slope: ArrayLike = 1.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad(self, x: _Floats, slope: ArrayLike = 1.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad(self, x: ArrayLike, slope: ArrayLike = 1.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad2(self, x: _Floats, slope: ArrayLike = 1.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad2(self, x: ArrayLike, slope: ArrayLike = 1.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, x: _Floats, out: _Floats | None = None, slope: ArrayLike = 1.0, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: _Floats | float, *, y: _Floats, out: _Floats | None = None, slope: ArrayLike = 1.0, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, slope: ArrayLike = 1.0, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: ArrayLike, *, y: ArrayLike, out: _Out = None, slope: ArrayLike = 1.0, where: ArrayLike | None = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

linear: _LikeLinear
"""A line through the origin.

Formula: slope * x
Range:   (-inf, inf), with the defaults"""

@type_check_only
class _LikeStep(Activation):
    @overload
    def __call__(self, x: _Floats, threshold: ArrayLike = 0.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, threshold: ArrayLike = 0.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad(self, x: _Floats, threshold: ArrayLike = 0.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad(self, x: ArrayLike, threshold: ArrayLike = 0.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad2(self, x: _Floats, threshold: ArrayLike = 0.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad2(self, x: ArrayLike, threshold: ArrayLike = 0.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, x: _Floats, out: _Floats | None = None, threshold: ArrayLike = 0.0, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: _Floats | float, *, y: _Floats, out: _Floats | None = None, threshold: ArrayLike = 0.0, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, threshold: ArrayLike = 0.0, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: ArrayLike, *, y: ArrayLike, out: _Out = None, threshold: ArrayLike = 0.0, where: ArrayLike | None = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

step: _LikeStep
"""The binary step.

Formula: 1 if x >= threshold, else 0
Range:   {0, 1}, with the defaults"""

sigmoid: _LikeIdentity
"""The logistic function.

Formula: 1 / (1 + exp(-x))
Range:   [0, 1]"""

@type_check_only
class _LikeHardSigmoid(Activation):
    @overload
    def __call__(self, x: _Floats, alpha: ArrayLike = 0.16666666666666666, beta: ArrayLike = 0.5, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, alpha: ArrayLike = 0.16666666666666666, beta: ArrayLike = 0.5, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad(self, x: _Floats, alpha: ArrayLike = 0.16666666666666666, beta: ArrayLike = 0.5, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad(self, x: ArrayLike, alpha: ArrayLike = 0.16666666666666666, beta: ArrayLike = 0.5, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad2(self, x: _Floats, alpha: ArrayLike = 0.16666666666666666, beta: ArrayLike = 0.5, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad2(self, x: ArrayLike, alpha: ArrayLike = 0.16666666666666666, beta: ArrayLike = 0.5, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, x: _Floats, out: _Floats | None = None, alpha: ArrayLike = 0.16666666666666666, beta: ArrayLike = 0.5, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, alpha: ArrayLike = 0.16666666666666666, beta: ArrayLike = 0.5, where: ArrayLike | None = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

hard_sigmoid: _LikeHardSigmoid
"""A sigmoid of three straight pieces.

Formula: clip(alpha * x + beta, 0, 1)
Range:   [0, 1], with the defaults"""

@type_check_only
class _LikeLogit(Activation):
    @overload
    def __call__(self, x: _Floats, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad(self, x: _Floats, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad(self, x: ArrayLike, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad2(self, x: _Floats, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad2(self, x: ArrayLike, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, x: _Floats, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

logit: _LikeLogit
"""The inverse of the sigmoid; NaN outside [0, 1].

Formula: log(x / (1 - x))
Range:   (-inf, inf)"""

tanh: _LikeIdentity
"""The hyperbolic tangent.

Formula: tanh(x)
Range:   [-1, 1]"""

relu: _LikeIdentity
"""The rectified linear unit.

Formula: max(x, 0)
Range:   [0, inf)"""

@type_check_only
class _LikeLeakyRelu(Activation):
    @overload
    def __call__(self, x: _Floats, negative_slope: ArrayLike = 0.01, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, negative_slope: ArrayLike = 0.01, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad(self, x: _Floats, negative_slope: ArrayLike = 0.01, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad(self, x: ArrayLike, negative_slope: ArrayLike = 0.01, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad2(self, x: _Floats, negative_slope: ArrayLike = 0.01, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad2(self, x: ArrayLike, negative_slope: ArrayLike = 0.01, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, x: _Floats, out: _Floats | None = None, negative_slope: ArrayLike = 0.01, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: _Floats | float, *, y: _Floats, out: _Floats | None = None, negative_slope: ArrayLike = 0.01, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, negative_slope: ArrayLike = 0.01, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: ArrayLike, *, y: ArrayLike, out: _Out = None, negative_slope: ArrayLike = 0.01, where: ArrayLike | None = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

leaky_relu: _LikeLeakyRelu
"""A ReLU that keeps a slope below 0.

Formula: x if x > 0, else negative_slope * x
Range:   (-inf, inf), with the defaults"""

@type_check_only
class _LikePrelu(Activation):
    @overload
    def __call__(self, x: _Floats, alpha: ArrayLike = 0.25, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, alpha: ArrayLike = 0.25, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad(self, x: _Floats, alpha: ArrayLike = 0.25, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad(self, x: ArrayLike, alpha: ArrayLike = 0.25, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad2(self, x: _Floats, alpha: ArrayLike = 0.25, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad2(self, x: ArrayLike, alpha: ArrayLike = 0.25, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, x: _Floats, out: _Floats | None = None, alpha: ArrayLike = 0.25, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, alpha: ArrayLike = 0.25, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward_with_params(self, g: _Floats | float, *, x: _Floats, out: _Floats | None = None, alpha: ArrayLike = 0.25, wrt: Iterable[str] | None = None) -> tuple[_Floats, dict[str, Any]]: ...
    @overload
    def backward_with_params(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, alpha: ArrayLike = 0.25, wrt: Iterable[str] | None = None) -> tuple[Any, dict[str, Any]]: ...

prelu: _LikePrelu
"""The parametric ReLU, whose slope below 0 is learnt.

Formula: x if x > 0, else alpha * x
Range:   (-inf, inf), with the defaults"""

@type_check_only
class _LikeSrelu(Activation):
    @overload
    def __call__(self, x: _Floats, t_left: ArrayLike = -1.0, a_left: ArrayLike = 0.1, t_right: ArrayLike = 1.0, a_right: ArrayLike = 0.5, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, t_left: ArrayLike = -1.0, a_left: ArrayLike = 0.1, t_right: ArrayLike = 1.0, a_right: ArrayLike = 0.5, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad(self, x: _Floats, t_left: ArrayLike = -1.0, a_left: ArrayLike = 0.1, t_right: ArrayLike = 1.0, a_right: ArrayLike = 0.5, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad(self, x: ArrayLike, t_left: ArrayLike = -1.0, a_left: ArrayLike = 0.1, t_right: ArrayLike = 1.0, a_right: ArrayLike = 0.5, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad2(self, x: _Floats, t_left: ArrayLike = -1.0, a_left: ArrayLike = 0.1, t_right: ArrayLike = 1.0, a_right: ArrayLike = 0.5, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad2(self, x: ArrayLike, t_left: ArrayLike = -1.0, a_left: ArrayLike = 0.1, t_right: ArrayLike = 1.0, a_right: ArrayLike = 0.5, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, x: _Floats, out: _Floats | None = None, t_left: ArrayLike = -1.0, a_left: ArrayLike = 0.1, t_right: ArrayLike = 1.0, a_right: ArrayLike = 0.5, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, t_left: ArrayLike = -1.0, a_left: ArrayLike = 0.1, t_right: ArrayLike = 1.0, a_right: ArrayLike = 0.5, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward_with_params(self, g: _Floats | float, *, x: _Floats, out: _Floats | None = None, t_left: ArrayLike = -1.0, a_left: ArrayLike = 0.1, t_right: ArrayLike = 1.0, a_right: ArrayLike = 0.5, wrt: Iterable[str] | None = None) -> tuple[_Floats, dict[str, Any]]: ...
    @overload
    def backward_with_params(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, t_left: ArrayLike = -1.0, a_left: ArrayLike = 0.1, t_right: ArrayLike = 1.0, a_right: ArrayLike = 0.5, wrt: Iterable[str] | None = None) -> tuple[Any, dict[str, Any]]: ...

srelu: _LikeSrelu
"""The S-shaped ReLU, whose two corners and outer slopes are learnt.

Formula: t_left + a_left * (x - t_left) if x <= t_left; t_right + a_right * (x - t_right) if x
>= t_right; else x
Range:   (-inf, inf), with the defaults"""

@type_check_only
class _LikeSineRelu(Activation):
    @overload
    def __call__(self, x: _Floats, epsilon: ArrayLike = 0.0025, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, epsilon: ArrayLike = 0.0025, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad(self, x: _Floats, epsilon: ArrayLike = 0.0025, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad(self, x: ArrayLike, epsilon: ArrayLike = 0.0025, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad2(self, x: _Floats, epsilon: ArrayLike = 0.0025, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad2(self, x: ArrayLike, epsilon: ArrayLike = 0.0025, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, x: _Floats, out: _Floats | None = None, epsilon: ArrayLike = 0.0025, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, epsilon: ArrayLike = 0.0025, where: ArrayLike | None = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

sine_relu: _LikeSineRelu
"""A ReLU with a small wave below 0.

Formula: x if x > 0, else epsilon * (sin(x) - cos(x))
Range:   [-0.0036, inf), with the defaults"""

@type_check_only
class _LikeElu(Activation):
    @overload
    def __call__(self, x: _Floats, alpha: ArrayLike = 1.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, alpha: ArrayLike = 1.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad(self, x: _Floats, alpha: ArrayLike = 1.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad(self, x: ArrayLike, alpha: ArrayLike = 1.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad2(self, x: _Floats, alpha: ArrayLike = 1.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad2(self, x: ArrayLike, alpha: ArrayLike = 1.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, x: _Floats, out: _Floats | None = None, alpha: ArrayLike = 1.0, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: _Floats | float, *, y: _Floats, out: _Floats | None = None, alpha: ArrayLike = 1.0, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, alpha: ArrayLike = 1.0, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: ArrayLike, *, y: ArrayLike, out: _Out = None, alpha: ArrayLike = 1.0, where: ArrayLike | None = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

elu: _LikeElu
"""The exponential linear unit.

Formula: x if x > 0, else alpha * (exp(x) - 1)
Range:   [-1, inf), with the defaults"""

selu: _LikeIdentity
"""The ELU scaled to keep a layer's mean at 0 and its variance at 1.

Formula: 1.0507 * elu(x, alpha=1.6733)
Range:   [-1.7581, inf)"""

@type_check_only
class _LikeSoftplus(Activation):
    @overload
    def __call__(self, x: _Floats, beta: ArrayLike = 1.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, beta: ArrayLike = 1.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad(self, x: _Floats, beta: ArrayLike = 1.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad(self, x: ArrayLike, beta: ArrayLike = 1.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad2(self, x: _Floats, beta: ArrayLike = 1.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad2(self, x: ArrayLike, beta: ArrayLike = 1.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, x: _Floats, out: _Floats | None = None, beta: ArrayLike = 1.0, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: _Floats | float, *, y: _Floats, out: _Floats | None = None, beta: ArrayLike = 1.0, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, beta: ArrayLike = 1.0, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: ArrayLike, *, y: ArrayLike, out: _Out = None, beta: ArrayLike = 1.0, where: ArrayLike | None = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

softplus: _LikeSoftplus
"""A smooth ReLU whose derivative is the sigmoid.

Formula: log(1 + exp(beta * x)) / beta
Range:   [0, inf), with the defaults"""

gelu: _LikeLogit
"""The Gaussian error linear unit, exact; Phi is the standard normal CDF.

Formula: x * Phi(x)
Range:   [-0.17, inf)"""

gelu_tanh: _LikeLogit
"""The tanh approximation of the GELU, as in GPT-2.

Formula: x * sigmoid(2 * sqrt(2 / pi) * (x + 0.044715 * x**3))
Range:   [-0.171, inf)"""

silu: _LikeLogit
"""The sigmoid linear unit.

Formula: x * sigmoid(x)
Range:   [-0.279, inf)"""

mish: _LikeLogit
"""A smooth, self-gated ReLU.

Formula: x * tanh(softplus(x))
Range:   [-0.309, inf)"""

relu6: _LikeIdentity
"""A ReLU capped at 6.

Formula: clip(x, 0, 6)
Range:   [0, 6]"""

relu2: _LikeLogit
"""The squared ReLU.

Formula: max(x, 0)**2
Range:   [0, inf)"""

@type_check_only
class _LikeHardTanh(Activation):
    @overload
    def __call__(self, x: _Floats, min_val: ArrayLike = -1.0, max_val: ArrayLike = 1.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, min_val: ArrayLike = -1.0, max_val: ArrayLike = 1.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad(self, x: _Floats, min_val: ArrayLike = -1.0, max_val: ArrayLike = 1.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad(self, x: ArrayLike, min_val: ArrayLike = -1.0, max_val: ArrayLike = 1.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad2(self, x: _Floats, min_val: ArrayLike = -1.0, max_val: ArrayLike = 1.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad2(self, x: ArrayLike, min_val: ArrayLike = -1.0, max_val: ArrayLike = 1.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, x: _Floats, out: _Floats | None = None, min_val: ArrayLike = -1.0, max_val: ArrayLike = 1.0, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: _Floats | float, *, y: _Floats, out: _Floats | None = None, min_val: ArrayLike = -1.0, max_val: ArrayLike = 1.0, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, min_val: ArrayLike = -1.0, max_val: ArrayLike = 1.0, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: ArrayLike, *, y: ArrayLike, out: _Out = None, min_val: ArrayLike = -1.0, max_val: ArrayLike = 1.0, where: ArrayLike | None = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

hard_tanh: _LikeHardTanh
"""A tanh of three straight pieces.

Formula: clip(x, min_val, max_val)
Range:   [-1, 1], with the defaults"""

hard_swish: _LikeLogit
"""The SiLU with a hard sigmoid for its gate.

Formula: x * clip(x + 3, 0, 6) / 6
Range:   [-0.375, inf)"""

@type_check_only
class _LikeThreshold(Activation):
    @overload
    def __call__(self, x: _Floats, threshold: ArrayLike = 1.0, value: ArrayLike = 0.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, threshold: ArrayLike = 1.0, value: ArrayLike = 0.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad(self, x: _Floats, threshold: ArrayLike = 1.0, value: ArrayLike = 0.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad(self, x: ArrayLike, threshold: ArrayLike = 1.0, value: ArrayLike = 0.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad2(self, x: _Floats, threshold: ArrayLike = 1.0, value: ArrayLike = 0.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad2(self, x: ArrayLike, threshold: ArrayLike = 1.0, value: ArrayLike = 0.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, x: _Floats, out: _Floats | None = None, threshold: ArrayLike = 1.0, value: ArrayLike = 0.0, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, threshold: ArrayLike = 1.0, value: ArrayLike = 0.0, where: ArrayLike | None = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

threshold: _LikeThreshold
"""The input above a threshold, a constant up to it.

Formula: x if x > threshold, else value
Range:   {0} and (1, inf), with the defaults"""

@type_check_only
class _LikeHardShrink(Activation):
    @overload
    def __call__(self, x: _Floats, lambd: ArrayLike = 0.5, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, lambd: ArrayLike = 0.5, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad(self, x: _Floats, lambd: ArrayLike = 0.5, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad(self, x: ArrayLike, lambd: ArrayLike = 0.5, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad2(self, x: _Floats, lambd: ArrayLike = 0.5, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad2(self, x: ArrayLike, lambd: ArrayLike = 0.5, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, x: _Floats, out: _Floats | None = None, lambd: ArrayLike = 0.5, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, lambd: ArrayLike = 0.5, where: ArrayLike | None = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

hard_shrink: _LikeHardShrink
"""Small inputs become 0.

Formula: x if abs(x) > lambd, else 0
Range:   (-inf, -0.5), {0} and (0.5, inf), with the defaults"""

soft_shrink: _LikeHardShrink
"""Every input moves towards 0, and stops there.

Formula: sign(x) * max(abs(x) - lambd, 0)
Range:   (-inf, inf), with the defaults"""

tanh_shrink: _LikeLogit
"""A smooth soft shrink.

Formula: x - tanh(x)
Range:   (-inf, inf)"""

@type_check_only
class _LikeCelu(Activation):
    @overload
    def __call__(self, x: _Floats, alpha: ArrayLike = 1.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, alpha: ArrayLike = 1.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad(self, x: _Floats, alpha: ArrayLike = 1.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad(self, x: ArrayLike, alpha: ArrayLike = 1.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad2(self, x: _Floats, alpha: ArrayLike = 1.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad2(self, x: ArrayLike, alpha: ArrayLike = 1.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, x: _Floats, out: _Floats | None = None, alpha: ArrayLike = 1.0, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, alpha: ArrayLike = 1.0, where: ArrayLike | None = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

celu: _LikeCelu
"""An ELU whose derivative is continuous for every alpha.

Formula: x if x > 0, else alpha * (exp(x / alpha) - 1)
Range:   [-1, inf), with the defaults"""

@type_check_only
class _LikeSwish(Activation):
    @overload
    def __call__(self, x: _Floats, beta: ArrayLike = 1.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, beta: ArrayLike = 1.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad(self, x: _Floats, beta: ArrayLike = 1.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad(self, x: ArrayLike, beta: ArrayLike = 1.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad2(self, x: _Floats, beta: ArrayLike = 1.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad2(self, x: ArrayLike, beta: ArrayLike = 1.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, x: _Floats, out: _Floats | None = None, beta: ArrayLike = 1.0, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, beta: ArrayLike = 1.0, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward_with_params(self, g: _Floats | float, *, x: _Floats, out: _Floats | None = None, beta: ArrayLike = 1.0, wrt: Iterable[str] | None = None) -> tuple[_Floats, dict[str, Any]]: ...
    @overload
    def backward_with_params(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, beta: ArrayLike = 1.0, wrt: Iterable[str] | None = None) -> tuple[Any, dict[str, Any]]: ...

swish: _LikeSwish
"""The SiLU with a sharpness that can be learnt.

Formula: x * sigmoid(beta * x)
Range:   [-0.279, inf), with the defaults"""

log_sigmoid: _LikeLogit
"""The logarithm of the sigmoid.

Formula: log(sigmoid(x))
Range:   (-inf, 0]"""

softsign: _LikeLogit
"""An S-curve that saturates slowly.

Formula: x / (1 + abs(x))
Range:   [-1, 1]"""

@type_check_only
class _LikeSquareplus(Activation):
    @overload
    def __call__(self, x: _Floats, b: ArrayLike = 4.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, b: ArrayLike = 4.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad(self, x: _Floats, b: ArrayLike = 4.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad(self, x: ArrayLike, b: ArrayLike = 4.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad2(self, x: _Floats, b: ArrayLike = 4.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad2(self, x: ArrayLike, b: ArrayLike = 4.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, x: _Floats, out: _Floats | None = None, b: ArrayLike = 4.0, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, b: ArrayLike = 4.0, where: ArrayLike | None = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

squareplus: _LikeSquareplus
"""A smooth ReLU with no exponential.

Formula: (x + sqrt(x**2 + b)) / 2
Range:   [0, inf), with the defaults"""

sparse_plus: _LikeLogit
"""A smooth ReLU that is exactly 0 below -1.

Formula: 0 if x <= -1; x if x >= 1; else (x + 1)**2 / 4
Range:   [0, inf)"""

sparse_sigmoid: _LikeLogit
"""The derivative of sparse_plus.

Formula: clip((x + 1) / 2, 0, 1)
Range:   [0, 1]"""

exponential: _LikeIdentity
"""The exponential.

Formula: exp(x)
Range:   [0, inf)"""

log1mexp: _LikeLogit
"""The log of a complementary probability; NaN below 0.

Formula: log(1 - exp(-x))
Range:   (-inf, 0]"""

@type_check_only
class _LikeInverseSoftplus(Activation):
    @overload
    def __call__(self, x: _Floats, beta: ArrayLike = 1.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, beta: ArrayLike = 1.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad(self, x: _Floats, beta: ArrayLike = 1.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad(self, x: ArrayLike, beta: ArrayLike = 1.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def grad2(self, x: _Floats, beta: ArrayLike = 1.0, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def grad2(self, x: ArrayLike, beta: ArrayLike = 1.0, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, x: _Floats, out: _Floats | None = None, beta: ArrayLike = 1.0, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, out: _Out = None, beta: ArrayLike = 1.0, where: ArrayLike | None = None) -> Any: ...
    def backward_with_params(self, nothing_to_learn: Never) -> Any: ...

inverse_softplus: _LikeInverseSoftplus
"""The inverse of the softplus; NaN where that has no value.

Formula: log(exp(beta * x) - 1) / beta
Range:   (-inf, inf), with the defaults"""

swiglu: GatedUnit
"""silu(gate) * up, in one pass."""

geglu: GatedUnit
"""gelu(gate) * up, in one pass."""

geglu_tanh: GatedUnit
"""gelu_tanh(gate) * up, in one pass."""

reglu: GatedUnit
"""relu(gate) * up, in one pass."""

@type_check_only
class _LikeGlu(PublicFunction):
    @overload
    def __call__(self, x: _Floats, axis: _Axis = -1, *, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, axis: _Axis = -1, *, out: _Out = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, x: _Floats, axis: _Axis = -1, out: _Floats | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, axis: _Axis = -1, out: _Out = None) -> Any: ...

glu: _LikeGlu
"""The first half of x along the axis, times the sigmoid of the second half."""

@type_check_only
class _LikeSoftmax(PublicFunction):
    @overload
    def __call__(self, x: _Floats, axis: _Axis | tuple[_Axis, ...] | None = -1, *, scale: _Number = 1.0, bias: ArrayLike | None = None, where: ArrayLike | None = None, causal: bool = False, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, axis: _Axis | tuple[_Axis, ...] | None = -1, *, scale: _Number = 1.0, bias: ArrayLike | None = None, where: ArrayLike | None = None, causal: bool = False, out: _Out = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, y: _Floats, axis: _Axis | tuple[_Axis, ...] | None = -1, scale: _Number = 1.0, out: _Floats | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, y: ArrayLike, axis: _Axis | tuple[_Axis, ...] | None = -1, scale: _Number = 1.0, out: _Out = None) -> Any: ...

softmax: _LikeSoftmax
"""exp(z) / sum(exp(z)), with z = scale * x + bias.

Masked entries give 0. So does a row with none left."""

log_softmax: _LikeSoftmax
"""z - log(sum(exp(z))), with z = scale * x + bias.

Masked entries give -inf. So does a row with none left."""

@type_check_only
class _LikeSparsemax(PublicFunction):
    @overload
    def __call__(self, x: _Floats, axis: _Axis = -1, *, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, axis: _Axis = -1, *, out: _Out = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, y: _Floats, axis: _Axis = -1, out: _Floats | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, y: ArrayLike, axis: _Axis = -1, out: _Out = None) -> Any: ...

sparsemax: _LikeSparsemax
"""The probabilities nearest to x: max(x - t, 0), with the t that makes each row add up to 1.
Unlike softmax, it gives exact zeros."""

@type_check_only
class _LikeHardmax(PublicFunction):
    @overload
    def __call__(self, x: _Floats, axis: _Axis = -1, *, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, axis: _Axis = -1, *, out: _Out = None) -> Any: ...

hardmax: _LikeHardmax
"""1 at the first maximum along the axis, and 0 elsewhere."""

@type_check_only
class _LikeLayerNorm(PublicFunction):
    @overload
    def __call__(self, x: _Floats, weight: ArrayLike | None = None, bias: ArrayLike | None = None, *, axis: _Axis | tuple[_Axis, ...] | None = -1, eps: _Number = 1e-05, input_bias: ArrayLike | None = None, residual: _Floats | float | None = None, residual_out: _Out = None, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, weight: ArrayLike | None = None, bias: ArrayLike | None = None, *, axis: _Axis | tuple[_Axis, ...] | None = -1, eps: _Number = 1e-05, input_bias: ArrayLike | None = None, residual: ArrayLike | None = None, residual_out: _Out = None, out: _Out = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, x: _Floats, weight: ArrayLike | None = None, axis: _Axis | tuple[_Axis, ...] | None = -1, eps: _Number = 1e-05, out: _Floats | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, weight: ArrayLike | None = None, axis: _Axis | tuple[_Axis, ...] | None = -1, eps: _Number = 1e-05, out: _Out = None) -> Any: ...
    @overload
    def backward_with_params(self, g: _Floats | float, *, x: _Floats, weight: ArrayLike | None = None, bias: ArrayLike | None = None, axis: _Axis | tuple[_Axis, ...] | None = -1, eps: _Number = 1e-05, out: _Floats | None = None) -> tuple[_Floats, dict[str, Any]]: ...
    @overload
    def backward_with_params(self, g: ArrayLike, *, x: ArrayLike, weight: ArrayLike | None = None, bias: ArrayLike | None = None, axis: _Axis | tuple[_Axis, ...] | None = -1, eps: _Number = 1e-05, out: _Out = None) -> tuple[Any, dict[str, Any]]: ...

layer_norm: _LikeLayerNorm
"""(x - mean(x)) / sqrt(variance(x) + eps) * weight + bias.

What is normalised is x + input_bias + residual."""

@type_check_only
class _LikeRmsNorm(PublicFunction):
    @overload
    def __call__(self, x: _Floats, weight: ArrayLike | None = None, *, axis: _Axis | tuple[_Axis, ...] | None = -1, eps: _Number = 1e-06, input_bias: ArrayLike | None = None, residual: _Floats | float | None = None, residual_out: _Out = None, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, x: ArrayLike, weight: ArrayLike | None = None, *, axis: _Axis | tuple[_Axis, ...] | None = -1, eps: _Number = 1e-06, input_bias: ArrayLike | None = None, residual: ArrayLike | None = None, residual_out: _Out = None, out: _Out = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, x: _Floats, weight: ArrayLike | None = None, axis: _Axis | tuple[_Axis, ...] | None = -1, eps: _Number = 1e-06, out: _Floats | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, weight: ArrayLike | None = None, axis: _Axis | tuple[_Axis, ...] | None = -1, eps: _Number = 1e-06, out: _Out = None) -> Any: ...
    @overload
    def backward_with_params(self, g: _Floats | float, *, x: _Floats, weight: ArrayLike | None = None, axis: _Axis | tuple[_Axis, ...] | None = -1, eps: _Number = 1e-06, out: _Floats | None = None) -> tuple[_Floats, dict[str, Any]]: ...
    @overload
    def backward_with_params(self, g: ArrayLike, *, x: ArrayLike, weight: ArrayLike | None = None, axis: _Axis | tuple[_Axis, ...] | None = -1, eps: _Number = 1e-06, out: _Out = None) -> tuple[Any, dict[str, Any]]: ...

rms_norm: _LikeRmsNorm
"""x / sqrt(mean(x**2) + eps) * weight.

What is normalised is x + input_bias + residual."""

@type_check_only
class _LikeSoftmaxCrossEntropy(PublicFunction):
    @overload
    def __call__(self, logits: NDArray[_Float], labels: ArrayLike, *, axis: _Axis = -1, ignore_index: SupportsIndex | None = None, class_weight: ArrayLike | None = None, label_smoothing: _Number = 0.0, grad_out: _Out = None, grad_scale: ArrayLike = 1.0) -> NDArray[_Float] | _Float: ...
    @overload
    def __call__(self, logits: ArrayLike, labels: ArrayLike, *, axis: _Axis = -1, ignore_index: SupportsIndex | None = None, class_weight: ArrayLike | None = None, label_smoothing: _Number = 0.0, grad_out: _Out = None, grad_scale: ArrayLike = 1.0) -> Any: ...

softmax_cross_entropy: _LikeSoftmaxCrossEntropy
"""The loss -log_softmax(logits)[label] of each row, and its gradient in the same pass."""

@type_check_only
class _LikeSigmoidCrossEntropy(PublicFunction):
    @overload
    def __call__(self, logits: _Floats, targets: ArrayLike, *, pos_weight: ArrayLike | None = None, grad_out: _Out = None, grad_scale: ArrayLike = 1.0, out: _Floats | None = None) -> _Floats: ...
    @overload
    def __call__(self, logits: ArrayLike, targets: ArrayLike, *, pos_weight: ArrayLike | None = None, grad_out: _Out = None, grad_scale: ArrayLike = 1.0, out: _Out = None) -> Any: ...

sigmoid_cross_entropy: _LikeSigmoidCrossEntropy
"""The binary loss of each logit, and its gradient in the same pass:
-pos_weight * target * log(sigmoid(x)) - (1 - target) * log(sigmoid(-x))."""

@type_check_only
class _LikeLogsumexp(PublicFunction):
    @overload
    def __call__(self, x: NDArray[_Float], axis: _Axis | tuple[_Axis, ...] | None = -1, *, b: ArrayLike | None = None, scale: _Number = 1.0, where: ArrayLike | None = None, keepdims: bool = False, return_sign: Literal[False] = False, out: NDArray[_Float] | None = None) -> NDArray[_Float] | _Float: ...
    @overload
    def __call__(self, x: ArrayLike, axis: _Axis | tuple[_Axis, ...] | None = -1, *, b: ArrayLike | None = None, scale: _Number = 1.0, where: ArrayLike | None = None, keepdims: bool = False, return_sign: bool = False, out: _Out = None) -> Any: ...
    @overload
    def backward(self, g: _Floats | float, *, x: _Floats, axis: _Axis | tuple[_Axis, ...] | None = -1, b: ArrayLike | None = None, scale: _Number = 1.0, where: ArrayLike | None = None, out: _Floats | None = None) -> _Floats: ...
    @overload
    def backward(self, g: ArrayLike, *, x: ArrayLike, axis: _Axis | tuple[_Axis, ...] | None = -1, b: ArrayLike | None = None, scale: _Number = 1.0, where: ArrayLike | None = None, out: _Out = None) -> Any: ...

logsumexp: _LikeLogsumexp
"""log(sum(b * exp(scale * x))) over the entries that `where` keeps; -inf if there are none."""

@type_check_only
class _LikeLogaddexp(PublicFunction):
    @overload
    def __call__(self, a: _Floats, b: _Floats, *, out: _Floats | None = None, where: ArrayLike | None = None) -> _Floats: ...
    @overload
    def __call__(self, a: ArrayLike, b: ArrayLike, *, out: _Out = None, where: ArrayLike | None = None) -> Any: ...

logaddexp: _LikeLogaddexp
"""log(exp(a) + exp(b)). The two broadcast together and promote as in NumPy."""
