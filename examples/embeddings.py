"""Embed passages with all-MiniLM-L6-v2 in NumPy, and find the ones that answer a question.

python -m examples.embeddings [--model NAME_OR_FOLDER] [--passages FILE] [--query TEXT]
"""

from __future__ import annotations

import argparse
import textwrap
from pathlib import Path
from typing import Any

import numpy as np

from .checkpoint import load
from .transformer import STORY, Array, Layers

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TABLES = [f"embeddings.{name}_embeddings.weight" for name in ("word", "position", "token_type")]


class Bert(Layers):
    def __init__(self, config: dict[str, Any], weights: dict[str, Array]) -> None:
        heads, eps = config["num_attention_heads"], config["layer_norm_eps"]
        super().__init__(weights, heads, eps, config["hidden_act"])
        self.blocks = [f"encoder.layer.{n}" for n in range(config["num_hidden_layers"])]
        for name, value in weights.items():
            if name.startswith("encoder") and value.ndim == 2:
                weights[name] = np.ascontiguousarray(value.T)  # torch stores (out, in)
        for block in self.blocks:  # one wide product is quicker than three
            for part in ("weight", "bias"):
                names = [f"{block}.attention.self.{n}.{part}" for n in ("query", "key", "value")]
                weights[f"{block}.qkv.{part}"] = np.concatenate([weights.pop(n) for n in names], -1)
            self.scale_queries(f"{block}.qkv")

    def embed(self, sentences: list[list[int]]) -> Array:
        """A unit vector for each list of tokens."""
        lengths = np.array([len(tokens) for tokens in sentences])
        real = np.arange(lengths.max()) < lengths[:, None]  # False on the padding
        ids: Array = np.zeros(real.shape, int)
        ids[real] = np.concatenate(sentences)

        words, positions, types = (self.weights[name] for name in TABLES)
        x = words[ids]
        x = self.ops.add(x, positions[: ids.shape[1]], out=x).reshape(ids.size, -1)
        self.norm("embeddings.LayerNorm", x, types[0], out=x)
        for block in self.blocks:
            q, k, v = self.qkv(f"{block}.qkv", x, len(ids))
            mixed, _ = self.attend(q, k, v, where=real[:, None, None, :])
            update, bias = self.product(f"{block}.attention.output.dense", mixed, "update")
            self.norm(f"{block}.attention.output.LayerNorm", update, bias, residual=x, out=x)
            hidden = self.hidden(f"{block}.intermediate.dense", x)
            update, bias = self.product(f"{block}.output.dense", hidden, "update")
            self.norm(f"{block}.output.LayerNorm", update, bias, residual=x, out=x)

        pooled = self.ops.matmul(real[:, None].astype(np.float32), x.reshape(*ids.shape, -1))[:, 0]
        return pooled / np.linalg.norm(pooled, axis=1, keepdims=True)


def read_passages(path: Path | None) -> list[str]:
    lines = [line for line in (path or STORY).read_text("utf-8").splitlines() if line.strip()]
    return lines if path else [" ".join(lines[n : n + 3]) for n in range(len(lines) - 2)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default=MODEL, help="a Hugging Face name, or a folder")
    parser.add_argument("--passages", type=Path, help="one a line (default: 32 from story.txt)")
    parser.add_argument("--query", default="Which animals live on the island?")
    args = parser.parse_args()
    if not (passages := read_passages(args.passages)):
        parser.error(f"{args.passages} is empty")

    config, weights, tokenizer = load(args.model)
    limit = config["max_position_embeddings"]
    texts = [tokenizer.encode(text).ids[:limit] for text in [args.query, *passages]]
    vectors = Bert(config, weights).embed(texts)

    print(args.query)
    similarity = vectors[1:] @ vectors[0]
    for index in np.argsort(-similarity)[:2]:
        print("", textwrap.fill(f"{similarity[index]:.2f}  {passages[index]}", 96), sep="\n")


if __name__ == "__main__":
    main()
