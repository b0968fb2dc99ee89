# Written by tools/write_stubs.py, with one line for each signature. Do not edit.
# ruff: noqa
# fmt: off
from .. import (
    ACTIVATIONS, Activation, GatedUnit, activation, celu, elu, exponential, fuse, geglu, geglu_tanh,
    gelu, gelu_tanh, get, get_gated, glu, hard_shrink, hard_sigmoid, hard_swish, hard_tanh, hardmax,
    identity, inverse_softplus, layer_norm, leaky_relu, linear, log1mexp, log_sigmoid, log_softmax,
    logaddexp, logit, logsumexp, mish, prelu, reglu, relu, relu2, relu6, restore_formula, rms_norm,
    selu, sigmoid, sigmoid_cross_entropy, silu, sine_relu, soft_shrink, softmax,
    softmax_cross_entropy, softplus, softsign, sparse_plus, sparse_sigmoid, sparsemax, squareplus,
    srelu, step, stop_gradient, swiglu, swish, tanh, tanh_shrink, threshold
)

__all__ = [
    'ACTIVATIONS', 'Activation', 'GatedUnit', 'activation', 'celu', 'elu', 'exponential', 'fuse',
    'geglu', 'geglu_tanh', 'gelu', 'gelu_tanh', 'get', 'get_gated', 'glu', 'hard_shrink',
    'hard_sigmoid', 'hard_swish', 'hard_tanh', 'hardmax', 'identity', 'inverse_softplus',
    'layer_norm', 'leaky_relu', 'linear', 'log1mexp', 'log_sigmoid', 'log_softmax', 'logaddexp',
    'logit', 'logsumexp', 'mish', 'prelu', 'reglu', 'relu', 'relu2', 'relu6', 'restore_formula',
    'rms_norm', 'selu', 'sigmoid', 'sigmoid_cross_entropy', 'silu', 'sine_relu', 'soft_shrink',
    'softmax', 'softmax_cross_entropy', 'softplus', 'softsign', 'sparse_plus', 'sparse_sigmoid',
    'sparsemax', 'squareplus', 'srelu', 'step', 'stop_gradient', 'swiglu', 'swish', 'tanh',
    'tanh_shrink', 'threshold'
]
