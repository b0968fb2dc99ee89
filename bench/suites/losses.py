"""Losses, log space and second derivatives.

A peer may give up the tails' digits, but every spelling is safe from overflow, as a loss must be.
"""

from __future__ import annotations

from ..harness.row import Row, drawn
from ..harness.runner import Runner
from .comparisons import Tables, dimensions, with_peers
from .rows import against_numpy, formula, numpy_tuned

_SPARES = dict.fromkeys(["t", "u", "v", "nought"], "like(x)") | {
    "index": "arange(len(x))",
    "every_column": "ones(x.shape[1], x.dtype)",
    "kept": "log(exp(x).sum(1, keepdims=True))",
}
_X = {"x": drawn()}
_TARGETS = _X | {"y": drawn("1.0 * (z > 0)")}
_LABELS = _X | {"labels": drawn("(1e6 * z).astype(int) % 1024", "batch", dtype="int64")}
_SOFT = _X | {"y": drawn("special.softmax(z.reshape(-1, 1024), 1).ravel()")}
_PEAK = 0.3989422804014327

_TOP = "m = amax(x, -1, keepdims=True)"
_LOG_P = f"{_TOP}; s = x - m; lp = s - log(exp(s).sum(-1, keepdims=True))"
_HOT = "hot = arange(1024) == labels[:, None]"
# For NumPy: the shifted exponentials in t, and their sums in s.
_EXPONENTIALS = "m = x.max(1); subtract(x, m[:, None], t); exp(t, t)"
_SUMS = f"{_EXPONENTIALS}; s = t @ every_column"
_LOG1P = ("log1p(t, t)", "t += 1; log(t, t)")
_SOFTPLUS = [
    f"absolute(x, t); negative(t, t); exp(t, t); {log1p}; maximum(x, nought, out=u); t += u"
    for log1p in _LOG1P
]
_TORCH_SOFTPLUS = "abs(x, out=t).neg_().exp_().add_(1).log_().add_(clamp_min(x, 0, out=u))"
_TORCH_LOG_P = "_log_softmax(x, 1, False, out=t)"
_TORCH_EXPONENTIALS = "m = x.amax(1, True); sub(x, m, out=t).exp_()"


def _row(label: str, inputs: dict[str, str], call: str, text: str, **own: list[str]) -> Row:
    return formula(label, inputs, call, text, own, spares=_SPARES)


def _with_gradient(function: str, arguments: str) -> str:
    return f"out = fa.{function}(x, {arguments}, grad_out=out[1]), out[1]"


def _autograd(loss: str) -> str:
    """torch's loss of `a`, and its gradient."""
    return (
        f"with enable_grad(): a = x.detach().requires_grad_(); loss = {loss}\n"
        "loss.detach(), autograd.grad(loss, a, ones_like(loss))[0]"
    )


def _vjp(loss: str) -> str:
    """JAX's loss of `x`, and its gradient."""
    return f"loss, pull = vjp(lambda x: {loss}, x); loss, pull(ones_like(loss))[0]"


_BINARY = "maximum(x, 0) - x * y + log1p(exp(-abs(x)))"
_TORCH_BINARY = "F.binary_cross_entropy_with_logits({}, y, reduction='none')"
_JAX_BINARY = "maximum(x, 0) - x * y + log(1 + exp(-abs(x)))"
_BINARY_LOSSES = (
    _row(
        "sigmoid_cross_entropy",
        _TARGETS,
        "out = fa.sigmoid_cross_entropy(x, y)",
        _BINARY,
        numpy=[f"{softplus}; multiply(x, y, u); t -= u; t" for softplus in _SOFTPLUS],
        scipy=["(1 - y) * x - log_expit(x)"],
        torch=[_TORCH_BINARY.format("x"), f"{_TORCH_SOFTPLUS}.addcmul_(x, y, value=-1)"],
        jax=["nn.softplus(x) - x * y", _JAX_BINARY],
    ),
    _row(
        "sigmoid_cross_entropy with its gradient",
        _TARGETS,
        _with_gradient("sigmoid_cross_entropy", "y"),
        f"{_BINARY}, sigmoid(x) - y",
        numpy=[
            f"{softplus}; subtract(x, t, v); exp(v, v); v -= y; multiply(x, y, u); t -= u; t, v"
            for softplus in _SOFTPLUS
        ],
        scipy=["(1 - y) * x - log_expit(x), expit(x) - y"],
        torch=[
            _autograd(_TORCH_BINARY.format("a")),
            f"{_TORCH_BINARY.format('x')}, sigmoid(x, out=v).sub_(y)",
            f"{_TORCH_SOFTPLUS}.addcmul_(x, y, value=-1), sigmoid(x, out=v).sub_(y)",
        ],
        jax=[
            f"{_JAX_BINARY}, sigmoid(x) - y",
            "e = exp(-abs(x)); maximum(x, 0) - x * y + log(1 + e), "
            "where(x > 0, 1, e) / (1 + e) - y",
        ],
    ),
)

# With smoothing of 0.1, a row's target is `a` at its label, plus `b` everywhere.
_SMOOTHED = f"a = 0.9 * w[labels]; b = {0.1 / 1024} * w; total = a + b.sum()"
_PICKED = "take_along_axis({}, labels[:, None], 1)[:, 0]"
_JAX_SUMS = f"{_TOP}; e = exp(x - m); s = e.sum(1, keepdims=True); lse = (m + log(s))[:, 0]"
_SOFTMAX_LOSSES = (
    _row(
        "softmax_cross_entropy with its gradient",
        _LABELS,
        _with_gradient("softmax_cross_entropy", "labels"),
        f"{_LOG_P}; {_HOT}; p = exp(lp); -lp[arange(len(x)), labels], where(hot, p - 1, p)",
        numpy=numpy_tuned(
            f"{_SUMS}; t *= (1 / s)[:, None]; t[index, labels] -= 1",
            "log(s) + m - x[index, labels], t",
        ),
        scipy=["lp = log_softmax(x, 1); p = exp(lp); p[index, labels] -= 1; -lp[index, labels], p"],
        torch=[
            _autograd("F.cross_entropy(a, labels, reduction='none')"),
            f"loss = F.nll_loss({_TORCH_LOG_P}, labels, reduction='none'); "
            "loss, t.exp_().scatter_(1, labels[:, None], -1, reduce='add')",
        ],
        jax=[
            _vjp(f"nn.logsumexp(x, 1) - {_PICKED.format('x')}"),
            f"{_JAX_SUMS}; {_HOT}; lse - {_PICKED.format('x')}, e / s - hot",
        ],
    ),
    _row(
        "softmax_cross_entropy with its gradient, soft labels",
        _SOFT,
        _with_gradient("softmax_cross_entropy", "y"),
        f"{_LOG_P}; -(y * lp).sum(-1), exp(lp) - y",
        numpy=numpy_tuned(
            f"{_SUMS}; t *= (1 / s)[:, None]; t -= y", "log(s) + m - row_dots(x, y), t"
        ),
        scipy=["lp = log_softmax(x, 1); -einsum('ij,ij->i', y, lp), exp(lp) - y"],
        torch=[
            _autograd("F.cross_entropy(a, y, reduction='none')"),
            f"mul({_TORCH_LOG_P}, y, out=u).sum(1).neg_(), t.exp_().sub_(y)",
        ],
        jax=[
            _vjp("-(y * nn.log_softmax(x)).sum(1)"),
            f"{_JAX_SUMS}; lse - (x * y).sum(1), e / s - y",
        ],
    ),
    _row(
        "softmax_cross_entropy with its gradient, weights and smoothing",
        _LABELS | {"w": drawn("exp(0.25 * z)", "1024")},
        _with_gradient("softmax_cross_entropy", "labels, class_weight=w, label_smoothing=0.1"),
        f"{_LOG_P}; {_HOT}; {_SMOOTHED}; q = where(hot, a[:, None] + b, b); "
        "-(q * lp).sum(-1), exp(lp) * total[:, None] - q",
        numpy=numpy_tuned(
            f"{_SUMS}; {_SMOOTHED}; t *= (total / s)[:, None]; t -= b; t[index, labels] -= a",
            "(log(s) + m) * total - a * x[index, labels] - x @ b, t",
        ),
        scipy=[
            f"lp = log_softmax(x, 1); {_SMOOTHED}; p = exp(lp); p *= total[:, None]; p -= b; "
            "p[index, labels] -= a; -a * lp[index, labels] - lp @ b, p"
        ],
        torch=[
            _autograd("F.cross_entropy(a, labels, w, reduction='none', label_smoothing=0.1)"),
            f"{_TORCH_LOG_P}; {_SMOOTHED}; at = labels[:, None]; a = a.neg_()[:, None]; "
            "loss = (a * t.gather(1, at))[:, 0] - t @ b; "
            "loss, t.exp_().mul_(total[:, None]).sub_(b).scatter_add_(1, at, a)",
        ],
        jax=[
            f"{_JAX_SUMS}; {_HOT}; {_SMOOTHED}; lse * total - a * {_PICKED.format('x')} - x @ b, "
            "e * (total[:, None] / s) - b - where(hot, a[:, None], 0)"
        ],
    ),
)

_LOG_SPACE = (
    _row(
        "logsumexp",
        _X,
        "fa.logsumexp(x, out=out)",
        f"{_TOP}; log(exp(x - m).sum(-1)) + m[:, 0]",
        numpy=numpy_tuned(_SUMS, "log(s) + m"),
        scipy=["logsumexp(x, 1)"],
        torch=[
            "logsumexp(x, 1)",
            f"{_TORCH_EXPONENTIALS}; t.sum(1).log_().add_(m[:, 0])",
            f"x[:, 0] - {_TORCH_LOG_P}[:, 0]",
        ],
        jax=["nn.logsumexp(x, 1)"],
    ),
    _row(
        "logsumexp with b",
        _X | {"b": drawn("exp(z)")},
        "fa.logsumexp(x, b=b, out=out)",
        f"{_TOP}; log((b * exp(x - m)).sum(-1)) + m[:, 0]",
        numpy=numpy_tuned(_EXPONENTIALS, "log(row_dots(t, b)) + m"),
        scipy=["logsumexp(x, 1, b)"],
        torch=[f"{_TORCH_EXPONENTIALS}; t.mul_(b).sum(1).log_().add_(m[:, 0])"],
        jax=["nn.logsumexp(x, 1, b)"],
    ),
    # As with the norms, a peer may use what its forward pass would have kept.
    _row(
        "logsumexp, backward",
        _X | {"g": drawn("z", "batch")},
        "fa.logsumexp.backward(g, x=x, out=out)",
        f"{_TOP}; e = exp(x - m); e * (g[:, None] / e.sum(-1, keepdims=True))",
        numpy=numpy_tuned("subtract(x, kept, t); exp(t, t); t *= g[:, None]", "t"),
        scipy=["p = softmax(x, 1); p *= g[:, None]; p"],
        torch=[
            "sub(x, kept, out=t).exp_().mul_(g[:, None])",
            "_softmax(x, 1, False, out=t).mul_(g[:, None])",
        ],
        jax=["vjp(lambda x: nn.logsumexp(x, 1), x)[1](g)[0]", "exp(x - kept) * g[:, None]"],
    ),
    _row(
        "logaddexp",
        _X | {"y": drawn()},
        "fa.logaddexp(x, y, out=out)",
        "logaddexp(x, y)",
        numpy=[
            f"maximum(x, y, out=u); minimum(x, y, out=t); t -= u; exp(t, t); {log1p}; t += u; t"
            for log1p in _LOG1P
        ],
        scipy=["x - log_expit(x - y)"],
        torch=[
            "logaddexp(x, y, out=t)",
            "sub(x, y, out=t).abs_().neg_().exp_().add_(1).log_().add_(max(x, y, out=u))",
        ],
        jax=["maximum(x, y) + log(1 + exp(-abs(x - y)))"],
    ),
)

_SECOND_DERIVATIVES = (
    _row(
        "gelu.grad2",
        _X,
        "fa.gelu.grad2(x, out=out)",
        f"q = x * x; {_PEAK} * (2 - q) * exp(-0.5 * q)",
        numpy=[f"square(x, t); t *= -0.5; exp(t, u); t += 1; t *= u; t *= {2 * _PEAK}; t"],
        torch=[f"mul(x, x, out=t).mul_(-0.5); exp(t, out=u); t.add_(1).mul_(u).mul_({2 * _PEAK})"],
    ),
    _row(
        "tanh.grad2",
        _X,
        "fa.tanh.grad2(x, out=out)",
        "h = tanh(x); 2 * h * (h * h - 1)",
        numpy=["tanh(x, t); square(t, u); u -= 1; t *= u; t *= 2; t"],
        torch=["tanh(x, out=t); aten.tanh_backward.grad_input(t, t, grad_input=u).mul_(-2)"],
    ),
)

ROWS = (*_BINARY_LOSSES, *_SOFTMAX_LOSSES, *_LOG_SPACE, *_SECOND_DERIVATIVES)


def _logsumexp(shape: tuple[int, ...], axis: int) -> Row:
    """NumPy is slow along a short last axis, so it may also move the axis to either end."""
    steps = (
        "top = {x}.max({axis}, keepdims=True); np.subtract({x}, top, {t}); np.exp({t}, {t}); "
        "out = {total}; np.log(out, out); out += top.squeeze({axis})"
    )
    moved = f"np.moveaxis(x, {axis}, {{}})"
    rivals = [
        steps.format(x="x", t="t", axis=axis, total=f"t.sum({axis})"),
        f"np.copyto(first, {moved.format(0)}); "
        + steps.format(x="first", t="first", axis=0, total="first.sum(0)"),
        f"np.copyto(last, {moved.format(-1)}); "
        + steps.format(x="last", t="last", axis=-1, total="last @ ones"),
    ]
    if shape[axis] == 2:
        rivals.append(f"out = np.logaddexp(*{moved.format(0)})")
    spares = {"t": "like(x)", "ones": f"np.ones({shape[axis]}, x.dtype)"}
    spares |= {"first": f"{moved.format(0)}.copy()", "last": f"{moved.format(-1)}.copy()"}
    label, call = f"logsumexp of {dimensions(shape)}, axis {axis}", f"out = fa.logsumexp(x, {axis})"
    return against_numpy(label, {"x": f"normal{shape}"}, call, *rivals, spares=spares)


_SHAPES = (2, 20_000), (1_000_000, 3), (10_000, 10), (17, 4_099), (2_000, 5, 7)
_VOCABULARY = {"x": "normal(64, 50_257)", "i": "arange(64)", "labels": "785 * i", "dx": "like(x)"}
_VOCABULARY_SUMS = (
    "m = x.max(1); {}; np.exp(t, t); s = t.sum(1); loss = np.log(s) + m - x[i, labels]"
)

AWKWARD = (
    *(_logsumexp(shape, axis) for shape in _SHAPES for axis in range(len(shape))),
    against_numpy(
        "softmax_cross_entropy of 64 × 50,257",
        _VOCABULARY,
        "out = fa.softmax_cross_entropy(x, labels)",
        _VOCABULARY_SUMS.format("t = x - m[:, None]") + "; loss",
    ),
    against_numpy(
        "softmax_cross_entropy of 64 × 50,257, with its gradient",
        _VOCABULARY,
        "out = fa.softmax_cross_entropy(x, labels, grad_out=dx), dx",
        _VOCABULARY_SUMS.format("t = np.subtract(x, m[:, None], dx)")
        + "; t *= (1 / s)[:, None]; t[i, labels] -= 1; loss, t",
    ),
)


def losses(runner: Runner) -> Tables:
    """losses, log space and second derivatives, against tuned NumPy, SciPy, torch and JAX"""
    groups = {"tuned NumPy": ("numpy",), "fastest of the rest": ("scipy", "torch", "jax")}
    title = "Losses and log space, 64 × 1,024 float32"
    yield from with_peers(runner, title, ROWS, groups=groups, memory=True)
    title = "Awkward shapes in float32"
    yield from with_peers(runner, title, AWKWARD, unit="µs per call", memory=True)
