"""The models that are timed, and their sizes."""

from __future__ import annotations

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

import fastact as fa
from examples.checkpoint import load
from examples.embeddings import Bert
from examples.fused import Array
from examples.generate import GPT2
from examples.gpt import GPT, encode, sample_windows
from examples.transformer import STORY

from .lstm import LSTM


class Workload(NamedTuple):
    title: str
    model: Any
    run: Callable[[], Any]
    result: Callable[[], Array]  # which every variant must agree on
    training: bool = False
    onnx: Callable[[], Array] | None = None


def _story_tokens(tokenizer: Any, *shape: int) -> Any:
    return np.resize(tokenizer.encode(STORY.read_text("utf-8")).ids, shape).tolist()


def minilm(source: str) -> Workload:
    config, weights, tokenizer = load(source)
    model, sentences, onnx = Bert(config, weights), _story_tokens(tokenizer, 32, 64), None
    if find_spec("onnx") and find_spec("onnxruntime"):
        from .onnx_bert import compile_bert

        onnx = compile_bert(model, sentences, fa.get_num_threads())

    def run() -> Array:
        return model.embed(sentences)

    return Workload("MiniLM, 32 × 64 tokens", model, run, run, onnx=onnx)


def distilgpt2(source: str) -> Workload:
    config, weights, tokenizer = load(source)
    model, prompt = GPT2(config, weights), _story_tokens(tokenizer, 256)

    def run() -> Array:
        return model.logits(prompt, 0)

    return Workload("distilgpt2, 256 tokens", model, run, run)


def gpt() -> Workload:
    symbols, ids = encode(STORY.read_text("utf-8"))
    model = GPT(len(symbols), layers=4, width=128, heads=4, context=64)
    rng = np.random.default_rng(0)
    windows = sample_windows(ids, 32, 64, rng)

    def second_gradients() -> Array:
        """They depend on every part of a step, AdamW too."""
        model.reset()
        model.step(windows)
        model.step(windows)
        return model.state[3]

    def run() -> float:
        return model.step(sample_windows(ids, 32, 64, rng))

    return Workload("GPT training step, 32 × 64", model, run, second_gradients, training=True)


def lstm() -> Workload:
    model = LSTM(features=128, units=256, steps=64, batch=64)
    x = np.random.default_rng(0).standard_normal((64, 64, 128), np.float32)
    return Workload("LSTM, 256 units, batch 64", model, lambda: model(x), lambda: model(x))
