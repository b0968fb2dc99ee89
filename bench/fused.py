"""Published formulas for `fa.activation` and `fa.fuse`, each with its derivative by hand."""

from __future__ import annotations

from dataclasses import replace

from .formula import definition, differentiated, translations
from .problem import ROW_LENGTH, ROWS, Input, Problem

_WORDS = {word: [f"fa.{word}({{0}})"] for word in ("relu", "sigmoid", "silu", "gelu")}
_X, _BIAS = Input("x"), Input("bias", (ROW_LENGTH,), "z")
_G = Input("g", values="z")

Pair = tuple[Problem, Problem]  # forward and backward


def _scalar(name: str, value: float) -> Input:
    return Input(name, (), f"{value} + 0 * z")


def _traced(decorator: str, arguments: list[str], value: str) -> str:
    (formula,) = translations(value, _WORDS)
    return f"@fa.{decorator}\n{definition('fused', arguments, formula)}"


def _keywords(names: list[str]) -> str:
    return ", ".join(f"{name}={name}" for name in names)


def _backward(
    forward: Problem, call: str, by_hand: str, wrt: list[str], gs: tuple[Input, ...] = (_G,)
) -> Problem:
    automatic = differentiated(forward.formulas[0], wrt, f"({', '.join(g.name for g in gs)})")
    return replace(
        forward,
        label=f"{forward.label}, backward",
        inputs=(*forward.inputs, *gs),
        call=call,
        formulas=(by_hand,),
        own=(("jax", automatic), ("torch.compile", automatic)),
    )


def activation(label: str, value: str, inputs: tuple[Input, ...] = (_X,)) -> Problem:
    names = [each.name for each in inputs]
    call = f"fused({', '.join(names)}, out=out)"
    return Problem(label, inputs, call, (value,), definition=_traced("activation", names, value))


def _activation(label: str, value: str, by_hand: str, *parameters: Input) -> Pair:
    """Every parameter is learnt, so the backward pass gives its gradient too."""
    forward = activation(label, value, (_X, *parameters))
    names = forward.arguments
    call = "fused.backward(g, x=x, out=out)"
    if parameters:
        sums = ", ".join(f"d[{name!r}]" for name in names[1:])
        call = f"dx, d = fused.backward_with_params(g, {_keywords(names)}, out=out[0])"
        call += f"; out = dx, {sums}"
    return forward, _backward(forward, call, by_hand, names)


def _fuse(
    label: str,
    value: str,
    by_hand: str,
    inputs: tuple[Input, ...],
    wrt: list[str] | None = None,
    gs: tuple[Input, ...] = (_G,),
) -> Pair:
    names = [each.name for each in inputs]
    wrt = wrt or names
    call = f"fused({', '.join(names)}, out=out)"
    forward = Problem(label, inputs, call, (value,), definition=_traced("fuse", names, value))
    g = f"({', '.join(each.name for each in gs)})"
    call = f"fused.backward({g}, {_keywords(names)}, out=into, wrt={tuple(wrt)})"
    backward = _backward(forward, call, by_hand, wrt, gs)
    return forward, replace(backward, setup=f"into = dict(zip({wrt}, out))")


def _rotary() -> Pair:
    """As in Llama: a token has 8 heads of 128, whose halves are the two coordinates."""
    heads, angles = (ROWS, 8, 128), (ROWS, 1, 64)
    inputs = Input("x", heads), Input("c", angles, "cos(3 * z)"), Input("s", angles, "sin(3 * z)")
    halves = "a = {0}[..., :64]; b = {0}[..., 64:]"
    turned = "a * c - b * s, b * c + a * s"
    traced = _traced("fuse", ["a", "b", "c", "s"], turned)
    setup = f"{halves.format('x')}; into = out[..., :64], out[..., 64:]"
    value = f"{halves.format('x')}; concatenate(({turned}), -1)"
    forward = Problem(
        "rotary embedding", inputs, "fused(a, b, c, s, out=into)", (value,), (), traced, setup
    )
    backward = _backward(
        forward,
        "fused.backward(gs, a=a, b=b, c=c, s=s, out=into, wrt=('a', 'b'))",
        f"{halves.format('g')}; concatenate((a * c + b * s, b * c - a * s), -1)",
        ["x"],
        (Input("g", heads, "z"),),
    )
    setup += "\ngs = g[..., :64], g[..., 64:]; into = dict(zip('ab', into))"
    return forward, replace(backward, setup=setup)


BIAS_GELU = _activation(
    "gelu(x + bias)",
    "z = x + bias; gelu(z)",
    "z = x + bias; dx = g * (ndtr(z) + z * exp(-0.5 * z * z) * 0.3989422804014327); dx, dx.sum(0)",
    _BIAS,
)

PAIRS = (
    _activation(  # Fernandez and Mali, 2024
        "TeLU",
        "x * tanh(exp(x))",
        "e = exp(x); t = tanh(e); g * (t + x * e * (1 - t * t))",
    ),
    _activation(  # Ziyin et al., 2020, with a frequency for each channel
        "Snake",
        "x + sin(alpha * x) ** 2 / alpha",
        "r = 1 / alpha; z = 2 * alpha * x; s = sin(z); "
        "g * (1 + s), (g * (x * s - 0.5 * r * (1 - cos(z)))).sum(0) * r",
        Input("alpha", (ROW_LENGTH,), "exp(0.25 * z)"),
    ),
    _activation(  # Gemma 2
        "soft-capping",
        "30 * tanh(x / 30)",
        "t = tanh(x / 30); g * (1 - t * t)",
    ),
    _activation(  # Yu et al., 2022
        "StarReLU",
        "scale * relu(x) ** 2 + bias",
        "r = relu(x); p = g * r; 2 * scale * p, (p * r).sum(), g.sum()",
        _scalar("scale", 0.8944),
        _scalar("bias", -0.4472),
    ),
    _activation(  # Huang and Schlag, 2024; the alphas have been through their softplus
        "xIELU",
        "where(x > 0, alpha_p * x * x, alpha_n * (expm1(minimum(x, -1e-6)) - x)) + 0.5 * x",
        "p = relu(x); e = expm1(minimum(x, -1e-6)); n = where(x > 0, 0, g); q = g * p; "
        "2 * alpha_p * q + alpha_n * n * where(x < -1e-6, e, -1) + 0.5 * g, "
        "(q * p).sum(), (n * (e - x)).sum()",
        _scalar("alpha_p", 0.8),
        _scalar("alpha_n", 0.8),
    ),
    BIAS_GELU,
    _fuse(  # the residual's gradient is g, which nobody would copy
        "silu(x + bias) + residual",
        "z = x + bias; silu(z) + residual",
        "z = x + bias; s = sigmoid(z); dx = g * s * (1 + z * (1 - s)); dx, dx.sum(0)",
        (_X, _BIAS, Input("residual")),
        wrt=["x", "bias"],
    ),
    _fuse(  # gpt-oss
        "SwiGLU with clamps",
        "a = minimum(gate, 7.0); a * sigmoid(1.702 * a) * (clip(up, -7.0, 7.0) + 1)",
        "a = minimum(gate, 7.0); z = 1.702 * a; s = sigmoid(z); p = g * s; "
        "where(gate < 7, p * (1 + z * (1 - s)) * (clip(up, -7.0, 7.0) + 1), 0), "
        "where(abs(up) < 7, p * a, 0)",
        (Input("gate"), Input("up")),
    ),
    _fuse(
        "LSTM cell",
        "new = sigmoid(f) * c + sigmoid(i) * tanh(u); sigmoid(o) * tanh(new), new",
        "si = sigmoid(i); sf = sigmoid(f); so = sigmoid(o); tu = tanh(u); "
        "t = tanh(sf * c + si * tu); p = dh * so; d = dc + p * (1 - t * t); "
        "q = d * si; r = d * sf; "
        "q * tu * (1 - si), r * c * (1 - sf), q * (1 - tu * tu), p * t * (1 - so), r",
        tuple(map(Input, "ifuoc")),
        gs=(Input("dh", values="z"), Input("dc", values="z")),
    ),
    _rotary(),
)
PROBLEMS = tuple(problem for direction in zip(*PAIRS, strict=True) for problem in direction)
