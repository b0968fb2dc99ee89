"""Eager torch: the kernels that take a preallocated result, and the public functions too."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from ..harness.library import Candidate
from ..harness.operands import Operands, dtype_named, named_by
from ..harness.row import Row
from ..harness.source import (
    PLAIN_NDTR,
    statements,
)

NAMES = vars(torch) | {"F": torch.nn.functional, "aten": torch.ops.aten, "vjp": torch.func.vjp}
NAMES |= {"torch": torch, "nn": torch._C._nn}  # what F calls: there, the functions take `out`
WORDS = {
    "maximum": ["clamp_min({0}, {1})"],  # which take a number too
    "minimum": ["clamp_max({0}, {1})"],
    "indicator": ["{0}.to(x.dtype)"],
    "as_float64": ["{0}.double()"],
    "silu": ["F.silu({0})"],
    "ndtr": [PLAIN_NDTR],
    "gelu": ["F.gelu({0})"],
}


def configure(threads: int) -> str:
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    return str(torch.__version__)


def shared(array: Any) -> Any:
    if isinstance(array, tuple):
        return tuple(map(shared, array))
    if not isinstance(array, np.ndarray):
        return array
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def candidates(spelling: str, row: Row, operands: Operands) -> Iterator[Candidate]:
    for code in statements(spelling, WORDS):
        tensors = {name: shared(array) for name, array in named_by(spelling, row, operands).items()}
        yield Candidate(code, code, NAMES | tensors, to_numpy=to_numpy)


def to_numpy(result: Any) -> Any:
    if result.dtype == torch.bfloat16:
        return result.view(torch.int16).numpy().view(dtype_named("bfloat16"))
    return result.numpy()
