"""The built-in functions for JAX and torch.compile: formulas for both, and each one's own."""

_ELU = ["where(x > 0, x, exp(x) - 1)"]
_SILU = ["silu(x)", "x / (1 + exp(-x))"]
_TAILS = ["log1p(exp(-abs(x)))", "log(1 + exp(-abs(x)))"]

FORWARD = {
    "linear": ["1.0 * x"],
    "sigmoid": ["sigmoid(x)"],
    "tanh": ["tanh(x)"],
    "relu": ["relu(x)", "where(x < 0, 0, x)"],
    "srelu": ["where(x <= -1, 0.1 * x - 0.9, where(x >= 1, 0.5 * x + 0.5, x))"],
    "sine_relu": ["where(x > 0, x, 0.0025 * (sin(x) - cos(x)))"],
    "elu": _ELU,
    "softplus": [f"maximum(x, 0) + {tail}" for tail in _TAILS],
    "gelu": ["gelu(x)", "0.5 * x * (1 + erf(x * 0.5**0.5))"],
    "gelu_tanh": ["x * sigmoid(x * (1.5957691216057308 + 0.07135481627260025 * x * x))"],
    "silu": _SILU,
    "mish": [
        "x * tanh(log1p(exp(x)))",
        "x * tanh(log(1 + exp(x)))",
        "e = exp(minimum(x, 20)); n = e * (e + 2); x * n / (n + 2)",
    ],
    "relu2": ["square(relu(x))"],
    "threshold": ["where(x > 1, x, 0)"],
    "hard_shrink": ["where(abs(x) > 0.5, x, 0)"],
    "soft_shrink": ["x - clip(x, -0.5, 0.5)"],
    "tanh_shrink": ["x - tanh(x)"],
    "celu": _ELU,
    "swish": _SILU,
    "log_sigmoid": [f"minimum(x, 0) - {tail}" for tail in _TAILS],
    "exponential": ["exp(x)"],
    "log1mexp": ["log(-expm1(-x))", "log(1 - exp(-x))"],
}

# Beside what differentiating the forward spellings gives.
BACKWARD = {
    "sigmoid": ["g * y * (1 - y)"],
    "tanh": ["g * (1 - y * y)"],
    "elu": ["where(y > 0, g, g * (y + 1))"],
    "softplus": ["g * sigmoid(x)"],
    "gelu": ["g * (0.5 + 0.5 * erf(x * 0.5**0.5) + x * exp(-0.5 * x * x) * (2 * pi) ** -0.5)"],
    "silu": ["s = sigmoid(x); g * s * (1 + x * (1 - s))"],
    "exponential": ["g * y"],
    "softmax": ["y * (g - (g * y).sum(axis, keepdims=True))"],
    "log_softmax": ["g - exp(y) * g.sum(axis, keepdims=True)"],
}

_SAME_NAME_IN_JAX = """hard_sigmoid leaky_relu elu selu softplus mish relu6 hard_tanh hard_swish
    celu log_sigmoid squareplus sparse_plus sparse_sigmoid log1mexp"""
JAX = {name: [f"nn.{name}(x)"] for name in _SAME_NAME_IN_JAX.split()} | {
    "identity": ["copy(x)"],
    "step": ["(x >= 0).astype(x.dtype)"],
    "logit": ["special.logit(x)"],
    "prelu": ["nn.leaky_relu(x, 0.25)"],
    "gelu_tanh": ["nn.gelu(x, approximate=True)"],
    "softsign": ["nn.soft_sign(x)"],
    **{name: [f"nn.{name}(x, axis)"] for name in ("softmax", "log_softmax", "logsumexp", "glu")},
    "softmax_cross_entropy": [
        "nn.logsumexp(x, axis) - take_along_axis(x, expand_dims(labels, axis), axis).squeeze(axis)"
    ],
    "hardmax": ["nn.one_hot(argmax(x, axis), x.shape[axis], dtype=x.dtype, axis=axis)"],
    "causal_softmax": [
        "nn.softmax(x * scale, where=tri(x.shape[-1], dtype=bool))",
        "nn.softmax(where(tri(x.shape[-1], dtype=bool), x * scale, -inf))",
    ],
}

TORCH = {name: [f"F.{name}(x)"] for name in ("leaky_relu", "elu", "softplus", "mish")} | {
    "gelu_tanh": ["F.gelu(x, approximate='tanh')"],
    **{name: [f"{name}(x, axis)"] for name in ("softmax", "log_softmax", "logsumexp")},
    "softmax_cross_entropy": ["F.cross_entropy(x, labels, reduction='none')"],
    "glu": ["F.glu(x, axis)"],
    "causal_softmax": [
        "i = arange(x.shape[-1]); softmax(where(i[:, None] >= i, x * scale, -inf), -1)"
    ],
}
