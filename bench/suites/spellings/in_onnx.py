"""The built-in functions as ONNX graphs."""

import math

_CONSTANTS = {
    "zero": 0,
    "quarter": 0.25,
    "half": 0.5,
    "one": 1,
    "four": 4,
    "six": 6,
    "minus_half": -0.5,
    "minus_one": -1,
    "root_half": math.sqrt(0.5),
    "peak": 1 / math.sqrt(2 * math.pi),
    "linear": 2 * math.sqrt(2 / math.pi),
    "cubic": 0.044715 * 2 * math.sqrt(2 / math.pi),
}
SPARES = {name: f"array({value}, x.dtype)" for name, value in _CONSTANTS.items()}
SPARES["axes"] = "array([axis], int64)"

_SILU = ["s = Sigmoid(x); out = Mul(x, s)", "out = com.microsoft.QuickGelu<alpha=1.0>(x)"]

FORWARD = {
    "identity": ["out = Identity(x)"],
    "linear": ["out = Mul(x, one)"],
    "step": ["m = GreaterOrEqual(x, zero); out = CastLike(m, x)"],
    "sigmoid": ["out = Sigmoid(x)"],
    "hard_sigmoid": ["out = HardSigmoid<alpha=0.16666667, beta=0.5>(x)"],
    "logit": ["q = Sub(one, x); r = Div(x, q); out = Log(r)"],
    "tanh": ["out = Tanh(x)"],
    "relu": ["out = Relu(x)", "out = Max(x, zero)"],
    "leaky_relu": ["out = LeakyRelu<alpha=0.01>(x)"],
    "prelu": ["out = PRelu(x, quarter)", "out = LeakyRelu<alpha=0.25>(x)"],
    "elu": ["out = Elu(x)", "n = Min(x, zero); e = Exp(n); m = Sub(e, one); out = Max(x, m)"],
    "selu": ["out = Selu(x)"],
    "softplus": [
        "out = Softplus(x)",
        "a = Abs(x); n = Neg(a); e = Exp(n); p = Add(e, one); l = Log(p); r = Relu(x); "
        "out = Add(l, r)",
    ],
    "gelu": ["out = Gelu(x)", "out = com.microsoft.Gelu(x)"],
    "gelu_tanh": [
        'out = Gelu<approximate="tanh">(x)',
        "out = com.microsoft.FastGelu(x)",
        "q = Mul(x, x); c = Mul(q, cubic); p = Add(c, linear); z = Mul(p, x); s = Sigmoid(z); "
        "out = Mul(x, s)",
    ],
    "silu": _SILU,
    "mish": [
        "out = Mish(x)",
        "e = Exp(x); p = Add(e, one); l = Log(p); t = Tanh(l); out = Mul(x, t)",
    ],
    "relu6": ["out = Clip(x, zero, six)"],
    "relu2": ["r = Relu(x); out = Mul(r, r)"],
    "hard_tanh": ["out = Clip(x, minus_one, one)"],
    "hard_swish": ["out = HardSwish(x)"],
    "threshold": ["out = ThresholdedRelu(x)"],
    "hard_shrink": ["out = Shrink<lambd=0.5>(x)"],
    "soft_shrink": [
        "out = Shrink<lambd=0.5, bias=0.5>(x)",
        "c = Clip(x, minus_half, half); out = Sub(x, c)",
    ],
    "tanh_shrink": ["t = Tanh(x); out = Sub(x, t)"],
    "celu": ["out = Celu(x)", "out = Elu(x)"],
    "swish": _SILU,
    "log_sigmoid": ["n = Neg(x); s = Softplus(n); out = Neg(s)"],
    "softsign": ["out = Softsign(x)"],
    "squareplus": [
        "q = Mul(x, x); p = Add(q, four); r = Sqrt(p); s = Add(r, x); out = Mul(s, half)"
    ],
    "sparse_plus": ["s = HardSigmoid<alpha=0.5, beta=0.5>(x); q = Mul(s, s); out = Max(x, q)"],
    "sparse_sigmoid": ["out = HardSigmoid<alpha=0.5, beta=0.5>(x)"],
    "exponential": ["out = Exp(x)"],
    "log1mexp": ["n = Neg(x); e = Exp(n); q = Sub(one, e); out = Log(q)"],
    "softmax": ["out = Softmax<axis={axis}>(x)"],
    "log_softmax": ["out = LogSoftmax<axis={axis}>(x)"],
    "logsumexp": ["out = ReduceLogSumExp<keepdims=0>(x, axes)"],
    "softmax_cross_entropy": ['out = SoftmaxCrossEntropyLoss<reduction="none">(x, labels)'],
    "hardmax": ["out = Hardmax<axis={axis}>(x)"],
    "glu": ["a, b = Split<axis={axis}, num_outputs=2>(x); s = Sigmoid(b); out = Mul(a, s)"],
    "causal_softmax": ["s = Mul(x, scale); m = Add(s, mask); out = Softmax(m)"],
}

# The inference package has no gradient operators, so the commonest are composed.
BACKWARD = {
    "sigmoid": ["q = Sub(one, y); d = Mul(q, y); out = Mul(d, g)"],
    "tanh": ["q = Mul(y, y); d = Sub(one, q); out = Mul(d, g)"],
    "softplus": ["s = Sigmoid(x); out = Mul(s, g)"],
    "gelu": [
        "z = Mul(x, root_half); f = Erf(z); p = Add(f, one); cdf = Mul(p, half); q = Mul(x, x); "
        "h = Mul(q, minus_half); e = Exp(h); pdf = Mul(e, peak); t = Mul(pdf, x); "
        "d = Add(cdf, t); out = Mul(d, g)"
    ],
    "silu": [
        "s = Sigmoid(x); q = Sub(one, s); t = Mul(q, x); p = Add(t, one); d = Mul(p, s); "
        "out = Mul(d, g)"
    ],
}
