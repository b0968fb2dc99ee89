"""Each peer's own function for an activation, or else the benchmark's first formula for it."""

from __future__ import annotations

from functools import partial
from importlib import import_module

import numpy as np

from bench.suites.rows import built_in
from validation.sweep.measure import Array, Kernels

# The activations for which the benchmark's first spelling is the library's own function.
_OWN = {
    "numpy": "sigmoid logit tanh softplus log_sigmoid exponential",
    "jax": """sigmoid hard_sigmoid logit tanh relu leaky_relu prelu elu selu softplus gelu gelu_tanh
        silu mish relu6 hard_tanh hard_swish celu swish log_sigmoid softsign squareplus sparse_plus
        sparse_sigmoid exponential log1mexp""",
    "onnxruntime": """identity sigmoid hard_sigmoid tanh relu leaky_relu prelu elu selu softplus
        gelu gelu_tanh mish relu6 hard_tanh hard_swish threshold hard_shrink soft_shrink celu
        softsign sparse_sigmoid exponential""",
}

# The benchmark calls torch's kernels directly. Here autograd needs its public functions.
_TORCH = {
    "sigmoid": "x.sigmoid()",
    "hard_sigmoid": "F.hardsigmoid(x)",
    "logit": "x.logit()",
    "tanh": "x.tanh()",
    "relu": "F.relu(x)",
    "leaky_relu": "F.leaky_relu(x)",
    "prelu": "F.prelu(x, x.new_tensor([0.25]))",
    "elu": "F.elu(x)",
    "selu": "F.selu(x)",
    "softplus": "F.softplus(x)",
    "gelu": "F.gelu(x)",
    "gelu_tanh": "F.gelu(x, approximate='tanh')",
    "silu": "F.silu(x)",
    "mish": "F.mish(x)",
    "relu6": "F.relu6(x)",
    "hard_tanh": "F.hardtanh(x)",
    "hard_swish": "F.hardswish(x)",
    "threshold": "F.threshold(x, 1, 0)",
    "hard_shrink": "F.hardshrink(x)",
    "soft_shrink": "F.softshrink(x)",
    "tanh_shrink": "F.tanhshrink(x)",
    "celu": "F.celu(x)",
    "swish": "F.silu(x)",
    "log_sigmoid": "F.logsigmoid(x)",
    "softsign": "F.softsign(x)",
    "exponential": "x.exp()",
}


def configure(peer: str) -> str:
    """Returns the peer's version."""
    return import_module(f"bench.libraries.with_{peer}").configure(1)


def has_own(peer: str, name: str) -> bool:
    return name in (_TORCH if peer == "torch" else _OWN[peer].split())


@np.errstate(all="ignore")
def _as_benchmarked(peer: str, function: str, x: Array) -> Array | None:
    library = import_module(f"bench.libraries.with_{peer}")
    row = built_in(function, x.shape)
    operands = {"x": x.copy(), "g": np.ones_like(x), "out": np.empty_like(x)}
    for spelling in row.spellings[peer]:
        for candidate in library.candidates(spelling, row, operands):
            exec(candidate.code, candidate.names)
            return candidate.to_numpy(candidate.names["out"])
    return None


def _by_torch(name: str, form: str, x: Array) -> Array:
    import torch

    with torch.enable_grad():
        leaf = torch.tensor(x, requires_grad=True)
        y = eval(_TORCH[name], {"x": leaf, "F": torch.nn.functional})
        return (y if form == "value" else torch.autograd.grad(y.sum(), leaf)[0]).detach().numpy()


def kernels_of(peer: str, name: str) -> Kernels:
    """Only torch's and JAX's own functions have derivatives. A kernel may find no spelling."""
    if peer == "torch" and has_own(peer, name):
        return {form: partial(_by_torch, name, form) for form in ("value", "grad")}
    kernels = {"value": partial(_as_benchmarked, peer, name)}
    if peer == "jax" and has_own(peer, name):
        kernels["grad"] = partial(_as_benchmarked, peer, f"{name}.backward")
    return kernels
