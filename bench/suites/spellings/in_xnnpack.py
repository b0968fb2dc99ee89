"""The built-in functions as LiteRT's operators, along the last axis."""

_SILU = "MUL(x, LOGISTIC(x))"
FORWARD = {
    "relu": ["RELU(x)"],
    "leaky_relu": ["LEAKY_RELU(x, alpha=0.01)"],
    "prelu": ["LEAKY_RELU(x, alpha=0.25)"],
    "sigmoid": ["LOGISTIC(x)"],
    "tanh": ["TANH(x)"],
    "elu": ["ELU(x)"],
    "celu": ["ELU(x)"],
    "softplus": ["LOG(ADD(EXP(x), 1.0))"],
    "gelu": ["GELU(x, approximate=False)"],
    "gelu_tanh": ["GELU(x, approximate=True)"],
    "silu": [_SILU],
    "swish": [_SILU],
    "mish": ["MUL(x, TANH(LOG(ADD(EXP(x), 1.0))))"],
    "relu6": ["RELU6(x)"],
    "hard_tanh": ["RELU_N1_TO_1(x)"],
    "hard_swish": ["HARD_SWISH(x)"],
    "exponential": ["EXP(x)"],
    "softmax": ["SOFTMAX(x, beta=1.0)"],
    "log_softmax": ["LOG_SOFTMAX(x)"],
}
