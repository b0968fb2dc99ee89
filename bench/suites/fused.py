"""Published formulas for `fa.activation` and `fa.fuse`, each with its derivative by hand."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from timeit import repeat

import numpy as np

import fastact

from ..harness.library import Entry
from ..harness.row import Row, drawn
from ..harness.runner import Runner
from ..harness.source import definition, differentiated, translations
from ..harness.tables import Table, number
from ..libraries import COMPILERS, NUMPY
from .comparisons import Names, Tables, dimensions, ours, with_first, with_peers
from .rows import IN_CACHE, LARGE, WIDTH, built_in, formula, negative

_WORDS = {word: [f"fa.{word}({{0}})"] for word in ("relu", "sigmoid", "silu", "gelu")}
_X, _G, _BIAS = drawn(), drawn("z"), drawn("z", "1024")

Pair = tuple[Row, Row]  # forward and backward


def _scalar(value: float) -> str:
    return drawn(f"{value} + 0 * z", "")


def _traced(decorator: str, arguments: list[str], value: str) -> str:
    (text,) = translations(value, _WORDS)
    return f"@fa.{decorator}\n{definition('fused', arguments, text)}"


def _keywords(names: list[str]) -> str:
    return ", ".join(f"{name}={name}" for name in names)


def _forward(decorator: str, label: str, value: str, inputs: dict[str, str]) -> Row:
    call = f"fused({', '.join(inputs)}, out=out)"
    return formula(label, inputs, call, value, setup=_traced(decorator, list(inputs), value))


def _backward(
    forward: Row, call: str, by_hand: str, wrt: list[str], gs: dict[str, str], setup: str = ""
) -> Row:
    own = dict.fromkeys(COMPILERS, (differentiated(forward.reference, wrt, f"({', '.join(gs)})"),))
    label, inputs = f"{forward.label}, backward", {**forward.inputs, **gs}
    return formula(label, inputs, call, by_hand, own, setup=f"{forward.setup}\n{setup}")


def _activation(label: str, value: str, by_hand: str, **parameters: str) -> Pair:
    """Every parameter is learnt, so the backward pass gives its gradient too."""
    forward, names = (
        _forward("activation", label, value, {"x": _X, **parameters}),
        ["x", *parameters],
    )
    call = "fused.backward(g, x=x, out=out)"
    if parameters:
        sums = ", ".join(f"d[{name!r}]" for name in parameters)
        call = f"dx, d = fused.backward_with_params(g, {_keywords(names)}, out=out[0])"
        call += f"; out = dx, {sums}"
    return forward, _backward(forward, call, by_hand, names, {"g": _G})


def _fuse(
    label: str,
    value: str,
    by_hand: str,
    inputs: dict[str, str],
    wrt: list[str] | None = None,
    gs: tuple[str, ...] = ("g",),
) -> Pair:
    forward, wrt = _forward("fuse", label, value, inputs), wrt or list(inputs)
    call = (
        f"fused.backward(({', '.join(gs)}), {_keywords(list(inputs))}, out=into, wrt={tuple(wrt)})"
    )
    setup = f"into = dict(zip({wrt}, {'out' if len(wrt) > 1 else '[out]'}))"
    return forward, _backward(forward, call, by_hand, wrt, dict.fromkeys(gs, _G), setup)


def _rotary() -> Pair:
    """As in Llama: a token has 8 heads of 128, whose halves are the two coordinates."""
    heads, angles = "batch, 8, 128", "batch, 1, 64"
    inputs = {
        "x": drawn(shape=heads),
        "c": drawn("cos(3 * z)", angles),
        "s": drawn("sin(3 * z)", angles),
    }
    halves = "a = {0}[..., :64]; b = {0}[..., 64:]"
    turned = "a * c - b * s, b * c + a * s"
    traced = _traced("fuse", ["a", "b", "c", "s"], turned)
    setup = f"{traced}\n{halves.format('x')}; into = out[..., :64], out[..., 64:]"
    value = f"{halves.format('x')}; concatenate(({turned}), -1)"
    forward = formula("rotary embedding", inputs, "fused(a, b, c, s, out=into)", value, setup=setup)
    return forward, _backward(
        forward,
        "fused.backward(gs, a=a, b=b, c=c, s=s, out=into, wrt=('a', 'b'))",
        f"{halves.format('g')}; concatenate((a * c + b * s, b * c - a * s), -1)",
        ["x"],
        {"g": drawn("z", heads)},
        "gs = g[..., :64], g[..., 64:]; into = dict(zip('ab', into))",
    )


BIAS_GELU = _activation(
    "gelu(x + bias)",
    "z = x + bias; gelu(z)",
    "z = x + bias; dx = g * (ndtr(z) + z * exp(-0.5 * z * z) * 0.3989422804014327); dx, dx.sum(0)",
    bias=_BIAS,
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
        alpha=drawn("exp(0.25 * z)", "1024"),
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
        scale=_scalar(0.8944),
        bias=_scalar(-0.4472),
    ),
    _activation(  # Huang and Schlag, 2024; the alphas have been through their softplus
        "xIELU",
        "where(x > 0, alpha_p * x * x, alpha_n * (expm1(minimum(x, -1e-6)) - x)) + 0.5 * x",
        "p = relu(x); e = expm1(minimum(x, -1e-6)); n = where(x > 0, 0, g); q = g * p; "
        "2 * alpha_p * q + alpha_n * n * where(x < -1e-6, e, -1) + 0.5 * g, "
        "(q * p).sum(), (n * (e - x)).sum()",
        alpha_p=_scalar(0.8),
        alpha_n=_scalar(0.8),
    ),
    BIAS_GELU,
    _fuse(  # the residual's gradient is g, which nobody would copy
        "silu(x + bias) + residual",
        "z = x + bias; silu(z) + residual",
        "z = x + bias; s = sigmoid(z); dx = g * s * (1 + z * (1 - s)); dx, dx.sum(0)",
        {"x": _X, "bias": _BIAS, "residual": _X},
        wrt=["x", "bias"],
    ),
    _fuse(  # gpt-oss
        "SwiGLU with clamps",
        "a = minimum(gate, 7.0); a * sigmoid(1.702 * a) * (clip(up, -7.0, 7.0) + 1)",
        "a = minimum(gate, 7.0); z = 1.702 * a; s = sigmoid(z); p = g * s; "
        "where(gate < 7, p * (1 + z * (1 - s)) * (clip(up, -7.0, 7.0) + 1), 0), "
        "where(abs(up) < 7, p * a, 0)",
        {"gate": _X, "up": _X},
    ),
    _fuse(
        "LSTM cell",
        "new = sigmoid(f) * c + sigmoid(i) * tanh(u); sigmoid(o) * tanh(new), new",
        "si = sigmoid(i); sf = sigmoid(f); so = sigmoid(o); tu = tanh(u); "
        "t = tanh(sf * c + si * tu); p = dh * so; d = dc + p * (1 - t * t); "
        "q = d * si; r = d * sf; "
        "q * tu * (1 - si), r * c * (1 - sf), q * (1 - tu * tu), p * t * (1 - so), r",
        dict.fromkeys("ifuoc", _X),
        gs=("dh", "dc"),
    ),
    _rotary(),
)

_HUBER = "d = x - y; a = abs(d); where(a < 1, 0.5 * d * d, a - 0.5)"
_ADAM = (
    "a = 0.9 * m + 0.1 * grad; b = 0.999 * v + 0.001 * grad * grad; "
    "w - 0.001 * a / (sqrt(b) + 1e-8), a, b"
)
_RATIO = "p = ((0.03 * x + 0.2) * x + 0.5) * x + 0.02; q = (0.06 * x + 0.01) * x + 1"
# With no elementary function, which is where a compiler has most to gain.
CHEAP_PAIRS = (
    _activation(
        "a ratio of polynomials",
        f"{_RATIO}; p / q",
        f"{_RATIO}; g * (((0.09 * x + 0.4) * x + 0.5) - p / q * (0.12 * x + 0.01)) / q",
    ),
    _fuse("Huber loss", _HUBER, "g * clip(x - y, -1, 1)", {"x": _X, "y": _X}, wrt=["x"]),
    _activation(
        "smoothstep",
        "t = clip(x * 0.25 + 0.5, 0, 1); t * t * (3 - 2 * t)",
        "t = clip(x * 0.25 + 0.5, 0, 1); 1.5 * g * t * (1 - t)",
    ),
    (_forward("fuse", "Adam step", _ADAM, {"w": _X, "grad": _G, "m": _G, "v": drawn("z * z")}),),
)


def _by_direction(pairs: Iterable[tuple[Row, ...]]) -> tuple[Row, ...]:
    return tuple(row for k in (0, 1) for pair in pairs for row in pair[k : k + 1])


ROWS, CHEAP_ROWS = _by_direction(PAIRS), _by_direction(CHEAP_PAIRS)
_GROUPS = {"NumPy or numexpr": ("numpy", "numexpr"), "JAX or torch.compile": COMPILERS}


def fused(
    runner: Runner, size: int | None = None, dtype: Names = ("float32",), threads: int | None = None
) -> Tables:
    """14 formulas and their gradients, against NumPy, numexpr and the compilers"""
    runs = [(size or IN_CACHE, threads or 1)] if size or threads else [(IN_CACHE, 1), (LARGE, 2)]
    for (count, pool), name in product(runs, dtype):
        batch = max(1, count // WIDTH)
        for kind, chosen in ("Fused formulas", ROWS), ("Formulas of cheap steps", CHEAP_ROWS):
            title = f"{kind}, {dimensions([batch, WIDTH])} {name}"
            rows = [replace(row, batch=batch, dtype=name) for row in chosen]
            yield from with_peers(runner, title, rows, pool, groups=_GROUPS, memory=True)
    if not (runner.only or size or threads):
        yield from fused_costs(runner)


def fused_costs(runner: Runner) -> Tables:
    """what a formula costs over a built-in function, and to decorate (`fused` ends with this)"""
    lone = [
        (f, _forward("activation", f"traced {f}", f"{f}(x)", {"x": _X})) for f in ("relu", "gelu")
    ]
    lines = {
        f"{row.label} over `fa.{name}`, 64 × 1,024": [ours(built_in(name, (64, WIDTH))), ours(row)]
        for name, row in [("gelu", BIAS_GELU[0]), *lone]
    }
    for row, _ in (PAIRS[0], BIAS_GELU, PAIRS[-2]):
        small = replace(
            row, inputs=dict.fromkeys(row.inputs, drawn(shape="batch")), batch=16, width=1
        )
        label = f"{row.label} over `np.negative`, 16 elements"
        lines[label] = [Entry(NUMPY, negative(16)), ours(small)]
    title = "The cost of a formula in float32, one thread"
    yield with_first(runner, title, ["yardstick", "formula"], lines, "ns per call")

    cells = []
    for row in (row for row, _ in PAIRS if runner.wants(row.label)):
        names = vars(np) | {"fa": fastact, "__name__": __name__}
        decorated = ast.unparse(ast.parse(row.setup).body[0])
        times = repeat(decorated, number=1, repeat=2 * runner.rounds, globals=names)
        cells.append([row.label, number(1e3 * min(times))])
    yield Table("The time to decorate", "It includes tracing.", ["", "ms"], cells)
