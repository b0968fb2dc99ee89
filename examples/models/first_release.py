"""What fused.py computes, with only the functions of fastact 0.1.0 and tuned NumPy."""

from __future__ import annotations

import importlib.util
import sys
from pathlib import Path
from types import ModuleType

import numpy as np

from ..fused import Array
from .tuned_numpy import TunedNumPy


def load_build(folder: Path) -> ModuleType:
    """Import the fastact in a folder beside our own, so that both can run on the same buffers."""

    def unload() -> dict[str, ModuleType]:
        names = [name for name in sys.modules if name.partition(".")[0] == "fastact"]
        return {name: sys.modules.pop(name) for name in names}

    spec = importlib.util.spec_from_file_location("fastact", folder / "fastact" / "__init__.py")
    assert spec and spec.loader
    ours = unload()
    try:
        sys.modules["fastact"] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    finally:
        unload()
        sys.modules.update(ours)
    return module


class FirstRelease(TunedNumPy):
    def __init__(self, fa: ModuleType, training: bool = False) -> None:
        super().__init__(training)
        self.fa = fa
        self.softmax, self.softmax_backward = fa.softmax, fa.softmax.backward
        self.cross_entropy = fa.softmax_cross_entropy

    def bias_gelu(self, x: Array, bias: Array, out: Array) -> Array:
        x += bias
        return self.fa.gelu(x, out=out)

    def bias_gelu_tanh(self, x: Array, bias: Array, out: Array) -> Array:
        x += bias
        return self.fa.gelu_tanh(x, out=out)

    def bias_gelu_tanh_backward(
        self, g: Array, *, x: Array, bias: Array, out: Array
    ) -> tuple[Array, dict[str, Array]]:
        self.fa.gelu_tanh.backward(g, x=x, out=out)  # x holds the bias already
        return out, {"bias": np.ones(len(out), np.float32) @ out}

    def lstm_cell(self, gates: Array, inputs: Array, c: Array, h: Array) -> None:
        gates += inputs
        i, f, o, u = parts = self.by_gate(gates)
        self.fa.sigmoid(gates.swapaxes(0, 1)[:3], out=parts[:3])
        self.fa.tanh(gates[:, 3], out=u)
        c *= f
        c += np.multiply(i, u, out=u)
        np.multiply(self.fa.tanh(c, out=u), o, out=h)
