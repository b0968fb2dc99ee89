"""layer_norm and rms_norm: plain, after a residual, and backward.

A peer's backward pass is given what its forward pass would have kept: each row's statistics, or
the normalised values `xhat`. fastact works them out again from x.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ..harness.row import Row, drawn
from ..harness.runner import Runner
from ..harness.source import differentiated
from .comparisons import Tables, ours, with_first, with_peers
from .rows import IN_CACHE, formula, numpy_tuned

_SPARES = {
    "t": "like(x)",
    "u": "like(x)",
    "share": "like(weight, 1 / len(weight))",
    "w_share": "weight * share",
    "every_row": "ones(len(x), x.dtype)",
    "first_axis": "array([0])",
    "last_axis": "array([1])",
    "variance": "square(x - mu).mean(1, keepdims=True)",
    "xhat": "like(x, (x - mu) * rstd)",
}


class _Norm(NamedTuple):
    name: str
    eps: float
    parameters: tuple[str, ...]

    @property
    def centred(self) -> bool:
        return "bias" in self.parameters

    def statistics(self, x: str) -> str:
        """Leaves the normalised values in `h`, and the reciprocal of the deviation in `r`."""
        c = f"{x} - {x}.mean(-1, keepdims=True)" if self.centred else x
        return f"c = {c}; r = 1 / sqrt((c * c).mean(-1, keepdims=True) + {self.eps}); h = c * r"

    def value(self, x: str) -> str:
        return f"{self.statistics(x)}; h * weight{' + bias' * self.centred}"

    def row(
        self, form: str, n: int, call: str, text: str, own: dict[str, list[str]], **more: str
    ) -> Row:
        values = {"weight": "1 + 0.25 * z", "bias": "z"}
        inputs = {"x": drawn("3 * z + 1", f"batch, {n}")}
        inputs |= {name: drawn(values[name], str(n)) for name in self.parameters}
        inputs |= {name: drawn(each, f"batch, {n}") for name, each in more.items()}
        mean = "x.mean(1, keepdims=True)" if self.centred else "zeros_like(x[:, :1])"
        spares = _SPARES | {"mu": mean, "rstd": f"1 / sqrt(variance + {self.eps})"}
        label = f"{self.name}{form}, {IN_CACHE // n} × {n:,}"
        return formula(label, inputs, call, text, own, batch=IN_CACHE // n, width=n, spares=spares)


_LAYER = _Norm("layer_norm", 1e-5, ("weight", "bias"))
_RMS = _Norm("rms_norm", 1e-6, ("weight",))


def _forward_spellings(norm: _Norm, n: int, x: str) -> dict[str, list[str]]:
    """For NumPy, steps that leave the result in t. For ONNX Runtime and oneDNN it is out0."""
    eps, parameters = norm.eps, ", ".join(norm.parameters)
    scale = f"(1 / sqrt(row_dots({{0}}, {{0}}) / {n} + {eps}))[:, None]"
    onednn = [f"plan.norm({x}, {eps}, out0, {parameters})"]
    if norm.centred:
        return {
            "numpy": [
                f"subtract({x}, ({x} @ share)[:, None], t); t *= {scale.format('t')}; "
                "t *= weight; t += bias"
            ],
            "torch": [f"native_layer_norm({x}, ({n},), weight, bias, {eps})[0]"],
            "jax": [  # as in Flax: both sums in one pass, at the cost of digits
                f"m = {x}.mean(-1, keepdims=True); "
                f"v = ({x} * {x}).mean(-1, keepdims=True) - m * m; "
                f"({x} - m) * lax.rsqrt(v + {eps}) * weight + bias"
            ],
            "onnxruntime": [f"out0 = LayerNormalization<epsilon={eps:f}>({x}, weight, bias)"],
            "onednn": onednn,
        }
    return {
        "numpy": [f"multiply({x}, {scale.format(x)}, t); t *= weight"],
        "torch": [
            f"rms_norm({x}, ({n},), weight, {eps})",
            f"r = linalg.vector_norm({x}, 2, -1, True).square_().div_({n}).add_({eps}).rsqrt_(); "
            f"mul({x}, r, out=t).mul_(weight)",
        ],
        "jax": [f"{x} * lax.rsqrt(einsum('ij,ij->i', {x}, {x}) / {n} + {eps})[:, None] * weight"],
        "onnxruntime": [
            f"out0 = {operator}<epsilon={eps:f}>({x}, weight)"
            for operator in ("RMSNormalization", "SimplifiedLayerNormalization")
        ],
        "onednn": onednn,
    }


def _plain(norm: _Norm, n: int) -> Row:
    peers = _forward_spellings(norm, n, "x")
    peers["numpy"] = numpy_tuned(*peers["numpy"], "t")
    call = f"fa.{norm.name}(x, {', '.join(norm.parameters)}, out=out)"
    return norm.row("", n, call, norm.value("x"), peers)


def _with_residual(norm: _Norm, n: int) -> Row:
    parameters = ", ".join(norm.parameters)
    of_u, of_out = (_forward_spellings(norm, n, total) for total in ("u", "out1"))
    skip = f"com.microsoft.Skip{'' if norm.centred else 'Simplified'}LayerNormalization"
    own = {
        "numpy": numpy_tuned(f"add(x, residual, u); {of_u['numpy'][0]}", "t, u"),
        "torch": [f"add(x, residual, out=u); {text}, u" for text in of_u["torch"]],
        "jax": [f"s = x + residual; {t}, s" for t in _forward_spellings(norm, n, "s")["jax"]],
        "onnxruntime": [
            f'out0, "", "", out1 = {skip}<epsilon={norm.eps:f}>(x, residual, {parameters})',
            *(f"out1 = Add(x, residual); {graph}" for graph in of_out["onnxruntime"]),
        ],
        "onednn": [f"plan.add(x, residual, out1); {text}" for text in of_out["onednn"]],
    }
    call = f"fa.{norm.name}(x, {parameters}, residual=residual, residual_out=total, out=y)"
    text = f"s = x + residual; {norm.value('s')}, s"
    row = norm.row(" with a residual", n, call, text, own, residual="3 * z")
    return replace(row, setup="y, total = out")


def _backward(norm: _Norm, n: int) -> Row:
    def if_centred(text: str) -> str:
        return text if norm.centred else ""

    by_hand = (
        "q = g * weight; p = q - {h} * (q * {h}).mean(-1, keepdims=True)"
        + if_centred(" - q.mean(-1, keepdims=True)")
        + "; p * {r}, (g * {h}).sum(0)"
        + if_centred(", g.sum(0)")
    )
    # Every sum is a product with a vector, which BLAS does faster than `sum`.
    numpy = (
        "multiply(g, xhat, u); dw = every_row @ u; multiply(xhat, (u @ w_share)[:, None], u); "
        f"multiply(g, weight, t); t -= u; {if_centred('t -= (g @ w_share)[:, None]; ')}t *= rstd"
    )
    native = f"aten.native_layer_norm_backward.default(g, x, ({n},), mu, rstd, weight, "
    torch = [f"{native}bias, (True, True, True))"]
    if not norm.centred:  # it has no kernel, but layer_norm's is off by only a number a row
        torch = [
            f"dx, dw, _ = {native}None, (True, True, False)); "
            "dx.add_((g @ w_share)[:, None].mul_(rstd)), dw",
            "mul(g, xhat, out=u); mul(g, weight, out=t); "
            "t.addcmul_(xhat, (u @ w_share)[:, None], value=-1).mul_(rstd), u.sum(0)",
        ]
    # The inference package has no gradient operators.
    graph = (
        "p = Mul(g, xhat); out1 = ReduceSum<keepdims=0>(p, first_axis); q = Mul(g, weight); "
        "pw = Mul(p, weight); a = ReduceMean(pw, last_axis); b = Mul(xhat, a); c = Sub(q, b); "
    ) + (
        "m = ReduceMean(q, last_axis); d = Sub(c, m); out0 = Mul(d, rstd); "
        "out2 = ReduceSum<keepdims=0>(g, first_axis)"
        if norm.centred
        else "out0 = Mul(c, rstd)"
    )
    keywords = ", ".join(f"{name}={name}" for name in norm.parameters)
    sums = ", ".join(f"d[{name!r}]" for name in norm.parameters)
    own = {
        "numpy": numpy_tuned(numpy, f"t, dw{if_centred(', every_row @ g')}"),
        "torch": torch,
        "jax": [
            by_hand.format(h="xhat", r="rstd"),
            differentiated(norm.value("x"), ["x", *norm.parameters], "g"),
        ],
        "onnxruntime": [graph],
        # With the RMS flag, oneDNN 3.13 still takes the mean from dx, and fails the check.
        "onednn": [
            f"plan.norm_backward(g, x, {norm.eps}, weight, mu, variance, out0, out1"
            f"{if_centred(', out2')})"
        ],
    }
    call = f"dx, d = fa.{norm.name}.backward_with_params(g, x=x, {keywords}, out=out[0])"
    text = f"{norm.statistics('x')}; {by_hand.format(h='h', r='r')}"
    return norm.row(", backward", n, f"{call}; out = dx, {sums}", text, own, g="z")


ROWS = tuple(
    form(norm, length)
    for norm in (_LAYER, _RMS)
    for form in (_plain, _with_residual, _backward)
    for length in (384, 1_024, 4_096)
)
ONE_ROW = replace(_plain(_LAYER, 768), label="layer_norm, 1 × 768", batch=1)

_SOFTMAX = "e = exp({}); e / e.sum(-1, keepdims=True)"
SOFTMAX = formula("softmax", {"x": drawn()}, "fa.softmax(x, out=out)", _SOFTMAX.format("x"))
BIASED = tuple(
    formula(
        f"softmax with {label}",
        {"x": drawn(), "bias": drawn("z", shape)},
        "fa.softmax(x, bias=bias, out=out)",
        _SOFTMAX.format("x + bias"),
    )
    for label, shape in [("one row of bias", "1024"), ("a bias of full size", "batch, 1024")]
)


def norms(runner: Runner) -> Tables:
    """layer_norm and rms_norm, forward and backward, against the peers and oneDNN"""
    rest = "torch", "jax", "onnxruntime", "onednn"
    groups = {"tuned NumPy": ("numpy",), "fastest of the rest": rest}
    yield from with_peers(runner, "Norms in float32", ROWS, groups=groups, memory=True)
    yield from with_peers(
        runner, "A single row in float32", [ONE_ROW], groups={}, unit="ns per call"
    )
    lines = {row.label: [ours(SOFTMAX), ours(row)] for row in BIASED}
    title = "A bias in softmax, 64 × 1,024 float32, one thread"
    yield with_first(runner, title, ["no bias", "with it"], lines, "ns per call")
