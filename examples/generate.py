"""Continue a text with distilgpt2 in NumPy.

python -m examples.generate [--model NAME_OR_FOLDER] [--prompt TEXT] [--tokens N]
"""

from __future__ import annotations

import argparse
from typing import Any

import numpy as np

import fastact as fa

from .checkpoint import load
from .transformer import STORY, Array, Layers

MODEL = "distilbert/distilgpt2"


class GPT2(Layers):
    def __init__(self, config: dict[str, Any], weights: dict[str, Array]) -> None:
        heads, eps = config["n_head"], config["layer_norm_epsilon"]
        super().__init__(weights, heads, eps, config["activation_function"])
        self.blocks = [f"h.{n}" for n in range(config["n_layer"])]
        for block in self.blocks:
            self.scale_queries(f"{block}.attn.c_attn")
        shape = (1, self.heads, config["n_positions"], config["n_embd"] // self.heads)
        self.cache = {block: np.empty((2, *shape), np.float32) for block in self.blocks}

    def logits(self, ids: list[int], start: int) -> Array:
        """Scores for the token after `ids`. The cache holds the `start` tokens before them."""
        end = start + len(ids)
        x = self.weights["wte.weight"][ids]
        normed = self.buffer("normed", *x.shape)
        # Each norm first adds the last layer's update, and its bias, to x.
        stream = {"residual": x, "residual_out": x, "out": normed}
        update, bias = self.weights["wpe.weight"][start:end], None
        for block in self.blocks:
            self.norm(f"{block}.ln_1", update, bias, **stream)
            qkv = self.qkv(f"{block}.attn.c_attn", normed, 1)
            self.cache[block][..., start:end, :] = qkv[1:]
            mixed, _ = self.attend(qkv[0], *self.cache[block][..., :end, :], causal=True)
            update, bias = self.product(f"{block}.attn.c_proj", mixed, "update")
            self.norm(f"{block}.ln_2", update, bias, **stream)
            hidden = self.hidden(f"{block}.mlp.c_fc", normed)
            update, bias = self.product(f"{block}.mlp.c_proj", hidden, "update")
        last = self.norm("ln_f", update[-1:], bias, residual=x[-1:], out=x[-1:])
        return self.ops.matmul(self.weights["wte.weight"], last[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default=MODEL, help="a Hugging Face name, or a folder")
    parser.add_argument("--prompt", help="default: the first 512 tokens of story.txt")
    parser.add_argument("--tokens", type=int, default=40, help="how many to add")
    parser.add_argument("--temperature", type=float, default=0.7)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if not args.temperature > 0:
        parser.error("--temperature must be positive")

    config, weights, tokenizer = load(args.model)
    if args.prompt is None:
        prompt = tokenizer.encode(" ".join(STORY.read_text("utf-8").splitlines())).ids[:512]
    else:
        prompt = tokenizer.encode(args.prompt).ids
    if not 0 < len(prompt) <= config["n_positions"] - args.tokens:
        parser.error(f"the prompt and --tokens must fit in 1 to {config['n_positions']} tokens")

    model = GPT2(config, weights)
    logits = model.logits(prompt, 0)
    rng, added = np.random.default_rng(args.seed), []
    for position in range(len(prompt), len(prompt) + args.tokens):
        chances = fa.softmax(logits, scale=1 / args.temperature)
        added.append(int(rng.choice(len(chances), p=chances)))
        logits = model.logits(added[-1:], position)
    print(f"...{tokenizer.decode(prompt[-30:])} [{tokenizer.decode(added)} ]")


if __name__ == "__main__":
    main()
