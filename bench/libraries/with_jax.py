"""JAX, jitted and dispatching synchronously, with and without a donated result."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np

from ..harness.library import Candidate
from ..harness.operands import Operands, named_by
from ..harness.row import Row
from ..harness.source import (
    PLAIN_NDTR,
    function,
    translations,
)

WORDS = {
    "relu": ["nn.relu({0})"],
    "sigmoid": ["nn.sigmoid({0})", "0.5 * tanh(0.5 * {0}) + 0.5"],
    "silu": ["nn.silu({0})", "{0} * (0.5 * tanh(0.5 * {0}) + 0.5)"],
    "ndtr": [PLAIN_NDTR],
    "log_softmax": ["nn.log_softmax({0}, {1})"],
    "gelu": ["nn.gelu({0}, approximate=False)", f"{{0}} * ({PLAIN_NDTR})"],
}
_NAMES = vars(jnp) | {"nn": jax.nn, "lax": jax.lax, "special": jax.scipy.special}
_NAMES |= {"vjp": jax.vjp, "erf": jax.lax.erf}
_WIDTH = "xla_cpu_prefer_vector_width"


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


def candidates(spelling: str, row: Row, operands: Operands) -> Iterator[Candidate]:
    named = named_by(spelling, row, operands)
    # An aligned array is shared, not copied. A donated one has to be JAX's own.
    inputs = {name: jax.device_put(a) for name, a in named.items() if isinstance(a, np.ndarray)}
    arguments, words = ", ".join(inputs), _NAMES | {n: named[n] for n in named.keys() - inputs}
    # One result of several is enough: they are computed together.
    wait = f"{'out[0]' if isinstance(operands['out'], tuple) else 'out'}.block_until_ready()"
    # A copy: a view would keep the buffer from being donated.
    candidate = partial(Candidate, wait=wait, to_numpy=np.array)
    widths = [None, 256] if _has_avx512() else [None]  # 256 is what XLA would choose
    for formula, width in product(translations(spelling, WORDS), widths):
        label = f"{formula}, {width} bits" if width else formula
        jit = partial(jax.jit, compiler_options={_WIDTH: width} if width else None)
        plain = jit(function(inputs, formula, words))
        yield candidate(label, f"out = run({arguments})", {"run": plain, **inputs})
        with_out = function(["out", *inputs], formula, words)
        donating = jit(with_out, donate_argnums=0, keep_unused=True)
        names = {"run": donating, "out": jax.tree.map(jnp.zeros_like, operands["out"]), **inputs}
        yield candidate(f"{label}, donated", f"out = run(out, {arguments})", names)
