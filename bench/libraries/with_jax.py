"""JAX, jitted and dispatching synchronously, with and without a donated result."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import product
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..case import GATES, Case
from ..formula import PLAIN_NDTR, function
from ..operands import Operands, arrays_for
from ..problem import Problem
from . import Spelling

WORDS = {
    "relu": ["nn.relu({0})"],
    "sigmoid": ["nn.sigmoid({0})", "0.5 * tanh(0.5 * {0}) + 0.5"],
    "silu": ["nn.silu({0})", "{0} * (0.5 * tanh(0.5 * {0}) + 0.5)"],
    "ndtr": [PLAIN_NDTR],
    "gelu": ["nn.gelu({0}, approximate=False)", f"{{0}} * ({PLAIN_NDTR})"],
}
_NAMES = vars(jnp) | {"nn": jax.nn, "lax": jax.lax, "special": jax.scipy.special}
_NAMES |= {"vjp": jax.vjp, "erf": jax.lax.erf}
_WIDTH = "xla_cpu_prefer_vector_width"

_ELU = ["nn.elu(x)", "where(x > 0, x, exp(x) - 1)"]
_TAILS = ["log1p(exp(-abs(x)))", "log(1 + exp(-abs(x)))"]

_FORWARD = {
    "identity": ["copy(x)"],
    "linear": ["1.0 * x"],
    "step": ["(x >= 0).astype(x.dtype)"],
    "sigmoid": ["nn.sigmoid(x)", "0.5 * tanh(0.5 * x) + 0.5"],
    "hard_sigmoid": ["nn.hard_sigmoid(x)"],
    "logit": ["special.logit(x)"],
    "tanh": ["tanh(x)"],
    "relu": ["nn.relu(x)", "where(x < 0, 0, x)"],
    "leaky_relu": ["nn.leaky_relu(x)"],
    "prelu": ["nn.leaky_relu(x, 0.25)"],
    "srelu": ["where(x <= -1, 0.1 * x - 0.9, where(x >= 1, 0.5 * x + 0.5, x))"],
    "sine_relu": ["where(x > 0, x, 0.0025 * (sin(x) - cos(x)))"],
    "elu": _ELU,
    "selu": ["nn.selu(x)"],
    "softplus": ["nn.softplus(x)", *(f"maximum(x, 0) + {tail}" for tail in _TAILS)],
    "gelu": ["nn.gelu(x, approximate=False)", "0.5 * x * (1 + lax.erf(x * 0.5**0.5))"],
    "gelu_tanh": ["nn.gelu(x, approximate=True)"],
    "silu": ["nn.silu(x)", "x / (1 + exp(-x))"],
    "mish": ["nn.mish(x)", "x * tanh(log1p(exp(x)))", "x * tanh(log(1 + exp(x)))"],
    "relu6": ["nn.relu6(x)"],
    "relu2": ["square(nn.relu(x))"],
    "hard_tanh": ["nn.hard_tanh(x)"],
    "hard_swish": ["nn.hard_swish(x)"],
    "threshold": ["where(x > 1, x, 0)"],
    "hard_shrink": ["where(abs(x) > 0.5, x, 0)"],
    "soft_shrink": ["x - clip(x, -0.5, 0.5)"],
    "tanh_shrink": ["x - tanh(x)"],
    "celu": ["nn.celu(x)", *_ELU],
    "swish": ["nn.swish(x)", "x / (1 + exp(-x))"],
    "log_sigmoid": ["nn.log_sigmoid(x)", *(f"minimum(x, 0) - {tail}" for tail in _TAILS)],
    "softsign": ["nn.soft_sign(x)"],
    "squareplus": ["nn.squareplus(x)"],
    "sparse_plus": ["nn.sparse_plus(x)"],
    "sparse_sigmoid": ["nn.sparse_sigmoid(x)"],
    "exponential": ["exp(x)"],
    "log1mexp": ["nn.log1mexp(x)", "log(-expm1(-x))", "log(1 - exp(-x))"],
    "softmax": ["nn.softmax(x, axis)"],
    "log_softmax": ["nn.log_softmax(x, axis)"],
    "logsumexp": ["nn.logsumexp(x, axis)"],
    "softmax_cross_entropy": [
        "nn.logsumexp(x, axis) - take_along_axis(x, expand_dims(labels, axis), axis).squeeze(axis)"
    ],
    "hardmax": ["nn.one_hot(argmax(x, axis), x.shape[axis], dtype=x.dtype, axis=axis)"],
    "glu": ["nn.glu(x, axis)"],
}
_CAUSAL = [
    "nn.softmax(x * scale, where=tri(x.shape[-1], dtype=bool))",
    "nn.softmax(where(tri(x.shape[-1], dtype=bool), x * scale, -inf))",
]

# Beside what differentiating the formulas above gives.
_BACKWARD = {
    "sigmoid": ["g * y * (1 - y)"],
    "tanh": ["g * (1 - y * y)"],
    "elu": ["where(y > 0, g, g * (y + 1))"],
    "softplus": ["g * nn.sigmoid(x)"],
    "gelu": ["g * (0.5 + 0.5 * lax.erf(x * 0.5**0.5) + x * exp(-0.5 * x * x) * (2 * pi) ** -0.5)"],
    "silu": ["g * (s := nn.sigmoid(x)) * (1 + x * (1 - s))"],
    "exponential": ["g * y"],
    "softmax": ["y * (g - sum(g * y, axis, keepdims=True))"],
    "log_softmax": ["g - exp(y) * sum(g, axis, keepdims=True)"],
}


def _has_avx512() -> bool:
    return bool(np._core._multiarray_umath.__cpu_features__.get("AVX512F"))


def configure(threads: int) -> str:
    flags = os.environ.get("XLA_FLAGS", "")  # read at the first computation
    if _has_avx512() and _WIDTH not in flags:
        os.environ["XLA_FLAGS"] = f"{flags} --{_WIDTH}=512".strip()
    # XLA has no setting for the size of its pool: it counts the CPUs that the process is pinned to.
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    return str(jax.__version__)


def _formulas(case: Case) -> list[str]:
    if case.causal_scale is not None:
        return _CAUSAL
    if case.name in GATES:
        values = [f"({value}) * up" for value in _FORWARD[GATES[case.name]]]
        return [f"vjp(lambda x, up: {v}, x, up)[1](g)" for v in values] if case.backward else values
    values = _FORWARD.get(case.name, [])
    if not case.backward:
        return values
    return [f"vjp(lambda x: {v}, x)[1](g)[0]" for v in values] + _BACKWARD.get(case.name, [])


def _jitted(
    formulas: Iterable[str], operands: Operands, widths: list[int | None], **constants: Any
) -> Iterator[Spelling]:
    # An aligned array is shared, not copied. A donated one has to be JAX's own.
    inputs = {name: jax.device_put(array) for name, array in operands.items() if name != "out"}
    arguments = ", ".join(inputs)
    # One result of several is enough: they are computed together.
    wait = f"{'out[0]' if isinstance(operands['out'], tuple) else 'out'}.block_until_ready()"
    for formula, width in product(formulas, widths):
        label = f"{formula}, {width} bits" if width else formula
        jit = partial(jax.jit, compiler_options={_WIDTH: width} if width else None)
        plain = jit(function(inputs, formula, _NAMES | constants))
        yield Spelling(label, f"out = run({arguments})", {"run": plain, **inputs}, wait)
        with_out = function(["out", *inputs], formula, _NAMES | constants)
        donating = jit(with_out, donate_argnums=0, keep_unused=True)
        names = {"run": donating, "out": jax.tree.map(jnp.zeros_like, operands["out"]), **inputs}
        yield Spelling(f"{label}, donated", f"out = run(out, {arguments})", names, wait)


def spellings(case: Case, operands: Operands) -> Iterator[Spelling]:
    return _jitted(_formulas(case), operands, [None], axis=case.axis, scale=case.causal_scale)


def solutions(problem: Problem, operands: Operands) -> Iterator[Spelling]:
    widths = [None, 256] if _has_avx512() else [None]  # 256 is what XLA would choose
    for formula in problem.formulas_for("jax", WORDS):
        arrays = arrays_for(formula, problem, operands) | {"out": operands["out"]}
        yield from _jitted([formula], arrays, widths)


def to_numpy(result: Any) -> Any:
    return np.array(result)  # a copy: a view would keep the buffer from being donated
