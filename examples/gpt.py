"""Train a small GPT on the characters of a text, and let it write.

python -m examples.gpt [--text FILE] [--steps N]
"""

from __future__ import annotations

import argparse
import math
from pathlib import Path
from typing import Any

import numpy as np

import fastact as fa

from .transformer import STORY, Array, Layers


class GPT(Layers):
    """GPT-2's design, with an output layer of its own, a backward pass and AdamW."""

    def __init__(self, symbols: int, layers: int, width: int, heads: int, context: int) -> None:
        self.blocks = [f"h.{n}" for n in range(layers)]
        self.scale = (width // heads) ** -0.5
        parts = {"ln_1": (width,), "qkv": (width, 3 * width), "mix": (width, width)}
        parts |= {"ln_2": (width,), "up": (width, 4 * width), "down": (4 * width, width)}
        parts = {f"{block}.{name}": shape for block in self.blocks for name, shape in parts.items()}
        parts |= {"ln_f": (width,), "head": (width, symbols)}
        shapes = {"symbols": (symbols, width), "positions": (context, width)}
        for name, shape in parts.items():
            shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}

        # Every parameter is a view of one vector, matrices first, so AdamW needs only two calls.
        self.state = np.zeros((4, sum(map(math.prod, shapes.values()))), np.float32)
        self.matrices = sum(math.prod(shape) for shape in shapes.values() if len(shape) == 2)
        weights, self.gradients, start = {}, {}, 0
        for name, shape in sorted(shapes.items(), key=lambda item: -len(item[1])):
            views = self.state[:, start : start + math.prod(shape)]
            weights[name], _, _, self.gradients[name] = (view.reshape(shape) for view in views)
            start += math.prod(shape)
        super().__init__(weights, heads, 1e-5, "gelu_new")
        self.reset()

    def reset(self) -> None:
        rng = np.random.default_rng(0)
        self.state[:], self.steps = 0, 0
        for name, value in self.weights.items():
            if not name.endswith("bias"):
                value[:] = rng.normal(0, 0.02, value.shape) if value.ndim == 2 else 1

    def forward(self, ids: Array) -> Array:
        """The logits, a row for each token. `kept` gets what the backward pass needs."""
        kept: dict[str, Any] = {}
        self.kept = kept

        def add_norm(name: str, update: Array, bias: Array | None, x: Array | None) -> Array:
            """Add x and the bias to the update, in place, and return its norm."""
            kept[name] = update
            stream = {} if x is None else {"residual": x, "residual_out": update}
            return self.norm(name, update, bias, out=self.buffer(name, *update.shape), **stream)

        def product(name: str, x: Array) -> tuple[Array, Array]:
            kept[name] = x
            return self.product(name, x, name)

        update = self.weights["symbols"][ids]
        self.ops.add(update, self.weights["positions"][: ids.shape[1]], out=update)
        update, bias, x = update.reshape(ids.size, -1), None, None
        for block in self.blocks:
            normed, x = add_norm(f"{block}.ln_1", update, bias, x), update
            kept[f"{block}.qkv"] = normed
            qkv = self.qkv(f"{block}.qkv", normed, len(ids), f"{block}.qkv")
            mixed, scores = self.attend(*qkv, block, scale=self.scale, causal=True)
            update, bias = product(f"{block}.mix", mixed)
            normed, x = add_norm(f"{block}.ln_2", update, bias, x), update
            up, bias = product(f"{block}.up", normed)
            hidden = self.ops.bias_gelu_tanh(up, bias, out=self.buffer(block, *up.shape))
            update, bias = product(f"{block}.down", hidden)
            kept[block] = qkv, scores, up
        logits, bias = product("head", add_norm("ln_f", update, bias, x))
        return self.ops.add(logits, bias, out=logits)

    def backward(self, ids: Array, g: Array) -> None:
        """Fill `gradients`, from the gradient of the last forward pass's logits."""
        ops, gradients, ones = self.ops, self.gradients, np.ones(ids.size, np.float32)

        def linear(name: str, g: Array, role: str, with_bias: bool = True) -> Array:
            x, weight = self.kept[name], self.weights[f"{name}.weight"]
            ops.matmul(x.T, g, out=gradients[f"{name}.weight"])
            if with_bias:
                ops.matmul(ones, g, out=gradients[f"{name}.bias"])
            return ops.matmul(g, weight.T, out=self.buffer(role, *x.shape))

        def norm(name: str, g: Array) -> Array:
            parameters = {part: self.weights[f"{name}.{part}"] for part in ("weight", "bias")}
            _, found = ops.layer_norm_backward(
                g, x=self.kept[name], eps=self.eps, out=g, **parameters
            )
            for part, gradient in found.items():
                gradients[f"{name}.{part}"][:] = gradient
            return g

        dx = norm("ln_f", linear("head", g, "dx"))
        for block in reversed(self.blocks):
            qkv, scores, up = self.kept[block]
            g, bias = linear(f"{block}.down", dx, "dup"), self.weights[f"{block}.up.bias"]
            _, found = ops.bias_gelu_tanh_backward(g, x=up, bias=bias, out=g)
            gradients[f"{block}.up.bias"][:] = found["bias"]
            g = linear(f"{block}.up", g, "g", with_bias=False)
            ops.add(dx, norm(f"{block}.ln_2", g), out=dx)
            g = self.attend_backward(linear(f"{block}.mix", dx, "g"), *qkv, scores)
            ops.add(dx, norm(f"{block}.ln_1", linear(f"{block}.qkv", g, "g")), out=dx)

        # A product with one-hot rows is much quicker than np.add.at.
        one_hot = np.eye(len(gradients["symbols"]), dtype=np.float32)[ids.ravel()]
        ops.matmul(one_hot.T, dx, out=gradients["symbols"])
        positions, used = gradients["positions"], ids.shape[1]
        ops.matmul(ones[: len(ids)], dx.reshape(len(ids), -1), out=positions[:used].reshape(-1))
        positions[used:] = 0

    def attend_backward(self, g: Array, q: Array, k: Array, v: Array, scores: Array) -> Array:
        ops, dqkv = self.ops, self.buffer("dqkv", len(g), 3 * g.shape[1])
        dq, dk, dv = self.split_heads(dqkv, len(q), 3)
        (dmixed,) = self.split_heads(g, len(q), 1)
        ops.matmul(scores.swapaxes(2, 3), dmixed, out=dv)
        dscores = ops.matmul(dmixed, v.swapaxes(2, 3), out=self.buffer("dscores", *scores.shape))
        ops.softmax_backward(dscores, y=scores, scale=self.scale, out=dscores)
        ops.matmul(dscores, k, out=dq)
        ops.matmul(dscores.swapaxes(2, 3), q, out=dk)
        return dqkv

    def step(self, windows: Array, rate: float = 2e-3, decay: float = 0.1) -> float:
        """Learn to predict each symbol of the windows from those before. Returns the mean loss."""
        ids, labels = windows[:, :-1], windows[:, 1:].ravel()
        logits = self.forward(ids)
        losses = self.ops.cross_entropy(logits, labels, grad_out=logits, grad_scale=1 / ids.size)
        self.backward(ids, logits)

        self.steps += 1
        root = math.sqrt(1 - 0.99**self.steps)
        size = rate * root / (1 - 0.9**self.steps)
        matrices, vectors = np.split(self.state, [self.matrices], axis=1)
        for state, shrink in (matrices, 1 - rate * decay), (vectors, 1.0):
            self.ops.adamw(*state, size, 1e-8 * root, shrink, out=tuple(state[:3]))
        return float(losses.mean())


def encode(text: str) -> tuple[Array, Array]:
    """The text's distinct characters, and the index of each of its characters among them."""
    return np.unique(list(text), return_inverse=True)


def sample_windows(ids: Array, batch: int, context: int, rng: np.random.Generator) -> Array:
    return ids[rng.integers(len(ids) - context, size=(batch, 1)) + np.arange(context + 1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--text", type=Path, default=STORY)
    sizes = {"steps": 600, "layers": 4, "width": 128, "heads": 4, "batch": 32, "context": 64}
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    if min(getattr(args, name) for name in sizes) < 1 or args.width % args.heads:
        parser.error("sizes must be positive, and --width a multiple of --heads")
    symbols, ids = encode(args.text.read_text("utf-8"))
    if len(ids) <= args.context:
        parser.error(f"{args.text} must be longer than --context")

    model = GPT(len(symbols), args.layers, args.width, args.heads, args.context)
    rng = np.random.default_rng(0)
    for step in range(1, args.steps + 1):
        loss = model.step(sample_windows(ids, args.batch, args.context, rng))
        if step in (1, args.steps) or step % 50 == 0:
            print(f"step {step:5}  loss {loss:.3f}", flush=True)

    written = list(ids[:8])
    for _ in range(300):
        chances = fa.softmax(model.forward(np.array([written[-args.context :]]))[-1], scale=2)
        written.append(rng.choice(len(symbols), p=chances))
    print("", "".join(symbols[written]), sep="\n")


if __name__ == "__main__":
    main()
