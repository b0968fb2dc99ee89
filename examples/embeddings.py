"""Embed passages with all-MiniLM-L6-v2 in NumPy, and find the ones that answer a question.

python -m examples.embeddings [--model NAME_OR_FOLDER] [--passages FILE] [--query TEXT]
"""

from __future__ import annotations

import argparse
import textwrap
from pathlib import Path
from typing import Any

import numpy as np

import fastact as fa

from . import tuned_numpy
from .transformer import STORY, Array, Kernels, Layers, load, race


class Bert(Layers):
    def __init__(self, config: dict[str, Any], weights: dict[str, Array]) -> None:
        super().__init__(weights, config["num_attention_heads"], config["layer_norm_eps"])
        self.blocks = [f"encoder.layer.{n}" for n in range(config["num_hidden_layers"])]
        for name, value in weights.items():
            if name.startswith("encoder") and value.ndim == 2:
                weights[name] = np.ascontiguousarray(value.T)  # torch stores (out, in)
        for block in self.blocks:  # one wide product is quicker than three
            for part in ("weight", "bias"):
                names = [f"{block}.attention.self.{n}.{part}" for n in ("query", "key", "value")]
                weights[f"{block}.qkv.{part}"] = np.concatenate([weights.pop(n) for n in names], -1)
            self.scale_queries(f"{block}.qkv")

    def embed(self, sentences: list[list[int]], kernels: Kernels) -> Array:
        """A unit vector for each list of tokens."""
        lengths = np.array([len(tokens) for tokens in sentences])
        real = np.arange(lengths.max()) < lengths[:, None]  # False on the padding
        ids: Array = np.zeros(real.shape, int)
        ids[real] = np.concatenate(sentences)

        x = self.weights["embeddings.word_embeddings.weight"][ids]
        x += self.weights["embeddings.position_embeddings.weight"][: ids.shape[1]]
        x += self.weights["embeddings.token_type_embeddings.weight"][0]
        x = x.reshape(ids.size, -1)
        self.norm("embeddings.LayerNorm", x, out=x)
        for block in self.blocks:
            q, k, v = self.split_heads(self.linear(f"{block}.qkv", x, "qkv"), len(ids))
            mixed = self.attend(q, k, v, kernels, where=real[:, None, None, :])
            x += self.linear(f"{block}.attention.output.dense", mixed, "update")
            self.norm(f"{block}.attention.output.LayerNorm", x, out=x)
            hidden = self.linear(f"{block}.intermediate.dense", x, "hidden")
            kernels.activation(hidden, out=hidden)
            x += self.linear(f"{block}.output.dense", hidden, "update")
            self.norm(f"{block}.output.LayerNorm", x, out=x)

        pooled = (real[:, None, :].astype(np.float32) @ x.reshape(*ids.shape, -1))[:, 0]
        return pooled / np.linalg.norm(pooled, axis=1, keepdims=True)


def read_passages(path: Path | None) -> list[str]:
    lines = [line for line in (path or STORY).read_text("utf-8").splitlines() if line.strip()]
    return lines if path else [" ".join(lines[n : n + 3]) for n in range(len(lines) - 2)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--model",
        default="sentence-transformers/all-MiniLM-L6-v2",
        help="a Hugging Face name, or a folder",
    )
    parser.add_argument("--passages", type=Path, help="one a line (default: 32 from story.txt)")
    parser.add_argument("--query", default="Which animals live on the island?")
    parser.add_argument("--repeats", type=int, default=5, help="how many times to time each")
    args = parser.parse_args()
    if not (passages := read_passages(args.passages)):
        parser.error(f"{args.passages} is empty")

    config, weights, tokenizer = load(args.model)
    model, name = Bert(config, weights), config["hidden_act"]
    if name not in tuned_numpy.ACTIVATIONS:
        parser.error(f"tuned_numpy.py has no {name} to compare with")
    rivals = {
        "fastact": Kernels(fa.get(name), fa.softmax),
        "NumPy and SciPy": Kernels(tuned_numpy.ACTIVATIONS[name], tuned_numpy.softmax),
    }
    if name == "gelu":
        rivals["NumPy, polynomial erf"] = Kernels(
            tuned_numpy.gelu_by_polynomial, tuned_numpy.softmax
        )

    limit = config["max_position_embeddings"]
    query, *sentences = (tokenizer.encode(text).ids[:limit] for text in [args.query, *passages])
    print(f"{len(sentences)} passages of about {np.mean([*map(len, sentences)]):.0f} tokens:")
    vectors = race(lambda kernels: model.embed(sentences, kernels), rivals, args.repeats, 1e-4)

    print(f"\n{args.query}")
    similarity = vectors @ model.embed([query], rivals["fastact"])[0]
    for index in np.argsort(-similarity)[:2]:
        print("", textwrap.fill(f"{similarity[index]:.2f}  {passages[index]}", 96), sep="\n")


if __name__ == "__main__":
    main()
