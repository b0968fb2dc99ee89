# Written by tools/write_stubs.py. Do not edit.
from .._catalog import ACTIVATIONS
from ._activation import Activation, get
from ._gated import GatedUnit, get_gated, glu
from ._rows import hardmax, log_softmax, logsumexp, softmax, softmax_cross_entropy, sparsemax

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
    "glu",
    "hard_shrink",
    "hard_sigmoid",
    "hard_swish",
    "hard_tanh",
    "hardmax",
    "identity",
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
identity: Activation
linear: Activation
step: Activation
sigmoid: Activation
hard_sigmoid: Activation
logit: Activation
tanh: Activation
relu: Activation
leaky_relu: Activation
prelu: Activation
srelu: Activation
sine_relu: Activation
elu: Activation
selu: Activation
softplus: Activation
gelu: Activation
gelu_tanh: Activation
silu: Activation
mish: Activation
relu6: Activation
relu2: Activation
hard_tanh: Activation
hard_swish: Activation
threshold: Activation
hard_shrink: Activation
soft_shrink: Activation
tanh_shrink: Activation
celu: Activation
swish: Activation
log_sigmoid: Activation
softsign: Activation
squareplus: Activation
sparse_plus: Activation
sparse_sigmoid: Activation
exponential: Activation
log1mexp: Activation
swiglu: GatedUnit
geglu: GatedUnit
geglu_tanh: GatedUnit
reglu: GatedUnit
