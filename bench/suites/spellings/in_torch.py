"""The built-in functions in eager torch, with a preallocated result and without."""

from __future__ import annotations

import math


def _nn(name: str, arguments: str = "") -> list[str]:
    return [f"nn.{name}(x{arguments}, out=out)", f"out = nn.{name}(x{arguments})"]


def _aten(name: str, arguments: str) -> list[str]:
    return [
        f"aten.{name}_backward.grad_input({arguments}, grad_input=out)",
        f"out = aten.{name}_backward.default({arguments})",
    ]


_SLOPE = 2 * math.sqrt(2 / math.pi)
_CUBIC = f"torch.mul(x, x, out=out).mul_({0.044715 * _SLOPE}).add_({_SLOPE}).mul_(x)"
_SELU = "1.6732632423543772, 1.0507009873554805"
_RELU = ["torch.clamp_min(x, 0, out=out)", "torch.threshold(x, 0, 0, out=out)", "out = x.relu()"]
_SILU = [*_nn("silu"), "torch.sigmoid(x, out=out).mul_(x)"]
_SPARSE_SIGMOID = "torch.add(x, 1, out=out).mul_(0.5).clamp_(0, 1)"

FORWARD = {
    "identity": ["out.copy_(x)"],
    "linear": ["torch.mul(x, 1.0, out=out)"],
    "step": ["torch.ge(x, 0, out=out)"],
    "sigmoid": ["torch.sigmoid(x, out=out)"],
    "hard_sigmoid": _nn("hardsigmoid"),
    "logit": ["torch.logit(x, out=out)"],
    "tanh": ["torch.tanh(x, out=out)"],
    "relu": _RELU,
    "leaky_relu": _nn("leaky_relu"),
    "prelu": ["out = torch.prelu(x, quarter)", *_nn("leaky_relu", ", 0.25")],
    "srelu": [
        "torch.add(x, 1, out=out); nn.leaky_relu_(out, 0.1).sub_(2).neg_(); "
        "nn.leaky_relu_(out, 0.5).neg_().add_(1)"
    ],
    "sine_relu": [
        "torch.sin(x, out=out).sub_(torch.cos(x, out=t)).mul_(0.0025); "
        "out.mul_(torch.le(x, 0, out=t)).add_(torch.clamp_min(x, 0, out=t))"
    ],
    "elu": [*_nn("elu"), "torch.clamp_max(x, 0, out=out).exp_().sub_(1).clamp_min_(x)"],
    "selu": _nn("elu", f", {_SELU}"),
    "softplus": [
        *_nn("softplus"),
        "torch.abs(x, out=out).neg_().exp_().log1p_().add_(torch.clamp_min(x, 0, out=t))",
        "torch.abs(x, out=out).neg_().exp_().add_(1).log_().add_(torch.clamp_min(x, 0, out=t))",
    ],
    "gelu": [*_nn("gelu"), "torch.special.ndtr(x, out=out).mul_(x)"],
    "gelu_tanh": [*_nn("gelu", ", approximate='tanh'"), f"{_CUBIC}.sigmoid_().mul_(x)"],
    "silu": _SILU,
    "mish": [*_nn("mish"), "torch.exp(x, out=out).log1p_().tanh_().mul_(x)"],
    "relu6": [*_nn("hardtanh", ", 0, 6"), "torch.clamp(x, 0, 6, out=out)"],
    "relu2": ["torch.clamp_min(x, 0, out=out).mul_(out)"],
    "hard_tanh": [*_nn("hardtanh"), "torch.clamp(x, -1, 1, out=out)"],
    "hard_swish": _nn("hardswish"),
    "threshold": ["torch.threshold(x, 1, 0, out=out)"],
    "hard_shrink": ["torch.hardshrink(x, out=out)"],
    "soft_shrink": _nn("softshrink"),
    "tanh_shrink": ["torch.sub(x, torch.tanh(x, out=out), out=out)"],
    "celu": ["out = torch.celu(x)", *_nn("elu")],
    "swish": _SILU,
    "log_sigmoid": _nn("log_sigmoid"),
    "softsign": ["torch.div(x, torch.abs(x, out=out).add_(1), out=out)"],
    "squareplus": ["torch.mul(x, x, out=out).add_(4).sqrt_().add_(x).mul_(0.5)"],
    "sparse_plus": [f"{_SPARSE_SIGMOID}.mul_(out).clamp_min_(x)"],
    "sparse_sigmoid": [_SPARSE_SIGMOID],
    "exponential": ["torch.exp(x, out=out)"],
    "log1mexp": ["torch.neg(x, out=out).expm1_().neg_().log_()"],
    "softmax": ["torch._softmax(x, axis, False, out=out)", "out = x.softmax(axis)"],
    "log_softmax": ["torch._log_softmax(x, axis, False, out=out)", "out = x.log_softmax(axis)"],
    "logsumexp": ["torch.logsumexp(x, axis, out=out)"],
    "softmax_cross_entropy": ["out = nn.cross_entropy_loss(x, labels, None, 0)"],
    "hardmax": ["out.zero_().scatter_(axis, x.argmax(axis, True), 1)"],
    "glu": _nn("glu", ", axis"),
    "causal_softmax": [
        "torch._softmax(torch.add(mask, x, alpha=scale, out=t), axis, False, out=out)",
        "torch._softmax(torch.add(mask, x, alpha=scale, out=out), axis, False, out=out)",
        "out = (x * scale + mask).softmax(axis)",
    ],
}

BACKWARD = {
    "identity": ["out.copy_(g)"],
    "linear": ["torch.mul(g, 1.0, out=out)"],
    "sigmoid": _aten("sigmoid", "g, y"),
    "hard_sigmoid": _aten("hardsigmoid", "g, x"),
    "logit": _aten("logit", "g, x"),
    "tanh": _aten("tanh", "g, y"),
    "relu": _aten("threshold", "g, x, 0"),
    "leaky_relu": _aten("leaky_relu", "g, x, 0.01, False"),
    "prelu": _aten("leaky_relu", "g, x, 0.25, False"),
    "elu": _aten("elu", "g, 1, 1, 1, True, y"),
    "selu": _aten("elu", f"g, {_SELU}, 1, True, y"),
    "softplus": [*_aten("softplus", "g, x, 1, 20"), "torch.sigmoid(x, out=out).mul_(g)"],
    "gelu": _aten("gelu", "g, x"),
    "gelu_tanh": _aten("gelu", "g, x, approximate='tanh'"),
    "silu": _aten("silu", "g, x"),
    "mish": ["out = aten.mish_backward.default(g, x)"],
    "relu6": _aten("hardtanh", "g, x, 0, 6"),
    "relu2": ["torch.clamp_min(x, 0, out=out).mul_(g).mul_(2)"],
    "hard_tanh": _aten("hardtanh", "g, x, -1, 1"),
    "hard_swish": ["out = aten.hardswish_backward.default(g, x)"],
    "threshold": _aten("threshold", "g, x, 1"),
    "hard_shrink": _aten("hardshrink", "g, x, 0.5"),
    "soft_shrink": _aten("softshrink", "g, x, 0.5"),
    "tanh_shrink": ["torch.tanh(x, out=out).mul_(out).mul_(g)"],
    "celu": _aten("elu", "g, 1, 1, 1, False, x"),
    "swish": _aten("silu", "g, x"),
    "log_sigmoid": ["torch.neg(x, out=out).sigmoid_().mul_(g)"],
    "softsign": ["torch.div(g, torch.abs(x, out=out).add_(1).mul_(out), out=out)"],
    "squareplus": ["torch.mul(x, x, out=out).add_(4).rsqrt_().mul_(x).add_(1).mul_(g).mul_(0.5)"],
    "sparse_plus": [f"{_SPARSE_SIGMOID}.mul_(g)"],
    "sparse_sigmoid": ["aten.hardtanh_backward.grad_input(g, x, -1, 1, grad_input=out).mul_(0.5)"],
    "exponential": ["torch.mul(g, y, out=out)"],
    "log1mexp": ["torch.div(g, torch.expm1(x, out=out), out=out)"],
    "softmax": ["torch._softmax_backward_data(g, y, axis, y.dtype, grad_input=out)"],
    "log_softmax": ["torch._log_softmax_backward_data(g, y, axis, y.dtype, out=out)"],
    "glu": _aten("glu", "g, x, axis"),
}
