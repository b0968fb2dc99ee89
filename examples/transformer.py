"""What the two transformer examples share: loading, the linear layers, attention and timing."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import CompiledTokenizer, Tokenizer

Array = NDArray[Any]
STORY = Path(__file__).with_name("story.txt")


class Kernels(NamedTuple):
    """All that differs between the runs. Both are called as fastact's are, and work in place."""

    activation: Callable[..., Array]
    softmax: Callable[..., Array]


def load(model: str) -> tuple[dict[str, Any], dict[str, Array], CompiledTokenizer]:
    """The configuration, weights and tokenizer in a folder, or of a model on Hugging Face."""

    def fetch(name: str) -> Path:
        if not Path(model).is_dir():
            from huggingface_hub import hf_hub_download

            return Path(hf_hub_download(model, name))
        if not (path := Path(model, name)).is_file():
            sys.exit(f"{model} has no {name}")
        return path

    config = json.loads(fetch("config.json").read_text())
    # A checkpoint with a task's head puts a prefix before every name.
    weights = {
        name.removeprefix("transformer.").removeprefix("bert."): np.asarray(value, np.float32)
        for name, value in load_file(fetch("model.safetensors")).items()
    }
    tokenizer = Tokenizer.from_file(fetch("tokenizer.json"))
    tokenizer.padding = tokenizer.truncation = None
    return config, weights, tokenizer.compile()


class Layers:
    """A transformer's parts. Results go into buffers that every layer and every call reuses."""

    def __init__(self, weights: dict[str, Array], heads: int, epsilon: float) -> None:
        self.weights, self.heads, self.epsilon = weights, heads, epsilon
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

    def linear(self, name: str, x: Array, role: str) -> Array:
        weight = self.weights[f"{name}.weight"]
        out = np.matmul(x, weight, out=self.buffer(role, len(x), weight.shape[1]))
        out += self.weights[f"{name}.bias"]
        return out

    def norm(self, name: str, x: Array, out: Array) -> Array:
        width = x.shape[1]
        np.subtract(x, np.einsum("ij->i", x)[:, None] / width, out=out)
        out *= (np.einsum("ij,ij->i", out, out)[:, None] / width + self.epsilon) ** -0.5
        out *= self.weights[f"{name}.weight"]
        out += self.weights[f"{name}.bias"]
        return out

    def split_heads(self, qkv: Array, batch: int) -> Array:
        """A view of shape (3, batch, heads, tokens, d)."""
        return qkv.reshape(batch, len(qkv) // batch, 3, self.heads, -1).transpose(2, 0, 3, 1, 4)

    def attend(self, q: Array, k: Array, v: Array, kernels: Kernels, **mask: Any) -> Array:
        batch, heads, tokens, d = q.shape
        scores = self.buffer("scores", batch, heads, tokens, k.shape[2])
        np.matmul(q, k.swapaxes(2, 3), out=scores)
        kernels.softmax(scores, out=scores, **mask)
        mixed = self.buffer("mixed", batch, tokens, heads, d)
        np.matmul(scores, v, out=mixed.swapaxes(1, 2))
        return mixed.reshape(batch * tokens, heads * d)


def race(
    run: Callable[[Kernels], Array], rivals: Mapping[str, Kernels], repeats: int, tolerance: float
) -> Array:
    """Check that the rivals agree with the first, print their times, and return its result."""
    results = {name: run(kernels) for name, kernels in rivals.items()}
    first = next(iter(rivals))
    gaps = {name: float(np.abs(result - results[first]).max()) for name, result in results.items()}
    for name, gap in gaps.items():
        if not gap <= tolerance:
            sys.exit(f"{name} and {first} disagree by {gap:.2g}")

    best = dict.fromkeys(rivals, math.inf)
    for _ in range(max(1, repeats)):  # in turns, so that a drifting machine treats them alike
        for name, kernels in rivals.items():
            start = perf_counter()
            run(kernels)
            best[name] = min(best[name], perf_counter() - start)
    for name, seconds in best.items():
        versus = f"{seconds / best[first]:6.2f}× as long; agrees to {gaps[name]:.0e}"
        print(f"  {name:24}{1e3 * seconds:8.1f} ms{'' if name == first else versus}")
    return results[first]
