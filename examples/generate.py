"""Continue a text with distilgpt2 in NumPy.

python -m examples.generate [--model NAME_OR_FOLDER] [--prompt TEXT] [--tokens N]
"""

from __future__ import annotations

import argparse
from typing import Any

import numpy as np

import fastact as fa

from . import tuned_numpy
from .transformer import STORY, Array, Kernels, Layers, load, race


class GPT2(Layers):
    def __init__(self, config: dict[str, Any], weights: dict[str, Array]) -> None:
        super().__init__(weights, config["n_head"], config["layer_norm_epsilon"])
        self.blocks = [f"h.{n}" for n in range(config["n_layer"])]
        for block in self.blocks:
            self.scale_queries(f"{block}.attn.c_attn")
        shape = (1, self.heads, config["n_positions"], config["n_embd"] // self.heads)
        self.cache = {block: np.empty((2, *shape), np.float32) for block in self.blocks}

    def logits(self, ids: list[int], start: int, kernels: Kernels) -> Array:
        """Scores for the token after `ids`. The cache holds the `start` tokens before them."""
        end = start + len(ids)
        x = self.weights["wte.weight"][ids] + self.weights["wpe.weight"][start:end]
        normed = self.buffer("normed", *x.shape)
        for block in self.blocks:
            self.norm(f"{block}.ln_1", x, out=normed)
            qkv = self.split_heads(self.linear(f"{block}.attn.c_attn", normed, "qkv"), 1)
            self.cache[block][..., start:end, :] = qkv[1:]
            k, v = self.cache[block][..., :end, :]
            mixed = self.attend(qkv[0], k, v, kernels, causal=True)
            x += self.linear(f"{block}.attn.c_proj", mixed, "update")
            self.norm(f"{block}.ln_2", x, out=normed)
            hidden = self.linear(f"{block}.mlp.c_fc", normed, "hidden")
            kernels.activation(hidden, out=hidden)
            x += self.linear(f"{block}.mlp.c_proj", hidden, "update")
        return self.weights["wte.weight"] @ self.norm("ln_f", x[-1:], out=x[-1:])[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--model", default="distilbert/distilgpt2", help="a Hugging Face name, or a folder"
    )
    parser.add_argument("--prompt", help="default: the first 512 tokens of story.txt")
    parser.add_argument("--tokens", type=int, default=40, help="how many to add")
    parser.add_argument("--temperature", type=float, default=0.7)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=5, help="how many times to time each")
    args = parser.parse_args()
    if not args.temperature > 0:
        parser.error("--temperature must be positive")

    config, weights, tokenizer = load(args.model)
    model, name = GPT2(config, weights), config["activation_function"]
    if name not in tuned_numpy.ACTIVATIONS:
        parser.error(f"tuned_numpy.py has no {name} to compare with")
    rivals = {
        "fastact": Kernels(fa.get(name), fa.softmax),
        "NumPy": Kernels(tuned_numpy.ACTIVATIONS[name], tuned_numpy.softmax),
    }
    if args.prompt is None:
        prompt = tokenizer.encode(" ".join(STORY.read_text("utf-8").splitlines())).ids[:512]
    else:
        prompt = tokenizer.encode(args.prompt).ids
    if not 0 < len(prompt) <= config["n_positions"] - args.tokens:
        parser.error(f"the prompt and --tokens must fit in 1 to {config['n_positions']} tokens")

    print(f"A prompt of {len(prompt)} tokens:")
    logits = race(lambda kernels: model.logits(prompt, 0, kernels), rivals, args.repeats, 1e-2)

    rng, added = np.random.default_rng(args.seed), []
    for position in range(len(prompt), len(prompt) + args.tokens):
        chances = fa.softmax(logits, scale=1 / args.temperature)
        added.append(int(rng.choice(len(chances), p=chances)))
        logits = model.logits(added[-1:], position, rivals["fastact"])
    print(f"\n...{tokenizer.decode(prompt[-30:])} [{tokenizer.decode(added)} ]")


if __name__ == "__main__":
    main()
