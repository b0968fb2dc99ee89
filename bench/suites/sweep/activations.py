"""Each activation with its parameters, in the words that NumPy and torch share.

An entry has the value, the slope and the second derivative. A flat piece is left out.
"""

_S = "s = sigmoid(x)"
_BELL = "0.3989422804014327 * exp(-0.5 * x * x)"
_CUBIC = "q = x * x; s = sigmoid(x * (1.5957691216057308 + 0.07135481627260025 * q))"
_STEEPNESS = "k = 1.5957691216057308 + 0.21406444881780073 * q"
_MISH = "t = tanh(log1p(exp(x))); s = sigmoid(x)"
_ELU = "{0} * expm1(minimum(x, 0){1}) + relu(x)"
_SELU, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
_SWISH = "z = beta * x; s = sigmoid(z)"


def _leaky(slope: str) -> tuple[str, ...]:
    return f"maximum({slope} * x, x)", f"maximum(indicator(x > 0), {slope})"


FORMULAS = {
    "identity": ("x + 0", "ones_like(x)"),
    "linear": ("slope * x", "ones_like(x) * slope"),
    "step": ("indicator(x >= threshold)", "zeros_like(x)"),
    "sigmoid": ("sigmoid(x)", f"{_S}; s * (1 - s)", f"{_S}; s * (1 - s) * (1 - 2 * s)"),
    "hard_sigmoid": (
        "clip(alpha * x + beta, 0, 1)",
        "indicator(abs(alpha * x + (beta - 0.5)) < 0.5) * alpha",
    ),
    "logit": ("log(x / (1 - x))", "1 / (x * (1 - x))", "(2 * x - 1) / square(x * (1 - x))"),
    "tanh": ("tanh(x)", "1 - square(tanh(x))", "t = tanh(x); 2 * t * (t * t - 1)"),
    "relu": ("relu(x)", "indicator(x > 0)"),
    "leaky_relu": _leaky("negative_slope"),
    "prelu": _leaky("alpha"),
    "srelu": (
        "left = minimum(x - t_left, 0); right = relu(x - t_right); "
        "x + (a_left - 1) * left + (a_right - 1) * right",
        "1 + (a_left - 1) * indicator(x <= t_left) + (a_right - 1) * indicator(x >= t_right)",
    ),
    "sine_relu": (
        "where(x > 0, x, epsilon * (sin(x) - cos(x)))",
        "where(x > 0, 1, epsilon * (sin(x) + cos(x)))",
        "indicator(x <= 0) * epsilon * (cos(x) - sin(x))",
    ),
    "elu": (
        _ELU.format("alpha", ""),
        "where(x > 0, 1, alpha * exp(x))",
        "indicator(x <= 0) * alpha * exp(x)",
    ),
    "selu": (
        f"{_SELU} * ({_ELU.format(_SELU_ALPHA, '')})",
        f"where(x > 0, {_SELU}, {_SELU * _SELU_ALPHA} * exp(x))",
        f"indicator(x <= 0) * {_SELU * _SELU_ALPHA} * exp(x)",
    ),
    "softplus": (
        "log1p(exp(beta * x)) / beta",
        "sigmoid(beta * x)",
        "s = sigmoid(beta * x); beta * s * (1 - s)",
    ),
    "gelu": ("gelu(x)", f"ndtr(x) + x * {_BELL}", f"(2 - x * x) * {_BELL}"),
    "gelu_tanh": (
        f"{_CUBIC}; x * s",
        f"{_CUBIC}; {_STEEPNESS}; s * (1 + x * k * (1 - s))",
        f"{_CUBIC}; {_STEEPNESS}; "
        "s * (1 - s) * (2 * k + 0.42812889763560146 * q + x * k * k * (1 - 2 * s))",
    ),
    "silu": (
        "silu(x)",
        f"{_S}; s * (1 + x * (1 - s))",
        f"{_S}; s * (1 - s) * (2 + x * (1 - 2 * s))",
    ),
    "mish": (
        "x * tanh(log1p(exp(x)))",
        f"{_MISH}; t + x * s * (1 - t * t)",
        f"{_MISH}; (1 - t * t) * s * (2 + x * (1 - s - 2 * t * s))",
    ),
    "relu6": ("clip(x, 0, 6)", "indicator((x > 0) & (x < 6))"),
    "relu2": ("square(relu(x))", "2 * relu(x)", "2 * indicator(x > 0)"),
    "hard_tanh": (
        "minimum(maximum(x, min_val), max_val)",
        "indicator((x > min_val) & (x < max_val))",
    ),
    "hard_swish": (
        "x * clip(x / 6 + 0.5, 0, 1)",
        "indicator(abs(x) < 3) * (x / 3 + 0.5) + indicator(x >= 3)",
        "indicator(abs(x) < 3) / 3",
    ),
    "threshold": ("where(x > threshold, x, value)", "indicator(x > threshold)"),
    "hard_shrink": ("x * (abs(x) > lambd)", "indicator(abs(x) > lambd)"),
    "soft_shrink": ("x - clip(x, -lambd, lambd)", "indicator(abs(x) > lambd)"),
    "tanh_shrink": ("x - tanh(x)", "square(tanh(x))", "t = tanh(x); 2 * t * (1 - t * t)"),
    "celu": (
        _ELU.format("alpha", " / alpha"),
        "exp(minimum(x, 0) / alpha)",
        "indicator(x <= 0) * exp(x / alpha) / alpha",
    ),
    "swish": (
        "x * sigmoid(beta * x)",
        f"{_SWISH}; s * (1 + z * (1 - s))",
        f"{_SWISH}; beta * s * (1 - s) * (2 + z * (1 - 2 * s))",
    ),
    "log_sigmoid": ("-log1p(exp(-x))", "sigmoid(-x)", f"{_S}; s * (s - 1)"),
    "softsign": ("x / (1 + abs(x))", "1 / square(1 + abs(x))", "-2 * sign(x) / (1 + abs(x)) ** 3"),
    "squareplus": (
        "0.5 * (x + sqrt(x * x + b))",
        "0.5 + 0.5 * x / sqrt(x * x + b)",
        "q = x * x + b; 0.5 * b / (q * sqrt(q))",
    ),
    "sparse_plus": (
        "maximum(square(clip(0.5 * x + 0.5, 0, 1)), x)",
        "clip(0.5 * x + 0.5, 0, 1)",
        "0.5 * indicator(abs(x) < 1)",
    ),
    "sparse_sigmoid": ("clip(0.5 * x + 0.5, 0, 1)", "0.5 * indicator(abs(x) < 1)"),
    "exponential": ("exp(x)",) * 3,
    "log1mexp": ("log(-expm1(-x))", "1 / expm1(x)", "r = 1 / expm1(x); -r * (1 + r)"),
    "inverse_softplus": (
        "log(expm1(beta * x)) / beta",
        "-1 / expm1(-beta * x)",
        "r = 1 / expm1(beta * x); -beta * r * (1 + r)",
    ),
}

# The value's derivative by each learnable parameter.
PARTIALS = {
    "prelu": ["minimum(x, 0)"],
    "swish": ["x * x * s * (1 - s)"],
    "srelu": [
        "(1 - a_left) * indicator(x <= t_left)",
        "minimum(x - t_left, 0)",
        "(1 - a_right) * indicator(x >= t_right)",
        "relu(x - t_right)",
    ],
}
