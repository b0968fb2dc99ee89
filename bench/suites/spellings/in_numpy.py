"""The built-in functions in NumPy and SciPy, in place."""

from __future__ import annotations

SPARES = {
    "t": "like(x)",
    "u": "like(x)",
    "m": "like(x, dtype=bool)",
    "r": "like(x.take([0], axis))",  # a number for each row
    "zeros": "np.zeros(x.shape, x.dtype)",  # `maximum` is vectorised for two arrays only
    "ranks": "arange(1, x.shape[axis] + 1, dtype=x.dtype)",
    "mask": "triu(full(x.shape[-2:], -inf, x.dtype), 1)",
    "ROOT_HALF": "0.5**0.5",
    "PEAK": "(2 * pi) ** -0.5",
    "LINEAR": "(2 / pi) ** 0.5",
    "CUBIC": "0.044715 * LINEAR",
    "SELU": "1.0507009873554805",
    "SELU_ALPHA": "1.6732632423543772",
}

# Pieces that several formulas share. Each leaves its result in `out`.
_ONE_PLUS_EXP = "negative(x, out); exp(out, out); out += 1"
_SIGMOID = [
    "expit(x, out)",
    f"{_ONE_PLUS_EXP}; divide(1, out, out)",
    "multiply(x, 0.5, out); tanh(out, out); out *= 0.5; out += 0.5",
]
_PHI = ["ndtr(x, out)", "multiply(x, ROOT_HALF, out); erf(out, out); out += 1; out *= 0.5"]
_CUBIC = "square(x, out); out *= {0} * CUBIC; out += {0} * LINEAR; out *= x"
_EXPM1 = [
    "minimum(x, zeros, out=out); expm1(out, out)",
    "minimum(x, zeros, out=out); exp(out, out); out -= 1",
]
_LOG1P = ["log1p(out, out)", "out += 1; log(out, out)"]
_TAIL = [f"absolute(x, out); negative(out, out); exp(out, out); {log1p}" for log1p in _LOG1P]
_TANH_SOFTPLUS = [f"exp(x, out); {log1p}; tanh(out, out)" for log1p in _LOG1P]
_HARD_SIGMOID = "multiply(x, 1 / 6, out); out += 0.5; out.clip(0, 1, out)"
_SPARSE_SIGMOID = "multiply(x, 0.5, out); out += 0.5; out.clip(0, 1, out)"
_SHIFTED = "x.max(axis, r, True); subtract(x, r, out)"
_NORMALISED = "exp(out, out); out.sum(axis, None, r, True); divide(1, r, r); out *= r"
_LOG_SUM = "exp(out, t); t.sum(axis, None, r, True); log(r, r)"


def _then(starts: list[str], rest: str) -> list[str]:
    return [f"{start}; {rest}" for start in starts]


_RELU = ["maximum(x, 0, out=out)", "maximum(x, zeros, out=out)", "x.clip(0, inf, out)"]
_ELU = _then(_EXPM1, "maximum(x, out, out=out)")
_SILU = [*_then(_SIGMOID, "out *= x"), f"{_ONE_PLUS_EXP}; divide(x, out, out)"]

FORWARD = {
    "identity": ["copyto(out, x)"],
    "linear": ["multiply(x, 1.0, out)"],
    "step": ["greater_equal(x, 0, out)", "greater_equal(x, 0, m); copyto(out, m)"],
    "sigmoid": _SIGMOID,
    "hard_sigmoid": [_HARD_SIGMOID],
    "logit": ["logit(x, out)", "subtract(1, x, out); divide(x, out, out); log(out, out)"],
    "tanh": ["tanh(x, out)"],
    "relu": _RELU,
    "leaky_relu": ["multiply(x, 0.01, out); maximum(x, out, out=out)"],
    "prelu": ["multiply(x, 0.25, out); maximum(x, out, out=out)"],
    "srelu": [
        "multiply(x, 0.1, out); out -= 0.9; maximum(x, out, out=out); "
        "multiply(x, 0.5, t); t += 0.5; maximum(t, 1, out=t); minimum(out, t, out=out)"
    ],
    "sine_relu": [
        "sin(x, out); cos(x, t); out -= t; out *= 0.0025; "
        "less_equal(x, 0, m); out *= m; maximum(x, zeros, out=t); out += t"
    ],
    "elu": _ELU,
    "selu": _then(_EXPM1, "out *= SELU_ALPHA; maximum(x, zeros, out=t); out += t; out *= SELU"),
    "softplus": ["logaddexp(x, 0, out)", *_then(_TAIL, "maximum(x, zeros, out=t); out += t")],
    "gelu": _then(_PHI, "out *= x"),
    "gelu_tanh": [
        f"{_CUBIC.format(1)}; tanh(out, out); out += 1; out *= x; out *= 0.5",
        f"{_CUBIC.format(-2)}; exp(out, out); out += 1; divide(x, out, out)",
    ],
    "silu": _SILU,
    "mish": _then(_TANH_SOFTPLUS, "out *= x"),
    "relu6": ["x.clip(0, 6, out)"],
    "relu2": _then(_RELU, "square(out, out)"),
    "hard_tanh": ["x.clip(-1, 1, out)"],
    "hard_swish": [f"{_HARD_SIGMOID}; out *= x"],
    "threshold": ["greater(x, 1, m); multiply(x, m, out)"],
    "hard_shrink": ["absolute(x, out); greater(out, 0.5, m); multiply(x, m, out)"],
    "soft_shrink": ["x.clip(-0.5, 0.5, out); subtract(x, out, out)"],
    "tanh_shrink": ["tanh(x, out); subtract(x, out, out)"],
    "celu": _ELU,
    "swish": _SILU,
    "log_sigmoid": [
        "log_expit(x, out)",
        *_then(_TAIL, "minimum(x, zeros, out=t); subtract(t, out, out)"),
    ],
    "softsign": ["absolute(x, out); out += 1; divide(x, out, out)"],
    "squareplus": ["square(x, out); out += 4; sqrt(out, out); out += x; out *= 0.5"],
    "sparse_plus": [f"{_SPARSE_SIGMOID}; square(out, out); maximum(x, out, out=out)"],
    "sparse_sigmoid": [_SPARSE_SIGMOID],
    "exponential": ["exp(x, out)"],
    "log1mexp": [
        "negative(x, out); expm1(out, out); negative(out, out); log(out, out)",
        "negative(x, out); exp(out, out); subtract(1, out, out); log(out, out)",
    ],
    "softmax": ["out = softmax(x, axis)", f"{_SHIFTED}; {_NORMALISED}"],
    "log_softmax": ["out = log_softmax(x, axis)", f"{_SHIFTED}; {_LOG_SUM}; out -= r"],
    "logsumexp": [
        "out = logsumexp(x, axis)",
        "x.max(axis, r, True); subtract(x, r, t); exp(t, t); t.sum(axis, None, out); "
        "log(out, out); out += r.squeeze(axis)",
    ],
    "softmax_cross_entropy": [
        "x.max(axis, r, True); subtract(x, r, t); exp(t, u); u.sum(axis, None, out); "
        "log(out, out); out -= take_along_axis(t, expand_dims(labels, axis), axis).squeeze(axis)"
    ],
    "sparsemax": [
        "negative(x, t); t.sort(axis); t.cumsum(axis, None, t); t += 1; t /= ranks; "
        "t.min(axis, r, True); add(x, r, out); maximum(out, 0, out=out)"
    ],
    "hardmax": ["out.fill(0); put_along_axis(out, x.argmax(axis, keepdims=True), 1, axis)"],
    "glu": [
        "a, b = split(x, 2, axis); negative(b, out); exp(out, out); out += 1; divide(a, out, out)"
    ],
    "causal_softmax": [
        "multiply(x, scale, out); out += mask; out.max(axis, r, True); out -= r; " + _NORMALISED,
        "out = softmax(x * scale + mask, axis)",
    ],
}

_WHERE_M = "multiply(g, m, out)"
_ELU_BACKWARD = ["minimum(x, zeros, out=out); exp(out, out); out *= g"]
_SILU_BACKWARD = _then(_SIGMOID, "subtract(1, out, t); t *= x; t += 1; out *= t; out *= g")
_LEAKY_BACKWARD = "greater(x, 0, m); copyto(out, m); maximum(out, {}, out=out); out *= g"

BACKWARD = {
    "identity": ["copyto(out, g)"],
    "linear": ["multiply(g, 1.0, out)"],
    "step": ["multiply(g, 0, out)"],
    "sigmoid": ["subtract(1, y, out); out *= y; out *= g"],
    "hard_sigmoid": [f"absolute(x, out); less(out, 3, m); {_WHERE_M}; out *= 1 / 6"],
    "logit": ["subtract(1, x, out); out *= x; divide(g, out, out)"],
    "tanh": ["square(y, out); subtract(1, out, out); out *= g"],
    "relu": [f"greater(x, 0, m); {_WHERE_M}"],
    "leaky_relu": [_LEAKY_BACKWARD.format(0.01)],
    "prelu": [_LEAKY_BACKWARD.format(0.25)],
    "srelu": [
        "greater(x, -1, m); copyto(out, m); maximum(out, 0.1, out=out); "
        "greater_equal(x, 1, m); copyto(t, m); t *= 0.5; out -= t; out *= g"
    ],
    "sine_relu": [
        "sin(x, out); cos(x, t); out += t; out *= 0.0025; "
        "less_equal(x, 0, m); out *= m; out += ~m; out *= g"
    ],
    "elu": [*_ELU_BACKWARD, "minimum(y, zeros, out=out); out += 1; out *= g"],
    "selu": [
        "add(y, SELU * SELU_ALPHA - SELU, out); less_equal(y, 0, m); out *= m; "
        "out += SELU; out *= g"
    ],
    "softplus": [f"{_ONE_PLUS_EXP}; divide(g, out, out)"],
    "gelu": _then(
        _PHI, "square(x, t); t *= -0.5; exp(t, t); t *= x; t *= PEAK; out += t; out *= g"
    ),
    "gelu_tanh": [
        f"{_CUBIC.format(-2)}; exp(out, out); out += 1; divide(1, out, out); "
        "square(x, t); t *= 6 * CUBIC; t += 2 * LINEAR; t *= x; "
        "subtract(1, out, u); t *= u; t += 1; out *= t; out *= g"
    ],
    "silu": _SILU_BACKWARD,
    "mish": _then(
        _TANH_SOFTPLUS,
        "negative(x, t); exp(t, t); t += 1; divide(x, t, t); "
        "square(out, u); subtract(1, u, u); t *= u; out += t; out *= g",
    ),
    "relu6": [f"greater(x, 0, m); m &= x < 6; {_WHERE_M}"],
    "relu2": _then(_RELU, "out *= 2; out *= g"),
    "hard_tanh": [f"absolute(x, out); less(out, 1, m); {_WHERE_M}"],
    "hard_swish": [
        "multiply(x, 1 / 3, out); out += 0.5; absolute(x, t); less(t, 3, m); out *= m; "
        "greater_equal(x, 3, m); out += m; out *= g"
    ],
    "threshold": [f"greater(x, 1, m); {_WHERE_M}"],
    "hard_shrink": [f"absolute(x, out); greater(out, 0.5, m); {_WHERE_M}"],
    "soft_shrink": [f"absolute(x, out); greater(out, 0.5, m); {_WHERE_M}"],
    "tanh_shrink": ["tanh(x, out); square(out, out); out *= g"],
    "celu": _ELU_BACKWARD,
    "swish": _SILU_BACKWARD,
    "log_sigmoid": ["exp(x, out); out += 1; divide(g, out, out)"],
    "softsign": ["absolute(x, out); out += 1; square(out, out); divide(g, out, out)"],
    "squareplus": [
        "square(x, out); out += 4; sqrt(out, out); divide(x, out, out); "
        "out += 1; out *= 0.5; out *= g"
    ],
    "sparse_plus": [f"{_SPARSE_SIGMOID}; out *= g"],
    "sparse_sigmoid": [f"absolute(x, out); less(out, 1, m); {_WHERE_M}; out *= 0.5"],
    "exponential": ["multiply(g, y, out)"],
    "log1mexp": ["expm1(x, out); divide(g, out, out)"],
    "softmax": ["multiply(g, y, out); out.sum(axis, None, r, True); subtract(g, r, out); out *= y"],
    "log_softmax": ["g.sum(axis, None, r, True); exp(y, out); out *= r; subtract(g, out, out)"],
    "sparsemax": [
        f"greater(y, 0, m); {_WHERE_M}; out.sum(axis, None, r, True); "
        "r /= m.sum(axis, keepdims=True); subtract(g, r, out); out *= m"
    ],
    "glu": [
        "a, b = split(x, 2, axis); da, db = split(out, 2, axis); negative(b, db); exp(db, db); "
        "db += 1; divide(1, db, db); multiply(g, db, da); subtract(1, db, db); db *= da; db *= a"
    ],
}
