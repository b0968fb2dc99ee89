"""A case in NumPy and in torch: as a formula, and in each way that the other suites have tuned."""

from __future__ import annotations

from fastact import ACTIVATIONS

from ...harness.source import ending_with, names_in
from .. import spellings
from ..rows import GATES
from .activations import FORMULAS, PARTIALS
from .case import Case

_SUM = ".sum(axis, keepdims=True)"
_MEAN = ".mean(axis, keepdims=True)"

SPARES = spellings.SPARES | {
    "mu": f"x{_MEAN}",
    "rstd": f"1 / sqrt(square(x - mu){_MEAN} + eps)",
}


def _total(case: Case, terms: str, name: str) -> str:
    """The gradient of a parameter, from its terms."""
    axes = tuple(axis for axis in range(len(case.shape)) if axis not in case.varying)
    if not case.varying:
        return f"({terms}).sum()"
    return f"({terms}).sum({axes}).reshape({name}.shape)" if axes else terms


def _activation(case: Case) -> str:
    value, slope, second, *_ = *FORMULAS[case.name], "zeros_like(x)"
    if case.method != "backward_with_params":
        backward = f"{ending_with('d =', slope)}\ng * d"
        return {"__call__": value, "grad": slope, "grad2": second}.get(case.method, backward)
    names = [result.gradient_of for result in case.signature.results if result.gradient_of]
    pairs = zip(PARTIALS[case.name], names, strict=True)
    totals = (_total(case, f"g * ({partial})", name) for partial, name in pairs)
    return f"{ending_with('d =', slope)}\ng * d, {', '.join(totals)}"


def _gated(case: Case) -> str:
    value, slope, *_ = FORMULAS[GATES[case.name]]
    if case.method == "__call__":
        return f"{ending_with('a =', value)}\na * up"
    return f"{ending_with('a =', value)}\n{ending_with('d =', slope)}\ng * up * d, g * a"


def _logits(case: Case) -> str:
    z = "x" + " * scale" * ("scale" in case.options) + " + bias" * ("bias" in case.options)
    return f"z = where(keep, {z}, -inf)" if "where" in case.options else f"z = {z}"


def _softmax(case: Case) -> str:
    shifted = f"{_logits(case)}; m = amax(z, axis, keepdims=True); d = z - m; e = exp(d)"
    shifted += "; e *= b" * ("b" in case.options)
    scale = " * scale" * ("scale" in case.options)
    return {
        "softmax": f"{shifted}; e /= e{_SUM}; e",
        "log_softmax": f"{shifted}; d -= log(e{_SUM}); d",
        "logsumexp": f"{shifted}; (log(e{_SUM}) + m).squeeze(axis)",
        "softmax.backward": f"p = g * y; (p - y * p{_SUM}){scale}",
        "log_softmax.backward": f"(g - exp(y) * g{_SUM}){scale}",
        "logsumexp.backward": f"{shifted}; e *= g.reshape(m.shape){scale} / e{_SUM}; e",
    }[case.function]


def _norm(case: Case) -> str:
    centred, has = case.name == "layer_norm", case.options.__contains__
    steps = "v = x" + " + residual" * has("residual") + f"; v = v - v{_MEAN}" * centred
    steps += f"; r = 1 / sqrt(square(v){_MEAN} + eps); n = v * r"
    if case.method == "__call__":
        return f"{steps}; n{' * weight' * has('weight')}{' + bias' * has('bias')}"
    steps += f"; h = g{' * weight' * has('weight')}"
    results = [f"(h - n * (h * n){_MEAN}{f' - h{_MEAN}' * centred}) * r"]
    if case.method == "backward_with_params":
        terms = {"weight": "g * n", "bias": "g"}
        results += [_total(case, terms[name], name) for name in terms if has(name)]
    return f"{steps}; {', '.join(results)}"


def _torch_norms(case: Case) -> list[str]:
    """Its own kernels, where the axes suit one. Backward, they are given the statistics."""
    weight, bias = (name if name in case.options else None for name in ("weight", "bias"))
    last = tuple(range(len(case.shape)))[-len(case.axes) :]
    learns = case.method == "backward_with_params"
    wanted = [True, learns and bool(weight), learns and bool(bias)]
    results = ", ".join(
        f"d[{k}].reshape({n}.shape)" for k, n in enumerate(("x", weight, bias)) if wanted[k]
    )
    flat = [f"{name}.view(-1)" if name else None for name in (weight, bias)]
    x = "x + residual" if "residual" in case.options else "x"
    if case.axes == last and case.varying in ((), last):
        shape = case.shape[last[0] :]
        if case.name == "rms_norm":
            return [f"rms_norm({x}, {shape}, {weight}, eps)"] * (case.method == "__call__")
        forward = f"native_layer_norm({x}, {shape}, {weight}, {bias}, eps)[0]"
        backward = f"layer_norm_backward.default(g, x, {shape}, mu, rstd, {weight}, {bias}"
    elif case.name == "rms_norm" or len(case.shape) < 2:
        return []
    elif case.axes == (0, *range(2, len(case.shape))) and case.varying in ((), (1,)):
        forward = f"native_batch_norm({x}, {flat[0]}, {flat[1]}, None, None, True, 0, eps)[0]"
        backward = (
            f"batch_norm_backward.default(g, x, {flat[0]}, None, None, mu.view(-1), "
            "rstd.view(-1), True, eps"
        )
    elif case.axes == last and last[0] == 2 and case.varying == (1, 2) and weight:
        items, groups, members, *image = case.shape
        sizes = f"{items}, {groups * members}, {case.length // members}, {groups}"
        images = f"reshape({items}, {groups * members}, *{image})"
        forward = f"native_group_norm(({x}).{images}, {flat[0]}, {flat[1]}, {sizes}, eps)[0]"
        forward += ".view(x.shape)"
        backward = (
            f"group_norm_backward.default(g.{images}, x.{images}, mu, rstd, {flat[0]}, {sizes}"
        )
    else:
        return []
    if case.method == "__call__":
        return [forward]
    return [f"d = aten.native_{backward}, {wanted}); {results}"]


def _softmax_loss(case: Case) -> dict[str, list[str]]:
    gradient, ignores = "grad_out" in case.options, "ignore_index" in case.options
    at = (
        "at = expand_dims(maximum(labels, 0), axis)"
        if ignores
        else "at = expand_dims(labels, axis)"
    )
    numpy = f"{at}; d = x - amax(x, axis, keepdims=True); e = exp(d); s = e{_SUM}; "
    numpy += "loss = log(s) - take_along_axis(d, at, axis)"
    torch = "p = x.log_softmax(axis); at = labels.clamp_min(0).unsqueeze(axis); "
    torch += "loss = p.gather(axis, at).neg_()"
    if gradient:
        numpy += "; e /= s; put_along_axis(e, at, take_along_axis(e, at, axis) - 1, axis)"
        torch += "; e = p.exp_().scatter_(axis, at, -1, reduce='add')"
    end = "; k = (labels >= 0).reshape(at.shape); loss *= k" + "; e *= k" * gradient
    end = end * ignores + "; loss.squeeze(axis)" + ", e" * gradient
    found = {"numpy": [numpy + end], "torch": [torch + end]}
    if ignores and gradient and case.axes == (1,):  # it can leave those rows out
        kept = numpy.replace("maximum(labels, 0)", "labels[k]")
        kept = kept.replace("d = x - amax(x,", "d = x[k]; d -= amax(d,")
        found["numpy"].append(
            f"k = labels >= 0; {kept}; out[0].fill(0); out[1].fill(0); "
            "out[0][k] = loss[:, 0]; out[1][k] = e"
        )
    return found


def _binary_loss(case: Case) -> str:
    loss = "t = indicator(targets); relu(x) - x * t + log1p(exp(-abs(x)))"
    return loss + ", sigmoid(x) - t" * ("grad_out" in case.options)


def _formula(case: Case) -> str | None:
    if case.name in ACTIVATIONS:
        return None if "y" in case.options else _activation(case)
    if case.name in GATES:
        return _gated(case)
    if case.name in ("softmax", "log_softmax", "logsumexp"):
        return _softmax(case)
    if case.name in ("layer_norm", "rms_norm"):
        return _norm(case)
    if case.name == "sigmoid_cross_entropy":
        return _binary_loss(case)
    by_hand = "maximum(x, b) + log1p(exp(-abs(x - b)))"
    return by_hand if case.name == "logaddexp" else None


def _tuned(case: Case) -> dict[str, list[str]]:
    """They take the default parameters, and have `out` to write to."""
    if case.method in ("grad2", "backward_with_params"):
        return {}
    if not set(case.options) <= {"out", "y"}:
        return {}
    gate, backward = GATES.get(case.name, case.name), case.method != "__call__"
    found = {}
    for peer, ways in spellings.eager(gate, backward, case.name in GATES).items():
        if case.method == "grad":
            ways = [way.replace("; out *= g", "").replace(".mul_(g)", "") for way in ways]
            ways = [way for way in ways if "g" not in names_in(way)]
        if case.name == "sparsemax" and case.axes != (len(case.shape) - 1,):
            ways = [
                way.replace("ranks", "moveaxis(ranks[:, *[None] * (x.ndim - 1)], 0, axis)")
                for way in ways
            ]
        found[peer] = ways
    return found


_FROM_Y = {
    "identity": "g + 0",
    "linear": "g * 1",
    "step": "g * 0",
    "sigmoid": "g * y * (1 - y)",
    "tanh": "g * (1 - y * y)",
    "relu": "g * (y > 0)",
    "leaky_relu": "g * maximum(indicator(y > 0), 0.01)",
    "elu": "g * (minimum(y, 0) + 1)",
    "selu": "g * where(y > 0, 1.0507009873554805, y + 1.7580993408473766)",
    "softplus": "-g * expm1(-y)",
    "relu6": "g * ((y > 0) & (y < 6))",
    "hard_tanh": "g * (abs(y) < 1)",
    "exponential": "g * y",
}


def rivals(case: Case) -> dict[str, list[str]]:
    """They call the first operand x, and the mask `keep`."""
    found: dict[str, list[str]] = {"numpy": [], "torch": []}
    text = _FROM_Y[case.name] if "y" in case.options else _formula(case)
    for peer, ways in found.items():
        ways += [text] if text else []
        ways += _tuned(case).get(peer, [])
        if case.name == "softmax_cross_entropy":
            ways += _softmax_loss(case)[peer]
        if case.name == "logaddexp":
            ways.append("logaddexp(x, b)")
    if case.name in ("softmax", "log_softmax") and case.method == "__call__" and case.options:
        found["torch"].append(f"{_logits(case)}; z.{case.name}(axis)")
    if case.name in ("layer_norm", "rms_norm"):
        found["torch"] += _torch_norms(case)
    if case.function == "sigmoid_cross_entropy" and "grad_out" not in case.options:
        found["torch"].append(
            "F.binary_cross_entropy_with_logits(x, indicator(targets), reduction='none')"
        )
    if case.function == "prelu" and case.varying == (1,):
        found["torch"].append("prelu(x, alpha.view(-1))")
    return found
