"""What each elementwise activation is: its formula, range, parameters and other names.

The compiled activations, the reference, the stubs and the manual all read this list.
"""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple


class Domain(Enum):
    """The values that a parameter may take, as an error message words them."""

    NUMBER = "a number, not NaN"
    FINITE = "finite"
    INVERTIBLE = "finite, and neither 0 nor subnormal"
    NON_NEGATIVE = "finite and not negative"


class Parameter(NamedTuple):
    name: str
    default: float
    domain: Domain = Domain.FINITE
    clips: bool = False  # the output stops at it, so a slope from y needs it rounded as y was


class Description(NamedTuple):
    name: str
    summary: str
    formula: str
    range: str  # with the default parameters
    parameters: tuple[Parameter, ...] = ()
    aliases: tuple[str, ...] = ()
    from_y: bool = False  # the output determines the derivative ...
    from_y_unless_negative: str | None = None  # ... unless this parameter folds the curve
    learnable: bool = False  # has backward_with_params
    ordered: bool = False  # the first parameter may not exceed the second


_DESCRIPTIONS = (
    Description("identity", "The input, unchanged", "x", "(-inf, inf)", from_y=True),
    Description(
        "linear",
        "A line through the origin",
        "slope * x",
        "(-inf, inf)",
        (Parameter("slope", 1.0),),
        from_y=True,
    ),
    Description(
        "step",
        "The binary step",
        "1 if x >= threshold, else 0",
        "{0, 1}",
        (Parameter("threshold", 0.0, Domain.NUMBER),),
        aliases=("binary_step",),
        from_y=True,
    ),
    Description(
        "sigmoid",
        "The logistic function",
        "1 / (1 + exp(-x))",
        "[0, 1]",
        aliases=("logistic", "expit"),
        from_y=True,
    ),
    Description(
        "hard_sigmoid",
        "A sigmoid of three straight pieces",
        "clip(alpha * x + beta, 0, 1)",
        "[0, 1]",
        (Parameter("alpha", 1 / 6), Parameter("beta", 0.5)),
    ),
    Description(
        "logit",
        "The inverse of the sigmoid; NaN outside [0, 1]",
        "log(x / (1 - x))",
        "(-inf, inf)",
    ),
    Description("tanh", "The hyperbolic tangent", "tanh(x)", "[-1, 1]", from_y=True),
    Description("relu", "The rectified linear unit", "max(x, 0)", "[0, inf)", from_y=True),
    Description(
        "leaky_relu",
        "A ReLU that keeps a slope below 0",
        "x if x > 0, else negative_slope * x",
        "(-inf, inf)",
        (Parameter("negative_slope", 0.01),),
        from_y=True,
        from_y_unless_negative="negative_slope",
    ),
    Description(
        "prelu",
        "The parametric ReLU, whose slope below 0 is learnt",
        "x if x > 0, else alpha * x",
        "(-inf, inf)",
        (Parameter("alpha", 0.25),),
        learnable=True,
    ),
    Description(
        "srelu",
        "The S-shaped ReLU, whose two corners and outer slopes are learnt",
        "t_left + a_left * (x - t_left) if x <= t_left; "
        "t_right + a_right * (x - t_right) if x >= t_right; else x",
        "(-inf, inf)",
        (
            Parameter("t_left", -1.0, Domain.NUMBER),
            Parameter("a_left", 0.1),
            Parameter("t_right", 1.0, Domain.NUMBER),
            Parameter("a_right", 0.5),
        ),
        learnable=True,
    ),
    Description(
        "sine_relu",
        "A ReLU with a small wave below 0",
        "x if x > 0, else epsilon * (sin(x) - cos(x))",
        "[-0.0036, inf)",
        (Parameter("epsilon", 0.0025),),
    ),
    Description(
        "elu",
        "The exponential linear unit",
        "x if x > 0, else alpha * (exp(x) - 1)",
        "[-1, inf)",
        (Parameter("alpha", 1.0),),
        from_y=True,
        from_y_unless_negative="alpha",
    ),
    Description(
        "selu",
        "The ELU scaled to keep a layer's mean at 0 and its variance at 1",
        "1.0507 * elu(x, alpha=1.6733)",
        "[-1.7581, inf)",
        from_y=True,
    ),
    Description(
        "softplus",
        "A smooth ReLU whose derivative is the sigmoid",
        "log(1 + exp(beta * x)) / beta",
        "[0, inf)",
        (Parameter("beta", 1.0, Domain.INVERTIBLE),),
        from_y=True,
    ),
    Description(
        "gelu",
        "The Gaussian error linear unit, exact; Phi is the standard normal CDF",
        "x * Phi(x)",
        "[-0.17, inf)",
        aliases=("gelu_python",),
    ),
    Description(
        "gelu_tanh",
        "The tanh approximation of the GELU, as in GPT-2",
        "x * sigmoid(2 * sqrt(2 / pi) * (x + 0.044715 * x**3))",
        "[-0.171, inf)",
        aliases=("gelu_new", "gelu_pytorch_tanh", "gelu_python_tanh", "gelu_fast", "gelu_accurate"),
    ),
    Description("silu", "The sigmoid linear unit", "x * sigmoid(x)", "[-0.279, inf)"),
    Description("mish", "A smooth, self-gated ReLU", "x * tanh(softplus(x))", "[-0.309, inf)"),
    Description("relu6", "A ReLU capped at 6", "clip(x, 0, 6)", "[0, 6]", from_y=True),
    Description(
        "relu2",
        "The squared ReLU",
        "max(x, 0)**2",
        "[0, inf)",
        aliases=("squared_relu", "relu_squared"),
    ),
    Description(
        "hard_tanh",
        "A tanh of three straight pieces",
        "clip(x, min_val, max_val)",
        "[-1, 1]",
        (
            Parameter("min_val", -1.0, Domain.NUMBER, clips=True),
            Parameter("max_val", 1.0, Domain.NUMBER, clips=True),
        ),
        from_y=True,
        ordered=True,
    ),
    Description(
        "hard_swish",
        "The SiLU with a hard sigmoid for its gate",
        "x * clip(x + 3, 0, 6) / 6",
        "[-0.375, inf)",
        aliases=("hard_silu",),
    ),
    Description(
        "threshold",
        "The input above a threshold, a constant up to it",
        "x if x > threshold, else value",
        "{0} and (1, inf)",
        (Parameter("threshold", 1.0, Domain.NUMBER), Parameter("value", 0.0, Domain.NUMBER)),
        aliases=("thresholded_relu",),
    ),
    Description(
        "hard_shrink",
        "Small inputs become 0",
        "x if abs(x) > lambd, else 0",
        "(-inf, -0.5), {0} and (0.5, inf)",
        (Parameter("lambd", 0.5, Domain.NON_NEGATIVE),),
    ),
    Description(
        "soft_shrink",
        "Every input moves towards 0, and stops there",
        "sign(x) * max(abs(x) - lambd, 0)",
        "(-inf, inf)",
        (Parameter("lambd", 0.5, Domain.NON_NEGATIVE),),
    ),
    Description("tanh_shrink", "A smooth soft shrink", "x - tanh(x)", "(-inf, inf)"),
    Description(
        "celu",
        "An ELU whose derivative is continuous for every alpha",
        "x if x > 0, else alpha * (exp(x / alpha) - 1)",
        "[-1, inf)",
        (Parameter("alpha", 1.0, Domain.INVERTIBLE),),
    ),
    Description(
        "swish",
        "The SiLU with a sharpness that can be learnt",
        "x * sigmoid(beta * x)",
        "[-0.279, inf)",
        (Parameter("beta", 1.0),),
        learnable=True,
    ),
    Description("log_sigmoid", "The logarithm of the sigmoid", "log(sigmoid(x))", "(-inf, 0]"),
    Description("softsign", "An S-curve that saturates slowly", "x / (1 + abs(x))", "[-1, 1]"),
    Description(
        "squareplus",
        "A smooth ReLU with no exponential",
        "(x + sqrt(x**2 + b)) / 2",
        "[0, inf)",
        (Parameter("b", 4.0, Domain.NON_NEGATIVE),),
    ),
    Description(
        "sparse_plus",
        "A smooth ReLU that is exactly 0 below -1",
        "0 if x <= -1; x if x >= 1; else (x + 1)**2 / 4",
        "[0, inf)",
    ),
    Description(
        "sparse_sigmoid", "The derivative of sparse_plus", "clip((x + 1) / 2, 0, 1)", "[0, 1]"
    ),
    Description(
        "exponential", "The exponential", "exp(x)", "[0, inf)", aliases=("exp",), from_y=True
    ),
    Description(
        "log1mexp",
        "The log of a complementary probability; NaN below 0",
        "log(1 - exp(-x))",
        "(-inf, 0]",
    ),
)

DESCRIPTIONS: dict[str, Description] = {entry.name: entry for entry in _DESCRIPTIONS}
ACTIVATIONS: tuple[str, ...] = tuple(DESCRIPTIONS)

# Names that stand for an activation with parameters already set.
PRESETS: dict[str, tuple[str, dict[str, float]]] = {"quick_gelu": ("swish", {"beta": 1.702})}

# Each gated unit, and the activation that its gate goes through.
GATES: dict[str, str] = {
    "swiglu": "silu",
    "geglu": "gelu",
    "geglu_tanh": "gelu_tanh",
    "reglu": "relu",
}
