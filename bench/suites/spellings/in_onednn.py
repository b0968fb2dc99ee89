"""The built-in functions as oneDNN's primitives. The codes are from dnnl_types.h, version 3."""

_SOFTMAXES = {"softmax": 0x30000, "log_softmax": 0x30001}
_ACTIVATIONS = {  # the algorithm and its two parameters
    "relu": (0x20, 0, 0),
    "leaky_relu": (0x20, 0.01, 0),
    "prelu": (0x20, 0.25, 0),
    "tanh": (0x21, 0, 0),
    "elu": (0x22, 1, 0),
    "celu": (0x22, 1, 0),
    "softplus": (0x27, 1, 0),
    "hard_sigmoid": (0x28, 1 / 6, 0.5),
    "sigmoid": (0x29, 0, 0),
    "exponential": (0x2A, 0, 0),
    "gelu_tanh": (0x2B, 0, 0),
    "silu": (0x2C, 1, 0),
    "swish": (0x2C, 1, 0),
    "relu6": (0x2E, 0, 6),
    "hard_tanh": (0x2E, -1, 1),
    "gelu": (0x31, 0, 0),
    "mish": (0x33, 0, 0),
    "hard_swish": (0x34, 1 / 6, 0.5),
}

_STARTS = {name: f"plan.activation({kind}, {rest}" for name, (kind, *rest) in _ACTIVATIONS.items()}

FORWARD = {name: [f"{start}, x, out)"] for name, start in _STARTS.items()}
FORWARD |= {name: [f"plan.softmax({kind}, axis, x, out)"] for name, kind in _SOFTMAXES.items()}
BACKWARD = {name: [f"{start}, x, out, g)"] for name, start in _STARTS.items()}
