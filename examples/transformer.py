"""The layers that the transformer examples share."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import fused

Array = NDArray[Any]
STORY = Path(__file__).with_name("story.txt")
# A checkpoint's name for its activation, and ours for that with a bias.
ACTIVATIONS = {
    "gelu": "bias_gelu",
    "gelu_new": "bias_gelu_tanh",
    "gelu_pytorch_tanh": "bias_gelu_tanh",
}


class Layers:
    """Each layer is a product and one call of fastact, into buffers that every call reuses."""

    ops: Any = fused  # another implementation of fused.py may stand here

    def __init__(self, weights: dict[str, Array], heads: int, eps: float, activation: str) -> None:
        if activation not in ACTIVATIONS:
            raise SystemExit(f"the examples have no {activation}, only {', '.join(ACTIVATIONS)}")
        self.weights, self.heads, self.eps = weights, heads, eps
        self.activation = ACTIVATIONS[activation]
        self._buffers: dict[str, Array] = {}

    def buffer(self, role: str, *shape: int) -> Array:
        size = math.prod(shape)
        if role not in self._buffers or self._buffers[role].size < size:
            self._buffers[role] = np.empty(size, np.float32)
        return self._buffers[role][:size].reshape(shape)

    def scale_queries(self, name: str) -> None:
        """Fold attention's 1/√d into a query-key-value layer, so that no pass is spent on it."""
        for part in ("weight", "bias"):
            qkv = self.weights[f"{name}.{part}"] = self.weights[f"{name}.{part}"].copy()
            width = qkv.shape[-1] // 3
            qkv[..., :width] /= math.sqrt(width // self.heads)

    def product(self, name: str, x: Array, role: str) -> tuple[Array, Array]:
        """A linear layer's product, and the bias that the next call is to add."""
        weight = self.weights[f"{name}.weight"]
        out = self.ops.matmul(x, weight, out=self.buffer(role, len(x), weight.shape[1]))
        return out, self.weights[f"{name}.bias"]

    def norm(self, name: str, x: Array, input_bias: Array | None = None, **arrays: Array) -> Array:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.ops.layer_norm(x, weight, bias, eps=self.eps, input_bias=input_bias, **arrays)

    def hidden(self, name: str, x: Array) -> Array:
        hidden, bias = self.product(name, x, "hidden")
        return getattr(self.ops, self.activation)(hidden, bias, out=hidden)

    def qkv(self, name: str, x: Array, batch: int, role: str = "qkv") -> Array:
        qkv, bias = self.product(name, x, role)
        return self.split_heads(self.ops.add(qkv, bias, out=qkv), batch, 3)

    def split_heads(self, x: Array, batch: int, parts: int) -> Array:
        """A view of shape (parts, batch, heads, tokens, d)."""
        return x.reshape(batch, len(x) // batch, parts, self.heads, -1).transpose(2, 0, 3, 1, 4)

    def attend(
        self, q: Array, k: Array, v: Array, role: str = "", **options: Any
    ) -> tuple[Array, Array]:
        """The mixed values, a row for each token, and the weights that mixed them."""
        batch, heads, tokens, d = q.shape
        scores = self.buffer(f"{role}scores", batch, heads, tokens, k.shape[2])
        self.ops.matmul(q, k.swapaxes(2, 3), out=scores)
        self.ops.softmax(scores, out=scores, **options)
        mixed = self.buffer(f"{role}mixed", batch * tokens, heads * d)
        self.ops.matmul(scores, v, out=self.split_heads(mixed, batch, 1)[0])
        return mixed, scores
