"""Read a pretrained model's files."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file
from tokenizers import CompiledTokenizer, Tokenizer

from .transformer import Array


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
