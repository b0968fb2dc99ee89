"""The built-in functions as Numba's loops, along the last axis."""

from textwrap import indent

from ...harness.source import ending_with

_CUBIC = "v * (1.5957691216057308 + 0.07135481627260025 * v * v)"
_CDF = "(0.5 + 0.5 * erf(v * 0.7071067811865476))"
# With one exponential, Phi(-a) is the bell times a polynomial in t.
_TAIL = "t = 1.0 / (1.0 + 0.25 * abs(v)); bell = exp(-0.5 * v * v); tail = bell * t * POLYNOMIAL"
_BY_TAIL = "(tail if v < 0.0 else 1.0 - tail)"

# v is an element of x.
_ELEMENTWISE = {
    "relu": ["max(v, 0.0)"],
    "leaky_relu": ["max(v, 0.01 * v)"],
    "sigmoid": ["1.0 / (1.0 + exp(-v))"],
    "tanh": ["tanh(v)", "1.0 - 2.0 / (1.0 + exp(v + v))"],
    "elu": ["max(v, exp(min(v, 0.0)) - 1.0)", "max(v, expm1(min(v, 0.0)))"],
    "softplus": ["max(v, 0.0) + log1p(exp(-abs(v)))", "log(1.0 + exp(v))"],
    "gelu": [f"v * {_CDF}", f"{_TAIL}; v * {_BY_TAIL}"],
    "gelu_tanh": [f"v / (1.0 + exp(min(-{_CUBIC}, 80.0)))"],
    "silu": ["v / (1.0 + exp(-v))"],
    "mish": ["e = exp(min(v, 20.0)); n = e * (e + 2.0); v * n / (n + 2.0)"],
    "gelu.backward": [
        f"g[i] * ({_CDF} + v * 0.3989422804014327 * exp(-0.5 * v * v))",
        f"{_TAIL}; g[i] * ({_BY_TAIL} + v * 0.3989422804014327 * bell)",
    ],
    "silu.backward": ["s = 1.0 / (1.0 + exp(-v)); g[i] * s * (1.0 + v * (1.0 - s))"],
}
_EACH = "for i in prange(len(x)):\n    v = x[i]\n{}"

# LLVM vectorises a maximum of integers but not of floats, so the top is found by its bits.
_ROWS = """\
bits = x.view(whole)
for row in prange(len(x)):
    v, key, total = x[row], whole(~LAST), 0.0
    for i in range(len(v)):
        key = max(key, whole(bits[row, i] ^ (bits[row, i] >> SIGN & LAST)))
    top = whole(key ^ (key >> SIGN & LAST)).view(real)
    for i in range(len(v)):
        term = exp(v[i] - top)
        total += term
        {keep}
    {last}
"""
_EACH_ENTRY = "\n    for i in range(len(v)): out[row, i]"
# In the same loop, log_softmax's last pass keeps the exponentials from being vectorised.
_SECOND_LOOP = "\nfor row in prange(len(x)):\n    v, rest = x[row], out[row, 0]"
_ALONG_ROWS = {
    "softmax": ("out[row, i] = term", f"share = 1.0 / total{_EACH_ENTRY} *= share"),
    "log_softmax": ("", f"out[row, 0] = top + log(total){_SECOND_LOOP}{_EACH_ENTRY} = v[i] - rest"),
    "logsumexp": ("", "out[row] = top + log(total)"),
}

LOOPS = {
    function: [_EACH.format(indent(ending_with("out[i] =", each), "    ")) for each in formulas]
    for function, formulas in _ELEMENTWISE.items()
} | {name: [_ROWS.format(keep=keep, last=last)] for name, (keep, last) in _ALONG_ROWS.items()}
