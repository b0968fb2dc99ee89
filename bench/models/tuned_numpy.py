"""What the models compute, in NumPy alone and as fast as we could make it.

Work is in place and a block at a time, so that every pass is in cache. Inputs that the models do
not read again may be overwritten.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from examples.fused import Array

_BLOCK = 65_536  # elements
_SCRATCH = np.empty((3, _BLOCK), np.float32)
_SLOPE, _CUBIC = 2 * math.sqrt(2 / math.pi), 0.044715


def _blocks(x: Array) -> Iterator[tuple[slice, Array]]:
    """Slices of the first axis, each with three scratch arrays of the shape that it selects."""
    step = _BLOCK // x[0].size
    for start in range(0, len(x), step):
        block = x[start : start + step]
        yield slice(start, start + step), _SCRATCH[:, : block.size].reshape(3, *block.shape)


def _column_sums(x: Array) -> Array:
    return np.einsum("ij->j", x)


@lru_cache(maxsize=1)
def _causal_mask(queries: int, keys: int) -> Array:
    return np.triu(np.full((queries, keys), -np.inf, np.float32), 1 + keys - queries)


class TunedNumPy:
    matmul, add = np.matmul, np.add

    def __init__(self, training: bool = False) -> None:
        """In training, the forward pass keeps what saves the backward pass work."""
        self.training = training
        self._kept: dict[int, Any] = {}  # by the identity of the layer's parameter

    def layer_norm(
        self,
        x: Array,
        weight: Array,
        bias: Array,
        *,
        eps: float,
        input_bias: Array | None = None,
        residual: Array | None = None,
        residual_out: Array | None = None,
        out: Array,
    ) -> Array:
        width = x.shape[1]
        if self.training and id(weight) not in self._kept:
            self._kept[id(weight)] = np.empty_like(x), np.empty((len(x), 1), np.float32)
        units, scales = self._kept.get(id(weight), (out, None))
        total = out if residual_out is None else residual_out
        for rows, _ in _blocks(x):
            block = x[rows]
            if input_bias is not None:
                block += input_bias
            if residual is not None:
                block = np.add(block, residual[rows], out=total[rows])
            unit = np.subtract(block, np.einsum("ij->i", block)[:, None] / width, out=units[rows])
            scale = 1 / np.sqrt(np.einsum("ij,ij->i", unit, unit)[:, None] / width + eps)
            unit *= scale
            if scales is not None:
                scales[rows] = scale
            block = np.multiply(unit, weight, out=out[rows])
            block += bias
        return out

    def layer_norm_backward(
        self, g: Array, *, x: Array, weight: Array, bias: Array, eps: float, out: Array
    ) -> tuple[Array, dict[str, Array]]:
        units, scales = self._kept[id(weight)]
        width, found = g.shape[1], {"weight": np.zeros_like(weight), "bias": np.zeros_like(bias)}
        for rows, _ in _blocks(g):
            block, unit = g[rows], units[rows]
            found["weight"] += np.einsum("ij,ij->j", block, unit)
            found["bias"] += _column_sums(block)
            block *= weight
            unit *= np.einsum("ij,ij->i", block, unit)[:, None] / width
            block -= np.einsum("ij->i", block)[:, None] / width
            block -= unit
            block *= scales[rows]
        return out, found

    def bias_gelu(self, x: Array, bias: Array, out: Array) -> Array:
        """SciPy's erf is not vectorised. Abramowitz and Stegun's 7.1.26 is, and is good to 2e-7."""
        k = math.sqrt(2) / 0.3275911
        for rows, (size, t, tail) in _blocks(x):
            block = np.add(x[rows], bias, out=out[rows])
            np.abs(block, out=size)
            np.divide(k, np.add(size, k, out=t), out=t)
            np.multiply(t, 1.061405429, out=tail)
            for coefficient in (-1.453152027, 1.421413741, -0.284496736, 0.254829592):
                tail += coefficient
                tail *= t
            np.square(block, out=t)
            t *= -0.5
            tail *= np.exp(t, out=t)
            tail *= size  # now |x|·erfc(|x|/√2), and gelu(x) is half of x + |x| less this
            block += size
            block -= tail
            block *= 0.5
        return out

    @np.errstate(over="ignore")
    def bias_gelu_tanh(self, x: Array, bias: Array, out: Array) -> Array:
        """As x / (1 + exp(-2z)), which takes fewer passes than tanh. It leaves x + bias in x."""
        if self.training and id(bias) not in self._kept:
            self._kept[id(bias)] = np.empty_like(x)
        for rows, (t, _, _) in _blocks(x):
            block = x[rows]
            block += bias
            np.square(block, out=t)
            t *= -_CUBIC * _SLOPE
            t -= _SLOPE
            t *= block
            np.exp(t, out=t)
            divisor = np.add(t, 1, out=self._kept[id(bias)][rows] if self.training else t)
            np.divide(block, divisor, out=out[rows])
        return out

    def bias_gelu_tanh_backward(
        self, g: Array, *, x: Array, bias: Array, out: Array
    ) -> tuple[Array, dict[str, Array]]:
        """With the sigmoid s from the forward pass, the slope is s·(1 + x·2z'·(1 - s))."""
        total = np.zeros_like(bias)
        for rows, (s, t, _) in _blocks(g):
            block = g[rows]
            block *= np.divide(1, self._kept[id(bias)][rows], out=s)
            np.square(x[rows], out=t)
            t *= 3 * _CUBIC * _SLOPE
            t += _SLOPE
            t *= x[rows]
            t *= np.subtract(1, s, out=s)
            t += 1
            block *= t
            total += _column_sums(block)
        return out, {"bias": total}

    def softmax(
        self, x: Array, out: Array, scale: float = 1, where: Any = True, causal: bool = False
    ) -> Array:
        """Over attention scores of shape (batch, heads, queries, keys), with one kind of mask."""
        batch, heads, queries, keys = x.shape
        if causal:
            masks = np.broadcast_to(_causal_mask(queries, keys), (batch, 1, queries, keys))
        else:
            masks = np.where(where, np.float32(0), np.float32(-np.inf))
        step = max(1, _BLOCK // (queries * keys))
        for scores, mask in zip(x, masks, strict=True):
            for head in range(0, heads, step):
                block = scores[head : head + step]
                if scale != 1:
                    block *= scale
                block += mask
                # On short rows this is much quicker than max(-1).
                peaks = np.maximum.reduceat(block.reshape(-1), np.arange(0, block.size, keys))
                block -= peaks.reshape(-1, queries, 1)
                np.exp(block, out=block)
                block *= 1 / np.einsum("hqk->hq", block)[..., None]
        return out

    def softmax_backward(self, g: Array, *, y: Array, scale: float, out: Array) -> Array:
        g, y = g.reshape(-1, g.shape[-1]), y.reshape(-1, g.shape[-1])
        for rows, _ in _blocks(g):
            block = g[rows]
            block -= np.einsum("ij,ij->i", block, y[rows])[:, None]
            block *= y[rows]
            block *= scale
        return out

    def cross_entropy(
        self, logits: Array, labels: Array, *, grad_out: Array, grad_scale: float
    ) -> Array:
        rows = np.arange(len(labels))
        logits -= np.maximum.reduceat(logits.reshape(-1), rows * logits.shape[1])[:, None]
        picked = logits[rows, labels]
        totals = np.einsum("ij->i", np.exp(logits, out=grad_out))
        grad_out *= (grad_scale / totals)[:, None]
        grad_out[rows, labels] -= grad_scale
        return np.log(totals) - picked

    def adamw(
        self,
        values: Array,
        means: Array,
        squares: Array,
        gradients: Array,
        size: float,
        eps: float,
        shrink: float,
        out: tuple[Array, ...],
    ) -> None:
        for rows, (t, _, _) in _blocks(values):
            value, mean, square, g = values[rows], means[rows], squares[rows], gradients[rows]
            mean *= 0.9
            mean += np.multiply(g, 0.1, out=t)
            square *= 0.99
            square += np.square(t, out=t)
            np.sqrt(square, out=t)
            t += eps
            np.divide(mean, t, out=t)
            t *= size
            value *= shrink
            value -= t

    def lstm_cell(self, gates: Array, inputs: Array, c: Array, h: Array) -> None:
        """As sigmoid(x) is (1 + tanh(x / 2)) / 2, one call of tanh serves all four gates."""
        gates += inputs
        # With each gate contiguous, the later passes are quicker.
        i, f, o, u = parts = _SCRATCH.reshape(-1)[: gates.size].reshape(4, len(gates), -1)
        np.multiply(gates.swapaxes(0, 1)[:3], 0.5, out=parts[:3])
        u[:] = gates[:, 3]
        np.tanh(parts, out=parts)
        parts[:3] *= 0.5
        parts[:3] += 0.5
        c *= f
        c += np.multiply(i, u, out=u)
        np.multiply(np.tanh(c, out=u), o, out=h)
